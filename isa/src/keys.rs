//! A machine's numbers under the keys that users type: their bounds, retiming, and comparing two machines.

use std::ops::RangeInclusive;

use crate::{DeviceKind, Form, Machine};

/// The largest latency, occupancy, penalty or number of wait states.
pub(crate) const MAX_CYCLES: u32 = 1000;

/// A number that every machine has.
pub(crate) struct Key {
    pub name: &'static str,
    pub bounds: RangeInclusive<u32>,
    /// Whether a binary runs, in another number of cycles, when it changes.
    pub timing_only: bool,
    pub get: fn(&Machine) -> u32,
    pub set: fn(&mut Machine, u32),
}

macro_rules! key {
    ($name:literal, $($field:ident).+, $bounds:expr, $timing_only:literal) => {
        Key {
            name: $name,
            bounds: $bounds,
            timing_only: $timing_only,
            get: |machine| machine.$($field).+,
            set: |machine, value| machine.$($field).+ = value,
        }
    };
}

pub(crate) const KEYS: &[Key] = &[
    key!("word_bits", model.word_bits, 16..=32, false),
    key!("pointer_bits", model.pointer_bits, 16..=32, false),
    key!("immediate_bits", immediate_bits, 1..=32, true),
    key!("banks.count", banks.count, 1..=8, false),
    key!("banks.registers", banks.registers, 4..=32, false),
    key!("banks.memory_registers", banks.memory_registers, 2..=32, false),
    key!("banks.far_penalty", banks.far_penalty, 0..=MAX_CYCLES, true),
    key!("banks.switch_penalty", banks.switch_penalty, 0..=MAX_CYCLES, true),
    key!("registers.index", registers.index, 3..=32, false),
    key!("registers.modify", registers.modify, 1..=32, false),
    key!("registers.predicate", registers.predicate, 1..=16, false),
    key!("registers.vector", registers.vector, 0..=256, false),
    key!("penalty.taken_branch", penalty.taken_branch, 0..=MAX_CYCLES, true),
    key!("penalty.long_immediate", penalty.long_immediate, 0..=MAX_CYCLES, true),
];

