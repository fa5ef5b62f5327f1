//! The compiler's one model of what code costs on a machine, before that code has been selected or scheduled.
//!
//! This file prices instructions and control flow, `operations` estimates what an IR operation will become, and
//! `code` adds that up over values, blocks and loops. How often a block runs comes from
//! [`zsim_ir::analysis::Frequencies`], which uses measured counts where the IR has them.

#![forbid(unsafe_code)]

mod code;
mod operations;

pub use code::call_size;
use operations::NativeOperations;
use zsim_isa::{DataModel, File, Form, Machine, OperandKind, TransferKind};

/// Time in quarters of a cycle, so that choices of equal cycles can still be ranked.
pub type Cost = u32;

pub const CYCLE: Cost = 4;

/// What a piece of code is expected to take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    pub instructions: u32,
    /// The cycles for which it holds the pipeline.
    pub occupancy: u32,
    /// The cycles from its start until its result is ready.
    pub latency: u32,
}

impl Estimate {
    pub const FREE: Estimate = Estimate::simple(0);

    /// So many instructions of one cycle each.
    pub const fn simple(instructions: u32) -> Estimate {
        Estimate { instructions, occupancy: instructions, latency: instructions }
    }

    pub fn of_form(form: &Form) -> Estimate {
        Estimate { instructions: 1, occupancy: form.occupancy, latency: form.latency }
    }

    /// A sequence of so many instructions, of which this is the slowest and the others take a cycle each.
    fn among(self, instructions: u32) -> Estimate {
        let others = instructions.saturating_sub(self.instructions);
        Estimate {
            instructions: self.instructions + others,
            occupancy: self.occupancy + others,
            latency: self.latency + others,
        }
    }

    /// The same code so many times, each independent of the others.
    fn times(self, count: u32) -> Estimate {
        Estimate {
            instructions: self.instructions * count,
            occupancy: self.occupancy * count,
            latency: self.latency + self.occupancy * count.saturating_sub(1),
        }
    }

    /// A cycle of waiting for the result counts as half a cycle, since the scheduler fills about half of them.
    pub fn cost(self) -> Cost {
        CYCLE * self.occupancy + CYCLE / 2 * self.latency.saturating_sub(self.occupancy)
    }
}

pub fn form_cost(form: &Form) -> Cost {
    Estimate::of_form(form).cost()
}

pub struct CostModel {
    model: DataModel,
    natives: NativeOperations,
    /// By register file, the quickest load into it.
    loads: [Option<Estimate>; File::ALL.len()],
    /// The width of a vector register, if the machine has them. They hold its floats too.
    vector_bits: Option<u32>,
    has_predication: bool,
    /// Whether accesses can add an immediate to their base.
    has_offsets: bool,
    /// The cycles that a taken jump loses, and those that a long immediate does.
    taken_penalty: u32,
    long_immediate_penalty: u32,
}

impl CostModel {
    pub fn new(machine: &Machine) -> CostModel {
        let jumps = machine.forms.iter().filter(|form| form.effects.transfer_kind() == Some(TransferKind::Jump));
        CostModel {
            model: machine.model,
            natives: NativeOperations::new(machine),
            loads: File::ALL.map(|file| quickest_load(machine, file)),
            vector_bits: (machine.count(File::Vector) > 0).then(|| machine.bits(File::Vector)),
            has_predication: machine.predication,
            has_offsets: machine.forms.iter().any(takes_offset),
            taken_penalty: jumps.map(|form| form.taken).min().unwrap_or(0),
            long_immediate_penalty: machine.penalty.long_immediate,
        }
    }

    /// What a long immediate adds to its instruction. Even if it takes no longer, it is longer.
    pub fn long_immediate(&self) -> Cost {
        (CYCLE * self.long_immediate_penalty).max(1)
    }

    /// A comparison and a jump that is taken.
    pub fn taken_branch(&self) -> Cost {
        CYCLE * (2 + self.taken_penalty)
    }

    /// A comparison and a jump that is taken half of the time.
    pub fn branch(&self) -> Cost {
        self.taken_branch() - CYCLE / 2 * self.taken_penalty
    }

    /// A jump through a table. Each step waits for the one before, so latencies count in full.
    pub fn jump_table(&self, checks_bounds: bool) -> Cost {
        let steps = 4 + 3 * u32::from(checks_bounds) + self.long_immediate_penalty + self.taken_penalty;
        CYCLE * (steps + self.load_into(File::Index).latency)
    }

    /// A guess at a support routine: the call, the return, and a few cycles for each bit of a word.
    pub fn support_routine(&self) -> Estimate {
        let cycles = 2 + 2 * self.taken_penalty + 3 * self.model.word_bits;
        Estimate { instructions: 4, occupancy: cycles, latency: cycles }
    }

    /// A file that has no load of its own is loaded through a general register.
    fn load_into(&self, file: File) -> Estimate {
        self.loads[file.index()].or(self.loads[File::General.index()]).unwrap_or(Estimate::simple(1))
    }
}

fn takes_offset(form: &Form) -> bool {
    let address = form.effects.access.and_then(|access| access.linear).filter(|address| address.step.is_none());
    let file_at = |position: u8| form.operand(position).kind.file();
    address.is_some_and(|it| {
        file_at(it.base) == Some(File::Index) && it.displacement.is_some_and(|at| file_at(at).is_none())
    })
}

fn quickest_load(machine: &Machine, file: File) -> Option<Estimate> {
    let loads_file = |form: &&Form| {
        form.effects.access.is_some_and(|access| {
            let data = form.operands[usize::from(access.data)].kind;
            !access.is_store && matches!(data, OperandKind::Register(spec) if spec.file == file)
        })
    };
    machine.forms.iter().filter(loads_file).map(Estimate::of_form).min_by_key(|load| load.cost())
}
