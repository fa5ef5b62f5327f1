//! Proves that a late pass has left finished code doing what it did: *translation validation*, after Necula.
//!
//! These passes move instructions between blocks, merge blocks and copy them, so nothing ties the result to the virtual
//! code. Instead the versions before and after are run side by side on symbols, along every path from one *cut point*
//! to the next. A cut point is the start of a block at which the versions agree: they have had the same effects, in a
//! sound order, and hold the same in every live register. The entry is one, and each path finds the next, so by
//! induction they agree on every run.
//!
//! The old version leads. Where it branches, the path forks on the condition, and the new version follows by the same
//! assumptions. A block that the pass has left alone is not run at all.

mod execute;
pub mod pipelined;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, BlockData, Function, Inst, Opcode};

use self::execute::{Assumptions, Execution, Symbolic, Version};
use super::{Verdict, order};
use crate::context::Context;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

/// How many cut points in a row may turn out to be false ones before the code is taken to be wrong.
const MOST_RETREATS: usize = 3;

struct Prover<'a> {
    context: &'a Context<'a>,
    before: &'a Function,
    after: &'a Function,
    cfg_after: Cfg,
    live_before: Live<'a>,
    live_after: Live<'a>,
    /// The blocks that looked like cut points, but from which the versions part.
    false_cuts: SecondaryMap<Block, bool>,
}

/// Where a version is in its code.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    AtStart(Block),
    /// It has run the block, and has yet to choose a successor.
    AtEnd(Block),
    Exited,
}

/// Both versions, part of the way from a cut point.
#[derive(Clone)]
struct Path<'a> {
    old: Execution<'a>,
    new: Execution<'a>,
    /// The old version is at the start of this block.
    old_block: Block,
    new_progress: Progress,
    assumptions: Assumptions,
    /// Which entry of a table each indirect jump takes, by the address that it jumps to.
    entries_taken: Vec<(Symbolic, usize)>,
    /// The blocks that the old version has run, and the new one has not.
    new_is_behind_at: Vec<Block>,
    /// Why the versions did not agree at the first block where they might have.
    first_difference: Option<String>,
}

pub fn check(context: &Context, mut before: Function, after: &Function) -> Verdict {
    let is_left_alone = |(block, old)| after.blocks.get(block).is_some_and(|new| is_unchanged(old, new));
    if before.tables == after.tables && before.labels == after.labels && before.blocks.iter().all(is_left_alone) {
        return Ok(());
    }
    // An undefined register keeps what it had, so it must count as live.
    for block in before.blocks.values_mut() {
        block.insts.retain(|inst| inst.opcode != Opcode::Undefined);
    }
    let cfg_after = Cfg::new(after);
    let mut prover = Prover {
        context,
        before: &before,
        after,
        live_before: Live::new(context, &before, &Cfg::new(&before), Stage::AfterFrame),
        live_after: Live::new(context, after, &cfg_after, Stage::AfterFrame),
        cfg_after,
        false_cuts: SecondaryMap::new(),
    };
    prover.prove()
}

fn is_unchanged(old: &BlockData, new: &BlockData) -> bool {
    let is_same =
        |(old, new): (&Inst, &Inst)| old.opcode == new.opcode && old.guard == new.guard && old.operands == new.operands;
    old.successors == new.successors
        && old.insts.len() == new.insts.len()
        && old.insts.iter().zip(&new.insts).all(is_same)
}

/// The targets of an indirect jump, by their entries in its table or among the labels.
fn targets(function: &Function, table: Option<u32>) -> Vec<Option<Block>> {
    match table {
        Some(table) => function.tables[table as usize].iter().copied().map(Some).collect(),
        None => function.labels.clone(),
    }
}

impl<'a> Prover<'a> {
    /// Follows the paths from each cut point.
    ///
    /// The versions may agree at a block by chance, as when an instruction that has moved out of it sets what its
    /// register held anyway. From there, knowing only that they agree, they then part. So a failure first *retreats*: it
    /// strikes off its cut point, and follows again the paths that ended there.
    fn prove(&mut self) -> Verdict {
        let mut reached_from: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        // Each cut point, with the failures that have been retreated from on the way to it.
        let mut pending: Vec<(Block, Vec<String>)> = vec![(Function::ENTRY, Vec::new())];
        while let Some((cut, mut failures)) = pending.pop() {
            if self.false_cuts[cut] {
                continue;
            }
            match self.next_cuts(cut) {
                Ok(next_cuts) => {
                    for next in next_cuts {
                        if reached_from[next].is_empty() {
                            pending.push((next, Vec::new()));
                        }
                        reached_from[next].push(cut);
                    }
                }
                Err(failure) => {
                    failures.push(format!("from {cut}: {failure}"));
                    if cut == Function::ENTRY || failures.len() > MOST_RETREATS {
                        return Err(failures.swap_remove(0));
                    }
                    self.false_cuts[cut] = true;
                    reached_from[cut].dedup();
                    pending.extend(reached_from[cut].iter().map(|&earlier| (earlier, failures.clone())));
                }
            }
        }
        Ok(())
    }

