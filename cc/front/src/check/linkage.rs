//! Functions and variables with linkage, whose declarations all add to one object (C17 6.2.2, 6.9.2).

use zsim_diag::{Diagnostic, Span};
use zsim_preprocess::Name;

use super::{Binding, Checker, Declarator, Space, Specifiers};
use crate::keyword::Keyword;
use crate::tree::{Attribute, Definition, Linkage, Object, ObjectId, Storage};
use crate::types::{Length, Ty};
use crate::warning;

impl Checker<'_> {
    pub(super) fn new_linked(&mut self, name: Name, ty: Ty, span: Span, is_internal: bool) -> ObjectId {
        let text = self.text(name);
        let linkage = if is_internal { Linkage::Internal } else { Linkage::External };
        let mut object = Object { linkage, ..Object::new(&text, ty, span, Storage::Static) };
        if !is_internal && self.types.is_function(ty) {
            self.recognize_library_function(&mut object, false);
        }
        let id = self.objects.push(object);
        self.linked.insert(name, id);
        id
    }

    pub(super) fn declare_linked(
        &mut self,
        name: Name,
        ty: Ty,
        specifiers: &Specifiers,
        declarator: &Declarator,
        defines: bool,
    ) -> ObjectId {
        let (span, is_function) = (declarator.span, self.types.is_function(ty));
        let is_extern = specifiers.storage == Some(Keyword::Extern);
        let is_internal = specifiers.storage == Some(Keyword::Static) || specifiers.is_constexpr;
        let ty = if is_function { ty.unqualified() } else { ty };
        if let Some(problem) = self.storage_problem(ty, specifiers, defines) {
            self.error(span, problem);
        }
        let previous = self.linked.get(&name).copied();
        self.report_linked(name, ty, specifiers, defines, span);
        let keeps_linkage = is_extern || (is_function && !is_internal);
        let merged = previous.filter(|&id| self.merge(id, ty, (!keeps_linkage).then_some(is_internal), defines, span));
        let id = merged.unwrap_or_else(|| self.new_linked(name, ty, span, is_internal));
        match self.scopes.find_here(Space::Ordinary, name).map(|entry| entry.binding) {
            Some(Binding::Object(bound)) if Some(bound) == previous => {
                self.scopes.bind(name, Binding::Object(id), span)
            }
            _ => self.bind_new(name, Binding::Object(id), span),
        }
        let attributes = self.merged_attributes(specifiers, declarator);
        self.objects[id].attributes.merge(&attributes);
        if is_function {
            self.note_inlining(id, specifiers, defines);
        }
        let object = &mut self.objects[id];
        if defines {
            object.span = span;
        }
        let is_alias = attributes.alias().is_some() && !attributes.is_weak_reference();
        if (defines || is_alias || (!is_function && !is_extern)) && !object.is_defined() {
            object.definition = Definition::Tentative;
            self.definitions.push(id);
        }
        id
    }

    fn storage_problem(&self, ty: Ty, specifiers: &Specifiers, defines: bool) -> Option<&'static str> {
        let (is_function, in_block) = (self.types.is_function(ty), !self.scopes.is_file_scope());
        Some(match specifiers.storage {
            Some(Keyword::Register) if !is_function => "a register variable at file scope is not supported",
            Some(Keyword::Auto | Keyword::Register) => "illegal storage class for a function or at file scope",
            Some(Keyword::Static) if in_block => "a function that is declared in a block cannot be static",
            _ if in_block && defines => "a declaration with linkage in a block cannot have an initializer",
            _ if self.types.is_variably_modified(ty) => {
                "a declaration with linkage cannot have a variably modified type"
            }
            _ => return None,
        })
    }

    /// Adds a later declaration to an object, or says why it conflicts. `is_internal` is `None` if the
    /// declaration takes whatever linkage the name has.
    fn merge(&mut self, id: ObjectId, ty: Ty, is_internal: Option<bool>, defines: bool, span: Span) -> bool {
        let old = self.objects[id].ty;
        let agrees = self.types.compatible(old, ty) || (defines && self.fits_prototype(old, ty));
        let object = &self.objects[id];
        let (name, previous) = (&object.name, object.span);
        let has_body = matches!(object.definition, Definition::Data(_) | Definition::Function(_));
        let is_replaceable = object.is_inline && !object.is_emitted && self.has_gnu_inline(id);
        let is_excused = object.is_implicit
            && self.types.signature(ty).is_some_and(|new| {
                object.library_type.is_some()
                    || self.types.is_void(new.result)
                    || self.types.compatible(new.result, Ty::INT)
            });
        let problem = match is_internal {
            _ if !agrees && !is_excused => {
                format!("conflicting types for '{name}' ({} and {})", self.quote(ty), self.quote(old))
            }
            _ if has_body && defines && !is_replaceable => format!("redefinition of '{name}'"),
            Some(true) if object.linkage == Linkage::External && !is_replaceable => {
                format!("static declaration of '{name}' follows a non-static one")
            }
            Some(false) if object.linkage == Linkage::Internal => {
                format!("non-static declaration of '{name}' follows a static one")
            }
            _ => {
                if !agrees {
                    let diagnostic = Diagnostic::warning(
                        warning::IMPLICIT_FUNCTION,
                        span,
                        format!("conflicting types for '{name}'"),
                    );
                    self.emit(diagnostic.note(previous, "implicitly declared here"));
                }
                let merged = if agrees { self.types.composite(old, ty) } else { ty };
                let object = &mut self.objects[id];
                (object.ty, object.is_implicit) = (merged, false);
                object.is_inline &= !(has_body && defines);
                if is_internal == Some(true) {
                    object.linkage = Linkage::Internal;
                }
                return true;
            }
        };
        self.report_conflict(problem, span, previous);
        false
    }

    /// GNU C lets a prototype with narrow parameters stand for an old-style definition.
    fn fits_prototype(&mut self, prototype: Ty, definition: Ty) -> bool {
        let (Some(old), Some(new)) =
            (self.types.signature(prototype).cloned(), self.types.signature(definition).cloned())
        else {
            return false;
        };
        !new.prototyped
            && old.params.len() == new.params.len()
            && self.types.compatible(old.result, new.result)
            && old.params.iter().zip(new.params).all(|(&declared, promoted)| {
                let passed = self.argument_type(declared, None);
                self.types.compatible(passed, promoted)
            })
    }

    fn has_gnu_inline(&self, id: ObjectId) -> bool {
        self.options.has_gnu89_inline() || self.objects[id].attributes.has(&Attribute::GnuInline)
    }

    fn note_inlining(&mut self, id: ObjectId, specifiers: &Specifiers, defines: bool) {
        let (is_inline, is_extern) = (specifiers.is_inline, specifiers.storage == Some(Keyword::Extern));
        let asks_for_code = match self.has_gnu_inline(id) {
            true if defines && !self.objects[id].is_inline => !(is_inline && is_extern),
            true => is_inline && !is_extern,
            false => self.scopes.is_file_scope() && (!is_inline || is_extern),
        };
        let forgets = is_inline && !self.objects[id].is_inline && self.has_gnu_inline(id);
        let object = &mut self.objects[id];
        object.is_emitted = asks_for_code || (object.is_emitted && !forgets);
        object.is_inline |= is_inline;
    }

    /// `#pragma weak name`
    pub fn declare_weak(&mut self, name: Name) {
        self.weak_names.push(name);
    }

    /// At the end of the unit, settles what later declarations could have changed.
    pub(super) fn complete_definitions(&mut self) {
        for id in std::mem::take(&mut self.weak_names).iter().filter_map(|name| self.linked.get(name)) {
            self.objects[*id].attributes.push(Attribute::Weak, Span::NONE);
        }
        for id in self.definitions.clone() {
            let Object { ty, span, .. } = self.objects[id];
            if let Some(target) = self.objects[id].attributes.alias().map(str::to_owned) {
                self.resolve_alias(id, &target);
            } else if let Some((element, Length::Unknown)) = self.types.as_array(ty) {
                self.warn(warning::TENTATIVE_ARRAY, span, "array without a length is assumed to have one element");
                self.objects[id].ty = self.types.array(element, Length::Fixed(1));
            } else if !self.types.is_function(ty) {
                self.require_complete(id);
            }
        }
        let mut undefined: Vec<ObjectId> = self.linked.values().copied().collect();
        undefined.retain(|&id| {
            let object = &self.objects[id];
            let is_reference = object.attributes.is_weak_reference();
            object.linkage == Linkage::Internal && object.mentions > 0 && !object.is_defined() && !is_reference
        });
        undefined.sort_unstable();
        for id in undefined {
            let object = &self.objects[id];
            self.warn(
                warning::UNDEFINED_INTERNAL,
                object.span,
                format!("'{}' is static and used, but never defined", object.name),
            );
        }
    }

    /// An alias must lead, perhaps through others, to a definition of its own kind.
    fn resolve_alias(&mut self, alias: ObjectId, target: &str) {
        let find = |name: &str| self.definitions.iter().copied().find(|&id| self.objects[id].symbol() == name);
        let chain = std::iter::successors(find(target), |&id| find(self.objects[id].attributes.alias()?));
        let end = chain.take(crate::limits::NESTING as usize).find(|&id| self.objects[id].attributes.alias().is_none());
        let is_function = |id: ObjectId| self.types.is_function(self.objects[id].ty);
        match end.filter(|&end| is_function(end) == is_function(alias)) {
            Some(end) => self.objects[end].mentions += 1,
            None => self.error(
                self.objects[alias].span,
                format!("the target '{target}' of an alias must be defined in this file, and be of its kind"),
            ),
        }
    }
}
