//! gcc's `__atomic` and `__sync` builtins. They are volatile accesses and barriers, which
//! `lower/atomic.rs` shields from interrupt handlers.

use zsim_diag::Span;
use zsim_ir::Op;

use super::{Checker, Request};
use crate::check::node::Lets;
use crate::tree::{ExprId, ExprKind, Intrinsic};
use crate::types::{Qualifiers, Ty};

#[rustfmt::skip]
const FIXED: &[&str] = &[
    "__atomic_always_lock_free", "__atomic_clear", "__atomic_compare_exchange", "__atomic_compare_exchange_n",
    "__atomic_exchange", "__atomic_exchange_n", "__atomic_is_lock_free", "__atomic_load", "__atomic_load_n",
    "__atomic_signal_fence", "__atomic_store", "__atomic_store_n", "__atomic_test_and_set", "__atomic_thread_fence",
    "__sync_bool_compare_and_swap", "__sync_lock_release", "__sync_lock_test_and_set", "__sync_synchronize",
    "__sync_val_compare_and_swap",
];

/// For a builtin that applies an operation: its word, and whether it gives the old value.
fn operation(name: &str) -> Option<(&str, bool)> {
    let (rest, before, after) = match name.strip_prefix("__atomic_") {
        Some(rest) => (rest, "fetch_", "_fetch"),
        None => (name.strip_prefix("__sync_")?, "fetch_and_", "_and_fetch"),
    };
    let found = rest.strip_prefix(before).map(|word| (word, true)).or_else(|| Some((rest.strip_suffix(after)?, false)));
    found.filter(|(word, _)| ["add", "sub", "and", "or", "xor", "nand"].contains(word))
}

pub fn has(name: &str) -> bool {
    FIXED.contains(&name) || operation(name).is_some()
}

