//! Simplifies the graph: decides constant branches, joins straight runs and bypasses empty blocks.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, DataModel, Function, Hint, Kind, Op, Replacements, Terminator, Type, Value};

use crate::context::{Context, direct_callee};
use crate::support::binds;
use crate::support::blocks::{add_entry, pinned_blocks, tidy_cfg};
use crate::support::values::{UseCounts, is_undefined, use_counts};

const MOST_ROUNDS: usize = 4;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        changed |= cut_after_last_call(function, context, block);
    }
    let pinned = pinned_blocks(function);
    for _ in 0..MOST_ROUNDS {
        for block in function.blocks.keys() {
            changed |= fold_terminator(function, block);
        }
        let mut cfg = tidy_cfg(function);
        if join_runs(function, &cfg, &pinned) {
            changed = true;
            cfg = Cfg::new(function);
        }
        if !Bypass::run(function, context.model, &cfg, &pinned) {
            return changed;
        }
        changed = true;
    }
    tidy_cfg(function);
    changed
}

/// Nothing follows a call that never returns.
fn cut_after_last_call(function: &mut Function, context: &Context, block: Block) -> bool {
    let never_returns = |&value: &Value| match function.kind(value) {
        Kind::Call(call) => {
            direct_callee(function, call).is_some_and(|callee| context.module.symbols[callee].effects.never_returns)
        }
        _ => false,
    };
    let Some(position) = function.blocks[block].body.iter().position(never_returns) else { return false };
    let data = &mut function.blocks[block];
    data.body.truncate(position + 1);
    std::mem::replace(&mut data.terminator, Terminator::Unreachable) != Terminator::Unreachable
}

fn fold_terminator(function: &mut Function, block: Block) -> bool {
    let known = |value| function.as_constant(value).or(is_undefined(function, value).then_some(0));
    let target = match function.blocks[block].terminator {
        ref terminator if let Some(target) = terminator.decide(known) => target,
        Terminator::Branch { targets: [then, otherwise], .. }
            if then == otherwise || function.is_impossible(otherwise) =>
        {
            then
        }
        Terminator::Branch { targets: [then, otherwise], .. } if function.is_impossible(then) => otherwise,
        _ => return shrink_switch(function, block),
    };
    function.blocks[block].terminator = Terminator::Jump(target);
    true
}

/// Drops the cases that go to the default, and makes a branch of a switch with one case.
fn shrink_switch(function: &mut Function, block: Block) -> bool {
    let Terminator::Switch { value, cases, targets } = &mut function.blocks[block].terminator else { return false };
    let (value, default, before) = (*value, targets[0], cases.len());
    let mut kept = targets[1..].iter().map(|&target| target != default);
    cases.retain(|_| kept.next() == Some(true));
    targets.retain(|&target| target != default);
    targets.insert(0, default);
    function.blocks[block].terminator = match (&cases[..], &targets[..]) {
        ([], _) => Terminator::Jump(default),
        (&[case], &[_, target]) => {
            let case = function.constant(function.ty(value), case);
            let condition = function.add_inst(Kind::op(Op::Eq, &[value, case]), Type::BOOL, function.blocks[block].loc);
            function.blocks[block].body.push(condition);
            Terminator::Branch { condition, targets: [target, default], hint: Hint::None }
        }
        _ => return cases.len() != before,
    };
    true
}

/// Appends to each block the blocks that only it jumps to.
fn join_runs(function: &mut Function, cfg: &Cfg, pinned: &SecondaryMap<Block, bool>) -> bool {
    let mut replacements = Replacements::default();
    let mut joined_to: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut changed = false;
    for &block in cfg.reverse_postorder() {
        if let [from] = *cfg.predecessors(block) {
            for &phi in function.phis(block) {
                if let Some(value) = crate::support::values::incoming(function, phi, from) {
                    replacements.insert(phi, value);
                }
            }
        }
        while let Terminator::Jump(next) = function.blocks[block].terminator
            && cfg.predecessors(next).len() == 1
            && !pinned[next]
        {
            for &phi in function.phis(next) {
                if let Kind::Phi(entries) = function.kind(phi) {
                    replacements.insert(phi, entries[0].1);
                }
            }
            let tail = &mut function.blocks[next];
            let (mut body, loc) = (std::mem::take(&mut tail.body), tail.loc);
            let terminator = std::mem::replace(&mut tail.terminator, Terminator::Unreachable);
            let head = &mut function.blocks[block];
            head.body.append(&mut body);
            (head.terminator, head.loc) = (terminator, loc);
            joined_to[next] = Some(block);
            changed = true;
        }
    }
    replacements.apply(function);
    for &block in cfg.reverse_postorder().iter().filter(|_| changed) {
        function.edit_phis(block, |_, entries| {
            for entry in entries.iter_mut() {
                entry.0 = joined_to[entry.0].unwrap_or(entry.0);
            }
        });
    }
    changed
}

