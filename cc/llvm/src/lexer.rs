//! Cuts LLVM's text into tokens.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A keyword, a type, a number or `...`.
    Word,
    /// `name:`
    Label,
    /// `@name`
    Global,
    /// `%name`
    Local,
    /// `!name`, `!7`, `!"text"`, or the bare `!` before a brace.
    Metadata,
    /// `#7`, or a record such as `#dbg_value`.
    Hash,
    String,
    Mark,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub class: Class,
    pub starts_line: bool,
    pub offset: u32,
    /// Without its sigil, quotes or colon.
    pub text: &'t [u8],
}

impl<'t> Token<'t> {
    /// Whether it is this word or mark.
    pub fn is(self, text: &str) -> bool {
        matches!(self.class, Class::Word | Class::Mark) && self.text == text.as_bytes()
    }

    /// Its text if it is a word or a mark, and otherwise nothing.
    pub fn word(self) -> &'t str {
        if matches!(self.class, Class::Word | Class::Mark) { str::from_utf8(self.text).unwrap_or("") } else { "" }
    }

    /// The text, with `\\` and `\XX` replaced.
    pub fn unescaped(self) -> Vec<u8> {
        let (mut bytes, mut rest) = (Vec::with_capacity(self.text.len()), self.text);
        loop {
            let (byte, length) = match *rest {
                [] => return bytes,
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] if let Some(byte) = hexadecimal_byte(high, low) => (byte, 3),
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    pub fn name(self) -> Cow<'t, str> {
        match self.text.contains(&b'\\') {
            true => String::from_utf8_lossy(&self.unescaped()).into_owned().into(),
            false => String::from_utf8_lossy(self.text),
        }
    }

    /// Where a message should point.
    pub fn range(self) -> Range<usize> {
        let sigil = !matches!(self.class, Class::Word | Class::Label | Class::Mark | Class::End);
        self.offset as usize..self.offset as usize + self.text.len() + usize::from(sigil)
    }
}

fn hexadecimal_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+')
}

/// The tokens, with `End` last, or the offset of a quote that is never closed.
pub fn tokenise(text: &[u8]) -> Result<Vec<Token<'_>>, usize> {
    let mut tokens = Vec::with_capacity(text.len() / 5);
    let (mut at, mut starts_line) = (if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }, true);
    let run = |from: usize, holds: fn(u8) -> bool| from + text[from..].iter().take_while(|&&byte| holds(byte)).count();
    while let Some(&first) = text.get(at) {
        let (mut class, start) = match first {
            b';' => {
                at = run(at, |byte| byte != b'\n');
                continue;
            }
            _ if first.is_ascii_whitespace() => {
                (at, starts_line) = (at + 1, starts_line || first == b'\n');
                continue;
            }
            b'@' => (Class::Global, at + 1),
            b'%' => (Class::Local, at + 1),
            b'!' => (Class::Metadata, at + 1),
            b'#' => (Class::Hash, at + 1),
            b'"' => (Class::String, at),
            _ => (if is_word(first) { Class::Word } else { Class::Mark }, at),
        };
        let (inner, mut end) = if class == Class::Mark {
            (start..start + 1, start + 1)
        } else if text.get(start) == Some(&b'"') {
            let closing =
                Some(run(start + 1, |byte| byte != b'"')).filter(|&closing| closing < text.len()).ok_or(start)?;
            (start + 1..closing, closing + 1)
        } else {
            let end = run(start, is_word);
            (start..end, end)
        };
        if matches!(class, Class::Word | Class::String) && text.get(end) == Some(&b':') {
            (class, end) = (Class::Label, end + 1);
        }
        tokens.push(Token { class, starts_line, offset: at as u32, text: &text[inner] });
        (at, starts_line) = (end, false);
    }
    tokens.push(Token { class: Class::End, starts_line: true, offset: text.len() as u32, text: &[] });
    Ok(tokens)
}
