//! The call graph.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Call, Function, Kind, Module, Symbol, Value};

use crate::context::direct_callee;
use crate::support::values::instructions;

/// Each direct call in a function, with its callee.
pub fn direct_calls(function: &Function) -> impl Iterator<Item = (Value, &Call, Symbol)> {
    instructions(function).filter_map(|value| match function.kind(value) {
        Kind::Call(call) => Some((value, &**call, direct_callee(function, call)?)),
        _ => None,
    })
}

/// Old C lets a call disagree with its callee.
pub fn matches_signature(caller: &Function, call: &Call, callee: &Function) -> bool {
    call.results == callee.results
        && call.args.iter().map(|&argument| caller.ty(argument)).eq(callee.params.iter().map(|param| param.ty))
}

/// The defined functions in groups, each of which calls only earlier groups, except where there is recursion.
pub fn callees_first(module: &Module) -> Vec<Vec<Symbol>> {
    let callees = |symbol: Symbol| -> Vec<Symbol> {
        let calls = module.functions[symbol].iter().flat_map(|function| direct_calls(function));
        calls.map(|(_, _, callee)| callee).filter(|&callee| module.functions[callee].is_some()).collect()
    };
    let mut groups: Vec<Vec<Symbol>> = Vec::new();
    let mut is_seen: SecondaryMap<Symbol, bool> = SecondaryMap::new();
    // For a finished function, its group's number plus one.
    let mut heights: SecondaryMap<Symbol, usize> = SecondaryMap::new();
    for (root, _) in module.defined_functions() {
        if std::mem::replace(&mut is_seen[root], true) {
            continue;
        }
        let mut stack = vec![(root, callees(root), 0)];
        while let Some((symbol, called, next)) = stack.last_mut() {
            if let Some(&callee) = called.get(*next) {
                *next += 1;
                if !std::mem::replace(&mut is_seen[callee], true) {
                    stack.push((callee, callees(callee), 0));
                }
                continue;
            }
            let group = called.iter().map(|&callee| heights[callee]).max().unwrap_or(0);
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(*symbol);
            heights[*symbol] = group + 1;
            stack.pop();
        }
    }
    groups
}
