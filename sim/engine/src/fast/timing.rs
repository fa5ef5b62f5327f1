//! The manual's timing equations, applied ahead of time.
//!
//! Wait states aside, an instruction's cost depends only on the bank and on the results that are still pending when
//! the previous one ends. That pair is a state, and states are few, so each gets a number.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::{Action, Machine};

use crate::decode::Decoded;
use crate::slot::Slot;
use crate::{Stall, Stats};

/// A state with nothing pending has its bank's number.
pub(crate) type StateId = u32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct State {
    pub(crate) bank: u32,
    /// Registers and their ready times, counted from the previous instruction's end. Sorted, and all above zero.
    pub(crate) ready: SmallVec<[(Slot, u32); 4]>,
}

/// One instruction's stalls, in the order of `Stall::ALL`, if it is not taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost([u16; 7]);

impl Cost {
    pub(crate) fn get(self, stall: Stall) -> u32 {
        self.0[stall as usize].into()
    }

    pub(crate) fn set(&mut self, stall: Stall, cycles: u32) {
        self.0[stall as usize] = cycles as u16;
    }

    pub(crate) fn cycles(self) -> u32 {
        1 + self.0.iter().map(|&cycles| u32::from(cycles)).sum::<u32>()
    }

    /// One instruction, then the stalls.
    #[inline]
    pub(crate) fn lanes(self) -> [u32; 8] {
        std::array::from_fn(|lane| if lane == 0 { 1 } else { self.0[lane - 1].into() })
    }

    pub(crate) fn stats(self) -> Stats {
        Stats { instructions: 1, stalls: self.0.map(u64::from) }
    }
}

/// An instruction's cost in one state, and the states that it can leave behind.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    pub(crate) cost: Cost,
    pub(crate) state_after: StateId,
    pub(crate) state_taken: StateId,
}

pub(crate) struct States {
    states: Vec<State>,
    numbers: FxHashMap<State, StateId>,
}

impl States {
    pub(crate) fn new(machine: &Machine) -> States {
        let states = (0..machine.banks.count).map(|bank| State { bank, ready: SmallVec::new() }).collect();
        States { states, numbers: FxHashMap::default() }
    }

    pub(crate) fn get(&self, id: StateId) -> &State {
        &self.states[id as usize]
    }

    pub(crate) fn number(&mut self, mut state: State) -> StateId {
        if state.ready.is_empty() {
            return state.bank;
        }
        state.ready.sort_unstable();
        state.ready.dedup();
        *self.numbers.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() as StateId - 1
        })
    }

    pub(crate) fn time(&mut self, machine: &Machine, decoded: &Decoded, state: StateId) -> Timing {
        let (State { bank, ready }, form) = (self.get(state), decoded.form(machine));
        let drains = matches!(form.action, Action::Host | Action::Halt);
        let awaited = ready.iter().filter(|(register, _)| drains || decoded.touched.contains(register));
        let start = awaited.map(|&(_, time)| time).max().unwrap_or(0);

        let mut cost = Cost::default();
        cost.set(Stall::Data, start);
        cost.set(Stall::Far, machine.banks.far_penalty * decoded.far_operands(*bank));
        cost.set(Stall::Immediate, machine.penalty.long_immediate * u32::from(decoded.long_immediate));
        let go = cost.cycles() - 1;
        cost.set(Stall::Busy, if drains { 0 } else { form.occupancy - 1 });
        let mut bank = *bank;
        if form.action == Action::Bank {
            cost.set(Stall::BankSwitch, machine.banks.switch_penalty);
            bank = decoded.number().unwrap_or(0);
        }

        let results = decoded.results.iter().map(|&register| (register, go + form.latency));
        let at = |end: u32| {
            let later = ready.iter().copied().chain(results.clone()).filter(|&(_, time)| time > end);
            State { bank, ready: later.map(|(register, time)| (register, time - end)).collect() }
        };
        let can_be_taken = matches!(form.action, Action::Jump | Action::Call | Action::Return);
        let (after, taken) =
            (at(cost.cycles()), can_be_taken.then(|| at(cost.cycles() + machine.penalty.taken_branch)));
        let state_after = self.number(after);
        Timing { cost, state_after, state_taken: taken.map_or(state_after, |state| self.number(state)) }
    }
}
