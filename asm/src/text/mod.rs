//! Assembly text, read a line at a time into the assembler.
//!
//! ```text
//! line = {label ":"} [name "=" expression | directive | macro call | instruction]
//! ```
//!
//! `lines` removes comments; `blocks` handles macros, repeats, conditions and `.include`; `directive`, `data`
//! and `instruction` handle the rest, with `cursor` and `expression` beneath them. `pitfalls` and `semicolon`
//! catch habits from other assemblers.

mod address;
mod blocks;
mod cursor;
mod data;
mod directive;
mod expression;
mod instruction;
mod lines;
mod macros;
mod pitfalls;
mod semicolon;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_diag::{Diagnostic, Enabled, Report, Span, Warning};
use zsim_isa::FormId;

use crate::assemble::{Assembler, Definition, Origin, Result, error};
use crate::{AssemblerOptions, Binding, SourceLine, Statement, Symbol, Value};
use blocks::Continuation;
use cursor::Cursor;
use lines::Line;
use macros::Macro;
use semicolon::Comment;

/// Every warning of the assembler.
pub const WARNING: Warning = Warning::new("assembler", Enabled::ByDefault);

/// The labels around one number, as `1b` and `1f` see them.
#[derive(Default)]
struct LocalLabel {
    behind: Option<Symbol>,
    /// With its first use.
    ahead: Option<(Symbol, Origin)>,
}

pub(crate) struct Parser<'a> {
    pub assembler: Assembler<'a>,
    options: &'a AssemblerOptions,
    /// How many symbols the compiler made.
    compiled_symbols: u32,
    /// Whether the text is a file of its own, and not part of what the compiler made.
    reads_file: bool,
    /// Whether the line table is to describe this text, and not what `.loc` says.
    records_lines: bool,
    /// Indices into the assembler's files, by the source map's index of the path.
    file_numbers: FxHashMap<u32, u32>,
    forms: FxHashMap<&'a str, SmallVec<[FormId; 2]>>,
    local_labels: FxHashMap<u64, LocalLabel>,
    macros: FxHashMap<String, Rc<Macro>>,
    /// For every macro that has been defined, purged or not. One with a `vararg` parameter has no limit.
    most_arguments: FxHashMap<String, Option<usize>>,
    macros_called: u64,
    /// How many macros and repeats are being expanded.
    open_expansions: u32,
    /// The symbols that `.ifdef` and its kin have asked about.
    tested_symbols: FxHashSet<Symbol>,
    comments: Vec<Comment>,
    /// What repeats, macros and includes have cost so far.
    expanded_bytes: u64,
    depth: u32,
    /// Whether no statement has come since the last label.
    follows_label: bool,
    previous_section: Option<u32>,
    pushed_sections: Vec<(Option<u32>, Option<u32>)>,
}

