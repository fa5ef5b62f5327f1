//! Warnings about programs that are valid, but probably wrong or not portable. Nothing here changes the tree.
//!
//! gcc 12 is the reference. A check may be silent where gcc warns of something that provably cannot happen, but
//! must not warn where gcc is silent: builds that pass gcc's `-Werror` have to pass ours.

mod call;
mod cast;
mod comparison;
mod conversion;
mod declaration;
mod flow;
mod initializer;
mod operator;
mod pedantic;
mod range;
mod sequence;
mod suspicious;
mod unused;

pub use initializer::BraceList;
use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Sink, Span, Warning};

use super::Checker;
use crate::tree::{ExprId, ExprKind, Written};
use crate::types::{EnumId, RecordId, TypeKind};
use crate::warning;

/// How far below an operator any check looks, which keeps long chains of operators linear.
const LOOK_DEPTH: u32 = 8;

/// What the checker remembers only in order to warn.
#[derive(Default)]
pub struct Watch {
    /// The flags of the warnings that are on anywhere in the unit.
    wanted: FxHashSet<&'static str>,
    /// The enumeration of each enumerator, by the place of its declaration.
    pub enumerations: FxHashMap<Span, EnumId>,
    pub enumerator_values: FxHashSet<(EnumId, i128)>,
    /// The places of the typedefs in blocks that nothing has used yet.
    pub unused_typedefs: FxHashSet<Span>,
    /// The structures with the attribute `designated_init`.
    pub designated_only: FxHashSet<RecordId>,
}

impl Watch {
    pub fn new(sink: &Sink) -> Watch {
        let wanted = warning::catalogue().filter(|&warning| sink.wants(warning)).map(|warning| warning.flag);
        Watch { wanted: wanted.collect(), ..Watch::default() }
    }
}

impl Checker<'_> {
    /// Whether a warning is on anywhere in the unit. If not, the work of finding it is skipped.
    pub fn wants(&self, warning: Warning) -> bool {
        self.watch.wanted.contains(warning.flag)
    }

    /// Whether a flag turns on a warning that the edition in force would leave off.
    pub fn asks_for(&self, warning: Warning) -> bool {
        self.sink.wants(Warning::new(warning.flag, zsim_diag::Enabled::ByName).within(&["implicit", "all"]))
    }

    /// Whether the user wrote this where it stands, rather than a macro.
    pub fn is_written(&self, span: Span) -> bool {
        !self.sources.is_expanded(span)
    }

    /// Warns, unless the place is in one of the library's macros, which the user cannot change.
    pub fn warn_user(&mut self, warning: Warning, span: Span, message: impl Into<String>) {
        if self.wants(warning) && !self.sources.is_spelled_in_system_header(span) {
            self.warn(warning, span, message);
        }
    }

    /// The same, of something that matters only if the expression is evaluated.
    fn warn_user_evaluated(&mut self, warning: Warning, span: Span, message: impl Into<String>) {
        if self.unevaluated == 0 {
            self.warn_user(warning, span, message);
        }
    }

    /// How an operand is spelt, unless it has parentheses round it.
    fn bare(&self, operand: ExprId) -> Written {
        let expr = &self.exprs[operand];
        if expr.is_parenthesized { Written::Otherwise } else { expr.written }
    }

    /// The enumeration that is a value's type, or that it is an enumerator of.
    fn enumeration_of(&self, value: ExprId) -> Option<EnumId> {
        match (self.exprs[value].written, self.types.kind(self.ty(value))) {
            (Written::Enumerator(id), _) | (_, TypeKind::Enum(id)) => Some(id),
            _ => None,
        }
    }

    /// Whether two expressions without effects certainly have one value, because they are written alike.
    fn are_alike(&self, a: ExprId, b: ExprId) -> bool {
        !self.exprs[a].has_effects && !self.exprs[b].has_effects && self.are_alike_within(a, b, 2 * LOOK_DEPTH)
    }

    fn are_alike_within(&self, a: ExprId, b: ExprId, depth: u32) -> bool {
        use ExprKind::*;
        let alike = |a: &ExprId, b: &ExprId| depth > 0 && self.are_alike_within(*a, *b, depth - 1);
        let are_same_shape = match (self.kind(a), self.kind(b)) {
            (Constant(x), Constant(y)) => x == y,
            (Object(x), Object(y)) => x == y,
            (Deref(x), Deref(y)) | (Load(x), Load(y)) | (AddressOf(x), AddressOf(y)) | (Retype(x), Retype(y)) => {
                alike(x, y)
            }
            (Member { base: x, offset, bits }, Member { base: y, offset: other_offset, bits: other_bits }) => {
                offset == other_offset && bits == other_bits && alike(x, y)
            }
            (Unary(op, x, _), Unary(other, y, _)) => op == other && alike(x, y),
            (Binary(op, x, u, _), Binary(other, y, v, _)) => op == other && alike(x, y) && alike(u, v),
            (PointerAdd(x, u), PointerAdd(y, v)) => alike(x, y) && alike(u, v),
            (Logical { is_and, left: x, right: u }, Logical { is_and: other, left: y, right: v }) => {
                is_and == other && alike(x, y) && alike(u, v)
            }
            _ => false,
        };
        are_same_shape && self.types.compatible_unqualified(self.ty(a), self.ty(b))
    }
}
