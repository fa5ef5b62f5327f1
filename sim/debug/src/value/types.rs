//! C's types, and how C spells them.

use std::fmt;
use std::sync::{Arc, OnceLock};

use zsim_asm::debug::read::{Die, Dwarf};
use zsim_debuginfo::{Encoding, Member, TypeInfo};
use zsim_diag::{Result, bail};
use zsim_isa::DataModel;

use crate::program::Program;

/// How many entries one type may take, its members aside, since a damaged file can hold a cycle.
const MAX_ENTRIES: u32 = 500;

/// A type on one machine. It is cheap to copy.
#[derive(Clone)]
pub struct Type(Arc<Node>);

struct Node {
    model: DataModel,
    /// `None` for `void`.
    info: OnceLock<Option<TypeInfo<Type>>>,
    /// The type of a member is read only when it is needed, which breaks every cycle that C allows.
    unread: Option<(Arc<Dwarf>, Die)>,
}

/// Gives the value of the variable that holds an array's length.
type Bounds<'a> = &'a dyn Fn(&str) -> Option<u32>;

struct TypeReader<'a> {
    dwarf: &'a Arc<Dwarf>,
    model: DataModel,
    bounds: Bounds<'a>,
    entries_left: u32,
}

impl TypeReader<'_> {
    fn read(&mut self, die: Die) -> Option<TypeInfo<Type>> {
        self.entries_left = self.entries_left.checked_sub(1)?;
        let model = self.model;
        let mut info = match self.dwarf.type_info(die)? {
            record @ TypeInfo::Record { .. } => record.map(|member| {
                Type(Arc::new(Node { model, info: OnceLock::new(), unread: Some((Arc::clone(self.dwarf), member)) }))
            }),
            other => other.map(|inner| Type::new(model, self.read(inner))),
        };
        if let TypeInfo::Array { element, length, bound, .. } = &mut info {
            *length = length.or_else(|| (self.bounds)(bound.as_deref()?)).filter(|_| element.size().is_ok());
        }
        Some(info)
    }
}

impl Type {
    pub(crate) fn new(model: DataModel, info: Option<TypeInfo<Type>>) -> Type {
        Type(Arc::new(Node { model, info: OnceLock::from(info), unread: None }))
    }

    fn read(program: &Program, die: Option<Die>, bounds: Bounds) -> Type {
        let model = program.machine().model;
        let mut reader = TypeReader { dwarf: &program.dwarf, model, bounds, entries_left: MAX_ENTRIES };
        Type::new(model, die.and_then(|die| reader.read(die)))
    }

    /// The type that an entry defines. A function's entry defines its type.
    pub(crate) fn defined_by(program: &Program, die: Die) -> Type {
        Type::read(program, Some(die), &|_| None)
    }

    /// The type of a variable, or of a function's result.
    pub(crate) fn of(program: &Program, die: Die, bounds: Bounds) -> Type {
        Type::read(program, program.dwarf.type_of(die), bounds)
    }

    pub(crate) fn void(model: DataModel) -> Type {
        Type::new(model, None)
    }

    fn base(model: DataModel, name: &str, encoding: Encoding, bits: u32) -> Type {
        let bytes = bits.next_power_of_two().div_ceil(8);
        Type::new(model, Some(TypeInfo::Base { name: name.into(), encoding, bytes, bits }))
    }

    /// The standard integer type of a width.
    pub fn integer(model: DataModel, bits: u32, signed: bool) -> Type {
        let name = match bits {
            _ if bits == model.word_bits => "int",
            ..=8 => "char",
            9..=16 => "short",
            17..=32 => "long",
            33..=64 => "long long",
            _ => "__int128",
        };
        match signed {
            true => Type::base(model, name, Encoding::Signed, bits),
            false => Type::base(model, &format!("unsigned {name}"), Encoding::Unsigned, bits),
        }
    }

    /// Such as `uint8_t`, whose arrays are not shown as text.
    pub(crate) fn exact_integer(model: DataModel, bits: u32, signed: bool) -> Type {
        let name = format!("{}int{bits}_t", if signed { "" } else { "u" }).into();
        Type::new(model, Some(TypeInfo::Typedef { name, target: Some(Type::integer(model, bits, signed)) }))
    }

    pub fn float(model: DataModel, bytes: u32) -> Type {
        Type::base(model, if bytes == 4 { "float" } else { "double" }, Encoding::Float, 8 * bytes)
    }

    pub(crate) fn bool(model: DataModel) -> Type {
        Type::base(model, "_Bool", Encoding::Bool, 8)
    }

