//! Recognises a value of a loop that goes round a ring.
//!
//! It is a counter that is wrapped afresh in each iteration, as `(start + k) % n` is, or a phi that is wrapped as it
//! steps, as in `if (++i == n) i = 0`. Either goes round a ring only if it starts and stays in range, so each comes with
//! conditions for the loop to test.

use zsim_ir::{Kind, Op, Value};
use zsim_isa::mask;

use super::affine::{Affine, Variable};
use super::expression::Expression;
use super::proof::{Claim, Premise, Ring, Stride, assignments};
use super::setup::{RingValues, Setup};
use crate::loops::evolution::{Evolution, Evolutions};
use crate::support::values::incoming;

pub struct Index {
    /// With an element of 1, unless the index is a pointer.
    pub ring: Ring,
    /// In the first iteration. The base is 0, unless the index is a pointer.
    pub values: RingValues,
    /// Whether it is that ring, provided that the length and the step are within the ring's bounds.
    pub holds: Value,
    pub recurrence: Option<Recurrence>,
}

#[derive(Clone, Copy)]
pub struct Recurrence {
    pub phi: Value,
    pub first: Value,
    pub next: Value,
    /// How many steps the index is ahead of the phi: 1 if it is `next`.
    pub lead: i32,
}

/// `passes` is how often, at most, the loop goes round again, in a word.
pub fn recognise(evolutions: &mut Evolutions, mut value: Value, passes: Option<Value>) -> Option<Index> {
    // A position is too small for its sign to matter.
    while let Kind::Op(Op::ZExt | Op::SExt, [narrow, ..], _) = *evolutions.folder.function.kind(value) {
        value = narrow;
    }
    let (function, shape) = (&*evolutions.folder.function, evolutions.shape);
    for &phi in function.phis(shape.header) {
        let (first, next) = (incoming(function, phi, shape.preheader)?, incoming(function, phi, shape.latch)?);
        if evolutions.of(phi).is_none() && (value == phi || value == next) {
            let recurrence = Recurrence { phi, first, next, lead: (value == next).into() };
            let expression = Expression::of(evolutions, next)?;
            return match expression.source {
                source if source == phi => wrapped_phi(evolutions, &expression, recurrence),
                _ if value == next => wrapped_counter(evolutions, value, passes),
                _ => None,
            };
        }
    }
    wrapped_counter(evolutions, value, passes)
}

/// A ring of which nothing is known yet. Twice its length fits any of `bits`, with a sign.
fn any_ring(evolutions: &Evolutions, bits: u32) -> Ring {
    let address_bits = evolutions.folder.context.model.pointer_bits;
    let most_length = (1 << bits.min(address_bits)) / 4;
    Ring { element: 1, length: None, most_length, stride: Stride::Forward, address_bits, premise: Premise::Nothing }
}

/// A ring, and the value of each of an expression's operands, for which it gives the next position. `source` is the
/// value of operand 0.
fn explain(
    expression: &Expression,
    unknown: Ring,
    is_pointer: bool,
    source: impl Fn(&Ring) -> Affine,
) -> Option<(Ring, Vec<Affine>)> {
    let constants = expression.constants();
    let sizes = || constants.iter().copied().filter(|&size| size > 0);
    let lengths = sizes()
        .flat_map(|size| [size, size + 1])
        .filter(|length| !is_pointer && (2..=2 * unknown.most_length).contains(length));
    let steps = sizes().chain([1]).flat_map(|size| [size, -size]);
    let mut rings = Vec::new();
    for length in [None].into_iter().chain(lengths.map(Some)) {
        let ring = Ring { length, most_length: length.unwrap_or(unknown.most_length), ..unknown };
        if is_pointer {
            // A pointer's own step is taken for one element.
            let by_step = |step: i128| Ring {
                element: step.abs(),
                most_length: ring.most_length / step.abs(),
                stride: Stride::Constant(step.signum()),
                ..ring
            };
            rings.extend(steps.clone().map(by_step).filter(|ring| ring.most_length > 1));
        } else if unknown.stride == Stride::Forward {
            let constant = steps.clone().filter(|step| step.abs() < ring.most_length).map(Stride::Constant);
            rings.extend(
                [Stride::Forward, Stride::Backward].into_iter().chain(constant).map(|stride| Ring { stride, ..ring }),
            );
        } else {
            rings.extend([Stride::Forward, Stride::Backward].map(|stride| Ring { stride, ..ring }));
        }
    }

    rings.into_iter().flat_map(Ring::under_premises).find_map(|ring| {
        let (base, length, step) = (Affine::of(Variable::Base), ring.length(), ring.step());
        let (choices, next) = if is_pointer {
            let end = base + ring.bytes();
            ([base, end, end - ring.element, ring.bytes()], base + Affine::of(Variable::Next) * ring.element)
        } else if matches!(ring.premise, Premise::Nothing | Premise::PowerOfTwo) {
            let size = step * if ring.stride == Stride::Backward { -1 } else { 1 };
            ([length, length - 1, size, length - size], Affine::of(Variable::Next))
        } else {
            return None;
        };
        // An invariant that had to equal a constant would make the loop good for that one value.
        let choices: Vec<Affine> = choices.into_iter().filter(|choice| choice.as_constant().is_none()).collect();
        assignments(&choices, expression.invariants.len()).find_map(|mut operands| {
            operands.insert(0, source(&ring));
            let claim =
                Claim { ring, meaning: &expression.meaning, operands: &operands, node: expression.root, value: next };
            claim.holds().then_some((ring, operands))
        })
    })
}

