//! Shares the instructions with which blocks end, where they all go on to the same place.

use rustc_hash::FxHashMap;
use zsim_mir::{Block, Function, Inst, Memory, Object, Opcode};

use super::is_same;
use crate::context::Context;
use crate::flow::{FlowAnalysis, add_forwarder};

/// How many earlier blocks each one is compared with.
const MAX_PARTNERS: usize = 24;
/// Under -O2, only blocks that run less often than this may pay a jump to save space.
const COLD: f32 = 0.05;

/// Moves into a join whatever all its edges end with, which costs no jump. Each of those edges has a block.
pub fn into_joins(function: &mut Function, flow: &FlowAnalysis) {
    for &join in flow.order().iter().filter(|&&join| !flow.starts_cycle(join)) {
        let &[first, ref others @ ..] = flow.predecessors(join) else { continue };
        let Some(length) = others.iter().map(|&other| common_tail(function, first, other)).min().filter(|&it| it > 1)
        else {
            continue;
        };
        // A predicate must stay in the block that writes it.
        let insts = &function.blocks[first].insts;
        let length = 1 + insts[insts.len() - length..insts.len() - 1]
            .iter()
            .rev()
            .take_while(|inst| inst.guard.is_none())
            .count();
        let mut shared = Vec::new();
        for &from in flow.predecessors(join) {
            let insts = &mut function.blocks[from].insts;
            shared = insts.drain(insts.len() - length..insts.len() - 1).collect();
        }
        shared.iter_mut().for_each(forget_path);
        function.blocks[join].insts.splice(0..0, shared);
    }
}

/// What one path knew of the variables, or of an access's address, may not hold for another.
fn forget_path(inst: &mut Inst) {
    inst.origin = 0;
    if let Some(memory) = inst.memory_mut() {
        *memory =
            Memory { volatile: true, addressing: memory.addressing, ..Memory::plain(memory.access, Object::Unknown) };
    }
}

pub fn run(context: &Context, function: &mut Function) {
    let mut groups: FxHashMap<Option<Block>, Vec<Block>> = FxHashMap::default();
    for block in function.blocks.keys() {
        let data = &function.blocks[block];
        if data.insts.is_empty() || !data.has_plain_jump() && !data.successors.is_empty() {
            continue;
        }
        let is_cold = context.prefers_size() || data.frequency < COLD;
        let group = groups.entry(data.successors.first().copied()).or_default();
        let partners = group.iter().rev().take(MAX_PARTNERS).map(|&other| (common_tail(function, block, other), other));
        let best = partners.max_by_key(|&(length, _)| length).filter(|&(length, other)| {
            let is_whole = |block: Block| function.blocks[block].insts.len() == length;
            is_whole(block) && is_whole(other) || is_cold && length >= if data.successors.is_empty() { 3 } else { 2 }
        });
        match best {
            Some((length, other)) => {
                let shared = split_tail(function, other, length);
                let data = &mut function.blocks[block];
                data.insts.truncate(data.insts.len() - length + 1);
                *data.terminator_mut() = Inst::new(Opcode::Jump, [], data.terminator().loc);
                data.successors = [shared][..].into();
                function.blocks[shared].frequency += function.blocks[block].frequency;
                if shared != other {
                    group.retain(|&member| member != other);
                    group.push(shared);
                    groups.entry(Some(shared)).or_default().extend([other, block]);
                }
            }
            None => group.push(block),
        }
    }
}

/// How many instructions two blocks end with alike, their terminators included.
fn common_tail(function: &Function, first: Block, second: Block) -> usize {
    let backwards = |block: Block| function.blocks[block].insts.iter().rev();
    backwards(first)
        .zip(backwards(second))
        .take_while(|(left, right)| left.opcode != Opcode::Entry && is_same(left, right))
        .count()
}

/// The block that holds just the last `length` instructions.
fn split_tail(function: &mut Function, block: Block, length: usize) -> Block {
    let kept = function.blocks[block].insts.len() - length;
    let mut tail = block;
    if kept > 0 {
        tail = add_forwarder(function, block, function.blocks[block].frequency);
        let insts = function.blocks[block].insts.split_off(kept);
        let jump = std::mem::replace(&mut function.blocks[tail].insts, insts);
        function.blocks[block].insts.extend(jump);
        function.blocks[tail].successors = std::mem::replace(&mut function.blocks[block].successors, [tail][..].into());
    }
    function.blocks[tail].insts.iter_mut().for_each(forget_path);
    tail
}
