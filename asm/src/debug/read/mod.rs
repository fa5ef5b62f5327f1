//! The one reader of a linked program's DWARF, for the linker's messages, the profiler and the debugger.
//!
//! Each part is read when it is first needed, and what is damaged counts as absent. Code is named by parcel numbers.

mod frames;
mod function;
mod index;
mod left_out;
mod lines;
mod location;
mod types;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DwAt, EndianArcSlice, LittleEndian, Reader as _, SectionId, UnitOffset};

pub use frames::{CallFrame, RegisterRule};
pub use function::{Function, Scope, ScopeId, Statement, Variable};
pub use index::{DelayedStore, InlinedCall, Namespace};
pub use lines::{Line, LineTable, Location};
pub use location::{Expression, Leaf, Piece, Sighting, Spot};

use crate::object::Section;
use crate::{CODE_BASE, parcel_at};

type Reader = EndianArcSlice<LittleEndian>;
type Entry = gimli::DebuggingInformationEntry<Reader>;

/// The address that the linker gives to what it has left out.
const LEFT_OUT: u64 = u32::MAX as u64;

/// A debugging information entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Die {
    unit: usize,
    offset: UnitOffset,
}

struct Unit {
    entries: gimli::Unit<Reader>,
    /// By their numbers in the line table.
    files: Vec<Arc<str>>,
}

pub struct Dwarf {
    sections: gimli::Dwarf<Reader>,
    debug_frame: Reader,
    units: Vec<Unit>,
    index: OnceLock<index::Index>,
    call_frames: OnceLock<frames::CallFrames>,
}

impl Dwarf {
    pub(crate) fn new(sections: &[Section]) -> Dwarf {
        let reader = |id: SectionId| {
            let section = sections.iter().find(|section| &*section.name == id.name());
            Reader::new(section.map_or(&[][..], |section| &section.bytes).into(), LittleEndian)
        };
        let debug_frame = reader(SectionId::DebugFrame);
        let Ok::<_, std::convert::Infallible>(sections) = gimli::Dwarf::load(|id| Ok(reader(id)));

        let mut units = Vec::new();
        let mut headers = sections.units();
        while let Ok(Some(header)) = headers.next()
            && let Ok(entries) = sections.unit(header)
        {
            let files = entries.line_program.iter().flat_map(|program| program.header().file_names());
            let name = |file: &gimli::FileEntry<Reader>| text(&sections.attr_string(&entries, file.path_name()).ok()?);
            let files = files.map(|file| name(file).unwrap_or_default()).collect();
            units.push(Unit { entries, files });
        }
        Dwarf { sections, debug_frame, units, index: OnceLock::new(), call_frames: OnceLock::new() }
    }

    fn entry(&self, die: Die) -> Option<Entry> {
        self.units[die.unit].entries.entry(die.offset).ok()
    }

    fn children(&self, parent: Die) -> Vec<(Die, Entry)> {
        let mut found = Vec::new();
        let Ok(mut tree) = self.units[parent.unit].entries.entries_tree(Some(parent.offset)) else { return found };
        let Ok(mut children) = tree.root().map(|root| root.children()) else { return found };
        while let Ok(Some(child)) = children.next() {
            found.push((Die { offset: child.entry().offset(), ..parent }, child.entry().clone()));
        }
        found
    }

    fn name(&self, unit: usize, entry: &Entry) -> Option<Arc<str>> {
        text(&self.sections.attr_string(&self.units[unit].entries, entry.attr_value(gimli::DW_AT_name)?).ok()?)
    }

    /// The line that two attributes give the file and the number of.
    fn line(&self, unit: usize, entry: &Entry, [file, line]: [DwAt; 2]) -> Option<Line> {
        let file = self.units[unit].files.get(number(entry, file)? as usize)?;
        Some(Line { file: Arc::clone(file), number: number(entry, line)? })
    }

    /// The parcels of a function, a block or an inlined call.
    fn code(&self, unit: usize, entry: &Entry) -> Vec<Range<u32>> {
        let mut code = Vec::new();
        if let Ok(mut ranges) = self.sections.die_ranges(&self.units[unit].entries, entry) {
            while let Ok(Some(range)) = ranges.next() {
                code.extend(parcels(range));
            }
        }
        code
    }
}

fn text(bytes: &Reader) -> Option<Arc<str>> {
    Some(bytes.to_string_lossy().ok()?.into())
}

/// `None` for code that the linker has left out.
fn parcel(address: u64) -> Option<u32> {
    (u64::from(CODE_BASE)..LEFT_OUT).contains(&address).then(|| parcel_at(address as u32))
}

fn parcels(range: gimli::Range) -> Option<Range<u32>> {
    Some(parcel(range.begin)?..parcel(range.end)?).filter(|code| !code.is_empty())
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
