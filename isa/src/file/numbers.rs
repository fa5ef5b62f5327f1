//! The sizes, timing and memory map of a machine file.

use zsim_diag::{Diagnostic, Span};

use super::layers::Layers;
use super::tree::{Item, Table};
use super::{OPEN_TABLES, Result, fail, features, system};
use crate::check::Flaw;
use crate::keys::KEYS;
use crate::{LatencyClass, Machine, Region};

const OTHER_KEYS: [&str; 7] = ["extends", "name", "predication", "stack_bytes", "latency", "occupancy", "memory"];

/// Unless the file says otherwise, the stack takes a quarter of its region, up to this.
const DEFAULT_STACK_BYTES: u32 = 8 << 20;

/// The machine without its instructions.
pub(super) fn read(layers: &Layers) -> Result<Machine> {
    let root = &layers.root;
    refuse_unknown_keys(root)?;
    let required = |key: &str| {
        let error = Diagnostic::error(layers.start, format!("'{key}' is missing"));
        root.at(key).ok_or_else(|| error.help("to start from a preset, add extends = \"z32\" as the first line"))
    };
    let mut machine = Machine::blank(layers.name.clone());
    for key in KEYS {
        (key.set)(&mut machine, required(key.name)?.number()?);
    }
    machine.predication = required("predication")?.flag()?;
    for class in root.section("latency")? {
        machine.classes.push(LatencyClass { name: class.key.clone(), latency: 1, occupancy: Some(1) });
    }
    let narrowed_by = required("pointer_bits").ok().filter(|_| machine.model.pointer_bits == 16);
    for region in root.section("memory")? {
        machine.regions.push(read_region(region, narrowed_by)?);
    }
    machine.stack_bytes = match root.get("stack_bytes") {
        Some(bytes) => bytes.number()?,
        None => machine
            .region_for(".stack")
            .map_or(0, |index| machine.regions[index].bytes / 4)
            .clamp(1, DEFAULT_STACK_BYTES),
    };
    features::read(&mut machine, root)?;
    system::read(&mut machine, root)?;
    read_timing(&mut machine, root)?;
    if machine.caches.data.is_none() && layers.has_removed("cache", "data") {
        for region in &mut machine.regions {
            region.cached = false;
        }
    }
    check(&machine, root)?;
    Ok(machine)
}

fn refuse_unknown_keys(root: &Table) -> Result<()> {
    let paths = || KEYS.iter().map(|key| key.name.split_once('.').unwrap_or((key.name, "")));
    let mut top: Vec<_> = paths().map(|(first, _)| first).collect();
    top.dedup();
    for section in &top {
        let keys: Vec<_> =
            paths().filter(|(first, rest)| first == section && !rest.is_empty()).map(|path| path.1).collect();
        if let Some(table) = root.get(section).filter(|_| !keys.is_empty()) {
            table.table()?.allow_only(&keys)?;
        }
    }
    top.extend(OTHER_KEYS);
    top.extend(OPEN_TABLES);
    root.allow_only(&top)
}

/// `narrowed_by` is the item that makes pointers 16 bits wide, if they are.
fn read_region(item: &Item, narrowed_by: Option<&Item>) -> Result<Region> {
    let table = item.table()?;
    table.allow_only(&[
        "origin",
        "bytes",
        "wait_states",
        "read_only",
        "space",
        "sections",
        "cached",
        "load_from",
        "keep",
    ])?;
    let (origin, bytes) = (item.required("region", "origin")?, item.required("region", "bytes")?);
    let names = |key: &str| table.get(key).map_or(Ok(Vec::new()), Item::texts);
    let mut region = Region {
        name: item.key.clone(),
        space: table.get("space").map_or(Ok(0), Item::number)?,
        origin: origin.number()?,
        bytes: bytes.number()?,
        wait_states: 0,
        read_only: table.get("read_only").map_or(Ok(false), Item::flag)?,
        sections: names("sections")?,
        cached: false,
        load_from: table.get("load_from").map(|name| name.text().map(str::to_owned)).transpose()?,
        keep: names("keep")?,
    };
    // A region that was sized for wider pointers shrinks to all that the narrower ones reach.
    if let Some(narrowing) = narrowed_by.filter(|narrowing| narrowing.layer > bytes.layer && region.end() > 1 << 16) {
        region.origin = if narrowing.layer > origin.layer { 16 } else { region.origin };
        region.bytes = (1_u32 << 16).saturating_sub(region.origin);
    }
    Ok(region)
}

/// Applies whichever timing keys the tree has.
pub(super) fn read_timing(machine: &mut Machine, root: &Table) -> Result<()> {
    for key in KEYS.iter().filter(|key| key.timing_only) {
        if let Some(item) = root.at(key.name) {
            (key.set)(machine, item.number()?);
        }
    }
    for item in root.section("latency")? {
        let class = class_index(machine, &item.key, item.key_span)?;
        machine.classes[class].latency = item.number()?;
    }
    for item in root.section("occupancy")? {
        let class = class_index(machine, &item.key, item.key_span)?;
        machine.classes[class].occupancy = match item.text() {
            Ok("latency") => None,
            Ok(_) => return fail(item.span, "an occupancy is a number of cycles, or \"latency\""),
            Err(_) => Some(item.number()?),
        };
    }
    for item in root.section("memory")? {
        let Some(region) = machine.regions.iter_mut().find(|region| region.name == item.key) else { continue };
        item.table()?.read_number("wait_states", &mut region.wait_states)?;
        if let Some(cached) = item.table()?.get("cached") {
            region.cached = cached.flag()?;
        }
    }
    system::read_timing(machine, root)
}

pub(super) fn class_index(machine: &Machine, name: &str, span: Span) -> Result<usize> {
    machine.classes.iter().position(|class| class.name == name).ok_or_else(|| {
        Diagnostic::error(span, format!("unknown latency class '{name}'"))
            .suggest(name, machine.classes.iter().map(|class| &class.name))
            .help(format!("a new class is declared under [latency], as {name} = 2"))
    })
}

/// Checks the numbers, those of any forms included.
pub(super) fn check(machine: &Machine, root: &Table) -> Result<()> {
    machine.check_numbers().and_then(|()| machine.check_timing_of_forms()).or_else(|flaw| report(flaw, root))
}

/// Reports a mistake where its key was last set.
pub(super) fn report(flaw: Flaw, root: &Table) -> Result<()> {
    fail(root.at(&flaw.key).map_or(Span::NONE, |item| item.span), flaw.message)
}
