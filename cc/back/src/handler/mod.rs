//! Makes interrupt handlers of functions that have been compiled as ordinary ones.
//!
//! It runs once the whole module is finished, since what a handler must save depends on its callees. `usage` finds what
//! they all change, `bank` moves a handler that calls nothing into the handlers' own bank, `plan` finds each register a
//! place to wait in, and `code` writes the saves and restores around the ordinary prologue and epilogue.

mod assembly;
mod bank;
mod code;
mod plan;
mod usage;

use zsim_asm::debug::Holder;
use zsim_ir::Symbol;
use zsim_ir::debug::{Formula, Loc};
use zsim_mir::{Function, Inst, Opcode};

use self::plan::Plan;
use self::usage::Usage;
use crate::Failure;
use crate::context::Context;
use crate::debug::timeline::{Source, Timeline};
use crate::pipeline::Finished;

/// `functions` is sorted by symbol.
pub fn finish_all(context: &Context, functions: &mut [Finished]) -> Result<(), (Symbol, Failure)> {
    for index in 0..functions.len() {
        let symbol = functions[index].function.symbol;
        if context.restrictions(symbol).is_some_and(|it| it.is_handler && !it.is_naked) {
            finish(context, functions, index).map_err(|message| (symbol, Failure { message, loc: Loc::UNKNOWN }))?;
        }
    }
    Ok(())
}

fn finish(context: &Context, functions: &mut [Finished], index: usize) -> Result<(), String> {
    let mut usage = Usage::of(context, functions, index);
    let handler = &mut functions[index];
    let own_bank = context.machine.handlers_bank().filter(|_| bank::can_move(context, handler, &usage));
    if let Some(own_bank) = own_bank {
        bank::move_into(context, handler, &mut usage, own_bank);
    }

    let plan = Plan::new(context, &usage, own_bank.unwrap_or(0))?;
    let symbol = handler.function.symbol;
    let entry = &mut handler.function.blocks[Function::ENTRY].insts;
    let saves = code::saves(context, symbol, &plan, entry[0].loc);
    entry.splice(1..1, saves);
    for block in handler.function.blocks.values_mut() {
        if let Some(exit) = block.insts.last().filter(|exit| exit.opcode == Opcode::Return) {
            let origin = exit.origin;
            let restores = code::restores(context, symbol, &plan, exit.loc);
            block.append(restores.into_iter().map(|inst| Inst { origin, ..inst }));
        }
    }

    // The saves are part of the frame. A handler has no caller whose registers a debugger could ask for.
    let bytes = plan.stack_bytes(context);
    handler.frame.size += bytes;
    handler.frame.saved.clear();
    handler.alignment_padding = plan.alignment_padding(context);
    rewrite_holders(&mut handler.timeline, |holder| match holder {
        Holder::Frame(offset) => Holder::Frame(offset - bytes as i32),
        Holder::Register(_) => holder,
    });
    Ok(())
}

/// Changes where the debugger is told that values are.
fn rewrite_holders(timeline: &mut Timeline, rewrite: impl Fn(Holder) -> Holder) {
    let rewrite_formula = |formula: &mut Option<Formula<Source>>| {
        let Some(old) = formula else { return };
        *formula = old.substitute(|source| match source {
            Source::Held(holder) => Some(Formula::leaf(Source::Held(rewrite(holder)))),
            _ => Some(Formula::leaf(source)),
        });
    };
    for event in &mut timeline.events {
        for (_, formula) in &mut event.changes {
            rewrite_formula(formula);
        }
        if let Some(statement) = &mut event.statement {
            rewrite_formula(&mut statement.condition);
        }
    }
    for sighting in &mut timeline.sightings {
        sighting.holder = rewrite(sighting.holder);
    }
    for store in &mut timeline.delayed_stores {
        rewrite_formula(&mut store.address);
    }
}
