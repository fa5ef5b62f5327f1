//! The commands that show and select frames.

use zsim_debug::{Format, Frame, TraceEntry, VariableKind, abbreviate};
use zsim_diag::{Result, bail};

use super::data::value_text;
use super::{Command, Prompt, no_arguments, say};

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
        run: |prompt, number| prompt.select(prompt.count(number, prompt.session.selected_frame() as u64)? as usize),
    },
    Command {
        names: &["up"],
        arguments: "[COUNT]",
        help: "Select the frame that called this one.",
        examples: &["up", "up 3"],
        run: |prompt, count| {
            let (selected, count) = (prompt.session.selected_frame(), prompt.count(count, 1)? as usize);
            let callers = prompt.session.frames().skip(selected + 1).take(count).count();
            if callers == 0 && count > 0 {
                bail!("this is the outermost frame");
            }
            prompt.select(selected + callers)?;
            prompt.repeat = Some("up".to_owned());
            Ok(())
        },
    },
    Command {
        names: &["down"],
        arguments: "[COUNT]",
        help: "Select the frame that this one called.",
        examples: &["down"],
        run: |prompt, count| {
            if prompt.session.selected_frame() == 0 {
                bail!("this is the innermost frame");
            }
            prompt.select(prompt.session.selected_frame().saturating_sub(prompt.count(count, 1)? as usize))?;
            prompt.repeat = Some("down".to_owned());
            Ok(())
        },
    },
    Command {
        names: &["info locals"],
        arguments: "",
        help: "Show the local variables of the selected frame, innermost block first.",
        examples: &["info locals"],
        run: |prompt, arguments| prompt.selected_variables(arguments, VariableKind::Local),
    },
    Command {
        names: &["info args"],
        arguments: "",
        help: "Show the parameters of the selected frame.",
        examples: &["info args"],
        run: |prompt, arguments| prompt.selected_variables(arguments, VariableKind::Parameter),
    },
];

impl Prompt {
    fn select(&mut self, number: usize) -> Result<()> {
        self.session.select_frame(number)?;
        let frame = self.session.inspector().frame().clone();
        say!(self, "#{number:<2} {}", self.frame_text(&frame));
        self.show_line(frame.line.as_ref());
        Ok(())
    }

    fn selected_variables(&mut self, arguments: &str, kind: VariableKind) -> Result<()> {
        no_arguments(arguments)?;
        let frame = self.session.inspector().frame().clone();
        self.variables(&frame, kind, "");
        Ok(())
    }

    fn variables(&mut self, frame: &Frame, kind: VariableKind, indent: &str) {
        let inspector = self.session.inspect(frame.clone());
        let variables = inspector.variables(kind);
        for variable in &variables {
            say!(self, "{indent}{} = {}", variable.name, value_text(&inspector, &variable.value, Format::Natural));
        }
        if !frame.has_variables() {
            say!(self, "{indent}{} was not compiled from C with -g.", frame.name);
        } else if variables.is_empty() {
            say!(self, "{indent}No {}.", if kind == VariableKind::Parameter { "arguments" } else { "locals" });
        }
    }
}

fn backtrace(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    let is_full = arguments.starts_with("full");
    let count = arguments.strip_prefix("full").unwrap_or(arguments).trim();
    let frames: Vec<Frame> = prompt.session.frames().collect();
    let shown = frames.len().min(prompt.count(count.trim_start_matches('-'), 0)? as usize);
    let rest = frames.len() - shown;
    let entries = match count.chars().next() {
        None => abbreviate(&frames),
        Some('-') => (rest..frames.len()).map(TraceEntry::Frame).collect(),
        Some(_) => (0..shown).map(TraceEntry::Frame).chain((rest > 0).then_some(TraceEntry::Omitted(rest))).collect(),
    };

    for entry in entries {
        say!(prompt, "{}", entry.text(|number| format!("#{number:<2} {}", prompt.frame_text(&frames[number]))));
        if is_full && let TraceEntry::Frame(number) = entry {
            prompt.variables(&frames[number], VariableKind::Local, "        ");
        }
    }
    if let Some(reason) = prompt.session.program().why_cut_short(&frames) {
        say!(prompt, "({reason})");
    }
    Ok(())
}
