//! Statements that were written after a `;`.
//!
//! To GNU as on most machines a `;` separates statements, and here it starts a comment. So each comment that
//! follows a statement is tested: if it reads as a statement too, and not as prose, it is reported. The test only
//! looks at the text, since reading it in earnest would define labels and symbols.

use zsim_diag::Diagnostic;
use zsim_isa::File;

use super::cursor::Cursor;
use super::directive::is_directive;
use super::lines::{Line, quoted_length};
use super::macros::arguments;
use super::{Parser, WARNING};
use crate::assemble::{Definition, Origin};
use crate::symbol::Operator;

/// What follows a `;` that has a label or a statement before it.
pub(super) struct Comment {
    pub text: Line,
    pub origin: Origin,
    /// Whether it is in C's `asm`, and not in a file of assembly.
    pub is_inline: bool,
}

enum Reading {
    Statement,
    Prose,
    /// It could be either, and nothing depends on it. What follows a further `;` decides.
    Undecided,
}

impl Parser<'_> {
    /// This runs last, when every macro and every symbol is known.
    pub(super) fn report_lost_statements(&mut self) {
        for Comment { text, origin, is_inline } in std::mem::take(&mut self.comments) {
            if !self.holds_statement(&text) {
                continue;
            }
            let message = "';' starts a comment, so the statement after it would be lost";
            // A string in C has little room for comments, and gcc's users separate its statements in this way.
            let diagnostic = if is_inline {
                Diagnostic::error(text.span, message)
                    .help("separate statements with \\n, or start a real comment with //")
            } else {
                Diagnostic::warning(WARNING, text.span, message)
                    .help("give it a line of its own, or start a real comment with //")
            };
            self.assembler.complain(origin, diagnostic);
        }
    }

    fn holds_statement(&mut self, comment: &Line) -> bool {
        for piece in pieces(comment.text()) {
            match self.reading_of(Cursor::new(&piece, comment.span)) {
                Reading::Statement => return true,
                Reading::Prose => return false,
                Reading::Undecided => {}
            }
        }
        false
    }

    fn reading_of(&mut self, mut cursor: Cursor) -> Reading {
        let mut has_needed_label = false;
        while let Some(label) = cursor.label() {
            has_needed_label |= label.parse::<u64>().is_ok() || self.is_wanted_and_undefined(&label);
        }
        if cursor.at_end() {
            return if has_needed_label { Reading::Statement } else { Reading::Undecided };
        }

        let mut after_word = cursor;
        let word = after_word.word();
        if !word.is_empty() && !after_word.starts_with("==") && after_word.eat("=") {
            return self.reading_of_assignment(&word, after_word);
        }
        let is_statement = self.reads_as_directive(&word, after_word)
            || self.reads_as_macro_call(&word, after_word)
            || self.reads_as_instruction(cursor);
        if is_statement { Reading::Statement } else { Reading::Prose }
    }

    fn is_wanted_and_undefined(&self, name: &str) -> bool {
        let symbol = self.assembler.symbols.find(name);
        symbol.is_some_and(|symbol| matches!(self.assembler.state(symbol).definition, Definition::None))
    }

    /// Comments often say `x = 5`. It counts if its loss would go unnoticed: an undefined symbol is an error anyway.
    fn reading_of_assignment(&self, name: &str, mut value: Cursor) -> Reading {
        if !skip_expression(&mut value) || !value.at_end() {
            return Reading::Prose;
        }
        let has_effect = self.assembler.symbols.find(name).is_some_and(|symbol| {
            let state = self.assembler.state(symbol);
            match state.definition {
                Definition::Set(_) => true,
                Definition::None => state.binding.is_some() || self.tested_symbols.contains(&symbol),
                Definition::Label(_) | Definition::Common { .. } => false,
            }
        });
        if has_effect || name == "." { Reading::Statement } else { Reading::Undecided }
    }

    /// Directives that we lack count too, but `.Lnext` and `.text holds the code` do not.
    fn reads_as_directive(&self, word: &str, operands: Cursor) -> bool {
        let lowered = word.to_ascii_lowercase();
        if matches!(&*lowered, ".macro" | ".irp" | ".irpc" | ".loc") {
            return true;
        }
        let is_dotted_word = matches!(word.as_bytes(), [b'.', b'a'..=b'z', ..]);
        (is_directive(&lowered) || is_dotted_word) && !is_prose(operands)
    }

    fn reads_as_macro_call(&self, word: &str, rest: Cursor) -> bool {
        match self.most_arguments.get(&word.to_ascii_lowercase()) {
            Some(&Some(most)) => arguments(rest).len() <= most,
            Some(None) => true,
            None => false,
        }
    }

    /// The mnemonic and the first operand must suit a form.
    fn reads_as_instruction(&mut self, mut cursor: Cursor) -> bool {
        let is_guarded = cursor.eat("(");
        if is_guarded && !cursor.rest().contains(&b'\\') && self.guard(&mut cursor).is_err() {
            return false;
        }
        let mnemonic = cursor.word();
        let forms = self.forms_named(&mnemonic);
        // A macro's parameter could stand for anything.
        if cursor.starts_with("\\") || cursor.starts_with("!\\") {
            return forms.is_some() || is_guarded || (mnemonic.is_empty() && !cursor.starts_with("\\n"));
        }
        let Some(forms) = forms else { return false };
        if is_guarded {
            return true;
        }

        let machine = self.assembler.machine;
        if cursor.at_end() {
            return forms.iter().any(|&id| machine.form(id).operands.is_empty());
        }
        let file: Option<File> = self.register(&mut cursor).map(|register| register.file);
        if file.is_none() && !skip_expression(&mut cursor) {
            return false;
        }
        let has_more = cursor.eat(",") || (file.is_some() && cursor.eat(":"));
        if !has_more && !cursor.at_end() {
            return false;
        }
        forms.iter().any(|&id| match &machine.form(id).operands[..] {
            [] => false,
            [only] => only.kind.file() == file && (file.is_some() || !has_more),
            [first, ..] => first.kind.file() == file && (file.is_some() || has_more),
        })
    }
}

