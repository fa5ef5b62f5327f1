//! The options that connect a machine's devices to files, and what the devices have to say at the end of a run.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use clap::ValueHint;
use zsim_asm::code_address;
use zsim_devices::{Devices, InputFile, OutputFiles, Request, Stimulus, describe_missing_input};
use zsim_diag::Report;
use zsim_files::Output;
use zsim_isa::Machine;
use zsim_sim::Simulator;

use crate::outputs::{print_report, print_warning, refuse_source};

/// The exit status of a run that would have succeeded, but for a device's complaint.
const DEVICE_FAILURE: u8 = 1;

/// What goes into the devices.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Devices", about = None, long_about = None)]
pub struct StimulusArgs {
    /// Give a device its input: WAV for samples, bytes for a uart, VCD for gpio
    #[arg(long = "in", value_name = "NAME=FILE", value_parser = connection)]
    device_inputs: Vec<Connection>,
    /// Raise an interrupt line at a cycle. It stays up until its handler is entered
    #[arg(long = "irq", value_name = "LINE@CYCLE", value_parser = request)]
    requests: Vec<Request>,
}

/// What comes out of them.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Devices", about = None, long_about = None)]
pub struct DeviceOutputArgs {
    /// Write what a device sends to a file, in the same formats
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = connection)]
    device_outputs: Vec<Connection>,
    /// Write a line for each load or store of a device's register to a file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    trace_devices: Option<PathBuf>,
}

#[derive(Clone, Debug)]
struct Connection {
    device: String,
    path: PathBuf,
}

fn connection(text: &str) -> Result<Connection, &'static str> {
    match text.split_once('=') {
        Some((device, path)) if !device.is_empty() && !path.is_empty() => {
            Ok(Connection { device: device.to_owned(), path: path.into() })
        }
        _ => Err("expected a device's name and a file, as in audio=voice.wav"),
    }
}

fn request(text: &str) -> Result<Request, &'static str> {
    let numbers = text.split_once('@').map(|(line, cycle)| (line.parse(), cycle.parse::<u64>()));
    match numbers {
        Some((Ok(line), Ok(cycle))) if cycle <= Request::LATEST_CYCLE => Ok(Request { line, cycle }),
        _ => Err("expected a line's number and a cycle, as in 0@1500"),
    }
}

impl StimulusArgs {
    /// Reads the input files. `-` is standard input.
    pub fn read(&self) -> anyhow::Result<Stimulus> {
        let mut files = Vec::new();
        for Connection { device, path } in &self.device_inputs {
            let source = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
            let bytes = zsim_files::read_at_most(source, zsim_files::MAX_FILE_BYTES)
                .with_context(|| format!("cannot read '{}' for the device `{device}`", path.display()))?;
            files.push(InputFile { device: device.clone(), path: path.clone(), bytes: bytes.into() });
        }
        Ok(Stimulus { files, requests: self.requests.clone() })
    }
}

impl DeviceOutputArgs {
    /// As [`DeviceOutputArgs::connect`], for a simulator's devices.
    pub fn connect_to(&self, simulator: &mut Simulator) -> anyhow::Result<DeviceOutputs> {
        let executable = Arc::clone(simulator.executable());
        // Otherwise the run would go on for ever, or end with an empty file.
        for device in simulator.devices().unconnected() {
            let has_output = self.device_outputs.iter().any(|output| output.device == device.name);
            if has_output && device.line.is_some_and(|line| simulator.handler(line).is_some()) {
                bail!(describe_missing_input(&device.name));
            }
        }
        self.connect(&executable.machine, simulator.devices_mut())
    }

    /// Claims the output files, and has the devices record what goes into them.
    pub fn connect(&self, machine: &Machine, devices: &mut Devices) -> anyhow::Result<DeviceOutputs> {
        let claim = |path: &Path| refuse_source(Output::streamed(path)?);
        let mut files = OutputFiles::default();
        for Connection { device, path } in &self.device_outputs {
            files.connect(machine, devices, device, claim(path)?)?;
        }
        let trace = self.trace_devices.as_deref().map(claim).transpose()?;
        if trace.is_some() {
            devices.record_accesses();
        }
        Ok(DeviceOutputs { files, trace })
    }
}

/// The files that a run's devices are writing.
pub struct DeviceOutputs {
    files: OutputFiles,
    trace: Option<Output>,
}

impl DeviceOutputs {
    /// Writes what has happened so far, and tells whether every output still has a reader.
    pub fn pass_on(&mut self, devices: &mut Devices) -> anyhow::Result<bool> {
        let is_read = self.files.pass_on(devices)?;
        let Some(trace) = &mut self.trace else { return Ok(is_read) };
        match write_accesses(trace, devices) {
            Ok(()) => Ok(is_read),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
            Err(error) => Err(trace.failure(&error).into()),
        }
    }

    /// Puts the files in place, for a run that ends at a cycle.
    pub fn finish(mut self, devices: &mut Devices, cycle: u64) -> anyhow::Result<()> {
        let passed = self.pass_on(devices);
        let files = self.files.finish(devices, cycle);
        passed?;
        self.trace.map(Output::finish).transpose()?;
        Ok(files?)
    }
}

fn write_accesses(trace: &mut Output, devices: &mut Devices) -> std::io::Result<()> {
    for access in devices.take_accesses() {
        let verb = if access.is_store { "store" } else { "load" };
        let register = format!("{}+{}", devices.placement(access.register).name, access.register.offset.bytes());
        // The IR interpreter's accesses come from no address.
        let address = if access.pc == 0 { "-".to_owned() } else { format!("{:08x}", code_address(access.pc)) };
        writeln!(trace, "{:>10}  {address}  {verb:<5}  {register:<16} {:#x}", access.cycle, access.value)?;
    }
    Ok(())
}

/// Prints what the devices complain of, such as missed frames, and gives the exit status in view of that.
pub fn report_complaints(devices: &Devices, cycle: u64, mut status: u8) -> u8 {
    for complaint in devices.complaints(cycle) {
        if !complaint.fails_run {
            print_warning(complaint.text);
            continue;
        }
        print_report(&Report::error(complaint.text));
        if status == 0 {
            status = DEVICE_FAILURE;
        }
    }
    status
}
