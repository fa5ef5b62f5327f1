//! The types of a program's source, as a debugger is told of them.

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceType(u32);
cranelift_entity::entity_impl!(SourceType, "type");

/// They may refer to one another in any order.
pub type SourceTypes = cranelift_entity::PrimaryMap<SourceType, TypeInfo>;

/// How the names of the variables that hold arrays' lengths begin.
pub const BOUND_PREFIX: &str = "__bound";

/// `None` stands for `void` wherever a type is optional.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeInfo {
    Base {
        name: Box<str>,
        encoding: Encoding,
        bytes: u32,
        bits: u32,
    },
    /// With the data space that it points into.
    Pointer(Option<SourceType>, u8),
    /// The type of a variable that holds its object's address, as a variable-length array does.
    Reference(SourceType),
    Const(Option<SourceType>),
    Volatile(Option<SourceType>),
    Typedef {
        name: Box<str>,
        target: Option<SourceType>,
    },
    Array {
        element: SourceType,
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
        members: Vec<Member>,
    },
    Enum {
        name: Option<Box<str>>,
        base: SourceType,
        values: Vec<(Box<str>, i64)>,
    },
    Function {
        result: Option<SourceType>,
        params: Vec<SourceType>,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Option<Box<str>>,
    pub ty: SourceType,
    pub bit_offset: u64,
    /// The width of a bit-field.
    pub bits: Option<u32>,
}

impl TypeInfo {
    /// Visits each type that this one is made from.
    pub fn for_each_type_mut(&mut self, visit: impl FnMut(&mut SourceType)) {
        match self {
            TypeInfo::Base { .. } => {}
            TypeInfo::Pointer(target, _)
            | TypeInfo::Const(target)
            | TypeInfo::Volatile(target)
            | TypeInfo::Typedef { target, .. } => target.iter_mut().for_each(visit),
            TypeInfo::Reference(ty) | TypeInfo::Array { element: ty, .. } | TypeInfo::Enum { base: ty, .. } => {
                [ty].into_iter().for_each(visit)
            }
            TypeInfo::Record { members, .. } => members.iter_mut().map(|member| &mut member.ty).for_each(visit),
            TypeInfo::Function { result, params, .. } => result.iter_mut().chain(params).for_each(visit),
        }
    }
}
