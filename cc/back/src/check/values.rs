//! Proves that allocated and addressed code computes with the values that the virtual code did.
//!
//! It runs the code on symbols: each register and spill slot holds a set of names, each a value of the virtual code plus
//! a known offset. Every operand must then hold the right name, every access must land on its address, and every return
//! must give back the preserved registers, the standing steps and `sp`. A join keeps only what all its edges know, so no
//! copy of a value from a loop's last iteration can pass for this one's.

use cranelift_entity::SecondaryMap;
use zsim_isa::{File, Op, Register};
use zsim_mir::{Block, Constraint, Function, Inst, Opcode, Operand, Reg, Role};

use super::names::{Name, Names, Root};
use super::state::State;
use super::variants::OperandOrder;
use super::{Virtual, at_inst, loops, portions};
use crate::context::{Context, StepsOnEntry};
use crate::flow::FlowAnalysis;
use crate::frame::Frame;

/// How far the passes have come, which says what the code means and what it owes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    /// Accesses may name slots.
    Allocated,
    /// The preserved registers and `sp` are given back.
    Framed,
    /// An access reaches its address by its addressing alone.
    Offset,
    /// The standing steps are set for each call.
    Stepped,
}

struct Checker<'a> {
    phase: Phase,
    context: &'a Context<'a>,
    function: &'a Function,
    original: &'a Virtual,
    names: Names<'a>,
}

/// What the checker has found to hold.
pub struct Proof<'a> {
    checker: Checker<'a>,
    at_start: SecondaryMap<Block, Option<State>>,
}

impl Proof<'_> {
    pub fn name(&self, value: Reg) -> Name {
        self.checker.names.value(value)
    }

    /// Shows the state before each instruction of a block.
    pub fn replay(&self, block: Block, mut visit: impl FnMut(&State)) {
        let mut state = self.at_start[block].clone().unwrap_or_default();
        for inst in &self.checker.function.blocks[block].insts {
            visit(&state);
            self.checker.step(inst, &mut state).expect("the block has passed the check");
        }
    }
}

/// The error names the block, the instruction and what is wrong with it.
pub fn prove<'a>(
    context: &'a Context,
    function: &'a Function,
    flow: &FlowAnalysis,
    (phase, frame): (Phase, Option<&Frame>),
    original: &'a Virtual,
) -> Result<Proof<'a>, String> {
    let checker = Checker { phase, context, function, original, names: Names::new(context, function, frame, original) };
    let written = loops::written_places(function, flow, &checker.names);
    // A phi that never changes may stay in a place that its loop does not write, which only a full search finds.
    let at_start = propagate(&checker, flow, Some(&written)).or_else(|_| propagate(&checker, flow, None))?;
    Ok(Proof { checker, at_start })
}

/// Finds what holds at the start of each block. With `written`, only those places may hold a loop's phis.
fn propagate(
    checker: &Checker,
    flow: &FlowAnalysis,
    written: Option<&loops::WrittenPlaces>,
) -> Result<SecondaryMap<Block, Option<State>>, String> {
    let Checker { function, original, .. } = *checker;
    let mut at_start: SecondaryMap<Block, Option<State>> = SecondaryMap::new();
    at_start[Function::ENTRY] = Some(checker.at_entry());
    let mut is_stale: SecondaryMap<Block, bool> = SecondaryMap::new();
    is_stale[Function::ENTRY] = true;
    // States only shrink, so an operand that fails in any round would fail in the last.
    while flow.order().iter().any(|&block| is_stale[block]) {
        for &block in flow.order() {
            let Some(mut state) = at_start[block].clone().filter(|_| std::mem::take(&mut is_stale[block])) else {
                continue;
            };
            for (index, inst) in function.blocks[block].insts.iter().enumerate() {
                checker.step(inst, &mut state).map_err(at_inst(block, index))?;
            }
            for &next in &function.blocks[block].successors {
                let followers = written.zip(flow.loops.headed_by(next)).map(|(written, id)| &written[id]);
                let arriving = state.across_edge(&checker.names, original.phis(next), block, followers);
                is_stale[next] |= match &mut at_start[next] {
                    Some(known) => known.keep_common(&arriving),
                    unknown => unknown.replace(arriving).is_none(),
                };
            }
        }
    }
    Ok(at_start)
}

fn register_of(operand: &Operand) -> Register {
    operand.written_reg().or(operand.read_reg()).expect("the operand is a register").physical()
}

