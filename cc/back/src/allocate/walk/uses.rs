//! When each value is next needed in the current block.

use zsim_isa::Reach;
use zsim_mir::{Block, Constraint, Inst, Reg, RegOperand};

use super::Facts;

const NEVER: u32 = u32::MAX;
const IN_LATER_BLOCK: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
pub struct Future {
    next: u32,
    /// The position of the last use in this block of the value, or of those that overwrite it.
    pub last: u32,
    /// How many uses are left in this block.
    pub count: u16,
    /// Whether it, or a value that overwrites it, is stored later in this block.
    pub is_stored: bool,
    /// The near register that its next use insists on.
    pub demand: Option<u8>,
}

const DEAD: Future = Future { next: NEVER, last: 0, count: 0, is_stored: false, demand: None };

impl Future {
    pub fn is_dead(self) -> bool {
        self.next == NEVER
    }

    /// The position of the next use, if it is in this block.
    pub fn next(self) -> Option<u32> {
        (self.next < IN_LATER_BLOCK).then_some(self.next)
    }
}

pub struct Uses {
    futures: Vec<Future>,
    /// The future of each operand after its instruction. The next instruction's are on top.
    pending: Vec<Future>,
    pub block_end: u32,
}

fn registers(inst: &Inst) -> impl DoubleEndedIterator<Item = &RegOperand> {
    inst.operands.iter().filter_map(|operand| operand.as_reg())
}

fn values(inst: &Inst) -> impl DoubleEndedIterator<Item = Reg> {
    registers(inst).flat_map(|operand| [operand.read, operand.write]).flatten().filter(|reg| reg.is_virtual())
}

impl Uses {
    pub fn new(values: usize) -> Uses {
        Uses { futures: vec![DEAD; values], pending: Vec::new(), block_end: 0 }
    }

    pub fn of(&self, value: Reg) -> Future {
        self.futures[value.index()]
    }

    /// Looks ahead through a block, from its start.
    pub fn scan(&mut self, facts: Facts, block: Block, insts: &[Inst]) {
        self.block_end = facts.liveness.position(block, insts.len());
        for value in &facts.liveness.live_out[block] {
            self.futures[value.index()] = Future { next: IN_LATER_BLOCK, last: self.block_end, ..DEAD };
        }
        for (index, inst) in insts.iter().enumerate().rev() {
            let position = facts.liveness.position(block, index);
            self.pending.extend(values(inst).rev().map(|value| self.futures[value.index()]));
            for operand in registers(inst).filter(|operand| operand.write.or(operand.read).is_some_and(Reg::is_virtual))
            {
                let heir =
                    operand.write.map_or(DEAD, |value| std::mem::replace(&mut self.futures[value.index()], DEAD));
                let Some(future) = operand.read.map(|value| &mut self.futures[value.index()]) else { continue };
                let heir = if future.is_dead() { heir } else { DEAD };
                *future = Future {
                    next: position,
                    last: future.last.max(position).max(heir.last),
                    count: future.count.saturating_add(1),
                    is_stored: future.is_stored
                        || heir.is_stored
                        || operand.constraint == Constraint::Reach(Reach::Memory),
                    demand: match operand.constraint {
                        Constraint::Fixed(register) => facts.registers.number(register).map(|near| near as u8),
                        _ => future.demand.or(heir.demand),
                    },
                };
            }
        }
    }

    /// Moves on to just after an instruction.
    pub fn pass(&mut self, inst: &Inst) {
        for value in values(inst) {
            self.futures[value.index()] = self.pending.pop().unwrap_or(DEAD);
        }
    }

    pub fn forget(&mut self, values: &[Reg]) {
        values.iter().for_each(|value| self.futures[value.index()] = DEAD);
    }
}
