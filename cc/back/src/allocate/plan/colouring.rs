//! Lets one fragment after another choose its register.
//!
//! There is no interference graph: a table holds the registers that are taken at each position. A fragment takes the
//! free register that costs least, counting copies into memory registers, moves to the registers that operands insist
//! on, saves around calls, the prologue, and moves at the edges of its loop. If its home costs less, it takes none.

use cranelift_entity::SecondaryMap;
use zsim_isa::File;
use zsim_mir::Function;

use super::fragments::{Fragment, FragmentId, Fragments, LoopRegion};
use super::memory_pressure::MemoryPressure;
use super::stack_access;
use crate::allocate::Analyses;
use crate::allocate::coalesce::Web;
use crate::allocate::near::{Near, NearSet};
use crate::allocate::position::{ByPosition, LiveRange};

/// A range with more positions than this for each reload is left to `assign`, which keeps the time linear.
const MOST_POSITIONS_PER_RELOAD: f32 = 4096.0;

/// The cycles by which the spill costs of a web's other fragments may outweigh the moves at a loop's edges.
const SIBLING_ALLOWANCE: f32 = 4.0;

pub struct Colouring<'a> {
    analyses: Analyses<'a>,
    function: &'a Function,
    pub occupied: ByPosition<NearSet>,
    /// The preserved registers that have been chosen.
    pub paid: NearSet,
    preferences: SecondaryMap<Web, Option<Preference>>,
    /// The registers that some web would like at each position, though it has not got them there yet.
    preferred: ByPosition<NearSet>,
    memory_pressure: MemoryPressure,
}

/// The register that a web would like to have everywhere.
#[derive(Clone, Copy)]
enum Preference {
    /// An operand asks for it.
    Hinted(Near),
    /// The first of the web's fragments to get a register has it.
    Granted(Near),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It has a register, or is better off at home.
    Content,
    /// It wanted a register, and all were taken.
    CrowdedOut,
}

