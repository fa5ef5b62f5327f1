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
mod calls;
mod checks;
mod control;
mod lanes;
mod path;
mod simd;
mod value;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, Block, Function, InstBuilder, SourceLoc, Value, types};

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_isa::{Form, Machine, Meaning, NodeId, Op, Place, Shape, Term, Type};

use super::carried;
use super::edge_profile::{Counters, RecordId, Repair};
use super::flow::{EdgeId, EdgeTarget, FlowGraph, FlowNodeId};
use super::plan::Plan;
use crate::decode::{Binding, Decoded};
use crate::fast::step::{StepId, StepKind};
use crate::slot::{self, Slot};
pub(super) use access::data_type;
use path::{Choices, Path, Segment};
use simd::Unpacked;
use value::Val;

/// An indirect jump with more cases than this commits once, rather than in each of them.
const MANY_CASES: usize = 8;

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

/// The condition of a guard that is not known ahead.
#[derive(Clone, Copy)]
struct Condition {
    predicate: Value,
    negated: bool,
}

/// What the emitted function refers to.
#[derive(Default)]
pub(super) struct Emitted {
    pub(super) wait_counters: Vec<(StepId, usize)>,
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
    /// The guard of the instruction at hand.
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

    /// Emits an instruction, and gives the edge by which the current block goes on.
    fn node(&mut self, id: FlowNodeId) -> Option<EdgeId> {
        let (node, decoded) = (&self.graph.nodes[id], self.decoded(id));
        if (self.path.is_irreversible && self.may_roll_back(id)) || node.cases.len() > MANY_CASES {
            self.renew_segment(id);
        }
        if let Some(guard) = decoded.instruction.guard {
            if let Some(holds) = node.step.steady_guard()
                && node.step.kind == StepKind::Straight
                && !self.path.is_irreversible
            {
                self.assume(slot::predicate(guard.predicate), (holds != guard.negated).into(), Type::BOOL);
            }
            match self.read(slot::predicate(guard.predicate), Type::BOOL) {
                Val::Constant(value) if (value != 0) == guard.negated => return node.next,
                Val::Constant(_) => {}
                value => {
                    self.guard = Some(Condition { predicate: self.value(value, Type::BOOL), negated: guard.negated })
                }
            }
        }
        let form = decoded.form(self.machine);
        if form.effects.transfer.is_some() {
            return match self.guard {
                Some(guard) => self.branch(id, guard),
                None => node.taken,
            };
        }
        match &form.effects.access {
            Some(access) if access.is_store => self.store(id, access),
            Some(access) => self.load(id, access),
            // The bank is part of the timing state, so there is nothing left to do.
            None if form.effects.new_bank.is_some() => {}
            None => {
                let values = self.evaluate(decoded, &form.meaning, form.meaning.nodes.len());
                self.write_results(decoded, form.meaning.results.iter().copied(), &values);
            }
        }
        self.guard = None;
        node.next
    }

    /// Whether the code for a node has a check that can fail, an access that can trap, or a cold edge.
    fn may_roll_back(&mut self, id: FlowNodeId) -> bool {
        let (node, decoded) = (&self.graph.nodes[id], self.decoded(id));
        let is_checked = |node: &zsim_isa::Node| match node.term {
            Term::Apply(op, _) => {
                op.divides() || op == Op::FConvert || op == Op::FSqrt || op.shape() == Shape::FloatBinary
            }
            _ => false,
        };
        let form = decoded.form(self.machine);
        let stack_pointer = Some(slot::of(self.machine.stack_pointer()));
        let checks = form.meaning.nodes.iter().any(is_checked)
            || match &form.effects.access {
                Some(access) => !self.cannot_fault(id, access),
                None => {
                    matches!(node.step.kind, StepKind::Transfer(_, None))
                        || form.meaning.results.iter().any(|&(place, _)| decoded.slot_of(place) == stack_pointer)
                }
            };
        checks || node.outgoing().any(|edge| self.graph.edges[edge].to == EdgeTarget::Cold)
    }

