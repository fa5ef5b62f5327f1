//! Integer and floating constants (C17 6.4.4.1 and 6.4.4.2, with C23's additions and GNU C's `i`).

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round};
use zsim_diag::Span;
use zsim_preprocess::Name;
use zsim_preprocess::literal::{self, Integer, TOO_LARGE, digits};

use super::Checker;
use crate::tree::ExprId;
use crate::types::Ty;
use crate::{Standard, warning};

/// Each signed type and its unsigned partner, by rank.
const CANDIDATES: [[Ty; 2]; 3] =
    [[Ty::INT, Ty::UNSIGNED], [Ty::LONG, Ty::UNSIGNED_LONG], [Ty::LONG_LONG, Ty::UNSIGNED_LONG_LONG]];

/// The length of the floating constant at the start of `text`, if it has a fraction or an exponent.
fn float_length(text: &str, radix: u32) -> Option<Result<usize, &'static str>> {
    let whole = digits(text, radix);
    let mantissa = text[whole..].strip_prefix('.').map_or(whole, |fraction| whole + 1 + digits(fraction, radix));
    let Some(exponent) = text[mantissa..].strip_prefix(if radix == 16 { ['p', 'P'] } else { ['e', 'E'] }) else {
        let result = if radix == 16 { Err("a hexadecimal floating constant needs an exponent") } else { Ok(mantissa) };
        return (mantissa > whole).then_some(result);
    };
    let sign = usize::from(exponent.starts_with(['+', '-']));
    let count = digits(&exponent[sign..], 10);
    Some(if count == 0 { Err("the exponent has no digits") } else { Ok(mantissa + 1 + sign + count) })
}

fn hexadecimal_float<F: Float>(text: &str) -> Option<u128> {
    Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits())
}

impl Checker<'_> {
    pub fn number_literal(&mut self, spelling: Name, span: Span) -> ExprId {
        let bytes = self.names.bytes(spelling);
        if bytes.len() < 5 && (bytes[0] != b'0' || bytes.len() == 1) && bytes.iter().all(u8::is_ascii_digit) {
            let value = bytes.iter().fold(0, |value, digit| 10 * value + u128::from(digit - b'0'));
            return self.constant(Ty::INT, value, span);
        }
        let mut text = self.text(spelling);
        if text.contains('\'') {
            text = text.replace('\'', "").into();
        }
        self.read_number(&text, span).unwrap_or_else(|message| self.fail(span, message))
    }

    fn read_number(&mut self, text: &str, span: Span) -> Result<ExprId, String> {
        let (radix, rest) = literal::radix(text);
        let float = float_length(rest, radix).filter(|_| radix != 2).transpose()?;
        let (body, written) = rest.split_at(float.unwrap_or_else(|| digits(rest, radix)));
        let plain = written.strip_prefix(['i', 'I', 'j', 'J']).or_else(|| written.strip_suffix(['i', 'I', 'j', 'J']));
        let suffix = plain.unwrap_or(written);
        let value = match float {
            Some(_) => self.read_float(&text[..text.len() - written.len()], radix == 16, suffix, span),
            None => Integer::read(radix, body, suffix)?.map(|integer| self.typed_integer(integer, span)).transpose()?,
        };
        let kind = if float.is_some() { "floating" } else { "integer" };
        let value = value.ok_or_else(|| format!("invalid suffix '{written}' on {kind} constant"))?;
        match (float, radix) {
            (Some(_), 16) => self.requires(Standard::C99, span, "a hexadecimal floating constant"),
            (Some(_), _) if suffix.is_empty() => {
                self.warn_user(warning::UNSUFFIXED_FLOATS, span, "floating constant without a suffix")
            }
            (None, 2) => self.requires(Standard::C23, span, "a binary constant"),
            (None, _) if suffix.to_ascii_lowercase().contains("ll") && self.is_written(span) => {
                self.requires_c99_under(warning::LONG_LONG, span, "'long long'");
            }
            _ => {}
        }
        if plain.is_none() {
            return Ok(value);
        }
        self.extension(span, "an imaginary constant");
        let zero = self.constant(self.ty(value), 0, span);
        Ok(self.complex(zero, value))
    }

    fn read_float(&mut self, body: &str, is_hexadecimal: bool, suffix: &str, span: Span) -> Option<ExprId> {
        let ty = match suffix {
            "" if self.options.single_precision_constants => Ty::FLOAT,
            "" | "f64" | "F64" => Ty::DOUBLE,
            "f" | "F" | "f32" | "F32" => Ty::FLOAT,
            "l" | "L" => Ty::LONG_DOUBLE,
            _ => return None,
        };
        let bits = match (is_hexadecimal, ty == Ty::FLOAT) {
            (true, true) => hexadecimal_float::<Single>(body)?,
            (true, false) => hexadecimal_float::<Double>(body)?,
            (false, true) => body.parse::<f32>().ok()?.to_bits().into(),
            (false, false) => body.parse::<f64>().ok()?.to_bits().into(),
        };
        if bits == if ty == Ty::FLOAT { Single::INFINITY.to_bits() } else { Double::INFINITY.to_bits() } {
            self.warn(warning::OVERFLOW, span, format!("floating constant exceeds the range of {}", self.quote(ty)));
        }
        Some(self.constant(ty, bits, span))
    }

    fn typed_integer(&mut self, integer: Integer, span: Span) -> Result<ExprId, &'static str> {
        let Integer { value, is_decimal, is_unsigned, longs } = integer;
        let Some(least) = longs else {
            let bits = (128 - value.leading_zeros()).max(1) + u32::from(!is_unsigned);
            let ty = (bits <= 128).then(|| self.types.precise(bits, !is_unsigned)).ok_or(TOO_LARGE)?;
            return Ok(self.constant(ty, value, span));
        };
        let signs = usize::from(is_unsigned)..=usize::from(is_unsigned || !is_decimal);
        let mut candidates = CANDIDATES[least..].iter().flat_map(|pair| &pair[signs.clone()]);
        let ty = match candidates.find(|&&ty| self.types.integer(ty).is_some_and(|integer| value <= integer.max())) {
            Some(&ty) => ty,
            None if value <= u64::MAX.into() => {
                self.warn(warning::OVERFLOW, span, "integer constant is so large that it is unsigned");
                Ty::UNSIGNED_LONG_LONG
            }
            None => return Err(TOO_LARGE),
        };
        Ok(self.constant(ty, value, span))
    }
}
