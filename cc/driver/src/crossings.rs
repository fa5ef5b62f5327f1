//! Tells the check of calls between LLVM IR and other code what each kind of command can see.

use rustc_hash::FxHashSet;
use zsim_asm::Object;
use zsim_diag::Result;
use zsim_ir::{Convention, Module};
use zsim_llvm::{CallRecord, LinkedUnit, Unseen, check_crossings, check_records};

use crate::part::Part;

/// For a unit that is compiled by itself. Only the library's functions are known.
pub(crate) fn check_unit(module: &Module) -> Result<()> {
    check_crossings(&[module], &Unseen::Code(&|name| zsim_runtime::member_defining(name).is_none()))
}

/// For a program that is all IR.
pub(crate) fn check_modules(modules: &[Module]) -> Result<()> {
    check_crossings(&modules.iter().collect::<Vec<_>>(), &Unseen::Nothing)
}

pub(crate) fn record_in(object: &Object) -> CallRecord {
    CallRecord::from_section(object.section(CallRecord::SECTION).unwrap_or_default())
}

pub(crate) fn add_record(object: &mut Object, record: &CallRecord) {
    let bytes = record.to_section();
    if !bytes.is_empty() {
        object.add_section(CallRecord::SECTION, &bytes);
    }
}

pub(crate) fn check_link(parts: &[Part]) -> Result<()> {
    check_signatures(parts)?;
    if parts.iter().any(has_llvm_code) { check_records(&linked_units(parts)) } else { Ok(()) }
}

fn has_llvm_code(part: &Part) -> bool {
    match part {
        Part::Module(_, module, ..) => module.calls.convention != Convention::Own,
        Part::Object(_, object) => record_in(object).is_llvm(),
        Part::Archive(_, _, members) => members.iter().any(|(_, object)| record_in(object).is_llvm()),
    }
}

fn object_unit<'a>(name: &'a str, object: &Object) -> LinkedUnit<'a> {
    let (defined, needed) = (object.defined().map(str::to_owned), object.undefined().map(str::to_owned));
    LinkedUnit { name, record: record_in(object), defined: defined.collect(), needed: needed.collect() }
}

/// The members of archives come last, since their definitions yield to the others.
fn linked_units(parts: &[Part]) -> Vec<LinkedUnit<'_>> {
    let (mut units, mut archived) = (Vec::new(), Vec::new());
    for part in parts {
        match part {
            Part::Module(name, module, ..) => {
                let [defined, needed] = part.symbols();
                units.push(LinkedUnit { name, record: CallRecord::of(module), defined, needed });
            }
            Part::Object(name, object) => units.push(object_unit(name, object)),
            Part::Archive(_, _, members) => {
                archived.extend(members.iter().map(|(name, object)| object_unit(name, object)));
            }
        }
    }
    units.append(&mut archived);
    units
}

fn check_signatures(parts: &[Part]) -> Result<()> {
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