    /// The values of a meaning's first `count` nodes.
    fn evaluate(&mut self, decoded: &Decoded, meaning: &Meaning, count: usize) -> SmallVec<[Val; 8]> {
        let mut values: SmallVec<[Val; 8]> = SmallVec::new();
        for node in &meaning.nodes[..count] {
            let value = match node.term {
                Term::Read(place) => self.operand(decoded, place, node.ty),
                Term::Constant(value) => Val::Constant(value),
                Term::Apply(op, arguments) => {
                    let types = arguments.map(|argument| meaning.node(argument).ty);
                    self.apply(op, node.ty, types, arguments.map(|argument| values[usize::from(argument.0)]))
                }
                Term::HostCall { .. } => unreachable!("a host call takes the plain path"),
            };
            values.push(value);
        }
        values
    }

    /// Writes some of the results of an instruction, all at once.
    fn write_results(&mut self, decoded: &Decoded, results: impl Iterator<Item = (Place, NodeId)>, values: &[Val]) {
        let (form, word) = (decoded.form(self.machine), self.machine.model.word());
        let (meaning, pair) = (&form.meaning, Type::int(2 * word.bits()));
        let half = Val::Constant(word.bits().into());
        let mut writes: SmallVec<[(Slot, Val, Type); 4]> = SmallVec::new();
        for (place, node) in results {
            let value = values[usize::from(node.0)];
            match decoded.binding(form, place) {
                Binding::Register(slot) | Binding::Modified(slot, ..) => {
                    writes.push((slot, value, meaning.node(node).ty))
                }
                Binding::Pair(low) => {
                    let high = self.binary(Op::LShr, pair, value, half);
                    for (slot, value) in [(low, value), (slot::partner(low), high)] {
                        writes.push((slot, self.convert(Op::Trunc, word, pair, value), word));
                    }
                }
                Binding::Value(_) => {}
            }
        }
        for (slot, value, ty) in writes {
            self.write(slot, value, ty);
        }
    }

    /// The value of an operand or an implicit register, as a meaning sees it.
    fn operand(&mut self, decoded: &Decoded, place: Place, ty: Type) -> Val {
        let (form, word) = (decoded.form(self.machine), self.machine.model.word());
        match decoded.binding(form, place) {
            Binding::Value(value) => Val::Constant(u128::from(value) & zsim_isa::mask(ty.bits())),
            Binding::Register(slot) => self.read(slot, ty),
            Binding::Pair(low) => {
                let [low, high] = [low, slot::partner(low)].map(|slot| {
                    let half = self.read(slot, word);
                    self.convert(Op::ZExt, ty, word, half)
                });
                let high = self.binary(Op::Shl, ty, high, Val::Constant(word.bits().into()));
                self.binary(Op::Or, ty, high, low)
            }
            Binding::Modified(slot, modifiers, float) => {
                let read_as = if float.bits() < ty.bits() { ty } else { float };
                let mut value = self.read(slot, read_as);
                for (op, wanted) in [(Op::FAbs, modifiers.absolute), (Op::FNeg, modifiers.negate)] {
                    if wanted {
                        value = self.change_sign(op, float, read_as, value);
                    }
                }
                self.recast(value, read_as, ty)
            }
        }
    }

    /// Applies `FAbs` or `FNeg` at type `float` to the low bits of a value of type `ty`.
    fn change_sign(&mut self, op: Op, float: Type, ty: Type, value: Val) -> Val {
        if float == ty {
            return self.apply(op, ty, [ty; 3], [value; 3]);
        }
        let signs = zsim_isa::Modifiers { absolute: false, negate: true }.apply(float, 0);
        let bits = Type::int(ty.bits());
        let value = self.recast(value, ty, bits);
        let changed = match op {
            Op::FAbs => self.binary(Op::And, bits, value, Val::Constant(!signs & zsim_isa::mask(ty.bits()))),
            _ => self.binary(Op::Xor, bits, value, Val::Constant(signs)),
        };
        self.recast(changed, bits, ty)
    }

    fn constant(&mut self, value: u64) -> Value {
        self.cursor.ins().iconst(types::I64, value as i64)
    }
}
