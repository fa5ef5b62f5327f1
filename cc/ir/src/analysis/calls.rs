//! Which functions may run during a call.

use cranelift_entity::SecondaryMap;

use crate::{Callee, Kind, Leaf, Module, Symbol};

/// `roots`, and every function of the module that they may call, however indirectly.
pub fn reachable_by_calls(module: &Module, roots: Vec<Symbol>) -> Vec<Symbol> {
    let mut is_reached: SecondaryMap<Symbol, bool> = SecondaryMap::new();
    let mut reached = Vec::new();
    let mut pending = roots;
    while let Some(symbol) = pending.pop() {
        if is_reached[symbol] {
            continue;
        }
        is_reached[symbol] = true;
        reached.push(symbol);
        pending.extend(module.symbols[symbol].alias_of);

        let Some(function) = &module.functions[symbol] else { continue };
        for &value in function.blocks.values().flat_map(|block| &block.body) {
            let Kind::Call(call) = function.kind(value) else { continue };
            let Callee::Function(callee) = call.callee else { continue };
            match function.as_leaf(callee) {
                Some(Leaf::Symbol(callee, _)) => pending.push(callee),
                // A call through a pointer may go anywhere.
                _ => return module.defined_functions().map(|(symbol, _)| symbol).collect(),
            }
        }
    }
    reached
}
