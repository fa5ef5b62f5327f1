//! Values that are known before the program runs, and the memory that holds them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{LabelId, ObjectId};
use crate::types::BitField;

/// Something whose address the linker decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressTarget {
    Object(ObjectId),
    /// A label of this function.
    Label(ObjectId, LabelId),
}

/// `plus - minus + bits`. There is no `minus` without a `plus`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Constant {
    pub bits: u128,
    pub plus: Option<AddressTarget>,
    pub minus: Option<AddressTarget>,
}

impl Constant {
    pub fn number(bits: u128) -> Constant {
        Constant { bits, plus: None, minus: None }
    }

    pub fn as_number(self) -> Option<u128> {
        self.plus.is_none().then_some(self.bits)
    }
}

/// The first value of an object with static storage.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// The first bytes. The rest are zero.
    pub bytes: Vec<u8>,
    /// By offset: each address, and how many bytes it takes. The bytes under it are zero.
    pub addresses: BTreeMap<u32, (Constant, u8)>,
}

impl Image {
    /// These bytes, free of addresses.
    fn claim(&mut self, offset: u32, size: u32) -> &mut [u8] {
        while let Some((at, _)) = self.address_touching(offset..offset + size) {
            self.addresses.remove(&at);
        }
        let end = (offset + size) as usize;
        if self.bytes.len() < end {
            self.bytes.resize(end, 0);
        }
        &mut self.bytes[offset as usize..end]
    }

    fn address_touching(&self, range: Range<u32>) -> Option<(u32, (Constant, u8))> {
        let (&at, &(value, size)) = self.addresses.range(..range.end).next_back()?;
        (at + u32::from(size) > range.start).then_some((at, (value, size)))
    }

    pub fn write(&mut self, offset: u32, size: u32, value: Constant) {
        let bits = value.as_number().unwrap_or(0);
        self.claim(offset, size).copy_from_slice(&bits.to_le_bytes()[..size as usize]);
        if value.plus.is_some() {
            self.addresses.insert(offset, (value, size as u8));
        }
    }

    pub fn write_bits(&mut self, offset: u32, field: BitField, value: u128) {
        let shift = u32::from(field.shift % 8);
        let bytes = self.claim(offset + u32::from(field.shift / 8), (shift + u32::from(field.width)).div_ceil(8));
        for bit in 0..u32::from(field.width) {
            let (byte, position) = (&mut bytes[((shift + bit) / 8) as usize], (shift + bit) % 8);
            *byte = *byte & !(1 << position) | ((value >> bit) as u8 & 1) << position;
        }
    }

    pub fn clear(&mut self, offset: u32, size: u32) {
        let size = size.min((self.bytes.len() as u32).saturating_sub(offset));
        if size > 0 {
            self.claim(offset, size).fill(0);
        }
    }

    pub fn copy(&mut self, offset: u32, source: &Image, from: Range<u32>) {
        self.clear(offset, from.end - from.start);
        let present = source.bytes.get(from.start as usize..source.bytes.len().min(from.end as usize)).unwrap_or(&[]);
        self.claim(offset, present.len() as u32).copy_from_slice(present);
        self.addresses
            .extend(source.addresses.range(from.clone()).map(|(at, &value)| (at - from.start + offset, value)));
    }

    /// `None` if the bytes hold part of an address.
    pub fn read(&self, offset: u32, size: u32) -> Option<Constant> {
        if let Some((at, (value, bytes))) = self.address_touching(offset..offset + size) {
            return (at == offset && u32::from(bytes) == size).then_some(value);
        }
        let byte = |at: u32| u128::from(self.bytes.get(at as usize).copied().unwrap_or(0));
        Some(Constant::number((offset..offset + size).rev().fold(0, |bits, at| bits << 8 | byte(at))))
    }
}
