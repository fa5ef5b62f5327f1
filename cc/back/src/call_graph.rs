//! Who calls whom in a module, and which functions can be entered from outside it.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Address, Callee, Function, Kind, Leaf, Linkage, Module, Symbol, Value};
use zsim_isa::Machine;

use crate::context::StepsOnEntry;

/// Gateways each pay to set every standing step, so there may be only this few of them.
const FUNCTIONS_PER_GATEWAY: usize = 16;

pub struct CallGraph {
    functions: Vec<Symbol>,
    callees: SecondaryMap<Symbol, Vec<Symbol>>,
    is_address_taken: SecondaryMap<Symbol, bool>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let mut graph =
            CallGraph { functions: Vec::new(), callees: SecondaryMap::new(), is_address_taken: SecondaryMap::new() };
        for (symbol, function) in
            module.defined_functions().filter(|&(it, _)| module.symbols[it].linkage != Linkage::InlineOnly)
        {
            graph.functions.push(symbol);
            graph.scan(symbol, function);
        }
        for relocation in module.data.values().flatten().flat_map(|data| &data.relocations) {
            if let Address::Symbol(symbol) = relocation.target {
                graph.is_address_taken[symbol] = true;
            }
        }
        graph
    }

    fn scan(&mut self, caller: Symbol, function: &Function) {
        let symbol_of = |value: Value| match function.as_leaf(value) {
            Some(Leaf::Symbol(symbol, _)) => Some(symbol),
            _ => None,
        };
        let mut take_address = |&value: &Value| {
            if let Some(symbol) = symbol_of(value) {
                self.is_address_taken[symbol] = true;
            }
        };
        for block in function.blocks.values() {
            block.terminator.for_each_operand(&mut take_address);
            for kind in block.body.iter().map(|&value| function.kind(value)) {
                match kind {
                    Kind::Call(call) if let Callee::Function(callee) = call.callee => {
                        self.callees[caller].extend(symbol_of(callee));
                        call.args.iter().for_each(&mut take_address);
                    }
                    _ => kind.for_each_operand(&mut take_address),
                }
            }
        }
    }

    /// The functions in groups. If `callees_first`, each calls only earlier groups, recursion aside.
    pub fn levels(&self, callees_first: bool) -> Vec<Vec<Symbol>> {
        if !callees_first {
            return vec![self.functions.clone()];
        }
        let mut heights: SecondaryMap<Symbol, Option<usize>> = SecondaryMap::new();
        let mut pending: Vec<_> = self.functions.iter().rev().map(|&symbol| (symbol, false)).collect();
        while let Some((symbol, is_explored)) = pending.pop() {
            if is_explored {
                heights[symbol] =
                    Some(1 + self.callees[symbol].iter().filter_map(|&it| heights[it]).max().unwrap_or(0));
            } else if heights[symbol].is_none() {
                heights[symbol] = Some(0);
                pending.push((symbol, true));
                pending.extend(self.callees[symbol].iter().map(|&callee| (callee, false)));
            }
        }
        let mut levels = Vec::new();
        for &symbol in &self.functions {
            let height = heights[symbol].unwrap_or(0);
            levels.resize(levels.len().max(height + 1), Vec::new());
            levels[height].push(symbol);
        }
        levels
    }

    /// Which functions may rely on the standing steps being set.
    pub fn entries(&self, module: &Module, machine: &Machine) -> SecondaryMap<Symbol, StepsOnEntry> {
        let mut is_exposed: SecondaryMap<Symbol, bool> = SecondaryMap::new();
        for (symbol, info) in &module.symbols {
            is_exposed[symbol] |= info.linkage != Linkage::Internal || info.section.is_some();
            is_exposed[symbol] |= info.used || info.retained || info.opaque;
            if let Some(target) = info.alias_of {
                is_exposed[target] = true;
            }
        }
        module.constructors.iter().chain(&module.destructors).for_each(|&(_, symbol)| is_exposed[symbol] = true);
        // If no outside code can read a pointer out of the data, it gets one only from code that has set the steps.
        let leaks_pointers = module
            .data
            .iter()
            .any(|(it, data)| is_exposed[it] && data.as_ref().is_some_and(|it| !it.relocations.is_empty()));
        let (exposed, hidden): (Vec<Symbol>, Vec<Symbol>) =
            self.functions.iter().partition(|&&symbol| is_exposed[symbol]);
        // A task that is started from a pointer finds whatever its first registers were made up to be.
        let may_start_tasks =
            machine.interrupts.is_some() || module.defined_functions().any(|(_, it)| it.restrictions.is_naked);
        let has_gateways = !leaks_pointers
            && !may_start_tasks
            && hidden.iter().any(|&symbol| self.is_address_taken[symbol])
            && exposed.len() <= 1 + hidden.len() / FUNCTIONS_PER_GATEWAY;
        let mut entries = SecondaryMap::new();
        exposed.into_iter().filter(|_| has_gateways).for_each(|symbol| entries[symbol] = StepsOnEntry::Gateway);
        hidden
            .into_iter()
            .filter(|&symbol| has_gateways || !self.is_address_taken[symbol])
            .for_each(|it| entries[it] = StepsOnEntry::Private);
        entries
    }
}
