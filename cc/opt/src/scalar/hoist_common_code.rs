//! Code hoisting: does once, before a branch, what both ways out of it do. The copy that is left behind is then redundant.

use zsim_ir::{Block, Function, Kind, Terminator, Value};

use crate::context::Context;
use crate::support::blocks::tidy_cfg;
use crate::support::values::places;

/// How many instructions of each way are looked at.
const WINDOW: usize = 12;

pub fn run(function: &mut Function, _: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let mut places = places(function);
    let mut changed = false;
    for &block in cfg.reverse_postorder().iter().rev() {
        let Terminator::Branch { targets: [first, second], .. } = function.blocks[block].terminator else { continue };
        if first == second || [first, second].iter().any(|&way| cfg.predecessors(way).len() > 1) {
            continue;
        }
        let others = opening(function, second);
        for value in opening(function, first) {
            let (kind, ty) = (function.kind(value), function.ty(value));
            let mut is_ready = true;
            kind.for_each_operand(|&operand| is_ready &= places[operand] != Some(first));
            // A comparison belongs beside its branch.
            let can_move = match kind {
                Kind::Op(op, ..) => !op.is_compare(),
                other => matches!(other, Kind::PtrAdd(..) | Kind::Load { .. }),
            };
            if is_ready
                && can_move
                && others.iter().any(|&other| function.kind(other) == kind && function.ty(other) == ty)
            {
                function.blocks[first].body.retain(|&other| other != value);
                function.blocks[block].body.push(value);
                places[value] = Some(block);
                changed = true;
            }
        }
    }
    changed
}

/// The instructions that come before any effect.
fn opening(function: &Function, block: Block) -> Vec<Value> {
    let code = function.blocks[block].body.iter().copied().filter(|&value| !function.is_bind(value));
    code.take_while(|&value| !function.kind(value).has_effect()).take(WINDOW).collect()
}
