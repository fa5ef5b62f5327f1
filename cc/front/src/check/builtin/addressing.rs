//! `__builtin_z_load_MODE` and `__builtin_z_store_MODE`: an access in one of the machine's addressing modes.
//!
//! The arguments are the value, for a store, and then the mode's operands. One that the mode updates is passed by its
//! address. The first operand that is a pointer says what type is accessed.

use std::collections::BTreeSet;

use zsim_ir::addressing::AddressingMode;
use zsim_isa::Machine;

use super::{Checker, Request};
use crate::predefined::as_identifier;
use crate::tree::{ExprId, Intrinsic};
use crate::types::Ty;

const LOAD: &str = "z_load_";
const STORE: &str = "z_store_";

/// Each builtin's name after `__builtin_`.
pub fn names(machine: &Machine) -> impl Iterator<Item = String> {
    let modes: BTreeSet<&str> = machine.forms.iter().filter_map(AddressingMode::of).map(|mode| mode.name).collect();
    modes.into_iter().flat_map(|mode| [LOAD, STORE].map(|prefix| format!("{prefix}{}", as_identifier(mode))))
}

impl Checker<'_> {
    pub(super) fn addressing_builtin(&mut self, request: &Request) -> Option<ExprId> {
        let (is_store, span) = (request.name.starts_with(STORE), request.span);
        let spelling = request.name.strip_prefix(if is_store { STORE } else { LOAD })?;
        let mut modes = self.machine.forms().filter_map(|(id, form)| Some((id, AddressingMode::of(form)?)));
        let (form, mode) = modes.find(|(_, mode)| as_identifier(mode.name) == spelling)?;
        let wanted = usize::from(is_store) + mode.operands().count();
        if request.values.len() != wanted {
            let given = request.values.len();
            return Some(
                self.fail(span, format!("'__builtin_{}' takes {wanted} arguments, not {given}", request.name)),
            );
        }

        let (stored, operands) = request.values.split_at(is_store.into());
        let mut accessed = None;
        for ((_, operand), &value) in mode.operands().zip(operands) {
            let own = self.ty(value);
            let ty = if operand.written { self.types.pointee(own) } else { Some(own) };
            let Some(ty) = ty.filter(|&ty| self.types.is_integer(ty) || self.types.is_pointer(ty)) else {
                let form = if operand.written { "is updated, so it must be the address of" } else { "must be" };
                let message =
                    format!("operand '{}' of the mode '{}' {form} a pointer or an integer", operand.name, mode.name);
                return Some(self.fail(self.span(value), message));
            };
            accessed = accessed.or(self.types.pointee(ty));
        }
        let is_value =
            |ty: &Ty| self.types.is_real(*ty) || self.types.is_pointer(*ty) || self.types.as_vector(*ty).is_some();
        let Some(accessed) = accessed.filter(is_value) else {
            let message =
                format!("'__builtin_{}' needs an operand that points to a number, a pointer or a vector", request.name);
            return Some(self.fail(span, message));
        };

        let mut arguments = operands.to_vec();
        if let [value] = *stored {
            arguments.push(self.parameter(value, accessed.unqualified(), 0)?);
        }
        let ty = if is_store { Ty::VOID } else { accessed.unqualified() };
        Some(self.intrinsic(Intrinsic::Access(form), &arguments, ty, span))
    }
}
