//! Gathers a run of tests of one value against constants into a `switch`, which the back end can decide
//! by a table, by bit tests or by guarded comparisons.

use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Hint, Op, Terminator, Value};

use crate::context::Context;
use crate::support::binds;
use crate::support::blocks::{add_entry, pinned_blocks, tidy_cfg};
use crate::support::values::{UseCounts, as_comparison, incoming, use_counts};

/// Fewer tests than this, unless a switch follows them, are quickest in the order that they were written in.
const LEAST_CASES: usize = 5;
const MOST_CASES: usize = 256;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let (uses, pinned) = (use_counts(function), pinned_blocks(function));
    let mut changed = false;
    for &block in cfg.reverse_postorder() {
        let Some((value, ..)) = equality(function, block) else { continue };
        let next = |&from: &Block| {
            let (_, _, [_, next]) = equality(function, from)?;
            (!pinned[next] && only_tests(function, &cfg, &uses, next, value)).then_some(next)
        };
        let run: Vec<Block> = std::iter::successors(Some(block), next).take(MOST_CASES).collect();
        changed |= gather(function, context.model, value, &run);
    }
    changed
}

/// The value and the constant that a block's branch compares, and where it goes if they are equal and if not.
fn equality(function: &Function, block: Block) -> Option<(Value, u128, [Block; 2])> {
    let Terminator::Branch { condition, targets: [then, otherwise], hint: Hint::None } =
        function.blocks[block].terminator
    else {
        return None;
    };
    let (op, value, constant) = as_comparison(function, condition).filter(|found| function.ty(found.1).is_int())?;
    match op {
        Op::Eq => Some((value, function.as_constant(constant)?, [then, otherwise])),
        Op::Ne => Some((value, function.as_constant(constant)?, [otherwise, then])),
        _ => None,
    }
}

fn only_tests(function: &Function, cfg: &Cfg, uses: &UseCounts, block: Block, value: Value) -> bool {
    let data = &function.blocks[block];
    let mut body = data.body.iter().filter(|&&value| !function.is_bind(value));
    cfg.predecessors(block).len() == 1
        && match data.terminator {
            Terminator::Switch { value: tested, ref cases, .. } => {
                tested == value && cases.len() <= MOST_CASES && body.next().is_none()
            }
            Terminator::Branch { condition, .. } => {
                equality(function, block).is_some_and(|test| test.0 == value)
                    && body.all(|&value| value == condition && uses[value] == 1)
            }
            _ => false,
        }
}

/// Replaces a run of tests by one switch in its first block, and says whether it did.
fn gather(function: &mut Function, model: zsim_ir::DataModel, value: Value, run: &[Block]) -> bool {
    let &[head, .., last] = run else { return false };
    // Each edge with the block that it leaves: the default first.
    let (mut cases, mut edges) = (Vec::new(), Vec::new());
    for &block in run {
        match (equality(function, block), &function.blocks[block].terminator) {
            (Some((_, case, [target, otherwise])), _) => {
                cases.push(case);
                edges.push((block, target));
                if block == last {
                    edges.insert(0, (block, otherwise));
                }
            }
            (_, Terminator::Switch { cases: more, targets, .. }) => {
                cases.extend(more);
                edges.insert(0, (block, targets[0]));
                edges.extend(targets[1..].iter().map(|&target| (block, target)));
            }
            _ => return false,
        }
    }
    let mut sorted = cases.clone();
    sorted.sort_unstable();
    if cases.len() < LEAST_CASES || sorted.windows(2).any(|pair| pair[0] == pair[1]) {
        return false;
    }

    for pair in run.windows(2).rev() {
        binds::carry_up(function, model, pair[0], pair[1], 1);
    }
    let mut landings: Vec<((Block, Block), Block)> = Vec::new();
    let targets = edges.iter().map(|&(from, to)| land(function, head, from, to, &mut landings)).collect();
    let mut reached: SmallVec<[Block; 8]> = edges.iter().map(|edge| edge.1).collect();
    reached.sort_unstable();
    reached.dedup();
    for block in reached {
        binds::forget_at(function, &run[1..], block);
        function.edit_phis(block, |_, entries| entries.retain(|entry| !run.contains(&entry.0)));
    }
    for &block in &run[1..] {
        function.blocks[block].terminator = Terminator::Unreachable;
    }
    function.blocks[head].terminator = Terminator::Switch { value, cases, targets };
    true
}

/// Where the switch goes in place of an edge: to a block of that edge's own, if phis must tell it from others.
fn land(
    function: &mut Function,
    head: Block,
    from: Block,
    to: Block,
    landings: &mut Vec<((Block, Block), Block)>,
) -> Block {
    if function.phis(to).is_empty() {
        return to;
    }
    landings.iter().find(|landing| landing.0 == (from, to)).map(|landing| landing.1).unwrap_or_else(|| {
        let landing = crate::support::blocks::add_jump(function, to, function.blocks[head].loc);
        for phi in function.phis(to).to_vec() {
            if let Some(entry) = incoming(function, phi, from) {
                add_entry(function, phi, landing, entry);
            }
        }
        landings.push(((from, to), landing));
        landing
    })
}
