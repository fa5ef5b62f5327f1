//! Reading the line table of a linked program.

use std::path::Path;

use gimli::{ColumnType, Dwarf, EndianSlice, LittleEndian};
use rustc_hash::FxHashMap;

use crate::object::Section;
use crate::{CODE_BASE, parcel_at};

#[derive(Clone, Debug, Default)]
pub struct LineTable {
    files: Vec<String>,
    /// For each file's name, the folder in which the compiler ran.
    folders: FxHashMap<String, String>,
    /// In order of parcel. Each holds up to the next.
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    parcel: u32,
    file: u32,
    /// 0 where there is no source.
    line: u32,
    column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// As it was given to the compiler.
    pub file: &'a str,
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
}

impl LineTable {
    /// A damaged table gives the rows before the damage.
    pub(crate) fn read(sections: &[Section]) -> LineTable {
        let mut table = LineTable::default();
        table.add_units(sections).ok();
        // One sequence ends where the next starts.
        table.rows.sort_by_key(|row| (row.parcel, row.line != 0));
        table
    }

    fn add_units(&mut self, sections: &[Section]) -> gimli::Result<()> {
        let dwarf = Dwarf::load(|id| {
            let section = sections.iter().find(|section| &*section.name == id.name());
            gimli::Result::Ok(EndianSlice::new(section.map_or(&[], |section| &section.bytes), LittleEndian))
        })?;
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let mut unit = dwarf.unit(header)?;
            let Some(program) = unit.line_program.take() else { continue };
            let first_file = self.files.len() as u32;
            for file in program.header().file_names() {
                let name = dwarf.attr_string(&unit, file.path_name())?.to_string_lossy().into_owned();
                if let Some(folder) = unit.comp_dir {
                    self.folders.entry(name.clone()).or_insert_with(|| folder.to_string_lossy().into_owned());
                }
                self.files.push(name);
            }
            let mut rows = program.rows();
            while let Some((_, row)) = rows.next_row()? {
                let line = row.line().filter(|_| !row.end_sequence()).map_or(0, |line| line.get() as u32);
                let column = if let ColumnType::Column(column) = row.column() { column.get() as u32 } else { 0 };
                let (address, file) = (row.address() as u32, first_file.wrapping_add(row.file_index() as u32));
                self.rows.extend((address >= CODE_BASE).then_some(Row {
                    parcel: parcel_at(address),
                    file,
                    line,
                    column,
                }));
            }
        }
        Ok(())
    }

    /// What a file's path is relative to. It is empty if that is unknown.
    pub fn folder_of(&self, file: &str) -> &Path {
        Path::new(self.folders.get(file).map_or("", String::as_str))
    }

    pub fn at(&self, parcel: u32) -> Option<Location<'_>> {
        let row =
            self.rows[..self.rows.partition_point(|row| row.parcel <= parcel)].last().filter(|row| row.line != 0)?;
        Some(Location { file: self.files.get(row.file as usize)?, line: row.line, column: row.column })
    }
}
