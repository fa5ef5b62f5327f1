//! Finds the bits of a variable that hold numbers, from its source type. Pointers, unions and padding do not.

use zsim_ir::DataModel;
use zsim_ir::debug::{DebugInfo, SourceType, TypeInfo};

/// Types nested deeper than this count as holding no numbers.
const MAX_DEPTH: u32 = 64;

pub(crate) struct Layout<'a> {
    pub debug: &'a DebugInfo,
    pub model: DataModel,
    /// One bit for each of the variable's.
    pub numbers: Vec<u8>,
}

impl Layout<'_> {
    /// Marks an object that starts at this bit, and gives its size in bits.
    pub fn mark(&mut self, ty: SourceType, start: u64, depth: u32) -> Option<u64> {
        let depth = Some(depth + 1).filter(|&depth| depth < MAX_DEPTH && start < self.numbers.len() as u64 * 8)?;
        match self.debug.types[ty] {
            TypeInfo::Base { bytes, bits, .. } => {
                self.set(start, bits.into());
                Some(u64::from(bytes) * 8)
            }
            TypeInfo::Pointer(..) | TypeInfo::Reference(_) => Some(self.model.pointer_bits.into()),
            TypeInfo::Const(inner) | TypeInfo::Volatile(inner) | TypeInfo::Typedef { target: inner, .. } => {
                self.mark(inner?, start, depth)
            }
            TypeInfo::Enum { base, .. } => self.mark(base, start, depth),
            TypeInfo::Array { element, length, .. } => (0..length?)
                .try_fold(0, |size, _| Some(size + self.mark(element, start + size, depth).filter(|&size| size > 0)?)),
            TypeInfo::Record { is_union, bytes, ref members, .. } => {
                for member in members.iter().filter(|_| !is_union) {
                    match member.bits {
                        Some(bits) => self.set(start + member.bit_offset, bits.into()),
                        None => _ = self.mark(member.ty, start + member.bit_offset, depth),
                    }
                }
                Some(u64::from(bytes?) * 8)
            }
            TypeInfo::Function { .. } => None,
        }
    }

    fn set(&mut self, start: u64, bits: u64) {
        for bit in start..(start + bits).min(self.numbers.len() as u64 * 8) {
            self.numbers[(bit / 8) as usize] |= 1 << (bit % 8);
        }
    }
}
