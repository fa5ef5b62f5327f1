//! What happens between instructions: devices' accesses take effect, `wait` sleeps, and interrupts are entered.
//!
//! Both engines share this. An interrupt is entered as soon as the instruction before it has ended, as part of the
//! same step. So the simulator never rests with one due, and each count of cycles is still one moment of the run.

use rustc_hash::FxHashMap;
use zsim_devices::{Devices, NEVER, RaisedLine};
use zsim_isa::{File, Register, SavedState};

use super::{Core, Simulator};
use crate::cpu::{Control, Refusal};
use crate::decode::is_code;
use crate::observe::{self, Event};
use crate::relay::Relay;
use crate::{Cause, Issued, Stall, Stats, Stop, TransferKind, slot};

/// The taking of one interrupt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InterruptEntry {
    /// Its line.
    pub line: u32,
    /// The cycle at which the line rose.
    pub rose: u64,
    /// The end of the last instruction before it.
    pub began: u64,
    /// Its stall: the wait for the results in flight, and the machine's `entry`.
    pub cycles: u64,
    /// The parcel at which the interrupted code will go on.
    pub interrupted: u32,
    /// The handler's first parcel.
    pub handler: u32,
}

/// How promptly a program has answered its interrupts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InterruptStats {
    /// One for each of the machine's lines.
    pub lines: Vec<LineStats>,
    /// The longest that interrupts have been disabled, of the stretches that have ended. The time before they are
    /// first enabled does not count, and a `wait` ends a stretch, since any line ends the wait.
    pub longest_disabled: Option<DisabledStretch>,
}

/// The interrupts of one line. A *latency* is the cycles from the line's rise to the handler's first instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineStats {
    /// How many have been taken.
    pub count: u64,
    /// The longest latency.
    pub worst_latency: u64,
    /// The sum of all the latencies.
    pub total_latency: u64,
}

/// A time during which interrupts were disabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DisabledStretch {
    /// Its first cycle.
    pub began: u64,
    /// Its length.
    pub cycles: u64,
    /// The parcel of the instruction that began it, or of the handler that was entered.
    pub from: u32,
    /// The parcel of the instruction that ended it.
    pub to: u32,
}

/// What a checkpoint keeps of interrupts, besides registers.
#[derive(Clone, Default)]
pub(super) struct InterruptHistory {
    pub(super) stats: InterruptStats,
    /// The cycles of `interrupt` and `idle`, of which the engines know nothing.
    pub(super) stalls: Stats,
    /// Whether they were enabled after the last instruction.
    were_enabled: bool,
    /// The cycle and the parcel at which the present stretch began, if they are disabled.
    disabled_since: Option<(u64, u32)>,
}

/// Each parcel's share of `interrupt` and `idle`.
pub(super) type StallShares = FxHashMap<u32, Stats>;

impl InterruptHistory {
    pub(super) fn new(lines: u32) -> InterruptHistory {
        let stats = InterruptStats { lines: vec![LineStats::default(); lines as usize], longest_disabled: None };
        InterruptHistory { stats, ..InterruptHistory::default() }
    }

    /// Notes whether interrupts are enabled from a cycle on, and the parcel that has seen to that.
    fn note_enabled(&mut self, are_enabled: bool, cycle: u64, pc: u32) {
        match (std::mem::replace(&mut self.were_enabled, are_enabled), are_enabled) {
            (true, false) => self.disabled_since = Some((cycle, pc)),
            (false, true) => _ = self.end_stretch(cycle, pc),
            _ => {}
        }
    }

    /// Tells whether there was a stretch to end.
    fn end_stretch(&mut self, cycle: u64, to: u32) -> bool {
        let Some((began, from)) = self.disabled_since.take() else { return false };
        if self.stats.longest_disabled.is_none_or(|longest| cycle - began > longest.cycles) {
            self.stats.longest_disabled = Some(DisabledStretch { began, cycles: cycle - began, from, to });
        }
        true
    }
}

impl Simulator {
    /// The devices. [`Devices::peek`] looks at a register with no side effect.
    pub fn devices(&self) -> &Devices {
        &self.cpu.devices
    }

    /// The same, to take their output or add one. Replace them before the run begins to give them inputs.
    pub fn devices_mut(&mut self) -> &mut Devices {
        &mut self.cpu.devices
    }

    /// Lets no `wait` sleep past a cycle. One that would ends the run there, with [`Stop::Limit`], and the run cannot go
    /// on. [`Until::Cycle`](crate::Until::Cycle) is only a pause, so it lets a sleep finish.
    pub fn limit_sleep(&mut self, cycle: u64) {
        self.cpu.sleep_limit = cycle;
    }

    /// Each line's interrupts so far.
    pub fn interrupt_stats(&self) -> &InterruptStats {
        &self.interrupt_history.stats
    }

    /// The parcel in a line's vector, unless the line has no handler.
    pub fn handler(&self, line: u32) -> Option<u32> {
        let machine = &self.executable.machine;
        let vector = self.executable.code.get(machine.vector_parcel(line) as usize..)?;
        let [low, high] = vector.first_chunk()?.map(u32::from);
        let parcel = high << u16::BITS | low;
        (line < machine.interrupts?.lines && parcel != 0).then_some(parcel)
    }

    #[inline]
    fn are_interrupts_enabled(&self) -> bool {
        self.cpu.word(slot::of(Register::ENABLED)) & 1 == 1
    }

    /// No instruction may begin at this cycle or later until [`Simulator::attend`] has been called. Only an
    /// instruction on the plain path can bring it forward.
    #[inline]
    pub(super) fn deadline(&self) -> u64 {
        let interrupt = if self.are_interrupts_enabled() { self.cpu.devices.next_rise() } else { NEVER };
        interrupt.min(self.cpu.devices.end_of_run())
    }

