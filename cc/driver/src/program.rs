//! From many inputs to one program.

use rustc_hash::FxHashSet;
use zsim_asm::{Linked, Object};
use zsim_diag::Report;
use zsim_ir::{Linkage, Module};

use crate::compiler::{Unit, in_pool};
use crate::library::Library;
use crate::whole_program::{self, Settings};
use crate::{Compiler, Input, Language, Level, Options};

/// An input, once it has been read.
enum Part {
    Module(String, Box<Module>, Settings),
    Object(String, Object),
    /// An archive, with its members.
    Archive(String, Vec<u8>, Vec<(String, Object)>),
}

impl Part {
    /// The global symbols that it defines, and those that it needs.
    fn symbols(&self) -> [Vec<String>; 2] {
        match self {
            Part::Module(_, module, _) => [true, false].map(|defined| {
                let symbols = module.symbols.iter().filter(|(symbol, info)| {
                    let provides = module.is_defined(*symbol) && info.linkage != Linkage::InlineOnly;
                    info.linkage != Linkage::Internal
                        && provides == defined
                        && (defined || info.linkage != Linkage::Weak)
                });
                symbols.map(|(_, info)| info.name.to_string()).collect()
            }),
            Part::Object(_, object) => {
                [object.defined().map(str::to_owned).collect(), object.undefined().map(str::to_owned).collect()]
            }
            Part::Archive(..) => Default::default(),
        }
    }
}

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
                Part::Module(name, module.into(), Settings::of(self.options))
            });
            let read = self.gather(self.each(inputs, |input| self.read_parts(input)))?;
            let mut parts: Vec<Part> = given.chain(read.into_iter().flatten()).collect();
            self.extract_ir_from_archives(&mut parts)?;
            let merged = self.merge(&mut parts)?;
            let compiled = self.each(parts, |part| {
                Ok(Unit::new(match part {
                    Part::Module(name, module, settings) => {
                        let is_whole_program = merged.as_ref() == Some(&name);
                        zsim_asm::Input::Object(name, self.compile_with(*module, settings, is_whole_program)?)
                    }
                    Part::Object(name, object) => zsim_asm::Input::Object(name, object),
                    Part::Archive(name, bytes, _) => zsim_asm::Input::File(name, bytes.into()),
                }))
            });
            let linked = self.gather(compiled)?.into_iter().map(|input| match input {
                zsim_asm::Input::Object(name, object) => {
                    zsim_asm::Input::Object(name, self.take_assembler_warnings(object))
                }
                archive => archive,
            });
            Library::new(self.machine, self.options).link(linked.collect(), self.observer.verify())
        })
    }

    /// Each input as an unoptimised module.
    pub fn modules(&self, inputs: &[Input]) -> Result<Vec<Module>, Report> {
        in_pool(|| self.gather(self.each(inputs, |input| self.read_module(input))))
    }

    /// Links unoptimised modules, and the parts of the library that the interpreter needs to run them.
    pub fn add_library(&self, modules: Vec<Module>) -> Result<Module, Report> {
        in_pool(|| Library::new(self.machine, self.options).link_ir(modules))
    }

    /// The program as one unoptimised module, with the parts of the library that it needs.
    pub fn program_ir(&self, inputs: &[Input]) -> Result<Module, Report> {
        self.add_library(self.modules(inputs)?)
    }

    fn read_parts(&self, input: &Input) -> Result<Unit<Vec<Part>>, Report> {
        let (name, options) = (input.name(), self.options);
        if input.is_assembly() {
            return self.read_assembly(input)?.then(|object| Ok(vec![Part::Object(name, object)]));
        } else if input.is_source() {
            let settings = Settings::of(options);
            return self.read_module(input)?.then(|module| Ok(vec![Part::Module(name, module.into(), settings)]));
        }
        let bytes = input.read_owned()?;
        if !zsim_asm::is_archive(&bytes) {
            let object = self.read_object(&name, &bytes)?;
            return Ok(Unit::new(vec![self.object_part(name, object)?]));
        }
        let members =
            zsim_asm::read_archive(&bytes).map_err(|error| error.about(&name))?.into_iter().map(|(member, bytes)| {
                let name = format!("{name}({member})");
                self.read_object(&name, bytes).map(|object| (name, object))
            });
        let members = members.collect::<Result<Vec<_>, _>>()?;
        Ok(Unit::new(match input.language {
            Language::WholeArchive => {
                members.into_iter().map(|(name, object)| self.object_part(name, object)).collect::<Result<_, _>>()?
            }
            _ => vec![Part::Archive(name, bytes, members)],
        }))
    }

    fn read_object(&self, name: &str, bytes: &[u8]) -> Result<Object, Report> {
        if [".cc", ".cpp", ".cxx"].iter().any(|extension| name.ends_with(extension)) {
            return Err(Report::error(format!("'{name}' is C++, and zsim compiles only C")));
        }
        Object::from_elf(bytes).map_err(|error| error.about(name))
    }

    fn object_part(&self, name: String, object: Object) -> Result<Part, Report> {
        Ok(match whole_program::ir_in(&object) {
            Some((settings, text)) => {
                Part::Module(name.clone(), zsim_ir::text::read(&name, text, self.machine.model)?.into(), settings)
            }
            None => Part::Object(name, object),
        })
    }

    /// Takes the members that the program needs out of the archives, if any was built with `-flto`.
    fn extract_ir_from_archives(&self, parts: &mut Vec<Part>) -> Result<(), Report> {
        let has_ir =
            |members: &[(String, Object)]| members.iter().any(|(_, object)| whole_program::ir_in(object).is_some());
        if !parts.iter().any(|part| matches!(part, Part::Archive(_, _, members) if has_ir(members))) {
            return Ok(());
        }
        let (mut members, mut providers) = (Vec::new(), rustc_hash::FxHashMap::default());
        for part in parts.iter() {
            let Part::Archive(_, _, inner) = part else { continue };
            for (name, object) in inner {
                object.defined().for_each(|symbol| _ = providers.entry(symbol).or_insert(members.len()));
                members.push(Some((name, object)));
            }
        }
        let (mut defined, mut wanted) = (FxHashSet::default(), self.roots());
        for [provided, needed] in parts.iter().map(Part::symbols) {
            defined.extend(provided);
            wanted.extend(needed);
        }
        let mut extracted = Vec::new();
        while let Some(symbol) = wanted.pop() {
            let provider = providers.get(&symbol[..]).filter(|_| !defined.contains(&symbol));
            let Some((name, object)) = provider.and_then(|&index| members[index].take()) else { continue };
            let part = self.object_part(name.clone(), object.clone())?;
            let [provided, needed] = part.symbols();
            defined.extend(provided);
            wanted.extend(needed);
            extracted.push(part);
        }
        // The archives stay, for what only the library turns out to need.
        for part in parts.iter_mut() {
            if let Part::Archive(_, _, inner) = part {
                inner.retain(|(_, object)| !object.defined().any(|symbol| defined.contains(symbol)));
            }
        }
        parts.append(&mut extracted);
        Ok(())
    }

    /// The symbols that the link asks for by name.
    fn roots(&self) -> Vec<String> {
        let link = &self.options.link;
        link.keep.iter().chain(&link.entry).cloned().chain(["main".into(), "_start".into()]).collect()
    }

    /// Puts one module in the place of all those that are to be optimised together, and gives its name.
    fn merge(&self, parts: &mut Vec<Part>) -> Result<Option<String>, Report> {
        let merges = |part: &Part| matches!(part, Part::Module(_, module, settings) if settings.level != Level::O0 && whole_program::can_merge(module));
        let Some(first) = parts.iter().position(merges).filter(|_| !self.options.separate_units) else {
            return Ok(None);
        };
        let mut outside: FxHashSet<String> = self.roots().into_iter().collect();
        for part in parts.iter() {
            match part {
                Part::Archive(_, _, members) => {
                    let names = members.iter().flat_map(|(_, object)| object.defined().chain(object.undefined()));
                    outside.extend(names.map(str::to_owned));
                }
                Part::Object(..) => outside.extend(part.symbols().into_iter().flatten()),
                Part::Module(_, module, _) => {
                    outside.extend(zsim_opt::names_in_assembly(module).map(str::to_owned));
                    outside.extend(module.symbols.values().filter(|_| !merges(part)).map(|info| info.name.to_string()));
                }
            }
        }
        let (mut names, mut modules, mut all_settings) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts.extract_if(.., |part| merges(part)) {
            if let Part::Module(name, module, settings) = part {
                names.push(name);
                modules.push(*module);
                all_settings.push(settings);
            }
        }
        let mut module = zsim_ir::link::link(self.machine.model, modules)?;
        whole_program::keep_visible(&mut module, &outside);
        let settings = Settings {
            level: if self.options.level == Level::O0 { all_settings[0].level } else { self.options.level },
            debug: all_settings.iter().any(|settings| settings.debug),
            builtins: all_settings.iter().all(|settings| settings.builtins),
        };
        let name = names.join(", ");
        parts.insert(first, Part::Module(name.clone(), module.into(), settings));
        Ok(Some(name))
    }

    fn compile_with(&self, module: Module, settings: Settings, is_whole_program: bool) -> Result<Object, Report> {
        let mut options = Options { level: settings.level, debug: settings.debug, ..self.options.clone() };
        options.language.builtins = settings.builtins;
        Compiler::new(self.machine, &options).observe(self.observer).compile(module, is_whole_program)
    }
}
