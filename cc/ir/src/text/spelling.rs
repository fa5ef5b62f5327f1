//! The words and literals that the printer and the parser share.

use std::fmt::{self, Write};

use zsim_isa::{File, Reach, Register, Scalar, Shape, Type};

use crate::debug::Encoding;
use crate::{DataModel, Hint, Inlining, Linkage, MemoryUse, Op, Series};

/// The words for the values of one enumeration. A default value has none.
pub(super) type Words<T> = &'static [(&'static str, T)];

pub(super) const LINKAGES: Words<Linkage> = &[
    ("internal", Linkage::Internal),
    ("weak", Linkage::Weak),
    ("common", Linkage::Common),
    ("inline_only", Linkage::InlineOnly),
];
pub(super) const MEMORY_USES: Words<MemoryUse> = &[("no_memory", MemoryUse::None), ("only_reads", MemoryUse::Reads)];
pub(super) const INLININGS: Words<Inlining> =
    &[("inline", Inlining::Hinted), ("always_inline", Inlining::Always), ("noinline", Inlining::Never)];
pub(super) const SERIES: Words<Series> =
    &[("blocks", Series::Blocks), ("inlined_calls", Series::InlinedCalls), ("variadic_calls", Series::VariadicCalls)];
pub(super) const HINTS: Words<Hint> =
    &[("likely", Hint::Likely), ("unlikely", Hint::Unlikely), ("counted", Hint::Counted)];
pub(super) const REACHES: Words<Reach> = &[("near", Reach::Bank), ("for_memory", Reach::Memory)];
pub(super) const FILES: Words<File> = &[
    ("general", File::General),
    ("index", File::Index),
    ("modify", File::Modify),
    ("predicate", File::Predicate),
    ("vector", File::Vector),
    ("link", File::Link),
    ("carry_bit", File::Carry),
    ("further0", File::Further(0)),
    ("further1", File::Further(1)),
    ("further2", File::Further(2)),
    ("further3", File::Further(3)),
];
pub(super) const ENCODINGS: Words<Encoding> = &[
    ("bool", Encoding::Bool),
    ("signed", Encoding::Signed),
    ("unsigned", Encoding::Unsigned),
    ("signed_char", Encoding::SignedChar),
    ("unsigned_char", Encoding::UnsignedChar),
    ("float", Encoding::Float),
    ("complex", Encoding::Complex),
];

/// A space and the value's word, if it has one.
pub(super) fn write_word<T: PartialEq>(out: &mut String, words: Words<T>, value: T) -> fmt::Result {
    words.iter().find(|(_, known)| *known == value).map_or(Ok(()), |(word, _)| write!(out, " {word}"))
}

pub(super) fn write_flag(out: &mut String, word: &str, present: bool) -> fmt::Result {
    if present { write!(out, " {word}") } else { Ok(()) }
}

/// Writes the items with commas between them.
pub(super) fn write_list<T>(
    out: &mut String,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut String, T) -> fmt::Result,
) -> fmt::Result {
    for (position, item) in items.into_iter().enumerate() {
        out.push_str(if position == 0 { "" } else { ", " });
        write(out, item)?;
    }
    Ok(())
}

/// Bytes in quotes, with `\XX` for all but plain ASCII.
pub(super) struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02x}")?,
            }
        }
        f.write_char('"')
    }
}

pub(super) fn quoted(text: &str) -> Quoted<'_> {
    Quoted(text.as_bytes())
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

pub(super) fn register_named(name: &str) -> Option<Register> {
    let number = name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0);
    File::ALL.into_iter().map(|file| Register::new(file, number)).find(|register| register.to_string() == name)
}

/// Integers print as signed numbers, and floats that are not finite as their bits.
pub(super) fn write_constant(out: &mut String, ty: Type, bits: u128) -> fmt::Result {
    match ty.lane {
        Scalar::Int(width) if width > 1 => write!(out, "{}", zsim_isa::signed(bits, width.into())),
        Scalar::Int(_) | Scalar::Ptr(_) => write!(out, "{bits}"),
        Scalar::F32 if f32::from_bits(bits as u32).is_finite() => write!(out, "{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 if f64::from_bits(bits as u64).is_finite() => write!(out, "{:?}", f64::from_bits(bits as u64)),
        Scalar::F32 | Scalar::F64 => write!(out, "{bits:#x}"),
    }
}

/// The bits of a literal, if it fits the type as a signed or an unsigned number.
pub(super) fn constant_bits(text: &str, ty: Type, model: DataModel) -> Option<u128> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let magnitude = match (digits.strip_prefix("0x"), ty.lane) {
        (Some(hex), _) => u128::from_str_radix(hex, 16).ok()?,
        (None, Scalar::F32) => return Some(text.parse::<f32>().ok()?.to_bits().into()),
        (None, Scalar::F64) => return Some(text.parse::<f64>().ok()?.to_bits().into()),
        (None, _) => digits.parse().ok()?,
    };
    let mask = zsim_isa::mask(model.bits(ty));
    match negative {
        true => (magnitude <= mask / 2 + 1).then_some(magnitude.wrapping_neg() & mask),
        false => (magnitude <= mask).then_some(magnitude),
    }
}

/// The types that an operation's operands have unless they say otherwise, given the type after its name.
pub(super) fn operand_types(op: Op, written: Type, model: DataModel) -> [Type; 3] {
    match op.shape() {
        Shape::Carry => [written, written, Type::BOOL.with_lanes(written.lanes)],
        Shape::Select => [Type::BOOL, written, written],
        Shape::Splat => [written.lane_type(); 3],
        Shape::Extract => [written, model.word(), model.word()],
        Shape::Insert => [written, written.lane_type(), model.word()],
        _ => [written; 3],
    }
}

/// Whether the type after the operation's name is its first operand's, rather than its result's.
pub(super) fn writes_operand_type(op: Op) -> bool {
    op.is_compare() || matches!(op.shape(), Shape::Carry | Shape::Convert | Shape::Extract)
}
