//! Orders blocks so that the hottest edges need no jump, after Pettis and Hansen.
//!
//! Blocks are linked into *chains*, by their hottest edges first. The body of a hardware loop must lie in one piece from
//! its header to its latch, so each is made into one chain before the code around it is looked at.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, Function, HardwareLoop, HardwareLoopId, Opcode};

use super::fuse::Prices;
use super::jump_cycles;
use crate::context::Context;
use crate::hardware_loops;

/// Where falling through saves no cycle, it still saves an instruction.
const LEAST_GAIN: f32 = 0.01;

/// An edge that falling through could take.
struct Edge {
    /// The cycles that this would save.
    gain: f32,
    from: Block,
    to: Block,
}

/// The blocks of a hardware loop, or of the function, that are in no loop within it.
#[derive(Clone, Default)]
struct Level {
    blocks: Vec<Block>,
    edges: Vec<usize>,
}

#[derive(Default)]
struct Chains {
    next: SecondaryMap<Block, Option<Block>>,
    is_follower: SecondaryMap<Block, bool>,
    /// For the first and the last block of a chain, the one at its other end.
    other_end: SecondaryMap<Block, Option<Block>>,
}

/// Whether a block is a lone `ret`, which any jump to it can become.
pub fn is_bare_return(function: &Function, block: Block) -> bool {
    matches!(&function.blocks[block].insts[..], [only] if only.opcode == Opcode::Return)
}

pub fn order(context: &Context, function: &Function) -> Vec<Block> {
    let cfg = Cfg::new(function);
    let found = hardware_loops::find(function);
    let edges = edges_by_gain(context, function, &cfg);
    let mut outside = Level::default();
    let mut bodies: SecondaryMap<HardwareLoopId, Level> = SecondaryMap::new();
    for &block in cfg.reverse_postorder() {
        found.innermost(block).map_or(&mut outside, |id| &mut bodies[id]).blocks.push(block);
    }
    for (index, edge) in edges.iter().enumerate() {
        found.innermost(edge.to).map_or(&mut outside, |id| &mut bodies[id]).edges.push(index);
    }

    let mut chains = Chains::default();
    for (id, own) in found.loops.iter().rev() {
        chains.link_body(own, &bodies[id].blocks, bodies[id].edges.iter().map(|&index| &edges[index]));
    }
    for &index in &outside.edges {
        chains.link(edges[index].from, edges[index].to);
    }
    let heads = outside.blocks.iter().copied().filter(|&block| !chains.is_follower[block]);
    heads.flat_map(|head| std::iter::successors(Some(head), |&block| chains.next[block])).collect()
}

/// The best come first.
fn edges_by_gain(context: &Context, function: &Function, cfg: &Cfg) -> Vec<Edge> {
    let mut edges = Vec::new();
    for &from in cfg.reverse_postorder() {
        let data = &function.blocks[from];
        let targets = match data.terminator().opcode {
            Opcode::Jump => &data.successors[..],
            Opcode::Branch(_) | Opcode::EndLoop => &data.successors[1..],
            _ => continue,
        };
        let prices =
            if context.optimises() && !context.prefers_size() { Prices::of(context, function, from) } else { None };
        for &to in targets.iter().filter(|&&to| to != from && to != Function::ENTRY) {
            // Falling through spares a plain jump altogether, and a guarded one only its penalty.
            let gain = jump_cycles(context) - if targets.len() > 1 { 0.9 } else { 0.0 };
            let gain = if is_bare_return(function, to) && context.machine.predication { LEAST_GAIN } else { gain };
            let by_fusion = prices.as_ref().map_or(0.0, |prices| prices.gain_by_fusion(to) * data.frequency);
            let gain = (gain * data.edge_frequency(to) + by_fusion).max(0.0);
            let is_forward = cfg.position(to) > cfg.position(from);
            let gain = match context.optimises() {
                true => gain * if is_forward { 1.0 } else { 0.99 },
                false if is_forward => 1.0 / (cfg.position(to) - cfg.position(from)) as f32,
                false => continue,
            };
            edges.push(Edge { gain, from, to });
        }
    }
    edges.sort_by(|first, second| second.gain.total_cmp(&first.gain));
    edges
}

impl Chains {
    fn other_end(&self, block: Block) -> Block {
        self.other_end[block].unwrap_or(block)
    }

    /// Puts one block after another, if the one ends a chain and the other starts a different one.
    fn link(&mut self, from: Block, to: Block) {
        let (head, tail) = (self.other_end(from), self.other_end(to));
        if self.next[from].is_none() && !self.is_follower[to] && head != to {
            (self.next[from], self.is_follower[to]) = (Some(to), true);
            (self.other_end[head], self.other_end[tail]) = (Some(tail), Some(head));
        }
    }

    /// Makes one chain of a hardware loop and its preheader. The loops within it are chains already.
    fn link_body<'a>(&mut self, own: &HardwareLoop, blocks: &[Block], edges: impl Iterator<Item = &'a Edge>) {
        for &Edge { from, to, .. } in edges {
            // A chain from the header to the latch would leave no place for the other blocks.
            let closes_body = self.other_end(from) == own.header && self.other_end(to) == own.latch;
            if to != own.header && !closes_body {
                self.link(from, to);
            }
        }
        let mut heads: Vec<Block> = blocks.iter().copied().filter(|&block| !self.is_follower[block]).collect();
        heads.sort_by_key(|&head| (head != own.header, self.other_end(head) == own.latch));
        let mut last = own.preheader;
        for head in heads {
            let tail = self.other_end(head);
            self.link(last, head);
            last = tail;
        }
    }
}
