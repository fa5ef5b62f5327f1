//! Schedules finished code by the machine's timing rules, with the results still pending from earlier blocks.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_isa::Scoreboard;
use zsim_mir::{Block, Function, Inst, Opcode, Reg};

use super::graph::{DependenceGraph, Set};
use super::issue::Issuer;
use super::{is_barrier, permute, set_up, speculate, windows};
use crate::context::Context;
use crate::hardware_loops;
use crate::live::{Live, Stage};
use crate::pipeliner::PipelinedLoop;
use crate::regset::RegSet;
use crate::timing::bank_after;

/// The results that are still in flight.
type Pending = Scoreboard<Reg>;

/// The origin of an instruction that has moved up from another block.
pub const SPECULATED: u32 = 0;

/// How many of a block's last instructions are scheduled again for each one that might join them.
const TAIL: usize = 12;

struct Scheduler<'a> {
    context: &'a Context<'a>,
    cfg: Cfg,
    live: Live<'a>,
    graph: DependenceGraph,
    /// The kernels of pipelined loops, which are left as they are.
    is_kernel: SecondaryMap<Block, bool>,
}

/// `order` is the layout.
pub fn run(context: &Context, function: &mut Function, order: &[Block], pipelined: &[PipelinedLoop]) {
    let mut is_kernel = SecondaryMap::new();
    for &block in pipelined.iter().flat_map(|pipelined| &pipelined.kernels) {
        is_kernel[block] = true;
    }
    let cfg = Cfg::new(&*function);
    let mut live = Live::new(context, function, &cfg, Stage::AfterFrame);
    if context.has_bundles() && !context.prefers_size() {
        for own in hardware_loops::find(function).loops.values().rev() {
            if cfg.predecessors(own.header).len() == 2 && !is_kernel[own.header] && !is_kernel[own.latch] {
                set_up::move_to_latch(context, function, &mut live, own);
            }
        }
    }
    let mut scheduler = Scheduler { context, cfg, live, graph: DependenceGraph::default(), is_kernel };
    let mut at_start: SecondaryMap<Block, (f32, Pending)> = SecondaryMap::with_capacity(function.blocks.len());
    for (position, &block) in order.iter().enumerate() {
        // A loop of one block meets its own results, so it is scheduled again knowing them.
        let repeats = function.blocks[block].successors.contains(&block);
        for _ in 0..1 + usize::from(repeats) {
            let pending = scheduler.block(function, block, &at_start[block].1);
            let data = &function.blocks[block];
            for &next in data.successors.iter().take(2) {
                if data.edge_frequency(next) >= at_start[next].0 {
                    let mut arriving = pending.clone();
                    if order.get(position + 1) != Some(&next) {
                        arriving.advance(context.taken_penalty(data.terminator()));
                    }
                    at_start[next] = (data.edge_frequency(next), arriving);
                }
            }
        }
    }
}

impl Scheduler<'_> {
    fn block(&mut self, function: &mut Function, block: Block, before: &Pending) -> Pending {
        if self.is_kernel[block] {
            let mut pending = before.clone();
            for timing in self.context.bundle_timings(function, &function.blocks[block].insts) {
                pending.issue(&timing);
            }
            return pending;
        }

        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let mut cost = Issuer::new(before.clone());
        let mut bank = 0;
        for window in windows(&mut insts) {
            cost = self.window(function, window, bank, &cost.pending);
            bank = bank_after(&window[window.len() - 1], bank);
        }
        if self.may_have_room(&cost) && insts.last().is_some_and(Inst::is_conditional_jump) {
            let mut length = 1 + insts.iter().rev().skip(1).take(TAIL).take_while(|inst| !is_barrier(inst)).count();
            while insts[insts.len() - length].joins_bundle {
                length += 1;
            }
            let mut tail = insts.split_off(insts.len() - length);
            let before = if insts.is_empty() { before.clone() } else { Pending::default() };
            cost = self.fill_stalls(function, block, &mut tail, &before).unwrap_or(cost);
            insts.append(&mut tail);
        }
        function.blocks[block].insts = insts;
        cost.pending
    }

    fn may_have_room(&self, cost: &Issuer) -> bool {
        cost.stalls > 0 || self.context.has_bundles()
    }

    /// Takes instructions from the successors, the likelier first, for as long as they cost nothing.
    fn fill_stalls(
        &mut self,
        function: &mut Function,
        block: Block,
        tail: &mut Vec<Inst>,
        before: &Pending,
    ) -> Option<Issuer> {
        let data = &function.blocks[block];
        let &[taken, other] = &data.successors[..] else { return None };
        // The successors of a decrement-and-branch may read its result.
        if tail.last()?.writes().next().is_some() {
            return None;
        }
        let mut cost = self.window(function, &mut tail.clone(), 0, before);
        let ways =
            if data.probability >= 0.5 { [(taken, other), (other, taken)] } else { [(other, taken), (taken, other)] };
        for (from, elsewhere) in ways {
            let can_give = from != block && self.cfg.predecessors(from).len() == 1 && !self.is_kernel[from];
            while can_give && self.may_have_room(&cost) && tail.len() < 2 * TAIL {
                let jump = &tail[tail.len() - 1];
                let needed = self.live.at_start(elsewhere) | jump.reads().map(Reg::physical).collect::<RegSet>();
                let candidates = speculate::candidates(self.context, function, &function.blocks[from].insts, &needed);
                let free = candidates.into_iter().find_map(|index| {
                    let mut trial = tail.clone();
                    trial.insert(
                        tail.len() - 1,
                        Inst { origin: SPECULATED, ..function.blocks[from].insts[index].clone() },
                    );
                    let longer = self.window(function, &mut trial, 0, before);
                    (longer.cycles <= cost.cycles).then_some((index, trial, longer))
                });
                let Some((index, trial, longer)) = free else { break };
                let moved = function.blocks[from].insts.remove(index);
                function.blocks[from].insts[index].joins_bundle &= moved.joins_bundle;
                moved.writes().for_each(|reg| self.live.add_at_start(from, reg.physical()));
                (*tail, cost) = (trial, longer);
            }
        }
        Some(cost)
    }

    fn window(&mut self, function: &Function, insts: &mut [Inst], bank: u32, before: &Pending) -> Issuer {
        schedule_window(self.context, function, &mut self.graph, insts, bank, before)
    }
}

/// Orders one window by list scheduling: of the instructions that can start soonest, the one on the longest chain is
/// next. Each joins the bundle before it if it can.
pub fn schedule_window(
    context: &Context,
    function: &Function,
    graph: &mut DependenceGraph,
    insts: &mut [Inst],
    bank: u32,
    before: &Pending,
) -> Issuer {
    graph.build(context, function, insts, bank);
    let (nodes, machine) = (&graph.nodes, context.machine);
    let mut issuer = Issuer::new(before.clone());
    let mut order = SmallVec::<[usize; 32]>::new();
    let mut done: Set = 0;
    let rank = |index: usize, issuer: &Issuer| (issuer.delay(machine, &nodes[index]), Reverse(nodes[index].height));
    while let Some(index) = graph.candidates(done).min_by_key(|&index| rank(index, &issuer)) {
        insts[index].joins_bundle = issuer.issue(machine, index, &nodes[index]);
        done |= 1 << index;
        order.push(index);
    }

    // A callee takes long enough for every result to arrive.
    if insts.last().is_some_and(|inst| inst.opcode == Opcode::Call) {
        issuer.pending = Pending::default();
    }
    permute(insts, &mut order);
    issuer
}
