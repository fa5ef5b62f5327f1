//! Proves that an expression takes one step round a ring, however it is written.
//!
//! The expression is evaluated on symbols. Each integer is an `Affine`, modulo its width. Where the facts do not settle a
//! comparison, a remainder or an overflow, the proof splits into the case where it holds and the case where it does not.
//! The same proof serves for a machine's addressing modes and for a program's indices.

use zsim_isa::{Meaning, NodeId, Op, Place, Term, mask, signed};

use super::affine::{Affine, Variable, implies};

/// How many cases within cases a proof may have, and how many lengths a remainder may take off.
const MOST_SPLITS: usize = 10;
const MOST_TURNS: usize = 4;

/// What may be assumed. Besides this, the position is within the ring, and the step is no longer than the ring.
#[derive(Clone, Copy)]
pub struct Ring {
    /// The bytes from one element to the next.
    pub element: i128,
    /// The length is from 1 to `most_length`, unless it is this constant.
    pub length: Option<i128>,
    pub most_length: i128,
    pub stride: Stride,
    pub address_bits: u32,
    pub premise: Premise,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Constant(i128),
    /// Any step from 0 up, or from 0 down.
    Forward,
    Backward,
}

/// What a proof needs of the ring's place and size, and so must be tested before a loop relies on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Premise {
    Nothing,
    /// A ring of twice the size would end below 2 to this power.
    EndsBelow(u32),
    /// Its size in bytes is a power of two.
    PowerOfTwo,
    /// So it is, and its base is a multiple of that.
    Aligned,
}

impl Ring {
    pub fn length(&self) -> Affine {
        self.length.map_or(Affine::of(Variable::Length), Affine::constant)
    }

    pub fn bytes(&self) -> Affine {
        self.length() * self.element
    }

    pub fn step(&self) -> Affine {
        if let Stride::Constant(step) = self.stride { Affine::constant(step) } else { Affine::of(Variable::Step) }
    }

    /// The same ring under each premise that it can have, the weakest first.
    pub fn under_premises(self) -> impl Iterator<Item = Ring> {
        let bits = self.address_bits;
        let all = [Premise::Nothing, Premise::EndsBelow(bits), Premise::EndsBelow(bits - 1)];
        let can_be_power = ((self.element * self.length.unwrap_or(1)) as u128).is_power_of_two();
        let powers = [Premise::PowerOfTwo, Premise::Aligned].into_iter().filter(move |_| can_be_power);
        all.into_iter().chain(powers).map(move |premise| Ring { premise, ..self })
    }

    /// Each is 0 or more.
    fn facts(&self) -> Vec<Affine> {
        let (base, position) = (Affine::of(Variable::Base), Affine::of(Variable::Position));
        let (length, step) = (self.length(), self.step());
        let mut facts = vec![position, length - position - 1, length - step, length + step, base];
        facts.push(Affine::constant(self.most_length) - length);
        facts.push(match self.premise {
            Premise::EndsBelow(bits) => Affine::constant(mask(bits) as i128) - base - self.bytes() * 2,
            Premise::Aligned => Affine::constant(1 << self.address_bits) - base - self.bytes(),
            _ => Affine::constant(mask(self.address_bits) as i128) - base,
        });
        match self.stride {
            Stride::Constant(_) => {}
            Stride::Forward => facts.push(step),
            Stride::Backward => facts.push(step * -1),
        }
        facts
    }
}

/// That a node of a meaning has a value, if operand N has `operands[N]`.
pub struct Claim<'a> {
    pub ring: Ring,
    pub meaning: &'a Meaning,
    pub operands: &'a [Affine],
    pub node: NodeId,
    pub value: Affine,
}

/// Why one case of a proof cannot go on.
enum Stuck {
    /// It must be known whether this is 0 or more.
    Split(Affine),
    Unprovable,
}

type Outcome<T> = Result<T, Stuck>;

impl Claim<'_> {
    pub fn holds(&self) -> bool {
        let is_possible = !implies(&self.ring.facts(), Affine::constant(-1));
        self.holds_for_samples() && is_possible && self.holds_given(&mut self.ring.facts(), MOST_SPLITS)
    }

    /// A few numbers refute most wrong claims, and far more quickly.
    fn holds_for_samples(&self) -> bool {
        let ring = self.ring;
        let reach = ring.step().offset().unsigned_abs();
        let length = ring.length.unwrap_or(((2 * reach).next_power_of_two() as i128).max(16).min(ring.most_length));
        let base = ((ring.element * length) as u128).next_power_of_two() as i128;
        let step = match ring.stride {
            Stride::Constant(step) => step,
            Stride::Forward => length.min(3),
            Stride::Backward => -length.min(3),
        };
        let mut values = Vec::new();
        [length / 2, 0, length - 1].into_iter().all(|position| {
            let next = (position + step).rem_euclid(length);
            let sample = [
                (Variable::Base, base),
                (Variable::Length, length),
                (Variable::Position, position),
                (Variable::Step, step),
                (Variable::Next, next),
            ];
            let number = |sum: Affine| {
                (sum.offset() + sample.iter().map(|&(it, value)| sum.coefficient(it) * value).sum::<i128>()) as u128
            };
            let read = |place| self.operand(place).map_or(0, number);
            self.meaning.evaluate(&mut values, read).is_some()
                && values[self.node.index()] == number(self.value) & mask(self.meaning.node(self.node).ty.bits())
        })
    }

    fn operand(&self, place: Place) -> Option<Affine> {
        if let Place::Operand(position) = place { self.operands.get(usize::from(position)).copied() } else { None }
    }

    fn holds_given(&self, facts: &mut Vec<Affine>, splits: usize) -> bool {
        let mut case = Case { claim: self, facts, values: vec![None; self.meaning.nodes.len()] };
        match case.conclude() {
            Ok(holds) => holds,
            Err(Stuck::Split(question)) if splits > 0 => [question, question * -1 - 1].into_iter().all(|answer| {
                facts.push(answer);
                let holds = self.holds_given(facts, splits - 1);
                facts.pop();
                holds
            }),
            Err(_) => false,
        }
    }
}

