//! Jump threading: where the way into a small block decides the way out, that way gets its own copy.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::{Block, Function, Terminator};

use super::known_ranges::Knowledge;
use crate::context::Context;
use crate::support::blocks::{sort_phis, tidy_cfg};
use crate::support::duplicate::{Duplicator, can_copy};

/// The size of the largest block that is copied, test and jump included.
const MOST_SIZE: u32 = 10;
const MOST_SIZE_WHEN_SMALL: u32 = 3;
const MOST_COPIES: usize = 16;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let mut is_candidate: SecondaryMap<Block, bool> = SecondaryMap::new();
    for &block in cfg.reverse_postorder() {
        is_candidate[block] = can_thread(function, context, &cfg, block);
    }
    if !is_candidate.values().any(|&is_candidate| is_candidate) {
        return false;
    }
    sort_phis(function);
    let dominators = Dominators::new(&cfg);
    let mut knowledge = Knowledge::new(function, context, &cfg, &dominators);
    let mut threads: SecondaryMap<Block, Vec<(Block, Block)>> = SecondaryMap::new();
    for &block in dominators.preorder() {
        knowledge.enter(block);
        for &value in &function.blocks[block].body {
            knowledge.learn(block, value);
        }
        for &next in cfg.successors(block).iter().filter(|&&next| is_candidate[next]) {
            if let Some(target) = knowledge
                .beyond(block, next, |known| function.blocks[next].terminator.decide(|value| known.constant(value)))
            {
                threads[next].push((block, target));
            }
        }
        knowledge.leave(block);
    }
    let mut duplicator = Duplicator::default();
    // For each block that has been threaded: its copies, each with its one successor.
    let mut copies: SecondaryMap<Block, SmallVec<[(Block, Block); 2]>> = SecondaryMap::new();
    for &block in cfg.reverse_postorder() {
        for &(from, target) in threads.get(block).into_iter().flatten() {
            let copy = match copies[block].iter().find(|copy| copy.1 == target) {
                Some(&(copy, _)) => copy,
                None if copies[block].len() == MOST_COPIES => continue,
                None => {
                    let copy = duplicator.add_jumping_copy(function, block, target);
                    copies[block].push((copy, target));
                    copy
                }
            };
            for source in copies[from].iter().map(|&(copy, _)| copy).chain([from]) {
                function.redirect(source, block, copy);
            }
        }
    }
    duplicator.finish(function)
}

/// A loop's header is left alone, since its copy would be a second way into the loop.
fn can_thread(function: &Function, context: &Context, cfg: &Cfg, block: Block) -> bool {
    let most = if context.wants_small_code() { MOST_SIZE_WHEN_SMALL } else { MOST_SIZE };
    let data = &function.blocks[block];
    matches!(data.terminator, Terminator::Branch { .. } | Terminator::Switch { .. })
        && cfg.predecessors(block).len() > 1
        && cfg.predecessors(block).iter().all(|&from| cfg.position(from) < cfg.position(block))
        && data.body.iter().map(|&value| context.costs.size(function, value)).sum::<u32>() < most
        && can_copy(function, context, block)
}