    /// The type of `$pc`.
    pub(crate) fn code_address(model: DataModel) -> Type {
        Type::base(model, "code address", Encoding::CodeAddress, 32)
    }

    /// A function of which nothing is known, except whether it may take arguments.
    pub(crate) fn unknown_function(model: DataModel, variadic: bool) -> Type {
        Type::new(model, Some(TypeInfo::Function { result: None, params: Vec::new(), variadic }))
    }

    /// The type of a vector register: a union of each kind of lane.
    pub(crate) fn lanes(model: DataModel) -> Type {
        const VECTOR_BYTES: u32 = 16;
        let mut lanes = vec![('f', Type::float(model, 4)), ('f', Type::float(model, 8))];
        lanes.extend([('i', Type::exact_integer(model, 8, true)), ('u', Type::exact_integer(model, 8, false))]);
        for bits in [16, 32, 64] {
            lanes.extend([('i', Type::integer(model, bits, true)), ('u', Type::integer(model, bits, false))]);
        }
        let member = |(letter, lane): (char, Type)| Member {
            name: Some(format!("{letter}{}", 8 * lane.bytes()).into()),
            ty: lane.array_of(VECTOR_BYTES / lane.bytes()),
            bit_offset: 0,
            bits: None,
        };
        let members = lanes.into_iter().map(member).collect();
        let union = TypeInfo::Record { name: Some("lanes".into()), is_union: true, bytes: Some(VECTOR_BYTES), members };
        Type::new(model, Some(union))
    }

    pub(crate) fn pointer_to(&self, space: u8) -> Type {
        Type::new(self.model(), Some(TypeInfo::Pointer(Some(self.clone()), space)))
    }

    pub(crate) fn array_of(&self, length: u32) -> Type {
        let array = TypeInfo::Array { element: self.clone(), length: Some(length), bound: None, is_vector: false };
        Type::new(self.model(), Some(array))
    }

    pub(crate) fn model(&self) -> DataModel {
        self.0.model
    }

    fn or_void(&self, inner: &Option<Type>) -> Type {
        inner.clone().unwrap_or_else(|| Type::void(self.model()))
    }

    /// What it is as it was written. `None` stands for `void`.
    pub fn info(&self) -> Option<&TypeInfo<Type>> {
        let read = || {
            let (dwarf, die) = self.0.unread.as_ref()?;
            TypeReader { dwarf, model: self.model(), bounds: &|_| None, entries_left: MAX_ENTRIES }.read(*die)
        };
        self.0.info.get_or_init(read).as_ref()
    }

    /// What it is beneath its qualifiers and typedefs. `None` stands for `void`.
    pub fn underlying(&self) -> Option<&TypeInfo<Type>> {
        match self.info()? {
            TypeInfo::Const(inner) | TypeInfo::Volatile(inner) | TypeInfo::Typedef { target: inner, .. } => {
                inner.as_ref()?.underlying()
            }
            info => Some(info),
        }
    }

    /// The same, as a type.
    pub fn unqualified(&self) -> Type {
        Type::new(self.model(), self.underlying().cloned())
    }

    pub fn is_void(&self) -> bool {
        self.underlying().is_none()
    }

    pub fn is_function(&self) -> bool {
        matches!(self.underlying(), Some(TypeInfo::Function { .. }))
    }

    pub fn is_record(&self) -> bool {
        matches!(self.underlying(), Some(TypeInfo::Record { .. }))
    }

    pub fn is_float(&self) -> bool {
        self.encoding() == Some(Encoding::Float)
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.integral().is_some() || self.is_float()
    }

    pub(crate) fn encoding(&self) -> Option<Encoding> {
        match *self.underlying()? {
            TypeInfo::Base { encoding, .. } => Some(encoding),
            _ => None,
        }
    }

    /// What a pointer points to, and in which data space.
    pub fn pointee(&self) -> Option<(Type, u8)> {
        match self.underlying()? {
            TypeInfo::Pointer(target, space) => Some((self.or_void(target), *space)),
            TypeInfo::Reference(target) => Some((target.clone(), 0)),
            _ => None,
        }
    }

    /// The type of a variable-length array, if this is the type of the variable that holds its address.
    pub(crate) fn referent(&self) -> Option<Type> {
        match self.info()? {
            TypeInfo::Reference(target) => Some(target.clone()),
            _ => None,
        }
    }

    /// An array's element, and its length if that is known.
    pub fn element(&self) -> Option<(&Type, Option<u32>)> {
        match self.underlying()? {
            TypeInfo::Array { element, length, .. } => Some((element, *length)),
            _ => None,
        }
    }

