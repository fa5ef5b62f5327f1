//! The calls in progress in one thread of control, which is a task or one run of a handler, and the timing of each.
//!
//! A call lasts from the end of the `call` to the end of the `ret`. A tail call is a call within its caller's, and
//! one `ret` ends both. Tail calls that go round in a loop share a record, since all of them end together.
//! A thread's clock stands still while another runs.

use zsim_sim::{Stats, Transfer};

use super::edges::CallGraph;

/// Deeper calls are taken as tail calls, so that a program that uses `call` to jump cannot exhaust the host.
const MOST_FRAMES: usize = 1 << 21;

/// A call that has begun.
#[derive(Clone, Copy)]
struct Open {
    start: u64,
    edge: u32,
    /// The tree node that was current before.
    caller_node: u32,
}

struct Frame {
    call: Open,
    resumption: Resumption,
    /// The tail calls from here on end with this one.
    first_tail: u32,
}

/// Where a thread expects to go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Resumption {
    pub pc: u32,
    pub stack_pointer: u32,
}

/// The tail calls along one edge within one frame.
struct Tail {
    first: Open,
    repeats: u64,
    last_start: u64,
    /// What the edge's `tail` was before.
    older: u32,
}

#[derive(Default)]
pub(super) struct Thread {
    /// The call that it is itself. The run's first function has none.
    root: Option<Open>,
    frames: Vec<Frame>,
    tails: Vec<Tail>,
    /// By function.
    open_calls: Vec<u32>,
    node: u32,
    /// Its own cycles, which the tree has up to here.
    now: u64,
    /// While it runs, what the other threads have taken. Otherwise, what it has taken itself.
    account: Stats,
    /// The cycles of `account`.
    away: u64,
    /// Where it was when an interrupt came, until it goes on.
    pub interrupted: Option<Resumption>,
}

impl Thread {
    /// One that has not begun, in a program of so many functions.
    pub(super) fn new(functions: usize) -> Thread {
        Thread { open_calls: vec![0; functions], ..Thread::default() }
    }

    /// Makes it the run's first thread, which is in its first function for good.
    pub(super) fn begin_run(&mut self, function: u32) {
        self.open_calls[function as usize] = 1;
    }

    /// Begins a handler or a task, along an edge from nowhere, at a root of the tree.
    pub(super) fn begin(&mut self, graph: &mut CallGraph, edge: u32, node: u32, totals: Stats) {
        (self.node, self.now, self.account, self.away) = (node, 0, totals, totals.cycles());
        self.count_open(graph, edge, || totals);
        self.root = Some(Open { start: 0, edge, caller_node: node });
    }

    /// Stops its clock, given the run's totals.
    pub(super) fn suspend(&mut self, graph: &mut CallGraph, totals: Stats) {
        self.advance(graph, totals.cycles());
        self.account = totals - self.account;
    }

    pub(super) fn resume(&mut self, totals: Stats) {
        self.account = totals - self.account;
        self.away = self.account.cycles();
    }

    /// Ends all the calls of a suspended thread, and gives all that it has taken. It can then begin again.
    pub(super) fn end(&mut self, graph: &mut CallGraph) -> Stats {
        let own = std::mem::take(&mut self.account);
        while !self.frames.is_empty() {
            self.close_frame(graph, || own);
        }
        self.close_tails(graph, 0, &own);
        if let Some(root) = self.root.take() {
            self.close(graph, root, || own);
        }
        self.interrupted = None;
        own
    }

    /// Brings its clock up to a cycle of the run.
    #[inline(always)]
    pub(super) fn advance(&mut self, graph: &mut CallGraph, cycle: u64) {
        let now = cycle - self.away;
        graph.tree.nodes[self.node as usize].cycles += now - std::mem::replace(&mut self.now, now);
    }

    /// Where its innermost call returns to.
    #[inline(always)]
    pub(super) fn innermost_return(&self) -> Option<Resumption> {
        self.frames.last().map(|frame| frame.resumption)
    }

    /// Where it would go on if it were left now.
    pub(super) fn expectation(&self) -> Option<Resumption> {
        self.interrupted.or(self.innermost_return())
    }

    /// Whether a place is in one of its functions that are in progress, with `sp` as that left it.
    pub(super) fn awaits(&self, graph: &CallGraph, arrival: Resumption) -> bool {
        let function = graph.functions.at(arrival.pc);
        let is_level = |resumption: Resumption| resumption.stack_pointer == arrival.stack_pointer;
        let mut deeper =
            self.frames.iter().rev().take_while(|frame| frame.resumption.stack_pointer <= arrival.stack_pointer);
        self.expectation() == Some(arrival)
            || self.interrupted.is_some_and(|place| is_level(place) && graph.functions.at(place.pc) == function)
            || deeper.any(|frame| is_level(frame.resumption) && graph.caller(frame.call.edge) == function)
    }

