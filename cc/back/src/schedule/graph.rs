//! Which instructions of a window must come before which.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::Dependence;
use zsim_isa::{RegisterUse, Timing};
use zsim_mir::{Function, Inst, Opcode, Reg};

use super::aliasing::may_depend;
use super::is_barrier;
use crate::context::Context;
use crate::timing::uses_alone;

/// A set of the window's instructions.
pub type Set = u128;

pub struct Node {
    /// The instructions that must come first.
    pub after: Set,
    /// Those of them that cannot be in its bundle.
    pub apart_from: Set,
    /// Those of them whose results it waits for, each with the cycles that this takes.
    waits: SmallVec<[(u8, u32); 3]>,
    pub timing: Timing<Reg>,
    /// The slots that take it, or 0 if it issues alone.
    pub slots: u8,
    /// What it takes if it need not wait: nothing, unless it becomes one machine instruction.
    pub cycles: u32,
    /// Its class's latency, which ranks even a store or a jump beside the arithmetic around it.
    latency: u32,
    /// The cycles from its start to the end of the longest chain that depends on it.
    pub height: u32,
}

#[derive(Clone, Copy, Default)]
struct History {
    writer: Option<(u8, u32)>,
    readers: Set,
}

/// Keeps its storage from one window to the next.
#[derive(Default)]
pub struct DependenceGraph {
    pub nodes: Vec<Node>,
    histories: FxHashMap<Reg, History>,
}

impl Node {
    fn new(context: &Context, function: &Function, inst: &Inst, bank: u32) -> Node {
        let (cycles, timing) = match context.timing(function, inst, bank) {
            Some(timing) => (timing.cycles(), timing),
            None => (0, uses_alone(inst)),
        };
        let form = context.form_of(function, inst).map(|form| context.machine.form(form));
        let latency = form.map_or(0, |form| form.latency);
        let slots = form.filter(|_| context.has_bundles()).map_or(0, |form| form.slots);
        Node { after: 0, apart_from: 0, waits: SmallVec::new(), timing, slots, cycles, latency, height: 0 }
    }
}

impl DependenceGraph {
    /// `bank` is current throughout the window.
    pub fn build(&mut self, context: &Context, function: &Function, insts: &[Inst], bank: u32) {
        self.nodes.clear();
        self.histories.clear();
        let stack_pointer = Reg::from(context.convention.stack_pointer);
        let (mut loads, mut stores, mut ordered): (Set, Set, Set) = (0, 0, 0);
        for (index, inst) in insts.iter().enumerate() {
            let mut node = Node::new(context, function, inst, bank);
            let own: Set = 1 << index;
            for &RegisterUse { register, latency: written, late } in &node.timing.uses {
                let history = self.histories.entry(register).or_default();
                if let Some(writer) = history.writer.filter(|&(writer, _)| usize::from(writer) != index) {
                    node.apart_from |= 1 << writer.0;
                    node.waits.push((writer.0, writer.1.saturating_sub(late)));
                }
                match written {
                    Some(latency) => {
                        node.after |= history.readers & !own;
                        *history = History { writer: Some((index as u8, latency)), readers: 0 };
                    }
                    None => history.readers |= own,
                }
            }
            // Stack memory is live only above `sp`, and volatile accesses and faults keep their order.
            let moves_stack = inst.writes().any(|reg| reg == stack_pointer);
            let may_fault = matches!(inst.opcode, Opcode::Form(form) if context.forms.facts(form).may_fault);
            let is_ordered = moves_stack || may_fault || inst.memory().is_some_and(|memory| memory.volatile);
            if is_ordered {
                node.apart_from |= ordered | if may_fault { 0 } else { loads | stores };
                ordered = own;
            }
            if let Some(memory) = inst.memory() {
                let is_store = matches!(inst.opcode, Opcode::Store(_));
                let earlier = crate::regset::ones(stores | if is_store { loads } else { 0 });
                let overlaps = |&other: &usize| match (
                    insts[other].memory(),
                    Dependence::of(stores >> other & 1 == 1, is_store),
                ) {
                    (Some(other), Some(dependence)) => may_depend(context, function, (other, memory), dependence),
                    _ => false,
                };
                let overlapping: Set = earlier.filter(overlaps).fold(0, |set, other| set | 1 << other);
                node.after |= overlapping;
                // A bundle's loads come before its stores.
                node.apart_from |= (overlapping & stores) | (ordered & !own);
                *(if is_store { &mut stores } else { &mut loads }) |= own;
            }
            node.after |= node.apart_from;
            if is_barrier(inst) {
                node.after = own - 1;
                if node.slots != 0 {
                    node.apart_from = self.apart_from_barrier(context, function, &insts[..index], inst);
                }
            }
            self.nodes.push(node);
        }
        self.measure_heights();
    }

    /// A jump, call or return can share a bundle with what sets its arguments or results, since those are read later.
    fn apart_from_barrier(&self, context: &Context, function: &Function, earlier: &[Inst], barrier: &Inst) -> Set {
        let Some(form) = context.form_of(function, barrier) else { return Set::MAX };
        let own = context.timing_as(form, barrier, 0);
        // A jump to a lone return is written as a return.
        let link = (barrier.opcode == Opcode::Jump).then(|| Reg::from(context.convention.link));
        let is_named = |reg: Reg| Some(reg) == link || own.uses.iter().any(|used| used.register == reg);
        // While a callee runs, a debugger finds the caller's frame as it was at the start of the call's bundle.
        let only_sets_arguments = |inst: &Inst| {
            !matches!(inst.opcode, Opcode::Store(_)) && inst.writes().all(|reg| barrier.reads().any(|read| read == reg))
        };

        let mut apart = 0;
        for (index, (node, inst)) in self.nodes.iter().zip(earlier).enumerate() {
            if node.timing.written().any(is_named) || barrier.opcode == Opcode::Call && !only_sets_arguments(inst) {
                apart |= 1 << index;
            }
        }
        apart
    }

    fn measure_heights(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.height = node.latency);
        for index in (0..self.nodes.len()).rev() {
            let (earlier, [node, ..]) = self.nodes.split_at_mut(index) else { continue };
            for other in crate::regset::ones(node.after) {
                let may_share = node.slots != 0 && earlier[other].slots != 0 && node.apart_from >> other & 1 == 0;
                let gap = if may_share { 0 } else { earlier[other].cycles };
                earlier[other].height = earlier[other].height.max(node.height + gap);
            }
            for &(other, latency) in &node.waits {
                let other = &mut earlier[usize::from(other)];
                other.height = other.height.max(node.height + latency);
            }
        }
    }

    /// The instructions outside `done` that wait for nothing else.
    pub fn candidates(&self, done: Set) -> impl Iterator<Item = usize> {
        let remaining = !done & ((1 << self.nodes.len()) - 1);
        crate::regset::ones(remaining).filter(move |&index| self.nodes[index].after & remaining == 0)
    }
}
