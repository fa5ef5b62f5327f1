//! Builds one program for one machine, runs it, and checks it.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use zsim_asm::{Executable, parcel_at};
use zsim_devices::Devices;
use zsim_diag::{Report, Severity};
use zsim_difftest::{StandardInput, Subject, Verdict, compare};
use zsim_driver::{Compiler, Input, Options};
use zsim_files::FileRead;
use zsim_host::Host;
use zsim_ir::Inlining;
use zsim_isa::Machine;
use zsim_profile::{Cost, Detail, Profile, Profiler};
use zsim_sim::{Engine, Simulator, Stop, Until};

use crate::{Check, Measurement, Program, Status, Sweep};

/// The reference run is unoptimised, and may take this many operations for each cycle of the measured run.
const REFERENCE_OPERATIONS_PER_CYCLE: u64 = 100;
const PARCEL_BYTES: u64 = 2;

pub(crate) struct Failure {
    pub status: Status,
    pub reason: String,
}

impl Failure {
    /// A report's first error, with its place if that is in a file.
    pub(crate) fn of(status: Status, report: &Report) -> Failure {
        let error = report.messages.iter().find(|message| message.severity == Severity::Error);
        let reason = error.map(|error| match error.position.as_ref().filter(|position| position.path != "--set") {
            Some(position) => format!("{position}: {}", error.text),
            None => error.text.clone(),
        });
        Failure::new(status, reason.unwrap_or_default())
    }

    fn new(status: Status, reason: impl AsRef<str>) -> Failure {
        Failure { status, reason: reason.as_ref().split_whitespace().collect::<Vec<_>>().join(" ") }
    }
}

impl From<Report> for Failure {
    fn from(report: Report) -> Failure {
        Failure::of(Status::Failed, &report)
    }
}

/// A program that is ready to be measured.
pub(crate) struct Built {
    inputs: Vec<Input>,
    elf: Vec<u8>,
}

/// A bug that one odd machine brings out must not end the sweep.
fn surviving_crashes<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::new(Status::Mismatch, "zsim crashed")))
}

impl Sweep {
    /// Gives the files that the build read too, whether or not it succeeded.
    pub(crate) fn build(&self, program: &Program, machine: &Machine) -> (Result<Built, Failure>, Vec<FileRead>) {
        let options = Options { verify_library: self.check != Check::None, ..self.options.clone() };
        let compiler = Compiler::new(machine, &options);
        let built = surviving_crashes(|| {
            let inputs = self.inputs(program, &compiler)?;
            Ok(Built { elf: compiler.executable(&inputs)?, inputs })
        });
        (built, compiler.take_dependencies().files)
    }

    pub(crate) fn measure(&self, program: &Program, machine: &Machine, built: Built) -> Result<Measurement, Failure> {
        surviving_crashes(|| {
            let name = program.inputs[0].path.file_stem().unwrap_or_default().as_encoded_bytes().to_vec();
            let arguments = [&[name], &self.arguments[..]].concat();
            let (measurement, cycles) = self.time(built.elf, &arguments)?;
            if self.check != Check::None {
                self.check(machine, built.inputs, arguments, cycles)?;
            }
            Ok(measurement)
        })
    }

    /// The program's files. If a function is measured they become IR, in which it is marked as never inlined.
    fn inputs(&self, program: &Program, compiler: &Compiler) -> Result<Vec<Input>, Report> {
        let Some(name) = &self.function else { return Ok(program.inputs.clone()) };
        let (sources, mut inputs): (Vec<Input>, Vec<Input>) = program.inputs.iter().cloned().partition(Input::has_ir);
        for (mut module, source) in compiler.modules(&sources)?.into_iter().zip(sources) {
            match module.find(name).and_then(|symbol| module.functions[symbol].as_mut()) {
                Some(function) => {
                    function.inlining = Inlining::Never;
                    inputs.push(Input::memory(source.name() + ".zir", zsim_ir::text::print(&module).into_bytes()));
                }
                None => inputs.push(source),
            }
        }
        Ok(inputs)
    }

