//! The commands that move through time.

use zsim_debug::Direction::{Backwards, Forwards};
use zsim_debug::{Direction, Format, Location, Motion, Reach, Stride};
use zsim_diag::{Result, bail};

use super::report::Detail;
use super::{Command, Prompt, no_arguments, say, unquoted};

pub const FORWARDS: &[Command] = &[
    Command {
        names: &["run", "r"],
        arguments: "[< FILE]",
        help: "Run the program from its start.\n\
               It reads the same input again, or FILE. Its arguments go after '--' when zsim is started.",
        examples: &["run", "run < samples.txt"],
        run: |prompt, input| prompt.start(input, None),
    },
    Command {
        names: &["start"],
        arguments: "[< FILE]",
        help: "Run the program from its start, and stop in main.",
        examples: &["start"],
        run: |prompt, input| prompt.start(input, Some(Location::function("main"))),
    },
    Command {
        names: &["continue", "c", "cont"],
        arguments: "[COUNT]",
        help: "Run until a breakpoint, a watchpoint, a fault or Ctrl-C.\n\
               With a count, stop at that many breakpoints from here.",
        examples: &["continue", "continue 10"],
        run: |prompt, count| prompt.go("continue", count, Motion::Continue, Forwards),
    },
    Command {
        names: &["step", "s"],
        arguments: "[COUNT]",
        help: "Run to the next source line, going into calls.\nCalls to the C library are passed over.",
        examples: &["step", "step 5"],
        run: |prompt, count| prompt.go("step", count, Motion::Line(Stride::Into), Forwards),
    },
    Command {
        names: &["next", "n"],
        arguments: "[COUNT]",
        help: "Run to the next source line, passing over calls.",
        examples: &["next", "next 5"],
        run: |prompt, count| prompt.go("next", count, Motion::Line(Stride::Over), Forwards),
    },
    Command {
        names: &["stepi", "si"],
        arguments: "[COUNT]",
        help: "Run one instruction.",
        examples: &["stepi", "stepi 100"],
        run: |prompt, count| prompt.go("stepi", count, Motion::Instruction(Stride::Into), Forwards),
    },
    Command {
        names: &["nexti", "ni"],
        arguments: "[COUNT]",
        help: "Run one instruction, or the whole of a call.",
        examples: &["nexti"],
        run: |prompt, count| prompt.go("nexti", count, Motion::Instruction(Stride::Over), Forwards),
    },
    Command {
        names: &["finish", "fin"],
        arguments: "",
        help: "Run until the selected frame returns, and show its result.",
        examples: &["finish"],
        run: finish,
    },
    Command {
        names: &["until", "u"],
        arguments: "[LOCATION]",
        help: "Run to a location, or until the selected frame returns.\n\
               It does not stop in a recursive call. Without a location, it is 'next' that runs a loop to its end.",
        examples: &["until", "until 42", "until filter.c:42"],
        run: |prompt, location| prompt.run_to("until", location, Reach::NotInRecursion),
    },
    Command {
        names: &["advance"],
        arguments: "[LOCATION]",
        help: "As 'until', but it stops in a recursive call too.",
        examples: &["advance 42"],
        run: |prompt, location| prompt.run_to("advance", location, Reach::AnyCall),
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
        run: |prompt, count| prompt.go("reverse-continue", count, Motion::Continue, Backwards),
    },
    Command {
        names: &["reverse-step", "rs"],
        arguments: "[COUNT]",
        help: "Go back to the start of the last source line, going into calls.",
        examples: &["reverse-step"],
        run: |prompt, count| prompt.go("reverse-step", count, Motion::Line(Stride::Into), Backwards),
    },
    Command {
        names: &["reverse-next", "rn"],
        arguments: "[COUNT]",
        help: "Go back to the start of the last source line, passing over calls.",
        examples: &["reverse-next 3"],
        run: |prompt, count| prompt.go("reverse-next", count, Motion::Line(Stride::Over), Backwards),
    },
    Command {
        names: &["reverse-stepi", "rsi"],
        arguments: "[COUNT]",
        help: "Undo one instruction.",
        examples: &["reverse-stepi"],
        run: |prompt, count| prompt.go("reverse-stepi", count, Motion::Instruction(Stride::Into), Backwards),
    },
    Command {
        names: &["reverse-nexti", "rni"],
        arguments: "[COUNT]",
        help: "Undo one instruction, or the whole of a call.",
        examples: &["reverse-nexti"],
        run: |prompt, count| prompt.go("reverse-nexti", count, Motion::Instruction(Stride::Over), Backwards),
    },
    Command {
        names: &["reverse-finish"],
        arguments: "",
        help: "Go back to the call that made the selected frame.",
        examples: &["reverse-finish"],
        run: |prompt, arguments| {
            no_arguments(arguments)?;
            let departure = prompt.departure();
            let reason = prompt.session.reverse_finish()?;
            prompt.report(&departure, &reason, Detail::Frame);
            Ok(())
        },
    },
];