impl Checker<'_> {
    pub(super) fn atomic_builtin(&mut self, request: &Request) -> Option<ExprId> {
        let Request { name, span, .. } = *request;
        match name {
            "__atomic_always_lock_free" | "__atomic_is_lock_free" => return Some(self.number(Ty::BOOL, 1)),
            "__atomic_signal_fence" | "__atomic_thread_fence" | "__sync_synchronize" => {
                return Some(self.intrinsic(Intrinsic::Barrier, &[], Ty::VOID, span));
            }
            _ => {}
        }
        let mut lets = Lets::default();
        let values: Vec<ExprId> = request.values.iter().map(|&value| self.share(&mut lets, value)).collect();
        let (&pointer, rest) = values.split_first()?;
        let mut ty = self.types.pointee(self.ty(pointer))?;
        if matches!(name, "__atomic_test_and_set" | "__atomic_clear") {
            ty = Ty::UNSIGNED_CHAR.with(ty.qualifiers);
        }
        let target = self.add(ExprKind::Deref(pointer), ty.with(Qualifiers::VOLATILE), span);
        let mut own_lets = Lets::default();
        let result = self.atomic_access(&mut own_lets, name, target, rest, span)?;
        let mut result = self.bind(own_lets, result);
        if self.machine.interrupts.is_some() && self.failed(&[result]).is_none() {
            let only_moves = name.starts_with("__atomic_load") || name.starts_with("__atomic_store");
            let is_one_access = only_moves && self.types.fits_one_access(ty);
            result = self.intrinsic(Intrinsic::Atomic { is_one_access }, &[result], self.ty(result), span);
        }
        Some(self.bind(lets, result))
    }

    fn atomic_access(
        &mut self,
        lets: &mut Lets,
        name: &str,
        target: ExprId,
        rest: &[ExprId],
        span: Span,
    ) -> Option<ExprId> {
        let at = |this: &mut Self, pointer| this.dereference(pointer, span);
        let stored = |this: &mut Self, target, value| {
            let assignment = this.assign(target, value, span);
            this.convert(assignment, Ty::VOID)
        };
        let exchanged = |this: &mut Self, value| this.update(target, true, span, |this, _| this.rvalue(value));
        Some(match (name, rest) {
            ("__atomic_load_n", [_]) => self.rvalue(target),
            ("__atomic_load", &[result, _]) => {
                let result = at(self, result);
                stored(self, result, target)
            }
            ("__atomic_store_n", &[value, _]) => stored(self, target, value),
            ("__atomic_store", &[source, _]) => {
                let value = at(self, source);
                stored(self, target, value)
            }
            ("__atomic_clear", [_]) | ("__sync_lock_release", _) => {
                let zero = self.number(Ty::INT, 0);
                stored(self, target, zero)
            }
            ("__atomic_exchange_n", &[value, _]) | ("__sync_lock_test_and_set", &[value, ..]) => exchanged(self, value),
            ("__atomic_exchange", &[source, result, _]) => {
                let (value, result) = (at(self, source), at(self, result));
                let old = exchanged(self, value);
                stored(self, result, old)
            }
            ("__atomic_test_and_set", [_]) => {
                let one = self.number(Ty::INT, 1);
                let old = exchanged(self, one);
                self.convert(old, Ty::BOOL)
            }
            ("__atomic_compare_exchange" | "__atomic_compare_exchange_n", &[expected, desired, _, _, _]) => {
                let (expected, desired) =
                    (at(self, expected), if name.ends_with('n') { desired } else { at(self, desired) });
                let matches = self.holds_bytes_of(target, expected)?;
                let matches = self.share(lets, matches);
                let (replace, report) = (stored(self, target, desired), stored(self, expected, target));
                let effect = self.choose(matches, replace, report);
                self.after(effect, matches)
            }
            ("__sync_bool_compare_and_swap" | "__sync_val_compare_and_swap", &[expected, desired, ..]) => {
                let old = Some(self.rvalue(target)).filter(|&old| self.is_word_like(self.ty(old)))?;
                let (old, expected) = (self.share(lets, old), self.parameter(expected, self.ty(old), 1)?);
                let matches = self.combine(Op::Eq, old, expected);
                let (replace, keep) = (stored(self, target, desired), self.nothing());
                let effect = self.choose(matches, replace, keep);
                self.after(effect, if name.contains("bool") { matches } else { old })
            }
            (_, &[operand, ..]) if self.is_word_like(self.ty(target)) && self.is_word_like(self.ty(operand)) => {
                let (word, yields_old) = operation(name)?;
                self.update(target, yields_old, span, |this, old| this.atomic_operation(word, old, operand))
            }
            _ => return None,
        })
    }

    fn is_word_like(&self, ty: Ty) -> bool {
        self.types.is_integer(ty) || self.types.is_pointer(ty)
    }

    /// As in gcc, a pointer moves by bytes, and nothing overflows.
    fn atomic_operation(&mut self, word: &str, old: ExprId, operand: ExprId) -> ExprId {
        let ty = self.ty(old);
        let integer = if self.types.is_pointer(ty) { self.types.size_type() } else { self.types.promoted(ty, None) };
        let (left, right) = (self.convert(old, integer), self.convert(operand, integer));
        let op = match word {
            "add" => Op::Add,
            "sub" => Op::Sub,
            "or" => Op::Or,
            "xor" => Op::Xor,
            _ => Op::And,
        };
        let result = self.combine(op, left, right);
        let result = if word == "nand" { self.apply(Op::Not, result, integer) } else { result };
        self.convert(result, ty)
    }

    /// Whether two lvalues of one type have the same representation.
    fn holds_bytes_of(&mut self, left: ExprId, right: ExprId) -> Option<ExprId> {
        let (ty, span) = (self.ty(left), self.span(left));
        if !self.types.is_complete(ty)
            || !self.types.compatible_unqualified(ty, self.ty(right))
            || self.failed(&[right]).is_some()
        {
            return None;
        }
        if self.is_word_like(ty) {
            let (left, right) = (self.rvalue(left), self.rvalue(right));
            return Some(self.combine(Op::Eq, left, right));
        }
        let operands = [self.address(left, Ty::VOID), self.address(right, Ty::VOID), self.size_value(ty)];
        let order = self.call_library("memcmp", &operands, span)?;
        Some(self.combine_number(Op::Eq, order, 0))
    }
}
