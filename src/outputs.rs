//! What commands write: messages, standard output, and files that must not replace an input.

use std::io::Write;
use std::path::{Path, PathBuf};

use zsim_diag::{Diagnostic, Report, Severity, Span};
use zsim_driver::{Input, write_atomically};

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

/// A source is safe even if it is no input, since a flag whose value was forgotten takes the first one.
pub fn refuse_to_overwrite(inputs: &[impl AsRef<Path>], output: &Path) -> anyhow::Result<()> {
    refuse_to_overwrite_input(inputs, output)?;
    let is_source = output.is_file() && Input::file(output).is_source();
    anyhow::ensure!(!is_source, "the output '{}' is a source file; is a name missing before it?", output.display());
    Ok(())
}

/// For an output that is itself source text.
pub fn refuse_to_overwrite_input(inputs: &[impl AsRef<Path>], output: &Path) -> anyhow::Result<()> {
    let Some(real) = output.canonicalize().ok().filter(|real| real.is_file()) else { return Ok(()) };
    let is_input = inputs.iter().any(|input| input.as_ref().canonicalize().is_ok_and(|path| path == real));
    anyhow::ensure!(!is_input, "the output '{}' is also an input", output.display());
    Ok(())
}

/// Unlike `print!`, this does not mind a closed pipe.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Report> {
    write_atomically(Path::new(STANDARD_OUTPUT), text.as_ref(), false)
}

pub fn print_note(text: &str) {
    tell(&format!("zsim: {text}\n"));
}

pub fn print_report(report: &Report) {
    tell(&report.render(zsim_diag::use_color()));
}

pub fn print_warning(text: String) {
    print_report(&Diagnostic { severity: Severity::Warning, ..Diagnostic::error(Span::NONE, text) }.into());
}

/// With standard error closed there is nobody to tell.
fn tell(text: &str) {
    std::io::stderr().write_all(text.as_bytes()).ok();
}
