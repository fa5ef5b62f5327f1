//! Turns a branch around a few cheap instructions into `select`s.

use cranelift_entity::SecondaryMap;
use zsim_cost::CYCLE;
use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Hint, Kind, Op, Terminator, Type, Value};

use crate::context::Context;
use crate::support::blocks::{add_entry, pinned_blocks, tidy_cfg};
use crate::support::values::{incoming, is_harmless};

/// Joins with more predecessors than this are not searched.
const MOST_ENTRIES: usize = 64;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let pinned = pinned_blocks(function);
    let mut changed = false;
    for &block in cfg.reverse_postorder().iter().rev() {
        changed |= convert(function, context, &cfg, &pinned, block).is_some();
    }
    changed
}

fn convert(
    function: &mut Function,
    context: &Context,
    cfg: &Cfg,
    pinned: &SecondaryMap<Block, bool>,
    head: Block,
) -> Option<()> {
    let Terminator::Branch { condition, targets, hint: Hint::None } = function.blocks[head].terminator else {
        return None;
    };
    // For each way: the block that it leaves from, and the block that it comes to.
    let ways = targets.map(|target| match function.blocks[target].terminator {
        Terminator::Jump(join) if cfg.predecessors(target) == [head] && !pinned[target] => (target, join),
        _ => (head, target),
    });
    let join = ways[0].1;
    if join != ways[1].1 || ways[0].0 == ways[1].0 || cfg.predecessors(join).len() > MOST_ENTRIES {
        return None;
    }
    let arms: Vec<Block> = ways.iter().map(|way| way.0).filter(|&arm| arm != head).collect();
    let mut cost = 0;
    for &value in arms.iter().flat_map(|&arm| &function.blocks[arm].body) {
        if !function.is_bind(value) {
            cost += is_harmless(function, value).then(|| context.costs.instruction(function, value).latency)?;
        }
    }
    let mut choices = Vec::new();
    for &phi in function.phis(join) {
        let pair = [incoming(function, phi, ways[0].0)?, incoming(function, phi, ways[1].0)?];
        if pair[0] != pair[1] {
            // Truths are best left as branches, since predicates cannot be moved.
            cost += (function.ty(phi) != Type::BOOL).then(|| context.costs.registers(function.ty(phi)))?;
        }
        choices.push((phi, pair));
    }
    if CYCLE * cost >= context.costs.taken_branch() {
        return None;
    }
    function.speculate_arms(head, condition, ways.map(|way| way.0));
    function.edit_phis(join, |_, entries| entries.retain(|entry| entry.0 != ways[0].0 && entry.0 != ways[1].0));
    for (phi, [then, otherwise]) in choices {
        let chosen = if then == otherwise { then } else { add_select(function, head, [condition, then, otherwise]) };
        add_entry(function, phi, head, chosen);
    }
    function.blocks[head].terminator = Terminator::Jump(join);
    Some(())
}

fn add_select(function: &mut Function, block: Block, args: [Value; 3]) -> Value {
    let select = function.add_inst(Kind::op(Op::Select, &args), function.ty(args[1]), function.blocks[block].loc);
    function.blocks[block].body.push(select);
    select
}
