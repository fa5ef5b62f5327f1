//! Edits that every kind of pass needs.

use crate::analysis::Cfg;
use crate::{Block, Callee, Function, Kind, Leaf, Terminator, Value};

/// Values to be replaced, all in one sweep.
#[derive(Clone, Debug, Default)]
pub struct Replacements {
    /// By value number. One that stays maps to itself, or is past the end.
    targets: Vec<Value>,
}

impl Replacements {
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// `new` may itself be replaced, earlier or later.
    pub fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        self.targets.extend((self.targets.len() as u32..=old.as_u32()).map(Value::from_u32));
        self.targets[old.as_u32() as usize] = new;
    }

    /// What a value ends up as.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.targets.get(value.as_u32() as usize)
            && next != value
        {
            value = next;
        }
        value
    }

    /// Brings one instruction's operands up to date.
    pub fn rewrite(&self, kind: &mut Kind) {
        kind.for_each_mention_mut(|value| *value = self.resolve(*value));
    }

    /// Rewrites every use and `Bind`, and takes the replaced instructions out of their blocks.
    pub fn apply(mut self, function: &mut Function) {
        if self.is_empty() {
            return;
        }
        self.shorten_chains();
        let Function { blocks, values, .. } = function;
        for block in blocks.values_mut() {
            block.body.retain(|&value| {
                self.rewrite(&mut values[value].kind);
                self.resolve(value) == value
            });
            block.terminator.for_each_operand_mut(|value| *value = self.resolve(*value));
        }
    }

    fn shorten_chains(&mut self) {
        for start in (0..self.targets.len() as u32).map(Value::from_u32) {
            let (mut value, end) = (start, self.resolve(start));
            while value != end {
                value = std::mem::replace(&mut self.targets[value.as_u32() as usize], end);
            }
        }
    }
}

impl Kind {
    /// Visits each use, and each value that a `Bind` mentions.
    pub fn for_each_mention_mut(&mut self, visit: impl FnMut(&mut Value)) {
        match self {
            Kind::Bind(note) => note.mentions_mut().for_each(visit),
            _ => self.for_each_operand_mut(visit),
        }
    }

    /// Whether it must stay though nothing uses its result. Calls of functions always must.
    pub fn has_effect(&self) -> bool {
        match self {
            Kind::Load { access, .. } => access.volatile,
            Kind::Call(call) => match &call.callee {
                Callee::Assembly(assembly) => assembly.volatile || assembly.touches_memory || call.results.is_empty(),
                _ => true,
            },
            Kind::Store { .. } | Kind::Copy { .. } | Kind::Fill { .. } | Kind::StackRestore(_) | Kind::Bind { .. } => {
                true
            }
            _ => false,
        }
    }
}

impl Function {
    /// What freezing a value gives, if it is an address, a constant or `undef`, so that no instruction is needed.
    pub fn frozen_leaf(&mut self, value: Value) -> Option<Value> {
        match self.as_leaf(value)? {
            Leaf::Param(_) => None,
            Leaf::Undefined => Some(self.constant(self.ty(value), 0)),
            _ => Some(value),
        }
    }

    /// The phis at the start of a block.
    pub fn phis(&self, block: Block) -> &[Value] {
        let body = &self.blocks[block].body;
        &body[..body.iter().take_while(|&&value| matches!(self.kind(value), Kind::Phi(_))).count()]
    }

    /// Visits each phi of a block, with its entries.
    pub fn edit_phis(&mut self, block: Block, mut edit: impl FnMut(Value, &mut Vec<(Block, Value)>)) {
        for &phi in &self.blocks[block].body {
            let Kind::Phi(entries) = &mut self.values[phi].kind else { break };
            edit(phi, entries);
        }
    }

    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        self.edit_phis(block, |_, entries| {
            if let Some(entry) = entries.iter_mut().find(|entry| entry.0 == old) {
                entry.0 = new;
            }
        });
    }

    /// Makes `from` go to `new` wherever it went to `old`. Phis are left to the caller.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        let targets = self.blocks[from].terminator.successors_mut();
        for target in targets.iter_mut().filter(|target| **target == old) {
            *target = new;
        }
    }

    /// Moves a block's instructions from `position` on, and its terminator, to a new block that it jumps to.
    pub fn split_block(&mut self, block: Block, position: usize) -> Block {
        let tail = self.add_block();
        let head = &mut self.blocks[block];
        let body = head.body.split_off(position);
        let terminator = std::mem::replace(&mut head.terminator, Terminator::Jump(tail));
        let loc = head.loc;
        head.loc = body
            .iter()
            .map(|&value| &self.values[value])
            .find(|inst| !matches!(inst.kind, Kind::Bind { .. }))
            .map_or(loc, |inst| inst.loc);
        for &next in terminator.successors() {
            self.rename_predecessor(next, block, tail);
        }
        self.blocks[tail] = crate::BlockData { body, terminator, loc, runs: self.blocks[block].runs };
        tail
    }

    /// Puts a new, empty block on an edge, which must not be that of an `IndirectJump`.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let middle = self.add_block();
        self.blocks[middle].terminator = Terminator::Jump(to);
        self.blocks[middle].loc = self.blocks[from].loc;
        self.redirect(from, to, middle);
        self.rename_predecessor(to, from, middle);
        middle
    }

    /// Empties the unreachable blocks, and drops the phi entries of edges that no longer exist.
    pub fn remove_unreachable_blocks(&mut self, cfg: &Cfg) {
        let mut leads_to = vec![None; self.blocks.len()];
        for block in self.blocks.keys() {
            if !cfg.is_reachable(block) {
                self.blocks[block].body = Vec::new();
                self.blocks[block].terminator = Terminator::Unreachable;
                continue;
            }
            for from in cfg.predecessors(block) {
                leads_to[from.as_u32() as usize] = Some(block);
            }
            self.edit_phis(block, |_, entries| {
                entries.retain(|(from, _)| leads_to[from.as_u32() as usize] == Some(block))
            });
        }
    }

    /// Removes the instructions that no effect or terminator depends on.
    pub fn remove_dead_code(&mut self) {
        self.remove_dead_code_with(|function, value| function.kind(value).has_effect());
    }

    /// As `remove_dead_code`, with the caller's own idea of what has an effect.
    pub fn remove_dead_code_with(&mut self, has_effect: impl Fn(&Function, Value) -> bool) {
        let mut live = vec![false; self.values.len()];
        let mut pending = Vec::new();
        for block in self.blocks.values() {
            pending.extend(block.body.iter().filter(|&&value| has_effect(self, value)));
            block.terminator.for_each_operand(|&value| pending.push(value));
            while let Some(value) = pending.pop() {
                if !std::mem::replace(&mut live[value.as_u32() as usize], true) {
                    self.kind(value).for_each_operand(|&operand| {
                        if !live[operand.as_u32() as usize] {
                            pending.push(operand);
                        }
                    });
                }
            }
        }
        for block in self.blocks.values_mut() {
            block.body.retain(|value| live[value.as_u32() as usize]);
        }
    }
}
