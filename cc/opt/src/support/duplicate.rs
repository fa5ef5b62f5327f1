//! Copies blocks, and restores SSA form afterwards.
//!
//! Until `finish`, an instruction and its copies are assignments to one variable, named by the original, and
//! a phi entry for a block serves for that block's copies too. So a pass only copies blocks and points
//! terminators at them, any number of times, and pays for one repair.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::{Block, BlockData, Callee, Function, Kind, Terminator, Value};

use super::ssa::Renamer;
use crate::context::{Context, direct_callee};

#[derive(Default)]
pub struct Duplicator {
    /// For a copied instruction or a copy: its variable, an index into `originals`.
    variables: SecondaryMap<Value, Option<u32>>,
    originals: Vec<Value>,
    origins: SecondaryMap<Block, Option<Block>>,
    has_copied: bool,
}

/// Whether a block may exist twice.
pub fn can_copy(function: &Function, context: &Context, block: Block) -> bool {
    let is_unique = |&value: &Value| match function.kind(value) {
        Kind::Call(call) => {
            matches!(call.callee, Callee::Assembly(_))
                || direct_callee(function, call)
                    .is_some_and(|callee| context.module.symbols[callee].effects.returns_twice)
        }
        _ => false,
    };
    let data = &function.blocks[block];
    !matches!(data.terminator, Terminator::IndirectJump { .. })
        && !function.labels.contains(&block)
        && !data.body.iter().any(is_unique)
}

impl Duplicator {
    fn origin(&self, block: Block) -> Block {
        self.origins[block].unwrap_or(block)
    }

    /// A copy that nothing leads to yet, with the same successors.
    pub fn copy_block(&mut self, function: &mut Function, block: Block) -> Block {
        let mut data = function.blocks[block].clone();
        for value in &mut data.body {
            let inst = function.values[*value].clone();
            let has_users = inst.has_results();
            let copy = function.values.push(inst);
            if has_users {
                self.variables[copy] = Some(*self.variables[*value].get_or_insert_with(|| {
                    self.originals.push(*value);
                    self.originals.len() as u32 - 1
                }));
            }
            *value = copy;
        }
        self.add_like(function, block, data)
    }

    /// As `copy_block`, for a copy that always goes on to one of the successors.
    pub fn add_jumping_copy(&mut self, function: &mut Function, block: Block, target: Block) -> Block {
        let terminator = std::mem::replace(&mut function.blocks[block].terminator, Terminator::Jump(target));
        let copy = self.copy_block(function, block);
        function.blocks[block].terminator = terminator;
        copy
    }

    /// Copies of `blocks`, in that order, with the edges among them kept among the copies.
    pub fn copy_region(&mut self, function: &mut Function, blocks: &[Block]) -> Vec<Block> {
        let copies: Vec<Block> = blocks.iter().map(|&block| self.copy_block(function, block)).collect();
        let mut pairs: Vec<(Block, Block)> = blocks.iter().copied().zip(copies.iter().copied()).collect();
        pairs.sort_unstable();
        for &copy in &copies {
            for target in function.blocks[copy].terminator.successors_mut() {
                if let Ok(found) = pairs.binary_search_by_key(target, |pair| pair.0) {
                    *target = pairs[found].1;
                }
            }
        }
        copies
    }

    /// A new block, which phis take to be `model`.
    pub fn add_like(&mut self, function: &mut Function, model: Block, data: BlockData) -> Block {
        let block = function.blocks.push(data);
        self.origins[block] = Some(self.origin(model));
        self.has_copied = true;
        block
    }

    /// Whether anything was copied.
    pub fn finish(self, function: &mut Function) -> bool {
        if !self.has_copied {
            return false;
        }
        let cfg = Cfg::new(function);
        self.match_phis_to_edges(function, &cfg);
        function.remove_unreachable_blocks(&cfg);
        let dominators = Dominators::new(&cfg);
        let mut renamer = Renamer::new(&cfg, &dominators);
        for &original in &self.originals {
            renamer.declare(function.ty(original));
        }
        for &block in cfg.reverse_postorder() {
            for &value in &function.blocks[block].body {
                if let Some(variable) = self.variables[value] {
                    renamer.assign(variable as usize, block, value);
                }
            }
        }
        self.rename(function, &cfg, &mut renamer);
        renamer.finish(function);
        true
    }

    fn match_phis_to_edges(&self, function: &mut Function, cfg: &Cfg) {
        for &block in cfg.reverse_postorder() {
            let predecessors = cfg.predecessors(block);
            if predecessors.iter().all(|&from| self.origins[from].is_none()) {
                continue;
            }
            function.edit_phis(block, |_, entries| {
                entries.sort_unstable_by_key(|entry| entry.0);
                let entry_for = |from: Block| entries.binary_search_by_key(&from, |entry| entry.0);
                let matched = predecessors.iter().filter_map(|&from| {
                    let found = entry_for(from).or_else(|_| entry_for(self.origin(from))).ok()?;
                    Some((from, entries[found].1))
                });
                *entries = matched.collect();
            });
        }
    }

    fn rename(&self, function: &mut Function, cfg: &Cfg, renamer: &mut Renamer) {
        let variable_of = |value: Value| self.variables[value].map(|variable| variable as usize);
        let mut latest: Vec<Option<(Block, Value)>> = vec![None; self.originals.len()];
        for &block in cfg.reverse_postorder() {
            for position in 0..function.blocks[block].body.len() {
                let value = function.blocks[block].body[position];
                let local = |variable: usize| latest[variable].filter(|found| found.0 == block).map(|found| found.1);
                let mut kind = std::mem::replace(&mut function.values[value].kind, Kind::StackSave);
                match &mut kind {
                    Kind::Phi(entries) => {
                        for (from, entry) in entries {
                            *entry = variable_of(*entry)
                                .map_or(*entry, |variable| renamer.at_end(function, variable, *from));
                        }
                    }
                    other => other.for_each_operand_mut(|operand| {
                        if let Some(variable) = variable_of(*operand) {
                            *operand = local(variable).unwrap_or_else(|| renamer.at_start(function, variable, block));
                        }
                    }),
                }
                function.values[value].kind = kind;
                if let Some(variable) = variable_of(value) {
                    latest[variable] = Some((block, value));
                }
            }
            let mut terminator = std::mem::replace(&mut function.blocks[block].terminator, Terminator::Unreachable);
            terminator.for_each_operand_mut(|operand| {
                *operand = variable_of(*operand).map_or(*operand, |variable| renamer.at_end(function, variable, block));
            });
            function.blocks[block].terminator = terminator;
        }
        super::rebind::run(function, cfg, renamer, &variable_of);
    }
}
