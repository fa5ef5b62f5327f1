//! Recovers the values that dead-code removal takes from under a `Bind`, from the values that it leaves.
//!
//! An operation is recovered from its operands. A loop's counter is recovered from another induction variable of its
//! loop, which is usually the pointer that strength reduction put in its place.

use zsim_ir::debug::{Formula, Operator};
use zsim_ir::{Block, DataModel, Function, Kind, Op, Value, Wrap};

use super::binds;
use super::values::{Places, places, signed_constant};

/// How many additions may lie between an induction variable and its next value. Unrolling makes one for each copy.
const MOST_ADDITIONS: usize = 32;
/// How many dead counters one formula may depend on, as an inner loop's may start from an outer loop's.
const MOST_COUNTERS: u32 = 3;

/// Runs `remove`, which only takes instructions out of their blocks, and then mends the `Bind`s.
pub fn after_removal(function: &mut Function, model: DataModel, remove: impl FnOnce(&mut Function)) {
    if !binds::has_any(function) {
        return remove(function);
    }
    let before = places(function);
    remove(function);

    let mut is_kept: Vec<bool> = function.values.values().map(|inst| matches!(inst.kind, Kind::Leaf(_))).collect();
    for value in super::values::instructions(function) {
        is_kept[value.as_u32() as usize] = true;
    }
    let recovery = Recovery { model, before, is_kept };
    binds::rewrite_where(
        function,
        |_, value| !recovery.is_kept(value),
        |function, _, value| recovery.value(function, value, MOST_COUNTERS),
    );
}

struct Recovery {
    model: DataModel,
    /// Where each instruction was before the removal.
    before: Places,
    is_kept: Vec<bool>,
}

/// A phi that grows by a constant each time round its loop.
struct Induction {
    phi: Value,
    start: Value,
    latch: Block,
    step: i32,
    bits: u32,
    /// Whether it never wraps, so that its distance from `start` tells the number of iterations.
    is_exact: bool,
}

impl Recovery {
    fn is_kept(&self, value: Value) -> bool {
        self.is_kept[value.as_u32() as usize]
    }

    fn value(&self, function: &Function, value: Value, counters: u32) -> Option<Formula<Value>> {
        function.salvage(self.model, value, &mut |operand| match self.is_kept(operand) {
            true => Some(Formula::leaf(operand)),
            false => self.counter(function, operand, counters.checked_sub(1)?),
        })
    }

    /// A dead induction variable, as its start plus its step for each iteration that a live one has made.
    fn counter(&self, function: &Function, phi: Value, counters: u32) -> Option<Formula<Value>> {
        let dead = self.induction(function, phi)?;
        let live = function.phis(self.before[phi]?).iter().filter_map(|&other| self.induction(function, other));
        let mut usable = live.filter(|live| {
            // One that counts in ones may wrap, if the dead one wraps no later.
            live.latch == dead.latch && (live.is_exact || (live.step.abs() == 1 && live.bits >= dead.bits))
        });
        let iterations = usable.find_map(|live| live.iterations(self.value(function, live.start, counters)?))?;
        let growth = iterations.apply_constant(Operator::Multiply, dead.step)?;
        growth.apply(Operator::Add, self.value(function, dead.start, counters)?)
    }

    fn induction(&self, function: &Function, phi: Value) -> Option<Induction> {
        let Kind::Phi(entries) = function.kind(phi) else { return None };
        let &[first, second] = &entries[..] else { return None };
        let bits = self.model.bits(function.ty(phi));
        if bits > 32 {
            return None;
        }
        [(first, second), (second, first)].into_iter().find_map(|((_, start), (latch, next))| {
            let (step, is_exact) = distance(function, phi, next)?;
            Some(Induction { phi, start, latch, step, bits, is_exact })
        })
    }
}

impl Induction {
    fn iterations(&self, start: Formula<Value>) -> Option<Formula<Value>> {
        let now = Formula::leaf(self.phi);
        let (high, low) = if self.step > 0 { (now, start) } else { (start, now) };
        high.apply(Operator::Subtract, low)?.zero_extend(self.bits)?.apply_constant(Operator::Divide, self.step.abs())
    }
}

/// The constant, other than 0, by which `next` exceeds `phi`, and whether none of the additions can wrap.
fn distance(function: &Function, phi: Value, mut next: Value) -> Option<(i32, bool)> {
    let (mut total, mut is_exact) = (0, true);
    for _ in 0..MOST_ADDITIONS {
        let (base, addend) = match *function.kind(next) {
            Kind::PtrAdd(base, addend) => (base, addend),
            Kind::Op(Op::Add, [base, addend, _], wrap) => {
                is_exact &= wrap == Wrap::NoSignedWrap;
                (base, addend)
            }
            _ => return None,
        };
        total += signed_constant(function, addend)?;
        if base == phi {
            let step = i32::try_from(total).ok().filter(|&step| step != 0 && step != i32::MIN)?;
            return Some((step, is_exact));
        }
        next = base;
    }
    None
}
