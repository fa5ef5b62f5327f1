//! Schedules finished code by the machine's timing rules, with the results still pending from earlier blocks.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_isa::Scoreboard;
use zsim_mir::{Block, Function, Inst, Opcode, Reg};

use super::graph::{DependenceGraph, Set};
use super::{is_barrier, permute, speculate, windows};
use crate::context::Context;
use crate::live::{Live, Stage};
use crate::regset::RegSet;
use crate::timing::bank_after;

/// The results that are still in flight.
type Pending = Scoreboard<Reg>;

/// The origin of an instruction that has moved up from another block.
pub const SPECULATED: u32 = 0;

/// How many of a block's last instructions are scheduled again for each one that might join them.
const TAIL: usize = 12;

/// What a stretch of instructions costs.
#[derive(Clone, Default)]
struct Cost {
    cycles: u32,
    stalls: u32,
    pending: Pending,
}

struct Scheduler<'a> {
    context: &'a Context<'a>,
    cfg: Cfg,
    live: Live<'a>,
    graph: DependenceGraph,
}

/// `order` is the layout.
pub fn run(context: &Context, function: &mut Function, order: &[Block]) {
    let cfg = Cfg::new(&*function);
    let live = Live::new(context, function, &cfg, Stage::AfterFrame);
    let mut scheduler = Scheduler { context, cfg, live, graph: DependenceGraph::default() };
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
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let mut cost = Cost { pending: before.clone(), ..Cost::default() };
        let mut bank = 0;
        for window in windows(&mut insts) {
            cost = self.window(function, window, bank, &cost.pending);
            bank = bank_after(&window[window.len() - 1], bank);
        }
        if cost.stalls > 0 && insts.last().is_some_and(Inst::is_conditional_jump) {
            let length = 1 + insts.iter().rev().skip(1).take(TAIL).take_while(|inst| !is_barrier(inst)).count();
            let mut tail = insts.split_off(insts.len() - length);
            let before = if insts.is_empty() { before.clone() } else { Pending::default() };
            cost = self.fill_stalls(function, block, &mut tail, &before).unwrap_or(cost);
            insts.append(&mut tail);
        }
        function.blocks[block].insts = insts;
        cost.pending
    }

    /// Takes instructions from the successors, the likelier first, for as long as they cost nothing.
    fn fill_stalls(
        &mut self,
        function: &mut Function,
        block: Block,
        tail: &mut Vec<Inst>,
        before: &Pending,
    ) -> Option<Cost> {
        let data = &function.blocks[block];
        let &[taken, other] = &data.successors[..] else { return None };
        let mut cost = self.window(function, &mut tail.clone(), 0, before);
        let ways =
            if data.probability >= 0.5 { [(taken, other), (other, taken)] } else { [(other, taken), (taken, other)] };
        for (from, elsewhere) in ways {
            while cost.stalls > 0 && from != block && self.cfg.predecessors(from).len() == 1 {
                let jump = &tail[tail.len() - 1];
                let needed = self.live.at_start(elsewhere) | jump.reads().map(Reg::physical).collect::<RegSet>();
                let free = speculate::candidates(self.context, function, from, &needed).into_iter().find_map(|index| {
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
                moved.writes().for_each(|reg| self.live.add_at_start(from, reg.physical()));
                (*tail, cost) = (trial, longer);
            }
        }
        Some(cost)
    }

    /// Orders one window by list scheduling: of the instructions that wait least, the one on the longest chain is next.
    fn window(&mut self, function: &Function, insts: &mut [Inst], bank: u32, before: &Pending) -> Cost {
        self.graph.build(self.context, function, insts, bank);
        let nodes = &self.graph.nodes;
        let mut cost = Cost { pending: before.clone(), ..Cost::default() };
        let mut order = SmallVec::<[usize; 32]>::new();
        let mut done: Set = 0;
        let rank = |index: usize, pending: &Pending| (nodes[index].wait(pending), Reverse(nodes[index].height));
        while let Some(index) = self.graph.candidates(done).min_by_key(|&index| rank(index, &cost.pending)) {
            let wait = nodes[index].issue(&mut cost.pending);
            cost.stalls += wait;
            cost.cycles += wait + nodes[index].cycles;
            done |= 1 << index;
            order.push(index);
        }

        // A callee takes long enough for every result to arrive.
        if insts.last().is_some_and(|inst| inst.opcode == Opcode::Call) {
            cost.pending = Pending::default();
        }
        permute(insts, &mut order);
        cost
    }
}
