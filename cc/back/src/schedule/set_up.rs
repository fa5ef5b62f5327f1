//! Overlaps the trips of a hardware loop that has several blocks, such as one around another loop.
//!
//! Its header sets up registers for the trip, while its latch waits for the last results of the trip before. So that
//! set-up moves to the end of the latch, and a copy of it to the preheader.

use zsim_mir::{Block, Function, HardwareLoop, Inst, Opcode, Reg};

use super::late::SPECULATED;
use super::speculate;
use crate::context::Context;
use crate::live::Live;
use crate::pipeliner::stopwatch::Stopwatch;
use crate::regset::RegSet;

/// The most instructions that leave one header, and the most that it and its latch may have together.
const MOST_MOVED: usize = 6;
const MOST_INSTRUCTIONS: usize = 60;

/// A loop's ends, once some instructions have moved.
#[derive(Clone)]
struct Ends {
    header: Vec<Inst>,
    latch: Vec<Inst>,
    moved: Vec<Inst>,
}

pub fn move_to_latch(context: &Context, function: &mut Function, live: &mut Live, own: &HardwareLoop) {
    let [preheader, header, latch] = [own.preheader, own.header, own.latch].map(|block| &function.blocks[block]);
    let Some(beginning) = preheader.loop_beginning() else { return };
    if own.header == own.latch
        || latch.terminator().opcode != Opcode::EndLoop
        || header.insts.len() + latch.insts.len() > MOST_INSTRUCTIONS
    {
        return;
    }
    let exits = preheader.successors.iter().chain(&latch.successors).filter(|&&next| next != own.header);
    let count: RegSet = beginning.reads().map(Reg::physical).collect();
    let needed = exits.fold(count, |needed, &exit: &Block| needed | live.at_start(exit));

    let mut ends = Ends { header: header.insts.clone(), latch: latch.insts.clone(), moved: Vec::new() };
    let mut best = (ends.cycles(context, function), ends.clone());
    // One instruction alone seldom empties a bundle, so the search goes on past steps that save nothing.
    for _ in 0..MOST_MOVED {
        let trials = speculate::candidates(context, function, &ends.header, &needed).into_iter();
        let timed = trials.map(|index| ends.moving(index)).map(|trial| (trial.cycles(context, function), trial));
        let Some((cycles, next)) = timed.min_by(|first, second| first.0.total_cmp(&second.0)) else { break };
        if cycles < best.0 {
            best = (cycles, next.clone());
        }
        ends = next;
    }

    let Ends { header, latch, moved } = best.1;
    for reg in moved.iter().flat_map(Inst::writes) {
        live.add_at_start(own.header, reg.physical());
    }
    function.blocks[own.header].insts = header;
    function.blocks[own.latch].insts = latch;
    let preheader = &mut function.blocks[own.preheader].insts;
    let beginning = preheader.len() - 2;
    preheader.splice(beginning..beginning, moved);
}

impl Ends {
    fn moving(&self, index: usize) -> Ends {
        let mut ends = self.clone();
        let inst = Inst { origin: SPECULATED, ..ends.header.remove(index) };
        ends.latch.insert(ends.latch.len() - 1, inst.clone());
        ends.moved.push(inst);
        ends
    }

    fn cycles(&self, context: &Context, function: &Function) -> f32 {
        let mut stopwatch = Stopwatch::new(context, function);
        stopwatch.scheduled(self.latch.clone()) + stopwatch.scheduled(self.header.clone())
    }
}
