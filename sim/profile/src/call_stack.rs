//! Follows a run's calls, and times each one.
//!
//! A call lasts from the end of the `call` to the end of the `ret`. A tail call is a call within its caller's, and
//! one `ret` ends both. Tail calls that go round in a loop share a record, since all of them end together.
//! A `ret` to anywhere but the return address is a `longjmp`, and `sp` shows which calls it ends.

use rustc_hash::FxHashMap;
use zsim_sim::{Stats, Transfer, TransferKind};

use crate::call_tree::CallTree;
use crate::functions::Functions;

/// Deeper calls are taken as tail calls, so that a program that uses `call` to jump cannot exhaust the host.
const MOST_FRAMES: usize = 1 << 21;
const NONE: u32 = u32::MAX;

/// The calls from one instruction to one function.
pub(crate) struct Edge {
    pub from: u32,
    pub callee: u32,
    pub calls: u64,
    pub least: u64,
    pub most: u64,
    /// The sum of the calls' lengths. It can wrap while any is open.
    pub cycles: u128,
    /// Of the calls that were not within another call of the callee.
    pub inclusive: Stats,
    /// Its newest open tail call.
    tail: u32,
    /// The tree's last answer for this edge: from which node, and to which.
    route: (u32, u32),
}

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
    return_to: u32,
    stack_pointer: u32,
    /// The tail calls from here on end with this one.
    first_tail: u32,
}

/// The tail calls along one edge within one frame.
struct Tail {
    first: Open,
    repeats: u64,
    last_start: u64,
    /// What the edge's `tail` was before.
    older: u32,
}

pub(crate) struct CallStack {
    pub functions: Functions,
    pub edges: Vec<Edge>,
    pub tree: CallTree,
    /// The function that the run starts in.
    pub root: u32,
    edges_by_ends: FxHashMap<(u32, u32), u32>,
    /// By parcel: where its last transfer went, and by which edge.
    last_edges: Vec<(u32, u32)>,
    /// By function.
    open_calls: Vec<u32>,
    frames: Vec<Frame>,
    tails: Vec<Tail>,
    node: u32,
    /// The tree has the cycles up to here.
    now: u64,
}

