//! Truth values, on a machine whose predicates cannot be copied, stored or combined.
//!
//! A truth is a constant or a *chain* of instructions that are in no block. A chain is a *literal* (a comparison,
//! perhaps under a `not`), or `and` or `or` of a chain and a literal. Each use gets its own copy, as guarded
//! comparisons into one predicate or as branches. A truth that cannot be a chain, or that would cost more to
//! repeat than to keep, is held as 0 or 1 in a word, and its literal tests that word.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::{Block, Hint, Kind, Op, Terminator, Type, Value};

use super::{Legaliser, Parts, one};

/// The most literals in a chain: enough to order two 128-bit numbers on 16-bit words.
const CHAIN_LITERALS: usize = 16;

/// A predicate in the current block. The truth is its inverse if it is `negated`.
#[derive(Clone, Copy)]
pub(super) struct Predicate {
    pub value: Value,
    pub negated: bool,
}

/// Branches that stand for selects. Later selects on the same truth share them.
#[derive(Clone, Copy)]
struct Diamond {
    truth: Value,
    arms: [Block; 2],
    join: Block,
    /// Values below this number were defined before it.
    watermark: u32,
}

#[derive(Default)]
pub(super) struct Truths {
    /// The truth that the one live predicate holds.
    live: Option<(Value, Predicate)>,
    diamond: Option<Diamond>,
    /// The truths behind words that are 0 or 1.
    origins: FxHashMap<Value, Value>,
}

impl Truths {
    pub fn behind(&self, word: Value) -> Option<Value> {
        self.origins.get(&word).copied()
    }

    /// No predicate lives across what comes next.
    pub fn forget_predicate(&mut self) {
        self.live = None;
    }
}

