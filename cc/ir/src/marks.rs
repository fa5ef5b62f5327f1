//! What C says of a program beyond its code, for the interpreter to hold it to.
//!
//! The front end makes marks only when it is asked to. Each is attached to a `ptradd`, which is often there only to
//! carry it, so marked IR means the same as unmarked IR to whatever ignores the marks. They have no text form, and no
//! pass keeps them up to date.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::debug::Variable;
use crate::{Slot, Value, entities};

entities! {
    /// A block in C's sense, which bounds the lifetime of its variables. The function's body is not one.
    Lifetime "lifetime",
}

/// A function that has marks also comes from C, where a float must fit the integer that it is converted to.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub instructions: FxHashMap<Value, Mark>,
    /// The lifetime that encloses each one.
    pub lifetimes: PrimaryMap<Lifetime, Option<Lifetime>>,
    /// The slots that do not last for the whole call.
    pub slots: FxHashMap<Slot, Lifetime>,
    /// The variable-length array that each `alloca` makes.
    pub arrays: FxHashMap<Value, Variable>,
}

#[derive(Clone, Debug)]
pub enum Mark {
    /// The pointer is the start of a part, and the result is meant to stay in that part.
    Subscript(Part),
    /// The pointer is the start of a part, and what is derived from the result may reach only that part.
    Narrow(Part),
    /// The pointer is converted to another type, through which it may reach more.
    Widen(Widening),
    /// The declaration of the slot's variable has been reached, and gives it no value.
    Forget(Slot),
    Enter(Lifetime),
    Leave(Lifetime),
    /// Control may have come from anywhere in the function, to a place that is directly in this lifetime.
    Arrive(Option<Lifetime>),
}

/// A member of a structure, or a row of an array.
#[derive(Clone, Debug)]
pub struct Part {
    pub kind: PartKind,
    /// Its size, which a row of a variable-length array has only at run time.
    pub bytes: Value,
    /// Empty for a row.
    pub name: Box<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PartKind {
    ScalarMember,
    ArrayMember,
    /// The last member of a structure. Old C gives it more elements by allocating more than the structure needs.
    TrailingArray,
    Row,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widening {
    /// To the whole object, as `container_of` needs.
    Always,
    /// Only from a scalar or a row: `memset` is often given one of those to clear what follows it too.
    UnlessArrayMember,
}

impl Mark {
    /// The value that it needs besides the operands of its instruction.
    pub fn operand(&self) -> Option<Value> {
        match self {
            Mark::Subscript(part) | Mark::Narrow(part) => Some(part.bytes),
            _ => None,
        }
    }
}
