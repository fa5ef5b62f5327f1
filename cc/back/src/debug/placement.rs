//! Finds the checked instructions again in finished code.
//!
//! The late passes join, guard, copy and merge blocks, and the scheduler then reorders each one. So an instruction of
//! a finished block has two numbers: its *step*, which is its index before scheduling, and its *position* after.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_isa::Register;
use zsim_mir::{Block, Function, Guard, Inst, Opcode, Reg};

use super::checked::{Checked, CheckedId};
use super::pipelined;
use super::stepped::{Marks, Stepping};
use crate::branches::layout::is_bare_return;
use crate::check::Place;
use crate::pipeliner::PipelinedLoop;
use crate::regset::RegSet;

/// An instruction, in the order before scheduling.
#[derive(Clone)]
pub struct Step {
    /// `None` for a jump, and for an instruction that stands for several that were merged.
    pub checked: Option<CheckedId>,
    /// The registers that do not yet hold what the checker found, because a write has been folded into a later one.
    pub lagging: RegSet,
    /// What software pipelining has spoilt.
    overlapped: Spoilt,
    stepping: Stepping,
    writes: RegSet,
    is_store: bool,
    is_effect: bool,
}

/// Consecutive steps that are what is left of one checked block.
#[derive(Clone)]
pub struct Run {
    pub block: Block,
    /// What they have been put under, in place of a branch.
    pub guard: Option<Guard>,
    pub steps: Range<usize>,
}

/// What cannot be trusted at some position, although the checker found it to hold at the corresponding step.
#[derive(Clone, Copy, Default)]
pub struct Spoilt {
    pub registers: RegSet,
    pub stack: bool,
}

impl Spoilt {
    pub fn contains(&self, place: Place) -> bool {
        match place {
            Place::Register(register) => self.registers.contains(register),
            Place::Stack(_) => self.stack,
        }
    }

    fn add(&mut self, step: &Step) {
        self.registers |= step.writes;
        self.stack |= step.is_store;
    }
}

#[derive(Clone, Default)]
pub struct PlacedBlock {
    pub steps: Vec<Step>,
    pub runs: Vec<Run>,
    /// By position. `None` for an instruction that has moved up from a successor.
    pub step_at: Vec<Option<usize>>,
    /// The steps that have moved up into a predecessor.
    departed: Vec<usize>,
    /// By position: the registers that an instruction which has moved up may have overwritten before it.
    speculated: Vec<RegSet>,
    /// By position: the lowest step from there on, one more than the highest before, and the same for effects.
    lowest_from: Vec<usize>,
    highest_before: Vec<usize>,
    highest_effect_through: Vec<usize>,
    /// By position: that of the first part of its bundle. A program can stop only at such a position.
    pub bundle_start: Vec<usize>,
    /// The last position at which a statement can begin. Nothing runs at the end of a hardware loop.
    pub last_position: usize,
    /// Whether its jump has been fused with a comparison.
    pub ends_in_branch: bool,
}

pub struct Placement {
    pub checked: Checked,
    pub blocks: SecondaryMap<Block, PlacedBlock>,
    /// How many runs each checked block has: none if it has vanished, and several if it has been copied.
    pub run_counts: SecondaryMap<Block, usize>,
}

