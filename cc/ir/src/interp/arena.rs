//! A stretch of guest memory, with its shadows.

use std::ops::Range;

use super::cell::{Cell, low_bits};
use super::objects::{ANY_OBJECT, ObjectId};
use super::origins::OriginId;

pub(super) struct Arena {
    pub space: u8,
    /// A multiple of the pointer's size.
    pub origin: u32,
    /// How far it may grow.
    pub capacity: usize,
    pub bytes: Vec<u8>,
    /// For each byte, the bits that were never initialised.
    pub unknown: Vec<u8>,
    /// For each byte that has such bits, where they came from.
    origins: Vec<OriginId>,
    /// For each aligned pointer's worth of bytes that holds a pointer, the object that it was made for.
    objects: Vec<ObjectId>,
    pointer_shift: u32,
}

/// Calls a function of the constant size for the common sizes, so that each is a single host access.
macro_rules! by_size {
    ($size:expr, $access:expr) => {
        match $size {
            4 => $access(4),
            1 => $access(1),
            8 => $access(8),
            2 => $access(2),
            size => $access(size),
        }
    };
}

impl Arena {
    /// It starts with `length` bytes that are zero and initialised.
    pub fn new(space: u8, origin: u32, length: usize, capacity: usize, pointer_bytes: u32) -> Arena {
        let pointer_shift = pointer_bytes.trailing_zeros();
        let objects = vec![ANY_OBJECT; (length >> pointer_shift) + 1];
        let (bytes, unknown, origins) = (vec![0; length], vec![0; length], vec![OriginId::UNKNOWN; length]);
        Arena { space, origin, capacity, bytes, unknown, origins, objects, pointer_shift }
    }

    /// Makes sure that the first `length` bytes exist, if it may grow that far.
    #[inline]
    pub fn reserve(&mut self, length: usize) -> bool {
        if length > self.bytes.len() && length <= self.capacity {
            let length = length.next_multiple_of(4096).min(self.capacity);
            self.bytes.resize(length, 0);
            self.unknown.resize(length, 0xff);
            self.origins.resize(length, OriginId::UNKNOWN);
            self.objects.resize((length >> self.pointer_shift) + 1, ANY_OBJECT);
        }
        length <= self.capacity
    }

    #[inline(always)]
    pub fn index(&self, address: u32) -> usize {
        address.wrapping_sub(self.origin) as usize
    }

    #[inline(always)]
    fn is_pointer_aligned(&self, at: usize) -> bool {
        at & ((1 << self.pointer_shift) - 1) == 0
    }

    /// `size` is 1 to 8.
    #[inline(always)]
    pub fn load(&self, at: usize, size: usize, width: u32) -> Cell {
        let load = |size: usize| {
            let read = |bytes: &[u8]| {
                let mut buffer = [0; 8];
                buffer[..size].copy_from_slice(&bytes[at..at + size]);
                u64::from_le_bytes(buffer) & low_bits(width)
            };
            (read(&self.bytes), read(&self.unknown))
        };
        let (bits, unknown) = by_size!(size, load);
        if unknown == 0 {
            return Cell::known(bits);
        }
        Cell { bits, unknown, origin: self.origins[at + unknown.trailing_zeros() as usize / 8] }
    }

    /// Where the first uninitialised byte of the range came from, if it has one.
    pub fn first_origin(&self, range: Range<usize>) -> Option<OriginId> {
        let first = self.unknown[range.clone()].iter().position(|&unknown| unknown != 0)?;
        Some(self.origins[range.start + first])
    }

    /// Makes the bytes at an address uninitialised, and leaves what they hold.
    pub fn forget(&mut self, address: u32, size: u32, origin: OriginId) {
        let range = self.index(address)..self.index(address) + size as usize;
        self.unknown[range.clone()].fill(0xff);
        self.origins[range].fill(origin);
    }

