//! What a profile holds. This is its JSON form too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use zsim_diag::{Report, Result, ensure};

use crate::Cost;

pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub format: u32,
    pub program: String,
    pub machine: String,
    /// Whether the program ran to its own exit.
    pub finished: bool,
    #[serde(flatten)]
    pub total: Cost,
    /// In bytes, of the linker's stack. Unknown if the program does not use that.
    pub peak_stack: Option<u32>,
    /// In bytes. Unknown if the program takes the heap without the library's `malloc`.
    pub peak_heap: Option<u32>,
    pub files: Vec<SourceFile>,
    /// Those that ran, in order of address.
    pub functions: Vec<Function>,
    pub inlined: Vec<Inlined>,
    /// In order of place.
    pub lines: Vec<Line>,
    /// In order of address. [`Detail`](crate::Detail) says which instructions are here.
    pub code: Vec<Instruction>,
    pub calls: Vec<Call>,
    /// The entry point's root is first, and a parent comes before its children. Each handler and task has a root too.
    pub tree: Vec<Context>,
    /// On a machine with caches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub misses: Option<Misses>,
    /// On a machine with interrupts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interrupts: Option<Interrupts>,
    /// If the program has switched stacks. The first is the one that it started in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// As it was given to the compiler.
    pub path: String,
    /// The folder that the compiler ran in.
    pub folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLine {
    /// An index into [`Profile::files`].
    pub file: usize,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub address: u32,
    pub place: Option<SourceLine>,
    /// Its own instructions, with the code that was inlined into it.
    #[serde(rename = "self")]
    pub own: Cost,
    /// All that ran while it was active, counted once however deep it recursed.
    pub inclusive: Cost,
    pub calls: u64,
    /// These three are cycles per call, callees included.
    pub least: u64,
    pub mean: f64,
    pub most: u64,
}

/// A function of which inlined copies ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inlined {
    pub name: String,
    /// The instructions of those copies, with the code that was inlined into them.
    pub cost: Cost,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    /// One line with no place stands for all the code that has no source.
    pub place: Option<SourceLine>,
    pub cost: Cost,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    pub address: u32,
    pub text: String,
    /// An index into [`Profile::functions`].
    pub function: usize,
    pub place: Option<SourceLine>,
    pub cost: Cost,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub misses: Option<Misses>,
}

/// A count is `None` if the machine lacks that cache, or if the stalls do not tell misses from wait states.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Misses {
    pub code: Option<u64>,
    pub data: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interrupts {
    /// Those that were taken.
    pub lines: Vec<InterruptLine>,
    pub longest_disabled: Option<DisabledStretch>,
}

/// A latency is the cycles from the line's rise to the handler's first instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InterruptLine {
    pub line: u32,
    pub handler: String,
    pub count: u64,
    pub mean_latency: f64,
    pub worst_latency: u64,
}

/// A time during which interrupts were disabled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DisabledStretch {
    pub began: u64,
    pub cycles: u64,
    /// The address, function and line at which it began, and those at which it ended.
    pub from: String,
    pub to: String,
}

/// Code that has run on a stack of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// An index into [`Profile::functions`].
    pub function: usize,
    /// An index into [`Profile::tree`].
    pub root: usize,
    /// `sp` when it started, and the name of the object that holds that.
    pub stack_top: u32,
    pub stack: Option<String>,
    /// In bytes, with the handlers that ran on it.
    pub peak_stack: Option<u32>,
    /// How often it was started or switched to.
    pub turns: u64,
    /// Without the handlers.
    pub cost: Cost,
}

/// The calls and tail calls from one instruction to one function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// An index into [`Profile::code`].
    pub instruction: usize,
    /// An index into [`Profile::functions`].
    pub callee: usize,
    pub count: u64,
    /// Of the calls that were not within another call of the callee.
    pub inclusive: Cost,
}

/// A function as reached by one chain of calls: a box of the flame graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    /// An index into [`Profile::tree`].
    pub parent: Option<usize>,
    /// An index into [`Profile::functions`].
    pub function: usize,
    /// Without its children's.
    pub cycles: u64,
}

impl Profile {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("paths come from text, and all keys are text") + "\n"
    }

    /// Reads a saved profile, to compare it with another. Its indices are not checked.
    pub fn from_json(json: &[u8]) -> Result<Profile> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let Header { format } = serde_json::from_slice(json).map_err(|error| Report::from_error(&error))?;
        ensure!(format == FORMAT, "its format is {format}, and this zsim reads {FORMAT}");
        serde_json::from_slice(json).map_err(|error| Report::from_error(&error))
    }

    /// The functions of this name, of which there are several if they are static. It is an error if none was called,
    /// or if any call was inlined, since such a call has no start and end to measure.
    pub fn measurable(&self, name: &str) -> Result<Vec<&Function>, Report> {
        let named: Vec<&Function> = self.functions.iter().filter(|it| it.name == name && it.calls > 0).collect();
        let is_inlined = self.inlined.iter().any(|inlined| inlined.name == name);
        let advice = "declare it with __attribute__((noinline))";
        let problem = match (named.is_empty(), is_inlined) {
            (false, false) => return Ok(named),
            (false, true) => format!("some calls of '{name}' were inlined, and cannot be timed; {advice}"),
            (true, true) => format!("'{name}' was inlined away, so its calls cannot be timed; {advice}"),
            (true, false) => {
                let similar = zsim_diag::suggest(name, self.functions.iter().map(|function| &function.name));
                let similar = similar.map_or(String::new(), |similar| format!(" (did you mean '{similar}'?)"));
                format!("'{name}' was never called{similar}; if it was inlined away, {advice}")
            }
        };
        Err(Report::error(problem))
    }

    /// `file:line`, or nothing.
    pub(crate) fn describe(&self, place: Option<SourceLine>) -> String {
        place.map_or(String::new(), |SourceLine { file, line }| format!("{}:{line}", self.files[file].path))
    }
}
