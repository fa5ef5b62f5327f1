//! A resolved machine as the compact bytes that ELF files carry.
//!
//! Numbers are LEB128. A list is its length and then its items. A string is the index of an earlier equal
//! string, or else the next index followed by its length and bytes. Operations go by name. Released files must
//! stay readable, so any change to the layout takes a new `VERSION` and keeps a reader for the old one.

use rustc_hash::FxHashMap;

use crate::encoding::{Field, GENERAL, Pattern, first_parcels};
use crate::keys::KEYS;
use crate::*;

const VERSION: u32 = 1;

#[derive(Default)]
struct Writer<'a> {
    bytes: Vec<u8>,
    strings: FxHashMap<&'a str, usize>,
}

struct Reader<'a> {
    bytes: &'a [u8],
    strings: Vec<&'a str>,
}

impl<'a> Writer<'a> {
    fn number(&mut self, mut value: u128) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    fn string(&mut self, text: &'a str) {
        let next = self.strings.len();
        let index = *self.strings.entry(text).or_insert(next);
        self.number(index as u128);
        if index == next {
            self.number(text.len() as u128);
            self.bytes.extend(text.as_bytes());
        }
    }
}

impl<'a> Reader<'a> {
    fn number<T: TryFrom<u128>>(&mut self) -> Option<T> {
        let length = self.bytes.iter().take(19).position(|&byte| byte < 0x80)? + 1;
        let digits = self.bytes.split_off(..length)?;
        digits.iter().rfold(0, |value, &digit| value << 7 | u128::from(digit & 0x7f)).try_into().ok()
    }

    fn string(&mut self) -> Option<&'a str> {
        let index: usize = self.number()?;
        if index == self.strings.len() {
            let length = self.number()?;
            self.strings.push(str::from_utf8(self.bytes.split_off(..length)?).ok()?);
        }
        self.strings.get(index).copied()
    }
}

trait Serial: Sized {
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

/// Fields in order. Those after the semicolon are not stored.
macro_rules! structure {
    ($ty:ident: $($field:ident)* $(; $($derived:ident)*)?) => {
        serial!(
            $ty,
            |value, writer| { $(value.$field.write(writer);)* },
            |reader| Some($ty { $($field: Serial::read(reader)?,)* $($($derived: 0,)*)? })
        );
    };
}

/// A tag, then the variant's fields.
macro_rules! variants {
    ($ty:ident: $($tag:literal $variant:ident $(($($item:ident),*))? $({$field:ident})?),*) => {
        serial!(
            $ty,
            |value, writer| match value {
                $($ty::$variant $(($($item),*))? $({$field})? => {
                    writer.number($tag);
                    $($($item.write(writer);)*)?
                    $($field.write(writer);)?
                })*
            },
            |reader| match reader.number::<u8>()? {
                $($tag => {
                    $($(let $item = Serial::read(reader)?;)*)?
                    $(let $field = Serial::read(reader)?;)?
                    Some($ty::$variant $(($($item),*))? $({$field})?)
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
serial!(
    (Place, NodeId),
    |value, writer| {
        value.0.write(writer);
        value.1.write(writer)
    },
    |reader| Some((Serial::read(reader)?, Serial::read(reader)?))
);

variants!(Scalar: 0 Int(bits), 1 F32, 2 F64, 3 Ptr(space));
variants!(File: 0 General, 1 Index, 2 Modify, 3 Predicate, 4 Vector, 5 Link, 6 Carry);
variants!(Reach: 0 Any, 1 Bank, 2 Memory);
variants!(Place: 0 Operand(index), 1 Carry);
variants!(Term: 0 Read(place), 1 Constant(value), 2 Apply(op, arguments));
variants!(OperandKind: 0 Register(spec), 1 Immediate { bits }, 2 Number { limit }, 3 Target);
variants!(Action: 0 Compute(meaning), 1 Load(access), 2 Store(access), 3 Jump, 4 Call, 5 Return, 6 Bank, 7 Host, 8 Halt);

structure!(Type: lane lanes);
structure!(Node: term ty);
structure!(Meaning: nodes results);
structure!(Access: bytes signed space);
structure!(RegisterSpec: file pair reach modifiers);
structure!(OperandSpec: name kind read written);
structure!(Form: family mnemonic operands action latency_class; latency occupancy);
structure!(Region: name space origin bytes wait_states read_only sections);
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

impl Machine {
    /// The compact form that ELF files carry. Equal machines give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let writer = &mut Writer::default();
        VERSION.write(writer);
        self.name.write(writer);
        KEYS.iter().for_each(|key| writer.number((key.get)(self).into()));
        self.predication.write(writer);
        self.stack_bytes.write(writer);
        self.regions.write(writer);
        self.classes.write(writer);
        self.forms.write(writer);
        self.encodings.opcodes.write(writer);
        self.encodings.patterns.write(writer);
        std::mem::take(&mut writer.bytes)
    }

    /// Reads and checks what `to_bytes` wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Machine, String> {
        let damaged = |detail: &str| format!("its machine description is damaged: {detail}");
        let reader = &mut Reader { bytes, strings: Vec::new() };
        match reader.number::<u32>() {
            Some(VERSION) | None => {}
            Some(version) => return Err(format!("its machine description has format {version}; update zsim")),
        }
        let machine = Machine::read(reader).ok_or_else(|| damaged("it is malformed or cut short"))?;
        machine.check_numbers().map_err(|flaw| damaged(&flaw.message))?;
        for form in &machine.forms {
            machine.check_form(form).map_err(|message| damaged(&message))?;
            if form.latency == 0 || !machine.is_encodable(form) {
                return Err(damaged("an instruction has no latency or no encoding"));
            }
        }
        Ok(machine)
    }

    fn read(reader: &mut Reader) -> Option<Machine> {
        let mut machine = Machine::blank(Serial::read(reader)?);
        for key in KEYS {
            (key.set)(&mut machine, reader.number()?);
        }
        machine.predication = Serial::read(reader)?;
        machine.stack_bytes = Serial::read(reader)?;
        machine.regions = Serial::read(reader)?;
        machine.classes = Serial::read(reader)?;
        machine.forms = Serial::read(reader)?;
        machine.spread_classes();
        let (opcodes, patterns): (Vec<u32>, Vec<Pattern>) = (Serial::read(reader)?, Serial::read(reader)?);
        let mut next = 1;
        for pattern in &patterns {
            let operands = machine.forms.get(usize::from(pattern.form.0))?.operands.len();
            let shaped = (1..=3).contains(&pattern.parcels) && pattern.predicates <= 16;
            let filled = pattern.fields.iter().all(|field| field.count > 0 && field.step > 0);
            (shaped && filled && pattern.fields.len() == operands && u64::from(pattern.first) >= next).then_some(())?;
            next = first_parcels(pattern.parcels, pattern.predicates, &pattern.fields)
                .checked_add(pattern.first.into())?;
        }
        (next <= GENERAL.into() && opcodes.len() == machine.forms.len()).then_some(())?;
        machine.encodings = Encodings::new(opcodes, patterns).ok()?;
        Some(machine)
    }
}
