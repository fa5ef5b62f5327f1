//! The file that keeps each row as soon as it is finished, so that a sweep can resume after any interruption.
//!
//! It is only ever appended to, a line for each row. A line has a checksum of its row and of the build of zsim that
//! wrote it, so one that was cut short, changed, or measured by another compiler is passed over.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use zsim_diag::{Report, Result};
use zsim_files::Output;
use zsim_shard::Shard;

use crate::fingerprint::{FileDigests, digest};
use crate::{Row, Sweep};

/// A row, with what it takes to tell whether it still holds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FinishedRow {
    /// Of its machine and program, as far as can be told without building.
    pub fingerprint: String,
    /// All that its build read.
    pub files: FileDigests,
    pub row: Row,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    /// Keeps any of the command's outputs from taking the journal's path.
    _claim: Output,
    build: u128,
    /// By row number.
    earlier: HashMap<usize, FinishedRow>,
    distrusted: usize,
}

impl Journal {
    /// Opens or starts the journal that a sweep has in a folder.
    pub fn open(folder: &Path, sweep: &Sweep, Shard { number, count }: Shard) -> Result<Journal> {
        let path = folder.join(format!("zsim-explore-{}-{number}-of-{count}.journal", sweep.request_fingerprint()));
        let build = zsim_files::digest_of_this_program()?;
        let (file, text) = read_and_lock(&path).map_err(|error| failure(&path, &error))?;
        let _claim = Output::new(&path)?;
        let mut journal = Journal { path, file, _claim, build, earlier: HashMap::new(), distrusted: 0 };
        for line in text.split(|&byte| byte == b'\n') {
            journal.read_line(line);
        }
        Ok(journal)
    }

    fn read_line(&mut self, line: &[u8]) {
        // A kill can cut a line short, which is not worth a word.
        let Ok(line) = serde_json::from_slice::<Value>(line).map(|_| line) else { return };
        match serde_json::from_slice::<(String, FinishedRow)>(line) {
            Ok((checksum, finished)) if checksum == self.checksum(&finished) => {
                self.earlier.insert(finished.row.row, finished);
            }
            _ => self.distrusted += 1,
        }
    }

    fn checksum(&self, finished: &FinishedRow) -> String {
        digest((self.build, serde_json::to_string(finished).expect("all keys are text")))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How many of its rows have been changed, or come from another build of zsim.
    pub fn distrusted_rows(&self) -> usize {
        self.distrusted
    }

    pub(crate) fn take_earlier(&mut self) -> HashMap<usize, FinishedRow> {
        std::mem::take(&mut self.earlier)
    }

    pub(crate) fn add(&mut self, finished: &FinishedRow) -> Result<()> {
        let json = serde_json::to_string(&(self.checksum(finished), finished)).expect("all keys are text");
        // The line break comes first, to end any line that was cut short.
        self.file.write_all(format!("\n{json}").as_bytes()).map_err(|error| failure(&self.path, &error))
    }

    /// For when the results are safely elsewhere.
    pub fn remove(self) -> Result<()> {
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
