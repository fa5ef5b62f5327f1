//! Instruction forms, as a machine defines them, and instructions, as a program holds them.

use smallvec::SmallVec;

use crate::{File, Meaning, Register, Type};

/// An index into `Machine::forms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FormId(pub u16);

/// One member of a family, with everything but its operands fixed: `add r, imm` or `cmp.lt p, i, i`.
#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    /// The key of its entry in the machine file.
    pub family: String,
    pub mnemonic: String,
    pub operands: Vec<OperandSpec>,
    pub action: Action,
    pub latency_class: String,
    pub latency: u32,
    pub occupancy: u32,
}

/// The skeleton that Rust knows. All arithmetic, and every move, is `Compute`.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Compute(Meaning),
    /// Operands: the data register, the index register and, if it pre-increments, the modify register.
    Load(Access),
    /// Operands as for `Load`.
    Store(Access),
    /// One operand: a `Target` or an index register.
    Jump,
    /// As `Jump`, and writes `lr`.
    Call,
    Return,
    /// One operand: a `Number`.
    Bank,
    /// One operand: a `Number`.
    Host,
    Halt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub bytes: u32,
    /// Whether a load narrower than its register extends the sign.
    pub signed: bool,
    pub space: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OperandSpec {
    pub name: String,
    pub kind: OperandKind,
    pub read: bool,
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    Register(RegisterSpec),
    /// A constant or a symbol's address, wrapped to this many bits. It can be long.
    Immediate {
        bits: u32,
    },
    /// A small literal below `limit`: a lane, a bank or a host call. It is never long.
    Number {
        limit: u32,
    },
    /// A code address, in parcels.
    Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegisterSpec {
    pub file: File,
    /// An even register and the next one, which holds the high half. Both are in one bank.
    pub pair: bool,
    pub reach: Reach,
    /// The float type at which the operand takes `-v` and `|v|`.
    pub modifiers: Option<Type>,
}

/// Which general registers an operand may name. Other files have `Any`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reach {
    /// Any, at a cost if it is far.
    Any,
    /// Those of the current bank.
    Bank,
    /// The first `memory_registers` of the current bank.
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub predicate: u8,
    pub negated: bool,
}

/// Applied to a float source: the absolute value first, then the negation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    pub absolute: bool,
    pub negate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register, Modifiers),
    /// An `Immediate`, `Number` or `Target`, wrapped to its width. `symbolic` marks an immediate that
    /// is a symbol's address, and so long whatever its value.
    Value {
        value: u64,
        symbolic: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub form: FormId,
    pub guard: Option<Guard>,
    pub operands: SmallVec<[Operand; 4]>,
}
