//! What instructions do besides reading and writing their operands.

use zsim_ir::Symbol;
use zsim_isa::Register;
use zsim_mir::{Imm, Inst, Opcode, Operand};

use crate::context::{Context, StepsOnEntry};
use crate::regset::RegSet;

pub fn is_call(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Call | Opcode::TailCall)
}

/// The function that a direct call names.
pub fn callee(inst: &Inst) -> Option<Symbol> {
    match inst.operands.first() {
        Some(&Operand::Imm(Imm::Symbol(symbol, 0))) if is_call(inst) => Some(symbol),
        _ => None,
    }
}

impl Context<'_> {
    pub fn returns_twice(&self, inst: &Inst) -> bool {
        callee(inst).is_some_and(|symbol| self.module.symbols[symbol].effects.returns_twice)
    }

    /// The registers that a call or inline assembly leaves unknown.
    pub fn clobbers(&self, inst: &Inst) -> Option<RegSet> {
        match &inst.opcode {
            Opcode::Assembly(assembly) => Some(assembly.clobbers.iter().copied().chain([Register::CARRY]).collect()),
            _ if !is_call(inst) => None,
            _ if self.returns_twice(inst) => Some(self.everything),
            _ => Some(match callee(inst).and_then(|symbol| self.summaries[symbol].as_ref()) {
                Some(summary) => summary.clobbers | [self.convention.link].into_iter().collect(),
                None => self.convention.scratch,
            }),
        }
    }

    /// The standing steps that must be set before a call.
    pub fn expected_steps(&self, inst: &Inst) -> RegSet {
        match callee(inst).filter(|&symbol| self.entries[symbol] == StepsOnEntry::Private) {
            None => RegSet::default(),
            Some(symbol) => match &self.summaries[symbol] {
                Some(summary) => summary.expects,
                None => self.convention.standing_steps.iter().map(|&(register, _)| register).collect(),
            },
        }
    }

    pub fn reads_carry(&self, inst: &Inst) -> bool {
        matches!(inst.opcode, Opcode::Form(form) if self.forms.facts(form).reads_carry)
    }

    pub fn writes_carry(&self, inst: &Inst) -> bool {
        matches!(inst.opcode, Opcode::Form(form) if self.forms.facts(form).writes_carry)
    }

    /// Whether it can go once nothing uses the registers, the carry among them, that it writes.
    pub fn is_removable(&self, inst: &Inst) -> bool {
        match &inst.opcode {
            Opcode::Form(form) => !self.forms.facts(*form).may_fault,
            Opcode::Copy | Opcode::Constant | Opcode::Undefined | Opcode::StackSave => true,
            // Without optimisation, a load that the program asks for may still fault.
            Opcode::Load(memory) => !memory.volatile && self.optimises(),
            _ => false,
        }
    }

    /// Every physical register that it may change.
    pub fn changed_by(&self, inst: &Inst, changed: &mut RegSet) {
        inst.writes().filter(|reg| !reg.is_virtual()).for_each(|reg| changed.insert(reg.physical()));
        if self.writes_carry(inst) {
            changed.insert(Register::CARRY);
        }
        if let Some(clobbers) = self.clobbers(inst) {
            *changed |= clobbers;
        }
    }
}
