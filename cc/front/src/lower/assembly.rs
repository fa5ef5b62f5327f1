//! Inline assembly.
//!
//! In the IR an operand is a result in a register or an argument. So an output in memory becomes an argument,
//! its address, and an operand that is both read and written gains a tied argument.

use std::fmt::Write;

use zsim_ir::{AsmConstraint, Callee, InlineAssembly, Op, Type, Value};
use zsim_isa::File;

use super::function::Emitter;
use super::place::{Operand, Place};
use crate::tree::{AsmOperand, Assembly};
use crate::types::Ty;

impl Emitter<'_, '_> {
    /// The type in which a register of this file holds a C value.
    fn register_type(&self, file: File, ty: Ty) -> Type {
        let own = self.types.value_type(ty);
        match file {
            File::General | File::System => self.types.model.word(),
            File::Further(_) => Type::int(self.lowering.machine.bits(file)),
            File::Index if own.is_pointer() => own,
            File::Index => Type::PTR,
            File::Modify | File::Link => self.types.model.offset(),
            File::Predicate | File::Carry => Type::BOOL,
            File::Vector if own.is_float() || own.is_vector() => own,
            File::Vector => Type::F32,
        }
    }

    /// The same bits under another type, extended or cut as an integer's would be.
    fn recast(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let (from, model) = (self.build.function.ty(value), self.types.model);
        let as_bits = |ty: Type| {
            if ty.is_int() || ty.is_pointer() { ty } else { Type::int(model.total_bits(ty)) }
        };
        if from == to {
            return value;
        }
        if to == Type::BOOL && from.is_int() {
            let zero = self.build.int(from, 0);
            return self.build.binary(Op::Ne, value, zero);
        }
        let bits = self.build.bitcast(value, as_bits(from));
        let bits = self.adapt(bits, as_bits(to), signed && from != Type::BOOL);
        self.build.bitcast(bits, to)
    }

    pub fn assembly(&mut self, assembly: &Assembly) {
        let is_result = |operand: &AsmOperand| operand.is_written && operand.constraint != AsmConstraint::Memory;
        let result_count = assembly.operands.iter().filter(|operand| is_result(operand)).count();
        let (mut outputs, mut result_types, mut inputs, mut arguments) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        // For each operand as it is written: its number in the IR, and its place if it has one.
        let mut lowered: Vec<(usize, Option<Place>)> = Vec::new();
        for operand in &assembly.operands {
            let (ty, mut constraint) = (self.unit.exprs[operand.expr].ty, operand.constraint);
            let signed = self.types.is_signed(ty);
            let place = (operand.is_written || constraint == AsmConstraint::Memory).then(|| self.place(operand.expr));
            let mut number = result_count + inputs.len();
            let argument = match (constraint, place, constraint.file()) {
                (_, Some(place), Some(file)) => {
                    number = outputs.len();
                    outputs.push(std::mem::replace(&mut constraint, AsmConstraint::Tied(number as u8)));
                    result_types.push(self.register_type(file, ty));
                    operand
                        .is_read
                        .then(|| self.load(place))
                        .map(|value| self.recast(value, result_types[number], signed))
                }
                (_, Some(place), None) => Some(self.address(place)),
                (AsmConstraint::Tied(output), ..) => {
                    let (value, (target, place)) = (self.evaluate(operand.expr), lowered[usize::from(output)]);
                    (number, constraint) = (target, AsmConstraint::Tied(target as u8));
                    match (value, place) {
                        (Operand::Scalar(value), _) if target < result_count => {
                            Some(self.recast(value, result_types[target], signed))
                        }
                        (_, place) => {
                            place.into_iter().for_each(|place| _ = self.store(place.bytes_at(0, ty), value));
                            None
                        }
                    }
                }
                (_, None, file) => {
                    let value = self.scalar(operand.expr);
                    Some(file.map_or(value, |file| self.recast(value, self.register_type(file, ty), signed)))
                }
            };
            inputs.extend(argument.map(|_| constraint));
            arguments.extend(argument);
            lowered.push((number, place));
        }
        let mut template = String::new();
        for (text, operand) in &assembly.template {
            template += text;
            operand
                .iter()
                .try_for_each(|&index| write!(template, "%{}", lowered[index].0))
                .expect("a string takes any text");
        }
        let touches_memory = assembly.touches_memory || inputs.contains(&AsmConstraint::Memory);
        let volatile =
            assembly.volatile || assembly.operands.iter().any(|operand| operand.is_written && !is_result(operand));
        // A naked function has no prologue in which to save what is clobbered.
        let clobbers = if self.build.function.restrictions.is_naked { Vec::new() } else { assembly.clobbers.clone() };
        let inline = InlineAssembly { template: template.into(), outputs, inputs, clobbers, touches_memory, volatile };
        self.locate(assembly.span);
        let results = self.build.call(Callee::Assembly(Box::new(inline)), &arguments, &result_types);
        let places = assembly
            .operands
            .iter()
            .zip(lowered)
            .filter(|(operand, _)| is_result(operand))
            .filter_map(|(operand, (_, place))| Some((operand.constraint.file(), place?)));
        for ((file, place), result) in places.zip(results) {
            // Only a further register can be narrower than a number that it gives.
            let signed = matches!(file, Some(File::Further(_))) && self.types.is_signed(place.ty);
            let value = self.recast(result, self.types.value_type(place.ty), signed);
            self.store(place, Operand::Scalar(value));
        }
    }
}
