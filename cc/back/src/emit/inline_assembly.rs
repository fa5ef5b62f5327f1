//! Fills the operands into the template of an `asm` statement.

use zsim_asm::{Argument, Statement, Value};
use zsim_ir::addressing::plain_address;
use zsim_ir::{AsmConstraint, InlineAssembly};
use zsim_isa::Register;
use zsim_mir::Inst;

use super::code::FunctionWriter;
use crate::ssa::assembly::is_staged;

impl FunctionWriter<'_, '_, '_> {
    pub(super) fn inline_assembly(&mut self, assembly: &InlineAssembly, inst: &Inst) {
        self.emitter.assembly_copies += 1;
        let text = self.fill_template(assembly, inst);
        let mut staged = Vec::new();
        for (position, operand) in inst.operands.iter().enumerate() {
            if let Some(register) = self.staged_register(assembly, position) {
                staged.push((register, operand));
            }
        }

        for &(register, operand) in &staged {
            if let Some(input) = operand.read_reg() {
                self.inst(&Inst::copy(register, input, inst.loc));
            }
        }
        if !text.trim().is_empty() {
            self.mark(inst.loc);
            self.emitter.assembly.push(Statement::Text(text.into()));
        }
        for &(register, operand) in &staged {
            if let Some(output) = operand.written_reg() {
                self.inst(&Inst::copy(output, register, inst.loc));
            }
        }
    }

    /// The register that an operand asks for, if the allocator has given it another to wait in.
    fn staged_register(&self, assembly: &InlineAssembly, position: usize) -> Option<Register> {
        match constraint_at(assembly, position)? {
            AsmConstraint::Fixed(register) if is_staged(self.emitter.context, register) => Some(register),
            _ => None,
        }
    }

    fn fill_template(&mut self, assembly: &InlineAssembly, inst: &Inst) -> String {
        let mut text = String::new();
        let mut rest = &*assembly.template;
        while let Some((before, after)) = rest.split_once('%') {
            text += before;
            let digits = after.bytes().take_while(u8::is_ascii_digit).count();
            let (filling, length) = match after[..digits].parse().ok().filter(|&number| number < inst.operands.len()) {
                Some(number) => (self.spell(assembly, inst, number), digits),
                None if after.starts_with('=') => (self.emitter.assembly_copies.to_string(), 1),
                None => ("%".to_owned(), usize::from(after.starts_with('%'))),
            };
            text += &filling;
            rest = &after[length..];
        }
        text + rest
    }

    fn spell(&mut self, assembly: &InlineAssembly, inst: &Inst, number: usize) -> String {
        let constraint = constraint_at(assembly, number);
        let position = if let Some(AsmConstraint::Tied(output)) = constraint { output.into() } else { number };
        if let Some(register) = self.staged_register(assembly, position) {
            return register.to_string();
        }
        match self.argument(&inst.operands[position]) {
            Argument::Register(register, _) if constraint == Some(AsmConstraint::Memory) => {
                plain_address(self.emitter.context.machine, &register.to_string()).unwrap_or_default()
            }
            Argument::Register(register, _) => self.emitter.context.machine.register_name(register).to_string(),
            Argument::Value(Value { symbol: None, addend }) => addend.to_string(),
            Argument::Value(Value { symbol: Some(symbol), addend }) => {
                format!("{}{addend:+}", self.emitter.assembly.spelling(symbol, self.emitter.context.machine))
            }
        }
    }
}

fn constraint_at(assembly: &InlineAssembly, position: usize) -> Option<AsmConstraint> {
    assembly.outputs.iter().chain(&assembly.inputs).nth(position).copied()
}
