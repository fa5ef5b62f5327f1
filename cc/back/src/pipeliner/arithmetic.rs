//! The few instructions on words that count a pipelined loop's trips and test its pointers, found by their meanings.

use zsim_ir::debug::Loc;
use zsim_isa::{File, Op, OperandKind, Register};
use zsim_mir::{Inst, Opcode, Operand, Reg};

use crate::context::Context;

pub struct Arithmetic<'a> {
    pub context: &'a Context<'a>,
    pub loc: Loc,
}

impl Arithmetic<'_> {
    /// `register = op(register, number)`
    pub fn in_place(&self, op: Op, register: Register, number: i32) -> Option<Inst> {
        self.binary(op, register, register, Operand::int(number))
    }

    /// `result = source + number`, in the fewest instructions.
    pub fn sum(&self, result: Register, source: Register, number: i32) -> Option<Vec<Inst>> {
        let copy = (result != source).then(|| Inst::copy(result, source, self.loc));
        if number == 0 {
            return Some(Vec::from_iter(copy));
        }
        match self.binary(Op::Add, result, source, Operand::int(number)) {
            Some(addition) => Some(vec![addition]),
            None => Some(copy.into_iter().chain([self.in_place(Op::Add, result, number)?]).collect()),
        }
    }

    /// The end of a block that goes to its first successor if a register, read as unsigned, is at most some number.
    pub fn jump_if_at_most(&self, predicate: Register, register: Register, number: i32) -> Option<Vec<Inst>> {
        let comparison = self.binary(Op::ULt, predicate, register, Operand::int(number + 1))?;
        Some(vec![comparison, Inst::new(Opcode::Jump, [], self.loc).guarded(predicate.into(), false)])
    }

    /// `result = op(left, right)`, where `left` is a near general register.
    pub fn binary(&self, op: Op, result: Register, left: Register, right: Operand) -> Option<Inst> {
        let context = self.context;
        let two_address = [Operand::tied(result, left), right];
        let three_address = [Operand::write(result), Operand::read(left), right];
        let suits = |kind: OperandKind, operand: &Operand| match (kind, operand.reg().map(Reg::physical)) {
            (OperandKind::Register(spec), Some(register)) => {
                let is_in_reach = context.machine.banks_that_reach(spec.reach, register) & 1 != 0;
                spec.file == register.file && !spec.pair && (register.file != File::General || is_in_reach)
            }
            (OperandKind::Immediate { bits }, None) => bits == context.machine.model.word_bits,
            _ => false,
        };

        for (id, form) in context.machine.forms().filter(|&(id, _)| context.forms.facts(id).binary == Some(op)) {
            let is_two_address = form.operands.len() == 2 && result == left;
            let operands = if is_two_address { &two_address[..] } else { &three_address[..] };
            if form.computation().is_some()
                && form.operands.len() == operands.len()
                && form.operands[0].written
                && form.operands.iter().zip(operands).all(|(spec, operand)| suits(spec.kind, operand))
            {
                return Some(Inst::new(Opcode::Form(id), operands.iter().copied(), self.loc));
            }
        }
        None
    }
}
