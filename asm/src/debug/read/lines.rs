//! The line table: which line of source each instruction comes from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use gimli::ColumnType;
use rustc_hash::FxHashMap;

use super::{Dwarf, Unit};
use crate::object::Section;
use crate::{CODE_BASE, parcel_at};

#[derive(Clone, Debug, Default)]
pub struct LineTable {
    files: Vec<Arc<str>>,
    /// For each file's name, the folder in which the compiler ran.
    folders: FxHashMap<Arc<str>, Arc<str>>,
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

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    /// As it was given to the compiler.
    pub file: Arc<str>,
    pub number: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.number)
    }
}

impl Dwarf {
    /// A damaged table gives the rows before the damage.
    pub fn lines(&self) -> LineTable {
        let mut table = LineTable::default();
        for unit in &self.units {
            table.add_unit(unit);
        }
        // One sequence ends where the next starts.
        table.rows.sort_by_key(|row| (row.parcel, row.line != 0));
        table
    }
}

impl LineTable {
    pub(crate) fn read(sections: &[Section]) -> LineTable {
        Dwarf::new(sections).lines()
    }

    fn add_unit(&mut self, unit: &Unit) {
        let Some(program) = unit.entries.line_program.clone() else { return };
        let first_file = self.files.len() as u32;
        self.files.extend(unit.files.iter().cloned());
        if let Some(folder) = unit.entries.comp_dir.as_ref().and_then(super::text) {
            for file in &unit.files {
                self.folders.entry(Arc::clone(file)).or_insert_with(|| Arc::clone(&folder));
            }
        }

        let mut rows = program.rows();
        while let Ok(Some((_, row))) = rows.next_row() {
            let address = row.address() as u32;
            if address >= CODE_BASE {
                self.rows.push(Row {
                    parcel: parcel_at(address),
                    file: first_file.wrapping_add(row.file_index() as u32),
                    line: row.line().filter(|_| !row.end_sequence()).map_or(0, |line| line.get() as u32),
                    column: if let ColumnType::Column(column) = row.column() { column.get() as u32 } else { 0 },
                });
            }
        }
    }

    /// What a file's path is relative to. It is empty if that is unknown.
    pub fn folder_of(&self, file: &str) -> &Path {
        Path::new(self.folders.get(file).map_or("", |folder| folder))
    }

    fn row(&self, parcel: u32) -> Option<(&Row, &Arc<str>)> {
        let before = &self.rows[..self.rows.partition_point(|row| row.parcel <= parcel)];
        let row = before.last().filter(|row| row.line != 0)?;
        Some((row, self.files.get(row.file as usize)?))
    }

    pub fn at(&self, parcel: u32) -> Option<Location<'_>> {
        self.row(parcel).map(|(row, file)| Location { file, line: row.line, column: row.column })
    }

    /// As `at`, without the column or the borrow.
    pub fn line_at(&self, parcel: u32) -> Option<Line> {
        self.row(parcel).map(|(row, file)| Line { file: Arc::clone(file), number: row.line })
    }

    /// The first parcel of each run of code from one line.
    pub fn line_starts(&self) -> Vec<(u32, Line)> {
        let mut starts = Vec::new();
        let mut previous = None;
        for row in &self.rows {
            let line = self.line_at(row.parcel);
            if line != previous {
                starts.extend(line.clone().map(|line| (row.parcel, line)));
                previous = line;
            }
        }
        starts
    }
}
