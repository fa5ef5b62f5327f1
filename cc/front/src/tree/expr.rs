//! Expressions.

use zsim_diag::Span;
use zsim_ir::{Bits, Op, Wrap};
use zsim_preprocess::TokenKind;

use super::{ExprId, Initializer, LabelId, ObjectId, Stmt};
use crate::types::{BitField, EnumId, Ty};

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
    /// The height of its tree: see `limits::EXPRESSION_DEPTH`.
    pub depth: u16,
    pub has_effects: bool,
    pub is_lvalue: bool,
    pub is_parenthesized: bool,
    pub written: Written,
}

/// How the program spelt an expression, where folding and conversions hide that. Only warnings read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Otherwise,
    Unary(TokenKind),
    Binary(TokenKind),
    Enumerator(EnumId),
    /// `sizeof` of this expression.
    SizeOf(ExprId),
}

/// A truth value has type `_Bool`. C's `int` result of a comparison is a `ZExt` of one.
#[derive(Debug)]
pub enum ExprKind {
    Error,
    /// An integer, a float, or a pointer that was an integer.
    Constant(Bits),
    Object(ObjectId),
    Deref(ExprId),
    /// A member of a record, or a part of a complex number. It is an lvalue if `base` is.
    Member {
        base: ExprId,
        offset: u32,
        bits: Option<BitField>,
    },
    /// A lane of a vector. It is an lvalue if the vector is.
    Lane(ExprId, u16),
    /// A compound literal with automatic storage.
    CompoundLiteral(ObjectId, Box<Initializer>),
    /// The value that an lvalue holds.
    Load(ExprId),
    /// The address of an lvalue, or of a temporary that holds any other operand.
    AddressOf(ExprId),
    /// The address of a label of this function.
    LabelAddress(ObjectId, LabelId),
    /// The same value under another C type, or none under `void`.
    Retype(ExprId),
    /// Arithmetic, a conversion or a splat.
    Unary(Op, ExprId, Wrap),
    /// A comparison of vectors gives lanes of 0 or -1.
    Binary(Op, ExprId, ExprId, Wrap),
    /// A pointer plus a number of bytes.
    PointerAdd(ExprId, ExprId),
    Logical {
        is_and: bool,
        left: ExprId,
        right: ExprId,
    },
    Conditional(ExprId, ExprId, ExprId),
    Comma(ExprId, ExprId),
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// An assignment whose value reads the target's old one as `Shared(target)`.
    Update {
        target: ExprId,
        value: ExprId,
        yields_old: bool,
    },
    /// Evaluates the first operand once, for the second to use as `Shared`.
    Let(ExprId, ExprId),
    Shared(ExprId),
    /// A complex number or a vector, from its parts.
    Parts(Box<[ExprId]>),
    /// The callee is a pointer. The arguments are converted or promoted.
    Call(ExprId, Box<[ExprId]>),
    Intrinsic(Intrinsic, Box<[ExprId]>),
    /// GNU C's `({ ... })`. A `Stmt::Yield` in it gives its value.
    Statements(Box<Stmt>),
}

/// What builtins need beyond the operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `(to, from, size)`, giving `to`.
    Copy {
        may_overlap: bool,
    },
    /// `(to, byte, size)`, giving `to`.
    Fill,
    /// `(size)`
    Alloca {
        align: u32,
    },
    /// The address of the function's variable arguments.
    VariadicArguments,
    /// `(list)`, an lvalue.
    NextArgument,
    /// `(value)`, which is likely to be non-zero or likely not to be.
    Expect(bool),
    /// `(vector or integer)`: its bytes in memory, under a type with another number of value bits.
    Reinterpret,
    /// `(long long)`: whether the optimiser finds it to be constant. Without the optimiser, it is not.
    IsConstant,
    StackPointer,
    Unreachable,
    /// Keeps memory accesses on their side of it.
    Barrier,
    /// `(value)`, which is evaluated as one atomic operation.
    Atomic {
        is_one_access: bool,
    },
    Host(u8),
    Halt,
    /// The operands that this form reads, then a pointer for each result after the first.
    Instruction(zsim_isa::FormId),
    /// A load or store in this form's addressing mode: the mode's operands, then the value if it is a store.
    Access(zsim_isa::FormId),
}

impl ExprKind {
    /// Visits each direct operand.
    pub fn for_each_operand(&self, mut visit: impl FnMut(ExprId)) {
        use ExprKind::*;
        match self {
            Error | Constant(_) | Object(_) | LabelAddress(..) | Shared(_) | Statements(_) => {}
            Deref(a) | Member { base: a, .. } | Lane(a, _) | Load(a) | AddressOf(a) | Retype(a) | Unary(_, a, _) => {
                visit(*a)
            }
            Binary(_, a, b, _)
            | PointerAdd(a, b)
            | Logical { left: a, right: b, .. }
            | Comma(a, b)
            | Assign { target: a, value: b }
            | Update { target: a, value: b, .. }
            | Let(a, b) => [*a, *b].into_iter().for_each(visit),
            Conditional(a, b, c) => [*a, *b, *c].into_iter().for_each(visit),
            Parts(operands) | Intrinsic(_, operands) => operands.iter().copied().for_each(visit),
            Call(callee, arguments) => arguments.iter().copied().chain([*callee]).for_each(visit),
            CompoundLiteral(_, initializer) => {
                initializer.steps.iter().filter_map(|step| step.operand()).for_each(visit)
            }
        }
    }

    /// The left operand, if it is of this same kind. Such chains are walked in a loop.
    pub fn chained<'a>(&self, kind_of: impl Fn(ExprId) -> &'a ExprKind) -> Option<ExprId> {
        match *self {
            ExprKind::Binary(_, left, ..) => matches!(kind_of(left), ExprKind::Binary(..)).then_some(left),
            ExprKind::Comma(left, _) => matches!(kind_of(left), ExprKind::Comma(..)).then_some(left),
            ExprKind::Logical { is_and, left, .. } => {
                matches!(*kind_of(left), ExprKind::Logical { is_and: inner, .. } if inner == is_and).then_some(left)
            }
            _ => None,
        }
    }
}

/// The types of the operands that an instruction writes, in order.
pub fn result_types(form: &zsim_isa::Form) -> Vec<zsim_ir::Type> {
    let Some(meaning) = form.computation() else { return Vec::new() };
    let written = |position| meaning.results.iter().find(|(place, _)| *place == zsim_isa::Place::Operand(position));
    (0..form.operands.len() as u8).filter_map(written).map(|&(_, node)| meaning.node(node).ty).collect()
}
