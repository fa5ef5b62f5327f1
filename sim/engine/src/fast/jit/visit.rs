//! One visit to translated code: going in with fuel, and making sense of what comes back.

use super::layout::{self, EVENT_BYTES, EVENT_WORDS, EVENTS, INTERPRET, ROLLED_BACK, TALLY, TRAPPED, Tally};
use super::{Jit, TRAP_HEAT, ledger, native};
use crate::fast::graph::{Flow, Graph, StepId};
use crate::fast::timing::StateId;
use crate::memory::Memory;
use crate::transfer::Functions;
use crate::{Stall, Stats, Transfer};

/// The cycles that translated code runs before the engine looks round.
const FUEL_CYCLES: u64 = 1 << 18;

const EVENT_BATCH: usize = 32;

/// Where the program stands after a visit.
pub(crate) struct Resume {
    pub(crate) pc: u32,
    pub(crate) state: StateId,
    /// Whether the interpreter must go on from here, because translated code would only refuse again.
    pub(crate) interpret: bool,
    /// The cycles that the visit took.
    pub(crate) cycles: u64,
}

/// The totals of an observed run, the functions that its transfers are between, and who hears of them.
type Observer<'a> = (&'a mut Stats, &'a Functions, &'a mut dyn FnMut(&Transfer));

impl Jit {
    /// Runs from a translated step, for about `room` cycles at most.
    pub(crate) fn visit(
        &mut self,
        graph: &Graph,
        memory: &mut Memory,
        step: StepId,
        room: u64,
        observer: Option<Observer<'_>>,
    ) -> Resume {
        let given = room.min(if observer.is_some() { layout::OBSERVED_FUEL } else { FUEL_CYCLES });
        let mut fuel = given;
        let fixtures = self.fixtures.as_ref().expect("a translated step has a region");
        let result = native::enter(&fixtures.gate, memory, layout::link(step), &mut fuel);
        let words = memory.words_mut();
        let has_fuel = fuel as i64 >= 0;

        let (mut pc, mut state) = layout::parts(result & !(INTERPRET | ROLLED_BACK));
        let mut debt = Tally::default();
        let rolled_back = match result & (TRAPPED | ROLLED_BACK) {
            0 => None,
            ROLLED_BACK => Some((state, pc)),
            _ => Some(self.find_trap(result & !TRAPPED)),
        };
        if let Some((unit, account)) = rolled_back {
            let record = &mut self.units[unit as usize];
            if result & TRAPPED != 0 {
                (record.traps, record.heat) = (record.traps + 1, record.heat + TRAP_HEAT);
            }
            let account = record.region.as_mut().expect("it has just run").ledger.roll_back(account, words);

            (pc, state, debt) =
                (graph.steps[account.step as usize].pc, graph.hops[account.step as usize].state, account.debt);
        }
        let cycles = given.wrapping_sub(fuel).wrapping_add_signed(ledger::cycles(debt));
        if let Some(mut observer) = observer {
            report_events(graph, words, given, &mut observer);
            let tally = take_tally(words);
            *observer.0 += with_wait_states(std::array::from_fn(|lane| tally[lane].wrapping_add(debt[lane])), cycles);
        }
        if let Some(step) = graph.find(pc, state).filter(|_| !has_fuel) {
            self.note_running(graph.steps[step as usize].unit, given);
        }
        Resume {
            pc,
            state,
            interpret: result & TRAPPED != 0 || has_fuel && result & (INTERPRET | ROLLED_BACK) != 0,
            cycles,
        }
    }

    /// The unit and account that the access at a host address rolls back to.
    fn find_trap(&self, address: u64) -> (u32, u32) {
        let found = self.units.iter().enumerate().find_map(|(unit, record)| {
            let region = record.region.as_ref()?;
            let offset = region.code.offset_of(address)?;
            let after = region.rollbacks.partition_point(|&(start, _)| start <= offset);
            Some((unit as u32, region.rollbacks[after - 1].1))
        });
        found.expect("only a region can trap")
    }
}

fn report_events(graph: &Graph, words: &mut [u64], given: u64, (totals, functions, observer): &mut Observer<'_>) {
    let used = std::mem::take(&mut words[EVENT_BYTES]) as usize / 8;
    let transfer = |event: &[u64; EVENT_WORDS]| {
        let ([step, to], [link, stack_pointer]) = (halves(event[0]), halves(event[1]));
        let step = &graph.steps[step as usize];
        let Flow::Transfer(kind, _) = step.flow else { unreachable!("only a transfer makes an event") };
        let totals = **totals + with_wait_states(tally_of(&event[4..]), given.wrapping_sub(event[2]));
        Transfer { kind, from: step.pc, to, link, stack_pointer, totals }
    };
    // An observer that read each transfer just as it was written would wait for the host's stores.
    let mut batch = Vec::new();
    for events in words[EVENTS..][..used].as_chunks().0.chunks(EVENT_BATCH) {
        batch.clear();
        batch.extend(events.iter().map(transfer));
        batch
            .iter()
            .filter(|transfer| functions.reports(transfer.kind, transfer.from, transfer.to))
            .for_each(&mut *observer);
    }
}

fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

#[inline]
fn tally_of(words: &[u64]) -> Tally {
    std::array::from_fn(|lane| halves(words[lane / 2])[lane % 2])
}

fn take_tally(words: &mut [u64]) -> Tally {
    let tally = tally_of(&words[TALLY..]);
    words[TALLY..][..4].fill(0);
    tally
}

/// A tally leaves out the wait states that vary, which are whatever else the cycles went on.
#[inline]
fn with_wait_states(tally: Tally, cycles: u64) -> Stats {
    let varying = cycles.wrapping_sub(ledger::cycles(tally) as u64);
    let stalls =
        Stall::ALL.map(|stall| u64::from(tally[1 + stall as usize]) + if stall == Stall::Memory { varying } else { 0 });
    Stats { instructions: tally[0].into(), stalls }
}
