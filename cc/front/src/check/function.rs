//! Function definitions (C17 6.9.1), `return`, and statement expressions.

use rustc_hash::FxHashMap;
use zsim_diag::Span;
use zsim_preprocess::Name;

use super::assign::Purpose;
use super::jump::{Jump, OpenSwitch};
use super::{Checker, Parameters};
use crate::tree::{Action, Body, CleanupAction, CleanupId, Definition, ExprId, ExprKind, Initializer, LabelId, Object};
use crate::tree::{InitializerStep, ObjectId, Stmt, Storage};
use crate::types::Ty;
use crate::warning;

/// What the checker knows of the function that it is in.
pub(super) struct FunctionState {
    pub object: ObjectId,
    pub result: Ty,
    pub variadic: bool,
    pub array_parameters: Vec<ObjectId>,
    pub named_labels: FxHashMap<Name, LabelId>,
    /// Every label with a name, local ones too, in order.
    pub all_labels: Vec<(Name, LabelId)>,
    pub addressed_labels: Vec<LabelId>,
    pub jumps: Vec<Jump>,
    /// Where `break` and `continue` go.
    pub exits: Vec<LabelId>,
    pub continuations: Vec<LabelId>,
    pub switches: Vec<OpenSwitch>,
    pub cleanup: Option<CleanupId>,
    /// How many named labels, and cases of open switches, there are so far. A jump may enter a loop by one.
    pub entrances: usize,
    /// The most copies that `#pragma GCC unroll` makes of any statement in the innermost loop.
    pub unrolled_copies: usize,
    /// The parameters as they are declared, and as they arrive.
    declared: Vec<ObjectId>,
    received: Vec<ObjectId>,
}

/// What to restore at the end of a statement expression.
pub struct OuterExpression {
    tallest: u16,
    cleanup: Option<CleanupId>,
    in_static_initializer: bool,
    fence: Stmt,
}

