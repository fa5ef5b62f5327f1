//! Devices and interrupts.
//!
//! The interpreter has no cycles, so its devices keep time by the operations that have run. An interrupt is a call of
//! its handler, which is made at a jump, a call, a return or a device access.

use zsim_devices::{Access, NEVER};
use zsim_isa::{signed, vector_symbol};

use super::Cause;
use super::calls::Interpreter;
use super::cell::{Cell, low_bits};
use super::code::{CallSite, Code, DecodedInst};
use super::objects::ANY_OBJECT;

/// How many operations the devices take for one cycle, unless `Options` says otherwise. It is more than a core does, so
/// a program that keeps up with its devices on the machine does so here too.
pub const OPERATIONS_PER_CYCLE: u64 = 8;

/// What an instruction can do to interrupts. IR calls one as it does a machine's instruction, by [`Self::name`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterruptControl {
    /// Gives the word in `ie`.
    Read,
    /// Sets `ie` to its argument.
    Write,
    Wait,
}

impl InterruptControl {
    /// No mnemonic is spelt like these.
    pub fn name(self) -> &'static str {
        match self {
            InterruptControl::Read => "<read ie>",
            InterruptControl::Write => "<write ie>",
            InterruptControl::Wait => "<wait>",
        }
    }

    /// Whether it has so many arguments and results.
    pub(super) fn takes(self, arguments: usize, results: usize) -> bool {
        (arguments, results) == ((self == InterruptControl::Write).into(), (self == InterruptControl::Read).into())
    }

    pub(super) fn named(name: &str) -> Option<InterruptControl> {
        [InterruptControl::Read, InterruptControl::Write, InterruptControl::Wait]
            .into_iter()
            .find(|it| it.name() == name)
    }
}

/// What the interpreter keeps beside the devices themselves.
pub(super) struct DeviceClock {
    pub operations_per_cycle: u64,
    /// The cycles that have passed in waiting.
    pub idle: u64,
    pub are_interrupts_enabled: bool,
}

impl Interpreter<'_> {
    pub fn device_cycles(&self) -> u64 {
        self.clock.idle.saturating_add(self.operations() / self.clock.operations_per_cycle)
    }

    fn deadline(&self) -> u64 {
        let interrupt = if self.clock.are_interrupts_enabled { self.devices.next_rise() } else { NEVER };
        interrupt.min(self.devices.end_of_run())
    }

    /// Enters any interrupt that is due, and gives the operations that may run before the next might be, or `None` if
    /// a device has ended the run.
    #[inline]
    pub fn attend_to_devices(&mut self) -> Result<Option<i64>, Cause> {
        if self.deadline() == NEVER {
            return Ok(Some(i64::MAX));
        }
        let now = self.device_cycles();
        if now >= self.devices.end_of_run() {
            return Ok(None);
        }
        if now >= self.deadline()
            && let Some(raised) = self.devices.raised_line(now, self.host)?
        {
            let handler = self.memory.module.find(&vector_symbol(raised.line));
            if handler.is_none() && self.devices.take_console_off(raised.line, now) {
                return self.attend_to_devices();
            }
            self.enter_handler(handler.ok_or(Cause::NoHandler(raised.line))?)?;
            self.devices.acknowledge(raised.line, now);
            self.clock.are_interrupts_enabled = false;
        }
        let operations = self.deadline().saturating_sub(now).saturating_mul(self.clock.operations_per_cycle);
        Ok(Some(operations.try_into().unwrap_or(i64::MAX)))
    }

    pub fn control_interrupts(
        &mut self,
        control: InterruptControl,
        site: &CallSite<'_>,
        base: usize,
    ) -> Result<(), Cause> {
        self.provide_console_input();
        match control {
            InterruptControl::Read => {
                self.give_result(Cell::known(self.clock.are_interrupts_enabled.into()), site.results[0].class);
            }
            InterruptControl::Write => {
                let word = self.registers[base + site.args[0].register as usize];
                self.clock.are_interrupts_enabled =
                    word.decided(self.memory.checks, "the enabling of interrupts")? & 1 == 1;
            }
            InterruptControl::Wait => {
                let now = self.device_cycles();
                match self.devices.wake_cycle(now, self.host)? {
                    NEVER => return Err(Cause::EndlessWait),
                    wake => self.clock.idle += wake.saturating_sub(now),
                }
            }
        }
        Ok(())
    }

    /// A console is about to matter, and reads standard input without being asked.
    fn provide_console_input(&mut self) {
        if self.machine.console().is_some() {
            self.provide_input();
        }
    }

    /// Makes a load or store that memory has refused, if it is of a device's register, and tells whether it was.
    pub fn access_device(&mut self, code: &Code<'_>, step: usize, base: usize) -> Result<bool, Cause> {
        let (data, pointer, access, is_store) = match code.steps[step] {
            DecodedInst::Load { to, address, access } | DecodedInst::LoadPointer { to, address, access } => {
                (to, address, access, false)
            }
            DecodedInst::Store { from, address, access, .. } | DecodedInst::StorePointer { from, address, access } => {
                (from, address, access, true)
            }
            _ => return Ok(false),
        };
        let address_mask = low_bits(self.machine.model.pointer_bits);
        let pointer = self.registers[base + pointer as usize].offset(access.offset.into(), address_mask);
        let Some((register, true)) = self.devices.register_at(pointer.address(), access.size.into()) else {
            return Ok(false);
        };
        if access.space != 0 || pointer.object() != ANY_OBJECT {
            return Ok(false);
        }

        self.provide_console_input();
        let (cycle, data) = (self.device_cycles(), base + data as usize);
        let value = if is_store {
            let bits = self.registers[data].decided(self.memory.checks, "a value for a device")?;
            signed(bits.into(), access.width.into()) as u32 & low_bits(8 * u32::from(access.size)) as u32
        } else if self.devices.lacks_input(register) {
            return Err(Cause::CannotRun(zsim_devices::describe_missing_input(&self.devices.placement(register).name)));
        } else {
            let value = self.devices.value(register, cycle, &[], self.host)?;
            self.registers[data] = Cell::known(u64::from(value) & low_bits(access.width.into()));
            value
        };
        self.devices.perform(Access { register, value, is_store, cycle, pc: 0 }, self.host)?;
        // An access takes time, so that a program which polls need not run eight times as long as on the machine.
        self.clock.idle += 1;
        Ok(true)
    }
}