impl<'a> Colouring<'a> {
    /// No fragment will be given a register where it is `reserved`.
    pub(super) fn new(
        analyses: Analyses<'a>,
        function: &'a Function,
        fragments: &Fragments,
        reserved: &ByPosition<NearSet>,
    ) -> Colouring<'a> {
        let mut colouring = Colouring {
            analyses,
            function,
            occupied: reserved.clone(),
            paid: NearSet::EMPTY,
            preferences: SecondaryMap::with_capacity(function.files.len()),
            preferred: ByPosition::new(analyses.liveness.end, NearSet::EMPTY),
            memory_pressure: MemoryPressure::new(analyses, function, fragments),
        };
        // A hint is for an argument or a result, whose register would not outlast a call.
        for fragment in fragments.all.values().filter(|fragment| fragment.calls.is_empty()) {
            if let Some(&(near, _)) = fragment.hints.iter().max_by(|first, second| first.1.total_cmp(&second.1)) {
                colouring.preferences[fragment.web] = Some(Preference::Hinted(near));
                colouring.preferred.update(&fragment.range, |here| here.insert(near));
            }
        }
        colouring
    }

    /// Gives a fragment its register, or none.
    pub fn colour(&mut self, fragments: &mut Fragments, id: FragmentId) -> Outcome {
        fragments.all[id].register = None;
        let fragment = &fragments.all[id];
        self.memory_pressure.stop_waiting(fragment);

        let mut candidates = self.analyses.registers.of_file(self.function.file(fragment.web.leader()));
        if fragment.far_cost == 0.0 {
            // It only passes through, so it keeps a register that it has elsewhere or rests at home.
            candidates &= NearSet::of(self.granted(fragment.web));
        }
        if candidates.is_empty() || is_sprawling(&fragment.range, fragment.reloads) {
            return Outcome::Content;
        }
        candidates -= marked_in(&self.occupied, &fragment.range, candidates);
        if candidates.is_empty() {
            return Outcome::CrowdedOut;
        }

        let prices = self.prices(fragments, fragment, candidates);
        if let Some(near) = prices.cheapest(candidates) {
            self.grant(fragment, near, prices.leads_web());
            fragments.all[id].register = Some(near);
        }
        Outcome::Content
    }

    fn granted(&self, web: Web) -> Option<Near> {
        match self.preferences[web] {
            Some(Preference::Granted(near)) => Some(near),
            _ => None,
        }
    }

    fn grant(&mut self, fragment: &Fragment, near: Near, leads_web: bool) {
        let web = fragment.web;
        self.occupied.update(&fragment.range, |here| here.insert(near));
        if leads_web {
            self.preferred.update(self.analyses.webs.live_range(web), |here| here.insert(near));
        }
        if self.granted(web).is_none() {
            self.preferences[web] = Some(Preference::Granted(near));
        }
        self.paid |= NearSet::of(near) & self.analyses.registers.preserved;
    }

    fn prices<'f>(&self, fragments: &'f Fragments, fragment: &'f Fragment, candidates: NearSet) -> Prices<'f>
    where
        'a: 'f,
    {
        let Analyses { registers, webs, constants, .. } = self.analyses;
        let (web, granted) = (fragment.web, self.granted(fragment.web));
        let (whole_range, siblings) = (webs.live_range(web), fragments.of_web(web));
        let leads_web = granted.is_none() && siblings.len() > 1 && !is_sprawling(whole_range, fragment.reloads);

        // The web would have to change registers at the edges of this region if it took one of these.
        let inconsistent = match granted {
            Some(near) => !NearSet::of(near),
            None if leads_web => marked_in(&self.occupied, whole_range, candidates),
            None => NearSet::EMPTY,
        };
        let own_preference = self.preferences[web].map(|(Preference::Hinted(near) | Preference::Granted(near))| near);
        let could_take_memory_register = !(candidates & registers.memory).is_empty();
        let is_constant = constants[web.leader()].is_some();
        let is_further = matches!(self.function.file(web.leader()), File::Further(_));
        Prices {
            analyses: self.analyses,
            fragment,
            web_fragments: if leads_web { siblings } else { &[] },
            is_constant,
            stack_access: stack_access(self.analyses.context),
            has_far_home: !is_constant && !is_further && fragments.can_have_far_home[web] && !registers.far.is_empty(),
            unpaid: registers.preserved - self.paid,
            inconsistent,
            preferred_by_others: marked_in(&self.preferred, &fragment.range, candidates) - NearSet::of(own_preference),
            memory_price: if could_take_memory_register {
                self.memory_pressure.price(fragment, &self.occupied)
            } else {
                0.0
            },
        }
    }
}

/// What each register would cost one fragment, in cycles.
struct Prices<'a> {
    analyses: Analyses<'a>,
    fragment: &'a Fragment,
    /// All of its web's fragments if it *leads* the web: it is the first to choose, and the rest will want to follow it.
    web_fragments: &'a [Fragment],
    is_constant: bool,
    has_far_home: bool,
    /// The cycles of a load or store of a home on the stack.
    stack_access: f32,
    /// The preserved registers that the prologue does not save yet.
    unpaid: NearSet,
    inconsistent: NearSet,
    preferred_by_others: NearSet,
    /// What taking a memory register costs the fragments that choose later.
    memory_price: f32,
}

