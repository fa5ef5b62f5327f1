//! The choice of a unit's steps to translate, copied out of the graph for the translator's thread.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use zsim_asm::Executable;
use zsim_isa::{Access, Region};

use crate::Watch;
use crate::fast::graph::{Graph, UnitId};
use crate::fast::step::{PartProfile, StepId, TimedStep};
use crate::fast::timing::{Loops, StateId};
use crate::fast::uop::Code;
use crate::memory::{CacheShapes, Space};

/// About the most steps that are compiled together, since register allocation is not linear.
const MAX_COMPILED_STEPS: usize = 8000;
/// A unit with no more steps than this is translated whole.
const SMALL_UNIT_STEPS: usize = 60;

/// What all compiled code assumes. If it changes, everything is translated again.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Settings {
    /// The host address that compiled code reaches everything from.
    pub(super) base: u64,
    pub(super) observed: bool,
    pub(super) watches: Vec<Watch>,
    pub(super) stack_limit: u32,
    /// Whether `sp` may be in a stack below the limit.
    pub(super) switches_stacks: bool,
    /// Whether the code must never run beyond its budget.
    pub(super) punctual: bool,
}

pub(super) struct PlannedStep {
    pub(super) id: StepId,
    pub(super) step: TimedStep,
    pub(super) profiles: SmallVec<[PartProfile; 1]>,
    pub(super) state: StateId,
    pub(super) loops: Loops,
    /// The step that a direct jump or call leads to, if it has one.
    pub(super) target: StepId,
    pub(super) chosen: bool,
}

/// How often an indirect jump has gone to one parcel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    pub(super) jump: StepId,
    pub(super) pc: u32,
    pub(super) count: u64,
}

pub(super) struct Plan {
    pub(super) executable: Arc<Executable>,
    pub(super) spaces: Vec<Space>,
    pub(super) caches: CacheShapes,
    pub(super) settings: Settings,
    pub(super) unit: UnitId,
    pub(super) parcels: Range<u32>,
    pub(super) function: Range<u32>,
    pub(super) steps: Vec<PlannedStep>,
    /// Sorted.
    cases: Vec<Case>,
    /// A step that must be an entry.
    pub(super) wanted_entry: StepId,
    /// Whether to give up the shortcuts that can trap when nothing is wrong.
    pub(super) careful: bool,
    /// How many nodes tail duplication may add.
    pub(super) most_copies: usize,
}

impl Plan {
    /// Chooses the steps that make up all but one part in `coverage` of the unit's work. With no coverage it chooses
    /// even those that have never run.
    pub(super) fn new(graph: &Graph, unit: UnitId, settings: &Settings, coverage: Option<u64>) -> Plan {
        let is_candidate = |&id: &StepId| coverage.is_none() || graph.steps[id].counts.executed > 0;
        let mut steps: Vec<_> = graph.units[unit].steps().filter(is_candidate).map(|id| planned(graph, id)).collect();

        let least = least_count(&steps, coverage);
        let is_eligible =
            |step: &TimedStep| step.counts.executed >= least && !step.needs_plain_path() && !step.breakpoint;
        // Many steps can tie at the least count.
        for planned in steps.iter_mut().filter(|planned| is_eligible(&planned.step)).take(2 * MAX_COMPILED_STEPS) {
            planned.chosen = true;
        }

        let all_cases = graph.cases.iter().map(|(&(jump, pc), &count)| Case { jump, pc, count });
        let mut cases: Vec<_> = all_cases.filter(|case| graph.steps[case.jump].unit == unit).collect();
        cases.sort_unstable();
        Plan {
            cases,
            executable: Arc::clone(&graph.executable),
            spaces: graph.spaces.clone(),
            caches: graph.caches,
            settings: settings.clone(),
            unit,
            parcels: graph.units[unit].parcels.clone(),
            function: graph.units[unit].function.clone(),
            steps,
            wanted_entry: StepId::NONE,
            careful: false,
            most_copies: 0,
        }
    }

    pub(super) fn space(&self, access: Access) -> &Space {
        self.spaces.iter().find(|space| space.number == access.space).expect("the step is not plain")
    }

    /// The one region of memory that compiled code lets an access go to, if there is one.
    pub(super) fn assumed_region(&self, profile: &PartProfile, access: Access) -> Option<&Region> {
        let origin = profile.regions.origin()?;
        self.space(access).regions.iter().find(|region| region.origin == origin)
    }

    pub(super) fn cases_of(&self, jump: StepId) -> &[Case] {
        let first = self.cases.partition_point(|case| case.jump < jump);
        &self.cases[first..self.cases.partition_point(|case| case.jump <= jump)]
    }

    pub(super) fn chosen_steps(&self) -> usize {
        self.steps.iter().filter(|planned| planned.chosen).count()
    }
}

/// How often a step must have run to be worth compiling.
fn least_count(steps: &[PlannedStep], coverage: Option<u64>) -> u64 {
    let mut counts: Vec<u64> = steps.iter().map(|planned| planned.step.counts.executed).collect();
    counts.sort_unstable();

    // Leave out the rarest steps, for as long as they add up to no more than the part that may stay uncovered.
    let mut left_out = 0;
    if let Some(parts) = coverage.filter(|_| steps.len() > SMALL_UNIT_STEPS) {
        let mut spare = counts.iter().sum::<u64>() / parts;
        while left_out < counts.len() && counts[left_out] <= spare {
            spare -= counts[left_out];
            left_out += 1;
        }
    }

    let surplus = counts.len().saturating_sub(MAX_COMPILED_STEPS);
    counts.get(left_out.max(surplus)).copied().unwrap_or(0)
}

fn planned(graph: &Graph, id: StepId) -> PlannedStep {
    let (step, state) = (graph.steps[id], graph.headers[id].state);
    let mut profiles = SmallVec::from_slice(&graph.parts[step.parts()]);
    let uops = graph.uops[graph.headers[id].uop as usize..].iter().take_while(|uop| uop.step == id);
    for (profile, part) in profiles.iter_mut().zip(0..).filter(|(profile, _): &(&mut PartProfile, u8)| profile.guarded)
    {
        if let Some(test) = uops.clone().find(|uop| uop.code == Code::Skip && uop.part == part) {
            profile.guard_counts = [test.b.0, test.d.0];
        }
    }
    let target = step.direct_target().and_then(|pc| graph.find(pc, step.timing.state_taken)).unwrap_or(StepId::NONE);
    PlannedStep { id, step, profiles, state, loops: graph.states.get(state).loops.clone(), target, chosen: false }
}
