//! Finds the stack slots that need no memory, and the values that need no register of their own.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::marks::{Mark, Marks};
use crate::{Block, DataModel, Function, Kind, Leaf, Slot, Type, Value};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SlotUse {
    #[default]
    Unused,
    /// Only loaded and stored, at this type. It can live in registers, and no access to it can be wrong.
    Whole(Type),
    Addressed,
}

pub(super) struct Usage {
    pub slots: SecondaryMap<Slot, SlotUse>,
    /// The leaves that are used, in order.
    pub leaves: Vec<Value>,
    /// The instructions that are used outside their own block, or by a phi.
    pub escaping: EntitySet<Value>,
}

impl Usage {
    pub fn of(function: &Function, marks: Option<&Marks>, model: DataModel, blocks: &[Block]) -> Usage {
        let mut usage = Usage { slots: SecondaryMap::new(), leaves: Vec::new(), escaping: EntitySet::new() };
        let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(function.values.len());
        for &block in blocks {
            let data = &function.blocks[block];
            for &value in &data.body {
                let mut note = |operand: Value, accessed_as| {
                    usage.note(function, model, operand, accessed_as, homes[operand] == Some(block))
                };
                if let Some(operand) = mark_of(function, marks, value).and_then(Mark::operand) {
                    note(operand, None);
                }
                match *function.kind(value) {
                    Kind::Load { address, .. } => note(address, Some(function.ty(value))),
                    Kind::Store { address, value, .. } => {
                        note(address, Some(function.ty(value)));
                        note(value, None);
                    }
                    Kind::Phi(ref entries) => {
                        entries.iter().for_each(|&(_, operand)| usage.note(function, model, operand, None, false));
                    }
                    ref kind => kind.for_each_operand(|&operand| note(operand, None)),
                }
                homes[value] = Some(block);
            }
            data.terminator
                .for_each_operand(|&operand| usage.note(function, model, operand, None, homes[operand] == Some(block)));
        }
        usage
    }

    /// The slot that lives in registers, if this is its address.
    pub fn register_slot(&self, function: &Function, address: Value) -> Option<Slot> {
        match function.as_leaf(address)? {
            Leaf::Slot(slot) if matches!(self.slots[slot], SlotUse::Whole(_)) => Some(slot),
            _ => None,
        }
    }

    /// The loads whose users can read the slot's own registers: all are in the load's block, before the slot changes.
    /// Nearly half of unoptimised code is such loads.
    pub fn needless_loads(&self, function: &Function, marks: Option<&Marks>, blocks: &[Block]) -> EntitySet<Value> {
        let mut needless = EntitySet::new();
        let mut changes = SecondaryMap::<Slot, u32>::new();
        // Each candidate's slot, and how often that had changed by then.
        let mut loaded = SecondaryMap::<Value, Option<(Slot, u32)>>::with_capacity(function.values.len());
        for &block in blocks {
            let data = &function.blocks[block];
            for value in data.body.iter().copied().map(Some).chain([None]) {
                let mut check = |&operand: &Value| {
                    if loaded[operand].is_some_and(|(slot, seen)| seen != changes[slot]) {
                        needless.remove(operand);
                    }
                };
                let Some(value) = value else {
                    data.terminator.for_each_operand(check);
                    break;
                };
                let mark = mark_of(function, marks, value);
                function.kind(value).for_each_operand(&mut check);
                mark.and_then(Mark::operand).iter().for_each(check);

                match (function.kind(value), mark) {
                    (&Kind::Load { address, .. }, _) if !self.escaping.contains(value) => {
                        if let Some(slot) = self.register_slot(function, address) {
                            loaded[value] = Some((slot, changes[slot]));
                            needless.insert(value);
                        }
                    }
                    (&Kind::Store { address, .. }, _) => {
                        if let Some(slot) = self.register_slot(function, address) {
                            changes[slot] += 1;
                        }
                    }
                    (_, Some(&Mark::Forget(slot))) => changes[slot] += 1,
                    _ => {}
                }
            }
        }
        needless
    }

    fn note(
        &mut self,
        function: &Function,
        model: DataModel,
        operand: Value,
        accessed_as: Option<Type>,
        is_local: bool,
    ) {
        let leaf = function.values.get(operand).and_then(|_| function.as_leaf(operand));
        if !is_local && self.escaping.insert(operand) && leaf.is_some() {
            self.leaves.push(operand);
        }
        if let Some(Leaf::Slot(slot)) = leaf {
            let whole = accessed_as.filter(|&ty| model.size(ty) <= function.slots[slot].size).map(SlotUse::Whole);
            let agrees = |whole: &SlotUse| [SlotUse::Unused, *whole].contains(&self.slots[slot]);
            self.slots[slot] = whole.filter(agrees).unwrap_or(SlotUse::Addressed);
        }
    }
}

pub(super) fn mark_of<'m>(function: &Function, marks: Option<&'m Marks>, value: Value) -> Option<&'m Mark> {
    marks.filter(|_| matches!(function.kind(value), Kind::PtrAdd(..)))?.instructions.get(&value)
}
