//! What a function has just returned.

use zsim_asm::Binding;
use zsim_isa::{Convention, File, Passing};

use super::Session;
use crate::frame::Frame;
use crate::value::{Type, Value};

impl Session {
    /// `None` unless the calling convention puts the result in registers.
    pub(super) fn result_of(&self, frame: &Frame) -> Option<Value> {
        let function = frame.function.as_ref().filter(|_| !frame.is_inlined)?;
        // The optimiser drops a result that no caller uses.
        if function.is_optimised && self.program.executable.function_at(frame.at())?.binding == Binding::Local {
            return None;
        }

        let machine = self.program.machine();
        let ty = Type::of(&self.program, frame.own_scope()?.die, &|_| None);
        let bits = ty.integral().map_or(ty.bytes().saturating_mul(8), |(bits, _)| bits);
        let part = if ty.pointee().is_some() {
            zsim_isa::Type::PTR
        } else if ty.is_float() {
            zsim_isa::Type::F64
        } else if ty.is_scalar() || (ty.is_record() && Convention::returns_in_registers(machine.model, ty.bytes())) {
            machine.model.word()
        } else {
            return None;
        };
        let file = Convention::file_for(machine, part);
        let count = if file == File::General { bits.div_ceil(machine.model.word_bits) } else { 1 };

        let (places, _) = Convention::new(machine).place(machine, std::iter::repeat_n(file, count as usize));
        let mut result = 0;
        for (index, place) in (0..).zip(places) {
            let Passing::Register(register) = place else { return None };
            result |= self.simulator.register(register).unbounded_shl(index * machine.model.word_bits);
        }
        Some(Value::of_bytes(ty, &result.to_le_bytes()))
    }
}
