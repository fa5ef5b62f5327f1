//! The register form that the interpreter runs.
//!
//! Each call has its own registers, which are `Cell`s. Vectors are spread over registers a lane at a time, phis
//! have become moves, and constants are registers that every call starts with.

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use zsim_isa::Op;

use super::cell::{Cell, Operation};
use super::devices::InterruptControl;
use super::instruction::Instruction;
use super::objects::PartId;
use super::origins::{Origin, OriginId};
use super::promises::AccessType;
use crate::Symbol;
use crate::debug::{Loc, Variable};
use crate::marks::{Lifetime, Widening};

pub(super) type Register = u32;

/// An index into `Code::steps`.
pub(super) type StepIndex = u32;

/// One cell's worth of memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub offset: u32,
    pub ty: AccessType,
    pub size: u8,
    pub width: u8,
    pub align: u8,
    pub space: u8,
}

/// The last step of a block has the number of IR operations in that block as its `cost`.
#[derive(Clone, Copy, Debug)]
pub(super) enum DecodedInst {
    Move {
        to: Register,
        from: Register,
    },
    /// On one or two operands of at most 64 bits.
    Compute {
        operation: Operation,
        to: Register,
        a: Register,
        b: Register,
    },
    /// On up to three operands of any width, which are in `Code::operands` from `first` on.
    ComputeWide {
        operation: Operation,
        to: Register,
        first: u32,
    },
    ComparePointers {
        op: Op,
        to: Register,
        a: Register,
        b: Register,
    },
    /// Uninitialised bits become the bits that they happen to hold.
    Freeze {
        to: Register,
        from: Register,
    },
    PointerToInteger {
        to: Register,
        from: Register,
    },
    PointerAdd {
        to: Register,
        pointer: Register,
        offset: Register,
    },
    /// A `PointerAdd` to the start of a part that has `bytes` bytes. A sum outside the part gets the part's bounds, so
    /// that it is a fault to use it, but not to compute it.
    Subscript {
        space: u8,
        to: Register,
        pointer: Register,
        offset: Register,
        bytes: Register,
        part: PartId,
    },
    Narrow {
        to: Register,
        pointer: Register,
        bytes: Register,
        part: PartId,
    },
    Widen {
        widening: Widening,
        to: Register,
        pointer: Register,
    },
    /// Makes one cell of a variable that lives in registers uninitialised.
    ForgetRegister {
        width: u8,
        origin: OriginId,
        to: Register,
    },
    ForgetObject {
        origin: OriginId,
        address: Register,
        size: u32,
    },
    ChangeLifetime(Option<Lifetime>),
    Select {
        width: u8,
        to: Register,
        condition: Register,
        then: Register,
        otherwise: Register,
    },
    /// Copies one cell of the lane that `lane` names, of a vector whose lanes are `stride` registers apart.
    Extract {
        stride: u8,
        lanes: u16,
        to: Register,
        vector: Register,
        lane: Register,
    },
    Insert {
        stride: u8,
        lanes: u16,
        vector: Register,
        from: Register,
        lane: Register,
    },
    /// A bitcast between lane widths.
    Repack {
        to_width: u8,
        from_width: u8,
        to_lanes: u16,
        from_lanes: u16,
        to: Register,
        from: Register,
    },
    Load {
        to: Register,
        address: Register,
        access: Access,
    },
    LoadPointer {
        to: Register,
        address: Register,
        access: Access,
    },
    /// If `signed`, the bytes above the value's width are filled with its sign.
    Store {
        signed: bool,
        from: Register,
        address: Register,
        access: Access,
    },
    StorePointer {
        from: Register,
        address: Register,
        access: Access,
    },
    Copy {
        may_overlap: bool,
        spaces: [u8; 2],
        to: Register,
        from: Register,
        size: Register,
    },
    Fill {
        space: u8,
        to: Register,
        byte: Register,
        size: Register,
    },
    Alloca {
        to: Register,
        size: Register,
        align: u32,
        variable: PackedOption<Variable>,
    },
    StackSave {
        to: Register,
    },
    StackRestore {
        saved: Register,
    },
    /// An index into `Code::calls`.
    Call(u32),
    Jump {
        target: StepIndex,
        cost: u32,
    },
    Branch {
        condition: Register,
        targets: [StepIndex; 2],
        cost: u32,
    },
    /// `table` is an index into `Code::switches`.
    Switch {
        width: u8,
        value: Register,
        table: u32,
        cost: u32,
    },
    IndirectJump {
        address: Register,
        cost: u32,
    },
    /// `values` is an index into `Code::returns`.
    Return {
        values: u32,
        cost: u32,
    },
    Unreachable,
}

/// One cell that crosses a call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passed {
    pub register: Register,
    pub class: Class,
}

/// What caller and callee must agree on for a cell to arrive whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Pointer,
    Integer(u8),
    Float(u8),
}

impl Class {
    pub fn width(self) -> u32 {
        match self {
            Class::Pointer => 32,
            Class::Integer(width) | Class::Float(width) => width.into(),
        }
    }
}

pub(super) struct CallSite<'m> {
    pub callee: Callee<'m>,
    pub args: Vec<Passed>,
    pub results: Vec<Passed>,
}

pub(super) enum Callee<'m> {
    Pointer(Register),
    Host(u8),
    Halt,
    Instruction(Instruction<'m>),
    InterruptControl(InterruptControl),
    /// Something that cannot be interpreted, which matters only if it is reached.
    Refused(String),
}

pub(super) struct SwitchTable {
    /// Sorted.
    pub cases: Vec<(u128, StepIndex)>,
    pub default: StepIndex,
}

/// A stack slot that has an address.
pub(super) struct FrameObject {
    pub register: Register,
    pub size: u32,
    pub align: u32,
    pub origin: Origin,
    pub number: OriginId,
    /// `None` if it lasts for the whole call.
    pub lifetime: Option<Lifetime>,
}

/// What begins and ends with one of C's blocks.
pub(super) struct BlockObjects {
    /// The nearest block around it that has objects.
    pub outer: Option<Lifetime>,
    /// Indices into `Code::objects`.
    pub objects: Vec<usize>,
}

pub(super) struct Code<'m> {
    pub symbol: Symbol,
    pub steps: Vec<DecodedInst>,
    /// The place of each step.
    pub locs: Vec<Loc>,
    /// The first registers of each call.
    pub initial: Vec<Cell>,
    pub registers: usize,
    pub params: Vec<Passed>,
    /// The `restrict` parameters.
    pub restricted: Vec<Register>,
    /// Whether it has any, or is `const` or `pure`.
    pub makes_promises: bool,
    pub objects: Vec<FrameObject>,
    pub lifetimes: PrimaryMap<Lifetime, BlockObjects>,
    /// Holds the innermost block with objects that the call is in.
    pub lifetime_register: Register,
    /// What a call takes of the guest's stack besides its objects.
    pub frame_bytes: usize,
    pub labels: Vec<StepIndex>,
    pub operands: Vec<Register>,
    pub calls: Vec<CallSite<'m>>,
    pub switches: Vec<SwitchTable>,
    pub returns: Vec<Vec<Passed>>,
}
