//! The calls in progress as a few lines of text, however deep they go.

use zsim_sim::Simulator;

use crate::program::{Line, Program};
use crate::stack::{self, Frame};

/// The longest round of calls that is seen to repeat.
const LONGEST_ROUND: usize = 16;
/// A round that comes up fewer times than this is listed in full.
const FEWEST_ROUNDS: usize = 4;
/// How many lines are kept at each end of a trace that is still long.
const KEPT_LINES: usize = 20;

/// A line of an abbreviated list of frames.
pub enum Entry {
    Frame(usize),
    /// So many frames before this come up so many more times.
    Repeats {
        frames: usize,
        times: usize,
    },
    Omitted(usize),
}

impl Entry {
    fn frames(&self) -> usize {
        match *self {
            Entry::Frame(_) => 1,
            Entry::Repeats { frames, times } => frames * times,
            Entry::Omitted(frames) => frames,
        }
    }

    pub fn text(&self, frame: impl FnOnce(usize) -> String) -> String {
        match *self {
            Entry::Frame(index) => frame(index),
            Entry::Repeats { frames: 1, times } => format!("... the same call {times} more times"),
            Entry::Repeats { frames, times } => format!("... the same {frames} calls {times} more times"),
            Entry::Omitted(frames) => format!("... {frames} more calls"),
        }
    }
}

pub fn abbreviate(frames: &[Frame]) -> Vec<Entry> {
    let places: Vec<(&str, Option<Line>)> = frames.iter().map(|frame| (frame.name, frame.line)).collect();
    let (mut entries, mut start) = (Vec::new(), 0);
    while start < places.len() {
        let rest = &places[start..];
        let rounds = |length: usize| rest.chunks_exact(length).take_while(|round| rest.starts_with(round)).count();
        let repeating = (1..=LONGEST_ROUND).map(|it| (it, rounds(it))).find(|&(_, rounds)| rounds >= FEWEST_ROUNDS);
        let (length, rounds) = repeating.filter(|(length, rounds)| length * rounds > KEPT_LINES / 2).unwrap_or((1, 1));
        entries.extend((start..start + length).map(Entry::Frame));
        entries.extend((rounds > 1).then_some(Entry::Repeats { frames: length, times: rounds - 1 }));
        start += length * rounds;
    }
    if entries.len() > 3 * KEPT_LINES {
        let middle = KEPT_LINES..entries.len() - KEPT_LINES;
        let omitted = entries[middle.clone()].iter().map(Entry::frames).sum();
        entries.splice(middle, [Entry::Omitted(omitted)]);
    }
    entries
}

/// Why a list of frames ends too soon, if it does.
pub fn why_cut_short(program: &Program, frames: &[Frame]) -> Option<String> {
    let last = frames.last().filter(|last| !last.is_outermost(program))?;
    Some(match program.frames.at(last.activation.at()) {
        Some(_) => format!("the caller of {} is unknown: the stack has been overwritten", last.name),
        None => format!("the caller of {} is unknown: it was not compiled from C with -g", last.name),
    })
}

/// Where a program is, and how it got there: a line for each call, with recursion abbreviated.
pub fn backtrace(simulator: &Simulator) -> Vec<String> {
    let program = Program::new(simulator.executable());
    let frames: Vec<Frame> = stack::frames(&program, simulator).collect();
    let describe = |index: usize| {
        let how = match index.checked_sub(1) {
            None => "in",
            Some(callee) if frames[callee].is_inlined => "inlined into",
            Some(_) => "called from",
        };
        let place = frames[index].line.map(|line| format!(" at {line}")).unwrap_or_default();
        format!("{how} {}{place}", frames[index].name)
    };
    abbreviate(&frames).iter().map(|entry| entry.text(describe)).chain(why_cut_short(&program, &frames)).collect()
}
