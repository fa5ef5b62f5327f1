//! Which guest registers are worth carrying through a join in the host's registers, as block parameters.
//!
//! The others are read back from their slots. Only so many fit, so those that the busiest path soon reads are chosen.

use smallvec::SmallVec;
use zsim_isa::{Machine, Place, Term, Type};

use super::emit::data_type;
use super::flow::{EdgeTarget, FlowGraph, FlowNode, FlowNodeId};
use crate::decode::{Binding, Decoded};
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
        let Some(decoded) = &node.decoded else { continue };
        for (slot, ty) in reads(decoded, machine, node.step.steady_stride().is_some()) {
            if written.contains(&slot) {
                continue;
            }
            match wanted.iter_mut().find(|(other, _)| *other == slot) {
                Some((_, known)) if ty.bits() > known.bits() => *known = ty,
                Some(_) => {}
                None => wanted.push((slot, ty)),
            }
        }
        for slot in results(decoded, machine) {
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

/// The registers whose values an instruction uses, and the types at which it does.
fn reads(decoded: &Decoded, machine: &Machine, has_steady_stride: bool) -> SmallVec<[(Slot, Type); 6]> {
    let form = decoded.form(machine);
    let mut reads = SmallVec::new();
    if let Some(guard) = decoded.instruction.guard {
        reads.push((slot::predicate(guard.predicate), Type::BOOL));
        let kept = results(decoded, machine).into_iter().filter(|&slot| !slot::is_vector(slot));
        reads.extend(kept.map(|slot| (slot, slot::type_of(slot, machine))));
    }
    let access = form.effects.access.as_ref();
    let stride = access.and_then(|access| decoded.base_and_stride(access)).map(|(_, stride)| stride);
    for node in &form.meaning.nodes {
        let Term::Read(place @ (Place::Operand(_) | Place::Register(_))) = node.term else { continue };
        let ty = match access {
            Some(access) if place == Place::Operand(access.data) => data_type(decoded, machine, access),
            _ => node.ty,
        };
        match decoded.binding(form, place) {
            Binding::Register(slot) if has_steady_stride && Some(slot) == stride => {}
            Binding::Register(slot) | Binding::Modified(slot, ..) => reads.push((slot, ty)),
            Binding::Pair(low) => reads.extend([low, slot::partner(low)].map(|slot| (slot, machine.model.word()))),
            Binding::Value(_) => {}
        }
    }
    reads
}

/// The registers that an instruction writes, but for the updates of an access.
fn results(decoded: &Decoded, machine: &Machine) -> SmallVec<[Slot; 4]> {
    let form = decoded.form(machine);
    let mut slots = SmallVec::new();
    for &(place, _) in &form.meaning.results {
        if matches!(place, Place::Operand(_) | Place::Register(_)) && form.latency_of(place).is_some() {
            match decoded.binding(form, place) {
                Binding::Register(slot) | Binding::Modified(slot, ..) => slots.push(slot),
                Binding::Pair(low) => slots.extend([low, slot::partner(low)]),
                Binding::Value(_) => {}
            }
        }
    }
    slots
}
