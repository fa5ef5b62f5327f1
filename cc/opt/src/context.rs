//! What a pass over one function may know of everything else.

use zsim_cost::CostModel;
use zsim_ir::analysis::{Cfg, Frequencies, Loops};
use zsim_ir::{Call, Callee, Data, DataModel, Function, Leaf, Linkage, Module, Symbol};
use zsim_isa::Machine;

use crate::program::facts::Facts;
use crate::program::library::{Routine, routine_called};
use crate::program::summary::Summary;
use crate::{Level, Options};

/// The functions that are being optimised are out of `module` for the time.
pub struct Context<'a> {
    pub module: &'a Module,
    pub model: DataModel,
    pub machine: &'a Machine,
    pub costs: &'a CostModel,
    pub options: &'a Options,
    pub facts: &'a Facts,
    /// The function that the pass is working on.
    pub symbol: Symbol,
}

impl Context<'_> {
    pub fn wants_small_code(&self) -> bool {
        self.options.level == Level::Os || self.module.symbols[self.symbol].effects.cold
    }

    pub fn heat(&self) -> f32 {
        self.facts[self.symbol].heat
    }

    pub fn frequencies(&self, function: &Function, cfg: &Cfg, loops: &Loops) -> Frequencies {
        Frequencies::of_function(function, &self.module.symbols, cfg, loops)
    }

    /// A variable's definition, if no other can replace it.
    pub fn final_data(&self, symbol: Symbol) -> Option<&Data> {
        let is_final = matches!(self.module.symbols[symbol].linkage, Linkage::Internal | Linkage::External);
        self.module.data[symbol].as_deref().filter(|_| is_final)
    }

    /// A variable that always holds its initial value.
    pub fn constant_data(&self, symbol: Symbol) -> Option<&Data> {
        self.final_data(symbol).filter(|data| data.read_only || self.facts[symbol].never_written)
    }

    pub fn routine(&self, function: &Function, call: &Call) -> Option<Routine> {
        routine_called(self.module, self.facts, function, call)
    }

    pub fn summary(&self, function: &Function, call: &Call) -> Summary {
        if let Some(routine) = self.routine(function, call) {
            return routine.summary(self.model);
        }
        match &call.callee {
            Callee::Instruction(_) | Callee::Addressing(_) => Summary::NOTHING,
            Callee::Assembly(assembly) if !assembly.touches_memory => {
                Summary { has_other_effects: assembly.volatile || call.results.is_empty(), ..Summary::NOTHING }
            }
            _ => direct_callee(function, call).map_or(Summary::ANYTHING, |callee| self.facts[callee].summary),
        }
    }
}

pub fn direct_callee(function: &Function, call: &Call) -> Option<Symbol> {
    let Callee::Function(callee) = call.callee else { return None };
    match function.as_leaf(callee)? {
        Leaf::Symbol(symbol, 0) => Some(symbol),
        _ => None,
    }
}
