//! Checks a module's symbols, initialisers and debug information.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use super::{Checked, require};
use crate::debug::*;
use crate::*;

pub(super) fn check(module: &Module) -> Checked {
    for (symbol, info) in &module.symbols {
        check_symbol(module, symbol, info).map_err(|problem| format!("in @{}: {problem}", info.name))?;
    }
    require!(is_forest(&module.symbols, |info| info.alias_of), "aliases form a circle");
    for &(_, symbol) in module.constructors.iter().chain(&module.destructors) {
        let is_function = module.symbols.get(symbol).is_some_and(|info| info.kind == SymbolKind::Function);
        require!(is_function, "a constructor or destructor is not a function");
    }
    check_debug(module)
}

fn check_symbol(module: &Module, symbol: Symbol, info: &SymbolInfo) -> Checked {
    let (has_body, data) = (module.functions[symbol].is_some(), module.data[symbol].as_deref());
    let is_function = info.kind == SymbolKind::Function;
    require!(if is_function { data.is_none() } else { !has_body }, "its definition is of the wrong kind");
    if let Some(target) = info.alias_of {
        require!(!has_body && data.is_none(), "an alias has a definition of its own");
        require!(module.symbols.is_valid(target) && module.is_defined(target), "it is an alias of nothing defined");
    }
    let Some(data) = data else { return Ok(()) };
    require!(data.align.is_power_of_two(), "the alignment {} is not a power of two", data.align);
    require!(data.bytes.len() <= data.size as usize, "its initialiser is longer than its {} bytes", data.size);
    let mut free_from = 0;
    for relocation in &data.relocations {
        let offset = u64::from(relocation.offset);
        require!((1..=8).contains(&relocation.bytes), "the address at {offset} does not have 1 to 8 bytes");
        require!(offset >= free_from, "the address at {offset} is out of order, or overlaps another");
        free_from = offset + u64::from(relocation.bytes);
        require!(free_from <= data.size.into(), "the address at {offset} is outside the variable");
        let exists = |address| match address {
            Address::Symbol(symbol) => module.symbols.is_valid(symbol),
            Address::Label(symbol, label) => {
                module.functions[symbol].as_ref().is_some_and(|function| (label as usize) < function.labels.len())
            }
        };
        require!(
            exists(relocation.target) && relocation.base.is_none_or(exists),
            "the address at {offset} names nothing"
        );
    }
    Ok(())
}

/// Whether following `parent` from any entry ends. Parents are known to exist.
fn is_forest<E: EntityRef, V>(table: &PrimaryMap<E, V>, parent: impl Fn(&V) -> Option<E>) -> bool {
    let mut first_seen_from = SecondaryMap::<E, Option<E>>::new();
    table.keys().all(|start| {
        let mut next = Some(start);
        while let Some(entry) = next {
            if let Some(walk) = first_seen_from[entry] {
                return walk != start;
            }
            first_seen_from[entry] = Some(start);
            next = parent(&table[entry]);
        }
        true
    })
}

fn check_entry<E: EntityRef + std::fmt::Display, V>(table: &PrimaryMap<E, V>, entry: impl Into<Option<E>>) -> Checked {
    match entry.into() {
        Some(entry) if !table.is_valid(entry) => Err(format!("there is no {entry}")),
        _ => Ok(()),
    }
}

fn check_loc(debug: &DebugInfo, loc: Loc) -> Checked {
    check_entry(&debug.files, loc.is_known().then_some(loc.file))?;
    check_entry(&debug.scopes, Some(loc.scope).filter(|&scope| scope != NO_SCOPE))?;
    check_entry(&debug.sites, Some(loc.site).filter(|&site| site != NOT_INLINED))
}

fn check_debug(module: &Module) -> Checked {
    let debug = &module.debug;
    for scope in debug.scopes.values() {
        match *scope {
            ScopeInfo::Function { loc, ty, .. } => check_loc(debug, loc).and(check_entry(&debug.types, ty))?,
            ScopeInfo::Block { parent } => check_entry(&debug.scopes, parent)?,
        }
    }
    debug.sites.values().try_for_each(|&loc| check_loc(debug, loc))?;
    for variable in debug.variables.values() {
        check_loc(debug, variable.loc).and(check_entry(&debug.types, variable.ty))?;
        if let Storage::Static(symbol) = variable.storage {
            check_entry(&module.symbols, symbol)?;
        }
    }
    for info in debug.types.values() {
        let mut parts = Vec::new();
        info.clone().map(|ty| parts.push(ty));
        parts.into_iter().try_for_each(|ty| check_entry(&debug.types, ty))?;
    }
    let parent_scope = |scope: &ScopeInfo| if let ScopeInfo::Block { parent } = *scope { Some(parent) } else { None };
    require!(is_forest(&debug.scopes, parent_scope), "scopes form a circle");
    let outer_site = |loc: &Loc| Some(loc.site).filter(|&site| site != NOT_INLINED);
    require!(is_forest(&debug.sites, outer_site), "inlined calls form a circle");
    Ok(())
}

/// Checks what a function's instructions say of the source.
pub(super) fn check_places(debug: &DebugInfo, function: &Function) -> Checked {
    check_loc(debug, function.loc).and(check_entry(&debug.scopes, function.scope))?;
    function.slots.values().try_for_each(|slot| check_entry(&debug.variables, slot.variable))?;
    function.blocks.values().try_for_each(|block| check_loc(debug, block.loc))?;
    function.values.values().try_for_each(|inst| match inst.kind {
        Kind::Bind(ref note) => check_loc(debug, inst.loc).and(check_entry(&debug.variables, note.variable())),
        _ => check_loc(debug, inst.loc),
    })
}
