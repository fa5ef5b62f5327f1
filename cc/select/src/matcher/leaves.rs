//! The ends of a match: constants, and the operands that values are bound to.

use zsim_ir::analysis::{known_bits, sign_bits};
use zsim_ir::{Kind, Leaf, Op, Value};
use zsim_isa::{Modifiers, OperandKind, eval, mask, signed};

use super::{Binding, Extension, Goal, Search, Subject, View, extension_view};

/// The most values of a small number that are tried, which is enough for any shift.
const MOST_NUMBERS: u32 = 128;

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
            Kind::Op(..) => self.solve_for_number(goal, wanted & mask(compared), compared),
            _ => {}
        }
    }

    /// Matches a constant with a function of one small number, such as the `1 << n` of a rounding shift.
    fn solve_for_number(&mut self, goal: Goal, wanted: u128, compared: u32) {
        for (position, operand) in self.form.operands.iter().enumerate() {
            let OperandKind::Number { limit } = operand.kind else { continue };
            let before = self.bindings[position];
            for number in 0..limit.min(MOST_NUMBERS) {
                let binding = Binding::Number(number.into());
                let Some(bits) = self.evaluate(goal.node, position, number) else { break };
                if bits & mask(compared) == wanted && (before == Binding::Free || before == binding) {
                    self.bindings[position] = binding;
                    self.solve(goal.next);
                    self.bindings[position] = before;
                }
            }
        }
    }

    /// A node's value, if it depends on nothing but the operand at `position`, and that is `number`.
    fn evaluate(&self, node: Value, position: usize, number: u32) -> Option<u128> {
        match *self.graph.kind(node) {
            Kind::Leaf(Leaf::Param(read)) if read as usize == position => {
                Some(u128::from(number) & mask(self.width(node)))
            }
            Kind::Op(op, args, _) => {
                let mut inputs = [0; 3];
                for (input, &arg) in inputs.iter_mut().zip(&args[..op.arity()]) {
                    *input = self.evaluate(arg, position, number)?;
                }
                eval::apply(op, self.graph.ty(node), self.graph.ty(args[0]), inputs)
            }
            _ => self.graph.as_constant(node),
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
                if let Some(unextended) = self.before_extension(goal, value) {
                    self.try_binding(position, self.plain(goal, unextended), goal);
                }
                self.plain(goal, value)
            }
            _ => None,
        };
        self.try_binding(position, binding, goal);
    }

    /// Goes on with the search, unless an earlier read of the operand has bound it to something else.
    fn try_binding(&mut self, position: usize, binding: Option<Binding>, goal: Goal) {
        let Some(binding) = binding else { return };
        let before = self.bindings[position];
        let allows = |loose: Binding, strict: Binding| match strict {
            Binding::Value { value, modifiers, .. } => {
                loose == strict || loose == Binding::Value { value, modifiers, extension: Extension::Any }
            }
            _ => loose == strict,
        };
        if before == Binding::Free || allows(before, binding) {
            self.bindings[position] = binding;
        } else if !allows(binding, before) {
            return;
        }
        self.solve(goal.next);
        self.bindings[position] = before;
    }

    /// The value that has been cut and extended again to give this one, if the goal reads none of the bits that changed.
    /// Binding that saves the extension, and shows that two reads, such as those of two lanes, are of one value.
    fn before_extension(&self, goal: Goal, value: Value) -> Option<Value> {
        let (narrow, View::Low(_)) = self.unconverted(value, goal.view).filter(|_| self.across_widths)? else {
            return None;
        };
        let (source, View::Low(_)) = self.unconverted(narrow, goal.view)? else { return None };
        (self.function.ty(source) == self.function.ty(value)).then_some(source)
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
        Binding::Value { value, modifiers, extension: Extension::Any }
    }

    fn plain(&self, goal: Goal, mut value: Value) -> Option<Binding> {
        let bound = |value, extension| Some(Binding::Value { value, modifiers: Modifiers::default(), extension });
        if !(self.across_widths && self.graph.ty(goal.node).is_int() && self.function.ty(value).is_int()) {
            return self.is_alike(goal.node, value).then(|| bound(value, Extension::Any))?;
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
                (sign_bits(self.function, self.model, value) > spare).then(|| bound(value, Extension::Any))?
            }
            View::Unsigned if spare > 0 => (known_bits(self.function, self.model, value).leading_zeros() >= spare)
                .then(|| bound(value, Extension::Any))?,
            View::Signed if bits(value) < wanted => bound(value, Extension::Sign),
            View::Unsigned if bits(value) < wanted => bound(value, Extension::Zeros),
            _ => bound(value, Extension::Any),
        }
    }
}
