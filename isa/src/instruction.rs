//! Instruction forms, as a machine defines them, and instructions, as a program holds them.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Effects, File, Meaning, Place, Register, Type};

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
    /// How a load or store writes the operands that follow its data register.
    pub address: Option<Arc<AddressSyntax>>,
    pub meaning: Meaning,
    pub latency_class: String,
    /// What a taken jump costs, in place of the machine's penalty.
    pub own_taken: Option<u32>,
    /// The positions of the operands that it needs only some cycles after it starts, with those cycles.
    pub late: Vec<(u8, u32)>,

    // The rest follows from the above and from the machine's numbers.
    pub effects: Effects,
    pub latency: u32,
    pub occupancy: u32,
    /// The cycles that are lost when it takes a jump.
    pub taken: u32,
    /// Bit `n` is set if slot `n` of a bundle takes it. With none, it issues alone.
    pub slots: u8,
    /// The names of the further files, by the positions of its operands in them.
    pub(crate) file_names: Vec<(u8, String)>,
}

/// How the operands of an addressing mode are written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AddressSyntax {
    /// The mode's key in the machine file.
    pub mode: String,
    pub pieces: Vec<AddressPiece>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AddressPiece {
    Text(String),
    /// The form's operand at this position.
    Operand(u8),
}

impl Form {
    /// A form for `Machine::complete_form` and `Machine::spread_timing` to finish.
    pub(crate) fn new(
        family: String,
        mnemonic: String,
        operands: Vec<OperandSpec>,
        meaning: Meaning,
        latency_class: String,
    ) -> Form {
        let (address, effects) = (None, Effects::default());
        Form {
            family,
            mnemonic,
            operands,
            address,
            meaning,
            latency_class,
            own_taken: None,
            late: Vec::new(),
            effects,
            latency: 0,
            occupancy: 0,
            taken: 0,
            slots: 0,
            file_names: Vec::new(),
        }
    }

    pub fn operand(&self, position: u8) -> &OperandSpec {
        &self.operands[usize::from(position)]
    }

    /// How many cycles after it starts it needs the operand at a position.
    pub fn late_by(&self, position: u8) -> u32 {
        self.late.iter().find(|&&(late, _)| late == position).map_or(0, |&(_, cycles)| cycles)
    }

    /// Its meaning, if it only computes registers from registers and constants, as arithmetic and moves do.
    pub fn computation(&self) -> Option<&Meaning> {
        self.effects.is_computation().then_some(&self.meaning)
    }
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

impl Instruction {
    /// The constant in a place of its form's meaning, if that is an operand that holds one.
    pub fn value_in(&self, place: Place) -> Option<u64> {
        let Place::Operand(position) = place else { return None };
        match self.operands[usize::from(position)] {
            Operand::Value { value, .. } => Some(value),
            Operand::Register(..) => None,
        }
    }

    /// The register in a place of its form's meaning, if there is one. For a pair, it is the lower half.
    pub fn register_in(&self, place: Place) -> Option<Register> {
        match place {
            Place::Operand(position) => match self.operands[usize::from(position)] {
                Operand::Register(register, _) => Some(register),
                Operand::Value { .. } => None,
            },
            Place::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The parcel that it jumps to or calls, if it names one.
    pub fn direct_target(&self, form: &Form) -> Option<u32> {
        self.value_in(form.effects.transfer?.target).map(|target| target as u32)
    }

    /// The bank that it makes current, if it does that.
    pub fn new_bank(&self, form: &Form) -> Option<u32> {
        self.value_in(Place::Operand(form.effects.new_bank?)).map(|bank| bank as u32)
    }
}
