//! The linker.
//!
//! `resolve` gathers objects and settles what each global name means; `live` finds the sections that the
//! program can reach; `layout` gives those addresses; `emit` copies and patches them; `map` and `tables`
//! describe the result. For firmware, `vectors` makes the table of interrupt vectors, and `bounds` the symbols by which
//! start-up code finds the data.

mod bounds;
mod emit;
mod layout;
mod live;
mod map;
mod options;
mod resolve;
mod tables;
mod vectors;

use std::borrow::Cow;

use zsim_diag::Report;
use zsim_isa::Machine;

use crate::Object;
use layout::Layout;
pub use layout::is_provided;
use live::Liveness;
pub use options::{LinkOptions, SymbolDefinition};
use resolve::Program;
pub(crate) use tables::memory_usage;
pub(crate) use vectors::VECTOR_SECTION;

/// Something to link, with the name that messages give it.
pub enum Input<'a> {
    Object(String, Object),
    /// The bytes of an ELF object or of an archive. Archives are searched whatever their order.
    File(String, Cow<'a, [u8]>),
}

pub struct Linked {
    pub elf: Vec<u8>,
    /// The map file's text, if it was asked for.
    pub map: Option<String>,
    /// What else was asked for that GNU ld writes to standard output.
    pub tables: String,
    /// What `list_removed` asks for, which GNU ld writes to standard error.
    pub removed_sections: String,
}

/// Gives objects that define any of the names that a program still needs. It is asked for each name once, and
/// what it defines yields to what is already defined.
pub type Library<'a> = dyn Fn(&[&str]) -> Result<Vec<Input<'static>>, Report> + 'a;

pub fn link(machine: &Machine, inputs: Vec<Input<'_>>, options: &LinkOptions) -> Result<Linked, Report> {
    link_with_library(machine, inputs, options, &|_| Ok(Vec::new()))
}

/// As `link`, with a library that is searched after the archives.
pub fn link_with_library(
    machine: &Machine,
    inputs: Vec<Input<'_>>,
    options: &LinkOptions,
    library: &Library,
) -> Result<Linked, Report> {
    let mut program = Program::new(machine, options)?;
    vectors::add_table(&mut program, options)?;
    let mut archives = Vec::new();
    for input in inputs {
        match input {
            Input::File(name, bytes) if crate::is_archive(&bytes) => archives.push((name, bytes)),
            input => program.add_input(input, false)?,
        }
    }
    let mut offers = resolve::Offers::new(&archives)?;
    let mut asked = rustc_hash::FxHashSet::default();
    // Each member of the library may need others, so this goes on until the live code asks for nothing new.
    let liveness = loop {
        program.search(&mut offers)?;
        program.accept_local_entry();
        let liveness = Liveness::of(&program, options);
        let mut wanted: Vec<&str> = Vec::new();
        for &global in &liveness.wanted {
            if asked.insert(global) {
                wanted.push(&program.globals[global].name);
            }
        }
        let found = if wanted.is_empty() { Vec::new() } else { library(&wanted)? };
        if found.is_empty() {
            break liveness;
        }
        for input in found {
            program.add_input(input, true)?;
        }
    };
    program.refuse_duplicates()?;
    vectors::check_handlers(&program)?;
    let layout = Layout::new(&program, &liveness, options)?;
    program.settle_definitions(&layout.provided)?;
    let elf = emit::emit(&program, &layout, options)?;

    let mut linked = Linked { elf, map: None, tables: String::new(), removed_sections: String::new() };
    if options.map {
        linked.map = Some(map::describe(&program, &layout));
    }
    if options.cross_references {
        // As in GNU ld, the table is part of the map if there is one.
        *linked.map.as_mut().unwrap_or(&mut linked.tables) += &tables::cross_references(&program);
    }
    if options.memory_usage {
        linked.tables += &memory_usage(machine, layout.code_bytes(), &layout.used);
    }
    if options.list_removed {
        linked.removed_sections = tables::removed_sections(&program, &layout);
    }
    Ok(linked)
}
