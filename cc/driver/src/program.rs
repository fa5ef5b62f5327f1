//! From many inputs to one program.

use zsim_asm::{Linked, Object};
use zsim_diag::Report;
use zsim_files::SourceDigests;
use zsim_ir::Module;

use crate::compiler::{Unit, in_pool};
use crate::dependencies::with_digests;
use crate::library::Library;
use crate::part::{Part, exports};
use crate::symbol_flags::SymbolRules;
use crate::whole_program::Settings;
use crate::{Compiler, Input, Options, crossings};

impl Compiler<'_> {
    /// The bytes of the executable.
    pub fn executable(&self, inputs: &[Input]) -> Result<Vec<u8>, Report> {
        Ok(self.link(inputs)?.elf)
    }

    /// Compiles what needs compiling, and links it with the library.
    pub fn link(&self, inputs: &[Input]) -> Result<Linked, Report> {
        self.link_modules(Vec::new(), inputs)
    }

    /// The same, for a program of which some or all is unoptimised IR already.
    pub fn link_modules(&self, modules: Vec<Module>, inputs: &[Input]) -> Result<Linked, Report> {
        in_pool(|| {
            let given = modules.into_iter().map(|module| {
                let name = module.debug.files.values().next().map_or("the IR", |path| path).to_owned();
                Part::Module(name, module.into(), Settings::of(self.options), SourceDigests::default())
            });
            let read = self.gather(self.each(inputs, |input| self.read_parts(input)))?;
            let mut parts: Vec<Part> = given.chain(read.into_iter().flatten()).collect();
            self.extract_ir_from_archives(&mut parts)?;
            crossings::check_link(&parts)?;
            let mut rules = SymbolRules::new(&self.options.link);
            for part in &mut parts {
                match part {
                    Part::Module(_, module, ..) => rules.apply(module),
                    Part::Object(_, object) => rules.note_object(object),
                    Part::Archive(..) => {}
                }
            }
            let library = Library::new(self.machine, self.options, |name| parts.iter().any(|part| part.defines(name)));
            let merged = self.merge(&mut parts)?;
            let compiled = self.each(parts, |part| match part {
                Part::Module(name, module, settings, digests) => {
                    let is_whole_program = merged.as_ref() == Some(&name);
                    let unit = self.compile_with(*module, settings, is_whole_program)?;
                    unit.then(|object| Ok(zsim_asm::Input::Object(name, with_digests(object, &digests))))
                }
                Part::Object(name, object) => Ok(Unit::new(zsim_asm::Input::Object(name, object))),
                Part::Archive(name, bytes, _) => Ok(Unit::new(zsim_asm::Input::File(name, bytes.into()))),
            });
            let linked = self.gather(compiled)?.into_iter().map(|input| match input {
                zsim_asm::Input::Object(name, object) => {
                    zsim_asm::Input::Object(name, self.take_assembler_warnings(object))
                }
                archive => archive,
            });
            library.link(linked.collect(), self.observer)
        })
    }

    /// Each input as an unoptimised module, with its names as the linker's flags have them.
    pub fn modules(&self, inputs: &[Input]) -> Result<Vec<Module>, Report> {
        let mut modules = in_pool(|| self.gather(self.each(inputs, |input| self.read_module(input))))?;
        crossings::check_modules(&modules)?;
        let mut rules = SymbolRules::new(&self.options.link);
        for module in &mut modules {
            rules.apply(module);
        }
        Ok(modules)
    }

    /// Links unoptimised modules, and the parts of the library that the interpreter needs to run them.
    pub fn add_library(&self, modules: Vec<Module>) -> Result<Module, Report> {
        let library = Library::new(self.machine, self.options, |name| modules.iter().any(|it| exports(it, name)));
        in_pool(|| library.link_ir(modules))
    }

    /// The program as one unoptimised module, with the parts of the library that it needs.
    pub fn program_ir(&self, inputs: &[Input]) -> Result<Module, Report> {
        self.add_library(self.modules(inputs)?)
    }

    fn compile_with(&self, module: Module, settings: Settings, is_whole_program: bool) -> Result<Unit<Object>, Report> {
        let options = Options { level: settings.level, debug: settings.debug, ..self.options.clone() };
        Compiler::new(self.machine, &options).observe(self.observer).compile(module, is_whole_program)
    }
}
