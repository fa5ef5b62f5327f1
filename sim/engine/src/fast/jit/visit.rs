//! One visit to compiled code: going in with a budget of cycles, and making sense of what comes back.

use super::edge_profile::RecordId;
use super::layout::{self, Exit, TALLY};
use super::punctual::LONGEST_REACH;
use super::{Jit, TRAP_HEAT, native};
use crate::Stats;
use crate::fast::graph::{Graph, UnitId};
use crate::fast::step::StepId;
use crate::fast::timing::StateId;
use crate::memory::Memory;
use crate::relay::{BATCH_TRANSFERS, Relay};
use crate::tally::{PackedTally, Tally};

/// The cycles that compiled code runs before the engine looks round.
const BUDGET_CYCLES: u64 = 1 << 18;

/// Where the program stands after a visit.
pub(crate) struct Resume {
    pub(crate) pc: u32,
    pub(crate) state: StateId,
    /// Whether the interpreter must go on from here, because compiled code would only refuse again.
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
        let mut given = room.min(BUDGET_CYCLES);
        let mut events = &mut [][..];
        if let Some((relay, _)) = &mut observer {
            given = given.min(BATCH_TRANSFERS as u64 * u64::from(graph.least_transfer_cycles));
            events = &mut relay.room;
        }

        let mut budget = given;
        let gate = &self.trampolines.as_ref().expect("a translated step has compiled code").gate;
        // SAFETY: the step is translated, so its link is set. `install` and `retire` keep every link pointing at live
        // code for this memory, or at the stub. Observed code has just been given no more than `events` has room for.
        #[expect(unsafe_code)]
        let (result, recorded) = unsafe { native::enter(gate, memory, events, layout::link(step), &mut budget) };
        // A chord can charge ahead, so only for other code does a negative budget mean that it has run out.
        let has_budget = budget as i64 >= 0 || self.settings.punctual;

        // `uncharged` is what has run since the last chord.
        let words = memory.words_mut();
        let ((pc, state, uncharged), interpret) = match layout::exit(result) {
            Exit::At { pc, state, must_interpret } => ((pc, state, Tally::ZERO), must_interpret && has_budget),
            Exit::RolledBack { unit, node } => (self.roll_back(graph, words, unit, node), has_budget),
            Exit::Trapped { address } => {
                let (unit, node) = self.note_trap(graph, address);
                (self.roll_back(graph, words, unit, node), true)
            }
        };

        if let Some((relay, totals)) = observer {
            relay.report(*totals, given, recorded);
            let mut tally = PackedTally(std::array::from_fn(|word| std::mem::take(&mut words[TALLY + word])));
            tally += uncharged;
            *totals += tally.unpack();
        }
        let cycles = given.wrapping_sub(budget).wrapping_add_signed(uncharged.cycles());
        let has_run_out = !has_budget || (self.settings.punctual && given - cycles <= LONGEST_REACH.into());
        if has_run_out && let Some(step) = graph.find(pc, state) {
            self.note_running(graph.steps[step].unit, cycles.min(given));
        }
        Resume { pc, state, interpret, cycles }
    }

    /// Goes back to just before a node, and gives its parcel, timing state and path cost.
    fn roll_back(&mut self, graph: &Graph, words: &mut [u64], unit: UnitId, node: RecordId) -> (u32, StateId, Tally) {
        let compiled = self.units[unit].compiled.as_mut().expect("it has just run");
        let record = compiled.profile.roll_back(node, words);
        (graph.steps[record.step].pc, graph.headers[record.step].state, record.path_cost)
    }

    /// Learns from a trap at a host address, and gives the unit and the node to roll back to.
    fn note_trap(&mut self, graph: &mut Graph, address: u64) -> (UnitId, RecordId) {
        for (unit, history) in &mut self.units {
            let Some(compiled) = &history.compiled else { continue };
            let Some(site) = compiled.trap_site(address) else { continue };
            match site.access {
                Some(access) => graph.steps[compiled.profile.records[access].step].has_trapped = true,
                None => history.traps += 1,
            }
            history.heat += TRAP_HEAT;
            return (unit, site.restart);
        }
        unreachable!("only compiled code can trap")
    }
}
