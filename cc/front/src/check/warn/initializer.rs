//! Braced initialisers that leave out braces or members.

use zsim_diag::Span;

use crate::check::{Checker, Cursor};
use crate::types::{Ty, TypeKind};
use crate::warning;

/// What has been seen between one pair of braces.
#[derive(Default)]
pub struct BraceList {
    pub elements: usize,
    pub has_designator: bool,
    pub has_positional: bool,
    /// Whether a value has gone into a part whose own braces were left out.
    pub elides_braces: bool,
    pub ends_with_zero: bool,
}

impl Checker<'_> {
    /// Checks the braces for an object of type `ty`, once they have closed.
    pub fn report_brace_list(&mut self, ty: Ty, cursor: &Cursor, span: Span) {
        let list = &cursor.list;
        if list.elements == 0 {
            return self.requires(crate::Standard::C23, span, "empty braces as an initializer");
        }
        // `{0}` suits every type.
        if list.elements == 1 && list.ends_with_zero {
            return;
        }
        if list.elides_braces {
            self.warn_user(warning::MISSING_BRACES, span, "braces are missing round a part of this initializer");
        }
        let TypeKind::Record(id) = self.types.kind(ty) else { return };
        if list.has_positional && self.watch.designated_only.contains(&id) {
            self.warn(
                warning::DESIGNATED_INIT,
                span,
                format!("the members of {} must be initialized by name", self.quote(ty)),
            );
        }
        if list.has_designator || self.types.is_union(ty) || !self.wants(warning::MISSING_FIELD_INITIALIZERS) {
            return;
        }
        let next = self.types.layout(ty).and_then(|layout| layout.fields.get(cursor.parts_begun()));
        if let Some(name) = next.filter(|field| self.types.bytes(field.ty) > 0).and_then(|field| field.name) {
            let message =
                format!("no initializer for member '{}' of {}", self.text(name), self.quote(ty.unqualified()));
            self.warn_user(warning::MISSING_FIELD_INITIALIZERS, span, message);
        }
    }
}
