//! C types, in one table for each translation unit.
//!
//! A typedef has an entry of its own with a copy of its target's kind, so looking through it costs nothing
//! and messages can still name it. An array carries the qualifiers of its elements.

mod compatible;
mod display;
mod integer;
mod layout;
mod record;
mod size;

use cranelift_entity::PrimaryMap;
pub use integer::{Integer, Rank};
pub use layout::{MemberSpec, Packing};
pub use record::{BitField, Enumeration, Field, Layout, Record};
use rustc_hash::FxHashMap;
use zsim_isa::DataModel;
use zsim_preprocess::Name;

use crate::entities;
use crate::tree::ObjectId;

entities!(TypeId, RecordId, EnumId, SignatureId);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    flags: u8,
    /// The data space.
    pub space: u8,
}

impl Qualifiers {
    pub const NONE: Qualifiers = Qualifiers { flags: 0, space: 0 };
    pub const CONST: Qualifiers = Qualifiers { flags: 1, space: 0 };
    pub const VOLATILE: Qualifiers = Qualifiers { flags: 2, space: 0 };
    pub const RESTRICT: Qualifiers = Qualifiers { flags: 4, space: 0 };
    pub const ATOMIC: Qualifiers = Qualifiers { flags: 8, space: 0 };

    pub const fn in_space(space: u8) -> Qualifiers {
        Qualifiers { flags: 0, space }
    }

    pub fn union(self, other: Qualifiers) -> Qualifiers {
        Qualifiers { flags: self.flags | other.flags, space: if other.space == 0 { self.space } else { other.space } }
    }

    pub fn without(self, other: Qualifiers) -> Qualifiers {
        Qualifiers { flags: self.flags & !other.flags, space: if other.space == self.space { 0 } else { self.space } }
    }

    /// Whether this has all of `other`, the data space aside.
    pub fn has(self, other: Qualifiers) -> bool {
        self.flags & other.flags == other.flags
    }
}

/// A qualified type. Two that differ may still be the same type: see `Types::compatible`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    id: TypeId,
    pub qualifiers: Qualifiers,
}

impl Ty {
    /// The type of what has been reported as wrong. Nothing more is said about it.
    pub const ERROR: Ty = Ty::basic(0);
    pub const VOID: Ty = Ty::basic(1);
    pub const NULLPTR: Ty = Ty::basic(2);
    pub const FLOAT: Ty = Ty::basic(3);
    pub const DOUBLE: Ty = Ty::basic(4);
    pub const LONG_DOUBLE: Ty = Ty::basic(5);
    pub const BOOL: Ty = Ty::basic(6);
    pub const CHAR: Ty = Ty::basic(7);
    pub const SIGNED_CHAR: Ty = Ty::basic(8);
    pub const UNSIGNED_CHAR: Ty = Ty::basic(9);
    pub const SHORT: Ty = Ty::basic(10);
    pub const UNSIGNED_SHORT: Ty = Ty::basic(11);
    pub const INT: Ty = Ty::basic(12);
    pub const UNSIGNED: Ty = Ty::basic(13);
    pub const LONG: Ty = Ty::basic(14);
    pub const UNSIGNED_LONG: Ty = Ty::basic(15);
    pub const LONG_LONG: Ty = Ty::basic(16);
    pub const UNSIGNED_LONG_LONG: Ty = Ty::basic(17);
    pub const VOID_POINTER: Ty = Ty::basic(18);

    const fn basic(index: u32) -> Ty {
        Ty { id: TypeId(index), qualifiers: Qualifiers::NONE }
    }

    pub fn with(self, qualifiers: Qualifiers) -> Ty {
        Ty { id: self.id, qualifiers: self.qualifiers.union(qualifiers) }
    }

    pub fn unqualified(self) -> Ty {
        Ty { id: self.id, qualifiers: Qualifiers::NONE }
    }

    pub fn is(self, qualifiers: Qualifiers) -> bool {
        self.qualifiers.has(qualifiers)
    }

