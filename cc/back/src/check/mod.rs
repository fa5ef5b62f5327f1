//! Proves that allocated and addressed code computes what the virtual code did.
//!
//! It shares no reasoning with the passes that it checks. It runs the code on symbols: each register and spill
//! slot holds a set of names, each a value of the virtual code plus a known offset. Every operand must then hold
//! the right name and obey the bank rules, every access must land on its address, and every return must give
//! back the preserved registers and `sp`. A join keeps only what all its edges know, so no copy of a value from
//! a loop's last iteration can pass for this one's.

mod names;
mod state;

use cranelift_entity::SecondaryMap;
use names::{Name, Names};
pub use names::{Root, Virtual};
pub use state::{Place, State};
use zsim_isa::{File, Op, OperandKind, Reach, Register};
use zsim_mir::{Block, Constraint, Function, Inst, Opcode, Operand, Reg, Role};

use crate::context::{Context, Entry};
use crate::flow::Flow;
use crate::frame::Frame;

struct Checker<'a> {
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
pub fn run<'a>(
    context: &'a Context,
    function: &'a Function,
    flow: &Flow,
    frame: &'a Frame,
    original: &'a Virtual,
) -> Result<Proof<'a>, String> {
    let checker = Checker { context, function, original, names: Names::new(context, frame, original) };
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
                checker.step(inst, &mut state).map_err(|fault| format!("{block}, instruction {index}: {fault}"))?;
            }
            for &next in &function.blocks[block].successors {
                let arriving = state.across_edge(&checker.names, original.phis(next), block);
                is_stale[next] |= match &mut at_start[next] {
                    Some(known) => known.keep_common(&arriving),
                    unknown => unknown.replace(arriving).is_none(),
                };
            }
        }
    }
    Ok(Proof { checker, at_start })
}

fn register_of(operand: &Operand) -> Register {
    operand.written_reg().or(operand.read_reg()).expect("the operand is a register").physical()
}

