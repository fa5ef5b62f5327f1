//! Warnings about declarations that nothing uses.

use crate::check::scope::ScopeEntry;
use crate::check::{Binding, Checker};
use crate::tree::{Attribute, Linkage, Object, ObjectId};
use crate::types::Qualifiers;
use crate::warning;

fn is_excused(object: &Object) -> bool {
    object.attributes.iter().any(|attribute| {
        use Attribute::*;
        matches!(attribute, Unused | Used | Retain | Cleanup(_) | Constructor(_) | Destructor(_) | Interrupt(_))
    })
}

impl Checker<'_> {
    /// Ends a block's scope.
    pub fn close_scope(&mut self) {
        let entries = self.scopes.close();
        self.report_unused_locals(&entries, &[]);
    }

    /// After an error, a use may have been skipped.
    pub fn report_unused_locals(&mut self, entries: &[ScopeEntry], params: &[ObjectId]) {
        for entry in entries {
            if matches!(entry.binding, Binding::Typedef(_)) && self.watch.unused_typedefs.remove(&entry.span) {
                let message = format!("unused typedef '{}'", self.text(entry.name));
                self.warn_user(warning::UNUSED_LOCAL_TYPEDEFS, entry.span, message);
            }
            let Binding::Object(id) = entry.binding else { continue };
            let object = &self.objects[id];
            if object.mentions > object.assignments
                || object.linkage != Linkage::None
                || is_excused(object)
                || self.sink.has_errors()
            {
                continue;
            }
            let name = &object.name;
            let (kind, message) = match (params.contains(&id), object.mentions) {
                (true, 0) => (warning::UNUSED_PARAMETER, format!("unused parameter '{name}'")),
                (true, _) if !object.ty.is_volatile() => {
                    (warning::UNUSED_BUT_SET_PARAMETER, format!("parameter '{name}' is set but not used"))
                }
                (false, 0) => (warning::UNUSED_VARIABLE, format!("unused variable '{name}'")),
                (false, _) if object.is_automatic() && !object.ty.is_volatile() => {
                    (warning::UNUSED_BUT_SET, format!("variable '{name}' is set but not used"))
                }
                _ => continue,
            };
            self.warn(kind, entry.span, message);
        }
    }

    pub fn report_unused_definitions(&mut self) {
        for index in 0..self.definitions.len() {
            let object = &self.objects[self.definitions[index]];
            if object.mentions > 0
                || object.linkage != Linkage::Internal
                || object.is_inline
                || is_excused(object)
                || self.sink.has_errors()
            {
                continue;
            }
            if self.types.is_function(object.ty) {
                self.warn(warning::UNUSED_FUNCTION, object.span, format!("unused function '{}'", object.name));
            } else if !object.ty.is_volatile() && !object.is_constexpr {
                let kind = match (object.ty.is(Qualifiers::CONST), self.sources.included_at(object.span)) {
                    (false, _) => warning::UNUSED_VARIABLE,
                    (true, None) => warning::UNUSED_CONSTANT,
                    (true, Some(_)) => warning::UNUSED_HEADER_CONSTANT,
                };
                self.warn(kind, object.span, format!("unused variable '{}'", object.name));
            }
        }
    }
}
