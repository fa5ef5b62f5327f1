//! Formulas, which give a value that the optimiser has removed in terms of values that it has kept.
//!
//! A formula is a DWARF expression in all but encoding: postfix, with wrapping arithmetic on 32 bits. Its leaves are
//! IR values in the optimiser, virtual registers in the back end, and registers and stack slots in the debugger.
//!
//! The bits above a narrow value are unspecified, both in a leaf and in a result. So whoever builds a formula extends
//! an operand wherever those bits matter.

use std::fmt;

use smallvec::{SmallVec, smallvec};

/// A longer formula is not worth its space, and would let a long chain of removed instructions take quadratic time.
const MAX_TERMS: usize = 64;

/// Division, the comparisons and `ShiftRightSigned` take their operands as signed. A comparison gives 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

impl Operator {
    /// Each operator with its name in text, in their order.
    pub const NAMES: [(Operator, &str); 14] = [
        (Operator::Add, "add"),
        (Operator::Subtract, "sub"),
        (Operator::Multiply, "mul"),
        (Operator::Divide, "sdiv"),
        (Operator::And, "and"),
        (Operator::Or, "or"),
        (Operator::Xor, "xor"),
        (Operator::ShiftLeft, "shl"),
        (Operator::ShiftRight, "lshr"),
        (Operator::ShiftRightSigned, "ashr"),
        (Operator::Equal, "eq"),
        (Operator::NotEqual, "ne"),
        (Operator::Less, "slt"),
        (Operator::LessOrEqual, "sle"),
    ];

    /// `None` for a division by zero.
    pub fn apply(self, left: i32, right: i32) -> Option<i32> {
        let count = right.cast_unsigned();
        Some(match self {
            Operator::Add => left.wrapping_add(right),
            Operator::Subtract => left.wrapping_sub(right),
            Operator::Multiply => left.wrapping_mul(right),
            Operator::Divide if right == 0 => return None,
            Operator::Divide => left.wrapping_div(right),
            Operator::And => left & right,
            Operator::Or => left | right,
            Operator::Xor => left ^ right,
            Operator::ShiftLeft => left.unbounded_shl(count),
            Operator::ShiftRight => left.cast_unsigned().unbounded_shr(count).cast_signed(),
            Operator::ShiftRightSigned => left.unbounded_shr(count),
            Operator::Equal => (left == right).into(),
            Operator::NotEqual => (left != right).into(),
            Operator::Less => (left < right).into(),
            Operator::LessOrEqual => (left <= right).into(),
        })
    }

