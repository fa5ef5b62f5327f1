//! Instructions. The mnemonic and the kinds of operand choose the form; no value ever does.
//!
//! ```text
//! bundle      = instruction {"||" instruction} ["||"]      a last "||" goes on with the next line
//! instruction = ["(" ["!"] predicate ")"] mnemonic [operand {"," operand} | register "," address]
//! operand     = ["-"] (register | "|" register "|") | register ":" register | expression
//! ```

use std::cmp::Reverse;

use smallvec::SmallVec;
use zsim_diag::Diagnostic;
use zsim_isa::{File, Form, FormId, Guard, Modifiers, OperandKind, Register};

use super::Parser;
use super::address::{Plus, fixed_characters};
use super::cursor::Cursor;
use crate::assemble::Result;
use crate::symbol::is_name_byte;
use crate::{Argument, Statement, Value};

/// A form, and its operands.
type Chosen = (FormId, SmallVec<[Argument; 3]>);

/// Operands as they are written.
#[derive(Default)]
struct Written {
    arguments: SmallVec<[Argument; 3]>,
    /// The positions of those written as pairs.
    pairs: SmallVec<[usize; 4]>,
}

impl Written {
    fn suits(&self, form: &Form) -> bool {
        let file = |argument: &Argument| {
            if let Argument::Register(register, _) = argument { Some(register.file) } else { None }
        };
        let is_pair = |&index: &usize| matches!(form.operands[index].kind, OperandKind::Register(spec) if spec.pair);
        self.arguments.iter().map(file).eq(form.operands.iter().map(|operand| operand.kind.file()))
            && self.pairs.iter().all(is_pair)
            && form.address.is_none()
    }
}

