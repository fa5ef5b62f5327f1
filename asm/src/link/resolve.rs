//! Gathering objects, from archives too, and settling which definition each global name has.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Context, Diagnostic, Report, Span};
use zsim_isa::Machine;

use super::{Input, LinkOptions, SymbolDefinition};
use crate::archive::{Offer, offers};
use crate::object::{ObjectSymbol, Section, SymbolPlace};
use crate::{Binding, Object, SectionKind};

/// The section that a common symbol gets.
const COMMON_SECTION: &str = ".bss.common";
/// The unit that holds the symbols of `--defsym`.
const COMMAND_LINE: usize = 0;

pub(super) struct Unit {
    pub name: String,
    pub object: Object,
    /// By symbol: an index into the globals, unless it is local.
    pub globals: Vec<Option<usize>>,
}

/// Of two definitions, the stronger is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Weak,
    Common,
    Strong,
    CommandLine,
}

pub(super) struct Global {
    pub name: Arc<str>,
    /// A unit and one of its symbols.
    pub definition: Option<(usize, usize)>,
    strength: Strength,
}

pub(super) struct Program<'a> {
    pub machine: &'a Machine,
    pub machine_bytes: Vec<u8>,
    options: &'a LinkOptions,
    definitions: Vec<SymbolDefinition>,
    pub units: Vec<Unit>,
    pub globals: Vec<Global>,
    /// The entry point first, then whatever else is kept although nothing refers to it.
    pub roots: Vec<usize>,
    by_name: FxHashMap<Arc<str>, usize>,
    /// Globals that the archives have not been searched for yet.
    sought: Vec<usize>,
    duplicates: Report,
}

/// What the archives define.
pub(super) struct Offers<'a> {
    by_symbol: FxHashMap<String, (&'a str, &'a [u8], &'a [u8])>,
    taken: FxHashSet<*const u8>,
}

impl<'a> Offers<'a> {
    pub fn new(archives: &'a [(String, Cow<[u8]>)]) -> Result<Offers<'a>, Report> {
        let mut by_symbol = FxHashMap::default();
        for (name, archive) in archives {
            for Offer { symbol, member, bytes } in offers(archive).with_context(|| format!("cannot link '{name}'"))? {
                by_symbol.entry(symbol).or_insert((name.as_str(), member, bytes));
            }
        }
        Ok(Offers { by_symbol, taken: FxHashSet::default() })
    }
}

impl<'a> Program<'a> {
    pub fn new(machine: &'a Machine, options: &'a LinkOptions) -> Result<Program<'a>, Report> {
        let mut program = Program {
            machine,
            machine_bytes: machine.to_bytes(),
            options,
            definitions: options.resolved_definitions()?,
            units: Vec::new(),
            globals: Vec::new(),
            roots: Vec::new(),
            by_name: FxHashMap::default(),
            sought: Vec::new(),
            duplicates: Report::default(),
        };
        program.require(options.entry());
        for name in &options.keep {
            program.require(name);
        }

        // A definition that has a base holds its name's place until `settle_definitions`.
        let mut symbols = Vec::new();
        for definition in program.definitions.clone() {
            if let Some(base) = &definition.base {
                program.require(base);
            }
            symbols.push(ObjectSymbol::absolute(&definition.name, definition.addend));
        }
        program.add("--defsym".to_owned(), Object { symbols, ..Object::default() }, false);
        Ok(program)
    }

    /// Links a symbol in, and keeps it.
    fn require(&mut self, name: &str) {
        let global = self.global(&name.into());
        self.roots.push(global);
        self.sought.push(global);
    }

    /// Has the archives searched for a symbol.
    pub fn seek(&mut self, name: &str) {
        let global = self.global(&name.into());
        self.sought.push(global);
    }

