//! Makes the shapes of expression that rewriting rules look for, and that chance alone would seldom make.

use super::Generator;
use super::expression::{COMPARISONS, choice};
use super::types::{Expression, Range, Rank};

impl Generator<'_> {
    /// What an optimiser or a selector looks for.
    pub fn idiom(&mut self, depth: u32) -> Expression {
        let (a, b) = (self.integer(depth.min(1)), self.integer(depth.min(1)));
        let unsigned = a.ty.promoted().unsigned();
        let (word, bits) = (a.clone().cast(unsigned).text, unsigned.bits());
        let suffix = ["", "l", "ll"][unsigned.rank as usize - Rank::Int as usize];
        match self.dice.between(0..=7) {
            0 => {
                let count = self.dice.between(1..=bits - 1);
                Expression::new(format!("(({word} << {count}) | ({word} >> {}))", bits - count), unsigned)
            }
            1 if bits.is_power_of_two() => {
                let (count, mask) = (b.cast(self.int.unsigned()).text, bits - 1);
                Expression::new(format!("(({word} >> ({count} & {mask})) | ({word} << (-{count} & {mask})))"), unsigned)
            }
            2 => {
                let signed = self.dice.percent(50);
                let (half, whole) = self.dice.pick(&[
                    (Rank::Short, Rank::Long),
                    (Rank::Int, Rank::LongLong),
                    (Rank::Long, Rank::LongLong),
                ]);
                let (half, whole) = (self.int.with(half, signed), self.int.with(whole, signed));
                let product = self.arithmetic("*", a.cast(half).cast(whole), b.cast(half));
                Expression::new(format!("({} >> {})", product.text, half.bits() - self.dice.pick(&[0, 0, 1])), whole)
            }
            3 => {
                let call = self.dice.pick(&["popcount", "clz", "ctz"]);
                let text = format!("({word} ? __builtin_{call}{suffix}({word}) : {})", self.dice.pick(&[0, bits]));
                Expression::bounded(text, self.int, Range(0, bits.into()))
            }
            4 => {
                let ty = self.int.with(self.dice.pick(&[Rank::Short, Rank::Long, Rank::LongLong]), false);
                Expression::new(format!("({})__builtin_bswap{}({})", ty.name(), ty.bits(), a.text), ty)
            }
            5 => {
                let (product, addend) = (self.arithmetic("*", a, b), self.integer(0));
                self.arithmetic("+", addend, product)
            }
            6 => {
                let (up, down) =
                    (self.arithmetic("-", a.clone(), b.clone()), self.arithmetic("-", b.clone(), a.clone()));
                choice(&format!("({} > {})", a.text, b.text), &up, &down)
            }
            _ => choice(&format!("({} {} {})", a.text, self.dice.pick(&COMPARISONS), b.text), &a, &b),
        }
    }

    /// Unsigned arithmetic on one or two values, which appear again and again among small constants.
    pub fn algebra(&mut self) -> Expression {
        let first = self.leaf(0);
        let ty = first.ty.promoted().unsigned();
        let (first, second) = (first.cast(ty).text, self.leaf(0).cast(ty).text);
        let leaves = [&*first, &*first, &*second];
        let depth = self.dice.pick(&[2, 2, 3]);
        Expression::new(self.term(&leaves, depth), ty)
    }

    fn term(&mut self, leaves: &[&str], depth: u32) -> String {
        if depth == 0 {
            return self.dice.pick(leaves).to_owned();
        }
        let left = self.term(leaves, depth - 1);
        let operator = self.dice.pick(&["+", "+", "-", "-", "*", "*", "&", "|", "^"]);
        match self.dice.between(0..=9) {
            0 => format!("({}{left})", self.dice.pick(&["-", "~"])),
            1 | 2 => format!("({left} {} {})", self.dice.pick(&["<<", "<<", ">>", "/", "%"]), self.dice.between(1..=9)),
            3 | 4 => format!("({left} {operator} {})", self.dice.pick(&[1, 2, 3, 5, 7, 8, 12, 255])),
            _ => format!("({left} {operator} {})", self.term(leaves, depth - 1)),
        }
    }
}
