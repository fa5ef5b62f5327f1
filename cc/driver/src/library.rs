//! The C library, compiled a member at a time as links turn out to need them.

use std::sync::Mutex;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use zsim_asm::Linked;
use zsim_diag::{Report, Text};
use zsim_ir::pass::Observer;
use zsim_ir::{Linkage, Module};
use zsim_isa::Machine;
use zsim_runtime::{File, SOURCE_LABEL};

use crate::cache::Cache;
use crate::compiler::plain_observer;
use crate::{Compiler, Folder, Input, Level, Options, layout_symbols, symbol_flags};

/// Where the IR interpreter starts.
const C_ENTRY: &str = "__z_start";
/// What the compiler may call even in a freestanding program, besides names that start with `__`.
const COMPILER_NEEDS: [&str; 11] =
    ["memcpy", "memmove", "memset", "memcmp", "sqrt", "sqrtf", "fmin", "fminf", "fmax", "fmaxf", "errno"];

/// The routines with which a program can take over the standard streams, and the macro that tells the library of each.
const STREAM_ROUTINES: [(&str, &str); 2] = [("_write", "__Z_OWN_WRITE"), ("_read", "__Z_OWN_READ")];

pub(crate) struct Library<'a> {
    machine: &'a Machine,
    /// The program's options. Members are compiled with `member_options`, whatever these are.
    options: &'a Options,
    member_options: Options,
    supplied: Mutex<FxHashSet<&'static str>>,
}

fn input(member: File) -> Input {
    Input::memory(format!("{SOURCE_LABEL}/{}", member.path), Text::Embedded(member.bytes))
}

/// Whether a member is part of the allocator, whose calls within itself `--wrap` leaves alone. Or else a program that
/// wraps `malloc` and `calloc` would see one allocation twice, which it does with neither glibc nor newlib.
fn is_allocator(member: File) -> bool {
    ["malloc", "calloc"]
        .into_iter()
        .any(|name| zsim_runtime::member_defining(name).is_some_and(|it| it.path == member.path))
}

/// A program's own definition of any of a member's symbols wins.
fn make_replaceable(module: &mut Module) {
    for symbol in module.symbols.keys() {
        if module.is_defined(symbol) && module.symbols[symbol].linkage == Linkage::External {
            module.symbols[symbol].linkage = Linkage::Weak;
        }
    }
}

