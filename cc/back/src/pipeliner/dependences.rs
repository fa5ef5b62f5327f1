//! Which operations of a loop must come before which, within a trip and from one trip to a later one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::Dependence;
use zsim_mir::{Function, Memory, Reg};

use super::MOST_STAGES;
use super::body::Body;
use crate::context::Context;
use crate::schedule::aliasing::{have_same_base, may_depend, may_depend_anywhere, overlap};

/// Operation `to` must start at least `delay` cycles after operation `from` of the trip that is `distance` earlier.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub delay: i32,
    pub distance: i32,
}

impl Edge {
    /// The least difference between the times of its ends, if a trip starts every `interval` cycles.
    pub fn gap(&self, interval: i32) -> i32 {
        self.delay - self.distance * interval
    }
}

/// What has happened to one register. Operations are numbered through two trips.
#[derive(Default)]
struct History {
    /// With the latency of its result.
    writer: Option<(usize, u32)>,
    readers: SmallVec<[usize; 4]>,
}

/// The edges through registers. A temporary has none between trips, since each trip can have a register of its own.
pub fn through_registers(body: &Body) -> Vec<Edge> {
    let count = body.operations.len();
    let mut edges = Vec::new();
    let mut add = |from: usize, to: usize, delay: i32| {
        if from < count && from != to {
            edges.push(Edge { from, to: to % count, delay, distance: (to / count) as i32 });
        }
    };

    let mut histories: FxHashMap<Reg, History> = FxHashMap::default();
    for (number, operation) in body.operations.iter().chain(&body.operations).enumerate() {
        let uses = || operation.timing.uses.iter().filter(|used| number < count || !used.register.is_virtual());
        // The pipeline is interlocked, so a write waits for the register's last result just as a read does.
        for used in uses() {
            if let Some((writer, latency)) = histories.get(&used.register).and_then(|history| history.writer) {
                add(writer, number, (latency as i32 - used.late as i32).max(1) + operation.lead());
            }
        }
        for used in uses().filter(|used| used.latency.is_none()) {
            histories.entry(used.register).or_default().readers.push(number);
        }
        for used in uses() {
            let Some(latency) = used.latency else { continue };
            let history = histories.entry(used.register).or_default();
            // All parts of a bundle read before any writes.
            for reader in std::mem::take(&mut history.readers) {
                add(reader, number, 0);
            }
            history.writer = Some((number, latency));
        }
    }
    edges
}

/// The edges between accesses. Of those between trips, each pair has only the shortest, which implies the rest.
pub fn through_memory(context: &Context, function: &Function, body: &Body) -> Vec<Edge> {
    let accesses = || {
        let numbered = body.operations.iter().enumerate();
        numbered.filter_map(|(number, it)| Some((number, it.inst.memory()?, it.is_store())))
    };
    let mut edges = Vec::new();
    for (from, first, first_writes) in accesses() {
        for (to, second, second_writes) in accesses().filter(|access| access.0 != from) {
            let Some(dependence) = Dependence::of(first_writes, second_writes) else { continue };
            let distance = if from < to && may_depend(context, function, (first, second), dependence) {
                Some(0)
            } else {
                least_distance(context, function, (first, second), dependence)
            };
            // A bundle's loads come before its stores.
            edges.extend(distance.map(|distance| Edge { from, to, delay: first_writes.into(), distance }));
        }
    }
    edges
}

/// The fewest trips after which `second` may depend on `first`, if trips that far apart can overlap at all.
fn least_distance(
    context: &Context,
    function: &Function,
    (first, second): (&Memory, &Memory),
    dependence: Dependence,
) -> Option<i32> {
    match first.stride {
        Some(stride) if have_same_base(first, second) => {
            (1..=MOST_STAGES).find(|&distance| overlap(first, second, i64::from(stride) * i64::from(distance)))
        }
        _ => may_depend_anywhere(context, function, (first, second), dependence).then_some(1),
    }
}
