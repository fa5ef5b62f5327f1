//! What the profiler needs of DWARF beyond the line table: inlined code.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::{AttributeValue, Dwarf, EndianSlice, LittleEndian, UnitRef};
use zsim_asm::{CODE_BASE, Executable, parcel_at};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Default)]
pub(crate) struct DebugInfo {
    /// The parcels of each function's inlined copies. Copies of a recursive function can overlap.
    pub inlined: BTreeMap<String, Vec<Range<u32>>>,
}

impl DebugInfo {
    /// Damaged information gives what comes before the damage.
    pub(crate) fn read(executable: &Executable) -> DebugInfo {
        let mut info = DebugInfo::default();
        info.add_units(executable).ok();
        info
    }

    fn add_units(&mut self, executable: &Executable) -> gimli::Result<()> {
        let dwarf = Dwarf::load(|id| gimli::Result::Ok(Reader::new(executable.section(id.name()), LittleEndian)))?;
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            self.add_inlined(unit.unit_ref(&dwarf))?;
        }
        Ok(())
    }

    fn add_inlined(&mut self, unit: UnitRef<'_, Reader<'_>>) -> gimli::Result<()> {
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            if entry.tag() == gimli::DW_TAG_inlined_subroutine
                && let Some(AttributeValue::UnitRef(origin)) = entry.attr_value(gimli::DW_AT_abstract_origin)
                && let Some(name) = unit.entry(origin)?.attr_value(gimli::DW_AT_name)
            {
                let (copies, mut ranges) =
                    (self.inlined.entry(text(unit, name)?).or_default(), unit.die_ranges(entry)?);
                while let Some(range) = ranges.next()? {
                    // The linker leaves the addresses of code that it dropped below the code space.
                    let (begin, end) = (range.begin as u32, range.end as u32);
                    copies.extend((CODE_BASE <= begin && begin < end).then(|| parcel_at(begin)..parcel_at(end)));
                }
            }
        }
        Ok(())
    }
}

fn text<'a>(unit: UnitRef<'_, Reader<'a>>, value: AttributeValue<Reader<'a>>) -> gimli::Result<String> {
    Ok(unit.attr_string(value)?.to_string_lossy().into_owned())
}
