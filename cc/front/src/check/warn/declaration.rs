//! Declarations that hide, repeat or lack others, or that are in an old style.

use zsim_diag::{Diagnostic, Span};
use zsim_preprocess::Name;

use crate::check::{Binding, Checker, Space, Specifiers};
use crate::keyword::Keyword;
use crate::tree::{Action, ExprKind, Initializer, Linkage, ObjectId};
use crate::types::{Layout, Ty};
use crate::warning;

/// The keywords of C++ that are names in C.
#[rustfmt::skip]
const CPLUSPLUS_KEYWORDS: &[&str] = &[
    "catch", "class", "const_cast", "delete", "dynamic_cast", "explicit", "export", "friend", "mutable", "namespace",
    "new", "operator", "private", "protected", "public", "reinterpret_cast", "static_cast", "template", "this", "throw",
    "try", "typeid", "typename", "using", "virtual",
];

impl Checker<'_> {
    /// Checks a name of type `ty` that is about to be declared in a block, or is a parameter of a definition.
    pub fn report_shadowing(&mut self, name: Name, ty: Ty, span: Span) {
        if self.wants(warning::CPLUSPLUS) && CPLUSPLUS_KEYWORDS.contains(&&*self.text(name)) {
            self.warn_user(warning::CPLUSPLUS, span, format!("'{}' is a keyword of C++", self.text(name)));
        }
        let Some(&hidden) = self.scopes.find(Space::Ordinary, name) else { return };
        let is_callable = self.types.is_function(self.types.pointee(ty).unwrap_or(ty));
        let kind = match hidden.binding {
            Binding::Object(id) if self.types.is_function(self.objects[id].ty) && !is_callable => return,
            Binding::Object(id) if self.objects[id].linkage == Linkage::None && !self.wants(warning::SHADOW) => {
                warning::SHADOW_LOCAL
            }
            _ => warning::SHADOW,
        };
        let is_librarys = self.sources.in_system_header(hidden.span) || self.sources.is_spelled_in_system_header(span);
        let is_redeclared = self.scopes.find_here(Space::Ordinary, name).is_some() && self.is_in_function();
        if self.wants(kind) && !is_librarys && !is_redeclared {
            let message = format!("declaration of '{}' shadows another", self.text(name));
            self.emit(Diagnostic::warning(kind, span, message).note(hidden.span, "previous declaration is here"));
        }
    }

    /// Checks the declaration of a name with linkage, before it is merged with any earlier one.
    pub fn report_linked(&mut self, name: Name, ty: Ty, specifiers: &Specifiers, defines: bool, span: Span) {
        let (text, is_function) = (self.text(name), self.types.is_function(ty));
        let previous = self.linked.get(&name).copied().filter(|&id| !self.objects[id].is_implicit);
        let is_internal = specifiers.storage == Some(Keyword::Static)
            || previous.is_some_and(|id| self.objects[id].linkage == Linkage::Internal);
        if !self.scopes.is_file_scope() {
            self.warn_user(warning::NESTED_EXTERNS, span, format!("'{text}' is declared extern inside a function"));
        }
        let only_declares = !defines && (is_function || specifiers.storage == Some(Keyword::Extern));
        if let Some(previous) =
            previous.filter(|&id| only_declares && !self.objects[id].is_inline && !specifiers.is_inline)
            && self.wants(warning::REDUNDANT_DECLARATIONS)
        {
            let message = format!("redundant declaration of '{text}'");
            let diagnostic = Diagnostic::warning(warning::REDUNDANT_DECLARATIONS, span, message);
            self.emit(diagnostic.note(self.objects[previous].span, "previous declaration is here"));
        }
        if !is_function || !defines || is_internal {
            return;
        }
        let has_prototype =
            previous.and_then(|id| self.types.signature(self.objects[id].ty)).is_some_and(|old| old.prototyped);
        if text == "main" {
            self.report_main(ty, span);
        } else if !has_prototype && !specifiers.is_inline && self.wants(warning::MISSING_PROTOTYPES) {
            self.warn(warning::MISSING_PROTOTYPES, span, format!("no previous prototype for function '{text}'"));
        } else if previous.is_none() && !specifiers.is_inline {
            self.warn_user(
                warning::MISSING_DECLARATIONS,
                span,
                format!("no previous declaration of function '{text}'"),
            );
        }
    }

    fn report_main(&mut self, ty: Ty, span: Span) {
        let Some(signature) = self.types.signature(ty).filter(|_| self.options.hosted) else { return };
        if !self.types.compatible_unqualified(signature.result, Ty::INT) {
            self.warn(warning::MAIN, span, "'main' should return 'int'");
        } else if signature.params.len() == 1 || signature.params.len() > 3 {
            self.warn(warning::MAIN, span, "'main' takes no parameters, or two");
        }
    }

    /// Checks the definition of a function whose result has this type.
    pub fn report_definition(&mut self, result: Ty, is_prototyped: bool, span: Span) {
        if !is_prototyped {
            self.warn_user(warning::OLD_STYLE_DEFINITION, span, "old-style definition of a function");
        }
        if self.types.record(result).is_some() {
            self.warn_user(warning::AGGREGATE_RETURN, span, "the function returns a structure or union");
        }
    }

    /// `int x = x;`
    pub fn report_self_initialization(&mut self, id: ObjectId, initializer: &Initializer) {
        if let [step] = initializer.steps[..]
            && let Action::Store(value, _) = step.action
            && let ExprKind::Load(place) = *self.kind(value)
            && matches!(*self.kind(place), ExprKind::Object(source) if source == id)
        {
            let message = format!("'{}' is initialized with itself", self.objects[id].name);
            self.warn_user(warning::INIT_SELF, self.span(value), message);
        }
    }

    pub fn report_padding(&mut self, layout: &Layout, is_union: bool, span: Span) {
        if !self.wants(warning::PADDED) {
            return;
        }
        let mut end = 0;
        let mut follows_bit_field = false;
        for field in &layout.fields {
            if field.offset > end && field.bits.is_none() && !follows_bit_field && !is_union {
                self.warn(
                    warning::PADDED,
                    field.span,
                    format!("{} bytes of padding come before this member", field.offset - end),
                );
            }
            end = end.max(field.offset + self.types.bytes(field.ty));
            follows_bit_field = field.bits.is_some();
        }
        if layout.size > end && !follows_bit_field {
            self.warn(
                warning::PADDED,
                span,
                format!("{} bytes of padding come after the last member", layout.size - end),
            );
        }
    }
}
