//! The order of the passes.

use zsim_ir::names::BLOCK_ROUTINES;
use zsim_ir::pass::Observer;
use zsim_ir::{Inlining, Linkage, Module, Symbol};
use zsim_isa::Machine;

use crate::loops::forest::{Forest, has_cycle};
use crate::manager::{Job, Manager};
use crate::memory::share_slots::forget_lifetimes;
use crate::passes::*;
use crate::program::alignment::align_arrays;
use crate::program::calls::callees_first;
use crate::program::inline::inline_calls;
use crate::program::inline_policy::Policy;
use crate::program::summary::{Summary, never_returns};
use crate::program::{arguments, facts, heat, tables, unused};
use crate::support::blocks::tidy_cfg;
use crate::support::compact::compact;
use crate::{Level, Options};

/// How often passes that open chances for themselves are repeated.
const ROUNDS: usize = 3;

/// The machine-independent passes. `-fno-ir-opt` runs them at `Level::O0`.
pub fn optimise(module: &mut Module, machine: &Machine, options: &Options, observer: &dyn Observer) {
    let mut manager = Manager::new(module, machine, options, observer);
    if options.level == Level::O0 {
        manager.for_each(&manager.defined_functions(), |job| _ = tidy_cfg(job.function));
        if manager.module.defined_functions().any(|(_, function)| function.inlining == Inlining::Always) {
            inline_upwards(&mut manager, |job, _| {
                share_slots(job);
                compact(job.function);
            });
        } else {
            manager.for_each(&manager.defined_functions(), share_slots);
        }
    } else {
        if options.whole_program {
            unused::internalise(manager.module);
        }
        manager.module.forbid_recursion_through(&BLOCK_ROUTINES);
        remove_unused(&mut manager);
        if options.level != Level::Os {
            align_arrays(manager.module);
        }
        manager.for_each(&manager.defined_functions(), enter_ssa);
        survey(&mut manager);
        inline_upwards(&mut manager, |job, _| simplify(job));
        survey(&mut manager);
        let trimmed = trim_arguments(&mut manager);
        manager.for_each(&trimmed, tidy);
        survey(&mut manager);
        inline_upwards(&mut manager, |job, has_inlined| {
            if has_inlined {
                simplify(job);
            }
        });
        make_tables(&mut manager);
        remove_unused(&mut manager);
        heat::note_functions(manager.module, &manager.costs, &mut manager.facts);
        manager.for_each(&manager.defined_functions(), finish);
    }
    unused::remove_inline_only(manager.module);
    remove_unused(&mut manager);
}

/// The late passes that shape code for the machine. They follow `optimise`, at the back end's level.
pub fn prepare(module: &mut Module, machine: &Machine, options: &Options, observer: &dyn Observer) {
    if options.level == Level::O0 {
        return;
    }
    let mut manager = Manager::new(module, machine, options, observer);
    manager.for_each(&manager.defined_functions(), |job| {
        job.run(WIDEN);
        let has_loops = has_cycle(job.function);
        if has_loops {
            job.run(STRENGTH);
            if !job.context.wants_small_code() {
                job.run(SIMPLIFY);
                if job.run(POINTER_INDUCTION) {
                    job.run(SIMPLIFY);
                    job.run(CONGRUENT_PHIS);
                }
            }
        }
        let has_counted = has_loops && job.run(COUNT_DOWN);
        if has_counted {
            job.run(SIMPLIFY);
            job.run(HOIST);
        }
        job.run(DIVISION);
        tidy(job);
        job.run(SINK);
        job.run(CONTROL_FLOW);
        job.run(STRAIGHT_LINE_STRENGTH);
        if has_counted {
            // A hardware loop is opened in its preheader, which has been bypassed if it was empty.
            Forest::new(job.function);
        }
        compact(job.function);
    });
}

