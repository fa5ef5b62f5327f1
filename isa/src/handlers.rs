//! What the compiler and the linker need in order to make interrupt handlers.

use crate::{File, Form, FormId, Machine, Place, Register, Term, TransferKind};

const VECTOR_PREFIX: &str = "__interrupt_";

/// The global symbol from which the linker fills a line's vector.
pub fn vector_symbol(line: u32) -> String {
    format!("{VECTOR_PREFIX}{line}")
}

/// The line that a symbol is the handler of, by its name.
pub fn line_of_vector_symbol(name: &str) -> Option<u32> {
    let line = name.strip_prefix(VECTOR_PREFIX)?.parse().ok()?;
    (vector_symbol(line) == name).then_some(line)
}

/// The forms that compiled code uses on the state of interrupts, where the machine has them.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemForms {
    /// Copies its second operand, a system register, to its first, a general one.
    pub read: Option<FormId>,
    /// Copies the other way.
    pub write: Option<FormId>,
    pub disable: Option<FormId>,
    pub resume: Option<FormId>,
}

fn copies(form: &Form, to: File, from: File) -> bool {
    let files = form.operands.iter().map(|operand| operand.kind.file());
    let is_copy = |&(place, value): &(Place, _)| {
        place == Place::Operand(0) && form.meaning.place_read_by(value) == Some(Place::Operand(1))
    };
    files.eq([Some(to), Some(from)]) && matches!(&form.meaning.results[..], [only] if is_copy(only))
}

fn disables(form: &Form) -> bool {
    let [(place, value)] = form.meaning.results[..] else { return false };
    let clears = place == Place::Register(Register::ENABLED) && form.meaning.node(value).term == Term::Constant(0);
    clears && form.operands.is_empty()
}

impl Machine {
    pub fn system_forms(&self) -> SystemForms {
        let find = |is_wanted: fn(&Form) -> bool| {
            self.forms().find(|(_, form)| form.effects.is_system && is_wanted(form)).map(|(id, _)| id)
        };
        SystemForms {
            read: find(|form| copies(form, File::General, File::System)),
            write: find(|form| copies(form, File::System, File::General)),
            disable: find(disables),
            resume: find(|form| form.effects.transfer_kind() == Some(TransferKind::Resume)),
        }
    }
}