    /// Whether every access must happen as written. With one thread, that is all that `_Atomic` asks.
    pub fn is_volatile(self) -> bool {
        self.is(Qualifiers::VOLATILE) || self.is(Qualifiers::ATOMIC)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Precision {
    Float,
    Double,
    LongDouble,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Unknown,
    Fixed(u32),
    /// A hidden `size_t` variable holds it.
    Variable(ObjectId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Error,
    Void,
    Nullptr,
    Int(Integer),
    Float(Precision),
    Complex(Ty),
    Pointer(Ty),
    Array(Ty, Length),
    Vector(Ty, u16),
    Function(SignatureId),
    Record(RecordId),
    Enum(EnumId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub result: Ty,
    /// Without a prototype, these are the promoted parameters of the definition, if one has been seen.
    pub params: Vec<Ty>,
    pub variadic: bool,
    pub prototyped: bool,
}

#[derive(Clone, Copy, Debug)]
struct TypeRecord {
    kind: TypeKind,
    typedef: Option<(Name, Ty)>,
    /// What an attribute asks for in place of the natural alignment.
    align: Option<u32>,
    may_alias: bool,
    /// Whether a variable-length array is part of it.
    variably_modified: bool,
    depth: u16,
    /// The size of its spelling without typedefs, which bounds the work of comparing it.
    parts: u32,
}

pub struct Types {
    pub model: DataModel,
    pub records: PrimaryMap<RecordId, Record>,
    pub enums: PrimaryMap<EnumId, Enumeration>,
    signatures: PrimaryMap<SignatureId, Signature>,
    entries: PrimaryMap<TypeId, TypeRecord>,
    interned: FxHashMap<TypeKind, TypeId>,
}

impl Types {
    pub fn new(model: DataModel, unsigned_char: bool) -> Types {
        let mut types = Types {
            model,
            records: PrimaryMap::new(),
            enums: PrimaryMap::new(),
            signatures: PrimaryMap::new(),
            entries: PrimaryMap::new(),
            interned: FxHashMap::default(),
        };
        // In the order of `Ty`'s constants.
        let integer = |rank, bits: u32, signed| TypeKind::Int(Integer { bits, rank, signed });
        let mut kinds = vec![TypeKind::Error, TypeKind::Void, TypeKind::Nullptr];
        kinds.extend([Precision::Float, Precision::Double, Precision::LongDouble].map(TypeKind::Float));
        kinds.extend([integer(Rank::Bool, 1, false), integer(Rank::PlainChar, 8, !unsigned_char)]);
        let ranks = [Rank::Char, Rank::Short, Rank::Int, Rank::Long, Rank::LongLong];
        for (rank, bits) in ranks.into_iter().zip([8, 16, model.word_bits, 32, 64]) {
            kinds.extend([integer(rank, bits, true), integer(rank, bits, false)]);
        }
        kinds.push(TypeKind::Pointer(Ty::VOID));
        for kind in kinds {
            types.intern(kind);
        }
        types
    }

    pub fn intern(&mut self, kind: TypeKind) -> Ty {
        if let Some(&id) = self.interned.get(&kind) {
            return Ty { id, qualifiers: Qualifiers::NONE };
        }
        let ty = self.add(kind);
        self.interned.insert(kind, ty.id);
        ty
    }

    fn add(&mut self, kind: TypeKind) -> Ty {
        let mut entry = TypeRecord {
            kind,
            typedef: None,
            align: None,
            may_alias: false,
            variably_modified: false,
            depth: 0,
            parts: 1,
        };
        let (inner, params) = match kind {
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => (Some(inner), &[][..]),
            TypeKind::Function(id) => (Some(self.signatures[id].result), &self.signatures[id].params[..]),
            _ => (None, &[][..]),
        };
        for part in inner.iter().chain(params) {
            entry.depth = entry.depth.max(self.depth(*part).saturating_add(1));
            entry.parts = entry.parts.saturating_add(self.entries[part.id].parts);
        }
        entry.variably_modified = matches!(kind, TypeKind::Array(_, Length::Variable(_)))
            || inner.is_some_and(|inner| self.is_variably_modified(inner));
        Ty { id: self.entries.push(entry), qualifiers: Qualifiers::NONE }
    }

    fn variant(&mut self, ty: Ty, change: impl FnOnce(&mut TypeRecord)) -> Ty {
        let mut entry = self.entries[ty.id];
        change(&mut entry);
        Ty { id: self.entries.push(entry), qualifiers: ty.qualifiers }
    }

    pub fn typedef(&mut self, name: Name, target: Ty) -> Ty {
        self.variant(target, |entry| entry.typedef = Some((name, target)))
    }

    pub fn aligned(&mut self, ty: Ty, align: u32) -> Ty {
        self.variant(ty, |entry| entry.align = Some(align))
    }

    pub fn aliasing_anything(&mut self, ty: Ty) -> Ty {
        self.variant(ty, |entry| entry.may_alias = true)
    }

    pub fn pointer(&mut self, target: Ty) -> Ty {
        self.intern(TypeKind::Pointer(target))
    }

    pub fn array(&mut self, element: Ty, length: Length) -> Ty {
        self.intern(TypeKind::Array(element.unqualified(), length)).with(element.qualifiers)
    }

    pub fn function(&mut self, signature: Signature) -> Ty {
        let id = self.signatures.push(signature);
        self.add(TypeKind::Function(id))
    }

    pub fn kind(&self, ty: Ty) -> TypeKind {
        self.entries[ty.id].kind
    }

    /// The name and target of a type that is spelled as a typedef.
    pub fn as_typedef(&self, ty: Ty) -> Option<(Name, Ty)> {
        self.entries[ty.id].typedef
    }

    pub fn may_alias(&self, ty: Ty) -> bool {
        self.entries[ty.id].may_alias || self.layout(ty).is_some_and(|layout| layout.may_alias)
    }

    pub fn is_variably_modified(&self, ty: Ty) -> bool {
        self.entries[ty.id].variably_modified
    }

    pub fn depth(&self, ty: Ty) -> u16 {
        self.layout(ty).map_or(self.entries[ty.id].depth, |layout| layout.depth)
    }

    pub fn parts(&self, ty: Ty) -> u32 {
        self.entries[ty.id].parts
    }

    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        match self.kind(ty) {
            TypeKind::Pointer(target) => Some(target),
            _ => None,
        }
    }

    /// An array's element, with the array's qualifiers, and its length.
    pub fn as_array(&self, ty: Ty) -> Option<(Ty, Length)> {
        match self.kind(ty) {
            TypeKind::Array(element, length) => Some((element.with(ty.qualifiers), length)),
            _ => None,
        }
    }

    /// What is left of a type without its array dimensions.
    pub fn innermost(&self, mut ty: Ty) -> Ty {
        while let Some((element, _)) = self.as_array(ty) {
            ty = element;
        }
        ty
    }

    pub fn as_vector(&self, ty: Ty) -> Option<(Ty, u16)> {
        match self.kind(ty) {
            TypeKind::Vector(lane, lanes) => Some((lane, lanes)),
            _ => None,
        }
    }

    pub fn complex_part(&self, ty: Ty) -> Option<Ty> {
        match self.kind(ty) {
            TypeKind::Complex(part) => Some(part),
            _ => None,
        }
    }

    pub fn signature(&self, ty: Ty) -> Option<&Signature> {
        match self.kind(ty) {
            TypeKind::Function(id) => Some(&self.signatures[id]),
            _ => None,
        }
    }

    pub fn is_error(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Error)
    }

    pub fn is_void(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Void)
    }

    pub fn is_float(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Float(_))
    }

    pub fn is_function(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Function(_))
    }

    pub fn is_array(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Array(..))
    }

    pub fn is_pointer(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Pointer(_) | TypeKind::Nullptr)
    }

    pub fn is_real(&self, ty: Ty) -> bool {
        self.is_integer(ty) || self.is_float(ty)
    }

    pub fn is_arithmetic(&self, ty: Ty) -> bool {
        self.is_real(ty) || self.complex_part(ty).is_some()
    }

    pub fn is_scalar(&self, ty: Ty) -> bool {
        self.is_arithmetic(ty) || self.is_pointer(ty)
    }

    /// Whether values of this type are kept in memory, not in a value of the IR.
    pub fn is_aggregate(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Record(_) | TypeKind::Array(..) | TypeKind::Complex(_))
    }
}
