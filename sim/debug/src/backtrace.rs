//! The calls in progress as a few entries, however deep they go.

use std::sync::Arc;

use zsim_sim::Simulator;

use crate::frame::{Frame, frames};
use crate::program::Program;

/// The longest round of calls that is seen to repeat.
const LONGEST_ROUND: usize = 16;
/// A round that comes up fewer times than this is listed in full.
const FEWEST_ROUNDS: usize = 4;
/// How many entries are kept at each end of a trace that is still long.
const KEPT_ENTRIES: usize = 20;

/// An entry of an abbreviated list of frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceEntry {
    /// The frame with this number.
    Frame(usize),
    /// So many frames before this come up so many more times.
    Repeats { frames: usize, times: usize },
    /// So many frames are left out.
    Omitted(usize),
}

impl TraceEntry {
    fn frame_count(self) -> usize {
        match self {
            TraceEntry::Frame(_) => 1,
            TraceEntry::Repeats { frames, times } => frames * times,
            TraceEntry::Omitted(frames) => frames,
        }
    }

    /// The entry as a line of text, given how to write a frame.
    pub fn text(self, frame: impl FnOnce(usize) -> String) -> String {
        match self {
            TraceEntry::Frame(number) => frame(number),
            TraceEntry::Repeats { frames: 1, times } => format!("... the same call {times} more times"),
            TraceEntry::Repeats { frames, times } => format!("... the same {frames} calls {times} more times"),
            TraceEntry::Omitted(frames) => format!("... {frames} more calls"),
        }
    }
}

/// Shows each long recursion once, and then only the two ends of what is left.
pub fn abbreviate(frames: &[Frame]) -> Vec<TraceEntry> {
    let places: Vec<_> = frames.iter().map(|frame| (&frame.name, &frame.line)).collect();
    let mut entries = Vec::new();
    let mut start = 0;
    while start < places.len() {
        let (length, rounds) = repetition(&places[start..]).unwrap_or((1, 1));
        entries.extend((start..start + length).map(TraceEntry::Frame));
        if rounds > 1 {
            entries.push(TraceEntry::Repeats { frames: length, times: rounds - 1 });
        }
        start += length * rounds;
    }

    if entries.len() > 3 * KEPT_ENTRIES {
        let middle = KEPT_ENTRIES..entries.len() - KEPT_ENTRIES;
        let omitted = entries[middle.clone()].iter().map(|entry| entry.frame_count()).sum();
        entries.splice(middle, [TraceEntry::Omitted(omitted)]);
    }
    entries
}

/// The length of the shortest round that a list starts with several of, and how many, if that is worth abbreviating.
fn repetition<T: PartialEq>(items: &[T]) -> Option<(usize, usize)> {
    let rounds = |length: usize| items.chunks_exact(length).take_while(|round| items.starts_with(round)).count();
    let mut candidates = (1..=LONGEST_ROUND).map(|length| (length, rounds(length)));
    candidates
        .find(|&(_, rounds)| rounds >= FEWEST_ROUNDS)
        .filter(|(length, rounds)| length * rounds > KEPT_ENTRIES / 2)
}

impl Program {
    /// Why a list of frames ends too soon, if it does.
    pub fn why_cut_short(&self, frames: &[Frame]) -> Option<String> {
        let last = frames.last().filter(|last| !last.is_outermost(self))?;
        let cause = match (self.call_frame(last.at()), self.frame_layout(last.activation.pc)) {
            // A task's first function has no caller.
            _ if !self.can_return(last.at()) => return None,
            (Some(_), _) => "the stack has been overwritten",
            (None, Some(_)) => "its return address is lost",
            (None, None) => "it was not compiled from C with -g, and its frame cannot be told from its code",
        };
        Some(format!("the caller of {} is unknown: {cause}", last.name))
    }
}

/// Where a program is, and how it got there: a line for each call, with recursion abbreviated.
pub fn backtrace(simulator: &Simulator) -> Vec<String> {
    let program = Program::new(Arc::clone(simulator.executable()));
    let frames: Vec<Frame> = frames(&program, simulator, None).collect();
    let describe = |number: usize| {
        let how = match number.checked_sub(1) {
            None => "in",
            Some(callee) if frames[callee].is_inlined => "inlined into",
            Some(_) if frames[number].is_interrupted() => "which interrupted",
            Some(_) => "called from",
        };
        let place = frames[number].line.as_ref().map(|line| format!(" at {line}")).unwrap_or_default();
        format!("{how} {}{place}", frames[number].name)
    };
    abbreviate(&frames).into_iter().map(|entry| entry.text(describe)).chain(program.why_cut_short(&frames)).collect()
}
