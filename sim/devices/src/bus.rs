//! The devices of one run: where they are, loads and stores of their registers, and what they have sent.

use std::any::Any;
use std::cmp::Reverse;
use std::sync::Arc;

use zsim_diag::{Result, ensure};
use zsim_host::{Halt, Host};
use zsim_isa::Machine;

use crate::kinds::Uart;
use crate::recording::Recording;
use crate::stimulus::check_line;
use crate::{Complaint, Device, NEVER, Offset, Request, Sent, Stimulus};

const REGISTER_BYTES: u32 = 4;
const DEVICE_BYTES: u32 = zsim_isa::Device::BYTES;
/// How long a console goes before it looks again at a terminal on which nothing has been typed.
const LISTENING_CYCLES: u64 = 1 << 18;

/// Where a device is attached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// What messages call it.
    pub name: String,
    /// The address of its first register, in data space 0.
    pub origin: u32,
    /// The interrupt line that it raises.
    pub line: Option<u32>,
    /// What each access costs.
    pub wait_states: u32,
}

/// A register of one of a run's devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceRegister {
    device: usize,
    /// Which of its device's registers it is.
    pub offset: Offset,
}

/// A load or store of a device's register, as a trace lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// What is accessed.
    pub register: DeviceRegister,
    /// The word that is loaded or stored.
    pub value: u32,
    /// Whether it is a store.
    pub is_store: bool,
    /// When it takes effect.
    pub cycle: u64,
    /// The instruction's parcel number.
    pub pc: u32,
}

#[derive(Clone)]
pub(crate) struct Attached {
    pub(crate) placement: Arc<Placement>,
    device: Box<dyn Device>,
    /// What the device last said of its line, if it has one.
    pub(crate) rises_at: u64,
    /// How many values it has sent.
    sent: u64,
}

/// All that a checkpoint keeps of the devices. Copies share the input files.
#[derive(Clone)]
pub struct DeviceState {
    pub(crate) attached: Vec<Attached>,
    /// Those that have yet to be taken, the earliest last.
    pub(crate) requests: Vec<Request>,
    /// Which device is the console.
    pub(crate) console: Option<usize>,
    pub(crate) next_rise: u64,
    pub(crate) end: u64,
    accesses: u64,
}

impl DeviceState {
    /// Whether two runs see the same registers and lines at a cycle.
    pub fn agrees_with(&self, other: &DeviceState, cycle: u64) -> bool {
        let view = |it: &Attached| {
            (it.rises_at, it.sent, [Offset::Zero, Offset::Four].map(|offset| it.device.value(offset, cycle)))
        };
        self.requests == other.requests && self.attached.iter().map(view).eq(other.attached.iter().map(view))
    }
}

/// The devices of one run.
pub struct Devices {
    pub(crate) state: DeviceState,
    word_mask: u32,
    /// What is kept of each device's output, and the sample rate of its input.
    ports: Vec<Port>,
    trace: Option<Recording<Access>>,
    pub(crate) is_timed: bool,
}

#[derive(Default)]
struct Port {
    output: Option<Recording<Sent>>,
    sample_rate: Option<usize>,
}

impl Devices {
    /// A machine's devices. It fails if an input is damaged, or the machine has no place for it.
    pub fn new(machine: &Machine, stimulus: &Stimulus) -> Result<Devices> {
        stimulus.check(machine)?;
        let mut requests = stimulus.requests.clone();
        requests.sort_by_key(|&request| Reverse(request));
        let state =
            DeviceState { attached: Vec::new(), requests, console: None, next_rise: NEVER, end: NEVER, accesses: 0 };
        let word_mask = u32::MAX >> (u32::BITS - machine.model.word_bits);
        let mut devices = Devices { state, word_mask, ports: Vec::new(), trace: None, is_timed: false };
        devices.update_next_rise();

        for (index, declared) in machine.devices.iter().enumerate() {
            let (device, sample_rate) = stimulus.build(declared, machine.model.word_bits)?;
            let zsim_isa::Device { origin, line, wait_states, .. } = *declared;
            devices.attach(Placement { name: declared.name.clone(), origin, line, wait_states }, device);
            devices.ports[index].sample_rate = sample_rate;
            if machine.console().is_some_and(|console| console.name == declared.name) {
                devices.state.console = Some(index);
            }
        }
        Ok(devices)
    }

