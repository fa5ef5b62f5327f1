//! Lets the quicker tiers poll a device.
//!
//! Only the plain path can access a device. But a status register keeps its value for long stretches, in which loading
//! it does nothing, and its device can say how long. Such a register gets a *mirror*: a slot that holds its value. The
//! quicker tiers load from that instead, and stop before it goes out of date.

use smallvec::SmallVec;
use zsim_devices::{Access, DeviceRegister, NEVER};

use crate::cpu::Cpu;
use crate::slot::{self, Slot};

/// Set in a mirror's slot, above the register's word, while that may be used.
pub(crate) const VALID: u64 = 1 << u32::BITS;

/// What a step has been seen to do with devices.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum DeviceUse {
    #[default]
    None,
    /// It has always loaded one register, which has a mirror.
    Polls(Mirror),
    /// It has made accesses that needed the plain path.
    Unsteady,
    /// It has polled one register, and also gone elsewhere.
    Mixed,
}

impl DeviceUse {
    pub(crate) fn needs_plain_path(self) -> bool {
        matches!(self, DeviceUse::Unsteady | DeviceUse::Mixed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mirror {
    /// Which of the mirrors it is.
    pub(crate) index: u8,
    pub(crate) address: u32,
    pub(crate) wait_states: u32,
}

impl Mirror {
    pub(crate) fn slot(self) -> Slot {
        slot::mirror(self.index)
    }
}

#[derive(Default)]
pub(crate) struct Mirrors {
    registers: SmallVec<[DeviceRegister; slot::MIRRORS]>,
    /// The most cycles from the beginning of a step that polls to its start, when its load sees the device.
    longest_lead: u64,
    /// The slots are right for steps that begin before this cycle.
    good_until: u64,
}

impl Mirrors {
    /// What a step's use becomes now that it has made an access. `lead` is given if the step is a lone, unguarded
    /// instruction: the most cycles by which its start can follow its beginning.
    pub(crate) fn learn(&mut self, before: DeviceUse, access: Access, lead: Option<u32>, cpu: &Cpu) -> DeviceUse {
        let placement = cpu.devices.placement(access.register);
        let address = placement.origin + access.register.offset.bytes();
        match before {
            DeviceUse::Polls(mirror) if mirror.address == address => return before,
            DeviceUse::Polls(_) | DeviceUse::Mixed => return DeviceUse::Mixed,
            DeviceUse::None | DeviceUse::Unsteady => {}
        }
        let is_steady = || cpu.devices.steady_value(access.register, access.cycle).is_some();
        let Some(lead) = lead.filter(|_| !access.is_store && is_steady()) else { return DeviceUse::Unsteady };
        if !self.registers.contains(&access.register) && self.registers.len() < slot::MIRRORS {
            self.registers.push(access.register);
        }
        let Some(index) = self.registers.iter().position(|&register| register == access.register) else {
            return DeviceUse::Unsteady;
        };
        self.longest_lead = self.longest_lead.max(lead.into());
        DeviceUse::Polls(Mirror { index: index as u8, address, wait_states: placement.wait_states })
    }

    /// For when the devices may have changed.
    pub(crate) fn forget_values(&mut self) {
        self.good_until = 0;
    }

    /// Brings the slots up to date, and gives the cycle at which no more steps may begin.
    #[inline]
    pub(crate) fn refresh(&mut self, cpu: &mut Cpu) -> u64 {
        let now = cpu.control.cycles;
        if self.registers.is_empty() {
            return NEVER;
        }
        if now < self.good_until {
            return self.good_until;
        }

        let (mut deadline, mut are_all_valid) = (NEVER, true);
        for (&register, index) in self.registers.iter().zip(0..) {
            let word = match cpu.devices.steady_value(register, now) {
                Some((value, until)) if until > now + self.longest_lead && cpu.watches.is_empty() => {
                    deadline = deadline.min(if until == NEVER { NEVER } else { until - self.longest_lead });
                    VALID | u64::from(value)
                }
                _ => 0,
            };
            are_all_valid &= word != 0;
            cpu.memory.slots_mut()[usize::from(slot::mirror(index))] = word;
        }
        self.good_until = if are_all_valid { deadline } else { 0 };
        deadline
    }
}
