//! Sums over the five integers that describe a step round a ring, and what linear facts about them imply.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    /// The address of the ring's first element.
    Base = 1,
    /// This and the rest count elements.
    Length,
    Position,
    Step,
    /// The position after the step.
    Next,
}

const COLUMNS: usize = 6;

/// A constant, then a coefficient for each `Variable`. The arithmetic is exact.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Affine([i128; COLUMNS]);

/// Elimination gives up at this many inequalities, or at a coefficient that could overflow the next.
const MOST_INEQUALITIES: usize = 300;
const LARGEST: i128 = 1 << 60;

impl Affine {
    pub const ZERO: Affine = Affine([0; COLUMNS]);

    pub fn constant(value: i128) -> Affine {
        Affine::ZERO + value
    }

    pub fn of(variable: Variable) -> Affine {
        Affine(std::array::from_fn(|column| (column == variable as usize).into()))
    }

    pub fn offset(self) -> i128 {
        self.0[0]
    }

    pub fn coefficient(self, variable: Variable) -> i128 {
        self.0[variable as usize]
    }

    pub fn as_constant(self) -> Option<i128> {
        (self == Affine::constant(self.offset())).then_some(self.offset())
    }

    pub fn replace(self, variable: Variable, value: Affine) -> Affine {
        self + (value - Affine::of(variable)) * self.coefficient(variable)
    }

    pub fn is_small(self) -> bool {
        self.0.iter().all(|number| number.abs() < LARGEST)
    }

    /// The same inequality `self >= 0`, in its lowest terms. Rounding down holds because the variables are integers.
    fn reduced(self) -> Affine {
        let divisor = self.0[1..].iter().fold(0, |divisor, &number| greatest_common_divisor(divisor, number.abs()));
        Affine(self.0.map(|number| number.div_euclid(divisor.max(1))))
    }
}

fn greatest_common_divisor(first: i128, second: i128) -> i128 {
    if second == 0 { first } else { greatest_common_divisor(second, first % second) }
}

/// Whether `goal >= 0` follows from each of `facts` being so. It does if its opposite leads to a contradiction, which
/// Fourier-Motzkin elimination looks for.
pub fn implies(facts: &[Affine], goal: Affine) -> bool {
    let mut system = facts.to_vec();
    system.push(goal * -1 - 1);
    for column in 1..COLUMNS {
        if system.len() > MOST_INEQUALITIES || !system.iter().all(|fact| fact.is_small()) {
            return false;
        }
        let with_sign = |sign: i128| system.iter().copied().filter(move |fact| fact.0[column].signum() == sign);
        let mut rest: Vec<Affine> = with_sign(0).collect();
        for lower in with_sign(1) {
            rest.extend(with_sign(-1).map(|upper| (lower * -upper.0[column] + upper * lower.0[column]).reduced()));
        }
        if rest.iter().any(|fact| fact.as_constant().is_some_and(|value| value < 0)) {
            return true;
        }
        // Of facts that differ only in their constants, the one with the least implies the rest.
        rest.sort_unstable_by(|first, second| first.0[1..].cmp(&second.0[1..]).then(first.cmp(second)));
        rest.dedup_by(|later, earlier| later.0[1..] == earlier.0[1..]);
        system = rest;
    }
    false
}

impl Add for Affine {
    type Output = Affine;

    fn add(self, other: Affine) -> Affine {
        Affine(std::array::from_fn(|column| self.0[column] + other.0[column]))
    }
}

impl Sub for Affine {
    type Output = Affine;

    fn sub(self, other: Affine) -> Affine {
        Affine(std::array::from_fn(|column| self.0[column] - other.0[column]))
    }
}

impl Add<i128> for Affine {
    type Output = Affine;

    fn add(mut self, constant: i128) -> Affine {
        self.0[0] += constant;
        self
    }
}

impl Sub<i128> for Affine {
    type Output = Affine;

    fn sub(mut self, constant: i128) -> Affine {
        self.0[0] -= constant;
        self
    }
}

impl Mul<i128> for Affine {
    type Output = Affine;

    fn mul(self, factor: i128) -> Affine {
        Affine(self.0.map(|number| number * factor))
    }
}
