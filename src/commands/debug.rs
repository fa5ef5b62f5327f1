//! `zsim debug`: the debugger.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::ValueHint;
use etcetera::BaseStrategy;
use zsim_debug::{Program, Session};
use zsim_prompt::{Conversation, Prompt};
use zsim_sim::Simulator;

use crate::devices::{DeviceOutputArgs, DeviceOutputs};
use crate::load::{ProgramArgs, cannot_load};

/// Debug a program, forwards and backwards
#[derive(clap::Args)]
#[command(after_help = "\
Sources are built with -O0 -g. The commands follow gdb's; type 'help' at the prompt.

Examples:
  zsim debug filter.c
  zsim debug filter.elf -ex 'break filter' -ex run -- 100
  zsim debug crash.c --batch -ex run -ex backtrace")]
pub struct Args {
    /// Run a command first. It may be written -ex, and given many times
    #[arg(long = "ex", value_name = "COMMAND", allow_hyphen_values = true)]
    commands: Vec<String>,
    /// Run the commands in a file, before any -ex
    #[arg(short = 'x', long = "command", value_name = "FILE", value_hint = ValueHint::FilePath)]
    scripts: Vec<String>,
    /// Leave after those, with status 1 if any failed
    #[arg(long)]
    batch: bool,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    devices: DeviceOutputArgs,
}

impl Args {
    fn load(&self) -> anyhow::Result<(DeviceOutputs, Simulator)> {
        let mut simulator = self.program.simulator_with_variables()?;
        // A pipe cannot feed both the debugger and the program.
        if !self.batch && !std::io::stdin().is_terminal() {
            simulator.host().set_input(Vec::new());
        }
        Ok((self.devices.connect_to(&mut simulator)?, simulator))
    }
}

fn history_file() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    let folder = base.state_dir().unwrap_or_else(|| base.data_dir()).join("zsim");
    std::fs::create_dir_all(&folder).ok().map(|()| folder.join("debug-history"))
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (device_outputs, mut simulator) = match args.load() {
        Ok(loaded) => loaded,
        Err(error) => return Ok(cannot_load(error)),
    };
    let (interrupt, executable) = (crate::ending::interrupt_on_ctrl_c()?, Arc::clone(simulator.executable()));
    simulator.set_interrupt(Arc::clone(&interrupt));
    let is_interactive = !args.batch && std::io::stdin().is_terminal();
    if is_interactive {
        eprintln!("Debugging on {}. Type 'start' to stop in main, or 'help'.", executable.machine.name);
    }
    let conversation = Conversation {
        opening: args.scripts.iter().map(|path| format!("source {path}")).chain(args.commands).collect(),
        is_batch: args.batch,
        history: is_interactive.then(history_file).flatten(),
        interrupt: &interrupt,
        complain: crate::outputs::print_report,
    };
    let sources = args.program.source_finder(&executable);
    let session = Session::new(Program::with_sources(executable, sources), simulator);
    let (succeeded, mut prompt) = zsim_prompt::converse(Prompt::new(session), &conversation)?;

    // The files show the run up to the moment at which the user has left it.
    let simulator = prompt.session().simulator();
    let cycles = simulator.cycles();
    crate::devices::report_complaints(simulator.devices(), cycles, 0);
    device_outputs.finish(simulator.devices_mut(), cycles)?;
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
