//! Running and stepping, up to the first reason to stop.

use std::sync::atomic::Ordering;

use super::{Core, RECENT_INSTRUCTIONS, Simulator};
use crate::cpu::Taken;
use crate::fast::{RunBounds, STACK_BYTES};
use crate::observe::{self, Event};
use crate::relay::Relay;
use crate::{Issued, Stall, Stats, Stop, Transfer};

/// A run to an instruction count takes its last instructions one at a time, since counting them is not free.
const STEPPED_INSTRUCTIONS: u64 = 2000;

type Never = std::convert::Infallible;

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

impl Simulator {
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
        if let Some(observer) = &mut observer {
            observer.stalls_between = self.interrupt_history.stalls;
        }
        // Translated code nests guest calls on the host's stack, however little of that the caller has left.
        let Err(stop) = stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, || match until {
            Until::End => self.run_to_cycle(u64::MAX, &mut observer),
            Until::Cycle(cycle) => self.run_to_cycle(cycle, &mut observer),
            Until::Instructions(count) => self.run_to_instruction(count, &mut observer),
        });
        stop
    }

    fn run_to_instruction(&mut self, count: u64, observer: &mut Option<&mut Relay>) -> Result<Never, Stop> {
        loop {
            match count.saturating_sub(self.stats().instructions) {
                0 => return Err(Stop::Limit),
                few @ ..=STEPPED_INSTRUCTIONS => (0..few).try_for_each(|_| self.issue(u64::MAX, observer))?,
                // Each instruction takes a cycle at least, so this cannot go too far.
                many => match self.run_to_cycle(self.cycles().saturating_add(many), observer) {
                    Err(Stop::Limit) => self.check_exit()?,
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
            self.advance(end, observer)?;
        }
    }

    /// Lets the quicker tiers of the fast engine run, through any interrupts, until they need the plain path.
    #[inline]
    fn advance(&mut self, limit: u64, observer: &mut Option<&mut Relay>) -> Result<(), Stop> {
        loop {
            let deadline = self.deadline();
            let Core::Fast(fast) = &mut self.core else { return Ok(()) };
            let mut bounds = RunBounds {
                limit,
                deadline,
                interrupt: &self.interrupt,
                breakpoints: &self.breakpoints,
                functions: &self.code.functions,
                observer: observer.as_deref_mut(),
            };
            fast.advance(&mut self.cpu, &mut bounds);
            if self.cycles() < deadline {
                return self.check_breakpoint();
            }
            self.attend(observer)?;
            self.check_exit()?;
            self.check_breakpoint()?;
        }
    }

    fn take_interrupt(&self) -> Stop {
        self.interrupt.store(false, Ordering::Relaxed);
        Stop::Interrupted
    }

    /// Takes one instruction down the plain path.
    #[inline]
    fn issue(&mut self, limit: u64, observer: &mut Option<&mut Relay>) -> Result<(), Stop> {
        // Only a change of the state from outside, or a line with no handler, leaves anything due.
        if self.is_due() {
            self.attend(observer)?;
        }
        self.check_exit()?;
        let case = self.probe();
        let (cpu, code, program) = (&mut self.cpu, &mut self.code, &*self.executable);
        let stepped = match &mut self.core {
            Core::Pipeline(pipeline) => pipeline.step(cpu, code, program, limit),
            Core::Fast(fast) => fast.step(cpu, code, &self.breakpoints, limit),
        };
        let (mut issued, taken) = match stepped {
            Err(Stop::Interrupted) => return Err(self.take_interrupt()),
            stepped => stepped?,
        };
        self.probes.count(issued.pc, case);
        let settled = self.settle(&mut issued, observer);
        if let (Some(observer), Some(Taken { kind, target })) = (&mut *observer, taken)
            && self.code.functions.reports(kind, issued.pc, target)
        {
            let next = self.code.fetch(issued.pc).map_or(issued.pc, |(decoded, _)| decoded.next);
            let (site, stack_pointer) = (observe::site(kind, issued.pc, next), self.cpu.word(self.cpu.stack.pointer));
            observer.room[0] = Event { site, target, stack_pointer, ..Event::default() };
            observer.report(self.running_totals(), 0, 1);
        }
        let attended = if self.is_due() { self.attend(observer) } else { Ok(None) };
        if let Ok(Some(entry)) = attended {
            issued.cost[Stall::Interrupt] = entry.cycles;
            issued.entry = Some(entry);
        }
        self.remember(issued);
        settled.and(attended)?;
        if let Some(hit) = self.cpu.watch_hit.take() {
            return Err(Stop::Watchpoint(hit));
        }
        self.check_exit()?;
        self.check_breakpoint()
    }

    /// The totals of the instructions so far, in an observed run.
    pub(super) fn running_totals(&self) -> Stats {
        match &self.core {
            Core::Pipeline(pipeline) => pipeline.totals,
            Core::Fast(fast) => fast.running_totals(),
        }
    }

    fn check_exit(&self) -> Result<(), Stop> {
        if self.cpu.control.is_asleep_at_limit {
            return Err(Stop::Limit);
        }
        self.cpu.control.exit_status.map_or(Ok(()), |status| Err(Stop::Exited(status)))
    }

    fn check_breakpoint(&self) -> Result<(), Stop> {
        if !self.breakpoints.is_empty() && self.breakpoints.contains(&self.pc()) && !self.probes.is_at(self.pc()) {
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
}
