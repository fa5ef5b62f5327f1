//! How many times a loop passes one of its tests before it leaves there.

use zsim_ir::{Block, Kind, Op, Terminator, Type, Value, Wrap};
use zsim_isa::mask;

use super::evolution::Evolutions;
use super::forest::Limit;
use super::linear::Linear;
use crate::scalar::interval::limits;
use crate::support::values::{as_comparison, incoming};

/// How many dominators are searched for the test that lets a loop be entered.
const GUARD_DEPTH: usize = 24;

/// The loop goes on while `counter op bound`.
#[derive(Clone)]
pub struct Test {
    pub block: Block,
    pub condition: Value,
    pub counter: Value,
    pub inside: Block,
    pub outside: Block,
    pub op: Op,
    pub step: i128,
    /// The counter in the first iteration.
    pub first: Linear,
    bound: Linear,
}

impl Test {
    pub fn bound(&self) -> Option<i128> {
        self.bound.as_constant()
    }
}

impl Evolutions<'_> {
    /// The test that ends a block, if each iteration meets it and it compares a counter with an invariant.
    pub fn test(&mut self, block: Block) -> Option<Test> {
        let (forest, shape) = (self.forest, self.shape);
        let Limit { condition, op, value: counter, bound, inside, outside } =
            forest.limit(self.folder.function, shape, block)?;
        let evolution = self.of(counter)?;
        let (first, step) = (evolution.start.clone(), evolution.step.as_constant().filter(|&step| step != 0)?);
        let is_met = forest.dominators.dominates(block, shape.latch) && forest.loops.innermost(block) == Some(shape.id);
        is_met.then(|| Test { block, condition, counter, inside, outside, op, step, first, bound: self.form(bound) })
    }

    /// Whether only this test can end the loop, so that C lets us assume that it does.
    fn must_end_at(&self, test: &Test) -> bool {
        let function = &*self.folder.function;
        let is_observable = |value| match function.kind(value) {
            Kind::Call(call) => !self.folder.context.summary(function, call).is_quiet(),
            Kind::Load { access, .. } | Kind::Store { access, .. } => access.volatile,
            _ => false,
        };
        self.forest.exits(self.shape) == [(test.block, test.outside)]
            && !self.forest.instructions(function, self.shape).any(is_observable)
    }

    /// The number of passes, unsigned and as wide as the counter.
    pub fn passes(&mut self, test: &Test) -> Option<Linear> {
        let (width, stride) = (test.first.width, test.step.unsigned_abs());
        if let (Some(first), Some(bound)) = (test.first.as_constant(), test.bound.as_constant()) {
            return constant_passes(test, first, bound).map(|passes| Linear::constant(passes, width));
        }
        let is_upward = match test.op {
            Op::Ne => test.step > 0,
            Op::SLt | Op::SLe | Op::ULt | Op::ULe => true,
            Op::SGt | Op::SGe | Op::UGt | Op::UGe => false,
            _ => return None,
        };
        let is_inclusive = matches!(test.op, Op::SLe | Op::ULe | Op::SGe | Op::UGe);
        // With another way out, a counter may step over the bound of `!=` and never need it.
        let cannot_miss = (stride == 1 && !is_inclusive)
            || (self.never_wraps(test) && test.op != Op::Ne)
            || ((stride.is_power_of_two() || self.never_wraps(test)) && self.must_end_at(test));
        if is_upward != (test.step > 0) || !cannot_miss {
            return None;
        }
        let gap = test.bound.clone().plus(&test.first, -1).times(test.step.signum());
        if test.op == Op::Ne {
            if !self.folder.ty(test.counter).is_pointer() {
                return Some(self.divide(gap, stride));
            }
            let whole = gap.offset(stride as i128);
            return Some(self.elements(test, &whole).unwrap_or_else(|| self.divide(whole, stride)).offset(-1));
        }
        let short = gap.offset(i128::from(is_inclusive) - 1);
        if self.is_guarded(test) {
            // Counting from one step earlier keeps the dividend from going below zero.
            return Some(self.divide(short.offset(stride as i128), stride));
        }
        let (ty, integer) = (self.folder.ty(test.counter), Type::int(width));
        let [first, bound] = [&test.first, &test.bound].map(|end| end.build(&mut self.folder, ty));
        let goes_on = self.folder.binary(test.op, first, bound);
        let passes = self.divide(short, stride).offset(1).build(&mut self.folder, integer);
        let none = self.folder.int(integer, 0);
        let chosen = self.folder.select(goes_on, passes, none);
        Some(self.form(chosen))
    }

    /// Whether a loop that has `passes` ends before its counter has had every value. One more than those passes is then
    /// not 0 at the counter's width.
    pub fn has_fewer_trips_than_values(&mut self, test: &Test) -> bool {
        let is_in_object = self.folder.ty(test.counter).is_pointer() && self.never_wraps(test);
        test.step.abs() > 1
            || is_in_object
            || (self.never_wraps(test) && self.stepped_phi(test).is_some())
            || self.is_guarded(test)
    }

    /// The distance between two pointers in steps, if it was computed as a number of them.
    fn elements(&mut self, test: &Test, gap: &Linear) -> Option<Linear> {
        let bytes = Linear { constant: 0, ..gap.clone() }.build(&mut self.folder, Type::int(gap.width));
        let mut count = self.form(bytes).offset(gap.constant);
        for number in count.terms.iter_mut().map(|term| &mut term.1).chain([&mut count.constant]) {
            *number = (*number % test.step == 0).then(|| *number / test.step.abs())?;
        }
        Some(count)
    }

    fn divide(&mut self, dividend: Linear, divisor: u128) -> Linear {
        if divisor == 1 {
            return dividend;
        }
        let dividend = dividend.build(&mut self.folder, Type::int(dividend.width));
        let quotient = self.folder.immediate(Op::UDiv, dividend, divisor);
        self.form(quotient)
    }

    /// The phi that the counter is the next value of.
    fn stepped_phi(&self, test: &Test) -> Option<Value> {
        let [phi] = self.variant_terms(test.counter)[..] else { return None };
        (incoming(self.folder.function, phi, self.shape.latch) == Some(test.counter)).then_some(phi)
    }

    /// Whether a correct program's counter cannot jump from one end of the compared range to the other.
    fn never_wraps(&self, test: &Test) -> bool {
        let function = &*self.folder.function;
        let phi = self.stepped_phi(test).unwrap_or(test.counter);
        match incoming(function, phi, self.shape.latch).map(|next| function.kind(next)) {
            Some(&Kind::PtrAdd(..)) => !test.op.is_signed_order(),
            Some(&Kind::Op(Op::Add, [inner, ..], Wrap::NoSignedWrap)) => {
                inner == phi && (test.op.is_signed_order() || test.op == Op::Ne)
            }
            _ => false,
        }
    }

    /// Whether the test is known to hold one step before the first.
    fn is_guarded(&mut self, test: &Test) -> bool {
        let is_exact = test.step.abs() == 1 && matches!(test.op, Op::SLt | Op::ULt | Op::SGt | Op::UGt | Op::Ne);
        if !is_exact && self.stepped_phi(test).is_none() {
            return false;
        }
        let before = test.first.clone().offset(-test.step);
        let mut below = self.shape.preheader;
        for _ in 0..GUARD_DEPTH {
            let Some(above) = self.forest.dominators.parent(below) else { break };
            if self.forest.cfg.predecessors(below) == [above] && self.edge_implies(above, below, test, &before) {
                return true;
            }
            below = above;
        }
        false
    }

    fn edge_implies(&mut self, from: Block, to: Block, test: &Test, before: &Linear) -> bool {
        let Terminator::Branch { condition, targets, .. } = self.folder.function.blocks[from].terminator else {
            return false;
        };
        let Some((op, left, right)) = as_comparison(self.folder.function, condition) else { return false };
        let holding = match targets.map(|target| target == to) {
            [true, false] => Some(op),
            [false, true] => op.inverted(),
            _ => None,
        };
        let Some(op) = holding.filter(|_| self.folder.width(left) == before.width) else { return false };
        let (left, right) = (self.form(left), self.form(right));
        let starts_at_zero = test.op == Op::ULt && before.as_constant() == Some(0);
        let ends_at_zero = test.op == Op::UGt && test.bound.as_constant() == Some(0);
        [(Some(op), &left, &right), (op.swapped(), &right, &left)].into_iter().any(|(op, first, second)| {
            let is_strict = matches!(op, Some(Op::SLt | Op::ULt | Op::SGt | Op::UGt));
            let implies = op == Some(test.op)
                || (op == Some(Op::Ne) && (starts_at_zero || ends_at_zero))
                || (is_strict && test.op == Op::Ne);
            implies && first == before && *second == test.bound
        })
    }
}

fn constant_passes(test: &Test, first: i128, bound: i128) -> Option<i128> {
    let width = test.first.width;
    let (least, greatest) = limits(width, test.op.is_signed_order());
    let read = |number: i128| if least < 0 { number } else { number & mask(width) as i128 };
    let (first, bound, stride) = (read(first), read(bound), test.step.abs());
    let gap = match test.op {
        Op::Ne => {
            let gap = read((bound - first) * test.step.signum());
            return (gap % stride == 0).then_some(gap / stride);
        }
        Op::SLt | Op::ULt if test.step > 0 => bound - first,
        Op::SLe | Op::ULe if test.step > 0 => bound - first + 1,
        Op::SGt | Op::UGt if test.step < 0 => first - bound,
        Op::SGe | Op::UGe if test.step < 0 => first - bound + 1,
        _ => return None,
    };
    let passes = (gap.max(0) + stride - 1) / stride;
    (least..=greatest).contains(&(first + passes * test.step)).then_some(passes)
}
