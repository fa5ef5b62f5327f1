//! Mends the `Bind`s of a function whose blocks have been copied, once SSA form has been restored.
//!
//! A `Bind` may use the phis that the code needed, but never asks for another.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{Formula, InlineSite, SourceNote, Variable};
use zsim_ir::{Block, Function, Kind, Value};

use super::binds;
use super::ssa::Renamer;

/// How many blocks before a join are searched for the last assignment of each variable.
const MOST_BLOCKS: usize = 8;
/// Joins with more predecessors than this are not searched.
const MOST_PREDECESSORS: usize = 16;

/// The renamer's variable for an instruction that has been copied, or for a copy.
pub type VariableOf<'a> = &'a dyn Fn(Value) -> Option<usize>;

pub fn run(function: &mut Function, cfg: &Cfg, renamer: &mut Renamer, variable_of: VariableOf) {
    if !binds::has_any(function) {
        return;
    }
    for join in renamer.blocks_with_new_phis() {
        repeat_assignments(function, cfg, join, variable_of);
    }

    let mut latest: FxHashMap<usize, Value> = FxHashMap::default();
    for &block in cfg.reverse_postorder() {
        latest.clear();
        for position in 0..function.blocks[block].body.len() {
            let value = function.blocks[block].body[position];
            if let Some(variable) = variable_of(value) {
                latest.insert(variable, value);
            } else if let Some(note) = function.note(value)
                && note.mentions().any(|mention| variable_of(mention).is_some())
            {
                let renamed = note.substitute(|mention| {
                    let Some(variable) = variable_of(mention) else { return Some(Formula::leaf(mention)) };
                    let current = latest.get(&variable).copied().or_else(|| renamer.existing_at_start(variable, block));
                    current.map(Formula::leaf)
                });
                function.values[value].kind = Kind::Bind(Box::new(renamed));
            }
        }
    }
}

/// Where copies of one assignment meet, they will name different values. So it is made again, to name their phi.
fn repeat_assignments(function: &mut Function, cfg: &Cfg, join: Block, variable_of: VariableOf) {
    let [first, ref others @ ..] = *cfg.predecessors(join) else { return };
    if others.len() >= MOST_PREDECESSORS {
        return;
    }
    let mut common = last_assignments(function, cfg, first, variable_of);
    for &other in others {
        let theirs = last_assignments(function, cfg, other, variable_of);
        common.retain(|part, own| theirs.get(part).is_some_and(|&bind| function.kind(bind) == function.kind(*own)));
    }
    let mut originals: Vec<Value> = common.into_values().collect();
    originals.sort_unstable();
    let repeats: Vec<Value> =
        originals.into_iter().map(|bind| function.values.push(function.values[bind].clone())).collect();
    super::blocks::prepend(function, join, repeats);
}

type Part = (InlineSite, Variable, u32);

/// The assignments in force at the end of a block that mention copied values, as far as they are found nearby.
fn last_assignments(
    function: &Function,
    cfg: &Cfg,
    mut block: Block,
    variable_of: VariableOf,
) -> FxHashMap<Part, Value> {
    let mut found = FxHashMap::default();
    let mut assigned_later = FxHashSet::default();
    let mut defined_later = FxHashSet::default();
    for _ in 0..MOST_BLOCKS {
        for value in binds::unconditional(function, block).into_iter().rev() {
            defined_later.extend(variable_of(value));
            let Some(assignment @ &SourceNote::Assign { variable, offset, .. }) = function.note(value) else {
                continue;
            };
            let part = (function.values[value].loc.site, variable, offset);
            let copied: Vec<usize> = assignment.mentions().filter_map(variable_of).collect();
            // A later copy of a value that it mentions belongs to another iteration.
            let is_current = copied.iter().all(|mention| !defined_later.contains(mention));
            if assigned_later.insert(part) && !copied.is_empty() && is_current {
                found.insert(part, value);
            }
        }
        let [only] = *cfg.predecessors(block) else { break };
        block = only;
    }
    found
}
