//! The commands that show the registers and the pipeline.

use anyhow::{Result, anyhow, bail};
use zsim_asm::code_address;
use zsim_isa::{File, Register};
use zsim_sim::{Issued, Stall};

use super::report::Detail;
use super::{Command, Debugger, no_arguments, say};
use crate::value::{Format, Kind};

const REGISTERS_PER_LINE: usize = 4;
const DIAGRAM_ROWS: u64 = 12;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["info registers", "info all-registers"],
        arguments: "[REGISTER...]",
        help: "Show the registers by bank, in hex, with '*' at the current bank.\n\
               In an outer frame, '?' stands for a value that a call has lost.",
        examples: &["info registers", "info registers r0 sp"],
        run: |debugger, names| {
            if names.is_empty() { all_registers(debugger) } else { named_registers(debugger, names) }
        },
    },
    Command {
        names: &["info vector"],
        arguments: "[LANES]",
        help: "Show the vector registers that are not zero.\nLANES is one of f32 f64 i8 u8 i16 u16 i32 u32 i64 u64.",
        examples: &["info vector", "info vector i32", "print/x $v3.u8"],
        run: vectors,
    },
    Command {
        names: &["tick", "t"],
        arguments: "[COUNT]",
        help: "Run one cycle, and say what it went on.\n\
               An instruction's results show from its first cycle that is not a wait for data.",
        examples: &["tick", "tick 20"],
        run: tick,
    },
    Command {
        names: &["pipeline"],
        arguments: "[COUNT]",
        help: "Draw the last instructions cycle by cycle, with the cause of each stall.\n\
               It shows 12 of them, or up to 64.",
        examples: &["pipeline", "pipeline 30"],
        run: pipeline,
    },
    Command {
        names: &["info cycles"],
        arguments: "",
        help: "Show the instructions and stalls so far.",
        examples: &["info cycles"],
        run: |debugger, arguments| {
            no_arguments(arguments)?;
            let stats = debugger.session.simulator.stats();
            say!(debugger, "{:>14}  cycles\n{:>14}  instructions", stats.cycles(), stats.instructions);
            Stall::ALL.into_iter().for_each(|stall| say!(debugger, "{:>14}  {}", stats[stall], stall.name()));
            Ok(())
        },
    },
    Command {
        names: &["info history", "info record"],
        arguments: "",
        help: "Show how much memory the past takes.",
        examples: &["info history"],
        run: |debugger, arguments| {
            let (count, bytes) = no_arguments(arguments).map(|()| debugger.session.history.size())?;
            say!(debugger, "Checkpoints: {count}, in {:.1} MiB.", bytes as f64 / f64::from(1 << 20));
            Ok(())
        },
    },
];

fn named_registers(debugger: &mut Debugger, names: &str) -> Result<()> {
    let context = debugger.session.context();
    for name in names.split_whitespace().map(|name| name.trim_start_matches('$')) {
        let value = context.dollar(name)?;
        let [hex, natural] = [Some('x'), None].map(|letter| context.printer(Format(letter)).show(&value));
        match value.ty.kind() {
            Kind::Record(_) => say!(debugger, "{name:<6} {natural}"),
            _ => say!(debugger, "{name:<6} {hex:<12} {natural}"),
        }
    }
    Ok(())
}

fn all_registers(debugger: &mut Debugger) -> Result<()> {
    let context = debugger.session.context();
    let (machine, activation) = (context.program.machine(), &context.frame.activation);
    let cell = |register: Register| {
        let name = if register == machine.stack_pointer() { "sp".to_owned() } else { register.to_string() };
        let width = machine.bits(register.file).div_ceil(4) as usize;
        let value =
            activation.register(context.simulator, register).map_or("?".to_owned(), |it| format!("{it:0width$x}"));
        format!("{name:>4} {value:<8}")
    };
    let file =
        |file: File| (0..machine.count(file)).map(|number| Register::new(file, number as u8)).collect::<Vec<_>>();
    let general = file(File::General);
    let banks = general.chunks(machine.banks.registers as usize).zip(0..).map(|(registers, bank)| {
        (format!("{} bank {bank}", if bank == context.simulator.bank() { '*' } else { ' ' }), registers.to_vec())
    });
    let others = [("  index", File::Index), ("  modify", File::Modify), ("  predicate", File::Predicate)];
    for (mut title, registers) in banks.chain(others.map(|(title, it)| (title.to_owned(), file(it)))) {
        for row in registers.chunks(REGISTERS_PER_LINE) {
            let cells: Vec<String> = row.iter().copied().map(cell).collect();
            say!(debugger, "{:<12}{}", std::mem::take(&mut title), cells.join("  "));
        }
    }
    let show = |name: &str| context.dollar(name).map(|value| context.printer(Format::default()).show(&value));
    say!(debugger, "  pc {}   lr {}   carry {}", show("pc")?, show("lr")?, show("carry")?);
    Ok(())
}

