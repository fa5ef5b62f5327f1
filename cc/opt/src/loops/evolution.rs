//! Induction variables: the values of a loop that are `start + step * n` in iteration `n`.

use rustc_hash::FxHashMap;
use zsim_ir::{Function, Kind, Leaf, Op, Type, Value};
use zsim_isa::signed;

use super::forest::{Forest, LoopShape};
use super::linear::Linear;
use crate::context::Context;
use crate::fold::Folder;
use crate::support::values::{incoming, signed_constant};

const MOST_TERMS: usize = 6;
/// How many levels of an invariant's definition are searched for a constant addend.
const INVARIANT_DEPTH: u32 = 4;
/// Wider integers are left alone, so that products of coefficients fit.
const MOST_BITS: u32 = 64;

/// Both are sums of invariants.
#[derive(Clone, Debug, PartialEq)]
pub struct Evolution {
    pub start: Linear,
    pub step: Linear,
}

/// Whatever `folder` emits belongs at the end of the preheader. What is not used there is dead code.
pub struct Evolutions<'a> {
    pub folder: Folder<'a>,
    pub forest: &'a Forest,
    pub shape: LoopShape,
    /// Values of the loop as sums of invariants and of values of the loop that are no such sums.
    forms: FxHashMap<Value, Linear>,
    known: FxHashMap<Value, Evolution>,
}

impl<'a> Evolutions<'a> {
    pub fn new(function: &'a mut Function, context: &'a Context<'a>, forest: &'a Forest, shape: LoopShape) -> Self {
        let folder = Folder::at_end_of(function, context, shape.preheader);
        let mut result = Evolutions { folder, forest, shape, forms: FxHashMap::default(), known: FxHashMap::default() };
        let function = &*result.folder.function;
        let bodies = forest.own_blocks(shape).into_iter().flat_map(|block| &function.blocks[block].body);
        let values: Vec<Value> = bodies.copied().filter(|&value| result.is_traced(value)).collect();
        for &value in &values {
            if let Some(form) = result.derive_form(value).filter(|form| form.terms.len() <= MOST_TERMS) {
                result.forms.insert(value, form);
            }
        }
        for &value in &values {
            if let Some(evolution) = result.derive_evolution(value) {
                result.known.insert(value, evolution);
            }
        }
        result
    }

    /// The instructions for the preheader.
    pub fn finish(self) -> Vec<Value> {
        self.folder.emitted
    }

    pub fn of(&self, value: Value) -> Option<&Evolution> {
        self.known.get(&value)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.forest.is_invariant(self.shape, value)
    }

    fn is_traced(&self, value: Value) -> bool {
        let ty = self.folder.ty(value);
        (ty.is_int() || ty.is_pointer()) && (2..=MOST_BITS).contains(&self.folder.width(value))
    }

    /// The terms in a value's form that belong to the loop.
    pub fn variant_terms(&self, value: Value) -> Vec<Value> {
        let terms = self.forms.get(&value).map_or(vec![value], |form| form.terms.iter().map(|term| term.0).collect());
        terms.into_iter().filter(|&term| !self.is_invariant(term)).collect()
    }

    pub fn form(&mut self, value: Value) -> Linear {
        match self.forms.get(&value) {
            Some(form) => form.clone(),
            None if self.is_invariant(value) => self.invariant(value, INVARIANT_DEPTH),
            None => Linear::of(value, self.folder.width(value)),
        }
    }

    /// Takes apart only what is scaled or offset by a constant, since the rest is best computed once as it is.
    fn invariant(&mut self, value: Value, depth: u32) -> Linear {
        let (ty, width) = (self.folder.ty(value), self.folder.width(value));
        let whole = Linear::of(value, width);
        match *self.folder.function.kind(value) {
            Kind::Leaf(Leaf::Constant(bits)) => Linear::constant(signed(bits.get(), width), width),
            Kind::Leaf(Leaf::Symbol(symbol, offset)) => {
                Linear::of(self.folder.function.leaf(Leaf::Symbol(symbol, 0), ty), width).offset(offset.into())
            }
            Kind::PtrAdd(inner, right) | Kind::Op(Op::Add, [inner, right, _], _) if depth > 0 => {
                signed_constant(self.folder.function, right)
                    .map_or(whole, |addend| self.invariant(inner, depth - 1).offset(addend))
            }
            Kind::Op(op, [inner, right, _], _) if depth > 0 => {
                self.factor(op, right).map_or(whole, |factor| self.invariant(inner, depth - 1).times(factor))
            }
            _ => whole,
        }
    }

