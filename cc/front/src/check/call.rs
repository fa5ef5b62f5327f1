//! Function calls (C17 6.5.2.2).

use zsim_diag::{Diagnostic, Span};
use zsim_preprocess::Name;

use super::assign::Purpose;
use super::{Binding, Checker, builtin};
use crate::tree::{Attribute, ExprId, ExprKind, ObjectId};
use crate::types::{Signature, Ty};
use crate::{Standard, warning};

impl Checker<'_> {
    /// The function that a pointer is known to point to.
    pub(super) fn callee(&self, pointer: ExprId) -> Option<ObjectId> {
        let ExprKind::AddressOf(function) = *self.kind(pointer) else { return None };
        let ExprKind::Object(id) = *self.kind(function) else { return None };
        Some(id)
    }

    pub fn call(&mut self, callee: ExprId, arguments: &[ExprId], span: Span) -> ExprId {
        let pointer = self.rvalue(callee);
        let ty = self.types.pointee(self.ty(pointer)).unwrap_or(Ty::VOID);
        let Some(&Signature { result, ref params, variadic, prototyped }) = self.types.signature(ty) else {
            let message = format!("called object of type {} is not a function", self.quote_type_of(pointer));
            return self.failed(&[pointer]).unwrap_or_else(|| self.fail(self.span(callee), message));
        };
        let (wanted, function) = (if prototyped { params.len() } else { 0 }, self.callee(pointer));
        if arguments.len() < wanted || (arguments.len() > wanted && prototyped && !variadic) {
            return self.wrong_argument_count(function, wanted, variadic, arguments, span);
        }
        if !self.types.is_void(result) && !self.types.is_complete(result) {
            return self.fail(span, format!("calling a function with incomplete result type {}", self.quote(result)));
        }
        let mut values = Vec::with_capacity(arguments.len());
        for (index, &argument) in arguments.iter().enumerate() {
            let param = self.types.signature(ty).filter(|_| index < wanted).map(|signature| signature.params[index]);
            values.push(self.argument(argument, param, index));
        }
        if let Some(failed) = self.failed(&values) {
            return failed;
        }
        self.report_unsequenced(arguments, span);
        if let Some(function) = function {
            self.refuse_call_to_handler(function, span);
            self.report_arguments(function, arguments, &values, span);
            self.check_format(function, arguments, &values);
            if let Some(expansion) = self.expand_known_call(function, &values, span) {
                return expansion;
            }
        }
        self.add(ExprKind::Call(pointer, values.into()), result.unqualified(), span)
    }

    fn wrong_argument_count(
        &mut self,
        function: Option<ObjectId>,
        wanted: usize,
        variadic: bool,
        arguments: &[ExprId],
        span: Span,
    ) -> ExprId {
        let (how, least) =
            (if arguments.len() < wanted { "few" } else { "many" }, if variadic { "at least " } else { "" });
        let message =
            format!("too {how} arguments to function call, expected {least}{wanted}, have {}", arguments.len());
        let mut diagnostic = Diagnostic::error(arguments.get(wanted).map_or(span, |&extra| self.span(extra)), message);
        if let Some(object) = function.map(|id| &self.objects[id]).filter(|object| !object.span.is_none()) {
            diagnostic = diagnostic.note(object.span, format!("'{}' declared here", object.name));
        }
        self.emit(diagnostic);
        self.invalid(span)
    }

    fn argument(&mut self, argument: ExprId, param: Option<Ty>, index: usize) -> ExprId {
        let value = self.rvalue(argument);
        let ty = self.ty(value);
        if self.types.is_void(ty) {
            return self.fail(self.span(value), "an argument cannot have type 'void'");
        }
        let Some(param) = param else {
            let promoted = self.argument_type(ty, self.bit_width(value));
            self.report_double_promotion(value, promoted);
            return self.convert(value, promoted);
        };
        match self.transparent_choice(param, value) {
            Some(member) => self.union_holding(param, member, value),
            None => self.coerce(value, param, Purpose::Argument(index)),
        }
    }

    /// The member of a transparent union that takes this value.
    fn transparent_choice(&self, union: Ty, value: ExprId) -> Option<Ty> {
        self.types.transparent_member(union)?;
        let takes = |member: Ty| match (self.types.pointee(self.ty(value)), self.types.pointee(member)) {
            (_, Some(_)) if self.is_null_pointer(value) => true,
            (Some(source), Some(target)) => {
                self.pointer_problem(source.unqualified().with(target.qualifiers), target).is_none()
            }
            _ => self.types.compatible_unqualified(self.ty(value), member),
        };
        self.types.layout(union)?.fields.iter().map(|field| field.ty).find(|&member| takes(member))
    }

    /// Declares a function that is called without a declaration, as C89 allows.
    pub fn declare_implicitly(&mut self, name: Name, span: Span) {
        let text = self.text(name);
        if self.options.standard > Standard::C89 || self.asks_for(warning::IMPLICIT_FUNCTION) {
            let mut diagnostic = Diagnostic::warning(
                warning::IMPLICIT_FUNCTION,
                span,
                format!("implicit declaration of function '{text}'"),
            );
            if let Some(header) = builtin::header_declaring(&text) {
                diagnostic = diagnostic.help(format!("'{text}' is declared in <{header}>"));
            } else if !self.linked.contains_key(&name) && self.undeclared.len() < 20 {
                // Each search reads every declaration, so only the first few names get one.
                self.undeclared.push(name);
                let is_function =
                    |binding| matches!(binding, Binding::Object(id) if self.types.is_function(self.objects[id].ty));
                diagnostic = diagnostic.suggest(&text, self.scopes.visible(is_function).map(|name| self.text(name)));
            }
            self.emit(diagnostic);
        }
        let id = self.linked.get(&name).copied().unwrap_or_else(|| {
            let ty = self.types.function(Signature {
                result: Ty::INT,
                params: Vec::new(),
                variadic: false,
                prototyped: false,
            });
            let id = self.new_linked(name, ty, span, false);
            let object = &mut self.objects[id];
            (object.ty, object.is_implicit) = (object.library_type.unwrap_or(ty), true);
            id
        });
        self.scopes.bind(name, Binding::Object(id), span);
    }

    /// Whether the result of this call may not be thrown away, and if so the function's name.
    pub(super) fn must_use(&self, pointer: ExprId) -> Option<&str> {
        let object = &self.objects[self.callee(pointer)?];
        object.attributes.has(&Attribute::NoDiscard).then_some(&object.name)
    }
}