/// Points edges past the blocks that only jump on. Later blocks go first, so that a chain takes one pass.
struct Bypass<'a> {
    function: &'a mut Function,
    model: DataModel,
    cfg: &'a Cfg,
    uses: Option<UseCounts>,
    /// For an edge into a block with phis, the position of its entry, which is the same in all of them.
    entries: FxHashMap<(Block, Block), usize>,
    /// The edges of switches to change, which is done in one sweep at the end.
    moved_cases: FxHashMap<(Block, Block), Block>,
}

impl Bypass<'_> {
    fn run(function: &mut Function, model: DataModel, cfg: &Cfg, pinned: &SecondaryMap<Block, bool>) -> bool {
        let mut pass = Bypass {
            function,
            model,
            cfg,
            uses: None,
            entries: FxHashMap::default(),
            moved_cases: FxHashMap::default(),
        };
        let mut changed = false;
        for &block in cfg.reverse_postorder()[1..].iter().rev() {
            if let Terminator::Jump(target) = pass.function.blocks[block].terminator
                && !pinned[block]
                && pass.can_bypass(block, target)
            {
                changed |= pass.bypass(block, target);
            }
        }
        for &block in cfg.reverse_postorder().iter().filter(|_| !pass.moved_cases.is_empty()) {
            for target in pass.function.blocks[block].terminator.successors_mut() {
                *target = pass.moved_cases.get(&(block, *target)).copied().unwrap_or(*target);
            }
        }
        changed
    }

    fn can_bypass(&mut self, block: Block, target: Block) -> bool {
        let phis = self.function.phis(block).len();
        let is_empty = self.function.blocks[block].body[phis..].iter().all(|&value| self.function.is_bind(value));
        let is_header = |from: &Block| self.cfg.position(*from) >= self.cfg.position(block);
        if !is_empty || self.cfg.predecessors(block).iter().any(is_header) {
            return false;
        }
        self.index_entries(target);
        if phis == 0 {
            return true;
        }
        // Its own phis must serve only those of the target.
        let uses = self.uses.get_or_insert_with(|| use_counts(self.function));
        let Some(&position) = self.entries.get(&(block, target)) else { return false };
        let function = &*self.function;
        let passed =
            |phi| function.phis(target).iter().filter(|&&user| entry_at(function, user, position) == phi).count();
        function.phis(block).iter().all(|&phi| passed(phi) as u32 == uses[phi])
    }

    fn index_entries(&mut self, block: Block) {
        let Some(&first) = self.cfg.predecessors(block).first() else { return };
        if !self.entries.contains_key(&(first, block)) {
            self.function.edit_phis(block, |_, entries| entries.sort_unstable_by_key(|entry| entry.0));
            if let Some(Kind::Phi(entries)) = self.function.phis(block).first().map(|&phi| self.function.kind(phi)) {
                self.entries.extend(entries.iter().enumerate().map(|(position, entry)| ((entry.0, block), position)));
            }
        }
    }

    fn bypass(&mut self, block: Block, target: Block) -> bool {
        self.index_entries(block);
        let mut changed = false;
        let mut has_lost_assignments = false;
        let predecessors = self.cfg.predecessors(block);
        for &from in predecessors {
            if !self.carry_phis(from, block, target) {
                continue;
            }
            has_lost_assignments |= binds::carry_up(self.function, self.model, from, block, predecessors.len());
            if matches!(self.function.blocks[from].terminator, Terminator::Switch { .. }) {
                self.moved_cases.insert((from, block), target);
            } else {
                self.function.redirect(from, block, target);
            }
            changed = true;
        }
        if has_lost_assignments {
            binds::carry_down(self.function, self.cfg, block, target);
        }
        changed
    }

    /// Gives the target's phis entries for `from`, unless they have other ones for it already.
    fn carry_phis(&mut self, from: Block, block: Block, target: Block) -> bool {
        let Some(&through) = self.entries.get(&(block, target)) else { return true };
        let function = &*self.function;
        let own = self.entries.get(&(from, block));
        let arriving = |&phi: &Value| match (entry_at(function, phi, through), own) {
            (value, Some(&own)) if function.phis(block).contains(&value) => (phi, entry_at(function, value, own)),
            (value, _) => (phi, value),
        };
        let values: Vec<(Value, Value)> = function.phis(target).iter().map(arriving).collect();
        if let Some(&direct) = self.entries.get(&(from, target)) {
            return values.iter().all(|&(phi, value)| entry_at(function, phi, direct) == value);
        }
        if let Kind::Phi(entries) = function.kind(values[0].0) {
            self.entries.insert((from, target), entries.len());
        }
        for (phi, value) in values {
            add_entry(self.function, phi, from, value);
            if let Some(uses) = &mut self.uses {
                uses[value] += 1;
            }
        }
        true
    }
}

fn entry_at(function: &Function, phi: Value, position: usize) -> Value {
    match function.kind(phi) {
        Kind::Phi(entries) => entries[position].1,
        _ => phi,
    }
}
