//! What is known of a register or a stack slot without running the program.

use zsim_isa::{Machine, Op, Register, Type, eval, signed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Unknown,
    Constant(u64),
    /// What a register other than `sp` held when the routine was entered.
    Original(Register),
    Stack(StackAddress),
    /// Something computed from an address in the stack.
    FromStack,
    /// This address plus an unknown index.
    InTable(u32),
    /// What was loaded from such an address.
    FromTable(u32),
}

/// What stack addresses are counted from. Two addresses of one anchor are a known distance apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Anchor {
    /// `sp` at entry.
    Entry,
    /// The result of the instruction at a parcel, which aligned `sp`, allocated at run time or changed stacks.
    Moved(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StackAddress {
    pub anchor: Anchor,
    /// From `sp` at entry. After an alignment it is the lowest that it can be. It leaves out run-time allocations.
    pub offset: i32,
}

impl StackAddress {
    fn plus(self, bytes: i32) -> Value {
        self.offset.checked_add(bytes).map_or(Value::FromStack, |offset| Value::Stack(StackAddress { offset, ..self }))
    }
}

impl Value {
    pub(super) fn is_from_stack(self) -> bool {
        matches!(self, Value::Stack(_) | Value::FromStack)
    }

    /// What holds on both of two paths.
    pub(super) fn join(self, other: Value) -> Value {
        if self == other { self } else { Value::mixed(&[self, other]) }
    }

    /// A value that comes from these in a way that is not followed.
    fn mixed(sources: &[Value]) -> Value {
        if sources.iter().any(|source| source.is_from_stack()) { Value::FromStack } else { Value::Unknown }
    }

    /// Its low bits.
    pub(super) fn narrowed(self, machine: &Machine, bits: u32) -> Value {
        match self {
            Value::Constant(value) => Value::Constant(value & zsim_isa::mask(bits) as u64),
            Value::Original(register) if bits < machine.bits(register.file) => Value::Unknown,
            Value::Original(_) => self,
            _ if bits < machine.model.pointer_bits => Value::mixed(&[self]),
            _ => self,
        }
    }
}

/// One operation of a meaning, in the instruction at `pc`.
pub(super) struct Operation<'a> {
    pub machine: &'a Machine,
    pub pc: u32,
    pub op: Op,
    pub ty: Type,
    /// The type of the first argument.
    pub from: Type,
}

impl Operation<'_> {
    pub(super) fn apply(&self, arguments: &[Value]) -> Value {
        if let Some(constant) = self.fold(arguments) {
            return Value::Constant(constant);
        }
        if self.ty.is_vector() || self.from.is_vector() {
            return Value::mixed(arguments);
        }
        let as_signed =
            |constant: u64| signed(constant.into(), self.ty.bits().min(self.machine.model.pointer_bits)) as i32;
        match (self.op, arguments) {
            (Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast, &[value]) => value.narrowed(self.machine, self.ty.bits()),
            (Op::Select, &[_, first, second]) => first.join(second),
            (Op::Add | Op::Sub | Op::Or | Op::Xor, &[value, Value::Constant(0)]) => value,
            (
                Op::Add,
                &[Value::Stack(address), Value::Constant(bytes)] | &[Value::Constant(bytes), Value::Stack(address)],
            ) => address.plus(as_signed(bytes)),
            (Op::Sub, &[Value::Stack(address), Value::Constant(bytes)]) => {
                address.plus(as_signed(bytes).saturating_neg())
            }
            (
                Op::And,
                &[Value::Stack(address), Value::Constant(mask)] | &[Value::Constant(mask), Value::Stack(address)],
            ) => self.align(address, as_signed(mask).wrapping_neg()),
            (Op::Add, &[index, Value::Constant(start)] | &[Value::Constant(start), index])
                if !index.is_from_stack() =>
            {
                Value::InTable(start as u32)
            }
            _ => Value::mixed(arguments),
        }
    }

    fn fold(&self, arguments: &[Value]) -> Option<u64> {
        let mut constants = [0; 3];
        for (constant, argument) in constants.iter_mut().zip(arguments) {
            let Value::Constant(value) = *argument else { return None };
            *constant = value.into();
        }
        eval::apply(self.op, self.ty, self.from, constants)?.try_into().ok()
    }

    /// An address rounded down to a multiple of `align`.
    fn align(&self, address: StackAddress, align: i32) -> Value {
        if align <= 0 || align.count_ones() != 1 {
            return Value::FromStack;
        }
        // Where a handler can be entered at any moment, `sp` is always a multiple of a word.
        let word = self.machine.model.word_bytes() as i32;
        let known = if self.machine.interrupts.is_some() && address.offset % word == 0 { word } else { 1 };
        StackAddress { anchor: Anchor::Moved(self.pc), ..address }.plus((known - align).min(0))
    }
}
