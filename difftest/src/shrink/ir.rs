//! Shrinks IR by changing the module itself, since deleting a line of text would leave its uses behind.

use rustc_hash::FxHashSet;
use zsim_ir::analysis::Cfg;
use zsim_ir::{
    Block, DataModel, Function, Kind, Leaf, Module, Replacements, Symbol, SymbolKind, Terminator, Value, text,
};

use super::Test;

/// How many other values of each sort are tried in the place of one.
const STAND_INS: usize = 3;

#[derive(Clone, Copy)]
enum Change {
    /// The block always goes to this target.
    Jump(Block, Block),
    /// The block returns constants.
    Return(Block),
    /// Takes out an instruction that has no result, or a call with all its results.
    Remove(Block, Value),
    Replace(Value, Value),
    /// Replaces a value with a constant.
    Fix(Value, u128),
    /// Makes the function `main`'s body, with constants for its parameters.
    Promote,
    Truncate(usize),
}

pub fn shrink_ir(source: &str, model: DataModel, test: Test<'_>) -> String {
    let Ok(mut module) = text::parse(source, model) else { return source.to_owned() };
    let size = |text: &str| (text.lines().count(), text.matches('%').count(), text.len());
    let (mut best, mut tried) = (source.to_owned(), FxHashSet::default());
    loop {
        let before = size(&best);
        let (mut changes, mut next) = (all_changes(&module), 0);
        while let Some(&(symbol, change)) = changes.get(next) {
            let mut candidate = module.clone();
            make(&mut candidate, symbol, change);
            let printed = print_used(&mut candidate);
            if size(&printed) < size(&best) && tried.insert(printed.clone()) && test(&printed) {
                (module, best) = (candidate, printed);
                changes = all_changes(&module);
            } else {
                next += 1;
            }
        }
        if size(&best) == before {
            // A slot that nothing names is only a line.
            return super::shrink_lines(&best, test);
        }
    }
}

