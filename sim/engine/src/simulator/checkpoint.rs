//! Saving the whole state, and going back to it.

use zsim_devices::DeviceState;
use zsim_host::Position;

use super::{Core, InterruptHistory, Pending, Simulator};
use crate::cpu::Control;
use crate::memory::Snapshot;
use crate::{Stats, slot};

/// A moment to which [`Simulator::restore`] can return.
#[derive(Clone)]
pub struct Checkpoint {
    control: Control,
    registers: Vec<u64>,
    pending: Pending,
    totals: Stats,
    memory: Snapshot,
    host: Position,
    devices: DeviceState,
    interrupts: InterruptHistory,
}

impl Checkpoint {
    /// [`Simulator::cycles`] when it was taken.
    pub fn cycles(&self) -> u64 {
        self.control.cycles
    }

    /// The host memory that it takes beyond the pages that it shares with another, or in all.
    pub fn bytes_beyond(&self, other: Option<&Checkpoint>) -> usize {
        self.memory.bytes_beyond(other.map_or(&Snapshot::default(), |other| &other.memory))
            + size_of_val(&self.registers[..])
    }

    /// The first part of the state in which two checkpoints of one program differ, in words.
    pub fn difference(&self, other: &Checkpoint) -> Option<&'static str> {
        let place = |control: &Control| (control.pc, control.bank, control.exit_status);
        [
            ("the next instruction or the bank", place(&self.control) != place(&other.control)),
            ("the open loops", self.control.loop_depth != other.control.loop_depth),
            ("the cycle count", self.control.cycles != other.control.cycles),
            ("the instruction or stall counts", self.totals != other.totals),
            ("the registers", self.registers != other.registers),
            ("the results in flight", self.pending != other.pending),
            ("memory or the caches", self.memory != other.memory),
            ("the devices", !self.devices.agrees_with(&other.devices, self.cycles())),
            ("the counts of interrupts", self.interrupts.stats != other.interrupts.stats),
        ]
        .into_iter()
        .find_map(|(part, differs)| differs.then_some(part))
    }
}

impl Simulator {
    /// Saves the whole state, and has the host record its calls from now on. It takes time in proportion to the
    /// memory in use, and shares unchanged pages with the checkpoint last taken or restored.
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.cpu.host.record();
        self.last_snapshot = self.cpu.memory.snapshot(&self.last_snapshot);
        let mut registers = self.cpu.memory.slots()[..slot::REGISTERS_END.into()].to_vec();
        registers[usize::from(slot::STACK_BOUNDS)] = 0;
        Checkpoint {
            control: self.cpu.control,
            registers,
            pending: self.pending(),
            totals: self.stats(),
            memory: self.last_snapshot.clone(),
            host: self.cpu.host.position(),
            devices: self.cpu.devices.state().clone(),
            interrupts: self.interrupt_history.clone(),
        }
    }

    /// Returns to a checkpoint of this simulator, earlier or later. Input is then replayed and output is not
    /// repeated. After changing a register or memory, call [`zsim_host::Host::forget_future`] and drop later
    /// checkpoints.
    pub fn restore(&mut self, checkpoint: &Checkpoint) {
        self.cpu.memory.restore(&checkpoint.memory);
        self.last_snapshot = checkpoint.memory.clone();
        self.cpu.memory.slots_mut()[..checkpoint.registers.len()].copy_from_slice(&checkpoint.registers);
        self.cpu.host.rewind(checkpoint.host);
        self.cpu.devices.restore(&checkpoint.devices);
        self.interrupt_history = checkpoint.interrupts.clone();
        self.relocate(checkpoint.control, checkpoint.pending.clone());
        let totals = checkpoint.totals - checkpoint.interrupts.stalls;
        match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.totals = totals,
            Core::Fast(fast) => fast.set_totals(&mut self.cpu, totals),
        }
        self.recent.clear();
    }
}
