//! The layout of the values in a machine description.
//!
//! Numbers are LEB128. A list is its length and then its items. A string is the index of an earlier equal
//! string, or else the next index followed by its length and bytes. Operations go by name. Released files must
//! stay readable, so no type's layout may change, and an enumeration may only gain variants.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::RegionUse;
use crate::encoding::{Field, Pattern};
use crate::*;

#[derive(Default)]
pub(super) struct Writer<'a> {
    bytes: Vec<u8>,
    strings: FxHashMap<&'a str, usize>,
}

pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    strings: Vec<&'a str>,
}

impl<'a> Writer<'a> {
    pub fn bytes_of(value: &'a impl Serial) -> Vec<u8> {
        let mut writer = Writer::default();
        value.write(&mut writer);
        writer.finish()
    }

    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    /// A length, and that many bytes.
    pub fn block(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u128);
        self.bytes.extend(bytes);
    }

    pub fn number(&mut self, mut value: u128) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    pub fn string(&mut self, text: &'a str) {
        let next = self.strings.len();
        let index = *self.strings.entry(text).or_insert(next);
        self.number(index as u128);
        if index == next {
            self.block(text.as_bytes());
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Reader<'a> {
        Reader { bytes, strings: Vec::new() }
    }

    pub fn block(&mut self) -> Option<&'a [u8]> {
        let length: usize = self.number()?;
        self.bytes.split_off(..length)
    }

    pub fn number<T: TryFrom<u128>>(&mut self) -> Option<T> {
        let length = self.bytes.iter().take(19).position(|&byte| byte < 0x80)? + 1;
        let digits = self.bytes.split_off(..length)?;
        digits.iter().rfold(0, |value, &digit| value << 7 | u128::from(digit & 0x7f)).try_into().ok()
    }

    pub fn string(&mut self) -> Option<&'a str> {
        let index: usize = self.number()?;
        if index == self.strings.len() {
            let text = str::from_utf8(self.block()?).ok()?;
            self.strings.push(text);
        }
        self.strings.get(index).copied()
    }
}

pub(super) trait Serial: Sized {
    fn write<'a>(&'a self, writer: &mut Writer<'a>);
    fn read(reader: &mut Reader) -> Option<Self>;
}

/// Implements `Serial` from an expression for each direction.
macro_rules! serial {
    ($ty:ty, |$value:ident, $writer:ident| $write:expr, |$reader:ident| $read:expr) => {
        impl Serial for $ty {
            fn write<'a>(&'a self, $writer: &mut Writer<'a>) {
                let $value = self;
                $write
            }

            fn read($reader: &mut Reader) -> Option<Self> {
                $read
            }
        }
    };
}

macro_rules! numbers {
    ($($ty:ty)*) => { $(serial!($ty, |value, writer| writer.number((*value).into()), |reader| reader.number());)* };
}

/// Fields in order. Any others are stored elsewhere, and are read as those of `$rest`.
macro_rules! structure {
    ($ty:ident: $($field:ident)* $(, ..$rest:expr)?) => {
        serial!(
            $ty,
            |value, writer| { $(value.$field.write(writer);)* },
            |reader| Some($ty { $($field: Serial::read(reader)?,)* $(..$rest)? })
        );
    };
}

/// A tag, then the variant's fields.
macro_rules! variants {
    ($ty:ident: $($tag:literal $variant:ident $(($($item:ident),*))? $({$($field:ident),*})?),*) => {
        serial!(
            $ty,
            |value, writer| match value {
                $($ty::$variant $(($($item),*))? $({$($field),*})? => {
                    writer.number($tag);
                    $($($item.write(writer);)*)?
                    $($($field.write(writer);)*)?
                })*
            },
            |reader| match reader.number::<u8>()? {
                $($tag => {
                    $($(let $item = Serial::read(reader)?;)*)?
                    $($(let $field = Serial::read(reader)?;)*)?
                    Some($ty::$variant $(($($item),*))? $({$($field),*})?)
                })*
                _ => None,
            }
        );
    };
}

numbers!(u8 u16 u32 u64 u128);
serial!(bool, |value, writer| writer.number((*value).into()), |reader| Some(reader.number::<u8>()? != 0));
serial!(i64, |value, writer| writer.number(((value << 1 ^ value >> 63) as u64).into()), |reader| {
    reader.number::<u64>().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
});
serial!(String, |value, writer| writer.string(value), |reader| reader.string().map(str::to_owned));
serial!(Op, |value, writer| writer.string(value.name()), |reader| Op::named(reader.string()?));
serial!(FormId, |value, writer| value.0.write(writer), |reader| reader.number().map(FormId));
serial!(NodeId, |value, writer| value.0.write(writer), |reader| reader.number().map(NodeId));
serial!([NodeId; 3], |value, writer| value.iter().for_each(|id| id.write(writer)), |reader| {
    Some([Serial::read(reader)?, Serial::read(reader)?, Serial::read(reader)?])
});

