//! One program being debugged: where it is in time, which frame is selected, and the ways to move.

mod backward;
mod breakpoints;
mod cycles;
mod edit;
mod forward;
mod hits;
mod level;
mod location;
mod result;
mod stepping;
mod trail;

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use zsim_diag::{Context, Report, Result, bail};
use zsim_sim::{Fault, Simulator, Stop};

pub use breakpoints::{Access, Breakpoint, BreakpointId, Trigger, Watched};
pub use cycles::CycleUse;
pub use forward::Reach;
pub use location::Location;

use crate::expression::Remembered;
use crate::frame::{Frame, frames};
use crate::history::History;
use crate::inspect::Inspector;
use crate::program::Program;
use crate::recall::Recall;
use crate::state::State;
use crate::value::Value;

/// Why a move has ended.
#[derive(Clone)]
pub enum StopReason {
    /// It went as far as it was meant to.
    Arrived,
    Breakpoint {
        id: BreakpointId,
        /// If so, it has now been removed.
        is_temporary: bool,
        /// Why its condition could not be evaluated, which stops a run too. It may then be a watchpoint.
        error: Option<Report>,
    },
    /// The watched object just before the access and just after it, whichever way the program was running.
    Watchpoint {
        id: BreakpointId,
        before: Value,
        after: Value,
    },
    /// The next instruction faults. It has changed nothing.
    Fault(Fault),
    Exited(u8),
    Interrupted,
    /// Nothing reads the program's output any more.
    OutputClosed,
    /// There is no further back to go.
    StartOfHistory,
}

impl StopReason {
    fn is_hit(&self) -> bool {
        matches!(self, StopReason::Breakpoint { error: None, .. } | StopReason::Watchpoint { .. })
    }
}

/// A part of a move. Anything that ends the whole move early is its error, so that `?` passes it on.
type Move<T = ()> = std::result::Result<T, StopReason>;

/// The simulator's own stops that end a move, whatever the breakpoints are.
fn check_stop(stop: &Stop) -> Move {
    match stop {
        Stop::Limit | Stop::Breakpoint | Stop::Watchpoint(_) => Ok(()),
        Stop::Exited(status) => Err(StopReason::Exited(*status)),
        Stop::Fault(fault) => Err(StopReason::Fault(fault.clone())),
        Stop::Interrupted => Err(StopReason::Interrupted),
        Stop::OutputClosed => Err(StopReason::OutputClosed),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forwards,
    Backwards,
}

/// How far one move goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// To a breakpoint or a watchpoint.
    Continue,
    /// To the start of another of the user's lines. The C library's code is never stopped in.
    Line(Stride),
    Instruction(Stride),
}

/// How a step treats calls and loops. Only a step of one instruction, `Into`, enters a handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Into,
    Over,
    /// As `Over`, and forwards it goes on past earlier lines of the same call.
    PastLoops,
}

/// How far the program has come among the statements that begin at its next instruction. They take no cycles, so
/// this is what tells them apart in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    BeforeStatements,
    /// Stopped at the one with this view.
    AtStatement(u32),
    AfterStatements,
}

pub struct Session {
    program: Arc<Program>,
    simulator: Simulator,
    history: RefCell<History>,
    recall: RefCell<Recall>,
    progress: Progress,
    /// The cycle of the last stop. After a tick it may be in the middle of an instruction.
    clock: u64,
    selected_frame: usize,
    /// How many inlined calls are shown as yet to be made, because a step has stopped at their first instruction. Code
    /// that says where its statements begin has no need of this.
    hidden_calls: usize,
    breakpoints: Vec<Breakpoint>,
    last_breakpoint: BreakpointId,
    /// The parcels at which the simulator stops.
    armed: FxHashSet<u32>,
    remembered: Remembered,
    warnings: Vec<String>,
}

impl Session {
    /// `simulator` must hold the same program, and not have run yet.
    pub fn new(program: Program, mut simulator: Simulator) -> Session {
        Session {
            program: Arc::new(program),
            history: RefCell::new(History::new(&mut simulator)),
            recall: RefCell::new(Recall::new(&mut simulator)),
            simulator,
            progress: Progress::BeforeStatements,
            clock: 0,
            selected_frame: 0,
            hidden_calls: 0,
            breakpoints: Vec::new(),
            last_breakpoint: BreakpointId(0),
            armed: FxHashSet::default(),
            remembered: Remembered::default(),
            warnings: Vec::new(),
        }
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The program's state, its statistics and its host. To change the state through this makes the past wrong.
    pub fn simulator(&mut self) -> &mut Simulator {
        &mut self.simulator
    }

    /// The parcel of the next instruction.
    pub fn pc(&self) -> u32 {
        self.simulator.pc()
    }

    /// The cycle at which the program is stopped.
    pub fn clock(&self) -> u64 {
        self.clock
    }

    /// How many checkpoints the past is kept in, and their bytes.
    pub fn history_size(&self) -> (usize, usize) {
        self.history.borrow().size()
    }

    /// What the user should be told of that has not stopped anything, since this was last called.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Innermost first. There is always one.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        frames(&self.program, &self.simulator, self.view()).skip(self.hidden_calls)
    }

