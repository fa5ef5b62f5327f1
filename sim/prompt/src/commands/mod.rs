//! The commands. Each module holds one group, as a table that also gives its help.

mod breakpoints;
mod complete;
mod data;
mod diagram;
mod general;
mod location;
mod machine;
mod report;
mod running;
mod source;
mod stack;

use std::path::PathBuf;

use zsim_debug::Session;
use zsim_diag::{Context, Result, bail};

/// Adds a line to the answer.
macro_rules! say {
    ($prompt:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        $prompt.answer.extend([line.trim_end_matches(' '), "\n"]);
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
    run: fn(&mut Prompt, &str) -> Result<()>,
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

/// A debugging session that takes commands as text, and answers in text.
pub struct Prompt {
    session: Session,
    answer: String,
    pub(crate) request: Option<Request>,
    /// What an empty line stands for.
    pub(crate) repeat: Option<String>,
    /// How much the program had used the terminal when its last line was ended for it.
    terminal_traffic: u64,
    displays: data::Displays,
    examined: data::Examined,
    listing: source::Listing,
}

impl Prompt {
    pub fn new(session: Session) -> Prompt {
        Prompt {
            session,
            answer: String::new(),
            request: None,
            repeat: None,
            terminal_traffic: 0,
            displays: data::Displays::default(),
            examined: data::Examined::default(),
            listing: source::Listing::default(),
        }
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
        for warning in self.session.take_warnings() {
            say!(self, "warning: {warning}");
        }
        let answer = std::mem::take(&mut self.answer);
        outcome.map(|()| answer)
    }

    pub fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    /// The value of an argument that counts something.
    fn count(&self, text: &str, default: u64) -> Result<u64> {
        if text.is_empty() {
            return Ok(default);
        }
        let inspector = self.session.inspector();
        let count = inspector.number(&inspector.value_of(text)?)?.integer();
        u64::try_from(count).ok().with_context(|| format!("expected a count, not {count}"))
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

/// A name without the quotes that may be around it.
fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

fn no_arguments(arguments: &str) -> Result<()> {
    if arguments.is_empty() { Ok(()) } else { bail!("this command takes no argument, but was given '{arguments}'") }
}
