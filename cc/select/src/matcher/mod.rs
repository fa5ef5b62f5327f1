//! Finds every way in which a meaning equals a value of the IR, by a backtracking search.
//!
//! It knows that operands commute, that comparisons can be swapped, inverted and moved by one, and that float
//! sources take sign modifiers. Before legalising it also matches across widths: C computes a 48-bit product
//! in 64 bits, so each goal says in what `View` the two sides must agree.

mod clamp;
mod comparisons;
mod leaves;
mod ranges;

use smallvec::SmallVec;
use zsim_ir::analysis::{known_bits, sign_bits};
use zsim_ir::{DataModel, Function, Kind, Leaf, Op, Value};
use zsim_isa::{Form, Modifiers, Shape, mask};

use self::clamp::Clamp;
pub use self::comparisons::moved_by_one;
use self::ranges::Range;
use crate::target::Target;
use crate::target::meanings::operands;

/// How many goals one search may try. Commuting makes the search exponential in the size of a meaning.
const STEPS: u32 = 4096;

/// The most values that are followed through phis.
const MOST_SOURCES: usize = 32;

/// In what sense two integers, perhaps of different widths, are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// This many low bits, which both have.
    Low(u32),
    Signed,
    Unsigned,
}

/// What an operand of a form stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binding {
    Free,
    /// A constant, sign-extended from the operand's width.
    Number(i64),
    Value {
        value: Value,
        modifiers: Modifiers,
        extension: Extension,
    },
}

/// What an operand needs in the bits above a narrower value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extension {
    Any,
    Sign,
    Zeros,
}

pub type Bindings = SmallVec<[Binding; 4]>;

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Value(Value),
    /// A scalar integer of this width, which need not be in the function.
    Number(u128, u32),
}

/// A node of the meaning that must equal a subject, and the goals that remain after it.
#[derive(Clone, Copy)]
struct Goal<'g> {
    node: Value,
    subject: Subject,
    view: View,
    /// The node must be the opposite: the inverse of a comparison, or the negation of a float.
    opposite: bool,
    next: Option<&'g Goal<'g>>,
}

pub struct Search<'a> {
    graph: &'a Function,
    model: DataModel,
    form: &'a Form,
    function: &'a Function,
    /// Whether the types of the two sides may differ.
    across_widths: bool,
    pub bindings: Bindings,
    steps: u32,
    found: &'a mut dyn FnMut(&[Binding]),
}