impl<'a> Parser<'a> {
    pub fn new(assembler: Assembler<'a>, options: &'a AssemblerOptions) -> Parser<'a> {
        let mut parser = Parser {
            compiled_symbols: assembler.symbols.count(),
            assembler,
            options,
            reads_file: false,
            records_lines: false,
            file_numbers: FxHashMap::default(),
            forms: FxHashMap::default(),
            local_labels: FxHashMap::default(),
            macros: FxHashMap::default(),
            most_arguments: FxHashMap::default(),
            macros_called: 0,
            open_expansions: 0,
            tested_symbols: FxHashSet::default(),
            comments: Vec::new(),
            expanded_bytes: 0,
            depth: 0,
            follows_label: false,
            previous_section: None,
            pushed_sections: Vec::new(),
        };
        parser.assembler.warnings_are_errors = options.warnings_are_errors;
        for (name, number) in &options.definitions {
            if let Err(diagnostic) = parser.set(name, Value::number(*number)) {
                parser.assembler.complain(Origin::default(), diagnostic);
            }
        }
        parser
    }

    pub fn read_file(&mut self, path: &str, text: &[u8]) {
        self.reads_file = true;
        self.records_lines = true;
        self.read(path, text, Span::NONE);
    }

    pub fn read_inline(&mut self, text: &str) {
        self.read("<inline asm>", text.as_bytes(), Span::NONE);
        self.assembler.origin.span = Span::NONE;
    }

    fn read(&mut self, path: &str, text: &[u8], included_at: Span) -> Continuation {
        let is_inline = !self.reads_file;
        match lines::split(&mut self.assembler.sources, path, text, included_at) {
            Ok(lines::Split { lines, comments }) => {
                let origin = self.assembler.origin;
                self.comments.extend(comments.into_iter().map(|text| Comment { text, origin, is_inline }));
                self.run(&lines)
            }
            Err(diagnostic) => {
                self.assembler.complain(self.assembler.origin, diagnostic);
                Continuation::Stop
            }
        }
    }

    pub fn finish(mut self) -> Result<Assembler<'a>, Report> {
        self.report_lost_statements();
        let unmet = self.local_labels.iter().filter_map(|(&number, label)| Some((number, label.ahead?.1)));
        let mut unmet: Vec<_> = unmet.collect();
        unmet.sort_by_key(|&(number, _)| number);
        for (number, origin) in unmet {
            self.assembler.complain(origin, error(format!("no label '{number}:' follows this '{number}f'")));
        }
        self.assembler.close()
    }

    /// Warns about the statement in hand.
    fn warn(&mut self, message: &str, help: &str) {
        let warning = Diagnostic::warning(WARNING, Span::NONE, message).help(help);
        self.assembler.complain(self.assembler.origin, warning);
    }

    /// The forms that have a mnemonic.
    fn forms_named(&mut self, mnemonic: &str) -> Option<SmallVec<[FormId; 2]>> {
        if self.forms.is_empty() {
            let machine = self.assembler.machine;
            machine.forms().for_each(|(id, form)| self.forms.entry(&form.mnemonic).or_default().push(id));
        }
        self.forms.get(mnemonic).or_else(|| self.forms.get(mnemonic.to_ascii_lowercase().as_str())).cloned()
    }

    fn symbol(&mut self, name: &str) -> Symbol {
        let symbols = &mut self.assembler.symbols;
        symbols.temporary_spelled(name, self.compiled_symbols).unwrap_or_else(|| symbols.named(name))
    }

    fn labels(&mut self, cursor: &mut Cursor) -> Result<()> {
        loop {
            let mut ahead = *cursor;
            let bare = ahead.peek() != Some(b'"');
            let Some(name) = ahead.label() else { return Ok(()) };
            let symbol = match name.parse::<u64>() {
                Ok(number) if bare => {
                    let label = self.local_labels.entry(number).or_default();
                    let symbol = label.ahead.take().map_or_else(|| self.assembler.symbols.temporary(), |ahead| ahead.0);
                    *label.behind.insert(symbol)
                }
                _ if bare && self.assembler.machine.register_named(&name).is_some() => {
                    return Err(cursor.error(format!("'{name}' is a register; as a symbol it is written in quotes")));
                }
                _ => self.symbol(&name),
            };
            self.assembler.statement(&Statement::Label(symbol))?;
            self.follows_label = true;
            *cursor = ahead;
        }
    }

    /// What follows the labels, if it is not part of a block.
    fn simple_statement(&mut self, mut cursor: Cursor, line: &Line) -> Result<Continuation> {
        let mut ahead = cursor;
        let word = ahead.word();
        let mut flow = Continuation::Next;
        if cursor.at_end() {
            return Ok(flow);
        }
        if std::mem::take(&mut self.follows_label) {
            self.check_labelled(&word);
        }
        if !word.is_empty() && !ahead.starts_with("==") && ahead.eat("=") {
            self.assign(&word, &mut ahead)?;
            cursor = ahead;
        } else if let Some(called) = self.macro_named(&word) {
            return self.call(&called, ahead, line);
        } else if word.starts_with('.') {
            flow = self.directive(&word.to_ascii_lowercase(), cursor.span_to(ahead), &mut ahead)?;
            cursor = ahead;
        } else {
            self.record_line(line);
            self.instructions(&mut cursor)?;
        }
        cursor.expect_end().map(|()| flow)
    }

    /// `name = value`, which may replace an earlier value.
    fn assign(&mut self, name: &str, cursor: &mut Cursor) -> Result<()> {
        if name == "." {
            return self.advance_to(cursor);
        }
        let mut value = self.expression(cursor)?;
        if let Ok(number) = self.assembler.number(value) {
            value = Value::number(number);
        }
        self.set(name, value)
    }

    fn set(&mut self, name: &str, value: Value) -> Result<()> {
        let mut symbol = self.symbol(name);
        let mut state = self.assembler.state(symbol);
        if matches!(state.definition, Definition::Set(_)) {
            self.assembler.state_mut(symbol).binding = None;
            symbol = self.assembler.symbols.renew(symbol);
            state.definition = Definition::None;
            *self.assembler.state_mut(symbol) = state;
        }
        self.assembler.statement(&Statement::Set(symbol, value))
    }

    /// `.globl`, `.weak` or `.local`. As in GNU as, weak stays weak.
    fn bind(&mut self, symbol: Symbol, binding: Binding) -> Result<()> {
        let state = self.assembler.state(symbol);
        if binding != Binding::Global && matches!(state.definition, Definition::Common { .. }) {
            return Err(error("this symbol is already common, and so global").help("put .local before .comm"));
        }
        if state.binding == Some(Binding::Weak) {
            return Ok(());
        }
        self.assembler.statement(&Statement::Binding(symbol, binding))
    }

    /// An instruction in a macro belongs to the line that uses the macro.
    fn record_line(&mut self, line: &Line) {
        let Assembler { sources, files, origin, .. } = &mut self.assembler;
        let span = if origin.call.is_none() { line.span } else { origin.call };
        if let Some(place) = Some(span).filter(|_| self.records_lines).and_then(|span| sources.place(span)) {
            let file = *self.file_numbers.entry(place.path_index).or_insert_with(|| {
                files.push(self.options.debug_prefixes.apply(place.path));
                files.len() as u32 - 1
            });
            origin.line = Some(SourceLine { file, line: place.line, ..SourceLine::default() });
        }
    }
}
