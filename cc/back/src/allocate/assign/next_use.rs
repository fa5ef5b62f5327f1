//! When and how each value is next needed in the current block.
//!
//! One backward scan of the block finds what lies ahead of every operand. The answers go on a stack, from which the
//! forward pass takes them as it reaches each instruction.

use cranelift_entity::SecondaryMap;
use zsim_isa::Reach;
use zsim_mir::{Block, Constraint, Function, Inst, Reg, RegOperand};

use crate::allocate::Analyses;
use crate::allocate::near::Near;
use crate::allocate::position::Position;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NextUse {
    At(Position),
    InLaterBlock,
    Never,
}

/// What lies ahead of a value. Its *heir* is the value that overwrites it at its last use, and so takes its register.
#[derive(Clone, Copy)]
pub struct Future {
    pub next: NextUse,
    /// The position of the last use in this block, of the value or of its heirs. It is the block's end if they live on.
    pub last: Position,
    /// How many uses are left in this block.
    pub count: u16,
    /// Whether it, or an heir, is stored later in this block.
    pub is_stored: bool,
    /// The near register that the next fixed use of it, or of an heir, insists on.
    pub hint: Option<Near>,
}

impl Future {
    const DEAD: Future = Future { next: NextUse::Never, last: Position::FIRST, count: 0, is_stored: false, hint: None };

    pub fn is_dead(self) -> bool {
        self.next == NextUse::Never
    }
}

pub struct NextUses {
    futures: SecondaryMap<Reg, Future>,
    /// The future of each operand after its instruction. The next instruction's are on top.
    ahead: Vec<Future>,
    block_end: Position,
}

/// The virtual registers among an instruction's operands, in order.
fn values(inst: &Inst) -> impl DoubleEndedIterator<Item = Reg> {
    inst.reg_operands().flat_map(|operand| [operand.read, operand.write]).flatten().filter(|reg| reg.is_virtual())
}

impl NextUses {
    pub fn new(function: &Function) -> NextUses {
        NextUses { futures: function.reg_table(Future::DEAD), ahead: Vec::new(), block_end: Position::FIRST }
    }

    pub fn of(&self, value: Reg) -> Future {
        self.futures[value]
    }

    /// Whether a value, or an heir, is live at the end of the block.
    pub fn outlives_block(&self, value: Reg) -> bool {
        self.futures[value].last >= self.block_end
    }

    /// Looks through a block. The futures are then those at its start.
    pub(super) fn scan_block(&mut self, analyses: Analyses, block: Block, insts: &[Inst]) {
        self.block_end = analyses.liveness.position(block, insts.len());
        for &value in &analyses.liveness.live_out[block] {
            self.futures[value] = Future { next: NextUse::InLaterBlock, last: self.block_end, ..Future::DEAD };
        }
        for (index, inst) in insts.iter().enumerate().rev() {
            self.ahead.extend(values(inst).rev().map(|value| self.futures[value]));
            let position = analyses.liveness.position(block, index);
            for operand in inst.reg_operands().filter(|operand| operand.is_virtual()) {
                self.step_back(analyses, operand, position);
            }
        }
    }

    /// Turns the futures after an operand into those before it.
    fn step_back(&mut self, analyses: Analyses, operand: &RegOperand, position: Position) {
        let mut of_result = Future::DEAD;
        if let Some(result) = operand.write {
            of_result = std::mem::replace(&mut self.futures[result], Future::DEAD);
        }
        let Some(value) = operand.read else { return };
        let after = self.futures[value];
        let heir = if after.is_dead() { of_result } else { Future::DEAD };
        self.futures[value] = Future {
            next: NextUse::At(position),
            last: position.max(after.last).max(heir.last),
            count: after.count.saturating_add(1),
            is_stored: operand.constraint == Constraint::Reach(Reach::Memory) || after.is_stored || heir.is_stored,
            hint: match operand.constraint {
                Constraint::Fixed(register) => analyses.registers.near(register),
                _ => after.hint.or(heir.hint),
            },
        };
    }

    /// Moves on to just after an instruction.
    pub fn pass(&mut self, inst: &Inst) {
        for value in values(inst) {
            self.futures[value] = self.ahead.pop().expect("the scan saw the same operands");
        }
    }

    /// Clears what is left at the end of a block, for the next one.
    pub fn forget(&mut self, live_out: &[Reg]) {
        for &value in live_out {
            self.futures[value] = Future::DEAD;
        }
    }
}
