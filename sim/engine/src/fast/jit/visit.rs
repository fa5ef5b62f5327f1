//! One visit to translated code: going in with fuel, and making sense of what comes back.

use super::layout::{self, INTERPRET, ROLLED_BACK, TALLY, TRAPPED};
use super::ledger::TrapSite;
use super::{Jit, TRAP_HEAT, native};
use crate::Stats;
use crate::fast::graph::{Graph, StepId};
use crate::fast::timing::StateId;
use crate::memory::Memory;
use crate::relay::{BATCH_TRANSFERS, Relay};
use crate::tally::{PackedTally, Tally};

/// The cycles that translated code runs before the engine looks round.
const FUEL_CYCLES: u64 = 1 << 18;

/// Where the program stands after a visit.
pub(crate) struct Resume {
    pub(crate) pc: u32,
    pub(crate) state: StateId,
    /// Whether the interpreter must go on from here, because translated code would only refuse again.
    pub(crate) interpret: bool,
    /// The cycles that the visit took.
    pub(crate) cycles: u64,
}

impl Jit {
    /// Runs from a translated step, for about `room` cycles at most. An observed run passes its relay and its totals.
    pub(crate) fn visit(
        &mut self,
        graph: &mut Graph,
        memory: &mut Memory,
        step: StepId,
        room: u64,
        mut observer: Option<(&mut Relay, &mut Stats)>,
    ) -> Resume {
        let batch_fuel = BATCH_TRANSFERS as u64 * u64::from(graph.least_transfer_cycles);
        let given = room.min(FUEL_CYCLES).min(if observer.is_some() { batch_fuel } else { u64::MAX });
        let (mut fuel, events) = (given, observer.as_mut().map_or(&mut [][..], |(relay, _)| &mut relay.room));
        let fixtures = self.fixtures.as_ref().expect("a translated step has a region");
        // SAFETY: the step is translated, so its link is set. `install` and `retire` keep every link pointing at a live
        // region for this memory, or at the stub. Observed code gets no more fuel than a batch of events has room for.
        #[expect(unsafe_code)]
        let (result, recorded) =
            unsafe { native::enter(&fixtures.gate, memory, events, layout::link(step), &mut fuel) };
        let words = memory.words_mut();
        let has_fuel = fuel as i64 >= 0;

        let (mut pc, mut state) = layout::parts(result & !(INTERPRET | ROLLED_BACK));
        let mut debt = Tally::ZERO;
        let rolled_back = match result & (TRAPPED | ROLLED_BACK) {
            0 => None,
            ROLLED_BACK => Some((state.as_u32(), pc)),
            _ => Some(self.note_trap(graph, result & !TRAPPED)),
        };
        if let Some((unit, account)) = rolled_back {
            let record = &mut self.units[unit as usize];
            let account = record.region.as_mut().expect("it has just run").ledger.roll_back(account, words);
            (pc, state, debt) =
                (graph.steps[account.step as usize].pc, graph.hops[account.step as usize].state, account.debt);
        }
        let cycles = given.wrapping_sub(fuel).wrapping_add_signed(debt.cycles());
        if let Some((relay, totals)) = observer {
            relay.report(*totals, given, recorded);
            let mut tally = PackedTally(std::array::from_fn(|word| std::mem::take(&mut words[TALLY + word])));
            tally += debt;
            *totals += tally.unpack();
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

    /// Learns from a trap at a host address, and gives the unit and account to roll back to.
    fn note_trap(&mut self, graph: &mut Graph, address: u64) -> (u32, u32) {
        let found = self.units.iter_mut().zip(0..).find_map(|(record, unit)| {
            let region = record.region.as_ref()?;
            let offset = region.code.offset_of(address)?;
            let after = region.trap_sites.partition_point(|&(start, _)| start <= offset);
            let site = TrapSite::from_bits(region.trap_sites[after - 1].1);
            match site.access {
                Some(access) => graph.steps[region.ledger.accounts[access as usize].step as usize].has_trapped = true,
                None => record.traps += 1,
            }
            record.heat += TRAP_HEAT;
            Some((unit, site.account))
        });
        found.expect("only a region can trap")
    }
}
