//! Makes calls of the C library: strings and formatting, which the optimiser may fold.

use super::Generator;
use super::types::{Rank, Type};

pub(super) const HEADERS: [&str; 2] = ["stdio.h", "string.h"];

const WORDS: [&str; 6] = ["", "a", "ab", "b\\0c", "abcab", "a longer text"];
/// With its end, and so the least room that a copy needs.
const LONGEST_WORD: u32 = 14;

impl Generator<'_> {
    fn word(&mut self) -> String {
        format!("\"{}\"", self.dice.pick(&WORDS))
    }

    /// A conversion specification and its argument.
    fn conversion(&mut self) -> (String, String) {
        if self.dice.percent(25) {
            return (self.dice.pick(&["%s", "%.2s", "%-4s"]).to_owned(), self.word());
        }
        let ty = self.integer_type().promoted();
        let length = ["", "l", "ll"][ty.rank as usize - Rank::Int as usize];
        let letter = if ty.signed { "d" } else { self.dice.pick(&["u", "x", "o"]) };
        (format!("%{}{length}{letter}", self.dice.pick(&["", "", "5", "-3", "07"])), self.integer(1).cast(ty).text)
    }

    /// Writes a string into a buffer, and observes it.
    pub fn strings(&mut self) -> Option<()> {
        let (name, size) = (self.name("t"), self.dice.between(LONGEST_WORD..=24));
        self.work += 30 * self.repeats;
        self.block("", "}", |this| {
            let first = this.word();
            this.line(&format!("char {name}[{}] = {first};", size + LONGEST_WORD));
            for _ in 0..this.dice.between(1..=2) {
                let (word, count) = (this.word(), this.dice.between(0..=size));
                let call = match this.dice.between(0..=4) {
                    0 => format!("strcpy({name}, {word})"),
                    1 => format!("strncpy({name}, {word}, {count})"),
                    2 => format!("{name}[{size}] = 0, strcat({name}, {word})"),
                    _ => {
                        let [(first, a), (second, b)] = [(); 2].map(|()| this.conversion());
                        format!("hash += snprintf({name}, {count}, \"{first}:{second}\", {a}, {b})")
                    }
                };
                this.line(&format!("{call};"));
            }
            for _ in 0..this.dice.between(1..=3) {
                let text = if this.dice.percent(75) { name.clone() } else { this.word() };
                let (word, count) = (this.word(), this.dice.between(0..=size));
                let value = match this.dice.between(0..=5) {
                    0 => format!("strlen({text})"),
                    1 => format!("(strcmp({text}, {word}) {} 0)", this.dice.pick(&["<", "==", ">"])),
                    2 => format!("(strncmp({text}, {word}, {count}) <= 0)"),
                    3 => format!("(memcmp({name}, {name} + 2, {count}) > 0)"),
                    4 => format!("(!strchr({text}, {}))", this.dice.pick(&["'a'", "'1'", "0"])),
                    _ => format!("{name}[{count}]"),
                };
                this.observe(&value, &Type::Integer(this.hash));
            }
        });
        Some(())
    }
}
