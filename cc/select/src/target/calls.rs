//! Finds the form that a call of an instruction means, where a mnemonic has several.

use zsim_ir::{Call, Function, Type};
use zsim_isa::{File, Form, FormId, OperandKind, OperandSpec};

use super::Target;

/// The operands that a call of an instruction gives.
pub(crate) fn inputs(form: &Form) -> impl Iterator<Item = &OperandSpec> {
    form.operands.iter().filter(|operand| operand.read || !operand.written)
}

impl Target<'_> {
    /// The form that best suits a call's arguments and results. `is_immediate` tells of each argument, by its position,
    /// whether it can be one.
    pub(crate) fn form_for(
        &self,
        name: &str,
        function: &Function,
        call: &Call,
        is_immediate: impl Fn(usize) -> bool,
    ) -> Option<FormId> {
        let rated = |&id: &FormId| Some((self.mismatch(self.machine.form(id), function, call, &is_immediate)?, id));
        self.called(name).iter().filter_map(rated).min().map(|(_, id)| id)
    }

    /// How badly the arguments suit a form, if they can be given to it at all.
    fn mismatch(
        &self,
        form: &Form,
        function: &Function,
        call: &Call,
        is_immediate: impl Fn(usize) -> bool,
    ) -> Option<u32> {
        let outputs = form.operands.iter().filter(|operand| operand.written);
        if inputs(form).count() != call.args.len() || outputs.clone().count() != call.results.len() {
            return None;
        }
        let mut total = 0;
        for (index, (operand, &arg)) in inputs(form).zip(&call.args).enumerate() {
            total += match operand.kind {
                OperandKind::Number { limit } if function.as_constant(arg).is_none_or(|it| it >= limit.into()) => None,
                OperandKind::Immediate { .. } if !is_immediate(index) => None,
                _ => self.misplacement(operand, function.ty(arg)),
            }?;
        }
        outputs
            .zip(&call.results)
            .try_fold(total, |total, (operand, &ty)| Some(total + self.misplacement(operand, ty)?))
    }

    /// An immediate is best, and then a register of the value's own file. One that would cut a number short is worst.
    fn misplacement(&self, operand: &OperandSpec, ty: Type) -> Option<u32> {
        let bits = match operand.kind {
            OperandKind::Register(spec) if spec.file == File::Link => return None,
            OperandKind::Register(spec) => self.machine.bits(spec.file) << u32::from(spec.pair),
            OperandKind::Immediate { bits } => bits,
            _ => return Some(0),
        };
        let is_cut = ty.is_int() && ty.lane_bits() > bits.max(self.machine.model.word_bits);
        let placement = operand.kind.file().map_or(0, |file| 1 + 2 * u32::from(file != self.natural_file(ty)));
        Some(placement + 16 * u32::from(is_cut))
    }
}
