//! Lets each index register run at an offset from the pointer that it stands for.
//!
//! An access moves the register to its address and leaves it there. Adding a constant to the pointer only
//! changes the offset, and costs nothing. The register returns to offset 0 when its value itself is needed.
//! A join takes the offsets that most of its edges bring, and a loop those that its last iteration leaves.
//!
//! That is all that a machine with only pre-increment needs. With post-increment, an access can also move the register
//! on to where it is wanted next. With offsets, only the anchors move it, and other accesses reach out from it.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Loop;
use zsim_isa::{File, Op, Register};
use zsim_mir::{AccessKind, Addressing, Block, Carrier, Function, Imm, Inst, Opcode, Operand, Reg, Role};

use super::anchors::Anchors;
use super::{carrier, kind_of, pins, set_addressing, set_offset, step_before};
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::live::{Live, Stage};
use crate::regset::RegSet;
use zsim_isa::ADDRESS_REGISTERS;

const TRACKED: usize = ADDRESS_REGISTERS as usize;

/// For each index register, its contents minus the pointer that it stands for.
type Offsets = [i32; TRACKED];

/// The offset at which the next use of each register would like to find it.
type Wishes = [Option<Wish>; TRACKED];

#[derive(Clone, Copy, PartialEq)]
struct Wish {
    offset: i32,
    /// The access that it is for, which can often take the step for nothing.
    access: Option<AccessKind>,
    /// How likely control is to get there.
    chance: f32,
}

impl Wish {
    /// That of a use which needs the register just so.
    fn exactly(offset: i32) -> Wish {
        Wish { offset, access: None, chance: 1.0 }
    }

    fn is_access(&self) -> bool {
        self.access.is_some()
    }
}

/// A register moves ahead of need only for a wish that is this likely, or, if an access could do it later, the other.
const LIKELY: f32 = 0.5;
const VERY_LIKELY: f32 = 0.75;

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
    anchors: &'a Anchors,
    live: Option<Live<'a>>,
    /// Whether pre-increment is all that the machine has. Every access then moves its register, so no addition need.
    only_pre_increments: bool,
    has_offsets: bool,
    /// The registers that each loop names or clobbers, as bits.
    touched: SecondaryMap<Loop, u64>,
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

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis, anchors: &Anchors) {
    let modes = &context.skeleton.modes;
    let [has_offsets, has_pre, has_post] =
        [Addressing::Offset, Addressing::PreIncrement, Addressing::PostIncrement].map(|it| modes.any_has(it));
    let blocks = function.blocks.len();
    let offsets = SecondaryMap::with_capacity(blocks);
    let mut tracker = Tracker {
        context,
        flow,
        anchors,
        live: context.optimises().then(|| Live::new(context, function, &flow.cfg, Stage::AfterFrame)),
        only_pre_increments: has_pre && !has_offsets && !has_post,
        has_offsets,
        touched: SecondaryMap::new(),
        at_start: offsets.clone(),
        at_end: offsets,
        wishes_at_start: SecondaryMap::with_capacity(blocks),
    };
    if !tracker.only_pre_increments {
        tracker.touched = touched_registers(context, function, flow);
    }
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
        let mut offsets = tracker.at_end[from];
        let mut corrections = Vec::new();
        for number in (0..TRACKED).filter(|&number| tracker.is_live(to, number)) {
            tracker.shift(&mut offsets, number, tracker.at_start[to][number], jump, &mut corrections);
        }
        function.blocks[from].append(corrections);
    }
}

