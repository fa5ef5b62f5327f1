//! Where each virtual register is live. The code need not be in SSA form.
//!
//! Blocks are laid end to end in `Flow::order`. A block's phis take two positions, and so does each
//! instruction: it reads at the even one and writes at the odd one.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_mir::{Block, Function, Inst, Reg};

use crate::flow::Flow;

/// The positions from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn positions(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Sorted and apart.
pub type Spans = SmallVec<[Span; 2]>;

pub struct Liveness {
    /// Sorted, and without the block's own phis.
    pub live_in: SecondaryMap<Block, Vec<Reg>>,
    /// With the arguments of the successors' phis.
    pub live_out: SecondaryMap<Block, Vec<Reg>>,
    starts: SecondaryMap<Block, u32>,
    pub positions: usize,
}

fn virtual_reads(inst: &Inst) -> impl Iterator<Item = Reg> {
    inst.reads().filter(|reg| reg.is_virtual())
}

fn virtual_writes(inst: &Inst) -> impl Iterator<Item = Reg> {
    inst.writes().filter(|reg| reg.is_virtual())
}

/// What a block does to a register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Defines,
    NeedsAtStart,
    NeedsAtEnd,
}

impl Liveness {
    pub fn new(function: &Function, flow: &Flow) -> Liveness {
        let blocks = function.blocks.len();
        let (live_in, live_out) = (SecondaryMap::with_capacity(blocks), SecondaryMap::with_capacity(blocks));
        let mut liveness = Liveness { live_in, live_out, starts: SecondaryMap::with_capacity(blocks), positions: 0 };
        for &block in flow.order() {
            liveness.starts[block] = liveness.positions as u32;
            liveness.positions += 2 * (function.blocks[block].insts.len() + 1);
        }
        let mut defines: SecondaryMap<Block, Option<Reg>> = SecondaryMap::with_capacity(blocks);
        let mut pending = Vec::new();
        for group in events(function, flow).chunk_by(|first, second| first.0 == second.0) {
            for &(reg, event, block) in group {
                match event {
                    Event::Defines => defines[block] = Some(reg),
                    _ => pending.push((event, block)),
                }
            }
            liveness.spread(flow, group[0].0, &defines, &mut pending);
        }
        liveness
    }

    /// Follows a register back from its uses to its definitions.
    fn spread(
        &mut self,
        flow: &Flow,
        reg: Reg,
        defines: &SecondaryMap<Block, Option<Reg>>,
        pending: &mut Vec<(Event, Block)>,
    ) {
        while let Some((event, block)) = pending.pop() {
            let list = if event == Event::NeedsAtStart { &mut self.live_in[block] } else { &mut self.live_out[block] };
            if list.last() == Some(&reg) {
                continue;
            }
            list.push(reg);
            if event == Event::NeedsAtStart {
                pending.extend(flow.predecessors(block).iter().map(|&from| (Event::NeedsAtEnd, from)));
            } else if defines[block] != Some(reg) {
                pending.push((Event::NeedsAtStart, block));
            }
        }
    }

    pub fn is_live_in(&self, block: Block, reg: Reg) -> bool {
        self.live_in[block].binary_search(&reg).is_ok()
    }

    pub fn start(&self, block: Block) -> u32 {
        self.starts[block]
    }

    /// Where an instruction of a block reads.
    pub fn position(&self, block: Block, index: usize) -> u32 {
        self.starts[block] + 2 * (index as u32 + 1)
    }

    /// The spans of every virtual register.
    pub fn spans(&self, function: &Function, flow: &Flow) -> Vec<Spans> {
        let mut all = vec![Spans::new(); function.files.len()];
        for &block in flow.order().iter().rev() {
            let (data, start) = (&function.blocks[block], self.start(block));
            let live_until = |all: &mut [Spans], reg: Reg, end: u32| match all[reg.index()].last_mut() {
                Some(next) if next.start <= end => next.start = start,
                _ => all[reg.index()].push(Span { start, end }),
            };
            let define = |all: &mut [Spans], reg: Reg, at: u32| match all[reg.index()].last_mut() {
                Some(span) if span.start == start => span.start = at,
                _ => all[reg.index()].push(Span { start: at, end: at + 1 }),
            };
            self.live_out[block]
                .iter()
                .for_each(|&reg| live_until(&mut all, reg, self.position(block, data.insts.len())));
            for (index, inst) in data.insts.iter().enumerate().rev() {
                let position = self.position(block, index);
                virtual_writes(inst).for_each(|reg| define(&mut all, reg, position + 1));
                virtual_reads(inst).for_each(|reg| live_until(&mut all, reg, position + 1));
            }
            data.phis.iter().for_each(|phi| define(&mut all, phi.result, start));
        }
        all.iter_mut().for_each(|spans| spans.reverse());
        all
    }
}

/// The events of the registers that are live across blocks, sorted by register.
fn events(function: &Function, flow: &Flow) -> Vec<(Reg, Event, Block)> {
    let mut defined_in = vec![None; function.files.len()];
    let mut is_global = vec![false; function.files.len()];
    let mut events = Vec::new();
    for &block in flow.order() {
        let data = &function.blocks[block];
        let define = |defined_in: &mut [Option<Block>], events: &mut Vec<_>, reg: Reg| {
            if defined_in[reg.index()].replace(block) != Some(block) {
                events.push((reg, Event::Defines, block));
            }
        };
        for phi in &data.phis {
            define(&mut defined_in, &mut events, phi.result);
            for &(from, arg) in &phi.args {
                is_global[arg.index()] = true;
                events.push((arg, Event::NeedsAtEnd, from));
            }
        }
        for inst in &data.insts {
            for reg in virtual_reads(inst).filter(|reg| defined_in[reg.index()] != Some(block)) {
                is_global[reg.index()] = true;
                events.push((reg, Event::NeedsAtStart, block));
            }
            virtual_writes(inst).for_each(|reg| define(&mut defined_in, &mut events, reg));
        }
    }
    events.retain(|&(reg, ..)| is_global[reg.index()]);
    events.sort_unstable_by_key(|&(reg, ..)| reg);
    events
}
