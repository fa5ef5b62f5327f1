//! Loads and stores of devices' registers, which only the plain path makes.
//!
//! While an instruction can still fault, a device is only asked what a load would give. The accesses are noted, and
//! made once the instruction has run and its end is known. So each happens exactly once.

use zsim_devices::{Access, DeviceRegister, NEVER};
use zsim_host::Halt;

use super::{Cpu, Refusal};
use crate::{AccessError, Cause};

impl From<Halt> for Refusal {
    /// The two reasons for which the host can fail a device.
    fn from(halt: Halt) -> Refusal {
        if halt == Halt::OutputClosed { Refusal::OutputClosed } else { Refusal::Interrupted }
    }
}

impl Cpu {
    /// The register that an access goes to, if it goes to a device.
    #[inline]
    pub(super) fn device_register(
        &self,
        space: u8,
        address: u32,
        bytes: u32,
        write: bool,
    ) -> Result<Option<DeviceRegister>, Cause> {
        match self.devices.register_at(address, bytes).filter(|_| space == 0) {
            None => Ok(None),
            Some((register, true)) => Ok(Some(register)),
            Some((_, false)) => Err(Cause::Access { error: AccessError::PartOfDevice, space, address, bytes, write }),
        }
    }

    /// Notes a load by an instruction that starts at `start`, and gives its word.
    pub(super) fn load_device(&mut self, register: DeviceRegister, start: u64) -> Result<u32, Refusal> {
        if self.devices.lacks_input(register) {
            return Err(Cause::NoInput(self.devices.placement(register).name.clone()).into());
        }
        let value = self.devices.value(register, start, &self.device_accesses, &mut self.host)?;
        self.device_accesses.push(Access { register, value, is_store: false, cycle: start, pc: self.control.pc });
        Ok(value)
    }

    pub(super) fn store_device(&mut self, register: DeviceRegister, value: u32) {
        self.device_accesses.push(Access { register, value, is_store: true, cycle: NEVER, pc: self.control.pc });
    }

    /// The wait states of the instruction's device accesses, which it also shows to the watches.
    pub(super) fn complete_device_accesses(&mut self) -> u32 {
        let mut waited = 0;
        for index in 0..self.device_accesses.len() {
            let Access { register, is_store, .. } = self.device_accesses[index];
            let placement = self.devices.placement(register);
            waited += placement.wait_states;
            self.note_access(0, placement.origin + register.offset.bytes(), 4, is_store);
        }
        waited
    }

    /// Makes the accesses of the instruction that has just ended: its loads as of its start, and then its stores.
    pub(crate) fn perform_device_accesses(&mut self) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        for &load in self.device_accesses.iter().filter(|access| !access.is_store) {
            outcome = outcome.and(self.devices.perform(load, &mut self.host));
        }
        for &store in self.device_accesses.iter().filter(|access| access.is_store) {
            outcome = outcome.and(self.devices.perform(Access { cycle: self.control.cycles, ..store }, &mut self.host));
        }
        self.device_accesses.clear();
        Ok(outcome?)
    }

    /// Notes how long a `wait` that starts at `start` sleeps. It faults if nothing can wake it.
    pub(super) fn begin_sleep(&mut self, start: u64) -> Result<(), Refusal> {
        match self.devices.wake_cycle(start, &mut self.host)? {
            NEVER => return Err(Cause::EndlessWait.into()),
            wake => self.wakes_at = Some(wake),
        }
        Ok(())
    }
}