    /// Adds a device of your own, before the run begins. It fails if the name or the addresses are taken, or the
    /// machine lacks the line.
    pub fn add(&mut self, machine: &Machine, placement: Placement, device: impl Device) -> Result<()> {
        let Placement { name, origin, .. } = &placement;
        let (start, end) = (u64::from(*origin), u64::from(*origin) + u64::from(DEVICE_BYTES));
        ensure!(self.index_of(name).is_none(), "there is already a device `{name}`");
        ensure!(origin.is_multiple_of(REGISTER_BYTES), "the origin of the device `{name}` is not a multiple of 4");
        ensure!(end <= 1 << machine.model.pointer_bits, "the device `{name}` is beyond the reach of a pointer");
        for region in machine.regions.iter().filter(|region| region.space == 0) {
            let is_apart = end <= region.origin.into() || region.end() <= start;
            ensure!(is_apart, "the device `{name}` lies over the region `{}`", region.name);
        }
        for other in self.state.attached.iter().map(|other| &other.placement) {
            let is_apart = other.origin.abs_diff(*origin) >= DEVICE_BYTES;
            ensure!(is_apart, "the device `{name}` lies over the device `{}`", other.name);
        }
        if let Some(line) = placement.line {
            check_line(machine, line)?;
        }
        self.attach(placement, Box::new(device));
        Ok(())
    }

    fn attach(&mut self, placement: Placement, device: Box<dyn Device>) {
        self.state.attached.push(Attached { placement: placement.into(), device, rises_at: NEVER, sent: 0 });
        self.ports.push(Port::default());
        self.note_change(self.ports.len() - 1);
    }

    /// Asks a device that may have changed when its line rises and when it ends the run.
    fn note_change(&mut self, index: usize) {
        let attached = &mut self.state.attached[index];
        self.state.end = self.state.end.min(attached.device.ends_run_at().unwrap_or(NEVER));
        if attached.placement.line.is_some() {
            attached.rises_at = attached.device.rises_at().unwrap_or(NEVER);
            self.update_next_rise();
        }
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.state.attached.iter().position(|attached| attached.placement.name == name)
    }

    /// The device of this name, if it has this type.
    pub fn get<T: Device>(&self, name: &str) -> Option<&T> {
        let device: &dyn Any = &*self.state.attached[self.index_of(name)?].device;
        device.downcast_ref()
    }

    /// Whether there is no device.
    pub fn is_empty(&self) -> bool {
        self.state.attached.is_empty()
    }

    /// Whether any device has been accessed.
    pub fn have_been_used(&self) -> bool {
        self.state.accesses > 0
    }

    /// Whether the program has met something that it gets differently on a quicker or slower core: an interrupt, or
    /// a register of any device but a serial port.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// What a checkpoint keeps.
    pub fn state(&self) -> &DeviceState {
        &self.state
    }

    /// Returns to a state of these devices, or of others of the same machine.
    pub fn restore(&mut self, state: &DeviceState) {
        self.state = state.clone();
        self.ports.resize_with(state.attached.len(), Port::default);
    }

    /// The register whose four bytes hold an address, and whether an access of `bytes` there is one that a register
    /// takes: from its first byte, and no wider than it.
    #[inline]
    pub fn register_at(&self, address: u32, bytes: u32) -> Option<(DeviceRegister, bool)> {
        let distance = |attached: &Attached| address.wrapping_sub(attached.placement.origin);
        let device = self.state.attached.iter().position(|attached| distance(attached) < DEVICE_BYTES)?;
        let distance = distance(&self.state.attached[device]);
        let offset = if distance < REGISTER_BYTES { Offset::Zero } else { Offset::Four };
        Some((DeviceRegister { device, offset }, distance.is_multiple_of(REGISTER_BYTES) && bytes <= REGISTER_BYTES))
    }

    /// Where a register's device is.
    pub fn placement(&self, register: DeviceRegister) -> &Placement {
        &self.state.attached[register.device].placement
    }

    /// Whether a load of a register must fault, because its device has no input file.
    pub fn lacks_input(&self, register: DeviceRegister) -> bool {
        self.state.attached[register.device].device.lacks_input(register.offset)
    }

    /// The devices that need an input file and have none.
    pub fn unconnected(&self) -> impl Iterator<Item = &Placement> {
        let lacking = self.state.attached.iter().filter(|attached| attached.device.lacks_input(Offset::Zero));
        lacking.map(|attached| &*attached.placement)
    }

    /// The word in the register that holds an address, as a debugger sees it: with no side effect.
    pub fn peek(&self, address: u32, cycle: u64) -> Option<u32> {
        let (register, _) = self.register_at(address, 1)?;
        Some(self.state.attached[register.device].device.value(register.offset, cycle) & self.word_mask)
    }

    /// What a load gives, after `earlier` accesses of the same instruction that have yet to be made. Nothing that the
    /// program can see changes until the load is given to [`Devices::perform`].
    pub fn value(
        &mut self,
        register: DeviceRegister,
        cycle: u64,
        earlier: &[Access],
        host: &mut Host,
    ) -> Result<u32, Halt> {
        if self.state.console == Some(register.device) {
            self.listen_if_due(cycle, host)?;
        }
        let device = &self.state.attached[register.device].device;
        let mut loads = earlier.iter().filter(|it| it.register.device == register.device && !it.is_store).peekable();
        if loads.peek().is_none() {
            return Ok(device.value(register.offset, cycle));
        }
        let mut copy = device.clone();
        for load in loads {
            copy.load(load.register.offset, cycle);
        }
        Ok(copy.value(register.offset, cycle))
    }

