//! The functions and lines whose code the linker has left out, since nothing used it.

use std::sync::Arc;

use gimli::{AttributeValue, LineInstruction, LineRow};

use super::{Die, Dwarf, LEFT_OUT, Line};

impl Dwarf {
    /// Each one's name, and where it is declared.
    pub fn left_out_functions(&self) -> Vec<(Arc<str>, Line)> {
        let mut functions = Vec::new();
        for unit in 0..self.units.len() {
            let mut entries = self.units[unit].entries.entries();
            while let Ok(Some(entry)) = entries.next_dfs() {
                if entry.tag() != gimli::DW_TAG_subprogram
                    || entry.attr_value(gimli::DW_AT_low_pc) != Some(AttributeValue::Addr(LEFT_OUT))
                {
                    continue;
                }
                functions.extend(self.declaration(Die { unit, offset: entry.offset() }));
            }
        }
        functions
    }

    /// Some come more than once. gimli's own rows pass over these, so the line programs are run here.
    pub fn left_out_lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for unit in &self.units {
            let Some(mut program) = unit.entries.line_program.clone() else { continue };
            let header = program.header().clone();
            let (mut instructions, mut row) = (header.instructions(), LineRow::new(&header));
            let mut is_left_out = false;
            while let Ok(Some(instruction)) = instructions.next_instruction(&header) {
                if let LineInstruction::SetAddress(address) = instruction {
                    is_left_out = address == LEFT_OUT;
                }
                if row.execute(instruction, &mut program) != Ok(true) {
                    continue;
                }
                if is_left_out
                    && !row.end_sequence()
                    && let (Some(file), Some(number)) = (unit.files.get(row.file_index() as usize), row.line())
                {
                    lines.push(Line { file: Arc::clone(file), number: number.get() as u32 });
                }
                row.reset(&header);
            }
        }
        lines
    }
}
