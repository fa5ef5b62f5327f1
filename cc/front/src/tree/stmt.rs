//! Statements. `break`, `continue` and `case` have all become labels.

use zsim_diag::Span;
use zsim_ir::AsmConstraint;
use zsim_isa::Register;

use super::{CleanupId, ExprId, Initializer, LabelId, ObjectId};

#[derive(Debug)]
pub enum Stmt {
    Empty,
    /// An empty statement with the attribute `fallthrough`.
    Fallthrough,
    Expression(ExprId),
    /// The value of the statement expression that it ends.
    Yield(ExprId),
    /// Statements that form a scope, and where it ends. The cleanups that they start run there.
    Block(Vec<Stmt>, Span),
    /// Statements that form no scope.
    Sequence(Vec<Stmt>),
    Declare(ObjectId, Option<Initializer>),
    /// Makes room for a variable-length array of this many bytes.
    Allocate(ObjectId, ExprId),
    /// From here to the end of the scope, every way out runs this cleanup.
    StartCleanup(CleanupId),
    /// Each condition of an `else if` chain with its statement, and the final `else`.
    If(Vec<(ExprId, Stmt)>, Option<Box<Stmt>>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    Goto(LabelId, Span),
    ComputedGoto(ExprId),
    Return(Option<ExprId>, Span),
    Assembly(Box<Assembly>),
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Option<ExprId>,
    /// False for `do`.
    pub tests_first: bool,
    pub body: Stmt,
    pub step: Option<ExprId>,
    pub next: LabelId,
    pub exit: LabelId,
    pub unroll: Option<Unrolling>,
    pub span: Span,
}

/// What `#pragma GCC unroll` asks of a loop.
#[derive(Clone, Debug)]
pub struct Unrolling {
    /// How many copies of the body each pass round the loop has.
    pub copies: u16,
    /// The labels of the body, which each copy has its own of.
    pub labels: Vec<LabelId>,
}

#[derive(Debug)]
pub struct Switch {
    pub value: ExprId,
    pub cases: Vec<Case>,
    pub default: Option<LabelId>,
    pub body: Stmt,
    pub exit: LabelId,
}

/// The values from `low` to `low + more`, as bits of the switch's type.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: u128,
    pub more: u128,
    pub label: LabelId,
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Where it is defined or, until then, first used.
    pub span: Span,
    pub is_defined: bool,
    pub is_used: bool,
    /// Its position among the labels of its function whose addresses are taken.
    pub address: Option<u32>,
    /// The innermost cleanup in whose scope it lies.
    pub cleanup: Option<CleanupId>,
}

/// Something to do on leaving a scope. Cleanups form a tree, as their scopes do.
#[derive(Clone, Copy, Debug)]
pub struct Cleanup {
    pub parent: Option<CleanupId>,
    pub action: CleanupAction,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum CleanupAction {
    /// Frees a variable-length array.
    RestoreStack,
    /// As `RestoreStack`, in a scope that also calls `alloca`, whose memory must outlive it.
    KeepStack,
    Call(ExprId),
    /// Does nothing. It marks a statement expression, which no jump may enter.
    Fence,
    /// Does nothing. It marks the scope of a variable with an initialiser, for `-Wjump-misses-init`.
    Initialized,
}

#[derive(Debug)]
pub struct Assembly {
    /// Cut at each mention of an operand. Each piece but the last comes with the operand that follows it.
    pub template: Vec<(String, Option<usize>)>,
    /// Outputs first.
    pub operands: Vec<AsmOperand>,
    pub clobbers: Vec<Register>,
    pub touches_memory: bool,
    pub volatile: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct AsmOperand {
    /// An lvalue if it is written or in memory.
    pub expr: ExprId,
    /// `Tied` counts the operands as written.
    pub constraint: AsmConstraint,
    pub is_read: bool,
    pub is_written: bool,
}
