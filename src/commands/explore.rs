//! `zsim explore`: builds, runs and checks programs on many machines.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::Context;
use clap::ValueHint;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use zsim_driver::{Level, Options};
use zsim_explore::{Axis, Check, Journal, Program, Results, Space, Sweep};
use zsim_shard::Shard;

use crate::ending::{INTERRUPTED, interrupt_on_ctrl_c};
use crate::build_args::BuildArgs;
use crate::outputs::{self, Output, print_note};

/// Compare machines: build, run and check programs on each
#[derive(clap::Args)]
#[command(after_help = "\
Every combination of the varied values is tried, at -O2 unless told. After an interruption, the same
command goes on where it stopped. Exit status: 1 if nothing could be measured or zsim is at fault.

Examples:
  zsim explore fir.c fft.c --vary banks.count=1,2,4 --vary latency.load=1..3 --html sweep.html
  zsim explore main.c,filter.c --function fir --vary has.mac=yes,no
  zsim explore fir.c --vary machine=z32,z16,mine.toml
  zsim explore fir.c --vary banks.count:banks.registers=1:32,2:16,4:8
  zsim explore fir.c --vary latency.load=1..9 --shard 2/4 --jsonl shard-2.jsonl
  zsim explore --merge shard-*.jsonl --csv all.csv")]
pub struct Args {
    /// A source file, or the files of one program with commas between them
    #[arg(required_unless_present = "merge", value_name = "PROGRAM", value_hint = ValueHint::FilePath)]
    programs: Vec<PathBuf>,
    /// Values to try for a machine key, for 'machine', or for 'has.INSTRUCTION'
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<Axis>,
    /// Measure only the calls of this function, which is kept from being inlined
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Write a page with plots
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    html: Option<PathBuf>,
    /// Write the rows for a spreadsheet
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    csv: Option<PathBuf>,
    /// Write the rows as JSON Lines
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    jsonl: Option<PathBuf>,
    /// Show no tables and no progress
    #[arg(short, long)]
    quiet: bool,
    /// Give up on a run that takes more cycles than this
    #[arg(long, value_name = "N", default_value_t = 1_000_000_000)]
    max_cycles: u64,
    /// The exit status of a run that succeeds
    #[arg(long, value_name = "N", default_value_t = 0)]
    exit_status: u8,
    /// Give each run this file as its standard input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    input: Option<PathBuf>,
    /// Check on the fast engine alone
    #[arg(long)]
    only_fast: bool,
    /// Do not check runs against the IR interpreter
    #[arg(long, conflicts_with = "only_fast")]
    no_check: bool,
    /// How many runs to make at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Where finished rows are kept until the sweep ends
    #[arg(long, value_name = "FOLDER", default_value = ".", value_hint = ValueHint::DirPath)]
    journal: PathBuf,
    /// Run only the Kth of N equal shares of the machines, counting from 1
    #[arg(long, value_name = "K/N", default_value_t = Shard::WHOLE)]
    shard: Shard,
    /// Run nothing, but join the --jsonl files of all the shards of a sweep
    #[arg(long, value_name = "FILE", num_args = 1.., value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["programs", "vary", "shard", "function"])]
    merge: Vec<PathBuf>,
    /// The programs' own arguments
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    build: BuildArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if !args.merge.is_empty() {
        args.refuse_to_overwrite(args.merge.clone())?;
        return args.report(&zsim_explore::merge(&args.merge)?);
    }
    let sweep = args.sweep()?;
    sweep.validate()?;
    args.refuse_to_overwrite(sweep.files())?;
    let (interrupt, size) = (interrupt_on_ctrl_c()?, sweep.size(args.shard));
    let mut journal = Journal::open(&args.journal, &sweep, args.shard)?;
    let bar = if args.quiet { ProgressBar::hidden() } else { ProgressBar::new(size as u64) };
    let bar = bar.with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} rows, {eta} left")?);
    let (bar, mut taken_over) = (bar.with_finish(ProgressFinish::AndClear), 0);
    let threads = args.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from);
    let results = sweep.run(args.shard, threads, &mut journal, |done, resumed| {
        bar.set_position(done as u64);
        if std::mem::replace(&mut taken_over, resumed) != resumed {
            bar.reset_eta();
        }
        if interrupt.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    drop(bar);
    let Some(results) = results else {
        print_note(&format!("interrupted; the same command resumes from {}", journal.path().display()));
        return Ok(ExitCode::from(INTERRUPTED));
    };
    if taken_over > 0 && !args.quiet {
        print_note(&format!("resumed, with {taken_over} of {size} rows already finished"));
    }
    let status = args.report(&results).inspect_err(|_| print_note("the rows are kept, and a rerun with any outputs uses them"))?;
    journal.remove()?;
    Ok(status)
}

impl Args {
    fn sweep(&self) -> anyhow::Result<Sweep> {
        let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read '{}'", path.display()));
        let machine = self.build.machine.clone();
        let invocation = self.build.invocation(Level::O2)?;
        invocation.refuse_link_reports()?;
        Ok(Sweep {
            space: Space::new(machine.machine, machine.set, self.vary.clone())?,
            programs: self.programs.iter().map(|path| self.program(path)).collect::<Result<_, _>>()?,
            // These machines are used once, and would push the user's own out of the cache.
            options: Options { no_disk_cache: true, ..invocation.options },
            arguments: self.arguments.iter().map(|word| word.as_encoded_bytes().to_vec()).collect(),
            input: self.input.as_ref().map(read).transpose()?.unwrap_or_default(),
            function: self.function.clone(),
            max_cycles: self.max_cycles,
            exit_status: self.exit_status,
            check: match (self.no_check, self.only_fast) {
                (true, _) => Check::None,
                (_, true) => Check::FastEngine,
                _ => Check::BothEngines,
            },
        })
    }

    fn refuse_to_overwrite(&self, files: Vec<PathBuf>) -> anyhow::Result<()> {
        let inputs: Vec<PathBuf> = files.into_iter().chain(self.input.clone()).collect();
        let mut outputs = [&self.jsonl, &self.csv, &self.html].into_iter().flatten();
        outputs.try_for_each(|output| outputs::refuse_to_overwrite(&inputs, output))
    }

    fn report(&self, results: &Results) -> anyhow::Result<ExitCode> {
        let files: [Output; 3] = [
            (&self.jsonl, &|| results.to_json_lines()),
            (&self.csv, &|| results.to_csv()),
            (&self.html, &|| results.to_html()),
        ];
        outputs::write(self.quiet, &|| results.to_tables(), &files)?;
        Ok(if results.succeeded() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn program(&self, path: &Path) -> anyhow::Result<Program> {
        let name = path.to_string_lossy().into_owned();
        let files = if path.exists() { vec![path.to_owned()] } else { name.split(',').map(PathBuf::from).collect() };
        Ok(Program { name, inputs: self.build.invocation_for(&files, Level::O2)?.inputs })
    }
}
