//! What integer constants, character constants and strings spell (C17 6.4.4 and 6.4.5), for `#if` and the compiler.
//!
//! Narrow literals keep the source's bytes. Wide ones read them as UTF-8 or, where that fails, as Latin-1.

/// An integer constant, before it has a type.
pub struct Integer {
    pub value: u128,
    pub is_decimal: bool,
    pub is_unsigned: bool,
    /// How many `l`s the suffix has. `None` for `wb`.
    pub longs: Option<usize>,
}

pub const TOO_LARGE: &str = "integer constant is too large for any integer type";

/// The radix that a number's prefix gives, and the text after that. Octal has no prefix of its own.
pub fn radix(number: &str) -> (u32, &str) {
    match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &number[2..]),
        [b'0', b'b' | b'B', ..] => (2, &number[2..]),
        _ => (10, number),
    }
}

/// The length of the digits at the start of `text`.
pub fn digits(text: &str, radix: u32) -> usize {
    text.bytes().take_while(|&byte| char::from(byte).is_digit(radix)).count()
}

impl Integer {
    /// `Ok(None)` for a suffix that does not exist.
    pub fn read(radix: u32, digits: &str, suffix: &str) -> Result<Option<Integer>, String> {
        let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
        if let Some(digit) = digits.chars().find(|digit| !digit.is_digit(radix)) {
            return Err(format!("invalid digit '{digit}' in octal constant"));
        }
        if digits.is_empty() {
            return Err("the constant has no digits".to_owned());
        }
        let value = u128::from_str_radix(digits, radix).map_err(|_| TOO_LARGE)?;
        let length = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
        let longs = match length.unwrap_or(suffix) {
            letters @ ("" | "l" | "L" | "ll" | "LL") => Some(letters.len()),
            "wb" | "WB" => None,
            _ => return Ok(None),
        };
        Ok(Some(Integer { value, is_decimal: radix == 10, is_unsigned: length.is_some(), longs }))
    }
}

/// A quoted literal's prefix, and what is between its quotes.
pub fn split(spelling: &[u8]) -> (&[u8], &[u8]) {
    let quote = spelling.iter().position(|byte| matches!(byte, b'"' | b'\'')).unwrap_or(0);
    (&spelling[..quote], spelling.get(quote + 1..spelling.len().saturating_sub(1)).unwrap_or(&[]))
}

/// What is wrong with an escape sequence.
pub enum Flaw {
    Invalid(&'static str),
    /// The backslash is dropped before this byte.
    Unknown(u8),
    /// The value is cut to the unit's width.
    OutOfRange,
}

/// The code units of quoted literals.
pub struct Units {
    /// Of one unit, in bytes.
    width: usize,
    /// Little-endian.
    pub bytes: Vec<u8>,
    pub flaws: Vec<Flaw>,
}

impl Units {
    pub fn new(width: usize) -> Units {
        Units { width, bytes: Vec::new(), flaws: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / self.width
    }

    pub fn push(&mut self, unit: u32) {
        self.bytes.extend_from_slice(&unit.to_le_bytes()[..self.width]);
    }

    /// Adds what a literal spells.
    pub fn decode(&mut self, spelling: &[u8]) {
        let (_, mut rest) = split(spelling);
        while let Some(backslash) = memchr::memchr(b'\\', rest) {
            self.push_source(&rest[..backslash]);
            rest = &rest[backslash + 1..];
            rest = &rest[self.decode_escape(rest)..];
        }
        self.push_source(rest);
    }

    /// The value of a character constant with a prefix. As in gcc, the last of several units counts.
    pub fn last(&self) -> Option<u32> {
        let last = self.bytes.rchunks(self.width).next()?;
        Some(last.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte)))
    }

    /// The value of a character constant without a prefix. As in gcc, several bytes make one big-endian number.
    pub fn plain_value(&self, is_char_signed: bool) -> Option<i32> {
        match self.bytes[..] {
            [] => None,
            [byte] if is_char_signed => Some((byte as i8).into()),
            _ => Some(self.bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
        }
    }

    fn push_char(&mut self, character: char) {
        match self.width {
            1 => self.bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            2 => character.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| self.push(unit.into())),
            _ => self.push(character.into()),
        }
    }

    fn push_source(&mut self, text: &[u8]) {
        if self.width == 1 {
            return self.bytes.extend_from_slice(text);
        }
        for chunk in text.utf8_chunks() {
            let latin = chunk.invalid().iter().map(|&byte| byte.into());
            chunk.valid().chars().chain(latin).for_each(|character| self.push_char(character));
        }
    }

    /// Decodes what follows a backslash, and gives its length.
    fn decode_escape(&mut self, text: &[u8]) -> usize {
        let Some((&letter, rest)) = text.split_first() else { return 0 };
        let (value, length) = match letter {
            b'0'..=b'7' => read_digits(text, 8, 3),
            b'x' => {
                let (value, count) = read_digits(rest, 16, usize::MAX);
                if count == 0 {
                    self.flaws.push(Flaw::Invalid("\\x used with no following hex digits"));
                }
                (value, 1 + count)
            }
            b'u' | b'U' => {
                let wanted = if letter == b'u' { 4 } else { 8 };
                let (value, count) = read_digits(rest, 16, wanted);
                match char::from_u32(value as u32).filter(|_| count == wanted) {
                    Some(character) => self.push_char(character),
                    None => self.flaws.push(Flaw::Invalid("invalid universal character name")),
                }
                return 1 + count;
            }
            _ => match b"abfnrtveE'\"?\\".iter().position(|&known| known == letter) {
                Some(index) => (b"\x07\x08\x0c\n\r\t\x0b\x1b\x1b'\"?\\"[index].into(), 1),
                None => {
                    self.flaws.push(Flaw::Unknown(letter));
                    return 0;
                }
            },
        };
        if value >> (8 * self.width) != 0 {
            self.flaws.push(Flaw::OutOfRange);
        }
        self.push(value as u32);
        length
    }
}

/// The value of at most `limit` digits, which saturates, and how many there were.
fn read_digits(text: &[u8], radix: u32, limit: usize) -> (u64, usize) {
    let digits = text.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    })
}
