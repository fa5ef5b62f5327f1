//! Keeps interrupt handlers out of an operation that takes several instructions.

use zsim_isa::{File, FormId, Machine, Reach, Register, SystemForms};

use crate::{AsmConstraint, Builder, Callee, InlineAssembly, Type, Value};

/// The assembly that holds interrupts off, and that lets them in again if they were enabled.
#[derive(Clone, Debug)]
pub struct Interlock {
    hold: String,
    release: String,
}

impl Interlock {
    /// `None` if the machine has no interrupts, and so needs none.
    pub fn of(machine: &Machine) -> Option<Interlock> {
        machine.interrupts?;
        let SystemForms { read: Some(read), write: Some(write), disable: Some(disable), .. } = machine.system_forms()
        else {
            let hold = ".error \"this must not be interrupted, and the machine cannot save and disable interrupts\"";
            return Some(Interlock { hold: hold.to_owned(), release: String::new() });
        };
        let (mnemonic, enabled) =
            (|form: FormId| &machine.form(form).mnemonic, machine.register_name(Register::ENABLED));
        Some(Interlock {
            hold: format!("{} %0, {enabled}\n{}", mnemonic(read), mnemonic(disable)),
            release: format!("{} {enabled}, %0", mnemonic(write)),
        })
    }

    /// Gives the state that `release` takes.
    pub fn hold(&self, build: &mut Builder) -> Value {
        let word = build.model.word();
        build.ordered_assembly(&self.hold, &[], &[word]).expect("it has a result")
    }

    pub fn release(&self, build: &mut Builder, state: Value) {
        build.ordered_assembly(&self.release, &[state], &[]);
    }
}

impl Builder<'_> {
    /// Keeps memory accesses on their side of this point.
    pub fn barrier(&mut self) {
        self.ordered_assembly("", &[], &[]);
    }

    /// Assembly on words that no access moves across. Gives its result, if it has one.
    fn ordered_assembly(&mut self, template: &str, arguments: &[Value], results: &[Type]) -> Option<Value> {
        let word = AsmConstraint::Register(File::General, Reach::Bank);
        let assembly = InlineAssembly {
            template: template.into(),
            outputs: vec![word; results.len()],
            inputs: vec![word; arguments.len()],
            clobbers: Vec::new(),
            touches_memory: true,
            volatile: true,
        };
        self.call(Callee::Assembly(Box::new(assembly)), arguments, results).pop()
    }
}
