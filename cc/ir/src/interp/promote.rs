//! Finds the stack slots that need no memory, and the values that need no register of their own.

use cranelift_entity::{EntitySet, SecondaryMap};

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
    pub fn of(function: &Function, model: DataModel, blocks: &[Block]) -> Usage {
        let mut usage = Usage { slots: SecondaryMap::new(), leaves: Vec::new(), escaping: EntitySet::new() };
        let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(function.values.len());
        for &block in blocks {
            let data = &function.blocks[block];
            for &value in &data.body {
                let mut note = |operand: Value, accessed_as| {
                    usage.note(function, model, operand, accessed_as, homes[operand] == Some(block))
                };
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
