//! One shard of a sweep, and the threads that work out its rows.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use zsim_diag::{Context, Result, bail, ensure};
use zsim_isa::{File, Machine};
use zsim_shard::Shard;

use crate::fingerprint::{FileDigests, SweepFingerprint, are_unchanged, file_digests};
use crate::journal::FinishedRow;
use crate::measure::Failure;
use crate::merge::read_rows;
use crate::row::FORMAT;
use crate::{Journal, Measurement, Results, Row, Status, Sweep};

/// The caller hears from a job at least this often.
const HEARTBEAT: Duration = Duration::from_millis(100);
/// Printing and checking IR recurse within the compiler's nesting limits.
const STACK_BYTES: usize = 64 << 20;

pub struct Job {
    sweep: Sweep,
    shard: Shard,
    fingerprint: SweepFingerprint,
    conditions: String,
}

/// What the threads share.
struct Work {
    job: Job,
    earlier: HashMap<usize, FinishedRow>,
    /// Row numbers, in the groups that a thread takes at once.
    batches: Vec<Vec<usize>>,
    next_batch: AtomicUsize,
}

/// How a thread came by a row.
enum Origin {
    Journal,
    Run,
    /// Such a row is not worth keeping: it is quick to make, and may be for want of a file that is there next time.
    FailedBuild,
}

impl Job {
    /// Fails if no machine is legal, or a file cannot be read.
    pub fn new(sweep: Sweep, shard: Shard) -> Result<Job> {
        Ok(Job { fingerprint: sweep.fingerprint()?, conditions: sweep.conditions()?, sweep, shard })
    }

    /// How many rows it has.
    pub fn size(&self) -> usize {
        self.row_numbers().len()
    }

    pub fn open_journal(&self, folder: &Path) -> Result<Journal> {
        Journal::open(folder, &self.sweep, self.shard)
    }

    /// Fails unless a `--jsonl` file holds this job's rows, for the sources as they are now.
    pub fn require_results_in(&self, path: &Path) -> Result<()> {
        let (rows, name) = (read_rows(path)?, path.display());
        for row in &rows {
            let is_current = row.sweep == self.fingerprint.digest && are_unchanged(&row.other_files);
            ensure!(is_current, "{name} is from another command, other sources or another build of zsim");
        }
        let is_whole = rows.iter().map(|row| row.row).eq(self.row_numbers());
        ensure!(is_whole, "{name} does not have the rows of shard {}", self.shard);
        Ok(())
    }

    /// Works out the rows that the journal lacks. `progress` is told how many rows are done and how many of those are
    /// from the journal. If it breaks, there are no results, and the threads end after their rows.
    pub fn run(
        self,
        threads: usize,
        journal: &mut Journal,
        mut progress: impl FnMut(usize, usize) -> ControlFlow<()>,
    ) -> Result<Option<Results>> {
        let (size, batches) = (self.size(), self.batches(threads));
        let work = Arc::new(Work { job: self, earlier: journal.take_earlier(), batches, next_batch: 0.into() });
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, threads.min(work.batches.len())) {
            let work = Arc::clone(&work);
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn(move || work.serve(&sender)).context("cannot start a thread")?;
        }

