//! Schedules finished code by the machine's timing rules, with the results still pending from earlier blocks.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_mir::{Block, Function, Inst, Opcode, Reg};

use super::graph::{Graph, Set, touched};
use super::{permute, windows};
use crate::context::Context;

/// The registers whose values are not ready yet, each with the cycles that it still needs.
type Pending = SmallVec<[(Reg, u32); 4]>;

/// `order` is the layout.
pub fn run(context: &Context, function: &mut Function, order: &[Block]) {
    let mut at_start: SecondaryMap<Block, (f32, Pending)> = SecondaryMap::with_capacity(function.blocks.len());
    let mut graph = Graph::default();
    for (position, &block) in order.iter().enumerate() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        // A loop of one block meets its own results, so it is scheduled again knowing them.
        let repeats = function.blocks[block].successors.contains(&block);
        for _ in 0..1 + usize::from(repeats) {
            let mut pending = at_start[block].1.clone();
            for window in windows(&mut insts) {
                graph.build(context, function, window);
                pending = schedule(context, &graph, window, &pending);
            }
            let data = &function.blocks[block];
            for &next in data.successors.iter().take(2) {
                let delay =
                    if order.get(position + 1) == Some(&next) { 0 } else { context.machine.penalty.taken_branch };
                if data.edge_frequency(next) >= at_start[next].0 {
                    at_start[next] = (data.edge_frequency(next), still_pending(&pending, delay));
                }
            }
        }
        function.blocks[block].insts = insts;
    }
}

fn still_pending(pending: &Pending, elapsed: u32) -> Pending {
    pending.iter().filter(|&&(_, ready)| ready > elapsed).map(|&(reg, ready)| (reg, ready - elapsed)).collect()
}

fn schedule(context: &Context, graph: &Graph, insts: &mut [Inst], before: &Pending) -> Pending {
    let nodes = &graph.nodes;
    let inherited = |inst: &Inst| {
        let registers = if before.is_empty() { SmallVec::new() } else { touched(context, inst, 0) };
        before
            .iter()
            .filter(|(reg, _)| registers.iter().any(|(other, _)| other == reg))
            .map(|&(_, ready)| ready)
            .max()
            .unwrap_or(0)
    };
    let earliest: SmallVec<[u32; 32]> = insts.iter().map(inherited).collect();
    // When each instruction's latency starts to run.
    let mut goes = SmallVec::<[u32; 32]>::from_elem(0, nodes.len());
    let mut order = SmallVec::<[usize; 32]>::new();
    let (mut done, mut now): (Set, u32) = (0, 0);
    loop {
        let start = |index: usize| {
            nodes[index]
                .waits
                .iter()
                .map(|&(other, latency)| goes[usize::from(other)] + latency)
                .fold(now.max(earliest[index]), u32::max)
        };
        let best =
            graph.candidates(done).map(|index| (start(index), std::cmp::Reverse(nodes[index].height), index)).min();
        let Some((start, _, index)) = best else { break };
        let occupancy = context.occupancy(&insts[index]).min(nodes[index].cycles);
        goes[index] = start + nodes[index].cycles - occupancy;
        now = start + nodes[index].cycles;
        done |= 1 << index;
        order.push(index);
    }
    let mut pending = before.clone();
    for &index in order.iter().filter(|&&index| goes[index] + nodes[index].latency > now) {
        let results = touched(context, &insts[index], nodes[index].latency).into_iter();
        pending.extend(results.filter_map(|(reg, latency)| Some((reg, goes[index] + latency?))));
    }
    let is_call = insts.last().is_some_and(|inst| inst.opcode == Opcode::Call);
    permute(insts, &mut order);
    if is_call { Pending::new() } else { still_pending(&pending, now) }
}
