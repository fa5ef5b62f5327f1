//! An `Assembly` as text that assembles to the same object.

use std::fmt::{self, Write};

use zsim_isa::{Machine, OperandKind, signed};

use crate::assemble::Assembler;
use crate::symbol::{quoted, spelled};
use crate::{Argument, Assembly, Binding, SectionKind, Statement, SymbolKind, Value, debug};

const BYTES_PER_LINE: usize = 64;

impl Assembly {
    pub fn to_text(&self, machine: &Machine) -> String {
        let mut text = String::new();
        self.write(&mut text, machine).expect("a string takes any text");
        text
    }

    fn write(&self, out: &mut String, machine: &Machine) -> fmt::Result {
        // A numbered `.file` also tells the assembler not to record the lines of the text itself.
        let directory = quoted(self.directory.as_deref().unwrap_or(".").as_bytes());
        writeln!(out, "\t.file 0 {directory} {}", quoted(self.files.first().map_or(b"", |file| file.as_bytes())))?;
        for (number, file) in self.files.iter().enumerate().skip(1) {
            writeln!(out, "\t.file {number} {}", quoted(file.as_bytes()))?;
        }
        self.write_statements(out, machine)?;
        // If it does not assemble, the reader of the text will say why.
        let laid_out = self.debug.as_ref().and_then(|_| Assembler::laid_out(self, machine).ok());
        let described = laid_out
            .and_then(|mut assembler| debug::sections(&mut assembler, self.debug.as_ref()).ok().zip(Some(assembler)));
        if let Some((statements, assembler)) = described {
            let extended = Assembly { symbols: assembler.symbols, ..Assembly::default() };
            // The line table comes last, and the assembler will make it again from the `.loc` directives.
            let is_lines =
                |statement: &&Statement| matches!(statement, Statement::Section(name, _) if &**name == ".debug_line");
            let mut described = statements.iter().take_while(|statement| !is_lines(statement));
            described.try_for_each(|statement| extended.write_statement(out, statement, machine))?;
        }
        Ok(())
    }

    /// The parts of a bundle share a line, unless something stands between them.
    fn write_statements(&self, out: &mut String, machine: &Machine) -> fmt::Result {
        let mut parts_left = 0;
        for statement in &self.statements {
            let (start, is_instruction) = (out.len(), matches!(statement, Statement::Instruction { .. }));
            self.write_statement(out, statement, machine)?;
            if is_instruction && out[..start].ends_with(" ||\n") {
                out.replace_range(start - 1..start + 1, " ");
            }
            if let Statement::Bundle(count) = *statement {
                parts_left = count;
            } else if is_instruction && parts_left > 0 {
                parts_left -= 1;
                if parts_left > 0 {
                    out.insert_str(out.len() - 1, " ||");
                }
            }
        }
        Ok(())
    }

    fn write_statement(&self, out: &mut String, statement: &Statement, machine: &Machine) -> fmt::Result {
        let name = |symbol| self.spelling(symbol, machine);
        let shown = |value| fmt::from_fn(move |f| self.symbols.write(f, value, machine));
        match *statement {
            Statement::Section(ref section, kind) | Statement::RetainedSection(ref section, kind) => {
                let (flags, contents) = match kind {
                    SectionKind::Code => ("ax", ""),
                    SectionKind::ReadOnly => ("a", ""),
                    SectionKind::Data => ("aw", ""),
                    SectionKind::Zeroed => ("aw", ", @nobits"),
                    SectionKind::Unloaded => ("", ""),
                };
                let retain = if matches!(statement, Statement::RetainedSection(..)) { "R" } else { "" };
                writeln!(out, "\n\t.section {}, \"{flags}{retain}\"{contents}", spelled(section, machine))
            }
            Statement::Label(symbol) => writeln!(out, "{}:", name(symbol)),
            Statement::Instruction { form, guard, ref operands } => {
                let form = machine.form(form);
                out.push('\t');
                guard.iter().try_for_each(|guard| write!(out, "{guard} "))?;
                form.write(out, |out, index| match (operands.get(index), form.operands[index].kind) {
                    (Some(&Argument::Register(register, modifiers)), kind) => {
                        write!(out, "{}", machine.display_register(kind, register, modifiers))
                    }
                    (Some(&Argument::Value(value)), OperandKind::Immediate { bits }) => self.symbols.write(
                        out,
                        Value { addend: signed(value.addend as u128, bits) as i64, ..value },
                        machine,
                    ),
                    (Some(&Argument::Value(value)), _) => self.symbols.write(out, value, machine),
                    (None, _) => Ok(()),
                })?;
                writeln!(out)
            }
            Statement::Bundle(_) => Ok(()),
            Statement::Align(bytes) => writeln!(out, "\t.balign {bytes}"),
            Statement::Bytes(ref bytes) => bytes.chunks(BYTES_PER_LINE).try_for_each(|line| write_bytes(out, line)),
            Statement::Zeros(count) => writeln!(out, "\t.zero {count}"),
            Statement::Data { bytes, mut value } => {
                let least_bits = if value.symbol.is_some() { machine.model.pointer_bits } else { 0 };
                value.addend = signed(value.addend as u128, least_bits.max(u32::from(bytes) * 8)) as i64;
                let size = if bytes == 1 { String::new() } else { bytes.to_string() };
                writeln!(out, "\t.{size}byte {}", shown(value))
            }
            Statement::Binding(symbol, Binding::Local) => writeln!(out, "\t.local {}", name(symbol)),
            Statement::Binding(symbol, Binding::Global) => writeln!(out, "\t.globl {}", name(symbol)),
            Statement::Binding(symbol, Binding::Weak) => writeln!(out, "\t.weak {}", name(symbol)),
            Statement::Kind(symbol, SymbolKind::Untyped) => writeln!(out, "\t.type {}, @notype", name(symbol)),
            Statement::Kind(symbol, SymbolKind::Function) => writeln!(out, "\t.type {}, @function", name(symbol)),
            Statement::Kind(symbol, SymbolKind::Object) => writeln!(out, "\t.type {}, @object", name(symbol)),
            Statement::Size(symbol, value) => writeln!(out, "\t.size {}, {}", name(symbol), shown(value)),
            Statement::Common { symbol, bytes, align } => writeln!(out, "\t.comm {}, {bytes}, {align}", name(symbol)),
            Statement::Set(symbol, value) => writeln!(out, "\t.set {}, {}", name(symbol), shown(value)),
            Statement::Line(line) => {
                let flag = if line.prologue_end { " prologue_end" } else { "" };
                writeln!(out, "\t.loc {} {} {}{flag}", line.file, line.line, line.column)
            }
            Statement::Text(ref text) => writeln!(out, "\t{}", text.trim()),
        }
    }
}

/// As a string if it reads as one, and otherwise as numbers.
fn write_bytes(out: &mut String, bytes: &[u8]) -> fmt::Result {
    let (directive, text) = bytes.strip_suffix(&[0]).map_or((".ascii", bytes), |text| (".asciz", text));
    if text.len() > 1 && text.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return writeln!(out, "\t{directive} {}", quoted(text));
    }
    let mut separator = "\t.byte ";
    bytes.iter().try_for_each(|byte| write!(out, "{}{byte}", std::mem::replace(&mut separator, ", ")))?;
    writeln!(out)
}
