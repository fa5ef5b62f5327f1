//! How often each block runs for one call, from the odds of each edge (Wu and Larus).

use super::cfg::index;
use super::{Cfg, Loops};
use crate::Block;

/// The weight of an edge that leaves a loop, against one that stays.
const LOOP_EXIT: f32 = 1.0 / 15.0;
/// No loop is taken to repeat more often than this.
const MOST_REPEATS: f32 = 256.0;
const RAREST: f32 = 1e-6;
const COMMONEST: f32 = 1e12;

#[derive(Clone, Debug)]
pub struct Frequencies {
    blocks: Vec<f32>,
    /// The edges out of block N are `edges[starts[N]..starts[N + 1]]`, sorted by target.
    starts: Vec<u32>,
    edges: Vec<(Block, f32)>,
}

impl Frequencies {
    /// `weight(from, to)` is positive, and counts against the other edges out of `from`: 1 if nothing is
    /// known. That loops tend to repeat is taken into account here.
    pub fn new(cfg: &Cfg, loops: &Loops, mut weight: impl FnMut(Block, Block) -> f32) -> Frequencies {
        Frequencies::from_odds(cfg, loops, |from, to| weight(from, to) * loop_weight(loops, from, to))
    }

    /// As `new`, with weights that already allow for loops.
    pub(super) fn from_odds(cfg: &Cfg, loops: &Loops, mut weight: impl FnMut(Block, Block) -> f32) -> Frequencies {
        let count = cfg.block_count();
        let mut result = Frequencies { blocks: vec![0.0; count], starts: vec![0], edges: Vec::new() };
        for from in (0..count as u32).map(Block::from_u32) {
            let start = result.edges.len();
            match cfg.successors(from) {
                _ if !cfg.is_reachable(from) => {}
                &[only] => result.edges.push((only, 1.0)),
                targets => result.edges.extend(targets.iter().map(|&to| (to, weight(from, to).max(RAREST)))),
            }
            let edges = &mut result.edges[start..];
            let total: f32 = edges.iter().map(|&(_, weight)| weight).sum();
            for (_, weight) in edges.iter_mut() {
                *weight /= total;
            }
            edges.sort_unstable_by_key(|&(to, _)| to);
            result.starts.push(result.edges.len() as u32);
        }
        let mut repeats = vec![1.0; count];
        for id in loops.inner_first() {
            let returning = result.spread(cfg, loops.blocks(id), &repeats);
            repeats[index(loops.header(id))] = 1.0 / (1.0 - returning).max(1.0 / MOST_REPEATS);
        }
        result.spread(cfg, loops.order(), &repeats);
        result
    }

    /// Sends one run through `blocks` from the first, and gives the share that comes back to it.
    fn spread(&mut self, cfg: &Cfg, blocks: &[Block], repeats: &[f32]) -> f32 {
        for &block in blocks.iter() {
            self.blocks[index(block)] = 0.0;
        }
        self.blocks[index(blocks[0])] = 1.0;
        let mut returning = 0.0;
        for &from in blocks {
            let runs = (self.blocks[index(from)] * repeats[index(from)]).clamp(RAREST, COMMONEST);
            self.blocks[index(from)] = runs;
            for edge in self.starts[index(from)]..self.starts[index(from) + 1] {
                let (to, probability) = self.edges[edge as usize];
                if to == blocks[0] {
                    returning += runs * probability;
                } else if cfg.position(to) > cfg.position(from) {
                    self.blocks[index(to)] += runs * probability;
                }
            }
        }
        returning
    }

    /// The entry runs once, and an unreachable block never.
    pub fn block(&self, block: Block) -> f32 {
        self.blocks.get(index(block)).copied().unwrap_or(0.0)
    }

    /// The chance that `from` goes on to `to`.
    pub fn probability(&self, from: Block, to: Block) -> f32 {
        let Some(&[start, end]) = self.starts.get(index(from)..index(from) + 2) else { return 0.0 };
        let edges = &self.edges[start as usize..end as usize];
        edges.binary_search_by_key(&to, |&(target, _)| target).map_or(0.0, |found| edges[found].1)
    }

    pub fn edge(&self, from: Block, to: Block) -> f32 {
        self.block(from) * self.probability(from, to)
    }
}

pub(super) fn leaves_loop(loops: &Loops, from: Block, to: Block) -> bool {
    loops.innermost(from).is_some_and(|id| !loops.contains(id, to))
}

pub(super) fn loop_weight(loops: &Loops, from: Block, to: Block) -> f32 {
    if leaves_loop(loops, from, to) { LOOP_EXIT } else { 1.0 }
}
