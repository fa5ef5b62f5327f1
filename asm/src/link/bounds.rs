//! Where each region's initialised and zeroed data lie, and the symbols by which start-up code finds that out.

use std::ops::Range;

use zsim_isa::Machine;

use super::layout::{NO_INIT, Output};
use crate::SectionKind;

/// Each region has these symbols, as `__REGION_data_start` and so on. Those of the regions that hold `.data` and `.bss`
/// also have the names that linker scripts commonly give them.
const BOUNDS: [(&str, &str, &[&str]); 5] = [
    ("data_start", ".data", &["__data_start", "__data_start__", "_sdata"]),
    ("data_end", ".data", &["__data_end", "__data_end__", "_edata"]),
    ("data_load", ".data", &["__data_load", "__data_load_start", "__data_source", "_sidata"]),
    ("bss_start", ".bss", &["__bss_start", "__bss_start__", "_sbss"]),
    ("bss_end", ".bss", &["__bss_end", "__bss_end__", "_ebss"]),
];

pub(super) struct RegionBounds {
    /// Constants too.
    pub initialised: Range<u32>,
    pub zeroed: Range<u32>,
    /// Where the initialised data is at reset.
    pub load: u32,
}

/// What start-up code copies or clears at a time.
pub(super) fn load_unit(machine: &Machine) -> u32 {
    machine.model.word_bytes()
}

impl RegionBounds {
    /// Those of a region that has `load_from` take in the padding up to the next `load_unit`.
    pub fn new(machine: &Machine, outputs: &[Output], index: usize) -> RegionBounds {
        let region = &machine.regions[index];
        let unit = if region.load_from.is_some() { load_unit(machine) } else { 1 };
        let span = |is_zeroed: bool, otherwise: u32| {
            let mut own =
                outputs.iter().filter(|output| output.region == Some(index) && &*output.section.name != NO_INIT);
            let is_wanted = |output: &&Output| (output.section.kind == SectionKind::Zeroed) == is_zeroed;
            let start = own.clone().find(is_wanted).map_or(otherwise, |first| first.address.start);
            let end = own.rfind(is_wanted).map_or(start, |last| last.address.start.wrapping_add(last.section.size));
            start..end.checked_next_multiple_of(unit).unwrap_or(0)
        };
        let initialised = span(false, region.origin.checked_next_multiple_of(unit).unwrap_or(0));
        RegionBounds { zeroed: span(true, initialised.end), load: initialised.start, initialised }
    }

    /// The value of an entry of `BOUNDS`.
    pub fn value(&self, bound: usize) -> u32 {
        [self.initialised.start, self.initialised.end, self.load, self.zeroed.start, self.zeroed.end][bound]
    }
}

/// The region that a symbol is a bound of, and its position in `BOUNDS`.
pub(super) fn bound_named(machine: &Machine, name: &str) -> Option<(usize, usize)> {
    for (bound, (ending, section, usual_names)) in BOUNDS.into_iter().enumerate() {
        if usual_names.contains(&name) {
            return Some((machine.region_for(section)?, bound));
        }
        let region = name.strip_prefix("__").and_then(|rest| rest.strip_suffix(ending)?.strip_suffix('_'));
        if let Some(index) = machine.regions.iter().position(|it| Some(&*it.name) == region) {
            return Some((index, bound));
        }
    }
    None
}
