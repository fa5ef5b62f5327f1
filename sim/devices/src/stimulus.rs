//! All that comes to the devices from outside, and the making of a machine's devices from it.

use std::path::PathBuf;
use std::sync::Arc;

use zsim_diag::{Result, bail, ensure};
use zsim_isa::{DeviceKind, Machine};

use crate::Device;
use crate::formats::{vcd, wav};
use crate::kinds::{Gpio, Samples, Timer, Uart};

/// The inputs of a run. It does not depend on the machine, so one serves a whole sweep.
#[derive(Clone, Debug, Default, Hash)]
pub struct Stimulus {
    /// At most one for each device.
    pub files: Vec<InputFile>,
    /// In any order.
    pub requests: Vec<Request>,
}

/// A device's input: WAV for `samples`, bytes for `uart` and VCD for `gpio`.
#[derive(Clone, Debug, Hash)]
pub struct InputFile {
    /// The device's name.
    pub device: String,
    /// What messages call the file.
    pub path: PathBuf,
    /// Its contents.
    pub bytes: Arc<[u8]>,
}

/// An interrupt that is raised by hand. Its line rises at the cycle, and falls when its handler is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Request {
    /// When the line rises.
    pub cycle: u64,
    /// Which line.
    pub line: u32,
}

impl Request {
    /// Beyond this, a count of cycles might overflow.
    pub const LATEST_CYCLE: u64 = 1 << 62;
}

/// Says that a device has been read and has no input, and how to give it one.
pub fn describe_missing_input(device: &str) -> String {
    format!("the device `{device}` has no input; give it one with --in {device}=FILE")
}

/// A device, and the sample rate of its input if it has one.
pub(crate) type Built = (Box<dyn Device>, Option<usize>);

impl Stimulus {
    /// Refuses an input or a request that the machine has no place for.
    pub(crate) fn check(&self, machine: &Machine) -> Result<()> {
        for (index, file) in self.files.iter().enumerate() {
            let name = &file.device;
            ensure!(
                !matches!(find_device(machine, name)?.kind, DeviceKind::Timer),
                "the timer `{name}` takes no input"
            );
            ensure!(
                self.files[..index].iter().all(|other| other.device != *name),
                "the device `{name}` has two inputs"
            );
        }
        self.requests.iter().try_for_each(|request| check_line(machine, request.line))
    }

    pub(crate) fn build(&self, device: &zsim_isa::Device, word_bits: u32) -> Result<Built> {
        let file = self.files.iter().find(|file| file.device == device.name);
        let bytes = file.map(|file| &file.bytes);
        let name_file = |report: zsim_diag::Report| match file {
            Some(file) => {
                report.within(&format!("cannot read '{}' for the device `{}`", file.path.display(), device.name))
            }
            None => report,
        };
        Ok(match device.kind {
            DeviceKind::Timer => (Box::new(Timer::new(word_bits)), None),
            DeviceKind::Uart { cycles_per_byte, console } => {
                let bytes = if console { bytes.cloned() } else { Some(bytes.cloned().unwrap_or_default()) };
                (Box::new(Uart::new(cycles_per_byte, bytes)), None)
            }
            DeviceKind::Samples { period, bits, channels } => {
                let shape = wav::Shape { bits, channels: channels as usize };
                let sound = bytes.map(|bytes| wav::read(bytes, shape)).transpose().map_err(name_file)?;
                let rate = sound.as_ref().map(|sound| sound.rate);
                (Box::new(Samples::new(period, bits, channels, sound.map(|sound| sound.samples.into()))), rate)
            }
            DeviceKind::Gpio => {
                let changes = bytes.map(|bytes| vcd::read(bytes, &device.name, word_bits));
                (Box::new(Gpio::new(changes.transpose().map_err(name_file)?.unwrap_or_default().into())), None)
            }
        })
    }
}

pub(crate) fn find_device<'m>(machine: &'m Machine, name: &str) -> Result<&'m zsim_isa::Device> {
    if let Some(device) = machine.devices.iter().find(|device| device.name == name) {
        return Ok(device);
    }
    let names: Vec<String> = machine.devices.iter().map(|device| format!("`{}`", device.name)).collect();
    let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    bail!("{} has no device `{name}`; it has {has}", machine.name)
}

pub(crate) fn check_line(machine: &Machine, line: u32) -> Result<()> {
    let Some(interrupts) = &machine.interrupts else {
        bail!("there is no line {line}: {} has no [interrupts] table", machine.name);
    };
    ensure!(
        line < interrupts.lines,
        "there is no line {line}: {} has lines 0 to {}",
        machine.name,
        interrupts.lines - 1
    );
    Ok(())
}
