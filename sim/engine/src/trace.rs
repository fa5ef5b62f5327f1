//! Traces of every instruction: plain text, and the Kanata log that the Konata pipeline viewer reads.

use std::collections::BTreeSet;
use std::io::{self, Write};

use zsim_asm::{code_address, parcel_at};
use zsim_isa::{Instruction, Machine, Operand, Register};

use crate::{InterruptEntry, Issued, Simulator, Stall};

/// Writes one line for each instruction: its start, address, text, results and stalls. A bundle is one line.
pub struct TextTrace<W> {
    out: W,
    function: Option<u32>,
}

impl<W: Write> TextTrace<W> {
    /// A trace that has yet to write anything.
    pub fn new(out: W) -> TextTrace<W> {
        TextTrace { out, function: None }
    }

    /// Adds the instruction that `simulator` has just run.
    pub fn record(&mut self, issued: &Issued, simulator: &Simulator) -> io::Result<()> {
        let (executable, out) = (simulator.executable(), &mut self.out);
        if let Some(function) = executable.function_at(issued.pc)
            && self.function.replace(function.address) != Some(function.address)
        {
            writeln!(out, "{}:", function.name)?;
        }
        let (machine, mut notes) = (&executable.machine, Vec::new());
        let parts = simulator.bundle_at(issued.pc).into_iter().flat_map(|(bundle, _)| bundle.parts);
        for (index, part) in parts.enumerate() {
            if issued.suppressed_parts >> index & 1 == 1 {
                notes.push("skipped".to_owned());
                continue;
            }
            for register in written(machine, &part) {
                notes.push(format!("{}={:#x}", machine.register_name(register), simulator.register(register)));
            }
        }
        let own_phases = issued.phases().filter(|&(stall, _)| stall != Some(Stall::Interrupt));
        notes.extend(own_phases.filter_map(|(stall, cycles)| Some(format!("{}+{cycles}", stall?.name()))));
        let line = format!("{:<32} {}", text(simulator, issued.pc), notes.join(" "));
        writeln!(out, "{:>10}  {:08x}  {}", issued.start(), code_address(issued.pc), line.trim_end())?;
        if let Some(InterruptEntry { line, rose, began, cycles, .. }) = issued.entry {
            let text = format!("line {line}, up since {rose}");
            writeln!(out, "{began:>10}  --------  {text:<32} {}+{cycles}", Stall::Interrupt.name())?;
        }
        Ok(())
    }

    /// Gives the writer back.
    pub fn finish(self) -> W {
        self.out
    }
}

fn text(simulator: &Simulator, pc: u32) -> String {
    let machine = &simulator.executable().machine;
    simulator.bundle_at(pc).map_or_else(String::new, |(bundle, _)| machine.display_bundle(&bundle).to_string())
}

/// The registers that an instruction names and writes.
fn written(machine: &Machine, instruction: &Instruction) -> impl Iterator<Item = Register> {
    let specs = &machine.form(instruction.form).operands;
    instruction.operands.iter().zip(specs).filter_map(|(operand, spec)| match *operand {
        Operand::Register(register, _) if spec.written => Some(register),
        _ => None,
    })
}

/// Writes a Kanata 0004 log. Each stall is a stage with its own name, `X` is the issue, and `result` is the rest of
/// the instruction's latency.
pub struct KanataTrace<W> {
    out: W,
    cycle: Option<u64>,
    begun: u64,
    retired: u64,
    /// The cycle at which each instruction in flight leaves, and its number.
    leaving: BTreeSet<(u64, u64)>,
}

impl<W: Write> KanataTrace<W> {
    /// Starts the log.
    pub fn new(mut out: W) -> io::Result<KanataTrace<W>> {
        writeln!(out, "Kanata\t0004")?;
        Ok(KanataTrace { out, cycle: None, begun: 0, retired: 0, leaving: BTreeSet::new() })
    }

    /// Adds the instruction that `simulator` has just run.
    pub fn record(&mut self, issued: &Issued, simulator: &Simulator) -> io::Result<()> {
        let (executable, id) = (simulator.executable(), self.begun);
        self.begun += 1;
        self.advance_to(issued.begin)?;
        writeln!(self.out, "I\t{id}\t{id}\t0")?;
        writeln!(self.out, "L\t{id}\t0\t{:08x}: {}", code_address(issued.pc), text(simulator, issued.pc))?;
        if let Some(function) = executable.function_at(issued.pc) {
            let offset = 2 * (issued.pc - parcel_at(function.address));
            writeln!(self.out, "L\t{id}\t1\t{}+{offset}", function.name.escape_debug())?;
        }
        let (mut cycle, mut ready) = (issued.begin, 0);
        for (phase, cycles) in issued.phases() {
            self.advance_to(cycle)?;
            writeln!(self.out, "S\t{id}\t0\t{}", phase.map_or("X", Stall::name))?;
            if phase.is_none() {
                ready = cycle + u64::from(issued.latency) + issued.cost[Stall::Memory];
            }
            cycle += cycles;
        }
        self.advance_to(cycle)?;
        if ready > cycle {
            writeln!(self.out, "S\t{id}\t0\tresult")?;
        }
        self.leaving.insert((ready.max(cycle), id));
        Ok(())
    }

    /// Moves the log's clock on, retiring instructions as it passes their ends.
    fn advance_to(&mut self, cycle: u64) -> io::Result<()> {
        while let Some(&(end, id)) = self.leaving.first().filter(|(end, _)| *end <= cycle) {
            self.leaving.pop_first();
            self.set_clock(end)?;
            writeln!(self.out, "R\t{id}\t{}\t0", self.retired)?;
            self.retired += 1;
        }
        self.set_clock(cycle)
    }

    fn set_clock(&mut self, cycle: u64) -> io::Result<()> {
        match self.cycle.replace(cycle) {
            None => writeln!(self.out, "C=\t{cycle}"),
            Some(before) if before < cycle => writeln!(self.out, "C\t{}", cycle - before),
            Some(_) => Ok(()),
        }
    }

    /// Retires the instructions still in flight, and gives the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        if let Some(&(end, _)) = self.leaving.last() {
            self.advance_to(end)?;
        }
        Ok(self.out)
    }
}
