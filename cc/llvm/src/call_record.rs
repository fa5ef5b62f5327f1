//! What a unit's object records of its calls, so that a later link can check those that cross from or to LLVM IR.
//!
//! Clang turns a vector argument into integers or a pointer, so its IR alone does not show that the C side expects a
//! vector register. The C side knows, and says so in a section of its object. docs/elf.md has the format.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use zsim_diag::Result;
use zsim_ir::{Convention, Module};

use crate::crossing::{disagreement, shared_vector_functions};

#[derive(Debug, Default, PartialEq)]
pub struct CallRecord {
    is_llvm: bool,
    /// The functions that the unit shares with others, and that take or return a vector.
    with_vectors: BTreeSet<String>,
    /// On 16-bit words: the functions that it gives a structure as a variable argument.
    given_structures: BTreeSet<String>,
}

impl CallRecord {
    pub const SECTION: &str = ".zsim.calls";

    pub fn of(module: &Module) -> CallRecord {
        let given_structures = module.calls.given_variable_structures.iter();
        CallRecord {
            is_llvm: module.calls.convention != Convention::Own,
            with_vectors: shared_vector_functions(module).into_iter().map(str::to_owned).collect(),
            given_structures: given_structures.map(|&symbol| module.symbols[symbol].name.to_string()).collect(),
        }
    }

    /// Lines of a later release are passed over.
    pub fn from_section(bytes: &[u8]) -> CallRecord {
        let mut record = CallRecord::default();
        for line in String::from_utf8_lossy(bytes).lines() {
            match line.split_once(' ') {
                Some(("source", "llvm")) => record.is_llvm = true,
                Some(("vectors", name)) => _ = record.with_vectors.insert(name.to_owned()),
                Some(("structures", name)) => _ = record.given_structures.insert(name.to_owned()),
                _ => {}
            }
        }
        record
    }

    /// Empty for most C, whose objects then have no such section.
    pub fn to_section(&self) -> Vec<u8> {
        let mut text = String::from(if self.is_llvm { "source llvm\n" } else { "" });
        text.extend(self.with_vectors.iter().map(|name| format!("vectors {name}\n")));
        text.extend(self.given_structures.iter().map(|name| format!("structures {name}\n")));
        text.into()
    }

    pub fn is_llvm(&self) -> bool {
        self.is_llvm
    }

    /// Gives the IR of an `-flto` object the notes that its text does not hold.
    pub fn restore(&self, module: &mut Module) {
        if self.is_llvm {
            module.calls.convention = Convention::Llvm;
        }
        let given = module.symbols.iter().filter(|(_, info)| self.given_structures.contains(&*info.name));
        module.calls.given_variable_structures = given.map(|(symbol, _)| symbol).collect();
    }
}

/// One source, object or archive member of a link.
pub struct LinkedUnit<'a> {
    pub name: &'a str,
    pub record: CallRecord,
    pub defined: Vec<String>,
    pub needed: Vec<String>,
}

/// Refuses a function that LLVM IR and C pass values to in different ways. The first unit to define a name gives it.
pub fn check_records(units: &[LinkedUnit]) -> Result<()> {
    let mut definers: FxHashMap<&str, &LinkedUnit> = FxHashMap::default();
    for unit in units {
        for name in &unit.defined {
            definers.entry(name).or_insert(unit);
        }
    }
    for user in units {
        for name in &user.needed {
            let Some(&definer) = definers.get(name.as_str()) else { continue };
            let (c, llvm) = match (user.record.is_llvm, definer.record.is_llvm) {
                (false, true) => (&user.record, &definer.record),
                (true, false) => (&definer.record, &user.record),
                _ => continue,
            };
            let has_lost_vectors = c.with_vectors.contains(name) && !llvm.with_vectors.contains(name);
            if has_lost_vectors || user.record.given_structures.contains(name) {
                return disagreement(name, user.name, definer.name);
            }
        }
    }
    Ok(())
}