impl<'a> Search<'a> {
    /// `found` is given each match.
    pub fn new(
        target: &'a Target,
        form: &'a Form,
        function: &'a Function,
        across_widths: bool,
        found: &'a mut dyn FnMut(&[Binding]),
    ) -> Search<'a> {
        let bindings = SmallVec::from_elem(Binding::Free, form.operands.len());
        Search {
            graph: &target.graph,
            model: target.machine.model,
            form,
            function,
            across_widths,
            bindings,
            steps: STEPS,
            found,
        }
    }

    pub fn run(&mut self, root: Value, value: Value, view: View, opposite: bool) {
        self.solve(Some(&Goal { node: root, subject: Subject::Value(value), view, opposite, next: None }));
    }

    fn subject(&self, value: Value) -> Subject {
        let ty = self.model.erase_pointers(self.function.ty(value));
        match self.function.as_constant(value) {
            Some(bits) if ty.is_int() => Subject::Number(bits, ty.lane_bits()),
            _ => Subject::Value(value),
        }
    }

    fn width(&self, node: Value) -> u32 {
        self.graph.ty(node).lane_bits()
    }

    fn goal<'g>(&self, node: Value, value: Value, view: View, next: Option<&'g Goal<'g>>) -> Goal<'g> {
        Goal { node, subject: self.subject(value), view, opposite: false, next }
    }

    /// A goal that holds in every bit of the node.
    fn whole<'g>(&self, node: Value, value: Value, next: Option<&'g Goal<'g>>) -> Goal<'g> {
        self.goal(node, value, View::Low(self.width(node)), next)
    }

    fn solve(&mut self, goal: Option<&Goal>) {
        let Some(&goal) = goal else { return (self.found)(&self.bindings) };
        if self.steps == 0 {
            return;
        }
        self.steps -= 1;
        match (self.graph.kind(goal.node), goal.subject) {
            (&Kind::Leaf(Leaf::Param(position)), _) => self.bind(position as usize, goal),
            (_, Subject::Number(bits, width)) => self.number(goal, bits, width),
            (&Kind::Leaf(Leaf::Constant(bits)), Subject::Value(value))
                if !goal.opposite
                    && self.function.as_constant(value) == Some(bits.get())
                    && self.is_alike(goal.node, value) =>
            {
                self.solve(goal.next)
            }
            (&Kind::Op(op, args, _), Subject::Value(value)) => {
                if self.across_widths && self.graph.ty(goal.node).is_int() && self.function.ty(value).is_int() {
                    self.resized(goal, op, args, value);
                } else if self.is_alike(goal.node, value) {
                    self.operation(Goal { view: View::Low(self.width(goal.node)), ..goal }, op, args, value);
                }
            }
            _ => {}
        }
    }

    /// Whether the types agree. Spare lanes do no harm.
    fn is_alike(&self, node: Value, value: Value) -> bool {
        let (wanted, ty) = (self.graph.ty(node), self.model.erase_pointers(self.function.ty(value)));
        wanted == ty || (wanted.lane == ty.lane && ty.is_vector() && wanted.lanes > ty.lanes)
    }

    fn applied(&self, value: Value) -> Option<(Op, [Value; 3])> {
        match *self.function.kind(value) {
            Kind::Op(op, args, _) => Some((op, args)),
            Kind::PtrAdd(pointer, offset) if !self.across_widths => Some((Op::Add, [pointer, offset, offset])),
            _ => None,
        }
    }

    fn unconverted(&self, value: Value, view: View) -> Option<(Value, View)> {
        unconverted(self.function, value, view)
    }

    /// Matches integers whose widths may differ.
    fn resized(&mut self, mut goal: Goal, op: Op, args: [Value; 3], value: Value) {
        let (own, other) = (self.width(goal.node), self.function.ty(value).lane_bits());
        if !matches!(goal.view, View::Low(_)) && self.agree_in_low_bits(goal, value) {
            goal.view = View::Low(own.min(other));
        }
        if !goal.opposite {
            if let Some((node, view)) = unconverted(self.graph, goal.node, goal.view) {
                return self.solve(Some(&Goal { node, view, ..goal }));
            }
            if let Some((source, view)) = self.unconverted(value, goal.view) {
                return self.solve(Some(&self.goal(goal.node, source, view, goal.next)));
            }
            if op == Op::Select {
                self.saturation(goal, value);
            }
        }
        self.operation(goal, op, args, value);
    }

    /// Matches a select with another that saturates to the same bounds, whatever their conditions and arms.
    fn saturation(&mut self, goal: Goal, value: Value) {
        let bits = self.function.ty(value).lane_bits();
        let (found, sum) = match clamp::recognise(self.function, value) {
            Some(found) => (found, None),
            None => {
                let Some(sum) = clamp::saturated_sum(self.function, value) else { return };
                let Range { low, high } = Range::all(bits);
                (Clamp { value: sum, low, high }, self.applied(sum))
            }
        };
        let is_alike = |wanted: &Clamp| (wanted.low, wanted.high) == (found.low, found.high);
        let Some(wanted) = clamp::recognise(self.graph, goal.node).filter(is_alike) else { return };
        if !found.is_exact_in(goal.view, self.width(goal.node).min(bits)) {
            return;
        }
        let Some((op, values)) = sum else {
            return self.solve(Some(&self.goal(wanted.value, found.value, View::Signed, goal.next)));
        };
        // The meaning must have the true sum, which takes one more bit than the operands.
        match operands(self.graph, wanted.value, op).filter(|_| self.width(wanted.value) > bits) {
            Some(nodes) if op == Op::Add => self.either_order(nodes, values, [false; 2], View::Signed, goal.next),
            Some(nodes) => self.in_order(&nodes[..2], &values, View::Signed, goal.next),
            None => {}
        }
    }

    /// Whether the wider side is known to fit the narrower, so that the two are equal if their low bits are.
    fn agree_in_low_bits(&self, goal: Goal, value: Value) -> bool {
        let (own, other) = (self.width(goal.node), self.function.ty(value).lane_bits());
        let (function, wider) = if own > other { (self.graph, goal.node) } else { (self.function, value) };
        let spare = own.abs_diff(other);
        spare == 0
            || match goal.view {
                View::Signed => sign_bits(function, self.model, wider) > spare,
                _ => known_bits(function, self.model, wider).leading_zeros() >= spare,
            }
    }

    /// Matches a node with a value that applies the same operation, or one that can be rewritten as it.
    fn operation(&mut self, goal: Goal, op: Op, nodes: [Value; 3], value: Value) {
        let Some((found, values)) = self.applied(value) else { return };
        let (own, other) = (self.width(goal.node), self.model.bits(self.function.ty(value)));
        let (view, next) = (goal.view, goal.next);
        let is_low = matches!(view, View::Low(_));
        match op {
            _ if op.is_compare() => self.comparison(goal, op, nodes, found, values),
            Op::FMul if found == op => self.either_order(nodes, values, [goal.opposite, false], view, next),
            _ if goal.opposite => {}
            Op::FAdd if matches!(found, Op::FAdd | Op::FSub) => {
                self.summands(goal, nodes, values, found == Op::FSub);
                // A form without modifiers reads the negation's own register.
                if found == op {
                    self.either_order(nodes, values, [false; 2], view, next);
                }
            }
            Op::Sub if found == Op::Add && is_low => {
                if let Subject::Number(bits, width) = self.subject(values[1]) {
                    let subject = Subject::Number(bits.wrapping_neg() & mask(width), width);
                    let second = Goal { node: nodes[1], subject, view, opposite: false, next };
                    self.solve(Some(&self.goal(nodes[0], values[0], view, Some(&second))));
                }
            }
            Op::SRem | Op::URem if found == Op::Sub && own == other => {
                let division = if op == Op::SRem { Op::SDiv } else { Op::UDiv };
                if let Some(divisor) = self.divisor_of_remainder(division, values[0], values[1]) {
                    self.each_whole(&nodes[..2], &[values[0], divisor], op.shape(), next);
                }
            }
            Op::LShr | Op::AShr if matches!(found, Op::LShr | Op::AShr) && self.across_widths => {
                let count = self.count(nodes[1], values[1], next);
                let constant = self.function.as_constant(values[1]).filter(|&count| count < own.min(other).into());
                let shifted = match (view, constant) {
                    (View::Low(low), Some(count)) if low + count as u32 <= own.min(other) => {
                        View::Low(low + count as u32)
                    }
                    _ if op != found || (constant.is_none() && own < other) => return,
                    _ if !is_low && view != extension_view(op) => return,
                    _ => extension_view(op),
                };
                self.solve(Some(&self.goal(nodes[0], values[0], shifted, Some(&count))));
            }
            _ if op != found => {}
            Op::Select => {
                for (opposite, [then, otherwise]) in [(false, [1, 2]), (true, [2, 1])] {
                    let last = self.goal(nodes[2], values[otherwise], view, next);
                    let middle = self.goal(nodes[1], values[then], view, Some(&last));
                    let condition = Goal { opposite, ..self.whole(nodes[0], values[0], Some(&middle)) };
                    self.solve(Some(&condition));
                    self.extremum(condition, values);
                }
            }
            Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor if is_low => {
                self.either_order(nodes, values, [false; 2], view, next)
            }
            Op::Add | Op::Mul if self.never_wraps(op, values, view, own.min(other)) => {
                self.either_order(nodes, values, [false; 2], view, next)
            }
            Op::Sub if self.never_wraps(op, values, view, own.min(other)) => {
                self.in_order(&nodes[..2], &values, view, next)
            }
            Op::Sub | Op::Neg | Op::Not if is_low => self.in_order(&nodes[..op.arity()], &values, view, next),
            Op::Shl
                if is_low && (own >= other || self.function.as_constant(values[1]).is_some_and(|n| n < own.into())) =>
            {
                let count = self.count(nodes[1], values[1], next);
                self.solve(Some(&self.goal(nodes[0], values[0], view, Some(&count))));
            }
            Op::SToF | Op::UToF if self.across_widths && self.graph.ty(nodes[0]).is_int() => {
                self.solve(Some(&self.goal(nodes[0], values[0], extension_view(op), next)))
            }
            _ if own != other => {}
            _ if op.commutes() && op.arity() == 2 => self.either_order(nodes, values, [false; 2], View::Low(own), next),
            _ => self.each_whole(&nodes[..op.arity()], &values, op.shape(), next),
        }
    }

    /// The goal for a shift's count. C converts the count of a wide shift in any way, and only its low bits are read.
    fn count<'g>(&self, node: Value, value: Value, next: Option<&'g Goal<'g>>) -> Goal<'g> {
        let (own, other) = (self.width(node), self.model.bits(self.function.ty(value)));
        let is_wide = self.across_widths && own >= other && other > self.model.word_bits;
        let is_variable = self.function.as_constant(value).is_none();
        let read = own.max(32).next_power_of_two().ilog2();
        self.goal(node, value, if is_wide && is_variable { View::Low(read) } else { View::Unsigned }, next)
    }

    /// Whether the operands are so small that the true result fits in `bits`. It is then the same at any greater width.
    fn never_wraps(&self, op: Op, values: [Value; 3], view: View, bits: u32) -> bool {
        let significant = |value: Value| {
            let width = self.function.ty(value).lane_bits();
            match view {
                View::Signed => Some(width + 1 - self.sign_bits_through_phis(value)),
                View::Unsigned if op != Op::Sub => {
                    Some(width - known_bits(self.function, self.model, value).leading_zeros())
                }
                _ => None,
            }
        };
        let (Some(left), Some(right)) = (significant(values[0]), significant(values[1])) else { return false };
        bits >= if op == Op::Mul { left + right } else { left.max(right) + 1 }
    }

    /// A filter's delay line passes its samples through several phis, which is deeper than `sign_bits` looks.
    fn sign_bits_through_phis(&self, value: Value) -> u32 {
        let mut sources = SmallVec::<[Value; MOST_SOURCES]>::from_slice(&[value]);
        let (mut next, mut least) = (0, u32::MAX);
        while let Some(&source) = sources.get(next) {
            next += 1;
            match self.function.kind(source) {
                Kind::Phi(entries) if sources.len() + entries.len() <= MOST_SOURCES => {
                    for &(_, entry) in entries {
                        if !sources.contains(&entry) {
                            sources.push(entry);
                        }
                    }
                }
                _ => least = least.min(sign_bits(self.function, self.model, source)),
            }
        }
        least.min(self.function.ty(value).lane_bits())
    }

    /// `b`, if the product is `a / b * b`: the optimiser shares a division by subtracting that from `a`.
    fn divisor_of_remainder(&self, division: Op, dividend: Value, product: Value) -> Option<Value> {
        let [left, right, _] = operands(self.function, product, Op::Mul)?;
        let divides = |&(quotient, divisor): &(Value, Value)| {
            operands(self.function, quotient, division).is_some_and(|args| args[..2] == [dividend, divisor])
        };
        [(left, right), (right, left)].into_iter().find(divides).map(|factors| factors.1)
    }

    /// A sum gives one NaN whatever the signs, so the negation of a product can pass to one of its factors.
    fn summands(&mut self, goal: Goal, nodes: [Value; 3], mut values: [Value; 3], subtracts: bool) {
        let mut opposite = [false, subtracts];
        for (value, opposite) in values.iter_mut().zip(&mut opposite) {
            if let Some((Op::FNeg, [product, ..])) = self.applied(*value)
                && matches!(self.applied(product), Some((Op::FMul, _)))
            {
                (*value, *opposite) = (product, !*opposite);
            }
        }
        self.either_order(nodes, values, opposite, goal.view, goal.next);
    }

    fn either_order(
        &mut self,
        nodes: [Value; 3],
        values: [Value; 3],
        opposite: [bool; 2],
        view: View,
        next: Option<&Goal>,
    ) {
        for [first, second] in [[0, 1], [1, 0]] {
            let right = Goal { opposite: opposite[second], ..self.goal(nodes[1], values[second], view, next) };
            self.solve(Some(&Goal {
                opposite: opposite[first],
                ..self.goal(nodes[0], values[first], view, Some(&right))
            }));
        }
    }

    fn in_order(&mut self, nodes: &[Value], values: &[Value], view: View, next: Option<&Goal>) {
        let Some((&node, rest)) = nodes.split_last() else { return self.solve(next) };
        self.in_order(rest, values, view, Some(&self.goal(node, values[rest.len()], view, next)));
    }

    /// Matches operands that must have exactly the types of their nodes, a lane number aside.
    fn each_whole(&mut self, nodes: &[Value], values: &[Value], shape: Shape, next: Option<&Goal>) {
        let Some((&node, rest)) = nodes.split_last() else { return self.solve(next) };
        let value = values[rest.len()];
        let is_lane = matches!((shape, rest.len()), (Shape::Extract, 1) | (Shape::Insert, 2));
        if is_lane && self.function.as_constant(value).is_some() {
            self.each_whole(rest, values, shape, Some(&self.goal(node, value, View::Unsigned, next)));
        } else if self.is_alike(node, value) {
            self.each_whole(rest, values, shape, Some(&self.whole(node, value, next)));
        }
    }
}

