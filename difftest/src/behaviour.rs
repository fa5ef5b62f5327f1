//! What a run can be seen to do, and how two runs differ.

use std::fmt;

use crate::build::source_name;
use crate::folders::Files;

/// How much of a differing line is shown.
const EXCERPT_BYTES: usize = 72;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Exit(u8),
    /// The program raised it, as `abort` does. That is defined behaviour.
    Signal(u8),
    StackOverflow,
    Fault(String),
    /// It waits for an interrupt that cannot come, as firmware does when its input has ended.
    Asleep,
    Endless,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            End::Exit(status) => write!(f, "exits with status {status}"),
            End::Signal(signal) => write!(f, "raises signal {signal}"),
            End::StackOverflow => f.write_str("overflows the stack"),
            End::Fault(fault) => write!(f, "faults ({fault})"),
            End::Asleep => f.write_str("sleeps for ever"),
            End::Endless => f.write_str("does not end"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: Box<str>,
    pub bytes: Vec<u8>,
    /// For each byte, the bits that every correct build agrees on.
    pub comparable: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(crate) struct Behaviour {
    pub end: End,
    /// Standard output and standard error.
    pub streams: [Vec<u8>; 2],
    /// What each device but the console has sent.
    pub sent: Vec<(String, Vec<u32>)>,
    /// Every run has those of the reference run, in its order. One that the linker dropped has no bytes.
    pub variables: Vec<Variable>,
    /// What the folders hold at the end, unless correct builds may differ in that.
    pub files: Option<Files>,
}

impl Behaviour {
    /// The first way in which another run differs from this one, which is the reference.
    pub fn difference(&self, actual: &Behaviour) -> Option<String> {
        let mut variables = self.variables.iter().zip(&actual.variables);
        self.outward_difference(actual)
            .or_else(|| variables.find_map(|(expected, actual)| expected.difference(&actual.bytes)))
    }

    /// The same, for all but the variables.
    pub fn outward_difference(&self, actual: &Behaviour) -> Option<String> {
        if self.end != actual.end {
            return Some(format!("it {}, but the reference {}", actual.end, self.end));
        }
        let mut streams =
            ["standard output", "standard error"].into_iter().zip(self.streams.iter().zip(&actual.streams));
        if let Some((name, (expected, actual))) = streams.find(|(_, (expected, actual))| expected != actual) {
            return Some(stream_difference(name, expected, actual));
        }
        if let Some(((name, expected), (_, actual))) =
            self.sent.iter().zip(&actual.sent).find(|(ours, theirs)| ours != theirs)
        {
            return Some(sent_difference(name, expected, actual));
        }
        file_difference(self.files.as_ref()?, actual.files.as_ref()?)
    }

    /// Stops comparing the files, and each word of a variable, if another run of the reference differs there.
    pub fn ignore_differences(&mut self, other: &Behaviour, word_bytes: usize) {
        self.files.take_if(|files| other.files.as_ref() != Some(files));
        for (ours, theirs) in self.variables.iter_mut().zip(&other.variables) {
            let words = ours.bytes.chunks(word_bytes).zip(theirs.bytes.chunks(word_bytes));
            for ((ours, theirs), comparable) in words.zip(ours.comparable.chunks_mut(word_bytes)) {
                comparable.iter_mut().filter(|_| ours != theirs).for_each(|bits| *bits = 0);
            }
        }
    }
}

impl Variable {
    fn difference(&self, actual: &[u8]) -> Option<String> {
        let name = source_name(&self.name);
        let at = (0..actual.len().min(self.bytes.len()))
            .find(|&at| (self.bytes[at] ^ actual[at]) & self.comparable[at] != 0)?
            & !3;
        let [actual, expected] = [actual, &self.bytes].map(|bytes| &bytes[at..bytes.len().min(at + 8)]);
        Some(format!("`{name}` ends as {actual:02x?} from byte {at}, but in the reference as {expected:02x?}"))
    }
}

fn sent_difference(device: &str, expected: &[u32], actual: &[u32]) -> String {
    match expected.iter().zip(actual).position(|(expected, actual)| expected != actual) {
        Some(at) => {
            format!("value {at} from `{device}` is {:#x}, but in the reference {:#x}", actual[at], expected[at])
        }
        None => format!("`{device}` sends {} values, but in the reference {}", actual.len(), expected.len()),
    }
}

fn file_difference(expected: &Files, actual: &Files) -> Option<String> {
    let path = expected.keys().chain(actual.keys()).find(|&path| expected.get(path) != actual.get(path))?;
    let how = match (expected.contains_key(path), actual.contains_key(path)) {
        (true, true) => "ends with other bytes than in the reference",
        (true, false) => "is left only by the reference",
        (false, _) => "is not left by the reference",
    };
    Some(format!("the file `{}` {how}", path.display()))
}

fn stream_difference(name: &str, expected: &[u8], actual: &[u8]) -> String {
    let common = &expected[..expected.iter().zip(actual).take_while(|(a, b)| a == b).count()];
    let line_start = common.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
    let start = line_start.max(common.len().saturating_sub(EXCERPT_BYTES / 2));
    let [actual, expected] = [actual, expected].map(|bytes| {
        let line = bytes[start..].split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        line[..line.len().min(EXCERPT_BYTES)].escape_ascii()
    });
    let line = common.iter().filter(|&&byte| byte == b'\n').count() + 1;
    format!("line {line} of {name} has \"{actual}\", but in the reference \"{expected}\"")
}