impl Checker<'_> {
    fn given_back(&self) -> impl Iterator<Item = (Register, Name)> {
        let convention = &self.context.convention;
        let kept = convention.preserved.iter().chain([Register::LINK]).map(|it| (it, Name::of(Root::AtEntry(it))));
        kept.chain([(convention.stack_pointer, Name::of(Root::Frame))])
    }

    fn at_entry(&self) -> State {
        let mut state = State::default();
        self.given_back().for_each(|(register, name)| state.set(register, [name]));
        if self.context.entries[self.function.symbol] == Entry::Private {
            let standing = self.context.convention.standing_steps.iter();
            standing.for_each(|&(register, step)| state.set(register, [self.names.number(step)]));
        }
        state
    }

    fn step(&self, inst: &Inst, state: &mut State) -> Result<(), String> {
        self.check_banks(inst, state.bank)?;
        let original = self.original.inst(inst.origin);
        let is_plain = inst.guard.is_none();
        let target = || register_of(&inst.operands[0]);
        match (&inst.opcode, self.context.added_offset(inst)) {
            (Opcode::Bank(number), _) => state.bank = u32::from(*number),
            (_, Some(offset)) => state.shift(&self.names, target(), offset),
            (Opcode::Copy, _)
                if is_plain && !original.is_some_and(|it| self.original.changes_width(self.context, it)) =>
            {
                let mut names = state.get(register_of(&inst.operands[1])).to_vec();
                names.extend(original.filter(|it| it.opcode == Opcode::StackSave).and_then(|it| self.result(it, 0)));
                state.set(target(), names);
            }
            (Opcode::Constant, _) if is_plain => {
                state.set(target(), inst.operands[1].as_imm().map(|it| self.names.constant(it)))
            }
            (Opcode::Load(_) | Opcode::Store(_), _) => self.access(inst, original, state)?,
            (Opcode::Jump, _) if let Some(exit) = original.filter(|it| it.opcode == Opcode::Return) => {
                self.leave(exit, state)?
            }
            (Opcode::Return, _) if original.is_none() => {
                inst.reads().map(Reg::physical).try_for_each(|it| state.expect(it, Name::of(Root::Returned(it))))?
            }
            _ => original.map_or(Ok(()), |original| self.compute(inst, original, state))?,
        }
        if matches!(inst.opcode, Opcode::Return | Opcode::TailCall) {
            self.given_back().try_for_each(|(register, name)| state.expect(register, name))?;
        }
        Ok(())
    }

    fn check_banks(&self, inst: &Inst, bank: u32) -> Result<(), String> {
        let is_ordinary =
            matches!(inst.opcode, Opcode::Form(_) | Opcode::Copy | Opcode::Constant) || inst.memory().is_some();
        let Some(form) = self.context.form_of(self.function, inst).filter(|_| is_ordinary) else {
            return match inst.opcode {
                _ if is_ordinary => Err("the machine has no such form".to_owned()),
                Opcode::Bank(_) | Opcode::Undefined => Ok(()),
                _ if bank != 0 => Err(format!("control leaves in bank {bank}")),
                _ => Ok(()),
            };
        };
        let (banks, mut operands) = (self.context.machine.banks, inst.operands.iter());
        for spec in &self.context.machine.form(form).operands {
            let (Some(operand), OperandKind::Register(spec)) = (operands.next(), spec.kind) else { continue };
            let register = register_of(operand);
            let in_bank = u32::from(register.number).wrapping_sub(bank * banks.registers);
            let is_in_reach = match spec.reach {
                Reach::Any => true,
                Reach::Bank => in_bank < banks.registers,
                Reach::Memory => in_bank < banks.memory_registers,
            };
            let is_pair =
                |high: &Operand| register.number.is_multiple_of(2) && register_of(high).number == register.number + 1;
            if register.file != spec.file || !is_in_reach || spec.pair && !operands.next().is_some_and(is_pair) {
                return Err(format!("the operand cannot be {register}"));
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
        original.operands[position].written_reg().filter(|reg| reg.is_virtual()).map(|reg| self.names.value(reg))
    }

    fn access(&self, inst: &Inst, original: Option<&Inst>, state: &mut State) -> Result<(), String> {
        let (data, base) = (register_of(&inst.operands[0]), register_of(&inst.operands[1]));
        let stored = state.get(data).to_vec();
        if let Some(value) = original.and_then(|it| it.operands[0].read_reg()) {
            state.expect(data, self.names.value(value))?;
        }
        if let Some(step) = inst.operands.get(2).map(register_of) {
            state.shift(&self.names, base, state.offset_from(step, Root::Number)?);
        }
        let (is_load, bytes) =
            (matches!(inst.opcode, Opcode::Load(_)), inst.memory().map_or(0, |memory| memory.access.bytes));
        let Some(original) = original else {
            let address = state.offset_from(base, Root::Frame)?;
            if is_load {
                state.reload(data, address)
            } else {
                state.spill(address, bytes, stored)
            }
            return Ok(());
        };
        let pointer = self.names.operand(original.operands[1]);
        state.expect(base, self.names.plus(pointer, original.memory().map_or(0, |memory| memory.offset)))?;
        if is_load {
            state.set(data, self.result(original, 0));
        }
        Ok(())
    }

    fn compute(&self, inst: &Inst, original: &Inst, state: &mut State) -> Result<(), String> {
        let place = |position: usize| match original.operands[position].as_reg().map(|it| it.constraint) {
            Some(Constraint::Fixed(register)) => register,
            _ => register_of(&inst.operands[position]),
        };
        let source = |position: usize| original.operands[position].read_reg().filter(|reg: &Reg| reg.is_virtual());
        let is_index = |position: usize| source(position).is_some() && place(position).file == File::Index;
        // `add iD, mS` and a test for equality hold at any offset, if every pointer in them has the same.
        let advances = self.context.role(inst) == Some(Role::AddModify);
        let compares = matches!(inst.opcode, Opcode::Form(form) if matches!(self.context.forms.facts(form).binary, Some(Op::Eq | Op::Ne)));
        let mut common = None;
        for position in 0..original.operands.len() {
            if let Some(name) = source(position).map(|value| self.names.value(value)) {
                let floats = (advances || compares) && is_index(position);
                let own =
                    || state.offset_from(place(position), name.root).map(|offset| offset.wrapping_sub(name.offset));
                let offset = if floats { *common.insert(common.map_or_else(own, Ok)?) } else { 0 };
                state.expect(place(position), self.names.plus(name, offset))?;
            } else if let (Some(before), Some(now)) =
                (original.operands[position].as_imm(), inst.operands[position].as_imm())
                && self.names.plus(self.names.constant(before), common.unwrap_or(0)) != self.names.constant(now)
            {
                return Err("the immediate does not match its register's offset".to_owned());
            }
        }
        let expected = self.context.expected_steps(inst);
        for &(register, step) in self.context.convention.standing_steps.iter().filter(|it| expected.contains(it.0)) {
            state.expect(register, self.names.number(step))?;
        }
        if inst.opcode != Opcode::TailCall {
            self.context.clobbers(inst).iter().flat_map(|set| set.iter()).for_each(|register| state.set(register, []));
        }
        for position in 0..original.operands.len() {
            if let Some(name) = self.result(original, position) {
                state.set(place(position), Some(self.names.plus(name, common.filter(|_| advances).unwrap_or(0))));
            }
        }
        Ok(())
    }
}
