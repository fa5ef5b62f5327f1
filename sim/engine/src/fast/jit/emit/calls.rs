//! The ways out of a unit's code: calls, tail calls and returns, and the events that an observer gets for them.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use zsim_isa::{Op, Type};

use super::Emitter;
use super::value::Val;
use crate::fast::jit::flow::{Destination, EdgeId, EdgeTarget, FlowNodeId};
use crate::fast::jit::layout::{self, ENTRY_NUMBER_BITS, NEXT_EVENT, TALLY, displacement, program_point};
use crate::fast::step::{StepId, StepKind, TimedStep};
use crate::observe::{self, Event};
use crate::tally::PackedTally;
use crate::{TransferKind, slot};

impl Emitter<'_> {
    /// Ends the current block with an edge that leaves the unit's code. `target` is the parcel of an indirect
    /// transfer. Nothing may be uncommitted.
    pub(super) fn depart(&mut self, id: EdgeId, target: Option<Value>) {
        let edge = &self.graph.edges[id];
        let (Some(from), EdgeTarget::Leave(to) | EdgeTarget::Call(to) | EdgeTarget::Tail(to)) = (edge.from, edge.to)
        else {
            unreachable!("the edge leaves the unit's code")
        };
        let node = &self.graph.nodes[from];
        self.count(id);
        if let StepKind::Transfer(kind, _) = node.step.kind
            && edge.taken
            && self.plan.settings.observed
        {
            let target = target.map_or(Val::Constant(to.pc.unwrap_or(0).into()), Val::of);
            self.record_event(kind, &node.step, target);
        }

        let result = if let EdgeTarget::Leave(_) = edge.to {
            let point = self.point_of(to, target);
            self.handed_back(point)
        } else {
            self.call(to, target)
        };
        if edge.taken {
            for &next in &node.returns_to {
                self.resume_if_returned_to(next, result);
            }
        }
        self.cursor.ins().return_(&[result]);
    }

    /// Goes on at a node if that is where a callee says that the guest is, and otherwise in a new, cold block.
    fn resume_if_returned_to(&mut self, node: FlowNodeId, result: Value) {
        let Some(entry) = self.entry_blocks[node] else { return };
        let expected = self.graph.nodes[node].program_point();
        let is_elsewhere = self.cursor.ins().icmp_imm_u(IntCC::NotEqual, result, expected as i64);
        let elsewhere = self.new_block();
        self.cursor.ins().brif(is_elsewhere, elsewhere, &[], entry, &[]);
        self.path.is_cold = true;
        self.begin_block(elsewhere);
    }

    /// The program point of a destination, whose parcel may be in a value.
    fn point_of(&mut self, to: Destination, target: Option<Value>) -> Value {
        let Some(target) = target else { return self.constant(program_point(to.pc.unwrap_or(0), to.state)) };
        let wide = self.cursor.ins().uextend(types::I64, target);
        match program_point(0, to.state) {
            0 => wide,
            state => self.cursor.ins().bor_imm_u(wide, state as i64),
        }
    }

    /// Calls through the destination's link, and gives what comes back.
    fn call(&mut self, to: Destination, target: Option<Value>) -> Value {
        let (flags, base) = (MemFlagsData::trusted(), self.base());
        // The link is at `table + offset`.
        let (mut table, offset) = (base, displacement(layout::link(to.step)));
        if to.step == StepId::NONE {
            // Look up a step at that parcel, and unwind to the engine unless it is for the right timing state.
            let pc = target.unwrap_or_else(|| self.literal(types::I32, to.pc.unwrap_or(0).into()));
            let address = self.element(base, pc, 4);
            let step = self.cursor.ins().load(types::I32, flags, address, displacement(layout::STEP_AT));
            table = self.element(base, step, 8 * layout::LINK_WORDS);
            let wanted = self.point_of(to, Some(pc));
            let entry = self.cursor.ins().load(types::I64, flags, table, offset + 8);
            let linked = self.cursor.ins().ushr_imm_u(entry, ENTRY_NUMBER_BITS);
            let is_other = self.cursor.ins().icmp(IntCC::NotEqual, wanted, linked);
            self.leave_if(is_other, self.unwind, &[wanted]);
        } else {
            self.emitted.callees.push((to.step, program_point(to.pc.unwrap_or(0), to.state)));
        }
        let [code, entry] = [0, 8].map(|field| self.cursor.ins().load(types::I64, flags, table, offset + field));
        let call = self.cursor.ins().call_indirect(self.signature, code, &[entry]);
        self.cursor.func.dfg.first_result(call)
    }

    /// Appends an `Event`. One for a jump within the function is written too, but the next overwrites it.
    fn record_event(&mut self, kind: TransferKind, step: &TimedStep, target: Val) {
        let (function, pointer) = (&self.plan.function, self.machine.model.offset());
        let is_within = match kind {
            TransferKind::Jump => self.is_within(target, Type::I32, function.start.into(), i64::from(function.end) - 1),
            _ => Val::Constant(0),
        };
        let growth = self.select(Type::I64, is_within, Val::Constant(0), Val::Constant(size_of::<Event>() as u128));

        let stack_pointer = self.read(slot::of(self.machine.stack_pointer()), pointer);
        let stack_pointer = self.recast(stack_pointer, pointer, Type::I32);
        let budget = self.budget();
        let budget = self.recast(Val::of(budget), Type::I64, Type::I32);
        let fields = [
            (offset_of!(Event, site), Val::Constant(observe::site(kind, step.pc, step.next_pc).into())),
            (offset_of!(Event, target), target),
            (offset_of!(Event, stack_pointer), stack_pointer),
            (offset_of!(Event, budget), budget),
        ];

        let (flags, event) = (MemFlagsData::new().with_notrap(), self.load_word(types::I64, NEXT_EVENT));
        for (offset, value) in fields {
            let value = self.value(value, Type::I32);
            self.cursor.ins().store(flags, value, event, offset as i32);
        }
        for word in 0..PackedTally::words_used_on(self.machine) {
            let lanes = self.load_word(types::I64, TALLY + word);
            self.cursor.ins().store(flags, lanes, event, (offset_of!(Event, tally) + 8 * word) as i32);
        }
        let next = self.binary(Op::Add, Type::I64, Val::of(event), growth);
        let next = self.value(next, Type::I64);
        self.store_word(NEXT_EVENT, next);
    }
}
