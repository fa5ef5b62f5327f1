//! Iterative modulo scheduling, after Rau.
//!
//! Each operation gets a *time*, the cycle of its `go` counted from the start of its trip. A trip starts every
//! *interval* cycles, so operations whose times are equal modulo the interval issue together, in one *row*. The
//! operations are placed one by one, each as early as it can go. One that finds no room evicts others, which are placed
//! again later.
//!
//! The jump of a loop that the machine does not count is in the last row of its trip's first interval. So no trip
//! begins before the jump of the one before has chosen to go on, and nothing runs on speculation.

use std::cmp::Reverse;

use smallvec::SmallVec;
use zsim_isa::Machine;

use super::body::{Body, Operation};
use super::dependences::Edge;

/// How often each operation may be placed, on average, before an interval is given up.
const PLACINGS: usize = 6;

/// Longest paths that have not settled after so many sweeps are taken to go round a cycle for ever.
const MOST_SWEEPS: usize = 10;

/// The order in which operations are placed.
#[derive(Clone, Copy)]
pub enum Priority {
    /// The loop's own, which is known to get by with the machine's registers.
    Source,
    /// Those with the longest chains after them first.
    Height,
}

pub struct Schedule {
    pub interval: i32,
    /// By operation.
    pub times: Vec<i32>,
}

impl Schedule {
    /// How many intervals after the start of its trip an operation comes.
    pub fn stage(&self, operation: usize) -> i32 {
        self.times[operation] / self.interval
    }

    pub fn row(&self, operation: usize) -> i32 {
        self.times[operation] % self.interval
    }

    pub fn stages(&self) -> i32 {
        (0..self.times.len()).map(|operation| self.stage(operation) + 1).max().unwrap_or(1)
    }

    /// The operations as the kernel has them. Within a row, they are in the order in which the loop ran them.
    pub fn kernel_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.times.len()).collect();
        order.sort_by_key(|&operation| (self.row(operation), Reverse(self.stage(operation)), operation));
        order
    }
}

/// The dependence graph of one loop.
pub struct Problem<'a> {
    machine: &'a Machine,
    body: &'a Body,
    /// By operation: the edges that end there, and those that start there.
    incoming: Vec<Vec<Edge>>,
    outgoing: Vec<Vec<Edge>>,
}

impl<'a> Problem<'a> {
    pub fn new(machine: &'a Machine, body: &'a Body, edges: impl IntoIterator<Item = Edge>) -> Problem<'a> {
        let mut incoming = vec![Vec::new(); body.operations.len()];
        let mut outgoing = incoming.clone();
        for edge in edges {
            incoming[edge.to].push(edge);
            outgoing[edge.from].push(edge);
        }
        Problem { machine, body, incoming, outgoing }
    }

    /// The least interval below `limit` that both the slots and the cycles of dependences allow.
    pub fn least_interval(&self, limit: i32) -> Option<i32> {
        let intervals: Vec<i32> = (resource_bound(self.body)..limit).collect();
        let too_short = intervals.partition_point(|&interval| self.heights_and_deadlines(interval).is_none());
        intervals.get(too_short).copied()
    }

    /// The `held` operations go a cycle later than they could, which leaves their rows to others.
    pub fn schedule(&self, interval: i32, priority: Priority, held: &[usize]) -> Option<Schedule> {
        let (heights, deadlines) = self.heights_and_deadlines(interval)?;
        let count = self.body.operations.len();
        let mut order: Vec<usize> = (0..count).collect();
        if matches!(priority, Priority::Height) {
            order.sort_by_key(|&operation| Reverse(heights[operation]));
        }

        let mut table = Table {
            problem: self,
            interval,
            held,
            rows: vec![Row::new(); interval as usize],
            times: vec![None; count],
            last_times: vec![None; count],
        };
        if let Some(branch) = self.body.branch {
            table.place(branch, deadlines[branch]);
        }
        for _ in 0..PLACINGS * count {
            let Some(&next) = order.iter().find(|&&operation| table.times[operation].is_none()) else {
                table.shorten_lifetimes(&deadlines);
                return table.into_schedule();
            };
            table.place_by_force(next, deadlines[next])?;
        }
        None
    }

    /// For each operation, the longest chain of dependences after it, and the last time that lets the jump keep its own.
    /// `None` if the interval is too short for some cycle of dependences, or for the jump.
    fn heights_and_deadlines(&self, interval: i32) -> Option<(Vec<i32>, Vec<i32>)> {
        let count = self.body.operations.len();
        let heights = self.longest_paths(interval, vec![Some(0); count])?.into_iter().flatten().collect();
        let Some(branch) = self.body.branch else { return Some((heights, vec![i32::MAX; count])) };

        let mut to_branch = vec![None; count];
        to_branch[branch] = Some(0);
        let branch_time = interval - 1 - self.body.operations[branch].trail();
        let deadline = |path: Option<i32>| path.map_or(i32::MAX, |length| branch_time - length);
        let deadlines: Vec<i32> = self.longest_paths(interval, to_branch)?.into_iter().map(deadline).collect();
        deadlines.iter().all(|&deadline| deadline >= 0).then_some((heights, deadlines))
    }

    /// Extends paths backwards from the operations that have a length, as Bellman and Ford do.
    fn longest_paths(&self, interval: i32, mut lengths: Vec<Option<i32>>) -> Option<Vec<Option<i32>>> {
        for _ in 0..MOST_SWEEPS {
            let mut has_grown = false;
            for edge in self.outgoing.iter().rev().flatten() {
                let through = lengths[edge.to].map(|length| length + edge.gap(interval));
                if through > lengths[edge.from] {
                    lengths[edge.from] = through;
                    has_grown = true;
                }
            }
            if !has_grown {
                return Some(lengths);
            }
        }
        None
    }
}

