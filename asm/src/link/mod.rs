//! The linker.
//!
//! `resolve` gathers objects and settles what each global name means; `live` finds the sections that the
//! program can reach; `layout` gives those addresses; `emit` copies and patches them; `map` describes the result.

mod emit;
mod layout;
mod live;
mod map;
mod resolve;

use std::borrow::Cow;

use zsim_diag::Report;
use zsim_isa::Machine;

use crate::Object;
use layout::Layout;
use live::Liveness;
use resolve::Program;

/// Something to link, with the name that messages give it.
pub enum Input<'a> {
    Object(String, Object),
    /// The bytes of an ELF object or of an archive. Archives are searched whatever their order.
    File(String, Cow<'a, [u8]>),
}

#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// `_start` if absent.
    pub entry: Option<String>,
    /// Symbols to link in and keep although nothing uses them.
    pub keep: Vec<String>,
    /// Symbols with fixed values, as from `--defsym`.
    pub definitions: Vec<(String, u32)>,
    pub keep_unused_sections: bool,
    /// Leaves out debugging information.
    pub strip: bool,
    pub map: bool,
}

pub struct Linked {
    pub elf: Vec<u8>,
    /// The map file's text, if it was asked for.
    pub map: Option<String>,
}

/// Gives objects that define any of the names that a program still needs. It is asked for each name once, and
/// what it defines yields to what is already defined.
pub type Library<'a> = dyn Fn(&[&str]) -> Result<Vec<Input<'static>>, Report> + 'a;

impl LinkOptions {
    fn entry(&self) -> &str {
        self.entry.as_deref().unwrap_or("_start")
    }
}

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
    let mut program = Program::new(machine, options);
    let mut archives = Vec::new();
    for input in inputs {
        match input {
            Input::File(name, bytes) if crate::is_archive(&bytes) => archives.push((name, bytes)),
            input => program.add_input(input, false)?,
        }
    }
    let mut offers = resolve::Offers::new(&archives)?;
    let mut asked = rustc_hash::FxHashSet::default();
    let liveness = loop {
        program.search(&mut offers)?;
        program.accept_local_entry();
        let liveness = Liveness::of(&program, options);
        let wanted = liveness.wanted.iter().filter(|&&global| asked.insert(global));
        let wanted: Vec<&str> = wanted.map(|&global| &*program.globals[global].name).collect();
        let found = if wanted.is_empty() { Vec::new() } else { library(&wanted)? };
        if found.is_empty() {
            break liveness;
        }
        found.into_iter().try_for_each(|input| program.add_input(input, true))?;
    };
    program.refuse_duplicates()?;
    let layout = Layout::new(&program, &liveness, options)?;
    let elf = emit::emit(&program, &layout, options)?;
    Ok(Linked { elf, map: options.map.then(|| map::describe(&program, &layout)) })
}
