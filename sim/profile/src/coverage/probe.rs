//! Tells from the state before an instruction which way it will go.

use zsim_asm::debug::Holder;
use zsim_asm::debug::read::{Dwarf, Expression, Leaf, Spot, Statement};
use zsim_isa::{File, Instruction, Operand, OperandKind, Place, Register, TransferKind};
use zsim_sim::Simulator;

use super::routine::{Counts, Issue};

pub(super) struct Probe {
    parts: Vec<Instruction>,
    /// For each statement that lies there, any condition on which it begins.
    conditions: Vec<Option<Expression>>,
    /// The frame's address is this register plus this offset.
    frame: Option<(Register, i32)>,
}

/// One way for an instruction to go.
#[derive(Default)]
pub(super) struct Case {
    /// Bit `n` is set if the guard of part `n` fails.
    skipped_parts: u8,
    /// The same for the statements, of which any beyond the first 64 are taken to begin.
    skipped_statements: u64,
    /// Where it jumps to, which is 0 for a return.
    target: Option<u32>,
}

impl Case {
    pub(super) fn pack(&self) -> u128 {
        let target = self.target.map_or(0, |target| 1 << 32 | u128::from(target));
        u128::from(self.skipped_statements) << 64 | u128::from(self.skipped_parts) << 40 | target
    }

    pub(super) fn unpack(bits: u128) -> Case {
        let target = (bits >> 32 & 1 != 0).then_some(bits as u32);
        Case { skipped_parts: (bits >> 40) as u8, skipped_statements: (bits >> 64) as u64, target }
    }

    /// `counts` starts as if every guard and condition had always held.
    pub(super) fn add_to(&self, counts: &mut Counts, times: u64) {
        for (list, skipped) in
            [(&mut counts.held, self.skipped_parts.into()), (&mut counts.begun, self.skipped_statements)]
        {
            for index in zsim_isa::regset::ones(u128::from(skipped)) {
                list[index] -= times;
            }
        }
        if let Some(target) = self.target {
            *counts.jumps.entry(target).or_default() += times;
        }
    }
}

impl Probe {
    pub(super) fn new(dwarf: &Dwarf, issue: &Issue, statements: &[Statement]) -> Probe {
        let conditions: Vec<_> = statements.iter().take(64).map(|statement| statement.condition.clone()).collect();
        let frame = if conditions.iter().any(Option::is_some) { dwarf.call_frame(issue.pc) } else { None };
        let parts = issue.parts.iter().map(|(_, part)| part.clone()).collect();
        Probe { parts, conditions, frame: frame.map(|frame| frame.base) }
    }

    pub(super) fn classify(&self, simulator: &Simulator) -> Case {
        let mut case = Case::default();
        for (index, part) in self.parts.iter().enumerate() {
            let is_set = |predicate: u8| simulator.register(Register::new(File::Predicate, predicate)) != 0;
            if part.guard.is_some_and(|guard| is_set(guard.predicate) == guard.negated) {
                case.skipped_parts |= 1 << index;
            } else if let Some(target) = jump_taken_by(simulator, part) {
                case.target = Some(target);
            }
        }
        for (index, condition) in self.conditions.iter().enumerate() {
            if condition.as_ref().is_some_and(|condition| !self.holds(simulator, condition)) {
                case.skipped_statements |= 1 << index;
            }
        }
        case
    }

    /// A condition that needs a value from the past counts as false, so that no line is wrongly said to have run.
    fn holds(&self, simulator: &Simulator, condition: &Expression) -> bool {
        let Some(Spot::Memory(formula)) = condition.pieces.first().map(|piece| &piece.spot) else { return false };
        let in_frame = |offset: i32| {
            let (register, distance) = self.frame?;
            Some((simulator.register(register) as i32).wrapping_add(distance).wrapping_add(offset))
        };
        let value = formula.evaluate(|leaf| match leaf {
            Leaf::Held(Holder::Register(register)) => Some(simulator.register(register) as i32),
            Leaf::Held(Holder::Frame(offset)) => {
                let address = in_frame(offset)? as u32;
                let bytes = [4, 2, 1].into_iter().find_map(|bytes| simulator.memory(0, address, bytes).ok())?;
                Some(bytes.iter().rfold(0, |value, &byte| value << 8 | i32::from(byte)))
            }
            Leaf::FrameAddress(offset) => in_frame(offset),
            Leaf::Seen(_) => None,
        });
        value.is_some_and(|value| value != 0)
    }
}

/// Where a part whose guard holds will jump to, if it will.
fn jump_taken_by(simulator: &Simulator, part: &Instruction) -> Option<u32> {
    let form = simulator.executable().machine.form(part.form);
    let transfer = form.effects.transfer?;
    if let Some(condition) = transfer.condition {
        let mut values = Vec::new();
        form.meaning.evaluate(&mut values, |place| read(simulator, part, place))?;
        if values[condition.index()] == 0 {
            return None;
        }
    }
    match transfer.kind {
        TransferKind::Call => None,
        TransferKind::Jump => Some(read(simulator, part, transfer.target) as u32),
        TransferKind::Return | TransferKind::Resume => Some(0),
    }
}

fn read(simulator: &Simulator, part: &Instruction, place: Place) -> u128 {
    let machine = &simulator.executable().machine;
    let Place::Operand(position) = place else {
        return part.register_in(place).map_or(0, |register| simulator.register(register));
    };
    match (part.operands[usize::from(position)], machine.form(part.form).operand(position).kind) {
        (Operand::Value { value, .. }, _) => value.into(),
        (Operand::Register(low, _), OperandKind::Register(spec)) if spec.pair => {
            simulator.register(low.upper_half()) << machine.model.word_bits | simulator.register(low)
        }
        (Operand::Register(register, modifiers), OperandKind::Register(spec)) if let Some(ty) = spec.modifiers => {
            modifiers.apply(ty, simulator.register(register))
        }
        (Operand::Register(register, _), _) => simulator.register(register),
    }
}
