//! `zsim diff`: holds the compiled program against the IR interpreter, and locates any difference.

use std::io::{IsTerminal, Read, Write};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use zsim_difftest::{Comparison, LEVELS, StandardInput, Subject, Verdict, compare, locate};
use zsim_driver::Level;
use zsim_sim::Translation;

use crate::load::{ProgramArgs, cannot_load};
use crate::outputs::print_report;

const MISMATCH: u8 = 1;
const PROGRAM_FAULT: u8 = 3;

/// Check that compiled code does what the IR interpreter does, and find the pass to blame if not
#[derive(clap::Args)]
#[command(after_help = "\
The program is built at every level, or only at the one given, and run on both engines. Its output, exit
status and global variables are compared. Each run gets the same input and its own copy of each --dir.
Exit status: 0 agreement, 1 mismatch, 3 the program itself is at fault, 125 it cannot be built,
or the computer lacks the memory or the like to tell.

Examples:
  zsim diff main.c filter.c -- 100
  zsim diff --machine mine.toml -O2 main.c < samples.txt")]
pub struct Args {
    /// Leave variables uncompared, and so free to be optimised away
    #[arg(long)]
    no_globals: bool,
    /// Call main directly, with no arguments and no start-up code, as zsim fuzz does
    #[arg(long)]
    bare: bool,
    /// Leave out the slow pipeline engine
    #[arg(long)]
    only_fast: bool,
    /// Trace a difference to a pass even if the program breaks strict aliasing or another promise
    #[arg(long)]
    no_promises: bool,
    /// Trace a difference to a pass even if the program takes interrupts or reads a timer
    #[arg(long)]
    ignore_timing: bool,
    /// When the fast engine translates code for the host
    #[arg(long, value_name = "WHEN", default_value = "hot", value_parser = translation())]
    translate: Translation,
    /// Blame a program that runs for more than N IR operations, or cycles if it has assembly
    #[arg(long, value_name = "N")]
    max_operations: Option<u64>,
    #[command(flatten)]
    program: ProgramArgs,
}

fn translation() -> impl TypedValueParser<Value = Translation> {
    PossibleValuesParser::new(["hot", "always", "never"]).map(|when| match &*when {
        "always" => Translation::Forced,
        "never" => Translation::Off,
        _ => Translation::Background,
    })
}

static INPUT: StandardInput = StandardInput::new(|| {
    let (mut stdin, mut bytes) = (std::io::stdin(), Vec::new());
    // What cannot be read is the end of the input, for every run alike.
    if !stdin.is_terminal() {
        stdin.read_to_end(&mut bytes).ok();
    }
    bytes
});

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(check(args).map_or_else(cannot_load, ExitCode::from))
}

fn check(args: Args) -> anyhow::Result<u8> {
    let program = &args.program;
    let (machine, invocation) = (program.build.machine.load()?, program.build.invocation(Level::O0)?);
    invocation.refuse_link_reports()?;
    let mut options = invocation.options;
    // Faults name variables, and types say which bytes are pointers. The fuzzer's cases say for themselves.
    options.debug |= !args.bare;
    let levels = if invocation.has_level { vec![options.level] } else { LEVELS.into() };
    let words = program.files[0].file_stem().into_iter().chain(program.arguments.iter().map(|word| &**word));
    let mut subject = Subject {
        levels,
        arguments: words.map(|word| word.as_encoded_bytes().to_vec()).collect(),
        input: &INPUT,
        folders: program.dir.clone(),
        stimulus: program.stimulus.read()?,
        bare: args.bare,
        only_fast: args.only_fast,
        blames_promises: !args.no_promises,
        blames_timing: !args.ignore_timing,
        translation: args.translate,
        limit: args.max_operations.unwrap_or(u64::MAX),
        ..Subject::new(&machine, invocation.inputs, options)
    };
    subject.options.keep_globals = !args.no_globals;
    let comparison = compare(&subject)?;
    print_report(&comparison.warnings);
    let mut out = std::io::stdout();
    summarise(&mut out, &subject, &comparison)?;
    Ok(match &comparison.verdict {
        Verdict::Agreement => 0,
        Verdict::ProgramFault(fault) => {
            writeln!(out, "The program is at fault: {fault}")?;
            PROGRAM_FAULT
        }
        Verdict::Mismatch(mismatch) => {
            writeln!(out, "Mismatch at -{:?}: {}", mismatch.level, mismatch.symptom)?;
            match locate(&subject, mismatch) {
                Ok(culprit) => writeln!(out, "The cause is in {culprit}")?,
                Err(report) => print_report(&report),
            }
            MISMATCH
        }
    })
}

fn summarise(out: &mut impl Write, subject: &Subject<'_>, comparison: &Comparison) -> std::io::Result<()> {
    if comparison.against_assembly {
        writeln!(out, "The program has assembly in it, so the reference is its -O0 build and not the interpreter.")?;
    }
    if !comparison.cycles.is_empty() || !comparison.undecided.is_empty() {
        writeln!(out, "The reference run {}.", comparison.end)?;
    }
    for (level, cycles) in &comparison.cycles {
        writeln!(out, "-{level:?} agrees, in {cycles} cycles")?;
    }
    for (level, how) in &comparison.undecided {
        writeln!(out, "-{level:?} cannot be judged, since timing may be why {how}")?;
    }
    let engines = if subject.only_fast { "the fast engine" } else { "both engines" };
    if comparison.is_timed && matches!(comparison.verdict, Verdict::Agreement) {
        writeln!(out, "Timing bears on this program and differs between builds, so its variables cannot be compared.")?;
        if comparison.undecided.is_empty() {
            let machine = &subject.machine.name;
            writeln!(out, "No difference in output, exit status or what devices send, on {engines} of {machine}.")?;
        }
        if !subject.only_fast {
            writeln!(out, "In each build the two engines agree on everything, to the cycle.")?;
        }
    } else if let Verdict::Agreement = comparison.verdict {
        let (count, machine) = (comparison.variables, &subject.machine.name);
        let plural = if count == 1 { "" } else { "s" };
        writeln!(out, "No difference in output, exit status or {count} variable{plural}, on {engines} of {machine}.")?;
    }
    Ok(())
}
