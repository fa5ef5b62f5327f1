//! Orders blocks so that the hottest edges need no jump, after Pettis and Hansen.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, Function, Opcode};

use super::jump_cycles;
use crate::context::Context;

/// Whether a block is a lone `ret`, which any jump to it can become.
pub fn is_bare_return(function: &Function, block: Block) -> bool {
    matches!(&function.blocks[block].insts[..], [only] if only.opcode == Opcode::Return)
}

pub fn order(context: &Context, function: &Function) -> Vec<Block> {
    let cfg = Cfg::new(function);
    let mut edges = Vec::new();
    for &from in
        cfg.reverse_postorder().iter().filter(|&&from| function.blocks[from].terminator().opcode == Opcode::Jump)
    {
        let data = &function.blocks[from];
        for &to in data.successors.iter().filter(|&&to| to != from && to != Function::ENTRY) {
            // Falling through spares a plain jump altogether, and a guarded one only its penalty.
            let gain = jump_cycles(context) - if data.successors.len() > 1 { 0.9 } else { 0.0 };
            let gain = if is_bare_return(function, to) && context.machine.predication { 0.01 } else { gain };
            let is_forward = cfg.position(to) > cfg.position(from);
            let weight = match context.optimises() {
                true => gain * data.edge_frequency(to) * if is_forward { 1.0 } else { 0.99 },
                false if is_forward => 1.0 / (cfg.position(to) - cfg.position(from)) as f32,
                false => continue,
            };
            edges.push((weight, from, to));
        }
    }
    edges.sort_by(|first, second| second.0.total_cmp(&first.0));

    let mut next: SecondaryMap<Block, Option<Block>> = SecondaryMap::with_capacity(function.blocks.len());
    let mut is_follower: SecondaryMap<Block, bool> = SecondaryMap::with_capacity(function.blocks.len());
    // For the first and the last block of a chain, the one at its other end.
    let mut other_end = next.clone();
    for (_, from, to) in edges {
        let (head, tail) = (other_end[from].unwrap_or(from), other_end[to].unwrap_or(to));
        if next[from].is_none() && !is_follower[to] && head != to {
            (next[from], is_follower[to]) = (Some(to), true);
            (other_end[head], other_end[tail]) = (Some(tail), Some(head));
        }
    }
    let heads = cfg.reverse_postorder().iter().copied().filter(|&block| !is_follower[block]);
    heads.flat_map(|head| std::iter::successors(Some(head), |&block| next[block])).collect()
}
