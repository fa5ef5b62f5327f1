//! Rebuilds a function's tables without their garbage, with blocks and values numbered in reverse postorder.

use cranelift_entity::SecondaryMap;
use zsim_ir::debug::Formula;
use zsim_ir::{Block, BlockData, Function, Kind, Leaf, Slot, Terminator, Value};

use super::blocks::tidy_cfg;
use super::values::signed_constant;

pub fn compact(function: &mut Function) {
    let cfg = tidy_cfg(function);
    let mut old = std::mem::replace(function, Function::new(&[], &[]));
    function.params = std::mem::take(&mut old.params);
    (function.results, function.inlining) = (old.results.clone(), old.inlining);
    function.restrictions = std::mem::take(&mut old.restrictions);
    (function.loc, function.scope) = (old.loc, old.scope);

    let mut blocks: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    blocks[Function::ENTRY] = Some(Function::ENTRY);
    for &block in cfg.reverse_postorder().iter().chain(&old.labels) {
        blocks[block].get_or_insert_with(|| function.add_block());
    }
    let new_block = |block: Block| blocks[block].unwrap_or(Function::ENTRY);
    function.labels = old.labels.iter().map(|&label| new_block(label)).collect();

    let mut numbering = Numbering { values: SecondaryMap::new(), slots: SecondaryMap::new() };
    numbering.values.resize(old.values.len());
    function.values.reserve(old.blocks.values().map(|data| data.body.len()).sum());
    for &block in cfg.reverse_postorder() {
        let mut data = std::mem::replace(&mut old.blocks[block], BlockData::EMPTY);
        for value in &mut data.body {
            let inst = &mut old.values[*value];
            let moved = function.add_inst(std::mem::replace(&mut inst.kind, Kind::StackSave), inst.ty, inst.loc);
            numbering.values[*value] = Some(moved);
            *value = moved;
        }
        for target in data.terminator.successors_mut() {
            *target = new_block(*target);
        }
        function.blocks[new_block(block)] = data;
    }

    let moved = function.values.keys();
    let mut binds = Vec::new();
    for value in moved {
        let mut kind = std::mem::replace(&mut function.values[value].kind, Kind::StackSave);
        kind.for_each_operand_mut(|operand| *operand = numbering.carry(*operand, &old, function));
        match &mut kind {
            Kind::Phi(entries) => entries.iter_mut().for_each(|entry| entry.0 = new_block(entry.0)),
            Kind::Bind { .. } => binds.push(value),
            _ => {}
        }
        function.values[value].kind = kind;
    }
    for block in function.blocks.keys() {
        let mut terminator = std::mem::replace(&mut function.blocks[block].terminator, Terminator::Unreachable);
        terminator.for_each_operand_mut(|operand| *operand = numbering.carry(*operand, &old, function));
        function.blocks[block].terminator = terminator;
    }
    // Last, so that `-g` neither keeps a slot nor changes the order of anything.
    if binds.is_empty() {
        return;
    }
    for bind in binds {
        let Some(note) = function.note(bind).cloned() else { continue };
        let renumbered = note.substitute(|value| {
            let is_small = old.ty(value).is_int() && old.ty(value).lane_bits() <= 32;
            if is_small && let Some(number) = signed_constant(&old, value) {
                return Some(Formula::constant(number as i32));
            }
            let is_gone = match old.as_leaf(value) {
                Some(Leaf::Slot(slot)) => numbering.slots[slot].is_none(),
                Some(_) => false,
                None => numbering.values[value].is_none(),
            };
            (!is_gone).then(|| Formula::leaf(numbering.carry(value, &old, function)))
        });
        function.values[bind].kind = Kind::Bind(Box::new(renumbered));
    }
    super::binds::prune(function);
}

struct Numbering {
    values: SecondaryMap<Value, Option<Value>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
}

impl Numbering {
    fn carry(&mut self, value: Value, old: &Function, new: &mut Function) -> Value {
        *self.values[value].get_or_insert_with(|| {
            let leaf = match old.as_leaf(value).unwrap_or(Leaf::Undefined) {
                Leaf::Slot(slot) => {
                    Leaf::Slot(*self.slots[slot].get_or_insert_with(|| new.slots.push(old.slots[slot])))
                }
                leaf => leaf,
            };
            new.leaf(leaf, old.ty(value))
        })
    }
}