/// The rows that a body needs, whatever its dependences. By Hall's theorem, its operations fit if every set of slots has
/// room for those that no other slot takes.
pub fn resource_bound(body: &Body) -> i32 {
    let operations = &body.operations;
    let exclusive: i32 = operations.iter().map(|it| it.lead() + it.trail() + i32::from(it.slots == 0)).sum();
    let all_slots = operations.iter().fold(0, |all, operation| all | operation.slots);
    let rows_for = |slots: u8| {
        let confined = operations.iter().filter(|it| it.slots != 0 && it.slots & !slots == 0);
        confined.count().div_ceil(slots.count_ones() as usize) as i32
    };
    exclusive + (1..=all_slots).map(rows_for).max().unwrap_or(0)
}

/// An operation's claim on a row, with the slots that would serve it. With none, it takes the whole row.
type Claim = (usize, u8);
type Row = SmallVec<[Claim; 4]>;

/// The modulo reservation table.
struct Table<'a> {
    problem: &'a Problem<'a>,
    interval: i32,
    held: &'a [usize],
    rows: Vec<Row>,
    times: Vec<Option<i32>>,
    /// Where each operation was last put. One that is forced in again goes later, so that two cannot evict each other
    /// for ever.
    last_times: Vec<Option<i32>>,
}