impl Legaliser<'_> {
    /// Goes on in another block.
    pub(super) fn enter(&mut self, block: Block) {
        self.out.block = block;
        self.truths.forget_predicate();
    }

    pub(super) fn truth(&mut self, holds: bool) -> Value {
        self.out.function.constant(Type::BOOL, holds.into())
    }

    pub(super) fn unplaced(&mut self, kind: Kind) -> Value {
        self.out.function.add_inst(kind, Type::BOOL, self.out.loc)
    }

    pub(super) fn literal(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.unplaced(Kind::op(op, &[left, right]))
    }

    fn can_compare(&self, op: Op, operand: Value) -> bool {
        self.target.native(op, Type::BOOL, self.ty(operand)).is_some()
    }

    /// A literal, if the machine has the comparison or its inverse.
    pub(super) fn comparison(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        if self.can_compare(op, left) {
            return Some(self.literal(op, left, right));
        }
        let inverse = self.literal(op.inverted().filter(|&inverse| self.can_compare(inverse, left))?, left, right);
        Some(self.unplaced(Kind::op(Op::Not, &[inverse])))
    }

    pub(super) fn low_bit(&mut self, word: Value) -> Value {
        self.has_bits(word, if self.is_extended(word, 1, false) { u128::MAX } else { 1 })
    }

    pub(super) fn not(&mut self, truth: Value) -> Value {
        match (self.constant(truth), self.applied(truth)) {
            (Some(holds), _) => self.truth(holds == 0),
            (_, Some((Op::Not, [inverse, ..]))) => inverse,
            (_, Some((op @ (Op::And | Op::Or), [chain, literal, _]))) => {
                let inverses = [self.not(chain), self.not(literal)];
                self.unplaced(Kind::op(dual(op), &inverses))
            }
            (_, Some((op, [left, right, _])))
                if op.inverted().is_some_and(|inverse| self.can_compare(inverse, left)) =>
            {
                self.literal(op.inverted().unwrap_or(op), left, right)
            }
            _ => self.unplaced(Kind::op(Op::Not, &[truth])),
        }
    }

    /// A chain's first literal, and the steps that follow.
    fn unchain(&self, mut truth: Value) -> (Value, SmallVec<[(Op, Value); 4]>) {
        let mut steps = SmallVec::new();
        while let Some((op @ (Op::And | Op::Or), [chain, literal, _])) = self.applied(truth) {
            steps.insert(0, (op, literal));
            truth = chain;
        }
        (truth, steps)
    }

    /// The word that a literal tests, if that is 0 or 1.
    fn tested_bit(&self, truth: Value) -> Option<Value> {
        let (word, zero) = self.with_constant(truth, Op::Ne)?;
        (zero == 0 && self.ty(word) == self.word && self.is_extended(word, 1, false)).then_some(word)
    }

    /// `and` or `or`.
    pub(super) fn combine(&mut self, op: Op, left: Value, right: Value) -> Value {
        for (constant, other) in [(left, right), (right, left)] {
            if let Some(holds) = self.constant(constant) {
                return if (holds != 0) == (op == Op::And) { other } else { constant };
            }
        }
        if let (Some(left), Some(right)) = (self.tested_bit(left), self.tested_bit(right)) {
            let both = self.binary(op, left, right);
            return self.low_bit(both);
        }
        let lengths = [left, right].map(|truth| self.unchain(truth).1.len() + 1);
        let (mut chain, mut rest) = if lengths[0] >= lengths[1] { (left, right) } else { (right, left) };
        if self.unchain(rest).1.iter().any(|step| step.0 != op) || lengths[0] + lengths[1] > CHAIN_LITERALS {
            rest = self.held(rest);
        }
        if lengths[0].max(lengths[1]) >= CHAIN_LITERALS {
            chain = self.held(chain);
        }
        let (first, steps) = self.unchain(rest);
        for mut literal in [first].into_iter().chain(steps.into_iter().map(|step| step.1)) {
            if self.target.machine.predication && self.polarity(chain, literal).is_none() {
                literal = self.held(literal);
                if self.polarity(chain, literal).is_none() {
                    let words = [chain, literal].map(|truth| self.truth_as_word(truth));
                    let both = self.binary(op, words[0], words[1]);
                    chain = self.low_bit(both);
                    continue;
                }
            }
            chain = self.unplaced(Kind::op(op, &[chain, literal]));
        }
        chain
    }

    /// Whether one instruction can write the literal to a predicate, or its inverse if `negated`.
    fn can_write(&self, literal: Value, negated: bool) -> bool {
        let (bare, is_not) = self.without_not(literal);
        let inverts =
            |(op, args): (Op, [Value; 3])| op.inverted().is_some_and(|inverse| self.can_compare(inverse, args[0]));
        is_not == negated || self.applied(bare).is_some_and(inverts)
    }

    fn without_not(&self, literal: Value) -> (Value, bool) {
        match self.applied(literal) {
            Some((Op::Not, [bare, ..])) => (bare, true),
            _ => (literal, false),
        }
    }

    /// Whether the predicate must be negated to hold every literal of a chain and one more, if it can at all.
    fn polarity(&self, chain: Value, last: Value) -> Option<bool> {
        let (first, steps) = self.unchain(chain);
        let later = || steps.iter().map(|step| step.1).chain([last]);
        if later().any(|literal| self.applied(self.without_not(literal).0).is_none()) {
            return None;
        }
        // Only `ne` has a form that tests bits.
        let tests = |op: Op| {
            let masked = |literal| {
                self.with_constant(literal, op).filter(|test| test.1 == 0).and_then(|test| self.applied(test.0))
            };
            later().chain([first]).filter(|&literal| matches!(masked(literal), Some((Op::And, _)))).count()
        };
        let preferred = tests(Op::Eq) > tests(Op::Ne);
        [preferred, !preferred]
            .into_iter()
            .find(|&negated| later().chain([first]).all(|literal| self.can_write(literal, negated)))
    }

    /// The same truth as a test of a word.
    fn held(&mut self, truth: Value) -> Value {
        let (word, zero) = (self.truth_as_word(truth), self.number(0));
        let origin = self.truths.origins.remove(&word);
        let test = self.compare_words(Op::Ne, word, zero);
        self.truths.origins.extend(origin.map(|origin| (word, origin)));
        test
    }

    /// The form to keep of a truth that has several uses.
    pub(super) fn shared(&mut self, truth: Value) -> Value {
        if self.unchain(truth).1.len() > 2 { self.held(truth) } else { truth }
    }

    pub(super) fn truth_as_word(&mut self, truth: Value) -> Value {
        if let Some(&word) = self.extended.get(&(truth, 1, false)) {
            return word;
        }
        let word = self.comparison_as_bit(truth).unwrap_or_else(|| {
            let bits = [1, 0].map(|bit| self.number(bit));
            self.choose(truth, &bits[..1], &bits[1..])[0]
        });
        self.extended.insert((truth, 1, false), word);
        word
    }

    /// Copies a literal into the current block, so that the predicate is its inverse if `negated`.
    fn place(&mut self, literal: Value, negated: bool) -> Value {
        let (bare, is_not) = self.without_not(literal);
        let mut inst = self.out.function.values[bare].clone();
        if let Kind::Op(op, ..) = &mut inst.kind
            && is_not != negated
        {
            *op = op.inverted().unwrap_or(*op);
        }
        self.out.push(inst.kind, Type::BOOL)
    }

    /// Puts a truth that is not constant in a predicate. Only a machine with predication takes a chain.
    pub(super) fn predicate(&mut self, truth: Value) -> Predicate {
        if let Some((_, predicate)) = self.truths.live.filter(|live| live.0 == truth) {
            return predicate;
        }
        let (first, steps) = self.unchain(truth);
        let negated = match self.applied(truth) {
            Some((Op::And | Op::Or, [chain, last, _])) => self.polarity(chain, last).unwrap_or(false),
            _ => self.without_not(first).1,
        };
        let mut value = self.place(first, negated);
        for (op, literal) in steps {
            let next = self.place(literal, negated);
            value = self.out.binary(if negated { dual(op) } else { op }, value, next);
        }
        self.truths.live = Some((truth, Predicate { value, negated }));
        Predicate { value, negated }
    }

    /// A truth for a predicate that an instruction has just written.
    pub(super) fn written_predicate(&mut self, value: Value) -> Value {
        self.truths.live = Some((value, Predicate { value, negated: false }));
        let bits = [1, 0].map(|bit| self.number(bit));
        let word = self.choose(value, &bits[..1], &bits[1..])[0];
        self.low_bit(word)
    }

    /// Ends the current block. `targets[0]` is taken if the truth holds.
    pub(super) fn branch(&mut self, mut truth: Value, mut targets: [Block; 2], mut hint: Hint) {
        if let Some(holds) = self.constant(truth).or((targets[0] == targets[1]).then_some(1)) {
            return self.out.jump(targets[usize::from(holds == 0)]);
        }
        // Without guards, or where each literal is one instruction with its jump, the last literal is tested first, since
        // it can decide by itself.
        let has_chains = self.target.machine.predication && !self.target.costs.branches_on(self.word);
        while let Some((op @ (Op::And | Op::Or), [chain, literal, _])) = self.applied(truth)
            && !has_chains
        {
            let rest = self.add_block();
            // What is likely of a conjunction is likely of each literal, and the reverse holds for a disjunction.
            let own_hint = if (op, hint) == (Op::And, Hint::Likely) || (op, hint) == (Op::Or, Hint::Unlikely) {
                hint
            } else {
                Hint::None
            };
            self.branch(literal, if op == Op::And { [rest, targets[1]] } else { [targets[0], rest] }, own_hint);
            self.enter(rest);
            truth = chain;
        }
        let predicate = self.predicate(truth);
        if predicate.negated {
            targets.swap(0, 1);
            hint = hint.inverted();
        }
        self.out.terminate(Terminator::Branch { condition: predicate.value, targets, hint });
    }

    /// A select, part by part.
    pub(super) fn choose(&mut self, truth: Value, then: &[Value], otherwise: &[Value]) -> Parts {
        if let Some(holds) = self.constant(truth) {
            return Parts::from_slice(if holds != 0 { then } else { otherwise });
        }
        let part = |(&then, &otherwise): (&Value, &Value)| match self.ty(then) {
            _ if then == otherwise => then,
            Type::BOOL => self.choose_truth(truth, then, otherwise),
            _ if self.target.machine.predication => {
                let Predicate { value, negated } = self.predicate(truth);
                if negated { self.out.select(value, otherwise, then) } else { self.out.select(value, then, otherwise) }
            }
            _ => self.choose_by_branching(truth, [then, otherwise]),
        };
        then.iter().zip(otherwise).map(part).collect()
    }

    fn choose_truth(&mut self, truth: Value, then: Value, otherwise: Value) -> Value {
        let (op, inverts, other) = match (self.constant(then), self.constant(otherwise)) {
            (_, Some(0)) => (Op::And, false, then),
            (_, Some(_)) => (Op::Or, true, then),
            (Some(0), _) => (Op::And, true, otherwise),
            (Some(_), _) => (Op::Or, false, otherwise),
            _ => {
                let words = [then, otherwise].map(|truth| self.truth_as_word(truth));
                let word = self.choose(truth, &words[..1], &words[1..])[0];
                return self.low_bit(word);
            }
        };
        let truth = if inverts { self.not(truth) } else { truth };
        self.combine(op, truth, other)
    }

    fn choose_by_branching(&mut self, truth: Value, values: [Value; 2]) -> Value {
        let function = &*self.out.function;
        let is_reusable = |diamond: &Diamond| {
            let is_ready = |value: &Value| value.as_u32() < diamond.watermark || function.as_leaf(*value).is_some();
            diamond.truth == truth && diamond.join == self.out.block && values.iter().all(is_ready)
        };
        let diamond = self.truths.diamond.filter(is_reusable).unwrap_or_else(|| {
            let (arms, join) = ([self.add_block(), self.add_block()], self.add_block());
            self.branch(truth, arms, Hint::None);
            for arm in arms {
                self.enter(arm);
                self.out.jump(join);
            }
            self.enter(join);
            Diamond { truth, arms, join, watermark: self.out.function.values.len() as u32 }
        });
        self.truths.diamond = Some(diamond);
        self.add_phi(diamond.join, self.ty(values[0]), diamond.arms.into_iter().zip(values).collect())
    }

    /// `x + (a < b)` and its like as a guarded operation, and `(a < b) & (c < d)` as a chain.
    pub(super) fn guarded_step(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        if matches!(op, Op::And | Op::Or)
            && let (Some(left), Some(right)) = (self.truths.behind(left), self.truths.behind(right))
        {
            let truth = self.combine(op, left, right);
            return Some(self.on_truths(Op::ZExt, self.word, [&[truth], &[], &[]])[0]);
        }
        let is_selected = |word: &Value| matches!(self.applied(*word), Some((Op::Select, _)));
        let swapped = op.commutes().then_some((right, left));
        let mut orders =
            [(left, right)].into_iter().chain(swapped).filter(|(_, bit)| op != Op::And && is_selected(bit));
        let (word, truth) = orders.find_map(|(word, bit)| Some((word, self.truths.behind(bit)?)))?;
        let stepped = self.by(op, word, 1u32);
        Some(self.choose(truth, &[stepped], &[word])[0])
    }

    /// An operation whose first operand is an `i1`.
    pub(super) fn on_truths(&mut self, op: Op, ty: Type, args: [&[Value]; 3]) -> Parts {
        let first = args[0][0];
        let constant = args[1].first().and_then(|&second| self.constant(second));
        one(match (op, constant) {
            (Op::Not, _) | (Op::Xor | Op::Ne, Some(1)) | (Op::Eq, Some(0)) => self.not(first),
            (Op::Xor | Op::Ne | Op::Eq, Some(_)) => first,
            (Op::And | Op::Or, _) => self.combine(op, first, args[1][0]),
            (Op::ZExt, _) => {
                let word = self.truth_as_word(first);
                // Branches that made the word would stay, so it might as well be used.
                if self.target.machine.predication && self.constant(word).is_none() && self.tested_bit(first).is_none()
                {
                    self.truths.origins.insert(word, first);
                }
                return self.resize(&[word], self.word_bits, ty.lane_bits(), false);
            }
            (Op::SExt, _) => {
                let masks = [-1, 0].map(|bits| self.number(bits));
                let word = self.choose(first, &masks[..1], &masks[1..])[0];
                return Parts::from_elem(word, self.words_in(ty.lane_bits()));
            }
            _ => {
                let [left, right] =
                    [args[0], args[1]].map(|arg| arg.iter().map(|&truth| self.truth_as_word(truth)).collect::<Parts>());
                let result = self.integer(op, 1, 1, [&left, &right, args[2]])[0];
                if self.ty(result) == Type::BOOL { result } else { self.low_bit(result) }
            }
        })
    }
}

fn dual(op: Op) -> Op {
    if op == Op::And { Op::Or } else { Op::And }
}
