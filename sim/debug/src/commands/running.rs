//! The commands that move through time.

use anyhow::{Context, Result, bail};
use zsim_asm::Binding;
use zsim_isa::{File, Register};

use super::report::Detail;
use super::{Command, Debugger, no_arguments, say};
use crate::session::{Event, Move, Session, Stride};
use crate::stack::Frame;
use crate::value::{Format, Kind, Value};

pub const FORWARDS: &[Command] = &[
    Command {
        names: &["run", "r"],
        arguments: "[< FILE]",
        help: "Run the program from its start.\n\
               It reads the same input again, or FILE. Its arguments go after '--' when zsim is started.",
        examples: &["run", "run < samples.txt"],
        run: |debugger, input| debugger.start(input, ""),
    },
    Command {
        names: &["start"],
        arguments: "[< FILE]",
        help: "Run the program from its start, and stop in main.",
        examples: &["start"],
        run: |debugger, input| debugger.start(input, "main"),
    },
    Command {
        names: &["continue", "c", "cont"],
        arguments: "[COUNT]",
        help: "Run until a breakpoint, a watchpoint, a fault or Ctrl-C.\n\
               With a count, stop at that many breakpoints from here.",
        examples: &["continue", "continue 10"],
        run: |debugger, count| debugger.run_to_events("continue", count, |session| session.resume(u64::MAX)),
    },
    Command {
        names: &["step", "s"],
        arguments: "[COUNT]",
        help: "Run to the next source line, going into calls.\nCalls to the C library are passed over.",
        examples: &["step", "step 5"],
        run: |debugger, count| debugger.steps("step", count, Detail::Line, |it| it.step_line(Stride::Into)),
    },
    Command {
        names: &["next", "n"],
        arguments: "[COUNT]",
        help: "Run to the next source line, passing over calls.",
        examples: &["next", "next 5"],
        run: |debugger, count| debugger.steps("next", count, Detail::Line, |it| it.step_line(Stride::Over)),
    },
    Command {
        names: &["stepi", "si"],
        arguments: "[COUNT]",
        help: "Run one instruction.",
        examples: &["stepi", "stepi 100"],
        run: |debugger, count| {
            debugger.steps("stepi", count, Detail::Instruction, |it| it.step_instruction(Stride::Into))
        },
    },
    Command {
        names: &["nexti", "ni"],
        arguments: "[COUNT]",
        help: "Run one instruction, or the whole of a call.",
        examples: &["nexti"],
        run: |debugger, count| {
            debugger.steps("nexti", count, Detail::Instruction, |it| it.step_instruction(Stride::Over))
        },
    },
    Command {
        names: &["finish", "fin"],
        arguments: "",
        help: "Run until the selected frame returns, and show its result.",
        examples: &["finish"],
        run: finish,
    },
    Command {
        names: &["until", "u", "advance"],
        arguments: "[LOCATION]",
        help: "Run to a location, or until the selected frame returns.\n\
               Without one, it is 'next' that runs a loop to its end.",
        examples: &["until", "until 42", "until filter.c:42"],
        run: until,
    },
    Command {
        names: &["cycle"],
        arguments: "[CYCLE | +CYCLES | -CYCLES]",
        help: "Go to a cycle, earlier or later, past any breakpoints.\n\
               Every instruction that starts before that cycle has then run. Alone, it shows the cycle.",
        examples: &["cycle 1000000", "cycle 2e9", "cycle -500"],
        run: cycle,
    },
];

pub const BACKWARDS: &[Command] = &[
    Command {
        names: &["reverse-continue", "rc"],
        arguments: "[COUNT]",
        help: "Run backwards until a breakpoint, a watchpoint or the start.\n\
               A watchpoint stops it just before the instruction that made the change.",
        examples: &["watch table[3]", "reverse-continue"],
        run: |debugger, count| debugger.run_to_events("reverse-continue", count, |session| session.reverse()),
    },
    Command {
        names: &["reverse-step", "rs"],
        arguments: "[COUNT]",
        help: "Go back to the start of the last source line, going into calls.",
        examples: &["reverse-step"],
        run: |debugger, count| debugger.steps("reverse-step", count, Detail::Line, |it| it.reverse_line(Stride::Into)),
    },
    Command {
        names: &["reverse-next", "rn"],
        arguments: "[COUNT]",
        help: "Go back to the start of the last source line, passing over calls.",
        examples: &["reverse-next 3"],
        run: |debugger, count| debugger.steps("reverse-next", count, Detail::Line, |it| it.reverse_line(Stride::Over)),
    },
    Command {
        names: &["reverse-stepi", "rsi"],
        arguments: "[COUNT]",
        help: "Undo one instruction.",
        examples: &["reverse-stepi"],
        run: |debugger, count| {
            debugger.steps("reverse-stepi", count, Detail::Instruction, |it| it.reverse_instruction(Stride::Into))
        },
    },
    Command {
        names: &["reverse-nexti", "rni"],
        arguments: "[COUNT]",
        help: "Undo one instruction, or the whole of a call.",
        examples: &["reverse-nexti"],
        run: |debugger, count| {
            debugger.steps("reverse-nexti", count, Detail::Instruction, |it| it.reverse_instruction(Stride::Over))
        },
    },
    Command {
        names: &["reverse-finish"],
        arguments: "",
        help: "Go back to the call that made the selected frame.",
        examples: &["reverse-finish"],
        run: |debugger, arguments| {
            no_arguments(arguments)?;
            let (frame, caller) = debugger.frame_and_caller()?;
            debugger.travel(Detail::Frame, |it| it.session.reverse_finish(&frame, &caller));
            Ok(())
        },
    },
];

