//! The builtins that are more than arithmetic.

use smallvec::SmallVec;
use zsim_ir::{Callee, Kind, Leaf, MemoryAccess, Op, Terminator, Type, Value};
use zsim_isa::FormId;

use super::abi::{self, ArgumentClass};
use super::function::Emitter;
use super::place::{Operand, Place};
use crate::tree::{ExprId, Intrinsic, result_types};
use crate::types::Ty;

impl Emitter<'_, '_> {
    pub fn intrinsic(&mut self, id: ExprId, intrinsic: Intrinsic, operands: &[ExprId]) -> Operand {
        let expr = &self.unit.exprs[id];
        let is_by_value = !matches!(intrinsic, Intrinsic::NextArgument | Intrinsic::Atomic { .. });
        let values: SmallVec<[Value; 4]> =
            operands.iter().filter(|_| is_by_value).map(|&operand| self.scalar(operand)).collect();
        let (ty, access) = (self.types.value_type(expr.ty), MemoryAccess::aligned(1));
        self.locate(expr.span);
        let value = match intrinsic {
            Intrinsic::Copy { may_overlap } => {
                self.build.push(
                    Kind::Copy { to: values[0], from: values[1], size: values[2], may_overlap, access },
                    Type::VOID,
                );
                Some(values[0])
            }
            Intrinsic::Fill => {
                self.build.push(Kind::Fill { to: values[0], byte: values[1], size: values[2], access }, Type::VOID);
                Some(values[0])
            }
            Intrinsic::Alloca { align } => Some(self.build.push(Kind::Alloca { size: values[0], align }, ty)),
            Intrinsic::VariadicArguments => Some(self.build.function.param(self.build.function.params.len() - 1)),
            Intrinsic::NextArgument => return self.next_argument(operands[0], expr.ty),
            Intrinsic::Expect(_) => Some(values[0]),
            Intrinsic::Reinterpret => {
                let place = self.temporary(expr.ty).bytes_at(0, self.unit.exprs[operands[0]].ty);
                self.store(place, Operand::Scalar(values[0]));
                Some(self.load(place.bytes_at(0, expr.ty)))
            }
            Intrinsic::IsConstant => {
                let query = self.lowering.constant_query();
                let query = self.build.function.leaf(Leaf::Symbol(query, 0), Type::PTR);
                self.build.call(Callee::Function(query), &values, &[ty]).pop()
            }
            Intrinsic::StackPointer => Some(self.build.push(Kind::StackSave, ty)),
            Intrinsic::Barrier => {
                self.build.barrier();
                None
            }
            Intrinsic::Atomic { is_one_access } => {
                return self.atomically(is_one_access, |this| this.evaluate(operands[0]));
            }
            Intrinsic::Host(number) => self.build.call(Callee::Host(number), &values, &[ty]).pop(),
            Intrinsic::Halt | Intrinsic::Unreachable => {
                if intrinsic == Intrinsic::Halt {
                    self.build.call(Callee::Halt, &values, &[]);
                }
                self.end_block(Terminator::Unreachable);
                None
            }
            Intrinsic::Access(form) => self.access_in_mode(form, operands, &values),
            Intrinsic::Instruction(form) => self.instruction(form, operands, &values, ty),
        };
        value.map_or(Operand::None, Operand::Scalar)
    }

    /// Follows the layout of `Builder::pack_variadic`.
    fn next_argument(&mut self, list: ExprId, ty: Ty) -> Operand {
        let (list, passing, model) = (self.place(list), abi::variable_argument(self.types, ty), self.types.model);
        let mut address = self.load(list);
        let align = passing.types().map(|piece| model.align(piece)).next().unwrap_or(1).max(model.word_bytes());
        if align > model.word_bytes() {
            let (bits, low) = (
                self.build.op(Op::Bitcast, model.offset(), &[address]),
                self.build.int(model.offset(), (align - 1).into()),
            );
            let negated = self.build.unary(Op::Neg, bits);
            let padding = self.build.binary(Op::And, negated, low);
            address = self.add_to_pointer(address, padding);
        }
        let size: u32 = passing.types().map(|piece| model.size(piece).next_multiple_of(model.word_bytes())).sum();
        let next = self.build.offset(address, size.into());
        self.store(list, Operand::Scalar(next));
        let place = Place { align, ..Place::at(address, ty, self.types).bytes_at(0, ty) };
        match passing {
            ArgumentClass::Direct(_) => Operand::Scalar(self.load(place)),
            ArgumentClass::Pieces(..) => Operand::Memory(place),
            ArgumentClass::Indirect => {
                let copy = self.load_raw(place, Type::PTR);
                Operand::Memory(Place::at(copy, ty, self.types))
            }
        }
    }

    fn instruction(&mut self, form: FormId, operands: &[ExprId], values: &[Value], ty: Type) -> Option<Value> {
        let form = self.lowering.machine.form(form);
        let types = result_types(form);
        let (reads, pointers) = values.split_at(values.len() - types.len().saturating_sub(1));
        let results = self.build.call(Callee::Instruction(form.mnemonic.as_str().into()), reads, &types);
        for ((&pointer, &operand), &result) in pointers.iter().zip(&operands[reads.len()..]).zip(results.iter().skip(1))
        {
            let target = self.types.pointee(self.unit.exprs[operand].ty)?;
            let value = self.adapt(result, self.types.value_type(target), true);
            self.store(Place::at(pointer, target, self.types), Operand::Scalar(value));
        }
        Some(self.adapt(*results.first()?, ty, true))
    }
}
