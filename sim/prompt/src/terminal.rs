//! Feeds the prompt its lines: from the command line, from files, and from the terminal or a pipe.

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal, Write};
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};
use rustyline::{CompletionType, Config, Editor};
use zsim_diag::{Context, Report, Result, bail};

use crate::commands::{Prompt, Request};

const MAX_SCRIPT_DEPTH: usize = 32;
const REMEMBERED_LINES: usize = 1000;

/// Where the commands come from.
pub struct Conversation<'c> {
    /// The commands to run first.
    pub opening: Vec<String>,
    /// Whether to leave after those, and not read standard input.
    pub is_batch: bool,
    /// The file that keeps the lines typed at the prompt.
    pub history: Option<PathBuf>,
    /// The simulator's interrupt flag.
    pub interrupt: &'c AtomicBool,
    /// Shows a command's failure.
    pub complain: fn(&Report),
}

/// Runs commands until they end or one quits. It tells whether all succeeded, but for those typed at the terminal.
/// It is an error if their answers cannot be written.
pub fn converse(prompt: Prompt, conversation: &Conversation) -> Result<(bool, Prompt)> {
    let prompt = RefCell::new(prompt);
    let mut driver = Driver { prompt: &prompt, conversation, has_failed: false, output_error: None };
    if conversation.opening.iter().try_for_each(|line| driver.obey(line)).is_continue() && !conversation.is_batch {
        if io::stdin().is_terminal() {
            driver.read_terminal().context("cannot read from the terminal")?;
            driver.has_failed = false;
        } else {
            driver.read_pipe().context("cannot read standard input")?;
        }
    }
    match driver.output_error {
        // Whoever closed the pipe has read enough.
        Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot write standard output"),
        _ => Ok((!driver.has_failed, prompt.into_inner())),
    }
}

/// Gives the lines of a script, each as soon as it has ended with LF, CR or both. A byte order mark is no part of one.
fn lines(input: impl BufRead) -> impl Iterator<Item = io::Result<String>> {
    let mut bytes = input.bytes();
    let mut previous = None;
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        loop {
            let byte = match bytes.next() {
                None if line.is_empty() => return None,
                None => break,
                Some(Err(error)) => return Some(Err(error)),
                Some(Ok(byte)) => byte,
            };
            match (previous.replace(byte), byte) {
                (Some(b'\r'), b'\n') => {}
                (_, b'\r' | b'\n') => break,
                _ => line.push(byte),
            }
        }
        Some(Ok(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').to_owned()))
    })
}

struct Driver<'a> {
    prompt: &'a RefCell<Prompt>,
    conversation: &'a Conversation<'a>,
    has_failed: bool,
    output_error: Option<io::Error>,
}

impl Driver<'_> {
    fn read_pipe(&mut self) -> io::Result<()> {
        for line in lines(io::stdin().lock()) {
            if self.obey_or_repeat(&line?).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn read_terminal(&mut self) -> rustyline::Result<()> {
        let config =
            Config::builder().completion_type(CompletionType::List).max_history_size(REMEMBERED_LINES)?.build();
        // Debugging does not depend on there being a history file, so its errors are ignored.
        let path = self.conversation.history.as_deref();
        let mut history = FileHistory::with_config(&config);
        if let Some(path) = path {
            history.load(path).ok();
        }
        loop {
            // An editor takes Ctrl-C for itself as long as it lives, so each lasts for one line.
            let mut editor = Editor::with_history(config.clone(), history)?;
            editor.set_helper(Some(Completer(self.prompt)));
            let typed = editor.readline("(zsim) ");
            history = std::mem::take(editor.history_mut());
            drop(editor);

            let line = match typed {
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => continue,
                Err(ReadlineError::Eof) => return Ok(()),
                line => line?,
            };
            history.add(line.trim())?;
            if let Some(path) = path {
                history.append(path).ok();
            }
            if self.obey_or_repeat(&line).is_break() {
                return Ok(());
            }
        }
    }

    fn obey_or_repeat(&mut self, line: &str) -> ControlFlow<()> {
        let repeat = self.prompt.borrow().repeat.clone().filter(|_| line.trim().is_empty());
        self.obey(repeat.as_deref().unwrap_or(line))
    }

    fn obey(&mut self, line: &str) -> ControlFlow<()> {
        self.perform(line, 0).unwrap_or_else(|error| {
            (self.conversation.complain)(&error);
            self.has_failed = true;
            Continue(())
        })
    }

    /// `depth` is how many scripts the line is in.
    fn perform(&mut self, line: &str, depth: usize) -> Result<ControlFlow<()>> {
        self.conversation.interrupt.store(false, Ordering::Relaxed);
        let answer = self.prompt.borrow_mut().execute(line)?;
        if let Err(error) = io::stdout().write_all(answer.as_bytes()).and_then(|()| io::stdout().flush()) {
            self.output_error = Some(error);
            return Ok(Break(()));
        }
        let request = self.prompt.borrow_mut().request.take();
        match request {
            None => Ok(Continue(())),
            Some(Request::Quit) => Ok(Break(())),
            Some(Request::Source(_)) if depth == MAX_SCRIPT_DEPTH => bail!("scripts nest more than {depth} deep"),
            Some(Request::Source(path)) => self.script(&path, depth + 1),
        }
    }

    fn script(&mut self, path: &Path, depth: usize) -> Result<ControlFlow<()>> {
        let bytes = zsim_files::read(path)?;
        if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
            bail!("{} is in UTF-16; save it as UTF-8", path.display());
        }
        for (line, number) in lines(&bytes[..]).map_while(io::Result::ok).zip(1..) {
            let place = || format!("{}:{number}", path.display());
            if self.perform(&line, depth).with_context(place)?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }
}

struct Completer<'a>(&'a RefCell<Prompt>);

impl rustyline::completion::Completer for Completer<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &rustyline::Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.borrow().complete(&line[..cursor]))
    }
}

impl rustyline::hint::Hinter for Completer<'_> {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completer<'_> {}
impl rustyline::validate::Validator for Completer<'_> {}
impl rustyline::Helper for Completer<'_> {}