impl CallStack {
    pub(crate) fn new(functions: Functions, entry: u32, parcels: usize) -> CallStack {
        let root = functions.at(entry).expect("loading checks the entry point");
        let mut open_calls = vec![0; functions.count()];
        open_calls[root as usize] = 1;
        CallStack {
            functions,
            edges: Vec::new(),
            tree: CallTree::new(root),
            root,
            edges_by_ends: FxHashMap::default(),
            last_edges: vec![(NONE, NONE); parcels],
            open_calls,
            frames: Vec::new(),
            tails: Vec::new(),
            node: 0,
            now: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn observe(&mut self, transfer: Transfer<'_>) {
        self.advance(transfer.cycle());
        match transfer.kind() {
            TransferKind::Return if self.frames.last().is_some_and(|frame| frame.return_to == transfer.to()) => {
                self.close_frame(|| transfer.totals());
            }
            TransferKind::Return | TransferKind::Resume => self.unwind(transfer),
            TransferKind::Call if self.frames.len() < MOST_FRAMES => {
                // A transfer out of the code is about to fault.
                let Some(edge) = self.edge(transfer) else { return };
                let (call, first_tail) = (self.open(edge, transfer), self.tails.len() as u32);
                self.frames.push(Frame {
                    call,
                    return_to: transfer.next(),
                    stack_pointer: transfer.stack_pointer(),
                    first_tail,
                });
            }
            _ => self.open_tail(transfer),
        }
    }

    /// Ends the calls that are open when the run stops.
    pub(crate) fn finish(&mut self, totals: &Stats) {
        self.advance(totals.cycles());
        while !self.frames.is_empty() {
            self.close_frame(|| *totals);
        }
        self.close_tails(0, totals);
    }

    #[inline(always)]
    fn advance(&mut self, cycles: u64) {
        self.tree.nodes[self.node as usize].cycles += cycles - std::mem::replace(&mut self.now, cycles);
    }

    /// Moves to the tree's node for an edge, and gives the one that was current.
    #[inline(always)]
    fn enter(&mut self, index: u32) -> u32 {
        let edge = &mut self.edges[index as usize];
        if edge.route.0 != self.node {
            edge.route = (self.node, self.tree.enter(self.node, edge.callee));
        }
        std::mem::replace(&mut self.node, edge.route.1)
    }

    #[inline(always)]
    fn open(&mut self, index: u32, transfer: Transfer<'_>) -> Open {
        let (caller_node, edge) = (self.enter(index), &mut self.edges[index as usize]);
        let open_calls = &mut self.open_calls[edge.callee as usize];
        *open_calls += 1;
        if *open_calls == 1 {
            combine(&mut edge.inclusive, transfer.totals(), u64::wrapping_sub);
        }
        Open { start: self.now, edge: index, caller_node }
    }

    #[inline(never)]
    fn open_tail(&mut self, transfer: Transfer<'_>) {
        let Some(index) = self.edge(transfer) else { return };
        let (older, depth) = (self.edges[index as usize].tail, self.tails.len() as u32);
        if (self.frames.last().map_or(0, |frame| frame.first_tail)..depth).contains(&older) {
            self.enter(index);
            let tail = &mut self.tails[older as usize];
            tail.repeats += 1;
            tail.last_start = self.now;
            // It will be counted from the first one's start.
            let cycles = &mut self.edges[index as usize].cycles;
            *cycles = cycles.wrapping_sub((self.now - tail.first.start).into());
        } else {
            let first = self.open(index, transfer);
            self.edges[index as usize].tail = depth;
            self.tails.push(Tail { first, repeats: 0, last_start: self.now, older });
        }
    }

    #[inline(always)]
    fn edge(&mut self, transfer: Transfer<'_>) -> Option<u32> {
        match self.last_edges[transfer.from() as usize] {
            (to, index) if to == transfer.to() => Some(index),
            _ => self.find_edge(transfer.from(), transfer.to()),
        }
    }

    #[inline(never)]
    fn find_edge(&mut self, from: u32, to: u32) -> Option<u32> {
        let callee = self.functions.at(to)?;
        let index = *self.edges_by_ends.entry((from, callee)).or_insert_with(|| {
            self.edges.push(Edge {
                from,
                callee,
                calls: 0,
                least: u64::MAX,
                most: 0,
                cycles: 0,
                inclusive: Stats::default(),
                tail: NONE,
                route: (NONE, NONE),
            });
            self.edges.len() as u32 - 1
        });
        self.last_edges[from as usize] = (to, index);
        Some(index)
    }

    #[inline(always)]
    fn close_frame(&mut self, totals: impl Fn() -> Stats) {
        let Some(Frame { call, first_tail, .. }) = self.frames.pop() else { return };
        if self.tails.len() > first_tail as usize {
            self.close_tails(first_tail as usize, &totals());
        }
        self.close(call, totals);
    }

    #[inline(never)]
    fn close_tails(&mut self, first_tail: usize, totals: &Stats) {
        while self.tails.len() > first_tail
            && let Some(Tail { first, repeats, last_start, older }) = self.tails.pop()
        {
            let edge = &mut self.edges[first.edge as usize];
            edge.calls += repeats;
            edge.least = edge.least.min(self.now - last_start);
            edge.cycles = edge.cycles.wrapping_add(u128::from(self.now - first.start) * u128::from(repeats));
            edge.tail = older;
            self.close(first, || *totals);
        }
    }

    #[inline(always)]
    fn close(&mut self, call: Open, totals: impl Fn() -> Stats) {
        let (edge, length) = (&mut self.edges[call.edge as usize], self.now - call.start);
        edge.calls += 1;
        (edge.least, edge.most) = (edge.least.min(length), edge.most.max(length));
        edge.cycles = edge.cycles.wrapping_add(length.into());
        let open_calls = &mut self.open_calls[edge.callee as usize];
        *open_calls -= 1;
        if *open_calls == 0 {
            combine(&mut edge.inclusive, totals(), u64::wrapping_add);
        }
        self.node = call.caller_node;
    }

    /// Ends the calls that were made from the place where a stray `ret` lands, or from deeper in the stack.
    #[cold]
    fn unwind(&mut self, transfer: Transfer<'_>) {
        let (destination, stack_pointer) = (self.functions.at(transfer.to()), transfer.stack_pointer());
        let mut running = self.functions.at(transfer.from());
        while let Some(frame) = self.frames.last().filter(|frame| frame.stack_pointer <= stack_pointer) {
            let is_level = frame.stack_pointer == stack_pointer;
            running = self.functions.at(self.edges[frame.call.edge as usize].from);
            self.close_frame(|| transfer.totals());
            if is_level && running == destination {
                break;
            }
        }
        if running != destination {
            self.open_tail(transfer);
        }
    }
}

#[inline(always)]
fn combine(sum: &mut Stats, totals: Stats, each: impl Fn(u64, u64) -> u64) {
    sum.instructions = each(sum.instructions, totals.instructions);
    sum.operations = each(sum.operations, totals.operations);
    sum.stalls.iter_mut().zip(totals.stalls).for_each(|(sum, total)| *sum = each(*sum, total));
}
