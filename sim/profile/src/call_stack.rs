//! Follows a run's calls, and times each one.
//!
//! A call lasts from the end of the `call` to the end of the `ret`. A tail call is a call within its caller's, and
//! one `ret` ends both. Tail calls that go round in a loop share their frames, since all of them end together.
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
    /// The sum of the calls' ends less the sum of their starts. It wraps while any is open.
    pub cycles: u128,
    /// Of the calls that were not within another call of the callee.
    pub inclusive: Stats,
    /// Its newest open frame that is a tail call.
    tail_frame: u32,
    /// The tree's last answer for this edge: from which node, and to which.
    route: (u32, u32),
}

struct Frame {
    edge: u32,
    /// The tree node that was current before.
    caller_node: u32,
    /// The frame of the real call whose `ret` ends this one.
    base: u32,
    return_to: u32,
    stack_pointer: u32,
    /// What the edge's `tail_frame` was before.
    older_tail_frame: u32,
    /// The calls that share the frame, and the starts of the first and the last.
    calls: u64,
    first_start: u64,
    last_start: u64,
}

pub(crate) struct CallStack {
    pub functions: Functions,
    pub edges: Vec<Edge>,
    pub tree: CallTree,
    /// The function that the run starts in.
    pub root: u32,
    edges_by_ends: FxHashMap<(u32, u32), u32>,
    /// By parcel.
    last_edges: Vec<u32>,
    /// By function.
    open_frames: Vec<u32>,
    frames: Vec<Frame>,
    node: u32,
    /// The tree has the cycles up to here.
    now: u64,
}

impl CallStack {
    pub(crate) fn new(functions: Functions, entry: u32, parcels: usize) -> CallStack {
        let root = functions.at(entry).expect("loading checks the entry point");
        let mut open_frames = vec![0; functions.count()];
        open_frames[root as usize] = 1;
        CallStack {
            functions,
            edges: Vec::new(),
            tree: CallTree::new(root),
            root,
            edges_by_ends: FxHashMap::default(),
            last_edges: vec![NONE; parcels],
            open_frames,
            frames: Vec::new(),
            node: 0,
            now: 0,
        }
    }

    #[inline]
    pub(crate) fn observe(&mut self, transfer: &Transfer) {
        self.advance(&transfer.totals);
        match (transfer.kind, self.frames.last()) {
            (TransferKind::Return, Some(frame)) if frame.return_to == transfer.to => {
                self.close_down_to(frame.base as usize, &transfer.totals)
            }
            (TransferKind::Return, _) => self.unwind(transfer),
            (kind, _) => self.open(transfer, kind == TransferKind::Jump || self.frames.len() >= MOST_FRAMES),
        }
    }

    /// Ends the calls that are open when the run stops.
    pub(crate) fn finish(&mut self, totals: &Stats) {
        self.advance(totals);
        self.close_down_to(0, totals);
    }

    #[inline]
    fn advance(&mut self, totals: &Stats) {
        let cycles = totals.cycles();
        self.tree.nodes[self.node as usize].cycles += cycles - std::mem::replace(&mut self.now, cycles);
    }

    #[inline]
    fn open(&mut self, transfer: &Transfer, is_tail: bool) {
        // A transfer out of the code is about to fault.
        let Some(callee) = self.functions.at(transfer.to) else { return };
        let (index, depth, now) = (self.edge(transfer.from, callee), self.frames.len() as u32, self.now);
        let edge = &mut self.edges[index as usize];
        edge.cycles = edge.cycles.wrapping_sub(now.into());
        if edge.route.0 != self.node {
            edge.route = (self.node, self.tree.enter(self.node, callee));
        }
        let (caller_node, older_tail_frame) = (std::mem::replace(&mut self.node, edge.route.1), edge.tail_frame);
        let (base, return_to, stack_pointer) = match self.frames.last() {
            Some(frame) if is_tail => (frame.base, frame.return_to, frame.stack_pointer),
            None if is_tail => (0, NONE, u32::MAX),
            _ => (depth, transfer.link, transfer.stack_pointer),
        };
        if is_tail {
            if (base..depth).contains(&edge.tail_frame) {
                let frame = &mut self.frames[edge.tail_frame as usize];
                (frame.calls, frame.last_start) = (frame.calls + 1, now);
                return;
            }
            edge.tail_frame = depth;
        }
        let open_frames = &mut self.open_frames[callee as usize];
        if *open_frames == 0 {
            combine(&mut edge.inclusive, &transfer.totals, u64::wrapping_sub);
        }
        *open_frames += 1;
        self.frames.push(Frame {
            edge: index,
            caller_node,
            base,
            return_to,
            stack_pointer,
            older_tail_frame,
            calls: 1,
            first_start: now,
            last_start: now,
        });
    }

    #[inline]
    fn edge(&mut self, from: u32, callee: u32) -> u32 {
        let last = &mut self.last_edges[from as usize];
        if self.edges.get(*last as usize).is_none_or(|edge| edge.callee != callee) {
            *last = *self.edges_by_ends.entry((from, callee)).or_insert_with(|| {
                self.edges.push(Edge {
                    from,
                    callee,
                    calls: 0,
                    least: u64::MAX,
                    most: 0,
                    cycles: 0,
                    inclusive: Stats::default(),
                    tail_frame: NONE,
                    route: (NONE, NONE),
                });
                self.edges.len() as u32 - 1
            });
        }
        *last
    }

    #[inline]
    fn close_down_to(&mut self, depth: usize, totals: &Stats) {
        for frame in self.frames[depth..].iter().rev() {
            let edge = &mut self.edges[frame.edge as usize];
            edge.calls += frame.calls;
            edge.least = edge.least.min(self.now - frame.last_start);
            edge.most = edge.most.max(self.now - frame.first_start);
            edge.cycles = edge.cycles.wrapping_add(u128::from(self.now) * u128::from(frame.calls));
            edge.tail_frame = frame.older_tail_frame;
            let open_frames = &mut self.open_frames[edge.callee as usize];
            *open_frames -= 1;
            if *open_frames == 0 {
                combine(&mut edge.inclusive, totals, u64::wrapping_add);
            }
            self.node = frame.caller_node;
        }
        self.frames.truncate(depth);
    }

    /// Ends the calls that were made from the place where a stray `ret` lands, or from deeper in the stack.
    #[cold]
    fn unwind(&mut self, transfer: &Transfer) {
        let destination = self.functions.at(transfer.to);
        let mut running = self.functions.at(transfer.from);
        while let Some(frame) = self.frames.last().filter(|frame| frame.stack_pointer <= transfer.stack_pointer) {
            let (base, is_level) = (frame.base as usize, frame.stack_pointer == transfer.stack_pointer);
            running = self.functions.at(self.edges[self.frames[base].edge as usize].from);
            self.close_down_to(base, &transfer.totals);
            if is_level && running == destination {
                break;
            }
        }
        if running != destination {
            self.open(transfer, true);
        }
    }
}

#[inline]
fn combine(sum: &mut Stats, totals: &Stats, each: impl Fn(u64, u64) -> u64) {
    sum.instructions = each(sum.instructions, totals.instructions);
    sum.stalls.iter_mut().zip(totals.stalls).for_each(|(sum, total)| *sum = each(*sum, total));
}
