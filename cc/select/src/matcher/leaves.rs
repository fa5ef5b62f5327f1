//! The ends of a match: constants, and the operands that values are bound to.

use zsim_ir::analysis::{known_bits, sign_bits};
use zsim_ir::{Kind, Leaf, Op, Value};
use zsim_isa::{Modifiers, OperandKind, mask, signed};

use super::{Binding, Goal, Search, Subject, View, extension_view};

impl Search<'_> {
    /// The bits that a node of `to` bits needs, to equal a number in this view.
    fn fitted(bits: u128, from: u32, view: View, to: u32) -> Option<u128> {
        let (fitted, fits) = match view {
            View::Low(low) => (signed(bits, low) as u128, true),
            View::Signed => (signed(bits, from) as u128, signed(signed(bits, from) as u128, to) == signed(bits, from)),
            View::Unsigned => (bits, bits <= mask(to)),
        };
        fits.then_some(fitted & mask(to))
    }

    pub(super) fn number(&mut self, goal: Goal, bits: u128, from: u32) {
        let ty = self.graph.ty(goal.node);
        let Some(wanted) =
            Self::fitted(bits, from, goal.view, ty.lane_bits()).filter(|_| ty.is_int() && !goal.opposite)
        else {
            return;
        };
        let compared = if let View::Low(low) = goal.view { low } else { ty.lane_bits() };
        match *self.graph.kind(goal.node) {
            Kind::Leaf(Leaf::Constant(own)) if (own.get() ^ wanted) & mask(compared) == 0 => self.solve(goal.next),
            Kind::Op(op @ (Op::SExt | Op::ZExt | Op::Trunc), [node, ..], _) => {
                let view = if compared <= self.width(node) { View::Low(compared) } else { extension_view(op) };
                self.solve(Some(&Goal {
                    node,
                    subject: Subject::Number(wanted & mask(compared), compared),
                    view,
                    ..goal
                }));
            }
            _ => {}
        }
    }

    pub(super) fn bind(&mut self, position: usize, goal: Goal) {
        let Some(operand) = self.form.operands.get(position) else { return };
        let width = self.width(goal.node);
        let binding = match (goal.subject, operand.kind) {
            (Subject::Number(bits, _), OperandKind::Number { limit }) => {
                (bits < limit.into()).then_some(Binding::Number(bits as i64))
            }
            (Subject::Number(bits, from), _) if self.graph.ty(goal.node).is_int() && width <= 64 && !goal.opposite => {
                Self::fitted(bits, from, goal.view, width).map(|bits| Binding::Number(signed(bits, width) as i64))
            }
            (Subject::Value(value), OperandKind::Register(spec)) if spec.modifiers.is_some() => {
                self.is_alike(goal.node, value).then(|| self.modified(value, goal.opposite))
            }
            (Subject::Value(value), OperandKind::Register(_) | OperandKind::Immediate { .. }) if !goal.opposite => {
                self.plain(goal, value)
            }
            _ => None,
        };
        let Some(binding) = binding else { return };
        let before = self.bindings[position];
        if before == Binding::Free || before == binding {
            self.bindings[position] = binding;
            self.solve(goal.next);
            self.bindings[position] = before;
        }
    }

    /// Takes changes of sign into the operand.
    fn modified(&self, mut value: Value, negate: bool) -> Binding {
        let mut modifiers = Modifiers { negate, absolute: false };
        for _ in 0..4 {
            match self.applied(value) {
                Some((Op::FNeg, [source, ..])) => {
                    (value, modifiers.negate) = (source, modifiers.negate ^ !modifiers.absolute)
                }
                Some((Op::FAbs, [source, ..])) => (value, modifiers.absolute) = (source, true),
                _ => break,
            }
        }
        Binding::Value { value, modifiers, signed: false }
    }

    fn plain(&self, goal: Goal, mut value: Value) -> Option<Binding> {
        let bound = |value, signed| Some(Binding::Value { value, modifiers: Modifiers::default(), signed });
        if !(self.across_widths && self.graph.ty(goal.node).is_int() && self.function.ty(value).is_int()) {
            return self.is_alike(goal.node, value).then(|| bound(value, false))?;
        }
        let wanted = self.width(goal.node);
        let bits = |value| self.function.ty(value).lane_bits();
        let mut view = goal.view;
        while bits(value) != wanted
            && let Some((source, narrower)) =
                self.unconverted(value, view).filter(|&(source, _)| bits(source) != bits(value))
        {
            (value, view) = (source, narrower);
        }
        let spare = bits(value).saturating_sub(wanted);
        match view {
            View::Signed if spare > 0 => {
                (sign_bits(self.function, self.model, value) > spare).then(|| bound(value, false))?
            }
            View::Unsigned if spare > 0 => {
                (known_bits(self.function, self.model, value).leading_zeros() >= spare).then(|| bound(value, false))?
            }
            _ => bound(value, view == View::Signed && bits(value) < wanted),
        }
    }
}
