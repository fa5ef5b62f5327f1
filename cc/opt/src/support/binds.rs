//! Keeps the debugger from showing a wrong value once code has moved or gone.

use zsim_ir::{Block, Function, Kind, Value};

/// New `Bind`s which say that each variable assigned in `blocks` is unknown.
pub fn forgotten(function: &mut Function, blocks: &[Block]) -> Vec<Value> {
    let bodies = blocks.iter().flat_map(|&block| &function.blocks[block].body);
    let mut binds: Vec<Value> = bodies.copied().filter(|&value| function.is_bind(value)).collect();
    for bind in &mut binds {
        *bind = function.values.push(function.values[*bind].clone());
        function.forget_bind(*bind);
    }
    binds
}

/// For when `skipped` no longer run on the way to `block`: what they assign is unknown there.
pub fn forget_at(function: &mut Function, skipped: &[Block], block: Block) {
    let binds = forgotten(function, skipped);
    if !binds.is_empty() {
        super::blocks::prepend(function, block, binds);
    }
}

/// Forgets the variables whose values `is_lost` picks out, given the block of the `Bind`.
pub fn forget_where(function: &mut Function, is_lost: impl Fn(Block, Value) -> bool) {
    for block in function.blocks.keys() {
        for position in 0..function.blocks[block].body.len() {
            let bind = function.blocks[block].body[position];
            if matches!(*function.kind(bind), Kind::Bind { value, .. } if is_lost(block, value)) {
                function.forget_bind(bind);
            }
        }
    }
}
