//! Guest values in host types.
//!
//! A value sits zero-extended in the smallest host type that holds it. A 128-bit vector of ordinary lanes is a host
//! vector; any other vector is packed into an integer, as the evaluator packs it.

use std::cmp::Ordering;

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{Endianness, InstBuilder, InstructionData, MemFlagsData, Opcode, Value, types};
use zsim_isa::{Scalar, Type, mask};

use super::Emitter;
use super::path::Derived;

/// The largest constant that is kept apart from a value.
pub(super) const MAX_OFFSET: i32 = 2047;

/// A guest value during emission. Keeping constants apart lets them fold into addresses and further sums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Val {
    Constant(u128),
    /// Only an integer of several bits has an offset other than zero.
    Sum(Value, i32),
}

impl Val {
    pub(super) fn of(value: Value) -> Val {
        Val::Sum(value, 0)
    }
}

pub(super) fn is_host_vector(ty: Type) -> bool {
    ty.is_vector() && ty.bits() == 128 && ty.lane_bits() >= 8
}

/// The host type that holds a guest type.
pub(super) fn container(ty: Type) -> types::Type {
    match ty.lane {
        _ if is_host_vector(ty) => container(ty.lane_type()).by(ty.lanes.into()).expect("the lanes fill 128 bits"),
        Scalar::F32 if !ty.is_vector() => types::F32,
        Scalar::F64 if !ty.is_vector() => types::F64,
        _ => host_integer(ty.bits()),
    }
}

fn host_integer(bits: u32) -> types::Type {
    types::Type::int(bits.next_power_of_two().max(8) as u16).expect("no value is wider than 128 bits")
}

impl Emitter<'_> {
    pub(super) fn type_of(&self, value: Value) -> types::Type {
        self.cursor.func.dfg.value_type(value)
    }

    /// Computes a value.
    pub(super) fn value(&mut self, value: Val, ty: Type) -> Value {
        match value {
            Val::Constant(bits) => self.literal(container(ty), bits),
            Val::Sum(value, 0) => value,
            Val::Sum(value, offset) => self.derived(Derived::Sum(value, offset, ty), |this| {
                let (value, offset) = (this.low_bits(Val::of(value), ty), this.literal(container(ty), offset as u128));
                let sum = this.cursor.ins().iadd(value, offset);
                this.wrap(sum, ty)
            }),
        }
    }

    /// Computes a value for a use that ignores any host bits beyond `ty`, so that they need not be cleared.
    pub(super) fn low_bits(&mut self, value: Val, ty: Type) -> Value {
        let value = self.value(value, ty);
        if let Some(InstructionData::Binary { opcode: Opcode::Band, args: [whole, kept] }) = self.definition(value)
            && let Some(InstructionData::UnaryImm { imm, .. }) = self.definition(kept)
            && imm.bits() as u128 == mask(ty.bits())
        {
            return whole;
        }
        value
    }

    pub(super) fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.cursor.func.dfg;
        dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
    }

    /// The low bits of `bits`, as a host type.
    pub(super) fn literal(&mut self, ty: types::Type, bits: u128) -> Value {
        match ty {
            types::F32 => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.cursor.ins().f64const(Ieee64::with_bits(bits as u64)),
            types::I128 => {
                let [low, high] = [bits, bits >> 64].map(|half| self.constant(half as u64));
                self.cursor.ins().iconcat(low, high)
            }
            _ if ty.is_vector() => {
                let constant = self.cursor.func.dfg.constants.insert(bits.to_le_bytes()[..].into());
                self.cursor.ins().vconst(ty, constant)
            }
            _ => self.cursor.ins().iconst(ty, (bits & mask(ty.bits())) as i64),
        }
    }

    /// Clears the bits of a host integer that lie beyond `ty`.
    pub(super) fn wrap(&mut self, value: Value, ty: Type) -> Value {
        if ty.bits() >= self.type_of(value).bits() {
            return value;
        }
        let low_bits = self.literal(self.type_of(value), mask(ty.bits()));
        self.cursor.ins().band(value, low_bits)
    }

    /// The low bits of a host integer, as many as `ty` has, sign-extended to a host type at least as wide.
    pub(super) fn sign_extend(&mut self, value: Value, ty: Type, to: types::Type) -> Value {
        let from = self.type_of(value);
        let loaded_bits = match self.definition(value).map(|made| made.opcode()) {
            Some(Opcode::Sload8) => 8,
            Some(Opcode::Sload16) => 16,
            _ => from.bits(),
        };
        if loaded_bits <= ty.bits() {
            return if from == to { value } else { self.cursor.ins().sextend(to, value) };
        }
        let (wide, spare) = (self.resize(value, to), self.constant((to.bits() - ty.bits()).into()));
        let raised = self.cursor.ins().ishl(wide, spare);
        self.cursor.ins().sshr(raised, spare)
    }

    /// The same bits under another guest type, cut or extended with zeros.
    pub(super) fn recast(&mut self, value: Val, from: Type, to: Type) -> Val {
        match value {
            _ if from == to => value,
            Val::Constant(bits) => Val::Constant(bits & mask(to.bits())),
            Val::Sum(..) => {
                let value = if to.bits() < from.bits() { self.low_bits(value, from) } else { self.value(value, from) };
                let resized = self.resize(value, container(to));
                Val::of(match to.bits().cmp(&from.bits()) {
                    Ordering::Less => self.wrap(resized, to),
                    // A choice may be undone into a sum, which would then wrap at the wider type. This hides it.
                    Ordering::Greater if self.choices.contains_key(&resized) => self.wrap(resized, from),
                    _ => resized,
                })
            }
        }
    }

    /// The same bits under another host type, cut or extended with zeros.
    pub(super) fn resize(&mut self, value: Value, to: types::Type) -> Value {
        let from = self.type_of(value);
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        let lanes_of = |lane: types::Type| lane.by(128 / lane.bits()).expect("a scalar of 32 or 64 bits");
        let value = match (from.bits(), to.bits()) {
            _ if from == to => return value,
            (from_bits, to_bits) if from_bits == to_bits => self.cursor.ins().bitcast(to, flags, value),
            (_, 32 | 64) if from.is_vector() => {
                let lanes = self.resize(value, lanes_of(to));
                self.cursor.ins().extractlane(lanes, 0)
            }
            (32 | 64, _) if to.is_vector() => self.cursor.ins().scalar_to_vector(lanes_of(from), value),
            _ if from.is_vector() || to.is_vector() => self.resize(value, types::I32),
            _ if !from.is_int() => self.resize(value, host_integer(from.bits())),
            (from_bits, to_bits) if from_bits < to_bits => self.cursor.ins().uextend(host_integer(to_bits), value),
            (_, to_bits) => self.cursor.ins().ireduce(host_integer(to_bits), value),
        };
        self.resize(value, to)
    }
}