/// One case of a proof.
struct Case<'a> {
    claim: &'a Claim<'a>,
    facts: &'a [Affine],
    /// The nodes evaluated so far. A truth is 0 or 1.
    values: Vec<Option<Affine>>,
}

impl Case<'_> {
    fn conclude(&mut self) -> Outcome<bool> {
        let Claim { ring, meaning, node, value, .. } = *self.claim;
        let next = self.remainder(Affine::of(Variable::Position) + ring.step(), ring.length())?;
        // A division by zero faults even where its result is not used.
        for division in &meaning.nodes {
            if let Term::Apply(op, [_, divisor, _]) = division.term
                && op.divides()
            {
                self.divisor(divisor, false)?;
            }
        }
        let difference = self.value(node)? - value.replace(Variable::Next, next);
        self.is_zero(difference, self.bits(node))
    }

    fn bits(&self, node: NodeId) -> u32 {
        self.claim.meaning.node(node).ty.bits()
    }

    fn is_natural(&self, sum: Affine) -> Outcome<bool> {
        if let Some(number) = sum.as_constant() {
            Ok(number >= 0)
        } else if implies(self.facts, sum) {
            Ok(true)
        } else if implies(self.facts, sum * -1 - 1) {
            Ok(false)
        } else {
            Err(Stuck::Split(sum))
        }
    }

    fn is_zero(&self, sum: Affine, bits: u32) -> Outcome<bool> {
        let number = self.number(sum, bits, true)?;
        Ok(self.is_natural(number)? && self.is_natural(number * -1)?)
    }

    /// A sum brought into `0..modulus`.
    fn remainder(&self, mut sum: Affine, modulus: Affine) -> Outcome<Affine> {
        for _ in 0..MOST_TURNS {
            if !self.is_natural(sum)? {
                sum = sum + modulus;
            } else if self.is_natural(sum - modulus)? {
                sum = sum - modulus;
            } else {
                return Ok(sum);
            }
        }
        Err(Stuck::Unprovable)
    }

    /// The number that some bits stand for.
    fn number(&self, sum: Affine, bits: u32, is_signed: bool) -> Outcome<Affine> {
        let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
        Ok(self.remainder(sum - least, Affine::constant(1 << bits))? + least)
    }

    fn number_in(&mut self, node: NodeId, is_signed: bool) -> Outcome<Affine> {
        let value = self.value(node)?;
        self.number(value, self.bits(node), is_signed)
    }

    fn divisor(&mut self, node: NodeId, is_signed: bool) -> Outcome<Affine> {
        let divisor = self.number_in(node, is_signed)?;
        if self.is_natural(divisor - 1)? { Ok(divisor) } else { Err(Stuck::Unprovable) }
    }

    fn constant_in(&mut self, node: NodeId) -> Outcome<i128> {
        self.value(node)?.as_constant().ok_or(Stuck::Unprovable)
    }

    fn value(&mut self, id: NodeId) -> Outcome<Affine> {
        if let Some(value) = self.values[id.index()] {
            return Ok(value);
        }
        let node = self.claim.meaning.node(id);
        let value = match node.term {
            _ if !node.ty.is_int() || node.ty.bits() > 48 => None,
            Term::Constant(bits) if node.ty.bits() == 1 => Some(Affine::constant(bits as i128)),
            Term::Constant(bits) => Some(Affine::constant(signed(bits, node.ty.bits()))),
            Term::Read(place) => self.claim.operand(place),
            Term::Apply(op, arguments) => Some(self.apply(op, node.ty.bits(), arguments)?),
            _ => None,
        };
        self.values[id.index()] = value.filter(|value| value.is_small());
        self.values[id.index()].ok_or(Stuck::Unprovable)
    }

    fn apply(&mut self, op: Op, bits: u32, [left, right, third]: [NodeId; 3]) -> Outcome<Affine> {
        Ok(match op {
            Op::Add => self.value(left)? + self.value(right)?,
            Op::Sub => self.value(left)? - self.value(right)?,
            Op::Neg => self.value(left)? * -1,
            Op::Not => self.value(left)? * -1 - 1,
            Op::Mul if let Some(factor) = self.value(left)?.as_constant() => self.value(right)? * factor,
            Op::Mul => self.value(left)? * self.constant_in(right)?,
            Op::Shl | Op::AShr | Op::LShr => self.shift(op, bits, left, right)?,
            Op::Trunc => self.value(left)?,
            Op::ZExt | Op::SExt => self.number_in(left, op == Op::SExt)?,
            Op::Select => {
                let is_false = self.number_in(left, false)? == Affine::ZERO;
                let is_true = self.number_in(left, false)? == Affine::constant(1);
                if is_true == is_false {
                    return Err(Stuck::Unprovable);
                }
                self.value(if is_true { right } else { third })?
            }
            Op::URem | Op::SRem => {
                let (dividend, divisor) = (self.number_in(left, op == Op::SRem)?, self.divisor(right, op == Op::SRem)?);
                let sign = if self.is_natural(dividend)? { 1 } else { -1 };
                self.remainder(dividend * sign, divisor)? * sign
            }
            Op::And | Op::Or | Op::Xor => {
                let sides = [self.value(left)?, self.value(right)?];
                self.bitwise(op, bits, sides)?
            }
            _ => Affine::constant(self.compare(op, left, right)?.into()),
        })
    }

    /// A shift to the right is followed only where it leaves the sign alone.
    fn shift(&mut self, op: Op, bits: u32, source: NodeId, count: NodeId) -> Outcome<Affine> {
        let count = self.constant_in(count)?;
        match op {
            Op::Shl if (0..bits.min(32).into()).contains(&count) => Ok(self.value(source)? * (1 << count)),
            Op::AShr | Op::LShr if count == i128::from(bits) - 1 && bits <= 32 => {
                let number = self.number_in(source, true)?;
                Ok(Affine::constant(i128::from(!self.is_natural(number)?) * if op == Op::AShr { -1 } else { 1 }))
            }
            _ => Err(Stuck::Unprovable),
        }
    }

    fn compare(&mut self, op: Op, left: NodeId, right: NodeId) -> Outcome<bool> {
        if matches!(op, Op::Eq | Op::Ne) {
            let difference = self.value(left)? - self.value(right)?;
            return Ok(self.is_zero(difference, self.bits(left))? == (op == Op::Eq));
        }
        let (low, high, gap) = match op {
            Op::SLt | Op::ULt => (left, right, 1),
            Op::SLe | Op::ULe => (left, right, 0),
            Op::SGt | Op::UGt => (right, left, 1),
            Op::SGe | Op::UGe => (right, left, 0),
            _ => return Err(Stuck::Unprovable),
        };
        let difference = self.number_in(high, op.is_signed_order())? - self.number_in(low, op.is_signed_order())?;
        self.is_natural(difference - gap)
    }

    /// Follows masks of all, no or the low bits, and those that part an address at the ring's size.
    fn bitwise(&self, op: Op, bits: u32, [first, second]: [Affine; 2]) -> Outcome<Affine> {
        for (value, other) in [(first, second), (second, first)] {
            match (op, other.as_constant().map(|number| signed(number as u128, bits))) {
                (Op::And, Some(0)) | (Op::Or, Some(-1)) => return Ok(other),
                (Op::And, Some(-1)) | (Op::Or | Op::Xor, Some(0)) => return Ok(value),
                (Op::Xor, Some(-1)) => return Ok(value * -1 - 1),
                _ => {}
            }
        }
        let ring = self.claim.ring;
        let is_power = matches!(ring.premise, Premise::PowerOfTwo | Premise::Aligned);
        let fits = |size: &Affine| is_power && implies(self.facts, Affine::constant(1 << bits) - *size);
        for size in [ring.bytes(), ring.length()].into_iter().filter(fits) {
            let low_bits = |value: Affine| match ring.premise {
                Premise::Aligned => self.remainder(value.replace(Variable::Base, Affine::ZERO), size),
                _ if value.coefficient(Variable::Base) == 0 => self.remainder(value, size),
                _ => Err(Stuck::Unprovable),
            };
            for (value, other) in [(first, second), (second, first)] {
                let is_low = || implies(self.facts, other) && implies(self.facts, size - other - 1);
                match op {
                    Op::And if other == size - 1 => return low_bits(value),
                    Op::And if other == size * -1 => return Ok(value - low_bits(value)?),
                    Op::Or | Op::Xor if is_low() && low_bits(value)? == Affine::ZERO => return Ok(value + other),
                    _ => {}
                }
            }
        }
        for (value, other) in [(first, second), (second, first)].into_iter().filter(|_| op == Op::And) {
            if other.as_constant().is_some_and(|number| number > 0 && (number as u128 + 1).is_power_of_two()) {
                return self.remainder(value, other + 1);
            }
        }
        Err(Stuck::Unprovable)
    }
}

/// Every way to choose one of `choices` for each of so many places.
pub fn assignments<T: Copy>(choices: &[T], places: usize) -> impl Iterator<Item = Vec<T>> {
    let count = choices.len();
    (0..count.pow(places as u32))
        .map(move |number| (0..places).map(|at| choices[number / count.pow(at as u32) % count]).collect())
}
