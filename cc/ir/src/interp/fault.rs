//! Why a run stopped early, and where.

use std::fmt;

use zsim_host::{BadAddress, Halt};

use super::origins::OriginId;
use crate::debug::{Loc, NO_SCOPE, NOT_INLINED, ScopeInfo};
use crate::{Module, Symbol};

/// How many frames at each end of a long back-trace are printed.
const FRAMES_SHOWN: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An access, a call or a `free` through a bad pointer.
    Memory(String),
    StackOverflow,
    /// What depends on the value, and where the value came from.
    Uninitialised(&'static str, OriginId),
    Overflow(String),
    WideShift {
        bits: u32,
        count: i128,
    },
    Conversion(String),
    /// Only ever in `Outcome::broken_promise`.
    BrokenPromise(String),
    DivisionByZero,
    Unreachable,
    UnknownHostCall(u32),
    Signal(u8),
    /// An interrupt came on this line.
    NoHandler(u32),
    EndlessWait,
    OperationLimit,
    OutputClosed,
    /// The program cannot be interpreted, which says nothing of whether it is correct.
    CannotRun(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Memory(message) | Cause::BrokenPromise(message) | Cause::CannotRun(message) => f.write_str(message),
            Cause::StackOverflow => f.write_str("stack overflow"),
            Cause::Uninitialised(what, _) => write!(f, "{what} depends on an uninitialised value"),
            Cause::Overflow(message) => write!(f, "signed overflow: {message}"),
            Cause::WideShift { bits, count } => write!(f, "over-wide shift: a {bits}-bit value is shifted by {count}"),
            Cause::Conversion(message) => write!(f, "conversion out of range: {message}"),
            Cause::DivisionByZero => f.write_str("division by zero"),
            Cause::Unreachable => f.write_str("reached code that is marked unreachable"),
            Cause::UnknownHostCall(number) => write!(f, "there is no host call {number}"),
            Cause::Signal(6) => f.write_str("the program raised signal 6 (abort)"),
            Cause::Signal(number) => write!(f, "the program raised signal {number}"),
            Cause::NoHandler(line) => write!(f, "an interrupt came on line {line}, which has no handler"),
            Cause::EndlessWait => f.write_str("the program waits for an interrupt that can never come"),
            Cause::OperationLimit => f.write_str("the limit on operations was reached"),
            Cause::OutputClosed => f.write_str("the program's output was closed"),
        }
    }
}

impl From<Halt> for Cause {
    fn from(halt: Halt) -> Cause {
        match halt {
            Halt::BadAddress(BadAddress { address, .. }) => {
                Cause::Memory(format!("a host call was given the bad address {address:#x}"))
            }
            Halt::UnknownCall(number) => Cause::UnknownHostCall(number),
            Halt::Signal(number) => Cause::Signal(number),
            Halt::DivisionByZero => Cause::DivisionByZero,
            Halt::OutputClosed => Cause::OutputClosed,
            Halt::Interrupted => Cause::Signal(2),
        }
    }
}

impl Cause {
    /// The status that the shell gives for the like signal, as `zsim run` does.
    pub fn exit_status(&self) -> u8 {
        match self {
            Cause::Memory(_) | Cause::BrokenPromise(_) | Cause::StackOverflow => 139,
            Cause::DivisionByZero | Cause::Overflow(_) | Cause::Conversion(_) | Cause::WideShift { .. } => 136,
            Cause::Uninitialised(..) | Cause::Unreachable | Cause::UnknownHostCall(_) | Cause::NoHandler(_) => 132,
            Cause::Signal(number) => 128 + number,
            Cause::OutputClosed => 141,
            Cause::OperationLimit | Cause::EndlessWait => 124,
            Cause::CannotRun(_) => 125,
        }
    }
}

/// One frame of a back-trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub function: Box<str>,
    /// The file, line and column, if they are known.
    pub source: Option<(Box<str>, u32, u16)>,
}

impl Place {
    /// The innermost of `all`.
    pub(super) fn of(module: &Module, function: Symbol, loc: Loc) -> Place {
        Place::all(module, function, loc).next().expect("every place is in a function")
    }

    /// The frames that one place in a function stands for: its own, and those of the calls that it was inlined into.
    pub(super) fn all(module: &Module, function: Symbol, loc: Loc) -> impl Iterator<Item = Place> {
        let debug = &module.debug;
        let outer = |loc: &Loc| (loc.site != NOT_INLINED).then(|| debug.sites[loc.site]);
        std::iter::successors(Some(loc), outer).map(move |loc| {
            let mut scope = loc.scope;
            let function = loop {
                match (scope != NO_SCOPE).then(|| &debug.scopes[scope]) {
                    Some(ScopeInfo::Block { parent }) => scope = *parent,
                    Some(ScopeInfo::Function { name, .. }) => break name.clone(),
                    None => break module.symbols[function].name.clone(),
                }
            };
            Place { function, source: loc.is_known().then(|| (debug.files[loc.file].clone(), loc.line, loc.column)) }
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some((file, line, column)) => write!(f, "{} at {file}:{line}:{column}", self.function),
            None => f.write_str(&self.function),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    /// The innermost call first. Of a deep stack, only both ends are kept, with `None` for the gap.
    pub trace: Vec<Option<Place>>,
    /// What an uninitialised value came from.
    pub origin: Option<String>,
}

impl Fault {
    /// `frames` is the whole stack, innermost first.
    pub(super) fn new(cause: Cause, module: &Module, frames: impl ExactSizeIterator<Item = (Symbol, Loc)>) -> Fault {
        let hidden = FRAMES_SHOWN..frames.len().saturating_sub(FRAMES_SHOWN);
        let mut trace = Vec::new();
        for (depth, (function, loc)) in frames.enumerate() {
            if !hidden.contains(&depth) {
                trace.extend(Place::all(module, function, loc).map(Some));
            } else if depth == hidden.start {
                trace.push(None);
            }
        }
        Fault { cause, trace, origin: None }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        for place in &self.trace {
            match place {
                Some(place) => write!(f, "\n    in {place}")?,
                None => f.write_str("\n    ...")?,
            }
        }
        if let Some(origin) = &self.origin {
            write!(f, "\n    the value comes from {origin}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}
