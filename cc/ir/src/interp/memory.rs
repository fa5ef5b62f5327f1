//! Guest memory: checks each access against the object that its pointer was made for.

use std::ops::Range;

use zsim_isa::Device;

use super::arena::{Arena, Parcel};
use super::cell::{Cell, low_bits};
use super::heap::Heap;
use super::objects::{ANY_OBJECT, Object, ObjectId, Objects};
use super::origins::{Origin, Origins};
use super::promises::{AccessType, Promises};
use super::{Cause, Checks};
use crate::Module;

/// The first two arenas. One for the variables of each data space follows.
pub(super) const STACK: usize = 0;
pub(super) const HEAP: usize = 1;

pub(super) struct Memory<'m> {
    pub module: &'m Module,
    pub checks: Checks,
    pub arenas: Vec<Arena>,
    pub objects: Objects,
    pub heap: Heap,
    /// For each arena but the heap, its objects by rising address.
    pub residents: Vec<Vec<Resident>>,
    pub origins: Origins,
    pub promises: Promises,
    /// How many bytes of the stack are in use. It grows upwards, so that it can grow on demand.
    pub stack_used: usize,
    pub parcel: Parcel,
    pub bulk_bytes: u64,
    /// The machine's devices. An address that was made from a number means one of these before any object.
    pub devices: &'m [Device],
}

#[derive(Clone, Copy)]
pub(super) struct Resident {
    pub base: u32,
    /// `ANY_OBJECT` while control is outside the variable's block.
    pub object: ObjectId,
}

/// What is asked of a pointer.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub size: u32,
    pub align: u32,
    pub space: u8,
    pub write: bool,
    pub ty: AccessType,
}

impl Request {
    pub const fn read(size: u32) -> Request {
        Request { size, align: 1, space: 0, write: false, ty: AccessType::UNTYPED }
    }

    pub const fn write(size: u32) -> Request {
        Request { write: true, ..Request::read(size) }
    }

    pub const fn in_space(self, space: u8) -> Request {
        Request { space, ..self }
    }
}