/// Works out a ring's variables from the invariants that stand for them, and requires that the invariants agree.
fn solve(setup: &mut Setup, ring: &Ring, operands: &[Affine], invariants: &[Value]) -> RingValues {
    let zero = setup.number(0);
    let mut values = RingValues { base: zero, length: zero, position: zero, step: zero };
    values.length = setup.sum(ring.length(), values);
    values.step = setup.sum(ring.step(), values);
    let words: Vec<Value> = invariants.iter().map(|&invariant| setup.word(invariant)).collect();
    let mut unknown = vec![Variable::Base, Variable::Length, Variable::Step];
    for _ in 0..unknown.len() {
        for (&sum, &word) in operands[1..].iter().zip(&words) {
            let [variable] = unknown.iter().copied().filter(|&it| sum.coefficient(it) != 0).collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let (factor, rest) = (sum.coefficient(variable), setup.sum(sum.replace(variable, Affine::ZERO), values));
            let multiple = if factor < 0 {
                setup.folder.binary(Op::Sub, rest, word)
            } else {
                setup.folder.binary(Op::Sub, word, rest)
            };
            let value = setup.folder.immediate(Op::UDiv, multiple, factor.unsigned_abs());
            match variable {
                Variable::Base => values.base = value,
                Variable::Length => values.length = value,
                _ => values.step = value,
            }
            unknown.retain(|&other| other != variable);
        }
    }
    for (&sum, &word) in operands[1..].iter().zip(&words) {
        let expected = setup.sum(sum, values);
        setup.require(word, Op::Eq, expected);
    }
    values
}

fn wrapped_phi(evolutions: &mut Evolutions, expression: &Expression, recurrence: Recurrence) -> Option<Index> {
    let is_pointer = evolutions.folder.ty(recurrence.phi).is_pointer();
    let base = if is_pointer { Affine::of(Variable::Base) } else { Affine::ZERO };
    let source = |ring: &Ring| base + Affine::of(Variable::Position) * ring.element;
    let (ring, operands) = explain(expression, any_ring(evolutions, expression.least_bits()), is_pointer, source)?;

    let mut setup = Setup::new(&mut evolutions.folder);
    let mut values = solve(&mut setup, &ring, &operands, &expression.invariants);
    setup.require_premise(&ring, values);
    let first = setup.word(recurrence.first);
    let bytes = setup.folder.binary(Op::Sub, first, values.base);
    values.position = setup.folder.immediate(Op::UDiv, bytes, ring.element as u128);
    let expected = setup.sum(operands[0], values);
    setup.require(first, Op::Eq, expected);
    setup.require(values.position, Op::ULt, values.length);
    values.position = setup.moved(&ring, values, recurrence.lead);
    Some(Index { ring, values, holds: setup.holds, recurrence: Some(recurrence) })
}

/// A counter's first value and its step, as words.
#[derive(Clone, Copy)]
struct Counter {
    first: Value,
    step: Value,
    constant_step: Option<i128>,
}

impl Counter {
    fn of(evolutions: &mut Evolutions, value: Value) -> Option<Counter> {
        let word = evolutions.folder.context.model.word();
        let Evolution { start, step } = evolutions.of(value).filter(|_| evolutions.folder.ty(value) == word)?.clone();
        let [first, built] = [&start, &step].map(|part| part.build(&mut evolutions.folder, word));
        Some(Counter { first, step: built, constant_step: step.as_constant() }).filter(|it| it.constant_step != Some(0))
    }

