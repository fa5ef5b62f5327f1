//! A variable that is changed and also used, with no sequence point between (C17 6.5p2).

use zsim_diag::Span;

use super::LOOK_DEPTH;
use crate::check::Checker;
use crate::tree::{ExprId, ExprKind, ObjectId};
use crate::warning;

/// Calls with more arguments than this are not checked, since every pair is.
const MOST_OPERANDS: usize = 16;

/// The variables that an operand names, each with whether it is changed.
type Uses = Vec<(ObjectId, bool)>;

impl Checker<'_> {
    /// Checks operands that may be evaluated in any order.
    pub fn report_unsequenced(&mut self, operands: &[ExprId], at: Span) {
        let has_effects = operands.iter().any(|&operand| self.exprs[operand].has_effects);
        if !has_effects || operands.len() > MOST_OPERANDS || !self.wants(warning::SEQUENCE_POINT) {
            return;
        }
        let mut earlier = Uses::new();
        for &operand in operands {
            let mut uses = Uses::new();
            self.find_uses(operand, LOOK_DEPTH, &mut uses);
            for &(variable, is_changed) in &uses {
                if earlier.iter().any(|&(other, was_changed)| other == variable && (is_changed || was_changed)) {
                    let message = format!("the order of the uses of '{}' is undefined", self.objects[variable].name);
                    return self.warn_user_evaluated(warning::SEQUENCE_POINT, at, message);
                }
            }
            earlier.append(&mut uses);
        }
    }

    /// Nothing is looked for under an operator that has a sequence point of its own.
    fn find_uses(&self, expr: ExprId, depth: u32, uses: &mut Uses) {
        let Some(below) = depth.checked_sub(1) else { return };
        match *self.kind(expr) {
            ExprKind::Object(id) if self.types.is_scalar(self.ty(expr)) => uses.push((id, false)),
            ExprKind::Assign { target, .. } | ExprKind::Update { target, .. } => match *self.kind(target) {
                ExprKind::Object(id) => uses.push((id, true)),
                _ => self.find_uses(target, below, uses),
            },
            ExprKind::AddressOf(place) if matches!(self.kind(place), ExprKind::Object(_)) => {}
            ExprKind::Call(..)
            | ExprKind::Intrinsic(..)
            | ExprKind::Logical { .. }
            | ExprKind::Conditional(..)
            | ExprKind::Comma(..)
            | ExprKind::Let(..)
            | ExprKind::CompoundLiteral(..) => {}
            ref kind => kind.for_each_operand(|operand| self.find_uses(operand, below, uses)),
        }
    }
}
