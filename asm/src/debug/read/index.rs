//! What one walk over all the entries finds: the functions, the inlined calls and the names at file scope.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{Die, Dwarf, Entry, Function, number, reference};

/// The kinds of name at file scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Variable,
    Function,
    Enumerator,
    Typedef,
    Tag,
}

/// One copy of an inlined function.
pub struct InlinedCall {
    pub callee: Arc<str>,
    pub code: Vec<Range<u32>>,
}

/// Memory to which a store may be pending. [`Dwarf::locate`] gives its address.
#[derive(Clone, Copy)]
pub struct DelayedStore {
    pub die: Die,
    pub bytes: u32,
}

impl DelayedStore {
    pub(super) fn read(die: Die, entry: &Entry) -> Option<DelayedStore> {
        let bytes = number(entry, gimli::DW_AT_byte_size).filter(|_| entry.has_attr(gimli::DW_AT_artificial))?;
        Some(DelayedStore { die, bytes })
    }
}

struct IndexedFunction {
    code: Range<u32>,
    die: Die,
    is_optimised: bool,
    details: OnceLock<Option<Arc<Function>>>,
}

#[derive(Default)]
pub(super) struct Index {
    /// Sorted by parcel.
    functions: Vec<IndexedFunction>,
    inlined_calls: Vec<InlinedCall>,
    /// For an enumerator, the entry is its type's.
    names: FxHashMap<Arc<str>, Vec<(Namespace, Die)>>,
    delayed_stores: Vec<DelayedStore>,
}

impl Dwarf {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for unit in 0..self.units.len() {
                self.index_unit(unit, &mut index);
            }
            index.functions.sort_by_key(|function| function.code.start);
            index
        })
    }

    fn index_unit(&self, unit: usize, index: &mut Index) {
        let mut entries = self.units[unit].entries.entries();
        let mut is_optimised = false;
        let mut enumeration = None;
        while let Ok(Some(entry)) = entries.next_dfs() {
            let die = Die { unit, offset: entry.offset() };
            let mut meaning = None;
            match entry.tag() {
                gimli::DW_TAG_compile_unit => is_optimised = entry.has_attr(gimli::DW_AT_APPLE_optimized),
                gimli::DW_TAG_subprogram => {
                    if let Some(code) = self.code(unit, entry).pop() {
                        index.functions.push(IndexedFunction { code, die, is_optimised, details: OnceLock::new() });
                        meaning = Some((Namespace::Function, die));
                    }
                }
                gimli::DW_TAG_inlined_subroutine => index.inlined_calls.extend(self.inlined_call(unit, entry)),
                gimli::DW_TAG_variable if entry.depth() == 1 => {
                    index.delayed_stores.extend(DelayedStore::read(die, entry));
                    meaning = Some((Namespace::Variable, die));
                }
                gimli::DW_TAG_typedef => meaning = Some((Namespace::Typedef, die)),
                gimli::DW_TAG_enumerator => meaning = enumeration.map(|die| (Namespace::Enumerator, die)),
                gimli::DW_TAG_enumeration_type => {
                    enumeration = Some(die);
                    meaning = Some((Namespace::Tag, die));
                }
                gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type
                    if !entry.has_attr(gimli::DW_AT_declaration) =>
                {
                    meaning = Some((Namespace::Tag, die));
                }
                _ => {}
            }
            if let Some(meaning) = meaning
                && let Some(name) = self.name(unit, entry)
            {
                index.names.entry(name).or_default().push(meaning);
            }
        }
    }

    fn inlined_call(&self, unit: usize, entry: &Entry) -> Option<InlinedCall> {
        let callee = self.entry(reference(unit, entry, gimli::DW_AT_abstract_origin)?)?;
        Some(InlinedCall { callee: self.name(unit, &callee)?, code: self.code(unit, entry) })
    }

    /// What a name means at file scope. Its meaning in the unit of `seen_from` comes first, and then an external one.
    pub fn find(&self, namespace: Namespace, name: &str, seen_from: Option<Die>) -> Option<Die> {
        let is_external = |die: Die| self.entry(die).is_some_and(|entry| entry.has_attr(gimli::DW_AT_external));
        let is_near = |die: Die| seen_from.is_some_and(|other| other.unit == die.unit);
        let meanings = self.index().names.get(name)?.iter().filter(|meaning| meaning.0 == namespace);
        meanings.map(|&(_, die)| die).min_by_key(|&die| (!is_near(die), !is_external(die)))
    }

    /// Every name at file scope, in no order.
    pub fn names(&self) -> impl Iterator<Item = (Namespace, &str)> {
        let names = self.index().names.iter();
        names.flat_map(|(name, meanings)| meanings.iter().map(|&(namespace, _)| (namespace, &**name)))
    }

    pub fn inlined_calls(&self) -> &[InlinedCall] {
        &self.index().inlined_calls
    }

    /// The static objects that have lost stores throughout the program.
    pub fn delayed_stores(&self) -> &[DelayedStore] {
        &self.index().delayed_stores
    }

    /// The function that holds a parcel.
    pub fn function_at(&self, pc: u32) -> Option<&Arc<Function>> {
        let functions = &self.index().functions;
        let before = &functions[..functions.partition_point(|function| function.code.start <= pc)];
        self.details(before.last().filter(|function| function.code.contains(&pc))?)
    }

    /// In order of parcel. Only these can have statements.
    pub fn optimised_functions(&self) -> impl Iterator<Item = &Arc<Function>> {
        let functions = self.index().functions.iter().filter(|function| function.is_optimised);
        functions.filter_map(|function| self.details(function))
    }

    fn details<'a>(&self, function: &'a IndexedFunction) -> Option<&'a Arc<Function>> {
        function.details.get_or_init(|| self.read_function(function.die, function.is_optimised).map(Arc::new)).as_ref()
    }
}
