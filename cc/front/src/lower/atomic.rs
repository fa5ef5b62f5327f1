//! Makes atomic operations indivisible on a machine with interrupts. Any other machine runs one thing at a time, and
//! there they are only volatile.

use zsim_diag::{Diagnostic, Span};
use zsim_ir::{AsmConstraint, Callee, InlineAssembly, Type, Value};
use zsim_isa::{File, FormId, Reach, Register, SystemForms};

use super::function::Emitter;
use super::place::{Operand, Place};
use crate::types::Qualifiers;

const WORD: AsmConstraint = AsmConstraint::Register(File::General, Reach::Bank);

impl Emitter<'_, '_> {
    /// Whether a handler could otherwise come between the steps of an operation on this place.
    pub fn needs_shielding(&self, place: Place) -> bool {
        place.ty.is(Qualifiers::ATOMIC) && self.lowering.machine.interrupts.is_some()
    }

    /// Lowers an operation such that no access moves across it, and no handler runs within it.
    pub fn atomically(&mut self, is_one_access: bool, span: Span, lower: impl FnOnce(&mut Self) -> Operand) -> Operand {
        if is_one_access {
            self.barrier();
            let result = lower(self);
            self.barrier();
            return result;
        }

        let machine = self.lowering.machine;
        let SystemForms { read: Some(read), write: Some(write), disable: Some(disable), .. } = machine.system_forms()
        else {
            let message = format!("machine '{}' lacks the instructions to hold interrupts off for this", machine.name);
            self.lowering.emit(Diagnostic::error(span, message));
            return lower(self);
        };
        let (mnemonic, enabled) =
            (|form: FormId| &machine.form(form).mnemonic, machine.register_name(Register::ENABLED));

        let save = format!("{} %0, {enabled}\n{}", mnemonic(read), mnemonic(disable));
        let state = self.ordered_assembly(save, &[], &[self.types.model.word()]);
        let result = lower(self);
        let result = self.detached(result);
        self.ordered_assembly(format!("{} {enabled}, %0", mnemonic(write)), state.as_slice(), &[]);
        result
    }

    /// Keeps memory accesses on their side of this point.
    pub fn barrier(&mut self) {
        self.ordered_assembly(String::new(), &[], &[]);
    }

    /// Assembly on words that no access moves across. Gives its result, if it has one.
    fn ordered_assembly(&mut self, template: String, arguments: &[Value], results: &[Type]) -> Option<Value> {
        let assembly = InlineAssembly {
            template: template.into(),
            outputs: vec![WORD; results.len()],
            inputs: vec![WORD; arguments.len()],
            clobbers: Vec::new(),
            touches_memory: true,
            volatile: true,
        };
        self.build.call(Callee::Assembly(Box::new(assembly)), arguments, results).pop()
    }
}
