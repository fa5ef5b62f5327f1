//! The outputs that are waiting to be written. None may be an input, and no two may be one file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard};

use rustc_hash::FxHashMap;
use zsim_diag::{Context, Result, bail};

use crate::destination::{Destination, folder_of};
use crate::identity::{Identity, metadata_of};
use crate::record::name_of_input;

/// What only one output can have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Claimed {
    File(Identity),
    NewFile { folder: Identity, name: OsString },
    Stream(Identity),
}

/// Each with the path that the user gave for it.
static CLAIMS: LazyLock<Mutex<FxHashMap<Claimed, PathBuf>>> = LazyLock::new(Mutex::default);

fn claims() -> MutexGuard<'static, FxHashMap<Claimed, PathBuf>> {
    CLAIMS.lock().expect("no holder panics")
}

/// One output's hold on a file or a stream, until it is dropped.
pub(crate) struct Claim(Claimed);

impl Claim {
    /// `None` if there is nothing there to share. `path` is what the user called the destination.
    pub fn new(path: &Path, destination: &Destination) -> Result<Option<Claim>> {
        let stream = |metadata| Claimed::Stream(Identity::of(&metadata));
        let claimed = match destination {
            Destination::Nowhere => None,
            Destination::StandardOutput => metadata_of(std::io::stdout()).map(stream),
            Destination::StandardError => metadata_of(std::io::stderr()).map(stream),
            Destination::Stream(identity) => Some(Claimed::Stream(*identity)),
            Destination::File(file) => {
                Some(file_at(file).with_context(|| format!("cannot write '{}'", path.display()))?)
            }
        };
        let Some(claimed) = claimed else { return Ok(None) };
        if let Claimed::File(identity) = claimed {
            refuse_input(path, identity)?;
        }

        let mut claims = claims();
        match claims.get(&claimed) {
            Some(other) if other == path => bail!("two outputs would both go to '{}'", path.display()),
            Some(other) => bail!("two outputs would both go to '{}', which is '{}'", path.display(), other.display()),
            None => claims.insert(claimed.clone(), path.to_owned()),
        };
        Ok(Some(Claim(claimed)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        claims().remove(&self.0);
    }
}

fn file_at(path: &Path) -> std::io::Result<Claimed> {
    if let Ok(metadata) = path.metadata() {
        return Ok(Claimed::File(Identity::of(&metadata)));
    }
    let folder = Identity::of(&folder_of(path).metadata()?);
    Ok(Claimed::NewFile { folder, name: path.file_name().unwrap_or_default().to_owned() })
}

pub(crate) fn refuse_input(output: &Path, identity: Identity) -> Result<()> {
    let output = format!("'{}'", output.display());
    match name_of_input(identity) {
        Some(input) if input == output => bail!("the output {output} is also an input"),
        Some(input) => bail!("the output {output} is also an input: it is {input}"),
        None => Ok(()),
    }
}

/// Fails if any output that is waiting has turned out to be an input. Each output checks this for itself before it
/// replaces a file; a command calls this once it has read its inputs, so as to fail before its long work.
pub fn check_outputs() -> Result<()> {
    for (claimed, path) in claims().iter() {
        if let Claimed::File(identity) = claimed {
            refuse_input(path, *identity)?;
        }
    }
    Ok(())
}
