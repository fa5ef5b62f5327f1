//! Warnings about declarations that nothing uses.

use super::scope::Entry;
use super::{Binding, Checker};
use crate::tree::{Attribute, Linkage, Object, ObjectId};
use crate::types::Qualifiers;
use crate::warning;

fn is_excused(object: &Object) -> bool {
    object.attributes.iter().any(|attribute| {
        use Attribute::*;
        matches!(attribute, Unused | Used | Retain | Cleanup(_) | Constructor(_) | Destructor(_))
    })
}

impl Checker<'_> {
    /// Ends a block's scope.
    pub fn close_scope(&mut self) {
        let entries = self.scopes.close();
        self.report_unused_locals(&entries, &[]);
    }

    /// After an error, a use may have been skipped.
    pub(super) fn report_unused_locals(&mut self, entries: &[Entry], params: &[ObjectId]) {
        for entry in entries {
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
                (false, 0) => (warning::UNUSED_VARIABLE, format!("unused variable '{name}'")),
                (false, _) if object.is_automatic() && !object.ty.is_volatile() => {
                    (warning::UNUSED_BUT_SET, format!("variable '{name}' is set but not used"))
                }
                _ => continue,
            };
            self.warn(kind, entry.span, message);
        }
    }

    pub(super) fn report_unused_definitions(&mut self) {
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
            } else if !object.ty.is(Qualifiers::CONST) && !object.ty.is_volatile() {
                self.warn(warning::UNUSED_VARIABLE, object.span, format!("unused variable '{}'", object.name));
            }
        }
    }
}
