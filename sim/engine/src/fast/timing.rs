//! The machine's timing, applied ahead of time.
//!
//! Wait states and misses aside, an instruction's cost depends only on the bank and on the results that are still
//! pending when the previous one ends. What follows it also depends on the bodies of the open loops. These make up a
//! *timing state*, and such states are few, so each gets a number.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::{Machine, Register, Scoreboard, Stall, Stalls};

use crate::decode::Decoded;
use crate::tally::Tally;
use crate::{LoopBody, Stats};

/// The bodies of the open loops, the outermost first.
pub(crate) type Loops = SmallVec<[LoopBody; 2]>;

/// A state with nothing pending and no loop open has its bank's number.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct StateId(u32);
entity_impl!(StateId);

impl StateId {
    /// The state in which nothing is pending.
    pub(crate) fn idle_in(bank: u32) -> StateId {
        StateId::new(bank as usize)
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct TimingState {
    pub(crate) bank: u32,
    pub(crate) scoreboard: Scoreboard<Register>,
    pub(crate) loops: Loops,
}

/// An instruction's cost in one state, and the states that it can leave behind.
#[derive(Clone, Copy, Default)]
pub(crate) struct StepTiming {
    /// The parts of its bundle. The end of a loop has none, and takes no time.
    pub(crate) parts: u8,
    /// Its stalls if it takes no jump.
    pub(crate) cost: Stalls,
    /// What taking a jump adds.
    pub(crate) taken: u32,
    pub(crate) state_after: StateId,
    pub(crate) state_taken: StateId,
}

impl StepTiming {
    /// What it takes if it does not jump.
    pub(crate) fn cycles(&self) -> u32 {
        if self.parts == 0 { 0 } else { self.cost.cycles() }
    }

    #[inline]
    pub(crate) fn tally(&self) -> Tally {
        Tally::of_instruction(self.parts, self.cost)
    }

    pub(crate) fn stats(&self) -> Stats {
        let stalls = Stall::ALL.map(|stall| self.cost.get(stall).into());
        Stats { instructions: self.parts.min(1).into(), operations: self.parts.into(), stalls }
    }
}

pub(crate) struct TimingStates {
    states: PrimaryMap<StateId, TimingState>,
    numbers: FxHashMap<TimingState, StateId>,
}

impl TimingStates {
    pub(crate) fn new(machine: &Machine) -> TimingStates {
        let idle = (0..machine.banks.count).map(|bank| TimingState { bank, ..TimingState::default() });
        TimingStates { states: idle.collect(), numbers: FxHashMap::default() }
    }

    pub(crate) fn get(&self, id: StateId) -> &TimingState {
        &self.states[id]
    }

    pub(crate) fn number(&mut self, state: TimingState) -> StateId {
        if state.scoreboard.pending().is_empty() && state.loops.is_empty() {
            return StateId::idle_in(state.bank);
        }
        *self.numbers.entry(state).or_insert_with_key(|state| self.states.push(state.clone()))
    }

    /// Times an instruction. If it is a `loop`, it opens `new_loop` unless it jumps.
    pub(crate) fn time(
        &mut self,
        machine: &Machine,
        decoded: &Decoded,
        new_loop: Option<LoopBody>,
        before: StateId,
    ) -> StepTiming {
        let mut state = self.get(before).clone();
        let mut timing = machine.timing(&decoded.parts[0].instruction, state.bank);
        for part in &decoded.parts[1..] {
            timing.join(&machine.timing(&part.instruction, state.bank));
        }
        let cost = state.scoreboard.issue(&timing);
        let new_bank = decoded.parts.iter().find_map(|part| part.instruction.new_bank(part.form(machine)));
        state.bank = new_bank.unwrap_or(state.bank);

        let state_taken = decoded.transfer().map(|_| {
            let mut state = state.clone();
            state.scoreboard.advance(timing.taken);
            self.number(state)
        });
        state.loops.extend(new_loop);
        let state_after = self.number(state);
        let state_taken = state_taken.unwrap_or(state_after);
        StepTiming { parts: decoded.parts.len() as u8, cost, taken: timing.taken, state_after, state_taken }
    }

    /// Times the end of the innermost loop, which either jumps back or closes the loop.
    pub(crate) fn time_loop_end(&mut self, before: StateId) -> StepTiming {
        let mut closed = self.get(before).clone();
        closed.loops.pop();
        StepTiming { state_after: self.number(closed), state_taken: before, ..StepTiming::default() }
    }
}
