//! Finds a program's uses of the symbols that only a link can give a value, such as `_sdata`.
//!
//! The interpreter has no sections, so any address that it gave them would be wrong.

use rustc_hash::FxHashSet;
use zsim_diag::{Result, bail};
use zsim_ir::{Address, Module, Symbol};
use zsim_isa::{Machine, vector_symbol};

/// Fails if such a symbol can be reached from `entry`. A program's own start-up code may use them, since the
/// interpreter never runs that.
pub(crate) fn refuse_uses(machine: &Machine, module: &Module, entry: &str) -> Result<()> {
    let mut seen = FxHashSet::default();
    let mut pending = roots(machine, module, entry);
    while let Some(symbol) = pending.pop() {
        if !seen.insert(symbol) {
            continue;
        }
        let info = &module.symbols[symbol];
        let name = &*info.name;
        if !module.is_defined(symbol) && zsim_asm::is_provided(machine, name) && !zsim_ir::interp::provides(name) {
            bail!(
                "the program uses `{name}`, so it depends on the link's layout: it cannot be interpreted, or compared \
                 between builds"
            );
        }
        pending.extend(info.alias_of);
        if let Some(function) = &module.functions[symbol] {
            function.for_each_reference(|used| pending.push(used));
        }
        for relocation in module.data[symbol].iter().flat_map(|data| &data.relocations) {
            for address in relocation.base.into_iter().chain([relocation.target]) {
                let (Address::Symbol(used) | Address::Label(used, _)) = address;
                pending.push(used);
            }
        }
    }
    Ok(())
}

/// What the interpreter can run although nothing refers to it.
fn roots(machine: &Machine, module: &Module, entry: &str) -> Vec<Symbol> {
    let lines = machine.interrupts.map_or(0, |interrupts| interrupts.lines);
    let handlers = (0..lines).filter_map(|line| module.find(&vector_symbol(line)));
    let listed = module.constructors.iter().chain(&module.destructors).map(|&(_, function)| function);
    module.find(entry).into_iter().chain(handlers).chain(listed).collect()
}
