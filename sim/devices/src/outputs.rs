//! The files that devices write.

use std::io::{self, ErrorKind, Write};

use zsim_diag::{Report, Result, bail, ensure};
use zsim_files::Output;
use zsim_isa::{DeviceKind, Machine};

use crate::formats::{vcd, wav};
use crate::stimulus::find_device;
use crate::{Devices, Sent};

/// The rate that a WAV file claims if its device has no input to take one from.
const DEFAULT_SAMPLE_RATE: usize = 48_000;

/// The output files of one run. If this is dropped before [`OutputFiles::finish`], no file is replaced.
#[derive(Default)]
pub struct OutputFiles {
    files: Vec<OutputFile>,
}

struct OutputFile {
    device: String,
    output: Output,
    format: Format,
}

enum Format {
    Bytes,
    Vcd {
        word_bits: u32,
    },
    /// The header holds the length, so the samples are kept until the end.
    Wav(wav::Sound, wav::Shape),
}

impl OutputFiles {
    /// Has what a machine's device sends written to a file.
    pub fn connect(&mut self, machine: &Machine, devices: &mut Devices, name: &str, mut output: Output) -> Result<()> {
        ensure!(self.files.iter().all(|file| file.device != name), "the device `{name}` has two outputs");
        let format = match find_device(machine, name)?.kind {
            DeviceKind::Timer => bail!("the timer `{name}` has no output"),
            DeviceKind::Uart { .. } => Format::Bytes,
            DeviceKind::Samples { bits, channels, .. } => {
                let rate = devices.sample_rate(name).unwrap_or(DEFAULT_SAMPLE_RATE);
                Format::Wav(wav::Sound { rate, samples: Vec::new() }, wav::Shape { bits, channels: channels as usize })
            }
            DeviceKind::Gpio => {
                let word_bits = machine.model.word_bits;
                vcd::write_header(&mut output, name, word_bits).map_err(|error| output.failure(&error))?;
                Format::Vcd { word_bits }
            }
        };
        devices.record_output(name);
        self.files.push(OutputFile { device: name.to_owned(), output, format });
        Ok(())
    }

    /// Writes what has been sent so far, so that it does not pile up in memory. It tells whether every output still
    /// has a reader.
    pub fn pass_on(&mut self, devices: &mut Devices) -> Result<bool> {
        let mut is_read = true;
        for file in &mut self.files {
            is_read &= file.pass_on(devices)?;
        }
        Ok(is_read)
    }

    /// Puts the files in place, for a run that ends at a cycle. One that fails does not lose the others.
    pub fn finish(self, devices: &mut Devices, cycle: u64) -> Result<()> {
        let mut errors = Report::default();
        for file in self.files {
            if let Err(error) = file.finish(devices, cycle) {
                errors.append(error);
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

impl OutputFile {
    fn pass_on(&mut self, devices: &mut Devices) -> Result<bool> {
        match self.write(devices.take_output(&self.device)) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
            Err(error) => Err(self.output.failure(&error)),
        }
    }

    fn write(&mut self, sent: Vec<Sent>) -> io::Result<()> {
        if sent.is_empty() {
            return Ok(());
        }
        match &mut self.format {
            Format::Bytes => self.output.write_all(&sent.iter().map(|it| it.value as u8).collect::<Vec<_>>())?,
            Format::Vcd { word_bits } => {
                for change in sent {
                    vcd::write_change(&mut self.output, change, *word_bits)?;
                }
            }
            Format::Wav(sound, _) => {
                sound.samples.extend(sent.iter().map(|it| it.value as i32));
                return Ok(());
            }
        }
        self.output.flush()
    }

    fn finish(mut self, devices: &mut Devices, cycle: u64) -> Result<()> {
        self.pass_on(devices)?;
        let mut rest = Vec::new();
        match &self.format {
            Format::Bytes => {}
            Format::Vcd { .. } => vcd::write_end(&mut rest, cycle).map_err(|error| self.output.failure(&error))?,
            Format::Wav(sound, shape) => {
                let context = format!("cannot write '{}'", self.output.path().display());
                rest = wav::write(sound, *shape).map_err(|report| report.within(&context))?;
            }
        }
        self.output.save(&rest)
    }
}
