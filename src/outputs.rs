//! What commands write: messages, standard output, and the files that their options name.

use std::io::Write;
use std::path::{Path, PathBuf};

use zsim_diag::{Diagnostic, Report, Result, Severity, Span, ensure};
use zsim_driver::Input;
use zsim_files::Output;

pub const STANDARD_OUTPUT: &str = "-";

/// Claims the path of an output that is not source text.
pub fn claim(path: &Path) -> Result<Output> {
    refuse_source(Output::new(path)?)
}

/// The same for an option that may be absent.
pub fn claim_if_given(path: &Option<PathBuf>) -> Result<Option<Output>> {
    path.as_deref().map(claim).transpose()
}

/// A source is safe even if it is no input, since a flag whose value was forgotten takes the first one.
pub fn refuse_source(output: Output) -> Result<Output> {
    let path = output.path();
    let is_source = output.is_file() && path.is_file() && Input::file(path).is_source();
    ensure!(!is_source, "the output '{}' is a source file; is a name missing before it?", path.display());
    Ok(output)
}

/// A file that may have been asked for, and what makes its text.
pub type ResultFile<'a> = (Option<Output>, &'a dyn Fn() -> String);

/// Writes a command's files, and then its tables unless a file went to standard output. One that cannot be written
/// does not lose the others.
pub fn write_results<const N: usize>(quiet: bool, tables: &dyn Fn() -> String, files: [ResultFile; N]) -> Result<()> {
    let mut errors = Report::default();
    let mut shows_tables = !quiet;
    for (output, text) in files {
        let Some(output) = output else { continue };
        shows_tables &= !output.is_standard_output();
        if let Err(error) = output.save(text().as_bytes()) {
            errors.append(error);
        }
    }
    if shows_tables && let Err(error) = print(tables()) {
        errors.append(error);
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Unlike `print!`, this does not mind a closed pipe.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    zsim_files::write(STANDARD_OUTPUT, text.as_ref())
}

pub fn print_note(text: &str) {
    tell(&format!("zsim: {text}\n"));
}

/// What `-fdiagnostics-color` asks for. With `None`, the terminal decides.
static FORCED_COLOR: std::sync::Mutex<Option<bool>> = std::sync::Mutex::new(None);

pub fn force_color(choice: Option<bool>) {
    *FORCED_COLOR.lock().expect("no holder panics") = choice;
}

pub fn print_report(report: &Report) {
    let forced = *FORCED_COLOR.lock().expect("no holder panics");
    tell(&report.render(forced.unwrap_or_else(zsim_diag::use_color)));
}

pub fn print_warning(text: String) {
    print_report(&Diagnostic { severity: Severity::Warning, ..Diagnostic::error(Span::NONE, text) }.into());
}

/// With standard error closed there is nobody to tell.
pub fn tell(text: &str) {
    std::io::stderr().write_all(text.as_bytes()).ok();
}
