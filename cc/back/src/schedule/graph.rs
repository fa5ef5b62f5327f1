//! Which instructions of a window must come before which.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::{AccessTypes, Dependence, Linkage};
use zsim_isa::{RegisterUse, Scoreboard, Stall, Timing};
use zsim_mir::{Function, Inst, Memory, Object, Opcode, Reg, SlotRole};

use super::is_barrier;
use crate::context::Context;
use crate::timing::uses_alone;

/// A set of the window's instructions.
pub type Set = u128;

pub struct Node {
    /// The instructions that must come first.
    pub after: Set,
    /// Those of them whose results it waits for, each with that result's latency.
    waits: SmallVec<[(u8, u32); 3]>,
    timing: Timing<Reg>,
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
        let latency = context.form_of(function, inst).map_or(0, |form| context.machine.form(form).latency);
        Node { after: 0, waits: SmallVec::new(), timing, cycles, latency, height: 0 }
    }

    /// The cycles that it would wait for results if it came next.
    pub fn wait(&self, scoreboard: &Scoreboard<Reg>) -> u32 {
        scoreboard.wait(&self.timing)
    }

    /// Lets it come next, and gives the cycles that it waits.
    pub fn issue(&self, scoreboard: &mut Scoreboard<Reg>) -> u32 {
        if self.cycles > 0 {
            return scoreboard.issue(&self.timing).get(Stall::Data);
        }
        let wait = self.wait(scoreboard);
        scoreboard.advance(wait);
        wait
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
            for &RegisterUse { register, latency: written, .. } in &node.timing.uses {
                let history = self.histories.entry(register).or_default();
                if let Some(writer) = history.writer.filter(|&(writer, _)| usize::from(writer) != index) {
                    node.after |= 1 << writer.0;
                    node.waits.push(writer);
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
                node.after |= ordered | if may_fault { 0 } else { loads | stores };
                ordered = own;
            }
            if let Some(memory) = inst.memory() {
                let is_store = matches!(inst.opcode, Opcode::Store(_));
                let earlier = crate::regset::ones(stores | if is_store { loads } else { 0 });
                let overlaps = |&other: &usize| match (
                    insts[other].memory(),
                    Dependence::of(stores >> other & 1 == 1, is_store),
                ) {
                    (Some(other), Some(dependence)) => may_depend(context, function, other, memory, dependence),
                    _ => false,
                };
                node.after |= earlier.filter(overlaps).fold(ordered & !own, |set, other| set | 1 << other);
                *(if is_store { &mut stores } else { &mut loads }) |= own;
            }
            if is_barrier(inst) {
                node.after = own - 1;
            }
            self.nodes.push(node);
        }
        self.measure_heights();
    }

    fn measure_heights(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.height = node.latency);
        for index in (0..self.nodes.len()).rev() {
            let (earlier, [node, ..]) = self.nodes.split_at_mut(index) else { continue };
            for other in crate::regset::ones(node.after) {
                earlier[other].height = earlier[other].height.max(node.height + earlier[other].cycles);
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

fn may_depend(context: &Context, function: &Function, first: &Memory, second: &Memory, dependence: Dependence) -> bool {
    let is_private = |object: Object| match object {
        Object::Slot(slot) => function.slots[slot].role == SlotRole::Spill,
        other => other == Object::ReadOnly,
    };
    let is_final =
        |symbol| context.module.is_emitted(symbol) && context.module.symbols[symbol].linkage != Linkage::Weak;
    let are_apart = match (first.object, second.object) {
        (left, right) if left == right => false,
        // A symbol that is defined elsewhere may be another name for any other.
        (Object::Symbol(left), Object::Symbol(right)) => is_final(left) && is_final(right),
        (Object::Unknown, other) | (other, Object::Unknown) => is_private(other),
        _ => true,
    };
    let ends_before =
        |low: &Memory, high: &Memory| i64::from(low.offset) + i64::from(low.access.bytes) <= i64::from(high.offset);
    let same_base = first.base.is_some() && first.base == second.base;
    if same_base {
        return !ends_before(first, second) && !ends_before(second, first);
    }
    let types = |memory: &Memory| AccessTypes::of(memory.class, memory.member);
    !are_apart && first.access.space == second.access.space && dependence.exists_between(types(first), types(second))
}
