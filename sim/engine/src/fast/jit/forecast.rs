//! What the translator can know about registers where paths join: which modify registers hold constants, and which
//! registers are worth passing along in host registers.

use smallvec::SmallVec;
use zsim_isa::{Action, File, Machine, Place, Term, Type, mask};

use super::flow::{FlowGraph, Node, NodeId, Target};
use crate::decode::{Binding, Decoded};
use crate::slot::{self, Slot};

/// The most registers that one join passes in the host's integer registers, and in its vector registers.
const MAX_CARRIED: [usize; 2] = [10, 12];
/// How many steps ahead of a join, and of a loop's header, a read counts as soon.
const HORIZON: [usize; 2] = [16, 400];
/// A read counts only if it is at least this likely to happen.
const LEAST_CHANCE: f64 = 0.4;

pub(super) type Constants = SmallVec<[(Slot, u32); 4]>;

/// For each node, the modify registers that hold the same constant on every path through the graph that reaches it.
/// A path from outside may bring other values, so an entry must check them.
pub(super) fn constants(graph: &FlowGraph, machine: &Machine, unit_start: u32) -> Vec<Constants> {
    let mut known: Vec<Option<Constants>> = vec![None; graph.nodes.len()];
    let is_root = |node: &Node| node.follows_call || node.step.pc == unit_start && !node.is_switch();
    let (roots, others): (Vec<NodeId>, Vec<NodeId>) =
        (0..graph.nodes.len()).partition(|&node| is_root(&graph.nodes[node]));
    roots.iter().for_each(|&root| known[root] = Some(Constants::new()));
    let mut changed = roots;
    let mut unreached = others.into_iter();
    while let Some(node) = changed.pop().or_else(|| unreached.find(|&node| known[node].is_none())) {
        let mut after = known[node].get_or_insert_default().clone();
        if let Some(decoded) = &graph.nodes[node].decoded {
            let set = constant_set_by(decoded, machine);
            after.retain(|held| !decoded.results.contains(&held.0) || Some(*held) == set);
            after.extend(set.filter(|set| decoded.instruction.guard.is_none() && !after.contains(set)));
        }
        for next in graph.successors(node) {
            let before = known[next].as_ref().map(Constants::len);
            let there = known[next].get_or_insert_with(|| after.clone());
            there.retain(|held| after.contains(held));
            if before != Some(there.len()) {
                changed.push(next);
            }
        }
    }
    known.into_iter().map(Option::unwrap_or_default).collect()
}

/// The modify register and value, if the instruction moves an immediate into one.
fn constant_set_by(decoded: &Decoded, machine: &Machine) -> Option<(Slot, u32)> {
    let form = decoded.form(machine);
    let Action::Compute(meaning) = &form.action else { return None };
    let ([node], [(Place::Operand(index), _)]) = (&meaning.nodes[..], &meaning.results[..]) else { return None };
    let register = decoded.register(usize::from(*index)).filter(|register| register.file == File::Modify)?;
    let Term::Read(place) = node.term else { return None };
    let Binding::Value(value) = decoded.binding(form, place) else { return None };
    Some((slot::of(register), (u128::from(value) & mask(node.ty.bits())) as u32))
}

/// The registers that the busiest path from a join soon reads, each at the widest type that it reads.
pub(super) fn carried(graph: &FlowGraph, machine: &Machine, join: NodeId, constants: &Constants) -> Vec<(Slot, Type)> {
    let mut wanted: Vec<(Slot, Type)> = Vec::new();
    let mut written: Vec<Slot> = Vec::new();
    let (mut node, mut chance) = (join, 1.0);
    for _ in 0..HORIZON[usize::from(graph.nodes[join].is_header)] {
        if let Some(decoded) = &graph.nodes[node].decoded {
            for (slot, ty) in reads(decoded, machine).into_iter().filter(|(slot, _)| !written.contains(slot)) {
                match wanted.iter_mut().find(|(other, _)| *other == slot) {
                    Some((_, known)) if ty.bits() > known.bits() => *known = ty,
                    Some(_) => {}
                    None => wanted.push((slot, ty)),
                }
            }
            written.extend(decoded.results.iter().filter(|slot| !written.contains(slot)).collect::<SmallVec<[_; 4]>>());
        }
        let edges = || graph.nodes[node].outgoing().map(|edge| &graph.edges[edge]);
        let Some(busiest) = edges().max_by_key(|edge| edge.weight) else { break };
        chance *= (busiest.weight + 1) as f64 / (edges().map(|edge| edge.weight).sum::<u64>() + 1) as f64;
        match busiest.to {
            Target::Node(next) if next != join && chance >= LEAST_CHANCE => node = next,
            _ => break,
        }
    }
    wanted.retain(|(slot, _)| constants.iter().all(|(constant, _)| constant != slot));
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
fn reads(decoded: &Decoded, machine: &Machine) -> SmallVec<[(Slot, Type); 6]> {
    let (form, pointer) = (decoded.form(machine), machine.model.offset());
    let mut reads = SmallVec::new();
    if let Some(guard) = decoded.instruction.guard {
        reads.push((slot::predicate(guard.predicate), Type::BOOL));
        let kept = decoded.results.iter().filter(|&&slot| !slot::is_vector(slot));
        reads.extend(kept.map(|&slot| (slot, slot::type_of(slot, machine))));
    }
    match &form.action {
        Action::Compute(meaning) => {
            for node in &meaning.nodes {
                let Term::Read(place) = node.term else { continue };
                match decoded.binding(form, place) {
                    Binding::Register(slot) | Binding::Modified(slot, _) => reads.push((slot, node.ty)),
                    Binding::Pair(low) => {
                        reads.extend([low, slot::partner(low)].map(|slot| (slot, machine.model.word())))
                    }
                    Binding::Value(_) => {}
                }
            }
        }
        Action::Load(access) | Action::Store(access) => {
            let operands = decoded.memory_operands();
            reads.extend([operands.index].into_iter().chain(operands.modify).map(|slot| (slot, pointer)));
            if matches!(form.action, Action::Store(_)) {
                reads.push((slot::of(operands.data), operands.data_type(machine, *access)));
            }
        }
        Action::Jump | Action::Call | Action::Return if decoded.number().is_none() => {
            reads.push((decoded.target_slot(), pointer));
        }
        _ => {}
    }
    reads
}