impl Parser<'_> {
    /// Reads the rest of a line as one instruction or as parts of a bundle.
    pub(super) fn instructions(&mut self, cursor: &mut Cursor) -> Result<()> {
        let outcome = self.parts(cursor);
        if !matches!(outcome, Ok(true)) {
            self.assembler.end_bundle();
        }
        outcome.map(drop)
    }

    /// Tells whether the bundle goes on in the next line.
    fn parts(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let line = self.assembler.origin.span;
        while let Some(bars) = self.next_bars(*cursor) {
            let mut part = cursor.up_to(bars);
            self.assembler.begin_bundle(None)?;
            self.assembler.origin.span = cursor.span_to(bars);
            self.instruction(&mut part)?;
            part.expect_end()?;
            *cursor = bars;
            cursor.eat("||");
            if cursor.at_end() {
                return Ok(true);
            }
            let mut end = *cursor;
            end.advance(end.rest().len());
            self.assembler.origin.span = cursor.span_to(end);
        }
        self.instruction(cursor)?;
        self.assembler.origin.span = line;
        Ok(false)
    }

    /// The next `||` that ends a part. Expressions have that operator too, so it counts only outside parentheses, and
    /// before an instruction or the end of the line.
    fn next_bars<'t>(&mut self, mut cursor: Cursor<'t>) -> Option<Cursor<'t>> {
        if !cursor.rest().contains(&b'|') {
            return None;
        }
        let (start, mut depth) = (cursor.rest().len(), 0);
        while let Some(byte) = cursor.peek() {
            let mut after = cursor;
            if depth == 0 && cursor.rest().len() < start && after.eat("||") && self.is_part_or_nothing(after) {
                return Some(cursor);
            }
            match byte {
                b'"' => _ = cursor.string().ok()?,
                b'\'' => _ = cursor.character().ok()?,
                _ => {
                    depth += i32::from(byte == b'(') - i32::from(byte == b')');
                    cursor.advance(1);
                }
            }
        }
        None
    }

    fn is_part_or_nothing(&mut self, mut cursor: Cursor) -> bool {
        if cursor.eat("(") {
            return self.guard(&mut cursor).is_ok();
        }
        let word = cursor.word();
        // In an expression, an operator or a comma follows a name, and never another word.
        let is_before_word = !word.is_empty() && cursor.peek().is_some_and(is_name_byte);
        let has_bundles = !self.assembler.machine.slots.is_empty();
        (word.is_empty() && cursor.at_end()) || is_before_word || (has_bundles && self.forms_named(&word).is_some())
    }

    fn instruction(&mut self, cursor: &mut Cursor) -> Result<()> {
        let machine = self.assembler.machine;
        let guard = cursor.eat("(").then(|| self.guard(cursor)).transpose()?;
        let start = *cursor;
        let mnemonic = cursor.word();
        let Some(candidates) = self.forms_named(&mnemonic) else {
            if mnemonic.is_empty() {
                return Err(start.expected("a label, a directive or an instruction"));
            }
            let names = self.forms.keys().copied().chain(self.macros.keys().map(String::as_str));
            return Err(start
                .error(format!("{} has no instruction '{mnemonic}'", machine.name))
                .suggest(&mnemonic, names));
        };
        let found = match self.access(cursor, &candidates)? {
            Some(access) => Some(access),
            None => self.listed_operands(cursor, &candidates)?,
        };
        let Some((form, arguments)) = found else {
            let forms: Vec<_> = candidates.iter().map(|&id| machine.form(id).signature()).collect();
            cursor.advance(cursor.rest().len());
            let error =
                Diagnostic::error(start.span_to(*cursor), format!("no form of '{mnemonic}' takes these operands"));
            return Err(error.help(format!("its forms are: {}", forms.join("; "))));
        };
        for (argument, spec) in arguments.iter().zip(&machine.form(form).operands) {
            if let Argument::Value(Value { symbol: None, addend }) = *argument {
                self.assembler.check_value(spec.kind, addend)?;
            }
        }
        self.assembler.statement(&Statement::Instruction { form, guard, operands: arguments })
    }

    /// Reads a data register and an address, if one of the candidates is a load or store that is written so.
    fn access(&mut self, cursor: &mut Cursor, candidates: &[FormId]) -> Result<Option<Chosen>> {
        let machine = self.assembler.machine;
        let mut accesses = candidates.iter().filter(|&&id| machine.form(id).address.is_some()).peekable();
        let mut ahead = *cursor;
        let Some(data) = accesses.peek().and_then(|_| self.register(&mut ahead)) else { return Ok(None) };
        if !ahead.eat(",") {
            return Ok(None);
        }
        let addresses: Vec<FormId> =
            accesses.copied().filter(|&id| machine.form(id).operands[0].kind.file() == Some(data.file)).collect();
        // An expression can swallow another mode's punctuation, as `[{p} + {o}]` would take `[i0++]`. So the mode
        // that spells out the most wins, and of equals the first.
        let best_match = |plus: Plus| {
            let split = |&id: &FormId| Some((id, self.split_address(machine.form(id), ahead, plus)?));
            addresses.iter().filter_map(split).min_by_key(|&(id, _)| Reverse(fixed_characters(machine.form(id))))
        };
        if let Some((id, operands)) = best_match(Plus::Literal).or_else(|| best_match(Plus::MayBeMinus)) {
            let mut arguments = self.address_arguments(operands)?;
            arguments.insert(0, data.into());
            cursor.advance(cursor.rest().len());
            return Ok(Some((id, arguments)));
        }
        if addresses.is_empty() || !ahead.starts_with("[") {
            return Ok(None);
        }

        let signatures: Vec<_> = addresses.iter().map(|&id| machine.form(id).signature()).collect();
        let addresses: Vec<_> = signatures.iter().filter_map(|it| Some(it.split_once(", ")?.1)).collect();
        cursor.advance(cursor.rest().len());
        let error = Diagnostic::error(ahead.span_to(*cursor), format!("{} has no such address", machine.name));
        Err(error.help(format!("the addresses that this takes are {}", addresses.join(" and "))))
    }

    /// Reads operands with commas between them, and finds the candidate that takes those.
    fn listed_operands(&mut self, cursor: &mut Cursor, candidates: &[FormId]) -> Result<Option<Chosen>> {
        let machine = self.assembler.machine;
        if candidates.iter().all(|&id| machine.form(id).address.is_some()) {
            return Ok(None);
        }
        let mut written = Written::default();
        while !cursor.at_end() {
            if !written.arguments.is_empty() {
                cursor.expect(",")?;
            }
            if cursor.starts_with("[") {
                return Ok(None);
            }
            self.operand(cursor, &mut written)?;
        }
        let form = candidates.iter().find(|&&id| written.suits(machine.form(id)));
        Ok(form.map(|&form| (form, written.arguments)))
    }

    pub(super) fn guard(&self, cursor: &mut Cursor) -> Result<Guard> {
        let negated = cursor.eat("!");
        let predicate = self.register_in(cursor, File::Predicate, "a predicate, as in (p0) or (!p0)")?.number;
        cursor.expect(")").map(|()| Guard { predicate, negated })
    }

    /// Takes a register, if one is next.
    pub(super) fn register(&self, cursor: &mut Cursor) -> Option<Register> {
        let mut ahead = *cursor;
        let register = self.assembler.machine.register_named(&ahead.word())?;
        *cursor = ahead;
        Some(register)
    }

    fn register_in(&self, cursor: &mut Cursor, file: File, what: &str) -> Result<Register> {
        let start = *cursor;
        self.register(cursor).filter(|register| register.file == file).ok_or_else(|| start.expected(what))
    }

    fn operand(&mut self, cursor: &mut Cursor, written: &mut Written) -> Result<()> {
        let position = written.arguments.len();
        let mut ahead = *cursor;
        let modifiers = Modifiers { negate: ahead.eat("-"), absolute: ahead.eat("|") };
        let Some(register) = self.register(&mut ahead) else {
            written.arguments.push(Argument::Value(self.expression(cursor)?));
            return Ok(());
        };
        *cursor = ahead;
        if modifiers.absolute {
            cursor.expect("|")?;
        }
        if cursor.eat(":") {
            let start = *cursor;
            if self.register(cursor) != register.number.checked_add(1).map(|next| Register::new(register.file, next)) {
                return Err(start.expected(&format!("the register after {register}, as in r0:r1")));
            }
            written.pairs.push(position);
        }
        written.arguments.push(Argument::Register(register, modifiers));
        Ok(())
    }
}
