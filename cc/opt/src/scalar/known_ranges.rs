//! What is known of integers and pointers at each point, from their definitions and the branches taken.
//!
//! It follows a walk of the dominator tree in preorder: `enter` a block, `learn` each instruction, `leave`.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::{Block, Function, Kind, Leaf, Linkage, Op, Terminator, Type, Value, Wrap};
use zsim_isa::{eval, mask};

use super::interval::{Interval, limits};
use crate::context::Context;
use crate::support::blocks::sort_phis;
use crate::support::values::{Base, as_comparison, signed_constant, split_offset};

/// How many levels of a condition's operands it tells about.
const DEPTH: u32 = 4;

/// A set of the five ways in which two values can compare: equal, or each pairing of signed and unsigned order.
type Orders = u8;
const ANY_ORDER: Orders = 0b11111;

fn orders(op: Op) -> Orders {
    match op {
        Op::Eq => 0b00001,
        Op::SLt => 0b00110,
        Op::SGt => 0b11000,
        Op::ULt => 0b01010,
        Op::UGt => 0b10100,
        _ => op.inverted().map_or(ANY_ORDER, |inverse| ANY_ORDER & !orders(inverse)),
    }
}

enum Undo {
    Range(Value, Option<Interval>),
    Order((Value, Value), Orders),
}

pub struct Knowledge<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    ranges: SecondaryMap<Value, Option<Interval>>,
    orders: FxHashMap<(Value, Value), Orders>,
    undo: Vec<Undo>,
    /// The blocks that dominate the current one, each with the length of `undo` before it.
    scopes: Vec<(Block, usize)>,
    /// For a phi, what its forward edges have brought so far.
    arrived: SecondaryMap<Value, Option<Interval>>,
    /// The values of a switch that lead to each target but the default.
    cases: FxHashMap<(Block, Block), Interval>,
    /// While looking past an edge: the phis there, with their entries.
    arrivals: Vec<(Value, Value)>,
}

/// What is known of each of some values at the end of a block.
pub fn ranges_after(
    function: &mut Function,
    context: &Context,
    cfg: &Cfg,
    dominators: &Dominators,
    questions: &[(Block, Value)],
) -> Vec<Option<Interval>> {
    let mut answers = vec![None; questions.len()];
    if questions.is_empty() {
        return answers;
    }
    let mut asked_at: SecondaryMap<Block, Vec<usize>> = SecondaryMap::new();
    for (index, &(block, _)) in questions.iter().enumerate() {
        asked_at[block].push(index);
    }
    sort_phis(function);
    let mut knowledge = Knowledge::new(function, context, cfg, dominators);
    for &block in dominators.preorder() {
        knowledge.enter(block);
        for &value in &function.blocks[block].body {
            knowledge.learn(block, value);
        }
        for &index in &asked_at[block] {
            answers[index] = knowledge.current_range(questions[index].1, DEPTH);
        }
        knowledge.leave(block);
    }
    answers
}

impl<'a> Knowledge<'a> {
    pub fn new(function: &'a Function, context: &'a Context<'a>, cfg: &'a Cfg, dominators: &'a Dominators) -> Self {
        let mut cases: FxHashMap<(Block, Block), Interval> = FxHashMap::default();
        for (block, data) in &function.blocks {
            let Terminator::Switch { value, cases: values, targets } = &data.terminator else { continue };
            let width = context.model.bits(function.ty(*value));
            for (&bits, &target) in values.iter().zip(&targets[1..]) {
                if target != targets[0] && width <= Interval::MOST_BITS {
                    let case = Interval::constant(bits, width);
                    cases.entry((block, target)).and_modify(|range| *range = range.union(case)).or_insert(case);
                }
            }
        }
        let (ranges, arrived, orders) = (SecondaryMap::new(), SecondaryMap::new(), FxHashMap::default());
        let (undo, scopes, arrivals) = (Vec::new(), Vec::new(), Vec::new());
        Knowledge { function, context, cfg, dominators, ranges, orders, undo, scopes, arrived, cases, arrivals }
    }

