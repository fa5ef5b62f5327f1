//! Works out the type that specifiers and a declarator give a name (C17 6.7.6).

use smallvec::SmallVec;
use zsim_diag::Span;
use zsim_preprocess::Name;

use super::scope::ScopeEntry;
use super::{Binding, Checker, Space};
use crate::keyword::Keyword;
use crate::tree::{Attribute, Attributes, ExprId, Object, ObjectId, Storage};
use crate::types::{Length, Qualifiers, Signature, Ty, TypeKind};
use crate::{Standard, limits, warning};

#[derive(Debug)]
pub struct Specifiers {
    pub ty: Ty,
    /// Whether any type specifier was written. If not, `ty` is a qualified `int`.
    pub has_type: bool,
    /// Whether `signed` was written, here or in the typedef.
    pub says_signed: bool,
    /// Whether the type comes from the initialiser.
    pub is_inferred: bool,
    /// `typedef`, `extern`, `static`, `auto` or `register`.
    pub storage: Option<Keyword>,
    pub is_thread_local: bool,
    pub is_inline: bool,
    pub is_constexpr: bool,
    pub attributes: Attributes,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Declarator {
    pub name: Option<Name>,
    /// The name's place, or where it would be.
    pub span: Span,
    /// From the name outwards: the first is what the name itself is.
    pub derivations: SmallVec<[Derivation; 2]>,
    pub attributes: Attributes,
}

#[derive(Debug)]
pub enum Derivation {
    Pointer(Qualifiers),
    /// Only a parameter may have the qualifiers.
    Array(Length, Qualifiers),
    Function(Box<Parameters>),
}

#[derive(Debug, Default)]
pub struct Parameters {
    pub objects: Vec<ObjectId>,
    pub variadic: bool,
    pub prototyped: bool,
    /// All that the list declared, for the body of a definition to see.
    pub scope: Vec<ScopeEntry>,
    /// What a definition must evaluate on entry.
    pub sizes: Vec<ExprId>,
    /// Those that were written as arrays.
    pub arrays: Vec<ObjectId>,
}

impl Declarator {
    /// The parameters of the function that it declares.
    pub fn parameters(&mut self) -> Option<&mut Parameters> {
        match self.derivations.first_mut()? {
            Derivation::Function(parameters) => Some(parameters),
            _ => None,
        }
    }
}

impl Checker<'_> {
    pub fn declared_type(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Ty {
        if !specifiers.has_type
            && !specifiers.is_inferred
            && (self.options.standard > Standard::C89 || self.asks_for(warning::IMPLICIT_INT))
        {
            self.warn(warning::IMPLICIT_INT, declarator.span, "type specifier missing, defaults to 'int'");
        }
        let mut ty = specifiers.ty;
        for (attribute, span) in specifiers.attributes.0.iter().chain(&declarator.attributes.0) {
            ty = self.attributed_type(ty, attribute, *span);
        }
        for derivation in declarator.derivations.iter().rev() {
            if self.types.is_error(ty) {
                break;
            }
            ty = self.derive(ty, derivation, declarator.span).unwrap_or_else(|message| {
                self.error(declarator.span, message);
                Ty::ERROR
            });
        }
        ty
    }

    fn derive(&mut self, base: Ty, derivation: &Derivation, span: Span) -> Result<Ty, String> {
        let ty = match *derivation {
            Derivation::Pointer(qualifiers) => self.types.pointer(base).with(qualifiers),
            Derivation::Array(length, _) => self.array_of(base, length)?,
            Derivation::Function(ref parameters) => {
                if self.types.is_array(base) || self.types.is_function(base) {
                    return Err(format!("a function cannot return {}", self.quote(base)));
                }
                if base.is(Qualifiers::CONST) || base.is(Qualifiers::VOLATILE) {
                    self.warn_user(
                        warning::IGNORED_QUALIFIERS,
                        span,
                        "the qualifiers of a function's result are ignored",
                    );
                }
                let Parameters { variadic, prototyped, .. } = **parameters;
                let mut params: Vec<Ty> =
                    parameters.objects.iter().map(|&id| self.objects[id].ty.unqualified()).collect();
                if !prototyped {
                    self.warn(warning::STRICT_PROTOTYPES, span, "function declaration is not a prototype");
                    params.iter_mut().for_each(|param| *param = self.argument_type(*param, None));
                }
                self.types.function(Signature { result: base.unqualified(), params, variadic, prototyped })
            }
        };
        if self.types.depth(ty) > limits::TYPE_DEPTH {
            return Err(format!("type nesting is deeper than the limit of {}", limits::TYPE_DEPTH));
        }
        if self.types.parts(ty) > limits::TYPE_PARTS {
            return Err(format!("type has more parts than the limit of {}", limits::TYPE_PARTS));
        }
        Ok(ty)
    }

    fn array_of(&mut self, element: Ty, length: Length) -> Result<Ty, String> {
        if !self.types.is_complete(element) {
            let what = if self.types.is_function(element) { "function" } else { "incomplete" };
            return Err(format!("array has elements of {what} type {}", self.quote(element)));
        }
        if !self.types.bytes(element).is_multiple_of(self.types.align(element)) {
            return Err(format!(
                "the size of array element {} is not a multiple of its alignment",
                self.quote(element)
            ));
        }
        let (array, limit) = (self.types.array(element, length), self.types.max_size());
        if self.types.bytes(array) > limit {
            return Err(format!("array is too large: no object on this machine can have more than {limit} bytes"));
        }
        Ok(array)
    }

    /// Applies an attribute that changes the specifiers' type.
    fn attributed_type(&mut self, ty: Ty, attribute: &Attribute, span: Span) -> Ty {
        match *attribute {
            Attribute::AddressSpace(space) => ty.with(Qualifiers::in_space(space)),
            Attribute::VectorSize(bytes) => self.vector_type(ty, bytes, span),
            Attribute::MayAlias => self.types.aliasing_anything(ty),
            Attribute::Mode { bits, is_float } => match self.types.kind(ty) {
                TypeKind::Float(_) if is_float => if bits == 32 { Ty::FLOAT } else { Ty::DOUBLE }.with(ty.qualifiers),
                TypeKind::Int(_) | TypeKind::Enum(_) if !is_float => {
                    self.types.exact(bits, self.types.is_signed(ty)).with(ty.qualifiers)
                }
                _ => {
                    self.error(span, format!("this mode does not apply to {}", self.quote(ty)));
                    Ty::ERROR
                }
            },
            _ => ty,
        }
    }

    /// As `declared_type`, for a typedef or type name, where attributes belong to the type itself.
    pub fn named_type(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Ty {
        let mut ty = self.declared_type(specifiers, declarator);
        for attribute in specifiers.attributes.iter().chain(declarator.attributes.iter()) {
            match (attribute, self.types.kind(ty)) {
                (&Attribute::Aligned(bytes), _) => ty = self.types.aligned(ty, bytes),
                (Attribute::MayAlias, _) => ty = self.types.aliasing_anything(ty),
                (Attribute::TransparentUnion, TypeKind::Record(id)) => self.make_transparent(id),
                _ => {}
            }
        }
        ty
    }

    /// The type of a parameter, in which arrays and functions are pointers.
    fn parameter_type(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Ty {
        if specifiers.storage.is_some_and(|storage| storage != Keyword::Register) {
            self.error(specifiers.span, "a parameter can have no storage class but 'register'");
        }
        let ty = self.declared_type(specifiers, declarator);
        match (self.types.as_array(ty), declarator.derivations.first()) {
            (Some((element, _)), Some(&Derivation::Array(_, qualifiers))) => {
                self.types.pointer(element).with(qualifiers)
            }
            (Some((element, _)), _) => self.types.pointer(element),
            _ if self.types.is_function(ty) => self.types.pointer(ty),
            _ if self.types.is_void(ty) || ty.qualifiers.space != 0 => {
                self.error(declarator.span, format!("a parameter cannot have type {}", self.quote(ty)));
                Ty::ERROR
            }
            _ => ty,
        }
    }

    pub fn declare_parameter(&mut self, list: &mut Parameters, specifiers: &Specifiers, declarator: &Declarator) {
        let ty = self.parameter_type(specifiers, declarator);
        let id = self.add_parameter(list, declarator.name, ty, declarator.span);
        self.objects[id].attributes = self.merged_attributes(specifiers, declarator);
        if matches!(declarator.derivations.first(), Some(Derivation::Array(..))) {
            list.arrays.push(id);
        }
    }

    pub fn add_parameter(&mut self, list: &mut Parameters, name: Option<Name>, ty: Ty, span: Span) -> ObjectId {
        let text = name.map(|name| self.text(name)).unwrap_or_default();
        let id = self.objects.push(Object::new(&text, ty, span, Storage::Automatic));
        if let Some(name) = name {
            self.bind_new(name, Binding::Object(id), span);
        }
        list.objects.push(id);
        id
    }

    /// A declaration between an old-style list of parameters and the function's body.
    pub fn declare_old_parameter(&mut self, specifiers: &Specifiers, declarator: &Declarator) {
        let ty = self.parameter_type(specifiers, declarator);
        let entry = declarator.name.and_then(|name| self.scopes.find_here(Space::Ordinary, name));
        let Some(Binding::Object(id)) = entry.map(|entry| entry.binding) else {
            return self.error(declarator.span, "this declares no parameter of the function");
        };
        self.objects[id].ty = ty;
        self.objects[id].attributes = self.merged_attributes(specifiers, declarator);
    }

    pub(super) fn merged_attributes(&self, specifiers: &Specifiers, declarator: &Declarator) -> Attributes {
        let mut attributes = specifiers.attributes.clone();
        attributes.merge(&declarator.attributes);
        attributes
    }
}
