//! `--wrap`, `--defsym` and `--allow-multiple-definition`, for code that is still IR.
//!
//! The linker applies them to objects. But units that are optimised together, or interpreted, have their names
//! bound before it runs, so the same rules are applied to their IR first.

use rustc_hash::FxHashSet;
use zsim_asm::{LinkOptions, Object, SymbolDefinition};
use zsim_diag::{Context, Result};
use zsim_ir::{Address, Leaf, Linkage, MemoryUse, Module, Relocation, Replacements, Restrictions, Symbol};
use zsim_isa::mask;

/// Applies the flags to the inputs of a link, which it must be shown in order.
pub(crate) struct SymbolRules<'a> {
    options: &'a LinkOptions,
    /// The strong definitions so far, if duplicates are allowed.
    defined: FxHashSet<String>,
}

impl<'a> SymbolRules<'a> {
    pub fn new(options: &'a LinkOptions) -> SymbolRules<'a> {
        SymbolRules { options, defined: FxHashSet::default() }
    }

    pub fn note_object(&mut self, object: &Object) {
        if self.options.allow_duplicates {
            self.defined.extend(object.strongly_defined().map(str::to_owned));
        }
    }

    pub fn apply(&mut self, module: &mut Module) {
        wrap(module, self.options);
        // A definition that will lose becomes weak, so that nothing is inlined from it or assumed about it.
        for symbol in module.symbols.keys() {
            let info = &module.symbols[symbol];
            if info.linkage != Linkage::External || !module.is_defined(symbol) {
                continue;
            }
            let is_assigned = self.options.definitions.iter().any(|definition| *definition.name == *info.name);
            let is_duplicate = self.options.allow_duplicates && !self.defined.insert(info.name.to_string());
            if is_assigned || is_duplicate {
                module.symbols[symbol].linkage = Linkage::Weak;
            }
        }
    }
}

/// Sends a unit's references to each wrapped symbol that it does not define to the wrapper.
pub(crate) fn wrap(module: &mut Module, options: &LinkOptions) {
    for name in &options.wrapped {
        let Some(symbol) = module.find(name) else { continue };
        let info = module.symbols[symbol].clone();
        if module.is_defined(symbol) && info.linkage != Linkage::InlineOnly {
            continue;
        }
        let wrapper_name = options.target_of(name);
        let is_new = module.find(&wrapper_name).is_none();
        let wrapper = module.declare(&wrapper_name, info.kind);
        if is_new {
            // A wrapper that counts its calls is not `pure`, whatever the declaration says.
            module.symbols[wrapper].effects = zsim_ir::Effects { memory: MemoryUse::Any, ..info.effects };
            module.symbols[wrapper].used = info.used;
            if info.linkage == Linkage::Weak {
                module.symbols[wrapper].linkage = Linkage::Weak;
            }
        }
        module.functions[symbol] = None;
        redirect(module, symbol, Some(wrapper), 0);
    }

    // The library's functions call one another, so any of them may now run the program's code.
    if options.wrapped.iter().any(|name| name != "main" && zsim_runtime::member_defining(name).is_some()) {
        module.restrict(&Restrictions { no_builtins: true, ..Restrictions::default() });
    }
}

/// In a module that several were joined into, makes `__real_f` mean `f` where that is defined or `is_provided`.
pub(crate) fn bind_real_names(module: &mut Module, options: &LinkOptions, is_provided: impl Fn(&str) -> bool) {
    for name in &options.wrapped {
        let Some(alias) = module.find(&format!("__real_{name}")).filter(|&alias| !module.is_defined(alias)) else {
            continue;
        };
        if is_provided(name) || module.find(name).is_some_and(|real| module.is_defined(real)) {
            let real = module.declare(name, module.symbols[alias].kind);
            if !module.is_defined(real) {
                module.symbols[real].linkage = Linkage::External;
            }
            redirect(module, alias, Some(real), 0);
        }
    }
}

/// Applies `--defsym` to a whole program that is to be interpreted, and so is never linked.
pub(crate) fn assign(module: &mut Module, definitions: &[SymbolDefinition]) -> Result<()> {
    for SymbolDefinition { name, base, addend } in definitions {
        let Some(symbol) = module.find(name) else { continue };
        let base = match base {
            Some(base) if zsim_ir::interp::provides(base) => Some(module.declare(base, module.symbols[symbol].kind)),
            Some(base) => {
                Some(module.find(base).with_context(|| format!("undefined symbol '{base}', used by --defsym"))?)
            }
            None => None,
        };
        redirect(module, symbol, base, *addend as i32);
    }
    Ok(())
}

/// Makes every use of a symbol's address one of `base + addend`. A declaration that is left asks for nothing.
fn redirect(module: &mut Module, symbol: Symbol, base: Option<Symbol>, addend: i32) {
    let pointer_mask = mask(module.model.pointer_bits);
    for function in module.functions.values_mut().flatten() {
        let mut replacements = Replacements::default();
        for value in function.values.keys() {
            let Some(Leaf::Symbol(used, offset)) = function.as_leaf(value) else { continue };
            if used != symbol {
                continue;
            }
            let (ty, offset) = (function.ty(value), offset.wrapping_add(addend));
            let new = match base {
                Some(base) => function.leaf(Leaf::Symbol(base, offset), ty),
                None => function.constant(ty, offset as u128 & pointer_mask),
            };
            replacements.insert(value, new);
        }
        replacements.apply(function);
    }

    for data in module.data.values_mut().flatten() {
        for relocation in std::mem::take(&mut data.relocations) {
            if relocation.target != Address::Symbol(symbol) {
                data.relocations.push(relocation);
                continue;
            }
            let addend = relocation.addend.wrapping_add(addend);
            if let Some(base) = base {
                data.relocations.push(Relocation { target: Address::Symbol(base), addend, ..relocation });
            } else {
                let (start, length) = (relocation.offset as usize, usize::from(relocation.bytes));
                data.bytes.resize(data.bytes.len().max(start + length), 0);
                data.bytes[start..][..length].copy_from_slice(&(addend as u128 & pointer_mask).to_le_bytes()[..length]);
            }
        }
    }

    if !module.is_defined(symbol) {
        (module.symbols[symbol].linkage, module.symbols[symbol].used) = (Linkage::Weak, false);
    }
}
