//! Skips empty blocks, and joins each block to a sole successor that has no other way in.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, Function, Opcode};

use crate::context::Context;
use crate::flow::{clear_unreachable, retarget};

pub fn run(context: &Context, function: &mut Function) {
    function.blocks.values_mut().for_each(|block| block.insts.retain(|inst| inst.opcode != Opcode::Undefined));
    skip_empty_blocks(context, function);
    let cfg = Cfg::new(&*function);
    clear_unreachable(function, &cfg);
    for &block in cfg.reverse_postorder() {
        while let [next] = function.blocks[block].successors[..]
            && function.blocks[block].has_plain_jump()
            && cfg.predecessors(next).len() == 1
            && next != block
            && !holds_a_line(context, function, block)
        {
            let (insts, successors) = (
                std::mem::take(&mut function.blocks[next].insts),
                std::mem::take(&mut function.blocks[next].successors),
            );
            let probability = function.blocks[next].probability;
            let data = &mut function.blocks[block];
            data.insts.pop();
            data.insts.extend(insts);
            (data.successors, data.probability) = (successors, probability);
        }
    }
}

/// Without optimisation, a `break` or `goto` stays, so that a debugger can stop there.
fn holds_a_line(context: &Context, function: &Function, block: Block) -> bool {
    !context.optimises()
        && function.blocks[block].insts.len() == 1
        && function.blocks[block].terminator().loc.is_known()
}

fn skip_empty_blocks(context: &Context, function: &mut Function) {
    let cfg = Cfg::new(&*function);
    let mut destinations: SecondaryMap<Block, Option<Block>> = SecondaryMap::with_capacity(function.blocks.len());
    for &block in cfg.reverse_postorder().iter().rev() {
        let data = &function.blocks[block];
        if data.insts.len() == 1 && data.has_plain_jump() && !holds_a_line(context, function, block) {
            destinations[block] = Some(destinations[data.successors[0]].unwrap_or(data.successors[0]));
        }
    }
    for &block in cfg.reverse_postorder() {
        retarget(function, block, |to| destinations[to].unwrap_or(to));
    }
}
