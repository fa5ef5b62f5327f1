//! `-pedantic`: what zsim accepts, but the chosen edition of ISO C does not.

use zsim_diag::{Span, Warning};

use crate::check::Checker;
use crate::types::{Length, MemberSpec, Ty};
use crate::{Standard, warning};

impl Checker<'_> {
    /// Reports something that no edition allows.
    pub fn extension(&mut self, span: Span, what: &str) {
        self.extension_under(warning::PEDANTIC, span, what);
    }

    /// The same, for one that has a flag of its own.
    pub fn extension_under(&mut self, kind: Warning, span: Span, what: &str) {
        if self.extensions == 0 && self.wants(kind) {
            self.warn_user(kind, span, format!("ISO C does not allow {what}"));
        }
    }

    /// Reports something that came with the edition `since`, if an earlier one is in force.
    pub fn requires(&mut self, since: Standard, span: Span, what: &str) {
        if self.options.standard < since && self.extensions == 0 && self.wants(warning::PEDANTIC) {
            self.warn_user(warning::PEDANTIC, span, format!("ISO C before {since:?} does not allow {what}"));
        }
    }

    /// Reports a feature of C99 that has a flag of its own. The flag works in every edition, and its `no-` form
    /// silences `-pedantic` too.
    pub fn requires_c99_under(&mut self, kind: Warning, span: Span, what: &str) {
        if self.extensions > 0 {
            return;
        }
        let in_c89 = kind.within(&["pedantic"]).required();
        if self.options.standard == Standard::C89 && !self.sources.is_spelled_in_system_header(span) {
            self.warn(in_c89, span, format!("ISO C before C99 does not allow {what}"));
        } else if self.wants(kind) {
            self.warn_user(kind, span, format!("ISO C before C99 does not allow {what}"));
        }
    }

    pub fn report_nonstandard_members(&mut self, members: &[MemberSpec], is_union: bool, span: Span) {
        if !self.wants(warning::PEDANTIC) {
            return;
        }
        let is_flexible = |this: &Self, ty: Ty| matches!(this.types.as_array(ty), Some((_, Length::Unknown)));
        let is_named = |member: &MemberSpec| member.name.is_some() || member.width.is_none();
        if !members.iter().any(|member| is_named(member) && !is_flexible(self, member.ty)) {
            self.extension(span, "a structure or union with no named member");
        }
        for member in members {
            let last = self.types.layout(member.ty).and_then(|layout| layout.fields.last());
            if !is_union && last.is_some_and(|field| is_flexible(self, field.ty)) {
                self.extension(member.span, "a member that ends in a flexible array");
            } else if is_flexible(self, member.ty) {
                self.requires(Standard::C99, member.span, "a flexible array member");
            } else if member.name.is_none() && member.width.is_none() {
                self.requires(Standard::C11, member.span, "an anonymous structure or union");
            } else if member.width.is_some()
                && ![Ty::INT, Ty::UNSIGNED].into_iter().any(|ty| self.types.compatible_unqualified(ty, member.ty))
            {
                self.requires(Standard::C99, member.span, "a bit-field of this type");
            }
        }
    }

    /// Reports a conversion between `void *` and a pointer to a function, given the two types that are pointed to.
    pub fn report_function_as_object(&mut self, a: Ty, b: Ty, span: Span) {
        if (self.types.is_void(a) && self.types.is_function(b)) || (self.types.is_function(a) && self.types.is_void(b))
        {
            self.extension(span, "mixing 'void *' with a pointer to a function");
        }
    }

    /// Reports `sizeof` or pointer arithmetic that takes the size of `void` or of a function.
    pub fn report_sizeless(&mut self, ty: Ty, span: Span) {
        if self.types.is_void(ty) || self.types.is_function(ty) {
            self.extension_under(warning::POINTER_ARITHMETIC, span, "using the size of 'void' or of a function");
        }
    }

    pub fn report_long_string(&mut self, length: usize, span: Span) {
        let limit = if self.options.standard == Standard::C89 { 509 } else { 4095 };
        if length > limit {
            let what = format!("relying on a string of more than {limit} characters");
            self.extension_under(warning::OVERLENGTH_STRINGS, span, &what);
        }
    }
}
