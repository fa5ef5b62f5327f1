//! Reads the DWARF of an executable, each part when it is first needed. What is damaged counts as absent.

mod frames;
mod location;
mod scopes;
mod types;

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use gimli::{AttributeValue, DwAt, EndianSlice, LittleEndian, UnitOffset};
use rustc_hash::FxHashMap;
use zsim_asm::{CODE_BASE, Executable, parcel_at};

pub use frames::{CallFrames, Rule};
pub use location::Spot;
pub use scopes::{Scope, Variable};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// The address that the linker gives to what it has left out.
const LEFT_OUT: u64 = u32::MAX as u64;

/// A debugging information entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Die {
    pub unit: usize,
    offset: UnitOffset,
}

/// The kinds of name at file scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Variable,
    Function,
    Enumerator,
    Typedef,
    Tag,
}

#[derive(Default)]
struct Index<'a> {
    /// Sorted by parcel.
    functions: Vec<(Range<u32>, Die)>,
    /// For an enumerator, the entry is its type's.
    names: FxHashMap<(Namespace, &'a str), Vec<Die>>,
    /// Each inlined call, with the callee.
    inlined: Vec<(Die, Die)>,
}

pub struct Dwarf<'a> {
    executable: &'a Executable,
    sections: gimli::Dwarf<Reader<'a>>,
    units: Vec<gimli::Unit<Reader<'a>>>,
    index: OnceCell<Index<'a>>,
    functions: RefCell<FxHashMap<Die, Rc<Scope<'a>>>>,
}

impl<'a> Dwarf<'a> {
    pub fn new(executable: &'a Executable) -> Dwarf<'a> {
        let section = |id: gimli::SectionId| Ok(EndianSlice::new(executable.section(id.name()), LittleEndian));
        let Ok::<_, std::convert::Infallible>(sections) = gimli::Dwarf::load(section);
        let mut headers = sections.units();
        let units = std::iter::from_fn(|| sections.unit(headers.next().ok()??).ok()).collect();
        Dwarf { executable, sections, units, index: OnceCell::new(), functions: RefCell::default() }
    }

    fn entry(&self, die: Die) -> Option<Entry<'a>> {
        self.units[die.unit].entry(die.offset).ok()
    }

    fn children(&self, parent: Die) -> Vec<(Die, Entry<'a>)> {
        let mut found = Vec::new();
        let Ok(mut tree) = self.units[parent.unit].entries_tree(Some(parent.offset)) else { return found };
        let Ok(mut children) = tree.root().map(|root| root.children()) else { return found };
        while let Ok(Some(child)) = children.next() {
            found.push((Die { offset: child.entry().offset(), ..parent }, child.entry().clone()));
        }
        found
    }

