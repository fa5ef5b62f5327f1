//! The state that a program can observe, and what one instruction does to it. Timing belongs to the engines.
//!
//! This is the plain path. `pipeline` takes it for every instruction, and `fast` for whatever its quicker tiers
//! decline: every fault, host call, watched access and access of a device.

mod devices;
mod execution;
mod host_call;
mod loops;
mod shortcuts;
mod stack;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_asm::Executable;
use zsim_devices::{Access, Devices, Stimulus};
use zsim_host::{Guest, Halt, Host};

use crate::decode::{Decoded, is_code};
use crate::memory::{Memory, code_bytes};
use crate::slot::{self, Slot};
use crate::{Cause, Fault, Stop, TransferKind, Watch, WatchHit};
use execution::Execution;
pub use loops::{LoopBody, LoopError, OpenLoop};
use stack::Stack;

pub(crate) type CustomCall = Box<dyn FnMut([u32; 3], &mut dyn Guest) -> Result<u32, Halt>>;

/// The state that is neither in a slot nor in memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Control {
    pub(crate) pc: u32,
    pub(crate) bank: u32,
    /// How many hardware loops are open.
    pub(crate) loop_depth: u32,
    /// The end of the last instruction, wait states included.
    pub(crate) cycles: u64,
    pub(crate) exit_status: Option<u8>,
    /// Whether the run has ended in a sleep that `Cpu::sleep_limit` cut short.
    pub(crate) is_asleep_at_limit: bool,
    /// Within the main stack.
    pub(crate) lowest_stack_pointer: Option<u32>,
    /// Whether `sp` has ever been set to a stack below the main one.
    pub(crate) has_switched_stacks: bool,
}

pub(crate) struct Cpu {
    pub(crate) control: Control,
    pub(crate) memory: Memory,
    pub(crate) host: Host,
    pub(crate) custom_calls: FxHashMap<u32, CustomCall>,
    pub(crate) watches: Vec<Watch>,
    pub(crate) watch_hit: Option<WatchHit>,
    pub(crate) stack: Stack,
    pub(crate) devices: Devices,
    /// The last instruction's accesses of devices, until they are made.
    pub(crate) device_accesses: SmallVec<[Access; 2]>,
    /// When the last instruction's sleep ends, if it was a `wait`.
    pub(crate) wakes_at: Option<u64>,
    /// The cycle that no sleep may pass.
    pub(crate) sleep_limit: u64,
    /// The accesses of the last instruction, in the order of its parts.
    pub(crate) accesses: SmallVec<[Accessed; 4]>,
    /// For each part of an instruction, room for the values of its meaning.
    values: Vec<Vec<u128>>,
}

/// An access that has passed its checks.
#[derive(Clone, Copy)]
pub(crate) struct Accessed {
    /// Which part of the instruction made it.
    pub(crate) part: usize,
    space: u8,
    address: u32,
    bytes: u32,
    write: bool,
    /// The origin of its region.
    pub(crate) origin: u32,
    wait_states: u32,
    /// Whether it goes through the data cache.
    is_cached: bool,
}

/// A jump, call or return that was taken.
#[derive(Clone, Copy)]
pub(crate) struct Taken {
    pub(crate) kind: TransferKind,
    pub(crate) target: u32,
}

/// What an instruction did that bears on its timing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    /// Bit `n` is set if the guard of part `n` was false.
    pub(crate) suppressed_parts: u8,
    pub(crate) taken: Option<Taken>,
    /// Those of all its accesses, with the cost of any misses in the data cache.
    pub(crate) wait_states: u32,
}

/// Why an instruction did not run.
pub(crate) enum Refusal {
    Fault(Cause),
    Interrupted,
    OutputClosed,
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Refusal {
        Refusal::Fault(cause)
    }
}

impl Refusal {
    pub(crate) fn at(self, pc: u32, cycle: u64) -> Stop {
        match self {
            Refusal::Fault(cause) => Stop::Fault(Fault { cause, pc, cycle }),
            Refusal::Interrupted => Stop::Interrupted,
            Refusal::OutputClosed => Stop::OutputClosed,
        }
    }
}

