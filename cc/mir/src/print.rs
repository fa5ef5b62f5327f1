//! The text that `--emit mir` and `--print-after` show.

use std::fmt::{self, Write};

use zsim_ir::Module;
use zsim_isa::{Machine, Register};

use crate::{Constraint, Function, Imm, Inst, Opcode, Operand, Reg};

struct Printer<'a> {
    function: &'a Function,
    machine: &'a Machine,
    module: &'a Module,
    text: String,
}

impl Function {
    pub fn to_text(&self, machine: &Machine, module: &Module) -> String {
        let mut printer = Printer { function: self, machine, module, text: String::new() };
        printer.function().expect("a string takes any text");
        printer.text
    }
}

impl Printer<'_> {
    fn function(&mut self) -> fmt::Result {
        writeln!(self.text, "function {}", self.module.symbols[self.function.symbol].name)?;
        for (slot, data) in &self.function.slots {
            writeln!(self.text, "  {slot}: {} bytes, align {}, {:?}", data.size, data.align, data.role)?;
        }
        for (block, data) in self.function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            writeln!(self.text, "{block}:  ; frequency {:.3}", data.frequency)?;
            for phi in &data.phis {
                let args: Vec<_> = phi.args.iter().map(|(from, arg)| format!("{from}: {}", self.reg(*arg))).collect();
                writeln!(self.text, "    phi {}, {}", self.reg(phi.result), args.join(", "))?;
            }
            for inst in &data.insts {
                self.inst(inst)?;
            }
            if !data.successors.is_empty() {
                let successors: Vec<_> = data.successors.iter().map(ToString::to_string).collect();
                writeln!(self.text, "    -> {}", successors.join(", "))?;
            }
        }
        Ok(())
    }

    fn inst(&mut self, inst: &Inst) -> fmt::Result {
        self.text.push_str("    ");
        if let Some(guard) = inst.guard {
            write!(self.text, "({}{}) ", if guard.negated { "!" } else { "" }, self.reg(guard.predicate))?;
        }
        let name = match &inst.opcode {
            Opcode::Form(form) => self.machine.form(*form).mnemonic.clone(),
            Opcode::Load(memory) => {
                format!("load.{}{}", memory.access.bytes, if memory.access.signed { "s" } else { "" })
            }
            Opcode::Store(memory) => format!("store.{}", memory.access.bytes),
            Opcode::Assembly(assembly) => format!("asm {:?}", assembly.template),
            other => format!("{other:?}").to_lowercase(),
        };
        let operands: Vec<_> = inst.operands.iter().map(|operand| self.operand(operand)).collect();
        write!(self.text, "{name} {}", operands.join(", "))?;
        match inst.memory() {
            Some(memory) if memory.offset != 0 => writeln!(self.text, " {:+}", memory.offset),
            _ => writeln!(self.text),
        }
    }

    /// A virtual register shows its file: `%r7`, `%i8`.
    fn reg(&self, reg: Reg) -> String {
        if !reg.is_virtual() {
            return reg.to_string();
        }
        let first = Register::new(self.function.file(reg), 0).to_string();
        format!("%{}{}", first.trim_end_matches('0'), reg.index())
    }

    fn operand(&self, operand: &Operand) -> String {
        let operand = match operand {
            Operand::Reg(operand) => operand,
            Operand::Imm(Imm::Int(value)) => return value.to_string(),
            Operand::Imm(Imm::Symbol(symbol, offset)) => {
                return format!("{}{offset:+}", self.module.symbols[*symbol].name);
            }
            Operand::Imm(Imm::Slot(slot, offset)) => return format!("{slot}{offset:+}"),
            Operand::Imm(Imm::Label(label)) => return format!("label{label}"),
            Operand::Imm(Imm::Table(table, offset)) => return format!("table{table}{offset:+}"),
            Operand::Imm(Imm::Pool(offset)) => return format!("pool{offset:+}"),
        };
        let mut text = match (operand.write, operand.read) {
            (Some(write), Some(read)) if write != read => format!("{}<-{}", self.reg(write), self.reg(read)),
            (Some(reg), _) | (_, Some(reg)) => self.reg(reg),
            (None, None) => "_".to_owned(),
        };
        if let Constraint::Fixed(register) = operand.constraint
            && operand.read.or(operand.write).is_some_and(Reg::is_virtual)
        {
            text = format!("{text}@{register}");
        }
        if operand.modifiers.absolute {
            text = format!("|{text}|");
        }
        if operand.modifiers.negate { format!("-{text}") } else { text }
    }
}
