//! `zsim explore`: builds, runs and checks programs on many machines.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use clap::ValueHint;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use zsim_driver::{Level, Options};
use zsim_explore::{Axis, Check, Job, Journal, Program, Results, Space, Sweep};
use zsim_files::Output;
use zsim_shard::Shard;

use crate::build_args::BuildArgs;
use crate::devices::StimulusArgs;
use crate::ending::{INTERRUPTED, interrupt_on_ctrl_c};
use crate::outputs::{self, ResultFile, claim_if_given, print_note, print_warning};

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
    /// Run nothing, but fail unless this --jsonl file has the command's rows, for the sources as they are now
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "merge")]
    is_current: Option<PathBuf>,
    /// Run nothing, but join the --jsonl files of all the shards of a sweep
    #[arg(long, value_name = "FILE", num_args = 1.., value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["programs", "vary", "shard", "function"])]
    merge: Vec<PathBuf>,
    /// The programs' own arguments
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    stimulus: StimulusArgs,
}

struct Outputs {
    jsonl: Option<Output>,
    csv: Option<Output>,
    html: Option<Output>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if !args.merge.is_empty() {
        let results = zsim_explore::merge(&args.merge)?;
        return args.report(&results, args.claim_outputs()?);
    }
    let job = Job::new(args.sweep()?, args.shard)?;
    if let Some(path) = &args.is_current {
        job.require_results_in(path)?;
        return Ok(ExitCode::SUCCESS);
    }

    let outputs = args.claim_outputs()?;
    let mut journal = job.open_journal(&args.journal)?;
    if let rows @ 1.. = journal.distrusted_rows() {
        print_warning(format!(
            "ignoring the journal's rows that were changed or are from another build of zsim: {rows}"
        ));
    }
    let Some(results) = args.run_with_progress(job, &mut journal)? else {
        print_note(&format!("interrupted; the same command resumes from {}", journal.path().display()));
        return Ok(ExitCode::from(INTERRUPTED));
    };
    let status = args.report(&results, outputs);
    if status.is_ok() {
        journal.remove()?;
    } else {
        print_note("the rows are kept, and a rerun with any outputs uses them");
    }
    status
}

impl Args {
    /// Gives `None` after Ctrl-C.
    fn run_with_progress(&self, job: Job, journal: &mut Journal) -> anyhow::Result<Option<Results>> {
        let (interrupt, size) = (interrupt_on_ctrl_c()?, job.size());
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::new(size as u64) };
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} rows, {eta} left")?;
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);

        let mut taken_over = 0;
        let results = job.run(self.jobs.map_or_else(cores, usize::from), journal, |done, resumed| {
            bar.set_position(done as u64);
            // Rows from the journal say nothing of how long the others will take.
            if resumed != taken_over {
                taken_over = resumed;
                bar.reset_eta();
            }
            if interrupt.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        drop(bar);
        if results.is_some() && taken_over > 0 && !self.quiet {
            print_note(&format!("resumed, with {taken_over} of {size} rows already finished"));
        }
        Ok(results)
    }

    fn sweep(&self) -> anyhow::Result<Sweep> {
        let machine = self.build.machine.clone();
        let invocation = self.build.invocation(Level::O2)?;
        invocation.refuse_link_reports()?;
        Ok(Sweep {
            space: Space::new(machine.machine, machine.set, self.vary.clone())?,
            programs: self.programs.iter().map(|path| self.program(path)).collect::<Result<_, _>>()?,
            // These machines are used once, and would push the user's own out of the cache.
            options: Options { no_disk_cache: true, ..invocation.options },
            flags: self.build.flags(),
            arguments: self.arguments.iter().map(|word| word.as_encoded_bytes().to_vec()).collect(),
            input: self.input.as_ref().map(zsim_files::read).transpose()?.unwrap_or_default(),
            stimulus: self.stimulus.read()?,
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

    fn claim_outputs(&self) -> anyhow::Result<Outputs> {
        Ok(Outputs {
            jsonl: claim_if_given(&self.jsonl)?,
            csv: claim_if_given(&self.csv)?,
            html: claim_if_given(&self.html)?,
        })
    }

    fn report(&self, results: &Results, outputs: Outputs) -> anyhow::Result<ExitCode> {
        let files: [ResultFile; 3] = [
            (outputs.jsonl, &|| results.to_json_lines()),
            (outputs.csv, &|| results.to_csv()),
            (outputs.html, &|| results.to_html()),
        ];
        outputs::write_results(self.quiet, &|| results.to_tables(), files)?;
        Ok(if results.succeeded() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn program(&self, path: &Path) -> anyhow::Result<Program> {
        let name = path.to_string_lossy().into_owned();
        let files = if path.exists() { vec![path.to_owned()] } else { name.split(',').map(PathBuf::from).collect() };
        Ok(Program { name, inputs: self.build.invocation_for(&files, Level::O2)?.inputs })
    }
}