impl Checker<'_> {
    /// Opens the function's scope, and gives the statements that come before its own.
    pub fn begin_function(&mut self, object: ObjectId, list: Parameters) -> Vec<Stmt> {
        let Object { ty, span, .. } = self.objects[object];
        let signature = self.types.signature(ty).cloned();
        let mut result = signature.as_ref().map_or(Ty::ERROR, |signature| signature.result);
        if !self.types.is_void(result) && !self.types.is_complete(result) {
            self.error(span, format!("function has incomplete result type {}", self.quote(result)));
            result = Ty::ERROR;
        }
        self.apply_optimize_pragmas(object);
        self.report_definition(result, list.prototyped, span);
        for entry in &list.scope {
            if let super::Binding::Object(param) = entry.binding {
                self.report_shadowing(entry.name, self.objects[param].ty, entry.span);
            }
        }
        if let Some(&unnamed) = list.objects.iter().find(|&&param| self.objects[param].name.is_empty()) {
            self.requires(
                crate::Standard::C23,
                self.objects[unnamed].span,
                "a parameter without a name in a definition",
            );
        }
        self.scopes.reopen(&list.scope);
        let (mut statements, mut received) = (Vec::new(), Vec::new());
        for (index, &param) in list.objects.iter().enumerate() {
            let passed = signature.as_ref().and_then(|signature| signature.params.get(index).copied());
            received.push(match passed {
                Some(passed) if self.require_complete(param) => self.receive(param, passed, &mut statements),
                _ => param,
            });
        }
        statements.extend(list.sizes.into_iter().map(Stmt::Expression));
        self.undeclared.clear();
        self.function = Some(FunctionState {
            object,
            result,
            variadic: signature.is_some_and(|signature| signature.variadic),
            array_parameters: list.arrays,
            named_labels: FxHashMap::default(),
            all_labels: Vec::new(),
            addressed_labels: Vec::new(),
            jumps: Vec::new(),
            exits: Vec::new(),
            continuations: Vec::new(),
            switches: Vec::new(),
            cleanup: None,
            entrances: 0,
            unrolled_copies: 1,
            declared: list.objects,
            received,
        });
        statements
    }

    /// The object in which a parameter arrives. An old-style one arrives promoted, and is converted back.
    fn receive(&mut self, param: ObjectId, passed: Ty, statements: &mut Vec<Stmt>) -> ObjectId {
        let Object { ty, span, .. } = self.objects[param];
        if !self.types.is_real(ty)
            || !self.types.is_real(passed)
            || self.types.value_type(ty) == self.types.value_type(passed)
        {
            return param;
        }
        let incoming = self.objects.push(Object::new("", passed, span, Storage::Automatic));
        let variable = self.object(incoming, span);
        let value = self.load(variable);
        let action = Action::Store(self.convert(value, ty), None);
        statements.push(Stmt::Declare(param, Some(Initializer { steps: vec![InitializerStep { offset: 0, action }] })));
        incoming
    }

    pub fn finish_function(&mut self, statements: Vec<Stmt>, end: Span) {
        let entries = self.scopes.close();
        let Some(function) = self.function.take() else { return };
        self.report_unused_locals(&entries, &function.declared);
        self.check_jumps(&function);
        self.claim_interrupt_lines(function.object);
        self.check_naked_body(function.object, &statements);
        let body = Body { params: function.received, statements, addressed_labels: function.addressed_labels, end };
        self.objects[function.object].definition = Definition::Function(Box::new(body));
    }

    pub fn is_in_function(&self) -> bool {
        self.function.is_some()
    }

    pub fn return_statement(&mut self, value: Option<ExprId>, span: Span) -> Stmt {
        let Some(&FunctionState { object, result, .. }) = self.function.as_ref() else { return Stmt::Empty };
        let is_void = self.types.is_void(result);
        let Some(value) = value else {
            if !is_void && !self.types.is_error(result) {
                let message = format!("non-void function '{}' should return a value", self.objects[object].name);
                let is_allowed = self.options.standard == crate::Standard::C89;
                self.warn(if is_allowed { warning::RETURN_TYPE } else { warning::RETURN_MISMATCH }, span, message);
            }
            return Stmt::Return(None, span);
        };
        if is_void {
            let value = self.rvalue(value);
            if !self.types.is_void(self.ty(value)) && self.failed(&[value]).is_none() {
                let message = format!("void function '{}' should not return a value", self.objects[object].name);
                self.warn(warning::RETURN_MISMATCH, self.span(value), message);
            } else {
                self.extension(span, "'return' with an expression in a void function");
            }
            return Stmt::Sequence(vec![Stmt::Expression(value), Stmt::Return(None, span)]);
        }
        let value = self.coerce(value, result, Purpose::Return);
        self.report_escaping_address(value);
        Stmt::Return(Some(value), span)
    }

    pub fn begin_statement_expression(&mut self, span: Span) -> OuterExpression {
        OuterExpression {
            tallest: std::mem::take(&mut self.tallest),
            cleanup: self.cleanup_mark(),
            in_static_initializer: std::mem::take(&mut self.in_static_initializer),
            fence: self.start_cleanup(CleanupAction::Fence, span),
        }
    }

    /// `statements` may end with a `Stmt::Yield`.
    pub fn finish_statement_expression(
        &mut self,
        outer: OuterExpression,
        mut statements: Vec<Stmt>,
        span: Span,
    ) -> ExprId {
        let ty = if let Some(&Stmt::Yield(value)) = statements.last() { self.ty(value) } else { Ty::VOID };
        statements.insert(0, outer.fence);
        let expr = self.add(ExprKind::Statements(Box::new(Stmt::Block(statements, Span::NONE))), ty, span);
        self.tallest = self.tallest.max(outer.tallest);
        self.in_static_initializer = outer.in_static_initializer;
        self.end_cleanups(outer.cleanup);
        expr
    }
}
