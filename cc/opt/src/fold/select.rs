//! Rules for `select`.

use zsim_ir::{Kind, Op, Type, Value};

use super::Folder;
use crate::support::values::{as_comparison, is_undefined};

impl Folder<'_> {
    pub(super) fn fold_select(&mut self, ty: Type, [condition, then, otherwise]: [Value; 3]) -> Option<Value> {
        if then == otherwise || is_undefined(self.function, otherwise) || is_undefined(self.function, condition) {
            return Some(then);
        }
        if is_undefined(self.function, then) {
            return Some(otherwise);
        }
        if let Some(truth) = self.constant(condition) {
            return Some(if truth != 0 { then } else { otherwise });
        }
        if let Some(inverse) = self.unary_of(condition, Op::Not) {
            return Some(self.select(inverse, otherwise, then));
        }
        let arm = |value, position: usize| match *self.function.kind(value) {
            Kind::Op(Op::Select, args, _) if args[0] == condition => args[position],
            _ => value,
        };
        let arms = (arm(then, 1), arm(otherwise, 2));
        if arms != (then, otherwise) {
            return Some(self.select(condition, arms.0, arms.1));
        }
        if !ty.is_int() {
            return None;
        }
        if let Some((op @ (Op::Eq | Op::Ne), left, right)) = as_comparison(self.function, condition)
            && ((left, right) == arms || (right, left) == arms)
        {
            return Some(if op == Op::Eq { otherwise } else { then });
        }
        match (self.constant(then), self.constant(otherwise)) {
            (Some(1), Some(0)) => Some(self.resize(condition, ty, Op::ZExt)),
            (Some(0), Some(1)) => {
                let inverse = self.unary(Op::Not, condition);
                Some(self.resize(inverse, ty, Op::ZExt))
            }
            _ => None,
        }
    }
}
