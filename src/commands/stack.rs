//! `zsim stack`: the most stack that a program can need, found without running it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::ValueHint;
use zsim_driver::Level;
use zsim_stack::{Assumptions, Depths, EntryKind, Setting};

use crate::build_args::BuildArgs;
use crate::load::{ProgramArgs, cannot_load};
use crate::outputs::{self, claim_if_given, print_note, print_report};

/// Find the worst-case depth of the stack, without running
#[derive(clap::Args)]
#[command(after_help = "\
Sources are built with -O2. The exit status is 1 if a limit may be exceeded, as it may by any depth that has no bound.

Examples:
  zsim stack filter.c
  zsim stack filter.elf --limit 2048
  zsim stack filter.c --recursion filter=10 --limit 2048")]
pub struct Args {
    /// Fail unless the entry point and each task need at most this much, with the handlers
    #[arg(long, value_name = "BYTES")]
    limit: Option<u64>,
    /// A function that runs on a stack of its own, and a limit for that stack
    #[arg(long, value_name = "FUNCTION[=BYTES]", value_parser = parse_task)]
    task: Vec<Setting<Option<u64>>>,
    /// At most so many calls of a function, or runs of a handler, are in progress at once
    #[arg(long, value_name = "FUNCTION=CALLS")]
    recursion: Vec<Setting<u32>>,
    /// A call of a function allocates at most so much at run time
    #[arg(long, value_name = "FUNCTION=BYTES")]
    allocates: Vec<Setting<u32>>,
    /// A function's calls through pointers reach only these
    #[arg(long, value_name = "FUNCTION=A,B,...")]
    calls: Vec<Setting<String>>,
    /// Write all that was found as JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    json: Option<PathBuf>,
    /// Print only the limits that may be exceeded
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    build: BuildArgs,
    /// An executable, or the sources and objects to build one from
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = None)]
    files: Vec<PathBuf>,
    /// The program's own arguments, which take room on the stack
    #[arg(last = true, value_name = "ARG", help_heading = None)]
    arguments: Vec<OsString>,
}

fn parse_task(text: &str) -> zsim_diag::Result<Setting<Option<u64>>> {
    if !text.contains('=') {
        return Ok(Setting { function: text.to_owned(), value: None });
    }
    let Setting::<u32> { function, value } = text.parse()?;
    Ok(Setting { function, value: Some(value.into()) })
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let program = ProgramArgs::of_files(args.build.clone(), args.files.clone());
    program.note_files();
    let json = claim_if_given(&args.json)?;
    let executable = match program.executable(Level::O2) {
        Ok(executable) => Arc::new(executable),
        Err(error) => return Ok(cannot_load(error)),
    };
    let name = args.files[0].file_name().unwrap_or_default().to_string_lossy();
    let depths = Depths::of(&executable, &name, &args.assumptions())?;
    outputs::write_results(args.quiet, &|| depths.to_text(), [(json, &|| depths.to_json())])?;
    Ok(if args.check_limits(&depths) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Args {
    fn assumptions(&self) -> Assumptions {
        let name = self.files[0].file_stem().unwrap_or_default();
        Assumptions {
            recursion: self.recursion.clone(),
            allocations: self.allocates.clone(),
            calls: self.calls.clone(),
            tasks: self.task.iter().map(|task| task.function.clone()).collect(),
            argument_lengths: [name.len()].into_iter().chain(self.arguments.iter().map(|it| it.len())).collect(),
        }
    }

    fn check_limits(&self, depths: &Depths) -> bool {
        let mut all_kept = true;
        for entry in &depths.entries {
            let is_named = |name: &str| entry.name == name || entry.name.split('.').next() == Some(name);
            let own = self.task.iter().rfind(|task| is_named(&task.function)).and_then(|task| task.value);
            let limit = match entry.kind {
                EntryKind::Start => self.limit,
                EntryKind::Task => own.or(self.limit),
                EntryKind::Handler { .. } => None,
            };
            match limit.map(|limit| depths.check(entry, limit)) {
                Some(Ok(kept)) if !self.quiet => print_note(&kept),
                Some(Err(report)) => {
                    print_report(&report);
                    all_kept = false;
                }
                _ => {}
            }
        }
        all_kept
    }
}
