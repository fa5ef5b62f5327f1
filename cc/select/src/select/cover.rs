//! Covers operations with forms, at the least cost in cycles.
//!
//! Definitions come before uses, so the best cover of each operand is known when its user is matched. An operand
//! that nothing else uses counts towards the cost, which is what makes a larger pattern win.

use zsim_cost::{CYCLE, Cost};
use zsim_ir::{Kind, Op, Type, Value};
use zsim_isa::{File, OperandKind};
use zsim_mir::Imm;

use super::Plan;
use crate::matcher::{Binding, Bindings, Search, View};
use crate::target::Pattern;
use crate::target::meanings::{operands, position};

pub(super) struct Choice {
    pub pattern: Pattern,
    pub bindings: Bindings,
    pub cost: Cost,
    /// Decides between equal costs: its operands, and the ways in which it reads unlike the IR.
    clutter: usize,
}

/// How a select becomes one guarded instruction.
pub(super) struct Guarded {
    /// The value that the register starts with.
    pub kept: Value,
    pub written: Value,
    /// Whether `written` is for a false condition.
    pub negated: bool,
}

impl Plan<'_> {
    pub(super) fn cover(&mut self, order: &[Value]) {
        for &value in order {
            if let Some(choice) = self.best_choice(value) {
                let facts = &mut self.facts[value];
                (facts.home, facts.choice) = (choice.pattern.file, Some(self.choices.len() as u32));
                self.choices.push(choice);
            }
        }
        for &value in order.iter().rev() {
            self.settle(value);
        }
    }

    pub(super) fn choice(&self, value: Value) -> Option<&Choice> {
        self.facts[value].choice.map(|index| &self.choices[index as usize])
    }

    /// The operation, and its first operand, of a value that a form must cover.
    pub(super) fn operation(&self, value: Value) -> Option<(Op, Value)> {
        let is_truth = |value: Value| self.function.ty(value) == Type::BOOL;
        match *self.function.kind(value) {
            _ if self.facts[value].is_absorbed && !is_truth(value) && self.facts[value].choice.is_none() => None,
            Kind::PtrAdd(pointer, _) => Some((Op::Add, pointer)),
            Kind::Op(Op::Select | Op::And | Op::Or, [first, ..], _) if is_truth(first) => None,
            Kind::Op(Op::Bitcast, ..) => None,
            Kind::Op(op, [first, ..], _) => {
                (self.aliased(value).is_none() && self.extended_load(value).is_none()).then_some((op, first))
            }
            _ => None,
        }
    }

    fn best_choice(&self, value: Value) -> Option<Choice> {
        let (op, first) = self.operation(value)?;
        let (ty, facts) = (self.function.ty(value), self.facts[value]);
        let wanted = if facts.home == File::Index { File::Index } else { self.natural_file(value) };
        let wanted = if ty.is_pointer() { facts.home } else { wanted };
        let view = View::Low(self.target.machine.model.bits(ty));
        let mut best: Option<Choice> = None;
        for &pattern in self.target.patterns(op, ty, self.function.ty(first)) {
            let mut own = pattern.cost + self.target.move_cost(wanted, pattern.file);
            // An access may do this addition itself, and would wait for any other.
            if facts.address_uses > 0 && self.target.skeleton.folds_into_address(pattern.form) {
                own -= CYCLE;
            } else if facts.address_uses > 0 && pattern.file != File::Index {
                own += CYCLE / 2;
            }
            let form = self.target.machine.form(pattern.form);
            let is_beaten = best.as_ref().is_some_and(|best| (best.cost, best.clutter) <= (own, form.operands.len()));
            if is_beaten || (pattern.inverted && facts.is_chained) {
                continue;
            }
            let mut found = |bindings: &[Binding]| {
                let Some(operands) = self.operand_costs(value, pattern, bindings) else { return };
                let (cost, clutter) = (own + operands, self.clutter(pattern, first, bindings));
                if best.as_ref().is_none_or(|best| (cost, clutter) < (best.cost, best.clutter)) {
                    best = Some(Choice { pattern, bindings: bindings.into(), cost, clutter });
                }
            };
            Search::new(self.target, form, self.function, false, &mut found).run(
                pattern.root,
                value,
                view,
                pattern.inverted,
            );
        }
        best
    }

    /// `first` is the first operand of the operation being covered.
    fn clutter(&self, pattern: Pattern, first: Value, bindings: &[Binding]) -> usize {
        let is_negated = |binding: &&Binding| matches!(binding, Binding::Value { modifiers, .. } if modifiers.negate);
        let graph = &self.target.graph;
        let is_swapped = match (operands(graph, pattern.root, Op::SExt), self.function.kind(first)) {
            (Some([inner, ..]), &Kind::Op(op, ..)) => operands(graph, inner, op).is_none(),
            _ => false,
        };
        bindings.len() + bindings.iter().filter(is_negated).count() + usize::from(is_swapped)
    }

    /// What it costs to have the operands ready, if the form can take them at all.
    fn operand_costs(&self, root: Value, pattern: Pattern, bindings: &[Binding]) -> Option<Cost> {
        let machine = self.target.machine;
        let frequency = self.frequency(self.facts[root].block);
        let mut total = 0;
        for (operand, binding) in machine.form(pattern.form).operands.iter().zip(bindings) {
            // In a loop, a constant is likely to be hoisted, unless the instruction writes over it.
            let setting = if frequency > 1.5 && !operand.written { CYCLE / 2 } else { CYCLE };
            let constant = |immediate, bits| self.target.immediate_cost(immediate, bits) + setting;
            total += match (operand.kind, *binding) {
                (OperandKind::Immediate { bits }, Binding::Number(number)) => {
                    self.target.immediate_cost(Imm::Int(number as i32), bits)
                }
                (OperandKind::Immediate { bits }, Binding::Value { value, .. }) => {
                    let immediate =
                        self.immediate(value, bits).filter(|immediate| !matches!(immediate, Imm::Slot(..)))?;
                    self.target.immediate_cost(immediate, bits)
                }
                (OperandKind::Register(spec), Binding::Number(number)) => {
                    constant(Imm::Int(number as i32), machine.bits(spec.file).min(32))
                }
                (OperandKind::Register(spec), Binding::Value { value, .. }) => {
                    let source = self.source(value);
                    let facts = self.facts[source];
                    if self.is_remade(source) {
                        let bits = machine.bits(spec.file).min(32);
                        self.immediate(source, bits).map_or(0, |immediate| constant(immediate, bits))
                    } else {
                        let is_owned = facts.uses == 1 && self.frequency(facts.block) >= 0.99 * frequency;
                        let below = self.choice(source).filter(|_| is_owned).map_or(0, |choice| choice.cost);
                        let needs_copy = operand.written && !is_owned && spec.file == facts.home;
                        below + self.target.move_cost(spec.file, facts.home) + CYCLE / 2 * Cost::from(needs_copy)
                    }
                }
                _ => 0,
            };
        }
        Some(total.min(Cost::MAX / 64))
    }

    /// Brings the counts of uses up to date for a value whose own users are settled.
    fn settle(&mut self, value: Value) {
        let (function, facts) = (self.function, self.facts[value]);
        let is_dead = facts.uses == 0 && !matches!(function.kind(value), Kind::Phi(_)) && !self.has_effect(value);
        if is_dead || facts.choice.is_some() {
            function.kind(value).for_each_operand(|&operand| self.facts[operand].uses -= 1);
        }
        if is_dead {
            self.facts[value].is_live = false;
        } else if let Some(index) = facts.choice {
            for binding in &self.choices[index as usize].bindings {
                if let Binding::Value { value, .. } = *binding {
                    self.facts[value].uses += 1;
                }
            }
        } else if let Kind::Op(Op::Select, [_, then, otherwise], _) = *function.kind(value) {
            for (arm, kept) in [(then, otherwise), (otherwise, then)] {
                self.commute_onto(arm, kept);
                if self.can_guard(value, arm, kept) {
                    self.facts[arm].is_absorbed = true;
                    break;
                }
            }
        }
    }

    /// Makes `kept` the operand that an instruction writes over, if it is the other of two that commute.
    fn commute_onto(&mut self, value: Value, kept: Value) {
        let Some(index) = self.facts[value].choice.filter(|_| self.facts[value].uses == 1) else { return };
        let (graph, choice) = (&self.target.graph, &mut self.choices[index as usize]);
        let operands = &self.target.machine.form(choice.pattern.form).operands;
        if let Kind::Op(op, [left, right, _], _) = *graph.kind(choice.pattern.root)
            && op.commutes()
            && (position(graph, left), position(graph, right), choice.pattern.written) == (Some(0), Some(1), 0)
            && operands[0].kind.file() == operands[1].kind.file()
            && matches!(choice.bindings[1], Binding::Value { value, .. } if value == kept)
        {
            choice.bindings.swap(0, 1);
        }
    }

    /// Whether the instruction that computes one arm of a select can write over the other, under a guard.
    fn can_guard(&self, select: Value, arm: Value, kept: Value) -> bool {
        let (own, facts) = (self.facts[select], self.facts[arm]);
        self.choice(arm).is_some_and(|choice| {
            let operands = &self.target.machine.form(choice.pattern.form).operands;
            let suits = match choice.bindings[choice.pattern.written] {
                Binding::Value { value, modifiers, .. } => value == kept && modifiers == Default::default(),
                _ => !operands[choice.pattern.written].read,
            };
            suits && self.target.results_of(choice.pattern.form).len() == 1
        }) && (facts.uses, facts.block, facts.home) == (1, own.block, own.home)
    }

    /// The register keeps the arm that is likelier to die here, or that a loop carries.
    pub(super) fn guarded(&self, then: Value, otherwise: Value) -> Guarded {
        let keeps_well = |arm: Value| {
            let source = self.source(arm);
            match self.function.kind(source) {
                _ if self.facts[arm].is_absorbed && self.facts[arm].choice.is_some() => 0,
                _ if self.is_remade(source) => 2,
                _ if self.facts[source].uses == 1 => 5,
                Kind::Phi(_) | Kind::Op(Op::Select, ..) => 4,
                _ => 3,
            }
        };
        if keeps_well(then) > keeps_well(otherwise) {
            Guarded { kept: then, written: otherwise, negated: true }
        } else {
            Guarded { kept: otherwise, written: then, negated: false }
        }
    }
}
