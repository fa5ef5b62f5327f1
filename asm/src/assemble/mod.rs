//! Statements into an object.
//!
//! `contents` puts each statement in its section's bytes, unless its size is still open: an instruction that
//! uses a symbol, or padding after one. `layout` sizes those *gaps*, `evaluate` works out values, and `finish`
//! fills the gaps in and makes symbols and relocations.

mod bundles;
mod contents;
mod evaluate;
mod finish;
mod layout;

use std::path::PathBuf;

use rustc_hash::FxHashMap;
use zsim_diag::{Diagnostic, Report, SourceMap, Span};
use zsim_isa::Machine;

use crate::object::{MAX_ALIGN, Section, fits};
use crate::symbol::SymbolTable;
use crate::text::Parser;
use crate::{Assembly, Binding, MAX_ERRORS, Object, SectionKind, SourceLine, Statement, Symbol, SymbolKind, Value};
pub(crate) use evaluate::{Base, check_fit};
use layout::Gap;
pub(crate) use layout::Padding;

/// The most bytes in one object, zeroed sections aside.
const MAX_STORED_BYTES: u64 = 1 << 29;

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// An error at the statement in hand.
pub(crate) fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Span::NONE, message)
}

pub fn assemble(assembly: &Assembly, machine: &Machine) -> Result<Object, Report> {
    Assembler::laid_out(assembly, machine)?.finish(assembly.debug.as_ref())
}

/// Assembles a file's bytes. It follows the preprocessor's `# 12 "file"` marks, and records lines.
pub fn assemble_text(path: &str, text: &[u8], include_paths: &[PathBuf], machine: &Machine) -> Result<Object, Report> {
    AssemblerOptions { include_paths: include_paths.into(), ..Default::default() }.assemble_text(path, text, machine)
}

/// What a command line says about assembly text, whether in a file or in C.
#[derive(Clone, Debug, Default)]
pub struct AssemblerOptions {
    /// Where `.include` and `.incbin` look last.
    pub include_paths: Vec<PathBuf>,
    /// `--defsym`: constants that are set before the first line.
    pub definitions: Vec<(String, i64)>,
    /// For the paths that text puts in the line table.
    pub debug_prefixes: zsim_files::PrefixMap,
    /// `--fatal-warnings`
    pub warnings_are_errors: bool,
}

impl AssemblerOptions {
    /// As `assemble_text`, with all the options.
    pub fn assemble_text(&self, path: &str, text: &[u8], machine: &Machine) -> Result<Object, Report> {
        let mut parser = Parser::new(Assembler::new(&Assembly::default(), machine), self);
        parser.read_file(path, text);
        parser.finish()?.finish(None)
    }
}

/// Where a statement comes from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    pub span: Span,
    /// The outermost macro call that it is part of.
    pub call: Span,
    pub line: Option<SourceLine>,
}

/// A place in a section, which stays valid while gaps change size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub section: u32,
    /// Not counting gaps.
    offset: u32,
    gaps_before: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Definition {
    #[default]
    None,
    Label(Position),
    Set(Value),
    Common {
        bytes: u32,
        align: u32,
    },
}

#[derive(Clone, Copy, Default)]
pub(crate) struct SymbolState {
    pub definition: Definition,
    pub binding: Option<Binding>,
    kind: SymbolKind,
}

pub(crate) struct OpenSection {
    /// Until the end, its size and bytes leave the gaps out.
    pub section: Section,
    pub start: Symbol,
    gaps: Vec<Gap>,
    pub lines: Vec<(Position, SourceLine)>,
}

/// The room for a number in a section.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub bytes: u8,
    /// The bits that count, which are fewer than the bytes hold in a 24-bit word.
    pub bits: u32,
}

/// Something that is looked at again once every symbol is defined.
enum Deferred {
    Data(Position, Field),
    Size(Symbol),
    Set(Symbol),
}

pub(crate) struct Assembler<'a> {
    pub machine: &'a Machine,
    pub symbols: SymbolTable,
    pub sources: SourceMap,
    pub origin: Origin,
    pub files: Vec<String>,
    pub directory: Option<String>,
    pub sections: Vec<OpenSection>,
    pub current: Option<u32>,
    pub included: indexmap::IndexSet<PathBuf>,
    pub warnings_are_errors: bool,
    /// Whether the statements come from C, so that errors belong at `Origin::line`.
    compiled: bool,
    states: Vec<SymbolState>,
    sections_by_name: FxHashMap<Box<str>, u32>,
    deferred: Vec<(Deferred, Value, Origin)>,
    bundle: Option<bundles::OpenBundle>,
    stored_bytes: u64,
    /// Whether gaps have sizes.
    sized: bool,
    report: Report,
}