    /// Those of a structure or a union. Any other type has none.
    pub fn members(&self) -> &[Member<Type>] {
        match self.underlying() {
            Some(TypeInfo::Record { members, .. }) => members,
            _ => &[],
        }
    }

    /// Its size. As in GNU C, that of `void` and of a function is 1.
    pub fn bytes(&self) -> u32 {
        match self.underlying() {
            Some(TypeInfo::Base { bytes, .. }) => *bytes,
            Some(TypeInfo::Pointer(..) | TypeInfo::Reference(_)) => self.model().pointer_bytes(),
            Some(TypeInfo::Array { element, length, .. }) => element.bytes().saturating_mul(length.unwrap_or(0)),
            Some(TypeInfo::Record { bytes, .. }) => bytes.unwrap_or(0),
            Some(TypeInfo::Enum { base, .. }) => base.bytes(),
            _ => 1,
        }
    }

    /// The same, where a guess would give a wrong answer.
    pub fn size(&self) -> Result<u32> {
        match self.underlying() {
            Some(TypeInfo::Array { length: None, .. } | TypeInfo::Record { bytes: None, .. }) => {
                bail!("the size of '{self}' is not known here")
            }
            _ => Ok(self.bytes()),
        }
    }

    /// The width and signedness of a type whose values are whole numbers, pointers included.
    pub fn integral(&self) -> Option<(u32, bool)> {
        match self.underlying()? {
            TypeInfo::Base { encoding: Encoding::Float | Encoding::Complex, .. } => None,
            TypeInfo::Base { encoding, bits, .. } => {
                Some((*bits, matches!(encoding, Encoding::Signed | Encoding::SignedChar)))
            }
            TypeInfo::Pointer(..) | TypeInfo::Reference(_) => Some((self.model().pointer_bits, false)),
            TypeInfo::Enum { base, .. } => base.integral(),
            _ => None,
        }
    }

    /// Whether arrays of it hold text: it is a `char`, and not by way of `int8_t` or `uint8_t`.
    pub fn is_character(&self) -> bool {
        match self.info() {
            Some(TypeInfo::Typedef { name, .. }) if name.ends_with("int8_t") => false,
            Some(TypeInfo::Const(inner) | TypeInfo::Volatile(inner) | TypeInfo::Typedef { target: inner, .. }) => {
                inner.as_ref().is_some_and(Type::is_character)
            }
            Some(TypeInfo::Base { bytes: 1, encoding, .. }) => *encoding != Encoding::Bool,
            _ => false,
        }
    }

    /// The declaration of `declarator` with this type.
    pub fn declare(&self, declarator: &str) -> String {
        let grouped = || if declarator.starts_with('*') { format!("({declarator})") } else { declarator.to_owned() };
        let tagged =
            |keyword: &str, name: &Option<Box<str>>| format!("{keyword} {}", name.as_deref().unwrap_or("{...}"));
        let specifier = match self.info() {
            None => "void".to_owned(),
            Some(TypeInfo::Base { name, .. } | TypeInfo::Typedef { name, .. }) => name.to_string(),
            Some(TypeInfo::Record { name, is_union, .. }) => tagged(if *is_union { "union" } else { "struct" }, name),
            Some(TypeInfo::Enum { name, .. }) => tagged("enum", name),
            Some(TypeInfo::Pointer(target, _)) => return self.or_void(target).declare(&format!("*{declarator}")),
            Some(TypeInfo::Reference(target)) => return target.declare(&format!("*{declarator}")),
            Some(TypeInfo::Const(target)) => return self.or_void(target).declare_qualified("const", declarator),
            Some(TypeInfo::Volatile(target)) => return self.or_void(target).declare_qualified("volatile", declarator),
            Some(TypeInfo::Array { element, length, .. }) => {
                let length = length.map(|length| length.to_string()).unwrap_or_default();
                return element.declare(&format!("{}[{length}]", grouped()));
            }
            Some(TypeInfo::Function { result, params, variadic }) => {
                let list: Vec<String> =
                    params.iter().map(Type::to_string).chain(variadic.then(|| "...".to_owned())).collect();
                let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
                return self.or_void(result).declare(&format!("{}({list})", grouped()));
            }
        };
        format!("{specifier} {declarator}").trim_end().to_owned()
    }

    fn declare_qualified(&self, qualifier: &str, declarator: &str) -> String {
        match self.info() {
            Some(TypeInfo::Pointer(..)) => self.declare(format!(" {qualifier} {declarator}").trim_end()),
            _ => format!("{qualifier} {}", self.declare(declarator)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.declare(""))
    }
}
