//! Fills the operands into the template of an `asm` statement.

use zsim_asm::{Argument, Statement, Value};
use zsim_ir::{AsmConstraint, InlineAssembly};
use zsim_mir::Inst;

use super::code::FunctionWriter;

impl FunctionWriter<'_, '_, '_> {
    pub(super) fn inline_assembly(&mut self, assembly: &InlineAssembly, inst: &Inst) {
        self.emitter.assembly_copies += 1;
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
        text += rest;
        if !text.trim().is_empty() {
            self.mark(inst.loc);
            self.emitter.assembly.push(Statement::Text(text.into()));
        }
    }

    fn spell(&mut self, assembly: &InlineAssembly, inst: &Inst, number: usize) -> String {
        let constraint = assembly.outputs.iter().chain(&assembly.inputs).nth(number);
        let position = if let Some(&AsmConstraint::Tied(output)) = constraint { output.into() } else { number };
        match self.argument(&inst.operands[position]) {
            Argument::Register(register, _) if constraint == Some(&AsmConstraint::Memory) => format!("[{register}]"),
            Argument::Register(register, _) => register.to_string(),
            Argument::Value(Value { symbol: None, addend }) => addend.to_string(),
            Argument::Value(Value { symbol: Some(symbol), addend }) => {
                format!("{}{addend:+}", self.emitter.assembly.spelling(symbol))
            }
        }
    }
}
