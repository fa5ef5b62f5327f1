//! The machine's timing, applied ahead of time.
//!
//! Wait states aside, an instruction's cost depends only on the bank and on the results that are still pending when
//! the previous one ends. That pair is a *timing state*, and such states are few, so each gets a number.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use zsim_isa::{Instruction, Machine, Register, Scoreboard, Stalls};

/// A state with nothing pending has its bank's number.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct StateId(u32);
entity_impl!(StateId);

impl StateId {
    /// The state in which nothing is pending.
    pub(crate) fn idle_in(bank: u32) -> StateId {
        StateId::new(bank as usize)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct TimingState {
    pub(crate) bank: u32,
    pub(crate) scoreboard: Scoreboard<Register>,
}

/// An instruction's cost in one state, and the states that it can leave behind.
#[derive(Clone, Copy, Default)]
pub(crate) struct StepTiming {
    /// Its stalls if it takes no jump.
    pub(crate) cost: Stalls,
    /// What taking a jump adds.
    pub(crate) taken: u32,
    pub(crate) state_after: StateId,
    pub(crate) state_taken: StateId,
}

pub(crate) struct TimingStates {
    states: PrimaryMap<StateId, TimingState>,
    numbers: FxHashMap<TimingState, StateId>,
}

impl TimingStates {
    pub(crate) fn new(machine: &Machine) -> TimingStates {
        let idle = (0..machine.banks.count).map(|bank| TimingState { bank, scoreboard: Scoreboard::default() });
        TimingStates { states: idle.collect(), numbers: FxHashMap::default() }
    }

    pub(crate) fn get(&self, id: StateId) -> &TimingState {
        &self.states[id]
    }

    pub(crate) fn number(&mut self, state: TimingState) -> StateId {
        if state.scoreboard.pending().is_empty() {
            return StateId::idle_in(state.bank);
        }
        *self.numbers.entry(state).or_insert_with_key(|state| self.states.push(state.clone()))
    }

    pub(crate) fn time(&mut self, machine: &Machine, instruction: &Instruction, before: StateId) -> StepTiming {
        let mut state = self.get(before).clone();
        let timing = machine.timing(instruction, state.bank);
        let cost = state.scoreboard.issue(&timing);
        state.bank = instruction.new_bank(machine.form(instruction.form)).unwrap_or(state.bank);

        let state_after = self.number(state);
        let mut state_taken = state_after;
        if timing.taken > 0 {
            let mut state = self.get(state_after).clone();
            state.scoreboard.advance(timing.taken);
            state_taken = self.number(state);
        }
        StepTiming { cost, taken: timing.taken, state_after, state_taken }
    }
}
