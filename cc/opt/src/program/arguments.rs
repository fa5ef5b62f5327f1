//! Trims the signature of a function whose every call is in view: parameters that are unused or always
//! the same constant go, and so does a result that no caller reads.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Function, Inlining, Kind, Leaf, Module, Symbol, Terminator, Type, Value};

use super::calls::{direct_calls, matches_signature};
use super::facts::Facts;
use crate::support::binds;
use crate::support::compact::compact;
use crate::support::values::{map_mentions, use_counts};

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    /// No call has been seen.
    Open,
    Always(Leaf),
    Varies,
}

#[derive(Clone)]
struct Plan {
    arguments: Vec<Argument>,
    is_result_read: bool,
}

/// Gives the functions that have changed.
pub fn run(module: &mut Module, facts: &Facts) -> Vec<Symbol> {
    let mut plans = survey(module, facts);
    let mut changed = Vec::new();
    for (symbol, plan) in plans.iter_mut() {
        let (Some(function), Some(found)) = (module.functions[symbol].as_deref_mut(), plan.as_mut()) else { continue };
        let uses = use_counts(function);
        for (index, argument) in found.arguments.iter_mut().enumerate() {
            if *argument == Argument::Open || (*argument == Argument::Varies && uses[function.param(index)] == 0) {
                *argument = Argument::Always(Leaf::Undefined);
            }
        }
        found.is_result_read |= function.results.len() != 1;
        if found.is_result_read && found.arguments.iter().all(|&argument| argument == Argument::Varies) {
            *plan = None;
        }
    }
    for (symbol, function) in module.functions.iter_mut() {
        let Some(function) = function else { continue };
        let has_new_calls = trim_calls(function, &plans);
        if let Some(plan) = &plans[symbol] {
            trim_definition(function, plan);
        }
        if has_new_calls || plans[symbol].is_some() {
            changed.push(symbol);
        }
    }
    changed
}

fn survey(module: &Module, facts: &Facts) -> SecondaryMap<Symbol, Option<Plan>> {
    let mut plans: SecondaryMap<Symbol, Option<Plan>> = SecondaryMap::new();
    // `noinline` is how a program asks for a function to be measured as it is written.
    let may_change = |function: &Function| function.inlining != Inlining::Never && !function.restrictions.no_inline;
    for (symbol, function) in module.defined_functions().filter(|(_, function)| may_change(function)) {
        let arguments = vec![Argument::Open; function.params.len()];
        plans[symbol] = facts[symbol].is_private.then_some(Plan { arguments, is_result_read: false });
    }
    for (symbol, caller) in module.defined_functions() {
        let uses = use_counts(caller);
        for (value, call, callee) in direct_calls(caller) {
            if !module.functions[callee].as_deref().is_some_and(|callee| matches_signature(caller, call, callee)) {
                plans[callee] = None;
            }
            let Some(plan) = &mut plans[callee] else { continue };
            plan.is_result_read |= uses[value] > 0;
            for (index, (known, &argument)) in plan.arguments.iter_mut().zip(&call.args).enumerate() {
                *known = match caller.as_leaf(argument) {
                    Some(Leaf::Param(own)) if callee == symbol && own as usize == index => *known,
                    Some(leaf @ (Leaf::Constant(_) | Leaf::Symbol(..)))
                        if [Argument::Open, Argument::Always(leaf)].contains(known) =>
                    {
                        Argument::Always(leaf)
                    }
                    _ => Argument::Varies,
                };
            }
        }
    }
    plans
}

fn trim_calls(function: &mut Function, plans: &SecondaryMap<Symbol, Option<Plan>>) -> bool {
    let calls: Vec<(Value, &Plan)> =
        direct_calls(function).filter_map(|(value, _, callee)| Some((value, plans[callee].as_ref()?))).collect();
    let mut is_lost: SecondaryMap<Value, bool> = SecondaryMap::new();
    for &(value, plan) in &calls {
        is_lost[value] = !plan.is_result_read;
    }
    binds::forget_where(function, |_, bound| is_lost[bound]);
    for &(value, plan) in &calls {
        let inst = &mut function.values[value];
        let Kind::Call(call) = &mut inst.kind else { continue };
        let mut arguments = plan.arguments.iter();
        call.args.retain(|_| arguments.next() == Some(&Argument::Varies));
        if !plan.is_result_read {
            call.results.clear();
            inst.ty = Type::VOID;
        }
    }
    !calls.is_empty()
}

fn trim_definition(function: &mut Function, plan: &Plan) {
    let mut new_values: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    let mut kept = Vec::new();
    for (index, &argument) in plan.arguments.iter().enumerate() {
        let (old, param) = (function.param(index), function.params[index]);
        let leaf = if let Argument::Always(leaf) = argument { leaf } else { Leaf::Param(kept.len() as u32) };
        if argument == Argument::Varies {
            kept.push(param);
        }
        new_values[old] = Some(function.leaf(leaf, param.ty));
    }
    map_mentions(function, |value| new_values[value].unwrap_or(value));
    function.params = kept;
    if !plan.is_result_read {
        function.results.clear();
        for data in function.blocks.values_mut() {
            if let Terminator::Return(values) = &mut data.terminator {
                values.clear();
            }
        }
    }
    compact(function);
}
