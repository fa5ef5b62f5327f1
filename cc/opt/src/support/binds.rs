//! Keeps what the debugger is told true, and as full as it can be, once code has moved or gone.
//!
//! Nothing here may change the code, or the order in which its values are numbered.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{Formula, InlineSite, Loc, Operator, SourceNote, Variable};
use zsim_ir::{Block, DataModel, Function, Kind, Leaf, Slot, Terminator, Type, Value};

use super::values::{incoming, instructions};
use crate::context::Context;

/// A bypassed block's `Bind`s are copied into each predecessor, so a chain of joins could multiply them without end.
const MOST_COPIED: usize = 4096;
/// Limits on the searches for assignments that are alike, which keep the time linear.
const MOST_PREDECESSORS: usize = 8;
const MOST_COMPARED: usize = 16;

pub fn has_any(function: &Function) -> bool {
    instructions(function).any(|value| function.is_bind(value))
}

fn binds_in(function: &Function, block: Block) -> Vec<Value> {
    function.blocks[block].body.iter().copied().filter(|&value| function.is_bind(value)).collect()
}

/// New `Bind`s which say that each variable assigned in `blocks` is unknown.
pub fn forgotten(function: &mut Function, blocks: &[Block]) -> Vec<Value> {
    let binds: Vec<Value> = blocks.iter().flat_map(|&block| binds_in(function, block)).collect();
    function.unknown_after(&binds)
}

/// For when `skipped` no longer run on the way to `block`: what they assign is unknown there.
pub fn forget_at(function: &mut Function, skipped: &[Block], block: Block) {
    let binds = forgotten(function, skipped);
    if !binds.is_empty() {
        super::blocks::prepend(function, block, binds);
    }
}

/// Rewrites each `Bind` that mentions a value which `is_lost` picks out, given the block of the `Bind`. `recover`
/// gives the formula that takes the place of each value that such a `Bind` mentions.
pub fn rewrite_where(
    function: &mut Function,
    is_lost: impl Fn(Block, Value) -> bool,
    mut recover: impl FnMut(&Function, Block, Value) -> Option<Formula<Value>>,
) {
    for block in function.blocks.keys() {
        for position in 0..function.blocks[block].body.len() {
            let bind = function.blocks[block].body[position];
            if let Some(note) = function.note(bind)
                && note.mentions().any(|value| is_lost(block, value))
            {
                let rewritten = note.substitute(|value| recover(function, block, value));
                function.values[bind].kind = Kind::Bind(Box::new(rewritten));
            }
        }
    }
}

/// For values that are no longer what they were: whatever depends on them is unknown.
pub fn forget_where(function: &mut Function, is_lost: impl Fn(Block, Value) -> bool) {
    rewrite_where(function, is_lost, |_, _, _| None);
}

/// For values that are no longer computed in time: they are worked out from their operands instead.
pub fn salvage_where(function: &mut Function, model: DataModel, is_lost: impl Fn(Block, Value) -> bool) {
    rewrite_where(function, &is_lost, |function, block, value| {
        function.salvage(model, value, &mut |operand| (!is_lost(block, operand)).then(|| Formula::leaf(operand)))
    });
}

/// Copies the `Bind`s of `block` to the end of its predecessor `from`, which is about to go past it.
///
/// Unless `from` ends in a plain jump, the copies are conditional, and the caller must say what becomes of the
/// assignments among them. It tells whether that is so.
pub fn carry_up(function: &mut Function, model: DataModel, from: Block, block: Block, edges: usize) -> bool {
    let binds = binds_in(function, block);
    if binds.is_empty() {
        return false;
    }
    if binds.len() * edges > MOST_COPIED {
        return true;
    }

    let on_edge = |function: &Function, value: Value| match function.phis(block).contains(&value) {
        true => incoming(function, value, from),
        false => Some(value),
    };
    let mut copies = Vec::new();
    for bind in binds {
        let Some(note) = function.note(bind) else { continue };
        let copy = note.substitute(|value| on_edge(function, value).map(Formula::leaf));
        copies.push(function.add_bind(copy, function.values[bind].loc));
    }

    if let Terminator::Jump(_) = function.blocks[from].terminator {
        function.blocks[from].body.extend(copies);
        return false;
    }
    let condition = edge_condition(function, model, from, block);
    function.append_conditionally(from, condition, copies);
    true
}

