//! Guesses which way each branch of an IR function goes, after Ball and Larus, unless that has been measured.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::cfg::index;
use super::frequency::{leaves_loop, loop_weight};
use super::measured::edge_counts;
use super::{Cfg, Frequencies, Loops};
use crate::{Block, Callee, Function, Hint, Kind, Leaf, Op, Symbol, SymbolInfo, Terminator, Value};

const COLD: f32 = 1.0 / 2000.0;
const HINTED: f32 = 50.0;
/// The weight of the edge that skips a loop, against the one that enters it.
const SKIPS_LOOP: f32 = 1.0 / 4.0;

impl Frequencies {
    /// From the function's measured counts where it has them, and from guesses elsewhere.
    pub fn of_function(
        function: &Function,
        symbols: &PrimaryMap<Symbol, SymbolInfo>,
        cfg: &Cfg,
        loops: &Loops,
    ) -> Frequencies {
        let mut measured = FxHashMap::default();
        for &from in cfg.reverse_postorder() {
            if let Some(counts) = edge_counts(function, cfg, from) {
                measured.extend(cfg.successors(from).iter().zip(counts).map(|(&to, count)| ((from, to), count)));
            }
        }
        let cold = cold_blocks(function, symbols, cfg);
        Frequencies::from_odds(cfg, loops, |from, to| match measured.get(&(from, to)) {
            Some(&count) => count,
            None if cold[index(to)] => COLD * loop_weight(loops, from, to),
            None => guessed_odds(function, cfg, loops, from, to) * loop_weight(loops, from, to),
        })
    }
}

/// The odds of an edge against the other way out of its block, apart from what leaving a loop adds.
fn guessed_odds(function: &Function, cfg: &Cfg, loops: &Loops, from: Block, to: Block) -> f32 {
    let Terminator::Branch { condition, targets, hint } = function.blocks[from].terminator else { return 1.0 };
    if to != targets[0] {
        return 1.0;
    }
    let enters = |target| enters_loop(cfg, loops, from, target);
    match hint {
        Hint::Likely => HINTED,
        Hint::Unlikely => 1.0 / HINTED,
        _ if targets.iter().any(|&target| leaves_loop(loops, from, target)) => 1.0,
        _ if enters(targets[0]) && !enters(targets[1]) => 1.0 / SKIPS_LOOP,
        _ if enters(targets[1]) && !enters(targets[0]) => SKIPS_LOOP,
        _ => condition_odds(function, condition),
    }
}

/// Whether `to` is the header of a loop that `from` is outside, or leads straight to one.
fn enters_loop(cfg: &Cfg, loops: &Loops, from: Block, to: Block) -> bool {
    let is_entered = |block| loops.headed_by(block).is_some_and(|id| !loops.contains(id, from));
    is_entered(to) || (cfg.predecessors(to).len() == 1 && matches!(cfg.successors(to), &[next] if is_entered(next)))
}

/// The blocks from which every path calls a cold function or never returns.
fn cold_blocks(function: &Function, symbols: &PrimaryMap<Symbol, SymbolInfo>, cfg: &Cfg) -> Vec<bool> {
    let calls_cold = |&value: &Value| match function.kind(value) {
        Kind::Call(call) => matches!(call.callee, Callee::Function(callee)
            if matches!(function.as_leaf(callee), Some(Leaf::Symbol(symbol, _)) if symbols[symbol].effects.cold)),
        _ => false,
    };
    let mut cold = vec![false; cfg.block_count()];
    for &block in cfg.reverse_postorder().iter().rev() {
        let data = &function.blocks[block];
        let ends_cold = !matches!(data.terminator, Terminator::Return(_))
            && cfg.successors(block).iter().all(|&next| cold[index(next)]);
        cold[index(block)] = ends_cold || data.body.iter().any(calls_cold);
    }
    cold
}

/// The odds that a condition holds: things are seldom equal, null or negative.
fn condition_odds(function: &Function, condition: Value) -> f32 {
    let Kind::Op(op, [left, right, _], _) = *function.kind(condition) else { return 1.0 };
    if !op.is_compare() {
        return 1.0;
    }
    let against_zero = function.as_constant(right) == Some(0);
    let equal = match function.kind(left) {
        _ if function.ty(left).is_pointer() => 0.4,
        Kind::Op(Op::And, ..) if against_zero => 1.0,
        _ if against_zero => 0.7,
        _ => 0.5,
    };
    match op {
        Op::Eq | Op::FEq => equal,
        Op::Ne | Op::FNe => 1.0 / equal,
        Op::SLt | Op::SLe if against_zero => 0.4,
        Op::SGt | Op::SGe if against_zero => 2.5,
        _ => 1.0,
    }
}