impl Memory<'_> {
    /// The arena that an access falls in, and where in it.
    #[inline(always)]
    pub fn locate(&mut self, pointer: Cell, request: Request) -> Result<(&mut Arena, usize), Cause> {
        let object = self.objects.entry(pointer.object());
        let limit = if request.write { object.writable } else { object.readable };
        let end = u64::from(pointer.address().wrapping_sub(object.base)) + u64::from(request.size);
        let is_plain = object.id == pointer.object()
            && end <= limit.into()
            && pointer.unknown == 0
            && pointer.address() & (request.align - 1) == 0;
        let arena = if is_plain { object.arena.into() } else { self.locate_slowly(pointer, request)? };
        let at = self.arenas[arena].index(pointer.address());
        if self.promises.are_watched {
            let bytes = at..at + request.size as usize;
            if request.write {
                self.watch_write(pointer, arena, bytes, request.ty)?;
            } else {
                self.watch_read(pointer, arena, bytes, request.ty)?;
            }
        }
        Ok((&mut self.arenas[arena], at))
    }

    #[inline(never)]
    fn locate_slowly(&mut self, pointer: Cell, request: Request) -> Result<usize, Cause> {
        pointer.decided(self.checks, "an address")?;
        let (address, Request { size, align, space, write, .. }) = (pointer.address(), request);
        let access =
            || format!("{} of {size} byte{}", if write { "write" } else { "read" }, ["s", ""][usize::from(size == 1)]);
        let refuse = |message: String| Err(Cause::Memory(message));
        if let Some(device) = self.devices.iter().find(|device| address.wrapping_sub(device.origin) < Device::BYTES)
            && space == 0
            && pointer.object() == ANY_OBJECT
        {
            let rule = "a load or store of at most 4 bytes, at the start of a register";
            return refuse(format!(
                "{} at {address:#x} in the device `{}`, which takes only {rule}",
                access(),
                device.name
            ));
        }
        let arena = self.arena_at(space, address);
        let object = self.target(pointer, space);
        if let Some(Object { origin: Origin::Undefined(symbol), .. }) = object {
            return Err(Cause::CannotRun(format!("undefined symbol `{}`", self.module.symbols[symbol].name)));
        }
        if !address.is_multiple_of(align) && arena.is_some() {
            return refuse(format!("misaligned {} at {address:#x}, which must be a multiple of {align}", access()));
        }
        if let Some(arena) = arena.filter(|_| self.checks == Checks::Off) {
            let end = self.arenas[arena].index(address) + size as usize;
            if self.arenas[arena].reserve(end) {
                return Ok(arena);
            }
        }
        let Some(object) = object else {
            return refuse(match arena {
                Some(HEAP) if pointer.object() != ANY_OBJECT => format!("use after free: {}", access()),
                Some(STACK) if pointer.object() != ANY_OBJECT => {
                    format!("use after return or after the end of a block: {}", access())
                }
                None if space == 0 && address < self.lowest_address() => format!("{} through a null pointer", access()),
                _ => format!("out-of-bounds {} at {address:#x}, where there is no object", access()),
            });
        };
        let described = || object.describe(self.module);
        if !object.live {
            let event = match object.origin {
                Origin::Heap(..) => "free",
                _ if object.ended_with_block => "the end of its block",
                _ => "return",
            };
            return refuse(format!("use after {event}: {} in {}", access(), described()));
        }
        let view = self.objects.get(pointer.object()).filter(|_| self.checks != Checks::Off).unwrap_or(&object);
        if !view.contains(address, size) {
            let spare = 32 - self.module.model.pointer_bits;
            let offset = (address.wrapping_sub(view.base) << spare) as i32 >> spare;
            return refuse(format!("out-of-bounds {} at offset {offset} of {}", access(), self.describe(view)));
        }
        if write && object.writable == 0 {
            return refuse(format!("{} in {}, which is read-only", access(), described()));
        }
        Ok(object.arena.into())
    }

    fn lowest_address(&self) -> u32 {
        self.arenas.iter().filter(|arena| arena.space == 0).map(|arena| arena.origin).min().unwrap_or(0)
    }

    fn arena_at(&self, space: u8, address: u32) -> Option<usize> {
        self.arenas.iter().position(|arena| arena.space == space && arena.index(address) < arena.capacity)
    }

    /// The whole object that a pointer was made for, if that is still on record, or else the one at its address.
    pub fn target(&self, pointer: Cell, space: u8) -> Option<Object> {
        let address = pointer.address();
        if pointer.object() != ANY_OBJECT && self.checks != Checks::Off {
            return self.objects.get(self.objects.get(pointer.object())?.whole).copied();
        }
        let id = match self.arena_at(space, address)? {
            HEAP => self.heap.block_before(address)?,
            arena => {
                let residents = &self.residents[arena];
                residents[..residents.partition_point(|resident| resident.base <= address)].last()?.object
            }
        };
        self.objects.get(id).copied().filter(|object| address - object.base <= object.size)
    }

    /// The arena and the bytes of an access of any size. An empty access is never a fault.
    pub fn span(&mut self, pointer: Cell, request: Request) -> Result<(&mut Arena, Range<usize>), Cause> {
        self.bulk_bytes += u64::from(request.size);
        if request.size == 0 {
            return Ok((&mut self.arenas[STACK], 0..0));
        }
        self.locate(pointer, request).map(|(arena, at)| (arena, at..at + request.size as usize))
    }

    /// `spaces` are those of `to` and `from`.
    pub fn copy(&mut self, to: Cell, from: Cell, size: u32, spaces: [u8; 2], may_overlap: bool) -> Result<(), Cause> {
        let mut parcel = std::mem::take(&mut self.parcel);
        let (arena, range) = self.span(from, Request::read(size).in_space(spaces[1]))?;
        arena.copy_out(range, &mut parcel);
        let (arena, range) = self.span(to, Request::write(size).in_space(spaces[0]))?;
        arena.copy_in(range.start, &parcel);
        self.parcel = parcel;
        let overlaps = spaces[0] == spaces[1] && (1..size).contains(&to.address().abs_diff(from.address()));
        if overlaps && !may_overlap && self.checks != Checks::Off {
            return Err(Cause::Memory(format!("the source and the destination of a copy of {size} bytes overlap")));
        }
        Ok(())
    }

    pub fn fill(&mut self, to: Cell, byte: Cell, size: u32, space: u8) -> Result<(), Cause> {
        self.span(to, Request::write(size).in_space(space)).map(|(arena, range)| arena.fill(range, byte))
    }

    /// A pointer to a new, uninitialised heap block, if there is room.
    pub fn allocate(&mut self, size: u32, align: u32, origin: Origin) -> Option<Cell> {
        let create = |base| self.objects.add(Object::new(HEAP, base, size, origin));
        let id = self.heap.allocate(size.into(), align.into(), create)?;
        let (base, arena) = (self.objects.entry(id).base, &mut self.arenas[HEAP]);
        arena.reserve(arena.index(base) + size as usize);
        arena.forget(base, size, self.origins.number(origin));
        Some(Cell::pointer(base, id))
    }

    /// The live heap block that starts at this pointer, which `function` was given.
    pub fn heap_block(&self, pointer: Cell, function: &str) -> Result<Object, Cause> {
        let problem = match self.target(pointer, 0) {
            Some(block @ Object { origin: Origin::Heap(..), .. }) if block.base == pointer.address() && block.live => {
                return Ok(block);
            }
            Some(block @ Object { origin: Origin::Heap(..), live: true, .. }) => {
                format!("a pointer into the middle of {}", block.describe(self.module))
            }
            Some(object) => object.describe(self.module),
            None => "a pointer to no live block".to_owned(),
        };
        Err(Cause::Memory(format!("`{function}` was given {problem}")))
    }

    /// Records that `realloc` has moved a block to where `new` points.
    pub fn note_move(&mut self, new: Cell, old: Object) {
        let distance = u64::from(new.address().wrapping_sub(old.base)) & low_bits(self.module.model.pointer_bits);
        self.objects.entry_mut(new.object()).moved_by = distance as u32;
    }

    /// Real programs mend their pointers into a block that `realloc` has moved by adding the distance to them. Such
    /// a sum belongs to the new block.
    #[inline(always)]
    pub fn follow_move(&self, sum: Cell, offset: u64) -> Cell {
        let object = self.objects.entry(sum.object());
        if object.live && object.id == sum.object() || sum.object() == ANY_OBJECT {
            return sum;
        }
        std::hint::cold_path();
        match self.heap.block_before(sum.address()) {
            Some(id) if offset != 0 && offset == self.objects.entry(id).moved_by.into() => sum.with_object(id),
            _ => sum,
        }
    }

    /// `origin` says where it was freed.
    pub fn release(&mut self, block: Object, origin: Origin) {
        self.heap.release(block.base);
        self.objects.kill(block.id);
        self.objects.entry_mut(block.id).origin = origin;
    }
}
