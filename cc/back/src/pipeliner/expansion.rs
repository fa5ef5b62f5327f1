//! Gives the temporaries of a scheduled loop their registers, by Lam's modulo variable expansion.
//!
//! A temporary that outlives the interval is still needed when the next trip makes its own. The kernel is then written
//! out several times, and successive trips take turns with several registers. The lifetimes are arcs on the circle
//! that those copies form, and arcs that overlap must have different registers.

use zsim_isa::Register;

use super::body::Body;
use super::modulo::Schedule;
use crate::regset::RegSet;

/// How many registers are tried for each arc, on average, before the search is given up.
const TRIALS: usize = 8;

/// From a temporary's first write to its last use. It counts the kernel's instructions, from the start of its trip.
#[derive(Clone, Copy)]
struct Lifetime {
    start: usize,
    length: usize,
}

pub struct Lifetimes<'a> {
    body: &'a Body,
    /// By temporary.
    lifetimes: Vec<Lifetime>,
}

/// The register of each temporary on each trip.
pub struct Expansion {
    /// How many copies of the kernel make a turn of the loop.
    pub copies: usize,
    /// By temporary, and then by trip modulo `copies`.
    registers: Vec<Register>,
}

impl Expansion {
    pub fn register(&self, temporary: usize, trip: usize) -> Register {
        self.registers[temporary * self.copies + trip % self.copies]
    }

    pub fn used(&self) -> RegSet {
        self.registers.iter().copied().collect()
    }
}

impl<'a> Lifetimes<'a> {
    pub fn new(body: &'a Body, schedule: &Schedule) -> Lifetimes<'a> {
        let order = schedule.kernel_order();
        let first_position_at = |time: i32| {
            let in_kernel = order.partition_point(|&operation| schedule.row(operation) < time % schedule.interval);
            (time / schedule.interval) as usize * order.len() + in_kernel
        };
        let mut spans = vec![(usize::MAX, 0); body.temporaries.len()];
        for (rank, &operation) in order.iter().enumerate() {
            let position = schedule.stage(operation) as usize * order.len() + rank;
            for used in body.operations[operation].timing.uses.iter().filter(|used| used.register.is_virtual()) {
                // Another write would wait for a result in flight, even if nothing reads that.
                let ready = used.latency.map(|latency| schedule.times[operation] + latency.max(1) as i32);
                let (start, end) = &mut spans[used.register.index()];
                *start = position.min(*start);
                *end = ready.map_or(position, first_position_at).max(*end);
            }
        }
        let lifetimes = spans.into_iter().map(|(start, end)| Lifetime { start, length: end - start }).collect();
        Lifetimes { body, lifetimes }
    }

    /// The fewest copies of the kernel in which the longest lifetime fits.
    pub fn least_copies(&self) -> usize {
        let longest = self.lifetimes.iter().map(|lifetime| lifetime.length).max().unwrap_or(1);
        longest.div_ceil(self.body.operations.len())
    }

    /// Colours the arcs with some registers, the earlier of them for choice.
    pub fn expand(&self, copies: usize, registers: &[Register]) -> Option<Expansion> {
        let kernel = self.body.operations.len();
        let circle = copies * kernel;
        let mut arcs = Vec::new();
        for (temporary, lifetime) in self.body.temporaries.iter().zip(&self.lifetimes) {
            let choices: Vec<Register> =
                registers.iter().copied().filter(|&it| temporary.allowed.contains(it)).collect();
            for trip in 0..copies {
                let start = (lifetime.start + trip * kernel) % circle;
                arcs.push(Arc { start, length: lifetime.length, choices: choices.clone(), register: None });
            }
        }

        // Once the arcs that cross the loop's end have their registers, the rest are intervals on a line.
        let mut order: Vec<usize> = (0..arcs.len()).collect();
        order.sort_by_key(|&arc| (arcs[arc].start + arcs[arc].length <= circle, arcs[arc].start));
        let mut search = Search { trials_left: TRIALS * arcs.len(), arcs, circle };
        if !search.colour(&order) {
            return None;
        }
        Some(Expansion { copies, registers: search.arcs.iter().filter_map(|arc| arc.register).collect() })
    }
}

/// The lifetime of one temporary on one trip.
struct Arc {
    start: usize,
    length: usize,
    choices: Vec<Register>,
    register: Option<Register>,
}

/// A search with backtracking.
struct Search {
    arcs: Vec<Arc>,
    circle: usize,
    trials_left: usize,
}

impl Search {
    fn colour(&mut self, order: &[usize]) -> bool {
        let Some((&arc, rest)) = order.split_first() else { return true };
        for register in self.free_registers(arc) {
            if self.trials_left == 0 {
                break;
            }
            self.trials_left -= 1;
            self.arcs[arc].register = Some(register);
            if self.colour(rest) {
                return true;
            }
        }
        self.arcs[arc].register = None;
        false
    }

    fn free_registers(&self, arc: usize) -> Vec<Register> {
        let own = &self.arcs[arc];
        let starts_within =
            |inner: &Arc, outer: &Arc| (inner.start + self.circle - outer.start) % self.circle < outer.length;
        let neighbours = self.arcs.iter().filter(|other| starts_within(own, other) || starts_within(other, own));
        let taken: RegSet = neighbours.filter_map(|other| other.register).collect();
        own.choices.iter().copied().filter(|&register| !taken.contains(register)).collect()
    }
}