/// The text between semicolons, without the comments of other kinds.
fn pieces(mut text: &[u8]) -> Vec<Vec<u8>> {
    let (mut pieces, mut piece) = (Vec::new(), Vec::new());
    loop {
        let length = match text {
            [] | [b'/', b'/', ..] | [b'#', ..] => break,
            [b';', ..] => {
                pieces.push(std::mem::take(&mut piece));
                1
            }
            [b'/', b'*', inside @ ..] => {
                piece.push(b' ');
                inside.windows(2).position(|pair| pair == b"*/").map_or(text.len(), |end| end + 4)
            }
            _ => {
                let length = quoted_length(text).unwrap_or(1);
                piece.extend_from_slice(&text[..length]);
                length
            }
        };
        text = &text[length..];
    }
    pieces.push(piece);
    pieces
}

/// Whether two words have nothing but space between them, as no two operands do.
fn is_prose(mut cursor: Cursor) -> bool {
    let mut follows_word = false;
    while let Some(next) = cursor.peek() {
        let is_word = next.is_ascii_alphabetic();
        if is_word && follows_word {
            return true;
        }
        follows_word = is_word;
        if cursor.word().is_empty() {
            cursor.advance(quoted_length(cursor.rest()).unwrap_or(1));
        }
    }
    false
}

/// Passes over an expression, and gives whether there was one.
fn skip_expression(cursor: &mut Cursor) -> bool {
    let mut open_brackets = 0_usize;
    loop {
        while let Some(prefix @ (b'-' | b'+' | b'~' | b'!' | b'(')) = cursor.peek() {
            open_brackets += usize::from(prefix == b'(');
            cursor.advance(1);
        }
        let has_term = if cursor.starts_with("'") {
            cursor.character().is_ok()
        } else {
            cursor.eat("\\");
            cursor.name().is_ok()
        };
        if !has_term {
            return false;
        }
        while open_brackets > 0 && cursor.eat(")") {
            open_brackets -= 1;
        }
        if !Operator::SPELLINGS.iter().any(|(spelling, ..)| cursor.eat(spelling)) {
            return open_brackets == 0;
        }
    }
}
