//! Lets each index register run at an offset from the pointer that it stands for.
//!
//! An access moves the register to its address and leaves it there. Adding a constant to the pointer only
//! changes the offset, and costs nothing. The register returns to offset 0 when its value itself is needed.
//! A join takes the offsets that most of its edges bring, and a loop those that its last iteration leaves.

use cranelift_entity::SecondaryMap;
use zsim_isa::{File, Op, Register};
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand, Reg, Role};

use super::step_before;
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::live::{Live, Stage};
use zsim_isa::ADDRESS_REGISTERS;

const TRACKED: usize = ADDRESS_REGISTERS as usize;

/// For each index register, its contents minus the pointer that it stands for.
type Offsets = [i32; TRACKED];

/// The offset at which the next use of each register would like to find it.
type Wishes = [Option<Wish>; TRACKED];

#[derive(Clone, Copy, PartialEq)]
struct Wish {
    offset: i32,
    /// Whether it is for an access, which can often take the step for nothing.
    is_access: bool,
    /// How likely control is to get there.
    chance: f32,
}

/// For each index register, the static address that it was set to in this block and still stands for.
type Addresses = [Option<Imm>; TRACKED];

/// What an instruction does to the tracked registers.
#[derive(Clone, Copy)]
enum PointerEffect {
    Add(usize, i32),
    /// `add iD, mS`, which keeps the offset.
    Advance,
    Set(usize, Imm),
    Copy {
        to: usize,
        from: usize,
    },
    /// A test for equality, which holds at any common offset.
    Compare(usize, usize),
    CompareConstant(usize, Imm),
    Access {
        base: usize,
        offset: i32,
    },
    Other,
}

struct Tracker<'a> {
    context: &'a Context<'a>,
    flow: &'a FlowAnalysis,
    at_start: SecondaryMap<Block, Offsets>,
    at_end: SecondaryMap<Block, Offsets>,
    wishes_at_start: SecondaryMap<Block, Wishes>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    /// Nothing is known of the edges that close loops.
    Guess,
    /// Loops start as the guess left them.
    Refine,
    /// As `Refine`, except for registers that drift.
    Rewrite,
}

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis) {
    let blocks = function.blocks.len();
    let offsets = SecondaryMap::with_capacity(blocks);
    let mut tracker = Tracker {
        context,
        flow,
        at_start: offsets.clone(),
        at_end: offsets,
        wishes_at_start: SecondaryMap::with_capacity(blocks),
    };
    let live = context.optimises().then(|| Live::new(context, function, &flow.cfg, Stage::AfterFrame));
    let has_cycle = flow.order().iter().any(|&block| flow.starts_cycle(block));
    let rounds: &[Round] = if has_cycle && context.optimises() {
        &[Round::Guess, Round::Refine, Round::Rewrite]
    } else {
        &[Round::Rewrite]
    };
    for &round in rounds {
        tracker.round(function, round);
    }
    for (from, to) in flow.joining_edges() {
        let jump = function.blocks[from].terminator();
        let is_live =
            |number: usize| live.as_ref().is_none_or(|live| live.at_start(to).contains(index_register(number)));
        let mut offsets = tracker.at_end[from];
        let mut corrections = Vec::new();
        for number in (0..TRACKED).filter(|&number| is_live(number)) {
            tracker.shift(&mut offsets, number, tracker.at_start[to][number], jump, &mut corrections);
        }
        function.blocks[from].append(corrections);
    }
}

fn index_register(number: usize) -> Register {
    Register::new(File::Index, number as u8)
}

