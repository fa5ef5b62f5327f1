//! Values as text, in gdb's notation.

use std::cell::Cell;

use anyhow::{Result, bail};
use zsim_asm::parcel_at;
use zsim_isa::mask;
use zsim_sim::Simulator;

use super::{Kind, Number, OptimisedOut, Place, Type, Value, extend, from_bytes, read_memory};
use crate::program::Program;

/// How many elements of one array, or characters of one string, are shown.
const MAX_ELEMENTS: u32 = 200;
/// How many parts of one value are looked at.
const MAX_PARTS: u32 = 20_000;
const MAX_DEPTH: u32 = 20;
/// A run of this many equal elements is shown once.
const FEWEST_REPEATS: u32 = 10;

/// One of gdb's format letters, or none for the type's own form.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Format(pub Option<char>);

impl Format {
    pub fn named(letter: char) -> Result<Format> {
        if !"xzdutocfas".contains(letter) {
            bail!("'{letter}' is not a format; use x (hex), z (padded hex), d, u, o, t (binary), c, f, a or s");
        }
        Ok(Format(Some(letter).filter(|&letter| letter != 's')))
    }
}

pub struct Printer<'a, 's> {
    program: &'a Program<'a>,
    simulator: &'s Simulator,
    format: Format,
    parts_left: Cell<u32>,
}

impl<'a, 's> Printer<'a, 's> {
    pub fn new(program: &'a Program<'a>, simulator: &'s Simulator, format: Format) -> Printer<'a, 's> {
        Printer { program, simulator, format, parts_left: Cell::new(MAX_PARTS) }
    }

    pub fn show(&self, value: &Value) -> String {
        self.parts_left.set(MAX_PARTS);
        self.nested(value, 0)
    }

    /// As `show`, with the type of a pointer or a function, which its value does not tell.
    pub fn show_alone(&self, value: &Value) -> String {
        match value.ty.kind() {
            _ if self.format.0.is_some() || value.is_optimised_out() => self.show(value),
            Kind::Pointer { target, .. } if !target.is_character() => format!("({}) {}", value.ty, self.show(value)),
            Kind::Function { .. } => format!("{{{}}} {}", value.ty, self.show(value)),
            _ => self.show(value),
        }
    }

    /// As `show`, with `...` for a structure or an array.
    pub fn show_briefly(&self, value: &Value) -> String {
        match value.ty.kind() {
            Kind::Record(_) | Kind::Array { .. } => "...".to_owned(),
            _ => self.show(value),
        }
    }

    fn nested(&self, value: &Value, depth: u32) -> String {
        self.parts_left.set(self.parts_left.get().saturating_sub(1));
        match self.try_nested(value, depth) {
            Ok(text) => text,
            Err(error) if error.is::<OptimisedOut>() => "<optimised out>".to_owned(),
            Err(error) => format!("<{error}>"),
        }
    }

    fn try_nested(&self, value: &Value, depth: u32) -> Result<String> {
        if value.is_optimised_out() {
            return Err(OptimisedOut.into());
        }
        Ok(match (value.ty.kind(), &value.place) {
            (Kind::Void, _) => "void".to_owned(),
            (Kind::Record(_) | Kind::Array { .. }, _) if depth == MAX_DEPTH || self.parts_left.get() == 0 => {
                "{...}".to_owned()
            }
            (Kind::Record(record), _) if record.bytes.is_none() => "<incomplete type>".to_owned(),
            (Kind::Record(record), _) => {
                let members = self.program.dwarf.members(record);
                let shown = members.iter().filter(|it| it.name.is_some() || it.field.is_none()).map(|member| {
                    let name = member.name.as_ref().map(|name| format!("{name} = ")).unwrap_or_default();
                    name + &self.nested(&value.member(member), depth + 1)
                });
                format!("{{{}}}", shown.collect::<Vec<_>>().join(", "))
            }
            (Kind::Array { element, length: None | Some(0) }, &Place::Memory { space, address }) => {
                self.pointer(element, space, address)
            }
            (Kind::Array { element, length }, _) => self.array(value, element, length.unwrap_or(0), depth),
            (Kind::Function { .. }, &Place::Memory { address, .. }) => self.pointer(&value.ty, 0, address),
            (Kind::Complex { bytes, .. }, _) => {
                let half = |index: u32| self.nested(&value.part(Type::float(bytes / 2), index * bytes / 2), depth);
                format!("{} + {}i", half(0), half(1))
            }
            _ => self.scalar(value)?,
        })
    }

