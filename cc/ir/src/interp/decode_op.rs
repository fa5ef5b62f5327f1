//! Turns primitive operations into steps, a lane at a time.

use zsim_isa::Shape;

use super::cell::Operation;
use super::code::{DecodedInst, Register};
use super::decode::Decoder;
use crate::{Op, Scalar, Type, Value, Wrap};

impl Decoder<'_, '_> {
    pub fn operation(&mut self, value: Value, op: Op, args: &[Value], wrap: Wrap) {
        let (to, ty) = (self.registers[value], self.function.ty(value));
        let (first, from) = (self.registers[args[0]], self.function.ty(args[0]));
        let stride = self.cells(ty.lane_type());
        match op.shape() {
            _ if op == Op::Bitcast => self.bitcast(to, ty, first, from),
            Shape::Splat => (0..u32::from(ty.lanes)).for_each(|lane| self.moves(to + lane * stride, first, from)),
            Shape::Extract => {
                let (lanes, lane) = (from.lanes, self.registers[args[1]]);
                for cell in 0..stride {
                    self.emit(DecodedInst::Extract {
                        stride: stride as u8,
                        lanes,
                        to: to + cell,
                        vector: first + cell,
                        lane,
                    });
                }
            }
            Shape::Insert => {
                self.moves(to, first, ty);
                let (lanes, from, lane) = (ty.lanes, self.registers[args[1]], self.registers[args[2]]);
                for cell in 0..stride {
                    self.emit(DecodedInst::Insert {
                        stride: stride as u8,
                        lanes,
                        vector: to + cell,
                        from: from + cell,
                        lane,
                    });
                }
            }
            Shape::Select => {
                let (then, otherwise) = (self.registers[args[1]], self.registers[args[2]]);
                for (class, cell) in self.classes(ty).zip(0..) {
                    let condition = first + if from.is_vector() { cell / stride } else { 0 };
                    let width = class.width().min(self.model.bits(ty)) as u8;
                    self.emit(DecodedInst::Select {
                        width,
                        to: to + cell,
                        condition,
                        then: then + cell,
                        otherwise: otherwise + cell,
                    });
                }
            }
            _ => {
                // The IR's conversions saturate, and only marks say that they stand for C's.
                let is_c_conversion = self.marks.is_some() && matches!(op, Op::FToS | Op::FToU);
                let partial =
                    wrap == Wrap::NoSignedWrap || is_c_conversion || matches!(op, Op::Shl | Op::LShr | Op::AShr);
                let operation = Operation { op, ty: ty.lane, from: from.lane, partial };
                (0..u32::from(ty.lanes)).for_each(|lane| self.lane(operation, to + lane * stride, args, lane));
            }
        }
    }

    fn lane(&mut self, operation: Operation, to: Register, args: &[Value], lane: u32) {
        let operand = |index: usize| {
            let arg = args[index.min(args.len() - 1)];
            self.registers[arg] + lane * self.cells(self.function.ty(arg).lane_type())
        };
        let [a, b, c] = [0, 1, 2].map(operand);
        let is_wide = |lane: Scalar| self.cells(Type::scalar(lane)) > 1;
        if matches!(operation.from, Scalar::Ptr(_)) {
            self.emit(DecodedInst::ComparePointers { op: operation.op, to, a, b });
        } else if args.len() > 2 || is_wide(operation.ty) || is_wide(operation.from) {
            let first = self.code.operands.len() as u32;
            self.code.operands.extend([a, b, c]);
            self.emit(DecodedInst::ComputeWide { operation, to, first });
        } else {
            self.emit(DecodedInst::Compute { operation, to, a, b });
        }
    }

    pub fn bitcast(&mut self, to: Register, ty: Type, from: Register, from_ty: Type) {
        let (to_width, from_width) = (self.model.bits(ty) as u8, self.model.bits(from_ty) as u8);
        if (to_width, ty.lanes) != (from_width, from_ty.lanes) {
            self.emit(DecodedInst::Repack {
                to_width,
                from_width,
                to_lanes: ty.lanes,
                from_lanes: from_ty.lanes,
                to,
                from,
            });
        } else if from_ty.lane_type().is_pointer() && !ty.lane_type().is_pointer() {
            (0..self.cells(ty))
                .for_each(|cell| self.emit(DecodedInst::PointerToInteger { to: to + cell, from: from + cell }));
        } else {
            self.moves(to, from, ty);
        }
    }
}
