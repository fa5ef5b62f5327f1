//! The `zsim` command: arguments in, text out.

mod commands;

use std::process::ExitCode;

use clap::Parser;
use zsim_diag::Report;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A C compiler and cycle-accurate simulator for small irregular processors
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|error| {
        print_error(error);
        ExitCode::FAILURE
    })
}

/// Prints a report with its places and source lines, and any other error in the same form.
fn print_error(error: anyhow::Error) {
    let report = error.downcast::<Report>().unwrap_or_else(|error| Report::error(format!("{error:#}")));
    eprint!("{}", report.render(zsim_diag::use_color()));
}