        let (mut rows, mut resumed) = (Vec::new(), 0);
        while rows.len() < size {
            let first = match receiver.recv_timeout(HEARTBEAT) {
                Err(mpsc::RecvTimeoutError::Disconnected) => bail!("a thread of the sweep died"),
                first => first.ok(),
            };
            for (finished, origin) in first.into_iter().chain(receiver.try_iter()) {
                if let Some(path) = zsim_files::changed_file() {
                    bail!(
                        "'{}' changed during the sweep; the same command redoes the rows that read it",
                        path.display()
                    );
                }
                match origin {
                    Origin::Journal => resumed += 1,
                    Origin::Run => journal.add(&finished)?,
                    Origin::FailedBuild => {}
                }
                rows.push(work.job.for_results(finished));
            }
            if progress(rows.len(), resumed).is_break() {
                return Ok(None);
            }
        }
        Ok(Some(Results::new(rows)))
    }

    fn row_numbers(&self) -> Vec<usize> {
        let (programs, points) = (self.sweep.programs.len(), self.shard.share(0..self.sweep.space.points() as u64));
        points.flat_map(|point| (point as usize * programs..).take(programs)).collect()
    }

    /// A machine's programs share its library, so one thread takes them all unless that would leave others idle.
    fn batches(&self, threads: usize) -> Vec<Vec<usize>> {
        let (programs, rows) = (self.sweep.programs.len(), self.row_numbers());
        let batch = if rows.len() / programs >= 4 * threads { programs } else { 1 };
        rows.chunks(batch).map(<[usize]>::to_vec).collect()
    }

    /// Adds what a merge needs. It is not in the journal, since it changes when another row's files do.
    fn for_results(&self, FinishedRow { mut files, row, .. }: FinishedRow) -> Row {
        files.retain(|path, _| !self.fingerprint.files.contains_key(path));
        Row { sweep: self.fingerprint.digest.clone(), other_files: files, ..row }
    }

    fn row(&self, number: usize, machine: Option<&Machine>, outcome: Result<Measurement, Failure>) -> Row {
        let (sweep, programs) = (&self.sweep, self.sweep.programs.len());
        Row {
            program: sweep.programs[number % programs].name.clone(),
            settings: sweep.space.settings(number / programs),
            status: outcome.as_ref().map_or_else(|failure| failure.status, |_| Status::Ok),
            measurement: outcome.as_ref().ok().copied(),
            reason: outcome.err().map(|failure| failure.reason),
            register_bits: machine.map(register_bits),
            conditions: self.conditions.clone(),
            format: FORMAT,
            sweep: String::new(),
            other_files: FileDigests::new(),
            row: number,
            points: sweep.space.points(),
            programs,
            shards: (self.shard != Shard::WHOLE).then_some(self.shard.count),
        }
    }
}

impl Work {
    /// Sends rows for as long as there is work and somebody listens.
    fn serve(&self, results: &mpsc::Sender<(FinishedRow, Origin)>) {
        let sweep = &self.job.sweep;
        while let Some(batch) = self.batches.get(self.next_batch.fetch_add(1, Ordering::Relaxed)) {
            let machine = sweep.space.machine(batch[0] / sweep.programs.len());
            for &number in batch {
                if results.send(self.finish_row(number, &machine)).is_err() {
                    return;
                }
            }
        }
    }

    fn finish_row(&self, number: usize, machine: &Result<Machine>) -> (FinishedRow, Origin) {
        let (job, sweep) = (&self.job, &self.job.sweep);
        let machine = match machine {
            Ok(machine) => machine,
            Err(report) => {
                let row = job.row(number, None, Err(Failure::of(Status::Illegal, report)));
                return (
                    FinishedRow { fingerprint: String::new(), files: FileDigests::new(), row },
                    Origin::FailedBuild,
                );
            }
        };

        let program = &sweep.programs[number % sweep.programs.len()];
        let fingerprint = sweep.row_fingerprint(&job.fingerprint, program, machine);
        if let Some(earlier) = self.earlier.get(&number)
            && earlier.fingerprint == fingerprint
            && are_unchanged(&earlier.files)
        {
            return (earlier.clone(), Origin::Journal);
        }

        let (built, files) = sweep.build(program, machine);
        let origin = if built.is_ok() { Origin::Run } else { Origin::FailedBuild };
        let row = job.row(number, Some(machine), built.and_then(|built| sweep.measure(program, machine, built)));
        (FinishedRow { fingerprint, files: file_digests(&files), row }, origin)
    }
}

fn register_bits(machine: &Machine) -> u32 {
    File::ALL.into_iter().map(|file| machine.count(file) * machine.bits(file)).sum()
}
