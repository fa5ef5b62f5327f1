//! Turns legal IR into machine IR.
//!
//! A `Plan` is made first: which values are needed (`uses.rs`), the register file of each (`files.rs`), and the
//! cheapest forms that cover them (`cover.rs`). The `Emitter` then writes it out, block by block.

mod blocks;
mod calls;
mod cover;
mod files;
mod graph;
mod hardware_loops;
mod instructions;
mod modes;
mod objects;
mod registers;
mod uses;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_diag::Report;
use zsim_ir::analysis::{Cfg, Dominators, Frequencies, Loops};
use zsim_ir::debug::Loc;
use zsim_ir::{Block, Function, Symbol, Value};
use zsim_isa::File;
use zsim_mir::{Inst, Reg};

pub(crate) use calls::constrained_file;
pub(crate) use graph::graph;

use crate::further::Held;
use crate::legalise::Legal;
use crate::target::Target;
use crate::{Goal, Job};

/// What is decided about one value.
#[derive(Clone, Copy)]
struct Facts {
    uses: u32,
    /// How many of the uses are as an address, to which a constant can be added for free.
    address_uses: u32,
    block: Block,
    /// The file of its register.
    home: File,
    is_live: bool,
    /// Its users write it as part of themselves.
    is_absorbed: bool,
    /// A comparison that is, or guards, a guarded comparison, and so cannot be inverted.
    is_chained: bool,
    /// An index into `Plan::choices`.
    choice: Option<u32>,
}

struct Plan<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    function: &'a Function,
    held: &'a Held,
    cfg: Cfg,
    frequencies: Option<Frequencies>,
    facts: SecondaryMap<Value, Facts>,
    choices: Vec<cover::Choice>,
    /// The base and offset of each addition that is folded into accesses.
    addresses: FxHashMap<Value, (Value, i32)>,
    /// The bits of each vector that is built from constants.
    vectors: FxHashMap<Value, u128>,
    loop_roles: SecondaryMap<Block, Option<hardware_loops::LoopRole>>,
}

struct Emitter<'a> {
    plan: &'a Plan<'a>,
    target: &'a Target<'a>,
    function: &'a Function,
    out: zsim_mir::Function,
    regs: SecondaryMap<Value, Option<Reg>>,
    /// The instructions of the block being written.
    insts: Vec<Inst>,
    loc: Loc,
    /// Where each constant is in the pool, by its bits and size.
    pool: FxHashMap<(u128, u32), i32>,
    /// The offset at which the current block first reached each symbol.
    anchors: FxHashMap<Symbol, i32>,
    /// The same for the pool.
    pool_anchor: Option<i32>,
    mode_calls: modes::ModeCalls,
    /// An operation that no form covers.
    uncovered: Option<Value>,
}

impl<'a> Plan<'a> {
    fn new(job: &'a Job, Legal { function, held }: &'a Legal) -> Plan<'a> {
        let cfg = Cfg::new(function);
        let loops = (job.goal != Goal::Debug).then(|| Loops::new(&cfg, &Dominators::new(&cfg)));
        let frequencies =
            loops.as_ref().map(|loops| Frequencies::of_function(function, &job.module.symbols, &cfg, loops));
        let mut facts = SecondaryMap::with_default(Facts {
            uses: 0,
            address_uses: 0,
            block: Function::ENTRY,
            home: File::General,
            is_live: false,
            is_absorbed: false,
            is_chained: false,
            choice: None,
        });
        facts.resize(function.values.len());
        let mut plan = Plan {
            job,
            target: job.target,
            function,
            held,
            cfg,
            frequencies,
            facts,
            choices: Vec::new(),
            addresses: FxHashMap::default(),
            vectors: FxHashMap::default(),
            loop_roles: SecondaryMap::new(),
        };
        if let Some(loops) = &loops {
            plan.find_hardware_loops(loops);
        }
        let order = plan.count_uses();
        plan.fold_constants(&order);
        plan.choose_files(&order);
        plan.cover(&order);
        plan
    }

    fn frequency(&self, block: Block) -> f32 {
        self.frequencies.as_ref().map_or(1.0, |frequencies| frequencies.block(block))
    }
}

/// `None` if a call of an addressing mode has lost its access.
pub fn run(job: &Job, legal: &Legal) -> Result<Option<zsim_mir::Function>, Report> {
    let (plan, function) = (Plan::new(job, legal), &legal.function);
    let mut emitter = Emitter {
        plan: &plan,
        target: job.target,
        function,
        out: zsim_mir::Function::new(job.symbol),
        regs: SecondaryMap::with_capacity(function.values.len()),
        insts: Vec::new(),
        loc: function.loc,
        pool: FxHashMap::default(),
        anchors: FxHashMap::default(),
        pool_anchor: None,
        mode_calls: Default::default(),
        uncovered: None,
    };
    emitter.emit();
    let Some(value) = emitter.uncovered else { return Ok(emitter.join_mode_calls().then_some(emitter.out)) };
    let text = zsim_ir::text::Printer::of(job.module).instruction(function, value);
    Err(job.error(function.values[value].loc, &format!("no instruction computes `{text}`: add one with that meaning")))
}
