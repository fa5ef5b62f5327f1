//! The edges of the call graph, with what all threads have spent along each.

use rustc_hash::FxHashMap;
use zsim_sim::{Stats, Transfer};

use super::tree::CallTree;
use crate::functions::Functions;

const NONE: u32 = u32::MAX;

/// The calls from one instruction to one function.
pub(crate) struct Edge {
    /// `None` for the entries to a handler or the starts of a task.
    pub from: Option<u32>,
    pub callee: u32,
    pub calls: u64,
    pub least: u64,
    pub most: u64,
    /// The sum of the calls' lengths. It can wrap while any is open.
    pub cycles: u128,
    /// Of the calls that were not within another call of the callee.
    pub inclusive: Stats,
    /// Its newest open tail call.
    pub(super) tail: u32,
    /// The tree's last answer for this edge: from which node, and to which.
    route: (u32, u32),
}

pub(crate) struct CallGraph {
    pub functions: Functions,
    pub edges: Vec<Edge>,
    pub tree: CallTree,
    edges_by_ends: FxHashMap<(Option<u32>, u32), u32>,
    /// By parcel: where its last transfer went, and by which edge.
    last_edges: Vec<(u32, u32)>,
}

impl CallGraph {
    pub(super) fn new(functions: Functions, root: u32, parcels: usize) -> CallGraph {
        let (edges, edges_by_ends) = Default::default();
        CallGraph {
            functions,
            edges,
            tree: CallTree::new(root),
            edges_by_ends,
            last_edges: vec![(NONE, NONE); parcels],
        }
    }

    /// The edge that a transfer takes, unless it leaves the code.
    #[inline(always)]
    pub(super) fn edge(&mut self, transfer: Transfer<'_>) -> Option<u32> {
        match self.last_edges[transfer.from() as usize] {
            (to, index) if to == transfer.to() => Some(index),
            _ => self.find_edge(transfer.from(), transfer.to()),
        }
    }

    #[inline(never)]
    fn find_edge(&mut self, from: u32, to: u32) -> Option<u32> {
        let index = self.edge_between(Some(from), self.functions.at(to)?);
        self.last_edges[from as usize] = (to, index);
        Some(index)
    }

    pub(super) fn edge_between(&mut self, from: Option<u32>, callee: u32) -> u32 {
        *self.edges_by_ends.entry((from, callee)).or_insert_with(|| {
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
        })
    }

    /// The function that an edge comes from.
    pub(crate) fn caller(&self, edge: u32) -> Option<u32> {
        self.functions.at(self.edges[edge as usize].from?)
    }

    /// The tree's node that an edge leads to from another.
    #[inline(always)]
    pub(super) fn enter(&mut self, node: u32, edge: u32) -> u32 {
        let edge = &mut self.edges[edge as usize];
        if edge.route.0 != node {
            edge.route = (node, self.tree.enter(node, edge.callee));
        }
        edge.route.1
    }
}
