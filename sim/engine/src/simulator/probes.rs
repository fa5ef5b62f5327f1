//! Counts of the cases in which chosen instructions run, such as the ways that a guard goes.

use rustc_hash::FxHashMap;

use super::Simulator;

type Classifier = Box<dyn Fn(&Simulator) -> u128>;

#[derive(Default)]
pub(super) struct Probes(FxHashMap<u32, Probe>);

struct Probe {
    classify: Classifier,
    counts: FxHashMap<u128, u64>,
}

impl Probes {
    pub(super) fn is_at(&self, pc: u32) -> bool {
        self.0.contains_key(&pc)
    }

    pub(super) fn count(&mut self, pc: u32, case: Option<u128>) {
        if let Some(case) = case
            && let Some(probe) = self.0.get_mut(&pc)
        {
            *probe.counts.entry(case).or_default() += 1;
        }
    }
}

impl Simulator {
    /// Has `classify` look at the state before each run of the instruction at a parcel, and counts its answers. That
    /// instruction then takes the plain path, as one with a breakpoint does, but never stops a run.
    pub fn set_probe(&mut self, pc: u32, classify: impl Fn(&Simulator) -> u128 + 'static) {
        self.probes.0.insert(pc, Probe { classify: Box::new(classify), counts: FxHashMap::default() });
        self.set_breakpoint(pc, true);
    }

    /// Each answer of the probe at a parcel, with the number of times that the instruction has run after it.
    pub fn probe_counts(&self, pc: u32) -> impl Iterator<Item = (u128, u64)> {
        self.probes.0.get(&pc).into_iter().flat_map(|probe| &probe.counts).map(|(&case, &count)| (case, count))
    }

    /// The answer of the probe at the next instruction, if there is one.
    #[inline]
    pub(super) fn probe(&self) -> Option<u128> {
        if self.probes.0.is_empty() {
            return None;
        }
        self.probes.0.get(&self.pc()).map(|probe| (probe.classify)(self))
    }
}
