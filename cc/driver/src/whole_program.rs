//! Which units are optimised as one program, and what the rest can still see of them.
//!
//! An object built with `-flto` holds finished code, and its unoptimised IR in a section. At a link the IR
//! takes the code's place.

use rustc_hash::FxHashSet;
use zsim_asm::{Object, SectionKind, Statement};
use zsim_diag::Report;
use zsim_files::SourceDigests;
use zsim_ir::{Callee, Kind, Module};
use zsim_isa::Machine;

use crate::part::Part;
use crate::symbol_flags::bind_real_names;
use crate::{Compiler, Level, Options};

const IR_SECTION: &str = ".zsim.ir";
/// The section's first word. It names the release that brought in its format, and changes only with that format.
const IR_FORMAT: &str = "0.1.0";

/// Assembly may name the unit's static symbols and define labels of its own, which merging would confuse.
fn can_merge(module: &Module) -> bool {
    module.assembly.is_empty()
}

/// Whether its inline assembly may have an `.include` or an `.incbin`.
fn includes_files(module: &Module) -> bool {
    let mut instructions = module.defined_functions().flat_map(|(_, function)| function.values.values());
    instructions.any(|inst| match &inst.kind {
        Kind::Call(call) if let Callee::Assembly(assembly) = &call.callee => {
            assembly.template.to_ascii_lowercase().contains(".inc")
        }
        _ => false,
    })
}

/// How a unit was to be compiled, which the link takes over.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub level: Level,
    pub debug: bool,
    /// Objects from release 0.1.0 say this only here, and not in each function's restrictions.
    pub builtins: bool,
}

impl Settings {
    pub fn of(options: &Options) -> Settings {
        Settings { level: options.level, debug: options.debug, builtins: options.language.builtins }
    }
}

/// The statements that put a unit's IR in its object, if `-flto` asks for that.
pub(crate) fn carried_ir(module: &Module, options: &Options) -> Vec<Statement> {
    // The link would assemble the unit again, without these flags.
    let needs_assembler_flags = !options.assembler.definitions.is_empty()
        || (!options.assembler_options().include_paths.is_empty() && includes_files(module));
    if !options.link_time_optimisation || options.level == Level::O0 || !can_merge(module) || needs_assembler_flags {
        return Vec::new();
    }
    let Settings { level, debug, builtins } = Settings::of(options);
    let text = format!("{IR_FORMAT} {level:?} {debug} {builtins}\n{}", zsim_ir::text::print(module));
    vec![Statement::Section(IR_SECTION.into(), SectionKind::Unloaded), Statement::Bytes(text.into())]
}

/// The IR in an object. That of a later format is passed over, since the code beside it still links.
pub(crate) fn ir_in(object: &Object) -> Option<(Settings, &[u8])> {
    let (heading, text) = str::from_utf8(object.section(IR_SECTION)?).ok()?.split_once('\n')?;
    let [IR_FORMAT, level, debug, builtins] = heading.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let mut options = Options::default();
    options.set_level(level.strip_prefix('O')?).ok()?;
    Some((
        Settings { level: options.level, debug: debug.parse().ok()?, builtins: builtins.parse().ok()? },
        text.as_bytes(),
    ))
}

/// Keeps the definitions that the library or anything in `outside` could refer to from being made private.
fn keep_visible(module: &mut Module, outside: &FxHashSet<String>) {
    for symbol in module.symbols.keys() {
        let name = &*module.symbols[symbol].name;
        // The library's hooks, such as `__z_start`, have reserved names.
        let is_visible =
            outside.contains(name) || name.starts_with("__") || zsim_runtime::member_defining(name).is_some();
        let is_public =
            !matches!(module.symbols[symbol].linkage, zsim_ir::Linkage::Internal | zsim_ir::Linkage::InlineOnly);
        if is_visible && is_public && module.is_defined(symbol) {
            module.symbols[symbol].used = true;
        }
    }
}

/// Keeps the definitions whose sections a region asks the linker to keep.
fn keep_for_regions(module: &mut Module, machine: &Machine) {
    let regions: Vec<_> = machine.regions.iter().filter(|region| !region.keep.is_empty()).collect();
    if regions.is_empty() {
        return;
    }
    for symbol in module.symbols.keys() {
        if module.is_emitted(symbol) {
            let (section, _) = zsim_back::section_of(module, symbol);
            module.symbols[symbol].used |= regions.iter().any(|region| region.keeps(&section));
        }
    }
}

