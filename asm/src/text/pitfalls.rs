//! Text that is legal, but that means something else to the assemblers of other machines.

use super::Parser;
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
