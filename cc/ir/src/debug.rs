//! What ties the IR to its source. Places and function scopes are always kept; `-g` adds the rest.

use cranelift_entity::PrimaryMap;
pub use zsim_debuginfo::*;

pub use crate::note::SourceNote;
use crate::{Symbol, entities};

entities! {
    SourceFile "file",
    Scope "scope",
    Variable "var",
    InlineSite "site",
}

/// A place in the source. It is a plain value, so that functions can be optimised in parallel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loc {
    /// 0 if the place is unknown.
    pub line: u32,
    pub column: u16,
    pub file: SourceFile,
    /// The innermost scope, or `NO_SCOPE`.
    pub scope: Scope,
    /// The inlined call that this copy of the code belongs to, or `NOT_INLINED`.
    pub site: InlineSite,
}

pub const NO_SCOPE: Scope = Scope(u32::MAX);
pub const NOT_INLINED: InlineSite = InlineSite(u32::MAX);

impl Loc {
    pub const UNKNOWN: Loc = Loc { line: 0, column: 0, file: SourceFile(0), scope: NO_SCOPE, site: NOT_INLINED };

    pub const fn is_known(self) -> bool {
        self.line != 0
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DebugInfo {
    /// Paths as the user gave them. The first is the main source file.
    pub files: PrimaryMap<SourceFile, Box<str>>,
    pub scopes: PrimaryMap<Scope, ScopeInfo>,
    pub variables: PrimaryMap<Variable, VariableInfo>,
    pub types: SourceTypes,
    /// The place of each inlined call. That place may itself be in inlined code.
    pub sites: PrimaryMap<InlineSite, Loc>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScopeInfo {
    /// `ty` is a `TypeInfo::Function`.
    Function {
        name: Box<str>,
        loc: Loc,
        ty: Option<SourceType>,
        external: bool,
    },
    Block {
        parent: Scope,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct VariableInfo {
    pub name: Box<str>,
    pub ty: SourceType,
    /// Its scope is `NO_SCOPE` at file scope.
    pub loc: Loc,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// In a slot that names it, or wherever `Kind::Bind` says.
    Local,
    /// As `Local`, for the parameter at this position.
    Parameter(u16),
    Static(Symbol),
}