/// Prints the module without the symbols that `main` does not lead to.
fn print_used(module: &mut Module) -> String {
    let (mut used, mut pending) = (FxHashSet::default(), Vec::from_iter(module.find("main")));
    while let Some(symbol) = pending.pop() {
        let Some(function) = module.functions[symbol].as_deref().filter(|_| !used.contains(&symbol)) else {
            used.insert(symbol);
            continue;
        };
        used.insert(symbol);
        let mut note = |&value: &Value| pending.extend(function.as_leaf(value).and_then(symbol_of));
        for block in function.blocks.values() {
            block.body.iter().for_each(|&value| function.kind(value).for_each_operand(&mut note));
            block.terminator.for_each_operand(&mut note);
        }
    }
    for symbol in module.symbols.keys().filter(|symbol| !used.contains(symbol)) {
        (module.functions[symbol], module.data[symbol]) = (None, None);
    }
    let is_definition = |line: &&str| {
        !line.starts_with("data") && !line.starts_with("function") || line.contains(" size ") || line.ends_with('{')
    };
    text::print_code(module)
        .lines()
        .filter(|line| !line.is_empty())
        .filter(is_definition)
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn symbol_of(leaf: Leaf) -> Option<Symbol> {
    if let Leaf::Symbol(symbol, _) = leaf { Some(symbol) } else { None }
}

fn all_changes(module: &Module) -> Vec<(Symbol, Change)> {
    let mut changes = Vec::new();
    for symbol in module.symbols.keys().rev() {
        if let Some(function) = &module.functions[symbol] {
            changes.extend(function_changes(function).into_iter().map(|change| (symbol, change)));
        } else if let Some(data) = &module.data[symbol] {
            changes.extend([0, data.bytes.len() / 2].map(|length| (symbol, Change::Truncate(length))));
        }
    }
    changes
}

fn function_changes(function: &Function) -> Vec<Change> {
    let mut changes = vec![Change::Promote];
    let cfg = Cfg::new(function);
    for &block in cfg.reverse_postorder() {
        changes.push(Change::Return(block));
        changes.extend(cfg.successors(block).iter().map(|&target| Change::Jump(block, target)));
    }
    let instructions = || {
        let blocks = cfg.reverse_postorder().iter().rev();
        blocks.flat_map(|&block| function.blocks[block].body.iter().rev().map(move |&value| (block, value)))
    };
    let has_effect = |&(_, value): &(Block, Value)| function.kind(value).has_effect();
    changes.extend(instructions().filter(has_effect).map(|(block, value)| Change::Remove(block, value)));
    for (block, value) in instructions().filter(|&(_, value)| !function.ty(value).is_void()) {
        changes.extend(
            [0, 1].map(|bits| Change::Fix(value, bits)).into_iter().filter(|_| !function.ty(value).is_pointer()),
        );
        function.kind(value).for_each_operand(|&operand| {
            changes.extend(
                (function.ty(operand) == function.ty(value) && operand != value)
                    .then_some(Change::Replace(value, operand)),
            );
        });
        let has_type = |other: &Value| function.ty(*other) == function.ty(value);
        let earlier = function.blocks[block].body.iter().copied().take_while(|&other| other != value);
        let is_named = |other: &Value| matches!(function.as_leaf(*other), Some(Leaf::Param(_) | Leaf::Symbol(_, 0)));
        let stand_ins = function.values.keys().filter(is_named).filter(has_type).take(STAND_INS);
        let stand_ins = stand_ins.chain(earlier.filter(has_type).take(STAND_INS));
        changes.extend(stand_ins.map(|other| Change::Replace(value, other)));
    }
    let is_object = |value: &Value| matches!(function.as_leaf(*value), Some(Leaf::Slot(_) | Leaf::Symbol(..)));
    let objects: Vec<Value> = function.values.keys().filter(is_object).collect();
    for &object in &objects {
        let others = objects.iter().take_while(|&&other| other != object).take(STAND_INS);
        changes.extend(others.map(|&other| Change::Replace(object, other)));
    }
    changes
}

fn make(module: &mut Module, symbol: Symbol, change: Change) {
    if let (Change::Truncate(length), Some(data)) = (change, &mut module.data[symbol]) {
        return data.bytes.truncate(length);
    }
    let (model, main) = (module.model, module.declare("main", SymbolKind::Function));
    let Some(mut function) = module.functions[symbol].take() else { return };
    let mut replacements = Replacements::default();
    match change {
        Change::Jump(block, target) => function.blocks[block].terminator = Terminator::Jump(target),
        Change::Return(block) => return_constants(&mut function, block),
        Change::Remove(block, value) => {
            for other in function.blocks[block].body.clone() {
                let is_result =
                    other == value || matches!(*function.kind(other), Kind::Result(call, _) if call == value);
                if is_result && !function.ty(other).is_void() {
                    replacements.insert(other, function.constant(function.ty(other), 0));
                }
            }
            function.blocks[block].body.retain(|&other| other != value);
        }
        Change::Replace(value, operand) => replacements.insert(value, operand),
        Change::Fix(value, bits) => replacements.insert(value, function.constant(function.ty(value), bits)),
        Change::Promote => {
            for index in 0..function.params.len() {
                replacements.insert(function.param(index), function.constant(function.params[index].ty, 0));
            }
            (function.params, function.results) = (Vec::new(), [model.word()].into_iter().collect());
            for block in function.blocks.keys() {
                if matches!(function.blocks[block].terminator, Terminator::Return(_)) {
                    return_constants(&mut function, block);
                }
            }
        }
        Change::Truncate(_) => {}
    }
    replacements.apply(&mut function);
    tidy(&mut function);
    module.functions[if matches!(change, Change::Promote) { main } else { symbol }] = Some(function);
}

fn return_constants(function: &mut Function, block: Block) {
    let values = function.results.clone().into_iter().map(|ty| function.constant(ty, 0)).collect();
    function.blocks[block].terminator = Terminator::Return(values);
}

/// Removes what is dead, and joins each block to its only predecessor.
fn tidy(function: &mut Function) {
    function.remove_unreachable_blocks(&Cfg::new(&*function));
    let (cfg, mut replacements) = (Cfg::new(&*function), Replacements::default());
    for &block in cfg.reverse_postorder().iter().rev() {
        let &[from] = cfg.predecessors(block) else { continue };
        function.edit_phis(block, |phi, entries| replacements.insert(phi, entries[0].1));
        if function.blocks[from].terminator == Terminator::Jump(block) {
            let body = std::mem::take(&mut function.blocks[block].body);
            let terminator = std::mem::replace(&mut function.blocks[block].terminator, Terminator::Unreachable);
            terminator.successors().iter().for_each(|&next| function.rename_predecessor(next, block, from));
            function.blocks[from].body.extend(body);
            function.blocks[from].terminator = terminator;
        }
    }
    replacements.apply(function);
    function.remove_dead_code();
}
