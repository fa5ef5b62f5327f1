//! Directives for sections, symbols, source lines and messages.

use zsim_diag::{Diagnostic, Span};

use super::blocks::Flow;
use super::cursor::Cursor;
use super::{Parser, WARNING};
use crate::assemble::{Definition, Result, error};
use crate::object::is_part_of;
use crate::{Binding, SectionKind, SourceLine, Statement, SymbolKind};

const MAX_FILE_NUMBER: usize = 1 << 16;

/// For spelling suggestions, and to tell a directive from prose.
pub(super) const COMMON_DIRECTIVES: &str = ".text .data .bss .section .globl .global .weak .local .type .size .comm .set .equ \
    .byte .short .word .long .quad .float .double .ascii .asciz .string .zero .space .fill .align .balign .p2align \
    .macro .endm .rept .irp .endr .if .ifdef .ifndef .else .elseif .endif .include .incbin .error \
    .pushsection .popsection .previous";

/// What a section holds if no flags say.
fn kind_by_name(name: &str) -> SectionKind {
    match name {
        _ if is_part_of(name, ".text") => SectionKind::Code,
        _ if is_part_of(name, ".rodata") => SectionKind::ReadOnly,
        _ if is_part_of(name, ".bss") => SectionKind::Zeroed,
        _ if [".debug", ".note", ".comment"].iter().any(|prefix| name.starts_with(prefix)) => SectionKind::Unloaded,
        _ => SectionKind::Data,
    }
}