impl Tracker<'_> {
    fn tracked(&self, reg: Reg) -> Option<usize> {
        let register = reg.physical();
        let is_tracked = register.file == File::Index && register != self.context.convention.stack_pointer;
        Some(usize::from(register.number)).filter(|&number| is_tracked && number < TRACKED)
    }

    fn effect(&self, inst: &Inst) -> PointerEffect {
        let read = |position: usize| self.tracked(inst.operands.get(position)?.read_reg()?);
        let written = || self.tracked(inst.operands[0].written_reg()?);
        let movable = |position: usize| inst.operands[position].as_imm().filter(|value| value.plus(1).is_some());
        let is_equality =
            |form| matches!(self.context.forms.facts(form).binary, Some(Op::Eq | Op::Ne)) && inst.operands.len() == 3;
        let effect = || match inst.opcode {
            Opcode::Load(memory) | Opcode::Store(memory) => {
                Some(PointerEffect::Access { base: read(1)?, offset: memory.offset })
            }
            Opcode::Form(form) if is_equality(form) => match read(2) {
                Some(second) => Some(PointerEffect::Compare(read(1)?, second)),
                None => Some(PointerEffect::CompareConstant(read(1)?, movable(2)?)),
            },
            Opcode::Form(_) if self.context.role(inst) == Some(Role::AddModify) => {
                read(0).map(|_| PointerEffect::Advance)
            }
            _ if inst.guard.is_some() => None,
            Opcode::Form(_) => Some(PointerEffect::Add(read(0)?, self.context.added_offset(inst)?)),
            Opcode::Constant => Some(PointerEffect::Set(written()?, movable(1)?)),
            Opcode::Copy => Some(PointerEffect::Copy { to: written()?, from: read(1)? }),
            _ => None,
        };
        effect().unwrap_or(PointerEffect::Other)
    }

    fn round(&mut self, function: &mut Function, round: Round) {
        let flow = self.flow;
        let mut hints = Vec::new();
        if self.context.optimises() {
            for &block in flow.order().iter().rev() {
                self.wishes_at_start[block] = self.look_ahead(function, block, round, &mut hints);
            }
        }
        for &block in flow.order() {
            let mut offsets = match flow.predecessors(block) {
                &[only] => self.at_end[only],
                [_, _, ..] if self.context.optimises() => {
                    std::array::from_fn(|number| self.settle(function, block, number, round))
                }
                _ => [0; TRACKED],
            };
            hints.clear();
            self.look_ahead(function, block, round, &mut hints);
            self.at_start[block] = offsets;
            let (mut output, mut addresses) = (Vec::new(), [None; TRACKED]);
            if round == Round::Rewrite {
                output.reserve(function.blocks[block].insts.len() + 2);
                for inst in std::mem::take(&mut function.blocks[block].insts) {
                    self.apply(inst, hints.pop().flatten(), &mut offsets, &mut addresses, &mut output);
                }
                function.blocks[block].insts = output;
            } else {
                for inst in &function.blocks[block].insts {
                    self.apply(inst.clone(), hints.pop().flatten(), &mut offsets, &mut addresses, &mut output);
                    output.clear();
                }
            }
            self.at_end[block] = offsets;
        }
    }

    /// The wishes at a block's start. For each instruction, from the last, it also adds the wish that guides it.
    fn look_ahead(&self, function: &Function, block: Block, round: Round, hints: &mut Vec<Option<Wish>>) -> Wishes {
        let data = &function.blocks[block];
        let mut wishes: Wishes = [None; TRACKED];
        for &next in data.successors.iter().take(2) {
            let chance = data.edge_frequency(next) / data.frequency.max(f32::MIN_POSITIVE);
            let is_settled =
                round != Round::Guess && self.flow.loops.headed_by(next).is_some() && !self.flow.goes_back(block, next);
            for (number, wish) in wishes.iter_mut().enumerate() {
                let settled =
                    || Wish { offset: self.loop_offset(function, next, number), is_access: false, chance: 1.0 };
                let later = if is_settled { Some(settled()) } else { self.wishes_at_start[next][number] };
                let later = later.map(|it| Wish { chance: it.chance * chance, ..it });
                *wish = match (*wish, later) {
                    (Some(first), Some(second)) if first.offset == second.offset => {
                        Some(Wish { chance: first.chance + second.chance, ..second })
                    }
                    (Some(first), Some(second)) if first.chance > second.chance => Some(first),
                    (first, second) => second.or(first),
                };
            }
        }
        for inst in data.insts.iter().rev() {
            let mut hint = None;
            match self.effect(inst) {
                PointerEffect::Add(number, bytes) => {
                    if let Some(wish) = &mut wishes[number] {
                        wish.offset = wish.offset.wrapping_add(bytes);
                    }
                }
                PointerEffect::Advance | PointerEffect::CompareConstant(..) => {}
                PointerEffect::Compare(_, second) => {
                    hint = wishes[second];
                    wishes[second] = hint.filter(|wish| wish.is_access);
                }
                PointerEffect::Set(number, _) => hint = wishes[number].take(),
                PointerEffect::Copy { to, from } => {
                    let wish = wishes[to].take();
                    // One correction before the copy serves both registers.
                    hint = wish
                        .filter(|wish| !wish.is_access && wishes[from].is_none_or(|other| other.offset == wish.offset));
                    wishes[from] = wish.or(wishes[from]);
                }
                effect @ (PointerEffect::Access { .. } | PointerEffect::Other) => {
                    inst.writes().filter_map(|reg| self.tracked(reg)).for_each(|number| wishes[number] = None);
                    for number in inst.reads().filter_map(|reg| self.tracked(reg)) {
                        wishes[number] = Some(Wish { offset: 0, is_access: false, chance: 1.0 });
                    }
                    if let PointerEffect::Access { base, offset } = effect {
                        wishes[base] = Some(Wish { offset, is_access: true, chance: 1.0 });
                    }
                }
            }
            hints.push(hint);
        }
        wishes
    }

    /// The offset that a cycle's hottest closing edge brought in the last round.
    fn loop_offset(&self, function: &Function, header: Block, number: usize) -> i32 {
        let closing = self.flow.predecessors(header).iter().filter(|&&from| self.flow.goes_back(from, header));
        most_common(closing.map(|&from| (self.at_end[from][number], function.blocks[from].frequency))).unwrap_or(0)
    }

    fn settle(&self, function: &Function, block: Block, number: usize, round: Round) -> i32 {
        let wish = self.wishes_at_start[block][number];
        let arriving = self
            .flow
            .forward_predecessors(block)
            .map(|from| (self.at_end[from][number], function.blocks[from].frequency));
        if !self.flow.starts_cycle(block) {
            let share = |wish: Wish| wish.chance * if wish.is_access { 0.7 } else { 0.95 };
            let wished = wish.map(|wish| (wish.offset, share(wish) * function.blocks[block].frequency));
            return most_common(arriving.chain(wished)).unwrap_or(0);
        }
        let (guess, returning) =
            (wish.map(|wish| wish.offset).or(most_common(arriving)), self.loop_offset(function, block, number));
        match round {
            Round::Guess => guess.unwrap_or(0),
            // The loop only adds to it, so no offset would come round again.
            Round::Rewrite if returning != self.at_start[block][number] => guess.unwrap_or(0),
            _ => returning,
        }
    }

    fn shift(&self, offsets: &mut Offsets, number: usize, offset: i32, like: &Inst, output: &mut Vec<Inst>) {
        let distance = self.context.wrap(offset.wrapping_sub(std::mem::replace(&mut offsets[number], offset)));
        if distance != 0 {
            output.push(self.context.add_offset(index_register(number), index_register(number), distance, like));
        }
    }

    /// Notes which static addresses the registers stand for. Setting one to a near address becomes an addition.
    fn follow_addresses(&self, inst: &Inst, effect: PointerEffect, addresses: &mut Addresses) -> Option<PointerEffect> {
        if let (PointerEffect::Set(number, new), true) = (effect, self.context.optimises()) {
            let distance = match (addresses[number].replace(new)?, new) {
                (Imm::Symbol(first, from), Imm::Symbol(second, to)) if first == second => to.wrapping_sub(from),
                (Imm::Pool(from), Imm::Pool(to)) => to.wrapping_sub(from),
                _ => return None,
            };
            return (!self.context.is_long(Imm::Int(distance))).then_some(PointerEffect::Add(number, distance));
        }
        inst.writes().filter_map(|reg| self.tracked(reg)).for_each(|number| addresses[number] = None);
        if crate::schedule::is_barrier(inst) {
            *addresses = [None; TRACKED];
        }
        None
    }

    fn apply(
        &self,
        mut inst: Inst,
        hint: Option<Wish>,
        offsets: &mut Offsets,
        addresses: &mut Addresses,
        output: &mut Vec<Inst>,
    ) {
        let moved = |value: Imm, offset: i32| match value.plus(offset) {
            Some(Imm::Int(number)) => Operand::int(self.context.wrap(number)),
            other => Operand::Imm(other.unwrap_or(value)),
        };
        let effect = self.effect(&inst);
        match self.follow_addresses(&inst, effect, addresses).unwrap_or(effect) {
            PointerEffect::Add(number, bytes) => return offsets[number] = offsets[number].wrapping_sub(bytes),
            PointerEffect::Advance => {}
            PointerEffect::Set(number, value) => {
                offsets[number] = hint.map_or(0, |wish| wish.offset);
                inst.operands[1] = moved(value, offsets[number]);
            }
            PointerEffect::Copy { to, from } => {
                if let Some(wish) = hint {
                    self.shift(offsets, from, wish.offset, &inst, output);
                }
                offsets[to] = offsets[from];
            }
            PointerEffect::Compare(first, second) if hint.is_some_and(|wish| wish.is_access) => {
                self.shift(offsets, first, offsets[second], &inst, output)
            }
            PointerEffect::Compare(first, second) => self.shift(offsets, second, offsets[first], &inst, output),
            PointerEffect::CompareConstant(number, value) => {
                if !self.context.is_long(value)
                    && value.plus(offsets[number]).is_some_and(|sum| self.context.is_long(sum))
                {
                    self.shift(offsets, number, 0, &inst, output);
                }
                inst.operands[2] = moved(value, offsets[number]);
            }
            PointerEffect::Access { base, offset } => {
                let data = inst.operands[0];
                if let Some(stored) = data.read_reg().and_then(|reg| self.tracked(reg)) {
                    self.shift(offsets, stored, 0, &inst, output);
                }
                let step = offset.wrapping_sub(std::mem::replace(&mut offsets[base], offset));
                output.extend(step_before(self.context, &mut inst, step));
                if let Some(number) = data.written_reg().and_then(|reg| self.tracked(reg)) {
                    offsets[number] = 0;
                }
            }
            PointerEffect::Other => {
                inst.reads()
                    .filter_map(|reg| self.tracked(reg))
                    .for_each(|number| self.shift(offsets, number, 0, &inst, output));
                inst.writes().filter_map(|reg| self.tracked(reg)).for_each(|number| offsets[number] = 0);
                for register in self
                    .context
                    .clobbers(&inst)
                    .iter()
                    .flat_map(|set| crate::regset::ones(set.low_bits(File::Index).into()))
                {
                    if let Some(offset) = offsets.get_mut(register) {
                        *offset = 0;
                    }
                }
            }
        }
        output.push(inst);
    }
}

fn most_common(votes: impl Iterator<Item = (i32, f32)>) -> Option<i32> {
    let mut tally = smallvec::SmallVec::<[(i32, f32); 4]>::new();
    for (offset, weight) in votes {
        match tally.iter().position(|&(other, _)| other == offset) {
            Some(index) => tally[index].1 += weight,
            None if tally.len() < 16 => tally.push((offset, weight)),
            None => {}
        }
    }
    tally.into_iter().max_by(|first, second| first.1.total_cmp(&second.1)).map(|(offset, _)| offset)
}