    fn array(&self, array: &Value, element: &Type, length: u32, depth: u32) -> String {
        if element.is_character()
            && self.format.0.is_none()
            && let Ok(bytes) = array.read(self.simulator)
        {
            let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            let shown = end.min(MAX_ELEMENTS as usize);
            return quote(&bytes[..shown], '"') + if shown < end { "..." } else { "" };
        }
        let part = |index: u32| array.part(element.clone(), index.wrapping_mul(element.bytes()));
        let (mut shown, mut index) = (Vec::new(), 0);
        while index < length && shown.len() < MAX_ELEMENTS as usize && self.parts_left.get() > 0 {
            let bytes = part(index).read(self.simulator).ok();
            let is_same = |&other: &u32| bytes.is_some() && part(other).read(self.simulator).ok() == bytes;
            let run = 1 + (index + 1..length).take_while(is_same).count() as u32;
            let text = self.nested(&part(index), depth + 1);
            shown.push(if run < FEWEST_REPEATS { text } else { format!("{text} <repeats {run} times>") });
            index += if run < FEWEST_REPEATS { 1 } else { run };
        }
        format!("{{{}{}}}", shown.join(", "), if index < length { "..." } else { "" })
    }

    fn scalar(&self, value: &Value) -> Result<String> {
        let number = value.number(self.simulator)?;
        let (integer, width) = (number.integer(), value.ty.integral().map_or(8 * value.ty.bytes(), |(bits, _)| bits));
        let bits = integer as u128 & mask(width);
        Ok(match (self.format.0, value.ty.kind(), number) {
            (None | Some('f'), Kind::Float { bytes: 4, .. }, Number::Float(real)) => real_text(real as f32),
            (None | Some('f'), _, Number::Float(real)) => real_text(real),
            (Some('x'), ..) => format!("{bits:#x}"),
            (Some('z'), ..) => format!("0x{bits:0digits$x}", digits = width.div_ceil(4) as usize),
            (Some('o'), ..) if bits != 0 => format!("0{bits:o}"),
            (Some('t'), ..) => format!("{bits:b}"),
            (Some('u'), ..) => bits.to_string(),
            (Some('d'), ..) => extend(bits, width, true).to_string(),
            (Some('c'), ..) => format!("{} {}", integer as i8, quote(&[integer as u8], '\'')),
            (None | Some('a'), Kind::CodeAddress, _) => {
                format!("{bits:#x} {}", self.program.code_label(parcel_at(bits as u32))).trim_end().to_owned()
            }
            (Some('a'), ..) => self.pointer(&Type::new(Kind::Void), 0, bits as u32),
            (None, Kind::Pointer { target, space, .. }, _) => self.pointer(target, *space, bits as u32),
            (None, Kind::Bool, _) if bits < 2 => (bits == 1).to_string(),
            (None, Kind::Enum { values, .. }, _) => {
                let named = values.iter().find(|&&(_, value)| value as u128 & mask(width) == bits);
                named.map_or_else(|| integer.to_string(), |(name, _)| name.clone())
            }
            (None, ..) if value.ty.is_character() => format!("{integer} {}", quote(&[integer as u8], '\'')),
            _ => integer.to_string(),
        })
    }

    fn pointer(&self, target: &Type, space: u8, address: u32) -> String {
        let label = match target.kind() {
            Kind::Function { .. } => Some(self.program.code_label(address)).filter(|label| !label.is_empty()),
            _ => self.program.data_label(space, address),
        };
        let text = (target.is_character() && address != 0).then(|| self.string(space, address).0);
        [format!("{address:#x}")].into_iter().chain(label).chain(text).collect::<Vec<_>>().join(" ")
    }

    /// The string at an address, and how many bytes that shows.
    pub fn string(&self, space: u8, address: u32) -> (String, u32) {
        let mut text = Vec::new();
        for offset in 0..MAX_ELEMENTS {
            match read_memory(self.simulator, space, address.wrapping_add(offset), 1).map(from_bytes) {
                Ok(0) => return (quote(&text, '"'), offset + 1),
                Ok(byte) => text.push(byte as u8),
                Err(error) if text.is_empty() => return (format!("<{error}>"), 1),
                Err(_) => break,
            }
        }
        (quote(&text, '"') + "...", text.len() as u32)
    }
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
