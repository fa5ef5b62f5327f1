//! Turns a flow graph into a Cranelift function.
//!
//! Code is emitted one *extended basic block* at a time: the tree of nodes that grows from a join or an entry, and has
//! no other way in. Within a tree, guest registers are SSA values, constants, or a value plus a constant, and reach
//! their slots only at a *commit*.
//!
//! The stretch since the last commit is a *segment*. It is idempotent, so it can be abandoned at any point, by a failed
//! check, a cold branch or an access that the host refuses: the slots still hold the state at its start, and the
//! interpreter runs it again, up to the fault if there is one. So no exit has any state to save. A segment stops being
//! idempotent at the first store that follows a load, since that may overwrite what was loaded. The next instruction
//! that could roll back then commits first.

mod access;
mod arithmetic;
mod caches;
mod calls;
mod checks;
mod control;
mod instruction;
mod lanes;
mod path;
mod simd;
mod value;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, Block, Function, InstBuilder, SourceLoc, Value, types};

use cranelift_entity::SecondaryMap;
use zsim_isa::{Form, Machine, Op, Term, Type};

use super::carried;
use super::edge_profile::{Counters, RecordId, Repair, StallCounter};
use super::flow::{EdgeId, FlowGraph, FlowNodeId};
use super::plan::Plan;
use crate::Stall;
use crate::decode::{Decoded, Part};
use crate::fast::step::{PartProfile, StepId};
use crate::slot::Slot;
pub(super) use access::data_type;
use path::{Choices, Path, Segment};
use simd::Unpacked;

/// Whether the translator can handle a form. It leaves the rarest operations beyond 64 bits to the plain path.
pub(super) fn is_translatable(form: &Form) -> bool {
    let meaning = &form.meaning;
    meaning.nodes.iter().all(|node| match node.term {
        Term::Apply(op, [first, ..]) => {
            let is_wide = node.ty.lane_bits().max(meaning.node(first).ty.lane_bits()) > 64;
            let is_rare =
                matches!(op, Op::SMulHigh | Op::UMulHigh | Op::Rotl | Op::FToS | Op::FToU | Op::SToF | Op::UToF);
            !(is_wide && (is_rare || op.divides()))
        }
        _ => true,
    })
}

/// A node with several ways in.
#[derive(Clone)]
struct Join {
    block: Block,
    /// The block's parameters.
    carried: Vec<(Slot, Type)>,
}

/// One part of a node's instruction.
#[derive(Clone, Copy)]
struct Site {
    node: FlowNodeId,
    part: usize,
}

/// A guard, or the condition of a jump, that is not known ahead.
#[derive(Clone, Copy)]
struct Condition {
    predicate: Value,
    negated: bool,
}

/// What the emitted function refers to.
#[derive(Default)]
pub(super) struct Emitted {
    pub(super) stall_counters: Vec<StallCounter>,
    pub(super) repairs: Vec<(RecordId, Repair)>,
    /// The steps whose links it calls through, and their program points.
    pub(super) callees: Vec<(StepId, u64)>,
    /// Each switch's table, from parcel to case.
    pub(super) case_tables: Vec<Box<[u16]>>,
}

pub(super) struct Emitter<'a> {
    plan: &'a Plan,
    machine: &'a Machine,
    graph: &'a FlowGraph,
    records: &'a SecondaryMap<FlowNodeId, RecordId>,
    counters: &'a mut Counters,
    cursor: FuncCursor<'a>,
    entry: Value,
    choices: Choices,
    unpacked: Unpacked,
    joins: SecondaryMap<FlowNodeId, Option<Join>>,
    entry_blocks: SecondaryMap<FlowNodeId, Option<Block>>,
    segments: Vec<Segment>,
    /// Branches that have yet to be emitted.
    pending: Vec<(Block, Path, EdgeId)>,
    path: Path,
    /// The guard of the part at hand.
    guard: Option<Condition>,
    signature: ir::SigRef,
    /// Hands the program point in its parameter back to the caller.
    unwind: Block,
    emitted: Emitted,
}

/// Fills `function`, which has a compiled unit's signature and nothing else.
pub(super) fn emit(
    function: &mut Function,
    plan: &Plan,
    graph: &FlowGraph,
    records: &SecondaryMap<FlowNodeId, RecordId>,
    counters: &mut Counters,
) -> Emitted {
    let own_signature = function.signature.clone();
    let signature = function.import_signature(own_signature);
    let [start, unwind] = [(); 2].map(|()| function.dfg.make_block());
    let entry = function.dfg.append_block_param(start, types::I64);
    let mut emitter = Emitter {
        plan,
        machine: &plan.executable.machine,
        graph,
        records,
        counters,
        cursor: FuncCursor::new(function),
        entry,
        choices: Choices::default(),
        unpacked: Unpacked::default(),
        joins: SecondaryMap::with_capacity(graph.nodes.len()),
        entry_blocks: SecondaryMap::with_capacity(graph.nodes.len()),
        segments: Vec::new(),
        pending: Vec::new(),
        path: Path::default(),
        guard: None,
        signature,
        unwind,
        emitted: Emitted::default(),
    };
    emitter.cursor.set_srcloc(SourceLoc::new(0));
    emitter.declare_blocks();
    emitter.begin_block(start);
    emitter.prologue();
    for &node in &graph.order {
        emitter.emit_entry(node);
        emitter.emit_join(node);
    }
    emitter.emit_exits();
    emitter.emitted
}

impl<'a> Emitter<'a> {
    /// Makes a block for each entry and each join, since edges lead to those before they are emitted.
    fn declare_blocks(&mut self) {
        for &id in &self.graph.order {
            let node = &self.graph.nodes[id];
            self.entry_blocks[id] = node.entry.map(|_| self.new_block());
            if node.incoming.len() > 1 {
                let (block, carried) = (self.new_block(), carried::registers(self.graph, self.machine, id));
                for &(_, ty) in &carried {
                    self.cursor.func.dfg.append_block_param(block, value::container(ty));
                }
                self.joins[id] = Some(Join { block, carried });
            }
        }
    }

    fn new_block(&mut self) -> Block {
        self.cursor.func.dfg.make_block()
    }

    fn begin_block(&mut self, block: Block) {
        self.cursor.func.layout.append_block(block);
        if self.path.is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        self.cursor.goto_bottom(block);
    }

    fn decoded(&self, node: FlowNodeId) -> &'a Decoded {
        self.graph.nodes[node].decoded.as_ref().expect("a chosen step is an instruction")
    }

    fn part(&self, site: Site) -> &'a Part {
        &self.decoded(site.node).parts[site.part]
    }

    fn profile(&self, site: Site) -> &'a PartProfile {
        &self.graph.nodes[site.node].profiles[site.part]
    }

    /// A new word to add up stalls of a node that are not in its cost.
    fn stall_counter(&mut self, node: FlowNodeId, stall: Stall) -> usize {
        let word = self.counters.take();
        self.emitted.stall_counters.push(StallCounter { step: self.graph.nodes[node].id, stall, word });
        word
    }

    /// Emits the tree that grows from an edge, or from the node that it leads to.
    fn grow(&mut self, mut next: Option<FlowNodeId>) {
        loop {
            while let Some(node) = next {
                next = self.node(node).and_then(|edge| self.follow(edge));
            }
            let Some((block, path, edge)) = self.pending.pop() else { return };
            self.resume(path);
            self.begin_block(block);
            self.make_deferred_choices();
            next = self.follow(edge);
        }
    }

    fn constant(&mut self, value: u64) -> Value {
        self.cursor.ins().iconst(types::I64, value as i64)
    }
}
