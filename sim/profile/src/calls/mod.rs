//! Follows a run's calls, interrupts and switches of task.
//!
//! An interrupt begins a thread of its own on the task that it finds, and `reti` ends that thread. A return that does
//! not go where the running thread expects is told apart by `sp`. It resumes a suspended task if that expects it. It is
//! a `longjmp` if it goes to a caller. If it starts a function on another stack, it begins a task.

mod edges;
mod task;
mod thread;
mod tree;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_asm::Executable;
use zsim_sim::{Stall, Stats, Transfer, TransferKind};

pub(crate) use edges::{CallGraph, Edge};
pub(crate) use task::Task;

use crate::functions::Functions;
use thread::{Resumption, Thread};

/// Beyond so many, a new task counts as a tail call, and so does a handler that is nested more deeply.
const MOST_TASKS: usize = 4096;
const MOST_HANDLERS: usize = 256;

pub(crate) struct Calls {
    pub graph: CallGraph,
    pub tasks: Vec<Task>,
    executable: Arc<Executable>,
    /// The linker's stack, with its top.
    main_stack: Range<u32>,
    running: Thread,
    /// The index of the task that `running` is on.
    current: usize,
    /// The other tasks that have not ended, by the `sp` with which each expects to go on.
    waiting: BTreeMap<u32, usize>,
    /// By their tops and functions.
    known_tasks: FxHashMap<(u32, u32), usize>,
    /// By function.
    handler_nodes: FxHashMap<u32, u32>,
    /// Ended threads, kept for their memory.
    spare: Vec<Thread>,
}