impl<'a> Assembler<'a> {
    fn new(assembly: &Assembly, machine: &'a Machine) -> Assembler<'a> {
        Assembler {
            machine,
            symbols: assembly.symbols.clone(),
            sources: SourceMap::new(),
            origin: Origin::default(),
            files: assembly.files.clone(),
            directory: assembly.directory.clone(),
            sections: Vec::new(),
            current: None,
            included: Default::default(),
            warnings_are_errors: false,
            compiled: !assembly.statements.is_empty(),
            states: vec![SymbolState::default(); assembly.symbols.count() as usize],
            sections_by_name: FxHashMap::default(),
            deferred: Vec::new(),
            bundle: None,
            stored_bytes: 0,
            sized: false,
            report: Report::default(),
        }
    }

    /// Takes in every statement, and sizes the gaps.
    pub fn laid_out(assembly: &'a Assembly, machine: &'a Machine) -> Result<Assembler<'a>, Report> {
        let mut parser = Parser::new(Assembler::new(assembly, machine), &assembly.options);
        for statement in &assembly.statements {
            match statement {
                Statement::Text(text) => parser.read_inline(text),
                _ => parser.assembler.accept(statement),
            }
        }
        parser.finish()
    }

    /// Sizes the gaps, unless there have been errors.
    pub fn close(mut self) -> Result<Assembler<'a>, Report> {
        self.refuse_unfinished_bundle();
        if self.report.has_errors() {
            return Err(self.report);
        }
        self.lay_out();
        Ok(self)
    }

    pub fn has_given_up(&self) -> bool {
        self.report.messages.len() >= MAX_ERRORS && self.report.has_errors()
    }

    pub fn complain(&mut self, origin: Origin, mut diagnostic: Diagnostic) {
        if self.has_given_up() || (self.report.messages.len() >= MAX_ERRORS && diagnostic.warning.is_some()) {
            return;
        }
        if diagnostic.span.is_none() {
            diagnostic.span = origin.span;
        }
        if !origin.call.is_none() {
            diagnostic = diagnostic.note(origin.call, "in this use of a macro");
        }
        let line = origin.line.filter(|line| self.compiled && line.line != 0);
        if let Some((line, file)) = line.and_then(|line| Some((line, self.files.get(line.file as usize)?))) {
            diagnostic = diagnostic.at(file, line.line, line.column);
        }
        self.report.push(&self.sources, diagnostic);
    }

    pub fn state(&self, symbol: Symbol) -> SymbolState {
        self.states.get(symbol.0 as usize).copied().unwrap_or_default()
    }

    pub fn state_mut(&mut self, symbol: Symbol) -> &mut SymbolState {
        if self.states.len() <= symbol.0 as usize {
            self.states.resize(self.symbols.count() as usize, SymbolState::default());
        }
        &mut self.states[symbol.0 as usize]
    }

    pub fn spelling(&self, symbol: Symbol) -> impl std::fmt::Display {
        self.symbols.spelling(symbol, self.machine)
    }

    pub fn section_named(&self, name: &str) -> Option<u32> {
        self.sections_by_name.get(name).copied()
    }

    /// The current section.
    pub fn open(&mut self) -> &mut OpenSection {
        let index = self.current.unwrap_or_else(|| self.switch(".text", SectionKind::Code));
        &mut self.sections[index as usize]
    }

    pub fn switch(&mut self, name: &str, kind: SectionKind) -> u32 {
        let index = self.section_named(name).unwrap_or_else(|| {
            let index = self.sections.len() as u32;
            // DWARF's sections refer to one another by name.
            let start = if name.starts_with(".debug") { self.symbols.named(name) } else { self.symbols.temporary() };
            self.state_mut(start).definition =
                Definition::Label(Position { section: index, offset: 0, gaps_before: 0 });
            self.sections.push(OpenSection { section: Section::new(name, kind), start, gaps: vec![], lines: vec![] });
            self.sections_by_name.insert(name.into(), index);
            index
        });
        *self.current.insert(index)
    }

    fn here(&mut self) -> Position {
        let open = self.open();
        let (offset, gaps_before) = (open.section.size, open.gaps.len() as u32);
        Position { section: self.current.unwrap_or(0), offset, gaps_before }
    }

    /// `here`, for something that code can only have at a whole parcel.
    fn here_aligned(&mut self) -> Result<Position> {
        let position = self.here();
        let open = self.open();
        // An odd number of bytes before padding is made even by it.
        let since = open.gaps.last().map_or(0, |gap| gap.offset);
        if open.section.kind == SectionKind::Code && (position.offset - since) % 2 == 1 {
            return Err(error("this is in the middle of a parcel").help("add .balign 2 after bytes in code"));
        }
        Ok(position)
    }

    fn accept(&mut self, statement: &Statement) {
        if let Err(diagnostic) = self.statement(statement) {
            self.complain(self.origin, diagnostic);
        }
    }

    pub fn statement(&mut self, statement: &Statement) -> Result<()> {
        match *statement {
            Statement::Section(ref name, kind) | Statement::RetainedSection(ref name, kind) => {
                let index = self.switch(name, kind);
                self.reconcile(index, kind)?;
                self.open().section.retained |= matches!(statement, Statement::RetainedSection(..));
            }
            Statement::Label(symbol) => {
                self.check_label_outside_bundle(symbol)?;
                let position = self.here_aligned()?;
                self.define(symbol, Definition::Label(position))?;
            }
            Statement::Instruction { form, guard, ref operands } => self.instruction(form, guard, operands)?,
            Statement::Bundle(count) => self.begin_bundle(Some(count.into()))?,
            Statement::Align(bytes) => self.align(Padding { bytes, fill: None, most: u32::MAX })?,
            Statement::Bytes(ref bytes) => self.repeat(bytes, 1)?,
            Statement::Zeros(count) => self.repeat(&[0], count.into())?,
            Statement::Data { bytes, value } => self.integer(value, Field { bytes, bits: u32::from(bytes) * 8 })?,
            // As in GNU as, weak stays weak.
            Statement::Binding(symbol, Binding::Global) if self.state(symbol).binding == Some(Binding::Weak) => {}
            Statement::Binding(symbol, binding) => self.state_mut(symbol).binding = Some(binding),
            Statement::Kind(symbol, kind) => self.state_mut(symbol).kind = kind,
            Statement::Size(symbol, value) => self.deferred.push((Deferred::Size(symbol), value, self.origin)),
            Statement::Common { symbol, bytes, align } => self.common(symbol, bytes, align)?,
            Statement::Set(symbol, value) => {
                self.define(symbol, Definition::Set(value))?;
                if value.symbol.is_some() || !fits(value.addend, 32) {
                    self.deferred.push((Deferred::Set(symbol), value, self.origin));
                }
            }
            Statement::Line(line) if line.file as usize >= self.files.len() => {
                return Err(error(format!("no .file directive gives file {}", line.file)));
            }
            Statement::Line(line) => self.origin.line = Some(line),
            Statement::Text(_) => unreachable!("text goes to the parser"),
        }
        Ok(())
    }

    /// Appends a little-endian number. One that needs a symbol's value is filled in later.
    pub fn integer(&mut self, value: Value, field: Field) -> Result<()> {
        if value.symbol.is_none() {
            return self.repeat(&value.addend.to_le_bytes()[..field.bytes.into()], 1);
        }
        let position = self.here();
        self.repeat(&[0xff], field.bytes.into())?;
        self.deferred.push((Deferred::Data(position, field), value, self.origin));
        Ok(())
    }

    /// Makes a section fit for another kind of contents too, as when C names it for constants and variables.
    fn reconcile(&mut self, index: u32, kind: SectionKind) -> Result<()> {
        let section = &mut self.sections[index as usize].section;
        let is_data = |kind| matches!(kind, SectionKind::ReadOnly | SectionKind::Data | SectionKind::Zeroed);
        if section.kind != kind {
            if !is_data(section.kind) || !is_data(kind) || u64::from(section.size) > MAX_STORED_BYTES {
                return Err(error(format!("the section '{}' already holds another kind of contents", section.name)));
            }
            section.kind = SectionKind::Data;
            section.bytes.resize(section.size as usize, 0);
        }
        Ok(())
    }

    fn define(&mut self, symbol: Symbol, definition: Definition) -> Result<()> {
        if !matches!(self.state(symbol).definition, Definition::None) {
            return Err(error(format!("'{}' is already defined", self.spelling(symbol))));
        }
        self.state_mut(symbol).definition = definition;
        Ok(())
    }

    fn common(&mut self, symbol: Symbol, bytes: u32, align: u32) -> Result<()> {
        if self.state(symbol).binding == Some(Binding::Local) {
            return self.reserve_zeroed(symbol, bytes, align);
        }
        check_alignment(align)?;
        self.state_mut(symbol).kind = SymbolKind::Object;
        self.define(symbol, Definition::Common { bytes, align })
    }

    /// Defines a variable in `.bss`, and leaves its binding as it is.
    pub fn reserve_zeroed(&mut self, symbol: Symbol, bytes: u32, align: u32) -> Result<()> {
        self.state_mut(symbol).kind = SymbolKind::Object;
        let before = self.current;
        self.switch(".bss", SectionKind::Zeroed);
        let size = Statement::Size(symbol, Value::number(bytes.into()));
        let statements = [Statement::Align(align), Statement::Label(symbol), Statement::Zeros(bytes), size];
        let outcome = statements.iter().try_for_each(|statement| self.statement(statement));
        self.current = before;
        outcome
    }
}

fn check_alignment(bytes: u32) -> Result<()> {
    if bytes.is_power_of_two() && bytes <= MAX_ALIGN {
        return Ok(());
    }
    Err(error(format!("an alignment is a power of two up to {MAX_ALIGN}, not {bytes}")))
}