variants!(Scalar: 0 Int(bits), 1 F32, 2 F64, 3 Ptr(space));
variants!(File: 0 General, 1 Index, 2 Modify, 3 Predicate, 4 Vector, 5 Link, 6 Carry, 7 System, 8 Further(number));
variants!(DeviceKind: 0 Timer, 1 Uart { cycles_per_byte, console }, 2 Samples { period, bits, channels }, 3 Gpio);
variants!(Reach: 0 Any, 1 Bank, 2 Memory);
variants!(Term: 0 Read(place), 1 Constant(value), 2 Apply(op, arguments), 3 HostCall { number, arguments });
variants!(OperandKind: 0 Register(spec), 1 Immediate { bits }, 2 Number { limit }, 3 Target);
variants!(AddressPiece: 0 Text(text), 1 Operand(position));

structure!(Type: lane lanes);
structure!(Node: term ty);
structure!(Meaning: nodes results);
structure!(Register: file number);
structure!(AddressSyntax: mode pieces);
structure!(RegisterSpec: file pair reach modifiers);
structure!(OperandSpec: name kind read written);
structure!(Region: name space origin bytes wait_states read_only sections, ..Region::default());
structure!(RegionUse: cached load_from keep);
structure!(FurtherFile: name prefix count bits);
structure!(CodeMemory: origin bytes);
structure!(Cache: bytes line ways miss);
structure!(Caches: code data);
structure!(Interrupts: lines entry bank);
structure!(Device: name origin line wait_states kind);
structure!(LatencyClass: name latency occupancy);
structure!(Field: low count step symbolic);
structure!(Pattern: form first parcels predicates fields);

impl<T: Serial> Serial for Vec<T> {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.number(self.len() as u128);
        self.iter().for_each(|item| item.write(writer));
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        let length: u16 = reader.number()?;
        let mut items = Vec::with_capacity(length.into());
        for _ in 0..length {
            items.push(T::read(reader)?);
        }
        Some(items)
    }
}

impl<T: Serial> Serial for Option<T> {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.number(self.is_some().into());
        self.iter().for_each(|item| item.write(writer));
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        if bool::read(reader)? { T::read(reader).map(Some) } else { Some(None) }
    }
}

impl<A: Serial, B: Serial> Serial for (A, B) {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.0.write(writer);
        self.1.write(writer);
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        Some((A::read(reader)?, B::read(reader)?))
    }
}

impl Serial for Place {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        match self {
            Place::Operand(position) => {
                writer.number(0);
                position.write(writer);
            }
            &Place::CARRY => writer.number(1),
            Place::Register(register) => {
                writer.number(2);
                register.write(writer);
            }
            Place::Memory { space, address } => {
                writer.number(3);
                space.write(writer);
                address.write(writer);
            }
            Place::Pc => writer.number(4),
            Place::Bank => writer.number(5),
            Place::ExitStatus => writer.number(6),
            Place::Loop => writer.number(7),
            Place::Context => writer.number(8),
            Place::Sleep => writer.number(9),
        }
    }

    fn read(reader: &mut Reader) -> Option<Place> {
        Some(match reader.number::<u8>()? {
            0 => Place::Operand(reader.number()?),
            1 => Place::CARRY,
            2 => Place::Register(Serial::read(reader)?),
            3 => Place::Memory { space: reader.number()?, address: Serial::read(reader)? },
            4 => Place::Pc,
            5 => Place::Bank,
            6 => Place::ExitStatus,
            7 => Place::Loop,
            8 => Place::Context,
            9 => Place::Sleep,
            _ => return None,
        })
    }
}

serial!(Arc<AddressSyntax>, |value, writer| AddressSyntax::write(value, writer), |reader| {
    AddressSyntax::read(reader).map(Arc::new)
});

/// What follows from the rest of the machine is not stored.
impl Serial for Form {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.family.write(writer);
        self.mnemonic.write(writer);
        self.operands.write(writer);
        self.meaning.write(writer);
        self.latency_class.write(writer);
        self.address.write(writer);
        self.own_taken.write(writer);
        self.late.write(writer);
    }

    fn read(reader: &mut Reader) -> Option<Form> {
        let (family, mnemonic) = Serial::read(reader)?;
        let (operands, meaning) = Serial::read(reader)?;
        let (latency_class, address) = Serial::read(reader)?;
        let (own_taken, late) = Serial::read(reader)?;
        Some(Form { address, own_taken, late, ..Form::new(family, mnemonic, operands, meaning, latency_class) })
    }
}
