//! Checks the arguments of `printf`, `scanf` and their kin against a literal format.

use zsim_diag::Span;

use super::Checker;
use crate::tree::{Attribute, ExprId, ExprKind, FormatStyle, ObjectId};
use crate::types::{Qualifiers, Rank, Ty};
use crate::warning;

/// One conversion of a format.
#[derive(Default)]
struct Conversion<'f> {
    text: &'f [u8],
    /// How many of the width and the precision are `*`. In `scanf`, one means that nothing is assigned.
    stars: usize,
    length: &'f [u8],
    /// `None` if the format ends first.
    letter: Option<u8>,
}

/// Reads the conversion at the start of `format`, which begins with `%`.
fn conversion(format: &[u8], style: FormatStyle) -> Conversion<'_> {
    let skip = |from: usize, set: &[u8]| from + format[from..].iter().take_while(|byte| set.contains(byte)).count();
    let options = skip(1, b"-+ #'0123456789.*");
    let letter = skip(options, b"hlLqjzt");
    let mut end = format.len().min(letter + 1);
    if style == FormatStyle::Scan && format.get(letter) == Some(&b'[') {
        let first = end + usize::from(format.get(end) == Some(&b'^')) + 1;
        end = format.iter().skip(first).position(|&byte| byte == b']').map_or(format.len(), |at| first + at + 1);
    }
    let stars = format[..options].iter().filter(|&&byte| byte == b'*').count();
    Conversion { text: &format[..end], stars, length: &format[options..letter], letter: format.get(letter).copied() }
}

