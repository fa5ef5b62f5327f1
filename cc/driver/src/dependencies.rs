//! The files that went into a compiler's output.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use zsim_asm::Object;
use zsim_files::{FileRead, SourceDigests};

#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    /// Everything that was read, in order: sources, headers, embedded files, objects and archives.
    pub files: Vec<FileRead>,
    /// What the preprocessor was asked to include, each with whether it is a system header.
    pub(crate) headers: Vec<(PathBuf, bool)>,
}

impl Dependencies {
    /// Those that were only ever included as system headers.
    pub fn system_headers(&self) -> HashSet<&Path> {
        let of_kind = |wanted: bool| -> HashSet<&Path> {
            self.headers.iter().filter(|(_, is_system)| *is_system == wanted).map(|(path, _)| path.as_path()).collect()
        };
        &of_kind(true) - &of_kind(false)
    }

    /// The headers that `-MG` took to be generated, since they could not be found.
    pub fn missing_headers(&self) -> impl Iterator<Item = &Path> {
        let read: HashSet<&Path> = self.files.iter().map(|file| file.path.as_path()).collect();
        self.headers.iter().map(|(path, _)| path.as_path()).filter(move |path| !read.contains(path))
    }
}

/// Of the files that have been read for the input that this thread is working on.
pub(crate) fn digests_so_far() -> SourceDigests {
    SourceDigests::of(&zsim_files::recorded_so_far())
}

/// An object with a line table also says what its sources held, so that a listing can tell if they have been edited.
pub(crate) fn with_digests(mut object: Object, digests: &SourceDigests) -> Object {
    if object.section(".debug_line").is_some() && !digests.as_bytes().is_empty() {
        object.add_section(SourceDigests::SECTION, digests.as_bytes());
    }
    object
}
