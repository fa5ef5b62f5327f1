//! The checker, which proves that a pass has not changed what a function does.
//!
//! It shares no reasoning with the passes that it checks. Under `--verify` it runs after each, from `predicates` to the
//! last, so the first that it rejects is the one at fault. Up to `steps` it compares the code with the virtual code, to
//! which each instruction's `origin` leads back. After that it compares the code with what the pass was given.
//!
//! | Module | Shows that |
//! |---|---|
//! | `values` | Each operand holds the right value, each access lands on its address, and a return gives back what it must |
//! | `flags` | Each reader of a predicate or of the carry finds the one that it found |
//! | `order` | No access, call or division is lost or added, and none passes one that it depends on |
//! | `reach` | The bank rules hold, and hardware loops nest no deeper than they may |
//! | `assembly` | Inline assembly gets its operands as its constraints promise |
//! | `fusion` | A compare-and-branch goes the way of the comparison that it has replaced |
//! | `bundles` | Each bundle fits the slots, and means what its parts do in sequence |
//! | `equivalence` | The code after a late pass does, on every path, what the code before it did |
//!
//! `tests/machine_ir/wrong` in this crate has code that breaks each rule.

mod assembly;
mod bundles;
mod equivalence;
mod flags;
mod fusion;
mod loops;
mod names;
mod order;
mod original;
mod portions;
mod reach;
mod state;
mod values;
mod variants;

use zsim_mir::{Block, Function, Inst, Opcode};

use self::flags::Flags;
pub use self::names::Root;
use self::order::Effect;
pub use self::original::Virtual;
use self::reach::Addresses;
pub use self::state::{Place, State};
pub use self::values::{Phase, Proof, prove};
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::frame::Frame;

/// The error says what is wrong, and where.
pub type Verdict = Result<(), String>;

fn at_inst(block: Block, index: usize) -> impl Fn(String) -> String {
    move |fault| format!("{block}, instruction {index}: {fault}")
}

/// Checks code that has its predicates, and may have been scheduled. Its other registers may still be virtual.
pub fn flags_and_order(context: &Context, function: &Function, flow: &FlowAnalysis, original: &Virtual) -> Verdict {
    for &block in flow.order() {
        let mut flags = Flags::default();
        for (index, inst) in function.blocks[block].insts.iter().enumerate() {
            flags.step(context, function, original, inst).map_err(at_inst(block, index))?;
        }
        check_effects(context, function, block, original).map_err(|fault| format!("{block}: {fault}"))?;
    }
    Ok(())
}

/// Checks the code after a pass from `allocate` to `steps`.
pub fn allocated(
    context: &Context,
    function: &Function,
    flow: &FlowAnalysis,
    (phase, frame): (Phase, Option<&Frame>),
    original: &Virtual,
) -> Verdict {
    reach::check(context, function, if phase == Phase::Stepped { Addresses::Finished } else { Addresses::Unfinished })?;
    flags_and_order(context, function, flow, original)?;
    prove(context, function, flow, (phase, frame), original).map(drop)
}

/// Checks the code after a later pass.
pub fn late_pass(context: &Context, before: Function, after: &Function) -> Verdict {
    reach::check(context, after, Addresses::Finished)?;
    bundles::check(context, after)?;
    bundles::check_accesses(context, &before, after)?;
    let expanded = fusion::expand(context, &before, after)?;
    equivalence::check(context, before, expanded.as_ref().unwrap_or(after))
}

/// Checks the code after software pipelining.
pub fn pipelining(context: &Context, before: &Function, after: &Function) -> Verdict {
    reach::check(context, after, Addresses::Finished)?;
    bundles::check(context, after)?;
    equivalence::pipelined::check(context, before, after)
}

/// Compares a block's effects with those that it had. Spills have no origin, and `values` follows them instead.
fn check_effects(context: &Context, function: &Function, block: Block, original: &Virtual) -> Verdict {
    let effect = |origin: u32| {
        let inst = original.inst(origin).filter(|inst| order::has_effect(context, inst))?;
        Some(Effect { identity: origin.into(), inst })
    };
    let before: Vec<Effect> = original.origins_in(block).filter_map(effect).collect();
    let after: Vec<Effect> = function.blocks[block].insts.iter().filter_map(|inst| effect(inst.origin)).collect();
    // A load may die, and `frame` writes a new instruction for a `StackRestore`.
    let may_vanish = |inst: &Inst| match &inst.opcode {
        Opcode::Load(memory) => !memory.volatile,
        other => *other == Opcode::StackRestore,
    };
    let old_indices = order::match_up(context, &before, &after, may_vanish)?;
    order::check_order(context, function, &before, old_indices)
}