    /// The right operand that leaves the left one as it is.
    fn identity(self) -> Option<i32> {
        match self {
            Operator::Multiply | Operator::Divide => Some(1),
            Operator::And => Some(-1),
            Operator::Equal | Operator::NotEqual | Operator::Less | Operator::LessOrEqual => None,
            _ => Some(0),
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Operator::NAMES[*self as usize].1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term<Leaf> {
    Leaf(Leaf),
    Constant(i32),
    Apply(Operator),
}

/// A formula that is only a leaf may stand for a value of any type and width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula<Leaf> {
    terms: SmallVec<[Term<Leaf>; 1]>,
}

impl<Leaf: Copy> Formula<Leaf> {
    pub fn leaf(leaf: Leaf) -> Self {
        Formula { terms: smallvec![Term::Leaf(leaf)] }
    }

    pub fn constant(value: i32) -> Self {
        Formula { terms: smallvec![Term::Constant(value)] }
    }

    /// `None` unless the terms, in postfix order, make exactly one value.
    pub fn from_terms(terms: impl IntoIterator<Item = Term<Leaf>>) -> Option<Self> {
        let terms: SmallVec<_> = terms.into_iter().collect();
        let mut depth = 0_usize;
        for term in &terms {
            depth = match term {
                Term::Apply(_) => depth.checked_sub(2)? + 1,
                _ => depth + 1,
            };
        }
        (depth == 1).then_some(Formula { terms })
    }

    pub fn terms(&self) -> &[Term<Leaf>] {
        &self.terms
    }

    pub fn as_leaf(&self) -> Option<Leaf> {
        match self.terms[..] {
            [Term::Leaf(leaf)] => Some(leaf),
            _ => None,
        }
    }

    pub fn as_constant(&self) -> Option<i32> {
        match self.terms[..] {
            [Term::Constant(value)] => Some(value),
            _ => None,
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.terms.iter().filter_map(|term| match *term {
            Term::Leaf(leaf) => Some(leaf),
            _ => None,
        })
    }

    pub fn leaves_mut(&mut self) -> impl Iterator<Item = &mut Leaf> {
        self.terms.iter_mut().filter_map(|term| match term {
            Term::Leaf(leaf) => Some(leaf),
            _ => None,
        })
    }

    /// Joins two formulas by an operator. `None` if the result would be too long, or divides by zero.
    pub fn apply(mut self, operator: Operator, right: Self) -> Option<Self> {
        if let Some(constant) = right.as_constant() {
            return self.apply_constant(operator, constant);
        }
        if operator == Operator::Add
            && let Some(constant) = self.as_constant()
        {
            return right.apply_constant(operator, constant);
        }
        self.terms.extend(right.terms);
        self.terms.push(Term::Apply(operator));
        (self.terms.len() <= MAX_TERMS).then_some(self)
    }

    /// As `apply`. It folds what it can, so that the copies of a counter in an unrolled loop stay short.
    pub fn apply_constant(mut self, operator: Operator, constant: i32) -> Option<Self> {
        if operator.identity() == Some(constant) {
            return Some(self);
        }
        match (operator, &self.terms[..]) {
            (_, &[Term::Constant(left)]) => operator.apply(left, constant).map(Formula::constant),
            (Operator::Subtract, _) => self.apply_constant(Operator::Add, constant.wrapping_neg()),
            (Operator::Add, &[.., Term::Constant(earlier), Term::Apply(Operator::Add)]) => {
                self.terms.truncate(self.terms.len() - 2);
                self.apply_constant(Operator::Add, earlier.wrapping_add(constant))
            }
            _ => {
                self.terms.extend([Term::Constant(constant), Term::Apply(operator)]);
                (self.terms.len() <= MAX_TERMS).then_some(self)
            }
        }
    }

    /// Clears all but the low `bits`.
    pub fn zero_extend(self, bits: u32) -> Option<Self> {
        self.apply_constant(Operator::And, 1_i32.unbounded_shl(bits).wrapping_sub(1))
    }

    /// Copies the highest of the low `bits` into all those above it.
    pub fn sign_extend(self, bits: u32) -> Option<Self> {
        let spare = 32_u32.saturating_sub(bits).cast_signed();
        self.apply_constant(Operator::ShiftLeft, spare)?.apply_constant(Operator::ShiftRightSigned, spare)
    }

    /// Puts a formula in place of each leaf. `None` if `replace` gives none, or the result would be too long.
    pub fn substitute<New: Copy>(&self, mut replace: impl FnMut(Leaf) -> Option<Formula<New>>) -> Option<Formula<New>> {
        if let Some(leaf) = self.as_leaf() {
            return replace(leaf);
        }
        let mut stack: SmallVec<[Formula<New>; 4]> = SmallVec::new();
        for &term in &self.terms {
            let next = match term {
                Term::Leaf(leaf) => replace(leaf)?,
                Term::Constant(value) => Formula::constant(value),
                Term::Apply(operator) => {
                    let right = stack.pop()?;
                    stack.pop()?.apply(operator, right)?
                }
            };
            stack.push(next);
        }
        stack.pop()
    }

    /// `None` if a leaf has no value, or it divides by zero.
    pub fn evaluate(&self, mut value_of: impl FnMut(Leaf) -> Option<i32>) -> Option<i32> {
        self.substitute::<()>(|leaf| value_of(leaf).map(Formula::constant))?.as_constant()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_recovered_from_a_pointer() {
        let distance = Formula::leaf('p').apply(Operator::Subtract, Formula::leaf('b')).unwrap();
        let counter = distance.zero_extend(16).unwrap().apply_constant(Operator::Divide, 4).unwrap();
        // The bits above the 16 of each pointer are arbitrary.
        assert_eq!(counter.evaluate(|leaf| Some(if leaf == 'p' { 0x5_9010 } else { 0x7_1000 })), Some(0x2004));
        assert_eq!(counter.evaluate(|leaf| (leaf == 'p').then_some(0)), None);
    }

    #[test]
    fn sums_of_constants_stay_short_and_other_chains_are_refused() {
        let chain = |operator| (0..1000).try_fold(Formula::leaf(()), |sum, _| sum.apply_constant(operator, 3));
        assert_eq!(
            chain(Operator::Add).unwrap().terms(),
            [Term::Leaf(()), Term::Constant(3000), Term::Apply(Operator::Add)]
        );
        assert_eq!(chain(Operator::Multiply), None);
    }

    #[test]
    fn extensions_follow_twos_complement() {
        let byte = || Formula::<()>::constant(0x180);
        assert_eq!(byte().sign_extend(8).unwrap().as_constant(), Some(-128));
        assert_eq!(byte().zero_extend(8).unwrap().as_constant(), Some(128));
        assert_eq!(byte().zero_extend(32).unwrap().as_constant(), Some(0x180));
    }
}
