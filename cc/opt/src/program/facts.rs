//! What the whole module shows of each symbol.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{Storage, Variable};
use zsim_ir::{Kind, Linkage, Module, Symbol, SymbolKind, Value};

use super::library::Routine;
use super::summary::Summary;
use super::unused::{named_from_outside, referenced_by_data};

use crate::memory::origins::{Origin, Origins};
use crate::support::values::instructions;

pub type Facts = SecondaryMap<Symbol, SymbolFacts>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SymbolFacts {
    /// Only this module names it, and only to access it or to call it directly.
    pub is_private: bool,
    pub never_written: bool,
    pub never_read: bool,
    /// See `heat`. It is about 1 for a function that runs once in a small program.
    pub heat: f32,
    /// The instructions in its module, when its heat was last guessed.
    pub module_size: u32,
    pub summary: Summary,
    /// What the C standard says of its name. Ask `library::routine_called`, since a caller may not want to know.
    pub routine: Option<Routine>,
    /// What the debugger knows it as.
    pub variable: Option<Variable>,
}

impl Default for SymbolFacts {
    fn default() -> SymbolFacts {
        SymbolFacts {
            is_private: false,
            never_written: false,
            never_read: false,
            heat: 1.0,
            module_size: 0,
            summary: Summary::ANYTHING,
            routine: None,
            variable: None,
        }
    }
}

/// What follows from declarations alone.
pub fn declared(module: &Module) -> Facts {
    let is_library = |symbol| !module.is_emitted(symbol) && !module.symbols[symbol].opaque;
    // The rest of the library calls a program's own allocator.
    let has_own_allocator =
        ["malloc", "free"].into_iter().filter_map(|name| module.find(name)).any(|found| !is_library(found));
    let mut facts = Facts::new();
    for (variable, info) in &module.debug.variables {
        if let Storage::Static(symbol) = info.storage {
            facts[symbol].variable = Some(variable);
        }
    }
    for (symbol, info) in module.symbols.iter().filter(|(_, info)| info.kind == SymbolKind::Function) {
        let routine = Routine::named(&info.name)
            .filter(|&routine| routine == Routine::IsConstant || is_library(symbol))
            .filter(|routine| !has_own_allocator || !matches!(routine, Routine::Allocate | Routine::Edit));
        facts[symbol].routine = routine;
        facts[symbol].summary = Summary::declared(info.effects);
    }
    facts
}

/// What follows from every use in the module. Summaries start afresh, since they depend on what is private.
pub fn survey(module: &Module) -> Facts {
    let mut facts = declared(module);
    let mut is_shared = named_from_outside(module);
    for (symbol, info) in &module.symbols {
        is_shared[symbol] |= info.opaque;
        for target in info.alias_of.into_iter().chain(referenced_by_data(module, symbol)) {
            is_shared[target] = true;
        }
    }
    let (mut is_read, mut is_written) = (SecondaryMap::<Symbol, bool>::new(), SecondaryMap::<Symbol, bool>::new());
    for (_, function) in module.defined_functions() {
        let origins = Origins::new(function, module, &facts, &Cfg::new(function));
        for &symbol in &origins.escaped_symbols {
            is_shared[symbol] = true;
        }
        for value in instructions(function) {
            let (read, written, access) = match *function.kind(value) {
                Kind::Load { address, access } => (Some(address), None, access),
                Kind::Store { address: to, access, .. } | Kind::Fill { to, access, .. } => (None, Some(to), access),
                Kind::Copy { to, from, access, .. } => (Some(from), Some(to), access),
                _ => continue,
            };
            let mut note = |address: Option<Value>, table: &mut SecondaryMap<Symbol, bool>| {
                if let Some(Origin::Symbol(symbol)) = address.map(|address| origins.of(function, module, address)) {
                    table[symbol] = true;
                    is_shared[symbol] |= access.volatile;
                }
            };
            note(read, &mut is_read);
            note(written, &mut is_written);
        }
    }
    for (symbol, info) in module.symbols.iter().filter(|(symbol, info)| !is_shared[*symbol] && info.alias_of.is_none())
    {
        if module.is_defined(symbol) && info.linkage == Linkage::Internal {
            let facts = &mut facts[symbol];
            (facts.is_private, facts.never_read, facts.never_written) = (true, !is_read[symbol], !is_written[symbol]);
        }
    }
    facts
}
