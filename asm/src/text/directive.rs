//! Directives for sections, symbols, source lines and messages.

use zsim_diag::{Diagnostic, Span};

use super::blocks::{CONDITIONS, Continuation};
use super::cursor::Cursor;
use super::{Parser, WARNING};
use crate::assemble::{Definition, Result, error};
use crate::object::is_part_of;
use crate::{Binding, SectionKind, SourceLine, Statement, SymbolKind};

const MAX_FILE_NUMBER: usize = 1 << 16;

/// Every directive but the `.cfi_` family and the conditions.
const DIRECTIVES: &str = ".text .data .bss .rodata .section .pushsection .popsection .previous \
    .globl .global .weak .local .type .size .comm .lcomm .set .equ .equiv \
    .byte .short .word .long .quad .hword .half .int .pointer .dc.a .2byte .4byte .8byte .uleb128 .sleb128 \
    .float .single .double .ascii .asciz .string .zero .space .skip .fill .org .align .balign .p2align \
    .macro .endm .exitm .purgem .rept .irp .irpc .endr .else .elseif .endif .include .incbin \
    .error .err .warning .print .end .file .loc .extern .hidden .protected .internal .ident";

const SECTION_TYPES: [&str; 6] = ["progbits", "nobits", "note", "init_array", "fini_array", "preinit_array"];

/// `name` is in lower case.
pub(super) fn is_directive(name: &str) -> bool {
    DIRECTIVES.split(' ').any(|known| known == name) || CONDITIONS.contains(&name) || name.starts_with(".cfi_")
}

/// What ELF's conventions say that a section of this name holds.
fn conventional_kind(name: &str) -> Option<SectionKind> {
    const KINDS: [(&str, SectionKind); 6] = [
        (".text", SectionKind::Code),
        (".rodata", SectionKind::ReadOnly),
        (".data", SectionKind::Data),
        (".bss", SectionKind::Zeroed),
        (".note", SectionKind::Unloaded),
        (".comment", SectionKind::Unloaded),
    ];
    if name.starts_with(".debug") {
        return Some(SectionKind::Unloaded);
    }
    KINDS.iter().find(|(whole, _)| is_part_of(name, whole)).map(|&(_, kind)| kind)
}

impl Parser<'_> {
    /// `name` is in lower case, and is written at `span`.
    pub(super) fn directive(&mut self, name: &str, span: Span, cursor: &mut Cursor) -> Result<Continuation> {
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
            ".globl" | ".global" => self.bind_each(cursor, Binding::Global)?,
            ".weak" => self.bind_each(cursor, Binding::Weak)?,
            ".local" => self.bind_each(cursor, Binding::Local)?,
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
            ".exitm" if self.open_expansions == 0 => return Err(error("this is not in a macro or a repeat")),
            ".exitm" => return Ok(Continuation::LeaveExpansion),
            ".end" => return Ok(Continuation::Stop),
            ".endm" | ".endr" => return Err(error(format!("this {name} ends nothing"))),
            // These change nothing in a statically linked program.
            ".extern" | ".hidden" | ".protected" | ".internal" | ".ident" => _ = cursor.advance(cursor.rest().len()),
            _ if name.starts_with(".cfi_") => _ = cursor.advance(cursor.rest().len()),
            _ if self.data_directive(name, cursor)? => {}
            _ => {
                let error = Diagnostic::error(span, format!("unknown directive '{name}'"));
                return Err(error.suggest(name, DIRECTIVES.split(' ').chain(CONDITIONS)));
            }
        }
        Ok(Continuation::Next)
    }

    /// Without a kind, a section keeps the one that it has.
    fn enter(&mut self, name: &str, kind: Option<SectionKind>) -> Result<()> {
        self.previous_section = self.assembler.current;
        match kind {
            Some(kind) => self.assembler.statement(&Statement::Section(name.into(), kind))?,
            None => _ = self.assembler.switch(name, conventional_kind(name).unwrap_or(SectionKind::Data)),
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
        let conventional = conventional_kind(&name);
        let mut zeroed = conventional == Some(SectionKind::Zeroed);
        if cursor.eat(",") {
            let _ = cursor.eat("@") || cursor.eat("%");
            let (start, section_type) = (*cursor, cursor.name()?);
            if !SECTION_TYPES.contains(&&*section_type) {
                return Err(start.expected("a section type, such as @progbits or @nobits"));
            }
            zeroed = section_type == "nobits";
        }
        if cursor.eat(",") {
            self.constant(cursor)?;
        }

        // As in GNU as, flags do not take away what the name, or an earlier directive, has given the section.
        let kind = if flags.contains(&b'x') {
            Some(SectionKind::Code)
        } else if zeroed {
            Some(SectionKind::Zeroed)
        } else if flags.contains(&b'w') || conventional == Some(SectionKind::Data) {
            Some(SectionKind::Data)
        } else if flags.contains(&b'a') {
            Some(SectionKind::ReadOnly)
        } else if conventional.is_some() || self.assembler.section_named(&name).is_some() {
            None
        } else {
            Some(SectionKind::Unloaded)
        };
        self.enter(&name, kind)?;
        self.assembler.open().section.retained |= flags.contains(&b'R');
        Ok(())
    }

    fn bind_each(&mut self, cursor: &mut Cursor, binding: Binding) -> Result<()> {
        self.each(cursor, |parser, cursor| {
            let symbol = parser.symbol(&cursor.name()?);
            parser.bind(symbol, binding)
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
                    return self.assembler.reserve_zeroed(symbol, bytes, align);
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
                0 => self.assembler.directory = Some(self.options.debug_prefixes.apply(&folder)),
                _ => name = std::path::Path::new(&folder).join(name).to_string_lossy().into_owned(),
            }
        }
        let name = self.options.debug_prefixes.apply(&name);
        if std::mem::take(&mut self.records_lines) {
            self.assembler.origin.line = None;
            self.assembler.sections.iter_mut().for_each(|section| section.lines.clear());
        }
        let files = &mut self.assembler.files;
        // Text that numbers its files from 1 has the first as its main file.
        if files.is_empty() {
            files.push(name.clone());
        }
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
