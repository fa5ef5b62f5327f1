//! Builds instructions in their simplest form. Every algebraic rule lives in this folder.
//!
//! Canonical forms: a constant operand is on the right, a constant addend is outermost (also in an
//! address), and arithmetic is never made narrower than a word. Each rule moves towards these, and the
//! depth to which rules may trigger one another is bounded.

mod arithmetic;
mod bitwise;
mod compare;
mod convert;
mod float;
mod numbering;
mod pointer;
mod select;
mod shift;

pub use numbering::Numbering;
use zsim_ir::analysis::{KnownBits, known_bits, sign_bits};
use zsim_ir::debug::Loc;
use zsim_ir::{Block, Function, Kind, Leaf, MemoryAccess, Op, Type, Value, Wrap};
use zsim_isa::{Shape, eval, mask};

use crate::context::Context;
use crate::support::values::{UseCounts, is_undefined};

const MOST_NESTED_RULES: u32 = 12;

pub struct Folder<'a> {
    pub function: &'a mut Function,
    pub context: &'a Context<'a>,
    /// The place that new instructions get.
    pub loc: Loc,
    /// The instructions made so far, in order, for the caller to put in a block.
    pub emitted: Vec<Value>,
    pub numbering: Numbering<'a>,
    /// Approximate. Without it, the rules that pay only when an operand dies do not apply.
    pub uses: Option<UseCounts>,
    depth: u32,
}

