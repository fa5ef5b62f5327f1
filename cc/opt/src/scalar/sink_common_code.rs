//! Code sinking: does once, after a join, what each way into it does last.

use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Kind, Op, Replacements, Terminator, Type, Value};

use crate::context::Context;
use crate::support::blocks::{add_phi, prepend, sort_phis, tidy_cfg};
use crate::support::values::{UseCounts, use_counts};

/// Joins with more phis than this are left alone.
const MOST_PHIS: usize = 32;

pub fn run(function: &mut Function, _: &Context) -> bool {
    let cfg = tidy_cfg(function);
    sort_phis(function);
    let mut uses = use_counts(function);
    let mut replacements = Replacements::default();
    let mut changed = false;
    for &block in cfg.reverse_postorder() {
        let predecessors = cfg.predecessors(block);
        let is_join =
            predecessors.len() > 1 && predecessors.iter().all(|&from| cfg.position(from) < cfg.position(block));
        if !is_join || function.phis(block).len() > MOST_PHIS {
            continue;
        }
        while function.phis(block).len() < MOST_PHIS && merge_stores(function, &cfg, block, &mut uses).is_some() {
            changed = true;
        }
        for phi in function.phis(block).to_vec() {
            if let Some(merged) = merge_operations(function, block, phi, &uses) {
                replacements.insert(phi, merged);
                changed = true;
            }
        }
    }
    replacements.apply(function);
    changed
}

/// One value for these, which are given for each predecessor in order: a phi unless they are all the same.
fn joined(function: &mut Function, block: Block, entries: Vec<(Block, Value)>) -> Value {
    let first = entries[0].1;
    if entries.iter().all(|entry| entry.1 == first) {
        return first;
    }
    find_phi(function, block, &entries).unwrap_or_else(|| add_phi(function, block, function.ty(first), entries))
}

fn find_phi(function: &Function, block: Block, wanted: &[(Block, Value)]) -> Option<Value> {
    function
        .phis(block)
        .iter()
        .copied()
        .find(|&phi| matches!(function.kind(phi), Kind::Phi(entries) if entries == wanted))
}

/// An instruction as one operand that may vary, and the rest.
fn split(function: &Function, value: Value) -> Option<(Value, Kind)> {
    let blank = Value::from_u32(0);
    match *function.kind(value) {
        Kind::PtrAdd(pointer, offset) if function.as_constant(offset).is_some() => {
            Some((pointer, Kind::PtrAdd(blank, offset)))
        }
        // An extension is free beside its load, and a comparison belongs beside its branch.
        Kind::Op(op, [first, second, _], wrap) if op.arity() == 2 && !op.is_compare() && op != Op::Extract => {
            function.as_leaf(second).map(|_| (first, Kind::Op(op, [blank, second, blank], wrap)))
        }
        _ => None,
    }
}

/// Turns a phi of like operations into that operation on a phi.
fn merge_operations(function: &mut Function, block: Block, phi: Value, uses: &UseCounts) -> Option<Value> {
    let Kind::Phi(entries) = function.kind(phi) else { return None };
    let (_, mut shape) = split(function, entries[0].1)?;
    let operand_of = |&(from, entry): &(Block, Value)| {
        split(function, entry).filter(|found| found.1 == shape).map(|found| (from, found.0))
    };
    let operands: Vec<(Block, Value)> = entries.iter().map(operand_of).collect::<Option<_>>()?;
    let is_one_value = operands.iter().all(|entry| entry.1 == operands[0].1);
    let is_offset =
        matches!(shape, Kind::PtrAdd(..)) && (is_one_value || find_phi(function, block, &operands).is_some());
    if !is_offset && entries.iter().any(|entry| uses[entry.1] != 1) {
        return None;
    }
    let loc = function.values[entries[0].1].loc;
    if let Kind::PtrAdd(operand, _) | Kind::Op(_, [operand, ..], _) = &mut shape {
        *operand = joined(function, block, operands);
    }
    let merged = function.add_inst(shape, function.ty(phi), loc);
    prepend(function, block, [merged]);
    Some(merged)
}

/// Moves the stores that end every predecessor, if they go to one address.
fn merge_stores(function: &mut Function, cfg: &Cfg, block: Block, uses: &mut UseCounts) -> Option<()> {
    let last_store = |&from: &Block| {
        let data = &function.blocks[from];
        let position = data.body.iter().rposition(|&value| !function.is_bind(value))?;
        let Kind::Store { address, value, access } = *function.kind(data.body[position]) else { return None };
        matches!(data.terminator, Terminator::Jump(_)).then_some((
            from,
            position,
            value,
            (address, access, function.ty(value)),
        ))
    };
    let mut stores: Vec<_> = cfg.predecessors(block).iter().map(last_store).collect::<Option<_>>()?;
    let shared @ (address, access, _) = stores[0].3;
    if access.volatile || stores.iter().any(|store| store.3 != shared) {
        return None;
    }
    stores.sort_unstable_by_key(|store| store.0);
    let mut loc = function.loc;
    for &(from, position, ..) in &stores {
        loc = function.values[function.blocks[from].body.remove(position)].loc;
    }
    let value = joined(function, block, stores.iter().map(|store| (store.0, store.2)).collect());
    uses[value] += 1;
    let store = function.add_inst(Kind::Store { address, value, access }, Type::VOID, loc);
    prepend(function, block, [store]);
    Some(())
}
