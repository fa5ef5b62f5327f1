//! Which guest registers are worth carrying through a join in the host's registers, as block parameters.
//!
//! The others are read back from their slots. Only so many fit, so those that the busiest path soon reads are chosen.

use smallvec::SmallVec;
use zsim_isa::{Machine, Place, Term, Type};

use super::emit::data_type;
use super::flow::{EdgeTarget, FlowGraph, FlowNode, FlowNodeId};
use crate::decode::{Binding, Part, register_results};
use crate::fast::step::{PartProfile, StepKind};
use crate::slot::{self, Slot};

/// The most registers that one join passes in the host's integer registers, and in its vector registers.
const MAX_INTEGERS: usize = 6;
const MAX_VECTORS: usize = 12;
/// How many steps ahead of a join, and of a loop's header, a read counts as soon.
const HORIZON: usize = 16;
const LOOP_HORIZON: usize = 400;
/// A read counts only if it is at least this likely to happen.
const LEAST_CHANCE: f64 = 0.4;

/// The registers that the busiest path from a join soon reads, each at the widest type that it reads.
pub(super) fn registers(graph: &FlowGraph, machine: &Machine, join: FlowNodeId) -> Vec<(Slot, Type)> {
    let mut wanted: Vec<(Slot, Type)> = Vec::new();
    let mut written: Vec<Slot> = Vec::new();
    for node in busiest_path(graph, join) {
        let (reads, results) = uses(node, machine);
        for (slot, ty) in reads {
            if written.contains(&slot) {
                continue;
            }
            match wanted.iter_mut().find(|(other, _)| *other == slot) {
                Some((_, known)) if ty.bits() > known.bits() => *known = ty,
                Some(_) => {}
                None => wanted.push((slot, ty)),
            }
        }
        for slot in results {
            if !written.contains(&slot) {
                written.push(slot);
            }
        }
    }

    // Those that the path also writes come first, since each would otherwise wait on its own store.
    wanted.sort_by_key(|(slot, _)| !written.contains(slot) && !slot::is_index(*slot));
    let (mut integers, mut vectors) = (0, 0);
    let mut carried = Vec::new();
    for (slot, ty) in wanted {
        let (count, most) =
            if slot::is_vector(slot) { (&mut vectors, MAX_VECTORS) } else { (&mut integers, MAX_INTEGERS) };
        if *count < most {
            *count += 1;
            carried.push((slot, ty));
        }
    }
    carried
}

/// The nodes from a join on along the busiest edges, for as long as they are near and likely to be reached.
fn busiest_path(graph: &FlowGraph, join: FlowNodeId) -> Vec<&FlowNode> {
    let horizon = if graph.nodes[join].is_header { LOOP_HORIZON } else { HORIZON };
    let mut path = Vec::new();
    let (mut node, mut chance) = (&graph.nodes[join], 1.0);
    while path.len() < horizon {
        path.push(node);
        let edges = || node.outgoing().map(|edge| &graph.edges[edge]);
        let Some(busiest) = edges().max_by_key(|edge| edge.weight) else { break };
        chance *= (busiest.weight + 1) as f64 / (edges().map(|edge| edge.weight).sum::<u64>() + 1) as f64;
        match busiest.to {
            EdgeTarget::Node(next) if next != join && chance >= LEAST_CHANCE => node = &graph.nodes[next],
            _ => break,
        }
    }
    path
}

type Reads = SmallVec<[(Slot, Type); 6]>;
type Results = SmallVec<[Slot; 4]>;

/// What a node reads and writes.
fn uses(node: &FlowNode, machine: &Machine) -> (Reads, Results) {
    let (mut read, mut written) = (Reads::new(), Results::new());
    if let StepKind::LoopEnd(_) = node.step.kind {
        let counter = slot::loop_count(node.loops.len() as u32 - 1);
        read.push((counter, machine.model.word()));
        written.push(counter);
    }
    for (part, profile) in node.decoded.iter().flat_map(|decoded| &decoded.parts).zip(&node.profiles) {
        read.extend(reads(part, machine, profile));
        written.extend(results(part, machine));
    }
    (read, written)
}

/// The registers whose values an instruction uses, and the types at which it does.
fn reads(part: &Part, machine: &Machine, profile: &PartProfile) -> Reads {
    let form = part.form(machine);
    let mut reads = SmallVec::new();
    if let Some(guard) = part.instruction.guard {
        reads.push((slot::predicate(guard.predicate), Type::BOOL));
        let kept = results(part, machine).into_iter().filter(|&slot| !slot::is_vector(slot));
        reads.extend(kept.map(|slot| (slot, slot::type_of(slot, machine))));
    }
    let access = form.effects.access.as_ref();
    let strides = access.map(|access| part.stride_slots(form, access)).unwrap_or_default();
    let is_assumed =
        |slot| strides.iter().position(|&it| it == slot).and_then(|it| profile.steady_stride(it)).is_some();
    for node in &form.meaning.nodes {
        let Term::Read(place @ (Place::Operand(_) | Place::Register(_))) = node.term else { continue };
        let ty = match access {
            Some(access) if place == Place::Operand(access.data) => data_type(part, machine, access),
            _ => node.ty,
        };
        match part.binding(form, place) {
            Binding::Register(slot) if is_assumed(slot) => {}
            Binding::Register(slot) | Binding::Modified(slot, ..) => reads.push((slot, ty)),
            Binding::Pair(low) => reads.extend([low, slot::partner(low)].map(|slot| (slot, machine.model.word()))),
            Binding::Value(_) => {}
        }
    }
    reads
}

/// The registers that an instruction writes, but for the updates of an access.
fn results(part: &Part, machine: &Machine) -> Results {
    let form = part.form(machine);
    let mut slots = SmallVec::new();
    for (place, _) in register_results(&form.meaning) {
        if form.latency_of(place).is_some() {
            match part.binding(form, place) {
                Binding::Register(slot) | Binding::Modified(slot, ..) => slots.push(slot),
                Binding::Pair(low) => slots.extend([low, slot::partner(low)]),
                Binding::Value(_) => {}
            }
        }
    }
    slots
}
