//! Makes hardware loops of those that the optimiser has counted, if they keep the rules now that they are legal.
//!
//! A loop that does not stays as it is, and runs on its counter.

use cranelift_entity::SecondaryMap;
use zsim_cost::is_barred_from_loops;
use zsim_ir::analysis::{Loop, Loops};
use zsim_ir::{Block, Hint, Kind, Terminator, Value};
use zsim_isa::{File, signed};
use zsim_mir::{Opcode, Operand};

use super::{Emitter, Plan};

/// How many operations may lie between a latch's condition and its counter, on a machine that lacks the comparison.
const CONDITION_DEPTH: u32 = 8;

/// What a block does for a hardware loop.
#[derive(Clone, Copy)]
pub(super) enum LoopRole {
    /// It opens one, with this count.
    Preheader(Value),
    /// It ends one that has this header.
    Latch(Block),
}

impl Plan<'_> {
    pub(super) fn find_hardware_loops(&mut self, loops: &Loops) {
        if self.target.costs.loop_forms().is_empty() {
            return;
        }
        let mut levels: SecondaryMap<Loop, u32> = SecondaryMap::new();
        for id in loops.inner_first() {
            if levels[id] < self.target.machine.loop_depth
                && let Some((preheader, latch, count)) = self.counted_loop(loops, id)
            {
                self.loop_roles[preheader] = Some(LoopRole::Preheader(count));
                self.loop_roles[latch] = Some(LoopRole::Latch(loops.header(id)));
                levels[id] += 1;
            }
            if let Some(parent) = loops.parent(id) {
                levels[parent] = levels[parent].max(levels[id]);
            }
        }
    }

    /// The preheader, the latch and the count of a loop that can be a hardware loop.
    fn counted_loop(&self, loops: &Loops, id: Loop) -> Option<(Block, Block, Value)> {
        let (function, header) = (self.function, loops.header(id));
        let &[preheader, latch] = self.cfg.predecessors(header) else { return None };
        let Terminator::Branch { condition, hint: Hint::Counted, .. } = function.blocks[latch].terminator else {
            return None;
        };
        let Kind::Phi(entries) = function.kind(self.counter_behind(condition, header, CONDITION_DEPTH)?) else {
            return None;
        };
        let count = entries.iter().find(|entry| entry.0 == preheader)?.1;

        let mut instructions = loops.blocks(id).iter().flat_map(|&block| &function.blocks[block].body);
        let keeps_rules = matches!(function.blocks[preheader].terminator, Terminator::Jump(_))
            && loops.innermost(latch) == Some(id)
            && loops.exits(id, &self.cfg).map(|exit| exit.0).eq([latch])
            && !instructions.any(|&value| is_barred_from_loops(self.target.machine, function, value));
        let has_form = self.target.costs.loop_forms().can_take(function.as_constant(count).map(|count| count as u64));
        (keeps_rules && has_form).then_some((preheader, latch, count))
    }

    /// The phi of `header` from which a value is computed.
    fn counter_behind(&self, value: Value, header: Block, depth: u32) -> Option<Value> {
        match *self.function.kind(value) {
            Kind::Phi(_) => self.function.phis(header).contains(&value).then_some(value),
            Kind::Op(op, args, _) if depth > 0 => {
                args[..op.arity()].iter().find_map(|&operand| self.counter_behind(operand, header, depth - 1))
            }
            _ => None,
        }
    }
}

impl Emitter<'_> {
    pub(super) fn begin_loop(&mut self, count: Value) {
        let forms = self.target.costs.loop_forms();
        let operand = match self.function.as_constant(count).filter(|&count| forms.by_number(count as u64).is_some()) {
            Some(count) => Operand::int(signed(count, 32) as i32),
            None => Operand::read(self.read(count, File::General)),
        };
        self.push(Opcode::BeginLoop, [operand]);
    }
}
