//! General-purpose pins: a word of outputs and a word of inputs.

use std::sync::Arc;

use crate::{Device, NEVER, Offset};

/// The input pins from a cycle on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PinChange {
    pub(crate) cycle: u64,
    pub(crate) pins: u32,
}

#[derive(Clone)]
pub(crate) struct Gpio {
    outputs: u32,
    /// In order of time.
    changes: Arc<[PinChange]>,
}

impl Gpio {
    pub(crate) fn new(changes: Arc<[PinChange]>) -> Gpio {
        Gpio { outputs: 0, changes }
    }

    fn changes_by(&self, cycle: u64) -> usize {
        self.changes.partition_point(|change| change.cycle <= cycle)
    }
}

impl Device for Gpio {
    fn value(&self, offset: Offset, cycle: u64) -> u32 {
        match offset {
            Offset::Zero => self.outputs,
            Offset::Four => self.changes[..self.changes_by(cycle)].last().map_or(0, |change| change.pins),
        }
    }

    fn store(&mut self, offset: Offset, value: u32, _cycle: u64) -> Option<u32> {
        if offset != Offset::Zero || value == self.outputs {
            return None;
        }
        self.outputs = value;
        Some(value)
    }

    fn steady_until(&self, offset: Offset, cycle: u64) -> u64 {
        match offset {
            Offset::Zero => NEVER,
            Offset::Four => self.changes.get(self.changes_by(cycle)).map_or(NEVER, |change| change.cycle),
        }
    }
}