    /// The word that loads of a register give from `cycle` on, and the cycle until which they need not be performed.
    /// While accesses are being recorded, each must be.
    pub fn steady_value(&self, register: DeviceRegister, cycle: u64) -> Option<(u32, u64)> {
        let device = &self.state.attached[register.device].device;
        let until = device.steady_until(register.offset, cycle);
        (until > cycle && self.trace.is_none()).then(|| (device.value(register.offset, cycle), until))
    }

    /// Makes an access, once. It fails only if nothing reads the console's output any more.
    pub fn perform(&mut self, mut access: Access, host: &mut Host) -> Result<(), Halt> {
        access.value &= self.word_mask;
        if let Some(trace) = &mut self.trace {
            trace.note(self.state.accesses, access);
        }
        self.state.accesses += 1;

        let Access { register: DeviceRegister { device: index, offset }, value, cycle, .. } = access;
        let device = &mut self.state.attached[index].device;
        let mut sent = None;
        if access.is_store {
            sent = device.store(offset, value, cycle);
        } else {
            device.load(offset, cycle);
            self.is_timed |= !(&**device as &dyn Any).is::<Uart>();
        }
        self.note_change(index);
        sent.map_or(Ok(()), |value| self.send(index, Sent { cycle, value }, host))
    }

    fn send(&mut self, index: usize, sent: Sent, host: &mut Host) -> Result<(), Halt> {
        let number = self.state.attached[index].sent;
        self.state.attached[index].sent += 1;
        match &mut self.ports[index].output {
            Some(recording) => recording.note(number, sent),
            None if self.state.console == Some(index) => host.send_byte(sent.value as u8)?,
            None => {}
        }
        Ok(())
    }

    fn console(&mut self) -> Option<&mut Uart> {
        let device: &mut dyn Any = &mut *self.state.attached[self.state.console?].device;
        device.downcast_mut()
    }

    /// The cycle by which the console must ask the host for its next byte.
    pub(crate) fn console_needs_byte_at(&mut self) -> u64 {
        self.console().and_then(|uart| uart.needs_byte_at()).unwrap_or(NEVER)
    }

    pub(crate) fn listen_if_due(&mut self, cycle: u64, host: &mut Host) -> Result<(), Halt> {
        if self.console_needs_byte_at() <= cycle { self.listen(cycle, host) } else { Ok(()) }
    }

    /// Asks the host for the console's next byte. If the program would otherwise go on at `cycle` there need be none
    /// yet, and if that is `NEVER` this waits for one.
    pub(crate) fn listen(&mut self, cycle: u64, host: &mut Host) -> Result<(), Halt> {
        let answer = host.receive_byte(cycle == NEVER)?;
        if let (Some(index), Some(uart)) = (self.state.console, self.console()) {
            uart.supply(answer, cycle.saturating_add(LISTENING_CYCLES));
            self.note_change(index);
        }
        Ok(())
    }

    /// From now on, keeps what a device sends for [`Devices::take_output`]. A console's bytes then go there instead
    /// of to standard output. It tells whether there is such a device.
    pub fn record_output(&mut self, name: &str) -> bool {
        let Some(index) = self.index_of(name) else { return false };
        self.ports[index].output.get_or_insert(Recording::starting_at(self.state.attached[index].sent));
        true
    }

    /// What a recorded device has sent up to now, and has not given before. Work that is redone sends nothing twice.
    pub fn take_output(&mut self, name: &str) -> Vec<Sent> {
        let Some(index) = self.index_of(name) else { return Vec::new() };
        let count = self.state.attached[index].sent;
        self.ports[index].output.as_mut().map_or_else(Vec::new, |recording| recording.take(count))
    }

    /// From now on, keeps every access for [`Devices::take_accesses`].
    pub fn record_accesses(&mut self) {
        self.trace.get_or_insert(Recording::starting_at(self.state.accesses));
    }

    /// The recorded accesses up to now that have not been given before.
    pub fn take_accesses(&mut self) -> Vec<Access> {
        self.trace.as_mut().map_or_else(Vec::new, |trace| trace.take(self.state.accesses))
    }

    pub(crate) fn sample_rate(&self, name: &str) -> Option<usize> {
        self.ports[self.index_of(name)?].sample_rate
    }

    /// What the devices have to report of a run that ends at a cycle. Each text names its device.
    pub fn complaints(&self, cycle: u64) -> Vec<Complaint> {
        let named = |attached: &Attached| {
            let Complaint { text, fails_run } = attached.device.complaint(cycle)?;
            Some(Complaint { text: format!("device `{}`: {text}", attached.placement.name), fails_run })
        };
        self.state.attached.iter().filter_map(named).collect()
    }
}
