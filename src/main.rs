//! The `zsim` command: arguments in, text out.

mod build_args;
mod commands;
mod devices;
mod ending;
mod load;
mod options;
mod outputs;
mod response_files;
mod shell;
mod stretches;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use zsim_diag::Report;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A C compiler and cycle-accurate simulator for small irregular processors
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  zsim run hello.c                         compile, run, and count the cycles
  zsim cc -O2 main.c filter.c -o a.elf     compile as gcc does
  zsim run a.elf --stats                   see where the cycles go
  zsim run --machine z16 hello.c           the same C on another core
  zsim help run                            more about one command"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// The stack that commands count on, whatever limit the shell has set.
const STACK_BYTES: usize = 4 << 20;

fn main() -> ExitCode {
    stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, run_command)
}

fn run_command() -> ExitCode {
    zsim_files::note_open_file(std::io::stdin(), "standard input");
    let arguments = build_args::respell(std::env::args_os().collect(), &Cli::command());
    Cli::parse_from(arguments).command.run().unwrap_or_else(|error| {
        print_error(error);
        ExitCode::FAILURE
    })
}

/// Prints a report with its places and source lines, and any other error in the same form.
fn print_error(error: anyhow::Error) {
    // Whoever closed the pipe has read enough.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return;
    }
    outputs::print_report(&as_report(&error));
}

/// A library's report keeps its places, and takes on the contexts that the command added on the way out.
fn as_report(error: &anyhow::Error) -> Report {
    let mut report = Report::from_error(error.root_cause());
    for context in error.chain().rev().skip(1) {
        report = report.within(&context.to_string());
    }
    report
}