impl<'a> Folder<'a> {
    pub fn new(function: &'a mut Function, context: &'a Context<'a>, loc: Loc) -> Folder<'a> {
        Folder { function, context, loc, emitted: Vec::new(), numbering: Numbering::default(), uses: None, depth: 0 }
    }

    /// A folder whose instructions `append_to` will put before a block's terminator.
    pub fn at_end_of(function: &'a mut Function, context: &'a Context<'a>, block: Block) -> Folder<'a> {
        let loc = function.blocks[block].loc;
        Folder::new(function, context, loc)
    }

    pub fn append_to(&mut self, block: Block) {
        self.function.blocks[block].body.append(&mut self.emitted);
    }

    /// An instruction exactly as given.
    pub fn emit(&mut self, kind: Kind, ty: Type) -> Value {
        if let Some(uses) = &mut self.uses {
            kind.for_each_operand(|&operand| uses[operand] += 1);
        }
        let value = self.function.add_inst(kind, ty, self.loc);
        self.emitted.push(value);
        value
    }

    /// The simplest value that equals an `Op` or a `PtrAdd`.
    fn build(&mut self, kind: Kind, ty: Type) -> Value {
        if let Some(simpler) = self.fold(&kind, ty) {
            return simpler;
        }
        if let Some(earlier) = self.numbering.find(self.function, &kind, ty) {
            return earlier;
        }
        let value = self.emit(kind, ty);
        self.numbering.record(self.function, value);
        value
    }

    /// Another value to use in place of this computation, if a rule applies.
    pub fn fold(&mut self, kind: &Kind, ty: Type) -> Option<Value> {
        if self.depth == MOST_NESTED_RULES {
            return None;
        }
        self.depth += 1;
        let result = match *kind {
            Kind::Op(op, args, wrap) => self.fold_operation(op, ty, args, wrap),
            Kind::PtrAdd(pointer, offset) => self.fold_pointer_add(pointer, offset),
            Kind::Freeze(operand) => self.function.frozen_leaf(operand),
            _ => None,
        };
        self.depth -= 1;
        result
    }

    fn fold_operation(&mut self, op: Op, ty: Type, mut args: [Value; 3], wrap: Wrap) -> Option<Value> {
        if op == Op::Select {
            return self.fold_select(ty, args);
        }
        let operands = &mut args[..op.arity()];
        if ty.is_vector() || self.ty(operands[0]).is_vector() {
            return self.fold_vector(op, ty, args);
        }
        if let Some(undefined) = operands.iter_mut().find(|operand| is_undefined(self.function, **operand)) {
            if matches!(op, Op::Trunc | Op::Bitcast) {
                return Some(self.function.leaf(Leaf::Undefined, ty));
            }
            *undefined = self.int(self.ty(*undefined), 0);
            return Some(self.build(Kind::Op(op, args, wrap), ty));
        }
        let [left, right, carry] = args;
        if self.constant(left).is_some() {
            if let Some(result) = self.evaluate(op, ty, args) {
                return Some(result);
            }
            if let Some(swapped) = op.swapped().filter(|_| self.constant(right).is_none()) {
                return Some(self.build(Kind::Op(swapped, [right, left, carry], wrap), ty));
            }
        }
        match op {
            Op::Add => self.fold_add(left, right, wrap),
            Op::Sub => self.fold_sub(left, right, wrap),
            Op::Neg => self.fold_neg(left),
            Op::Mul => self.fold_mul(left, right),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.fold_division(op, left, right),
            Op::And | Op::Or | Op::Xor => self.fold_bitwise(op, left, right),
            Op::Not => self.fold_not(left),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => self.fold_shift(op, left, right),
            Op::Bswap => self.unary_of(left, Op::Bswap),
            Op::Trunc => self.fold_truncation(left, ty),
            Op::ZExt | Op::SExt => self.fold_extension(op, left, ty),
            Op::Bitcast => self.fold_bitcast(left, ty),
            _ if op.shape() == Shape::IntCompare => self.fold_comparison(op, left, right),
            _ => self.fold_float(op, ty, left, right),
        }
    }

    /// An operation whose operands are all constants.
    fn evaluate(&mut self, op: Op, ty: Type, args: [Value; 3]) -> Option<Value> {
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(&args[..op.arity()]) {
            *bits = self.constant(operand)?;
        }
        let erase = |ty: Type| self.context.model.erase_pointers(ty.lane_type());
        let result = eval::scalar(op, erase(ty), erase(self.ty(args[0])), bits)?;
        Some(self.function.constant(ty, result))
    }

    fn fold_vector(&mut self, op: Op, ty: Type, args: [Value; 3]) -> Option<Value> {
        match (op, self.function.kind(args[0])) {
            (Op::Bitcast, _) => self.fold_bitcast(args[0], ty),
            (Op::Insert, _) => None,
            (Op::Extract, &Kind::Op(Op::Splat, [lane, ..], _)) => Some(lane),
            (Op::Extract, &Kind::Op(Op::Insert, [vector, lane, number], _)) => {
                let lanes = u128::from(self.ty(vector).lanes);
                let is_same_lane = self.constant(number)? % lanes == self.constant(args[1])? % lanes;
                Some(if is_same_lane { lane } else { self.operation(op, ty, &[vector, args[1]]) })
            }
            _ => self.evaluate(op, ty, args),
        }
    }

    pub fn operation(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.build(Kind::op(op, args), ty)
    }

    pub fn unary(&mut self, op: Op, operand: Value) -> Value {
        self.operation(op, self.ty(operand), &[operand])
    }

    /// Scalar arithmetic that wraps, or a comparison.
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.binary_with(op, left, right, Wrap::Wraps)
    }

    fn binary_with(&mut self, op: Op, left: Value, right: Value, wrap: Wrap) -> Value {
        let ty = if op.is_compare() { Type::BOOL } else { self.ty(left) };
        self.build(Kind::Op(op, [left, right, Value::from_u32(0)], wrap), ty)
    }

    /// As `binary`, with a constant on the right.
    pub fn immediate(&mut self, op: Op, left: Value, right: u128) -> Value {
        let right = self.int(self.ty(left), right);
        self.binary(op, left, right)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.operation(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    /// An integer at another width, made wider by `extension`.
    pub fn resize(&mut self, value: Value, to: Type, extension: Op) -> Value {
        match self.width(value).cmp(&to.lane_bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.operation(Op::Trunc, to, &[value]),
            std::cmp::Ordering::Less => self.operation(extension, to, &[value]),
        }
    }

    pub fn bitcast(&mut self, value: Value, to: Type) -> Value {
        self.operation(Op::Bitcast, to, &[value])
    }

    pub fn pointer_add(&mut self, pointer: Value, offset: Value) -> Value {
        self.build(Kind::PtrAdd(pointer, offset), self.ty(pointer))
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        let offset = self.int(self.context.model.offset(), bytes as u128);
        self.pointer_add(pointer, offset)
    }

    pub fn load(&mut self, ty: Type, address: Value, access: MemoryAccess) -> Value {
        self.emit(Kind::Load { address, access }, ty)
    }

    pub fn store(&mut self, address: Value, value: Value, access: MemoryAccess) -> Value {
        self.emit(Kind::Store { address, value, access }, Type::VOID)
    }

    /// A constant of any type, cut to its width.
    pub fn int(&mut self, ty: Type, bits: u128) -> Value {
        self.function.constant(ty, bits & mask(self.context.model.bits(ty)))
    }

    fn boolean(&mut self, truth: bool) -> Value {
        self.int(Type::BOOL, truth.into())
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn width(&self, value: Value) -> u32 {
        self.context.model.bits(self.ty(value))
    }

    pub fn constant(&self, value: Value) -> Option<u128> {
        self.function.as_constant(value)
    }

    pub fn known(&self, value: Value) -> KnownBits {
        known_bits(self.function, self.context.model, value)
    }

    fn signs(&self, value: Value) -> u32 {
        sign_bits(self.function, self.context.model, value)
    }

    fn has_one_use(&self, value: Value) -> bool {
        self.uses.as_ref().is_some_and(|uses| uses[value] <= 1)
    }

    /// The operation that computes a value, with its first two operands.
    fn parts(&self, value: Value) -> Option<(Op, Value, Value)> {
        match *self.function.kind(value) {
            Kind::Op(op, [left, right, _], _) => Some((op, left, right)),
            _ => None,
        }
    }

    fn binary_of(&self, value: Value, wanted: Op) -> Option<(Value, Value)> {
        self.parts(value).filter(|parts| parts.0 == wanted).map(|(_, left, right)| (left, right))
    }

    fn unary_of(&self, value: Value, wanted: Op) -> Option<Value> {
        self.binary_of(value, wanted).map(|operands| operands.0)
    }

    /// The operands of `wanted` with a constant on its right.
    fn immediate_of(&self, value: Value, wanted: Op) -> Option<(Value, u128)> {
        let (left, right) = self.binary_of(value, wanted)?;
        Some((left, self.constant(right)?))
    }

    /// As `immediate_of`, for a shift by less than the width.
    fn shift_of(&self, value: Value, wanted: Op) -> Option<(Value, u32)> {
        let (source, count) = self.immediate_of(value, wanted)?;
        (count < self.width(value).into()).then_some((source, count as u32))
    }

    fn never_wraps(&self, value: Value) -> bool {
        matches!(self.function.kind(value), Kind::Op(_, _, Wrap::NoSignedWrap))
    }
}
