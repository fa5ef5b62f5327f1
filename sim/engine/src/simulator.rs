//! The public face of the crate: one program, the engine that runs it, and the reasons to stop.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashSet;
use zsim_asm::Executable;
use zsim_host::{Guest, Halt, Host, Position};
use zsim_isa::{Register, mask};

use crate::cpu::{Control, Cpu};
use crate::decode::{Code, is_code};
use crate::fast::{Course, Fast};
use crate::memory::Snapshot;
use crate::observe;
use crate::pipeline::Pipeline;
use crate::relay::Relay;
use crate::slot::{self, Slot};
use crate::{AccessError, Cause, Fault, Issued, Stats, Stop, Transfer, TransferKind, Translation, Watch};

/// How many instructions [`Simulator::recent`] remembers.
pub(crate) const RECENT_INSTRUCTIONS: usize = 64;
/// A run to an instruction count takes its last instructions one at a time, since counting them is not free.
const STEPPED_INSTRUCTIONS: u64 = 2000;

/// The results in flight between two instructions, each with the cycles that it still needs.
pub(crate) type Pending = Vec<(Slot, u32)>;
/// An instruction that has run, and how it transferred control.
pub(crate) type Stepped = (Issued, Option<TransferKind>);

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

/// How far to run. Counts are from the start of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// Until something else stops it.
    End,
    /// Run every instruction that starts before this cycle. Any earlier value of [`Simulator::cycles`] is reached
    /// exactly, so cycles serve as positions in time.
    Cycle(u64),
    /// Run until this many instructions have.
    Instructions(u64),
}

