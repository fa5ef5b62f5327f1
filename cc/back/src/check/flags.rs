//! Checks the *flags*, which are the predicates and the carry: each reader must find what it found in the virtual code.
//!
//! Until the late passes a flag never leaves its block, so one scan of each block does. It needs no other register to
//! have been allocated.

use smallvec::SmallVec;
use zsim_isa::{File, Register};
use zsim_mir::{Function, Inst, Reg};

use super::{Verdict, Virtual};
use crate::context::Context;

/// Which virtual predicate each predicate register holds, and which instruction last set the carry.
#[derive(Default)]
pub struct Flags {
    predicates: SmallVec<[(Register, Reg); 4]>,
    /// An origin, or 0 if the carry is unknown.
    carry_writer: u32,
}

impl Flags {
    /// Checks what an instruction reads, and notes what it writes.
    pub fn step(&mut self, context: &Context, function: &Function, original: &Virtual, inst: &Inst) -> Verdict {
        let before = original.inst(inst.origin);
        self.check_predicates(function, inst, before)?;
        if context.reads_carry(inst) && Some(self.carry_writer) != original.carry_writer_of(inst.origin) {
            return Err("the carry is not the one that it read".to_owned());
        }

        if let Some(clobbers) = context.clobbers(inst) {
            self.predicates.retain(|(register, _)| !clobbers.contains(*register));
            self.carry_writer = 0;
        }
        if context.writes_carry(inst) {
            self.carry_writer = inst.origin;
        }
        for (position, operand) in inst.operands.iter().enumerate() {
            let Some(register) = predicate_register(function, operand.written_reg()) else { continue };
            self.predicates.retain(|(other, _)| *other != register);
            if let Some(value) = before.and_then(|before| before.operands.get(position)?.written_reg()) {
                self.predicates.push((register, value));
            }
        }
        Ok(())
    }

    fn check_predicates(&self, function: &Function, inst: &Inst, before: Option<&Inst>) -> Verdict {
        match (inst.guard, before.and_then(|before| before.guard)) {
            (None, None) => {}
            (Some(now), Some(was)) => self.expect(function, now.predicate, Some(was.predicate))?,
            (None, Some(_)) => return Err("it has lost its guard".to_owned()),
            (Some(_), None) => return Err("it has gained a guard".to_owned()),
        }
        for (position, operand) in inst.operands.iter().enumerate() {
            if let Some(read) = operand.read_reg() {
                self.expect(function, read, before.and_then(|before| before.operands.get(position)?.read_reg()))?;
            }
        }
        Ok(())
    }

    /// If `reg` is a predicate register, it must hold `value`.
    fn expect(&self, function: &Function, reg: Reg, value: Option<Reg>) -> Verdict {
        match predicate_register(function, Some(reg)) {
            Some(register) if !value.is_some_and(|value| self.predicates.contains(&(register, value))) => {
                Err(format!("{register} does not hold the predicate that it read"))
            }
            _ => Ok(()),
        }
    }
}

fn predicate_register(function: &Function, reg: Option<Reg>) -> Option<Register> {
    reg.filter(|&reg| !reg.is_virtual() && function.file(reg) == File::Predicate).map(Reg::physical)
}
