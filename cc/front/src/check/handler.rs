//! The rules for interrupt handlers and naked functions.

use zsim_diag::{Diagnostic, Span};
use zsim_ir::AsmConstraint;

use super::{Argument, Checker};
use crate::tree::{Attribute, ObjectId, Stmt};
use crate::types::Ty;

/// Whether a statement needs no frame and no register of the compiler's choosing.
fn is_bare_assembly(statement: &Stmt) -> bool {
    match statement {
        Stmt::Empty => true,
        Stmt::Block(statements, _) | Stmt::Sequence(statements) => statements.iter().all(is_bare_assembly),
        Stmt::Assembly(assembly) => assembly.operands.iter().all(|it| it.constraint == AsmConstraint::Immediate),
        _ => false,
    }
}

impl Checker<'_> {
    /// The argument of the attribute `interrupt`.
    pub(super) fn interrupt_line(&mut self, arguments: &[Argument], span: Span) -> Option<u32> {
        let machine = &self.machine.name;
        let Some(interrupts) = self.machine.interrupts else {
            let error = Diagnostic::error(span, format!("machine '{machine}' has no interrupts"));
            self.emit(error.help("a machine file gives it some with the table [interrupts]"));
            return None;
        };
        let &[Argument::Expr(argument)] = arguments else {
            self.error(span, "attribute 'interrupt' takes the number of a line, as in 'interrupt(0)'");
            return None;
        };
        let number = self.integer_constant(argument, "an interrupt line")?;
        let line = u32::try_from(number).ok().filter(|&line| line < interrupts.lines);
        if line.is_none() {
            let last = interrupts.lines - 1;
            let message = format!("machine '{machine}' has no interrupt line {number}: its lines are 0 to {last}");
            self.error(self.span(argument), message);
        }
        line
    }

    pub(super) fn check_handler_type(&mut self, ty: Ty, span: Span) {
        let Some(signature) = self.types.signature(ty) else { return };
        if !self.types.is_void(signature.result) || !signature.params.is_empty() || signature.variadic {
            self.error(span, format!("an interrupt handler must have type 'void (void)', not {}", self.quote(ty)));
        }
    }

    /// At the end of a function's definition.
    pub(super) fn claim_interrupt_lines(&mut self, function: ObjectId) {
        let lines: Vec<_> = self.objects[function].attributes.interrupt_lines().collect();
        for (line, span) in lines {
            let first = *self.handlers.entry(line).or_insert(function);
            if first != function {
                let first = &self.objects[first];
                let error = Diagnostic::error(span, format!("interrupt line {line} has a second handler"));
                self.emit(error.note(first.span, format!("'{}' handles it already", first.name)));
            }
        }
    }

    pub(super) fn refuse_call_to_handler(&mut self, function: ObjectId, span: Span) {
        let callee = &self.objects[function];
        if callee.attributes.is_handler() {
            let error =
                Diagnostic::error(span, format!("'{}' handles an interrupt, so it cannot be called", callee.name));
            self.emit(error.help("move its work to a function that both can call"));
        }
    }

    pub(super) fn check_naked_body(&mut self, function: ObjectId, statements: &[Stmt]) {
        let object = &self.objects[function];
        if object.attributes.has(&Attribute::Naked) && !statements.iter().all(is_bare_assembly) {
            let message =
                format!("'{}' is naked, so it can hold only asm statements whose operands are constants", object.name);
            self.error(object.span, message);
        }
    }
}
