//! Machine instructions and their operands.

use smallvec::SmallVec;
use zsim_ir::debug::{Loc, SourceNote};
use zsim_ir::{AliasClass, InlineAssembly, Slot, Symbol};
use zsim_isa::{Access, File, FormId, Modifiers, Reach, Register};

use crate::{ModeId, Reg};

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub opcode: Opcode,
    pub guard: Option<Guard>,
    pub operands: SmallVec<[Operand; 3]>,
    pub loc: Loc,
    /// Which instruction this was before allocation, counted from 1. The back end's own have 0.
    pub origin: u32,
    /// Whether it issues together with the instruction before it. It means the same either way.
    pub joins_bundle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub predicate: Reg,
    pub negated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Opcode {
    /// A `Compute` form, with its operands in order. A pair is two operands, the low half first. Pointer
    /// arithmetic in an index register is the form `Skeleton::add_constant` or `add_modify`.
    Form(FormId),
    /// `[written, read]`: within a file, or among general, index and modify registers, where it truncates
    /// or zero-extends. With a guard, it is a select.
    Copy,
    /// `[written, immediate]`, into a general, index or modify register. A slot's address does not go into
    /// a modify register, nor under a guard.
    Constant,
    /// `[written]`: any bits, in any file but the predicates.
    Undefined,
    /// `[written, base]`, into any file that can be loaded. The base is an index register or an `Imm::Slot`.
    /// Its `Addressing` may call for other operands.
    Load(Memory),
    /// `[read, base]`, as for `Load`.
    Store(Memory),
    /// `[written index register, size]`. The size is in a general register.
    Alloca {
        align: u32,
    },
    /// `[written index register]`
    StackSave,
    /// `[read index register]`
    StackRestore,
    /// Writes every parameter, used or not, each with a `Constraint::Passed`.
    Entry,
    /// The callee (an `Imm::Symbol` or an index register), the arguments, then the written results.
    /// Arguments and results have a `Constraint::Passed`.
    Call,
    /// Up to three read general registers, then one written.
    Host(u8),
    /// The outputs, then the inputs, with constraints. A tied input is an operand of its own.
    Assembly(Box<InlineAssembly>),
    /// Makes another bank current. Only the back end makes one, and every block ends in bank 0.
    Bank(u8),
    /// A fact for the debugger, as in the IR. It has no operands, and the registers that it mentions may have no
    /// definition. The back end takes it out before its first pass.
    Bind(Box<SourceNote<Operand>>),
    /// `[count]`, a general register or a number: opens a [hardware loop](crate::HardwareLoops) of so many trips. Only
    /// its block's terminator follows it.
    BeginLoop,

    /// To `successors[0]`. With a guard, to `successors[1]` if that is false.
    Jump,
    /// A jump form that has a condition, with its operands in order but for the label. It goes to `successors[0]` if
    /// that condition and any guard hold, and else to `successors[1]`. Only the back end makes one.
    Branch(FormId),
    /// Comes before a trip of the open hardware loop: to the body in `successors[0]` if any trip is left, and else to
    /// the exit in `successors[1]`. Unless it `may_skip` the loop, the count is at least 1. It becomes no instruction.
    LoopHead {
        may_skip: bool,
    },
    /// Ends a trip of the open hardware loop: back to the header in `successors[0]` if any trip is left, and else to
    /// the exit in `successors[1]`. It becomes no instruction.
    EndLoop,
    /// `[read index register]`: to an entry of this one of `Function::tables`, or else of `Function::labels`.
    IndirectJump {
        table: Option<u32>,
    },
    /// Reads the results, each with a `Constraint::Passed`.
    Return,
    /// A `Call` that also returns. Only the back end makes one.
    TailCall,
    /// `[read general register]`
    Halt,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    pub access: Access,
    pub addressing: Addressing,
    /// Added to the base.
    pub offset: i32,
    pub volatile: bool,
    pub class: AliasClass,
    /// As in the IR: accesses of different structure members never overlap.
    pub member: u16,
    pub object: Object,
    /// The base before allocation, which the back end notes to tell accesses apart afterwards.
    pub base: Option<Reg>,
    /// In an innermost loop, the bytes by which that base moves from one trip to the next, if they are known.
    pub stride: Option<i16>,
}

/// How an access finds its address. The selector gives every access `Base`, and the back end's `address` passes
/// choose among those that the machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// The base alone.
    Base,
    /// The base plus the third operand, which is a constant.
    Offset,
    /// The third operand is first added to the base, which is thus written too. It is a modify register or a constant.
    /// The pass `steps` finds a modify register for any constant that needs one.
    PreIncrement,
    /// As `PreIncrement`, but the access comes first.
    PostIncrement,
    /// Any other mode, such as an indexed or a circular one. The operands are those of its form, and all are chosen
    /// before allocation. `Memory::base` and `offset` still tell of the address, but the second operand does not.
    Mode(ModeId),
}

