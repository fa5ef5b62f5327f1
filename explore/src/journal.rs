//! The file that keeps each row as soon as it is finished, so that a sweep can resume after any interruption.
//!
//! It is only ever appended to, a line for each row. A line that was cut short is passed over.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use zsim_diag::Report;
use zsim_shard::Shard;

use crate::{Row, Sweep};

/// A row, after the fingerprint of its machine and program.
pub(crate) type Entry = (String, Row);

pub struct Journal {
    path: PathBuf,
    file: File,
    /// By row number.
    earlier: HashMap<usize, Entry>,
}

impl Journal {
    /// Opens or starts the journal that a sweep has in a folder.
    pub fn open(folder: &Path, sweep: &Sweep, Shard { number, count }: Shard) -> Result<Journal, Report> {
        let path = folder.join(format!("zsim-explore-{}-{number}-of-{count}.journal", sweep.request_fingerprint()));
        let (file, text) = read_and_lock(&path).map_err(|error| failure(&path, &error))?;
        let entries = text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
        Ok(Journal { path, file, earlier: entries.map(|entry| (entry.1.row, entry)).collect() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn take_earlier(&mut self) -> HashMap<usize, Entry> {
        std::mem::take(&mut self.earlier)
    }

    pub(crate) fn add(&mut self, entry: &Entry) -> Result<(), Report> {
        // The line break comes first, to end any line that was cut short.
        let line = format!("\n{}", serde_json::to_string(entry).expect("all keys are text"));
        self.file.write_all(line.as_bytes()).map_err(|error| failure(&self.path, &error))
    }

    /// For when the results are safely elsewhere.
    pub fn remove(self) -> Result<(), Report> {
        std::fs::remove_file(&self.path).map_err(|error| failure(&self.path, &error))
    }
}

fn read_and_lock(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let (mut file, mut text) = (File::options().read(true).append(true).create(true).open(path)?, Vec::new());
    // Some clusters' file systems have no locks, and there the sweep goes on without one.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(io::Error::other("the same sweep is already running"));
    }
    file.read_to_end(&mut text)?;
    Ok((file, text))
}

fn failure(path: &Path, error: &io::Error) -> Report {
    Report::error(format!("cannot use the journal '{}': {error}; --journal gives it another folder", path.display()))
}
