//! What surrounds a core: its code memory, caches, interrupt lines and devices.

use crate::{MAX_CODE_PARCELS, Machine, Region};

/// Where code can be, in bytes. Parcel N is at byte 2N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeMemory {
    pub origin: u32,
    /// Without a size, it reaches as far as a code pointer does.
    pub bytes: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caches {
    pub code: Option<Cache>,
    pub data: Option<Cache>,
}

/// A set-associative cache that replaces the least recently used line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    pub bytes: u32,
    /// The bytes in a line, which are a power of two.
    pub line: u32,
    pub ways: u32,
    /// The cycles that a miss costs.
    pub miss: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interrupts {
    pub lines: u32,
    /// The cycles from an empty pipeline to a handler's first instruction.
    pub entry: u32,
    /// The bank in which handlers start, and which other code leaves alone.
    pub bank: Option<u32>,
}

/// What an interrupt keeps in the register `es`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavedState {
    pub bank: u32,
    pub carry: bool,
    pub open_loops: u32,
}

/// Two registers in data space 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    pub name: String,
    pub origin: u32,
    /// The interrupt line that it raises.
    pub line: Option<u32>,
    pub wait_states: u32,
    pub kind: DeviceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Timer,
    Uart { cycles_per_byte: u32, console: bool },
    Samples { period: u32, bits: u32, channels: u32 },
    Gpio,
}

impl Cache {
    /// A power of two.
    pub fn sets(self) -> u32 {
        self.bytes / (self.line * self.ways)
    }
}

impl Caches {
    /// Each cache that there is, with its key under `cache`.
    pub fn named(self) -> impl Iterator<Item = (&'static str, Cache)> {
        [("code", self.code), ("data", self.data)].into_iter().filter_map(|(name, cache)| Some((name, cache?)))
    }
}

impl SavedState {
    /// The bank is in the bits below the carry, and the number of open loops in the four above it.
    pub(crate) const CARRY_BIT: u32 = 3;

    pub fn from_word(word: u32) -> SavedState {
        let bit = SavedState::CARRY_BIT;
        SavedState { bank: word & ((1 << bit) - 1), carry: word >> bit & 1 == 1, open_loops: word >> (bit + 1) & 15 }
    }

    pub fn to_word(self) -> u32 {
        self.bank | u32::from(self.carry) << SavedState::CARRY_BIT | self.open_loops << (SavedState::CARRY_BIT + 1)
    }
}

impl Device {
    /// How much of the data space a device takes.
    pub const BYTES: u32 = 8;

    /// One past its last address.
    pub fn end(&self) -> u64 {
        u64::from(self.origin) + u64::from(Device::BYTES)
    }
}

impl DeviceKind {
    /// Its name in a machine file.
    pub const fn name(self) -> &'static str {
        match self {
            DeviceKind::Timer => "timer",
            DeviceKind::Uart { .. } => "uart",
            DeviceKind::Samples { .. } => "samples",
            DeviceKind::Gpio => "gpio",
        }
    }
}

impl Machine {
    /// Parcel 0 is never code, so that no function's address is null.
    pub fn first_code_parcel(&self) -> u32 {
        (self.code.origin / 2).max(1)
    }

    /// The parcel after the last that can hold code.
    pub fn code_end_parcel(&self) -> u32 {
        self.code.bytes.map_or(self.reachable_parcels(), |bytes| self.code.origin / 2 + bytes / 2)
    }

    pub(crate) fn reachable_parcels(&self) -> u32 {
        1_u32.checked_shl(self.model.pointer_bits).map_or(MAX_CODE_PARCELS, |reach| reach.min(MAX_CODE_PARCELS))
    }

    /// With interrupts, the code starts with a table of vectors: one for reset, and then one for each line. Each is a
    /// parcel's number in two parcels, the low one first. A line whose vector is 0 has no handler.
    pub fn vector_table_parcels(&self) -> u32 {
        self.interrupts.map_or(0, |interrupts| 2 * (1 + interrupts.lines))
    }

    /// Where a line's vector is.
    pub fn vector_parcel(&self, line: u32) -> u32 {
        self.first_code_parcel() + 2 * (1 + line)
    }

    /// The index of the region that holds a region's initial data, if that is another one.
    pub fn load_source(&self, region: &Region) -> Option<usize> {
        let name = region.load_from.as_ref()?;
        self.regions.iter().position(|source| source.name == *name)
    }

    /// The device that carries the standard streams.
    pub fn console(&self) -> Option<&Device> {
        self.devices.iter().find(|device| matches!(device.kind, DeviceKind::Uart { console: true, .. }))
    }
}
