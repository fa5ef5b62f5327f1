//! C's rules. The parser calls the checker for each construct, and gets back a piece of the typed tree.
//!
//! A mistake is reported once and leaves an expression of `Ty::ERROR`, about which nothing more is said.

mod access;
mod assembly;
mod assign;
mod attribute;
mod builtin;
mod call;
mod complex;
mod conditional;
mod constant;
mod convert;
mod declare;
mod derive;
mod enumeration;
mod format;
mod function;
mod handler;
mod initializer;
mod jump;
mod linkage;
mod node;
mod number;
mod operator;
mod optimize;
mod placement;
mod pointer;
mod record;
mod scope;
mod size;
mod subobject;
mod table;
mod text;
mod vector;
mod warn;

use std::borrow::Cow;

pub use assembly::{AsmSpec, OperandSpec};
pub use attribute::{Argument, is_supported_attribute, standard_attribute_version};
pub use builtin::{header_declaring, is_builtin};
use cranelift_entity::PrimaryMap;
pub use derive::{Declarator, Derivation, Parameters, Specifiers};
pub use initializer::Initialization;
pub use record::TagKind;
use rustc_hash::{FxHashMap, FxHashSet};
pub use scope::{Binding, Scopes, Space};
pub use subobject::{Cursor, Subobject};
use zsim_diag::{Diagnostic, Sink, SourceMap, Span, Warning};
use zsim_isa::Machine;
use zsim_preprocess::{Name, Names, Preprocessed};

use crate::Options;
use crate::tree::{Attribute, Cleanup, CleanupId, Expr, ExprId, ExprKind, Label, LabelId, Object, ObjectId, Unit};
use crate::types::{Ty, Types};

pub struct Checker<'a> {
    pub names: &'a Names,
    pub sources: &'a SourceMap,
    pub options: &'a Options,
    pub sink: &'a mut Sink,
    pub types: Types,
    pub scopes: Scopes,
    pub objects: PrimaryMap<ObjectId, Object>,
    /// File-scope `asm` text.
    pub assembly: Vec<String>,
    /// The limit from `#pragma pack`.
    pub pack: Option<u32>,
    /// The flags from `#pragma GCC optimize`.
    pub pragma_flags: Vec<String>,
    /// The typedefs that say `signed`, whose bit-fields are so even under `-funsigned-bitfields`.
    pub signed_typedefs: FxHashSet<Ty>,
    /// The `deprecated` or `unavailable` of each name that is no object, by the place of its declaration.
    discouraged: FxHashMap<Span, Attribute>,
    machine: &'a Machine,
    exprs: PrimaryMap<ExprId, Expr>,
    labels: PrimaryMap<LabelId, Label>,
    cleanups: PrimaryMap<CleanupId, Cleanup>,
    /// Everything that has linkage, whether or not it is in scope.
    linked: FxHashMap<Name, ObjectId>,
    /// The library functions that builtins and complex arithmetic have called.
    library: FxHashMap<String, ObjectId>,
    definitions: Vec<ObjectId>,
    /// The names in `#pragma weak`, and those already reported as undeclared.
    weak_names: Vec<Name>,
    undeclared: Vec<Name>,
    /// The function that has been defined for each interrupt line.
    handlers: FxHashMap<u32, ObjectId>,
    function: Option<function::FunctionState>,
    /// Assignments to the hidden lengths of arrays, which whoever uses the type must evaluate.
    pending_sizes: Vec<ExprId>,
    /// Whether an initialiser for static storage is being read.
    in_static_initializer: bool,
    /// The height of the tallest expression in the innermost statement expression.
    tallest: u16,
    /// How many enclosing operands are never evaluated, which silences warnings about their values.
    pub unevaluated: u32,
    /// How many `__extension__`s enclose this place, which silences `-pedantic`.
    pub extensions: u32,
    watch: warn::Watch,
    wrapping: bool,
    strict_aliasing: bool,
}

impl<'a> Checker<'a> {
    pub fn new(input: &'a Preprocessed, machine: &'a Machine, options: &'a Options, sink: &'a mut Sink) -> Checker<'a> {
        let mut checker = Checker {
            names: &input.names,
            sources: &input.sources,
            options,
            watch: warn::Watch::new(sink),
            extensions: 0,
            sink,
            types: Types::new(machine.model, options.unsigned_char),
            scopes: Scopes::new(input.names.count()),
            objects: PrimaryMap::new(),
            assembly: Vec::new(),
            pack: options.pack,
            pragma_flags: Vec::new(),
            signed_typedefs: FxHashSet::default(),
            discouraged: FxHashMap::default(),
            machine,
            exprs: PrimaryMap::new(),
            labels: PrimaryMap::new(),
            cleanups: PrimaryMap::new(),
            linked: FxHashMap::default(),
            library: FxHashMap::default(),
            definitions: Vec::new(),
            weak_names: Vec::new(),
            undeclared: Vec::new(),
            handlers: FxHashMap::default(),
            function: None,
            pending_sizes: Vec::new(),
            in_static_initializer: false,
            tallest: 0,
            unevaluated: 0,
            wrapping: options.wrapping,
            strict_aliasing: options.strict_aliasing,
        };
        for (spelling, ty) in
            [("__builtin_va_list", Ty::VOID_POINTER), ("_Float32", Ty::FLOAT), ("_Float64", Ty::DOUBLE)]
        {
            if let Some(name) = input.names.find(spelling) {
                checker.scopes.bind(name, Binding::Typedef(ty), Span::NONE);
            }
        }
        checker
    }

    pub fn finish(mut self) -> Unit {
        self.complete_definitions();
        self.report_unused_definitions();
        let Checker { types, exprs, objects, labels, cleanups, definitions, assembly, strict_aliasing, .. } = self;
        Unit { types, exprs, objects, labels, cleanups, definitions, assembly, strict_aliasing }
    }

    pub fn emit(&mut self, diagnostic: Diagnostic) {
        self.sink.emit(self.sources, diagnostic);
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.emit(Diagnostic::error(span, message));
    }

    pub fn warn(&mut self, warning: Warning, span: Span, message: impl Into<String>) {
        self.emit(Diagnostic::warning(warning, span, message));
    }

    /// Warns of something that matters only if the expression is evaluated.
    fn warn_evaluated(&mut self, warning: Warning, span: Span, message: impl Into<String>) {
        if self.unevaluated == 0 {
            self.warn(warning, span, message);
        }
    }

    /// Reports an error, and gives the expression that stands for it.
    pub fn fail(&mut self, span: Span, message: impl Into<String>) -> ExprId {
        self.error(span, message);
        self.invalid(span)
    }

    fn invalid(&mut self, span: Span) -> ExprId {
        self.add(ExprKind::Error, Ty::ERROR, span)
    }

    /// The first of these expressions that has already been reported.
    fn failed(&self, exprs: &[ExprId]) -> Option<ExprId> {
        exprs.iter().copied().find(|&expr| self.types.is_error(self.ty(expr)))
    }

    pub fn text(&self, name: Name) -> Cow<'a, str> {
        self.names.text(name)
    }

    pub fn quote(&self, ty: Ty) -> String {
        self.types.quote(ty, self.names)
    }

    fn quote_type_of(&self, expr: ExprId) -> String {
        self.quote(self.ty(expr))
    }

    pub fn ty(&self, expr: ExprId) -> Ty {
        self.exprs[expr].ty
    }

    pub fn span(&self, expr: ExprId) -> Span {
        self.exprs[expr].span
    }

    fn kind(&self, expr: ExprId) -> &ExprKind {
        &self.exprs[expr].kind
    }
}