    /// Whether a block is in both versions, and has not been struck off.
    fn may_be_cut(&self, block: Block) -> bool {
        let is_in = |function: &Function| function.blocks.get(block).is_some_and(|data| !data.insts.is_empty());
        is_in(self.before) && is_in(self.after) && self.cfg_after.is_reachable(block) && !self.false_cuts[block]
    }

    /// The registers in which the versions must agree at a cut point. Calls need `sp` and the standing steps unseen.
    fn must_agree(&self, block: Block) -> RegSet {
        let convention = &self.context.convention;
        let mut registers = self.live_before.at_start(block);
        registers.insert(convention.stack_pointer);
        for &(register, _) in &convention.standing_steps {
            registers.insert(register);
        }
        registers
    }

    /// The cut points at which the paths from one end.
    fn next_cuts(&self, cut: Block) -> Result<Vec<Block>, String> {
        let old = &self.before.blocks[cut];
        if is_unchanged(old, &self.after.blocks[cut])
            && !matches!(old.terminator().opcode, Opcode::IndirectJump { .. })
            && old.successors.iter().all(|&next| self.may_be_cut(next))
        {
            return Ok(old.successors.to_vec());
        }

        let agreed = self.must_agree(cut);
        let mut paths = vec![Path {
            old: Execution::new(self.context, Version::Before, agreed),
            new: Execution::new(self.context, Version::After, agreed),
            old_block: cut,
            new_progress: Progress::AtStart(cut),
            assumptions: Assumptions::default(),
            entries_taken: Vec::new(),
            new_is_behind_at: Vec::new(),
            first_difference: None,
        }];
        // Right code mostly agrees again within a pass over the function. Wrong code may go round a loop for ever.
        let mut blocks_left = 64 + 4 * self.before.blocks.len();
        let mut cuts = Vec::new();
        while let Some(mut path) = paths.pop() {
            if blocks_left == 0 {
                // With no difference seen, the code is unproved but not wrong. A copy of a loop's first trip keeps
                // the new version one trip ahead for ever, and a row of branches has too many paths.
                return path.first_difference.map_or(Ok(cuts), Err);
            }
            blocks_left -= 1;
            let data = &self.before.blocks[path.old_block];
            for inst in &data.insts {
                path.old.run(inst, &mut path.assumptions);
            }
            path.new_is_behind_at.push(path.old_block);
            if data.successors.is_empty() {
                self.agree_at_exit(&mut path)?;
                continue;
            }
            for mut fork in self.fork(path) {
                if self.agree_at_block(&mut fork)? {
                    cuts.push(fork.old_block);
                } else {
                    paths.push(fork);
                }
            }
        }
        Ok(cuts)
    }

