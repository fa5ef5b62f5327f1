//! Moving by cycles, and what the last ones went on.

use rustc_hash::FxHashSet;
use zsim_sim::{Issued, Stall};

use super::{Progress, Session, StopReason, check_stop};

/// How many cycles are run again for the simulator to remember its last instructions.
const REPLAYED_CYCLES: u64 = 1 << 12;

/// What one cycle went on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CycleUse {
    pub cycle: u64,
    /// The instruction that it belongs to.
    pub pc: u32,
    /// `None` if that issued in it.
    pub stall: Option<Stall>,
}

impl Session {
    /// Goes to a cycle, earlier or later, past any breakpoints. Every instruction that starts before it has then run.
    pub fn go_to_cycle(&mut self, cycle: u64) -> StopReason {
        self.prepare_to_move();
        self.stop_only_at(FxHashSet::default());
        let start = self.simulator.cycles();
        let stop = self.history.get_mut().seek(&mut self.simulator, cycle);
        if self.simulator.cycles() != start {
            self.progress = Progress::BeforeStatements;
        }
        self.conclude(check_stop(&stop))
    }

    /// Runs so many cycles, which may end in the middle of an instruction. If it gets that far, it also tells what the
    /// last one went on.
    pub fn tick(&mut self, cycles: u64) -> (StopReason, Option<CycleUse>) {
        let goal = self.clock.saturating_add(cycles.max(1));
        let outcome = self.resume(goal);
        let reason = self.conclude(outcome);
        // A breakpoint is seen as soon as the instruction before it has started.
        self.clock = if let StopReason::Arrived = reason { goal } else { goal.min(self.clock) };
        let last_cycle = (self.clock == goal).then(|| self.use_of_cycle(goal - 1));
        (reason, last_cycle)
    }

    fn use_of_cycle(&mut self, cycle: u64) -> CycleUse {
        let last = self.recent_instructions(1).pop().filter(|last| last.end() > cycle);
        let Some(issued) = last.or_else(|| self.next_instruction_if_it_may_miss()) else {
            return CycleUse { cycle, pc: self.pc(), stall: Some(Stall::Data) };
        };
        let mut end = issued.begin;
        for (stall, cycles) in issued.phases() {
            end += cycles;
            if cycle < end {
                return CycleUse { cycle, pc: issued.pc, stall };
            }
        }
        CycleUse { cycle, pc: issued.pc, stall: None }
    }

    /// Only running an instruction tells whether it is waiting for the code cache or for data.
    fn next_instruction_if_it_may_miss(&mut self) -> Option<Issued> {
        self.program.machine().caches.code?;
        let now = self.simulator.cycles();
        self.history.get_mut().step(&mut self.simulator);
        let next = self.simulator.recent().last().copied().filter(|issued| issued.begin == now);
        self.return_to(now);
        next
    }

    /// The instructions that led here, oldest first: `count` of them, if so many are known.
    pub fn recent_instructions(&mut self, count: usize) -> Vec<Issued> {
        if self.simulator.recent().count() < count {
            self.replay_recent();
        }
        let recent: Vec<Issued> = self.simulator.recent().copied().collect();
        recent[recent.len().saturating_sub(count)..].to_vec()
    }

    /// Makes the simulator run the last instructions again, one at a time, so that it remembers them.
    fn replay_recent(&mut self) {
        let now = self.simulator.cycles();
        self.return_to(now.saturating_sub(REPLAYED_CYCLES));
        while self.simulator.cycles() < now {
            let stop = self.history.get_mut().step(&mut self.simulator);
            if !matches!(check_stop(&stop), Ok(()) | Err(StopReason::Interrupted)) {
                break;
            }
        }
    }
}
