//! Values as text, in gdb's notation.

use zsim_asm::parcel_at;
use zsim_debuginfo::{Encoding, TypeInfo};
use zsim_isa::mask;
use zsim_sim::Simulator;

use super::{Number, Place, Type, Unreadable, Value, extend, from_bytes, read_memory};
use crate::program::Program;

/// How many elements of one array, or characters of one string, are shown.
const MAX_ELEMENTS: usize = 200;
/// How many parts of one value are looked at.
const MAX_PARTS: u32 = 20_000;
const MAX_DEPTH: u32 = 20;
/// A run of this many equal elements is shown once.
const FEWEST_REPEATS: u32 = 10;

/// How to show the scalars in a value. As in gdb, the formats from `Hex` to `Binary` show a float's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// As its type suggests.
    #[default]
    Natural,
    Hex,
    PaddedHex,
    Signed,
    Unsigned,
    Octal,
    Binary,
    Character,
    Address,
    /// An integer of the size of a `float` or a `double` is taken for one's bits.
    Float,
}

/// Shows one value.
pub struct Printer<'a> {
    program: &'a Program,
    simulator: &'a Simulator,
    format: Format,
    parts_left: u32,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, simulator: &'a Simulator, format: Format) -> Printer<'a> {
        Printer { program, simulator, format, parts_left: MAX_PARTS }
    }

    pub fn show(mut self, value: &Value) -> String {
        self.nested(value, 0)
    }

    fn nested(&mut self, value: &Value, depth: u32) -> String {
        self.parts_left = self.parts_left.saturating_sub(1);
        match self.readable(value, depth) {
            Ok(text) => text,
            Err(Unreadable::OptimisedOut) => "<optimised out>".to_owned(),
            Err(cause) => format!("<{cause}>"),
        }
    }

    fn readable(&mut self, value: &Value, depth: u32) -> Result<String, Unreadable> {
        if value.is_optimised_out() {
            return Err(Unreadable::OptimisedOut);
        }
        let is_spent = depth == MAX_DEPTH || self.parts_left == 0;
        Ok(match (value.ty.underlying(), &value.place) {
            (None, _) => "void".to_owned(),
            (Some(TypeInfo::Record { .. } | TypeInfo::Array { .. }), _) if is_spent => "{...}".to_owned(),
            (Some(TypeInfo::Record { bytes: None, .. }), _) => "<incomplete type>".to_owned(),
            (Some(TypeInfo::Record { .. }), _) => self.record(value, depth),
            (Some(TypeInfo::Array { element, length: None | Some(0), .. }), &Place::Memory { space, address }) => {
                self.pointer(element, space, address)
            }
            (Some(TypeInfo::Array { element, length, .. }), _) => {
                self.array(value, element, length.unwrap_or(0), depth)
            }
            (Some(TypeInfo::Function { .. }), &Place::Memory { address, .. }) => self.pointer(&value.ty, 0, address),
            (Some(&TypeInfo::Base { encoding: Encoding::Complex, bytes, .. }), _) => {
                let half = Type::float(value.ty.model(), bytes / 2);
                let [real, imaginary] = [0, 1].map(|index| self.nested(&value.element(&half, index), depth));
                format!("{real} + {imaginary}i")
            }
            _ => self.scalar(value)?,
        })
    }

    fn record(&mut self, record: &Value, depth: u32) -> String {
        let mut shown = Vec::new();
        for member in record.ty.members() {
            match (&member.name, member.bits) {
                (Some(name), _) => shown.push(format!("{name} = {}", self.nested(&record.member(member), depth + 1))),
                (None, None) => shown.push(self.nested(&record.member(member), depth + 1)),
                // A bit-field without a name is only padding.
                (None, Some(_)) => {}
            }
        }
        format!("{{{}}}", shown.join(", "))
    }

    fn array(&mut self, array: &Value, element: &Type, length: u32, depth: u32) -> String {
        if element.is_character()
            && self.format == Format::Natural
            && let Ok(bytes) = array.read(self.simulator)
        {
            let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            let shown = end.min(MAX_ELEMENTS);
            return quote(&bytes[..shown], '"') + if shown < end { "..." } else { "" };
        }

        let simulator = self.simulator;
        let bytes_at = |index: u32| array.element(element, index).read(simulator).ok();
        let mut shown = Vec::new();
        let mut index = 0;
        while index < length && shown.len() < MAX_ELEMENTS && self.parts_left > 0 {
            let bytes = bytes_at(index);
            let run =
                1 + (index + 1..length).take_while(|&other| bytes.is_some() && bytes_at(other) == bytes).count() as u32;
            let text = self.nested(&array.element(element, index), depth + 1);
            if run < FEWEST_REPEATS {
                shown.push(text);
                index += 1;
            } else {
                shown.push(format!("{text} <repeats {run} times>"));
                index += run;
            }
        }
        format!("{{{}{}}}", shown.join(", "), if index < length { "..." } else { "" })
    }

    fn scalar(&self, value: &Value) -> Result<String, Unreadable> {
        let raw = from_bytes(&value.read(self.simulator)?);
        let number = value.number_from(raw);
        let width = value.ty.integral().map_or(8 * value.ty.bytes(), |(bits, _)| bits);
        let bits = match number {
            Number::Integer(integer) => integer as u128 & mask(width),
            Number::Float(_) => raw,
        };
        Ok(match self.format {
            Format::Hex => format!("{bits:#x}"),
            Format::PaddedHex => format!("0x{bits:0digits$x}", digits = width.div_ceil(4) as usize),
            Format::Octal if bits == 0 => "0".to_owned(),
            Format::Octal => format!("0{bits:o}"),
            Format::Binary => format!("{bits:b}"),
            Format::Unsigned => bits.to_string(),
            Format::Signed => extend(bits, width, true).to_string(),
            Format::Character => character(number.integer() as i8),
            Format::Address if value.ty.encoding() == Some(Encoding::CodeAddress) => self.code_address(bits as u32),
            Format::Address => {
                let address = number.integer() as u128 & mask(width);
                self.pointer(&Type::void(value.ty.model()), 0, address as u32)
            }
            Format::Float | Format::Natural if self.format == Format::Float || value.ty.is_float() => match width {
                32 => real_text(f32::from_bits(bits as u32)),
                64 => real_text(f64::from_bits(bits as u64)),
                _ => number.integer().to_string(),
            },
            Format::Float | Format::Natural => self.natural(&value.ty, number.integer(), bits, width),
        })
    }

    /// A whole number, which has so many bits, as its type suggests.
    fn natural(&self, ty: &Type, integer: i128, bits: u128, width: u32) -> String {
        if let Some((target, space)) = ty.pointee() {
            return self.pointer(&target, space, bits as u32);
        }
        match ty.underlying() {
            Some(TypeInfo::Base { encoding: Encoding::CodeAddress, .. }) => self.code_address(bits as u32),
            Some(TypeInfo::Base { encoding: Encoding::Bool, .. }) if bits < 2 => (bits == 1).to_string(),
            Some(TypeInfo::Enum { values, .. }) => {
                let named = values.iter().find(|&&(_, value)| value as u128 & mask(width) == bits);
                named.map_or_else(|| integer.to_string(), |(name, _)| name.to_string())
            }
            _ if ty.is_character() => format!("{integer} {}", quote(&[integer as u8], '\'')),
            _ => integer.to_string(),
        }
    }

    fn code_address(&self, address: u32) -> String {
        format!("{address:#x} {}", self.program.code_label(parcel_at(address))).trim_end().to_owned()
    }

    fn pointer(&self, target: &Type, space: u8, address: u32) -> String {
        let mut words = vec![format!("{address:#x}")];
        match target.is_function() {
            true => words.extend(Some(self.program.code_label(address)).filter(|label| !label.is_empty())),
            false => words.extend(self.program.data_label(space, address)),
        }
        if target.is_character() && address != 0 {
            words.push(self.string(space, address).0);
        }
        words.join(" ")
    }

    /// The string at an address, and how many bytes that shows.
    pub fn string(&self, space: u8, address: u32) -> (String, u32) {
        let mut text = Vec::new();
        for offset in 0..MAX_ELEMENTS as u32 {
            match read_memory(self.simulator, space, address.wrapping_add(offset), 1).as_deref() {
                Ok([0]) => return (quote(&text, '"'), offset + 1),
                Ok(byte) => text.extend(byte),
                Err(cause) if text.is_empty() => return (format!("<{cause}>"), 1),
                Err(_) => break,
            }
        }
        (quote(&text, '"') + "...", text.len() as u32)
    }
}

fn character(code: i8) -> String {
    format!("{code} {}", quote(&[code as u8], '\''))
}

/// The shortest digits that give the number back.
fn real_text(real: impl std::fmt::Debug) -> String {
    format!("{real:?}").trim_end_matches(".0").to_lowercase()
}

/// As a C literal.
fn quote(bytes: &[u8], mark: char) -> String {
    let octal = |byte: &u8| format!("\\{byte:03o}");
    let mut text = String::from(mark);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\n' | '\t' | '\r' | '\\' => text.extend(character.escape_default()),
                _ if character == mark => text.extend(['\\', mark]),
                _ if character.is_control() => text.extend(character.to_string().as_bytes().iter().map(octal)),
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().map(octal));
    }
    text.push(mark);
    text
}
