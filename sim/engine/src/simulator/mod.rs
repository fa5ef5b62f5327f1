//! The public face of the crate: one program, the engine that runs it, and its state.

mod checkpoint;
mod interrupts;
mod probes;
mod run;

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashSet;
use zsim_asm::Executable;
use zsim_host::{Guest, Halt, Host};
use zsim_isa::{Bundle, Register, mask};

use crate::cpu::{Control, Cpu, Taken};
use crate::decode::{Code, is_code};
use crate::fast::Fast;
use crate::memory::Snapshot;
use crate::pipeline::Pipeline;
use crate::slot::{self, Slot};
use crate::{AccessError, Cause, Issued, OpenLoop, Stats, Translation, Watch};

pub use checkpoint::Checkpoint;
pub use interrupts::{DisabledStretch, InterruptEntry, InterruptStats, LineStats};
use interrupts::{InterruptHistory, StallShares};
pub use run::Until;

/// How many instructions [`Simulator::recent`] remembers.
pub(crate) const RECENT_INSTRUCTIONS: usize = 64;

/// The results in flight between two instructions, each with the cycles that it still needs.
pub(crate) type Pending = Vec<(Register, u32)>;
/// An instruction that has run, and how it transferred control.
pub(crate) type Stepped = (Issued, Option<Taken>);

/// The two ways to run a program. They differ in speed alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Ticks one cycle at a time.
    Pipeline,
    /// Interprets cold code and translates hot code.
    Fast(Translation),
}

impl Engine {
    /// The engine that `zsim run` uses.
    pub const FAST: Engine = Engine::Fast(Translation::Background);
}

enum Core {
    Pipeline(Box<Pipeline>),
    Fast(Box<Fast>),
}

/// A loaded program and all its state.
pub struct Simulator {
    executable: Arc<Executable>,
    code: Code,
    cpu: Cpu,
    core: Core,
    breakpoints: FxHashSet<u32>,
    probes: probes::Probes,
    interrupt: Arc<AtomicBool>,
    recent: VecDeque<Issued>,
    last_snapshot: Snapshot,
    interrupt_history: InterruptHistory,
    stall_shares: StallShares,
}

impl Simulator {
    /// Loads a program, ready to run its first instruction. It fails only if the host refuses the memory.
    pub fn new(executable: impl Into<Arc<Executable>>, host: Host, engine: Engine) -> io::Result<Simulator> {
        let executable = executable.into();
        let cpu = Cpu::new(&executable, host)?;
        let core = match engine {
            Engine::Pipeline => Core::Pipeline(Box::default()),
            Engine::Fast(translation) => Core::Fast(Box::new(Fast::new(&executable, &cpu.memory, translation))),
        };
        let mut simulator = Simulator {
            code: Code::new(Arc::clone(&executable)),
            interrupt_history: InterruptHistory::new(executable.machine.interrupts.map_or(0, |it| it.lines)),
            stall_shares: StallShares::default(),
            executable,
            cpu,
            core,
            breakpoints: FxHashSet::default(),
            probes: probes::Probes::default(),
            interrupt: Arc::default(),
            recent: VecDeque::new(),
            last_snapshot: Snapshot::default(),
        };
        simulator.set_interrupt(Arc::default());
        Ok(simulator)
    }

    /// The program.
    pub fn executable(&self) -> &Arc<Executable> {
        &self.executable
    }

    /// The program's view of the outside world, for its captured output or to flush it.
    pub fn host(&mut self) -> &mut Host {
        &mut self.cpu.host
    }

    /// Answers `host number` with `call`, in place of any built-in call. It gets `r0` to `r2`, and gives `r0`.
    /// It is not recorded: after a [`Simulator::restore`] it is made again.
    pub fn add_host_call(
        &mut self,
        number: u32,
        call: impl FnMut([u32; 3], &mut dyn Guest) -> Result<u32, Halt> + 'static,
    ) {
        self.cpu.custom_calls.insert(number, Box::new(call));
    }

    /// Raising this flag, from any thread or a signal handler, ends a run with [`crate::Stop::Interrupted`], which
    /// lowers it.
    pub fn set_interrupt(&mut self, flag: Arc<AtomicBool>) {
        self.cpu.host.set_interrupt(Arc::clone(&flag));
        self.interrupt = flag;
    }

    /// The cycles so far: the end of the last instruction.
    pub fn cycles(&self) -> u64 {
        self.cpu.control.cycles
    }

