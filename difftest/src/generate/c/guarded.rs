//! Makes expressions in which one test bears on what follows it, so that an optimiser can go wrong by reasoning.

use super::Generator;
use super::expression::{COMPARISONS, choice};
use super::place::Purpose;
use super::types::{Expression, Rank, Type};

impl Generator<'_> {
    /// A division or a read that would fault if it were done before its test.
    pub fn guarded(&mut self, depth: u32) -> Option<Expression> {
        let (value, otherwise) = (self.integer(depth.min(1)), self.integer(0));
        if self.dice.percent(30) {
            let divisor = self.below(4, 0).text;
            let text = format!("({} {} {divisor})", value.text, self.dice.pick(&["/", "%"]));
            // The divisor may be unsigned or wide, and so the quotient too.
            let quotient = Expression::new(format!("({}){text}", value.ty.name()), value.ty);
            return Some(choice(&divisor, &quotient, &otherwise));
        }
        let (array, element, length) = self.elements(Purpose::Read, 1, &|ty| matches!(ty, Type::Integer(_)))?;
        let index = value.cast(self.int.with(Rank::Int, false)).text;
        let read = self.read(format!("{array}[{index}]"), &element, None);
        Some(choice(&format!("({index} < {length})"), &read, &otherwise))
    }

    /// Comparisons of one value, often with the same other value, of which the first may decide the last.
    pub fn related_tests(&mut self) -> String {
        let (left, right, other) = match self.has_floats && self.dice.percent(50) {
            true => (self.float(0), self.float(0), self.float(0)),
            false => {
                let (left, right) = (self.integer(1), self.right_operand(0));
                let near = (right.range.0 + self.dice.signed(-2..=2)).clamp(right.ty.range().0, right.ty.range().1);
                (left.text, right.text, right.ty.literal(near))
            }
        };
        let mut chain = String::new();
        for _ in 0..self.dice.pick(&[2, 2, 3]) {
            let operator = self.dice.pick(&COMPARISONS);
            let test = match self.dice.between(0..=4) {
                0 => format!("({right} {operator} {left})"),
                1 | 2 => format!("({left} {operator} {right})"),
                _ => format!("({left} {operator} {other})"),
            };
            let test = if self.dice.percent(30) { format!("(!{test})") } else { test };
            chain = if chain.is_empty() { test } else { format!("({chain} {} {test})", self.dice.pick(&["&&", "||"])) };
        }
        chain
    }
}
