//! Results that go to the terminal as tables, and to any number of files.

use std::io::Write;
use std::path::{Path, PathBuf};

use zsim_diag::Report;
use zsim_driver::write_atomically;

const STANDARD_OUTPUT: &str = "-";

/// A file that may have been asked for, and what makes its text.
pub type Output<'a> = (&'a Option<PathBuf>, &'a dyn Fn() -> String);

/// The tables are left out if a file is standard output. One that cannot be written does not lose the others.
pub fn write(quiet: bool, tables: &dyn Fn() -> String, files: &[Output<'_>]) -> Result<(), Report> {
    let terminal = Path::new(STANDARD_OUTPUT);
    let mut wanted: Vec<_> = files.iter().filter_map(|&(path, text)| Some((path.as_deref()?, text))).collect();
    if !quiet && wanted.iter().all(|&(path, _)| path != terminal) {
        wanted.push((terminal, tables));
    }
    let written: Vec<_> = wanted.iter().map(|(path, text)| write_atomically(path, text().as_bytes(), false)).collect();
    written.into_iter().collect()
}

pub fn print_note(text: &str) {
    // With standard error closed there is nobody to tell.
    writeln!(std::io::stderr(), "zsim: {text}").ok();
}
