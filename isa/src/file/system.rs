//! The tables for what surrounds the core: `[code]`, `[cache]`, `[interrupts]` and `[devices]`.

use zsim_diag::Diagnostic;

use super::Result;
use super::tree::{Item, Table};
use crate::{Cache, Device, DeviceKind, Interrupts, Machine};

/// Each kind of device, with its defaults and the keys that are its own.
const DEVICE_KINDS: [(DeviceKind, &[&str]); 4] = [
    (DeviceKind::Timer, &["line"]),
    (DeviceKind::Uart { cycles_per_byte: 0, console: false }, &["line", "cycles_per_byte", "console"]),
    (DeviceKind::Samples { period: 0, bits: 16, channels: 1 }, &["line", "period", "bits", "channels"]),
    (DeviceKind::Gpio, &[]),
];

/// Reads all but the keys that change timing alone.
pub(super) fn read(machine: &mut Machine, root: &Table) -> Result<()> {
    if let Some(code) = root.table_with("code", &["origin", "bytes"])? {
        code.read_number("origin", &mut machine.code.origin)?;
        machine.code.bytes = code.get("bytes").map(Item::number).transpose()?;
    }
    for cache in root.section("cache")? {
        for key in ["bytes", "line", "miss"] {
            cache.required("cache", key)?;
        }
    }
    if let Some(table) = root.table_with("interrupts", &["lines", "entry", "bank"])? {
        let mut interrupts = Interrupts::default();
        table.read_number("lines", &mut interrupts.lines)?;
        interrupts.bank = table.get("bank").map(Item::number).transpose()?;
        machine.interrupts = Some(interrupts);
    }
    for item in root.section("devices")? {
        machine.devices.push(read_device(item)?);
    }
    Ok(())
}

fn read_device(item: &Item) -> Result<Device> {
    let (table, kind_item) = (item.table()?, item.required("device", "kind")?);
    let name = kind_item.text()?;
    let Some((mut kind, own_keys)) = DEVICE_KINDS.into_iter().find(|(kind, _)| kind.name() == name) else {
        let names = DEVICE_KINDS.map(|(kind, _)| kind.name());
        let error = Diagnostic::error(kind_item.span, format!("unknown kind of device '{name}'"));
        return Err(error.suggest(name, names).help(format!("the kinds are {}", names.join(", "))));
    };
    table.allow_only(&[&["kind", "origin", "wait_states"], own_keys].concat())?;
    match &mut kind {
        DeviceKind::Uart { console, .. } => *console = table.get("console").map_or(Ok(false), Item::flag)?,
        DeviceKind::Samples { period, bits, channels } => {
            *period = item.required("device", "period")?.number()?;
            table.read_number("bits", bits)?;
            table.read_number("channels", channels)?;
        }
        DeviceKind::Timer | DeviceKind::Gpio => {}
    }
    Ok(Device {
        name: item.key.clone(),
        origin: item.required("device", "origin")?.number()?,
        line: table.get("line").map(Item::number).transpose()?,
        wait_states: 0,
        kind,
    })
}

/// Applies whichever timing keys the tree has.
pub(super) fn read_timing(machine: &mut Machine, root: &Table) -> Result<()> {
    if let Some(caches) = root.table_with("cache", &["code", "data"])? {
        for (name, cache) in [("code", &mut machine.caches.code), ("data", &mut machine.caches.data)] {
            let Some(table) = caches.table_with(name, &["bytes", "line", "ways", "miss"])? else { continue };
            let cache = cache.get_or_insert(Cache { bytes: 0, line: 0, ways: 1, miss: 0 });
            table.read_number("bytes", &mut cache.bytes)?;
            table.read_number("line", &mut cache.line)?;
            table.read_number("ways", &mut cache.ways)?;
            table.read_number("miss", &mut cache.miss)?;
        }
    }
    if let (Some(interrupts), Some(entry)) = (&mut machine.interrupts, root.at("interrupts.entry")) {
        interrupts.entry = entry.number()?;
    }
    for item in root.section("devices")? {
        let Some(device) = machine.devices.iter_mut().find(|device| device.name == item.key) else { continue };
        let table = item.table()?;
        table.read_number("wait_states", &mut device.wait_states)?;
        match &mut device.kind {
            DeviceKind::Uart { cycles_per_byte, .. } => table.read_number("cycles_per_byte", cycles_per_byte)?,
            DeviceKind::Samples { period, .. } => table.read_number("period", period)?,
            DeviceKind::Timer | DeviceKind::Gpio => {}
        }
    }
    Ok(())
}