    /// What is measured, and the cycles of the whole run.
    fn time(&self, elf: Vec<u8>, arguments: &[Vec<u8>]) -> Result<(Measurement, u64), Failure> {
        let failed = |error: &dyn std::fmt::Display| Failure::new(Status::Failed, error.to_string());
        let executable = std::sync::Arc::new(Executable::load(elf).map_err(|error| failed(&error))?);
        let mut profiler = self.function.as_ref().map(|name| (name, Profiler::new(&executable)));
        let host = Host::capturing(arguments.to_vec(), self.input.clone());
        let devices = Devices::new(&executable.machine, &self.stimulus)?;
        let mut simulator = Simulator::new(executable, host, Engine::FAST).map_err(|error| failed(&error))?;
        *simulator.devices_mut() = devices;
        simulator.limit_sleep(self.max_cycles);
        let until = Until::Cycle(self.max_cycles);
        let stop = match &mut profiler {
            Some((_, profiler)) => profiler.run(&mut simulator, until),
            None => simulator.run(until),
        };
        match stop {
            Stop::Exited(status) if status == self.exit_status => {}
            Stop::Exited(status) => {
                return Err(failed(&format_args!(
                    "it exits with status {status}, not the {} of --exit-status",
                    self.exit_status
                )));
            }
            Stop::Fault(fault) => {
                let function = simulator.executable().function_at(fault.pc).map(|it| format!(" in {}", it.name));
                return Err(failed(&format_args!("{}{}", fault.cause, function.unwrap_or_default())));
            }
            _ => return Err(Failure::new(Status::Limit, format!("it takes more than {} cycles", self.max_cycles))),
        }
        if let Some(complaint) = simulator.devices().complaints(simulator.cycles()).iter().find(|it| it.fails_run) {
            return Err(failed(&complaint.text.lines().next().unwrap_or_default()));
        }
        let measurement = match profiler {
            Some((name, profiler)) => {
                measure_function(&profiler.finish(&mut simulator, "", Detail::Counts), name, simulator.executable())?
            }
            None => {
                let parcels = simulator.executable().code.len() as u64 - 1;
                Measurement { cost: Cost(simulator.stats()), code_bytes: parcels * PARCEL_BYTES }
            }
        };
        Ok((measurement, simulator.cycles()))
    }

    fn check(
        &self,
        machine: &Machine,
        inputs: Vec<Input>,
        arguments: Vec<Vec<u8>>,
        cycles: u64,
    ) -> Result<(), Failure> {
        let input = StandardInput::from(self.input.clone());
        let subject = Subject {
            // Keeping variables in order to compare them would check other code than what was measured.
            options: self.options.clone(),
            levels: vec![self.options.level],
            arguments,
            input: &input,
            stimulus: self.stimulus.clone(),
            only_fast: self.check == Check::FastEngine,
            limit: self.max_cycles.max(cycles.saturating_mul(REFERENCE_OPERATIONS_PER_CYCLE)),
            ..Subject::new(machine, inputs, self.options.clone())
        };
        match compare(&subject)?.verdict {
            Verdict::Agreement => Ok(()),
            Verdict::ProgramFault(fault) => Err(Failure::new(Status::Failed, fault)),
            Verdict::Mismatch(mismatch) => Err(Failure::new(Status::Mismatch, mismatch.symptom.to_string())),
        }
    }
}

/// All the calls of a function, and the size of it and of those that it was seen to call.
fn measure_function(profile: &Profile, name: &str, executable: &Executable) -> Result<Measurement, Report> {
    let cost = profile.measurable(name)?.into_iter().map(|function| function.inclusive).sum();
    let calls: BTreeSet<_> =
        profile.calls.iter().map(|it| (profile.code[it.instruction].function, it.callee)).collect();
    let mut pending: Vec<usize> =
        (0..profile.functions.len()).filter(|&it| profile.functions[it].name == name).collect();
    let mut reached = BTreeSet::new();
    while let Some(function) = pending.pop() {
        if reached.insert(function) {
            pending.extend(calls.range((function, 0)..(function + 1, 0)).map(|&(_, callee)| callee));
        }
    }
    let symbols = reached.into_iter().filter_map(|it| executable.function_at(parcel_at(profile.functions[it].address)));
    Ok(Measurement { cost, code_bytes: symbols.map(|symbol| u64::from(symbol.bytes)).sum() })
}
