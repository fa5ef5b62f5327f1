//! Edits of blocks and edges.

use zsim_ir::analysis::Cfg;
use zsim_ir::debug::Loc;
use zsim_ir::{Block, Function, Kind, Terminator, Type, Value};

/// The graph, once the unreachable blocks and stale phi entries have gone.
pub fn tidy_cfg(function: &mut Function) -> Cfg {
    let cfg = Cfg::new(function);
    function.remove_unreachable_blocks(&cfg);
    cfg
}

/// Puts instructions right after a block's phis.
pub fn prepend(function: &mut Function, block: Block, values: impl IntoIterator<Item = Value>) {
    let start = function.phis(block).len();
    function.blocks[block].body.splice(start..start, values);
}

pub fn add_phi(function: &mut Function, block: Block, ty: Type, entries: Vec<(Block, Value)>) -> Value {
    let phi = function.add_inst(Kind::Phi(entries), ty, Loc::UNKNOWN);
    prepend(function, block, [phi]);
    phi
}

/// A new block that only jumps to `target`.
pub fn add_jump(function: &mut Function, target: Block, loc: Loc) -> Block {
    let block = function.add_block();
    function.blocks[block].terminator = Terminator::Jump(target);
    function.blocks[block].loc = loc;
    block
}

/// Sends the edges from `sources` to `target` through one new block.
pub fn funnel(function: &mut Function, sources: &[Block], target: Block) -> Block {
    let middle = add_jump(function, target, function.blocks[sources[0]].loc);
    let mut sorted = sources.to_vec();
    sorted.sort_unstable();
    for &source in sources.iter() {
        function.redirect(source, target, middle);
    }
    for phi in function.phis(target).to_vec() {
        let Kind::Phi(entries) = &mut function.values[phi].kind else { continue };
        let moved: Vec<_> = entries.extract_if(.., |(from, _)| sorted.binary_search(from).is_ok()).collect();
        let value = match moved[0].1 {
            first if moved.iter().all(|entry| entry.1 == first) => first,
            _ => add_phi(function, middle, function.ty(phi), moved),
        };
        add_entry(function, phi, middle, value);
    }
    middle
}

pub fn add_entry(function: &mut Function, phi: Value, from: Block, value: Value) {
    if let Kind::Phi(entries) = &mut function.values[phi].kind {
        entries.push((from, value));
    }
}

/// Whether a block is the computed jump or one of its targets. These are never copied, merged or bypassed.
pub fn pinned_blocks(function: &Function) -> cranelift_entity::SecondaryMap<Block, bool> {
    let mut pinned = cranelift_entity::SecondaryMap::new();
    for &label in &function.labels {
        pinned[label] = true;
    }
    for (block, data) in &function.blocks {
        if matches!(data.terminator, Terminator::IndirectJump { .. }) {
            pinned[block] = true;
        }
    }
    pinned
}

/// Orders the phis' entries, as `Knowledge` needs.
pub fn sort_phis(function: &mut Function) {
    for block in function.blocks.keys() {
        function.edit_phis(block, |_, entries| entries.sort_unstable_by_key(|entry| entry.0));
    }
}
