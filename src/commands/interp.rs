//! `zsim interp`: runs a program's unoptimised IR, and reports its undefined behaviour.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use zsim_devices::Devices;
use zsim_diag::Report;
use zsim_driver::{Compiler, Level, Options};
use zsim_ir::interp::{self, Cause, Checks, OPERATIONS_PER_CYCLE};

use crate::devices::{DeviceOutputArgs, report_complaints};
use crate::load::{ProgramArgs, cannot_load};
use crate::outputs::{print_note, print_report};

/// Run a program in the IR interpreter, which reports undefined behaviour with a back-trace
#[derive(clap::Args)]
#[command(after_help = "\
The files are C, LLVM IR (.ll) or zsim IR (.zir). The exit status is the program's own, or else: 139 memory
fault, 136 undefined arithmetic, 132 uninitialised value, 134 abort, 124 limit reached, 125 cannot run.

Examples:
  zsim interp main.c util.c -- first second
  zsim interp --machine z16 main.c")]
pub struct Args {
    /// Stop after this many IR operations
    #[arg(long, value_name = "N")]
    max_operations: Option<u64>,
    /// Go on past undefined behaviour wherever the machine would
    #[arg(long)]
    no_checks: bool,
    /// Also warn of the first breach of strict aliasing, `restrict`, `const` or `pure`
    #[arg(long, conflicts_with = "no_checks")]
    promises: bool,
    /// Print the number of IR operations at the end
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    devices: DeviceOutputArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(interpret(args).map_or_else(cannot_load, ExitCode::from))
}

fn interpret(args: Args) -> anyhow::Result<u8> {
    let build = &args.program.build;
    let (machine, invocation) = (build.machine.load()?, build.invocation(Level::O0)?);
    invocation.refuse_link_reports()?;
    let (inputs, mut options) = (invocation.inputs, Options { debug: true, ..invocation.options });
    options.language.marks = !args.no_checks;
    let compiler = Compiler::new(&machine, &options);
    let module = compiler.program_ir(&inputs);
    print_report(&compiler.take_warnings());
    let module = module?;
    let options = interp::Options {
        checks: if args.no_checks { Checks::Off } else { zsim_difftest::checks_for(&inputs) },
        promises: args.promises,
        max_operations: args.max_operations.unwrap_or(u64::MAX),
        ..interp::Options::default()
    };
    let mut host = args.program.host()?;
    let mut devices = Devices::new(&machine, &args.program.stimulus.read()?)?;
    let device_outputs = args.devices.connect(&machine, &mut devices)?;
    let expanded = zsim_difftest::expand_assembly(&machine, &module);
    let outcome = interp::run_with_devices(&expanded, &machine, &mut host, &mut devices, &options);
    let flushed = host.flush();
    let fault = outcome.end.as_ref().err().filter(|fault| fault.cause != Cause::OutputClosed);
    if host.line_is_open() && (fault.is_some() || outcome.broken_promise.is_some() || args.stats || devices.is_timed())
    {
        writeln!(std::io::stderr()).ok();
    }
    if let Some(breach) = &outcome.broken_promise {
        writeln!(std::io::stderr(), "zsim: warning: {breach}").ok();
    }
    if let Some(fault) = fault {
        print_report(&Report::error(fault.to_string()));
    }
    if devices.is_timed() {
        print_note(&format!(
            "note: timing bears on this program, and the interpreter has no cycles. Its devices take \
             {OPERATIONS_PER_CYCLE} IR operations for one, so `zsim run` may see things happen in another order"
        ));
    }
    if args.stats {
        writeln!(std::io::stderr(), "{} IR operations on {}", outcome.operations, machine.name).ok();
    }
    if !flushed.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        flushed.context("cannot write the program's output")?;
    }
    let status = outcome.end.unwrap_or_else(|fault| fault.cause.exit_status());
    let status = report_complaints(&devices, outcome.device_cycles, status);
    device_outputs.finish(&mut devices, outcome.device_cycles)?;
    Ok(status)
}
