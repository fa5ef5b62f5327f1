//! The way between a further register file and the general registers.
//!
//! A further register may be wider than a word, and its machine may move it in any manner: by halves, as a pair, or
//! through shifts. So its bits are divided into *fields*, each of which a general register can hold. A [`Passage`] has
//! the steps that take all the fields out, and those that put them back. The legaliser uses them to convert values,
//! and the allocator to spill a register that has no loads and stores.

mod bits;
mod search;

use zsim_isa::{File, FormId, Machine};

/// The most general registers that one step names. Every machine can load and store so many.
pub const MOST_WORDS_IN_STEP: usize = 2;

#[derive(Clone, Debug, Default)]
pub struct Passage {
    /// From the lowest up. They cover every bit, and may overlap.
    pub fields: Vec<Field>,
    /// From `Portion::Whole` to every field.
    pub exit: Vec<Step>,
    /// From the fields to `Portion::Whole`.
    pub entry: Vec<Step>,
    shortcuts: Vec<(Shortcut, Vec<Step>)>,
}

/// Some bits of a further register, as the low bits of a word. The word's other bits are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: u32,
    pub bits: u32,
}

/// A kind of value that may have an entry of its own, which reads no more than the first field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    Zero,
    SignedWord,
    UnsignedWord,
}

/// One instruction of a passage.
#[derive(Clone, Debug)]
pub struct Step {
    pub form: FormId,
    /// As in machine IR, where a pair is two.
    pub operands: Vec<StepOperand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepOperand {
    Number(i32),
    Register { reads: Option<Portion>, writes: Option<Portion> },
}

/// What a register holds of the value that is on its way. Only a field is in a general register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    Whole,
    Field(u8),
    /// What the step of the entry at this position has left.
    Entering(u8),
    /// What the step of the exit at this position has left.
    Leaving(u8),
    /// Any bits will do.
    Nothing,
}

/// Why a file has no passage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// No forms copy all of a register's bits to general registers.
    NoExit,
    /// No forms put those bits back.
    NoEntry,
}

impl Passage {
    pub fn find(machine: &Machine, file: File) -> Result<Passage, Obstacle> {
        search::passage(machine, file)
    }

    /// The entry for a kind of value, if it has one that is no longer than the general one.
    pub fn shortcut(&self, kind: Shortcut) -> Option<&[Step]> {
        self.shortcuts.iter().find(|(other, _)| *other == kind).map(|(_, steps)| &steps[..])
    }

    /// Those of the exit, the entry and the shortcuts.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.exit.iter().chain(&self.entry).chain(self.shortcuts.iter().flat_map(|(_, steps)| steps))
    }

    /// Whether the exit changes the register that it reads.
    pub fn exit_destroys(&self) -> bool {
        self.exit.iter().flat_map(Step::written).any(|portion| !matches!(portion, Portion::Field(_)))
    }
}

impl Step {
    pub fn read(&self) -> impl Iterator<Item = Portion> {
        self.operands.iter().filter_map(|operand| match *operand {
            StepOperand::Register { reads, .. } => reads,
            StepOperand::Number(_) => None,
        })
    }

    pub fn written(&self) -> impl Iterator<Item = Portion> {
        self.operands.iter().filter_map(|operand| match *operand {
            StepOperand::Register { writes, .. } => writes,
            StepOperand::Number(_) => None,
        })
    }
}
