//! Schedules finished code by the machine's timing rules, with the results still pending from earlier blocks.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, Function, Inst, Opcode, Reg};

use super::graph::{Graph, Set, touched};
use super::{is_barrier, permute, speculate, windows};
use crate::context::Context;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

/// The registers whose values are not ready yet, each with the cycles that it still needs.
type Pending = SmallVec<[(Reg, u32); 4]>;

/// The origin of an instruction that has moved up from another block.
pub const SPECULATED: u32 = 0;

/// How many of a block's last instructions are scheduled again for each one that might join them.
const TAIL: usize = 12;

/// What a stretch of instructions costs.
#[derive(Clone, Default)]
struct Timing {
    cycles: u32,
    stalls: u32,
    pending: Pending,
}

struct Scheduler<'a> {
    context: &'a Context<'a>,
    cfg: Cfg,
    live: Live<'a>,
    graph: Graph,
}

/// `order` is the layout.
pub fn run(context: &Context, function: &mut Function, order: &[Block]) {
    let cfg = Cfg::new(&*function);
    let live = Live::new(context, function, &cfg, Stage::AfterFrame);
    let mut scheduler = Scheduler { context, cfg, live, graph: Graph::default() };
    let mut at_start: SecondaryMap<Block, (f32, Pending)> = SecondaryMap::with_capacity(function.blocks.len());
    for (position, &block) in order.iter().enumerate() {
        // A loop of one block meets its own results, so it is scheduled again knowing them.
        let repeats = function.blocks[block].successors.contains(&block);
        for _ in 0..1 + usize::from(repeats) {
            let pending = scheduler.block(function, block, &at_start[block].1);
            let data = &function.blocks[block];
            for &next in data.successors.iter().take(2) {
                let delay =
                    if order.get(position + 1) == Some(&next) { 0 } else { context.machine.penalty.taken_branch };
                if data.edge_frequency(next) >= at_start[next].0 {
                    at_start[next] = (data.edge_frequency(next), still_pending(&pending, delay));
                }
            }
        }
    }
}

impl Scheduler<'_> {
    fn block(&mut self, function: &mut Function, block: Block, before: &Pending) -> Pending {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let mut timing = Timing { pending: before.clone(), ..Timing::default() };
        for window in windows(&mut insts) {
            timing = self.window(function, window, &timing.pending);
        }
        if timing.stalls > 0 && insts.last().is_some_and(|jump| jump.opcode == Opcode::Jump && jump.guard.is_some()) {
            let length = 1 + insts.iter().rev().skip(1).take(TAIL).take_while(|inst| !is_barrier(inst)).count();
            let mut tail = insts.split_off(insts.len() - length);
            let before = if insts.is_empty() { before.clone() } else { Pending::new() };
            timing = self.fill_stalls(function, block, &mut tail, &before).unwrap_or(timing);
            insts.append(&mut tail);
        }
        function.blocks[block].insts = insts;
        timing.pending
    }

    /// Takes instructions from the successors, the likelier first, for as long as they cost nothing.
    fn fill_stalls(
        &mut self,
        function: &mut Function,
        block: Block,
        tail: &mut Vec<Inst>,
        before: &Pending,
    ) -> Option<Timing> {
        let data = &function.blocks[block];
        let &[taken, other] = &data.successors[..] else { return None };
        let mut timing = self.window(function, &mut tail.clone(), before);
        let ways =
            if data.probability >= 0.5 { [(taken, other), (other, taken)] } else { [(other, taken), (taken, other)] };
        for (from, elsewhere) in ways {
            while timing.stalls > 0 && from != block && self.cfg.predecessors(from).len() == 1 {
                let jump = &tail[tail.len() - 1];
                let needed = self.live.at_start(elsewhere) | jump.reads().map(Reg::physical).collect::<RegSet>();
                let free = speculate::candidates(self.context, function, from, &needed).into_iter().find_map(|index| {
                    let mut trial = tail.clone();
                    trial.insert(
                        tail.len() - 1,
                        Inst { origin: SPECULATED, ..function.blocks[from].insts[index].clone() },
                    );
                    let longer = self.window(function, &mut trial, before);
                    (longer.cycles <= timing.cycles).then_some((index, trial, longer))
                });
                let Some((index, trial, longer)) = free else { break };
                let moved = function.blocks[from].insts.remove(index);
                moved.writes().for_each(|reg| self.live.add_at_start(from, reg.physical()));
                (*tail, timing) = (trial, longer);
            }
        }
        Some(timing)
    }

    fn window(&mut self, function: &Function, insts: &mut [Inst], before: &Pending) -> Timing {
        self.graph.build(self.context, function, insts);
        schedule(self.context, &self.graph, insts, before)
    }
}

fn still_pending(pending: &Pending, elapsed: u32) -> Pending {
    pending.iter().filter(|&&(_, ready)| ready > elapsed).map(|&(reg, ready)| (reg, ready - elapsed)).collect()
}

fn schedule(context: &Context, graph: &Graph, insts: &mut [Inst], before: &Pending) -> Timing {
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
    let pending = if is_call { Pending::new() } else { still_pending(&pending, now) };
    Timing { cycles: now, stalls: now - nodes.iter().map(|node| node.cycles).sum::<u32>(), pending }
}
