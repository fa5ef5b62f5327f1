//! Lays out a pipelined loop that tests at the end of each trip whether to go on.
//!
//! Every pass ends in the jump of the trip that it has begun, so the count need not be known. Each of those jumps
//! leaves for an epilogue that finishes the trips then in flight.
//!
//! ```text
//! prologue passes -> kernel copies -> back to the first copy
//!        |                 |
//!    epilogues         epilogues   -> exit
//! ```

use zsim_mir::{Inst, Opcode};

use super::Candidate;
use super::passes::Passes;
use super::replacement::{NewBlock, Replacement, Successor};
use crate::regset::RegSet;

/// A guess at the count may be far too high, so a loop must be no slower for this many trips.
const FEW_TRIPS: f32 = 3.0;

pub fn lay_out(candidate: &Candidate, passes: &Passes) -> Option<Replacement> {
    let (ramp, copies) = (passes.ramp(), passes.expansion.copies);
    let loans = candidate.spare.borrow(passes.expansion.used(), RegSet::default())?;
    let (loc, trips) = (candidate.loc, candidate.trips);
    let jump = || Inst::new(Opcode::Jump, [], loc);

    // Block 0 takes the loans. Then come the passes, and then their epilogues.
    let mut blocks = vec![NewBlock::new(loans.take(loc).chain([jump()]).collect(), &[Successor::Own(1)], 0.5, 1.0)];
    let pass_count = ramp + copies;
    let mut epilogues: Vec<NewBlock> = Vec::new();
    for pass in 0..pass_count {
        // The prologue leaves the same trips in flight as the last copy of the kernel, in the same registers.
        let is_last = pass + 1 == pass_count;
        let epilogue = if is_last && ramp > 0 { ramp - 1 } else { epilogues.len() };
        if epilogue == epilogues.len() {
            let insts = passes.epilogue(pass + 1).into_iter().chain(loans.repay(loc)).chain([jump()]);
            epilogues.push(NewBlock::new(insts.collect(), &[Successor::Exit], 0.5, 0.0));
        }

        let is_kernel = pass >= ramp;
        let runs = if is_kernel { (trips - ramp as f32).max(1.0) / copies as f32 } else { 1.0 };
        epilogues[epilogue].runs += runs / trips;
        let next = if is_last { ramp } else { pass + 1 };
        let mut successors = [Successor::Own(1 + pass_count + epilogue); 2];
        successors[candidate.way_back] = Successor::Own(1 + next);
        let insts = if is_kernel { passes.in_bundles(pass..pass + 1) } else { passes.in_sequence(pass..pass + 1) };
        let probability = candidate.function.blocks[candidate.header].probability;
        blocks.push(NewBlock { is_kernel, ..NewBlock::new(insts, &successors, probability, runs) });
    }

    let cycles_for = estimate(candidate, &blocks, &epilogues[ramp.saturating_sub(1)]);
    let few_trips = FEW_TRIPS.max(ramp as f32 + 1.0);
    if cycles_for(few_trips) > candidate.cycles_as_it_is(few_trips) {
        return None;
    }
    let cycles = cycles_for(trips);
    blocks.append(&mut epilogues);
    Some(Replacement { blocks, loans, cycles })
}

/// The cycles for a number of trips that fills the pipeline.
fn estimate(candidate: &Candidate, blocks: &[NewBlock], epilogue: &NewBlock) -> impl Fn(f32) -> f32 + use<> {
    let without_jump = |block: &NewBlock| block.insts[..block.insts.len() - 1].to_vec();
    let (kernels, prologue): (Vec<_>, Vec<_>) = blocks[1..].iter().partition(|block| block.is_kernel);
    let (ramp, copies) = (prologue.len() as f32, kernels.len() as f32);

    let mut stopwatch = candidate.stopwatch();
    let mut fixed = stopwatch.scheduled(without_jump(&blocks[0]));
    for block in prologue {
        fixed += stopwatch.scheduled(block.insts.clone());
    }
    let kernel: Vec<Inst> = kernels.iter().flat_map(|block| &block.insts).cloned().collect();
    let per_trip = stopwatch.turn_of_kernel(&kernel, candidate.penalty) / copies;
    fixed += stopwatch.scheduled(without_jump(epilogue)) - candidate.penalty as f32;

    // Only one epilogue is reached without a taken jump, and goes on to the exit without another.
    let detour = (1 + 2 * candidate.penalty) as f32;
    fixed += detour * (copies - 1.0) / copies;
    move |trips| fixed + (trips - ramp) * per_trip
}
