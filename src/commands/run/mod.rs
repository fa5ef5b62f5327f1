//! `zsim run`: runs a program to its end and says how many cycles it took.

mod summary;
mod traces;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use traces::Traces;
use zsim_driver::Level;
use zsim_files::Output;
use zsim_sim::{Engine, Simulator, Stop, Translation};

use crate::devices::{DeviceOutputArgs, DeviceOutputs};
use crate::load::{ProgramArgs, cannot_load};
use crate::outputs::{claim_if_given, refuse_source};

/// Run a program and count its cycles
#[derive(clap::Args)]
#[command(after_help = "\
Sources are built with -O2 -g. The exit status is the program's own, or else: 139 memory fault,
136 division by zero, 132 bad instruction, 134 abort, 124 cycle limit or endless wait, 125 cannot load,
1 missed frames.

Examples:
  zsim run hello.c
  zsim run --stats filter.elf -- 100
  zsim run filter.elf --set latency.load=3
  zsim run --machine mcu.toml filter.c --in audio=in.wav --out audio=out.wav")]
pub struct Args {
    /// Leave out the line with the cycle count
    #[arg(short, long)]
    quiet: bool,
    /// Show the cycles lost to each kind of stall
    #[arg(long)]
    stats: bool,
    /// Write the counts to a file, as JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    stats_json: Option<PathBuf>,
    /// Both engines give the same results
    #[arg(long, value_enum, default_value_t = EngineName::Fast)]
    engine: EngineName,
    /// When the fast engine translates code for the host
    #[arg(long, value_enum, value_name = "WHEN", default_value_t = When::Hot)]
    translate: When,
    /// Write a line for each instruction to a file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    trace: Option<PathBuf>,
    /// Write a pipeline trace for the Konata viewer to a file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kanata: Option<PathBuf>,
    /// Stop before the first instruction that would start at cycle N or later
    #[arg(long, value_name = "N")]
    max_cycles: Option<u64>,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    devices: DeviceOutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    /// Interprets cold code and translates hot code
    Fast,
    /// Ticks one cycle at a time
    Pipeline,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum When {
    Hot,
    Always,
    Never,
}

impl Args {
    fn engine(&self) -> Engine {
        match (self.engine, self.translate) {
            (EngineName::Pipeline, _) => Engine::Pipeline,
            (EngineName::Fast, When::Hot) => Engine::Fast(Translation::Background),
            (EngineName::Fast, When::Always) => Engine::Fast(Translation::Forced),
            (EngineName::Fast, When::Never) => Engine::Fast(Translation::Off),
        }
    }

    fn load(&self) -> anyhow::Result<(Outputs, DeviceOutputs, Simulator, Option<Level>)> {
        self.program.note_files();
        let trace = |path: &PathBuf| refuse_source(Output::streamed(path)?);
        let outputs = Outputs {
            stats_json: claim_if_given(&self.stats_json)?,
            trace: self.trace.as_ref().map(trace).transpose()?,
            kanata: self.kanata.as_ref().map(trace).transpose()?,
        };
        let (mut simulator, level) = self.program.simulator(Level::O2, self.engine())?;
        Ok((outputs, self.devices.connect_to(&mut simulator)?, simulator, level))
    }
}

struct Outputs {
    stats_json: Option<Output>,
    trace: Option<Output>,
    kanata: Option<Output>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (outputs, mut device_outputs, mut simulator, level) = match args.load() {
        Ok(loaded) => loaded,
        Err(error) => return Ok(cannot_load(error)),
    };
    let mut traces = Traces::start(outputs.trace, outputs.kanata)?;
    let stop = crate::stretches::to_end(
        &mut simulator,
        &mut device_outputs,
        args.max_cycles,
        args.quiet,
        |simulator, end| Ok(traces.run(simulator, end)?),
    )?;

    // A trace that cannot be put in place does not lose the counts.
    let traced = traces.finish();
    let cycles = simulator.cycles();
    let written = device_outputs.finish(simulator.devices_mut(), cycles);
    let status = crate::ending::report(&mut simulator, &stop);
    if stop != Stop::OutputClosed {
        summary::report(&mut simulator, level, &args, outputs.stats_json)?;
    }
    traced?;
    written?;
    Ok(ExitCode::from(status))
}
