//! Replaces a hot jump with a copy of the short block that it leads to.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, BlockData, Function, Inst, Opcode};

use super::{jump_cycles, layout};
use crate::context::Context;
use crate::flow::clear_unreachable;

/// The longest block that is copied. The dispatch of an interpreter is about this long.
const MAX_LENGTH: usize = 12;
/// The cycles that each copied instruction must save, as a share of the hottest block's frequency.
const WORTH: f32 = 0.01;

pub fn run(context: &Context, function: &mut Function) {
    let order = layout::order(context, function);
    let mut follower: SecondaryMap<Block, Option<Block>> = SecondaryMap::with_capacity(function.blocks.len());
    order.windows(2).for_each(|pair| follower[pair[0]] = Some(pair[1]));
    for &block in &order {
        let data = &function.blocks[block];
        let &[target] = &data.successors[..] else { continue };
        let tail = &function.blocks[target];
        if !data.has_plain_jump() || follower[block] == Some(target) || target == block || !can_copy(tail) {
            continue;
        }
        // The copy falls through to nothing, so it needs a jump wherever the original did not.
        let falls_through =
            follower[target].filter(|next| tail.terminator().opcode == Opcode::Jump && tail.successors.contains(next));
        let still_jumps =
            falls_through.map_or(0.0, |next| tail.edge_frequency(next) / tail.frequency.max(f32::MIN_POSITIVE));
        let saving = jump_cycles(context) * (1.0 - still_jumps) * data.frequency / tail.frequency.max(1.0);
        let is_dispatch = tail.terminator().opcode == Opcode::IndirectJump { table: None };
        if is_dispatch || saving > WORTH * (tail.insts.len() * tail.insts.len()) as f32 / 4.0 {
            let (copy, frequency) = (tail.clone(), data.frequency);
            let data = &mut function.blocks[block];
            data.insts.pop();
            // The same virtual register may have another value in the copy than earlier in this block.
            data.insts.extend(copy.insts.into_iter().map(|mut inst| {
                if let Some(memory) = inst.memory_mut() {
                    memory.base = None;
                }
                inst
            }));
            (data.successors, data.probability) = (copy.successors, copy.probability);
            function.blocks[target].frequency = (copy.frequency - frequency).max(0.0);
        }
    }
    clear_unreachable(function, &Cfg::new(&*function));
}

fn can_copy(block: &BlockData) -> bool {
    let is_unique =
        |inst: &Inst| matches!(inst.opcode, Opcode::Assembly(_) | Opcode::Call | Opcode::BeginLoop | Opcode::EndLoop);
    block.insts.len() <= MAX_LENGTH && block.successors.len() <= 256 && block.insts.iter().all(|inst| !is_unique(inst))
}
