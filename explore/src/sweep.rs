//! What to run: the machines, the programs, and how each run is made and checked.

use zsim_devices::Stimulus;
use zsim_diag::Result;
use zsim_driver::{Input, Options};

use crate::Space;
use crate::axis::MACHINE;

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub inputs: Vec<Input>,
}

/// How a run is held against the IR interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    BothEngines,
    FastEngine,
    None,
}

pub struct Sweep {
    pub space: Space,
    pub programs: Vec<Program>,
    pub options: Options,
    /// The flags that gave `options`, which stand for them in fingerprints.
    pub flags: Vec<String>,
    /// Those after the program's name.
    pub arguments: Vec<Vec<u8>>,
    /// Standard input.
    pub input: Vec<u8>,
    /// What the devices are given.
    pub stimulus: Stimulus,
    /// The function to measure, in place of the whole run.
    pub function: Option<String>,
    pub max_cycles: u64,
    /// What counts as success.
    pub exit_status: u8,
    pub check: Check,
}

impl Sweep {
    /// What all the rows share, in words.
    pub(crate) fn conditions(&self) -> Result<String> {
        let is_varied = self.space.settings(0).0.iter().any(|(key, _)| key == MACHINE);
        let mut parts = if is_varied { Vec::new() } else { vec![self.space.first_machine()?.name] };
        parts.extend(self.space.fixed().iter().cloned());
        parts.push(format!("-{:?}", self.options.level));
        parts.extend(self.function.iter().map(|function| format!("the function {function}")));
        parts.extend((self.check == Check::None).then(|| "unchecked".to_owned()));
        Ok(parts.join(", "))
    }
}
