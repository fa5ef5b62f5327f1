//! Splits the webs' live ranges at the edges of loops.
//!
//! A web may then have a register in the loops that use it, and rest at home in those that do not. The moves between
//! the two fall on the edges of the loop, which run less often than its body.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;
use zsim_ir::analysis::Loop;
use zsim_mir::{Block, Function};

use crate::allocate::Analyses;
use crate::allocate::coalesce::Web;
use crate::allocate::near::{Near, NearSet};
use crate::allocate::position::{Interval, LiveRange, Position};
use crate::flow::FlowAnalysis;

/// A loop without the loops inside it, or the code outside all loops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopRegion(u32);
entity_impl!(LoopRegion);

impl LoopRegion {
    pub const OUTSIDE_LOOPS: LoopRegion = LoopRegion(0);

    pub fn of(flow: &FlowAnalysis, block: Block) -> LoopRegion {
        flow.loops.innermost(block).map_or(LoopRegion::OUTSIDE_LOOPS, LoopRegion::of_loop)
    }

    fn of_loop(id: Loop) -> LoopRegion {
        LoopRegion::new(id.index() + 1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FragmentId(u32);
entity_impl!(FragmentId);

/// The part of a web that lies in one region. "How often" is a sum of block frequencies.
pub struct Fragment {
    pub web: Web,
    pub region: LoopRegion,
    pub range: LiveRange,
    /// How often its region is entered.
    pub entries: f32,

    /// Its *spill cost* if its home is a far register: the cycles that it would lose by staying there.
    pub far_cost: f32,
    /// How often it would be loaded if its home were on the stack: once in each block, and again after each call.
    pub reloads: f32,
    /// How often it is the data of a load or a store.
    pub memory_uses: f32,
    /// The registers that operands insist on, and how often.
    pub hints: SmallVec<[(Near, f32); 2]>,
    /// What the calls that it outlives clobber, and how often.
    pub calls: SmallVec<[(NearSet, f32); 1]>,
    /// The positions at which it must be in a near register, even if it lives at home.
    pub visits: SmallVec<[Position; 4]>,

    /// What the colouring has chosen. `None` is its home.
    pub register: Option<Near>,
}

/// Added to every length, which keeps the shortest fragments from outranking hotter ones that are a little longer.
const LENGTH_BIAS: u32 = 16;

impl Fragment {
    fn unweighed(web: Web, region: LoopRegion, range: LiveRange, entries: f32) -> Fragment {
        Fragment {
            web,
            region,
            range,
            entries,
            far_cost: 0.0,
            reloads: 0.0,
            memory_uses: 0.0,
            hints: SmallVec::new(),
            calls: SmallVec::new(),
            visits: SmallVec::new(),
            register: None,
        }
    }

    /// The cycles that a register saves it, for each position at which it would hold that register.
    pub fn priority(&self) -> f32 {
        self.far_cost / (self.range.length() + LENGTH_BIAS) as f32
    }
}

#[derive(Default)]
pub struct Fragments {
    /// Sorted by web, and then by region.
    pub all: PrimaryMap<FragmentId, Fragment>,
    /// Where each web's fragments start and end in `all`.
    bounds: SecondaryMap<Web, (u32, u32)>,
    /// False for a web that outlives a call which clobbers every far scratch register.
    pub can_have_far_home: SecondaryMap<Web, bool>,
}

/// Neighbouring blocks of one region.
struct Stretch {
    start: Position,
    region: LoopRegion,
}

impl Fragments {
    pub(in crate::allocate) fn split(analyses: Analyses, function: &Function) -> Fragments {
        let Analyses { flow, liveness, webs, .. } = analyses;
        let mut entries = SecondaryMap::with_default(1.0);
        for id in flow.loops.inner_first() {
            entries[LoopRegion::of_loop(id)] = flow.entry_frequency(function, id);
        }
        let stretch_from =
            |&block: &Block| Stretch { start: liveness.start(block), region: LoopRegion::of(flow, block) };
        let mut stretches: Vec<Stretch> = flow.order().iter().map(stretch_from).collect();
        stretches.dedup_by_key(|stretch| stretch.region);

        let mut fragments = Fragments { can_have_far_home: SecondaryMap::with_default(true), ..Fragments::default() };
        fragments.bounds.resize(function.files.len());
        let mut parts = Vec::new();
        for web in (0..function.files.len()).map(Web::new) {
            parts.clear();
            for &interval in &webs.live_range(web).intervals {
                cut_at_stretches(interval, &stretches, &mut parts);
            }
            parts.sort_unstable();

            let first = fragments.all.len() as u32;
            for in_one_region in parts.chunk_by(|first, second| first.0 == second.0) {
                let region = in_one_region[0].0;
                let range = LiveRange { intervals: in_one_region.iter().map(|&(_, interval)| interval).collect() };
                fragments.all.push(Fragment::unweighed(web, region, range, entries[region]));
            }
            fragments.bounds[web] = (first, fragments.all.len() as u32);
        }
        fragments
    }

    pub fn of_web(&self, web: Web) -> &[Fragment] {
        let (start, end) = self.bounds[web];
        &self.all.as_values_slice()[start as usize..end as usize]
    }

    pub fn find(&self, web: Web, region: LoopRegion) -> Option<FragmentId> {
        let within_web = self.of_web(web).binary_search_by_key(&region, |fragment| fragment.region).ok()?;
        Some(FragmentId::new(self.bounds[web].0 as usize + within_web))
    }
}

/// Adds the part of an interval that lies in each stretch, with that stretch's region.
fn cut_at_stretches(interval: Interval, stretches: &[Stretch], parts: &mut Vec<(LoopRegion, Interval)>) {
    let mut index = stretches.partition_point(|stretch| stretch.start <= interval.start) - 1;
    let mut start = interval.start;
    while start < interval.end {
        let end = stretches.get(index + 1).map_or(interval.end, |next| next.start.min(interval.end));
        parts.push((stretches[index].region, Interval { start, end }));
        start = end;
        index += 1;
    }
}
