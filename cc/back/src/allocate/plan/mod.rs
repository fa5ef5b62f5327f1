//! Decides which near register each web should have in each loop, by priority-based colouring.
//!
//! `fragments` splits each web's live range at the edges of loops, and `weights` adds up what each fragment would gain
//! from a register. In `colouring`, the fragments then choose in order of gain for each position that they occupy.

mod colouring;
mod fragments;
mod memory_pressure;
mod weights;

use zsim_mir::Function;

use self::colouring::{Colouring, Outcome};
pub use self::fragments::LoopRegion;
use self::fragments::{Fragment, FragmentId, Fragments};
use super::Analyses;
use super::coalesce::Web;
use super::near::{Near, NearSet};
use super::position::{ByPosition, Interval};
use crate::context::Context;

/// The cycles of one access to a stack slot, with its address.
fn stack_access(context: &Context) -> f32 {
    if context.reaches_frame_by_offsets { 1.25 } else { 3.0 }
}

/// The default plan suggests nothing.
#[derive(Default)]
pub struct Plan {
    fragments: Fragments,
    /// The planned registers at each position.
    occupied: ByPosition<NearSet>,
    /// The preserved registers that the plan uses, and so the prologue saves anyway.
    pub paid: NearSet,
}

impl Plan {
    pub(super) fn new(analyses: Analyses, function: &Function) -> Plan {
        let mut fragments = Fragments::split(analyses, function);
        weights::weigh(analyses, function, &mut fragments);
        let order = by_priority(&fragments);

        let mut reserved = ByPosition::new(analyses.liveness.end, NearSet::EMPTY);
        let mut colouring = Colouring::new(analyses, function, &fragments, &reserved);
        let mut has_reserved = false;
        for &id in &order {
            let outcome = colouring.colour(&mut fragments, id);
            let fragment = &fragments.all[id];
            if outcome == Outcome::CrowdedOut && fragment.region != LoopRegion::OUTSIDE_LOOPS {
                reserve_visits(analyses, function, fragment, &mut reserved);
                has_reserved |= !fragment.visits.is_empty();
            }
        }

        // What lives at home still needs a near register at each visit. If none was left for that in a loop, it would
        // push out a planned value each time round. So choose again, and leave room.
        if has_reserved {
            colouring = Colouring::new(analyses, function, &fragments, &reserved);
            for &id in &order {
                colouring.colour(&mut fragments, id);
            }
            for (occupied, &reserved) in colouring.occupied.entries_mut().iter_mut().zip(reserved.entries()) {
                *occupied -= reserved;
            }
        }
        Plan { fragments, occupied: colouring.occupied, paid: colouring.paid }
    }

    pub fn register(&self, web: Web, region: LoopRegion) -> Option<Near> {
        self.fragment(web, region)?.register
    }

    /// How much a web is used in a region, for its length there.
    pub fn priority(&self, web: Web, region: LoopRegion) -> f32 {
        self.fragment(web, region).map_or(0.0, Fragment::priority)
    }

    /// Whether a web's home is likely to be a far register, and not on the stack.
    pub fn has_far_home(&self, web: Web) -> bool {
        self.fragments.can_have_far_home[web]
    }

    /// The registers that are planned for anything in an interval.
    pub fn occupied_in(&self, interval: Interval) -> NearSet {
        self.occupied.clipped(interval).iter().fold(NearSet::EMPTY, |all, &here| all | here)
    }

    fn fragment(&self, web: Web, region: LoopRegion) -> Option<&Fragment> {
        self.fragments.find(web, region).map(|id| &self.fragments.all[id])
    }
}

/// The highest first.
fn by_priority(fragments: &Fragments) -> Vec<FragmentId> {
    let mut ranked: Vec<_> = fragments.all.iter().map(|(id, fragment)| (fragment.priority(), id)).collect();
    ranked.sort_by(|first, second| second.0.total_cmp(&first.0));
    ranked.into_iter().map(|(_, id)| id).collect()
}

/// Sets one more register of a fragment's file aside at each of its visits.
fn reserve_visits(analyses: Analyses, function: &Function, fragment: &Fragment, reserved: &mut ByPosition<NearSet>) {
    let of_file = analyses.registers.of_file(function.file(fragment.web.leader()));
    for &visit in &fragment.visits {
        if let Some(near) = (of_file - reserved[visit]).first() {
            reserved[visit].insert(near);
        }
    }
}
