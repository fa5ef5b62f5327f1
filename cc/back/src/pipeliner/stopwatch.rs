//! Times stretches of finished code by the scoreboard, one after another.

use zsim_isa::Scoreboard;
use zsim_mir::{Function, Inst, Reg};

use crate::context::Context;
use crate::schedule::DependenceGraph;
use crate::schedule::late::schedule_window;
use crate::schedule::windows;

/// A loop is timed on this turn, by when the results that it meets are its own.
const SETTLED_TURN: usize = 2;

pub struct Stopwatch<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    graph: DependenceGraph,
    pending: Scoreboard<Reg>,
}

impl<'a> Stopwatch<'a> {
    pub fn new(context: &'a Context<'a>, function: &'a Function) -> Stopwatch<'a> {
        Stopwatch { context, function, graph: DependenceGraph::default(), pending: Scoreboard::default() }
    }

    /// The cycles of some instructions, once the late scheduler has had them. A jump among them is not taken.
    pub fn scheduled(&mut self, mut insts: Vec<Inst>) -> f32 {
        let mut cycles = 0;
        for window in windows(&mut insts) {
            let issuer = schedule_window(self.context, self.function, &mut self.graph, window, 0, &self.pending);
            cycles += issuer.cycles;
            self.pending = issuer.pending;
        }
        cycles as f32
    }

    /// The same for a turn of a loop, which loses `penalty` cycles on its way back.
    pub fn turn_scheduled(&mut self, insts: &[Inst], penalty: u32) -> f32 {
        let mut cycles = 0.0;
        for _ in 0..SETTLED_TURN {
            self.pending.advance(penalty);
            cycles = self.scheduled(insts.to_vec());
        }
        cycles + penalty as f32
    }

    /// The same for a loop that keeps its order and its bundles.
    pub fn turn_of_kernel(&mut self, insts: &[Inst], penalty: u32) -> f32 {
        let timings = self.context.bundle_timings(self.function, insts);
        let mut cycles = 0;
        for _ in 0..SETTLED_TURN {
            self.pending.advance(penalty);
            cycles = timings.iter().map(|timing| self.pending.issue(timing).cycles()).sum();
        }
        (cycles + penalty) as f32
    }
}