impl Table<'_> {
    fn operation(&self, number: usize) -> &Operation {
        &self.problem.body.operations[number]
    }

    /// The rows that an operation would claim, each with the slots that would serve it there.
    fn claims(&self, number: usize, time: i32) -> impl Iterator<Item = (usize, u8)> + use<> {
        let (operation, interval) = (self.operation(number), self.interval);
        let slots = operation.slots;
        (-operation.lead()..=operation.trail())
            .map(move |offset| ((time + offset).rem_euclid(interval) as usize, if offset == 0 { slots } else { 0 }))
    }

    fn has_room(&self, others: impl Iterator<Item = Claim>, slots: u8) -> bool {
        let all: SmallVec<[u8; 8]> = others.map(|(_, slots)| slots).chain([slots]).collect();
        all.len() == 1 || !all.contains(&0) && self.problem.machine.fit_in_slots(all)
    }

    fn fits(&self, number: usize, time: i32) -> bool {
        self.claims(number, time).all(|(row, slots)| self.has_room(self.rows[row].iter().copied(), slots))
    }

    fn place(&mut self, number: usize, time: i32) {
        for (row, slots) in self.claims(number, time) {
            self.rows[row].push((number, slots));
        }
        self.times[number] = Some(time);
        self.last_times[number] = Some(time);
    }

    fn remove(&mut self, number: usize) {
        let Some(time) = self.times[number].take() else { return };
        for (row, _) in self.claims(number, time) {
            self.rows[row].retain(|claim| claim.0 != number);
        }
    }

    /// The earliest time that the operations placed so far allow.
    fn earliest(&self, number: usize) -> i32 {
        let bounds = self.problem.incoming[number].iter();
        bounds.filter_map(|edge| Some(self.times[edge.from]? + edge.gap(self.interval))).fold(0, i32::max)
    }

    fn latest(&self, number: usize) -> Option<i32> {
        let bounds = self.problem.outgoing[number].iter().filter(|edge| edge.to != number);
        bounds.filter_map(|edge| Some(self.times[edge.to]? - edge.gap(self.interval))).min()
    }

    /// Places an operation, and evicts whatever is then in its way. `None` if that would be the jump.
    fn place_by_force(&mut self, number: usize, deadline: i32) -> Option<()> {
        let earliest = self.earliest(number) + i32::from(self.held.contains(&number));
        let last = deadline.min(earliest + self.interval - 1);
        let time = match (earliest..=last).find(|&time| self.fits(number, time)) {
            Some(time) => time,
            None => {
                let wanted = self.last_times[number].map_or(earliest, |time| earliest.max(time + 1));
                let mut choices = (wanted..=last).chain(earliest..=last);
                let (time, victims) = choices.find_map(|time| Some((time, self.victims(number, time)?)))?;
                for victim in victims {
                    self.remove(victim);
                }
                time
            }
        };
        self.place(number, time);
        for edge in &self.problem.outgoing[number] {
            if self.times[edge.to].is_some_and(|other| other < time + edge.gap(self.interval)) {
                self.remove(edge.to);
            }
        }
        Some(())
    }

    /// The operations that must leave for another to have room at a time, unless the jump is among them.
    fn victims(&self, number: usize, time: i32) -> Option<Vec<usize>> {
        let branch = self.problem.body.branch;
        let mut victims = Vec::new();
        for (row, slots) in self.claims(number, time) {
            let claims = || self.rows[row].iter().copied();
            if self.has_room(claims(), slots) {
                continue;
            }
            let makes_room = |&(victim, _): &Claim| {
                Some(victim) != branch && self.has_room(claims().filter(|claim| claim.0 != victim), slots)
            };
            match claims().find(makes_room) {
                Some((victim, _)) => victims.push(victim),
                None => victims.extend(claims().map(|(victim, _)| victim)),
            }
        }
        branch.is_none_or(|branch| !victims.contains(&branch)).then_some(victims)
    }

    /// Moves operations as near to their readers as there is room for, unless that keeps more temporaries waiting.
    fn shorten_lifetimes(&mut self, deadlines: &[i32]) {
        let mut order: Vec<usize> = (0..self.times.len()).collect();
        order.sort_by_key(|&number| Reverse((self.times[number], number)));
        let end = self.times.iter().flatten().copied().max().unwrap_or(0);
        for number in order {
            let inst = &self.operation(number).inst;
            if inst.virtual_writes().count() < inst.virtual_reads().count().max(1) {
                continue;
            }
            let (Some(old), Some(latest)) = (self.times[number], self.latest(number)) else { continue };
            self.remove(number);
            let later = (old + 1..=latest.min(deadlines[number]).min(end)).rev().find(|&time| self.fits(number, time));
            self.place(number, later.unwrap_or(old));
        }
    }

    fn into_schedule(self) -> Option<Schedule> {
        let mut times: Vec<i32> = self.times.into_iter().collect::<Option<_>>()?;
        // Without a jump, any row can be the first.
        if self.problem.body.branch.is_none() {
            let start = times.iter().copied().min()?;
            for time in &mut times {
                *time -= start;
            }
        }
        Some(Schedule { interval: self.interval, times })
    }
}
