//! The choice of a unit's steps to translate, copied out of the graph for the translator's thread.

use std::ops::Range;
use std::sync::Arc;

use zsim_asm::Executable;
use zsim_isa::{Access, Region};

use crate::Watch;
use crate::fast::graph::{Flow, Graph, NO_STEP, Step, StepId};
use crate::fast::timing::StateId;
use crate::fast::uop::Code;
use crate::memory::Space;

/// A region holds at most this many steps, since register allocation is not linear.
const MAX_REGION_STEPS: usize = 8000;
/// A unit with no more steps than this is translated whole.
const SMALL_UNIT_STEPS: usize = 60;

/// What all translated code assumes. If it changes, everything is translated again.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Settings {
    /// The host address that translated code reaches everything from.
    pub(super) base: u64,
    pub(super) observed: bool,
    pub(super) watches: Vec<Watch>,
    pub(super) stack_limit: u32,
}

pub(super) struct PlannedStep {
    pub(super) id: StepId,
    pub(super) step: Step,
    pub(super) state: StateId,
    /// The step that a direct jump or call leads to, if it has one.
    pub(super) target: StepId,
    pub(super) chosen: bool,
}

pub(super) struct Plan {
    pub(super) executable: Arc<Executable>,
    pub(super) spaces: Vec<Space>,
    pub(super) settings: Settings,
    pub(super) unit: u32,
    pub(super) parcels: Range<u32>,
    pub(super) function: Range<u32>,
    pub(super) steps: Vec<PlannedStep>,
    /// Where indirect jumps have gone, and how often, in order.
    pub(super) cases: Vec<((StepId, u32), u64)>,
    /// A step that must be an entry.
    pub(super) wanted_entry: StepId,
    /// Whether to give up the shortcuts that can trap when nothing is wrong.
    pub(super) careful: bool,
    /// How many nodes it may add to make busy paths longer.
    pub(super) most_copies: usize,
}

impl Plan {
    /// Chooses the steps that make up all but one part in `coverage` of the unit's work. With no coverage it chooses
    /// even those that have never run.
    pub(super) fn new(graph: &Graph, unit: u32, settings: &Settings, coverage: Option<u64>) -> Plan {
        let ids = graph.units[unit as usize].runs.iter().flat_map(Clone::clone);
        let ids = ids.filter(|&id| coverage.is_none() || graph.steps[id as usize].counts.executed > 0);
        let mut steps: Vec<PlannedStep> = ids.map(|id| planned(graph, id)).collect();

        let mut counts: Vec<u64> = steps.iter().map(|planned| planned.step.counts.executed).collect();
        counts.sort_unstable();
        let mut spare =
            coverage.filter(|_| steps.len() > SMALL_UNIT_STEPS).map_or(0, |parts| counts.iter().sum::<u64>() / parts);
        let left_out =
            counts.iter().take_while(|&&count| spare.checked_sub(count).map(|rest| spare = rest).is_some()).count();
        let left_out = if coverage.is_some() { left_out } else { 0 };
        let least = counts.get(left_out.max(counts.len().saturating_sub(MAX_REGION_STEPS))).copied().unwrap_or(0);
        let eligible = |step: &Step| step.counts.executed >= least && step.flow != Flow::Plain && !step.breakpoint;
        for planned in steps.iter_mut().filter(|planned| eligible(&planned.step)).take(2 * MAX_REGION_STEPS) {
            planned.chosen = true;
        }
        let is_here = |&(&(jump, _), _): &(&(StepId, u32), &u64)| graph.steps[jump as usize].unit == unit;
        let mut cases: Vec<_> = graph.cases.iter().filter(is_here).map(|(&case, &count)| (case, count)).collect();
        cases.sort_unstable();
        Plan {
            cases,
            executable: Arc::clone(&graph.executable),
            spaces: graph.spaces.clone(),
            settings: settings.clone(),
            unit,
            parcels: graph.units[unit as usize].parcels.clone(),
            function: graph.units[unit as usize].function.clone(),
            steps,
            wanted_entry: NO_STEP,
            careful: false,
            most_copies: 0,
        }
    }

    pub(super) fn space(&self, access: Access) -> &Space {
        self.spaces.iter().find(|space| space.number == access.space).expect("the step is not plain")
    }

    /// The one region that translated code lets an access go to, if there is one.
    pub(super) fn assumed_region(&self, step: &Step, access: Access) -> Option<&Region> {
        let origin = step.reach.origin()?;
        self.space(access).regions.iter().find(|region| region.origin == origin)
    }

    pub(super) fn chosen_steps(&self) -> usize {
        self.steps.iter().filter(|planned| planned.chosen).count()
    }
}

fn planned(graph: &Graph, id: StepId) -> PlannedStep {
    let (mut step, first) = (graph.steps[id as usize], graph.uops[graph.hops[id as usize].uop as usize]);
    if first.code == Code::Skip {
        step.guard_counts = [first.b, first.d];
    }
    let target = match step.flow {
        Flow::Transfer(_, Some(pc)) => graph.find(pc, step.timing.state_taken),
        _ => None,
    };
    PlannedStep { id, step, state: graph.hops[id as usize].state, target: target.unwrap_or(NO_STEP), chosen: false }
}
