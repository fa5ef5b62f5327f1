//! Prices the registers that loads and stores reach, by how many pieces still wait for one.

use super::pieces::{Piece, Pieces, Weigher};
use crate::allocate::near::Mask;

pub struct MemoryDemand {
    registers: Mask,
    /// At each position: the pieces without a register yet that are loaded or stored, and the frequency.
    waiting: Vec<(u8, f32)>,
}

/// Longer pieces would sooner pay a copy at each access than hold a memory register throughout.
const SHORT: u32 = 48;

fn waits(piece: &Piece) -> bool {
    piece.memory_uses > 0.0 && piece.length() <= SHORT
}

impl MemoryDemand {
    pub fn new(weigher: &Weigher, pieces: &Pieces) -> MemoryDemand {
        let mut waiting = Vec::with_capacity(weigher.facts.liveness.positions);
        for data in weigher.facts.flow.order().iter().map(|&block| &weigher.function.blocks[block]) {
            waiting.resize(waiting.len() + 2 * (data.insts.len() + 1), (0u8, data.frequency));
        }
        for span in pieces.all.iter().filter(|piece| waits(piece)).flat_map(|piece| &piece.spans) {
            waiting[span.positions()].iter_mut().for_each(|(count, _)| *count += 1);
        }
        MemoryDemand { registers: weigher.facts.registers.memory, waiting }
    }

    /// A piece is about to choose.
    pub fn serve(&mut self, piece: &Piece) {
        for span in piece.spans.iter().filter(|_| waits(piece)) {
            self.waiting[span.positions()].iter_mut().for_each(|(count, _)| *count -= 1);
        }
    }

    /// The copies that others would have to make if a piece took a memory register.
    pub fn price(&self, piece: &Piece, occupied: &[Mask]) -> f32 {
        let (mut price, mut was_short) = (0.0, false);
        for position in piece.spans.iter().flat_map(|span| span.positions()) {
            let (count, frequency) = self.waiting[position];
            let is_short = count > 0 && u32::from(count) >= (self.registers & !occupied[position]).count_ones();
            price += if is_short && !was_short { frequency } else { 0.0 };
            was_short = is_short;
        }
        price
    }
}
