//! Assembly text, read a line at a time into the assembler.
//!
//! ```text
//! line = {label ":"} [name "=" expression | directive | macro call | instruction]
//! ```
//!
//! `lines` removes comments; `blocks` handles macros, repeats, conditions and `.include`; `directive`, `data`
//! and `instruction` handle the rest, with `cursor` and `expression` beneath them. `pitfalls` catches habits
//! from other assemblers.

mod blocks;
mod cursor;
mod data;
mod directive;
mod expression;
mod instruction;
mod lines;
mod macros;
mod pitfalls;

use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_diag::{Enabled, Report, Span, Warning};
use zsim_isa::FormId;

use crate::assemble::{Assembler, Definition, Origin, Result, error};
use crate::{SourceLine, Statement, Symbol};
use blocks::Flow;
use cursor::Cursor;
use lines::Line;
use macros::Macro;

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
    include_paths: &'a [PathBuf],
    /// How many symbols the compiler made.
    compiled_symbols: u32,
    /// Whether the line table is to describe this text, and not what `.loc` says.
    records_lines: bool,
    /// Indices into the assembler's files, by the source map's index of the path.
    file_numbers: FxHashMap<u32, u32>,
    forms: FxHashMap<&'a str, SmallVec<[FormId; 2]>>,
    local_labels: FxHashMap<u64, LocalLabel>,
    macros: FxHashMap<String, Rc<Macro>>,
    macros_called: u64,
    /// What repeats, macros and includes have cost so far.
    expanded_bytes: u64,
    depth: u32,
    /// Whether no statement has come since the last label.
    follows_label: bool,
    previous_section: Option<u32>,
    pushed_sections: Vec<(Option<u32>, Option<u32>)>,
}

impl<'a> Parser<'a> {
    pub fn new(assembler: Assembler<'a>, include_paths: &'a [PathBuf]) -> Parser<'a> {
        Parser {
            compiled_symbols: assembler.symbols.count(),
            assembler,
            include_paths,
            records_lines: false,
            file_numbers: FxHashMap::default(),
            forms: FxHashMap::default(),
            local_labels: FxHashMap::default(),
            macros: FxHashMap::default(),
            macros_called: 0,
            expanded_bytes: 0,
            depth: 0,
            follows_label: false,
            previous_section: None,
            pushed_sections: Vec::new(),
        }
    }

    pub fn read_file(&mut self, path: &str, text: &[u8]) {
        self.records_lines = true;
        self.read(path, text, Span::NONE);
    }

    pub fn read_inline(&mut self, text: &str) {
        self.read("<inline asm>", text.as_bytes(), Span::NONE);
        self.assembler.origin.span = Span::NONE;
    }

    fn read(&mut self, path: &str, text: &[u8], included_at: Span) -> Flow {
        match lines::split(&mut self.assembler.sources, path, text, included_at) {
            Ok(lines::Split { lines, comments }) => {
                let flow = self.run(&lines);
                comments.iter().for_each(|comment| self.check_comment(comment));
                flow
            }
            Err(diagnostic) => {
                self.assembler.complain(self.assembler.origin, diagnostic);
                Flow::Stop
            }
        }
    }

    pub fn finish(mut self) -> Result<Assembler<'a>, Report> {
        let unmet = self.local_labels.iter().filter_map(|(&number, label)| Some((number, label.ahead?.1)));
        let mut unmet: Vec<_> = unmet.collect();
        unmet.sort_by_key(|&(number, _)| number);
        for (number, origin) in unmet {
            self.assembler.complain(origin, error(format!("no label '{number}:' follows this '{number}f'")));
        }
        self.assembler.close()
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
            let Some(name) = ahead.name().ok().filter(|_| ahead.eat(":")) else { return Ok(()) };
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
    fn simple_statement(&mut self, mut cursor: Cursor, line: &Line) -> Result<Flow> {
        let mut ahead = cursor;
        let word = ahead.word();
        let mut flow = Flow::Next;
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
            self.instruction(&mut cursor)?;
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
            value = crate::Value::number(number);
        }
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

    /// An instruction in a macro belongs to the line that uses the macro.
    fn record_line(&mut self, line: &Line) {
        let Assembler { sources, files, origin, .. } = &mut self.assembler;
        let span = if origin.call.is_none() { line.span } else { origin.call };
        if let Some(place) = Some(span).filter(|_| self.records_lines).and_then(|span| sources.place(span)) {
            let file = *self.file_numbers.entry(place.path_index).or_insert_with(|| {
                files.push(place.path.to_owned());
                files.len() as u32 - 1
            });
            origin.line = Some(SourceLine { file, line: place.line, ..SourceLine::default() });
        }
    }
}