/// Runs only the passes that have these names, in this order: a way to study or test one.
///
/// # Panics
/// If a name is not in [`crate::PASSES`].
pub fn run_passes(module: &mut Module, machine: &Machine, options: &Options, observer: &dyn Observer, names: &[&str]) {
    let mut manager = Manager::new(module, machine, options, observer);
    heat::note_functions(manager.module, &manager.costs, &mut manager.facts);
    for &name in names {
        match name {
            UNUSED => remove_unused(&mut manager),
            GLOBALS => survey(&mut manager),
            INLINE => inline_upwards(&mut manager, |_, _| {}),
            ARGUMENTS => _ = trim_arguments(&mut manager),
            TABLES => make_tables(&mut manager),
            _ => {
                let pass = FUNCTION_PASSES.iter().find(|pass| pass.name == name).expect("the pass exists");
                manager.for_each(&manager.defined_functions(), |job| job.run(*pass));
            }
        }
    }
    manager.for_each(&manager.defined_functions(), |job| compact(job.function));
}

fn tidy(job: &mut Job) {
    for _ in 0..ROUNDS {
        job.run(SIMPLIFY);
        if !job.run(CONTROL_FLOW) {
            break;
        }
    }
}

fn replace_slots(job: &mut Job) {
    for _ in 0..ROUNDS {
        if !job.run(SLOTS) {
            break;
        }
        job.run(SIMPLIFY);
    }
}

fn share_slots(job: &mut Job) {
    if job.run(SHARE_SLOTS) {
        compact(job.function);
    }
    forget_lifetimes(job.function);
}

fn enter_ssa(job: &mut Job) {
    job.run(CONTROL_FLOW);
    job.run(SLOTS);
    compact(job.function);
    job.run(SIMPLIFY);
    job.run(LIBRARY);
    job.run(CONTROL_FLOW);
    compact(job.function);
}

/// Makes a function as small as it can be, so that callers see its true cost.
fn simplify(job: &mut Job) {
    tidy(job);
    job.run(LIBRARY);
    replace_slots(job);
    share_slots(job);
    job.run(TAIL_RECURSION);
    job.run(CONSTANTS);
    reuse_loads(job);
    tidy(job);
    decide_branches(job);
    job.run(STORES);
    replace_slots(job);
    compact(job.function);
}

fn reuse_loads(job: &mut Job) {
    // Loads of one location each get their own phis.
    if job.run(LOADS) && has_cycle(job.function) {
        job.run(CONGRUENT_PHIS);
    }
}

fn decide_branches(job: &mut Job) {
    for _ in 0..ROUNDS {
        let has_folded = job.run(RANGES);
        if has_folded {
            tidy(job);
        }
        if !job.run(THREAD) {
            break;
        }
        tidy(job);
    }
}

/// Everything that makes code larger or harder to analyse waits until inlining is over.
fn finish(job: &mut Job) {
    let may_grow = job.context.options.level != Level::O1 && !job.context.wants_small_code();
    job.run(LOWER_CONSTANT_P);
    job.run(FLOAT_CONDITIONS);
    tidy(job);
    if has_cycle(job.function) {
        optimise_loops(job, may_grow);
    }
    job.run(CONSTANTS);
    job.run(LIBRARY);
    job.run(INLINE_SQRT);
    if job.run(HOIST_COMMON_CODE) {
        job.run(SIMPLIFY);
        job.run(HOIST_COMMON_CODE);
    }
    reuse_loads(job);
    tidy(job);
    decide_branches(job);
    job.run(STORES);
    job.run(DEMANDED_BITS);
    tidy(job);
    for _ in 0..ROUNDS {
        if !(job.run(SINK_COMMON_CODE) | job.run(SELECTS)) {
            break;
        }
        job.run(CONTROL_FLOW);
        job.run(SIMPLIFY);
    }
    if has_cycle(job.function) {
        job.run(HOIST);
        if job.run(CIRCULAR) {
            tidy(job);
            decide_branches(job);
            job.run(HOIST);
        }
        if may_grow || job.function.restrictions.requests_pass(UNROLL.name) {
            // First, so that the loop for the iterations left over carries on with the same pointers.
            job.run(STRENGTH);
            tidy(job);
            if !job.function.restrictions.no_unroll {
                job.run(UNROLL);
            }
            tidy(job);
            job.run(HOIST);
        }
        tidy(job);
    }
    if job.run(SWITCHES) {
        tidy(job);
    }
    compact(job.function);
}