    /// The ways in which the old version can leave the block that it has run.
    fn fork(&self, mut path: Path<'a>) -> Vec<Path<'a>> {
        let data = &self.before.blocks[path.old_block];
        if let Some(next) = path.settled_successor(&path.old, self.before, path.old_block) {
            path.old_block = next;
            return vec![path];
        }
        let jump = data.terminator();
        let mut forks = Vec::new();
        if let Some(condition) = path.old.branch_condition(jump) {
            for (holds, next) in [(true, data.successors[0]), (false, data.successors[1])] {
                let mut fork = Path { old_block: next, ..path.clone() };
                fork.assumptions.assume(condition, holds);
                forks.push(fork);
            }
        } else if let Opcode::IndirectJump { table } = jump.opcode {
            // One fork does for all the entries that lead to the same blocks in both versions.
            let (address, new_targets) = (jump_address(&path.old, jump), targets(self.after, table));
            let successors: FxHashSet<Block> = data.successors.iter().copied().collect();
            let mut seen = FxHashSet::default();
            for (entry, target) in targets(self.before, table).into_iter().enumerate() {
                if let Some(next) = target.filter(|next| successors.contains(next))
                    && seen.insert((next, new_targets.get(entry)))
                {
                    let mut fork = Path { old_block: next, ..path.clone() };
                    fork.entries_taken.push((address, entry));
                    forks.push(fork);
                }
            }
        }
        forks
    }

    /// Runs the new version for as long as `goes_into` allows, and the assumptions say which way it goes.
    fn advance_new(&self, path: &mut Path<'a>, goes_into: impl Fn(&Path, Block) -> bool) {
        // It may be in a loop that nothing leaves.
        for _ in 0..2 * (self.after.blocks.len() + path.new_is_behind_at.len()) {
            match path.new_progress {
                Progress::AtStart(block) if goes_into(path, block) => {
                    path.new_is_behind_at.retain(|&other| other != block);
                    let data = &self.after.blocks[block];
                    for inst in &data.insts {
                        path.new.run(inst, &mut path.assumptions);
                    }
                    path.new_progress =
                        if data.successors.is_empty() { Progress::Exited } else { Progress::AtEnd(block) };
                }
                Progress::AtEnd(block) if let Some(next) = path.settled_successor(&path.new, self.after, block) => {
                    path.new_progress = Progress::AtStart(next);
                }
                _ => return,
            }
        }
    }

    /// Whether the new version goes from one block to another by plain jumps, as through a tail that it now shares.
    fn is_on_the_way(&self, from: Block, to: Block) -> bool {
        let mut block = from;
        for _ in 0..self.after.blocks.len() {
            let data = &self.after.blocks[block];
            if block == to || !data.has_plain_jump() {
                break;
            }
            block = data.successors[0];
        }
        block == to && from != to
    }

    fn agree_at_exit(&self, path: &mut Path<'a>) -> Verdict {
        self.advance_new(path, |_, _| true);
        let matched = match path.new_progress {
            Progress::Exited => order::match_up(self.context, &path.old.effects, &path.new.effects, |_| false),
            _ => Err("it goes another way".to_owned()),
        };
        let old_indices = matched.map_err(|difference| path.first_difference.take().unwrap_or(difference))?;
        for &(register, _) in &self.context.convention.standing_steps {
            if path.old.is_undisturbed(register) && !path.new.is_undisturbed(register) {
                return Err(format!("{register} is left at another value than its standing step"));
            }
        }
        order::check_order(self.context, self.before, &path.old.effects, old_indices)
    }

    /// Whether the path can end at the block that the old version has come to. If not, the versions may yet agree later.
    fn agree_at_block(&self, path: &mut Path<'a>) -> Result<bool, String> {
        let block = path.old_block;
        if !self.may_be_cut(block) {
            return Ok(false);
        }
        // The new version must not run past a block at which the old one has yet to arrive.
        let is_dispatch = matches!(self.before.blocks[block].terminator().opcode, Opcode::IndirectJump { .. });
        self.advance_new(path, |path, next| {
            // A jump that can go to its own block may have been made by a copy of that block.
            let has_caught_up = is_dispatch && next == block && path.new.effects.len() >= path.old.effects.len();
            let is_behind = path.new_is_behind_at.contains(&next) && !has_caught_up;
            !self.may_be_cut(next) || is_behind || self.is_on_the_way(next, block)
        });
        if path.new_progress != Progress::AtStart(block) {
            return Ok(false);
        }
        match order::match_up(self.context, &path.old.effects, &path.new.effects, |_| false) {
            Ok(old_indices) => order::check_order(self.context, self.before, &path.old.effects, old_indices)?,
            Err(difference) => {
                path.first_difference.get_or_insert(difference);
                return Ok(false);
            }
        }
        path.old.effects.clear();
        path.new.effects.clear();

        let must_agree = self.must_agree(block);
        let mut has_run_ahead = false;
        for register in (must_agree | self.live_after.at_start(block)).iter() {
            let value = path.new.get(register);
            if value == path.old.get(register) {
                continue;
            }
            // A standing step may be set at any time, and under any guard.
            let is_standing = path.new.is_standing_step(register, value)
                || (path.new.is_undisturbed(register) && !path.old.has_written(register));
            if must_agree.contains(register) && !is_standing {
                path.first_difference.get_or_insert_with(|| format!("{register} holds another value at {block}"));
                return Ok(false);
            }
            has_run_ahead = true;
        }
        // The new version may have taken instructions from the start of a block that has no other way in.
        Ok(!has_run_ahead || self.cfg_after.predecessors(block).len() > 1)
    }
}

fn jump_address(execution: &Execution, jump: &Inst) -> Symbolic {
    execution.source(&jump.operands[0]).expect("an indirect jump reads its address")
}

impl Path<'_> {
    /// Where one version goes from the block that it has just run, if that is certain or has been assumed.
    fn settled_successor(&self, execution: &Execution, function: &Function, block: Block) -> Option<Block> {
        let (data, jump) = (&function.blocks[block], function.blocks[block].terminator());
        match (&jump.opcode, execution.branch_condition(jump)) {
            (&Opcode::IndirectJump { table }, _) => {
                let address = jump_address(execution, jump);
                let &(_, entry) = self.entries_taken.iter().find(|&&(other, _)| other == address)?;
                match table {
                    Some(table) => function.tables[table as usize].get(entry).copied(),
                    None => *function.labels.get(entry)?,
                }
            }
            (_, Some(condition)) => {
                let holds = self.assumptions.truth_of(condition)?;
                Some(data.successors[if holds { 0 } else { 1 }])
            }
            (_, None) => Some(data.successors[0]),
        }
    }
}
