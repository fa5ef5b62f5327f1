//! Instructions and terminators.

use smallvec::SmallVec;
use zsim_isa::{Op, Type};

use crate::debug::{Loc, SourceNote};
use crate::{AliasClass, Block, Slot, Symbol, Value};

/// A value's definition. An instruction and its result are one thing.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub kind: Kind,
    /// `Type::VOID` if it has no result, or has several, which `Kind::Result` reads.
    pub ty: Type,
    pub loc: Loc,
}

impl Inst {
    /// Whether another instruction can refer to it.
    pub fn has_results(&self) -> bool {
        !self.ty.is_void() || matches!(&self.kind, Kind::Call(call) if !call.results.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// In no block: it is available everywhere.
    Leaf(Leaf),
    /// Only the first `Op::arity` operands count.
    Op(Op, [Value; 3], Wrap),
    /// A pointer plus a byte offset of the pointer's width. The result points into the same object.
    PtrAdd(Value, Value),
    /// The same bits, as a value that may be used even if they are undefined, have overflowed, or come from too wide a
    /// shift. So nothing that is known of the operand holds for the result.
    Freeze(Value),
    /// One entry for each distinct predecessor.
    Phi(Vec<(Block, Value)>),
    Load {
        address: Value,
        access: MemoryAccess,
    },
    Store {
        address: Value,
        value: Value,
        access: MemoryAccess,
    },
    /// `size` has the pointer's width. Unless `may_overlap`, the ranges are apart or the same.
    Copy {
        to: Value,
        from: Value,
        size: Value,
        may_overlap: bool,
        access: MemoryAccess,
    },
    /// `byte` is an `i8`.
    Fill {
        to: Value,
        byte: Value,
        size: Value,
        access: MemoryAccess,
    },
    Call(Box<Call>),
    /// One of the results of a call that has several. It follows that call directly.
    Result(Value, u8),
    /// Stack memory that lasts until the function returns or a `StackRestore` frees it.
    Alloca {
        size: Value,
        align: u32,
    },
    StackSave,
    StackRestore(Value),
    /// A fact for the debugger. The values that it mentions are not used: it keeps nothing alive, and no decision
    /// about code may depend on it.
    Bind(Box<SourceNote>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    Param(u32),
    /// The bits of an integer, float or pointer, zero-extended. A vector has them in every lane.
    Constant(Bits),
    /// Any bits, but the same for each use of a value computed from it.
    Undefined,
    /// A symbol's address plus a byte offset.
    Symbol(Symbol, i32),
    Slot(Slot),
    /// The address of an entry of this function's `labels`.
    Label(u32),
}

/// A `u128` without its 16-byte alignment, which would make every instruction larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits([u64; 2]);

impl Bits {
    pub const fn new(bits: u128) -> Bits {
        Bits([bits as u64, (bits >> 64) as u64])
    }

    pub const fn get(self) -> u128 {
        self.0[0] as u128 | (self.0[1] as u128) << 64
    }
}

/// What signed overflow means for `add`, `sub`, `mul`, `neg` and `sdiv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    Wraps,
    /// A correct program never uses an overflowed result.
    NoSignedWrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryAccess {
    /// The alignment, in bytes, that the addresses are known to have.
    pub align: u16,
    pub volatile: bool,
    pub class: AliasClass,
    /// A hash of the innermost structure member that is accessed, or 0. `alias.rs` says what it
    /// and the class promise.
    pub member: u16,
    /// The copy or fill stands for a loop of the program's. That loop may be at work for the program's own `memcpy`
    /// or `memset`, even from another unit, so only the library's routine may be called in its place.
    pub replaces_loop: bool,
}

impl MemoryAccess {
    pub const fn aligned(align: u32) -> MemoryAccess {
        MemoryAccess {
            align: if align > 4096 { 4096 } else { align as u16 },
            volatile: false,
            class: AliasClass::Any,
            member: 0,
            replaces_loop: false,
        }
    }

    /// What is known of the access `offset` bytes further on.
    pub const fn displaced(self, offset: u32) -> MemoryAccess {
        MemoryAccess { align: zsim_isa::align_after(self.align as u32, offset) as u16, ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: Callee,
    /// A variadic call passes its fixed arguments, then one pointer to the rest: see `Builder::pack_variadic`.
    pub args: SmallVec<[Value; 4]>,
    pub results: SmallVec<[Type; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Callee {
    /// A code pointer. The call is direct if that is a `Leaf::Symbol`.
    Function(Value),
    /// `host N`: at most three words in, and one out.
    Host(u8),
    /// `halt`: one word in. An `Unreachable` follows.
    Halt,
    /// The machine's instruction of this mnemonic. The arguments are the operands that it reads, and the
    /// results those that it writes, in order.
    Instruction(Box<str>),
    /// The machine's addressing mode of this name, without its access. The arguments are its operands, and the results
    /// are the address and then the operands that it updates. The selector joins it to an access at that address.
    Addressing(Box<str>),
    Assembly(Box<InlineAssembly>),
}

/// GNU C's extended `asm`.
#[derive(Clone, Debug, PartialEq)]
pub struct InlineAssembly {
    /// `%N` stands for operand N, outputs first; `%=` for a number unique to this copy; `%%` for `%`.
    pub template: Box<str>,
    /// One for each result of the call.
    pub outputs: Vec<AsmConstraint>,
    /// One for each argument of the call.
    pub inputs: Vec<AsmConstraint>,
    pub clobbers: Vec<zsim_isa::Register>,
    /// Whether it reads or writes memory.
    pub touches_memory: bool,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmConstraint {
    /// A register of this file. An output never shares one with an input that is not tied to it.
    Register(zsim_isa::File, zsim_isa::Reach),
    Fixed(zsim_isa::Register),
    /// An input that starts in the register of this output.
    Tied(u8),
    /// An input that is a constant or a symbol's address.
    Immediate,
    /// An input that is an address, printed as `[iN]`.
    Memory,
}

impl AsmConstraint {
    /// The file of the register that it asks for.
    pub const fn file(self) -> Option<zsim_isa::File> {
        match self {
            AsmConstraint::Register(file, _) => Some(file),
            AsmConstraint::Fixed(register) => Some(register.file),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    Jump(Block),
    /// `targets[0]` is taken if the `i1` condition holds.
    Branch {
        condition: Value,
        targets: [Block; 2],
        hint: Hint,
    },
    /// `targets[0]` is the default, and `targets[n + 1]` is for `cases[n]`. Cases are distinct and zero-extended.
    Switch {
        value: Value,
        cases: Vec<u128>,
        targets: Vec<Block>,
    },
    /// To the address of a label, which is one of `targets`.
    IndirectJump {
        address: Value,
        targets: Vec<Block>,
    },
    Return(SmallVec<[Value; 2]>),
    Unreachable,
}

/// What the program says of a branch's condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    None,
    Likely,
    Unlikely,
    /// It ends a loop that is to be a hardware loop. The condition depends on one phi of that loop's header, a word,
    /// whose first value is the number of trips and is not 0. Only the last passes of the optimiser keep this true.
    Counted,
}

impl Hint {
    /// What it says of the opposite condition.
    pub const fn inverted(self) -> Hint {
        match self {
            Hint::None | Hint::Counted => self,
            Hint::Likely => Hint::Unlikely,
            Hint::Unlikely => Hint::Likely,
        }
    }
}

/// One body for the shared and the mutable walk over operands.
macro_rules! operand_walks {
    ($name:ident $($mutable:tt)?) => {
        impl Kind {
            /// Visits each use. The value of a `Bind` is not one.
            pub fn $name(&$($mutable)? self, mut visit: impl FnMut(&$($mutable)? Value)) {
                match self {
                    Kind::Leaf(_) | Kind::StackSave | Kind::Bind { .. } => {}
                    Kind::Op(op, args, _) => (&$($mutable)? args[..op.arity()]).into_iter().for_each(visit),
                    Kind::Phi(entries) => entries.into_iter().for_each(|(_, value)| visit(value)),
                    Kind::Load { address: a, .. }
                    | Kind::Result(a, _)
                    | Kind::Freeze(a)
                    | Kind::Alloca { size: a, .. }
                    | Kind::StackRestore(a) => visit(a),
                    Kind::PtrAdd(a, b) | Kind::Store { address: a, value: b, .. } => [a, b].into_iter().for_each(visit),
                    Kind::Copy { to: a, from: b, size: c, .. } | Kind::Fill { to: a, byte: b, size: c, .. } => {
                        [a, b, c].into_iter().for_each(visit)
                    }
                    Kind::Call(call) => {
                        if let Callee::Function(callee) = &$($mutable)? call.callee {
                            visit(callee);
                        }
                        (&$($mutable)? call.args).into_iter().for_each(visit);
                    }
                }
            }
        }

        impl Terminator {
            pub fn $name(&$($mutable)? self, mut visit: impl FnMut(&$($mutable)? Value)) {
                match self {
                    Terminator::Jump(_) | Terminator::Unreachable => {}
                    Terminator::Branch { condition: value, .. }
                    | Terminator::Switch { value, .. }
                    | Terminator::IndirectJump { address: value, .. } => visit(value),
                    Terminator::Return(values) => values.into_iter().for_each(visit),
                }
            }
        }
    };
}
operand_walks!(for_each_operand);
operand_walks!(for_each_operand_mut mut);

impl Kind {
    /// An operation that wraps, on exactly `op.arity()` operands.
    pub fn op(op: Op, args: &[Value]) -> Kind {
        debug_assert_eq!(args.len(), op.arity());
        Kind::Op(op, std::array::from_fn(|index| args.get(index).copied().unwrap_or(Value::from_u32(0))), Wrap::Wraps)
    }
}

impl Terminator {
    /// Where a branch or a switch goes, if `constant` knows what it tests.
    pub fn decide(&self, constant: impl FnOnce(Value) -> Option<u128>) -> Option<Block> {
        match *self {
            Terminator::Branch { condition, targets, .. } => Some(targets[usize::from(constant(condition)? == 0)]),
            Terminator::Switch { value, ref cases, ref targets } => {
                let bits = constant(value)?;
                Some(targets[cases.iter().position(|&case| case == bits).map_or(0, |case| case + 1)])
            }
            _ => None,
        }
    }

    /// A block can appear more than once.
    pub fn successors(&self) -> &[Block] {
        match self {
            Terminator::Jump(target) => std::slice::from_ref(target),
            Terminator::Branch { targets, .. } => targets,
            Terminator::Switch { targets, .. } | Terminator::IndirectJump { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [Block] {
        match self {
            Terminator::Jump(target) => std::slice::from_mut(target),
            Terminator::Branch { targets, .. } => targets,
            Terminator::Switch { targets, .. } | Terminator::IndirectJump { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Unreachable => &mut [],
        }
    }
}
