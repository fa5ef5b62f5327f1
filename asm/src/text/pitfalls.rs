//! Text that is legal, but that means something else to the assemblers of other machines.

use zsim_diag::Diagnostic;

use super::lines::Line;
use super::macros::is_parameter_byte;
use super::{Parser, WARNING};
use crate::SectionKind;

/// Directives for values. Those for parcels and for padding have uses in code.
const VALUES: &str = ".byte .word .int .long .quad .pointer .float .single .double .ascii .asciz .string";

impl Parser<'_> {
    /// Warns if the statement after a label, which starts with `word`, puts a variable among the code.
    pub(super) fn check_labelled(&mut self, word: &str) {
        let is_value = word.starts_with('.') && VALUES.split(' ').any(|directive| directive.eq_ignore_ascii_case(word));
        if is_value && self.assembler.open().section.kind == SectionKind::Code {
            self.warn("this data is in code, which no load can read", "put .data or .rodata before its label");
        }
    }

    /// Warns where GNU as would put a macro's arguments into this line of its body differently, and accept the result.
    pub(super) fn check_substitutions(&mut self, line: &Line, is_parameter: impl Fn(&[u8]) -> bool) {
        let text = line.text();
        let name_at =
            |start: usize| &text[start..][..text[start..].iter().take_while(|&&byte| is_parameter_byte(byte)).count()];
        let differs = (0..text.len()).any(|at| match text[at..] {
            [b'&', ..] => is_parameter(name_at(at + 1)),
            [b'\\', b'\\', ..] => is_parameter(name_at(at + 2)),
            [b'\\', b'(', next, ..] => next != b')',
            // It takes a dot for part of the name, which outside a string is an error.
            [b'\\', ..] => {
                let name = name_at(at + 1);
                is_parameter(name)
                    && text[..at].contains(&b'"')
                    && matches!(text.get(at + 1 + name.len()), Some(b'.' | b'$'))
            }
            _ => false,
        });
        if differs {
            let warning = Diagnostic::warning(WARNING, line.span, "GNU as would put other text for a parameter here");
            let help = "write \\name\\() for an argument, and give no parameter the name of a symbol";
            self.assembler.complain(self.assembler.origin, warning.help(help));
        }
    }

    /// Warns of an escape, in a string or a character as it is written, that GNU as does not read as C does.
    pub(super) fn check_escapes(&mut self, mut text: &[u8]) {
        let is_character = text.starts_with(b"'");
        while let Some(backslash) = text.iter().position(|&byte| byte == b'\\') {
            let escape = &text[backslash + 1..];
            let differs = match escape {
                [b'a', ..] => true,
                [b'v' | b'x' | b'X' | b'0'..=b'7', ..] if is_character => true,
                // In a string, it takes 8 and 9 for octal digits.
                _ if is_character => false,
                _ => escape.iter().take(3).take_while(|byte| byte.is_ascii_digit()).any(|&digit| digit > b'7'),
            };
            if differs {
                let help = if is_character { "write the number" } else { "write three octal digits, as in \\007" };
                return self.warn("this escape has C's meaning here, and another in GNU as", help);
            }
            text = escape.get(1..).unwrap_or_default();
        }
    }
}
