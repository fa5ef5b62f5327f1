//! The kinds of device that a machine file can name.

mod gpio;
mod samples;
mod timer;
mod uart;

pub(crate) use gpio::{Gpio, PinChange};
pub(crate) use samples::Samples;
pub(crate) use timer::Timer;
pub(crate) use uart::Uart;
