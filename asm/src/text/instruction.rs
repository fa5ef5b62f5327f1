//! Instructions. The mnemonic and the kinds of operand choose the form; no value ever does.
//!
//! ```text
//! instruction = ["(" ["!"] predicate ")"] mnemonic [operand {"," operand}]
//! operand     = ["-"] (register | "|" register "|") | register ":" register
//!             | "[" index ["+=" modify] "]" | expression
//! ```

use smallvec::SmallVec;
use zsim_diag::Diagnostic;
use zsim_isa::{File, Form, Guard, Modifiers, OperandKind, Register};

use super::Parser;
use super::cursor::Cursor;
use crate::assemble::Result;
use crate::{Argument, Statement, Value};

/// Operands as they are written.
#[derive(Default)]
struct Written {
    arguments: SmallVec<[Argument; 3]>,
    /// The positions of those written as pairs.
    pairs: SmallVec<[usize; 4]>,
    /// The positions of those in brackets.
    address: std::ops::Range<usize>,
}

impl Written {
    fn suits(&self, form: &Form) -> bool {
        let file = |argument: &Argument| {
            if let Argument::Register(register, _) = argument { Some(register.file) } else { None }
        };
        let is_pair = |&index: &usize| matches!(form.operands[index].kind, OperandKind::Register(spec) if spec.pair);
        self.arguments.iter().map(file).eq(form.operands.iter().map(|operand| operand.kind.file()))
            && self.pairs.iter().all(is_pair)
            && self.address == if form.has_address() { 1..form.operands.len() } else { 0..0 }
    }
}

impl Parser<'_> {
    pub(super) fn instruction(&mut self, cursor: &mut Cursor) -> Result<()> {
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
        let mut written = Written::default();
        while !cursor.at_end() {
            if !written.arguments.is_empty() {
                cursor.expect(",")?;
            }
            self.operand(cursor, &mut written)?;
        }
        let Some(&form) = candidates.iter().find(|&&id| written.suits(machine.form(id))) else {
            let forms: Vec<_> = candidates.iter().map(|&id| machine.form(id).signature()).collect();
            let error =
                Diagnostic::error(start.span_to(*cursor), format!("no form of '{mnemonic}' takes these operands"));
            return Err(error.help(format!("its forms are: {}", forms.join("; "))));
        };
        for (argument, spec) in written.arguments.iter().zip(&machine.form(form).operands) {
            if let Argument::Value(Value { symbol: None, addend }) = *argument {
                self.assembler.check_value(spec.kind, addend)?;
            }
        }
        self.assembler.statement(&Statement::Instruction { form, guard, operands: written.arguments })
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
        if cursor.eat("[") {
            let help = "the only addresses are [iN] and [iN += mN]: there is no offset or absolute address";
            self.address(cursor, written).map_err(|error| error.help(help))?;
            written.address = position..written.arguments.len();
            return Ok(());
        }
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

    fn address(&self, cursor: &mut Cursor, written: &mut Written) -> Result<()> {
        written.arguments.push(self.register_in(cursor, File::Index, "an index register")?.into());
        if cursor.eat("+=") {
            written.arguments.push(self.register_in(cursor, File::Modify, "a modify register")?.into());
        }
        cursor.expect("]")
    }
}
