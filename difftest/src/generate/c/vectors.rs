//! Makes vector types, up to several registers wide, and expressions of them.

use super::Generator;
use super::expression::COMPARISONS;
use super::types::{Rank, Type};

impl Generator<'_> {
    pub fn declare_vectors(&mut self, are_wide: bool) {
        let count = if are_wide { 1 } else { self.dice.pick(&[0, 0, 0, 0, 0, 1, 2]) };
        for _ in 0..count {
            let element = match self.arithmetic_type() {
                Type::Integer(ty) if ty.rank == Rank::Bool || ty.rank == Rank::Int => {
                    Type::Integer(ty.with(Rank::Long, false))
                }
                Type::Integer(ty) => Type::Integer(ty.unsigned()),
                float => float,
            };
            let lanes = match are_wide {
                true => (self.dice.pick(&[32, 64]) / element.bytes()).min(16),
                false => (self.dice.pick(&[8, 16, 16, 16, 32]) / element.bytes()).clamp(2, 8),
            };
            let vector = Type::Vector(element.into(), lanes);
            if !self.vectors.contains(&vector) {
                self.define_vector(&vector);
                self.vectors.push(vector);
            }
        }
    }

    pub fn define_vector(&mut self, vector: &Type) {
        let Type::Vector(element, _) = vector else { return };
        let declared = element.declare(&vector.declare(""));
        self.line(&format!("typedef {declared} __attribute__((vector_size({})));", vector.bytes()));
    }

    pub fn vector(&mut self, ty: &Type, element: &Type, lanes: u32, depth: u32) -> String {
        if depth == 0 {
            return self.object(ty, depth);
        }
        let [a, b] = [(); 2].map(|()| self.vector(ty, element, lanes, depth - 1));
        let name = ty.declare("");
        match (self.dice.between(0..=12), element) {
            (0, _) => format!("({a} + ({}){})", element.declare(""), self.value(element, 0)),
            (1, Type::Integer(_)) => format!("({name})({a} {} {b})", self.dice.pick(&COMPARISONS)),
            (2, Type::Integer(lane)) => format!("({a} {} ({b} & {}))", self.dice.pick(&["<<", ">>"]), lane.bits() - 1),
            (3 | 4, Type::Integer(_)) => format!("({a} {} {b})", self.dice.pick(&["&", "|", "^"])),
            (5, _) if lanes <= 4 => {
                let lanes: Vec<String> = (0..lanes).map(|_| self.value(element, 0)).collect();
                format!("(({name}){{{}}})", lanes.join(", "))
            }
            (6, Type::Integer(_)) => format!("({}{a})", self.dice.pick(&["-", "~"])),
            (6, _) => format!("(-{a})"),
            (7, Type::Integer(_)) => match self.dice.between(0..=3) {
                0 => format!("({a} {} ({b} | 1))", self.dice.pick(&["/", "%"])),
                1 => format!("__builtin_shuffle({a}, {b}, {})", self.object(ty, 0)),
                _ => format!("__builtin_shuffle({a}, {b})"),
            },
            (8, _) => {
                let picks: Vec<String> = (0..lanes).map(|_| self.dice.between(0..=2 * lanes - 1).to_string()).collect();
                format!("({name})__builtin_shufflevector({a}, {b}, {})", picks.join(", "))
            }
            _ => format!("({a} {} {b})", self.dice.pick(&["+", "-", "*"])),
        }
    }
}
