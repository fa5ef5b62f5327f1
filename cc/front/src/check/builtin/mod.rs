//! Builtins. Nearly all are written out as ordinary expressions, so they fold as those do.

mod addressing;
mod atomic;
mod bits;
mod floating;
mod library;
mod machine;
mod overflow;

pub use library::header_declaring;
use zsim_diag::Span;
use zsim_isa::Machine;
use zsim_preprocess::Name;

use super::Checker;
use super::assign::Purpose;
use crate::tree::{ExprId, ExprKind, Intrinsic};
use crate::types::{Ty, TypeKind};

/// The signal of a trap.
const SIGILL: i128 = 4;

#[rustfmt::skip]
const GENERAL: &[&str] = &[
    "alloca_with_align", "assume", "assume_aligned", "c23_va_start", "classify_type", "complex", "constant_p",
    "dynamic_object_size", "expect", "expect_with_probability", "frame_address", "longjmp", "object_size", "prefetch",
    "setjmp", "shuffle", "shufflevector", "trap", "unreachable", "va_copy", "va_end", "va_start",
];

/// Those that the parser reads, because they take types.
const SYNTACTIC: &[&str] = &["choose_expr", "convertvector", "offsetof", "types_compatible_p", "va_arg"];

/// A call of a builtin. Each family gives `None` if the arguments do not suit.
struct Request<'r> {
    /// Without `__builtin_`.
    name: &'r str,
    /// As they are written.
    arguments: &'r [ExprId],
    values: &'r [ExprId],
    span: Span,
}

#[derive(Clone, Copy)]
enum Family {
    General,
    Atomic,
    Bits,
    Floating,
    Library,
    Machine,
    Overflow,
}

fn family(machine: &Machine, full_name: &str) -> Option<Family> {
    let Some(name) = full_name.strip_prefix("__builtin_") else {
        return atomic::has(full_name).then_some(Family::Atomic);
    };
    Some(match name {
        _ if GENERAL.contains(&name) => Family::General,
        _ if bits::has(name) => Family::Bits,
        _ if floating::has(name) => Family::Floating,
        _ if overflow::has(name) => Family::Overflow,
        _ if machine::has(machine, name) => Family::Machine,
        _ if library::has(name) => Family::Library,
        _ => return None,
    })
}

pub fn is_builtin(machine: &Machine, name: &str) -> bool {
    family(machine, name).is_some() || name.strip_prefix("__builtin_").is_some_and(|name| SYNTACTIC.contains(&name))
}

