//! Range propagation: uses what branches and definitions say of values to decide comparisons, to drop
//! masks, extensions and impossible cases, and to divide without signs.

use zsim_ir::analysis::Dominators;
use zsim_ir::{Block, Function, Kind, Op, Replacements, Terminator, Type, Value, Wrap};

use super::interval::{Interval, limits};
use super::known_ranges::Knowledge;
use crate::context::Context;
use crate::support::blocks::{sort_phis, tidy_cfg};

enum Edit {
    Constant(Value, u128),
    Replace(Value, Value),
    Operation(Value, Op),
    /// In this instruction, this operand is a constant.
    Operand(Value, Value, u128),
    /// The range of what a block's terminator tests.
    Tested(Block, Interval),
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    sort_phis(function);
    let dominators = Dominators::new(&cfg);
    let mut knowledge = Knowledge::new(function, context, &cfg, &dominators);
    let mut edits = Vec::new();
    for &block in dominators.preorder() {
        knowledge.enter(block);
        for &value in &function.blocks[block].body {
            knowledge.learn(block, value);
            inspect(function, &knowledge, value, &mut edits);
        }
        let tested = match function.blocks[block].terminator {
            Terminator::Branch { condition: value, .. } | Terminator::Switch { value, .. } => knowledge.range(value),
            _ => None,
        };
        edits.extend(
            tested.filter(|&range| range != Interval::full(range.width())).map(|range| Edit::Tested(block, range)),
        );
        knowledge.leave(block);
    }
    let changed = !edits.is_empty();
    let mut replacements = Replacements::default();
    for edit in edits {
        apply(function, &mut replacements, edit);
    }
    replacements.apply(function);
    if changed {
        tidy_cfg(function);
    }
    changed
}

fn inspect(function: &Function, knowledge: &Knowledge, value: Value, edits: &mut Vec<Edit>) {
    let kind = function.kind(value);
    if !matches!(kind, Kind::Op(..) | Kind::PtrAdd(..) | Kind::Phi(_)) {
        return;
    }
    if let Some(bits) = knowledge.constant(value) {
        return edits.push(Edit::Constant(value, bits));
    }
    if !matches!(kind, Kind::Phi(_)) {
        kind.for_each_operand(|&operand| {
            let is_variable = function.as_constant(operand).is_none() && function.ty(operand).is_int();
            edits.extend(
                knowledge.constant(operand).filter(|_| is_variable).map(|bits| Edit::Operand(value, operand, bits)),
            );
        });
    }
    edits.extend(weaken(function, knowledge, value));
}

fn weaken(function: &Function, knowledge: &Knowledge, value: Value) -> Option<Edit> {
    let Kind::Op(op, [left, right, _], _) = *function.kind(value) else { return None };
    let first = knowledge.range(left)?;
    match op {
        Op::SDiv | Op::SRem if first.is_non_negative() && knowledge.range(right)?.is_non_negative() => {
            Some(Edit::Operation(value, if op == Op::SDiv { Op::UDiv } else { Op::URem }))
        }
        Op::URem if first.compare(Op::ULt, knowledge.range(right)?)? => Some(Edit::Replace(value, left)),
        Op::And => {
            let bits = function.as_constant(right).filter(|bits| bits & (bits + 1) == 0)?;
            (first.bounds(false).1 <= bits as i128).then_some(Edit::Replace(value, left))
        }
        Op::SExt => {
            let Kind::Op(Op::Trunc, [source, ..], _) = *function.kind(left) else { return None };
            let ((low, high), (least, greatest)) = (knowledge.range(source)?.bounds(true), limits(first.width(), true));
            (function.ty(source) == function.ty(value) && least <= low && high <= greatest)
                .then_some(Edit::Replace(value, source))
        }
        _ => None,
    }
}

fn apply(function: &mut Function, replacements: &mut Replacements, edit: Edit) {
    match edit {
        Edit::Constant(value, bits) => replacements.insert(value, function.constant(function.ty(value), bits)),
        Edit::Replace(old, new) => replacements.insert(old, new),
        Edit::Operation(value, new) => {
            if let Kind::Op(op, _, wrap) = &mut function.values[value].kind {
                (*op, *wrap) = (new, Wrap::Wraps);
            }
        }
        Edit::Operand(user, old, bits) => {
            let constant = function.constant(function.ty(old), bits);
            function.values[user]
                .kind
                .for_each_operand_mut(|operand| *operand = if *operand == old { constant } else { *operand });
        }
        Edit::Tested(block, range) => {
            let truth = function.constant(Type::BOOL, range.contains(1).into());
            match &mut function.blocks[block].terminator {
                Terminator::Branch { condition, .. } => *condition = truth,
                Terminator::Switch { cases, targets, .. } => restrict_switch(cases, targets, range),
                _ => {}
            }
        }
    }
}

/// Drops the cases outside `range`. If the rest fill it, one of them serves as the default.
fn restrict_switch(cases: &mut Vec<u128>, targets: &mut Vec<Block>, range: Interval) {
    let mut kept = std::iter::once(true).chain(cases.iter().map(|&case| range.contains(case)));
    targets.retain(|_| kept.next() == Some(true));
    cases.retain(|&case| range.contains(case));
    let (low, high) = range.ends();
    if cases.len() as i128 > high - low {
        targets[0] = targets[cases.len()];
    }
}
