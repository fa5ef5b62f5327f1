//! Makes cycle counts into positions in time. Runs are repeatable, so the past is a few checkpoints, and any moment
//! is reached by running on from the last one before it.

use std::path::PathBuf;

use zsim_sim::{Checkpoint, Simulator, Stop, Until};

/// The cycles between checkpoints, at least. A big memory takes longer to save, and so gets more.
const INTERVAL: u64 = 1 << 25;
const CYCLES_PER_BYTE: u64 = 2;
/// A long seek leaves a checkpoint this far before its goal, for the steps back that are likely to follow.
const APPROACH: u64 = 1 << 19;
const MAX_CHECKPOINTS: usize = 256;
const MAX_BYTES: usize = 512 << 20;

struct Saved {
    checkpoint: Checkpoint,
    /// What it takes beyond the one before.
    bytes: usize,
    /// Whether the user changed the state here, so that running does not lead to it.
    is_edit: bool,
}

pub struct History {
    /// In order of time, from cycle 0.
    saved: Vec<Saved>,
    /// The program as it was loaded.
    pristine: Checkpoint,
    interval: u64,
}

impl History {
    pub fn new(simulator: &mut Simulator) -> History {
        let mut history = History { saved: Vec::new(), pristine: simulator.checkpoint(), interval: INTERVAL };
        history.insert(history.pristine.clone(), false);
        history
    }

    /// How many checkpoints there are, and their bytes.
    pub fn size(&self) -> (usize, usize) {
        (self.saved.len(), self.saved.iter().map(|saved| saved.bytes).sum())
    }

    /// Goes back to the start, and forgets the run.
    pub fn restart(&mut self, simulator: &mut Simulator) {
        simulator.restore(&self.pristine);
        self.branch(simulator);
    }

    /// Notes that the user has changed the state, so that what followed will not happen again. It gives the files that
    /// the program had open and that are no longer to be had.
    pub fn branch(&mut self, simulator: &mut Simulator) -> Vec<PathBuf> {
        self.saved.retain(|saved| saved.checkpoint.cycles() < simulator.cycles());
        let lost_files = simulator.host().forget_future();
        self.insert(simulator.checkpoint(), true);
        lost_files
    }

    /// How many checkpoints are at or before a cycle, which is never none.
    fn count_up_to(&self, cycle: u64) -> usize {
        self.saved.partition_point(|saved| saved.checkpoint.cycles() <= cycle)
    }

    /// As [`Simulator::run`].
    pub fn run(&mut self, simulator: &mut Simulator, limit: u64) -> Stop {
        loop {
            let (now, next) = (simulator.cycles(), self.count_up_to(simulator.cycles()));
            let pause = match self.saved.get(next).map(|saved| saved.checkpoint.cycles()) {
                Some(cycle) if cycle - now < 2 * self.interval => cycle,
                _ => now + self.interval,
            };
            let stop = simulator.run(Until::Cycle(limit.min(pause)));
            self.arrive(simulator, next);
            if stop != Stop::Limit || limit <= pause {
                return stop;
            }
        }
    }

    /// As [`Simulator::step`], but it heeds Ctrl-C.
    pub fn step(&mut self, simulator: &mut Simulator) -> Stop {
        self.step_before(simulator, u64::MAX)
    }

    /// The same, unless the instruction would start at a cycle or later.
    pub fn step_before(&mut self, simulator: &mut Simulator, cycle: u64) -> Stop {
        let next = self.count_up_to(simulator.cycles());
        let (_, stop) = simulator.step_before(cycle);
        self.arrive(simulator, next);
        stop.unwrap_or(Stop::Limit)
    }

    /// Follows a run that went no further than the checkpoint numbered `next`.
    fn arrive(&mut self, simulator: &mut Simulator, next: usize) {
        match self.saved.get(next).filter(|saved| saved.checkpoint.cycles() == simulator.cycles()) {
            Some(saved) if saved.is_edit => simulator.restore(&saved.checkpoint),
            // A run to a cycle may end a little short of it.
            None if simulator.cycles() - self.saved[next - 1].checkpoint.cycles() > self.interval / 8 * 7 => {
                self.insert(simulator.checkpoint(), false)
            }
            _ => {}
        }
    }

    /// Returns to the last checkpoint at or before a cycle.
    pub fn rewind(&mut self, simulator: &mut Simulator, cycle: u64) {
        simulator.restore(&self.saved[self.count_up_to(cycle) - 1].checkpoint);
    }

    /// Goes to a cycle, earlier or later, past any breakpoints and watches. `Stop::Limit` says that it got there.
    pub fn seek(&mut self, simulator: &mut Simulator, cycle: u64) -> Stop {
        let nearest = self.saved[self.count_up_to(cycle) - 1].checkpoint.cycles();
        if !(nearest..=cycle).contains(&simulator.cycles()) {
            self.rewind(simulator, cycle);
        }
        if cycle - simulator.cycles() > 4 * APPROACH {
            match self.run_past_stops(simulator, cycle - APPROACH) {
                Stop::Limit => self.insert(simulator.checkpoint(), false),
                stop => return stop,
            }
        }
        self.run_past_stops(simulator, cycle)
    }

    fn run_past_stops(&mut self, simulator: &mut Simulator, cycle: u64) -> Stop {
        loop {
            match self.run(simulator, cycle) {
                Stop::Breakpoint | Stop::Watchpoint(_) => {}
                stop => return stop,
            }
        }
    }

    fn insert(&mut self, checkpoint: Checkpoint, is_edit: bool) {
        let (now, index) = (checkpoint.cycles(), self.count_up_to(checkpoint.cycles()));
        if self.saved[..index].last().is_some_and(|saved| saved.checkpoint.cycles() == now) {
            return;
        }
        self.interval = INTERVAL.max(CYCLES_PER_BYTE * checkpoint.bytes_beyond(None) as u64);
        self.saved.insert(index, Saved { checkpoint, bytes: 0, is_edit });
        self.measure(index);
        self.measure(index + 1);
        while (self.size().0 > MAX_CHECKPOINTS || self.size().1 > MAX_BYTES)
            && let Some(index) = self.least_useful(now)
        {
            self.saved.remove(index);
            self.measure(index);
        }
    }

    fn measure(&mut self, index: usize) {
        if let Some((saved, earlier)) = self.saved.get_mut(..=index).and_then(<[Saved]>::split_last_mut) {
            saved.bytes = saved.checkpoint.bytes_beyond(earlier.last().map(|before| &before.checkpoint));
        }
    }

    /// The checkpoint whose loss leaves the smallest gap for its distance from now. So the gaps grow with age, and
    /// going back takes time in proportion to how far.
    fn least_useful(&self, now: u64) -> Option<usize> {
        let cycle = |index: usize| self.saved.get(index).map(|saved| saved.checkpoint.cycles());
        let loss = |index: usize| {
            let (own, before) = (cycle(index).filter(|&own| own != now)?, cycle(index - 1)?);
            let gap = cycle(index + 1).unwrap_or(own + self.interval) - before;
            Some((gap as f64 / own.abs_diff(now) as f64, index))
        };
        let losses = (1..self.saved.len()).filter(|&index| !self.saved[index].is_edit).filter_map(loss);
        losses.min_by(|first, second| first.0.total_cmp(&second.0)).map(|(_, index)| index)
    }
}