/// A moment to which [`Simulator::restore`] can return.
#[derive(Clone)]
pub struct Checkpoint {
    control: Control,
    registers: Vec<u64>,
    pending: Pending,
    totals: Stats,
    memory: Snapshot,
    host: Position,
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
            ("the cycle count", self.control.cycles != other.control.cycles),
            ("the instruction or stall counts", self.totals != other.totals),
            ("the registers", self.registers != other.registers),
            ("the results in flight", self.pending != other.pending),
            ("memory", self.memory != other.memory),
        ]
        .into_iter()
        .find_map(|(part, differs)| differs.then_some(part))
    }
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
    interrupt: Arc<AtomicBool>,
    recent: VecDeque<Issued>,
    last_snapshot: Snapshot,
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
            executable,
            cpu,
            core,
            breakpoints: FxHashSet::default(),
            interrupt: Arc::default(),
            recent: VecDeque::new(),
            last_snapshot: Snapshot::default(),
        };
        simulator.set_interrupt(Arc::default());
        Ok(simulator)
    }

    /// Runs until something stops the program. A breakpoint on the very first instruction does not.
    pub fn run(&mut self, until: Until) -> Stop {
        self.run_with(until, None)
    }

    /// Runs one instruction, and gives [`Stop::Limit`] if nothing else is to be said.
    pub fn step(&mut self) -> Stop {
        self.issue(u64::MAX, &mut None).err().unwrap_or(Stop::Limit)
    }

    /// Runs one instruction unless it would start at `cycle` or later, and gives it as well as any reason to stop.
    pub fn step_before(&mut self, cycle: u64) -> (Option<Issued>, Option<Stop>) {
        if self.interrupt.load(Ordering::Relaxed) {
            return (None, Some(self.take_interrupt()));
        }
        let before = self.cycles();
        let stop = self.issue(cycle, &mut None).err();
        (self.recent.back().copied().filter(|_| self.cycles() != before), stop)
    }

    /// As [`Simulator::run`], telling `observer` of every call, return and tail call, in order, on another thread.
    /// Such a run also keeps [`Simulator::lowest_stack_pointer`] exact.
    pub fn run_observed(&mut self, until: Until, observer: impl FnMut(Transfer<'_>) + Send) -> Stop {
        Relay::with(observer, |relay| self.run_with(until, Some(relay)))
    }

    fn run_with(&mut self, until: Until, mut observer: Option<&mut Relay>) -> Stop {
        if let Core::Fast(fast) = &mut self.core {
            fast.prepare(&mut self.cpu, observer.is_some());
        }
        let stop = match until {
            Until::End => self.run_to_cycle(u64::MAX, &mut observer),
            Until::Cycle(cycle) => self.run_to_cycle(cycle, &mut observer),
            Until::Instructions(count) => self.run_to_instruction(count, &mut observer),
        };
        let Err(stop) = stop;
        stop
    }

    fn run_to_instruction(&mut self, count: u64, observer: &mut Option<&mut Relay>) -> Result<Never, Stop> {
        loop {
            match count.saturating_sub(self.stats().instructions) {
                0 => return Err(Stop::Limit),
                few @ ..=STEPPED_INSTRUCTIONS => (0..few).try_for_each(|_| self.issue(u64::MAX, observer))?,
                // Each instruction takes a cycle at least, so this cannot go too far.
                many => match self.run_to_cycle(self.cycles().saturating_add(many), observer) {
                    Err(Stop::Limit) => {}
                    Err(stop) => return Err(stop),
                },
            }
        }
    }

    fn run_to_cycle(&mut self, limit: u64, observer: &mut Option<&mut Relay>) -> Result<Never, Stop> {
        let mut end = limit;
        loop {
            match self.issue(end, observer) {
                Err(Stop::Limit) if end < limit => return Err(self.take_interrupt()),
                stepped => stepped?,
            }
            // The fast engine may be part of the way through work that it is redoing, and must be let finish.
            if self.interrupt.load(Ordering::Relaxed) {
                let margin = if let Core::Fast(fast) = &self.core { fast.margin() } else { 0 };
                end = end.min(self.cycles() + margin);
            }
            if let Core::Fast(fast) = &mut self.core {
                let observer = observer.as_deref_mut();
                let (interrupt, functions) = (&*self.interrupt, &self.code.functions);
                let breakpoints = &self.breakpoints;
                fast.advance(&mut self.cpu, &mut Course { limit: end, interrupt, breakpoints, functions, observer });
                self.check_breakpoint()?;
            }
        }
    }

    fn take_interrupt(&self) -> Stop {
        self.interrupt.store(false, Ordering::Relaxed);
        Stop::Interrupted
    }

    /// Takes one instruction down the plain path.
    #[inline]
    fn issue(&mut self, limit: u64, observer: &mut Option<&mut Relay>) -> Result<(), Stop> {
        self.check_exit()?;
        let (cpu, code, program) = (&mut self.cpu, &mut self.code, &*self.executable);
        let stepped = match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.step(cpu, code, program, limit),
            Core::Fast(fast) => fast.step(cpu, code, &self.breakpoints, limit),
        };
        let (issued, taken) = match stepped {
            Err(Stop::Interrupted) => return Err(self.take_interrupt()),
            stepped => stepped?,
        };
        self.remember(issued);
        if let (Some(observer), Some(kind)) = (observer, taken)
            && self.code.functions.reports(kind, issued.pc, self.pc())
        {
            let totals = match &self.core {
                Core::Pipeline(pipeline) => pipeline.totals,
                Core::Fast(fast) => fast.running_totals(),
            };
            let next = self.code.fetch(issued.pc).map_or(issued.pc, |(decoded, _)| decoded.next);
            let (site, stack_pointer) = (observe::site(kind, issued.pc, next), self.cpu.word(self.cpu.stack_pointer));
            observer.room[0] = observe::event(site, self.pc(), stack_pointer, 0, [0; 4]);
            observer.report(totals, 0, 1);
        }
        if let Some(hit) = self.cpu.watch_hit.take() {
            return Err(Stop::Watchpoint(hit));
        }
        self.check_exit()?;
        self.check_breakpoint()
    }

    fn check_exit(&self) -> Result<(), Stop> {
        self.cpu.control.exit_status.map_or(Ok(()), |status| Err(Stop::Exited(status)))
    }

    fn check_breakpoint(&self) -> Result<(), Stop> {
        if !self.breakpoints.is_empty() && self.breakpoints.contains(&self.pc()) {
            Err(Stop::Breakpoint)
        } else {
            Ok(())
        }
    }

    fn remember(&mut self, issued: Issued) {
        if self.recent.back().is_some_and(|last| last.end() != issued.begin) {
            self.recent.clear();
        } else if self.recent.len() == RECENT_INSTRUCTIONS {
            self.recent.pop_front();
        }
        self.recent.push_back(issued);
    }

    /// The instructions that led up to this stop, oldest first, and at most 64.
    ///
    /// The fast engine knows only those that it took one at a time, as it does when stepping and in the last 64
    /// instructions before a cycle limit. To see them after another stop, restore a checkpoint and run to this cycle.
    pub fn recent(&self) -> impl Iterator<Item = &Issued> {
        let is_current = self.recent.back().is_some_and(|last| last.end() == self.cycles());
        self.recent.iter().filter(move |_| is_current)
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

    /// Raising this flag, from any thread or a signal handler, ends a run with [`Stop::Interrupted`], which lowers it.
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
        match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.totals,
            Core::Fast(fast) => fast.totals(&mut self.cpu),
        }
    }

    /// Each instruction's share of the totals, by parcel number. Work that is redone after a restore counts again.
    ///
    /// To bound its memory, the fast engine lets go of its counts once it has met 262,144 instructions. Unless that
    /// run is observed, their sum is then given for parcel 0, which is never code.
    pub fn profile(&mut self) -> BTreeMap<u32, Stats> {
        let mut profile = BTreeMap::new();
        let mut add = |(pc, share): (u32, Stats)| {
            if share.instructions > 0 {
                *profile.entry(pc).or_default() += share;
            }
        };
        match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.shares().for_each(add),
            Core::Fast(fast) => fast.shares(&mut self.cpu).for_each(&mut add),
        }
        profile
    }

    /// The lowest value that an instruction has given `sp`. It is exact if every run was observed.
    pub fn lowest_stack_pointer(&self) -> Option<u32> {
        self.cpu.control.lowest_stack_pointer
    }

    /// The parcel number of the next instruction.
    pub fn pc(&self) -> u32 {
        self.cpu.control.pc
    }

    /// Makes a parcel the next instruction, unless it is outside the code.
    pub fn set_pc(&mut self, pc: u32) -> Result<(), Cause> {
        if !is_code(&self.executable, pc) {
            return Err(Cause::OutsideCode(pc));
        }
        self.relocate(Control { pc, ..self.cpu.control }, self.pending());
        Ok(())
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

    /// Sets a register to as many low bits of `value` as it holds.
    pub fn set_register(&mut self, register: Register, value: u128) {
        if let Some(slot) = self.slot(register) {
            slot::write(self.cpu.memory.slots_mut(), slot, value & mask(self.executable.machine.bits(register.file)));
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

    /// Saves the whole state, and has the host record its calls from now on. It takes time in proportion to the
    /// memory in use, and shares unchanged pages with the checkpoint last taken or restored.
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.cpu.host.record();
        self.last_snapshot = self.cpu.memory.snapshot(&self.last_snapshot);
        let mut registers = self.cpu.memory.slots()[..slot::REGISTERS_END.into()].to_vec();

        registers[usize::from(slot::STACK_FLOOR)] = 0;
        Checkpoint {
            control: self.cpu.control,
            registers,
            pending: self.pending(),
            totals: self.stats(),
            memory: self.last_snapshot.clone(),
            host: self.cpu.host.position(),
        }
    }

    /// Returns to a checkpoint of this simulator, earlier or later. Input is then replayed and output is not
    /// repeated. After changing a register or memory, call [`Host::forget_future`] and drop later checkpoints.
    pub fn restore(&mut self, checkpoint: &Checkpoint) {
        self.cpu.memory.restore(&checkpoint.memory);
        self.last_snapshot = checkpoint.memory.clone();
        self.cpu.memory.slots_mut()[..checkpoint.registers.len()].copy_from_slice(&checkpoint.registers);
        self.cpu.host.rewind(checkpoint.host);
        self.relocate(checkpoint.control, checkpoint.pending.clone());
        match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.totals = checkpoint.totals,
            Core::Fast(fast) => fast.set_totals(&mut self.cpu, checkpoint.totals),
        }
        self.recent.clear();
    }

    fn pending(&self) -> Pending {
        let mut pending = match &self.core {
            Core::Pipeline(pipeline) => pipeline.in_flight.clone(),
            Core::Fast(fast) => fast.pending(),
        };
        pending.sort_unstable();
        pending.dedup();
        pending
    }

    fn relocate(&mut self, control: Control, pending: Pending) {
        self.cpu.control = control;
        match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.in_flight = pending,
            Core::Fast(fast) => fast.relocate(control.bank, &pending),
        }
    }
}

type Never = std::convert::Infallible;

impl Stop {
    /// The stop for parcels that are no instruction, which would start as soon as the last one ended.
    pub(crate) fn unfetchable(cause: Cause, pc: u32, cycle: u64, limit: u64) -> Stop {
        if cycle >= limit { Stop::Limit } else { Stop::Fault(Fault { cause, pc, cycle }) }
    }
}