impl Prices<'_> {
    fn leads_web(&self) -> bool {
        !self.web_fragments.is_empty()
    }

    /// The fragments that would follow this one's choice.
    fn followers(&self) -> impl Iterator<Item = &Fragment> {
        self.web_fragments.iter().filter(|other| other.region != self.fragment.region)
    }

    /// One move on the way into the fragment's region, and one on the way out.
    fn edge_moves(&self) -> f32 {
        2.0 * self.fragment.entries
    }

    /// The best candidate, unless the home is better than all.
    ///
    /// Only the costs that are certain are set against the home's. Those that are guesses about later choices serve to
    /// rank the registers.
    fn cheapest(&self, candidates: NearSet) -> Option<Near> {
        let budget = self.cost_of_no_register();
        let mut best: Option<(Near, f32)> = None;
        for near in candidates.iter() {
            let certain = self.cost_in(self.fragment, near) + self.prologue_cost(near);
            if certain > budget {
                continue;
            }
            let price = certain + self.cost_to_own_web(near) + self.cost_to_other_webs(near);
            if best.is_none_or(|(_, lowest)| price < lowest) {
                best = Some((near, price));
            }
        }
        best.map(|(near, _)| near)
    }

    fn cost_of_no_register(&self) -> f32 {
        // From its home, it would have to be moved to every hinted register.
        let hinted_moves: f32 = self.fragment.hints.iter().map(|&(_, frequency)| frequency).sum();
        let followers: f32 = self.followers().map(|other| self.spill_cost(other)).sum();
        hinted_moves + self.spill_cost(self.fragment) + followers.min(self.edge_moves() + SIBLING_ALLOWANCE)
    }

    /// What a fragment of this web costs if it lives at home.
    fn spill_cost(&self, fragment: &Fragment) -> f32 {
        let edge_moves = if fragment.region == LoopRegion::OUTSIDE_LOOPS { 0.0 } else { 2.0 * fragment.entries };
        let each_reload = if self.is_constant { 1.0 } else { self.stack_access };
        edge_moves + if self.has_far_home { fragment.far_cost } else { each_reload * fragment.reloads }
    }

    /// What a fragment of this web costs if it lives in a register.
    fn cost_in(&self, fragment: &Fragment, near: Near) -> f32 {
        let memory_copies = if self.analyses.registers.memory.contains(near) { 0.0 } else { fragment.memory_uses };
        let other_hints = fragment.hints.iter().filter(|&&(hinted, _)| hinted != near);
        let hinted_moves: f32 = other_hints.map(|&(_, frequency)| frequency).sum();
        let clobbering_calls = fragment.calls.iter().filter(|(clobbers, _)| clobbers.contains(near));
        let clobbered: f32 = clobbering_calls.map(|&(_, frequency)| frequency).sum();
        // A constant is set again after a call. Anything else is stored before it and loaded after.
        let each_call = if self.is_constant { 1.0 } else { 2.0 * self.stack_access };
        memory_copies + hinted_moves + clobbered * each_call
    }

    fn prologue_cost(&self, near: Near) -> f32 {
        let Analyses { context, registers, .. } = self.analyses;
        if self.unpaid.contains(near) { context.preserving_cost(registers.register(near)) } else { 0.0 }
    }

    /// The rest of the web either puts up with this register, or moves to another at the edges of this region.
    fn cost_to_own_web(&self, near: Near) -> f32 {
        if self.inconsistent.contains(near) {
            return self.edge_moves();
        }
        let following: f32 = self.followers().map(|other| self.cost_in(other, near)).sum();
        following.min(self.edge_moves())
    }

    fn cost_to_other_webs(&self, near: Near) -> f32 {
        let mut cost = 0.0;
        if self.preferred_by_others.contains(near) {
            cost += self.fragment.entries.min(self.fragment.far_cost / 2.0);
        }
        if self.analyses.registers.memory.contains(near) {
            cost += self.memory_price;
        }
        cost
    }
}

/// Whether a range is so long, for its use, that looking through it is not worth the time.
fn is_sprawling(range: &LiveRange, reloads: f32) -> bool {
    range.length() as f32 > MOST_POSITIONS_PER_RELOAD * reloads.max(1.0)
}

/// The registers that a table has anywhere in a range. It may stop once it has found all of `candidates`.
fn marked_in(table: &ByPosition<NearSet>, range: &LiveRange, candidates: NearSet) -> NearSet {
    let mut marked = NearSet::EMPTY;
    for &interval in &range.intervals {
        // The inner loop has no test, so that it can be vectorised.
        for part in table[interval].chunks(64) {
            for &here in part {
                marked |= here;
            }
            if (candidates - marked).is_empty() {
                return marked;
            }
        }
    }
    marked
}
