//! A program's source text, for showing beside its code.

use std::io;
use std::path::Path;

/// A file is looked for in the folder where it was compiled, and then here, in case its tree has moved.
pub fn read(folder: &Path, file: &str) -> io::Result<Vec<String>> {
    let path = [folder.join(file), file.into()].into_iter().find(|path| path.is_file());
    Ok(lines(&std::fs::read(path.ok_or(io::ErrorKind::NotFound)?)?))
}

/// They keep their tabs, and lose whatever else could control a terminal.
pub fn lines(bytes: &[u8]) -> Vec<String> {
    let printable = |line: &str| line.replace(|it: char| it.is_control() && it != '\t', " ");
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').lines().map(printable).collect()
}
