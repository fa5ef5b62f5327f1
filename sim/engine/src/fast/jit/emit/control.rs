//! The ways into, through and out of a region: entries, joins, branches, switches, calls and returns.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, InstructionData, JumpTableData, MemFlagsData, Value, types};
use zsim_isa::{Op, Type, mask};

use super::path::Path;
use super::value::Val;
use super::{Condition, Emitter};
use crate::fast::graph::{Flow, NO_STEP, Step};
use crate::fast::jit::flow::{Destination, EdgeId, NodeId, Target};
use crate::fast::jit::layout::{
    self, ENTRY_NUMBER_BITS, HOST_STACK_FLOOR, INTERPRET, NEXT_EVENT, TALLY, displacement, place,
};
use crate::fast::timing::StateId;
use crate::observe::{self, Event};
use crate::tally::PackedTally;
use crate::{TransferKind, slot};

/// A side of a branch that is taken less than once in this many times is laid out of line.
const COLD_ODDS: u64 = 8;
/// An indirect jump with no more cases left than this tests them one by one.
const FEW_CASES: usize = 4;

impl Emitter<'_> {
    /// Goes to the entry that was asked for. A region that calls others first makes sure of fuel and host stack.
    pub(super) fn prologue(&mut self) {
        let blocks: Vec<Block> = self.graph.entries.iter().filter_map(|&node| self.entry_blocks[node]).collect();
        let calls = |&node: &NodeId| {
            self.graph.nodes[node]
                .outgoing()
                .any(|edge| matches!(self.graph.edges[edge].to, Target::Call(_) | Target::Tail(_)))
        };
        if self.graph.order.iter().any(calls) {
            let (pointer, floor) =
                (self.cursor.ins().get_stack_pointer(types::I64), self.load_word(types::I64, HOST_STACK_FLOOR));
            let (room, fuel) = (self.cursor.ins().isub(pointer, floor), self.fuel());
            let either = self.cursor.ins().bor(room, fuel);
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
    fn out_of_line(&mut self, block: Block, emit: impl FnOnce(&mut Self)) {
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

    pub(super) fn emit_entry(&mut self, id: NodeId) {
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

    pub(super) fn emit_join(&mut self, id: NodeId) {
        let (node, Some(join)) = (&self.graph.nodes[id], self.joins[id].clone()) else { return };
        self.path = Path::default();
        self.begin_block(join.block);
        let parameters = self.cursor.func.dfg.block_params(join.block).to_vec();
        join.carried
            .iter()
            .zip(&parameters)
            .for_each(|(&(slot, ty), &value)| self.path.learn(slot, Val::of(value), ty));
        self.begin_segment(id);
        if node.is_header {
            let fuel = self.fuel();
            let is_empty = self.is_negative(fuel);
            self.roll_back_if(Val::of(is_empty));
        }
        self.grow(Some(id));
    }

    pub(super) fn emit_exits(&mut self) {
        self.path.is_cold = true;
        for segment in std::mem::take(&mut self.segments) {
            let Some(exit) = segment.exit else { continue };
            self.begin_block(exit);
            let result = self
                .constant(layout::ROLLED_BACK | place(self.accounts[segment.node], StateId::from_u32(self.plan.unit)));
            self.cursor.ins().return_(&[result]);
        }
        let there = self.cursor.func.dfg.append_block_param(self.unwind, types::I64);
        self.begin_block(self.unwind);
        let result = self.handed_back(there);
        self.cursor.ins().return_(&[result]);
    }

    /// A place as a region's result. With no fuel left it matches no return address, so no caller goes on.
    fn handed_back(&mut self, place: Value) -> Value {
        let fuel = self.fuel();
        let is_empty = self.cursor.ins().band_imm_u(fuel, INTERPRET as i64);
        self.cursor.ins().bor(place, is_empty)
    }

    /// Splits the path at a guarded transfer, and gives the busier edge, on which the current block goes on.
    pub(super) fn branch(&mut self, id: NodeId, guard: Condition) -> Option<EdgeId> {
        let node = &self.graph.nodes[id];
        let (edges, mut sides) = (&self.graph.edges, [(node.next?, guard.negated), (node.taken?, !guard.negated)]);
        let is_cold = |edge: EdgeId| edges[edge].to == Target::Cold && (!edges[edge].taken || node.cases.is_empty());
        let weight = |edge: EdgeId| if edges[edge].taken { node.step.counts.taken } else { edges[edge].weight };
        sides.sort_by_key(|&(edge, _)| (!is_cold(edge), weight(edge)));
        let [(rare, rare_predicate), (usual, usual_predicate)] = sides;
        let predicate = slot::predicate(self.decoded(id).instruction.guard?.predicate);
        self.guard = None;

        let mut other = (!is_cold(rare)).then(|| self.path.clone());
        let block = if is_cold(rare) { self.rollback() } else { self.new_block() };
        self.leave_when(guard.predicate, rare_predicate, block);
        for (path, is_set) in [(Some(&mut self.path), usual_predicate), (other.as_mut(), rare_predicate)] {
            let Some(path) = path else { continue };
            path.learn(predicate, Val::Constant(is_set.into()), Type::BOOL);
            path.settle_choices(&self.choices, guard.predicate, is_set);
        }
        if let Some(mut path) = other {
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
    pub(super) fn follow(&mut self, id: EdgeId) -> Option<NodeId> {
        let edge = &self.graph.edges[id];
        let from = edge.from?;
        if self.graph.nodes[from].taken == Some(id) && !self.graph.nodes[from].cases.is_empty() {
            self.switch(from);
        }
        match edge.to {
            Target::Node(to) if self.joins[to].is_none() => return Some(to),
            Target::Cold => {
                let exit = self.rollback();
                self.cursor.ins().jump(exit, &[]);
                return None;
            }
            _ => {}
        }
        let step = &self.graph.nodes[from].step;
        let is_indirect = self.graph.nodes[from].taken == Some(id) && matches!(step.flow, Flow::Transfer(_, None));
        let target = is_indirect.then(|| self.checked_target(from));
        let decoded = self.decoded(from);
        if let (Target::Call(_), Some(link)) = (edge.to, decoded.link_slot(decoded.form(self.machine))) {
            let pointer = self.machine.model.offset();
            self.write(link, Val::Constant(u128::from(step.next_pc) & mask(pointer.bits())), pointer);
        }
        self.commit();
        match edge.to {
            Target::Node(to) => self.arrive(id, to),
            _ => self.depart(id, target),
        }
        None
    }

    /// The parcel in an indirect transfer's register.
    fn target(&mut self, node: NodeId) -> Val {
        let pointer = self.machine.model.offset();
        let decoded = self.decoded(node);
        let register = decoded.target_slot(decoded.form(self.machine)).expect("the transfer is indirect");
        let target = self.read(register, pointer);
        self.recast(target, pointer, Type::I32)
    }

    fn checked_target(&mut self, node: NodeId) -> Value {
        let target = self.target(node);
        let height = self.binary(Op::Sub, Type::I32, target, Val::Constant(1));
        let is_outside =
            self.compare(Op::UGe, Type::I32, height, Val::Constant(self.plan.executable.code.len() as u128 - 1));
        self.fault_if(is_outside);
        self.value(target, Type::I32)
    }

    /// Counts an edge and pays for it, if it has a counter.
    fn count(&mut self, edge: EdgeId) {
        let Some(counter) = self.graph.edges[edge].counter else { return };
        let (one, due) = (self.constant(1), self.graph.due(edge));
        self.add_to_word(counter, one);
        for (word, amount) in (TALLY..).zip(due.pack().0).filter(|_| self.plan.settings.observed) {
            if amount != 0 {
                let amount = self.constant(amount);
                self.add_to_word(word, amount);
            }
        }
        let cycles = self.constant(due.cycles() as u64);
        self.spend(cycles);
    }

    /// Ends the current block at a join. Nothing may be uncommitted.
    fn arrive(&mut self, edge: EdgeId, to: NodeId) {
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
    fn switch(&mut self, id: NodeId) {
        let (node, edges) = (&self.graph.nodes[id], &self.graph.edges);
        let target = self.target(id);
        let target = self.value(target, Type::I32);
        let parcel = |edge: EdgeId| match edges[edge].to {
            Target::Node(case) => self.graph.nodes[case].step.pc,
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
        let (mut remaining, mut tested): (u64, _) = (node.cases.iter().map(|&edge| edges[edge].weight).sum(), 0);
        while let Some(&edge) = node.cases.get(tested)
            && (cases.len() - tested <= FEW_CASES || edges[edge].weight * 4 > remaining)
        {
            let is_case = self.cursor.ins().icmp_imm_u(IntCC::Equal, target, i64::from(cases[tested].0));
            self.leave_if(is_case, cases[tested].1, &[]);
            (remaining, tested) = (remaining - edges[edge].weight, tested + 1);
        }
        let (cases, parcels) = (&cases[tested..], cases[tested..].iter().map(|&(parcel, _)| parcel));
        if let (Some(least), Some(most)) = (parcels.clone().min(), parcels.max()) {
            let mut table = vec![u16::MAX; (most - least + 1) as usize].into_boxed_slice();
            cases.iter().enumerate().for_each(|(case, &(parcel, _))| table[(parcel - least) as usize] = case as u16);
            let (height, otherwise) = (self.cursor.ins().iadd_imm_s(target, -i64::from(least)), self.new_block());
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
    }

    fn element(&mut self, start: Value, index: Value, bytes: usize) -> Value {
        let wide = self.cursor.ins().uextend(types::I64, index);
        let offset = self.cursor.ins().ishl_imm_u(wide, i64::from(bytes.trailing_zeros()));
        self.cursor.ins().iadd(start, offset)
    }

    /// The place for a parcel in a value, or else for a known one.
    fn place(&mut self, target: Option<Value>, pc: u32, state: StateId) -> Value {
        let Some(target) = target else { return self.constant(place(pc, state)) };
        let wide = self.cursor.ins().uextend(types::I64, target);
        if state.as_u32() == 0 { wide } else { self.cursor.ins().bor_imm_u(wide, place(0, state) as i64) }
    }

    /// Ends the current block with an edge that leaves the region. Nothing may be uncommitted.
    fn depart(&mut self, id: EdgeId, target: Option<Value>) {
        let edge = &self.graph.edges[id];
        let (Some(from), Target::Leave(to) | Target::Call(to) | Target::Tail(to)) = (edge.from, edge.to) else {
            unreachable!("the edge leaves the region")
        };
        let node = &self.graph.nodes[from];
        self.count(id);
        if let (true, Flow::Transfer(kind, _)) = (self.plan.settings.observed && edge.taken, node.step.flow) {
            let target = target.map_or(Val::Constant(to.pc.unwrap_or(0).into()), Val::of);
            self.record_event(kind, &node.step, target);
        }
        let result = match edge.to {
            Target::Leave(_) => {
                let there = self.place(target, to.pc.unwrap_or(0), to.state);
                self.handed_back(there)
            }
            _ => self.call(to, target),
        };
        for &next in node.returns_to.iter().filter(|_| edge.taken) {
            let Some(block) = self.entry_blocks[next] else { continue };
            let (is_other, others) = (
                self.cursor.ins().icmp_imm_u(IntCC::NotEqual, result, self.graph.nodes[next].place() as i64),
                self.new_block(),
            );
            self.cursor.ins().brif(is_other, others, &[], block, &[]);
            self.path.is_cold = true;
            self.begin_block(others);
        }
        self.cursor.ins().return_(&[result]);
    }

    /// Calls through the destination's link, and gives what comes back.
    fn call(&mut self, to: Destination, target: Option<Value>) -> Value {
        let flags = MemFlagsData::trusted();
        let base = self.base();
        let (mut table, start) = (base, displacement(layout::link(to.step)));
        if to.step == NO_STEP {
            let pc = target.unwrap_or_else(|| self.literal(types::I32, to.pc.unwrap_or(0).into()));
            let address = self.element(base, pc, 4);
            let step = self.cursor.ins().load(types::I32, flags, address, displacement(layout::STEP_AT));
            table = self.element(base, step, 8 * layout::LINK_WORDS);
            let (there, linked) =
                (self.place(Some(pc), 0, to.state), self.cursor.ins().load(types::I64, flags, table, start + 8));
            let linked = self.cursor.ins().ushr_imm_u(linked, ENTRY_NUMBER_BITS);
            let is_other = self.cursor.ins().icmp(IntCC::NotEqual, there, linked);
            self.leave_if(is_other, self.unwind, &[there]);
        } else {
            self.emitted.callees.push((to.step, place(to.pc.unwrap_or(0), to.state)));
        }
        let [code, entry] = [0, 8].map(|field| self.cursor.ins().load(types::I64, flags, table, start + field));
        let call = self.cursor.ins().call_indirect(self.signature, code, &[entry]);
        self.cursor.func.dfg.first_result(call)
    }

    /// Appends an `Event`, unless it is for a jump within the function.
    fn record_event(&mut self, kind: TransferKind, step: &Step, target: Val) {
        let (function, pointer) = (&self.plan.function, self.machine.model.offset());
        let is_within = match kind {
            TransferKind::Jump => self.is_within(target, Type::I32, function.start.into(), i64::from(function.end) - 1),
            _ => Val::Constant(0),
        };
        let growth = self.select(Type::I64, is_within, Val::Constant(0), Val::Constant(size_of::<Event>() as u128));
        let stack_pointer = self.read(slot::of(self.machine.stack_pointer()), pointer);
        let stack_pointer = self.recast(stack_pointer, pointer, Type::I32);
        let site = Val::Constant(observe::site(kind, step.pc, step.next_pc).into());
        let fuel = self.fuel();
        let fuel = self.recast(Val::of(fuel), Type::I64, Type::I32);

        let (flags, event) = (MemFlagsData::new().with_notrap(), self.load_word(types::I64, NEXT_EVENT));
        for (half, value) in (0..).zip([site, target, stack_pointer, fuel]) {
            let value = self.value(value, Type::I32);
            self.cursor.ins().store(flags, value, event, 4 * half);
        }
        for word in 0..PackedTally::WORDS {
            let lanes = self.load_word(types::I64, TALLY + word);
            self.cursor.ins().store(flags, lanes, event, 16 + 8 * word as i32);
        }
        let next = self.binary(Op::Add, Type::I64, Val::of(event), growth);
        let next = self.value(next, Type::I64);
        self.store_word(NEXT_EVENT, next);
    }
}
