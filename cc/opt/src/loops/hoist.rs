//! Moves what does not change in a loop to its preheader, regrouping sums so that more of them can go.

use zsim_ir::analysis::Frequencies;
use zsim_ir::{Block, Function, Kind, Op, Value};

use super::forest::{Forest, LoopShape};
use crate::context::Context;
use crate::memory::events::{Effect, Event, Memory};
use crate::support::values::{UseCounts, is_harmless, use_counts};

/// In a loop with more writes and calls than this, only loads of constants move.
const MOST_WRITES: usize = 200;
/// A moved value holds a register all through the loop, so it must be needed in this share of the iterations.
const LEAST_SHARE: f32 = 0.1;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let mut pass = Pass {
        frequencies: context.frequencies(function, &forest.cfg, &forest.loops),
        memory: Memory::new(function, context, &forest.cfg),
        uses: use_counts(function),
        function,
        context,
        forest,
        speculated: Vec::new(),
    };
    let mut changed = false;
    for shape in pass.forest.shapes() {
        changed |= pass.hoist_from(shape);
    }
    // Only now, so that their types could take them out of outer loops too.
    for value in pass.speculated {
        if let Kind::Load { access, .. } = &mut function.values[value].kind {
            *access = access.untyped();
        }
    }
    changed
}

struct Pass<'a> {
    function: &'a mut Function,
    context: &'a Context<'a>,
    forest: Forest,
    frequencies: Frequencies,
    memory: Memory<'a>,
    uses: UseCounts,
    /// The instructions that may now run where the program would not have run them.
    speculated: Vec<Value>,
}

impl Pass<'_> {
    fn hoist_from(&mut self, shape: LoopShape) -> bool {
        let mut writes = self.memory.events_in(self.function, self.forest.blocks(shape));
        writes.retain(|event| !matches!(event.effect, Effect::Read(_)));
        let last_certain = self.forest.last_certain_block(shape);
        let least = (self.frequencies.block(shape.header) * LEAST_SHARE).max(self.frequencies.block(shape.preheader));
        let (mut may_have_stopped, mut changed) = (false, false);
        for block in self.forest.blocks(shape).to_vec() {
            let is_own = self.forest.loops.innermost(block) == Some(shape.id);
            let is_worthwhile = is_own && self.frequencies.block(block) >= least;
            let is_reached = self.forest.dominators.dominates(block, last_certain);
            let mut body = std::mem::take(&mut self.function.blocks[block].body);
            body.retain(|&value| {
                let is_certain = is_reached && !may_have_stopped;
                let moves = is_worthwhile && self.can_move(shape, value, &writes, is_certain);
                if moves {
                    if !is_certain {
                        self.speculated.push(value);
                    }
                    self.forest.append(self.function, shape.preheader, vec![value]);
                } else if let Kind::Call(call) = self.function.kind(value) {
                    may_have_stopped |= !self.context.summary(self.function, call).is_quiet();
                }
                changed |= moves || (is_worthwhile && self.regroup(shape, block, value).is_some());
                !moves
            });
            self.function.blocks[block].body = body;
        }
        changed
    }

    fn can_move(&self, shape: LoopShape, value: Value, writes: &[Event], is_certain: bool) -> bool {
        let function = &*self.function;
        let mut is_invariant = true;
        function.kind(value).for_each_operand(|&operand| is_invariant &= self.forest.is_invariant(shape, operand));
        match function.kind(value) {
            _ if !is_invariant => false,
            Kind::Op(..) | Kind::PtrAdd(..) | Kind::Freeze(_) => is_certain || is_harmless(function, value),
            &Kind::Load { access, .. } if !access.volatile => {
                let Some(place) = self.memory.read_by(function, value) else { return false };
                let is_unwritten =
                    || writes.len() <= MOST_WRITES && !writes.iter().any(|event| event.may_supply(&place));
                (is_certain || place.is_in_bounds(function, self.context, access.align))
                    && (place.is_constant || is_unwritten())
            }
            Kind::Call(call) => {
                let summary = self.context.summary(function, call);
                let sees_no_change = || summary.reads.is_empty() || writes.iter().all(Event::writes_nothing);
                is_certain && call.results.len() == 1 && summary.is_pure() && sees_no_change()
            }
            _ => false,
        }
    }

    /// Makes `(varying + a) + b` into `varying + (a + b)`, and `p + (varying + a)` into `(p + a) + varying`.
    fn regroup(&mut self, shape: LoopShape, block: Block, value: Value) -> Option<()> {
        let is_fixed = |operand| self.forest.is_invariant(shape, operand);
        let is_register = |operand| is_fixed(operand) && self.function.as_constant(operand).is_none();
        let split = |inner: Value, wanted: Op| match *self.function.kind(inner) {
            _ if self.uses[inner] != 1 || self.forest.places[inner] != Some(block) => None,
            Kind::Op(op, [a, b, _], _) if op == wanted => [(a, b), (b, a)].into_iter().find(|pair| is_register(pair.1)),
            _ => None,
        };
        let (ty, loc) = (self.function.ty(value), self.function.values[value].loc);
        let (fixed, varying, op) = match *self.function.kind(value) {
            Kind::Op(op @ (Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor), [left, right, _], _) => {
                let (inner, outer) = [(left, right), (right, left)].into_iter().find(|pair| is_register(pair.1))?;
                let (varying, first) = split(inner, op)?;
                (Kind::op(op, &[first, outer]), varying, Some(op))
            }
            Kind::PtrAdd(base, index) if is_fixed(base) => {
                let (varying, first) = split(index, Op::Add)?;
                (Kind::PtrAdd(base, first), varying, None)
            }
            _ => return None,
        };
        let hoisted = self.function.add_inst(fixed, ty, loc);
        self.memory.inherit(hoisted, value);
        self.forest.append(self.function, shape.preheader, vec![hoisted]);
        self.function.values[value].kind =
            op.map_or(Kind::PtrAdd(hoisted, varying), |op| Kind::op(op, &[varying, hoisted]));
        Some(())
    }
}