impl Prompt {
    fn start(&mut self, arguments: &str, goal: Option<Location>) -> Result<()> {
        let input = match arguments.strip_prefix('<') {
            Some(path) => Some(zsim_files::read(unquoted(path))?),
            None if arguments.is_empty() => None,
            None => bail!("the program's arguments are fixed when zsim starts, as in: zsim debug a.elf -- {arguments}"),
        };
        // A command that fails must not have restarted the program.
        if let Some(goal) = &goal {
            self.session.sites(goal)?;
        }

        self.session.restart(input);
        let departure = self.departure();
        let reason = match &goal {
            Some(goal) => self.session.run_to(goal, Reach::AnyCall)?,
            None => self.session.go(Motion::Continue, Forwards, 1),
        };
        self.report(&departure, &reason, Detail::Frame);
        Ok(())
    }

    fn go(&mut self, name: &str, count: &str, motion: Motion, direction: Direction) -> Result<()> {
        let count = self.count(count, 1)?;
        let (detail, repeat) = match motion {
            Motion::Continue => (Detail::Frame, name.to_owned()),
            Motion::Line(_) => (Detail::Line, format!("{name} {count}")),
            Motion::Instruction(_) => (Detail::Instruction, format!("{name} {count}")),
        };
        let departure = self.departure();
        let reason = self.session.go(motion, direction, count);
        self.report(&departure, &reason, detail);
        self.repeat = Some(repeat);
        Ok(())
    }

    fn run_to(&mut self, name: &str, location: &str, reach: Reach) -> Result<()> {
        let departure = self.departure();
        let (reason, detail) = match location {
            "" => (self.session.go(Motion::Line(Stride::PastLoops), Forwards, 1), Detail::Line),
            _ => (self.session.run_to(&self.location(location)?, reach)?, Detail::Frame),
        };
        self.report(&departure, &reason, detail);
        self.repeat = Some(format!("{name} {location}"));
        Ok(())
    }
}

fn finish(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    no_arguments(arguments)?;
    let departure = prompt.departure();
    let (reason, result) = prompt.session.finish()?;
    prompt.report_place(&departure, &reason, Detail::Frame);
    if let Some(result) = result {
        let text = prompt.record(&result, Format::Natural)?;
        say!(prompt, "Value returned is {text}");
    }
    prompt.report_end(&departure, &reason);
    prompt.repeat = Some("finish".to_owned());
    Ok(())
}

fn cycle(prompt: &mut Prompt, text: &str) -> Result<()> {
    let (clock, now) = (prompt.session.clock(), prompt.session.simulator().cycles());
    let goal = match text.split_at_checked(1) {
        Some(("+", cycles)) => clock.saturating_add(prompt.count(cycles, 1)?),
        Some(("-", cycles)) => clock.saturating_sub(prompt.count(cycles, 1)?),
        _ => prompt.count(text, now)?,
    };
    let departure = prompt.departure();
    let reason = prompt.session.go_to_cycle(goal);
    prompt.report(&departure, &reason, Detail::Frame);
    Ok(())
}
