//! Finds the definitions that other code can reach, and removes the rest.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Address, Callee, Inst, Kind, Leaf, Linkage, Module, Symbol, Value};

use crate::support::binds;

/// In a whole program, nothing else can name a definition, unless it is `main` or marked as used.
pub fn internalise(module: &mut Module) {
    let mentioned = named_in_assembly(module);
    for symbol in module.symbols.keys() {
        let is_defined = module.is_defined(symbol);
        let info = &mut module.symbols[symbol];
        if is_defined
            && !info.used
            && !info.retained
            && !mentioned[symbol]
            && &*info.name != "main"
            && info.linkage != Linkage::InlineOnly
        {
            info.linkage = Linkage::Internal;
        }
    }
}

/// Every word in the module's assembly text, since any of them may be a symbol's name.
pub fn names_in_assembly(module: &Module) -> impl Iterator<Item = &str> {
    let instructions = module.defined_functions().flat_map(|(_, function)| function.values.values());
    let templates = instructions.filter_map(|inst| match &inst.kind {
        Kind::Call(call) if let Callee::Assembly(assembly) = &call.callee => Some(&*assembly.template),
        _ => None,
    });
    let texts = templates.chain(module.assembly.iter().map(String::as_str));
    texts.flat_map(|text| text.split(|character: char| !character.is_alphanumeric() && !"_$.".contains(character)))
}

fn named_in_assembly(module: &Module) -> SecondaryMap<Symbol, bool> {
    let mut named = SecondaryMap::new();
    for symbol in names_in_assembly(module).filter_map(|name| module.find(name)) {
        named[symbol] = true;
    }
    named
}

/// The symbols that the linker, the start-up code or assembly text may use.
pub fn named_from_outside(module: &Module) -> SecondaryMap<Symbol, bool> {
    let mut named = named_in_assembly(module);
    for (symbol, info) in &module.symbols {
        let is_gathered = info.section.is_some() && module.data[symbol].is_some();
        named[symbol] |= info.used
            || info.retained
            || is_gathered
            || !matches!(info.linkage, Linkage::Internal | Linkage::InlineOnly);
    }
    for &(_, symbol) in module.constructors.iter().chain(&module.destructors) {
        named[symbol] = true;
    }
    named
}

pub fn referenced_by_data(module: &Module, symbol: Symbol) -> impl Iterator<Item = Symbol> {
    let relocations = module.data[symbol].iter().flat_map(|data| &data.relocations);
    let addresses = relocations.flat_map(|relocation| relocation.base.into_iter().chain([relocation.target]));
    addresses.map(|(Address::Symbol(symbol) | Address::Label(symbol, _))| symbol)
}

pub fn remove_unreferenced(module: &mut Module) {
    let mut is_live = named_from_outside(module);
    let mut pending: Vec<Symbol> = module.symbols.keys().filter(|&symbol| is_live[symbol]).collect();
    while let Some(symbol) = pending.pop() {
        let mut reach = |target: Symbol| {
            if !std::mem::replace(&mut is_live[target], true) {
                pending.push(target);
            }
        };
        module.symbols[symbol].alias_of.into_iter().chain(referenced_by_data(module, symbol)).for_each(&mut reach);
        if let Some(function) = &module.functions[symbol] {
            function.for_each_reference(&mut reach);
        }
    }
    for symbol in module.symbols.keys().filter(|&symbol| !is_live[symbol]) {
        undefine(module, symbol);
    }
    // The debugger must not be sent to an address that no longer exists.
    for function in module.functions.values_mut().flatten().filter(|_| !module.debug.variables.is_empty()) {
        let is_gone = |inst: &Inst| matches!(inst.kind, Kind::Leaf(Leaf::Symbol(symbol, _)) if !is_live[symbol]);
        let gone: Vec<Value> = function.values.iter().filter(|entry| is_gone(entry.1)).map(|entry| entry.0).collect();
        if !gone.is_empty() {
            binds::forget_where(function, |_, value| gone.binary_search(&value).is_ok());
        }
    }
}

/// Bodies that were there only to be inlined.
pub fn remove_inline_only(module: &mut Module) {
    for symbol in module.symbols.keys() {
        if module.symbols[symbol].linkage == Linkage::InlineOnly {
            undefine(module, symbol);
        }
    }
}

fn undefine(module: &mut Module, symbol: Symbol) {
    (module.functions[symbol], module.data[symbol]) = (None, None);
    (module.symbols[symbol].linkage, module.symbols[symbol].alias_of) = (Linkage::External, None);
}