impl<'a> Library<'a> {
    /// `is_defined` says whether the program defines a name.
    pub fn new(machine: &'a Machine, options: &'a Options, is_defined: impl Fn(&str) -> bool) -> Library<'a> {
        let mut member_options = Options::at(if options.level == Level::Os { Level::Os } else { Level::O2 });
        let read = |name: &str| zsim_runtime::source(name).map(|file| file.bytes);
        member_options.folders.push(Folder::Embedded { label: SOURCE_LABEL, system: false, read });
        for flag in zsim_runtime::MEMBER_FLAGS {
            member_options.set_feature(&flag[2..]).expect("the library's flags are supported");
        }
        for (routine, name) in STREAM_ROUTINES {
            if is_defined(routine) || options.link.definitions.iter().any(|definition| definition.name == routine) {
                member_options.define(name);
            }
        }
        Library { machine, options, member_options, supplied: Mutex::default() }
    }

    /// The members that define these symbols, but for those that have been asked for before.
    fn new_members<'s>(&self, symbols: impl IntoIterator<Item = &'s str>) -> Vec<File> {
        let runtime = self.options.runtime;
        let is_allowed = |symbol: &&str| match *symbol {
            "_start" => !runtime.no_start,
            zsim_ir::names::FLOAT_PRINTER | zsim_ir::names::ERROR_PRINTER => !runtime.no_c_library,
            _ => !runtime.no_c_library || symbol.starts_with("__") || COMPILER_NEEDS.contains(symbol),
        };
        let mut supplied = self.supplied.lock().expect("no holder panics");
        let members = symbols.into_iter().filter(is_allowed).filter_map(zsim_runtime::member_defining);
        let mut members: Vec<File> = members.filter(|member| supplied.insert(member.path)).collect();
        members.sort_by_key(|member| member.path);
        members
    }

    /// Links objects and archives with the members that they need.
    pub fn link(&self, inputs: Vec<zsim_asm::Input>, observer: &dyn Observer) -> Result<Linked, Report> {
        let verifies = observer.verify() || self.options.verify_library;
        let cache = Cache::new(self.machine, &self.member_options, verifies, !self.options.no_disk_cache);
        let observer = if self.options.observe_library { observer } else { plain_observer(verifies) };
        let compiler = Compiler::new(self.machine, &self.member_options).observe(observer);
        let supply = |symbols: &[&str]| {
            let (members, object) =
                (self.new_members(symbols.iter().copied()), |it| self.object(&compiler, &cache, it));
            match observer.sequential() {
                true => members.into_iter().map(object).collect(),
                false => members.into_par_iter().with_max_len(1).map(object).collect(),
            }
        };
        zsim_asm::link_with_library(self.machine, inputs, &self.options.link, &supply)
    }

    fn object(&self, compiler: &Compiler, cache: &Cache, member: File) -> Result<zsim_asm::Input<'static>, Report> {
        let input = input(member);
        let build = || {
            if input.is_assembly() {
                return Ok(compiler.read_assembly(&input)?.code.to_elf_without_machine());
            }
            let mut module = compiler.read_module(&input)?.code;
            compiler.optimise(&mut module, false);
            compiler.prepare(&mut module);
            // Only now, so that a member's functions may be inlined into each other.
            make_replaceable(&mut module);
            // Call frames and inlined calls are described, so that back-traces pass through the library.
            let assembly = compiler.generate_described(module, true)?.assembly;
            Ok(zsim_asm::assemble(&assembly, self.machine)?.to_elf_without_machine())
        };
        let bytes =
            if self.options.observe_library { build()? } else { cache.get_or_build(member.path, build)?.to_vec() };
        if !self.options.link.wrapped.is_empty() && is_allocator(member) {
            let mut object = zsim_asm::Object::from_elf(&bytes).map_err(|error| Report::error(error.to_string()))?;
            object.bypass_wrappers(&self.options.link);
            return Ok(zsim_asm::Input::Object(input.name(), object));
        }
        Ok(zsim_asm::Input::File(input.name(), bytes.into()))
    }

    /// The unoptimised IR of a member that is written in C.
    fn member_ir(&self, member: File) -> Result<Module, Report> {
        let mut module = Compiler::new(self.machine, &self.member_options).read_module(&input(member))?.code;
        if !is_allocator(member) {
            symbol_flags::wrap(&mut module, &self.options.link);
        }
        Ok(module)
    }

    /// Links modules with the C members that they need, unoptimised, but for those that the interpreter provides.
    pub fn link_ir(&self, modules: Vec<Module>) -> Result<Module, Report> {
        let link = &self.options.link;
        if let Some(entry) = link.entry.as_ref().filter(|entry| *entry != "_start") {
            return Err(Report::error(format!("the interpreter starts at 'main', and cannot start at '{entry}'")));
        }
        let definitions = link.resolved_definitions()?;
        let mut linker = zsim_ir::link::Linker::new(self.machine.model);
        modules.into_iter().try_for_each(|module| linker.add(module))?;
        loop {
            let wanted = linker.undefined().map(|name| link.real_name(name).unwrap_or(name));
            let wanted = wanted.chain(definitions.iter().filter_map(|definition| definition.base.as_deref()));
            let wanted = wanted.chain(link.keep.iter().map(String::as_str));
            let members = self.new_members(wanted.filter(|name| !zsim_ir::interp::provides(name)).chain([C_ENTRY]));
            if members.is_empty() {
                let mut module = linker.finish();
                symbol_flags::bind_real_names(&mut module, link, zsim_ir::interp::provides);
                symbol_flags::assign(&mut module, &definitions)?;
                layout_symbols::refuse_uses(self.machine, &module, C_ENTRY)?;
                return Ok(module);
            }
            let in_c = members.into_par_iter().filter(|&member| input(member).has_ir());
            let modules = in_c.map(|member| self.member_ir(member)).collect::<Result<Vec<_>, _>>()?;
            modules.into_iter().try_for_each(|module| linker.add_library(module))?;
        }
    }
}
