//! Divides a stack slot into parts, each of which can live in one value.

use smallvec::SmallVec;
use zsim_ir::{DataModel, Type};

/// Some bytes, and the type that they are read or written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub offset: u32,
    pub size: u32,
    pub ty: Type,
}

impl Part {
    pub fn end(self) -> u32 {
        self.offset + self.size
    }
}

/// The most bytes of overlapping accesses that become one integer.
const MOST_MERGED_BYTES: u32 = 16;

/// Whether a value has a bit for each bit of the memory that it takes.
pub fn is_dense(model: DataModel, ty: Type) -> bool {
    model.total_bits(ty) == model.size(ty) * 8
}

/// Disjoint parts, in order, such that each access lies in one. Fails if accesses overlap too widely.
pub fn partition(model: DataModel, accesses: &mut Vec<Part>) -> Option<SmallVec<[Part; 2]>> {
    accesses.sort_unstable();
    accesses.dedup();
    let mut parts: SmallVec<[Part; 2]> = SmallVec::new();
    for &access in accesses.iter() {
        let Some(last) = parts.last_mut().filter(|last| last.end() > access.offset) else {
            parts.push(access);
            continue;
        };
        let size = last.size.max(access.end() - last.offset);
        let is_opaque = |ty: Type| !ty.is_int() && !is_dense(model, ty);
        if size > MOST_MERGED_BYTES || is_opaque(access.ty) || is_opaque(last.ty) {
            return None;
        }
        // Integers sort first. A float or a pointer that is only copied as one keeps its own type.
        let keeps_type = access.size == size && last.size == size && !access.ty.is_int();
        last.ty = if keeps_type { access.ty } else { Type::int(size.next_power_of_two() * 8) };
        last.size = size;
    }
    Some(parts)
}

/// The loads or stores that make up a copy of `size` bytes. They follow `wanted` where they can, and are
/// integers of at most `chunk` bytes elsewhere.
pub fn cover(model: DataModel, wanted: &[Part], size: u32, chunk: u32) -> Vec<Part> {
    let mut pieces = Vec::new();
    let mut wanted = wanted.iter().filter(|part| part.end() <= size && part.size.is_power_of_two()).peekable();
    let mut offset = 0;
    while offset < size {
        let piece = match wanted.next_if(|part| part.offset == offset) {
            Some(&part) if is_dense(model, part.ty) => part,
            Some(&part) => Part { ty: Type::int(part.size * 8), ..part },
            None => {
                let room = wanted.peek().map_or(size, |part| part.offset) - offset;
                let size = 1 << room.min(chunk).ilog2().min(offset.trailing_zeros());
                Part { offset, size, ty: Type::int(size * 8) }
            }
        };
        offset = piece.end();
        pieces.push(piece);
    }
    pieces
}
