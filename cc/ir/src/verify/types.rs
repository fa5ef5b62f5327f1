//! Checks the types of instructions, terminators and leaves. Their operands are known to exist.

use smallvec::SmallVec;
use zsim_isa::{MAX_INT_BITS, Shape, mask};

use super::{Checked, Checker, require};
use crate::*;

/// The most words that a host call reads.
const HOST_ARGUMENTS: usize = 3;

fn is_value_type(ty: Type) -> bool {
    ty.lanes > 0 && !matches!(ty.lane, Scalar::Int(bits) if bits == 0 || u32::from(bits) > MAX_INT_BITS)
}

fn check_alignment(align: u32) -> Checked {
    require!(align.is_power_of_two(), "the alignment {align} is not a power of two");
    Ok(())
}

impl Checker<'_> {
    pub(super) fn check_signature(&self) -> Checked {
        let function = self.function;
        let mut types = function.params.iter().map(|param| param.ty).chain(function.results.iter().copied());
        require!(types.all(is_value_type), "a parameter or result has no type");
        function.slots.values().try_for_each(|slot| check_alignment(slot.align))
    }

    /// An operand's type, once the operand itself has been checked.
    fn operand(&self, value: Value) -> Result<Type, String> {
        let ty = self.function.ty(value);
        require!(is_value_type(ty), "%{} has no value", value.as_u32());
        let expected = match self.function.as_leaf(value) {
            None | Some(Leaf::Undefined) => Some(ty),
            Some(Leaf::Constant(bits)) => {
                require!(bits.get() <= mask(self.model.bits(ty)), "the constant {:#x} does not fit {ty}", bits.get());
                Some(ty)
            }
            Some(Leaf::Param(index)) => self.function.params.get(index as usize).map(|param| param.ty),
            Some(Leaf::Symbol(symbol, _)) => self.symbols.get(symbol).map(SymbolInfo::address_type),
            Some(Leaf::Slot(slot)) => self.function.slots.get(slot).map(|_| Type::PTR),
            Some(Leaf::Label(index)) => self.function.labels.get(index as usize).map(|_| Type::PTR),
        };
        let Some(expected) = expected else { return Err("an operand names something that does not exist".to_owned()) };
        require!(ty == expected, "an operand of type {expected} is written as {ty}");
        Ok(ty)
    }

    fn expect(&self, value: Value, expected: Type) -> Checked {
        let ty = self.operand(value)?;
        require!(ty == expected, "an operand is {ty} where {expected} is needed");
        Ok(())
    }

    fn pointer(&self, value: Value) -> Result<Type, String> {
        let ty = self.operand(value)?;
        require!(ty.is_pointer(), "an operand is {ty} where a pointer is needed");
        Ok(ty)
    }

    fn check_access(&self, address: Value, ty: Type, access: MemoryAccess) -> Checked {
        self.pointer(address)?;
        require!(is_value_type(ty) && ty.lane_type() != Type::BOOL, "{ty} cannot be in memory");
        check_alignment(access.align.into())
    }

    pub(super) fn check_types(&self, value: Value) -> Checked {
        let Inst { kind, ty, .. } = &self.function.values[value];
        let (ty, offset) = (*ty, self.model.offset());
        let result = match *kind {
            Kind::Leaf(_) => ty,
            Kind::Op(op, args, wrap) => {
                let overflows = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Shl | Op::SDiv | Op::SRem);
                require!(wrap == Wrap::Wraps || overflows, "this operation cannot overflow");
                require!(is_value_type(ty), "it has no result type");
                self.check_operation(op, &args[..op.arity()], ty).map(|()| ty)?
            }
            Kind::PtrAdd(pointer, bytes) => self.expect(bytes, offset).and_then(|()| self.pointer(pointer))?,
            Kind::Phi(ref entries) => {
                let mut existing = entries.iter().filter(|(_, value)| self.function.values.is_valid(*value));
                existing.try_for_each(|&(_, value)| self.expect(value, ty)).map(|()| ty)?
            }
            Kind::Load { address, access } => self.check_access(address, ty, access).map(|()| ty)?,
            Kind::Store { address, value, access } => {
                self.check_access(address, self.operand(value)?, access).map(|()| Type::VOID)?
            }
            Kind::Copy { to, from, size, access, .. } => {
                self.pointer(from)?;
                self.expect(size, offset)?;
                self.check_access(to, Type::I8, access).map(|()| Type::VOID)?
            }
            Kind::Fill { to, byte, size, access } => {
                self.expect(byte, Type::I8)?;
                self.expect(size, offset)?;
                self.check_access(to, Type::I8, access).map(|()| Type::VOID)?
            }
            Kind::Call(ref call) => self.call_type(call)?,
            Kind::Result(call, index) => match self.function.kind(call) {
                Kind::Call(call) if call.results.len() > usize::from(index).max(1) => call.results[usize::from(index)],
                _ => return Err("it reads no result of a call that has several".to_owned()),
            },
            Kind::Alloca { size, align } => {
                self.expect(size, offset).and(check_alignment(align)).map(|()| Type::PTR)?
            }
            Kind::Freeze(operand) => self.operand(operand)?,
            Kind::StackSave => Type::PTR,
            Kind::StackRestore(saved) => self.expect(saved, Type::PTR).map(|()| Type::VOID)?,
            Kind::Bind { .. } => Type::VOID,
        };
        require!(ty == result, "its type is {ty}, but it gives {result}");
        Ok(())
    }

    fn check_operation(&self, op: Op, args: &[Value], ty: Type) -> Checked {
        let types = args.iter().map(|&arg| self.operand(arg)).collect::<Result<SmallVec<[Type; 3]>, _>>()?;
        let erased: SmallVec<[Type; 3]> = types.iter().map(|&ty| self.model.erase_pointers(ty)).collect();
        let is_accepted = match op.shape() {
            _ if op == Op::Bitcast => op.accepts(self.model.erase_pointers(ty), &erased),
            Shape::IntCompare => types[0] == types[1] && op.accepts(ty, &erased),
            Shape::Select | Shape::Splat | Shape::Extract | Shape::Insert => op.accepts(ty, &types),
            _ => types == erased && ty == self.model.erase_pointers(ty) && op.accepts(ty, &types),
        };
        let names = || types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        require!(is_accepted, "`{}` does not make {ty} from {}", op.name(), names());
        Ok(())
    }

    fn call_type(&self, call: &Call) -> Result<Type, String> {
        require!(call.results.iter().all(|&ty| is_value_type(ty)), "a result has no type");
        let args = call.args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<_>, _>>()?;
        let is_word = |&ty: &Type| ty.is_pointer() || (ty.is_int() && ty.lane_bits() <= self.model.word_bits);
        let all_words = args.iter().chain(&call.results).all(is_word);
        match &call.callee {
            &Callee::Function(callee) => self.expect(callee, Type::PTR)?,
            Callee::Host(_) => require!(
                all_words && args.len() <= HOST_ARGUMENTS && call.results.len() <= 1,
                "a host call takes at most three words and gives at most one"
            ),
            Callee::Halt => require!(all_words && args.len() == 1 && call.results.is_empty(), "`halt` takes one word"),
            Callee::Instruction(_) => {}
            Callee::Addressing(_) => require!(
                args.iter().chain(&call.results).all(|ty| ty.is_pointer() || ty.is_int())
                    && call.results.first().is_some_and(|ty| ty.is_pointer()),
                "an addressing mode takes integers and pointers, and first gives a pointer"
            ),
            Callee::Assembly(assembly) => {
                require!(
                    assembly.inputs.len() == args.len() && assembly.outputs.len() == call.results.len(),
                    "each operand needs one constraint"
                );
                let is_tied_to_nothing = |input: &_| matches!(input, &AsmConstraint::Tied(output) if usize::from(output) >= call.results.len());
                require!(!assembly.inputs.iter().any(is_tied_to_nothing), "an input is tied to no output");
                let is_register = |output: &AsmConstraint| output.file().is_some();
                require!(assembly.outputs.iter().all(is_register), "an output must be a register");
            }
        }
        Ok(if let [only] = call.results[..] { only } else { Type::VOID })
    }

    pub(super) fn check_terminator_types(&self, terminator: &Terminator) -> Checked {
        match terminator {
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
            Terminator::Branch { condition, .. } => self.expect(*condition, Type::BOOL),
            Terminator::IndirectJump { address, .. } => self.expect(*address, Type::PTR),
            Terminator::Switch { value, cases, .. } => {
                let ty = self.operand(*value)?;
                require!(ty.is_int(), "a switch cannot be on {ty}");
                require!(cases.iter().all(|&case| case <= mask(ty.lane_bits())), "a case does not fit {ty}");
                Ok(())
            }
            Terminator::Return(values) => {
                let results = &self.function.results;
                require!(values.len() == results.len(), "the function has {} results", results.len());
                values.iter().zip(results).try_for_each(|(&value, &ty)| self.expect(value, ty))
            }
        }
    }
}
