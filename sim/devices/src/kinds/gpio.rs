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
    /// How many changes had happened when the inputs were last read.
    seen: usize,
}

impl Gpio {
    pub(crate) fn new(changes: Arc<[PinChange]>) -> Gpio {
        // The pins' first values are no change.
        let seen = changes.partition_point(|change| change.cycle == 0);
        Gpio { outputs: 0, changes, seen }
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

    fn load(&mut self, offset: Offset, cycle: u64) {
        if offset == Offset::Four {
            self.seen = self.changes_by(cycle);
        }
    }

    fn store(&mut self, offset: Offset, value: u32, _cycle: u64) -> Option<u32> {
        if offset != Offset::Zero || value == self.outputs {
            return None;
        }
        self.outputs = value;
        Some(value)
    }

    fn steady_until(&self, offset: Offset, _cycle: u64) -> u64 {
        match offset {
            Offset::Zero => NEVER,
            Offset::Four => self.rises_at().unwrap_or(NEVER),
        }
    }

    fn rises_at(&self) -> Option<u64> {
        self.changes.get(self.seen).map(|change| change.cycle)
    }
}