impl<'a> Debugger<'a> {
    fn start(&mut self, input: &str, goal: &str) -> Result<()> {
        let input = match input.strip_prefix('<').map(|path| path.trim().trim_matches(['"', '\''])) {
            Some(path) => Some(zsim_files::read(path)?),
            None if input.is_empty() => None,
            None => bail!("the program's arguments are fixed when zsim starts, as in: zsim debug a.elf -- {input}"),
        };
        let parcels = if goal.is_empty() { Vec::new() } else { self.session.parcels(goal)? };
        self.session.restart();
        self.clock = 0;
        input.into_iter().for_each(|input| self.session.simulator.host().set_input(input));
        self.travel(Detail::Frame, |it| it.session.run_to(&parcels, None));
        Ok(())
    }

    fn steps(&mut self, name: &str, count: &str, detail: Detail, step: fn(&mut Session) -> Move) -> Result<()> {
        let count = self.count(count, 1)?;
        self.travel(detail, |it| (0..count).try_for_each(|_| step(&mut it.session)));
        self.repeat = Some(format!("{name} {count}"));
        Ok(())
    }

    fn run_to_events(&mut self, name: &str, count: &str, go: fn(&mut Session) -> Move) -> Result<()> {
        let (count, pass) = (self.count(count, 1)?, |event: Event| if event.is_hit() { Ok(()) } else { Err(event) });
        self.travel(Detail::Frame, |it| {
            (1..count).try_for_each(|_| go(&mut it.session).or_else(pass))?;
            go(&mut it.session)
        });
        self.repeat = Some(name.to_owned());
        Ok(())
    }

    fn frame_and_caller(&self) -> Result<(Frame<'a>, Frame<'a>)> {
        let mut frames = self.session.frames().skip(self.session.selected);
        frames.next().zip(frames.next()).context("this is the outermost frame, so it has no caller to stop in")
    }

    /// What a function has just returned, if the calling convention tells.
    fn result_of(&self, frame: &Frame) -> Option<Value> {
        let program = self.session.program;
        let (function, machine) = (frame.scopes.first().filter(|_| !frame.is_inlined)?.die, program.machine());
        // The optimiser drops a result that no caller uses.
        let is_local = program.executable.function_at(frame.activation.at())?.binding == Binding::Local;
        (!is_local || !program.dwarf.is_optimised(function.unit)).then_some(())?;
        let (ty, word) = (program.dwarf.type_of(function), machine.model.word_bits);
        let register = |file: File, number: u32| self.session.simulator.register(Register::new(file, number as u8));
        let words = ty.integral().map_or(ty.bytes().saturating_mul(8), |(bits, _)| bits).div_ceil(word);
        let bits = match ty.kind() {
            Kind::Pointer { .. } => register(File::Index, 0),
            Kind::Float { .. } if machine.registers.vector > 0 => register(File::Vector, 0),
            Kind::Record(_) if word < 32 || words > 2 => return None,
            Kind::Void | Kind::Complex { .. } | Kind::Array { .. } => return None,
            _ if words > (machine.banks.registers / 2).min(4) => return None,
            _ => (0..words).fold(0, |bits, part| bits | register(File::General, part) << (word * part)),
        };
        Some(Value::of_bytes(ty, &bits.to_le_bytes()))
    }
}

fn finish(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    no_arguments(arguments)?;
    let (frame, caller) = debugger.frame_and_caller()?;
    let arrived = debugger.announce(Detail::Frame, |it| it.session.finish(&frame));
    let has_returned = arrived == Some(true) && debugger.session.simulator.pc() == caller.activation.pc;
    if let Some(result) = debugger.result_of(&frame).filter(|_| has_returned) {
        let text = debugger.record(&result, Format::default())?;
        say!(debugger, "Value returned is {text}");
    }
    debugger.conclude(debugger.session.simulator.cycles(), arrived.is_some());
    debugger.repeat = Some("finish".to_owned());
    Ok(())
}

fn until(debugger: &mut Debugger, location: &str) -> Result<()> {
    if location.is_empty() {
        debugger.travel(Detail::Line, |it| it.session.step_line(Stride::PastLoops));
    } else {
        let (parcels, frame) = (debugger.session.parcels(location)?, debugger.frame_and_caller().ok());
        debugger.travel(Detail::Frame, |it| it.session.run_to(&parcels, frame.as_ref().map(|(frame, _)| frame)));
    }
    debugger.repeat = Some(format!("until {location}"));
    Ok(())
}

fn cycle(debugger: &mut Debugger, text: &str) -> Result<()> {
    let goal = match text.split_at_checked(1) {
        Some(("+", cycles)) => debugger.clock.saturating_add(debugger.count(cycles, 1)?),
        Some(("-", cycles)) => debugger.clock.saturating_sub(debugger.count(cycles, 1)?),
        _ => debugger.count(text, debugger.session.simulator.cycles())?,
    };
    debugger.travel(Detail::Frame, |it| it.session.go_to(goal));
    Ok(())
}
