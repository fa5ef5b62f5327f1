//! Reorders the instructions of each block so that they wait less for results, and packs them into bundles.
//!
//! `early` runs on virtual registers, where it is free to overlap work but must watch the pressure. `late`
//! runs on the finished code, with the machine's own timing rules.

pub mod aliasing;
pub mod early;
mod graph;
mod issue;
pub mod late;
mod set_up;
mod speculate;

pub use graph::DependenceGraph;
use zsim_mir::{Inst, Opcode};

/// The most instructions that are reordered together, which keeps the time linear.
pub const WINDOW: usize = 120;

/// Whether nothing may move past an instruction.
pub fn is_barrier(inst: &Inst) -> bool {
    !matches!(
        inst.opcode,
        Opcode::Form(_) | Opcode::Copy | Opcode::Constant | Opcode::Undefined | Opcode::Load(_) | Opcode::Store(_)
    )
}

/// A block in stretches that can be reordered. Only the last instruction of each can be a barrier.
pub fn windows(insts: &mut [Inst]) -> impl Iterator<Item = &mut [Inst]> {
    insts.split_inclusive_mut(is_barrier).flat_map(|stretch| stretch.chunks_mut(WINDOW))
}

/// Puts `insts[order[n]]` at position `n`.
fn permute(insts: &mut [Inst], order: &mut [usize]) {
    for start in 0..order.len() {
        let mut current = start;
        loop {
            let source = std::mem::replace(&mut order[current], current);
            if source == start {
                break;
            }
            insts.swap(current, source);
            current = source;
        }
    }
}
