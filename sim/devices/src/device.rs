//! What every device can do.

use std::any::Any;

/// One of a device's two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    /// The word at its origin.
    Zero,
    /// The word 4 bytes on.
    Four,
}

impl Offset {
    /// Its distance from the device's origin.
    pub fn bytes(self) -> u32 {
        match self {
            Offset::Zero => 0,
            Offset::Four => 4,
        }
    }
}

/// Something that a device has to report at the end of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    /// What went wrong.
    pub text: String,
    /// Whether it makes the run a failure.
    pub fails_run: bool,
}

/// The behaviour of a device. It must be [`Clone`], since a checkpoint keeps a copy of it.
///
/// The cycles of successive loads and stores never go down, unless a checkpoint is restored.
pub trait Device: Any + CloneDevice {
    /// What a load would give at a cycle. The debugger asks too.
    fn value(&self, offset: Offset, cycle: u64) -> u32;

    /// The side effect of a load that has been given [`Device::value`]. It is called once for each load.
    fn load(&mut self, _offset: Offset, _cycle: u64) {}

    /// A store of a zero-extended word, which ends at `cycle`. It gives the value that this sends out, if any.
    fn store(&mut self, offset: Offset, value: u32, cycle: u64) -> Option<u32>;

    /// The cycle at which its line rose, if that is up, or else at which it will rise if nothing accesses the device.
    /// Only an access can lower a line.
    fn rises_at(&self) -> Option<u64> {
        None
    }

    /// A promise that lets a simulator poll quickly: from `cycle` until the cycle that this gives, loads of a register
    /// give one value and have no side effect, unless another access comes between.
    fn steady_until(&self, _offset: Offset, cycle: u64) -> u64 {
        cycle
    }

    /// The cycle at which it ends the run, with status 0. It cannot be put off again.
    fn ends_run_at(&self) -> Option<u64> {
        None
    }

    /// Whether a load of a register must fault, because it needs an input file and has none.
    fn lacks_input(&self, _offset: Offset) -> bool {
        false
    }

    /// What has gone wrong up to a cycle.
    fn complaint(&self, _cycle: u64) -> Option<Complaint> {
        None
    }
}

/// Lets a boxed device be copied. Every device that is [`Clone`] has it.
pub trait CloneDevice {
    fn clone_device(&self) -> Box<dyn Device>;
}

impl<T: Device + Clone> CloneDevice for T {
    fn clone_device(&self) -> Box<dyn Device> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Device> {
    fn clone(&self) -> Box<dyn Device> {
        (**self).clone_device()
    }
}
