//! The ways into and through a unit's code: entries, joins, branches and switches. `calls` has the ways out.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, InstructionData, JumpTableData, MemFlagsData, Value, types};
use zsim_isa::{Type, mask};

use super::path::Path;
use super::value::Val;
use super::{Condition, Emitter};
use crate::decode::jump_targets;
use crate::fast::jit::flow::{EdgeId, EdgeTarget, FlowNodeId};
use crate::fast::jit::layout::{self, ENTRY_NUMBER_BITS, HOST_STACK_FLOOR, INTERPRET, TALLY};
use crate::fast::step::StepKind;

/// A side of a branch that is taken less than once in this many times is laid out of line.
const COLD_ODDS: u64 = 8;
/// An indirect jump with no more cases left than this tests them one by one.
const FEW_CASES: usize = 4;

impl Emitter<'_> {
    /// Goes to the entry that was asked for. Code that calls other units first makes sure of its budget and host stack.
    pub(super) fn prologue(&mut self) {
        let blocks: Vec<Block> = self.graph.entries.iter().filter_map(|&node| self.entry_blocks[node]).collect();
        let calls = |&node: &FlowNodeId| {
            self.graph.nodes[node]
                .outgoing()
                .any(|edge| matches!(self.graph.edges[edge].to, EdgeTarget::Call(_) | EdgeTarget::Tail(_)))
        };
        if self.graph.order.iter().any(calls) {
            let (pointer, floor) =
                (self.cursor.ins().get_stack_pointer(types::I64), self.load_word(types::I64, HOST_STACK_FLOOR));
            let (room, budget) = (self.cursor.ins().isub(pointer, floor), self.budget());
            let either = self.cursor.ins().bor(room, budget);
            let (is_short, refuse) = (self.is_negative(either), self.new_block());
            self.leave_if(is_short, refuse, &[]);
            self.out_of_line(refuse, |this| {
                let refused = this.cursor.ins().ushr_imm_u(this.entry, ENTRY_NUMBER_BITS);
                this.cursor.ins().jump(this.unwind, &[refused.into()]);
            });
        }
        if blocks.len() > 1 {
            let (others, number) = (self.new_block(), self.cursor.ins().ireduce(types::I16, self.entry));
            self.leave_if(number, others, &[]);
            self.out_of_line(others, |this| {
                let number = this.cursor.ins().uextend(types::I32, number);
                this.jump_table(number, blocks[0], &blocks);
            });
        }
        self.cursor.ins().jump(blocks[0], &[]);
    }

    /// Emits a cold block, and comes back to the current one.
    pub(super) fn out_of_line(&mut self, block: Block, emit: impl FnOnce(&mut Self)) {
        let (position, path) = (self.cursor.position(), self.path.clone());
        self.path.is_cold = true;
        self.begin_block(block);
        emit(self);
        self.cursor.set_position(position);
        self.resume(path);
    }

    fn jump_table(&mut self, index: Value, default: Block, blocks: &[Block]) {
        let dfg = &mut self.cursor.func.dfg;
        let calls: Vec<_> = blocks.iter().map(|&block| dfg.block_call(block, &[])).collect();
        let table = JumpTableData::new(dfg.block_call(default, &[]), &calls);
        let table = self.cursor.func.create_jump_table(table);
        self.cursor.ins().br_table(index, table);
    }

    fn is_negative(&mut self, value: Value) -> Value {
        self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, value, 0)
    }

    /// Emits a node's entry, if it has one, and unless the node is a join, the tree that grows from it.
    pub(super) fn emit_entry(&mut self, id: FlowNodeId) {
        let node = &self.graph.nodes[id];
        let (Some(block), Some(edge)) = (self.entry_blocks[id], node.entry) else { return };
        self.path = Path::default();
        self.path.is_cold = id != self.graph.entries[0] && !node.follows_call && node.incoming.len() > 1;
        self.begin_block(block);
        if self.joins[id].is_some() {
            return self.arrive(edge, id);
        }
        self.begin_segment(id);
        self.grow(Some(id));
    }

    /// Emits the tree that grows from a node, if it is a join. A loop checks its budget here.
    pub(super) fn emit_join(&mut self, id: FlowNodeId) {
        let (node, Some(join)) = (&self.graph.nodes[id], self.joins[id].clone()) else { return };
        self.path = Path::default();
        self.begin_block(join.block);
        let parameters = self.cursor.func.dfg.block_params(join.block).to_vec();
        for (&(slot, ty), value) in join.carried.iter().zip(parameters) {
            self.path.learn(slot, Val::of(value), ty);
        }
        self.begin_segment(id);
        if node.is_header && node.checked_reach.is_none() {
            let budget = self.budget();
            let is_empty = self.is_negative(budget);
            self.roll_back_if(Val::of(is_empty));
        }
        self.grow(Some(id));
    }

    /// Rolls back to a node, which must begin a segment, unless the budget covers so many cycles from there.
    pub(super) fn check_reach(&mut self, id: FlowNodeId, reach: u32) {
        let (budget, needed) = (self.budget(), self.graph.nodes[id].path_cost.cycles() + i64::from(reach));
        let is_short = self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, budget, needed);
        self.roll_back_if(Val::of(is_short));
    }

    /// Emits the blocks that roll back, and the one that unwinds.
    pub(super) fn emit_exits(&mut self) {
        self.path.is_cold = true;
        for segment in std::mem::take(&mut self.segments) {
            let Some(exit) = segment.exit else { continue };
            self.begin_block(exit);
            let result = self.constant(layout::rolled_back(self.plan.unit, self.records[segment.node]));
            self.cursor.ins().return_(&[result]);
        }
        let there = self.cursor.func.dfg.append_block_param(self.unwind, types::I64);
        self.begin_block(self.unwind);
        let result = self.handed_back(there);
        self.cursor.ins().return_(&[result]);
    }

    /// A program point as the code's result. With no budget left it matches no return address, so no caller goes on.
    pub(super) fn handed_back(&mut self, point: Value) -> Value {
        let budget = self.budget();
        let is_empty = self.cursor.ins().band_imm_u(budget, INTERPRET as i64);
        self.cursor.ins().bor(point, is_empty)
    }

    /// Splits the path at a conditional transfer, and gives the busier edge, on which the current block goes on.
    pub(super) fn branch(&mut self, id: FlowNodeId, taken: Condition) -> Option<EdgeId> {
        let node = &self.graph.nodes[id];
        let edges = &self.graph.edges;
        let is_cold =
            |edge: EdgeId| edges[edge].to == EdgeTarget::Cold && (!edges[edge].taken || node.cases.is_empty());
        let weight = |edge: EdgeId| if edges[edge].taken { node.step.counts.taken } else { edges[edge].weight };

        // Each side is an edge, and the value of the predicate that leads along it.
        let mut sides = [(node.next?, taken.negated), (node.taken?, !taken.negated)];
        sides.sort_by_key(|&(edge, _)| (!is_cold(edge), weight(edge)));
        let [(rare, rare_predicate), (usual, usual_predicate)] = sides;

        let block = if is_cold(rare) { self.rollback() } else { self.new_block() };
        let rare_path = (!is_cold(rare)).then(|| self.path.clone());
        self.leave_when(taken.predicate, rare_predicate, block);
        self.path.settle_choices(&self.choices, taken.predicate, usual_predicate);
        if let Some(mut path) = rare_path {
            path.settle_choices(&self.choices, taken.predicate, rare_predicate);
            path.is_cold |= weight(rare) * COLD_ODDS < weight(usual);
            path.defer_choices(&self.path, &self.choices);
            self.pending.push((block, path, rare));
        }
        Some(usual)
    }

    /// Goes on in a new block unless a predicate has this value. A chain of conditions is tested link by link, if any
    /// one of them decides for `block`.
    fn leave_when(&mut self, mut predicate: Value, is_set: bool, block: Block) {
        while let Some(&(chooser, values)) = self.choices.get(&predicate)
            && let Some(deciding) = values.iter().position(|&value| value == Val::Constant(is_set.into()))
            && let Val::Sum(rest, 0) = values[1 - deciding]
        {
            self.leave_when(chooser, deciding == 1, block);
            predicate = rest;
        }
        // Cranelift lays out the second successor first.
        let leaves = if is_set { predicate } else { self.inverted(predicate) };
        self.leave_if(leaves, block, &[]);
    }

    pub(super) fn inverted(&mut self, condition: Value) -> Value {
        match self.definition(condition) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.cursor.ins().icmp(cond.complement(), a, b)
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.cursor.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.cursor.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    /// Emits an edge, and gives the node with which the current block goes on, if it does.
    pub(super) fn follow(&mut self, id: EdgeId) -> Option<FlowNodeId> {
        let edge = &self.graph.edges[id];
        let from = edge.from?;
        if self.graph.nodes[from].taken == Some(id) && !self.graph.nodes[from].cases.is_empty() {
            self.switch(from);
        }
        match edge.to {
            EdgeTarget::Node(to) if self.joins[to].is_none() => return Some(to),
            EdgeTarget::Cold => {
                let exit = self.rollback();
                self.cursor.ins().jump(exit, &[]);
                return None;
            }
            _ => {}
        }
        let step = &self.graph.nodes[from].step;
        let is_indirect = self.graph.nodes[from].taken == Some(id) && matches!(step.kind, StepKind::Transfer(_, None));
        let target = is_indirect.then(|| self.checked_target(from));
        if let EdgeTarget::Call(_) = edge.to
            && let Some(call) = self.decoded(from).transfer()
            && let Some(link) = call.link_slot(call.form(self.machine))
        {
            let pointer = self.machine.model.offset();
            self.write(link, Val::Constant(u128::from(step.next_pc) & mask(pointer.bits())), pointer);
        }
        self.commit();
        match edge.to {
            EdgeTarget::Node(to) => self.arrive(id, to),
            _ => self.depart(id, target),
        }
        None
    }

    /// The parcel that was in an indirect transfer's register.
    fn target(&self) -> Val {
        self.path.target.expect("the transfer is indirect")
    }

    /// Whether an indirect transfer leads outside the code, or outside the body of a loop that it is in.
    pub(super) fn is_stray_target(&mut self, node: FlowNodeId) -> Val {
        let targets = jump_targets(&self.plan.executable, &self.graph.nodes[node].loops);
        self.is_outside(self.target(), Type::I32, targets.start.into(), i64::from(targets.end) - 1)
    }

    fn checked_target(&mut self, node: FlowNodeId) -> Value {
        // A node that stores has checked it already.
        if !self.graph.nodes[node].stores {
            let is_stray = self.is_stray_target(node);
            self.fault_if(is_stray);
        }
        self.value(self.target(), Type::I32)
    }

    /// If an edge is a chord, counts it and makes its charge.
    pub(super) fn count(&mut self, edge: EdgeId) {
        let Some(counter) = self.graph.edges[edge].counter else { return };
        let (one, charge) = (self.constant(1), self.graph.charge(edge));
        self.add_to_word(counter, one);
        if self.plan.settings.observed {
            for (word, amount) in (TALLY..).zip(charge.pack().0).filter(|&(_, amount)| amount != 0) {
                let amount = self.constant(amount);
                self.add_to_word(word, amount);
            }
        }
        let cycles = self.constant(charge.cycles() as u64);
        self.spend(cycles);
    }

    /// Ends the current block at a join. Nothing may be uncommitted.
    fn arrive(&mut self, edge: EdgeId, to: FlowNodeId) {
        let join = self.joins[to].clone().expect("the node is a join");
        self.count(edge);
        let mut arguments: Vec<BlockArg> = Vec::new();
        for (slot, ty) in join.carried {
            let value = self.read(slot, ty);
            arguments.push(self.value(value, ty).into());
        }
        self.cursor.ins().jump(join.block, &arguments);
    }

    /// Branches to the cases of an indirect jump, and goes on where none matched.
    fn switch(&mut self, id: FlowNodeId) {
        let (node, edges) = (&self.graph.nodes[id], &self.graph.edges);
        let target = self.value(self.target(), Type::I32);
        let parcel = |edge: EdgeId| match edges[edge].to {
            EdgeTarget::Node(case) => self.graph.nodes[case].step.pc,
            _ => unreachable!("a case is a node"),
        };
        let cases: Vec<(u32, Block)> =
            node.cases.iter().map(|&edge| (parcel(edge), self.cursor.func.dfg.make_block())).collect();
        for (&edge, &(_, block)) in node.cases.iter().zip(&cases).rev() {
            let mut path = self.path.clone();
            path.is_cold |= edges[edge].weight * COLD_ODDS * COLD_ODDS < node.step.counts.taken;
            self.pending.push((block, path, edge));
        }

        // A test is quicker than the table, for as long as it stands a fair chance.
        let mut remaining: u64 = node.cases.iter().map(|&edge| edges[edge].weight).sum();
        for (position, &edge) in node.cases.iter().enumerate() {
            if cases.len() - position > FEW_CASES && edges[edge].weight * 4 <= remaining {
                return self.switch_by_table(target, &cases[position..]);
            }
            let (parcel, block) = cases[position];
            let is_case = self.cursor.ins().icmp_imm_u(IntCC::Equal, target, i64::from(parcel));
            self.leave_if(is_case, block, &[]);
            remaining -= edges[edge].weight;
        }
    }

    /// Goes to the block of a parcel by way of a dense table from parcel to case, and goes on where none matched.
    fn switch_by_table(&mut self, target: Value, cases: &[(u32, Block)]) {
        let parcels = || cases.iter().map(|&(parcel, _)| parcel);
        let (Some(least), Some(most)) = (parcels().min(), parcels().max()) else { return };
        let mut table = vec![u16::MAX; (most - least + 1) as usize].into_boxed_slice();
        for (parcel, case) in parcels().zip(0..) {
            table[(parcel - least) as usize] = case;
        }

        let otherwise = self.new_block();
        let height = self.cursor.ins().iadd_imm_s(target, -i64::from(least));
        let is_beyond = self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, height, i64::from(most - least));
        self.leave_if(is_beyond, otherwise, &[]);
        let start = self.constant(table.as_ptr() as u64);
        let address = self.element(start, height, 2);
        let case = self.cursor.ins().uload16(types::I32, MemFlagsData::trusted(), address, 0);
        self.jump_table(case, otherwise, &cases.iter().map(|&(_, block)| block).collect::<Vec<_>>());
        self.emitted.case_tables.push(table);

        self.path.is_cold = true;
        self.begin_block(otherwise);
    }

    /// The address of an element of a table, whose size is a power of two.
    pub(super) fn element(&mut self, start: Value, index: Value, bytes: usize) -> Value {
        let wide = self.cursor.ins().uextend(types::I64, index);
        let offset = self.cursor.ins().ishl_imm_u(wide, i64::from(bytes.trailing_zeros()));
        self.cursor.ins().iadd(start, offset)
    }
}
