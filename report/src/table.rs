//! Columns for a terminal.

use std::fmt;

use indicatif::HumanCount;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Rows under headings. Each column is as wide as its widest cell.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<S: AsRef<str>>(columns: impl IntoIterator<Item = (S, Align)>) -> Table {
        let (headings, aligns) = columns.into_iter().map(|(name, align)| (printable(name.as_ref()), align)).unzip();
        Table { aligns, rows: vec![headings] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| printable(&cell)).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = |column: usize| self.rows.iter().filter_map(move |row| row.get(column));
        let widths: Vec<usize> = (0..self.aligns.len())
            .map(|column| cells(column).map(|cell| cell.chars().count()).max().unwrap_or(0))
            .collect();
        self.rows.iter().try_for_each(|row| {
            let padded = row.iter().zip(&widths).zip(&self.aligns).map(|((cell, width), align)| {
                let padding = " ".repeat(width - cell.chars().count());
                if *align == Align::Left { format!("{cell}{padding}") } else { padding + cell }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())
        })
    }
}

/// Text that stays on its line and cannot control a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A number with commas between its thousands.
pub fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_hold_no_control_characters() {
        let mut table = Table::new([("n", Align::Right), ("name", Align::Left)]);
        table.row([count(1234), "é\x1b[2J\n".to_owned()]);
        assert_eq!(table.to_string(), "    n  name\n1,234  é [2J\n");
    }
}
