//! Fetches from the past the values that optimised code has finished with.
//!
//! The compiler describes such a value by a sighting: what some register or slot held when the same call last came to
//! some instruction. A second simulator replays the history to find that out, so the user's own never moves.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_asm::debug::Holder;
use zsim_asm::debug::read::Sighting;
use zsim_host::Host;
use zsim_sim::{Engine, Simulator, Stop};

use crate::history::History;
use crate::program::Program;
use crate::state::read_slot;
use crate::unwind::Activation;

/// How many cycles back the first search for a sighting goes, and how many times further each of the next.
const FIRST_REACH: u64 = 1 << 12;
const GROWTH: u64 = 16;
/// How many cycles back any search goes, and how many visits one stretch of it looks at. These keep a stop quick.
const MAX_REACH: u64 = 1 << 28;
const MAX_VISITS: usize = 1 << 18;

pub struct Recall {
    /// Until the replay starts.
    host: Option<Host>,
    replay: Option<Replay>,
    /// The cycle up to which the tracks are complete.
    now: u64,
    tracks: FxHashMap<Sighting, Track>,
}

/// What each call had at its last visit to one sighting, by the address of its frame.
type Visits = FxHashMap<u32, u128>;

struct Track {
    /// The cycle from which it is complete.
    since: u64,
    visits: Visits,
    is_too_busy: bool,
}

struct Replay {
    simulator: Simulator,
    /// Whether its state is that of a future that has since been forgotten.
    is_stale: bool,
    armed: FxHashSet<u32>,
}

impl Recall {
    pub fn new(simulator: &mut Simulator) -> Recall {
        Recall { host: Some(simulator.host().for_replay()), replay: None, now: 0, tracks: FxHashMap::default() }
    }

    /// For when the history has changed.
    pub fn forget(&mut self) {
        self.tracks.clear();
        if let Some(replay) = &mut self.replay {
            replay.is_stale = true;
        }
    }

    /// What the call whose frame is at `base` had at its last visit to a sighting before the cycle `now`.
    pub fn value(
        &mut self,
        program: &Program,
        history: &mut History,
        now: u64,
        sighting: &Sighting,
        base: u32,
    ) -> Option<u128> {
        if let Some(host) = self.host.take() {
            let simulator = Simulator::new(Arc::clone(&program.executable), host, Engine::FAST).ok()?;
            self.replay = Some(Replay { simulator, is_stale: true, armed: FxHashSet::default() });
        }
        self.catch_up(program, history, now)?;

        let replay = self.replay.as_mut()?;
        let new_track = Track { since: now, visits: Visits::default(), is_too_busy: false };
        let track = self.tracks.entry(sighting.clone()).or_insert(new_track);
        let mut reach = FIRST_REACH;
        while !track.visits.contains_key(&base) && track.since > 0 && !track.is_too_busy && reach <= MAX_REACH {
            if now - track.since < reach {
                match replay.scan(program, history, now.saturating_sub(reach), track.since, &[sighting]) {
                    Some((start, mut found)) => {
                        for (base, value) in found.swap_remove(0) {
                            track.visits.entry(base).or_insert(value);
                        }
                        track.since = start.min(track.since);
                    }
                    None => track.is_too_busy = true,
                }
            }
            reach *= GROWTH;
        }
        track.visits.get(&base).copied()
    }

    /// Brings the tracks up to date if time has gone on, so that a condition that is tested often searches only once.
    fn catch_up(&mut self, program: &Program, history: &mut History, now: u64) -> Option<()> {
        let earlier = std::mem::replace(&mut self.now, now);
        if now == earlier || self.tracks.is_empty() {
            return Some(());
        }
        let mut tracks: Vec<(Sighting, Track)> = self.tracks.drain().collect();
        if now < earlier || now - earlier > MAX_REACH / GROWTH {
            return Some(());
        }
        let sightings: Vec<&Sighting> = tracks.iter().map(|(sighting, _)| sighting).collect();
        if let Some((_, found)) = self.replay.as_mut()?.scan(program, history, earlier, now, &sightings) {
            for ((_, track), visits) in tracks.iter_mut().zip(found) {
                track.visits.extend(visits);
            }
            self.tracks.extend(tracks);
        }
        Some(())
    }
}

impl Replay {
    /// The visits to each sighting from about `start` up to `end`, and the cycle at which the search really began.
    /// `None` if there are too many.
    fn scan(
        &mut self,
        program: &Program,
        history: &mut History,
        start: u64,
        end: u64,
        sightings: &[&Sighting],
    ) -> Option<(u64, Vec<Visits>)> {
        if std::mem::take(&mut self.is_stale) {
            history.rewind(&mut self.simulator, start);
        }
        if self.simulator.cycles() != start {
            self.stop_at(FxHashSet::default());
            history.seek(&mut self.simulator, start);
        }
        let began = self.simulator.cycles();
        self.stop_at(sightings.iter().flat_map(|sighting| sighting.parcels.iter().copied()).collect());

        let mut found = vec![Visits::default(); sightings.len()];
        for _ in 0..MAX_VISITS {
            if self.simulator.cycles() >= end {
                return Some((began, found));
            }
            for (sighting, visits) in sightings.iter().zip(&mut found) {
                if sighting.parcels.contains(&self.simulator.pc()) {
                    visits.extend(self.look(program, sighting.holder));
                }
            }
            if !matches!(history.run(&mut self.simulator, end), Stop::Breakpoint) {
                return (self.simulator.cycles() >= end).then_some((began, found));
            }
        }
        None
    }

    /// The present frame's address, and what a holder holds.
    fn look(&self, program: &Program, holder: Holder) -> Option<(u32, u128)> {
        let base = Activation::innermost(program, &self.simulator, None).base?;
        let value = match holder {
            Holder::Register(register) => self.simulator.register(register),
            Holder::Frame(offset) => read_slot(&self.simulator, base, offset)?,
        };
        Some((base, value))
    }

    fn stop_at(&mut self, parcels: FxHashSet<u32>) {
        for &pc in self.armed.symmetric_difference(&parcels) {
            self.simulator.set_breakpoint(pc, parcels.contains(&pc));
        }
        self.armed = parcels;
    }
}
