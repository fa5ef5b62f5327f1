//! Makes one test of `i < a && i < b` in a loop, against the lesser bound, which is found before the loop.

use zsim_ir::{Block, Function, Kind, Terminator};

use super::forest::{Forest, Limit, LoopShape};
use crate::context::Context;
use crate::fold::Folder;
use crate::support::values::incoming;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let mut changed = false;
    for shape in forest.shapes() {
        for block in forest.own_blocks(shape) {
            if let Some(tests) = like_tests(function, &forest, shape, block) {
                merge(function, context, shape, block, tests);
                changed = true;
            }
        }
    }
    changed
}

/// The test that ends a block and the one that follows it at once, if they differ only in their bounds.
fn like_tests(function: &Function, forest: &Forest, shape: LoopShape, block: Block) -> Option<[Limit; 2]> {
    let first = forest.limit(function, shape, block).filter(|limit| !limit.op.commutes())?;
    let (next, exit) = (first.inside, first.outside);
    let second = forest.limit(function, shape, next).filter(|_| forest.cfg.predecessors(next) == [block])?;
    let only_tests =
        function.blocks[next].body.iter().all(|&value| value == second.condition || function.is_bind(value));
    let arrive_alike =
        function.phis(exit).iter().all(|&phi| incoming(function, phi, block) == incoming(function, phi, next));
    let test_alike = (first.op, first.value, exit) == (second.op, second.value, second.outside);
    (test_alike && only_tests && arrive_alike).then_some([first, second])
}

fn merge(function: &mut Function, context: &Context, shape: LoopShape, block: Block, [first, second]: [Limit; 2]) {
    let (next, exit) = (first.inside, first.outside);
    let mut folder = Folder::at_end_of(function, context, shape.preheader);
    let is_tighter = folder.binary(first.op, first.bound, second.bound);
    let bound = folder.select(is_tighter, first.bound, second.bound);
    folder.append_to(shape.preheader);
    let condition =
        function.add_inst(Kind::op(first.op, &[first.value, bound]), zsim_ir::Type::BOOL, function.blocks[block].loc);
    function.blocks[block].body.push(condition);
    function.blocks[block].terminator =
        Terminator::Branch { condition, targets: [next, exit], hint: zsim_ir::Hint::None };
    function.blocks[next].terminator = Terminator::Jump(second.inside);
    function.edit_phis(exit, |_, entries| entries.retain(|entry| entry.0 != next));
    crate::support::binds::forget_at(function, &[next], exit);
}
