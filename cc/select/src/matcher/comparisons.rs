//! The many spellings of one comparison: swapped, inverted, or with the neighbouring constant.

use zsim_ir::{Kind, Op, Type, Value};
use zsim_isa::{Shape, mask};

use super::{Goal, Search, Subject, View, extension_view};

impl Search<'_> {
    pub(super) fn comparison(&mut self, goal: Goal, op: Op, nodes: [Value; 3], found: Op, values: [Value; 3]) {
        let found = if goal.opposite { found.inverted() } else { found.is_compare().then_some(found) };
        let Some(found) = found else { return };
        let is_integer = |ty: Type| self.across_widths && ty.is_int();
        let view = match op {
            _ if is_integer(self.graph.ty(nodes[0])) && is_integer(self.function.ty(values[0])) => extension_view(op),
            _ if self.is_alike(nodes[0], values[0]) => View::Low(self.width(nodes[0])),
            _ => return,
        };
        for (found, subjects) in self.spellings(found, values) {
            self.compared(op, nodes, found, subjects, view, goal.next);
        }
    }

    /// A comparison of two values, as it is and with the neighbouring constant.
    fn spellings(&self, op: Op, values: [Value; 3]) -> impl Iterator<Item = (Op, [Subject; 2])> + use<> {
        let (left, right) = (self.subject(values[0]), self.subject(values[1]));
        let moved = match right {
            Subject::Number(bits, width) => {
                moved_by_one(op, bits, width).map(|(op, bits)| (op, [left, Subject::Number(bits, width)]))
            }
            Subject::Value(_) => None,
        };
        [(op, [left, right])].into_iter().chain(moved)
    }

    fn compared(
        &mut self,
        op: Op,
        nodes: [Value; 3],
        found: Op,
        [left, right]: [Subject; 2],
        view: View,
        next: Option<&Goal>,
    ) {
        for (found, subjects) in [(Some(found), [left, right]), (found.swapped(), [right, left])] {
            if found == Some(op) {
                let second = Goal { node: nodes[1], subject: subjects[1], view, opposite: false, next };
                self.solve(Some(&Goal { node: nodes[0], subject: subjects[0], next: Some(&second), ..second }));
            }
        }
    }

    /// A select between the very values that it compares gives the same whether or not the order includes equality.
    pub(super) fn extremum(&mut self, condition: Goal, [truth, then, otherwise]: [Value; 3]) {
        let (&Kind::Op(op, nodes, _), Some((found, values))) = (self.graph.kind(condition.node), self.applied(truth))
        else {
            return;
        };
        let found = if condition.opposite { found.inverted() } else { Some(found) };
        let Some(found) = found.filter(|found| found.shape() == Shape::IntCompare && self.across_widths) else {
            return;
        };
        let arms = [self.subject(then), self.subject(otherwise)];
        for (found, subjects) in self.spellings(found, values) {
            if let Some((other, _)) = with_other_strictness(found)
                && (subjects == arms || subjects == [arms[1], arms[0]])
                && self.function.ty(then).is_int()
                && self.graph.ty(nodes[0]).is_int()
            {
                self.compared(op, nodes, other, subjects, extension_view(op), condition.next);
            }
        }
    }
}

/// An order with equality for one without, or the reverse, and the step that a constant takes to make up for it.
fn with_other_strictness(op: Op) -> Option<(Op, i128)> {
    const PAIRS: [(Op, Op); 4] = [(Op::SLt, Op::SLe), (Op::SGe, Op::SGt), (Op::ULt, Op::ULe), (Op::UGe, Op::UGt)];
    PAIRS.into_iter().flat_map(|(a, b)| [(a, b, -1), (b, a, 1)]).find(|it| it.0 == op).map(|it| (it.1, it.2))
}

/// The same comparison with a constant, spelled with the neighbouring constant: `x < 5` as `x <= 4`.
pub fn moved_by_one(op: Op, bits: u128, width: u32) -> Option<(Op, u128)> {
    let (other, step) = with_other_strictness(op)?;
    let least = if extension_view(op) == View::Signed { 1 << (width - 1) } else { 0 };
    let moved = bits.wrapping_add_signed(step) & mask(width);
    (if step < 0 { bits } else { moved } != least).then_some((other, moved))
}
