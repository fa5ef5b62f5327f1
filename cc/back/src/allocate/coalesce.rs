//! Joins values into *webs*, so that the copies between them can go.
//!
//! Two values have an *affinity* if a phi or a two-address instruction would have to copy one to the other. Affinities
//! are taken hottest first, and each joins two webs unless they are ever live together. The values of a web get one
//! planned register in each loop, and one home.

use cranelift_entity::{EntityRef, SecondaryMap};
use zsim_mir::{Function, Imm, Reg};

use super::liveness::Liveness;
use super::position::LiveRange;
use crate::flow::FlowAnalysis;

/// A web is named by one of its values, its *leader*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Web(Reg);

impl Web {
    /// Its leader. Once the values are in near registers, the same virtual register stands for the web's home.
    pub fn leader(self) -> Reg {
        self.0
    }
}

impl EntityRef for Web {
    fn new(index: usize) -> Web {
        Web(Reg::from_index(index))
    }

    fn index(self) -> usize {
        self.0.index()
    }
}

pub struct Webs {
    /// A union-find forest. When coalescing is over, each value's parent is its leader.
    parents: SecondaryMap<Reg, Option<Reg>>,
    /// By leader. The other values' are empty.
    ranges: SecondaryMap<Reg, LiveRange>,
}

struct Affinity {
    frequency: f32,
    source: Reg,
    result: Reg,
}

impl Webs {
    /// Each value by itself, and without its live range.
    pub fn one_for_each(function: &Function) -> Webs {
        Webs { parents: function.reg_table(None), ranges: SecondaryMap::new() }
    }

    pub fn coalesce(
        function: &Function,
        flow: &FlowAnalysis,
        liveness: &Liveness,
        constants: &SecondaryMap<Reg, Option<Imm>>,
    ) -> Webs {
        let mut webs = Webs { ranges: liveness.live_ranges(function, flow), ..Webs::one_for_each(function) };
        let mut affinities = affinities(function, flow);
        // Setting a constant costs no more than copying it.
        affinities.retain(|affinity| constants[affinity.source].is_none());
        affinities.sort_by(|first, second| second.frequency.total_cmp(&first.frequency));
        for affinity in affinities {
            webs.join_if_apart(affinity.source, affinity.result);
        }
        for value in function.virtual_regs() {
            webs.parents[value] = Some(webs.find_leader(value));
        }
        webs
    }

    pub fn of(&self, value: Reg) -> Web {
        Web(self.parent(value))
    }

    pub fn live_range(&self, web: Web) -> &LiveRange {
        &self.ranges[web.leader()]
    }

    fn parent(&self, value: Reg) -> Reg {
        self.parents[value].unwrap_or(value)
    }

    /// It halves the path as it goes, which keeps later searches short.
    fn find_leader(&mut self, mut value: Reg) -> Reg {
        while self.parent(value) != value {
            let grandparent = self.parent(self.parent(value));
            self.parents[value] = Some(grandparent);
            value = grandparent;
        }
        value
    }

    fn join_if_apart(&mut self, first: Reg, second: Reg) {
        let (mut large, mut small) = (self.find_leader(first), self.find_leader(second));
        if self.ranges[large].intervals.len() < self.ranges[small].intervals.len() {
            std::mem::swap(&mut large, &mut small);
        }
        if large == small || self.ranges[large].overlaps(&self.ranges[small]) {
            return;
        }
        for interval in std::mem::take(&mut self.ranges[small]).intervals {
            self.ranges[large].insert(interval);
        }
        self.parents[small] = Some(large);
    }
}

fn affinities(function: &Function, flow: &FlowAnalysis) -> Vec<Affinity> {
    let mut affinities = Vec::new();
    for &block in flow.order() {
        let data = &function.blocks[block];
        for phi in &data.phis {
            for &(from, source) in &phi.args {
                affinities.push(Affinity { frequency: function.blocks[from].frequency, source, result: phi.result });
            }
        }
        for inst in &data.insts {
            for (source, result) in inst.ties() {
                affinities.push(Affinity { frequency: data.frequency, source, result });
            }
        }
    }
    affinities
}