    /// Gives the callee, unless it is outside the code and the call is about to fault.
    #[inline(always)]
    pub(super) fn call(&mut self, graph: &mut CallGraph, transfer: Transfer<'_>) -> Option<u32> {
        if self.frames.len() == MOST_FRAMES {
            return self.tail_call(graph, transfer);
        }
        let edge = graph.edge(transfer)?;
        let (call, first_tail) = (self.open(graph, edge, transfer), self.tails.len() as u32);
        let resumption = Resumption { pc: transfer.next(), stack_pointer: transfer.stack_pointer() };
        self.frames.push(Frame { call, resumption, first_tail });
        Some(graph.edges[edge as usize].callee)
    }

    #[inline(never)]
    pub(super) fn tail_call(&mut self, graph: &mut CallGraph, transfer: Transfer<'_>) -> Option<u32> {
        let index = graph.edge(transfer)?;
        let (older, depth) = (graph.edges[index as usize].tail, self.tails.len() as u32);
        let is_in_frame = (self.frames.last().map_or(0, |frame| frame.first_tail)..depth).contains(&older);
        // The edge may last have been taken in another thread.
        if is_in_frame && self.tails[older as usize].first.edge == index {
            self.node = graph.enter(self.node, index);
            let tail = &mut self.tails[older as usize];
            tail.repeats += 1;
            tail.last_start = self.now;
            // It will be counted from the first one's start.
            let cycles = &mut graph.edges[index as usize].cycles;
            *cycles = cycles.wrapping_sub((self.now - tail.first.start).into());
        } else {
            let first = self.open(graph, index, transfer);
            graph.edges[index as usize].tail = depth;
            self.tails.push(Tail { first, repeats: 0, last_start: self.now, older });
        }
        Some(graph.edges[index as usize].callee)
    }

    #[inline(always)]
    fn open(&mut self, graph: &mut CallGraph, edge: u32, transfer: Transfer<'_>) -> Open {
        let caller_node = self.node;
        self.node = graph.enter(caller_node, edge);
        self.count_open(graph, edge, || transfer.totals());
        Open { start: self.now, edge, caller_node }
    }

    #[inline(always)]
    fn count_open(&mut self, graph: &mut CallGraph, edge: u32, totals: impl Fn() -> Stats) {
        let edge = &mut graph.edges[edge as usize];
        let open_calls = &mut self.open_calls[edge.callee as usize];
        *open_calls += 1;
        if *open_calls == 1 {
            combine(&mut edge.inclusive, totals() - self.account, u64::wrapping_sub);
        }
    }

    /// Ends the innermost call, given the run's totals.
    #[inline(always)]
    pub(super) fn close_frame(&mut self, graph: &mut CallGraph, totals: impl Fn() -> Stats) {
        let Some(Frame { call, first_tail, .. }) = self.frames.pop() else { return };
        if self.tails.len() > first_tail as usize {
            self.close_tails(graph, first_tail as usize, &totals());
        }
        self.close(graph, call, totals);
    }

    #[inline(never)]
    fn close_tails(&mut self, graph: &mut CallGraph, first_tail: usize, totals: &Stats) {
        while self.tails.len() > first_tail
            && let Some(Tail { first, repeats, last_start, older }) = self.tails.pop()
        {
            let edge = &mut graph.edges[first.edge as usize];
            edge.calls += repeats;
            edge.least = edge.least.min(self.now - last_start);
            edge.cycles = edge.cycles.wrapping_add(u128::from(self.now - first.start) * u128::from(repeats));
            edge.tail = older;
            self.close(graph, first, || *totals);
        }
    }

    #[inline(always)]
    fn close(&mut self, graph: &mut CallGraph, call: Open, totals: impl Fn() -> Stats) {
        let (edge, length) = (&mut graph.edges[call.edge as usize], self.now - call.start);
        edge.calls += 1;
        (edge.least, edge.most) = (edge.least.min(length), edge.most.max(length));
        edge.cycles = edge.cycles.wrapping_add(length.into());
        let open_calls = &mut self.open_calls[edge.callee as usize];
        *open_calls -= 1;
        if *open_calls == 0 {
            combine(&mut edge.inclusive, totals() - self.account, u64::wrapping_add);
        }
        self.node = call.caller_node;
    }

    /// For a `longjmp`: ends the calls that were made from the place where it lands, or from deeper in the stack.
    #[cold]
    pub(super) fn unwind(&mut self, graph: &mut CallGraph, transfer: Transfer<'_>) {
        let (destination, stack_pointer) = (graph.functions.at(transfer.to()), transfer.stack_pointer());
        let mut running = graph.functions.at(transfer.from());
        while let Some(frame) = self.frames.last().filter(|frame| frame.resumption.stack_pointer <= stack_pointer) {
            let is_level = frame.resumption.stack_pointer == stack_pointer;
            running = graph.caller(frame.call.edge);
            self.close_frame(graph, || transfer.totals());
            if is_level && running == destination {
                break;
            }
        }
        if running != destination {
            self.tail_call(graph, transfer);
        }
    }
}

#[inline(always)]
fn combine(sum: &mut Stats, totals: Stats, each: impl Fn(u64, u64) -> u64) {
    sum.instructions = each(sum.instructions, totals.instructions);
    sum.operations = each(sum.operations, totals.operations);
    sum.stalls.iter_mut().zip(totals.stalls).for_each(|(sum, total)| *sum = each(*sum, total));
}
