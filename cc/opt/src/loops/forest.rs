//! A function's loops, each with one way in and one way back.

use zsim_ir::analysis::{Cfg, Dominators, Loop, Loops};
use zsim_ir::{Block, Function, Kind, Op, Terminator, Value};

use crate::context::Context;
use crate::support::blocks::{funnel, tidy_cfg};
use crate::support::values::{Places, as_comparison, places};

pub struct Forest {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub places: Places,
}

#[derive(Clone, Copy)]
pub struct LoopShape {
    pub id: Loop,
    /// The only block outside that leads in. It leads nowhere else.
    pub preheader: Block,
    pub header: Block,
    /// The only block that leads back.
    pub latch: Block,
}

/// Whether a function may have loops: cheaper to ask than to build a `Forest`.
pub fn has_cycle(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let goes_back = |&from: &Block| cfg.successors(from).iter().any(|&to| cfg.position(to) <= cfg.position(from));
    cfg.reverse_postorder().iter().any(goes_back)
}

/// A loop goes on to `inside` if `value op bound`.
#[derive(Clone, Copy)]
pub struct Limit {
    pub condition: Value,
    pub op: Op,
    pub value: Value,
    pub bound: Value,
    pub inside: Block,
    pub outside: Block,
}

impl Forest {
    /// Adds preheaders and joins latches where needed.
    pub fn new(function: &mut Function) -> Forest {
        loop {
            let cfg = tidy_cfg(function);
            let dominators = Dominators::new(&cfg);
            let loops = Loops::new(&cfg, &dominators);
            let block_count = function.blocks.len();
            for id in loops.inner_first() {
                let header = loops.header(id);
                let (latches, entrances): (Vec<Block>, Vec<Block>) =
                    cfg.predecessors(header).iter().partition(|&&from| loops.contains(id, from));
                if entrances.len() > 1
                    || !matches!(function.blocks[entrances[0]].terminator, zsim_ir::Terminator::Jump(_))
                {
                    funnel(function, &entrances, header);
                }
                if latches.len() > 1 {
                    funnel(function, &latches, header);
                }
            }
            if function.blocks.len() == block_count {
                return Forest { cfg, dominators, loops, places: places(function) };
            }
        }
    }

    /// Inner loops come first.
    pub fn shapes(&self) -> Vec<LoopShape> {
        let shape = |id| {
            let header = self.loops.header(id);
            let predecessors = self.cfg.predecessors(header);
            LoopShape { id, preheader: predecessors[0], header, latch: predecessors[1] }
        };
        self.loops.inner_first().map(shape).collect()
    }

    /// The loops that hold no other.
    pub fn innermost_shapes(&self) -> Vec<LoopShape> {
        self.shapes().into_iter().filter(|shape| !self.loops.has_children(shape.id)).collect()
    }

    pub fn blocks(&self, shape: LoopShape) -> &[Block] {
        self.loops.blocks(shape.id)
    }

    /// A loop's blocks without those of its inner loops.
    pub fn own_blocks(&self, shape: LoopShape) -> Vec<Block> {
        self.blocks(shape).iter().copied().filter(|&block| self.loops.innermost(block) == Some(shape.id)).collect()
    }

    pub fn exits(&self, shape: LoopShape) -> Vec<(Block, Block)> {
        self.loops.exits(shape.id, &self.cfg).collect()
    }

    pub fn is_invariant(&self, shape: LoopShape, value: Value) -> bool {
        self.places[value].is_none_or(|block| !self.loops.contains(shape.id, block))
    }

    /// The comparison with an invariant that ends a block, if it decides whether to leave the loop.
    pub fn limit(&self, function: &Function, shape: LoopShape, block: Block) -> Option<Limit> {
        let Terminator::Branch { condition, targets, .. } = function.blocks[block].terminator else { return None };
        let (op, left, right) = as_comparison(function, condition)?;
        let (op, inside, outside) = match targets.map(|target| self.loops.contains(shape.id, target)) {
            [true, false] => (op, targets[0], targets[1]),
            [false, true] => (op.inverted()?, targets[1], targets[0]),
            _ => return None,
        };
        let (op, value, bound) =
            if self.is_invariant(shape, right) { (op, left, right) } else { (op.swapped()?, right, left) };
        self.is_invariant(shape, bound).then_some(Limit { condition, op, value, bound, inside, outside })
    }

    pub fn instructions<'a>(&'a self, function: &'a Function, shape: LoopShape) -> impl Iterator<Item = Value> + 'a {
        self.blocks(shape).iter().flat_map(|&block| function.blocks[block].body.iter().copied())
    }

    /// Whether something in a loop may end it without taking an exit.
    pub fn may_stop(&self, function: &Function, context: &Context, shape: LoopShape) -> bool {
        self.instructions(function, shape).any(
            |value| matches!(function.kind(value), Kind::Call(call) if context.summary(function, call).may_not_return),
        )
    }

    /// The last block that every iteration passes through before it can leave or go round.
    pub fn last_certain_block(&self, shape: LoopShape) -> Block {
        let leaving = self.loops.exits(shape.id, &self.cfg).map(|exit| exit.0);
        leaving.fold(shape.latch, |last, block| self.dominators.common(last, block))
    }

    /// Puts new instructions at the end of a block.
    pub fn append(&mut self, function: &mut Function, block: Block, values: Vec<Value>) {
        for &value in values.iter() {
            self.places[value] = Some(block);
        }
        function.blocks[block].body.extend(values);
    }
}