/// A formula that is not zero when control goes along an edge.
fn edge_condition(function: &Function, model: DataModel, from: Block, to: Block) -> Option<Formula<Value>> {
    match function.blocks[from].terminator {
        Terminator::Branch { condition, targets, .. } => {
            // The comparison may go with its block, so the formula names its operands where it can.
            let mut operands = |value: Value| (value != condition).then(|| Formula::leaf(value));
            let compared = function.salvage(model, condition, &mut operands).unwrap_or(Formula::leaf(condition));
            Function::branch_formula(condition, targets[0] == to)?.substitute(|_| Some(compared.clone()))
        }
        Terminator::Switch { value, ref cases, ref targets } => {
            let bits = model.bits(function.ty(value));
            if bits > 32 {
                return None;
            }
            // The default's edge is taken when none of the cases that go elsewhere matches.
            let is_default = targets[0] == to;
            let mut matches = Formula::constant(0);
            for (&case, _) in cases.iter().zip(&targets[1..]).filter(|&(_, &target)| (target == to) != is_default) {
                let is_case = Formula::leaf(value).zero_extend(bits)?.apply_constant(Operator::Equal, case as i32)?;
                matches = matches.apply(Operator::Add, is_case)?;
            }
            matches.apply_constant(Operator::Xor, is_default.into())
        }
        _ => None,
    }
}

/// Says what has become of the assignments of `block`, now that edges go past it to `target`.
///
/// Each is unknown there, unless every other way into `target` makes the same one, or comes round a loop that makes
/// no other to the variable.
pub fn carry_down(function: &mut Function, cfg: &Cfg, block: Block, target: Block) {
    let mut binds = forgotten(function, &[block]);
    let others = cfg.predecessors(target).iter().copied().filter(|&from| from != block);
    if binds.is_empty() || cfg.predecessors(target).len() > MOST_PREDECESSORS {
        return super::blocks::prepend(function, target, binds);
    }

    let (latches, ways_in): (Vec<Block>, Vec<Block>) =
        others.partition(|&from| cfg.position(from) >= cfg.position(target));
    let in_loop = assignments_on_way_round(function, cfg, target, latches);
    let theirs: Vec<Vec<Value>> = ways_in.into_iter().map(|from| last_assignments(function, from)).collect();
    for bind in last_assignments(function, block) {
        let Some(assignment) = function.note(bind) else { continue };
        let is_same = |&other: &Value| {
            function.kind(other) == function.kind(bind) && function.values[other].loc == function.values[bind].loc
        };
        let rivals = assigned_part(function, bind).and_then(|part| in_loop.get(&part));
        if rivals.into_iter().flatten().all(is_same)
            && assignment.mentions().all(|value| !function.phis(block).contains(&value))
            && theirs.iter().all(|assignments| assignments.iter().any(is_same))
        {
            binds.push(function.values.push(function.values[bind].clone()));
        }
    }
    super::blocks::prepend(function, target, binds);
}

/// The assignments that end the blocks on the ways back to the header of a loop, by what they assign to.
fn assignments_on_way_round(
    function: &Function,
    cfg: &Cfg,
    header: Block,
    latches: Vec<Block>,
) -> FxHashMap<Part, Vec<Value>> {
    let mut found: FxHashMap<Part, Vec<Value>> = FxHashMap::default();
    if latches.is_empty() {
        return found;
    }
    let mut visited = FxHashSet::from_iter([header]);
    let mut pending = latches;
    while let Some(block) = pending.pop() {
        if visited.insert(block) {
            pending.extend(cfg.predecessors(block));
        }
    }
    for bind in visited.into_iter().flat_map(|block| last_assignments(function, block)) {
        if let Some(part) = assigned_part(function, bind) {
            found.entry(part).or_default().push(bind);
        }
    }
    found
}