    /// Requires that it stays from `least` to `span` above that.
    fn require_within(self, setup: &mut Setup, passes: Value, least: Value, span: Value) {
        let below = setup.folder.binary(Op::Sub, self.first, least);
        setup.require(below, Op::ULe, span);
        let above = setup.folder.binary(Op::Sub, span, below);
        let (room, stride) = match self.constant_step {
            Some(step) => (if step < 0 { below } else { above }, setup.number(step.abs())),
            // That is never 0, and never less than the step.
            None => (above, setup.folder.immediate(Op::Or, self.step, 1)),
        };
        let most_passes = setup.folder.binary(Op::UDiv, room, stride);
        setup.require(passes, Op::ULe, most_passes);
    }
}

fn wrapped_counter(evolutions: &mut Evolutions, value: Value, passes: Option<Value>) -> Option<Index> {
    let word_bits = evolutions.folder.context.model.word_bits;
    let unknown = any_ring(evolutions, word_bits);
    let (op, counter, bound) = match *evolutions.folder.function.kind(value) {
        Kind::Op(Op::And, [bits, counter, _], _) if evolutions.is_invariant(bits) => (Op::And, counter, bits),
        Kind::Op(op @ (Op::And | Op::URem | Op::SRem), [counter, bound, _], _) if evolutions.is_invariant(bound) => {
            (op, counter, bound)
        }
        _ => return corrected_counter(evolutions, value, passes?),
    };
    let counter = Counter::of(evolutions, counter)?;
    let mut setup = Setup::new(&mut evolutions.folder);
    let (zero, one) = (setup.number(0), setup.number(1));
    let length = if op == Op::And { setup.folder.binary(Op::Add, bound, one) } else { bound };
    let [position, step] = if op == Op::And {
        setup.require_no_bits(length, bound);
        [counter.first, counter.step].map(|part| setup.folder.binary(Op::And, part, bound))
    } else {
        // A remainder jumps where its dividend overflows, or turns negative.
        let span = setup.number(mask(word_bits - u32::from(op == Op::SRem)) as i128);
        counter.require_within(&mut setup, passes?, zero, span);
        let is_zero = setup.folder.binary(Op::Eq, length, zero);
        let divisor = setup.folder.select(is_zero, one, length);
        [counter.first, counter.step].map(|part| setup.folder.binary(Op::URem, part, divisor))
    };
    Some(counter_index(setup, unknown, counter, RingValues { base: zero, length, position, step }))
}

/// A counter that is at most one length out, and is brought back by a comparison, as in `j < 0 ? j + n : j`.
fn corrected_counter(evolutions: &mut Evolutions, value: Value, passes: Value) -> Option<Index> {
    let expression = Expression::of(evolutions, value)?;
    let counter = Counter::of(evolutions, expression.source).filter(|counter| counter.constant_step.is_some())?;
    // Here the ring's step stands for how far out the counter is, which no operand knows.
    let unknown = Ring { stride: Stride::Backward, ..any_ring(evolutions, expression.least_bits()) };
    let (ring, operands) = explain(&expression, unknown, false, |ring| Affine::of(Variable::Position) + ring.step())?;
    if operands[1..].iter().any(|operand| operand.coefficient(Variable::Step) != 0) {
        return None;
    }

    let mut setup = Setup::new(&mut evolutions.folder);
    let mut values = solve(&mut setup, &ring, &operands, &expression.invariants);
    setup.require_premise(&ring, values);
    let least = setup.sum(ring.length() * if ring.stride == Stride::Backward { -1 } else { 0 }, values);
    let span = setup.sum(ring.length() * 2 - 1, values);
    counter.require_within(&mut setup, passes, least, span);
    let above_least = setup.folder.binary(Op::Sub, counter.first, least);
    values.position = setup.wrapped(above_least, values.length);
    Some(counter_index(setup, ring, counter, values))
}

/// `values` has a variable step already, in range.
fn counter_index(mut setup: Setup, unknown: Ring, counter: Counter, mut values: RingValues) -> Index {
    let length = setup.folder.constant(values.length).map(|length| length as i128).filter(|&length| length > 0);
    let step = counter.constant_step.map(|step| length.map_or(step, |length| step % length));
    if let Some(step) = step {
        values.step = setup.number(step);
    }
    let ring =
        Ring { length, stride: step.map_or(Stride::Forward, Stride::Constant), premise: Premise::Nothing, ..unknown };
    Index { ring, values, holds: setup.holds, recurrence: None }
}