impl Compiler<'_> {
    /// Takes the members that the program needs out of the archives, if any was built with `-flto`.
    pub(crate) fn extract_ir_from_archives(&self, parts: &mut Vec<Part>) -> Result<(), Report> {
        let has_ir = |members: &[(String, Object)]| members.iter().any(|(_, object)| ir_in(object).is_some());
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
        let link = &self.options.link;
        let through_wrappers = |names: Vec<String>| names.into_iter().map(|name| link.target_of(&name).into_owned());
        defined.extend(link.definitions.iter().map(|definition| definition.name.clone()));
        for [provided, needed] in parts.iter().map(Part::symbols) {
            defined.extend(provided);
            wanted.extend(through_wrappers(needed));
        }
        let mut extracted = Vec::new();
        while let Some(symbol) = wanted.pop() {
            let provider = providers.get(&symbol[..]).filter(|_| !defined.contains(&symbol));
            let Some((name, object)) = provider.and_then(|&index| members[index].take()) else { continue };
            let part = self.object_part(name.clone(), object.clone())?;
            let [provided, needed] = part.symbols();
            defined.extend(provided);
            wanted.extend(through_wrappers(needed));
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
        let bases = link.definitions.iter().filter_map(|definition| definition.base.as_deref());
        let referred = bases.chain(["main"]).map(|name| link.target_of(name).into_owned());
        let mut roots: Vec<String> = link.keep.iter().chain(&link.entry).cloned().chain(referred).collect();
        roots.extend(["main".into(), "_start".into()]);
        roots.extend((0..self.machine.interrupts.map_or(0, |it| it.lines)).map(zsim_isa::vector_symbol));
        roots
    }

    /// Puts one module in the place of all those that are to be optimised together, and gives its name.
    pub(crate) fn merge(&self, parts: &mut Vec<Part>) -> Result<Option<String>, Report> {
        let merges = |part: &Part| matches!(part, Part::Module(_, module, settings, _) if settings.level != Level::O0 && can_merge(module));
        let Some(first) = parts.iter().position(merges).filter(|_| !self.options.separate_units) else {
            return Ok(None);
        };
        let mut outside: FxHashSet<String> = self.roots().into_iter().collect();
        let link = &self.options.link;
        outside.extend(link.wrapped.iter().chain(link.definitions.iter().map(|definition| &definition.name)).cloned());
        for part in parts.iter() {
            match part {
                Part::Archive(_, _, members) => {
                    let names = members.iter().flat_map(|(_, object)| object.defined().chain(object.undefined()));
                    outside.extend(names.map(str::to_owned));
                }
                Part::Object(..) => outside.extend(part.symbols().into_iter().flatten()),
                Part::Module(_, module, ..) => {
                    outside.extend(zsim_opt::names_in_assembly(module).map(str::to_owned));
                    outside.extend(module.symbols.values().filter(|_| !merges(part)).map(|info| info.name.to_string()));
                }
            }
        }
        let (mut names, mut modules, mut all_settings) = (Vec::new(), Vec::new(), Vec::new());
        let mut all_digests = SourceDigests::default();
        for part in parts.extract_if(.., |part| merges(part)) {
            if let Part::Module(name, module, settings, digests) = part {
                all_digests.append(&digests);
                names.push(name);
                modules.push(*module);
                all_settings.push(settings);
            }
        }
        let mut module = zsim_ir::link::link(self.machine.model, modules)?;
        bind_real_names(&mut module, link, |_| false);
        keep_visible(&mut module, &outside);
        keep_for_regions(&mut module, self.machine);
        let settings = Settings {
            level: if self.options.level == Level::O0 { all_settings[0].level } else { self.options.level },
            debug: all_settings.iter().any(|settings| settings.debug),
            builtins: all_settings.iter().all(|settings| settings.builtins),
        };
        let name = names.join(", ");
        parts.insert(first, Part::Module(name.clone(), module.into(), settings, all_digests));
        Ok(Some(name))
    }
}
