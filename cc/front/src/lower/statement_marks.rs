//! Under `-g`, marks where each statement begins in code that will be optimised.
//!
//! The optimiser moves, merges and removes the instructions of a line. It leaves the marks in their order and copies
//! them with their blocks, so a debugger can stop at a line once for each time that it runs.

use rustc_hash::FxHashSet;
use zsim_diag::Span;
use zsim_ir::Value;
use zsim_ir::debug::{Loc, SourceFile, SourceNote, StatementKind};

use super::function::Emitter;

type Line = (SourceFile, u32);

#[derive(Default)]
pub struct StatementMarks {
    begun: FxHashSet<Line>,
    last: Option<Line>,
    /// The mark of the function's entry, until it has taken the line of the first statement.
    entry: Option<Value>,
}

impl Emitter<'_, '_> {
    fn marks_statements(&self) -> bool {
        self.lowering.options.debug && self.lowering.options.optimize && self.build.block != self.dead
    }

    fn add_mark(&mut self, kind: StatementKind, loc: Loc) -> Value {
        let mark = self.build.function.add_bind(SourceNote::Statement(kind), loc);
        self.build.function.blocks[self.build.block].body.push(mark);
        mark
    }

    /// Says that the parameters have their values.
    pub fn mark_entry(&mut self) {
        if self.marks_statements() {
            self.statement_marks.entry = Some(self.add_mark(StatementKind::Entry, self.build.function.loc));
        }
    }

    /// Says that a statement, or a part of a loop's heading, begins here. Further ones on the same line need no mark.
    pub fn mark_statement(&mut self, span: Span) {
        if !self.marks_statements() {
            return;
        }
        let loc = self.lowering.loc(span, self.build.loc.scope);
        let line = (loc.file, loc.line);
        if !loc.is_known() || self.statement_marks.last == Some(line) {
            return;
        }
        self.statement_marks.last = Some(line);

        if let Some(entry) = self.statement_marks.entry.take() {
            let entry = &mut self.build.function.values[entry].loc;
            *entry = Loc { scope: entry.scope, ..loc };
        }
        let is_first = self.statement_marks.begun.insert(line);
        self.add_mark(if is_first { StatementKind::LineStart } else { StatementKind::Continuation }, loc);
    }
}