    fn name(&self, unit: usize, entry: &Entry<'a>) -> Option<&'a str> {
        self.sections.attr_string(&self.units[unit], entry.attr_value(gimli::DW_AT_name)?).ok()?.to_string().ok()
    }

    /// The parcels of a function, a block or an inlined call.
    fn code(&self, unit: usize, entry: &Entry<'a>) -> Vec<Range<u32>> {
        let Ok(mut ranges) = self.sections.die_ranges(&self.units[unit], entry) else { return Vec::new() };
        std::iter::from_fn(|| ranges.next().ok()?).filter_map(parcels).collect()
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            (0..self.units.len()).for_each(|unit| self.index_unit(unit, &mut index));
            index.functions.sort_by_key(|(code, _)| code.start);
            index
        })
    }

    fn index_unit(&self, unit: usize, index: &mut Index<'a>) {
        let (mut entries, mut enumeration) = (self.units[unit].entries(), None);
        while let Ok(Some(entry)) = entries.next_dfs() {
            let die = Die { unit, offset: entry.offset() };
            if entry.tag() == gimli::DW_TAG_enumeration_type {
                enumeration = Some(die);
            }
            let (namespace, die) = match entry.tag() {
                gimli::DW_TAG_subprogram => {
                    let Some(code) = self.code(unit, entry).pop() else { continue };
                    index.functions.push((code, die));
                    (Namespace::Function, die)
                }
                gimli::DW_TAG_inlined_subroutine => {
                    index
                        .inlined
                        .extend(reference(unit, entry, gimli::DW_AT_abstract_origin).map(|callee| (die, callee)));
                    continue;
                }
                gimli::DW_TAG_variable if entry.depth() == 1 => (Namespace::Variable, die),
                gimli::DW_TAG_enumerator => (Namespace::Enumerator, enumeration.unwrap_or(die)),
                gimli::DW_TAG_typedef => (Namespace::Typedef, die),
                gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type | gimli::DW_TAG_enumeration_type
                    if !entry.has_attr(gimli::DW_AT_declaration) =>
                {
                    (Namespace::Tag, die)
                }
                _ => continue,
            };
            if let Some(name) = self.name(unit, entry) {
                index.names.entry((namespace, name)).or_default().push(die);
            }
        }
    }

    /// What a name means at file scope. A unit's own meaning comes first, and then an external one.
    pub fn find(&self, namespace: Namespace, name: &str, unit: Option<usize>) -> Option<Die> {
        let names: &FxHashMap<(Namespace, &str), Vec<Die>> = &self.index().names;
        let is_external = |die: Die| self.entry(die).is_some_and(|entry| entry.has_attr(gimli::DW_AT_external));
        names.get(&(namespace, name))?.iter().copied().min_by_key(|&die| (Some(die.unit) != unit, !is_external(die)))
    }

    pub fn names(&self) -> impl Iterator<Item = (Namespace, &'a str)> {
        self.index().names.keys().copied()
    }

    /// The function that holds a parcel.
    pub fn function_at(&self, pc: u32) -> Option<Rc<Scope<'a>>> {
        let functions = &self.index().functions;
        let (code, die) = functions[..functions.partition_point(|(code, _)| code.start <= pc)].last()?;
        code.contains(&pc).then_some(())?;
        let known = self.functions.borrow().get(die).cloned();
        known.or_else(|| {
            let function = self.scope(*die, &self.entry(*die)?, 0);
            self.functions.borrow_mut().insert(*die, Rc::clone(&function));
            Some(function)
        })
    }

    /// The parcels of each inlined copy of a function.
    pub fn inlined_copies(&self, name: &str) -> impl Iterator<Item = Vec<Range<u32>>> {
        let is_named = move |die: Die| self.entry(die).and_then(|entry| self.name(die.unit, &entry)) == Some(name);
        let calls = self.index().inlined.iter().filter(move |&&(_, callee)| is_named(callee));
        calls.filter_map(|&(call, _)| Some(self.code(call.unit, &self.entry(call)?)))
    }

    pub fn is_optimised(&self, unit: usize) -> bool {
        let mut entries = self.units[unit].entries();
        matches!(entries.next_dfs(), Ok(Some(root)) if root.has_attr(gimli::DW_AT_APPLE_optimized))
    }

    fn file(&self, unit: usize, index: u64) -> Option<&'a str> {
        let unit = &self.units[unit];
        let file = unit.line_program.as_ref()?.header().file(index)?;
        self.sections.attr_string(unit, file.path_name()).ok()?.to_string().ok()
    }
}

fn parcels(range: gimli::Range) -> Option<Range<u32>> {
    (u64::from(CODE_BASE) <= range.begin && range.begin < range.end && range.end < LEFT_OUT)
        .then(|| parcel_at(range.begin as u32)..parcel_at(range.end as u32))
}

fn reference(unit: usize, entry: &Entry, attribute: DwAt) -> Option<Die> {
    match entry.attr_value(attribute)? {
        AttributeValue::UnitRef(offset) => Some(Die { unit, offset }),
        _ => None,
    }
}

fn number(entry: &Entry, attribute: DwAt) -> Option<u32> {
    entry.attr(attribute)?.udata_value()?.try_into().ok()
}