fn touched_registers(context: &Context, function: &Function, flow: &FlowAnalysis) -> SecondaryMap<Loop, u64> {
    let mut touched: SecondaryMap<Loop, u64> = SecondaryMap::new();
    for &block in flow.order() {
        let Some(id) = flow.loops.innermost(block) else { continue };
        let mut registers = RegSet::default();
        for inst in &function.blocks[block].insts {
            context.changed_by(inst, &mut registers);
            inst.reads().for_each(|reg| registers.insert(reg.physical()));
        }
        touched[id] |= registers.low_bits(File::Index);
    }
    for id in flow.loops.inner_first() {
        if let Some(parent) = flow.loops.parent(id) {
            touched[parent] |= touched[id];
        }
    }
    touched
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

    fn is_live(&self, block: Block, number: usize) -> bool {
        self.live.as_ref().is_none_or(|live| live.at_start(block).contains(index_register(number)))
    }

    /// Whether a block heads a loop that has no use for a register, which can so pass through it at any offset.
    fn passes_through(&self, header: Block, number: usize) -> bool {
        !self.only_pre_increments
            && self.flow.loops.headed_by(header).is_some_and(|id| self.touched[id] >> number & 1 == 0)
    }

    fn effect(&self, inst: &Inst) -> PointerEffect {
        let read = |position: usize| self.tracked(inst.operands.get(position)?.read_reg()?);
        let written = || self.tracked(inst.operands[0].written_reg()?);
        let movable = |position: usize| inst.operands[position].as_imm().filter(|value| value.plus(1).is_some());
        let is_equality =
            |form| matches!(self.context.forms.facts(form).binary, Some(Op::Eq | Op::Ne)) && inst.operands.len() == 3;
        let effect = || match inst.opcode {
            Opcode::Load(memory) | Opcode::Store(memory) if memory.addressing == Addressing::Base => {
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
        // A second look sees round each loop, which a post-increment must from the first.
        let looks =
            if round == Round::Guess && !self.only_pre_increments { 2 } else { self.context.optimises().into() };
        for _ in 0..looks {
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
            for (number, wish) in wishes.iter_mut().enumerate() {
                let later = self.wish_beyond(function, (block, next), number, round);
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
                    hint = wishes[number];
                    if let Some(wish) = &mut wishes[number] {
                        wish.offset = wish.offset.wrapping_add(bytes);
                    }
                }
                PointerEffect::Advance | PointerEffect::CompareConstant(..) => {}
                PointerEffect::Compare(_, second) => {
                    hint = wishes[second];
                    wishes[second] = hint.filter(Wish::is_access);
                }
                PointerEffect::Set(number, _) => hint = wishes[number].take(),
                PointerEffect::Copy { to, from } => {
                    let wish = wishes[to].take();
                    // One correction before the copy serves both registers.
                    hint = wish.filter(|wish| {
                        !wish.is_access() && wishes[from].is_none_or(|other| other.offset == wish.offset)
                    });
                    wishes[from] = wish.or(wishes[from]);
                }
                effect @ (PointerEffect::Access { .. } | PointerEffect::Other) => {
                    inst.writes().filter_map(|reg| self.tracked(reg)).for_each(|number| wishes[number] = None);
                    if let PointerEffect::Access { base, .. } = effect {
                        hint = wishes[base];
                    }
                    for number in inst.reads().filter_map(|reg| self.tracked(reg)) {
                        wishes[number] = Some(Wish::exactly(0));
                    }
                    if let PointerEffect::Access { base, offset } = effect {
                        wishes[base] = self.wish_of_access(inst, offset, hint);
                    }
                }
            }
            hints.push(hint);
        }
        wishes
    }

    /// The wish for a register at the end of an edge.
    fn wish_beyond(
        &self,
        function: &Function,
        (from, to): (Block, Block),
        number: usize,
        round: Round,
    ) -> Option<Wish> {
        let (own, goes_back) = (self.wishes_at_start[to][number], self.flow.goes_back(from, to));
        if !self.only_pre_increments && !self.is_live(to, number) {
            None
        } else if self.passes_through(to, number) {
            // Control is sure to leave the loop, though in any one iteration it seldom does.
            own.filter(|_| !goes_back).map(|wish| Wish { chance: 1.0, ..wish })
        } else if goes_back && !self.only_pre_increments {
            // Unless an access takes the loop's step, the addition had better stay in the loop's own blocks.
            own.filter(Wish::is_access).or(Some(Wish::exactly(0)))
        } else if !goes_back && round != Round::Guess && self.flow.loops.headed_by(to).is_some() {
            Some(Wish::exactly(self.loop_offset(function, to, number)))
        } else {
            own
        }
    }

    /// The wish for a base before its access, given that for it afterwards.
    fn wish_of_access(&self, access: &Inst, offset: i32, later: Option<Wish>) -> Option<Wish> {
        let own = Wish { offset, access: Some(kind_of(self.context, access)), chance: 1.0 };
        if !self.reaches(access, offset) || self.is_anchor(access) {
            return Some(own);
        }
        // It can leave the register anywhere, or take it to where it is wanted if that is its own address.
        later.map(|wish| if wish.offset == offset { Wish { access: own.access, ..wish } } else { wish })
    }

    fn is_anchor(&self, access: &Inst) -> bool {
        access.memory().is_some_and(|memory| self.anchors.includes(memory))
    }

    /// Whether an access can use an offset of this size, at no more cost than an addition.
    fn reaches(&self, access: &Inst, distance: i32) -> bool {
        let (context, modes) = (self.context, &self.context.skeleton.modes);
        self.has_offsets
            && modes.has(kind_of(context, access), Addressing::Offset)
            && carrier(context, access, Addressing::Offset, distance)
                .is_some_and(|it| it == Carrier::Free || context.machine.penalty.long_immediate <= 1)
    }

    /// Whether an access can take a step without an instruction to set a modify register.
    fn steps_freely(&self, access: &Inst, addressing: Addressing, step: i32) -> bool {
        match carrier(self.context, access, addressing, step) {
            Some(Carrier::Modify) => pins::standing_register(self.context, step).is_some(),
            other => other == Some(Carrier::Free),
        }
    }

    /// Whether the access that has a wish could bring a register there itself.
    fn is_self_served(&self, wish: Wish, offset: i32) -> bool {
        let step = self.context.wrap(wish.offset.wrapping_sub(offset));
        let modes = &self.context.skeleton.modes;
        wish.access.is_some_and(|kind| modes.carrier(kind, Addressing::PreIncrement, step).is_some())
    }

    /// Gives an access its addressing. It is at `offset`, its register at `current`, and the next use of that has
    /// `wish`. Returns where it leaves the register.
    fn place_access(
        &self,
        access: &mut Inst,
        offset: i32,
        current: i32,
        wish: Option<Wish>,
        output: &mut Vec<Inst>,
    ) -> i32 {
        let context = self.context;
        let wish = wish.filter(|wish| wish.chance >= LIKELY);
        let distance = context.wrap(offset.wrapping_sub(current));
        let reaches = self.reaches(access, distance);
        let moves_anyway = !reaches || self.is_anchor(access);
        if distance != 0 && reaches {
            let is_wanted_here = wish.is_some_and(|wish| wish.offset == offset);
            let pre_increments = if moves_anyway {
                carrier(context, access, Addressing::PreIncrement, distance).is_some()
            } else {
                is_wanted_here && self.steps_freely(access, Addressing::PreIncrement, distance)
            };
            if !pre_increments {
                set_offset(context, access, distance);
                return current;
            }
        }
        output.extend(step_before(context, access, distance));

        let Some(wish) = wish.filter(|_| !self.only_pre_increments && access.address_step().is_none()) else {
            return offset;
        };
        let step = context.wrap(wish.offset.wrapping_sub(offset));
        let can_step = if moves_anyway {
            carrier(context, access, Addressing::PostIncrement, step).is_some()
        } else {
            self.steps_freely(access, Addressing::PostIncrement, step)
        };
        let can_wait = wish.chance < VERY_LIKELY && self.is_self_served(wish, offset);
        if step == 0 || !can_step || can_wait || access.guard.is_some() {
            return offset;
        }
        set_addressing(access, Addressing::PostIncrement, Some(Operand::int(step)));
        wish.offset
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
            let share = |wish: Wish| wish.chance * if wish.is_access() { 0.7 } else { 0.95 };
            let wished = wish.map(|wish| (wish.offset, share(wish) * function.blocks[block].frequency));
            return most_common(arriving.chain(wished)).unwrap_or(0);
        }
        if self.passes_through(block, number) {
            return most_common(arriving).unwrap_or(0);
        }
        let (guess, returning) =
            (wish.map(|wish| wish.offset).or(most_common(arriving)), self.loop_offset(function, block, number));
        match round {
            Round::Guess => guess.unwrap_or(0),
            // `wish_beyond` has brought it back to 0.
            _ if !self.only_pre_increments && !wish.is_some_and(|wish| wish.is_access()) && returning == 0 => 0,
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
            PointerEffect::Add(number, bytes) => {
                offsets[number] = offsets[number].wrapping_sub(bytes);
                // Where no access will make up for it, putting it off could only take it to an edge of its own.
                if let Some(wish) = hint.filter(|wish| !self.only_pre_increments && wish.chance >= LIKELY)
                    && !self.is_self_served(wish, offsets[number])
                {
                    self.shift(offsets, number, wish.offset, &inst, output);
                }
                return;
            }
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
            PointerEffect::Compare(first, second) if hint.is_some_and(|wish| wish.is_access()) => {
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
                offsets[base] = self.place_access(&mut inst, offset, offsets[base], hint, output);
                if let Some(number) = data.written_reg().and_then(|reg| self.tracked(reg)) {
                    offsets[number] = 0;
                }
            }
            PointerEffect::Other => {
                // `frame` leaves an offset from `sp` only to an access that can have it.
                if let Some(&memory) = inst.memory().filter(|memory| memory.addressing == Addressing::Base) {
                    set_offset(self.context, &mut inst, memory.offset);
                }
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
