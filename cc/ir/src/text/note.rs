//! The text of a `Bind`, both ways.
//!
//! ```text
//! note    = "statement" kind | "if" formula | "endif" | "delayed" bytes "," formula
//!         | variable "resides" formula | variable ["at" offset] "," (operand | "as" type formula | "unknown" [type])
//! formula = "unknown" | "(" term {"," term} ")"
//! term    = operand | "number" integer | operator
//! ```

use std::fmt::{self, Write};

use zsim_debuginfo::{Formula, Operator, StatementKind, Term};
use zsim_isa::Type;

use super::lexer::Parsed;
use super::parse_function::FunctionParser;
use super::print_function::FunctionPrinter;
use super::spelling::write_list;
use crate::debug::SourceNote;
use crate::{DataModel, Value};

impl FunctionParser<'_, '_> {
    pub(super) fn note(&mut self, model: DataModel) -> Parsed<SourceNote> {
        if self.lexer.eat_word("statement") {
            let named = |word: &str| StatementKind::ALL.into_iter().find(|kind| kind.name() == word);
            return self.lexer.word("a kind of statement", named).map(SourceNote::Statement);
        }
        if self.lexer.eat_word("if") {
            return self.formula(model).map(SourceNote::If);
        }
        if self.lexer.eat_word("endif") {
            return Ok(SourceNote::EndIf);
        }
        if let Some(bytes) = self.lexer.number_after("delayed")? {
            self.lexer.mark(b',')?;
            return Ok(SourceNote::DelayedStore { address: self.formula(model)?, bytes });
        }

        let variable = self.lexer.entity("var")?;
        if self.lexer.eat_word("resides") {
            return Ok(SourceNote::Resides { variable, address: self.formula(model)? });
        }
        let offset = self.lexer.number_after("at")?.unwrap_or(0);
        self.lexer.mark(b',')?;
        let (ty, value) = if self.lexer.eat_word("unknown") {
            (self.lexer.take_type().unwrap_or(Type::PTR), None)
        } else if self.lexer.eat_word("as") {
            (self.lexer.ty()?, self.formula(model)?)
        } else {
            let value = self.operand(model.word())?;
            (self.function.ty(value), Some(Formula::leaf(value)))
        };
        Ok(SourceNote::Assign { variable, offset, ty, value })
    }

    fn formula(&mut self, model: DataModel) -> Parsed<Option<Formula<Value>>> {
        if self.lexer.eat_word("unknown") {
            return Ok(None);
        }
        let start = self.lexer.offset;
        let mut terms = Vec::new();
        self.lexer.mark(b'(')?;
        while self.lexer.list_continues(terms.len(), b')')? {
            let operator = self.lexer.take_word(|word| Operator::NAMES.into_iter().find(|&(_, name)| name == word));
            terms.push(match operator {
                Some((operator, _)) => Term::Apply(operator),
                None if self.lexer.eat_word("number") => Term::Constant(self.lexer.number()?),
                None => Term::Leaf(self.operand(model.word())?),
            });
        }
        match Formula::from_terms(terms) {
            Some(formula) => Ok(Some(formula)),
            None => Err(self.lexer.error_at(start, "a formula must give exactly one value")),
        }
    }
}

impl FunctionPrinter<'_> {
    pub(super) fn write_note(&self, out: &mut String, note: &SourceNote, model: DataModel) -> fmt::Result {
        let formula = note.formula().filter(|formula| formula.leaves().all(|value| self.has_name(value)));
        out.push_str("bind ");
        match *note {
            SourceNote::Statement(kind) => return write!(out, "statement {}", kind.name()),
            SourceNote::EndIf => return out.write_str("endif"),
            SourceNote::If(_) => out.push_str("if "),
            SourceNote::Resides { variable, .. } => write!(out, "{variable} resides ")?,
            SourceNote::DelayedStore { bytes, .. } => write!(out, "delayed {bytes}, ")?,
            SourceNote::Assign { variable, offset, ty, .. } => {
                write!(out, "{variable} at {offset}, ")?;
                match formula.map(Formula::as_leaf) {
                    None if ty == Type::PTR => return out.write_str("unknown"),
                    None => return write!(out, "unknown {ty}"),
                    Some(Some(value)) if self.function.ty(value) == ty => {
                        return self.write_operand(out, value, model.word());
                    }
                    Some(_) => write!(out, "as {ty} ")?,
                }
            }
        }

        let Some(formula) = formula else { return out.write_str("unknown") };
        out.push('(');
        write_list(out, formula.terms(), |out, term| match *term {
            Term::Leaf(value) => self.write_operand(out, value, model.word()),
            Term::Constant(number) => write!(out, "number {number}"),
            Term::Apply(operator) => write!(out, "{operator}"),
        })?;
        out.write_char(')')
    }
}
