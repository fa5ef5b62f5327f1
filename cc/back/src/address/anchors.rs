//! Chooses the accesses that advance pointers, on a machine whose other accesses can use offsets.
//!
//! A pointer *walks* if a loop keeps adding to it. Of the accesses through each value that it takes, one is the
//! *anchor*: the index register moves to that one's address, so that a pre- or post-increment does the addition.

use cranelift_entity::SecondaryMap;
use zsim_isa::File;
use zsim_mir::{Addressing, Function, Memory, Reg, Role};

use crate::context::Context;
use crate::flow::FlowAnalysis;

/// For each walking pointer of the virtual code, its anchor's offset.
#[derive(Default)]
pub struct Anchors(SecondaryMap<Reg, Option<i32>>);

/// An access that runs less often than this, for each time that its pointer is defined, is no anchor.
const LEAST_SHARE: f32 = 0.45;

/// A value that a phi or an addition makes from others.
#[derive(Clone, Default)]
struct Derivation {
    sources: Vec<Reg>,
    frequency: f32,
}

impl Anchors {
    /// The function is in SSA form.
    pub fn choose(context: &Context, function: &Function, flow: &FlowAnalysis) -> Anchors {
        let mut anchors = Anchors::default();
        let modes = &context.skeleton.modes;
        if flow.loops.is_empty() || !context.optimises() || !modes.any_has(Addressing::Offset) {
            return anchors;
        }
        let derivations = derivations(context, function, flow);
        let walks = in_cycles(function, &derivations);
        let has_post_increment = modes.any_has(Addressing::PostIncrement);

        let mut best: SecondaryMap<Reg, f32> = SecondaryMap::new();
        for data in flow.order().iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().filter(|inst| inst.has_linear_address()) {
                let Some(&Memory { base: Some(base), offset, .. }) = inst.memory() else { continue };
                if !walks[base] || data.frequency < LEAST_SHARE * derivations[base].frequency {
                    continue;
                }
                // At offset 0, a post-increment needs no correction before the loop or after it.
                let merit = data.frequency.min(derivations[base].frequency)
                    * if offset == 0 && has_post_increment { 1.05 } else { 1.0 };
                // With only pre-increment, the last access leaves the register nearest to the pointer's next value.
                if merit > best[base] || merit == best[base] && !has_post_increment {
                    (best[base], anchors.0[base]) = (merit, Some(offset));
                }
            }
        }
        anchors
    }

    pub fn includes(&self, memory: &Memory) -> bool {
        memory.base.is_some_and(|base| self.0[base] == Some(memory.offset))
    }
}

fn derivations(context: &Context, function: &Function, flow: &FlowAnalysis) -> SecondaryMap<Reg, Derivation> {
    let mut derivations: SecondaryMap<Reg, Derivation> = SecondaryMap::new();
    for &block in flow.order().iter().filter(|&&block| flow.loops.depth(block) > 0) {
        let data = &function.blocks[block];
        for phi in data.phis.iter().filter(|phi| function.file(phi.result) == File::Index) {
            let sources = phi.args.iter().map(|&(_, arg)| arg).collect();
            derivations[phi.result] = Derivation { sources, frequency: data.frequency };
        }
        for inst in &data.insts {
            if matches!(context.role(inst), Some(Role::AddConstant(File::Index) | Role::AddModify)) {
                for (old, new) in inst.ties() {
                    derivations[new] = Derivation { sources: vec![old], frequency: data.frequency };
                }
            }
        }
    }
    derivations
}

/// The values on a cycle of derivations, or between two cycles: what is left once the loose ends have been pruned.
fn in_cycles(function: &Function, derivations: &SecondaryMap<Reg, Derivation>) -> SecondaryMap<Reg, bool> {
    let edges = || derivations.iter().flat_map(|(to, made)| made.sources.iter().map(move |&from| (from, to)));
    let mut remains = function.reg_table(true);
    prune_sources(function, edges(), &mut remains);
    prune_sources(function, edges().map(|(from, to)| (to, from)), &mut remains);
    remains
}

/// Strikes off each value that no edge leads to, with its own edges, until there is none.
fn prune_sources(function: &Function, edges: impl Iterator<Item = (Reg, Reg)>, remains: &mut SecondaryMap<Reg, bool>) {
    let mut arrivals = function.reg_table(0_u32);
    let mut onward: SecondaryMap<Reg, Vec<Reg>> = SecondaryMap::new();
    for (from, to) in edges {
        arrivals[to] += 1;
        onward[from].push(to);
    }
    let mut pending: Vec<Reg> = function.virtual_regs().filter(|&reg| arrivals[reg] == 0).collect();
    while let Some(reg) = pending.pop() {
        remains[reg] = false;
        for &next in &onward[reg] {
            arrivals[next] -= 1;
            if arrivals[next] == 0 {
                pending.push(next);
            }
        }
    }
}
