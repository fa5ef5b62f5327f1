//! The compiler's one model of what code costs on a machine, before that code has been selected or scheduled.
//!
//! This file prices instructions and control flow, `operations` estimates what an IR operation will become, and
//! `code` adds that up over values and blocks. `loops` says how the machine can count a loop. How often a block runs
//! comes from [`zsim_ir::analysis::Frequencies`], which uses measured counts where the IR has them.

#![forbid(unsafe_code)]

mod code;
mod loops;
mod operations;

pub use code::call_size;
pub use loops::{CountingJump, LoopForms, is_barred_from_loops};
use operations::NativeOperations;
use zsim_isa::{DataModel, File, Form, Machine, Op, OperandKind, Place, Term, Transfer, TransferKind, Type};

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

#[derive(Clone, Copy)]
struct CompareAndBranch {
    occupancy: u32,
    taken_penalty: u32,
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
    /// For general and for index registers, the jumps that compare them by themselves.
    compare_and_branch: [Option<CompareAndBranch>; 2],
    loop_forms: LoopForms,
    counting_jump: Option<CountingJump>,
}

impl CostModel {
    pub fn new(machine: &Machine) -> CostModel {
        let is_plain_jump = |transfer: Transfer| transfer.kind == TransferKind::Jump && transfer.condition.is_none();
        let jumps = machine.forms.iter().filter(|form| form.effects.transfer.is_some_and(is_plain_jump));
        CostModel {
            model: machine.model,
            natives: NativeOperations::new(machine),
            loads: File::ALL.map(|file| quickest_load(machine, file)),
            vector_bits: (machine.count(File::Vector) > 0).then(|| machine.bits(File::Vector)),
            has_predication: machine.predication,
            has_offsets: machine.forms.iter().any(takes_offset),
            taken_penalty: jumps.map(|form| form.taken).min().unwrap_or(0),
            long_immediate_penalty: machine.penalty.long_immediate,
            compare_and_branch: [File::General, File::Index].map(|file| compare_and_branch(machine, file)),
            loop_forms: LoopForms::new(machine),
            counting_jump: CountingJump::find(machine),
        }
    }

    /// What a long immediate adds to its instruction. Even if it takes no longer, it is longer.
    pub fn long_immediate(&self) -> Cost {
        (CYCLE * self.long_immediate_penalty).max(1)
    }

    /// A comparison and a jump that is taken.
    pub fn taken_branch(&self) -> Cost {
        self.branch_taken_at(CYCLE)
    }

    /// A comparison and a jump that is taken half of the time.
    pub fn branch(&self) -> Cost {
        self.branch_taken_at(CYCLE / 2)
    }

    /// The cheaper of two instructions and one that does both, if each cycle of penalty counts so much.
    fn branch_taken_at(&self, share: Cost) -> Cost {
        let apart = 2 * CYCLE + share * self.taken_penalty;
        self.compare_and_branch[0].map_or(apart, |it| apart.min(CYCLE * it.occupancy + share * it.taken_penalty))
    }

    /// Whether one instruction compares two values of this type and jumps, for less than two would take.
    pub fn branches_on(&self, ty: Type) -> bool {
        let form = self.compare_and_branch[usize::from(ty.is_pointer())].filter(|_| self.registers(ty) == 1);
        form.is_some_and(|it| it.occupancy + it.taken_penalty < 2 + self.taken_penalty)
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

/// What a jump costs that compares two registers of a file and does nothing else, if there are such jumps for the
/// commonest conditions: equality, and for general registers a signed order too.
fn compare_and_branch(machine: &Machine, file: File) -> Option<CompareAndBranch> {
    let comparison_of = |form: &Form| {
        let Term::Apply(op, _) = form.meaning.node(form.effects.transfer?.condition?).term else { return None };
        let registers = form.operands.iter().filter(|operand| operand.kind.file() == Some(file)).count();
        (registers == 2 && matches!(form.meaning.results[..], [(Place::Pc, _)])).then_some(op)
    };
    let cycles = |form: &&Form| form.occupancy + form.taken;
    let quickest = |is_wanted: fn(Op) -> bool| {
        machine.forms.iter().filter(|form| comparison_of(form).is_some_and(is_wanted)).min_by_key(cycles)
    };
    let mut slowest = quickest(|op| matches!(op, Op::Eq | Op::Ne))?;
    if file == File::General {
        slowest = std::cmp::max_by_key(slowest, quickest(Op::is_signed_order)?, cycles);
    }
    Some(CompareAndBranch { occupancy: slowest.occupancy, taken_penalty: slowest.taken })
}
