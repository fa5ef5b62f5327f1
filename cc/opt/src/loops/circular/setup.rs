//! The arithmetic before a loop that describes a ring, and the conditions under which the description is true.

use zsim_ir::{Op, Type, Value};
use zsim_isa::mask;

use super::affine::{Affine, Variable};
use super::proof::{Premise, Ring, Stride};
use crate::fold::Folder;

/// The values, all words, of a ring's variables.
#[derive(Clone, Copy)]
pub struct RingValues {
    pub base: Value,
    pub length: Value,
    pub position: Value,
    pub step: Value,
}

/// Writes into the preheader. What it writes for a ring that is then given up is dead code.
pub struct Setup<'f, 'a> {
    pub folder: &'f mut Folder<'a>,
    /// Whether all that has been required holds.
    pub holds: Value,
}

impl<'f, 'a> Setup<'f, 'a> {
    pub fn new(folder: &'f mut Folder<'a>) -> Setup<'f, 'a> {
        Setup { holds: folder.int(Type::BOOL, 1), folder }
    }

    pub fn number(&mut self, value: i128) -> Value {
        self.folder.int(self.folder.context.model.word(), value as u128)
    }

    /// An integer or a pointer as a word, with zeros above it.
    pub fn word(&mut self, value: Value) -> Value {
        let integer = self.folder.bitcast(value, Type::int(self.folder.width(value)));
        self.folder.resize(integer, self.folder.context.model.word(), Op::ZExt)
    }

    pub fn require(&mut self, left: Value, op: Op, right: Value) {
        let condition = self.folder.binary(op, left, right);
        self.holds = self.folder.binary(Op::And, self.holds, condition);
    }

    pub fn require_at_most(&mut self, value: Value, most: i128) {
        let most = self.number(most);
        self.require(value, Op::ULe, most);
    }

    pub fn require_no_bits(&mut self, value: Value, bits: Value) {
        let (common, zero) = (self.folder.binary(Op::And, value, bits), self.number(0));
        self.require(common, Op::Eq, zero);
    }

    /// Requires what every proof assumes of a ring's length and step.
    pub fn require_bounds(&mut self, ring: &Ring, values: RingValues) {
        let last = self.sum(ring.length() - 1, values);
        self.require_at_most(last, ring.most_length - 1);
        let distance = self.sum(ring.step() * if ring.goes_down() { -1 } else { 1 }, values);
        if !matches!(ring.stride, Stride::Constant(-1..=1)) {
            self.require(distance, Op::ULe, values.length);
        }
    }

    pub fn require_premise(&mut self, ring: &Ring, values: RingValues) {
        let last = self.sum(ring.length() - 1, values);
        match ring.premise {
            Premise::Nothing => {}
            Premise::EndsBelow(bits) => {
                let highest = self.sum(Affine::constant(mask(bits) as i128) - ring.bytes() * 2, values);
                self.require(values.base, Op::ULe, highest);
            }
            Premise::PowerOfTwo => self.require_no_bits(values.length, last),
            Premise::Aligned => {
                self.require_no_bits(values.length, last);
                let low_bits = self.sum(ring.bytes() - 1, values);
                self.require_no_bits(values.base, low_bits);
            }
        }
    }

    pub fn sum(&mut self, sum: Affine, values: RingValues) -> Value {
        let mut total = self.number(0);
        for (variable, value) in [
            (Variable::Base, values.base),
            (Variable::Length, values.length),
            (Variable::Position, values.position),
            (Variable::Step, values.step),
        ] {
            let term = self.folder.immediate(Op::Mul, value, sum.coefficient(variable) as u128);
            total = self.folder.binary(Op::Add, total, term);
        }
        self.folder.immediate(Op::Add, total, sum.offset() as u128)
    }

    /// A number below twice the length, brought below the length.
    pub fn wrapped(&mut self, number: Value, length: Value) -> Value {
        let (is_inside, less) =
            (self.folder.binary(Op::ULt, number, length), self.folder.binary(Op::Sub, number, length));
        self.folder.select(is_inside, number, less)
    }

    /// The step from 0 to the length that has the same effect as a ring's own.
    pub fn forward_step(&mut self, ring: &Ring, values: RingValues) -> Value {
        if ring.goes_down() { self.folder.binary(Op::Add, values.step, values.length) } else { values.step }
    }

    /// The position so many steps later, or earlier.
    pub fn moved(&mut self, ring: &Ring, values: RingValues, steps: i32) -> Value {
        let mut position = values.position;
        for _ in 0..steps.abs() {
            let forward = self.forward_step(ring, values);
            let distance = if steps < 0 { self.folder.binary(Op::Sub, values.length, forward) } else { forward };
            let sum = self.folder.binary(Op::Add, position, distance);
            position = self.wrapped(sum, values.length);
        }
        position
    }

    /// A pointer so many bytes, in a word, past another.
    pub fn past(&mut self, pointer: Value, bytes: Value) -> Value {
        let offset = self.folder.resize(bytes, self.folder.context.model.offset(), Op::ZExt);
        self.folder.pointer_add(pointer, offset)
    }
}

impl Ring {
    fn goes_down(&self) -> bool {
        matches!(self.stride, Stride::Backward | Stride::Constant(..0))
    }
}
