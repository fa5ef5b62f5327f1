//! Type-based alias analysis: the one rule for when the types of two accesses let them change order.
//!
//! A store may change the type of the memory that it writes (C17 6.5p6), so it promises nothing about what was
//! there before. A load promises that its memory was last written as its own type. So types show only that **a
//! load does not read what an earlier store wrote**. They never let two stores swap or make one dead, and never let
//! a store and an earlier load swap.
//!
//! No exception is made for declared objects: a union changes its active member, and firmware allocates from arrays.
//!
//! Every pass asks [`Dependence::exists_between`]. Nothing else compares types to show that accesses are apart.

/// A group of C types that may be used to access one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AliasClass {
    /// Characters, unions and anything else that may access every type.
    Any,
    /// Integers of this many bytes.
    Int(u8),
    Float,
    Double,
    Pointer,
}

/// The types and structure members that one access, or a group of them, may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessTypes {
    /// Each class has a range of bits. An access to a member has one of them, and any other access has them all.
    bits: u128,
    /// The one member that is accessed, or 0. It tells apart members that share a bit.
    member: u16,
}

impl AccessTypes {
    pub const NONE: AccessTypes = AccessTypes { bits: 0, member: 0 };
    pub const ANY: AccessTypes = AccessTypes { bits: u128::MAX, member: 0 };

    /// `member` is a hash of the structure member that is accessed, or 0.
    pub const fn of(class: AliasClass, member: u16) -> AccessTypes {
        let (first, count) = match class {
            AliasClass::Any => return AccessTypes::ANY,
            AliasClass::Int(1) => (0, 17),
            AliasClass::Int(2) => (17, 11),
            AliasClass::Int(4) => (28, 37),
            AliasClass::Int(_) => (65, 7),
            AliasClass::Float => (72, 7),
            AliasClass::Double => (79, 8),
            AliasClass::Pointer => (87, 41),
        };
        let bits = if member == 0 { zsim_isa::mask(count) << first } else { 1 << (first + member as u32 % count) };
        AccessTypes { bits, member }
    }

    pub fn union(self, other: AccessTypes) -> AccessTypes {
        if self == AccessTypes::NONE {
            return other;
        }
        let is_one_member = other == AccessTypes::NONE || self.member == other.member;
        AccessTypes { bits: self.bits | other.bits, member: if is_one_member { self.member } else { 0 } }
    }

    fn intersects(self, other: AccessTypes) -> bool {
        let differ_in_member = self.member != 0 && other.member != 0 && self.member != other.member;
        self.bits & other.bits != 0 && !differ_in_member
    }
}

/// Why two accesses to the same bytes must keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

impl Dependence {
    /// The dependence of a later access on an earlier one, given which of them write. Two reads have none.
    pub const fn of(earlier_writes: bool, later_writes: bool) -> Option<Dependence> {
        match (earlier_writes, later_writes) {
            (true, false) => Some(Dependence::ReadAfterWrite),
            (false, true) => Some(Dependence::WriteAfterRead),
            (true, true) => Some(Dependence::WriteAfterWrite),
            (false, false) => None,
        }
    }

    /// Whether accesses of these types may have this dependence, if their addresses do not rule it out.
    pub fn exists_between(self, first: AccessTypes, second: AccessTypes) -> bool {
        match self {
            Dependence::ReadAfterWrite => first.intersects(second),
            Dependence::WriteAfterRead | Dependence::WriteAfterWrite => {
                first != AccessTypes::NONE && second != AccessTypes::NONE
            }
        }
    }
}

impl crate::MemoryAccess {
    pub const fn types(self) -> AccessTypes {
        AccessTypes::of(self.class, self.member)
    }

    /// The same access with no promise about types. A load that is made to run where the program would not have
    /// run it becomes this, since the memory may then hold another type.
    pub const fn untyped(self) -> Self {
        Self { class: AliasClass::Any, member: 0, ..self }
    }

    /// Whether a store gives its memory no new type, when it puts back the bytes that `earlier` read or wrote there.
    /// Only then is it redundant.
    pub fn keeps_type_after(self, earlier: Self, earlier_writes: bool) -> bool {
        let is_same_type = (self.class, self.member) == (earlier.class, earlier.member);
        if earlier_writes {
            is_same_type || earlier.class == AliasClass::Any
        } else {
            // An untyped load says nothing of the type that the memory has.
            is_same_type && earlier.class != AliasClass::Any
        }
    }
}
