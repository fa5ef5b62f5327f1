//! Where each virtual register is live. The code need not be in SSA form.
//!
//! It works by *path exploration*: one register at a time, it follows the edges back from each use until it meets a
//! definition. The time is that of the answer's size, with no bit sets and no fixed point.

use cranelift_entity::SecondaryMap;
use zsim_mir::{Block, Function, Reg};

use super::position::{Interval, LiveRange, POSITIONS_PER_INST, Position};
use crate::flow::FlowAnalysis;

pub struct Liveness {
    /// Sorted, and without the block's own phis.
    pub live_in: SecondaryMap<Block, Vec<Reg>>,
    /// With the arguments of the successors' phis.
    pub live_out: SecondaryMap<Block, Vec<Reg>>,
    starts: SecondaryMap<Block, Position>,
    /// Just past the last block.
    pub end: Position,
}

/// What a block does to a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mention {
    Defines,
    NeedsAtStart,
    NeedsAtEnd,
}

impl Liveness {
    pub fn new(function: &Function, flow: &FlowAnalysis) -> Liveness {
        let blocks = function.blocks.len();
        let mut liveness = Liveness {
            live_in: SecondaryMap::with_capacity(blocks),
            live_out: SecondaryMap::with_capacity(blocks),
            starts: SecondaryMap::with_capacity(blocks),
            end: Position::FIRST,
        };
        for &block in flow.order() {
            liveness.starts[block] = liveness.end;
            liveness.end = liveness.position(block, function.blocks[block].insts.len());
        }

        // Registers are taken in order. So each block need only remember the last one that it defines, and its lists
        // come out sorted.
        let mut last_defined: SecondaryMap<Block, Option<Reg>> = SecondaryMap::with_capacity(blocks);
        let mut needs = Vec::new();
        for of_one_register in mentions(function, flow).chunk_by(|first, second| first.0 == second.0) {
            for &(reg, mention, block) in of_one_register {
                if mention == Mention::Defines {
                    last_defined[block] = Some(reg);
                } else {
                    needs.push((mention, block));
                }
            }
            liveness.explore(flow, of_one_register[0].0, &last_defined, &mut needs);
        }
        liveness
    }

    /// Follows a register back from where it is needed to its definitions. It empties `needs`.
    fn explore(
        &mut self,
        flow: &FlowAnalysis,
        reg: Reg,
        last_defined: &SecondaryMap<Block, Option<Reg>>,
        needs: &mut Vec<(Mention, Block)>,
    ) {
        while let Some((need, block)) = needs.pop() {
            let is_at_start = need == Mention::NeedsAtStart;
            let live = if is_at_start { &mut self.live_in[block] } else { &mut self.live_out[block] };
            if live.last() == Some(&reg) {
                continue;
            }
            live.push(reg);
            if is_at_start {
                needs.extend(flow.predecessors(block).iter().map(|&from| (Mention::NeedsAtEnd, from)));
            } else if last_defined[block] != Some(reg) {
                needs.push((Mention::NeedsAtStart, block));
            }
        }
    }

    pub fn is_live_in(&self, block: Block, reg: Reg) -> bool {
        self.live_in[block].binary_search(&reg).is_ok()
    }

    /// Where a block's phis are.
    pub fn start(&self, block: Block) -> Position {
        self.starts[block]
    }

    /// Where an instruction of a block reads. One past the last instruction is the block's end.
    pub fn position(&self, block: Block, index: usize) -> Position {
        self.starts[block].plus(POSITIONS_PER_INST * (index as u32 + 1))
    }

    /// The live range of every virtual register.
    ///
    /// It reads the code backwards, as linear scan does. A use makes its register live from the start of the block,
    /// and a definition, once it is met, cuts that interval short.
    pub fn live_ranges(&self, function: &Function, flow: &FlowAnalysis) -> SecondaryMap<Reg, LiveRange> {
        let mut ranges = function.reg_table(LiveRange::default());
        for &block in flow.order().iter().rev() {
            let (data, start) = (&function.blocks[block], self.start(block));
            let end = self.position(block, data.insts.len());
            for &reg in &self.live_out[block] {
                add_use(&mut ranges[reg], Interval { start, end });
            }
            for (index, inst) in data.insts.iter().enumerate().rev() {
                let writes_at = self.position(block, index).next();
                for reg in inst.virtual_writes() {
                    add_definition(&mut ranges[reg], start, writes_at);
                }
                for reg in inst.virtual_reads() {
                    add_use(&mut ranges[reg], Interval { start, end: writes_at });
                }
            }
            for phi in &data.phis {
                add_definition(&mut ranges[phi.result], start, start);
            }
        }
        for range in ranges.values_mut() {
            range.intervals.reverse();
        }
        ranges
    }
}

/// `backwards` has its earliest interval last.
fn add_use(backwards: &mut LiveRange, interval: Interval) {
    match backwards.intervals.last_mut() {
        Some(next) if next.start <= interval.end => next.start = interval.start,
        _ => backwards.intervals.push(interval),
    }
}

/// A result that nothing reads still takes a register for one position.
fn add_definition(backwards: &mut LiveRange, block_start: Position, position: Position) {
    match backwards.intervals.last_mut() {
        Some(interval) if interval.start == block_start => interval.start = position,
        _ => backwards.intervals.push(Interval { start: position, end: position.next() }),
    }
}

/// What each block does to the registers that are live across blocks, sorted by register.
fn mentions(function: &Function, flow: &FlowAnalysis) -> Vec<(Reg, Mention, Block)> {
    let mut defined_in = function.reg_table(None);
    let mut crosses_blocks = function.reg_table(false);
    let mut mentions = Vec::new();
    for &block in flow.order() {
        let data = &function.blocks[block];
        for phi in &data.phis {
            defined_in[phi.result] = Some(block);
            mentions.push((phi.result, Mention::Defines, block));
            for &(from, arg) in &phi.args {
                crosses_blocks[arg] = true;
                mentions.push((arg, Mention::NeedsAtEnd, from));
            }
        }
        for inst in &data.insts {
            for reg in inst.virtual_reads() {
                if defined_in[reg] != Some(block) {
                    crosses_blocks[reg] = true;
                    mentions.push((reg, Mention::NeedsAtStart, block));
                }
            }
            for reg in inst.virtual_writes() {
                if defined_in[reg] != Some(block) {
                    defined_in[reg] = Some(block);
                    mentions.push((reg, Mention::Defines, block));
                }
            }
        }
    }
    mentions.retain(|&(reg, ..)| crosses_blocks[reg]);
    mentions.sort_unstable_by_key(|&(reg, ..)| reg);
    mentions
}