    #[inline(always)]
    pub fn load_pointer(&self, at: usize) -> Cell {
        let cell = self.load(at, 1 << self.pointer_shift, 32);
        let object = if self.is_pointer_aligned(at) { self.objects[at >> self.pointer_shift] } else { ANY_OBJECT };
        cell.with_object(object)
    }

    #[inline(always)]
    pub fn store(&mut self, at: usize, size: usize, value: Cell) {
        let mut store = |size: usize| {
            self.bytes[at..at + size].copy_from_slice(&value.bits.to_le_bytes()[..size]);
            self.unknown[at..at + size].copy_from_slice(&value.unknown.to_le_bytes()[..size]);
        };
        by_size!(size, store);
        if value.unknown != 0 {
            self.origins[at..at + size].fill(value.origin);
        }
        let (first, last) = (at >> self.pointer_shift, (at + size - 1) >> self.pointer_shift);
        (self.objects[first], self.objects[last]) = (ANY_OBJECT, ANY_OBJECT);
        if last - first > 1 {
            self.objects[first..last].fill(ANY_OBJECT);
        }
    }

    #[inline(always)]
    pub fn store_pointer(&mut self, at: usize, pointer: Cell) {
        self.store(at, 1 << self.pointer_shift, pointer);
        if self.is_pointer_aligned(at) {
            self.objects[at >> self.pointer_shift] = pointer.object();
        }
    }

    /// The pointer-sized units that the range touches.
    fn units_touched(&self, range: &Range<usize>) -> Range<usize> {
        let first = range.start >> self.pointer_shift;
        if range.is_empty() { first..first } else { first..((range.end - 1) >> self.pointer_shift) + 1 }
    }

    /// The pointer-sized units that lie wholly in the range.
    fn units_within(&self, range: &Range<usize>) -> Range<usize> {
        let first = range.start.div_ceil(1 << self.pointer_shift);
        first..first.max(range.end >> self.pointer_shift)
    }

    pub fn fill(&mut self, range: Range<usize>, byte: Cell) {
        let units = self.units_touched(&range);
        self.objects[units].fill(ANY_OBJECT);
        self.bytes[range.clone()].fill(byte.bits as u8);
        self.unknown[range.clone()].fill(byte.unknown as u8);
        if byte.unknown != 0 {
            self.origins[range].fill(byte.origin);
        }
    }

    pub fn write_bytes(&mut self, at: usize, bytes: &[u8]) {
        self.fill(at..at + bytes.len(), Cell::default());
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
    }

    /// Takes the range out, with its shadows, so that it can be put anywhere.
    pub fn copy_out(&self, range: Range<usize>, parcel: &mut Parcel) {
        self.objects[self.units_within(&range)].clone_into(&mut parcel.objects);
        parcel.start = range.start;
        self.bytes[range.clone()].clone_into(&mut parcel.bytes);
        self.origins[range.clone()].clone_into(&mut parcel.origins);
        self.unknown[range].clone_into(&mut parcel.unknown);
    }

    pub fn copy_in(&mut self, at: usize, parcel: &Parcel) {
        let range = at..at + parcel.bytes.len();
        let (touched, within) = (self.units_touched(&range), self.units_within(&range));
        self.objects[touched].fill(ANY_OBJECT);
        if self.is_pointer_aligned(at.wrapping_sub(parcel.start)) {
            self.objects[within].copy_from_slice(&parcel.objects);
        }
        self.bytes[range.clone()].copy_from_slice(&parcel.bytes);
        self.origins[range.clone()].copy_from_slice(&parcel.origins);
        self.unknown[range].copy_from_slice(&parcel.unknown);
    }

    /// Whether this byte is part of a pointer to some object.
    pub fn holds_pointer(&self, at: usize) -> bool {
        self.objects[at >> self.pointer_shift] != ANY_OBJECT
    }
}

/// Memory in transit.
#[derive(Default)]
pub(super) struct Parcel {
    start: usize,
    bytes: Vec<u8>,
    unknown: Vec<u8>,
    origins: Vec<OriginId>,
    objects: Vec<ObjectId>,
}
