//! The reference engine, which ticks one cycle at a time.
//!
//! It holds the results that are in flight, each with the cycles that it still needs. An instruction waits until
//! none of them is a register that it touches, fetches its far operands and long immediate, issues, and then holds
//! the pipeline for as long as its kind does. Every cycle is one call of `tick`, and is counted there.

use zsim_asm::Executable;
use zsim_isa::Action;

use crate::cpu::Cpu;
use crate::decode::{Code, Decoded};
use crate::simulator::{Pending, Stepped};
use crate::{Issued, Stall, Stats, Stop};

#[derive(Default)]
pub(crate) struct Pipeline {
    pub(crate) in_flight: Pending,
    /// The cycles of the instruction that is under way.
    spent: Stats,
    pub(crate) totals: Stats,
    /// Each instruction's parcel and share, by its number in `Code`.
    shares: Vec<(u32, Stats)>,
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
        let form = decoded.form(machine);
        let drains = matches!(form.action, Action::Host | Action::Halt);

        // Whether it runs at all is settled first, since a fault or a limit must leave everything as it was.
        let start = begin + u64::from(self.longest_wait(decoded, drains));
        if start >= limit {
            return Err(Stop::Limit);
        }
        let effect = cpu.execute(program, decoded, start).map_err(|refusal| refusal.at(pc, start))?;

        self.spent = Stats::default();
        while self.longest_wait(decoded, drains) > 0 {
            self.tick(Some(Stall::Data));
        }
        self.stall(Stall::Far, machine.banks.far_penalty * decoded.far_operands(bank));
        if decoded.long_immediate {
            self.stall(Stall::Immediate, machine.penalty.long_immediate);
        }
        self.in_flight.extend(decoded.results.iter().map(|&register| (register, form.latency)));
        self.tick(None);
        self.stall(Stall::Memory, effect.wait_states);
        if !drains {
            self.stall(Stall::Busy, form.occupancy - 1);
        }
        if form.action == Action::Bank {
            self.stall(Stall::BankSwitch, machine.banks.switch_penalty);
        }
        if effect.taken.is_some() {
            self.stall(Stall::Branch, machine.penalty.taken_branch);
        }

        self.retire(pc, number);
        cpu.control.cycles += self.spent.cycles();
        let latency = decoded.result_latency(machine);
        Ok((Issued { pc, begin, cost: self.spent, latency, suppressed: effect.suppressed }, effect.taken))
    }

    /// The cycles still needed by the slowest result that an instruction waits for.
    fn longest_wait(&self, decoded: &Decoded, drains: bool) -> u32 {
        let blocking = self.in_flight.iter().filter(|(register, _)| drains || decoded.touched.contains(register));
        blocking.map(|&(_, cycles)| cycles).max().unwrap_or(0)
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
        // Wait states freeze the whole pipeline.
        if stall != Some(Stall::Memory) {
            self.in_flight.retain_mut(|(_, cycles)| {
                *cycles -= 1;
                *cycles > 0
            });
        }
    }

    fn retire(&mut self, pc: u32, number: usize) {
        if self.shares.len() <= number {
            self.shares.resize(number + 1, (0, Stats::default()));
        }
        self.shares[number] = (pc, self.shares[number].1 + self.spent);
        self.totals += self.spent;
    }

    pub(crate) fn shares(&self) -> impl Iterator<Item = (u32, Stats)> {
        self.shares.iter().copied()
    }
}