    /// Puts each `--defsym` that has a base beside that base. `provided` has the linker's own symbols.
    pub fn settle_definitions(&mut self, provided: &IndexMap<String, u32>) -> Result<(), Report> {
        for (index, SymbolDefinition { name, base, addend }) in self.definitions.clone().into_iter().enumerate() {
            let Some(base) = base else { continue };
            let Some((unit, number)) = self.find(&base).and_then(|global| global.definition) else {
                let value =
                    provided.get(&base).with_context(|| format!("undefined symbol '{base}', used by --defsym"))?;
                self.units[COMMAND_LINE].object.symbols[index].place =
                    SymbolPlace::Absolute(value.wrapping_add(addend));
                continue;
            };

            let global = self.by_name[name.as_str()];
            let Unit { object, globals, .. } = &mut self.units[unit];
            let place = match object.symbols[number].place {
                SymbolPlace::In { section, offset } => {
                    let bytes = addend.wrapping_mul(object.sections[section as usize].kind.unit());
                    SymbolPlace::In { section, offset: offset.wrapping_add(bytes) }
                }
                SymbolPlace::Absolute(value) => SymbolPlace::Absolute(value.wrapping_add(addend)),
                SymbolPlace::Undefined | SymbolPlace::Common { .. } => unreachable!("a definition has a place"),
            };
            self.globals[global].definition = Some((unit, object.symbols.len()));
            object.symbols.push(ObjectSymbol { place, ..ObjectSymbol::absolute(&name, 0) });
            globals.push(Some(global));
        }
        Ok(())
    }

    fn global(&mut self, name: &Arc<str>) -> usize {
        *self.by_name.entry(name.clone()).or_insert_with(|| {
            self.globals.push(Global { name: name.clone(), definition: None, strength: Strength::Weak });
            self.globals.len() - 1
        })
    }

    pub fn find(&self, name: &str) -> Option<&Global> {
        self.by_name.get(name).map(|&index| &self.globals[index])
    }

    /// The unit and symbol that a unit's symbol stands for, unless it is undefined.
    pub fn definition(&self, unit: usize, symbol: usize) -> Option<(usize, usize)> {
        self.units[unit].globals[symbol].map_or(Some((unit, symbol)), |global| self.globals[global].definition)
    }

    pub fn symbol(&self, (unit, symbol): (usize, usize)) -> &ObjectSymbol {
        &self.units[unit].object.symbols[symbol]
    }

    /// If it `yields`, its definitions never replace or clash with earlier ones.
    pub fn add_input(&mut self, input: Input, yields: bool) -> Result<(), Report> {
        let (name, object) = match input {
            Input::Object(name, object) => (name, object),
            Input::File(name, bytes) => {
                let object = Object::from_elf(&bytes).with_context(|| format!("cannot link '{name}'"))?;
                (name, object)
            }
        };
        if object.machine.as_ref().is_some_and(|bytes| *bytes != self.machine_bytes) {
            let theirs = object.machine().with_context(|| format!("cannot link '{name}'"))?;
            if let Some(difference) = theirs.difference(self.machine) {
                let (first, second) = (&theirs.name, &self.machine.name);
                let message = format!(
                    "'{name}' was built for one machine ({first}) and is linked for another ({second}): {difference}"
                );
                let help = "compile and link with the same --machine and --set";
                return Err(Diagnostic::error(Span::NONE, message).help(help).into());
            }
        }
        self.add(name, object, yields);
        Ok(())
    }

    fn add(&mut self, name: String, mut object: Object, yields: bool) {
        for symbol in object.symbols.iter_mut().filter(|symbol| symbol.place == SymbolPlace::Undefined) {
            let target = self.options.target_of(&symbol.name);
            if target != *symbol.name {
                symbol.name = target.into();
            }
        }
        let unit = self.units.len();
        let is_global = |symbol: &ObjectSymbol| symbol.binding != Binding::Local;
        let globals = object.symbols.iter().map(|it| is_global(it).then(|| self.global(&it.name))).collect();
        self.units.push(Unit { name, object, globals });
        let object = &self.units[unit].object;
        let mut referred = vec![false; object.symbols.len()];
        for relocation in object.sections.iter().flat_map(|section| &section.relocations) {
            if let crate::object::RelocationTarget::Symbol(symbol) = relocation.target {
                referred[symbol as usize] = true;
            }
        }
        for (index, referred) in referred.into_iter().enumerate() {
            let Some(global) = self.units[unit].globals[index] else { continue };
            match self.symbol((unit, index)) {
                ObjectSymbol { place: SymbolPlace::Undefined, binding: Binding::Weak, .. } => {}
                ObjectSymbol { place: SymbolPlace::Undefined, .. } => {
                    self.sought.push(global);
                    // A `.globl` of a name that the object never uses asks for it to be linked in and kept.
                    if !referred {
                        self.roots.push(global);
                    }
                }
                _ if yields && self.globals[global].definition.is_some() => {}
                _ => self.define(global, (unit, index)),
            }
        }
    }

