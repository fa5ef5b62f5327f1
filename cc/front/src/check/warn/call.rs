//! Arguments that a function's attributes, or its place in the library, show to be wrong.

use zsim_diag::Span;

use crate::check::Checker;
use crate::tree::{Attribute, ExprId, ExprKind, ObjectId, Written};
use crate::warning;

/// The functions whose last argument is the size of what the others point to.
const SIZED_FUNCTIONS: [&str; 6] = ["memcpy", "memmove", "memset", "memcmp", "strncpy", "strncmp"];

impl Checker<'_> {
    /// `written` are the arguments as the program has them, and `values` as they are passed.
    pub fn report_arguments(&mut self, function: ObjectId, written: &[ExprId], values: &[ExprId], span: Span) {
        if self.wants(warning::NON_NULL) || self.wants(warning::SENTINEL) {
            for (attribute, _) in self.objects[function].attributes.0.clone() {
                match attribute {
                    Attribute::NonNull(positions) => self.report_null_arguments(&positions, values),
                    Attribute::Sentinel(following) => self.report_missing_sentinel(following, values, span),
                    _ => {}
                }
            }
        }
        if !self.objects[function].is_builtin {
            return;
        }
        let name = self.objects[function].name.clone();
        match (&*name, written) {
            ("abs" | "labs" | "llabs" | "fabs" | "fabsf", &[argument]) => {
                self.report_absolute_value(&name, argument, values[0])
            }
            ("memset", &[_, byte, size]) if self.is_literal_zero(size) && self.folded(byte) != Some(0) => {
                self.warn(
                    warning::MEMSET_TRANSPOSED,
                    span,
                    "'memset' of no bytes; are its last two arguments swapped?",
                );
            }
            (_, &[first, second, size]) if SIZED_FUNCTIONS.contains(&&*name) => {
                if let Written::SizeOf(measured) = self.exprs[size].written
                    && self.types.is_pointer(self.ty(measured))
                    && (self.are_alike(measured, first) || self.are_alike(measured, second))
                {
                    let message = format!("the size for '{name}' is that of the pointer, and not of what it points to");
                    self.warn_user(warning::SIZEOF_POINTER_ACCESS, self.span(size), message);
                }
            }
            _ => {}
        }
    }

    fn is_literal_zero(&self, value: ExprId) -> bool {
        self.is_written(self.span(value)) && self.sources.spelling(self.span(value)) == b"0"
    }

    fn report_null_arguments(&mut self, positions: &[u32], values: &[ExprId]) {
        for (position, &value) in (1..).zip(values) {
            let is_covered = positions.is_empty() || positions.contains(&position);
            if is_covered && self.types.is_pointer(self.ty(value)) && self.folded(value) == Some(0) {
                self.warn_evaluated(
                    warning::NON_NULL,
                    self.span(value),
                    format!("argument {position} must not be null"),
                );
            }
        }
    }

    fn report_missing_sentinel(&mut self, following: u32, values: &[ExprId], span: Span) {
        let sentinel = values.iter().rev().nth(following as usize);
        if !sentinel.is_some_and(|&value| self.types.is_pointer(self.ty(value)) && self.folded(value) == Some(0)) {
            self.warn(warning::SENTINEL, span, "the arguments must end with a null pointer");
        }
    }

    fn report_absolute_value(&mut self, name: &str, argument: ExprId, passed: ExprId) {
        let (from, to) = (self.ty(argument), self.ty(passed));
        let problem = match () {
            _ if !self.types.is_real(from) => return,
            _ if self.types.is_float(from) != self.types.is_float(to) => "is for another kind of number than",
            _ if self.types.is_integer(from)
                && !self.types.is_signed(from)
                && self.types.bits(from) >= self.types.bits(to) =>
            {
                "has no effect on"
            }
            _ if self.types.bits(from) > self.types.bits(to)
                && !matches!(self.kind(argument), ExprKind::Constant(_)) =>
            {
                "is too narrow for"
            }
            _ => return,
        };
        let message = format!("'{name}' {problem} {}", self.quote(from.unqualified()));
        self.warn_user_evaluated(warning::ABSOLUTE_VALUE, self.span(argument), message);
    }
}
