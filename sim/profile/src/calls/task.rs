//! A stack, and the threads that are on it.

use std::ops::Range;

use zsim_sim::Stats;

use super::edges::CallGraph;
use super::thread::Thread;

/// Index 0 is the one that the run starts in.
pub(crate) struct Task {
    /// The function that it starts in, and its root in the tree.
    pub function: u32,
    pub node: u32,
    /// `sp` when it started.
    pub top: u32,
    /// By function, the lowest `sp` at which that has been entered. The first task has none: the engine follows its `sp`.
    pub lowest_entries: Vec<u32>,
    /// What its own thread has taken, once that has ended.
    pub cost: Stats,
    /// How often it has been started or switched to.
    pub turns: u64,
    /// The object that holds its stack. A handler that is outside this has gone to a stack of its own.
    pub(super) area: Range<u32>,
    /// Its threads that are not running: its own, and then each handler that has interrupted the one before.
    pub(super) suspended: Vec<Thread>,
}

impl Task {
    /// It notes the entries to so many `functions`.
    pub(super) fn new(function: u32, node: u32, top: u32, area: Range<u32>, functions: usize) -> Task {
        let lowest_entries = vec![u32::MAX; functions];
        Task { function, node, top, lowest_entries, cost: Stats::default(), turns: 1, area, suspended: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn note_entry(&mut self, function: u32, stack_pointer: u32) {
        if let Some(lowest) = self.lowest_entries.get_mut(function as usize)
            && (self.suspended.is_empty() || self.area.contains(&stack_pointer))
        {
            *lowest = stack_pointer.min(*lowest);
        }
    }

    /// Ends its threads, none of which may be running.
    pub(super) fn end(&mut self, graph: &mut CallGraph) {
        while let Some(mut thread) = self.suspended.pop() {
            let cost = thread.end(graph);
            if self.suspended.is_empty() {
                self.cost += cost;
            }
        }
    }
}