    /// Nothing for a type that has no intervals.
    pub fn range(&self, value: Value) -> Option<Interval> {
        if let Some(range) = self.ranges[value] {
            return Some(range);
        }
        let ty = self.function.ty(value);
        let width = self.context.model.bits(ty);
        if !(ty.is_int() || ty.is_pointer()) || width > Interval::MOST_BITS {
            return None;
        }
        Some(match self.function.as_leaf(value) {
            Some(Leaf::Constant(bits)) => Interval::constant(bits.get(), width),
            Some(Leaf::Slot(_)) => self.not_null(),
            Some(Leaf::Symbol(symbol, 0)) if self.context.module.symbols[symbol].linkage != Linkage::Weak => {
                self.not_null()
            }
            _ => Interval::full(width),
        })
    }

    /// As `range`, but it also works the value out again from so many levels of its operands, of which the branches
    /// since its definition may have told more.
    fn current_range(&mut self, value: Value, depth: u32) -> Option<Interval> {
        let known = self.range(value)?;
        let (Some(depth), &Kind::Op(op, args, wrap)) = (depth.checked_sub(1), self.function.kind(value)) else {
            return Some(known);
        };
        for &operand in &args[..op.arity()] {
            self.current_range(operand, depth);
        }
        let range = self.of_operation(op, args, wrap, known.width()).map_or(known, |again| known.intersect(again));
        self.set(value, range);
        Some(range)
    }

    pub fn constant(&self, value: Value) -> Option<u128> {
        self.range(value)?.as_constant()
    }

    fn not_null(&self) -> Interval {
        let width = self.context.model.pointer_bits;
        Interval::between(1, mask(width) as i128, width)
    }

    fn set(&mut self, value: Value, range: Interval) {
        self.undo.push(Undo::Range(value, self.ranges[value].replace(range)));
    }

    fn roll_back(&mut self, length: usize) {
        for change in self.undo.drain(length..).rev() {
            match change {
                Undo::Range(value, old) => self.ranges[value] = old,
                Undo::Order(pair, old) => drop(self.orders.insert(pair, old)),
            }
        }
    }

    pub fn enter(&mut self, block: Block) {
        while let Some((_, length)) = self.scopes.pop_if(|scope| !self.dominators.dominates(scope.0, block)) {
            self.roll_back(length);
        }
        self.scopes.push((block, self.undo.len()));
        let mut entrances =
            self.cfg.predecessors(block).iter().filter(|&&from| !self.dominators.dominates(block, from));
        if let (Some(&from), None) = (entrances.next(), entrances.next()) {
            self.assume_edge(from, block);
        }
    }

    /// Tells the phis of the successors what they get from here.
    pub fn leave(&mut self, block: Block) {
        for &next in self.cfg.successors(block) {
            if self.function.phis(next).is_empty() || self.is_back_edge(block, next) {
                continue;
            }
            let length = self.undo.len();
            self.assume_edge(block, next);
            for &phi in self.function.phis(next) {
                if let Some(range) = self.entry(phi, block).and_then(|value| self.range(value)) {
                    self.arrived[phi] = Some(self.arrived[phi].map_or(range, |earlier| earlier.union(range)));
                }
            }
            self.roll_back(length);
        }
    }

    /// Asks a question as if the current block had just gone on through `next`, which no back edge enters.
    pub fn beyond<T>(&mut self, block: Block, next: Block, question: impl FnOnce(&Self) -> T) -> T {
        let length = self.undo.len();
        self.assume_edge(block, next);
        let phis = self.function.phis(next);
        for &phi in phis {
            let Some(value) = self.entry(phi, block) else { continue };
            self.arrivals.push((phi, value));
            if let Some(range) = self.range(value) {
                self.set(phi, range);
            }
        }
        for &value in &self.function.blocks[next].body[phis.len()..] {
            self.learn(next, value);
        }
        let answer = question(self);
        self.arrivals.clear();
        self.roll_back(length);
        answer
    }

    fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.cfg.position(from) >= self.cfg.position(to)
    }

    fn entry(&self, phi: Value, from: Block) -> Option<Value> {
        let Kind::Phi(entries) = self.function.kind(phi) else { return None };
        entries.binary_search_by_key(&from, |entry| entry.0).ok().map(|found| entries[found].1)
    }

    fn assume_edge(&mut self, from: Block, to: Block) {
        match self.function.blocks[from].terminator {
            Terminator::Branch { condition, targets, .. } if targets[0] != targets[1] => {
                self.refine(condition, Interval::constant((to == targets[0]).into(), 1), DEPTH);
            }
            Terminator::Switch { value, .. } => {
                if let Some(&range) = self.cases.get(&(from, to)) {
                    self.refine(value, range, DEPTH);
                }
            }
            _ => {}
        }
    }

    fn refine(&mut self, value: Value, range: Interval, depth: u32) {
        let Some(range) = self.range(value).map(|old| old.intersect(range)) else { return };
        if self.function.as_constant(value).is_some() {
            return;
        }
        self.set(value, range);
        let (Some(depth), &Kind::Op(op, [left, right, _], _)) = (depth.checked_sub(1), self.function.kind(value))
        else {
            return;
        };
        let truth = range.as_constant().filter(|_| range.width() == 1).map(|truth| truth != 0);
        match (op, truth) {
            (Op::And, Some(true)) | (Op::Or, Some(false)) => {
                [left, right].into_iter().for_each(|part| self.refine(part, range, depth))
            }
            (_, Some(truth)) if as_comparison(self.function, value).is_some() => {
                if let Some(op) = if truth { Some(op) } else { op.inverted() } {
                    self.assume_order(op, left, right, depth);
                }
            }
            (Op::Add, _) => {
                if let Some(addend) = signed_constant(self.function, right) {
                    let (low, high) = range.ends();
                    self.refine(left, Interval::between(low - addend, high - addend, range.width()), depth);
                }
            }
            (Op::ZExt | Op::SExt, _) => {
                let (low, high) = range.bounds(op == Op::SExt);
                self.refine(left, Interval::between(low, high, self.function.ty(left).lane_bits()), depth);
            }
            _ => {}
        }
    }

    fn assume_order(&mut self, op: Op, left: Value, right: Value, depth: u32) {
        for (op, this, other) in [(op, left, right), (op.swapped().unwrap_or(op), right, left)] {
            if let Some(allowed) = self.range(other).and_then(|range| range.satisfying(op)) {
                self.refine(this, allowed, depth);
            }
            if self.function.as_constant(right).is_none() {
                let known = self.orders.entry((this, other)).or_insert(ANY_ORDER);
                self.undo.push(Undo::Order((this, other), *known));
                *known &= orders(op);
            }
        }
    }

    pub fn learn(&mut self, block: Block, value: Value) {
        let range = match *self.function.kind(value) {
            Kind::Phi(ref entries) => self.of_phi(block, value, entries),
            Kind::Op(op, args, wrap) => {
                self.range(value).and_then(|full| self.of_operation(op, args, wrap, full.width()))
            }
            Kind::PtrAdd(pointer, _) => self.range(pointer).filter(|range| !range.contains(0)).map(|_| self.not_null()),
            Kind::Load { address, .. } | Kind::Store { address, .. } => {
                if let (Base::Value(base), 0..) = split_offset(self.function, self.context.model, address)
                    && !self.function.restrictions.keeps_null_checks
                    && self.function.ty(base) == Type::PTR
                    && self.range(base).is_some_and(|range| range.contains(0))
                {
                    self.refine(base, self.not_null(), 0);
                }
                None
            }
            _ => None,
        };
        if let Some(range) = range.filter(|&range| range != Interval::full(range.width())) {
            self.set(value, range);
        }
    }

    fn of_phi(&self, block: Block, phi: Value, entries: &[(Block, Value)]) -> Option<Interval> {
        let first = self.arrived[phi]?;
        let mut returning = entries.iter().filter(|entry| self.is_back_edge(entry.0, block));
        let ((low, high), (least, greatest)) = (first.bounds(true), limits(first.width(), true));
        returning.try_fold(first, |total, &(latch, value)| {
            let by_direction = match (self.moves(value, phi, 1, DEPTH), self.moves(value, phi, -1, DEPTH)) {
                (true, _) => Interval::between(low, greatest, first.width()),
                (_, true) => Interval::between(least, high, first.width()),
                _ => Interval::full(first.width()),
            };
            let by_test = self.tested_range(latch, block, value).unwrap_or(by_direction);
            Some(total.union(by_direction.intersect(by_test)))
        })
    }

    /// Whether `value` is `phi` moved, without overflow, only in the direction of `sign`.
    fn moves(&self, value: Value, phi: Value, sign: i128, depth: u32) -> bool {
        match *self.function.kind(value) {
            _ if value == phi => true,
            _ if depth == 0 => false,
            Kind::Op(Op::Add, [inner, step, _], Wrap::NoSignedWrap) => {
                signed_constant(self.function, step).is_some_and(|step| step.signum() == sign)
                    && self.moves(inner, phi, sign, depth - 1)
            }
            Kind::Phi(ref entries) => {
                entries.len() <= 3 && entries.iter().all(|entry| self.moves(entry.1, phi, sign, depth - 1))
            }
            _ => false,
        }
    }

    /// What the latch's own test, against a constant, says of a value that goes round.
    fn tested_range(&self, latch: Block, header: Block, value: Value) -> Option<Interval> {
        let Terminator::Branch { condition, targets, .. } = self.function.blocks[latch].terminator else { return None };
        let (op, left, right) = as_comparison(self.function, condition)?;
        let op = if targets[0] == header { op } else { op.inverted()? };
        self.function.as_constant(right).filter(|_| left == value && targets[0] != targets[1])?;
        self.range(right)?.satisfying(op)
    }

    fn compare(&self, op: Op, left: Value, right: Value) -> Option<bool> {
        let actual = |value| self.arrivals.iter().find(|arrival| arrival.0 == value).map_or(value, |arrival| arrival.1);
        let by_ranges = || self.range(left)?.compare(op, self.range(right)?);
        let possible = match (actual(left), actual(right)) {
            (first, second) if first == second => orders(Op::Eq),
            pair => self.orders.get(&pair).copied().unwrap_or(ANY_ORDER),
        };
        match possible & orders(op) {
            0 => Some(false),
            allowed if allowed == possible => Some(true),
            _ => by_ranges(),
        }
    }

    fn of_operation(&self, op: Op, [left, right, third]: [Value; 3], wrap: Wrap, width: u32) -> Option<Interval> {
        if op.shape() == zsim_isa::Shape::IntCompare {
            return self.compare(op, left, right).map(|truth| Interval::constant(truth.into(), 1));
        }
        let first = self.range(left)?;
        let second = if op.arity() > 1 { self.range(right)? } else { first };
        match (op, first.as_constant(), second.as_constant()) {
            (Op::Select, Some(truth), _) => self.range(if truth != 0 { right } else { third }),
            (Op::Select, ..) => Some(second.union(self.range(third)?)),
            (_, Some(a), Some(b)) if op.arity() < 3 => {
                eval::scalar(op, Type::int(width), Type::int(first.width()), [a, b, 0])
                    .map(|bits| Interval::constant(bits, width))
            }
            _ => first.apply(op, wrap, second, width),
        }
    }
}
