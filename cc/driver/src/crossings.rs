//! Tells the check of calls between LLVM IR and other code what each kind of command can see.

use rustc_hash::FxHashSet;
use zsim_diag::Result;
use zsim_ir::{Convention, Module};
use zsim_llvm::{Unseen, check_crossings};

use crate::part::Part;

/// For a unit that is compiled by itself. Only the library's functions are known.
pub(crate) fn check_unit(module: &Module) -> Result<()> {
    check_crossings(&[module], &Unseen::Code(&|name| zsim_runtime::member_defining(name).is_none()))
}

/// For a program that is all IR.
pub(crate) fn check_modules(modules: &[Module]) -> Result<()> {
    check_crossings(&modules.iter().collect::<Vec<_>>(), &Unseen::Nothing)
}

pub(crate) fn check_link(parts: &[Part]) -> Result<()> {
    let (mut modules, mut objects) = (Vec::new(), Vec::new());
    for part in parts {
        match part {
            Part::Module(_, module, ..) => modules.push(&**module),
            Part::Object(_, object) => objects.push(object),
            Part::Archive(_, _, members) => objects.extend(members.iter().map(|(_, object)| object)),
        }
    }
    if objects.is_empty() || modules.iter().all(|module| module.calls.convention == Convention::Own) {
        return check_crossings(&modules, &Unseen::Nothing);
    }
    let names: FxHashSet<&str> = objects.iter().flat_map(|object| object.defined().chain(object.undefined())).collect();
    check_crossings(&modules, &Unseen::Code(&|name| names.contains(name)))
}
