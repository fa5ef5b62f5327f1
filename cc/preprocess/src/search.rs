//! Finds and reads the file that an `#include` names.

use std::io;
use std::path::{Path, PathBuf};

use zsim_diag::{MAX_SOURCE_BYTES, Text};

/// A place to look for headers.
#[derive(Clone, Debug)]
pub enum Folder {
    /// `-iquote`: only for names in quotes.
    Quoted(PathBuf),
    User(PathBuf),
    /// Its headers give no warnings.
    System(PathBuf),
    /// Files inside the compiler. Messages show them under `label`.
    Embedded {
        label: &'static str,
        system: bool,
        read: fn(&str) -> Option<&'static [u8]>,
    },
}

pub(crate) struct Found {
    pub path: String,
    pub text: Text,
    /// The same for every way to spell the path.
    pub identity: PathBuf,
    pub on_disk: bool,
    pub system: bool,
}

/// `None` if there is no such file. Any other failure is an error that names the path.
pub(crate) type Lookup = Result<Option<Found>, String>;

pub(crate) fn on_disk(path: &Path, system: bool) -> Lookup {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match zsim_files::read_at_most(path, MAX_SOURCE_BYTES) {
        Ok(bytes) => {
            let identity = std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
            Ok(Some(Found { path: path.to_string_lossy().into(), text: bytes.into(), identity, on_disk: true, system }))
        }
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => Ok(None),
        Err(error) => Err(format!("cannot read '{}': {error}", path.display())),
    }
}

impl Folder {
    pub(crate) fn find(&self, name: &str) -> Lookup {
        match *self {
            Folder::Quoted(ref folder) | Folder::User(ref folder) => on_disk(&folder.join(name), false),
            Folder::System(ref folder) => on_disk(&folder.join(name), true),
            Folder::Embedded { label, system, read } => Ok(read(name).map(|bytes| {
                let path = format!("{label}/{name}");
                Found { identity: path.clone().into(), path, text: Text::Embedded(bytes), on_disk: false, system }
            })),
        }
    }

    /// The name that an embedded file has in this folder.
    fn embedded_name<'p>(&self, path: &'p str) -> Option<&'p str> {
        let Folder::Embedded { label, .. } = self else { return None };
        path.strip_prefix(label)?.strip_prefix('/')
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Folder::Quoted(path) | Folder::User(path) | Folder::System(path) => Some(path),
            Folder::Embedded { .. } => None,
        }
    }
}

/// Looks in the folder of the file `includer`.
pub(crate) fn beside(includer: &str, name: &str, folders: &[Folder], system: bool) -> Lookup {
    match folders.iter().find_map(|folder| Some((folder, folder.embedded_name(includer)?))) {
        Some((folder, inner)) => {
            folder.find(&inner.rsplit_once('/').map_or(name.to_owned(), |(parent, _)| format!("{parent}/{name}")))
        }
        None => on_disk(&Path::new(includer).with_file_name(name), system),
    }
}

/// The names of the files that lie where `name` would be, spelled as `name` would have to be.
pub(crate) fn neighbours(folder: &Path, name: &str) -> Vec<String> {
    let within = Path::new(name).parent().unwrap_or(Path::new(""));
    let entries = std::fs::read_dir(Path::new(".").join(folder).join(within)).into_iter().flatten().flatten();
    entries.map(|entry| within.join(entry.file_name()).to_string_lossy().into()).collect()
}