    /// The constant that an operation multiplies by.
    fn factor(&self, op: Op, right: Value) -> Option<i128> {
        match op {
            Op::Mul => signed_constant(self.folder.function, right),
            Op::Shl => self
                .folder
                .constant(right)
                .filter(|&count| count < self.folder.width(right).into())
                .map(|count| 1 << count),
            _ => None,
        }
    }

    fn derive_form(&mut self, value: Value) -> Option<Linear> {
        let width = self.folder.width(value);
        Some(match *self.folder.function.kind(value) {
            Kind::PtrAdd(left, right) | Kind::Op(Op::Add, [left, right, _], _) => {
                self.form(left).plus(&self.form(right), 1)
            }
            Kind::Op(Op::Sub, [left, right, _], _) => self.form(left).plus(&self.form(right), -1),
            Kind::Op(Op::Neg, [operand, ..], _) => self.form(operand).times(-1),
            Kind::Op(Op::Not, [operand, ..], _) => self.form(operand).times(-1).offset(-1),
            Kind::Op(Op::Trunc, [operand, ..], _) if self.is_traced(operand) => {
                Linear::constant(0, width).plus(&self.form(operand), 1)
            }
            Kind::Op(Op::Or, [left, right, _], _) => {
                let bits = self.folder.constant(right).filter(|bits| bits & self.folder.known(left).possible() == 0)?;
                self.form(left).offset(bits as i128)
            }
            Kind::Op(op, [left, right, _], _) => {
                let factor = self.factor(op, right)?;
                self.form(left).times(factor)
            }
            Kind::Phi(ref entries) if self.forest.places[value] != Some(self.shape.header) => {
                let first = self.forms.get(&entries.first()?.1)?;
                entries.iter().all(|entry| self.forms.get(&entry.1) == Some(first)).then(|| first.clone())?
            }
            _ => return None,
        })
    }

    fn derive_evolution(&mut self, value: Value) -> Option<Evolution> {
        if let Some(form) = self.forms.get(&value) {
            let (mut start, mut step) = (Linear::constant(form.constant, form.width), Linear::constant(0, form.width));
            for &(term, coefficient) in &form.terms {
                if self.is_invariant(term) {
                    start = start.plus(&Linear::of(term, form.width), coefficient);
                } else {
                    let evolution = self.known.get(&term)?;
                    (start, step) =
                        (start.plus(&evolution.start, coefficient), step.plus(&evolution.step, coefficient));
                }
            }
            return Some(Evolution { start, step });
        }
        match *self.folder.function.kind(value) {
            Kind::Phi(_) if self.forest.places[value] == Some(self.shape.header) => {
                let [first, next] =
                    [self.shape.preheader, self.shape.latch].map(|from| incoming(self.folder.function, value, from));
                let step = self.form(next?).plus(&Linear::of(value, self.folder.width(value)), -1);
                let is_steady =
                    step.terms.iter().all(|term| self.is_invariant(term.0) && self.folder.ty(term.0).is_int());
                is_steady.then_some(Evolution { start: self.form(first?), step })
            }
            Kind::Op(Op::Mul, [left, right, _], _) => {
                let (varying, fixed) = if self.is_invariant(right) { (left, right) } else { (right, left) };
                let evolution = self.known.get(&varying).filter(|_| self.is_invariant(fixed))?.clone();
                let fixed = self.form(fixed);
                Some(Evolution {
                    start: self.product(&evolution.start, &fixed),
                    step: self.product(&evolution.step, &fixed),
                })
            }
            _ => None,
        }
    }

    /// The product of two invariants, at the width of the first. The second is at least as wide.
    fn product(&mut self, first: &Linear, second: &Linear) -> Linear {
        let zero = Linear::constant(0, first.width);
        match (first.as_constant(), second.as_constant()) {
            (Some(factor), _) => zero.plus(second, factor),
            (_, Some(factor)) => first.times(factor),
            _ => {
                let [left, right] =
                    [first, &zero.plus(second, 1)].map(|part| part.build(&mut self.folder, Type::int(first.width)));
                let product = self.folder.binary(Op::Mul, left, right);
                self.form(product)
            }
        }
    }

    /// A value in iteration `count`, an unsigned number.
    pub fn after(&mut self, evolution: &Evolution, count: &Linear) -> Linear {
        let width = evolution.start.width;
        let count = if count.width < width {
            let narrow = count.build(&mut self.folder, Type::int(count.width));
            let wide = self.folder.resize(narrow, Type::int(width), Op::ZExt);
            self.form(wide)
        } else {
            count.clone()
        };
        let distance = self.product(&evolution.step, &count);
        evolution.start.clone().plus(&distance, 1)
    }
}
