//! A machine's numbers under the keys that users type: their bounds, retiming, and comparing two machines.

use std::ops::RangeInclusive;

use crate::{Form, Machine};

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
            settings.extend(fields.map(|(key, value)| (format!("memory.{}.{key}", region.name), value)));
        }
        settings
    }

    /// Whether a key of `settings` changes timing alone.
    pub(crate) fn is_timing_key(name: &str) -> bool {
        KEYS.iter().any(|key| key.name == name && key.timing_only)
            || name.starts_with("latency.")
            || name.starts_with("occupancy.")
            || (name.starts_with("memory.") && name.ends_with(".wait_states"))
    }

    /// Copies into each form the numbers that time it.
    pub(crate) fn spread_timing(&mut self) {
        for form in &mut self.forms {
            if let Some(class) = self.classes.iter().find(|class| class.name == form.latency_class) {
                (form.latency, form.occupancy) = (class.latency, class.occupancy.unwrap_or(class.latency));
            }
            form.taken = if form.effects.transfer.is_some() { self.penalty.taken_branch } else { 0 };
        }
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
