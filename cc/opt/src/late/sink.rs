//! Moves an instruction down to a rarer block that still comes before all its uses.

use cranelift_entity::SecondaryMap;
use zsim_cost::CYCLE;
use zsim_ir::analysis::{Cfg, Dominators, Frequencies, Loops};
use zsim_ir::{Block, Callee, Function, Kind, Terminator, Value};

use crate::context::Context;
use crate::support::binds;
use crate::support::blocks::{prepend, tidy_cfg};
use crate::support::values::{is_harmless, places, use_counts};

/// How far up the dominator tree, from the uses, a better block is looked for.
const MOST_STEPS: usize = 16;
/// The new block may run at most this often, against the old one.
const MOST_SHARE: f32 = 0.95;

struct Pass<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: Loops,
    frequencies: Frequencies,
    /// The nearest block that dominates the uses seen so far.
    needed_in: SecondaryMap<Value, Option<Block>>,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    open_rare_edges(function, context);
    let cfg = tidy_cfg(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let frequencies = context.frequencies(function, &cfg, &loops);
    let mut pass = Pass { cfg: &cfg, dominators: &dominators, loops, frequencies, needed_in: SecondaryMap::new() };
    for &block in cfg.reverse_postorder() {
        for &phi in function.phis(block) {
            let Kind::Phi(entries) = function.kind(phi) else { continue };
            for &(from, entry) in entries.iter() {
                pass.note_use(function, entry, from);
            }
        }
    }
    let mut arrivals: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        function.blocks[block].terminator.for_each_operand(|&operand| pass.note_use(function, operand, block));
        let mut body = std::mem::take(&mut function.blocks[block].body);
        let mut is_memory_unchanged = true;
        body.reverse();
        body.retain(|&value| {
            let target = pass.target(function, block, value, is_memory_unchanged);
            is_memory_unchanged &= !function.kind(value).has_effect() || function.is_bind(value);
            if !matches!(function.kind(value), Kind::Phi(_)) {
                function
                    .kind(value)
                    .for_each_operand(|&operand| pass.note_use(function, operand, target.unwrap_or(block)));
            }
            target.inspect(|&target| arrivals[target].push(value)).is_none()
        });
        body.reverse();
        function.blocks[block].body = body;
    }
    let mut changed = false;
    for (block, values) in arrivals.iter().filter(|entry| !entry.1.is_empty()) {
        prepend(function, block, values.iter().rev().copied());
        changed = true;
    }
    if changed {
        let places = places(function);
        binds::salvage_where(function, context.model, |block, value| {
            places[value].is_some_and(|home| !dominators.dominates(home, block))
        });
    }
    changed
}

/// Gives a block to each rare edge that carries a value computed only for it.
fn open_rare_edges(function: &mut Function, context: &Context) {
    let cfg = tidy_cfg(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let (frequencies, uses, places) =
        (context.frequencies(function, &cfg, &loops), use_counts(function), places(function));
    let mut edges = Vec::new();
    for &block in cfg.reverse_postorder().iter().filter(|&&block| cfg.predecessors(block).len() <= MOST_STEPS) {
        for &phi in function.phis(block) {
            let Kind::Phi(entries) = function.kind(phi) else { continue };
            let pays = |&&(from, entry): &&(Block, Value)| {
                let is_branch = matches!(function.blocks[from].terminator, Terminator::Branch { .. });
                is_branch
                    && uses[entry] == 1
                    && is_harmless(function, entry)
                    && places[entry].is_some_and(|home| {
                        let saved = frequencies.block(home) * (CYCLE * context.costs.size(function, entry)) as f32;
                        frequencies.edge(from, block) * (context.costs.taken_branch() as f32) < saved
                    })
            };
            edges.extend(entries.iter().filter(pays).map(|entry| (entry.0, block)));
        }
    }
    edges.sort_unstable();
    edges.dedup();
    for (from, to) in edges {
        function.split_edge(from, to);
    }
}

impl Pass<'_> {
    fn note_use(&mut self, function: &Function, value: Value, block: Block) {
        if function.as_leaf(value).is_none() {
            self.needed_in[value] =
                Some(self.needed_in[value].map_or(block, |other| self.dominators.common(other, block)));
        }
    }

    fn target(&self, function: &Function, home: Block, value: Value, is_memory_unchanged: bool) -> Option<Block> {
        let is_mode =
            |value| matches!(function.kind(value), Kind::Call(it) if matches!(it.callee, Callee::Addressing(_)));
        let is_load = match function.kind(value) {
            Kind::Op(..) | Kind::PtrAdd(..) => false,
            // A load in an addressing mode must stay with the mode's call.
            &Kind::Load { address, .. } if matches!(function.kind(address), &Kind::Result(call, 0) if is_mode(call)) => {
                return None;
            }
            Kind::Load { access, .. } if !access.volatile && is_memory_unchanged => true,
            _ => return None,
        };
        let above = std::iter::successors(self.needed_in[value], |&block| self.dominators.parent(block));
        let candidates = above.take_while(|&block| block != home).take(MOST_STEPS).filter(|&block| {
            let is_no_deeper = self.loops.innermost(block).is_none_or(|id| self.loops.contains(id, home));
            is_no_deeper && (!is_load || self.cfg.predecessors(block) == [home])
        });
        let best = candidates.min_by(|&a, &b| self.frequencies.block(a).total_cmp(&self.frequencies.block(b)))?;
        (self.frequencies.block(best) <= self.frequencies.block(home) * MOST_SHARE).then_some(best)
    }
}
