//! Text that is legal, but that means something else to the assemblers of other machines.

use zsim_diag::{Diagnostic, Span};

use super::cursor::Cursor;
use super::directive::COMMON_DIRECTIVES;
use super::lines::Line;
use super::{Parser, WARNING};
use crate::SectionKind;

/// Directives for values. Those for parcels and for padding have uses in code.
const VALUES: &str = ".byte .word .int .long .quad .pointer .float .single .double .ascii .asciz .string";

fn is_among(directives: &str, word: &str) -> bool {
    directives.split_whitespace().any(|directive| directive.eq_ignore_ascii_case(word))
}

impl Parser<'_> {
    /// Reports a comment after `;` that was probably meant as a second statement.
    pub(super) fn check_comment(&mut self, comment: &Line) {
        let first = comment.text().split(|&byte| byte == b';').next().unwrap_or_default();
        if !self.looks_like_statement(Cursor::new(first, comment.span)) {
            return;
        }
        let message = "';' starts a comment, so the statement after it would be lost";
        // A string in C has little room for comments, and gcc's users separate its statements in this way.
        let diagnostic = match self.records_lines {
            true => Diagnostic::warning(WARNING, comment.span, message)
                .help("give it a line of its own, or start a real comment with //"),
            false => Diagnostic::error(comment.span, message)
                .help("separate statements with \\n, or start a real comment with //"),
        };
        self.assembler.complain(self.assembler.origin, diagnostic);
    }

    /// It reads no further than the first operand, since an expression would make symbols.
    fn looks_like_statement(&mut self, mut cursor: Cursor) -> bool {
        let mut word = cursor.word();
        while !word.is_empty() && cursor.eat(":") {
            if word.parse::<u64>().is_ok() && cursor.at_end() {
                return true;
            }
            word = cursor.word();
        }
        if word.is_empty() && cursor.eat("(") && self.guard(&mut cursor).is_ok() {
            return self.forms_named(&cursor.word()).is_some();
        } else if is_among(COMMON_DIRECTIVES, &word) {
            return true;
        }
        let Some(forms) = self.forms_named(&word) else { return false };
        if cursor.starts_with("\\") {
            return true;
        }
        let first = (!cursor.at_end()).then(|| self.register(&mut cursor).map(|register| register.file));
        if first == Some(None) {
            cursor.word();
        }
        let ends_operand = cursor.at_end() || first != Some(None) && (cursor.eat(",") || cursor.eat(":"));
        let machine = self.assembler.machine;
        ends_operand && forms.iter().any(|&id| machine.form(id).operands.first().map(|it| it.kind.file()) == first)
    }

    /// Warns if the statement after a label, which starts with `word`, puts a variable among the code.
    pub(super) fn check_labelled(&mut self, word: &str) {
        if word.starts_with('.') && is_among(VALUES, word) && self.assembler.open().section.kind == SectionKind::Code {
            let warning = Diagnostic::warning(WARNING, Span::NONE, "this data is in code, which no load can read");
            self.assembler.complain(self.assembler.origin, warning.help("put .data or .rodata before its label"));
        }
    }
}
