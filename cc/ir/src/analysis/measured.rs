//! The odds of each edge, from how often blocks ran in a measured run.
//!
//! Counts are used only as ratios around one branch. So they stay useful when passes copy, split and merge blocks,
//! without any pass having to keep them exact.

use super::Cfg;
use crate::{Block, Function};

/// How often `from` went on to each of its successors, in their order, if the counts show that.
pub(super) fn edge_counts(function: &Function, cfg: &Cfg, from: Block) -> Option<Vec<f32>> {
    let total = function.blocks[from].runs? as f32;
    let successors = cfg.successors(from);
    let runs: Vec<f32> = successors.iter().map(|&to| runs_of(function, cfg, to)).collect::<Option<_>>()?;

    // A block with no other way in ran once for each time that its edge was taken.
    let is_exact = |to: Block| function.blocks[to].runs.is_some() && cfg.predecessors(to).len() == 1;
    let edges = || successors.iter().copied().zip(runs.iter().copied());
    let exact: f32 = edges().filter(|&(to, _)| is_exact(to)).map(|(_, runs)| runs).sum();

    // The other edges share what is left, in proportion to the most that each could have had.
    let left = (total - exact).max(0.0);
    let most: f32 = edges().filter(|&(to, _)| !is_exact(to)).map(|(_, runs)| runs.min(left)).sum();
    let share = if most > 0.0 { left / most } else { 0.0 };
    let counts: Vec<f32> = edges().map(|(to, runs)| if is_exact(to) { runs } else { runs.min(left) * share }).collect();

    // A branch that never ran shows nothing.
    counts.iter().any(|&count| count > 0.0).then_some(counts)
}

/// A block that a pass has put on an edge has no count. It ran at most as often as the one that it leads to.
fn runs_of(function: &Function, cfg: &Cfg, block: Block) -> Option<f32> {
    let runs = match (function.blocks[block].runs, cfg.successors(block)) {
        (Some(runs), _) => runs,
        (None, &[next]) => function.blocks[next].runs?,
        (None, _) => return None,
    };
    Some(runs as f32)
}