impl Checker<'_> {
    /// Whether a call to this name is for `builtin_call`. An unknown `__builtin_` is, unless it is declared.
    pub fn names_builtin(&self, name: Name, is_declared: bool) -> bool {
        let bytes = self.names.bytes(name);
        bytes.starts_with(b"__")
            && (family(self.machine, &self.text(name)).is_some() || (!is_declared && bytes.starts_with(b"__builtin_")))
    }

    pub fn builtin_call(&mut self, name: Name, arguments: &[ExprId], span: Span) -> ExprId {
        let full_name = self.text(name);
        let Some(family) = family(self.machine, &full_name) else {
            let known =
                GENERAL.iter().chain(SYNTACTIC).map(|name| (*name).to_owned()).chain(machine::names(self.machine));
            // The common prefix would make every name look close.
            let close = zsim_diag::suggest(full_name.trim_start_matches("__builtin_"), known);
            let hint = close.map_or(String::new(), |name| format!("; did you mean '__builtin_{name}'?"));
            return self.fail(span, format!("builtin '{full_name}' is not supported{hint}"));
        };
        let values: Vec<ExprId> = arguments.iter().map(|&argument| self.rvalue(argument)).collect();
        if let Some(failed) = self.failed(&values) {
            return failed;
        }
        let request = Request {
            name: full_name.strip_prefix("__builtin_").unwrap_or(&full_name),
            arguments,
            values: &values,
            span,
        };
        let result = match family {
            Family::General => self.general_builtin(&request),
            Family::Atomic => self.atomic_builtin(&request),
            Family::Bits => self.bits_builtin(&request),
            Family::Floating => self.floating_builtin(&request),
            Family::Library => self.call_library(request.name, &values, span),
            Family::Machine => self.machine_builtin(&request),
            Family::Overflow => self.overflow_builtin(&request),
        };
        match result {
            Some(result) => self.spanning(result, span),
            None => self.fail(span, format!("wrong number or types of arguments for '{full_name}'")),
        }
    }

    /// An argument converted to its parameter's type. `None` after an error.
    fn parameter(&mut self, value: ExprId, ty: Ty, index: usize) -> Option<ExprId> {
        let converted = self.coerce(value, ty, Purpose::Argument(index));
        self.failed(&[converted]).is_none().then_some(converted)
    }

    /// `value`, after the effects of arguments that are otherwise ignored.
    fn ignoring(&mut self, ignored: &[ExprId], value: ExprId) -> ExprId {
        ignored.iter().rfold(value, |value, &first| self.after(first, value))
    }

    fn general_builtin(&mut self, request: &Request) -> Option<ExprId> {
        let Request { name, span, .. } = *request;
        let size_type = self.types.size_type();
        Some(match (name, request.values) {
            ("alloca_with_align", &[size, bits]) => {
                let align =
                    u32::try_from(self.folded_integer(bits)? / 8).ok().filter(|align| align.is_power_of_two())?;
                let size = self.parameter(size, size_type, 0)?;
                self.alloca(size, align)
            }
            ("assume", [_]) => self.nothing(),
            ("assume_aligned", &[pointer, ref rest @ ..]) if self.types.is_pointer(self.ty(pointer)) => {
                let pointer = self.convert(pointer, Ty::VOID_POINTER);
                self.ignoring(rest, pointer)
            }
            ("classify_type", &[value]) => self.number(Ty::INT, self.type_class(self.ty(value))),
            ("complex", &[real, imaginary]) if self.types.is_float(self.ty(real)) => {
                let imaginary = self.parameter(imaginary, self.ty(real), 1)?;
                self.complex(real, imaginary)
            }
            ("constant_p", &[value]) => self.is_known(value),
            ("expect", &[value, expected]) | ("expect_with_probability", &[value, expected, _]) => {
                let value = self.parameter(value, Ty::LONG, 0)?;
                match self.folded(expected).filter(|_| self.folded(value).is_none()) {
                    Some(bits) => self.intrinsic(Intrinsic::Expect(bits != 0), &[value], Ty::LONG, span),
                    None => self.after(expected, value),
                }
            }
            ("frame_address", &[level]) if self.folded(level) == Some(0) => {
                self.intrinsic(Intrinsic::StackPointer, &[], Ty::VOID_POINTER, span)
            }
            ("setjmp" | "longjmp", values) => self.call_library(name, values, span)?,
            // Every size is unknown, which is always a right answer.
            ("object_size" | "dynamic_object_size", &[_, kind]) => {
                self.number(size_type, if self.folded(kind)? < 2 { -1 } else { 0 })
            }
            ("prefetch", values @ [_, ..]) => {
                let nothing = self.nothing();
                self.ignoring(values, nothing)
            }
            ("shuffle", values) => self.shuffle(values, span)?,
            ("shufflevector", values) => self.shuffle_by_constants(values, span)?,
            ("trap", []) => {
                let signal = self.number(Ty::UNSIGNED, SIGILL);
                let raise = self.intrinsic(Intrinsic::Host(zsim_host::Call::Signal as u8), &[signal], Ty::INT, span);
                let end = self.intrinsic(Intrinsic::Unreachable, &[], Ty::VOID, span);
                self.after(raise, end)
            }
            ("unreachable", []) => self.intrinsic(Intrinsic::Unreachable, &[], Ty::VOID, span),
            ("va_start" | "c23_va_start", [_, ..]) => {
                if !self.function.as_ref().is_some_and(|function| function.variadic) {
                    return Some(self.fail(span, "'va_start' is used in a function with fixed arguments"));
                }
                let start = self.intrinsic(Intrinsic::VariadicArguments, &[], Ty::VOID_POINTER, span);
                self.set_list(request.arguments[0], start)?
            }
            ("va_copy", &[_, from]) => self.set_list(request.arguments[0], from)?,
            ("va_end", &[list]) => self.retype(list, Ty::VOID),
            _ => return None,
        })
    }

    /// `__builtin_constant_p`. When optimising, a question about local variables waits until after inlining.
    fn is_known(&mut self, value: ExprId) -> ExprId {
        let is_known =
            self.as_string(value).is_some() || self.evaluate(value).is_some_and(|value| value.plus.is_none());
        let may_wait = self.options.optimize && self.is_in_function() && self.types.is_real(self.ty(value));
        if is_known || !may_wait || !self.is_local_arithmetic(value) {
            return self.number(Ty::INT, is_known.into());
        }
        let bits = if self.types.is_float(self.ty(value)) { self.float_bits(value) } else { value };
        let bits = self.convert(bits, Ty::LONG_LONG);
        self.intrinsic(Intrinsic::IsConstant, &[bits], Ty::INT, self.span(value))
    }

    /// Whether evaluating this can neither fault nor have an effect.
    fn is_local_arithmetic(&self, value: ExprId) -> bool {
        let mut pending = vec![value];
        while let Some(expr) = pending.pop() {
            match *self.kind(expr) {
                ExprKind::Object(id) if self.objects[id].is_automatic() => {}
                ExprKind::Binary(op, ..) if !op.divides() => {}
                ExprKind::Constant(_) | ExprKind::Load(_) | ExprKind::Retype(_) | ExprKind::Unary(..) => {}
                _ => return false,
            }
            self.kind(expr).for_each_operand(|operand| pending.push(operand));
        }
        !self.exprs[value].has_effects
    }

    fn alloca(&mut self, size: ExprId, align: u32) -> ExprId {
        self.keep_stack();
        self.intrinsic(Intrinsic::Alloca { align }, &[size], Ty::VOID_POINTER, self.span(size))
    }

    /// gcc's numbers for the kinds of type, after the default promotions.
    fn type_class(&self, ty: Ty) -> i128 {
        match self.types.kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Int(_) | TypeKind::Enum(_) => 1,
            TypeKind::Pointer(_) => 5,
            TypeKind::Float(_) => 8,
            TypeKind::Complex(_) => 9,
            TypeKind::Record(_) => 12 + i128::from(self.types.is_union(ty)),
            _ => -1,
        }
    }

    fn is_list(&self, list: ExprId) -> bool {
        self.exprs[list].is_lvalue && self.types.compatible_unqualified(self.ty(list), Ty::VOID_POINTER)
    }

    fn set_list(&mut self, list: ExprId, value: ExprId) -> Option<ExprId> {
        let assignment = self.is_list(list).then(|| self.assign(list, value, self.span(list)))?;
        Some(self.convert(assignment, Ty::VOID))
    }

    /// `va_arg`. A type that would have been promoted is read as promoted, and converted back.
    pub fn next_argument(&mut self, list: ExprId, ty: Ty, span: Span) -> ExprId {
        if self.failed(&[list]).is_some() || self.types.is_error(ty) {
            return self.invalid(span);
        }
        if !self.is_list(list) {
            return self.fail(
                self.span(list),
                format!("expected a 'va_list', but this has type {}", self.quote_type_of(list)),
            );
        }
        if !self.types.is_complete(ty) || self.types.is_array(ty) {
            return self.fail(span, format!("no argument can have type {}", self.quote(ty)));
        }
        let passed = self.argument_type(ty, None);
        let value = self.intrinsic(Intrinsic::NextArgument, &[list], passed, span);
        self.convert(value, ty)
    }
}
