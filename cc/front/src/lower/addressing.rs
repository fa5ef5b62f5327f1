//! The builtins that load or store in one of the machine's addressing modes.

use zsim_ir::addressing::AddressingMode;
use zsim_ir::{Callee, Type, Value};
use zsim_isa::{File, FormId};

use super::function::Emitter;
use super::place::{Operand, Place};
use crate::tree::ExprId;

impl Emitter<'_, '_> {
    /// `operands` are those of the mode that `form` has, and then the value if it is a store.
    pub(super) fn access_in_mode(&mut self, form: FormId, operands: &[ExprId], values: &[Value]) -> Option<Value> {
        let (machine, types) = (self.lowering.machine, self.types);
        let mode = AddressingMode::named(machine, AddressingMode::of(machine.form(form))?.name)?;
        let (mut args, mut variables, mut pointer) = (Vec::new(), Vec::new(), None);
        for (((place, spec), &operand), &given) in mode.operands().zip(operands).zip(values) {
            let (mut ty, mut value) = (self.unit.exprs[operand].ty, given);
            if spec.written {
                ty = types.pointee(ty)?;
                value = self.load(Place::at(given, ty, types));
            }
            let own = types.value_type(ty);
            let passed = match spec.kind.file() {
                Some(File::Index) if own.is_pointer() => own,
                Some(File::Index) => Type::PTR,
                _ => mode.operand_type(place),
            };
            args.push(self.adapt(value, passed, types.is_signed(ty)));
            variables.extend(spec.written.then_some((given, ty, passed)));
            pointer = pointer.or(types.is_pointer(ty).then_some(ty));
        }

        let pointer = pointer?;
        let results = [types.value_type(pointer)].into_iter().chain(variables.iter().map(|&(.., passed)| passed));
        let results = self.build.call(Callee::Addressing(mode.name.into()), &args, &results.collect::<Vec<_>>());
        let place = Place::at(results[0], types.pointee(pointer)?, types);
        let loaded = match values.get(args.len()) {
            Some(&stored) => {
                self.store(place, Operand::Scalar(stored));
                None
            }
            None => Some(self.load(place)),
        };
        for (&(address, ty, _), &update) in variables.iter().zip(&results[1..]) {
            let value = self.adapt(update, types.value_type(ty), types.is_signed(ty));
            self.store(Place::at(address, ty, types), Operand::Scalar(value));
        }
        loaded
    }
}
