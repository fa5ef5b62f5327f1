//! Places in memory, and whether two of them can overlap.

use zsim_ir::{AccessTypes, Dependence, Function, Leaf};

use super::origins::Origin;
use crate::context::Context;
use crate::support::values::Base;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub base: Base,
    pub offset: i64,
    /// `UNBOUNDED` if it is not known.
    pub size: u32,
    pub origin: Origin,
    /// Whether its object is reached only through pointers of the same origin.
    pub is_private: bool,
    /// Whether its object is never written.
    pub is_constant: bool,
    pub types: AccessTypes,
}

pub const UNBOUNDED: u32 = u32::MAX;

impl Location {
    fn end(&self) -> i64 {
        self.offset + i64::from(self.size)
    }

    pub fn is_same(&self, other: &Location) -> bool {
        (self.base, self.offset, self.size) == (other.base, other.offset, other.size)
    }

    /// How far into this place `other` starts, if it lies wholly inside.
    pub fn covers(&self, other: &Location) -> Option<u32> {
        let is_inside = self.base == other.base && self.offset <= other.offset && other.end() <= self.end();
        (is_inside && self.size != UNBOUNDED).then(|| (other.offset - self.offset) as u32)
    }

    /// Whether accesses to the two may have this dependence. A base that both have must hold one address for both.
    pub fn may_depend(&self, other: &Location, dependence: Dependence) -> bool {
        if self.base == other.base {
            return self.offset < other.end() && other.offset < self.end();
        }
        let may_be_one_object = match (self.origin, other.origin) {
            (first, second) if first == second => true,
            _ if self.is_private || other.is_private => false,
            (Origin::Unknown, _) | (_, Origin::Unknown) => true,
            (Origin::Symbol(_), Origin::Parameter) | (Origin::Parameter, Origin::Symbol(_)) => true,
            _ => false,
        };
        may_be_one_object && dependence.exists_between(self.types, other.types)
    }

    /// Whether it lies in a slot or a variable, so that reading it cannot fault.
    pub fn is_in_bounds(&self, function: &Function, context: &Context, align: u16) -> bool {
        object(function, context, self.base).is_some_and(|(size, aligned)| {
            let is_aligned = aligned >= align.into() && self.offset % i64::from(align.max(1)) == 0;
            self.offset >= 0 && self.end() <= size.into() && is_aligned
        })
    }
}

/// The size and alignment of the slot or the variable that starts at `base`.
fn object(function: &Function, context: &Context, base: Base) -> Option<(u32, u32)> {
    match base {
        Base::Symbol(symbol) => context.final_data(symbol).map(|data| (data.size, data.align)),
        Base::Value(value) => match function.as_leaf(value)? {
            Leaf::Slot(slot) => Some((function.slots[slot].size, function.slots[slot].align)),
            _ => None,
        },
    }
}

pub fn object_size(function: &Function, context: &Context, base: Base) -> Option<u32> {
    object(function, context, base).map(|object| object.0)
}