impl Checker<'_> {
    fn given_back(&self) -> impl Iterator<Item = (Register, Name)> {
        let convention = &self.context.convention;
        let kept = convention.preserved.iter().chain([convention.link]).map(|it| (it, Name::of(Root::AtEntry(it))));
        kept.chain([(convention.stack_pointer, Name::of(Root::Frame))])
    }

    fn at_entry(&self) -> State {
        let mut state = State::default();
        self.given_back().for_each(|(register, name)| state.set(register, [name]));
        let finds_steps_set = self.context.entries[self.function.symbol] == StepsOnEntry::Private;
        for &(register, step) in &self.context.convention.standing_steps {
            let number = if finds_steps_set { Some(self.names.number(step)) } else { None };
            state.set(register, number.into_iter().chain([Name::of(Root::AtEntry(register))]));
        }
        state
    }

    fn step(&self, inst: &Inst, state: &mut State) -> Result<(), String> {
        if let Some(reg) = inst.reads().chain(inst.writes()).find(|reg| reg.is_virtual()) {
            return Err(format!("{reg} has no place"));
        }
        let original = self.original.inst(inst.origin);
        let is_plain = inst.guard.is_none();
        let target = || register_of(&inst.operands[0]);
        match (&inst.opcode, self.context.added_offset(inst)) {
            (_, Some(offset)) => state.shift(&self.names, target(), offset),
            (Opcode::Copy, _)
                if is_plain && !original.is_some_and(|it| self.original.changes_width(self.context, it)) =>
            {
                let mut names = state.get(register_of(&inst.operands[1])).to_vec();
                names.extend(original.filter(|it| it.opcode == Opcode::StackSave).and_then(|it| self.result(it, 0)));
                state.set(target(), names);
            }
            (Opcode::Constant, _) if is_plain => {
                let value = self.names.operand(inst.operands[1]);
                // A standing step that is set to its own value is as good as unchanged.
                let is_standing = value.root == Root::Number
                    && self.context.convention.standing_steps.contains(&(target(), value.offset));
                let unchanged = if is_standing { Some(Name::of(Root::AtEntry(target()))) } else { None };
                state.set(target(), [value].into_iter().chain(unchanged));
            }
            // An access in any other mode is checked as a computation is: it has the same mode, on the same values.
            _ if inst.has_linear_address() => self.access(inst, original, state)?,
            (Opcode::Jump, _) if let Some(exit) = original.filter(|it| it.opcode == Opcode::Return) => {
                self.leave(exit, state)?
            }
            (Opcode::Return, _) if original.is_none() => {
                inst.reads().map(Reg::physical).try_for_each(|it| state.expect(it, Name::of(Root::Returned(it))))?
            }
            _ if let Some(original) = original => self.compute(inst, original, state)?,
            _ => portions::follow(self.context, inst, state),
        }
        if matches!(inst.opcode, Opcode::Return | Opcode::TailCall) {
            self.check_given_back(state)?;
        }
        Ok(())
    }

    fn check_given_back(&self, state: &State) -> Result<(), String> {
        if self.phase >= Phase::Framed {
            for (register, name) in self.given_back() {
                state.expect(register, name)?;
            }
        }
        if self.phase == Phase::Stepped {
            for &(register, _) in &self.context.convention.standing_steps {
                state.expect(register, Name::of(Root::AtEntry(register)))?;
            }
        }
        Ok(())
    }

    /// A return that has become a jump to a shared epilogue. Its pointers may still be at an offset.
    fn leave(&self, exit: &Inst, state: &mut State) -> Result<(), String> {
        for operand in exit.operands.iter().filter_map(Operand::as_reg) {
            if let (Some(value), Constraint::Fixed(register)) = (operand.read, operand.constraint) {
                let name = self.names.value(value);
                let offset = state.offset_from(register, name.root)?.wrapping_sub(name.offset);
                state.set(register, [self.names.plus(Name::of(Root::Returned(register)), offset)]);
            }
        }
        Ok(())
    }

    fn result(&self, original: &Inst, position: usize) -> Option<Name> {
        original.operands[position]
            .written_reg()
            .filter(|&reg| self.original.is_value(reg))
            .map(|reg| self.names.value(reg))
    }

    fn access(&self, inst: &Inst, original: Option<&Inst>, state: &mut State) -> Result<(), String> {
        let (data, base) = (register_of(&inst.operands[0]), inst.operands[1]);
        let stored = state.get(data).to_vec();
        if let Some(value) = original.and_then(|it| it.operands[0].read_reg()) {
            state.expect(data, self.names.value(value))?;
        }
        let distance_in =
            |operand: Option<&Operand>| operand.map_or(Ok(0), |it| self.offset_from(it, Root::Number, state));
        let (displacement, step) = (distance_in(inst.address_displacement())?, distance_in(inst.address_step())?);
        if inst.address_step().is_some() {
            state.shift(&self.names, register_of(&base), step);
        }
        if base.as_imm().is_some() && !self.context.reaches_frame_by_offsets {
            // `frame` may reach the slot through it.
            state.set(self.context.convention.cursor, []);
        }
        let memory = inst.memory().expect("it is an access");
        // The distance of the address from the base, as that now is.
        let unplaced = if self.phase < Phase::Offset { memory.offset } else { 0 };
        let offset = unplaced.wrapping_add(displacement).wrapping_sub(step);
        let is_load = matches!(inst.opcode, Opcode::Load(_));
        let Some(original) = original else {
            let address = self.context.wrap(self.offset_from(&base, Root::Frame, state)?.wrapping_add(offset));
            if is_load {
                state.reload(data, address)
            } else {
                state.spill(address, memory.access.bytes, stored)
            }
            return Ok(());
        };
        if !original.has_linear_address() || original.memory().is_none_or(|before| before.access != memory.access) {
            return Err("an access has another size, sign or space than it had".to_owned());
        }
        let distance = original.memory().map_or(0, |memory| memory.offset).wrapping_sub(offset);
        self.expect(&base, self.names.plus(self.names.operand(original.operands[1]), distance), state)?;
        if is_load {
            state.set(data, self.result(original, 0));
        }
        Ok(())
    }

    fn expect(&self, operand: &Operand, name: Name, state: &State) -> Result<(), String> {
        match operand.as_imm().map(|it| self.names.constant(it)) {
            None => state.expect(register_of(operand), name),
            Some(constant) if constant == name => Ok(()),
            Some(constant) => Err(format!("an immediate should be {name}, but is {constant}")),
        }
    }

    fn offset_from(&self, operand: &Operand, root: Root, state: &State) -> Result<i32, String> {
        match operand.as_imm() {
            None => state.offset_from(register_of(operand), root),
            Some(constant) => Ok(self.names.constant(constant).offset),
        }
    }

    fn compute(&self, inst: &Inst, original: &Inst, state: &mut State) -> Result<(), String> {
        let is_sound = |order: OperandOrder| order.preserves(self.context.machine, inst, original);
        let read = |order| self.check_sources(inst, original, order, state);
        let common = match is_sound(OperandOrder::Same).then(|| read(OperandOrder::Same)) {
            Some(Ok(common)) => common,
            straight if is_sound(OperandOrder::Swapped) => {
                read(OperandOrder::Swapped).or_else(|fault| straight.unwrap_or(Err(fault)))?
            }
            straight => straight.ok_or("it no longer computes what it did")??,
        };
        let expected = self.context.expected_steps(inst);
        let standing = self.context.convention.standing_steps.iter().filter(|_| self.phase == Phase::Stepped);
        for &(register, step) in standing.filter(|it| expected.contains(it.0)) {
            state.expect(register, self.names.number(step))?;
        }
        if inst.opcode != Opcode::TailCall {
            self.context.clobbers(inst).iter().flat_map(|set| set.iter()).for_each(|register| state.set(register, []));
        }
        let moved = if self.context.role(inst) == Some(Role::AddModify) { common } else { 0 };
        for position in 0..original.operands.len() {
            if let Some(name) = self.result(original, position) {
                state.set(register_of(&placed(inst, original, position)), Some(self.names.plus(name, moved)));
            }
        }
        Ok(())
    }

    /// Gives the offset that the sources have in common. `add iD, mS` and a test for equality hold at any.
    fn check_sources(&self, inst: &Inst, original: &Inst, order: OperandOrder, state: &State) -> Result<i32, String> {
        let compares = matches!(inst.opcode, Opcode::Form(form) if matches!(self.context.forms.facts(form).binary, Some(Op::Eq | Op::Ne)));
        let may_float = compares || self.context.role(inst) == Some(Role::AddModify);
        let (count, mut common) = (original.operands.len(), None);
        for position in 0..count {
            let (now, before) = (placed(inst, original, position), original.operands[order.source_of(position, count)]);
            if before.as_imm().is_none() && !before.read_reg().is_some_and(|reg| self.original.is_value(reg)) {
                continue;
            }
            let modifiers = |operand: Operand| operand.as_reg().map(|it| it.modifiers).unwrap_or_default();
            if modifiers(now) != modifiers(before) {
                return Err("a source has other sign modifiers than it had".to_owned());
            }
            let name = self.names.operand(before);
            let is_pointer = now.as_reg().is_some() && register_of(&now).file == File::Index;
            if may_float && is_pointer && common.is_none() {
                common = Some(self.offset_from(&now, name.root, state)?.wrapping_sub(name.offset));
            }
            let offset = common.filter(|_| is_pointer || now.as_imm().is_some()).unwrap_or(0);
            self.expect(&now, self.names.plus(name, offset), state)?;
        }
        Ok(common.unwrap_or(0))
    }
}

/// An operand, in the register that the calling convention or the assembly expects, if there is one.
fn placed(inst: &Inst, original: &Inst, position: usize) -> Operand {
    match original.operands[position].as_reg().map(|it| it.constraint) {
        Some(Constraint::Fixed(register)) => Operand::read(register),
        _ => inst.operands[position],
    }
}