/// What an address is known to point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Unknown,
    Slot(Slot),
    Symbol(Symbol),
    /// Memory that nothing writes: a jump table, the constant pool or read-only data.
    ReadOnly,
    /// What the `restrict` parameter at this position points to.
    Restricted(u32),
    /// What some other parameter points to: anything that is not `Restricted`.
    Parameter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(RegOperand),
    Imm(Imm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegOperand {
    pub read: Option<Reg>,
    pub write: Option<Reg>,
    pub constraint: Constraint,
    pub modifiers: Modifiers,
}

/// Which registers an operand may be given. The back end fills in those of forms, loads and stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Reach(Reach),
    /// An even register, whose neighbour is the next operand.
    PairLow,
    PairHigh,
    /// The virtual register may be in another file, if a `Copy` could move it there.
    Fixed(Register),
    /// The calling convention passes it in this file, whatever file it is in: `Index` for a pointer,
    /// `Vector` for a float or vector on a machine that has such registers, and otherwise `General`.
    Passed(File),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Imm {
    /// Sign-extended from its operand's width.
    Int(i32),
    Symbol(Symbol, i32),
    /// A stack slot's address plus an offset. Only a `Constant`, a `Bind` or a base can have it.
    Slot(Slot, i32),
    /// The code address of an entry of `Function::labels`.
    Label(u32),
    /// The address of one of `Function::tables`, plus an offset.
    Table(u32, i32),
    /// The address of `Function::pool`, plus an offset.
    Pool(i32),
}

impl Opcode {
    pub fn is_terminator(&self) -> bool {
        use Opcode::*;
        self.tests_loop_count()
            || matches!(self, Jump | Branch(_) | IndirectJump { .. } | Return | TailCall | Halt | Unreachable)
    }

    /// Whether it is a terminator that goes by the count of a hardware loop, and so takes no instruction.
    pub fn tests_loop_count(&self) -> bool {
        matches!(self, Opcode::LoopHead { .. } | Opcode::EndLoop)
    }

    /// Whether it is arithmetic, a move or an access: one machine instruction that can take a guard and run in any bank.
    pub fn is_ordinary(&self) -> bool {
        matches!(self, Opcode::Form(_) | Opcode::Copy | Opcode::Constant | Opcode::Load(_) | Opcode::Store(_))
    }
}

impl RegOperand {
    /// Whether it has yet to be given a register.
    pub fn is_virtual(&self) -> bool {
        self.write.or(self.read).is_some_and(Reg::is_virtual)
    }
}

impl Imm {
    /// The same number or address, `bytes` further on. A label cannot move.
    pub fn plus(self, bytes: i32) -> Option<Imm> {
        Some(match self {
            Imm::Int(value) => Imm::Int(value.wrapping_add(bytes)),
            Imm::Symbol(symbol, offset) => Imm::Symbol(symbol, offset.wrapping_add(bytes)),
            Imm::Slot(slot, offset) => Imm::Slot(slot, offset.wrapping_add(bytes)),
            Imm::Table(table, offset) => Imm::Table(table, offset.wrapping_add(bytes)),
            Imm::Pool(offset) => Imm::Pool(offset.wrapping_add(bytes)),
            Imm::Label(_) => return (bytes == 0).then_some(self),
        })
    }
}

impl Operand {
    fn register(read: Option<Reg>, write: Option<Reg>) -> Operand {
        let constraint = Constraint::Reach(Reach::Any);
        Operand::Reg(RegOperand { read, write, constraint, modifiers: Modifiers::default() })
    }

    pub fn read(reg: impl Into<Reg>) -> Operand {
        Operand::register(Some(reg.into()), None)
    }

    pub fn write(reg: impl Into<Reg>) -> Operand {
        Operand::register(None, Some(reg.into()))
    }

    /// One register that holds `old` before the instruction and `new` after it.
    pub fn tied(new: impl Into<Reg>, old: impl Into<Reg>) -> Operand {
        Operand::register(Some(old.into()), Some(new.into()))
    }

    pub fn int(value: i32) -> Operand {
        Operand::Imm(Imm::Int(value))
    }

    pub fn constrained(mut self, constraint: Constraint) -> Operand {
        if let Operand::Reg(operand) = &mut self {
            operand.constraint = constraint;
        }
        self
    }

    pub fn modified(mut self, modifiers: Modifiers) -> Operand {
        if let Operand::Reg(operand) = &mut self {
            operand.modifiers = modifiers;
        }
        self
    }

    pub fn as_reg(&self) -> Option<&RegOperand> {
        match self {
            Operand::Reg(operand) => Some(operand),
            Operand::Imm(_) => None,
        }
    }

    pub fn as_reg_mut(&mut self) -> Option<&mut RegOperand> {
        match self {
            Operand::Reg(operand) => Some(operand),
            Operand::Imm(_) => None,
        }
    }

    pub fn as_imm(&self) -> Option<Imm> {
        match *self {
            Operand::Imm(imm) => Some(imm),
            Operand::Reg(_) => None,
        }
    }

    /// The register that it writes, or else the one that it reads.
    pub fn reg(&self) -> Option<Reg> {
        self.written_reg().or(self.read_reg())
    }

    pub fn read_reg(&self) -> Option<Reg> {
        self.as_reg()?.read
    }

    pub fn written_reg(&self) -> Option<Reg> {
        self.as_reg()?.write
    }
}

impl Inst {
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand>, loc: Loc) -> Inst {
        Inst { opcode, guard: None, operands: operands.into_iter().collect(), loc, origin: 0, joins_bundle: false }
    }

    pub fn guarded(self, predicate: Reg, negated: bool) -> Inst {
        Inst { guard: Some(Guard { predicate, negated }), ..self }
    }

    pub fn copy(to: impl Into<Reg>, from: impl Into<Reg>, loc: Loc) -> Inst {
        Inst::new(Opcode::Copy, [Operand::write(to), Operand::read(from)], loc)
    }

    pub fn constant(to: impl Into<Reg>, value: Imm, loc: Loc) -> Inst {
        Inst::new(Opcode::Constant, [Operand::write(to), Operand::Imm(value)], loc)
    }

    /// The registers that it reads, its guard included.
    pub fn reads(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter_map(Operand::read_reg).chain(self.guard.map(|guard| guard.predicate))
    }

    pub fn writes(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter_map(Operand::written_reg)
    }

    pub fn virtual_reads(&self) -> impl Iterator<Item = Reg> {
        self.reads().filter(|reg| reg.is_virtual())
    }

    pub fn virtual_writes(&self) -> impl Iterator<Item = Reg> {
        self.writes().filter(|reg| reg.is_virtual())
    }

    /// Each virtual register that it overwrites, with the one that takes its place.
    pub fn ties(&self) -> impl Iterator<Item = (Reg, Reg)> {
        self.reg_operands().filter_map(|operand| operand.read.zip(operand.write)).filter(|(old, _)| old.is_virtual())
    }

    pub fn reg_operands(&self) -> impl DoubleEndedIterator<Item = &RegOperand> {
        self.operands.iter().filter_map(Operand::as_reg)
    }

    /// Every register that an operand reads or writes.
    pub fn operand_regs_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        let operands = self.operands.iter_mut().filter_map(Operand::as_reg_mut);
        operands.flat_map(|operand| [&mut operand.read, &mut operand.write]).flatten()
    }

    /// Whether it is a jump that may not be taken.
    pub fn is_conditional_jump(&self) -> bool {
        matches!((&self.opcode, self.guard), (Opcode::Jump, Some(_)) | (Opcode::Branch(_), _))
    }

    /// Whether it is a copy without a guard.
    pub fn is_plain_copy(&self) -> bool {
        self.opcode == Opcode::Copy && self.guard.is_none()
    }

    pub fn reads_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        let operands = self.operands.iter_mut().filter_map(|operand| operand.as_reg_mut()?.read.as_mut());
        operands.chain(self.guard.as_mut().map(|guard| &mut guard.predicate))
    }

    pub fn writes_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        self.operands.iter_mut().filter_map(|operand| operand.as_reg_mut()?.write.as_mut())
    }

    pub fn memory(&self) -> Option<&Memory> {
        match &self.opcode {
            Opcode::Load(memory) | Opcode::Store(memory) => Some(memory),
            _ => None,
        }
    }

    /// Whether it is a load or store whose second operand is a base, to which it at most adds the third.
    pub fn has_linear_address(&self) -> bool {
        self.memory().is_some_and(|memory| !matches!(memory.addressing, Addressing::Mode(_)))
    }

    /// What a load or store with a linear address adds to its base to give that.
    pub fn address_displacement(&self) -> Option<&Operand> {
        match self.memory()?.addressing {
            Addressing::Offset | Addressing::PreIncrement => Some(&self.operands[2]),
            _ => None,
        }
    }

    /// What a load or store with a linear address adds to its base for good.
    pub fn address_step(&self) -> Option<&Operand> {
        match self.memory()?.addressing {
            Addressing::PreIncrement | Addressing::PostIncrement => Some(&self.operands[2]),
            _ => None,
        }
    }

    pub fn memory_mut(&mut self) -> Option<&mut Memory> {
        match &mut self.opcode {
            Opcode::Load(memory) | Opcode::Store(memory) => Some(memory),
            _ => None,
        }
    }
}

impl Memory {
    /// An ordinary access at its base, which may overlap anything in `object`.
    pub fn plain(access: Access, object: Object) -> Memory {
        Memory {
            access,
            addressing: Addressing::Base,
            offset: 0,
            volatile: false,
            class: AliasClass::Any,
            member: 0,
            object,
            base: None,
            stride: None,
        }
    }
}
