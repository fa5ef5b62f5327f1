//! The reference engine, which ticks one cycle at a time.
//!
//! It holds the results that are in flight, each with the cycles that it still needs. An instruction is fetched,
//! waits for the results that it needs, reads its far operands and long immediates, issues, and then holds the
//! pipeline for as long as its kind does. Every cycle is one call of `tick`, and is counted there.

mod hazards;

use zsim_asm::Executable;
use zsim_isa::Register;

use crate::cpu::Cpu;
use crate::decode::Code;
use crate::simulator::{Pending, Stepped};
use crate::{Issued, Stall, Stats, Stop};
use hazards::Hazards;

#[derive(Default)]
pub(crate) struct Pipeline {
    pub(crate) in_flight: Pending,
    pub(crate) totals: Stats,
    /// The instructions met so far, by their numbers in `Code`.
    met: Vec<Option<Met>>,
}

struct Met {
    pc: u32,
    hazards: Hazards,
    /// Its share of the totals.
    share: Stats,
}

/// The passing of time during one instruction.
struct Clock<'a> {
    in_flight: &'a mut Pending,
    spent: Stats,
}

impl Pipeline {
    /// Runs the next instruction, unless it would start at cycle `limit` or later.
    pub(crate) fn step(
        &mut self,
        cpu: &mut Cpu,
        code: &mut Code,
        program: &Executable,
        limit: u64,
    ) -> Result<Stepped, Stop> {
        let (pc, bank, begin) = (cpu.control.pc, cpu.control.bank, cpu.control.cycles);
        let machine = &program.machine;
        let (decoded, number) = code.fetch(pc).map_err(|cause| Stop::unfetchable(cause, pc, begin, limit))?;
        if self.met.len() <= number {
            self.met.resize_with(number + 1, || None);
        }
        let meet = || Met { pc, hazards: Hazards::of(machine, decoded), share: Stats::default() };
        let Met { hazards, share, .. } = self.met[number].get_or_insert_with(meet);
        let mut clock = Clock {
            in_flight: &mut self.in_flight,
            spent: Stats { operations: decoded.parts.len() as u64, ..Stats::default() },
        };

        // Whether it runs at all is settled first, since a fault or a limit must leave everything as it was.
        let (fetch, wait) = (cpu.fetch_stall(decoded), clock.longest_wait(hazards));
        let start = begin + u64::from(fetch + wait);
        if start >= limit {
            return Err(Stop::Limit);
        }
        let outcome = cpu.execute(program, decoded, start).map_err(|refusal| refusal.at(pc, start))?;
        while cpu.is_at_loop_end() {
            cpu.pass_loop_end(machine);
        }

        clock.stall(Stall::Fetch, fetch);
        clock.stall(Stall::Data, wait);
        clock.stall(Stall::Far, machine.banks.far_penalty * hazards.far_operands(bank));
        clock.stall(Stall::Immediate, machine.penalty.long_immediate * hazards.long_immediates);
        clock.in_flight.extend_from_slice(&hazards.results);
        clock.tick(None);
        clock.stall(Stall::Memory, outcome.wait_states);
        clock.stall(Stall::Busy, hazards.busy);
        clock.stall(Stall::BankSwitch, hazards.bank_switch);
        if outcome.taken.is_some() {
            clock.stall(Stall::Branch, hazards.after_taken.saturating_sub(hazards.busy + hazards.bank_switch));
        }

        let cost = clock.spent;
        *share += cost;
        self.totals += cost;
        cpu.control.cycles += cost.cycles();
        let latency = hazards.results.iter().map(|&(_, latency)| latency).max().unwrap_or(0);
        Ok((Issued::new(pc, begin, cost, latency, outcome.suppressed_parts), outcome.taken))
    }

    /// Each instruction's parcel and share of the run.
    pub(crate) fn shares(&self) -> impl Iterator<Item = (u32, Stats)> {
        self.met.iter().flatten().map(|met| (met.pc, met.share))
    }
}

impl Clock<'_> {
    /// The cycles until every result that an instruction waits for is near enough.
    fn longest_wait(&self, hazards: &Hazards) -> u32 {
        let wait_for = |&(register, cycles): &(Register, u32)| Some(cycles.saturating_sub(hazards.slack(register)?));
        self.in_flight.iter().filter_map(wait_for).max().unwrap_or(0)
    }

    fn stall(&mut self, cause: Stall, cycles: u32) {
        for _ in 0..cycles {
            self.tick(Some(cause));
        }
    }

    /// One cycle, which either issues the instruction or is lost to `stall`.
    fn tick(&mut self, stall: Option<Stall>) {
        match stall {
            None => self.spent.instructions += 1,
            Some(cause) => self.spent[cause] += 1,
        }
        // Wait states and misses freeze the whole pipeline.
        if !matches!(stall, Some(Stall::Memory | Stall::Fetch)) {
            self.in_flight.retain_mut(|(_, cycles)| {
                *cycles -= 1;
                *cycles > 0
            });
        }
    }
}
