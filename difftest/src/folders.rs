//! The copies of the user's folders that one run works in, and what it leaves there.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;
use zsim_diag::Report;
use zsim_host::Host;

/// The most that the folders of one run can hold, since each run gets a copy.
const MAX_BYTES: u64 = 256 << 20;

/// A hash of each file's bytes, by the path of its original.
pub(crate) type Files = BTreeMap<PathBuf, u64>;

/// Each with its original's path.
pub(crate) struct Copies(Vec<(PathBuf, TempDir)>);

impl Copies {
    /// Also lets the host reach them.
    pub fn new(folders: &[PathBuf], host: &mut Host) -> Result<Copies, Report> {
        let mut room = MAX_BYTES;
        let mut copy = |folder: &Path| {
            let copy = tempfile::tempdir()?;
            walk(folder, copy.path(), &mut |path, metadata| {
                let too_large = || io::Error::other(format!("it holds more than {} MiB", MAX_BYTES >> 20));
                room = room.checked_sub(metadata.len()).ok_or_else(too_large)?;
                let to = copy.path().join(path);
                if metadata.is_dir() { fs::create_dir(to) } else { fs::copy(folder.join(path), to).map(drop) }
            })?;
            host.allow_folder(copy.path()).map(|()| (folder.to_owned(), copy))
        };
        let refuse = |folder: &Path, error| Report::error(format!("cannot copy --dir {}: {error}", folder.display()));
        folders.iter().map(|it| copy(it).map_err(|error| refuse(it, error))).collect::<Result<_, _>>().map(Copies)
    }

    pub fn files(&self) -> Result<Files, Report> {
        let mut files = Files::new();
        for (original, copy) in &self.0 {
            let walked = walk(copy.path(), copy.path(), &mut |path, metadata| {
                if metadata.is_file() {
                    let mut hasher = DefaultHasher::new();
                    hasher.write(&fs::read(copy.path().join(path))?);
                    files.insert(original.join(path), hasher.finish());
                }
                Ok(())
            });
            walked
                .map_err(|error| Report::error(format!("cannot read the copy of {}: {error}", original.display())))?;
        }
        Ok(files)
    }
}

/// Visits the files and folders within `root`, but for `skipped`, and for symbolic links, which could lead out of it.
fn walk(root: &Path, skipped: &Path, visit: &mut dyn FnMut(&Path, &fs::Metadata) -> io::Result<()>) -> io::Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let (metadata, path) = (entry.metadata()?, folder.join(entry.file_name()));
            if metadata.is_file() || metadata.is_dir() && entry.path() != skipped {
                visit(&path, &metadata)?;
                pending.extend(metadata.is_dir().then_some(path));
            }
        }
    }
    Ok(())
}
