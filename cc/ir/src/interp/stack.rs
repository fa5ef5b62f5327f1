//! The guest's stack, and the lifetimes of the objects on it.

use super::Cause;
use super::cell::Cell;
use super::code::{Code, FrameObject};
use super::memory::{Memory, Resident, STACK};
use super::objects::{ANY_OBJECT, Object};
use super::origins::{Origin, OriginId};
use crate::marks::Lifetime;

/// Why objects on the stack end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Return,
    EndOfBlock,
}

impl Memory<'_> {
    /// Takes stack space that no object uses.
    #[inline]
    pub fn grow_stack(&mut self, bytes: usize) -> Result<(), Cause> {
        self.stack_used += bytes;
        if self.arenas[STACK].reserve(self.stack_used) { Ok(()) } else { Err(Cause::StackOverflow) }
    }

    /// The address of the stack's first free byte.
    pub fn stack_pointer(&self) -> u32 {
        self.arenas[STACK].origin.wrapping_add(self.stack_used as u32)
    }

    /// The address of room on the stack for an object that has not begun.
    pub fn make_room(&mut self, size: u32, align: u32) -> Result<u32, Cause> {
        let padding = self.stack_pointer().wrapping_neg() & (align - 1);
        let base = self.stack_pointer().wrapping_add(padding);
        self.grow_stack(padding as usize + size.max(1) as usize)?;
        self.residents[STACK].push(Resident { base, object: ANY_OBJECT });
        Ok(base)
    }

    /// A pointer to a new, uninitialised object on the stack.
    pub fn push(&mut self, size: u32, align: u32, origin: Origin, number: OriginId) -> Result<Cell, Cause> {
        self.make_room(size, align)?;
        Ok(self.begin(self.residents[STACK].len() - 1, size, origin, number))
    }

    fn begin(&mut self, resident: usize, size: u32, origin: Origin, number: OriginId) -> Cell {
        let base = self.residents[STACK][resident].base;
        self.arenas[STACK].forget(base, size, number);
        let id = self.objects.add(Object::new(STACK, base, size, origin));
        self.residents[STACK][resident].object = id;
        Cell::pointer(base, id)
    }

    #[inline]
    fn end(&mut self, resident: Resident, ending: Ending) {
        if resident.object != ANY_OBJECT {
            self.objects.kill(resident.object);
            self.objects.entry_mut(resident.object).ended_with_block = ending == Ending::EndOfBlock;
        }
    }

    /// Ends the objects above an earlier height of the stack.
    #[inline]
    pub fn pop_to(&mut self, stack_used: usize, ending: Ending) {
        self.stack_used = stack_used.min(self.stack_used);
        let top = self.stack_pointer();
        while let Some(resident) = self.residents[STACK].pop_if(|resident| resident.base >= top) {
            self.end(resident, ending);
        }
    }

    /// Takes a call from one block to another: the objects of the blocks that it leaves end, and those of the blocks
    /// that it enters begin. An object keeps its address for the whole call, but is a new object each time.
    #[inline(never)]
    pub fn change_lifetime(&mut self, code: &Code<'_>, registers: &mut [Cell], mut to: Option<Lifetime>) {
        let current = &mut registers[code.lifetime_register as usize];
        let mut from = decode_lifetime(std::mem::replace(&mut current.bits, encode_lifetime(to)));

        // A lifetime has a higher number than those around it, so the higher of the two is no common ancestor.
        while let Some(lifetime) = from.max(to).filter(|_| from != to) {
            let (block, is_entered) = (&code.lifetimes[lifetime], to > from);
            for &FrameObject { register, size, origin, number, .. } in block.objects.iter().map(|&it| &code.objects[it])
            {
                let pointer = &mut registers[register as usize];
                let index = self.residents[STACK].partition_point(|resident| resident.base < pointer.address());
                if is_entered {
                    *pointer = self.begin(index, size, origin, number);
                } else {
                    self.end(self.residents[STACK][index], Ending::EndOfBlock);
                    self.residents[STACK][index].object = ANY_OBJECT;
                }
            }
            if is_entered {
                to = block.outer;
            } else {
                from = block.outer;
            }
        }
    }
}

/// A call keeps the innermost lifetime that it is in in a register, which starts as 0.
#[inline(always)]
pub(super) fn encode_lifetime(lifetime: Option<Lifetime>) -> u64 {
    lifetime.map_or(0, |lifetime| u64::from(lifetime.as_u32()) + 1)
}

fn decode_lifetime(bits: u64) -> Option<Lifetime> {
    bits.checked_sub(1).map(|number| Lifetime::from_u32(number as u32))
}
