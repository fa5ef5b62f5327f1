//! Works out what an output's path leads to, which decides how it is written.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::identity::{Identity, metadata_of};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    StandardOutput,
    StandardError,
    /// `/dev/null`, which any number of outputs can share.
    Nowhere,
    /// A pipe, a device, or a descriptor that the caller opened. It is added to, and never emptied.
    Stream(Identity),
    /// A regular file, or where one is to be. The path does not end in a symbolic link.
    File(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Destination> {
        if path == Path::new("-") {
            return Ok(Destination::StandardOutput);
        }
        let metadata = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return new_file(path),
            metadata => metadata?,
        };
        if metadata.is_dir() {
            return Err(io::Error::other("it is a folder"));
        }
        if is_null_device(&metadata) {
            return Ok(Destination::Nowhere);
        }

        // By identity, so that `/dev/stdout`, `/dev/fd/1` and the name of the file after `>>` are all alike.
        let identity = Identity::of(&metadata);
        if metadata_of(io::stdout()).is_some_and(|stream| Identity::of(&stream) == identity) {
            return Ok(Destination::StandardOutput);
        }
        if metadata_of(io::stderr()).is_some_and(|stream| Identity::of(&stream) == identity) {
            return Ok(Destination::StandardError);
        }

        let target = follow_links(path)?;
        if metadata.is_file() && !is_descriptor(&target) {
            Ok(Destination::File(target))
        } else {
            Ok(Destination::Stream(identity))
        }
    }
}

fn new_file(path: &Path) -> io::Result<Destination> {
    // A link that leads nowhere yet stays, and its target is made.
    let target = follow_links(path)?;
    if is_descriptor(&target) {
        return Err(io::Error::other("that descriptor is not open"));
    }
    if target.file_name().is_none() || target.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(io::Error::other("it is not the name of a file"));
    }
    if !folder_of(&target).is_dir() {
        return Err(io::Error::other("its folder does not exist"));
    }
    Ok(Destination::File(target))
}

fn is_null_device(metadata: &Metadata) -> bool {
    let is_same = |null: Metadata| Identity::of(&null) == Identity::of(metadata);
    metadata.file_type().is_char_device() && std::fs::metadata("/dev/null").is_ok_and(is_same)
}

/// Follows symbolic links until the path names something else, or a descriptor.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() || is_descriptor(&path) {
            return Ok(path);
        }
        path = folder_of(&path).join(path.read_link()?);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

/// Whether a path is `/dev/fd/N`, by any name for that folder.
fn is_descriptor(path: &Path) -> bool {
    match (folder_of(path).canonicalize(), Path::new("/dev/fd").canonicalize()) {
        (Ok(folder), Ok(descriptors)) => folder == descriptors,
        _ => false,
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}
