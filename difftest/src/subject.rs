//! A program to test, with all that makes its runs alike.

use std::path::PathBuf;
use std::sync::OnceLock;

use zsim_devices::{Devices, Stimulus};
use zsim_diag::Report;
use zsim_driver::{Input, Language, Level, Options};
use zsim_host::Host;
use zsim_ir::interp::Checks;
use zsim_isa::Machine;
use zsim_sim::Translation;

use crate::folders::Copies;

pub const LEVELS: [Level; 5] = [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os];

/// Standard input, which is fetched once, and only if the program reads it.
pub struct StandardInput {
    fetch: fn() -> Vec<u8>,
    bytes: OnceLock<Vec<u8>>,
}

impl StandardInput {
    pub const fn new(fetch: fn() -> Vec<u8>) -> StandardInput {
        StandardInput { fetch, bytes: OnceLock::new() }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.bytes.get_or_init(self.fetch).clone()
    }
}

impl From<Vec<u8>> for StandardInput {
    fn from(bytes: Vec<u8>) -> StandardInput {
        StandardInput { fetch: Vec::new, bytes: bytes.into() }
    }
}

#[derive(Clone)]
pub struct Subject<'a> {
    pub machine: &'a Machine,
    pub inputs: Vec<Input>,
    /// The level is taken from `levels`. Globals are compared if they are kept.
    pub options: Options,
    pub levels: Vec<Level>,
    /// They begin with the program's name.
    pub arguments: Vec<Vec<u8>>,
    pub input: &'a StandardInput,
    pub folders: Vec<PathBuf>,
    /// What the devices are given.
    pub stimulus: Stimulus,
    /// `main` is called directly, with no arguments and no start-up code, and its result is the exit status.
    pub bare: bool,
    pub translation: Translation,
    /// Whether to leave the slow engine out.
    pub only_fast: bool,
    /// Whether the first reference run has the front end's marks, which take a second reading of the source.
    /// Without them, overruns of members and the like are looked for only after a difference.
    pub marks_at_once: bool,
    /// Whether a difference is put down to the program if that breaks a promise, such as strict aliasing.
    pub blames_promises: bool,
    /// Whether a difference is put down to timing if the program takes interrupts or reads devices that keep time.
    pub blames_timing: bool,
    /// The limit for the reference run: IR operations, or cycles for a program with assembly.
    pub limit: u64,
    /// A compiled run counts as endless after this many cycles for each operation of the reference run.
    pub patience: u64,
}

/// A host and devices for one run, with the copies of folders that it uses.
pub(crate) struct World {
    pub host: Host,
    pub devices: Devices,
    pub copies: Copies,
}

impl<'a> Subject<'a> {
    /// All levels, both engines and globals, with no arguments or input.
    pub fn new(machine: &'a Machine, inputs: Vec<Input>, options: Options) -> Subject<'a> {
        static NO_INPUT: StandardInput = StandardInput::new(Vec::new);
        let latencies = machine.forms.iter().map(|form| form.latency.max(form.occupancy));
        let waits = machine.regions.iter().map(|region| region.wait_states);
        let (banks, penalty) = (machine.banks, machine.penalty);
        let penalties = [banks.far_penalty, banks.switch_penalty, penalty.taken_branch, penalty.long_immediate];
        let slowest = latencies.chain(waits).chain(penalties).max().unwrap_or(0);
        Subject {
            machine,
            inputs,
            options: Options { keep_globals: true, ..options },
            levels: LEVELS.into(),
            arguments: vec![b"program".into()],
            input: &NO_INPUT,
            folders: Vec::new(),
            stimulus: Stimulus::default(),
            bare: false,
            translation: Translation::Background,
            only_fast: false,
            marks_at_once: true,
            blames_promises: true,
            blames_timing: true,
            limit: u64::MAX,
            // One operation can be a division of doubles in software on a 16-bit machine.
            patience: 2000 * u64::from(slowest.max(4)),
        }
    }

    pub(crate) fn world(&self) -> Result<World, Report> {
        let mut host = Host::capturing(self.arguments.clone(), self.input.bytes.get().cloned().unwrap_or_default());
        host.count_clock_reads();
        let copies = Copies::new(&self.folders, &mut host)?;
        let mut devices = Devices::new(self.machine, &self.stimulus)?;
        for name in self.compared_devices() {
            devices.record_output(name);
        }
        Ok(World { host, devices, copies })
    }

    /// The console's output is standard output.
    fn compared_devices(&self) -> impl Iterator<Item = &str> {
        let others = self.machine.devices.iter().filter(|&device| self.machine.console() != Some(device));
        others.map(|device| &*device.name)
    }

    /// Takes the values that each device of a world has sent. When it sent them differs between builds.
    pub(crate) fn sent_by(&self, devices: &mut Devices) -> Vec<(String, Vec<u32>)> {
        let values = |name: &str| (name.to_owned(), devices.take_output(name).iter().map(|sent| sent.value).collect());
        self.compared_devices().map(values).collect()
    }
}

/// LLVM IR may have been optimised, and so may compute overflows that it never uses.
pub fn checks_for(inputs: &[Input]) -> Checks {
    if inputs.iter().any(|input| input.language == Language::Llvm) { Checks::Deferred } else { Checks::Strict }
}
