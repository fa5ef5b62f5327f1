//! `zsim interp`: runs a program's unoptimised IR, and reports its undefined behaviour.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueHint;
use zsim_driver::{Compiler, Input, Level, Options};
use zsim_host::Host;
use zsim_ir::interp::{self, Cause, Checks};

use crate::options::{BuildArgs, print_report};

/// Run a program in the IR interpreter, which reports undefined behaviour with a back-trace
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zsim interp main.c util.c -- first second\n  zsim interp --machine z16 main.c")]
pub struct Args {
    /// C, LLVM IR (.ll) or zsim IR (.zir)
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<OsString>,
    /// Let the program use this folder
    #[arg(long = "dir", value_name = "PATH", value_hint = ValueHint::DirPath)]
    folders: Vec<PathBuf>,
    /// Stop with status 124 after this many IR operations
    #[arg(long, value_name = "N")]
    max_operations: Option<u64>,
    /// Go on past undefined behaviour wherever the machine would
    #[arg(long)]
    no_checks: bool,
    /// Print the number of IR operations at the end
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    build: BuildArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let machine = args.build.machine.load()?;
    let options = Options { debug: true, ..args.build.options(Level::O0)? };
    let inputs: Vec<Input> = args.files.iter().map(Input::file).collect();
    let compiler = Compiler::new(&machine, &options);
    let module = compiler.program_ir(&inputs)?;
    print_report(&compiler.take_warnings());

    let arguments = std::iter::once(args.files[0].clone().into_os_string()).chain(args.arguments);
    let mut host = Host::inheriting(arguments.map(OsString::into_encoded_bytes));
    for folder in &args.folders {
        host.allow_folder(folder).with_context(|| format!("cannot open the folder '{}'", folder.display()))?;
    }
    let options = interp::Options {
        checks: if args.no_checks { Checks::Off } else { zsim_difftest::checks_for(&inputs) },
        max_operations: args.max_operations.unwrap_or(u64::MAX),
        ..interp::Options::default()
    };
    let outcome = interp::run(&module, &machine, &mut host, &options);
    let flushed =
        host.flush().or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) });
    let separator = if host.line_is_open() { "\n" } else { "" };
    if let Some(fault) = outcome.end.as_ref().err().filter(|fault| fault.cause != Cause::OutputClosed) {
        eprintln!("{separator}zsim: {fault}");
    }
    if args.stats {
        eprintln!("{separator}zsim: {} IR operations on {}", outcome.operations, machine.name);
    }
    flushed.context("cannot write the program's output")?;
    Ok(outcome.end.unwrap_or_else(|fault| fault.cause.exit_status()).into())
}
