//! Character constants and string literals (C17 6.4.4.4 and 6.4.5).

use zsim_diag::Span;
use zsim_preprocess::Token;
use zsim_preprocess::literal::{Flaw, Units, split};

use super::Checker;
use crate::tree::{Definition, ExprId, ExprKind, Image, Object, ObjectId, Storage};
use crate::types::{Length, Qualifiers, Ty};
use crate::{Standard, warning};

fn has_gnu_escape(literal: &[u8]) -> bool {
    let mut bytes = literal.iter();
    while bytes.any(|&byte| byte == b'\\') {
        if matches!(bytes.next(), Some(b'e' | b'E')) {
            return true;
        }
    }
    false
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

    fn decode(&mut self, tokens: &[Token], unit: Ty) -> Units {
        let mut units = Units::new(self.types.bytes(unit) as usize);
        for token in tokens {
            units.decode(self.names.bytes(token.name));
            if self.wants(warning::PEDANTIC) && has_gnu_escape(self.names.bytes(token.name)) {
                self.extension(token.span, "the escape sequence '\\e'");
            }
            for flaw in units.flaws.drain(..) {
                match flaw {
                    Flaw::Invalid(message) => self.error(token.span, message),
                    Flaw::Unknown(letter) => {
                        let message = format!("unknown escape sequence '\\{}'", letter.escape_ascii());
                        self.warn(warning::UNKNOWN_ESCAPE, token.span, message);
                    }
                    Flaw::OutOfRange => self.warn(warning::OVERFLOW, token.span, "escape sequence out of range"),
                }
            }
        }
        units
    }

    pub fn character_literal(&mut self, token: Token) -> ExprId {
        let (prefix, _) = split(self.names.bytes(token.name));
        let unit = if prefix == b"u8" { Ty::UNSIGNED_CHAR } else { self.unit_type(prefix) };
        let units = self.decode(&[token], unit);
        if units.count() > 1 {
            self.warn(warning::MULTICHAR, token.span, "multi-character character constant");
        }
        let (ty, value) = match prefix {
            b"" => (Ty::INT, units.plain_value(self.types.is_signed(Ty::CHAR)).map(|value| value as u128)),
            _ => (unit, units.last().map(u128::from)),
        };
        match value {
            Some(value) => self.constant(ty, value, token.span),
            None => self.fail(token.span, "empty character constant"),
        }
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
        let mut units = self.decode(tokens, unit);
        self.report_long_string(units.count(), span);
        units.push(0);
        if units.bytes.len() > self.types.max_size() as usize {
            return self.fail(span, "string literal is larger than this machine's largest object");
        }
        // As in gcc, this flag changes the type, and the usual rules then do the warning.
        let is_const = self.wants(warning::WRITE_STRINGS) && self.sink.policy().enables(warning::WRITE_STRINGS);
        self.literal_array(if is_const { unit.with(Qualifiers::CONST) } else { unit }, units.bytes, span)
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
