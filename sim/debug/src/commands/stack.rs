//! The commands that show and select frames.

use anyhow::{Result, bail};

use super::{Command, Debugger, no_arguments, say};
use crate::backtrace::{Entry, abbreviate, why_cut_short};
use crate::stack::Frame;
use crate::value::{Format, Value};

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["backtrace", "bt", "where"],
        arguments: "[full] [COUNT | -COUNT]",
        help: "List the calls in progress, innermost first.\n\
               Deep recursion is abbreviated, unless a count asks for the innermost or the outermost frames.\n\
               'full' adds the locals.",
        examples: &["backtrace", "bt 5", "bt full"],
        run: backtrace,
    },
    Command {
        names: &["frame", "f"],
        arguments: "[NUMBER]",
        help: "Select a frame, or show the selected one.",
        examples: &["frame 2"],
        run: |debugger, number| {
            let number = debugger.count(number, debugger.session.selected as u64)? as usize;
            let count = debugger.session.frames().take(number.saturating_add(1)).count();
            if count <= number {
                bail!("there is no frame {number}; the outermost is {}", count - 1);
            }
            debugger.select(number);
            Ok(())
        },
    },
    Command {
        names: &["up"],
        arguments: "[COUNT]",
        help: "Select the frame that called this one.",
        examples: &["up", "up 3"],
        run: |debugger, count| {
            let (selected, count) = (debugger.session.selected, debugger.count(count, 1)? as usize);
            let callers = debugger.session.frames().skip(selected + 1).take(count).count();
            if callers == 0 && count > 0 {
                bail!("this is the outermost frame");
            }
            debugger.select(selected + callers);
            debugger.repeat = Some("up".to_owned());
            Ok(())
        },
    },
    Command {
        names: &["down"],
        arguments: "[COUNT]",
        help: "Select the frame that this one called.",
        examples: &["down"],
        run: |debugger, count| {
            if debugger.session.selected == 0 {
                bail!("this is the innermost frame");
            }
            debugger.select(debugger.session.selected.saturating_sub(debugger.count(count, 1)? as usize));
            debugger.repeat = Some("down".to_owned());
            Ok(())
        },
    },
    Command {
        names: &["info locals"],
        arguments: "",
        help: "Show the local variables of the selected frame, innermost block first.",
        examples: &["info locals"],
        run: |debugger, arguments| debugger.selected_variables(arguments, false),
    },
    Command {
        names: &["info args"],
        arguments: "",
        help: "Show the parameters of the selected frame.",
        examples: &["info args"],
        run: |debugger, arguments| debugger.selected_variables(arguments, true),
    },
];

impl<'a> Debugger<'a> {
    fn select(&mut self, number: usize) {
        self.session.selected = number;
        let frame = self.session.context().frame;
        say!(self, "#{number:<2} {}", self.frame_text(&frame));
        self.show_line(frame.line);
    }

    fn selected_variables(&mut self, arguments: &str, parameters: bool) -> Result<()> {
        let frame = self.session.context().frame;
        no_arguments(arguments).map(|()| self.variables(&frame, parameters, ""))
    }

    fn variables(&mut self, frame: &Frame<'a>, parameters: bool, indent: &str) {
        let (context, before) = (self.session.context_in(frame.clone()), self.answer.len());
        for variable in frame.variables().filter(|variable| variable.is_parameter == parameters) {
            let value = Value::variable(context.program, context.simulator, frame, variable.die);
            say!(self, "{indent}{} = {}", variable.name, context.printer(Format::default()).show(&value));
        }
        if frame.scopes.is_empty() || frame.line.is_some_and(|line| line.is_in_library()) {
            say!(self, "{indent}{} was not compiled from C with -g.", frame.name);
        } else if self.answer.len() == before {
            say!(self, "{indent}No {}.", if parameters { "arguments" } else { "locals" });
        }
    }
}

fn backtrace(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    let count = arguments.strip_prefix("full").map_or(arguments, str::trim);
    let (is_full, frames) = (count != arguments, debugger.session.frames().collect::<Vec<_>>());
    let length = frames.len().min(debugger.count(count.trim_start_matches('-'), 0)? as usize);
    let rest = frames.len() - length;
    let entries = match count.chars().next() {
        None => abbreviate(&frames),
        Some('-') => (rest..frames.len()).map(Entry::Frame).collect(),
        Some(_) => (0..length).map(Entry::Frame).chain((rest > 0).then_some(Entry::Omitted(rest))).collect(),
    };
    for entry in entries {
        say!(debugger, "{}", entry.text(|number| format!("#{number:<2} {}", debugger.frame_text(&frames[number]))));
        if let (Entry::Frame(number), true) = (entry, is_full) {
            debugger.variables(&frames[number], false, "        ");
        }
    }
    if let Some(reason) = why_cut_short(debugger.session.program, &frames) {
        say!(debugger, "({reason})");
    }
    Ok(())
}