    fn define(&mut self, global: usize, new: (usize, usize)) {
        let ObjectSymbol { place, binding, bytes, .. } = *self.symbol(new);
        let strength = match (place, binding) {
            _ if new.0 == COMMAND_LINE => Strength::CommandLine,
            (SymbolPlace::Common { .. }, _) => Strength::Common,
            (_, Binding::Weak) => Strength::Weak,
            _ => Strength::Strong,
        };
        let known = &mut self.globals[global];
        let kept = match known.definition {
            Some(old) if known.strength >= strength => old,
            _ => {
                (known.definition, known.strength) = (Some(new), strength);
                new
            }
        };

        if let (Strength::Common, SymbolPlace::Common { align }) = (known.strength, place) {
            self.grow_common(kept, bytes, align);
        } else if known.strength == Strength::Strong
            && strength == Strength::Strong
            && kept != new
            && !self.options.allow_duplicates
        {
            let (name, first, second) = (&known.name, &self.units[kept.0].name, &self.units[new.0].name);
            let problem = match zsim_isa::line_of_vector_symbol(name) {
                Some(line) => format!("interrupt line {line} has two handlers"),
                None => format!("'{name}' is defined twice"),
            };
            self.duplicates.append(Report::error(format!("{problem}: in {first} and in {second}")));
        }
    }

    /// Gives a common symbol a section of its own, if it has none yet, of at least this size and alignment.
    fn grow_common(&mut self, (unit, index): (usize, usize), bytes: u32, align: u32) {
        let Object { sections, symbols, .. } = &mut self.units[unit].object;
        let symbol = &mut symbols[index];
        let number = match symbol.place {
            SymbolPlace::In { section, .. } => section,
            _ => {
                sections.push(Section::new(COMMON_SECTION, SectionKind::Zeroed));
                sections.len() as u32 - 1
            }
        };
        let section = &mut sections[number as usize];
        section.align = section.align.max(align);
        section.size = section.size.max(bytes);
        symbol.place = SymbolPlace::In { section: number, offset: 0 };
        symbol.bytes = section.size;
    }

    /// Takes in every member of the archives that defines a name which is used but not defined.
    pub fn search(&mut self, offers: &mut Offers) -> Result<(), Report> {
        while !self.sought.is_empty() {
            for global in std::mem::take(&mut self.sought) {
                let global = &self.globals[global];
                if global.definition.is_none()
                    && let Some(&(archive, member, bytes)) = offers.by_symbol.get(&*global.name)
                    && offers.taken.insert(bytes.as_ptr())
                {
                    let name = format!("{archive}({})", String::from_utf8_lossy(member));
                    self.add_input(Input::File(name, bytes.into()), false)?;
                }
            }
        }
        Ok(())
    }

    /// Starts at a local label in code if no global symbol has the entry's name, so that `.globl` is not needed.
    pub fn accept_local_entry(&mut self) {
        let entry = &mut self.globals[self.roots[0]];
        let label_in = |object: &Object| {
            let is_code = |section: u32| object.sections[section as usize].kind == SectionKind::Code;
            object.symbols.iter().position(|symbol| {
                symbol.name == entry.name && matches!(symbol.place, SymbolPlace::In { section, .. } if is_code(section))
            })
        };
        let local = || self.units.iter().enumerate().find_map(|(unit, it)| Some((unit, label_in(&it.object)?)));
        entry.definition = entry.definition.or_else(local);
    }

    pub fn refuse_duplicates(&mut self) -> Result<(), Report> {
        self.duplicates.messages.truncate(crate::MAX_ERRORS);
        if self.duplicates.is_empty() { Ok(()) } else { Err(std::mem::take(&mut self.duplicates)) }
    }
}