impl Cpu {
    pub(crate) fn new(executable: &Arc<Executable>, host: Host) -> std::io::Result<Cpu> {
        let pc = if is_code(executable, executable.entry) { executable.entry } else { 0 };
        Ok(Cpu {
            control: Control { pc, ..Control::default() },
            memory: Memory::load(executable)?,
            host,
            custom_calls: FxHashMap::default(),
            watches: Vec::new(),
            watch_hit: None,
            stack: Stack::of(executable),
            devices: Devices::new(&executable.machine, &Stimulus::default()).map_err(std::io::Error::other)?,
            device_accesses: SmallVec::new(),
            wakes_at: None,
            sleep_limit: u64::MAX,
            accesses: SmallVec::new(),
            values: vec![Vec::new(); executable.machine.slots.len().max(1)],
        })
    }

    pub(crate) fn word(&self, slot: Slot) -> u32 {
        self.memory.slots()[usize::from(slot)] as u32
    }

    /// The cycles that the instruction at `pc` is going to lose to the code cache.
    #[inline]
    pub(crate) fn fetch_stall(&self, decoded: &Decoded) -> u32 {
        let Some(cache) = &self.memory.caches.code else { return 0 };
        cache.cost_of(self.memory.tags(cache), 0, code_bytes(self.control.pc, decoded.next))
    }

    /// Runs the instruction at `pc`, which starts at cycle `start`, or changes nothing. If it leads to the end of a
    /// loop, the engine must then call `pass_loop_end`.
    #[inline]
    pub(crate) fn execute(&mut self, program: &Executable, decoded: &Decoded, start: u64) -> Result<Outcome, Refusal> {
        let mut values = std::mem::take(&mut self.values);
        let outcome = self.execute_parts(program, decoded, start, &mut values);
        self.values = values;
        outcome
    }

    /// Evaluates and checks every part, and only then writes the results of any.
    #[inline]
    fn execute_parts(
        &mut self,
        program: &Executable,
        decoded: &Decoded,
        start: u64,
        values: &mut [Vec<u128>],
    ) -> Result<Outcome, Refusal> {
        if let Some(body) = self.innermost_loop() {
            body.check_extent(decoded.next).map_err(Cause::Loop)?;
        }
        let mut outcome = Outcome::default();
        self.accesses.clear();
        self.device_accesses.clear();
        for (index, part) in decoded.parts.iter().enumerate() {
            let guard = part.instruction.guard;
            if guard.is_some_and(|guard| (self.word(slot::predicate(guard.predicate)) != 0) == guard.negated) {
                outcome.suppressed_parts |= 1 << index;
            } else {
                Execution::new(self, program, part, index, start).evaluate(&mut values[index])?;
            }
        }

        // Nothing can refuse the instruction from here on.
        if let Some(cache) = self.memory.caches.code {
            cache.look_up(self.memory.tags_mut(&cache), 0, code_bytes(self.control.pc, decoded.next));
        }
        if !self.accesses.is_empty() {
            outcome.wait_states = self.complete_accesses();
        }
        if !self.device_accesses.is_empty() {
            outcome.wait_states += self.complete_device_accesses();
        }
        self.control.pc = decoded.next;
        for (index, part) in decoded.parts.iter().enumerate() {
            if outcome.suppressed_parts >> index & 1 == 0 {
                Execution::new(self, program, part, index, start).write_results(&values[index], &mut outcome);
            }
        }
        Ok(outcome)
    }

    /// Shows the accesses to the watches and the data cache, loads first, and gives the cycles that they wait.
    fn complete_accesses(&mut self) -> u32 {
        let mut waited = 0;
        for stores in [false, true] {
            for index in 0..self.accesses.len() {
                let Accessed { space, address, bytes, write, wait_states, is_cached, .. } = self.accesses[index];
                if write != stores {
                    continue;
                }
                self.note_access(space, address, bytes, write);
                waited += wait_states;
                if is_cached && let Some(cache) = self.memory.caches.data {
                    waited += cache.look_up(self.memory.tags_mut(&cache), space, (address, bytes));
                }
            }
        }
        waited
    }

    fn note_access(&mut self, space: u8, address: u32, bytes: u32, write: bool) {
        if let Some(&watch) =
            self.watches.iter().find(|watch| watch.covers(space, write) && watch.overlaps(address, bytes))
        {
            self.watch_hit.get_or_insert(WatchHit { watch, pc: self.control.pc, write });
        }
    }

    fn set(&mut self, slot: Slot, value: u128) {
        slot::write(self.memory.slots_mut(), slot, value);
        if slot == self.stack.pointer {
            self.note_stack_pointer(value as u32);
        }
    }
}
