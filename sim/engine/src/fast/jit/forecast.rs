//! Which registers are worth passing through a join in the host's registers.

use smallvec::SmallVec;
use zsim_isa::{Machine, Place, Term, Type};

use super::emit::data_type;
use super::flow::{FlowGraph, NodeId, Target};
use crate::decode::{Binding, Decoded};
use crate::slot::{self, Slot};

/// The most registers that one join passes in the host's integer registers, and in its vector registers.
const MAX_CARRIED: [usize; 2] = [6, 12];
/// How many steps ahead of a join, and of a loop's header, a read counts as soon.
const HORIZON: [usize; 2] = [16, 400];
/// A read counts only if it is at least this likely to happen.
const LEAST_CHANCE: f64 = 0.4;

/// The registers that the busiest path from a join soon reads, each at the widest type that it reads.
pub(super) fn carried(graph: &FlowGraph, machine: &Machine, join: NodeId) -> Vec<(Slot, Type)> {
    let mut wanted: Vec<(Slot, Type)> = Vec::new();
    let mut written: Vec<Slot> = Vec::new();
    let (mut node, mut chance) = (join, 1.0);
    for _ in 0..HORIZON[usize::from(graph.nodes[join].is_header)] {
        if let Some(decoded) = &graph.nodes[node].decoded {
            for (slot, ty) in reads(decoded, machine, graph.nodes[node].step.steady_stride().is_some())
                .into_iter()
                .filter(|(slot, _)| !written.contains(slot))
            {
                match wanted.iter_mut().find(|(other, _)| *other == slot) {
                    Some((_, known)) if ty.bits() > known.bits() => *known = ty,
                    Some(_) => {}
                    None => wanted.push((slot, ty)),
                }
            }
            written.extend(results(decoded, machine));
        }
        let edges = || graph.nodes[node].outgoing().map(|edge| &graph.edges[edge]);
        let Some(busiest) = edges().max_by_key(|edge| edge.weight) else { break };
        chance *= (busiest.weight + 1) as f64 / (edges().map(|edge| edge.weight).sum::<u64>() + 1) as f64;
        match busiest.to {
            Target::Node(next) if next != join && chance >= LEAST_CHANCE => node = next,
            _ => break,
        }
    }

    // One that the path also writes would otherwise wait on its own store.
    wanted.sort_by_key(|(slot, _)| !written.contains(slot) && !slot::is_index(*slot));
    let mut room = MAX_CARRIED;
    wanted.retain(|(slot, _)| {
        let room = &mut room[usize::from(slot::is_vector(*slot))];
        room.checked_sub(1).map(|left| *room = left).is_some()
    });
    wanted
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
