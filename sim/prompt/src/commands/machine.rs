//! The commands that show the registers and the pipeline.

use zsim_asm::code_address;
use zsim_debug::{CycleUse, Format, RegisterValue};
use zsim_diag::{Context, Result, bail, ensure};
use zsim_isa::File;
use zsim_sim::{OpenLoop, Stall};

use super::report::Detail;
use super::{Command, Prompt, diagram, no_arguments, say};

const REGISTERS_PER_LINE: usize = 4;
const DIAGRAM_ROWS: u64 = 12;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["info registers", "info all-registers"],
        arguments: "[REGISTER...]",
        help: "Show the registers by bank, in hex, with '*' at the current bank, and the hardware loops that are open.\n\
               In an outer frame, '?' stands for a value that a call has lost.",
        examples: &["info registers", "info registers r0 sp"],
        run: |prompt, names| {
            if names.is_empty() { all_registers(prompt) } else { named_registers(prompt, names) }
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
        run: |prompt, arguments| {
            no_arguments(arguments)?;
            let stats = prompt.session.simulator().stats();
            say!(prompt, "{:>14}  cycles\n{:>14}  instructions", stats.cycles(), stats.instructions);
            if !prompt.session.program().machine().slots.is_empty() {
                say!(prompt, "{:>14}  operations", stats.operations);
            }
            Stall::ALL.into_iter().for_each(|stall| say!(prompt, "{:>14}  {}", stats[stall], stall.name()));
            Ok(())
        },
    },
    Command {
        names: &["info history", "info record"],
        arguments: "",
        help: "Show how much memory the past takes.",
        examples: &["info history"],
        run: |prompt, arguments| {
            no_arguments(arguments)?;
            let (count, bytes) = prompt.session.history_size();
            say!(prompt, "Checkpoints: {count}, in {:.1} MiB.", bytes as f64 / f64::from(1 << 20));
            Ok(())
        },
    },
];

fn named_registers(prompt: &mut Prompt, names: &str) -> Result<()> {
    let inspector = prompt.session.inspector();
    for name in names.split_whitespace().map(|name| name.trim_start_matches('$')) {
        let value = inspector.dollar(name)?;
        let natural = inspector.format(&value, Format::Natural);
        if value.ty().is_record() {
            say!(prompt, "{name:<6} {natural}");
        } else {
            say!(prompt, "{name:<6} {:<12} {natural}", inspector.format(&value, Format::Hex));
        }
    }
    Ok(())
}

fn register_cell(register: &RegisterValue) -> String {
    let digits = register.bits.div_ceil(4) as usize;
    let contents = register.contents.map_or("?".to_owned(), |contents| format!("{contents:0digits$x}"));
    format!("{:>4} {contents:<8}", register.name)
}

fn all_registers(prompt: &mut Prompt) -> Result<()> {
    let inspector = prompt.session.inspector();
    for group in inspector.register_groups() {
        let mut title = match (group.bank, group.file) {
            (Some(bank), _) => format!("{} bank {bank}", if group.is_current_bank { '*' } else { ' ' }),
            (_, File::Index) => "  index".to_owned(),
            (_, File::Modify) => "  modify".to_owned(),
            (_, File::Predicate) => "  predicate".to_owned(),
            (_, File::System) => "  system".to_owned(),
            (_, File::Further(file)) => {
                format!("  {} ", prompt.session.program().machine().files[usize::from(file)].name)
            }
            _ => continue,
        };
        for row in group.registers.chunks(REGISTERS_PER_LINE) {
            let cells: Vec<String> = row.iter().map(register_cell).collect();
            say!(prompt, "{:<12}{}", std::mem::take(&mut title), cells.join("  "));
        }
    }
    let show = |name: &str| inspector.dollar(name).map(|value| inspector.format(&value, Format::Natural));
    say!(prompt, "  pc {}   lr {}   carry {}", show("pc")?, show("lr")?, show("carry")?);

    let loops = prompt.session.simulator().open_loops();
    for (level, OpenLoop { body, count }) in loops.into_iter().enumerate() {
        let [start, end] = [body.start, body.end]
            .map(|pc| format!("{:#x} {}", code_address(pc), prompt.session.program().code_label(pc)));
        say!(prompt, "  loop {level}: from {start} up to {end}, with {count} to run, this one included");
    }
    Ok(())
}

fn vectors(prompt: &mut Prompt, lanes: &str) -> Result<()> {
    let lanes = if lanes.is_empty() { "f32" } else { lanes };
    let inspector = prompt.session.inspector();
    let Some(group) = inspector.register_groups().into_iter().find(|group| group.file == File::Vector) else {
        bail!("{} has no vector registers", prompt.session.program().machine().name);
    };
    for register in group.registers {
        let view =
            inspector.members(&inspector.register(register.register))?.into_iter().find(|view| view.name == lanes);
        let view = view.with_context(|| format!("'{lanes}' is not a kind of lane; 'help info vector' lists them"))?;
        if register.contents != Some(0) {
            say!(prompt, "{:<5} {}", register.name, inspector.format(&view.value, Format::Natural));
        }
    }
    if prompt.answer.is_empty() {
        say!(prompt, "All the vector registers are zero.");
    }
    Ok(())
}

fn tick(prompt: &mut Prompt, count: &str) -> Result<()> {
    let count = prompt.count(count, 1)?.max(1);
    let departure = prompt.departure();
    let (reason, last_cycle) = prompt.session.tick(count);
    prompt.report_place(&departure, &reason, Detail::Instruction);
    if let Some(CycleUse { cycle, pc, stall }) = last_cycle {
        let what = stall.map_or("issued".to_owned(), |stall| format!("{} stall of", stall.name()));
        say!(prompt, "Cycle {cycle}: {what} {}", prompt.session.program().disassemble_one(pc).text);
    }
    prompt.report_end(&departure, &reason);
    prompt.repeat = Some(format!("tick {count}"));
    Ok(())
}

fn pipeline(prompt: &mut Prompt, count: &str) -> Result<()> {
    let count = prompt.count(count, DIAGRAM_ROWS)?.max(1);
    let recent = prompt.session.recent_instructions(count as usize);
    ensure!(!recent.is_empty(), "no instruction has run since the start or the last 'set'");
    for line in diagram::draw(prompt.session.program(), &recent) {
        say!(prompt, "{line}");
    }
    Ok(())
}