impl Checker<'_> {
    /// `written` are the arguments as the program has them, and `values` as they are passed.
    pub(super) fn check_format(&mut self, function: ObjectId, written: &[ExprId], values: &[ExprId]) -> Option<()> {
        let (style, string, first) =
            self.objects[function].attributes.iter().find_map(|attribute| match *attribute {
                Attribute::Format { style, string, first } => Some((style, string as usize, first as usize)),
                _ => None,
            })?;
        let literal = *values.get(string.checked_sub(1)?)?;
        if first > 0 && !self.is_fixed_format(literal) {
            let is_alone = values.len() < first;
            let kind = if is_alone && self.wants(warning::FORMAT_SECURITY) {
                warning::FORMAT_SECURITY
            } else {
                warning::FORMAT_NONLITERAL
            };
            self.warn_user(kind, self.span(literal), "the format is not a string literal, and cannot be checked");
        }
        let literal = self.untranslated(literal);
        let (format, span) = (self.string_bytes(literal)?.to_vec(), self.span(literal));
        if format.is_empty() {
            self.warn_user(warning::FORMAT_ZERO_LENGTH, span, "the format is empty");
        }
        let mut arguments = written.iter().copied().zip(values.iter().copied()).skip(first.checked_sub(1)?);
        let mut rest = &format[..];
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            let conversion = conversion(&rest[start..], style);
            rest = &rest[start + conversion.text.len()..];
            let text = String::from_utf8_lossy(conversion.text);
            for wanted in self.expected_types(&conversion, style, span)? {
                let Some((written, value)) = arguments.next() else {
                    self.warn(
                        warning::FORMAT,
                        span,
                        format!(
                            "format '{text}' expects an argument of type {}, but there is none",
                            self.quote(wanted)
                        ),
                    );
                    return None;
                };
                if !self.satisfies(written, self.ty(value), wanted) {
                    let found = if self.types.is_arithmetic(self.ty(written)) { written } else { value };
                    let (wanted, found) = (self.quote(wanted), self.quote(self.ty(found).unqualified()));
                    let message = format!("format '{text}' expects type {wanted}, but the argument has type {found}");
                    self.warn(warning::FORMAT, self.span(written), message);
                } else if self.types.is_integer(wanted)
                    && self.types.is_signed(wanted) != self.types.is_signed(self.ty(value))
                    && self.types.bits(self.ty(written)) >= self.types.bits(wanted)
                {
                    let message =
                        format!("format '{text}' expects type {}, which has the other sign", self.quote(wanted));
                    self.warn_user(warning::FORMAT_SIGNEDNESS, self.span(written), message);
                }
            }
        }
        let (extra, _) = arguments.next()?;
        self.warn(warning::FORMAT_EXTRA_ARGUMENTS, self.span(extra), "argument is not used by the format");
        None
    }

    /// The format that a call to a function with the attribute `format_arg` translates, or else the value itself.
    fn untranslated(&self, format: ExprId) -> ExprId {
        let call = if let ExprKind::Retype(inner) = *self.kind(format) { inner } else { format };
        let ExprKind::Call(callee, ref arguments) = *self.kind(call) else { return format };
        let position = self.callee(callee).and_then(|function| {
            self.objects[function].attributes.iter().find_map(|attribute| match *attribute {
                Attribute::FormatArgument(position) => (position as usize).checked_sub(1),
                _ => None,
            })
        });
        position.and_then(|position| arguments.get(position).copied()).unwrap_or(format)
    }

    /// Whether a format is text that is known when compiling, or a choice between such texts.
    fn is_fixed_format(&self, format: ExprId) -> bool {
        let format = self.untranslated(format);
        match *self.kind(format) {
            ExprKind::Constant(_) => true,
            ExprKind::Conditional(_, then, otherwise) => self.is_fixed_format(then) && self.is_fixed_format(otherwise),
            ExprKind::Retype(inner) | ExprKind::PointerAdd(inner, _) => self.is_fixed_format(inner),
            ExprKind::AddressOf(place) | ExprKind::Load(place) => {
                self.as_string(place).is_some() || (self.ty(place).is(Qualifiers::CONST) && self.root(place).is_some())
            }
            _ => false,
        }
    }

    /// The types of the arguments that a conversion takes. `None` ends the check.
    fn expected_types(&mut self, conversion: &Conversion, style: FormatStyle, span: Span) -> Option<Vec<Ty>> {
        let is_scan = style == FormatStyle::Scan;
        let integer = match conversion.length {
            b"" => Some(Ty::INT),
            b"hh" => Some(Ty::SIGNED_CHAR),
            b"h" => Some(Ty::SHORT),
            b"l" => Some(Ty::LONG),
            b"ll" | b"q" | b"L" | b"j" => Some(Ty::LONG_LONG),
            b"z" | b"t" => Some(self.types.ptrdiff_type()),
            _ => None,
        };
        let character = if conversion.length == b"l" { self.types.wide_char_type() } else { Ty::CHAR };
        let value = match (conversion.letter, conversion.length) {
            (Some(b'%'), _) => return Some(Vec::new()),
            (Some(b'm'), b"") if !is_scan => return Some(Vec::new()),
            // Numbered arguments are not checked.
            (Some(b'$'), _) => return None,
            (Some(b'd' | b'i' | b'n'), _) => integer,
            (Some(b'u' | b'o' | b'x' | b'X' | b'b' | b'B'), _) => integer.map(|ty| self.types.with_sign(ty, false)),
            (Some(b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G'), length) => match length {
                b"" if is_scan => Some(Ty::FLOAT),
                b"" | b"l" => Some(Ty::DOUBLE),
                b"L" => Some(Ty::LONG_DOUBLE),
                _ => None,
            },
            (Some(b'c' | b's'), b"" | b"l") => Some(character),
            (Some(b'['), b"" | b"l") if is_scan => Some(character),
            (Some(b'p'), b"") => Some(Ty::VOID_POINTER),
            _ => None,
        };
        let Some(value) = value else {
            let text = String::from_utf8_lossy(conversion.text);
            self.warn(warning::FORMAT, span, format!("invalid conversion '{}' in format", text.escape_debug()));
            return None;
        };
        let ty = match conversion.letter {
            _ if is_scan && conversion.stars > 0 => return Some(Vec::new()),
            Some(b's') if !is_scan => self.types.pointer(value.with(Qualifiers::CONST)),
            letter if is_scan || letter == Some(b'n') => self.types.pointer(value),
            _ => self.types.promoted(value, None),
        };
        Some(std::iter::repeat_n(Ty::INT, conversion.stars).chain([ty]).collect())
    }

    /// Differences of sign are let by, as gcc does.
    fn satisfies(&self, written: ExprId, passed: Ty, wanted: Ty) -> bool {
        let types = &self.types;
        let class = |ty| types.integer(ty).map(|integer| (integer.rank.max(Rank::Char), integer.bits));
        let agree =
            |a: Ty, b: Ty| if types.is_integer(a) { class(a) == class(b) } else { types.compatible_unqualified(a, b) };
        match (types.pointee(passed), types.pointee(wanted)) {
            (_, Some(target)) if types.is_void(target) => types.is_pointer(passed),
            (Some(source), Some(target)) => {
                (agree(source, target) || (types.is_void(source) && types.is_pointer(target)))
                    && (target.is(Qualifiers::CONST) || !source.is(Qualifiers::CONST))
            }
            _ => {
                agree(passed, wanted)
                    || (self.bit_width(written).is_some() && types.value_type(passed) == types.value_type(wanted))
            }
        }
    }
}
