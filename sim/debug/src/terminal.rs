//! Feeds the debugger its lines: from the command line, from files, and from the prompt or a pipe.

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal, Write};
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};
use rustyline::{CompletionType, Config, Editor};

use crate::commands::{Debugger, Request};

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
    pub complain: fn(anyhow::Error),
}

/// Runs commands until they end or one quits. It tells whether all succeeded, but for those typed at the prompt.
pub fn converse(debugger: Debugger, conversation: &Conversation) -> Result<bool> {
    let debugger = RefCell::new(debugger);
    let mut driver = Driver { debugger: &debugger, conversation, has_failed: false };
    if conversation.opening.iter().try_for_each(|line| driver.obey(line)).is_continue() && !conversation.is_batch {
        if io::stdin().is_terminal() {
            return driver.prompt().map(|()| true);
        }
        for line in io::stdin().lock().split(b'\n') {
            if driver.obey_or_repeat(&text_of(&line?)).is_break() {
                break;
            }
        }
    }
    Ok(!driver.has_failed)
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned()
}

struct Driver<'d, 'a> {
    debugger: &'d RefCell<Debugger<'a>>,
    conversation: &'d Conversation<'d>,
    has_failed: bool,
}

impl Driver<'_, '_> {
    fn prompt(&mut self) -> Result<()> {
        let config =
            Config::builder().completion_type(CompletionType::List).max_history_size(REMEMBERED_LINES)?.build();
        // Debugging does not depend on there being a history file.
        let (mut history, path) = (FileHistory::with_config(&config), self.conversation.history.as_deref());
        path.and_then(|path| history.load(path).ok());
        loop {
            // An editor takes Ctrl-C for itself as long as it lives, so each lasts for one line.
            let mut editor = Editor::with_history(config.clone(), history)?;
            editor.set_helper(Some(Completer(self.debugger)));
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
            path.and_then(|path| history.append(path).ok());
            if self.obey_or_repeat(&line).is_break() {
                return Ok(());
            }
        }
    }

    fn obey_or_repeat(&mut self, line: &str) -> ControlFlow<()> {
        let repeat = self.debugger.borrow().repeat.clone().filter(|_| line.trim().is_empty());
        self.obey(repeat.as_deref().unwrap_or(line))
    }

    fn obey(&mut self, line: &str) -> ControlFlow<()> {
        self.perform(line, 0).unwrap_or_else(|error| {
            (self.conversation.complain)(error);
            self.has_failed = true;
            Continue(())
        })
    }

    fn perform(&self, line: &str, depth: usize) -> Result<ControlFlow<()>> {
        self.conversation.interrupt.store(false, Ordering::Relaxed);
        let answer = self.debugger.borrow_mut().execute(line)?;
        if io::stdout().write_all(answer.as_bytes()).and_then(|()| io::stdout().flush()).is_err() {
            return Ok(Break(()));
        }
        let request = self.debugger.borrow_mut().request.take();
        match request {
            None => Ok(Continue(())),
            Some(Request::Quit) => Ok(Break(())),
            Some(Request::Source(_)) if depth == MAX_SCRIPT_DEPTH => {
                Err(anyhow!("scripts nest more than {depth} deep"))
            }
            Some(Request::Source(path)) => self.script(&path, depth + 1),
        }
    }

    fn script(&self, path: &Path, depth: usize) -> Result<ControlFlow<()>> {
        let bytes = zsim_files::read(path)?;
        for (line, number) in text_of(&bytes).lines().zip(1..) {
            let place = || format!("{}:{number}", path.display());
            if self.perform(line, depth).with_context(place)?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }
}

struct Completer<'d, 'a>(&'d RefCell<Debugger<'a>>);

impl rustyline::completion::Completer for Completer<'_, '_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &rustyline::Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.borrow().complete(&line[..cursor]))
    }
}

impl rustyline::hint::Hinter for Completer<'_, '_> {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completer<'_, '_> {}
impl rustyline::validate::Validator for Completer<'_, '_> {}
impl rustyline::Helper for Completer<'_, '_> {}