impl Calls {
    pub(crate) fn new(executable: &Arc<Executable>) -> Calls {
        let functions = Functions::of(executable);
        let root = functions.at(executable.entry).expect("loading checks the entry point");
        let mut running = Thread::new(functions.count());
        running.begin_run(root);
        let address_of = |name: &str| executable.symbol(name).map_or(0, |symbol| symbol.address);
        let top = address_of("__stack_top");
        let main_stack = address_of("__stack_limit")..top.saturating_add(1);
        Calls {
            graph: CallGraph::new(functions, root, executable.code.len()),
            tasks: vec![Task::new(root, 0, top, main_stack.clone(), 0)],
            executable: Arc::clone(executable),
            main_stack,
            running,
            current: 0,
            waiting: BTreeMap::new(),
            known_tasks: FxHashMap::default(),
            handler_nodes: FxHashMap::default(),
            spare: Vec::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn observe(&mut self, transfer: Transfer<'_>) {
        if let Some(entry) = transfer.interrupt() {
            return self.enter_handler(transfer, entry.cycles);
        }
        self.running.advance(&mut self.graph, transfer.cycle());
        let (arrival, expected) = (arrival_of(transfer), self.running.innermost_return());
        let callee = match transfer.kind() {
            TransferKind::Call => self.running.call(&mut self.graph, transfer),
            TransferKind::Return if expected == Some(arrival) => {
                return self.running.close_frame(&mut self.graph, || transfer.totals());
            }
            TransferKind::Jump if expected.is_none_or(|expected| expected.stack_pointer == arrival.stack_pointer) => {
                self.running.tail_call(&mut self.graph, transfer)
            }
            _ => return self.follow_stray(transfer),
        };
        if let Some(callee) = callee.filter(|_| self.current != 0) {
            self.tasks[self.current].note_entry(callee, arrival.stack_pointer);
        }
    }

    /// Ends the calls that are open when the run stops.
    pub(crate) fn finish(&mut self, totals: Stats) {
        self.suspend(totals);
        for task in &mut self.tasks {
            task.end(&mut self.graph);
        }
    }

    /// Leaves no thread running.
    fn suspend(&mut self, totals: Stats) {
        self.running.suspend(&mut self.graph, totals);
        self.tasks[self.current].suspended.push(std::mem::take(&mut self.running));
    }

    /// Runs the current task's innermost thread.
    fn resume(&mut self, totals: Stats) {
        self.running = self.tasks[self.current].suspended.pop().expect("the task has not ended");
        self.running.resume(totals);
    }

    fn begin_thread(&mut self, function: u32, node: u32, totals: Stats) {
        self.running = self.spare.pop().unwrap_or_else(|| Thread::new(self.graph.functions.count()));
        let edge = self.graph.edge_between(None, function);
        self.running.begin(&mut self.graph, edge, node, totals);
    }

    /// The `stall` of the entry itself is the handler's.
    #[inline(never)]
    fn enter_handler(&mut self, transfer: Transfer<'_>, stall: u64) {
        let Some(handler) = self.graph.functions.at(transfer.to()) else { return };
        if self.tasks[self.current].suspended.len() == MOST_HANDLERS {
            self.running.advance(&mut self.graph, transfer.cycle());
            self.running.tail_call(&mut self.graph, transfer);
            return;
        }
        let mut before = transfer.totals();
        before[Stall::Interrupt] -= stall;
        self.running.interrupted = Some(Resumption { pc: transfer.from(), stack_pointer: transfer.stack_pointer() });
        self.suspend(before);
        let node = *self.handler_nodes.entry(handler).or_insert_with(|| self.graph.tree.add_root(handler));
        self.begin_thread(handler, node, before);
        self.tasks[self.current].note_entry(handler, transfer.stack_pointer());
    }

    /// Follows `reti`, or a return or a jump that leaves `sp` or `pc` other than the innermost call expects.
    #[inline(never)]
    fn follow_stray(&mut self, transfer: Transfer<'_>) {
        let (kind, arrival, totals) = (transfer.kind(), arrival_of(transfer), transfer.totals());
        let destination = self.graph.functions.at(arrival.pc);
        // A handler ends with `reti`, or with a `longjmp` to the code that it has interrupted.
        let interrupted = self.tasks[self.current].suspended.last();
        if interrupted.is_some_and(|thread| kind == TransferKind::Resume || thread.awaits(&self.graph, arrival)) {
            self.running.suspend(&mut self.graph, totals);
            self.running.end(&mut self.graph);
            self.spare.push(std::mem::take(&mut self.running));
            self.resume(totals);
        }

        let mut is_return = kind != TransferKind::Jump;
        if self.running.expectation() != Some(arrival) {
            if let Some(task) = self.take_task_awaiting(arrival) {
                self.leave_task(totals);
                self.current = task;
                self.tasks[task].turns += 1;
                self.resume(totals);
                is_return = true;
            } else if let Some(function) = destination.filter(|&function| self.begins_task(kind, arrival, function)) {
                return self.begin_task(function, arrival.stack_pointer, totals);
            }
        }

        let expected = self.running.expectation();
        if self.running.interrupted.take().is_some() {
            // A handler can send the thread elsewhere.
            if expected != Some(arrival) {
                self.running.unwind(&mut self.graph, transfer);
            }
        } else if expected.is_some_and(|expected| expected.pc == arrival.pc) && is_return {
            self.running.close_frame(&mut self.graph, || totals);
        } else if is_return {
            self.running.unwind(&mut self.graph, transfer);
        } else {
            self.running.tail_call(&mut self.graph, transfer);
        }
    }

    fn take_task_awaiting(&mut self, arrival: Resumption) -> Option<usize> {
        let (&key, &task) = self.waiting.range(..=arrival.stack_pointer).next_back()?;
        if !self.tasks[task].suspended.last()?.awaits(&self.graph, arrival) {
            return None;
        }
        self.waiting.remove(&key)
    }

    fn begins_task(&self, kind: TransferKind, arrival: Resumption, function: u32) -> bool {
        let Resumption { pc, stack_pointer } = arrival;
        let is_start = kind == TransferKind::Resume || self.graph.functions.parcels(function).start == pc;
        let is_on_main_stack = self.main_stack.contains(&stack_pointer);
        let is_same_stack = match self.running.expectation() {
            // The live part of the main stack may hold another, as a local array.
            Some(expected) if self.current == 0 && is_on_main_stack => stack_pointer <= expected.stack_pointer,
            Some(expected) => stack_pointer == expected.stack_pointer,
            None => self.current != 0 || is_on_main_stack || !self.has_main_stack(),
        };
        // A tail call may leave something on the stack, so a jump is a switch only if it surely leaves this one.
        let may_stay =
            is_on_main_stack || self.tasks[self.current].area.contains(&stack_pointer) || !self.has_main_stack();
        let is_tail_call = kind == TransferKind::Jump && may_stay;
        is_start && !is_same_stack && !is_tail_call && self.tasks.len() < MOST_TASKS
    }

    fn has_main_stack(&self) -> bool {
        self.main_stack.len() > 1
    }

    fn leave_task(&mut self, totals: Stats) {
        let key = self.running.expectation().map_or(self.tasks[self.current].top, |expected| expected.stack_pointer);
        self.suspend(totals);
        // One that waits at the same place is on a stack that has been used again.
        if let Some(abandoned) = self.waiting.insert(key, self.current) {
            self.tasks[abandoned].end(&mut self.graph);
        }
    }

    /// A task that starts where an earlier one did, in the same function, shares its record.
    fn begin_task(&mut self, function: u32, top: u32, totals: Stats) {
        self.leave_task(totals);
        let task = *self.known_tasks.entry((top, function)).or_insert(self.tasks.len());
        if task == self.tasks.len() {
            let area = crate::peaks::object_below(&self.executable, top)
                .map(|it| it.address..it.address.saturating_add(it.bytes));
            let node = self.graph.tree.add_root(function);
            self.tasks.push(Task::new(function, node, top, area.unwrap_or(0..top), self.graph.functions.count()));
        } else {
            self.waiting.retain(|_, &mut other| other != task);
            self.tasks[task].end(&mut self.graph);
            self.tasks[task].turns += 1;
        }
        self.current = task;
        self.tasks[task].note_entry(function, top);
        self.begin_thread(function, self.tasks[task].node, totals);
    }
}

#[inline(always)]
fn arrival_of(transfer: Transfer<'_>) -> Resumption {
    Resumption { pc: transfer.to(), stack_pointer: transfer.stack_pointer() }
}
