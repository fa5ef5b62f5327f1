//! The record of the files that this process has read.

use std::cell::RefCell;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use crate::identity::{Identity, metadata_of};

/// One reading of a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileRead {
    /// As it was spelled when it was opened.
    pub path: PathBuf,
    /// False for a pipe or a device, which cannot be read again.
    pub is_regular: bool,
    pub digest: u64,
    /// The same whatever the line ends, and with or without a byte-order mark.
    pub(crate) digest_of_lines: u64,
}

#[derive(Default)]
struct ProcessRecord {
    /// Each regular file, with what messages call it.
    names: FxHashMap<Identity, String>,
    /// What each path held when it was first read.
    digests: FxHashMap<PathBuf, u64>,
    /// The first path that held something else when it was read again.
    changed: Option<PathBuf>,
}

static PROCESS_RECORD: LazyLock<Mutex<ProcessRecord>> = LazyLock::new(Mutex::default);

thread_local! {
    /// The reads of the innermost call of [`record`] on this thread, if there is one.
    static CURRENT: RefCell<Option<Vec<FileRead>>> = const { RefCell::new(None) };
}

fn process_record() -> MutexGuard<'static, ProcessRecord> {
    PROCESS_RECORD.lock().expect("no holder panics")
}

pub(crate) fn add(identity: Identity, read: FileRead) {
    if read.is_regular {
        let mut record = process_record();
        record.names.entry(identity).or_insert_with(|| format!("'{}'", read.path.display()));
        let first_digest = *record.digests.entry(read.path.clone()).or_insert(read.digest);
        if first_digest != read.digest && record.changed.is_none() {
            record.changed = Some(read.path.clone());
        }
    }
    CURRENT.with_borrow_mut(|current| {
        if let Some(reads) = current {
            reads.push(read);
        }
    });
}

/// Protects a file that the command line names as an input, before it is read or even if it never is.
pub fn note_named_file(path: &Path) {
    if let Ok(metadata) = path.metadata()
        && metadata.is_file()
    {
        process_record().names.entry(Identity::of(&metadata)).or_insert_with(|| format!("'{}'", path.display()));
    }
}

/// Protects a file that is read through a descriptor, such as standard input. `name` is what messages call it.
pub fn note_open_file(descriptor: impl AsFd, name: &str) {
    if let Some(metadata) = metadata_of(descriptor)
        && metadata.is_file()
    {
        process_record().names.entry(Identity::of(&metadata)).or_insert_with(|| name.to_owned());
    }
}

/// What messages call a file, if it has been read.
pub(crate) fn name_of_input(identity: Identity) -> Option<String> {
    process_record().names.get(&identity).cloned()
}

/// A file that this process has read more than once, with different contents.
pub fn changed_file() -> Option<PathBuf> {
    process_record().changed.clone()
}

/// Runs `work`, and gives the files that it read on this thread, in order.
///
/// A call within it keeps its reads to itself, because a thread of a pool takes up unrelated work while it waits.
pub fn record<T>(work: impl FnOnce() -> T) -> (T, Vec<FileRead>) {
    /// Puts the outer call's reads back, even after a panic.
    struct Outer(Option<Vec<FileRead>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    let _outer = Outer(CURRENT.replace(Some(Vec::new())));
    let value = work();
    (value, CURRENT.take().unwrap_or_default())
}

/// What the innermost call of [`record`] on this thread has gathered up to now.
pub fn recorded_so_far() -> Vec<FileRead> {
    CURRENT.with_borrow(Clone::clone).unwrap_or_default()
}