impl Parser<'_> {
    /// `name` is in lower case, and is written at `span`.
    pub(super) fn directive(&mut self, name: &str, span: Span, cursor: &mut Cursor) -> Result<Flow> {
        match name {
            ".text" | ".data" | ".bss" | ".rodata" => self.enter(name, None)?,
            ".section" => self.section(cursor)?,
            ".pushsection" => {
                self.pushed_sections.push((self.assembler.current, self.previous_section));
                self.section(cursor)?;
            }
            ".popsection" => {
                let pushed = self.pushed_sections.pop().ok_or_else(|| error("this has no .pushsection"))?;
                (self.assembler.current, self.previous_section) = pushed;
            }
            ".previous" => std::mem::swap(&mut self.assembler.current, &mut self.previous_section),
            ".globl" | ".global" => self.bind(cursor, Binding::Global)?,
            ".weak" => self.bind(cursor, Binding::Weak)?,
            ".local" => self.bind(cursor, Binding::Local)?,
            ".type" | ".size" | ".comm" | ".lcomm" | ".set" | ".equ" | ".equiv" => self.describe(name, cursor)?,
            ".file" => self.file(cursor)?,
            ".loc" => self.location(cursor)?,
            ".error" | ".err" | ".warning" | ".print" => {
                let text = if cursor.at_end() { name.into() } else { cursor.string()? };
                let text = String::from_utf8_lossy(&text);
                if name.starts_with(".err") {
                    return Err(error(text));
                }
                self.assembler.complain(self.assembler.origin, Diagnostic::warning(WARNING, Span::NONE, text));
            }
            ".include" => return self.include(cursor),
            ".purgem" => self.purge(cursor)?,
            ".exitm" if self.assembler.origin.call.is_none() => return Err(error("this is not in a macro")),
            ".exitm" => return Ok(Flow::LeaveMacro),
            ".end" => return Ok(Flow::Stop),
            ".endm" | ".endr" => return Err(error(format!("this {name} ends nothing"))),
            // These change nothing in a statically linked program.
            ".extern" | ".hidden" | ".protected" | ".internal" | ".ident" => _ = cursor.advance(cursor.rest().len()),
            _ if name.starts_with(".cfi_") => _ = cursor.advance(cursor.rest().len()),
            _ if self.data_directive(name, cursor)? => {}
            _ => {
                let error = Diagnostic::error(span, format!("unknown directive '{name}'"));
                return Err(error.suggest(name, COMMON_DIRECTIVES.split_whitespace()));
            }
        }
        Ok(Flow::Next)
    }

    /// Without a kind, a section keeps the one that it has.
    fn enter(&mut self, name: &str, kind: Option<SectionKind>) -> Result<()> {
        self.previous_section = self.assembler.current;
        match kind {
            Some(kind) => self.assembler.statement(&Statement::Section(name.into(), kind))?,
            None => _ = self.assembler.switch(name, kind_by_name(name)),
        }
        Ok(())
    }

    /// `name ["," flags ["," type ["," entry size]]]`
    fn section(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = match cursor.peek() {
            Some(b'"' | b',') | None => cursor.name()?,
            _ => cursor.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace()),
        };
        if !cursor.eat(",") {
            return self.enter(&name, None);
        }
        let (start, flags) = (*cursor, cursor.string()?);
        if let Some(&flag) = flags.iter().find(|flag| !b"awxMSR".contains(flag)) {
            return Err(start.error(format!("the section flags are a, w, x, M, S and R, not '{}'", flag as char)));
        }
        let mut zeroed = kind_by_name(&name) == SectionKind::Zeroed;
        if cursor.eat(",") {
            let _ = cursor.eat("@") || cursor.eat("%");
            zeroed = cursor.name()? == "nobits";
        }
        if cursor.eat(",") {
            self.constant(cursor)?;
        }
        let kind = match () {
            () if flags.contains(&b'x') => SectionKind::Code,
            () if zeroed => SectionKind::Zeroed,
            () if flags.contains(&b'w') => SectionKind::Data,
            () if flags.contains(&b'a') => SectionKind::ReadOnly,
            () => SectionKind::Unloaded,
        };
        self.enter(&name, Some(kind))?;
        self.assembler.open().section.retained |= flags.contains(&b'R');
        Ok(())
    }

    fn bind(&mut self, cursor: &mut Cursor, binding: Binding) -> Result<()> {
        self.each(cursor, |parser, cursor| {
            let symbol = parser.symbol(&cursor.name()?);
            parser.assembler.statement(&Statement::Binding(symbol, binding))
        })
    }

    /// A directive whose arguments start with a symbol and a comma.
    fn describe(&mut self, directive: &str, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.name()?;
        let symbol = self.symbol(&name);
        cursor.expect(",")?;
        let statement = match directive {
            ".type" => {
                let _ = cursor.eat("@") || cursor.eat("%");
                let start = *cursor;
                match &*cursor.name()? {
                    "function" | "STT_FUNC" => Statement::Kind(symbol, SymbolKind::Function),
                    "object" | "STT_OBJECT" => Statement::Kind(symbol, SymbolKind::Object),
                    "notype" | "STT_NOTYPE" => Statement::Kind(symbol, SymbolKind::Untyped),
                    _ => return Err(start.expected("@function, @object or @notype")),
                }
            }
            ".size" => Statement::Size(symbol, self.expression(cursor)?),
            ".comm" | ".lcomm" => {
                let bytes: u32 = self.bounded(cursor)?;
                let natural = self.assembler.machine.model.align_for(bytes.min(16));
                let align = if cursor.eat(",") { self.bounded(cursor)? } else { natural };
                if directive == ".lcomm" {
                    self.assembler.statement(&Statement::Binding(symbol, Binding::Local))?;
                }
                Statement::Common { symbol, bytes, align }
            }
            ".equiv" if !matches!(self.assembler.state(symbol).definition, Definition::None) => {
                return Err(error(format!("'{name}' is already defined")));
            }
            _ => return self.assign(&name, cursor),
        };
        self.assembler.statement(&statement)
    }

    /// `"name"`, which changes nothing, or `number ["folder"] "name"`.
    fn file(&mut self, cursor: &mut Cursor) -> Result<()> {
        let text = |cursor: &mut Cursor| cursor.string().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if cursor.peek() == Some(b'"') {
            return text(cursor).map(drop);
        }
        let number: usize = self.bounded(cursor)?;
        if number >= MAX_FILE_NUMBER {
            return Err(error(format!("file numbers end at {}", MAX_FILE_NUMBER - 1)));
        }
        let mut name = text(cursor)?;
        if !cursor.at_end() {
            let folder = std::mem::replace(&mut name, text(cursor)?);
            match number {
                0 => self.assembler.directory = Some(folder),
                _ => name = std::path::Path::new(&folder).join(name).to_string_lossy().into_owned(),
            }
        }
        if std::mem::take(&mut self.records_lines) {
            self.assembler.origin.line = None;
            self.assembler.sections.iter_mut().for_each(|section| section.lines.clear());
        }
        let files = &mut self.assembler.files;
        // Text that numbers its files from 1 has the first as its main file.
        files.extend(files.is_empty().then(|| name.clone()));
        files.resize(files.len().max(number + 1), String::new());
        files[number] = name;
        Ok(())
    }

    /// `file line [column] {option}`
    fn location(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (file, line) = (self.bounded(cursor)?, self.bounded(cursor)?);
        let column = if cursor.peek().is_some_and(|next| next.is_ascii_digit()) { self.bounded(cursor)? } else { 0 };
        let options = cursor.take_while(|_| true);
        let prologue_end = options.split_whitespace().any(|option| option == "prologue_end");
        self.assembler.statement(&Statement::Line(SourceLine { file, line, column, prologue_end }))
    }
}
