//! `__builtin_z_NAME`: the machine's own instructions, and its calls to the host.
//!
//! The arguments are the operands that the instruction reads. The first operand that it writes is the result,
//! and each later one is stored through a further pointer argument.

use zsim_isa::{File, Form, FormId, Machine, Meaning, OperandKind, OperandSpec, Place, Scalar, Term, Type};

use super::{Checker, Request};
use crate::predefined::as_identifier;
use crate::tree::{ExprId, Intrinsic};
use crate::types::{Ty, TypeKind};

fn computing_forms(machine: &Machine) -> impl Iterator<Item = (FormId, &Form, &Meaning)> {
    machine.forms().filter_map(|(id, form)| Some((id, form, form.computation()?)))
}

/// Each builtin's name after `__builtin_`.
pub fn names(machine: &Machine) -> impl Iterator<Item = String> {
    let instructions = computing_forms(machine).map(|(_, form, _)| form.mnemonic.as_str());
    instructions
        .chain(["host", "halt"])
        .map(|mnemonic| format!("z_{}", as_identifier(mnemonic)))
        .chain(super::addressing::names(machine))
}

pub fn has(machine: &Machine, name: &str) -> bool {
    name.starts_with("z_") && names(machine).any(|known| known == name)
}

/// Of the forms that suit the arguments equally, the builtin is the one that takes the most in general or vector registers.
fn awkwardness(form: &Form) -> usize {
    let is_data =
        |kind| matches!(kind, OperandKind::Register(spec) if matches!(spec.file, File::General | File::Vector));
    form.operands.iter().filter(|operand| !is_data(operand.kind)).count()
}

fn argument_count(form: &Form) -> usize {
    form.operands.iter().filter(|operand| operand.read).count()
        + crate::tree::result_types(form).len().saturating_sub(1)
}

impl Checker<'_> {
    pub(super) fn machine_builtin(&mut self, request: &Request) -> Option<ExprId> {
        let span = request.span;
        match (request.name, request.values) {
            ("z_halt", &[status]) => {
                let status = self.word(status)?;
                Some(self.intrinsic(Intrinsic::Halt, &[status], Ty::VOID, span))
            }
            ("z_host", &[number, ref rest @ ..]) if rest.len() <= 3 => {
                let number = u8::try_from(self.folded_integer(number)?).ok()?;
                let words: Vec<ExprId> = rest.iter().map(|&value| self.word(value)).collect::<Option<_>>()?;
                Some(self.intrinsic(Intrinsic::Host(number), &words, Ty::INT, span))
            }
            _ => self.instruction(request),
        }
    }

    fn word(&mut self, value: ExprId) -> Option<ExprId> {
        let ty = self.ty(value);
        (self.types.is_integer(ty) || self.types.is_pointer(ty)).then(|| self.convert(value, Ty::UNSIGNED))
    }

    /// The C type with exactly the bits of an operand.
    fn exact_type(&mut self, ty: Type) -> Ty {
        let lane = match ty.lane {
            Scalar::F32 => Ty::FLOAT,
            Scalar::F64 => Ty::DOUBLE,
            Scalar::Int(1) => Ty::BOOL,
            _ => self.types.exact(ty.lane_bits(), true),
        };
        if ty.is_vector() { self.types.intern(TypeKind::Vector(lane, ty.lanes)) } else { lane }
    }

    /// The type in which a program sees an operand: a pair of 24-bit words is a `long long`.
    fn visible_type(&mut self, ty: Type) -> Ty {
        if ty.is_int() && (33..64).contains(&ty.lane_bits()) { Ty::LONG_LONG } else { self.exact_type(ty) }
    }

    /// How many arguments are integers of several words, and go to an operand that is no wider than one.
    fn cut_arguments(&self, form: &Form, values: &[ExprId]) -> usize {
        let word_bits = self.types.model.word_bits;
        let is_cut = |&(operand, &value): &(&OperandSpec, &ExprId)| {
            let is_word = match operand.kind {
                OperandKind::Register(spec) => !spec.pair && self.machine.bits(spec.file) <= word_bits,
                _ => true,
            };
            is_word && self.types.is_integer(self.ty(value)) && self.types.bits(self.ty(value)) > word_bits
        };
        form.operands.iter().filter(|operand| operand.read).zip(values).filter(is_cut).count()
    }

    fn instruction(&mut self, request: &Request) -> Option<ExprId> {
        let forms = computing_forms(self.machine)
            .filter(|(_, form, _)| as_identifier(&form.mnemonic) == request.name["z_".len()..]);
        let misfit = |form: &Form| {
            (argument_count(form) != request.values.len(), self.cut_arguments(form, request.values), awkwardness(form))
        };
        let Some((id, form, meaning)) = forms.min_by_key(|(_, form, _)| misfit(form)) else {
            return self.addressing_builtin(request);
        };
        let (mnemonic, span) = (&form.mnemonic, request.span);
        if meaning.reads(Place::CARRY) {
            return Some(
                self.fail(span, format!("'{mnemonic}' reads the carry, which C code cannot set; use inline asm")),
            );
        }
        let reads: Vec<_> = form.operands.iter().enumerate().filter(|(_, operand)| operand.read).collect();
        let results = crate::tree::result_types(form);
        let wanted = argument_count(form);
        if request.values.len() != wanted {
            return Some(self.fail(
                span,
                format!("'__builtin_{}' takes {wanted} arguments, not {}", request.name, request.values.len()),
            ));
        }
        let mut operands = Vec::new();
        for (index, (&(position, operand), &value)) in reads.iter().zip(request.values).enumerate() {
            let nodes = meaning.nodes.iter().filter(|node| node.term == Term::Read(Place::Operand(position as u8)));
            let read = nodes
                .map(|node| node.ty)
                .max_by_key(|ty| ty.lane_bits() * u32::from(ty.lanes))
                .unwrap_or(self.types.model.word());
            let in_range = match operand.kind {
                OperandKind::Number { limit } => {
                    self.folded_integer(value).is_some_and(|number| (0..limit.into()).contains(&number))
                }
                OperandKind::Immediate { .. } => self.folded_integer(value).is_some(),
                _ => true,
            };
            if !in_range {
                return Some(self.fail(
                    self.span(value),
                    format!("operand '{}' of '{mnemonic}' must be a constant within its range", operand.name),
                ));
            }
            let (visible, exact) = (self.visible_type(read), self.exact_type(read));
            let is_address = self.types.is_pointer(self.ty(value)) && read.is_int();
            let value = if is_address { value } else { self.parameter(value, visible, index)? };
            operands.push(self.convert(value, exact));
        }
        for (index, &result) in (reads.len()..).zip(results.iter().skip(1)) {
            let (visible, pointer) = (self.visible_type(result), request.values[index]);
            self.types
                .pointee(self.ty(pointer))
                .filter(|&target| self.types.value_type(target) == self.types.value_type(visible))?;
            operands.push(pointer);
        }
        let ty = results.first().map_or(Ty::VOID, |&first| self.visible_type(first));
        Some(self.intrinsic(Intrinsic::Instruction(id), &operands, ty, span))
    }
}