    /// The number of the frame that expressions, `finish` and locations start from. Each move selects the innermost, 0.
    pub fn selected_frame(&self) -> usize {
        self.selected_frame
    }

    pub fn select_frame(&mut self, number: usize) -> Result<()> {
        let count = self.frames().take(number.saturating_add(1)).count();
        if count <= number {
            bail!("there is no frame {number}; the outermost is {}", count - 1);
        }
        self.selected_frame = number;
        Ok(())
    }

    /// The view from the selected frame.
    pub fn inspector(&self) -> Inspector<'_> {
        let selected = self.frames().take(self.selected_frame + 1).last();
        self.inspect(selected.expect("the innermost frame is always known"))
    }

    pub fn inspect(&self, frame: Frame) -> Inspector<'_> {
        Inspector::new(self.state(), frame, &self.remembered)
    }

    /// Moves so many times, unless something stops it first. For `Continue`, that many hits are not such things.
    pub fn go(&mut self, motion: Motion, direction: Direction, count: u64) -> StopReason {
        let count = if motion == Motion::Continue { count.max(1) } else { count };
        for remaining in (0..count).rev() {
            match self.go_once(motion, direction) {
                Ok(()) => {}
                Err(reason) if motion == Motion::Continue && reason.is_hit() && remaining > 0 => {}
                Err(reason) => return self.conclude(Err(reason)),
            }
        }
        self.conclude(Ok(()))
    }

    fn go_once(&mut self, motion: Motion, direction: Direction) -> Move {
        match (direction, motion) {
            (Direction::Forwards, Motion::Continue) => self.resume(u64::MAX),
            (Direction::Forwards, Motion::Line(stride)) => self.step_line(stride),
            (Direction::Forwards, Motion::Instruction(stride)) => self.step_instruction(stride),
            (Direction::Backwards, Motion::Continue) => self.reverse_resume(),
            (Direction::Backwards, Motion::Line(stride)) => self.reverse_line(stride),
            (Direction::Backwards, Motion::Instruction(stride)) => self.reverse_instruction(stride),
        }
    }

    /// Goes back to before the first instruction and forgets the run. The program then reads `input`, if there is any,
    /// or else the same input again.
    pub fn restart(&mut self, input: Option<Vec<u8>>) {
        self.prepare_to_move();
        self.history.get_mut().restart(&mut self.simulator);
        self.recall.get_mut().forget();
        self.progress = Progress::BeforeStatements;
        self.clock = 0;
        if let Some(input) = input {
            self.simulator.host().set_input(input);
        }
    }

    fn view(&self) -> Option<u32> {
        match self.progress {
            Progress::AtStatement(view) => Some(view),
            _ => None,
        }
    }

    fn state(&self) -> State<'_> {
        State {
            program: &self.program,
            simulator: &self.simulator,
            view: self.view(),
            history: &self.history,
            recall: &self.recall,
        }
    }

    fn stack_pointer(&self) -> u32 {
        self.simulator.register(self.program.machine().stack_pointer()) as u32
    }

    fn selected_frame_and_caller(&self) -> Result<(Frame, Frame)> {
        let mut frames = self.frames().skip(self.selected_frame);
        frames.next().zip(frames.next()).context("this is the outermost frame, so it has no caller to stop in")
    }

    fn prepare_to_move(&mut self) {
        self.selected_frame = 0;
        self.hidden_calls = 0;
        self.arm(&[]);
        self.note_watched();
    }

    /// Ends a move.
    fn conclude(&mut self, outcome: Move) -> StopReason {
        let reason = outcome.err().unwrap_or(StopReason::Arrived);
        if let StopReason::Breakpoint { id, is_temporary: true, .. } = reason {
            self.breakpoints.retain(|breakpoint| breakpoint.id != id);
        }
        self.clock = self.simulator.cycles();
        // A failure here is one that the program meets at its next write, and the user's own output meets now.
        self.simulator.host().flush().ok();
        reason
    }
}
