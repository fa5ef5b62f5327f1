//! The commands. Each module holds one group, as a table that also gives its help.

mod breakpoints;
mod complete;
mod data;
mod general;
mod machine;
mod report;
mod running;
mod source;
mod stack;

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use zsim_sim::Simulator;

use crate::program::Program;
use crate::session::Session;

/// Adds a line to a debugger's answer.
macro_rules! say {
    ($debugger:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        $debugger.answer.extend([line.trim_end_matches(' '), "\n"]);
    }};
}
use say;

struct Command {
    /// Its name, and then its abbreviations besides the prefixes that no other command shares.
    names: &'static [&'static str],
    arguments: &'static str,
    /// The first line is a summary.
    help: &'static str,
    examples: &'static [&'static str],
    run: fn(&mut Debugger, &str) -> Result<()>,
}

const GROUPS: [(&str, &[Command]); 8] = [
    ("Running", running::FORWARDS),
    ("Running backwards", running::BACKWARDS),
    ("Breakpoints", breakpoints::COMMANDS),
    ("The stack", stack::COMMANDS),
    ("Source and code", source::COMMANDS),
    ("Data", data::COMMANDS),
    ("The machine", machine::COMMANDS),
    ("General", general::COMMANDS),
];

/// What a command asks of whoever is feeding the debugger its lines.
pub(crate) enum Request {
    Quit,
    Source(PathBuf),
}

/// A program under the debugger, which takes commands as text and answers in text.
pub struct Debugger<'a> {
    session: Session<'a>,
    answer: String,
    pub(crate) request: Option<Request>,
    /// What an empty line stands for.
    pub(crate) repeat: Option<String>,
    /// The cycle of the last stop. After `tick` it may be in the middle of an instruction.
    clock: u64,
    /// How much the program had used the terminal when its last line was ended for it.
    traffic: u64,
    breakpoints_made: u32,
    displays: data::Displays,
    examined: data::Examined,
    listing: source::Listing<'a>,
}

impl<'a> Debugger<'a> {
    /// `simulator` must hold the same program, and not have run yet.
    pub fn new(program: &'a Program<'a>, simulator: Simulator) -> Debugger<'a> {
        let (answer, request, repeat, clock, traffic, breakpoints_made, displays, examined, listing) =
            Default::default();
        let session = Session::new(program, simulator);
        Debugger { session, answer, request, repeat, clock, traffic, breakpoints_made, displays, examined, listing }
    }

    /// Runs one command, and gives its answer. A command that fails has changed nothing.
    pub fn execute(&mut self, line: &str) -> Result<String> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(String::new());
        }
        self.repeat = None;
        let (command, arguments) = find(line)?;
        let outcome = (command.run)(self, arguments);
        let answer = std::mem::take(&mut self.answer);
        outcome.map(|()| answer)
    }

    /// The program's state, to look at. To change it other than by commands makes the past wrong.
    pub fn simulator(&mut self) -> &mut Simulator {
        &mut self.session.simulator
    }

    /// The value of an argument that counts something.
    fn count(&self, text: &str, default: u64) -> Result<u64> {
        if text.is_empty() {
            return Ok(default);
        }
        let context = self.session.context();
        let count = context.number(context.value_of(text)?)?.integer();
        count.try_into().map_err(|_| anyhow!("expected a count, not {count}"))
    }
}

fn commands() -> impl Iterator<Item = &'static Command> + Clone {
    GROUPS.into_iter().flat_map(|(_, commands)| commands)
}

/// The first word of a line, which ends where `print/x` and `p-1` expect, and the rest.
fn first_word(line: &str) -> (&str, &str) {
    let end = line.char_indices().find(|&(at, it)| !(it.is_alphanumeric() || it == '_' || it == '-' && at > 1));
    let (word, rest) = line.split_at(end.map_or(line.len(), |(at, _)| at));
    if word.is_empty() { line.split_once(' ').unwrap_or((line, "")) } else { (word, rest.trim()) }
}

/// The command that a line starts with, and its arguments. The name of a kind of `info` is two words.
fn find(line: &str) -> Result<(&'static Command, &str)> {
    let (word, arguments) = first_word(line);
    let command = choose(word, "", commands().filter(|command| !command.names[0].contains(' ')))?;
    if command.names[0] != "info" || arguments.is_empty() {
        return Ok((command, arguments));
    }
    let (word, arguments) = first_word(arguments);
    Ok((choose(word, "info ", commands().filter(|command| command.names[0].contains(' ')))?, arguments))
}

fn choose(word: &str, prefix: &str, among: impl Iterator<Item = &'static Command> + Clone) -> Result<&'static Command> {
    let typed = format!("{prefix}{word}");
    if let Some(command) = among.clone().find(|command| command.names.contains(&typed.as_str())) {
        return Ok(command);
    }
    let begun: Vec<_> = among.clone().filter(|command| command.names[0].starts_with(&typed)).collect();
    match begun[..] {
        [only] => Ok(only),
        [] => match zsim_diag::suggest(word, among.map(|command| &command.names[0][prefix.len()..])) {
            Some(name) => bail!("there is no command '{typed}'; did you mean '{prefix}{name}'?"),
            None => bail!("there is no command '{typed}'; 'help' lists them"),
        },
        _ => bail!("'{typed}' could be any of {}", begun.iter().map(|it| it.names[0]).collect::<Vec<_>>().join(", ")),
    }
}

fn no_arguments(arguments: &str) -> Result<()> {
    if arguments.is_empty() { Ok(()) } else { bail!("this command takes no argument, but was given '{arguments}'") }
}