/// How many of a value's top bits are known to be alike, even if that is because it is a clamp.
pub fn clamped_sign_bits(function: &Function, model: DataModel, value: Value) -> u32 {
    let bits = function.ty(value).lane_bits();
    let of_bound = |bound: i128| (bound ^ bound >> 127).leading_zeros().saturating_sub(128 - bits);
    let of_clamp = clamp::recognise(function, value).map_or(1, |clamp| of_bound(clamp.low).min(of_bound(clamp.high)));
    of_clamp.max(sign_bits(function, model, value))
}

/// One operation for all those that a match takes for each other, at the root of a value without its changes of
/// width. A meaning whose root has a kin matches only values of the same kin.
pub fn kin(function: &Function, value: Value) -> Option<Op> {
    let Kind::Op(op, [first, ..], _) = *function.kind(value) else { return None };
    Some(match op {
        Op::Trunc | Op::SExt | Op::ZExt => return kin(function, first),
        _ if op.is_compare() => Op::Eq,
        Op::Sub | Op::SRem | Op::URem => Op::Add,
        Op::FSub => Op::FAdd,
        Op::AShr => Op::LShr,
        _ => op,
    })
}

/// How an operation reads its operands as numbers.
fn extension_view(op: Op) -> View {
    match op {
        Op::ZExt | Op::LShr | Op::UToF | Op::ULt | Op::ULe | Op::UGt | Op::UGe => View::Unsigned,
        _ => View::Signed,
    }
}

/// The source of a change of width, with a view of it that is enough for this view of the result.
fn unconverted(function: &Function, value: Value, view: View) -> Option<(Value, View)> {
    let Kind::Op(op @ (Op::Trunc | Op::SExt | Op::ZExt), [source, ..], _) = *function.kind(value) else { return None };
    match view {
        View::Low(low) if low <= function.ty(source).lane_bits() => Some((source, view)),
        View::Low(_) => Some((source, extension_view(op))),
        _ => (op != Op::Trunc && view == extension_view(op)).then_some((source, view)),
    }
}
