//! Digests of the sources that went into an object, from which a listing can tell that one has since been edited.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::FileRead;

/// The contents of the section [`SourceDigests::SECTION`]: for each file, a digest of its name without the folder and
/// a digest of its lines, as little-endian 64-bit numbers. So it gives away no path, and a linker need only join them.
#[derive(Clone, Debug, Default)]
pub struct SourceDigests(Vec<u8>);

fn digest_of_name(path: &Path) -> [u8; 8] {
    xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes()).to_le_bytes()
}

impl SourceDigests {
    /// It is kept and stripped along with DWARF's sections.
    pub const SECTION: &str = ".debug_zsim_sources";

    pub fn of(files: &[FileRead]) -> SourceDigests {
        let mut entries: Vec<[[u8; 8]; 2]> =
            files.iter().map(|file| [digest_of_name(&file.path), file.digest_of_lines.to_le_bytes()]).collect();
        entries.sort_unstable();
        entries.dedup();
        SourceDigests(entries.concat().concat())
    }

    pub fn from_section(bytes: &[u8]) -> SourceDigests {
        SourceDigests(bytes.to_vec())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn append(&mut self, other: &SourceDigests) {
        self.0.extend_from_slice(&other.0);
    }

    /// Whether `text` is what the compiler read, or `None` if it noted no file of that name.
    pub fn matches(&self, path: &Path, text: &[u8]) -> Option<bool> {
        let (name, lines) = (digest_of_name(path), crate::reading::digest_of_lines(text).to_le_bytes());
        let (entries, _) = self.0.as_chunks::<16>();
        let mut named = entries.iter().filter(|entry| entry.starts_with(&name)).peekable();
        named.peek()?;
        Some(named.any(|entry| entry.ends_with(&lines)))
    }
}
