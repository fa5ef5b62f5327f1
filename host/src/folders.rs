//! The folders to which a program is confined, and the calls that name a file in them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use crate::calls::Failure;
use crate::errno::Errno;

/// As Linux has it.
const MAX_LINKS: usize = 40;

struct Folder {
    /// Its absolute path, as given and with links resolved.
    names: [PathBuf; 2],
    dir: Dir,
}

#[derive(Default)]
pub(crate) struct Folders(Vec<Folder>);

/// What a path that ends in a symbolic link stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastLink {
    Target,
    Itself,
}

impl Folders {
    pub(crate) fn allow(&mut self, path: &Path) -> io::Result<()> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        self.0.push(Folder { names: [std::path::absolute(path)?, path.canonicalize()?], dir });
        Ok(())
    }

    pub(crate) fn open(&self, path: &Path, options: &OpenOptions, last: LastLink) -> Result<File, Failure> {
        let (dir, path) = self.resolve(path, last)?;
        Ok(dir.open_with(path, options)?.into_std())
    }

    /// Removes a file or an empty folder.
    pub(crate) fn remove(&self, path: &Path) -> Result<(), Failure> {
        let (dir, path) = self.resolve(path, LastLink::Itself)?;
        if !dir.symlink_metadata(&path)?.is_dir() {
            return Ok(dir.remove_file(path)?);
        }
        // `Dir` refuses a last slash. `components` would also drop a last dot, which the system refuses.
        let path = if ends_with_slash(&path) { path.components().as_path() } else { &path };
        Ok(dir.remove_dir(path)?)
    }

    pub(crate) fn unlink(&self, path: &Path) -> Result<(), Failure> {
        let (dir, path) = self.resolve(path, LastLink::Itself)?;
        // Systems differ in the error that they give.
        if dir.symlink_metadata(&path)?.is_dir() {
            return Err(Errno::IsFolder.into());
        }
        Ok(dir.remove_file(path)?)
    }

    pub(crate) fn rename(&self, from: &Path, to: &Path) -> Result<(), Failure> {
        let (from_dir, from) = self.resolve(from, LastLink::Itself)?;
        let (to_dir, to) = self.resolve(to, LastLink::Itself)?;
        Ok(from_dir.rename(from, to_dir, to)?)
    }

    /// A folder, and a path in it with the same meaning. `Dir` itself refuses whatever would then leave the folder, so
    /// confinement does not rest on this. But it also refuses every absolute link, so links are followed here.
    fn resolve(&self, path: &Path, last: LastLink) -> Result<(&Dir, PathBuf), Errno> {
        let (mut dir, mut path) = self.start_of(path)?;
        for _ in 0..=MAX_LINKS {
            let Some(expanded) = expand_first_link(dir, &path, last) else { return Ok((dir, path)) };
            (dir, path) = if expanded.is_absolute() { self.start_of(&expanded)? } else { (dir, expanded) };
        }
        Err(Errno::TooManyLinks)
    }

    /// The folder in which a path starts, and the rest of the path.
    fn start_of(&self, path: &Path) -> Result<(&Dir, PathBuf), Errno> {
        for folder in &self.0 {
            if path.is_relative() {
                return Ok((&folder.dir, path.to_owned()));
            }
            if let Some(rest) = folder.names.iter().find_map(|name| path.strip_prefix(name).ok()) {
                let mut rest = if rest.as_os_str().is_empty() { Path::new(".") } else { rest }.to_owned();
                if ends_with_slash(path) {
                    rest.push("");
                }
                return Ok((&folder.dir, rest));
            }
        }
        Err(Errno::Access)
    }
}

/// Such a path must name a folder.
fn ends_with_slash(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// The path with its first symbolic link replaced by that link's target, if it has one.
fn expand_first_link(dir: &Dir, path: &Path, last: LastLink) -> Option<PathBuf> {
    let (mut before, mut after) = (PathBuf::new(), path.components());
    while let Some(name) = after.next() {
        let is_last = after.as_path().as_os_str().is_empty();
        if is_last && last == LastLink::Itself {
            break;
        }
        if let Ok(target) = dir.read_link_contents(before.join(name)) {
            // Joining an absolute target drops what comes before it.
            let mut expanded = before.join(target);
            if !is_last {
                expanded.push(after.as_path());
            }
            if ends_with_slash(path) {
                expanded.push("");
            }
            return Some(expanded);
        }
        before.push(name);
    }
    None
}