/// Some bytes of a variable, by their offset and type, in one copy of its function.
type Part = (InlineSite, Variable, u32, Type);

/// What a `Bind` assigns to, if it is an assignment.
fn assigned_part(function: &Function, bind: Value) -> Option<Part> {
    let &SourceNote::Assign { variable, offset, ty, .. } = function.note(bind)? else { return None };
    Some((function.values[bind].loc.site, variable, offset, ty))
}

/// The assignments of a block that are still in force at its end, in order.
fn last_assignments(function: &Function, block: Block) -> Vec<Value> {
    let mut assigned_later = FxHashSet::default();
    let mut found = unconditional(function, block);
    found.reverse();
    found.retain(|&value| assigned_part(function, value).is_some_and(|part| assigned_later.insert(part)));
    found.reverse();
    found
}

/// Removes the `Bind`s that can have no effect: those under a false condition, and assignments that are made again at
/// once. Copying blocks makes many of both.
pub fn prune(function: &mut Function) {
    for block in function.blocks.keys() {
        let mut kept: Vec<Value> = Vec::with_capacity(function.blocks[block].body.len());
        let mut skipped_depth = 0_u32;
        for &value in &function.blocks[block].body {
            match function.note(value) {
                None => kept.push(value),
                Some(SourceNote::If(condition)) => {
                    if skipped_depth > 0 || condition.as_ref().and_then(Formula::as_constant) == Some(0) {
                        skipped_depth += 1;
                    } else {
                        kept.push(value);
                    }
                }
                Some(SourceNote::EndIf) if skipped_depth > 0 => skipped_depth -= 1,
                Some(_) if skipped_depth > 0 => {}
                Some(_) => {
                    let part = assigned_part(function, value);
                    let recent = kept.iter().rev().take(MOST_COMPARED).map_while(|&it| assigned_part(function, it));
                    if let Some(distance) = recent.map(Some).position(|earlier| earlier == part) {
                        kept.remove(kept.len() - 1 - distance);
                    }
                    kept.push(value);
                }
            }
        }
        function.blocks[block].body = kept;
    }
}

/// The instructions of a block, without the `Bind`s from each `If` to its `EndIf`.
pub fn unconditional(function: &Function, block: Block) -> Vec<Value> {
    let mut found = Vec::new();
    let mut depth = 0_u32;
    for &value in &function.blocks[block].body {
        match function.note(value) {
            Some(SourceNote::If(_)) => depth += 1,
            Some(SourceNote::EndIf) => depth = depth.saturating_sub(1),
            Some(_) if depth > 0 => {}
            _ => found.push(value),
        }
    }
    found
}

/// The formula for a constant address. Its leaf is a value of its own, since sharing one would renumber the code's.
pub fn address(function: &mut Function, leaf: Leaf, ty: Type) -> Formula<Value> {
    Formula::leaf(function.add_inst(Kind::Leaf(leaf), ty, Loc::UNKNOWN))
}

/// The variables that live in a slot, each with the place that its `Bind`s need.
pub type Residents = SmallVec<[(Variable, Loc); 1]>;

/// The variables whose values are those stored in each slot. A slot that has lost a store has none.
pub fn residents(function: &Function, context: &Context) -> SecondaryMap<Slot, Residents> {
    let variables = &context.module.debug.variables;
    let mut residents: SecondaryMap<Slot, Residents> = SecondaryMap::new();
    if variables.is_empty() {
        return residents;
    }
    for (slot, data) in &function.slots {
        residents[slot].extend(data.variable.map(|variable| (variable, variables[variable].loc)));
    }

    let mut stale = Vec::new();
    for value in instructions(function) {
        let Some(note) = function.note(value) else { continue };
        let Some(Leaf::Slot(slot)) = note.mentions().next().and_then(|base| function.as_leaf(base)) else { continue };
        match *note {
            SourceNote::Resides { variable, .. } => residents[slot].push((variable, function.values[value].loc)),
            SourceNote::DelayedStore { .. } => stale.push(slot),
            _ => {}
        }
    }
    for slot in stale {
        residents[slot].clear();
    }
    residents
}
