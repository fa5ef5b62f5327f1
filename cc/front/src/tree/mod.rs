//! The typed tree: what the checker makes of a translation unit, and all that lowering reads.
//!
//! Every conversion in it is explicit and every operator is one of the IR's, so lowering knows none of C's
//! typing rules.

mod attribute;
mod expr;
mod image;
mod object;
mod stmt;

pub use attribute::{Attribute, Attributes, FormatStyle};
use cranelift_entity::PrimaryMap;
pub use expr::{Expr, ExprKind, Intrinsic, Written, result_types};
pub use image::{AddressTarget, Constant, Image};
pub use object::{Action, Body, Definition, Initializer, InitializerStep, Linkage, Object, Storage};
pub use stmt::{AsmOperand, Assembly, Case, Cleanup, CleanupAction, Label, Loop, Stmt, Switch, Unrolling};

use crate::entities;
use crate::types::Types;

entities!(ExprId, ObjectId, LabelId, CleanupId);

pub struct Unit {
    pub types: Types,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub objects: PrimaryMap<ObjectId, Object>,
    pub labels: PrimaryMap<LabelId, Label>,
    pub cleanups: PrimaryMap<CleanupId, Cleanup>,
    /// The functions and variables with linkage that the unit defines, in order.
    pub definitions: Vec<ObjectId>,
    /// File-scope `asm` text.
    pub assembly: Vec<String>,
    pub strict_aliasing: bool,
}

impl Unit {
    /// The position of a label among those whose addresses its function takes.
    pub fn label_index(&self, label: LabelId) -> u32 {
        self.labels[label].address.expect("the checker numbered it")
    }

    /// The bits of an expression that has been folded.
    pub fn constant(&self, expr: ExprId) -> Option<u128> {
        match self.exprs[expr].kind {
            ExprKind::Constant(bits) => Some(bits.get()),
            _ => None,
        }
    }
}
