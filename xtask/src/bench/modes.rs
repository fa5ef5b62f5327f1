//! The ways to simulate a program, other than a plain run on `z32`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::workspace::repository;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mode {
    Plain,
    /// With --stats
    Stats,
    /// With --max-cycles
    Limit,
    /// Under zsim profile
    Profile,
    /// Under zsim debug, to a breakpoint at `exit`
    Debug,
    /// On z32 with three memory regions that differ in wait states
    Regions,
    /// On z32 with seven more instructions
    Instructions,
    /// On z32 with other latencies
    Latencies,
    Zv,
    Z24,
    Z16,
    /// With no translation
    Interpreter,
    /// On the pipeline engine
    Pipeline,
}

const LATENCIES: &str =
    "--set latency.alu=2 --set latency.load=4 --set latency.multiply=5 --set penalty.taken_branch=1";

impl Mode {
    pub fn build_flags(self) -> Vec<OsString> {
        let words = |text: &str| text.split_whitespace().map(OsString::from).collect();
        match self {
            Mode::Regions => vec!["--machine".into(), repository("xtask/data/regions.toml").into()],
            Mode::Instructions => vec!["--machine".into(), repository("xtask/data/instructions.toml").into()],
            Mode::Latencies => words(LATENCIES),
            Mode::Zv => words("--machine zv"),
            Mode::Z24 => words("--machine z24"),
            Mode::Z16 => words("--machine z16"),
            Mode::Profile | Mode::Debug => words("-g"),
            _ => Vec::new(),
        }
    }

    pub fn command(self, zsim: &Path, executable: &Path, rounds: u32) -> Command {
        let words: &[&str] = match self {
            Mode::Stats => &["run", "--stats"],
            Mode::Limit => &["run", "--max-cycles", "1000000000000"],
            Mode::Profile => &["profile"],
            Mode::Debug => &["debug", "--batch", "-ex", "break exit", "-ex", "run"],
            Mode::Interpreter => &["run", "--translate", "never"],
            Mode::Pipeline => &["run", "--engine", "pipeline"],
            _ => &["run"],
        };
        let mut command = Command::new(zsim);
        command.args(words).arg(executable).args(["--", &rounds.to_string()]);
        command
    }

    /// The mode whose time sets the number of rounds.
    pub fn pace(self) -> Mode {
        if matches!(self, Mode::Interpreter | Mode::Pipeline) { self } else { Mode::Plain }
    }

    /// The count that its rate is of.
    pub fn unit(self) -> &'static str {
        if self == Mode::Pipeline { "cycles" } else { "instructions" }
    }

    /// Whether its machine has 64 KiB of memory, which is too little for the libraries.
    pub fn is_narrow(self) -> bool {
        matches!(self, Mode::Z24 | Mode::Z16)
    }

    /// The programs multiply their rounds by small numbers, in an `int`.
    pub fn most_rounds(self) -> u32 {
        if self == Mode::Z16 { 5000 } else { u32::MAX }
    }
}
