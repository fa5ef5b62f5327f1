//! Variables and functions.

use zsim_diag::Span;

use super::{Attributes, ExprId, Image, LabelId, ObjectId, Stmt};
use crate::types::{BitField, Ty};

/// One variable or function, however often it is declared.
#[derive(Debug)]
pub struct Object {
    /// Empty for a literal or a hidden variable.
    pub name: Box<str>,
    pub ty: Ty,
    /// Its definition or, failing that, its first declaration.
    pub span: Span,
    pub storage: Storage,
    pub linkage: Linkage,
    pub attributes: Attributes,
    pub definition: Definition,
    /// How often the program names it, and how many of those only assign to it.
    pub mentions: u32,
    pub assignments: u32,
    /// Whether the program has only called it, without a declaration.
    pub is_implicit: bool,
    pub is_inline: bool,
    /// Whether a declaration asks for an external definition of an inline function (C17 6.7.4p7).
    pub is_emitted: bool,
    pub is_constexpr: bool,
    /// For a function that the library defines, the type that it has there.
    pub library_type: Option<Ty>,
    /// Whether it is known to do what the standard says of its name.
    pub is_builtin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Register,
    Static,
    /// A string literal, or another constant that may share its address with an equal one.
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    None,
    Internal,
    External,
}

#[derive(Debug)]
pub enum Definition {
    None,
    /// Zeroed, unless a definition follows.
    Tentative,
    Data(Box<Image>),
    Function(Box<Body>),
}

#[derive(Debug)]
pub struct Body {
    pub params: Vec<ObjectId>,
    pub statements: Vec<Stmt>,
    /// The labels whose addresses are taken.
    pub addressed_labels: Vec<LabelId>,
    /// The closing brace.
    pub end: Span,
}

/// How an automatic object gets its first value. Later steps override earlier ones.
#[derive(Debug, Default)]
pub struct Initializer {
    pub steps: Vec<InitializerStep>,
}

#[derive(Clone, Copy, Debug)]
pub struct InitializerStep {
    pub offset: u32,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// The value has the type of the part that it sets.
    Store(ExprId, Option<BitField>),
    /// Copies this many bytes of a literal.
    Copy(ObjectId, u32),
    Zero(u32),
    /// Evaluates a value that later steps use as `Shared`.
    Share(ExprId),
}

impl InitializerStep {
    pub fn operand(&self) -> Option<ExprId> {
        match self.action {
            Action::Store(value, _) | Action::Share(value) => Some(value),
            Action::Copy(..) | Action::Zero(_) => None,
        }
    }
}

impl Object {
    pub fn new(name: &str, ty: Ty, span: Span, storage: Storage) -> Object {
        Object {
            name: name.into(),
            ty,
            span,
            storage,
            linkage: Linkage::None,
            attributes: Attributes::default(),
            definition: Definition::None,
            mentions: 0,
            assignments: 0,
            is_implicit: false,
            is_inline: false,
            is_emitted: false,
            is_constexpr: false,
            library_type: None,
            is_builtin: false,
        }
    }

    pub fn is_automatic(&self) -> bool {
        matches!(self.storage, Storage::Automatic | Storage::Register)
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.definition, Definition::None)
    }

    pub fn image(&self) -> Option<&Image> {
        match &self.definition {
            Definition::Data(image) => Some(image),
            _ => None,
        }
    }

    /// Its name in the object file.
    pub fn symbol(&self) -> &str {
        self.attributes.assembler_name().unwrap_or(&self.name)
    }
}
