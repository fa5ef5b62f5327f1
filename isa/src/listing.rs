//! What instructions cost when they are read in order from a listing, without being run.

use std::fmt;

use crate::{Bundle, Instruction, Machine, Operand, OperandKind, Reach, Register, Scoreboard, Stall, Stalls};

/// An instruction's stalls, with any jump taken and without wait states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StaticCost {
    stalls: Stalls,
    /// Whether `Stall::Branch` is paid only if a guard or a condition holds.
    is_conditional: bool,
}

/// Costs instructions as if each ran just after the one before, and nothing were pending after a call or a jump
/// that is always taken. It starts in bank 0.
pub struct StraightLine<'a> {
    machine: &'a Machine,
    bank: u32,
    scoreboard: Scoreboard<Register>,
}

impl<'a> StraightLine<'a> {
    pub fn new(machine: &'a Machine) -> StraightLine<'a> {
        StraightLine { machine, bank: 0, scoreboard: Scoreboard::default() }
    }

    /// The same for code that starts in another bank, as a handler may.
    pub fn in_bank(self, bank: u32) -> StraightLine<'a> {
        StraightLine { bank, ..self }
    }

    pub fn cost(&mut self, bundle: &Bundle) -> StaticCost {
        for part in &bundle.parts {
            self.infer_bank(part);
        }
        let timing = self.machine.bundle_timing(bundle, self.bank);
        let mut stalls = self.scoreboard.issue(&timing);
        stalls.set(Stall::Branch, timing.taken);

        let mut is_conditional = false;
        for part in &bundle.parts {
            let form = self.machine.form(part.form);
            self.bank = part.new_bank(form).unwrap_or(self.bank);
            if let Some(transfer) = form.effects.transfer {
                is_conditional = part.guard.is_some() || transfer.condition.is_some();
                if !is_conditional {
                    self.scoreboard = Scoreboard::default();
                }
            }
        }
        StaticCost { stalls, is_conditional }
    }

    /// An operand that must be near shows the bank, however the code was reached.
    fn infer_bank(&mut self, instruction: &Instruction) {
        for (spec, operand) in self.machine.form(instruction.form).operands.iter().zip(&instruction.operands) {
            if let (OperandKind::Register(spec), &Operand::Register(register, _)) = (spec.kind, operand)
                && spec.reach != Reach::Any
            {
                self.bank = self.machine.bank_of(register);
            }
        }
    }
}

impl StaticCost {
    /// With any jump taken.
    pub fn cycles(self) -> u32 {
        self.stalls.cycles()
    }

    /// The stalls that it has, such as `data 1, far 1`.
    pub fn causes(self) -> String {
        let paid = Stall::BEFORE_ISSUE.iter().chain(Stall::AFTER_ISSUE).filter(|&&stall| self.stalls[stall] > 0);
        paid.map(|&stall| format!("{} {}", stall.name(), self.stalls[stall])).collect::<Vec<_>>().join(", ")
    }
}

/// The cycles, or for a conditional jump those when it is not taken and when it is, as `1/3`.
impl fmt::Display for StaticCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_conditional {
            f.pad(&format!("{}/{}", self.cycles() - self.stalls.get(Stall::Branch), self.cycles()))
        } else {
            self.cycles().fmt(f)
        }
    }
}
