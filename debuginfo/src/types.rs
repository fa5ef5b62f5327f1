//! The types of a program's source, as a debugger is told of them.

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceType(u32);
cranelift_entity::entity_impl!(SourceType, "type");

/// They may refer to one another in any order.
pub type SourceTypes = cranelift_entity::PrimaryMap<SourceType, TypeInfo>;

/// How the names of the variables that hold arrays' lengths begin.
pub const BOUND_PREFIX: &str = "__bound";

/// `T` is how it refers to other types: by their numbers in the compiler, and by their entries in DWARF.
///
/// `None` stands for `void` wherever a type is optional.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeInfo<T = SourceType> {
    Base {
        name: Box<str>,
        encoding: Encoding,
        bytes: u32,
        bits: u32,
    },
    /// With the data space that it points into.
    Pointer(Option<T>, u8),
    /// The type of a variable that holds its object's address, as a variable-length array does.
    Reference(T),
    Const(Option<T>),
    Volatile(Option<T>),
    Typedef {
        name: Box<str>,
        target: Option<T>,
    },
    Array {
        element: T,
        length: Option<u32>,
        /// Names the local variable that holds a length which is not constant.
        bound: Option<Box<str>>,
        is_vector: bool,
    },
    /// `bytes` is `None` while the type is incomplete.
    Record {
        name: Option<Box<str>>,
        is_union: bool,
        bytes: Option<u32>,
        members: Vec<Member<T>>,
    },
    Enum {
        name: Option<Box<str>>,
        base: T,
        values: Vec<(Box<str>, i64)>,
    },
    Function {
        result: Option<T>,
        params: Vec<T>,
        variadic: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Float,
    Complex,
    /// The byte address of an instruction, where a pointer to a function counts parcels. No source has this type.
    CodeAddress,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member<T = SourceType> {
    pub name: Option<Box<str>>,
    pub ty: T,
    pub bit_offset: u64,
    /// The width of a bit-field.
    pub bits: Option<u32>,
}

impl<T> TypeInfo<T> {
    /// The same type, with each type that it is made from converted.
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> TypeInfo<U> {
        match self {
            TypeInfo::Base { name, encoding, bytes, bits } => TypeInfo::Base { name, encoding, bytes, bits },
            TypeInfo::Pointer(target, space) => TypeInfo::Pointer(target.map(convert), space),
            TypeInfo::Reference(target) => TypeInfo::Reference(convert(target)),
            TypeInfo::Const(target) => TypeInfo::Const(target.map(convert)),
            TypeInfo::Volatile(target) => TypeInfo::Volatile(target.map(convert)),
            TypeInfo::Typedef { name, target } => TypeInfo::Typedef { name, target: target.map(convert) },
            TypeInfo::Array { element, length, bound, is_vector } => {
                TypeInfo::Array { element: convert(element), length, bound, is_vector }
            }
            TypeInfo::Record { name, is_union, bytes, members } => {
                let member = |Member { name, ty, bit_offset, bits }| Member { name, ty: convert(ty), bit_offset, bits };
                TypeInfo::Record { name, is_union, bytes, members: members.into_iter().map(member).collect() }
            }
            TypeInfo::Enum { name, base, values } => TypeInfo::Enum { name, base: convert(base), values },
            TypeInfo::Function { result, params, variadic } => {
                let result = result.map(&mut convert);
                TypeInfo::Function { result, params: params.into_iter().map(convert).collect(), variadic }
            }
        }
    }
}
