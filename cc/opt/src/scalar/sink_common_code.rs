//! Code sinking: does once, after a join, what each way into it does last.

use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Kind, MemoryAccess, Op, Replacements, Terminator, Type, Value};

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
        while function.phis(block).len() < MOST_PHIS && merge_stores(function, &cfg, block, &mut uses) {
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

/// The store that a block does last before it jumps on.
struct LastStore {
    block: Block,
    position: usize,
    address: Value,
    value: Value,
    access: MemoryAccess,
}

fn last_store(function: &Function, block: Block) -> Option<LastStore> {
    let data = &function.blocks[block];
    let position = data.body.iter().rposition(|&value| !function.is_bind(value))?;
    match (function.kind(data.body[position]), &data.terminator) {
        (&Kind::Store { address, value, access }, Terminator::Jump(_)) if !access.volatile => {
            Some(LastStore { block, position, address, value, access })
        }
        _ => None,
    }
}

/// Moves the stores that end every predecessor into `block`, if they differ only in their values.
fn merge_stores(function: &mut Function, cfg: &Cfg, block: Block, uses: &mut UseCounts) -> bool {
    let stores: Option<Vec<LastStore>> =
        cfg.predecessors(block).iter().map(|&from| last_store(function, from)).collect();
    let Some(mut stores) = stores else { return false };
    let LastStore { address, value, access, .. } = stores[0];
    let is_alike = |store: &LastStore| {
        store.address == address && store.access == access && function.ty(store.value) == function.ty(value)
    };
    if !stores.iter().all(is_alike) {
        return false;
    }

    stores.sort_unstable_by_key(|store| store.block);
    let mut loc = function.loc;
    for store in &stores {
        let removed = function.blocks[store.block].body.remove(store.position);
        loc = function.values[removed].loc;
    }
    let value = joined(function, block, stores.iter().map(|store| (store.block, store.value)).collect());
    uses[value] += 1;
    let store = function.add_inst(Kind::Store { address, value, access }, Type::VOID, loc);
    prepend(function, block, [store]);
    true
}
