//! Character constants and string literals (C17 6.4.4.4 and 6.4.5).
//!
//! Narrow literals keep the source's bytes. Wide ones read them as UTF-8 or, where that fails, as Latin-1.

use zsim_diag::Span;
use zsim_isa::{mask, signed};
use zsim_preprocess::Token;

use super::Checker;
use crate::tree::{Definition, ExprId, ExprKind, Image, Object, ObjectId, Storage};
use crate::types::{Length, Qualifiers, Ty};
use crate::{Standard, warning};

/// A literal's prefix, and what is between its quotes.
fn split(spelling: &[u8]) -> (&[u8], &[u8]) {
    let quote = spelling.iter().position(|byte| matches!(byte, b'"' | b'\'')).unwrap_or(0);
    (&spelling[..quote], spelling.get(quote + 1..spelling.len().saturating_sub(1)).unwrap_or(&[]))
}

/// Code units of one width, as little-endian bytes.
struct Units {
    width: usize,
    bytes: Vec<u8>,
}

impl Units {
    fn push(&mut self, unit: u32) {
        self.bytes.extend_from_slice(&unit.to_le_bytes()[..self.width]);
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
            chunk
                .valid()
                .chars()
                .chain(chunk.invalid().iter().map(|&byte| byte.into()))
                .for_each(|c| self.push_char(c));
        }
    }
}

/// The value of at most `limit` digits, which saturates, and how many there were.
fn read_digits(text: &[u8], radix: u32, limit: usize) -> (u64, usize) {
    let digits = text.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    })
}