impl Placement {
    /// Just before scheduling. It makes each instruction's origin one more than its step.
    pub fn new(
        checked: Checked,
        function: &mut Function,
        layout: &[Block],
        loops: &[PipelinedLoop],
        marks: Marks,
    ) -> Placement {
        let mut steppings = marks.remove(function);
        let overlapped = pipelined::spoilt_by(loops, function);
        let mut placement = Placement { checked, blocks: SecondaryMap::new(), run_counts: SecondaryMap::new() };
        for &block in layout {
            let has_anchor =
                function.blocks[block].insts.iter().any(|inst| pipelined::anchored_at(loops, inst).is_some());
            // The jumps to a block that only returns are replaced by returns, so it may never run.
            let may_be_skipped = block != Function::ENTRY && is_bare_return(function, block);
            for (step, inst) in function.blocks[block].insts.iter_mut().enumerate() {
                let is_jump = inst.opcode == Opcode::Jump || inst.opcode.tests_loop_count();
                let is_own = !is_jump && !may_be_skipped;
                let checked = inst.origin.checked_sub(1).filter(|_| is_own).map(CheckedId::from_u32);
                placement.add_step(block, inst, checked, overlapped[block].get(step).copied().unwrap_or_default());
                // What other trips compute meanwhile must not draw a statement ahead of an earlier trip's store.
                if has_anchor && checked.is_none() && inst.opcode.is_ordinary() {
                    let own = &mut placement.blocks[block].steps[step];
                    own.is_effect = own.is_store;
                }
                inst.origin = step as u32 + 1;
            }
            for (step, stepping) in placement.blocks[block].steps.iter_mut().zip(steppings[block].drain(..)) {
                step.stepping = stepping;
            }
        }
        placement
    }

    fn add_step(&mut self, block: Block, inst: &Inst, id: Option<CheckedId>, overlapped: Spoilt) {
        let placed = &mut self.blocks[block];
        let step = placed.steps.len();
        let previous = placed.steps.last();
        let mut lagging = previous.map_or(RegSet::default(), |previous| previous.lagging - previous.writes);

        if let Some(id) = id {
            let own = &self.checked.insts[id];
            let follows = previous.and_then(|previous| previous.checked);
            let follows = follows.filter(|&previous| previous < id && self.checked.insts[previous].block == own.block);
            match (placed.runs.last_mut(), follows) {
                (Some(run), Some(_)) => run.steps.end = step + 1,
                _ => {
                    let guard = inst.guard.filter(|_| !own.is_guarded);
                    placed.runs.push(Run { block: own.block, guard, steps: step..step + 1 });
                    self.run_counts[own.block] += 1;
                }
            }
            let skipped = (0..id.as_u32()).rev().map(CheckedId::from_u32);
            for skipped in skipped.take_while(|&other| Some(other) != follows) {
                let skipped = &self.checked.insts[skipped];
                if skipped.block != own.block {
                    break;
                }
                lagging |= skipped.writes;
            }
        }

        placed.steps.push(Step {
            checked: id,
            lagging,
            overlapped,
            stepping: Stepping::default(),
            writes: inst.writes().map(Reg::physical).collect(),
            is_store: matches!(inst.opcode, Opcode::Store(_)),
            is_effect: id.is_none_or(|id| self.checked.insts[id].is_effect),
        });
    }

    /// Just after scheduling.
    pub fn follow_schedule(&mut self, function: &Function, layout: &[Block]) {
        for &block in layout {
            self.blocks[block].note_order(&function.blocks[block].insts);
        }

        let cfg = Cfg::new(function);
        let mut at_start: SecondaryMap<Block, RegSet> = SecondaryMap::new();
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &block in cfg.reverse_postorder() {
                let data = &function.blocks[block];
                let at_end = self.blocks[block].note_speculation(&data.insts, at_start[block]);
                for &next in &data.successors {
                    has_grown |= !(at_end - at_start[next]).is_empty();
                    at_start[next] |= at_end;
                }
            }
        }
    }
}

impl PlacedBlock {
    fn note_order(&mut self, insts: &[Inst]) {
        self.step_at = insts.iter().map(|inst| (inst.origin as usize).checked_sub(1)).collect();
        let ends_loop = insts.last().is_some_and(|inst| inst.opcode == Opcode::EndLoop);
        for (position, inst) in insts.iter().enumerate() {
            self.bundle_start.push(if inst.joins_bundle { self.bundle_start[position - 1] } else { position });
        }
        let last = insts.len().saturating_sub(1 + usize::from(ends_loop));
        self.last_position = self.bundle_start.get(last).copied().unwrap_or(0);
        self.ends_in_branch = insts.last().is_some_and(|inst| matches!(inst.opcode, Opcode::Branch(_)));
        let mut is_present = vec![false; self.steps.len()];
        let (mut highest, mut highest_effect) = (0, 0);
        for &step in &self.step_at {
            self.highest_before.push(highest);
            if let Some(step) = step {
                is_present[step] = true;
                highest = highest.max(step + 1);
                if self.steps[step].is_effect {
                    highest_effect = highest_effect.max(step + 1);
                }
            }
            self.highest_effect_through.push(highest_effect);
        }
        self.departed = (0..self.steps.len()).filter(|&step| !is_present[step]).collect();

        let mut lowest = usize::MAX;
        self.lowest_from = vec![lowest; insts.len()];
        for (position, step) in self.step_at.iter().enumerate().rev() {
            lowest = lowest.min(step.unwrap_or(usize::MAX));
            self.lowest_from[position] = lowest;
        }
    }