fn vectors(debugger: &mut Debugger, lanes: &str) -> Result<()> {
    let (context, lanes) = (debugger.session.context(), if lanes.is_empty() { "f32" } else { lanes });
    let machine = context.program.machine();
    if machine.registers.vector == 0 {
        bail!("{} has no vector registers", machine.name);
    }
    for register in (0..machine.registers.vector).map(|number| Register::new(File::Vector, number as u8)) {
        let view = context.members(context.register(register))?.into_iter().find(|(name, _)| name == lanes);
        let (_, value) =
            view.ok_or_else(|| anyhow!("'{lanes}' is not a kind of lane; 'help info vector' lists them"))?;
        if context.frame.activation.register(context.simulator, register) != Some(0) {
            say!(debugger, "{:<5} {}", register.to_string(), context.printer(Format::default()).show(&value));
        }
    }
    if debugger.answer.is_empty() {
        say!(debugger, "All the vector registers are zero.");
    }
    Ok(())
}

impl Debugger<'_> {
    /// The instructions that led here, oldest first: `count` of them, if so many are known.
    fn recent(&mut self, count: usize) -> Vec<Issued> {
        if self.session.simulator.recent().count() < count {
            self.session.replay_recent();
        }
        let recent: Vec<Issued> = self.session.simulator.recent().copied().collect();
        recent[recent.len().saturating_sub(count)..].to_vec()
    }
}

/// What each of an instruction's cycles went on. `None` is its issue.
fn cycles_of(issued: &Issued) -> impl Iterator<Item = Option<Stall>> {
    issued.phases().flat_map(|(phase, cycles)| std::iter::repeat_n(phase, cycles as usize))
}

fn tick(debugger: &mut Debugger, count: &str) -> Result<()> {
    let count = debugger.count(count, 1)?.max(1);
    let goal = debugger.clock.saturating_add(count);
    let arrived = debugger.announce(Detail::Instruction, |it| it.session.resume(goal));
    // A breakpoint is seen as soon as the instruction before it has started.
    let clock = if arrived == Some(true) { goal } else { goal.min(debugger.session.simulator.cycles()) };
    if clock == goal {
        let (cycle, program) = (goal - 1, debugger.session.program);
        let (pc, phase) = match debugger.recent(1).pop().filter(|last| last.end() > cycle) {
            Some(last) => (last.pc, cycles_of(&last).nth(cycle.saturating_sub(last.begin) as usize).flatten()),
            None => (debugger.session.simulator.pc(), Some(Stall::Data)),
        };
        let what = phase.map_or("issued".to_owned(), |stall| format!("{} stall of", stall.name()));
        say!(debugger, "Cycle {cycle}: {what} {}", program.instruction_text(pc));
    }
    debugger.conclude(clock, arrived.is_some());
    debugger.repeat = Some(format!("tick {count}"));
    Ok(())
}

fn letter(phase: Option<Stall>) -> char {
    match phase {
        None => 'X',
        Some(Stall::Data) => 'd',
        Some(Stall::Far) => 'f',
        Some(Stall::Immediate) => 'i',
        Some(Stall::Branch) => 'b',
        Some(Stall::BankSwitch) => 's',
        Some(Stall::Busy) => 'u',
        Some(Stall::Memory) => 'm',
    }
}

fn pipeline(debugger: &mut Debugger, count: &str) -> Result<()> {
    let recent = debugger.recent(debugger.count(count, DIAGRAM_ROWS)?.max(1) as usize);
    let Some(origin) = recent.first().map(|first| first.begin) else {
        bail!("no instruction has run since the start or the last 'set'")
    };
    let bar = |issued: &Issued| {
        let mut bar = " ".repeat((issued.begin - origin) as usize);
        bar.extend(cycles_of(issued).map(letter));
        let ready = bar.find('X').unwrap_or(0) + issued.latency as usize + issued.cost[Stall::Memory] as usize;
        format!("{bar:-<ready$}")
    };
    let rows: Vec<_> =
        recent.iter().map(|it| (it, debugger.session.program.instruction_text(it.pc), bar(it))).collect();
    let (text_width, width) =
        rows.iter().fold((0, 0), |(text, bar), row| (row.1.len().max(text), row.2.len().max(bar)));
    let ruler: String = (0..width as u64).map(|column| char::from(b'0' + ((origin + column) % 10) as u8)).collect();
    say!(debugger, "{:>indent$}  {ruler}", format!("from cycle {origin}"), indent = text_width + 12);
    for (issued, text, bar) in rows {
        let stalls = issued.phases().filter_map(|(stall, cycles)| Some(format!("{} {cycles}", stall?.name())));
        let notes: Vec<String> = issued.suppressed.then(|| "skipped".to_owned()).into_iter().chain(stalls).collect();
        let gap = " ".repeat(width - bar.len());
        say!(debugger, "{:#x}  {text:<text_width$}  {bar}{gap}  {}", code_address(issued.pc), notes.join(", "));
    }
    let stalls = Stall::ALL.into_iter().filter(|&stall| recent.iter().any(|issued| issued.cost[stall] > 0));
    let legend: String = stalls.map(|stall| format!(", {} {}", letter(Some(stall)), stall.name())).collect();
    say!(debugger, "X issue, - result on its way{legend}");
    Ok(())
}
