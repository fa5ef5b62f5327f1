//! Merges phis that always hold the same value, even where that follows only from each other.
//!
//! Values are numbered in reverse postorder, again and again until nothing changes. The first sweep takes
//! what comes round a loop to be no different from what enters it (Simpson's algorithm).

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::{Block, Function, Kind, Op, Replacements, Type, Value, Wrap};

use crate::context::Context;
use crate::support::blocks::{sort_phis, tidy_cfg};
use crate::support::values::places;

const MOST_SWEEPS: usize = 10;

/// For each instruction seen so far, the first one that equals it.
type Leaders = SecondaryMap<Value, Option<Value>>;

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Phi(Block, Vec<Option<Value>>),
    Op(Op, Type, Wrap, [Option<Value>; 3]),
    PtrAdd([Option<Value>; 2]),
}

pub fn run(function: &mut Function, _: &Context) -> bool {
    let cfg = tidy_cfg(function);
    sort_phis(function);
    let mut leaders = Leaders::new();
    if !(0..MOST_SWEEPS).any(|_| !sweep(function, &cfg, &mut leaders)) {
        return false;
    }
    let (dominators, places) = (Dominators::new(&cfg), places(function));
    let mut replacements = Replacements::default();
    for &block in cfg.reverse_postorder() {
        for &phi in function.phis(block) {
            let Some(leader) = leaders[phi].filter(|&leader| leader != phi) else { continue };
            if places[leader].is_none_or(|home| dominators.dominates(home, block)) {
                replacements.insert(phi, leader);
            }
        }
    }
    let changed = !replacements.is_empty();
    replacements.apply(function);
    changed
}

/// Whether any leader changed.
fn sweep(function: &Function, cfg: &Cfg, leaders: &mut Leaders) -> bool {
    let mut table: FxHashMap<Key, Value> = FxHashMap::default();
    let mut changed = false;
    for &block in cfg.reverse_postorder() {
        // A block's phis all read at once, so their new leaders wait.
        let phis: Vec<Value> =
            function.phis(block).iter().map(|&phi| leader(function, leaders, &mut table, block, phi)).collect();
        for (position, &value) in function.blocks[block].body.iter().enumerate() {
            let found =
                phis.get(position).copied().unwrap_or_else(|| leader(function, leaders, &mut table, block, value));
            changed |= leaders[value].replace(found) != Some(found);
        }
    }
    changed
}

fn leader(
    function: &Function,
    leaders: &Leaders,
    table: &mut FxHashMap<Key, Value>,
    block: Block,
    value: Value,
) -> Value {
    let of = |operand: Value| function.as_leaf(operand).map_or(leaders[operand], |_| Some(operand));
    let key = match *function.kind(value) {
        Kind::Phi(ref entries) => {
            let mut known = entries.iter().filter_map(|entry| of(entry.1));
            match known.next() {
                Some(first) if known.all(|other| other == first) => return first,
                _ => Key::Phi(block, entries.iter().map(|entry| of(entry.1)).collect()),
            }
        }
        Kind::Op(op, args, wrap) => Key::Op(
            op,
            function.ty(value),
            wrap,
            std::array::from_fn(|position| of(args[position]).filter(|_| position < op.arity())),
        ),
        Kind::PtrAdd(pointer, offset) => Key::PtrAdd([of(pointer), of(offset)]),
        _ => return value,
    };
    *table.entry(key).or_insert(value)
}