fn optimise_loops(job: &mut Job, may_grow: bool) {
    if job.run(MERGE_EXITS) {
        tidy(job);
    }
    job.run(ROTATE);
    tidy(job);
    if job.run(NARROW_COUNTERS) {
        tidy(job);
    }
    for round in 0..ROUNDS {
        job.run(HOIST);
        if job.run(PROMOTE) {
            job.run(SLOTS);
        }
        reuse_loads(job);
        tidy(job);
        let mut changed = job.run(UNROLL_WHOLLY);
        if changed {
            tidy(job);
            replace_slots(job);
        }
        changed |= job.run(CLOSED_FORM);
        let may_unswitch = may_grow || job.function.restrictions.requests_pass(UNSWITCH.name);
        changed |= may_unswitch && round + 1 < ROUNDS && job.run(UNSWITCH);
        tidy(job);
        compact(job.function);
        if !changed {
            break;
        }
    }
}

fn remove_unused(manager: &mut Manager) {
    manager.on_module(UNUSED, false, |manager| unused::remove_unreferenced(manager.module));
}

/// Gives the functions that have changed.
fn trim_arguments(manager: &mut Manager) -> Vec<Symbol> {
    manager.on_module(ARGUMENTS, true, |manager| arguments::run(manager.module, &manager.facts)).unwrap_or_default()
}

fn make_tables(manager: &mut Manager) {
    manager.on_module(TABLES, true, |manager| tables::run(manager.module));
}

fn survey(manager: &mut Manager) {
    remove_unused(manager);
    let found = manager.on_module(GLOBALS, true, |manager| facts::survey(manager.module));
    manager.facts = found.unwrap_or_else(|| facts::declared(manager.module));
    heat::note_functions(manager.module, &manager.costs, &mut manager.facts);
}

/// From callees to callers: inlines into each function, does `work` on it, and notes what a call to it can do.
fn inline_upwards(manager: &mut Manager, work: impl Fn(&mut Job, bool) + Sync) {
    let mut policy = Policy::new(manager.module);
    for group in callees_first(manager.module) {
        let mut grown: Vec<Symbol> =
            group.iter().copied().filter(|&caller| inline_into(manager, &mut policy, caller)).collect();
        grown.sort_unstable();
        let learnt = manager.for_each(&group, |job| {
            work(job, grown.binary_search(&job.context.symbol).is_ok());
            (Summary::infer(job.function, &job.context), never_returns(job.function))
        });
        for (symbol, (summary, never_returns)) in learnt {
            policy.forget(symbol);
            let info = &mut manager.module.symbols[symbol];
            let is_final = info.has_transparent_body() && info.linkage != Linkage::InlineOnly;
            if is_final && manager.options.level != Level::O0 {
                info.effects.never_returns |= never_returns;
                if Summary::declared(info.effects) == Summary::ANYTHING && !info.effects.returns_twice {
                    manager.facts[symbol].summary = summary;
                }
            }
        }
    }
}

fn inline_into(manager: &mut Manager, policy: &mut Policy, symbol: Symbol) -> bool {
    let Some(mut caller) = manager.module.functions[symbol].take() else { return false };
    let job = manager.job(symbol, &mut caller);
    let may_choose = manager.options.level != Level::O0 && job.is_enabled(INLINE);
    let chosen = policy.choose(job.function, &job.context, may_choose);
    let Module { functions, debug, .. } = &mut *manager.module;
    let calls: Vec<_> =
        chosen.iter().filter_map(|&(block, call, callee)| Some((block, call, functions[callee].as_deref()?))).collect();
    inline_calls(&mut caller, &calls, &mut debug.sites);
    manager.job(symbol, &mut caller).report(INLINE);
    manager.module.functions[symbol] = Some(caller);
    policy.forget(symbol);
    !chosen.is_empty()
}
