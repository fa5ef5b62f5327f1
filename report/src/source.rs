//! A program's source text, for showing beside its code.

use std::path::Path;
use std::time::SystemTime;

use zsim_files::SourceDigests;

/// Finds the sources of one executable or object.
pub struct SourceFinder {
    digests: SourceDigests,
    /// When the binary was written. It stands in for digests that an older zsim or another compiler did not leave.
    built_at: Option<SystemTime>,
}

/// What became of a source file since the build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Unchanged(Vec<String>),
    /// There is no digest to go by, and the file is newer than the binary.
    Newer(Vec<String>),
    /// Its lines are withheld, since they may not be the ones that the code came from.
    Changed,
    Missing,
}

impl SourceFinder {
    /// The section of a binary that [`SourceFinder::new`] takes.
    pub const SECTION: &str = SourceDigests::SECTION;

    /// `binary` is the file that the section is from, unless the program was built just now.
    pub fn new(section: &[u8], binary: Option<&Path>) -> SourceFinder {
        SourceFinder { digests: SourceDigests::from_section(section), built_at: binary.and_then(modified_at) }
    }

    /// A file is looked for in the folder where it was compiled, and then here, in case its tree has moved.
    pub fn find(&self, folder: &Path, file: &str) -> Source {
        let mut found = Source::Missing;
        for path in [folder.join(file), file.into()].into_iter().filter(|path| path.is_file()) {
            let Ok(text) = zsim_files::read(&path) else { continue };
            let is_newer = self.built_at.is_some() && modified_at(&path) > self.built_at;
            match self.digests.matches(&path, &text) {
                Some(false) => found = Source::Changed,
                None if is_newer => return Source::Newer(lines(&text)),
                Some(true) | None => return Source::Unchanged(lines(&text)),
            }
        }
        found
    }
}

impl Source {
    /// The lines that may be shown.
    pub fn lines(&self) -> &[String] {
        match self {
            Source::Unchanged(lines) | Source::Newer(lines) => lines,
            Source::Changed | Source::Missing => &[],
        }
    }

    /// What to tell the user, once, before showing code from this file.
    pub fn warning(&self, file: &str) -> Option<String> {
        match self {
            Source::Changed => Some(format!("'{file}' has changed since it was compiled, so its text is not shown")),
            Source::Newer(_) => Some(format!("'{file}' is newer than the program, and may have changed since")),
            Source::Unchanged(_) | Source::Missing => None,
        }
    }
}

fn modified_at(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// They end where the compiler's lines do, keep their tabs, and lose whatever else could control a terminal.
pub fn lines(bytes: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let printable = |line: &str| line.replace(|it: char| it.is_control() && it != '\t', " ");
    text.trim_start_matches('\u{feff}').lines().map(printable).collect()
}