    #[inline]
    pub(super) fn is_due(&self) -> bool {
        self.cycles() >= self.deadline()
    }

    /// Does the rest of an instruction that the engine has run, and adds any sleep to its cost.
    #[inline]
    pub(super) fn settle(&mut self, issued: &mut Issued, observer: &mut Option<&mut Relay>) -> Result<(), Stop> {
        if let Some(wake) = self.cpu.wakes_at.take() {
            self.sleep(issued, wake);
            if let Some(observer) = observer {
                observer.stalls_between = self.interrupt_history.stalls;
            }
        }
        let (are_enabled, end) = (self.are_interrupts_enabled(), self.cycles());
        self.interrupt_history.note_enabled(are_enabled, end, issued.pc);
        if self.cpu.device_accesses.is_empty() {
            return Ok(());
        }
        self.cpu.perform_device_accesses().map_err(|refusal| refusal.at(issued.pc, end))
    }

    fn sleep(&mut self, wait: &mut Issued, wake: u64) {
        let end = self.cycles();
        self.cpu.control.is_asleep_at_limit = wake > end.max(self.cpu.sleep_limit);
        wait.cost[Stall::Idle] = wake.min(self.cpu.sleep_limit).saturating_sub(end);
        self.stall(wait.pc, Stall::Idle, wait.cost[Stall::Idle]);
        if self.interrupt_history.end_stretch(end, wait.pc) {
            self.interrupt_history.disabled_since = Some((self.cycles(), wait.pc));
        }
    }

    fn stall(&mut self, pc: u32, stall: Stall, cycles: u64) {
        self.cpu.control.cycles += cycles;
        self.interrupt_history.stalls[stall] += cycles;
        self.stall_shares.entry(pc).or_default()[stall] += cycles;
    }

    /// Sees to whatever has set the deadline: ends the run, or enters the interrupt of the lowest line that is up.
    pub(super) fn attend(&mut self, observer: &mut Option<&mut Relay>) -> Result<Option<InterruptEntry>, Stop> {
        let (pc, now) = (self.pc(), self.cycles());
        if self.cpu.control.exit_status.is_some() {
            return Ok(None);
        }
        if now >= self.cpu.devices.end_of_run() {
            self.cpu.control.exit_status = Some(0);
            return Ok(None);
        }
        let raised = self.cpu.devices.raised_line(now, &mut self.cpu.host);
        let Some(raised) = raised.map_err(|halt| Refusal::from(halt).at(pc, now))? else { return Ok(None) };
        if self.handler(raised.line).is_none() && self.cpu.devices.take_console_off(raised.line, now) {
            return self.attend(observer);
        }
        let entry = self.enter(raised).map_err(|cause| Refusal::from(cause).at(pc, now))?;

        if let Some(observer) = observer {
            let (site, stack_pointer) =
                (observe::site(TransferKind::Call, pc, pc), self.cpu.word(self.cpu.stack.pointer));
            observer.room[0] = Event { site, target: entry.handler, stack_pointer, ..Event::default() };
            observer.stalls_between = self.interrupt_history.stalls;
            observer.report_entry(self.running_totals(), entry);
        }
        Ok(Some(entry))
    }

    fn enter(&mut self, RaisedLine { line, rose }: RaisedLine) -> Result<InterruptEntry, Cause> {
        let handler = self.handler(line).ok_or(Cause::NoHandler(line))?;
        if !is_code(&self.executable, handler) {
            return Err(Cause::OutsideCode(handler));
        }
        let interrupts = self.executable.machine.interrupts.unwrap_or_default();
        let Control { pc: interrupted, cycles: began, .. } = self.cpu.control;
        let drain = match &self.core {
            Core::Pipeline(pipeline) => pipeline.in_flight.iter().map(|&(_, cycles)| cycles).max().unwrap_or(0),
            Core::Fast(fast) => fast.longest_pending(),
        };
        let cycles = u64::from(drain + interrupts.entry);

        self.save_context();
        self.cpu.devices.acknowledge(line, began);
        let bank = interrupts.bank.unwrap_or(0);
        self.relocate(Control { pc: handler, bank, loop_depth: 0, ..self.cpu.control }, Vec::new());
        self.stall(handler, Stall::Interrupt, cycles);

        self.interrupt_history.were_enabled = true;
        self.interrupt_history.note_enabled(false, began, handler);
        let (stats, latency) = (&mut self.interrupt_history.stats.lines[line as usize], began + cycles - rose);
        stats.count += 1;
        stats.worst_latency = stats.worst_latency.max(latency);
        stats.total_latency = stats.total_latency.saturating_add(latency);
        Ok(InterruptEntry { line, rose, began, cycles, interrupted, handler })
    }

    /// Fills `epc`, `es` and `ep`, and disables interrupts.
    fn save_context(&mut self) {
        let Control { pc, bank, loop_depth, .. } = self.cpu.control;
        let carry = self.cpu.word(slot::of(Register::CARRY)) != 0;
        let mut predicates = 0;
        for number in 0..self.executable.machine.count(File::Predicate) {
            predicates |= self.cpu.word(slot::predicate(number as u8)) << number;
        }
        let saved = [
            (Register::SAVED_PC, pc),
            (Register::SAVED_STATE, SavedState { bank, carry, open_loops: loop_depth }.to_word()),
            (Register::SAVED_PREDICATES, predicates),
            (Register::ENABLED, 0),
        ];
        for (register, word) in saved {
            self.cpu.memory.slots_mut()[usize::from(slot::of(register))] = word.into();
        }
    }
}
