//! `sizeof`, `_Alignof` and `typeof`, and the sizes of variable-length arrays.

use zsim_diag::Span;
use zsim_ir::Op;

use super::Checker;
use crate::tree::{ExprId, ExprKind, Object, Storage, Written};
use crate::types::{Length, Ty};
use crate::warning;

impl Checker<'_> {
    /// GNU C gives `void` and functions a size too.
    pub(super) fn has_size(&self, ty: Ty) -> bool {
        self.types.is_complete(ty) || self.types.is_void(ty) || self.types.is_function(ty)
    }

    pub(super) fn size_value(&mut self, ty: Ty) -> ExprId {
        let size_type = self.types.size_type();
        let (None, Some((element, length))) = (self.types.size(ty), self.types.as_array(ty)) else {
            return self.number(size_type, self.types.size(ty).unwrap_or(1).into());
        };
        let count = match length {
            Length::Variable(hidden) => {
                let variable = self.object(hidden, Span::NONE);
                self.load(variable)
            }
            Length::Fixed(count) => self.number(size_type, count.into()),
            Length::Unknown => self.number(size_type, 0),
        };
        let each = self.size_value(element);
        self.combine(Op::Mul, count, each)
    }

    pub fn size_of_type(&mut self, ty: Ty, span: Span) -> ExprId {
        if !self.has_size(ty) {
            return self.fail(span, format!("invalid application of 'sizeof' to incomplete type {}", self.quote(ty)));
        }
        self.report_sizeless(ty, span);
        let size = if self.types.is_error(ty) { self.invalid(span) } else { self.size_value(ty) };
        self.spanning(size, span)
    }

    pub fn size_of(&mut self, operand: ExprId, span: Span) -> ExprId {
        if let ExprKind::Member { bits: Some(_), .. } = self.kind(operand) {
            return self.fail(span, "invalid application of 'sizeof' to a bit-field");
        }
        if let (&ExprKind::Object(id), Some(function)) = (self.kind(operand), &self.function)
            && function.array_parameters.contains(&id)
        {
            let message =
                format!("'sizeof' on array parameter '{}' gives the size of a pointer", self.objects[id].name);
            self.warn(warning::SIZEOF_ARRAY_ARGUMENT, span, message);
        }
        let size = self.size_of_type(self.ty(operand), span);
        if self.types.is_variable_length(self.ty(operand)) {
            self.after(operand, size)
        } else {
            self.written_as(size, Written::SizeOf(operand))
        }
    }

    pub fn align_of_type(&mut self, ty: Ty, span: Span) -> ExprId {
        if !self.has_size(self.types.innermost(ty)) {
            return self.fail(span, format!("invalid application of '_Alignof' to incomplete type {}", self.quote(ty)));
        }
        self.constant(self.types.size_type(), self.types.align(ty).into(), span)
    }

    /// GNU C's `__alignof__` of an expression, which counts the attributes of a variable or member.
    pub fn align_of(&mut self, operand: ExprId, span: Span) -> ExprId {
        let declared = match *self.kind(operand) {
            ExprKind::Object(id) => self.objects[id].attributes.alignment(),
            ExprKind::Member { base, offset, .. } => self.types.layout(self.ty(base)).and_then(|layout| {
                let ty = self.ty(operand).unqualified();
                Some(layout.fields.iter().find(|field| field.offset == offset && field.ty.unqualified() == ty)?.align)
            }),
            _ => None,
        };
        match declared {
            Some(align) => self.constant(self.types.size_type(), align.into(), span),
            None => self.align_of_type(self.ty(operand), span),
        }
    }

    pub fn type_of(&mut self, operand: ExprId) -> Ty {
        if self.types.is_variably_modified(self.ty(operand)) && self.exprs[operand].has_effects {
            self.pending_sizes.push(operand);
        }
        self.ty(operand)
    }

    /// `__builtin_offsetof`, given the member as it lies in an object at address 0.
    pub fn offset_of(&mut self, member: ExprId, span: Span) -> ExprId {
        let address = self.address_of(member, span);
        let offset = self.convert(address, self.types.size_type());
        self.spanning(offset, span)
    }

    /// An object of this type at address 0.
    pub fn origin(&mut self, ty: Ty, span: Span) -> ExprId {
        let pointer = self.types.pointer(ty);
        let null = self.constant(pointer, 0, span);
        self.dereference(null, span)
    }

    /// The length in an array declarator. `None` stands for `[*]`.
    pub fn array_length(&mut self, length: Option<ExprId>, span: Span) -> Length {
        let size_type = self.types.size_type();
        let Some(length) = length else {
            return Length::Variable(self.objects.push(Object::new("", size_type, span, Storage::Automatic)));
        };
        let value = self.rvalue(length);
        let is_variable = self.types.is_integer(self.ty(value)) && self.folded(value).is_none();
        if is_variable && !self.scopes.is_file_scope() {
            self.requires_c99_under(warning::VLA, span, "a variable length array");
            let hidden = self.objects.push(Object::new("", size_type, span, Storage::Automatic));
            let (target, value) = (self.object(hidden, span), self.convert(value, size_type));
            let assignment = self.add(ExprKind::Assign { target, value }, size_type, span);
            self.pending_sizes.push(assignment);
            return Length::Variable(hidden);
        }
        let count = self.integer_constant(value, "the length of an array at file scope").unwrap_or(1);
        if count == 0 {
            self.extension(span, "an array of length 0");
        }
        Length::Fixed(u32::try_from(count).unwrap_or_else(|_| {
            self.error(
                self.span(value),
                if count < 0 { "the length of an array is negative" } else { "array is too large" },
            );
            1
        }))
    }

    /// Marks the start of a type whose sizes `take_sizes` or `after_sizes` will collect.
    pub fn sizes_mark(&self) -> usize {
        self.pending_sizes.len()
    }

    pub fn take_sizes(&mut self, mark: usize) -> Vec<ExprId> {
        self.pending_sizes.split_off(mark.min(self.pending_sizes.len()))
    }

    /// `value`, once the array lengths in the type that it was made from are known.
    pub fn after_sizes(&mut self, mark: usize, value: ExprId) -> ExprId {
        self.take_sizes(mark).into_iter().rfold(value, |value, size| self.after(size, value))
    }
}
