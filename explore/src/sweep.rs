//! What to run, and the threads that run it.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use zsim_diag::Report;
use zsim_driver::{Input, Options};
use zsim_isa::{File, Machine};
use zsim_shard::Shard;

use crate::axis::MACHINE;
use crate::journal::Entry;
use crate::measure::Failure;
use crate::row::FORMAT;
use crate::{Journal, Results, Row, Space, Status};

/// The caller hears from a sweep at least this often.
const HEARTBEAT: Duration = Duration::from_millis(100);
/// Printing and checking IR recurse within the compiler's nesting limits.
const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub inputs: Vec<Input>,
}

impl Program {
    pub(crate) fn inputs(&self) -> Vec<Input> {
        self.inputs.clone()
    }
}

/// How a run is held against the IR interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    BothEngines,
    FastEngine,
    None,
}

pub struct Sweep {
    pub space: Space,
    pub programs: Vec<Program>,
    pub options: Options,
    /// Those after the program's name.
    pub arguments: Vec<Vec<u8>>,
    /// Standard input.
    pub input: Vec<u8>,
    /// The function to measure, in place of the whole run.
    pub function: Option<String>,
    pub max_cycles: u64,
    /// What counts as success.
    pub exit_status: u8,
    pub check: Check,
}

/// What the threads share.
struct Work {
    sweep: Sweep,
    fingerprint: String,
    conditions: String,
    shard: Shard,
    earlier: HashMap<usize, Entry>,
    /// Row numbers, in the groups that a thread takes at once.
    batches: Vec<Vec<usize>>,
    next_batch: AtomicUsize,
}

impl Sweep {
    /// How many rows a shard has.
    pub fn size(&self, shard: Shard) -> usize {
        shard.share(0..self.space.points() as u64).count() * self.programs.len()
    }

    /// The programs' files, and the names of the machines, which may be files.
    pub fn files(&self) -> Vec<PathBuf> {
        let programs = self.programs.iter().flat_map(|program| &program.inputs).map(|input| input.path.clone());
        programs.chain(self.space.bases().into_iter().map(PathBuf::from)).collect()
    }

    /// Fails if no machine is legal, or a file cannot be read.
    pub fn validate(&self) -> Result<(), Report> {
        self.fingerprint().map(drop)
    }

    /// Works out the rows of a shard that the journal lacks. `progress` is told how many rows are done and how many
    /// of those are from the journal. If it breaks, there are no results, and the threads end after their rows.
    pub fn run(
        self,
        shard: Shard,
        threads: usize,
        journal: &mut Journal,
        mut progress: impl FnMut(usize, usize) -> ControlFlow<()>,
    ) -> Result<Option<Results>, Report> {
        let size = self.size(shard);
        let work = Arc::new(Work {
            fingerprint: self.fingerprint()?,
            conditions: self.conditions()?,
            batches: self.batches(shard, threads),
            sweep: self,
            shard,
            earlier: journal.take_earlier(),
            next_batch: AtomicUsize::new(0),
        });
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, threads.min(work.batches.len())) {
            let work = Arc::clone(&work);
            let spawned = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work.serve(&sender));
            spawned.map_err(|error| Report::error(format!("cannot start a thread: {error}")))?;
        }
        let (mut rows, mut resumed) = (Vec::new(), 0);
        while rows.len() < size {
            let first = match receiver.recv_timeout(HEARTBEAT) {
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Report::error("a thread of the sweep died")),
                first => first.ok(),
            };
            for (entry, is_new) in first.into_iter().chain(receiver.try_iter()) {
                if is_new {
                    journal.add(&entry)?;
                }
                resumed += usize::from(!is_new);
                rows.push(entry.1);
            }
            if progress(rows.len(), resumed).is_break() {
                return Ok(None);
            }
        }
        Ok(Some(Results::new(rows)))
    }

    /// A machine's programs share its library, so one thread takes them all unless that would leave others idle.
    fn batches(&self, shard: Shard, threads: usize) -> Vec<Vec<usize>> {
        let (programs, points) = (self.programs.len(), shard.share(0..self.space.points() as u64));
        let rows: Vec<usize> = points.flat_map(|point| (point as usize * programs..).take(programs)).collect();
        let batch = if rows.len() / programs >= 4 * threads { programs } else { 1 };
        rows.chunks(batch).map(<[usize]>::to_vec).collect()
    }

    fn conditions(&self) -> Result<String, Report> {
        let is_varied = self.space.settings(0).0.iter().any(|(key, _)| key == MACHINE);
        let mut parts = if is_varied { Vec::new() } else { vec![self.space.first_machine()?.name] };
        parts.extend(self.space.fixed().iter().cloned());
        parts.push(format!("-{:?}", self.options.level));
        parts.extend(self.function.iter().map(|function| format!("the function {function}")));
        parts.extend((self.check == Check::None).then(|| "unchecked".to_owned()));
        Ok(parts.join(", "))
    }
}

impl Work {
    /// Sends each entry, and whether it is new, for as long as there is work and somebody listens.
    fn serve(&self, results: &mpsc::Sender<(Entry, bool)>) -> Option<()> {
        loop {
            let batch = self.batches.get(self.next_batch.fetch_add(1, Ordering::Relaxed))?;
            let machine = self.sweep.space.machine(batch[0] / self.sweep.programs.len());
            batch.iter().try_for_each(|&number| results.send(self.entry(number, &machine)).ok())?;
        }
    }

    fn entry(&self, number: usize, machine: &Result<Machine, Report>) -> (Entry, bool) {
        let (sweep, programs) = (&self.sweep, self.sweep.programs.len());
        let program = &sweep.programs[number % programs];
        let fingerprint = match machine {
            Ok(machine) => sweep.row_fingerprint(program, machine),
            Err(report) => report.to_string(),
        };
        if let Some((_, row)) = self.earlier.get(&number).filter(|earlier| earlier.0 == fingerprint) {
            return ((fingerprint, Row { sweep: self.fingerprint.clone(), ..row.clone() }), false);
        }
        let outcome = match machine {
            Ok(machine) => sweep.measure(program, machine),
            Err(report) => Err(Failure::of(Status::Illegal, report)),
        };
        let row = Row {
            program: program.name.clone(),
            settings: sweep.space.settings(number / programs),
            status: outcome.as_ref().map_or_else(|failure| failure.status, |_| Status::Ok),
            measurement: outcome.as_ref().ok().copied(),
            reason: outcome.err().map(|failure| failure.reason),
            register_bits: machine.as_ref().ok().map(register_bits),
            conditions: self.conditions.clone(),
            format: FORMAT,
            sweep: self.fingerprint.clone(),
            row: number,
            points: sweep.space.points(),
            programs,
            shards: (self.shard != Shard::WHOLE).then_some(self.shard.count),
        };
        ((fingerprint, row), true)
    }
}

fn register_bits(machine: &Machine) -> u32 {
    File::ALL.into_iter().map(|file| machine.count(file) * machine.bits(file)).sum()
}
