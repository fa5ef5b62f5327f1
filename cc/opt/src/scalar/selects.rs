//! If-conversion: turns a branch around a few cheap instructions into `select`s.

use cranelift_entity::SecondaryMap;
use zsim_cost::CYCLE;
use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Hint, Kind, Op, Terminator, Type, Value};

use crate::context::Context;
use crate::support::blocks::{add_entry, pinned_blocks, tidy_cfg};
use crate::support::values::{incoming, is_harmless};

/// Joins with more predecessors than this are not searched.
const MOST_ENTRIES: usize = 64;

/// A branch whose two ways meet again at once.
struct Diamond {
    head: Block,
    condition: Value,
    /// For each way, the block from which it enters `join`: its arm, or `head` if it has none.
    sources: [Block; 2],
    join: Block,
    /// Each phi of `join`, with its value on each way.
    choices: Vec<(Value, [Value; 2])>,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let pinned = pinned_blocks(function);
    let mut changed = false;
    for &block in cfg.reverse_postorder().iter().rev() {
        if let Some(diamond) = find_diamond(function, &cfg, &pinned, block)
            && flattened_cycles(function, context, &diamond)
                .is_some_and(|cycles| CYCLE * cycles < context.costs.taken_branch())
        {
            flatten(function, diamond);
            changed = true;
        }
    }
    changed
}

fn find_diamond(function: &Function, cfg: &Cfg, pinned: &SecondaryMap<Block, bool>, head: Block) -> Option<Diamond> {
    let Terminator::Branch { condition, targets, hint: Hint::None } = function.blocks[head].terminator else {
        return None;
    };
    let [(first, join), (second, other_join)] = targets.map(|target| match function.blocks[target].terminator {
        Terminator::Jump(join) if cfg.predecessors(target) == [head] && !pinned[target] => (target, join),
        _ => (head, target),
    });
    if join != other_join || first == second || cfg.predecessors(join).len() > MOST_ENTRIES {
        return None;
    }
    let mut choices = Vec::new();
    for &phi in function.phis(join) {
        choices.push((phi, [incoming(function, phi, first)?, incoming(function, phi, second)?]));
    }
    Some(Diamond { head, condition, sources: [first, second], join, choices })
}

/// The cycles that both arms and the selects would take, unless the branch must stay.
fn flattened_cycles(function: &Function, context: &Context, diamond: &Diamond) -> Option<u32> {
    let mut cycles = 0;
    for &arm in diamond.sources.iter().filter(|&&source| source != diamond.head) {
        for &value in function.blocks[arm].body.iter().filter(|&&value| !function.is_bind(value)) {
            if !is_harmless(function, value) {
                return None;
            }
            cycles += context.costs.instruction(function, value).latency;
        }
    }
    for &(phi, _) in diamond.choices.iter().filter(|(_, [then, otherwise])| then != otherwise) {
        // Truths are best left as branches, since predicates cannot be moved.
        if function.ty(phi) == Type::BOOL {
            return None;
        }
        cycles += context.costs.registers(function.ty(phi));
    }
    Some(cycles)
}

fn flatten(function: &mut Function, diamond: Diamond) {
    let Diamond { head, condition, sources, join, choices } = diamond;
    function.speculate_arms(head, condition, sources);
    function.edit_phis(join, |_, entries| entries.retain(|(from, _)| !sources.contains(from)));
    for (phi, [then, otherwise]) in choices {
        let chosen = if then == otherwise { then } else { add_select(function, head, [condition, then, otherwise]) };
        add_entry(function, phi, head, chosen);
    }
    function.blocks[head].terminator = Terminator::Jump(join);
}

fn add_select(function: &mut Function, block: Block, args: [Value; 3]) -> Value {
    let select = function.add_inst(Kind::op(Op::Select, &args), function.ty(args[1]), function.blocks[block].loc);
    function.blocks[block].body.push(select);
    select
}
