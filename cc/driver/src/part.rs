//! Reads each input of a link as IR, as an object or as an archive.

use zsim_asm::Object;
use zsim_diag::{Context, Report};
use zsim_files::SourceDigests;
use zsim_ir::{Linkage, Module};

use crate::compiler::Unit;
use crate::dependencies::digests_so_far;
use crate::whole_program::{self, Settings};
use crate::{Compiler, Input, Language};

/// An input, once it has been read.
pub(crate) enum Part {
    Module(String, Box<Module>, Settings, SourceDigests),
    Object(String, Object),
    /// An archive, with its members.
    Archive(String, Vec<u8>, Vec<(String, Object)>),
}

/// Whether a module defines a name for other units.
pub(crate) fn exports(module: &Module, name: &str) -> bool {
    let found = module.find(name);
    found.is_some_and(|symbol| module.is_emitted(symbol) && module.symbols[symbol].linkage != Linkage::Internal)
}

impl Part {
    /// Whether it, or one of its members, defines a global name.
    pub fn defines(&self, name: &str) -> bool {
        let is_in = |object: &Object| object.defined().any(|defined| defined == name);
        match self {
            Part::Module(_, module, ..) => exports(module, name),
            Part::Object(_, object) => is_in(object),
            Part::Archive(_, _, members) => members.iter().any(|(_, object)| is_in(object)),
        }
    }

    /// The global symbols that it defines, and those that it needs.
    pub fn symbols(&self) -> [Vec<String>; 2] {
        match self {
            Part::Module(_, module, ..) => [true, false].map(|defined| {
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
    pub(crate) fn read_parts(&self, input: &Input) -> Result<Unit<Vec<Part>>, Report> {
        let (name, options) = (input.name(), self.options);
        if input.is_assembly() {
            return self.read_assembly(input)?.then(|object| Ok(vec![Part::Object(name, object)]));
        } else if input.is_source() {
            let settings = Settings::of(options);
            let unit = self.read_module(input)?;
            return unit.then(|module| Ok(vec![Part::Module(name, module.into(), settings, digests_so_far())]));
        }
        let bytes = input.read_owned()?;
        if !zsim_asm::is_archive(&bytes) {
            let object = self.read_object(&name, &bytes)?;
            return Ok(Unit::new(vec![self.object_part(name, object)?]));
        }
        let members = zsim_asm::read_archive(&bytes).with_context(|| format!("cannot link '{name}'"))?.into_iter().map(
            |(member, bytes)| {
                let name = format!("{name}({member})");
                self.read_object(&name, bytes).map(|object| (name, object))
            },
        );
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
        Object::from_elf(bytes).with_context(|| format!("cannot link '{name}'"))
    }

    pub(crate) fn object_part(&self, name: String, object: Object) -> Result<Part, Report> {
        Ok(match whole_program::ir_in(&object) {
            Some((settings, text)) => {
                let mut module = zsim_ir::text::read(&name, text, self.machine.model)?;
                module.restrict(&zsim_ir::Restrictions { no_builtins: !settings.builtins, ..Default::default() });
                crate::crossings::record_in(&object).restore(&mut module);
                let digests = SourceDigests::from_section(object.section(SourceDigests::SECTION).unwrap_or_default());
                Part::Module(name, module.into(), settings, digests)
            }
            None => Part::Object(name, object),
        })
    }
}
