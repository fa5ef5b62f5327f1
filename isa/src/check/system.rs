//! What must hold of a machine's code memory, caches, interrupts and devices.

use super::{Flaw, require, within};
use crate::file::is_name;
use crate::keys::MAX_CYCLES;
use crate::{Cache, Device, DeviceKind, Machine};

const MAX_CACHE_BYTES: u32 = 1 << 24;
const MAX_LINE_BYTES: u32 = 4096;
const MAX_WAYS: u32 = 1024;
const MAX_INTERRUPT_LINES: u32 = 32;
const MAX_DEVICES: usize = 64;
const MAX_CHANNELS: u32 = 32;

impl Machine {
    pub(super) fn check_system(&self) -> Result<(), Flaw> {
        self.check_interrupts()?;
        self.check_code()?;
        for (name, cache) in self.caches.named() {
            check_cache(name, cache)?;
        }
        self.check_uses_of_regions()?;
        require(self.devices.len() <= MAX_DEVICES, "devices", format_args!("has more than {MAX_DEVICES} devices"))?;
        for (index, device) in self.devices.iter().enumerate() {
            self.check_device(device, &self.devices[..index])?;
            self.check_place_of_device(device, &self.devices[..index])?;
        }
        Ok(())
    }

    fn check_interrupts(&self) -> Result<(), Flaw> {
        let Some(interrupts) = self.interrupts else { return Ok(()) };
        within("interrupts.lines", interrupts.lines, 1, MAX_INTERRUPT_LINES)?;
        within("interrupts.entry", interrupts.entry, 0, MAX_CYCLES)?;
        let Some(bank) = interrupts.bank else { return Ok(()) };
        require(self.banks.count > 1, "interrupts.bank", "needs a second bank, since other code runs in bank 0")?;
        within("interrupts.bank", bank, 1, self.banks.count - 1)
    }

    fn check_code(&self) -> Result<(), Flaw> {
        let (origin, reach) = (self.code.origin, 2 * self.reachable_parcels());
        within("code.origin", origin, 0, reach - 2)?;
        require(origin.is_multiple_of(2), "code.origin", "must be even, since a parcel has two bytes")?;
        let Some(bytes) = self.code.bytes else { return Ok(()) };
        within("code.bytes", bytes, 4, reach - origin)?;
        require(bytes.is_multiple_of(2), "code.bytes", "must be even, since a parcel has two bytes")
    }

    fn check_uses_of_regions(&self) -> Result<(), Flaw> {
        for region in &self.regions {
            let key = |field: &str| format!("memory.{}.{field}", region.name);
            require(!region.cached || self.caches.data.is_some(), &key("cached"), "needs the table [cache.data]")?;
            let Some(name) = &region.load_from else { continue };
            let key = key("load_from");
            let source = self.regions.iter().find(|source| source.name == *name);
            require(source.is_some(), &key, format_args!("names '{name}', which is no region"))?;
            let is_loaded = source.is_some_and(|source| source.load_from.is_some());
            require(!is_loaded, &key, format_args!("names '{name}', which is itself loaded at start-up"))?;
            require(!region.read_only, &key, "needs a region that the start-up code can write")?;
        }
        Ok(())
    }

    fn check_device(&self, device: &Device, earlier: &[Device]) -> Result<(), Flaw> {
        let key = |field: &str| format!("devices.{}{field}", device.name);
        require(is_name(&device.name), &key(""), "needs a name of letters, digits and '_'")?;
        let is_twin = earlier.iter().any(|other| other.name.eq_ignore_ascii_case(&device.name));
        require(!is_twin, &key(""), "differs from another device only in letter case, so both would have one macro")?;
        within(&key(".wait_states"), device.wait_states, 0, MAX_CYCLES)?;
        if let Some(line) = device.line {
            require(self.interrupts.is_some(), &key(".line"), "needs the table [interrupts]")?;
            within(&key(".line"), line, 0, self.interrupts.map_or(0, |interrupts| interrupts.lines - 1))?;
        }
        match device.kind {
            DeviceKind::Uart { console: true, .. } => {
                let is_first = self.console().is_some_and(|console| console.name == device.name);
                require(is_first, &key(".console"), "makes a second console, and a machine has at most one")
            }
            DeviceKind::Samples { period, bits, channels } => {
                within(&key(".period"), period, 1, u32::MAX)?;
                within(&key(".bits"), bits, 8, self.model.word_bits)?;
                within(&key(".channels"), channels, 1, MAX_CHANNELS)
            }
            _ => Ok(()),
        }
    }

    fn check_place_of_device(&self, device: &Device, earlier: &[Device]) -> Result<(), Flaw> {
        let key = format!("devices.{}.origin", device.name);
        require(device.origin > 0 && device.origin.is_multiple_of(4), &key, "must be a multiple of 4, above 0")?;
        let bits = self.model.pointer_bits;
        require(device.end() <= 1 << bits, &key, format_args!("is beyond the reach of {bits}-bit pointers"))?;

        let regions = self.regions.iter().filter(|region| region.space == 0);
        let regions = regions.map(|region| ("memory", &region.name, region.origin, region.end()));
        let devices = earlier.iter().map(|other| ("devices", &other.name, other.origin, other.end()));
        for (table, name, origin, end) in regions.chain(devices) {
            let is_apart = end <= device.origin.into() || device.end() <= origin.into();
            let overlap = format_args!("puts the device over {table}.{name}, which spans {origin:#x} to {end:#x}");
            require(is_apart, &key, overlap)?;
        }
        Ok(())
    }
}

fn check_cache(name: &str, cache: Cache) -> Result<(), Flaw> {
    let key = |field: &str| format!("cache.{name}.{field}");
    let Cache { bytes, line, ways, miss } = cache;
    within(&key("line"), line, 2, MAX_LINE_BYTES)?;
    require(line.is_power_of_two(), &key("line"), format_args!("must be a power of two, not {line}"))?;
    within(&key("ways"), ways, 1, MAX_WAYS)?;
    within(&key("miss"), miss, 0, MAX_CYCLES)?;
    within(&key("bytes"), bytes, 1, MAX_CACHE_BYTES)?;

    let set = line * ways;
    let nearest = set * (bytes / set).next_power_of_two();
    let misshapen = format_args!(
        "is {bytes}, but a set of {ways} x {line} bytes takes {set}, and the number of sets must be a power of two: \
         {nearest} would do"
    );
    require(bytes == nearest, &key("bytes"), misshapen)
}
