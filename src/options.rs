//! The options that choose a machine.

use std::path::Path;

use clap::ValueHint;
use zsim_diag::Report;
use zsim_isa::{Machine, PRESETS};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Machine", about = None, long_about = None)]
pub struct MachineArgs {
    /// z32 (the default), z24, z16, zv, zdsp, or a machine file
    #[arg(long, value_name = "PRESET|FILE", value_hint = ValueHint::FilePath)]
    pub machine: Option<String>,
    /// Change one key of the machine, as in latency.load=3
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl MachineArgs {
    pub fn load(&self) -> Result<Machine, Report> {
        Machine::load(self.machine.as_deref().unwrap_or(PRESETS[0]), &self.set)
    }

    /// The machine file, unless the machine is a preset.
    pub fn file(&self) -> Option<&Path> {
        self.machine.as_deref().filter(|name| !PRESETS.contains(name)).map(Path::new)
    }
}