impl Machine {
    /// Every key but the instructions', with its value as a machine file spells it.
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut settings: Vec<_> = KEYS.iter().map(|key| (key.name.to_owned(), (key.get)(self).to_string())).collect();
        settings.push(("predication".to_owned(), self.predication.to_string()));
        settings.push(("stack_bytes".to_owned(), self.stack_bytes.to_string()));
        for class in &self.classes {
            settings.push((format!("latency.{}", class.name), class.latency.to_string()));
        }
        for class in &self.classes {
            let occupancy = class.occupancy.map_or("\"latency\"".to_owned(), |cycles| cycles.to_string());
            settings.push((format!("occupancy.{}", class.name), occupancy));
        }
        for region in &self.regions {
            let fields = [
                ("space", region.space.to_string()),
                ("origin", region.origin.to_string()),
                ("bytes", region.bytes.to_string()),
                ("wait_states", region.wait_states.to_string()),
                ("read_only", region.read_only.to_string()),
                ("sections", format!("{:?}", region.sections)),
            ];
            let optional = [
                region.cached.then(|| ("cached", true.to_string())),
                region.load_from.as_ref().map(|source| ("load_from", format!("{source:?}"))),
                (!region.keep.is_empty()).then(|| ("keep", format!("{:?}", region.keep))),
            ];
            for (key, value) in fields.into_iter().chain(optional.into_iter().flatten()) {
                settings.push((format!("memory.{}.{key}", region.name), value));
            }
        }
        self.add_optional_settings(&mut settings);
        settings
    }

    /// The keys of the tables that a machine need not have.
    fn add_optional_settings(&self, settings: &mut Vec<(String, String)>) {
        let mut add = |table: &str, key: &str, value: &dyn std::fmt::Debug| {
            settings.push((format!("{table}.{key}"), format!("{value:?}")));
        };
        for file in &self.files {
            let table = format!("files.{}", file.name);
            add(&table, "prefix", &file.prefix);
            add(&table, "count", &file.count);
            add(&table, "bits", &file.bits);
        }
        if self.loop_depth > 0 {
            add("loops", "depth", &self.loop_depth);
        }
        if !self.slots.is_empty() {
            add("issue", "slots", &self.slots);
        }
        if self.code.origin > 0 {
            add("code", "origin", &self.code.origin);
        }
        if let Some(bytes) = self.code.bytes {
            add("code", "bytes", &bytes);
        }
        for (name, cache) in self.caches.named() {
            let fields = [("bytes", cache.bytes), ("line", cache.line), ("ways", cache.ways), ("miss", cache.miss)];
            for (key, value) in fields {
                add(&format!("cache.{name}"), key, &value);
            }
        }
        if let Some(interrupts) = self.interrupts {
            add("interrupts", "lines", &interrupts.lines);
            add("interrupts", "entry", &interrupts.entry);
            if let Some(bank) = interrupts.bank {
                add("interrupts", "bank", &bank);
            }
        }
        for device in &self.devices {
            let table = format!("devices.{}", device.name);
            add(&table, "kind", &device.kind.name());
            add(&table, "origin", &device.origin);
            if let Some(line) = device.line {
                add(&table, "line", &line);
            }
            add(&table, "wait_states", &device.wait_states);
            match device.kind {
                DeviceKind::Uart { cycles_per_byte, console } => {
                    add(&table, "cycles_per_byte", &cycles_per_byte);
                    add(&table, "console", &console);
                }
                DeviceKind::Samples { period, bits, channels } => {
                    add(&table, "period", &period);
                    add(&table, "bits", &bits);
                    add(&table, "channels", &channels);
                }
                DeviceKind::Timer | DeviceKind::Gpio => {}
            }
        }
    }

    /// Whether a key of `settings` changes timing alone.
    pub(crate) fn is_timing_key(name: &str) -> bool {
        let parts: Vec<&str> = name.split('.').collect();
        match parts[..] {
            ["latency" | "occupancy" | "cache", _, ..] | ["interrupts", "entry"] => true,
            ["memory", .., "wait_states" | "cached"] => true,
            ["devices", _, "wait_states" | "cycles_per_byte" | "period"] => true,
            _ => KEYS.iter().any(|key| key.name == name && key.timing_only),
        }
    }

    /// Copies into each form the numbers that time it, and the slots that take it.
    pub(crate) fn spread_timing(&mut self) {
        let mut forms = std::mem::take(&mut self.forms);
        for form in &mut forms {
            if let Some(class) = self.classes.iter().find(|class| class.name == form.latency_class) {
                (form.latency, form.occupancy) = (class.latency, class.occupancy.unwrap_or(class.latency));
            }
            if form.effects.transfer.is_some() {
                form.taken = form.own_taken.unwrap_or(self.penalty.taken_branch);
            }
            form.slots = self.slots_for(form);
        }
        self.forms = forms;
    }

    /// The first way in which two machines differ, their names aside. It calls `self` the first.
    pub fn difference(&self, other: &Machine) -> Option<String> {
        let (ours, theirs) = (self.settings(), other.settings());
        let value = |settings: &[(String, String)], key: &str| {
            settings.iter().find(|(name, _)| name == key).map_or("absent".to_owned(), |(_, value)| value.clone())
        };
        for (key, _) in ours.iter().chain(&theirs) {
            let (first, second) = (value(&ours, key), value(&theirs, key));
            if first != second {
                return Some(format!("{key} is {first} in the first and {second} in the second"));
            }
        }
        for (has, lacks, which) in [(self, other, "first"), (other, self, "second")] {
            if let Some(form) = has.forms.iter().find(|form| !lacks.forms.contains(form)) {
                let same_syntax = |rival: &Form| rival.signature() == form.signature();
                return Some(match lacks.forms.iter().any(same_syntax) {
                    true => format!("they define '{}' differently", form.signature()),
                    false => format!("only the {which} has '{}'", form.signature()),
                });
            }
        }
        (self.forms != other.forms || self.encodings != other.encodings).then(|| "their encodings differ".to_owned())
    }
}
