//! Where each attribute means something, and what `deprecated` and `unavailable` say at each use.

use zsim_diag::{Diagnostic, Span};

use super::Checker;
use crate::tree::{Attribute, Attributes};
use crate::types::Ty;
use crate::warning;

/// What a declaration declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Function,
    StaticVariable,
    /// A parameter too.
    AutomaticVariable,
    Member,
    Typedef,
}

/// The name of an attribute that does nothing for this subject.
fn misplaced(attribute: &Attribute, subject: Subject, is_function_type: bool) -> Option<&'static str> {
    let is_function = subject == Subject::Function;
    let has_symbol = is_function || subject == Subject::StaticVariable;
    let (name, applies) = match attribute {
        Attribute::Alias(_) => ("alias", has_symbol),
        Attribute::AlwaysInline => ("always_inline", is_function),
        Attribute::Cleanup(_) => ("cleanup", subject == Subject::AutomaticVariable),
        Attribute::Cold => ("cold", is_function),
        Attribute::Common(_) => ("common", subject == Subject::StaticVariable),
        Attribute::Constructor(_) => ("constructor", is_function),
        Attribute::Destructor(_) => ("destructor", is_function),
        Attribute::Flatten => ("flatten", is_function),
        Attribute::Format { .. } => ("format", is_function_type),
        Attribute::Interrupt(_) => ("interrupt", is_function),
        Attribute::Naked => ("naked", is_function),
        Attribute::NoDiscard => ("warn_unused_result", is_function_type),
        Attribute::NoInline => ("noinline", is_function),
        Attribute::NoReturn => ("noreturn", is_function_type),
        Attribute::Opaque => ("noipa", is_function),
        Attribute::Optimize(_) => ("optimize", is_function),
        Attribute::Packed => ("packed", subject == Subject::Member),
        Attribute::Retain => ("retain", has_symbol),
        Attribute::ReturnsTwice => ("returns_twice", is_function),
        Attribute::Section(_) => ("section", has_symbol),
        Attribute::Weak => ("weak", has_symbol),
        _ => return None,
    };
    (!applies).then_some(name)
}

impl Checker<'_> {
    /// Looks over the attributes of the declaration whose name is at `span`.
    pub(super) fn check_attributes(&mut self, attributes: &Attributes, subject: Subject, ty: Ty, span: Span) {
        let is_function_type = self.types.is_function(self.types.pointee(ty).unwrap_or(ty));
        for (attribute, at) in &attributes.0 {
            match misplaced(attribute, subject, is_function_type) {
                Some("section") => self.error(*at, "only a function or a static variable can have a section"),
                Some("interrupt") => self.error(*at, "only a function can handle an interrupt"),
                Some(name) => self.warn(warning::ATTRIBUTES, *at, format!("attribute '{name}' is ignored here")),
                None => {}
            }
        }
        if subject == Subject::Function && attributes.is_handler() {
            self.check_handler_type(ty, span);
        }
        self.note_availability(attributes, span);
    }

    /// Remembers whether the typedef, tag, member or enumerator that is declared at `span` should still be used.
    pub fn note_availability(&mut self, attributes: &Attributes, span: Span) {
        if let Some(attribute) = attributes.availability() {
            self.discouraged.insert(span, attribute.clone());
        }
    }

    /// Reports a use of the name that was declared at `declared`, if it is deprecated or unavailable.
    pub fn check_availability(&mut self, name: zsim_preprocess::Name, declared: Span, used: Span) {
        if let Some(attribute) = self.discouraged.get(&declared).cloned() {
            self.report_availability(&self.text(name), &attribute, declared, used);
        }
    }

    pub(super) fn report_availability(&mut self, name: &str, attribute: &Attribute, declared: Span, used: Span) {
        let message = |state: &str, reason: &str| {
            format!("'{name}' is {state}{}{reason}", if reason.is_empty() { "" } else { ": " })
        };
        let diagnostic = match attribute {
            Attribute::Deprecated(reason) => {
                Diagnostic::warning(warning::DEPRECATED, used, message("deprecated", reason))
            }
            Attribute::Unavailable(reason) => Diagnostic::error(used, message("unavailable", reason)),
            _ => return,
        };
        self.emit(diagnostic.note(declared, "declared here"));
    }
}