impl Checker<'_> {
    fn unit_type(&mut self, prefix: &[u8]) -> Ty {
        match prefix {
            b"L" => self.types.wide_char_type(),
            b"u" => Ty::UNSIGNED_SHORT,
            b"U" => self.types.exact(32, false),
            b"u8" if self.options.standard >= Standard::C23 => Ty::UNSIGNED_CHAR,
            _ => Ty::CHAR,
        }
    }

    fn decode(&mut self, token: Token, units: &mut Units) {
        let (_, mut rest) = split(self.names.bytes(token.name));
        while let Some(backslash) = rest.iter().position(|&byte| byte == b'\\') {
            units.push_source(&rest[..backslash]);
            rest = &rest[backslash + 1..];
            rest = &rest[self.decode_escape(rest, units, token.span)..];
        }
        units.push_source(rest);
    }

    /// Decodes what follows a backslash, and gives its length.
    fn decode_escape(&mut self, text: &[u8], units: &mut Units, span: Span) -> usize {
        let Some((&letter, rest)) = text.split_first() else { return 0 };
        let (value, length) = match letter {
            b'0'..=b'7' => read_digits(text, 8, 3),
            b'x' => {
                let (value, count) = read_digits(rest, 16, usize::MAX);
                if count == 0 {
                    self.error(span, "\\x used with no following hex digits");
                }
                (value, 1 + count)
            }
            b'u' | b'U' => {
                let wanted = if letter == b'u' { 4 } else { 8 };
                let (value, count) = read_digits(rest, 16, wanted);
                match char::from_u32(value as u32).filter(|_| count == wanted) {
                    Some(character) => units.push_char(character),
                    None => self.error(span, "invalid universal character name"),
                }
                return 1 + count;
            }
            _ => match b"abfnrtveE'\"?\\".iter().position(|&known| known == letter) {
                Some(index) => (b"\x07\x08\x0c\n\r\t\x0b\x1b\x1b'\"?\\"[index].into(), 1),
                None => {
                    self.warn(
                        warning::UNKNOWN_ESCAPE,
                        span,
                        format!("unknown escape sequence '\\{}'", letter.escape_ascii()),
                    );
                    return 0;
                }
            },
        };
        if u128::from(value) > mask(8 * units.width as u32) {
            self.warn(warning::OVERFLOW, span, "escape sequence out of range");
        }
        units.push(value as u32);
        length
    }

    pub fn character_literal(&mut self, token: Token) -> ExprId {
        let (prefix, _) = split(self.names.bytes(token.name));
        let unit = if prefix == b"u8" { Ty::UNSIGNED_CHAR } else { self.unit_type(prefix) };
        let mut units = Units { width: self.types.bytes(unit) as usize, bytes: Vec::new() };
        self.decode(token, &mut units);
        let Some(last) = units.bytes.rchunks(units.width).next() else {
            return self.fail(token.span, "empty character constant");
        };
        let mut value = last.iter().rfold(0, |value, &byte| value << 8 | u128::from(byte));
        if units.bytes.len() > units.width {
            self.warn(warning::MULTICHAR, token.span, "multi-character character constant");
            if prefix.is_empty() {
                value = units.bytes.iter().fold(0, |value, &byte| value << 8 | u128::from(byte));
            }
        } else if prefix.is_empty() && self.types.is_signed(Ty::CHAR) {
            value = signed(value, 8) as u128;
        }
        self.constant(if prefix.is_empty() { Ty::INT } else { unit }, value, token.span)
    }

    /// Adjacent string literals, at least one, as one array.
    pub fn string_literal(&mut self, tokens: &[Token]) -> ExprId {
        let span = tokens[0].span.to(tokens[tokens.len() - 1].span);
        let names = self.names;
        let mut prefixes =
            tokens.iter().map(|token| split(names.bytes(token.name)).0).filter(|prefix| !prefix.is_empty());
        let prefix = prefixes.next().unwrap_or(&[]);
        if prefixes.any(|other| other != prefix) {
            return self.fail(span, "cannot join string literals of different encodings");
        }
        let unit = self.unit_type(prefix);
        let mut units = Units { width: self.types.bytes(unit) as usize, bytes: Vec::new() };
        tokens.iter().for_each(|&token| self.decode(token, &mut units));
        units.push(0);
        if units.bytes.len() > self.types.max_size() as usize {
            return self.fail(span, "string literal is larger than this machine's largest object");
        }
        self.literal_array(unit, units.bytes, span)
    }

    fn literal_array(&mut self, unit: Ty, bytes: Vec<u8>, span: Span) -> ExprId {
        let ty = self.types.array(unit, Length::Fixed(bytes.len() as u32 / self.types.bytes(unit)));
        let id = self.literal(ty, Image { bytes, ..Image::default() }, span);
        self.object(id, span)
    }

    /// A read-only object without a name.
    pub(super) fn literal(&mut self, ty: Ty, image: Image, span: Span) -> ObjectId {
        let definition = Definition::Data(Box::new(image));
        self.objects.push(Object { definition, ..Object::new("", ty, span, Storage::Literal) })
    }

    /// `__func__`
    pub fn function_name(&mut self, span: Span) -> ExprId {
        let name = self.function.as_ref().map_or("", |function| &self.objects[function.object].name);
        self.literal_array(Ty::CHAR.with(Qualifiers::CONST), [name.as_bytes(), &[0]].concat(), span)
    }

    /// The literal that an expression is, or points to the start of.
    pub(super) fn as_string(&self, mut expr: ExprId) -> Option<ObjectId> {
        loop {
            expr = match *self.kind(expr) {
                ExprKind::Object(id) => return (self.objects[id].storage == Storage::Literal).then_some(id),
                ExprKind::AddressOf(inner) | ExprKind::Retype(inner) => inner,
                _ => return None,
            };
        }
    }

    /// The bytes of a narrow literal, up to its first zero.
    pub(super) fn string_bytes(&self, expr: ExprId) -> Option<&[u8]> {
        let object = &self.objects[self.as_string(expr)?];
        let image = object.image().filter(|_| self.types.bytes(self.types.innermost(object.ty)) == 1)?;
        image.bytes.split(|&byte| byte == 0).next()
    }

    pub fn string_text(&self, expr: ExprId) -> Option<String> {
        self.string_bytes(expr).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}
