//! Declarations of typedefs and of variables in blocks (C17 6.7).

use zsim_diag::{Diagnostic, Span};
use zsim_preprocess::Name;

use super::placement::Subject;
use super::{Binding, Checker, Declarator, Space, Specifiers};
use crate::keyword::Keyword;
use crate::tree::{Attribute, CleanupAction, Definition, ExprId, Initializer, Object, ObjectId, Stmt, Storage};
use crate::types::{Qualifiers, Ty};
use crate::{Standard, warning};

impl Checker<'_> {
    /// Declares a name that the scope must not have yet.
    pub(super) fn bind_new(&mut self, name: Name, binding: Binding, span: Span) {
        let is_reported = matches!(binding, Binding::Object(id) if self.types.is_error(self.objects[id].ty));
        if let Some(previous) = self.scopes.find_here(Space::Ordinary, name).filter(|_| !is_reported) {
            self.report_conflict(format!("redefinition of '{}'", self.text(name)), span, previous.span);
        }
        self.scopes.bind(name, binding, span);
    }

    pub(super) fn report_conflict(&mut self, message: String, span: Span, previous: Span) {
        self.emit(Diagnostic::error(span, message).note(previous, "previous declaration is here"));
    }

    /// Gives the variable or function, unless this is a typedef. `defines` says whether an initialiser or
    /// a body follows.
    pub fn declare(&mut self, specifiers: &Specifiers, declarator: &Declarator, defines: bool) -> Option<ObjectId> {
        let name = declarator.name?;
        if specifiers.storage == Some(Keyword::Typedef) {
            self.declare_typedef(name, specifiers, declarator);
            return None;
        }
        let mut ty = self.declared_type(specifiers, declarator);
        if specifiers.is_constexpr {
            ty = ty.with(Qualifiers::CONST);
            if !defines || self.types.is_function(ty) {
                self.error(declarator.span, "'constexpr' needs a variable with an initializer");
            }
        }
        let has_linkage =
            self.scopes.is_file_scope() || specifiers.storage == Some(Keyword::Extern) || self.types.is_function(ty);
        let id = match has_linkage {
            true => self.declare_linked(name, ty, specifiers, declarator, defines),
            false => self.declare_local(name, ty, specifiers, declarator),
        };
        let subject = match self.objects[id].is_automatic() {
            true => Subject::AutomaticVariable,
            false if self.types.is_function(ty) => Subject::Function,
            false => Subject::StaticVariable,
        };
        self.check_attributes(&self.merged_attributes(specifiers, declarator), subject, ty, declarator.span);
        self.objects[id].is_constexpr |= specifiers.is_constexpr;
        Some(id)
    }

    fn declare_typedef(&mut self, name: Name, specifiers: &Specifiers, declarator: &Declarator) {
        let (target, span) = (self.named_type(specifiers, declarator), declarator.span);
        let ty = if self.types.is_error(target) { target } else { self.types.typedef(name, target) };
        let binding = Binding::Typedef(ty);
        self.check_attributes(&self.merged_attributes(specifiers, declarator), Subject::Typedef, target, span);
        if !self.scopes.is_file_scope() {
            self.report_shadowing(name, ty, span);
            if !self.merged_attributes(specifiers, declarator).has(&Attribute::Unused) {
                self.watch.unused_typedefs.insert(span);
            }
        }
        if specifiers.says_signed && self.options.unsigned_bit_fields {
            self.signed_typedefs.insert(ty);
        }
        match self.scopes.find_here(Space::Ordinary, name).map(|entry| (entry.binding, entry.span)) {
            Some((Binding::Typedef(old), previous)) => {
                if !self.sources.in_system_header(previous) {
                    self.requires(Standard::C11, span, "repeating a typedef");
                }
                if !self.types.compatible(old, target) {
                    let old = self.types.as_typedef(old).map_or(old, |(_, target)| target);
                    let (new, old) = (self.quote(target), self.quote(old));
                    self.report_conflict(
                        format!("typedef redefinition with different types ({new} and {old})"),
                        span,
                        previous,
                    );
                }
                self.scopes.bind(name, binding, span);
            }
            _ => self.bind_new(name, binding, span),
        }
    }

    pub fn use_typedef(&mut self, name: Name, span: Span) {
        if let Some(declared) = self.scopes.find(Space::Ordinary, name).map(|entry| entry.span) {
            self.check_availability(name, declared, span);
            self.watch.unused_typedefs.remove(&declared);
        }
    }

    fn declare_local(&mut self, name: Name, mut ty: Ty, specifiers: &Specifiers, declarator: &Declarator) -> ObjectId {
        let (text, span) = (self.text(name), declarator.span);
        let storage = match specifiers.storage {
            Some(Keyword::Static) => Storage::Static,
            _ if specifiers.is_constexpr => Storage::Static,
            Some(Keyword::Register) => Storage::Register,
            _ => Storage::Automatic,
        };
        let problem = match storage {
            Storage::Static => self.types.is_variable_length(ty).then_some("a variable length array cannot be static"),
            _ if specifiers.is_thread_local => Some("a thread-local variable in a block must be static or extern"),
            _ => (ty.qualifiers.space != 0).then_some("an automatic variable cannot be in an address space"),
        };
        if let Some(problem) = problem {
            self.error(span, problem);
            ty = Ty::ERROR;
        }
        self.report_shadowing(name, ty, span);
        let attributes = self.merged_attributes(specifiers, declarator);
        let id = self.objects.push(Object { attributes, ..Object::new(&text, ty, span, storage) });
        if storage == Storage::Static {
            self.objects[id].definition = Definition::Tentative;
            if self.objects[id].attributes.has(&Attribute::Used) || self.objects[id].attributes.has(&Attribute::Retain)
            {
                self.definitions.push(id);
            }
        }
        self.bind_new(name, Binding::Object(id), span);
        id
    }

    /// The type that `auto` or `__auto_type` takes from an initialiser.
    pub fn infer(&mut self, specifiers: &mut Specifiers, initializer: ExprId) -> ExprId {
        let value = self.rvalue(initializer);
        specifiers.ty = self.ty(value).with(specifiers.ty.qualifiers);
        value
    }

    /// Whether a variable's type is complete. If not, says so and gives it the error type.
    pub(super) fn require_complete(&mut self, id: ObjectId) -> bool {
        let Object { ty, span, .. } = self.objects[id];
        if !self.types.is_complete(ty) {
            self.error(span, format!("variable '{}' has incomplete type {}", self.objects[id].name, self.quote(ty)));
            self.objects[id].ty = Ty::ERROR;
        }
        self.types.is_complete(ty)
    }

    /// Ends the declaration of a variable in a block, and adds the statements that it takes.
    pub fn finish_local(&mut self, id: ObjectId, initializer: Option<Initializer>, statements: &mut Vec<Stmt>) {
        if self.objects[id].linkage != crate::tree::Linkage::None || !self.require_complete(id) {
            return;
        }
        let Object { ty, span, .. } = self.objects[id];
        if self.types.is_variable_length(ty) {
            statements.push(self.start_cleanup(CleanupAction::RestoreStack, span));
            let size = self.size_value(ty);
            statements.push(Stmt::Allocate(id, size));
        }
        if let Some(initializer) = &initializer {
            self.report_self_initialization(id, initializer);
            if self.wants(warning::JUMP_MISSES_INIT) {
                self.start_cleanup(CleanupAction::Initialized, span);
            }
        }
        statements.push(Stmt::Declare(id, initializer));
        let cleanup = self.objects[id].attributes.iter().find_map(|attribute| match *attribute {
            Attribute::Cleanup(function) => Some(function),
            _ => None,
        });
        if let Some(function) = cleanup.filter(|_| self.objects[id].is_automatic()) {
            let (callee, variable) = (self.object(function, span), self.object(id, span));
            let address = self.address(variable, ty);
            let call = self.call(callee, &[address], span);
            statements.push(self.start_cleanup(CleanupAction::Call(call), span));
        }
    }

    pub fn static_assert(&mut self, condition: ExprId, message: Option<ExprId>) {
        if self.integer_constant(condition, "the condition of a static assertion") == Some(0) {
            let reason = message.and_then(|message| self.string_text(message)).map(|text| format!(": {text}"));
            self.error(self.span(condition), format!("static assertion failed{}", reason.unwrap_or_default()));
        }
    }
}