    /// A register that is written on speculation holds nothing that the checker knew, until it is written again.
    fn note_speculation(&mut self, insts: &[Inst], mut overwritten: RegSet) -> RegSet {
        for &step in &self.departed {
            overwritten = overwritten - self.steps[step].writes;
        }
        self.speculated.clear();
        for (inst, step) in insts.iter().zip(&self.step_at) {
            self.speculated.push(overwritten);
            let writes: RegSet = inst.writes().map(Reg::physical).collect();
            if step.is_none() {
                overwritten |= writes;
            } else if inst.guard.is_none() {
                overwritten = overwritten - writes;
            }
        }
        overwritten
    }

    /// The position that best stands for the moment just before a step: after all the earlier steps, unless a later
    /// one with an effect would then have run.
    pub fn position_before(&self, step: usize) -> usize {
        let after_earlier = self.lowest_from.partition_point(|&lowest| lowest < step);
        let first_later_effect = self.highest_effect_through.partition_point(|&highest| highest <= step);
        let latest = self.bundle_start[first_later_effect.min(self.last_position)];
        (after_earlier..latest).find(|&position| self.starts_bundle(position)).unwrap_or(latest)
    }

    pub fn starts_bundle(&self, position: usize) -> bool {
        self.bundle_start.get(position) == Some(&position)
    }

    /// What is written by the instructions that have run before a position but come after a step, or the reverse.
    pub fn spoilt(&self, step: usize, position: usize) -> Spoilt {
        let mut spoilt = self.steps[step].overlapped;
        spoilt.registers |= self.speculated[position] | self.steps[step].lagging;
        for other in self.early(step, position).chain(self.late(step, position)) {
            spoilt.add(&self.steps[other]);
        }
        spoilt
    }

    /// The steps from `step` on that have run before a position.
    fn early(&self, step: usize, position: usize) -> impl Iterator<Item = usize> {
        let before = (0..position).rev().take_while(move |&before| self.highest_before[before + 1] > step);
        let run = before.filter_map(|before| self.step_at[before]).chain(self.departed.iter().copied());
        run.filter(move |&other| other >= step)
    }

    /// The steps before `step` that have not.
    fn late(&self, step: usize, position: usize) -> impl Iterator<Item = usize> {
        let after = (position..self.step_at.len()).take_while(move |&after| self.lowest_from[after] < step);
        after.filter_map(|after| self.step_at[after]).filter(move |&other| other < step)
    }

    /// How far a pointer of a pipelined loop is, at a position, from where it was when a step's trip began its
    /// checked block.
    pub fn distance(&self, step: usize, position: usize, pointer: Register) -> Option<i32> {
        let &(_, mut distance) = self.steps[step].stepping.distances.iter().find(|it| it.0 == pointer)?;
        let early = self.early(step, position).map(|other| (&self.steps[other], 1));
        let late = self.late(step, position).map(|other| (&self.steps[other], -1));
        for (other, sign) in early.chain(late).filter(|(other, _)| other.writes.contains(pointer)) {
            let (_, amount) = other.stepping.advance.filter(|it| it.0 == pointer)?;
            distance = distance.wrapping_add(amount.wrapping_mul(sign));
        }
        (!self.speculated[position].contains(pointer)).then_some(distance)
    }

    /// Whether a step writes a register.
    pub fn writes(&self, step: usize, register: Reg) -> bool {
        self.steps[step].writes.contains(register.physical())
    }
}
