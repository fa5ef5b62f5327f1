//! Writes out the instructions of a scheduled loop.
//!
//! In each *pass*, one interval long, a trip begins and every trip in flight moves on by a stage. So pass N has stage 0
//! of trip N, stage 1 of trip N - 1, and so on. The prologue is the passes before the first trip has reached the last
//! stage, and the epilogue those after the last trip has begun. Every pass in between is a copy of the kernel.

use std::ops::Range;

use rustc_hash::FxHashMap;
use zsim_mir::{Inst, Memory, Reg};

use super::body::Body;
use super::expansion::Expansion;
use super::modulo::Schedule;

pub struct Passes<'a> {
    body: &'a Body,
    schedule: &'a Schedule,
    pub expansion: Expansion,
    order: Vec<usize>,
    pub anchor: usize,
    /// A name for the first value of each base that moves.
    first_bases: &'a FxHashMap<Reg, Reg>,
}

impl<'a> Passes<'a> {
    pub fn new(
        body: &'a Body,
        schedule: &'a Schedule,
        expansion: Expansion,
        first_bases: &'a FxHashMap<Reg, Reg>,
    ) -> Passes<'a> {
        Passes {
            body,
            schedule,
            expansion,
            order: schedule.kernel_order(),
            anchor: anchor(body, schedule),
            first_bases,
        }
    }

    /// How many passes the prologue has, and the epilogue.
    pub fn ramp(&self) -> usize {
        self.schedule.stages() as usize - 1
    }

    /// Some passes, one instruction after another, for the scheduler to pack.
    pub fn in_sequence(&self, passes: Range<usize>) -> Vec<Inst> {
        self.instances(passes, usize::MAX).map(|(operation, trip)| self.instance(operation, trip)).collect()
    }

    /// Some whole passes, with each row as a bundle.
    pub fn in_bundles(&self, passes: Range<usize>) -> Vec<Inst> {
        let mut insts = self.in_sequence(passes);
        let rows: Vec<i32> = self.order.iter().map(|&operation| self.schedule.row(operation)).collect();
        for pass in insts.chunks_mut(rows.len()) {
            for (inst, pair) in pass[1..].iter_mut().zip(rows.windows(2)) {
                inst.joins_bundle = pair[0] == pair[1];
            }
        }
        insts
    }

    /// What finishes the trips in flight, once so many have begun.
    pub fn epilogue(&self, begun: usize) -> Vec<Inst> {
        self.instances(begun..begun + self.ramp(), begun)
            .map(|(operation, trip)| self.instance(operation, trip))
            .collect()
    }

    /// The operations of some passes, each with its trip, if the loop makes so many.
    fn instances(&self, passes: Range<usize>, trips: usize) -> impl Iterator<Item = (usize, usize)> {
        let all = passes.flat_map(move |pass| self.order.iter().map(move |&operation| (operation, pass)));
        all.filter_map(move |(operation, pass)| {
            let trip = pass.checked_sub(self.schedule.stage(operation) as usize)?;
            (trip < trips).then_some((operation, trip))
        })
    }

    fn instance(&self, operation: usize, trip: usize) -> Inst {
        let mut inst = self.body.operations[operation].inst.clone();
        let assign = |reg: &mut Reg| {
            if reg.is_virtual() {
                *reg = self.expansion.register(reg.index(), trip).into();
            }
        };
        inst.reads_mut().for_each(assign);
        inst.writes_mut().for_each(assign);
        if let Some(memory) = inst.memory_mut() {
            self.rebase(memory, trip);
        }
        if operation != self.anchor {
            inst.origin = 0;
        }
        inst
    }

    /// Accesses of several trips now share a block, so the same base must mean the same address in all of them.
    fn rebase(&self, memory: &mut Memory, trip: usize) {
        match memory.stride.take() {
            Some(0) => {}
            Some(stride) => {
                memory.base = memory.base.map(|base| self.first_bases[&base]);
                memory.offset = memory.offset.wrapping_add(i32::from(stride) * trip as i32);
            }
            None => memory.base = None,
        }
    }
}

/// The one operation that keeps its origin, and so stands for its trip in a debugger. It is the first store, since a
/// statement must begin before its effect. Without one, it is the last to update a register that outlives the trip.
fn anchor(body: &Body, schedule: &Schedule) -> usize {
    let operations = &body.operations;
    let eligible =
        || (0..operations.len()).filter(|&it| Some(it) != body.branch && operations[it].inst.guard.is_none());
    let time = |&operation: &usize| (schedule.times[operation], operation);
    let updates = |&operation: &usize| operations[operation].inst.writes().any(|reg| !reg.is_virtual());
    let first_store = eligible().filter(|&operation| operations[operation].is_store()).min_by_key(time);
    first_store.or_else(|| eligible().filter(updates).max_by_key(time)).unwrap_or(0)
}
