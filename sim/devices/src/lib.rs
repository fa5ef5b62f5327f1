//! Memory-mapped devices, their interrupt lines and their files. `docs/devices.md` is what programs see.
//!
//! Nothing here ticks. A [`Device`] works out its registers from the cycle at which they are accessed, and says ahead
//! of time when its line will rise, so that a simulator can run up to that cycle without looking. [`Devices`] is all
//! the devices of one run, made from a machine and a [`Stimulus`].
//!
//! This device counts down from whatever is stored in it, and raises its line at zero:
//!
//! ```
//! use zsim_devices::{Device, Devices, Offset, Placement, Stimulus};
//! use zsim_isa::Machine;
//!
//! #[derive(Clone, Default)]
//! struct Watchdog {
//!     deadline: Option<u64>,
//! }
//!
//! impl Device for Watchdog {
//!     fn value(&self, _offset: Offset, cycle: u64) -> u32 {
//!         self.deadline.map_or(0, |deadline| deadline.saturating_sub(cycle) as u32)
//!     }
//!
//!     fn store(&mut self, _offset: Offset, value: u32, cycle: u64) -> Option<u32> {
//!         self.deadline = Some(cycle + u64::from(value));
//!         None
//!     }
//!
//!     fn rises_at(&self) -> Option<u64> {
//!         self.deadline
//!     }
//! }
//!
//! # fn main() -> zsim_diag::Result<()> {
//! let machine = Machine::load("z32", &["interrupts.lines=1".into()])?;
//! let mut devices = Devices::new(&machine, &Stimulus::default())?;
//! let placement = Placement { name: "watchdog".into(), origin: 0x100, line: Some(0), wait_states: 0 };
//! devices.add(&machine, placement, Watchdog::default())?;
//! assert_eq!(devices.peek(0x100, 0), Some(0));
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod bus;
mod device;
mod formats;
mod kinds;
mod lines;
mod outputs;
mod recording;
mod stimulus;

pub use bus::{Access, DeviceRegister, DeviceState, Devices, Placement};
pub use device::{Complaint, Device, Offset};
pub use lines::RaisedLine;
pub use outputs::OutputFiles;
pub use recording::Sent;
pub use stimulus::{InputFile, Request, Stimulus, describe_missing_input};

/// The cycle of something that does not happen.
pub const NEVER: u64 = u64::MAX;