    /// The totals so far. This takes time in proportion to the code that has run.
    pub fn stats(&mut self) -> Stats {
        let of_instructions = match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.totals,
            Core::Fast(fast) => fast.totals(&mut self.cpu),
        };
        of_instructions + self.interrupt_history.stalls
    }

    /// Each instruction's share of the totals, by parcel number. Work that is redone after a restore counts again.
    /// The entry of an interrupt is part of the share of its handler's first instruction.
    ///
    /// To bound its memory, the fast engine lets go of its counts once it has met 262,144 instructions. Unless that
    /// run is observed, their sum is then given for parcel 0, which is never code.
    pub fn profile(&mut self) -> BTreeMap<u32, Stats> {
        let mut profile = BTreeMap::new();
        let mut add = |(pc, share): (u32, Stats)| {
            if share.cycles() > 0 {
                *profile.entry(pc).or_default() += share;
            }
        };
        for (&pc, &share) in &self.stall_shares {
            add((pc, share));
        }
        match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.shares().for_each(add),
            Core::Fast(fast) => fast.shares(&mut self.cpu).for_each(&mut add),
        }
        profile
    }

    /// The lowest value that an instruction has given `sp` in the main stack. It is exact if every run was observed.
    pub fn lowest_stack_pointer(&self) -> Option<u32> {
        self.cpu.control.lowest_stack_pointer
    }

    /// The parcel number of the next instruction.
    pub fn pc(&self) -> u32 {
        self.cpu.control.pc
    }

    /// Makes a parcel the next instruction, unless it is outside the code. Loops that do not hold it are closed.
    pub fn set_pc(&mut self, pc: u32) -> Result<(), Cause> {
        if !is_code(&self.executable, pc) {
            return Err(Cause::OutsideCode(pc));
        }
        self.go_to(pc);
        Ok(())
    }

    fn go_to(&mut self, pc: u32) {
        let loop_depth = self.cpu.loops_around(&self.executable, pc, self.cpu.control.loop_depth);
        self.relocate(Control { pc, loop_depth, ..self.cpu.control }, self.pending());
    }

    /// The bundle at a parcel, and its length in parcels. A lone instruction is a bundle of one part.
    pub fn bundle_at(&self, pc: u32) -> Option<(Bundle, u32)> {
        self.executable.machine.decode_bundle(&self.executable.code, pc).filter(|_| is_code(&self.executable, pc))
    }

    /// The hardware loops that hold the next instruction, the outermost first.
    pub fn open_loops(&self) -> Vec<OpenLoop> {
        self.cpu.open_loops().collect()
    }

    /// The current bank.
    pub fn bank(&self) -> u32 {
        self.cpu.control.bank
    }

    /// Changes the current bank, modulo the number of banks.
    pub fn set_bank(&mut self, bank: u32) {
        self.relocate(Control { bank: bank % self.executable.machine.banks.count, ..self.cpu.control }, self.pending());
    }

    /// A register's bits, zero-extended. One that the machine lacks reads as zero.
    pub fn register(&self, register: Register) -> u128 {
        self.slot(register).map_or(0, |slot| slot::read(self.cpu.memory.slots(), slot))
    }

    /// Sets a register to as many low bits of `value` as it holds. A loop that this moves away from the next
    /// instruction is closed.
    pub fn set_register(&mut self, register: Register, value: u128) {
        if let Some(slot) = self.slot(register) {
            slot::write(self.cpu.memory.slots_mut(), slot, value & mask(self.executable.machine.bits(register.file)));
            if slot::is_loop_register(slot) {
                self.go_to(self.pc());
            }
        }
    }

    fn slot(&self, register: Register) -> Option<Slot> {
        (u32::from(register.number) < self.executable.machine.count(register.file)).then(|| slot::of(register))
    }

    /// Some bytes of a data space.
    pub fn memory(&self, space: u8, address: u32, bytes: u32) -> Result<&[u8], AccessError> {
        self.cpu.memory.check_span(space, address, bytes, false)?;
        Ok(self.cpu.memory.bytes(space, address, bytes))
    }

    /// Writes to a data space, even where the program may not.
    pub fn set_memory(&mut self, space: u8, address: u32, bytes: &[u8]) -> Result<(), AccessError> {
        self.cpu.memory.poke(space, address, bytes)
    }

    /// Sets or clears a breakpoint on a parcel. Only the function that holds it is translated again.
    pub fn set_breakpoint(&mut self, pc: u32, enabled: bool) {
        let changed = if enabled { self.breakpoints.insert(pc) } else { self.breakpoints.remove(&pc) };
        if changed && let Core::Fast(fast) = &mut self.core {
            fast.set_breakpoint(&mut self.cpu, pc, enabled);
        }
    }

    /// Replaces the watches. If they differ at the next run from those at the last, all code is translated again.
    pub fn set_watches(&mut self, watches: Vec<Watch>) {
        self.cpu.watches = watches;
    }

    fn pending(&self) -> Pending {
        let mut pending = match &self.core {
            Core::Pipeline(pipeline) => pipeline.in_flight.clone(),
            Core::Fast(fast) => fast.pending(),
        };
        // Of two results for one register, the slower counts.
        pending.sort_unstable_by_key(|&(register, cycles)| (register, Reverse(cycles)));
        pending.dedup_by_key(|&mut (register, _)| register);
        pending
    }

    fn relocate(&mut self, control: Control, pending: Pending) {
        self.cpu.control = control;
        match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.in_flight = pending,
            Core::Fast(fast) => fast.relocate(&self.cpu, &pending),
        }
    }
}
