//! Writes the text that `--emit mir` and `--print-after` show.

use std::fmt::{self, Write};

use zsim_ir::{AliasClass, AsmConstraint, InlineAssembly, Module, Symbol};
use zsim_isa::{File, Machine, Reach};

use super::spelling::*;
use crate::{
    Block, BlockData, Constraint, Function, Imm, Inst, Memory, Object, Opcode, Operand, Reg, RegOperand, SlotRole,
};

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

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// In quotes, with a backslash before a quote or a backslash, and `\n` for a new line.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

fn with_offset(name: impl fmt::Display, offset: i32) -> String {
    if offset == 0 { name.to_string() } else { format!("{name}{offset:+}") }
}

impl Printer<'_> {
    fn function(&mut self) -> fmt::Result {
        let function = self.function;
        writeln!(self.text, "function {}", self.symbol(function.symbol))?;
        for (slot, data) in &function.slots {
            let role = if let SlotRole::Local(_) = data.role { SlotRole::Local(None) } else { data.role };
            let role = word_for(SLOT_ROLES, &role).expect("each role has a word");
            writeln!(self.text, "  {slot}: {role}, size {}, align {}", data.size, data.align)?;
        }
        for (number, target) in function.labels.iter().enumerate() {
            writeln!(self.text, "  label{number}: {}", target.map_or("none".to_owned(), |block| block.to_string()))?;
        }
        for (number, targets) in function.tables.iter().enumerate() {
            writeln!(self.text, "  table{number}: {}", list(targets))?;
        }
        if !function.pool.is_empty() {
            writeln!(self.text, "  pool: {}", list(&function.pool))?;
        }
        for (block, data) in function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            self.block(block, data)?;
        }
        Ok(())
    }

    fn block(&mut self, block: Block, data: &BlockData) -> fmt::Result {
        if data.frequency == 1.0 {
            writeln!(self.text, "{block}:")?;
        } else {
            writeln!(self.text, "{block}: frequency {}", data.frequency)?;
        }
        for phi in &data.phis {
            let args = list(phi.args.iter().map(|&(from, arg)| format!("{from}: {}", self.reg(arg))));
            writeln!(self.text, "    phi ={}, {args}", self.reg(phi.result))?;
        }
        for (index, inst) in data.insts.iter().enumerate() {
            if matches!(inst.opcode, Opcode::Bind { .. }) {
                continue;
            }
            self.inst(inst)?;
            if index + 1 == data.insts.len() && !data.successors.is_empty() {
                write!(self.text, " -> {}", list(&data.successors))?;
                if data.is_conditional() && data.probability != 0.5 {
                    write!(self.text, " probability {}", data.probability)?;
                }
            }
            self.text.push('\n');
        }
        Ok(())
    }

    fn inst(&mut self, inst: &Inst) -> fmt::Result {
        self.text += if inst.joins_bundle { " || " } else { "    " };
        if let Some(guard) = inst.guard {
            write!(self.text, "({}{}) ", if guard.negated { "!" } else { "" }, self.reg(guard.predicate))?;
        }
        self.text += &self.opcode(inst);
        if !inst.operands.is_empty() {
            write!(self.text, " {}", list(inst.operands.iter().map(|operand| self.operand(operand))))?;
        }
        let details = match &inst.opcode {
            Opcode::Load(memory) | Opcode::Store(memory) => self.memory_details(memory),
            Opcode::Assembly(assembly) => assembly_details(assembly),
            _ => Vec::new(),
        };
        if !details.is_empty() {
            write!(self.text, " {{{}}}", list(details))?;
        }
        Ok(())
    }

    fn opcode(&self, inst: &Inst) -> String {
        let access = |name: &str, memory: &Memory| {
            format!("{name}.{}{}", memory.access.bytes, if memory.access.signed { "s" } else { "" })
        };
        match &inst.opcode {
            Opcode::Form(form) | Opcode::Branch(form) => {
                let mnemonic = &self.machine.form(*form).mnemonic;
                if form_named(self.machine, self.function, mnemonic, &inst.operands) == Some(*form) {
                    mnemonic.clone()
                } else {
                    format!("{mnemonic}#{}", form.0)
                }
            }
            Opcode::Load(memory) => access("load", memory),
            Opcode::Store(memory) => access("store", memory),
            Opcode::Alloca { align } => format!("alloca.{align}"),
            Opcode::Host(number) => format!("host.{number}"),
            Opcode::Bank(number) => format!("bank.{number}"),
            Opcode::IndirectJump { table: Some(table) } => format!("switch.{table}"),
            Opcode::Assembly(assembly) => format!("asm {}", quoted(&assembly.template)),
            other => word_for(PLAIN_OPCODES, other).expect("every other opcode has a word").to_owned(),
        }
    }

    fn memory_details(&self, memory: &Memory) -> Vec<String> {
        let mut details = Vec::new();
        match memory.addressing {
            crate::Addressing::Mode(mode) => details.push(format!("mode {}", mode.0)),
            addressing => details.extend(word_for(ADDRESSINGS, &addressing).map(str::to_owned)),
        }
        for (word, number) in
            [("offset", memory.offset), ("space", memory.access.space.into()), ("member", memory.member.into())]
        {
            if number != 0 {
                details.push(format!("{word} {number}"));
            }
        }
        if memory.volatile {
            details.push("volatile".to_owned());
        }
        match memory.class {
            AliasClass::Int(bytes) => details.push(format!("int {bytes}")),
            class => details.extend(word_for(ALIAS_CLASSES, &class).map(str::to_owned)),
        }
        match memory.object {
            Object::Unknown => {}
            Object::Slot(slot) => details.push(format!("in {slot}")),
            Object::Symbol(symbol) => details.push(format!("in {}", self.symbol(symbol))),
            Object::ReadOnly => details.push("readonly".to_owned()),
            Object::Restricted(position) => details.push(format!("restrict {position}")),
            Object::Parameter => details.push("parameter".to_owned()),
        }
        details.extend(memory.base.map(|base| format!("base {}", self.reg(base))));
        details.extend(memory.stride.map(|stride| format!("stride {stride}")));
        details
    }

    fn symbol(&self, symbol: Symbol) -> String {
        let name = &self.module.symbols[symbol].name;
        if !name.is_empty() && name.chars().all(is_word_character) {
            format!("&{name}")
        } else {
            format!("&{}", quoted(name))
        }
    }

    /// A virtual register shows its file: `%r7`, `%i8`.
    fn reg(&self, reg: Reg) -> String {
        if reg.is_virtual() {
            format!("%{}{}", self.function.file(reg).prefix(), reg.index())
        } else if reg.physical() == self.machine.stack_pointer() {
            "sp".to_owned()
        } else {
            reg.to_string()
        }
    }

    fn operand(&self, operand: &Operand) -> String {
        match *operand {
            Operand::Reg(operand) => self.reg_operand(operand),
            Operand::Imm(Imm::Int(value)) => value.to_string(),
            Operand::Imm(Imm::Symbol(symbol, offset)) => with_offset(self.symbol(symbol), offset),
            Operand::Imm(Imm::Slot(slot, offset)) => with_offset(slot, offset),
            Operand::Imm(Imm::Label(label)) => format!("label{label}"),
            Operand::Imm(Imm::Table(table, offset)) => with_offset(format!("table{table}"), offset),
            Operand::Imm(Imm::Pool(offset)) => with_offset("pool", offset),
        }
    }

    fn reg_operand(&self, operand: RegOperand) -> String {
        let mut text = match (operand.write, operand.read) {
            (Some(write), Some(read)) if write == read => format!("+{}", self.reg(write)),
            (Some(write), Some(read)) => format!("={}<-{}", self.reg(write), self.reg(read)),
            (Some(write), None) => format!("={}", self.reg(write)),
            (None, Some(read)) => self.reg(read),
            (None, None) => "_".to_owned(),
        };
        if operand.modifiers.absolute {
            text = format!("|{text}|");
        }
        if operand.modifiers.negate {
            text = format!("-{text}");
        }
        match operand.constraint {
            Constraint::Fixed(register) if operand.write.or(operand.read) == Some(register.into()) => text + "@",
            Constraint::Fixed(register) => format!("{text}@{register}"),
            other if let Some(word) = word_for(CONSTRAINTS, &other) => format!("{text}/{word}"),
            _ => text,
        }
    }
}

fn assembly_details(assembly: &InlineAssembly) -> Vec<String> {
    let spell = |constraint: AsmConstraint| match constraint {
        AsmConstraint::Register(file, reach) => {
            // Only the general registers differ in reach.
            let reach = if file == File::General { reach } else { Reach::Any };
            word_for(ASSEMBLY_CLASSES, &(file, reach)).unwrap_or(file.prefix()).to_owned()
        }
        AsmConstraint::Fixed(register) => register.to_string(),
        AsmConstraint::Tied(output) => output.to_string(),
        AsmConstraint::Immediate => "i".to_owned(),
        AsmConstraint::Memory => "m".to_owned(),
    };
    let mut details = Vec::new();
    details.extend(assembly.outputs.iter().map(|&constraint| format!("output {}", spell(constraint))));
    details.extend(assembly.inputs.iter().map(|&constraint| format!("input {}", spell(constraint))));
    details.extend(assembly.clobbers.iter().map(|register| format!("clobber {register}")));
    for (word, is_set) in [("memory", assembly.touches_memory), ("volatile", assembly.volatile)] {
        if is_set {
            details.push(word.to_owned());
        }
    }
    details
}
