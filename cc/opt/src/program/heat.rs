//! Guesses how much each part of a program runs, so that code grows only where that is likely to pay.

use cranelift_entity::SecondaryMap;
use zsim_cost::CostModel;
use zsim_ir::analysis::{Cfg, Dominators, Frequencies, Loops};
use zsim_ir::{Block, Function, Kind, Module, Symbol};

use super::facts::Facts;
use crate::context::direct_callee;

/// About how many cases of a switch take most of its runs.
const BUSY_CASES: f32 = 3.0;
/// The heat of a function that may be called from where we cannot see.
const FROM_OUTSIDE: f32 = 2.0;
/// In a larger module than this, each part is a smaller share of the whole.
const SMALL_MODULE: f32 = 3000.0;
const SWEEPS: usize = 4;

/// Block frequencies, but for a switch: nobody knows which of its cases are busy, so each is taken to be.
pub fn of_blocks(function: &Function, module: &Module) -> SecondaryMap<Block, f32> {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let frequencies = Frequencies::of_function(function, &module.symbols, &cfg, &Loops::new(&cfg, &dominators));
    let mut heat = SecondaryMap::new();
    heat[Function::ENTRY] = 1.0;
    for &block in cfg.reverse_postorder() {
        let Some(above) = dominators.parent(block) else { continue };
        let share = frequencies.block(block) / frequencies.block(above);
        let boost = cfg.successors(above).len() as f32 / BUSY_CASES;
        heat[block] = heat[above] * share.max((share * boost).min(1.0));
    }
    heat
}

/// Sets each function's heat from that of its calls. A caller passes on only the square root of its own,
/// which keeps recursion and long chains of guesses in bounds.
pub fn note_functions(module: &Module, costs: &CostModel, facts: &mut Facts) {
    let mut calls: Vec<(Symbol, Symbol, f32)> = Vec::new();
    let mut size = 0;
    for (caller, function) in module.defined_functions() {
        size += costs.function_size(function);
        let heat = of_blocks(function, module);
        for (block, data) in &function.blocks {
            calls.extend(data.body.iter().filter_map(|&value| match function.kind(value) {
                Kind::Call(call) => Some((caller, direct_callee(function, call)?, heat[block])),
                _ => None,
            }));
        }
    }
    let mut least: SecondaryMap<Symbol, f32> = SecondaryMap::new();
    for symbol in module.symbols.keys() {
        least[symbol] = if facts[symbol].is_private { 0.0 } else { FROM_OUTSIDE };
    }
    let mut heat: SecondaryMap<Symbol, f32> = SecondaryMap::with_default(1.0);
    for _ in 0..SWEEPS {
        let mut next = least.clone();
        for &(caller, callee, share) in &calls {
            next[callee] += share * heat[caller].sqrt();
        }
        heat = next;
    }
    let dilution = (size as f32 / SMALL_MODULE).max(1.0);
    for symbol in module.symbols.keys() {
        facts[symbol].heat = heat[symbol] / dilution;
        facts[symbol].module_size = size;
    }
}
