//! Loads and stores.
//!
//! An access is assumed to stay in the one region that it has used so far, which gives it constant wait states. Those
//! at constant distances from one value share their checks, and the host's page protection makes many needless.

use std::slice;

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use zsim_isa::{Access, File, Machine, MemoryAccess, Op, Region, Type};

use super::Emitter;
use super::path::Derived;
use super::value::{Val, container};
use crate::Stall;
use crate::decode::Decoded;
use crate::fast::jit::flow::{FlowNode, FlowNodeId};
use crate::fast::jit::layout::{BASE, SCRATCH, displacement};
use crate::memory::Space;
use crate::slot;

/// The type of what an access moves to or from its register. Floats are the likeliest thing in a vector register.
pub(in crate::fast::jit) fn data_type(decoded: &Decoded, machine: &Machine, access: &MemoryAccess) -> Type {
    match (decoded.data_register(access).file, access.access.bytes) {
        (File::Vector, 4) => Type::F32,
        (File::Vector, 8) => Type::F64,
        (File::Vector, _) => Type::F32.with_lanes(4),
        (file, _) => Type::int(machine.bits(file)),
    }
}

impl Emitter<'_> {
    pub(super) fn load(&mut self, node: FlowNodeId, load: &MemoryAccess) {
        let (decoded, access) = (self.decoded(node), load.access);
        let ty = data_type(decoded, self.machine, load);
        let (pointer, offset) = self.prepare(node, load);
        let (flags, host) = (MemFlagsData::new(), container(ty));
        let loaded = match (access.bytes, access.signed) {
            _ if host.bytes() == access.bytes => self.cursor.ins().load(host, flags, pointer, offset),
            (1, false) => self.cursor.ins().uload8(host, flags, pointer, offset),
            (1, true) => self.cursor.ins().sload8(host, flags, pointer, offset),
            (_, false) => self.cursor.ins().uload16(host, flags, pointer, offset),
            (_, true) => self.cursor.ins().sload16(host, flags, pointer, offset),
        };
        let value = Val::of(if access.signed || host.bytes() == access.bytes { self.wrap(loaded, ty) } else { loaded });
        self.mark_traps(None);
        self.path.has_loaded = true;
        self.write(slot::of(decoded.data_register(load)), value, ty);
    }

    pub(super) fn store(&mut self, node: FlowNodeId, store: &MemoryAccess) {
        let decoded = self.decoded(node);
        let (ty, stored) = (data_type(decoded, self.machine, store), Type::int(8 * store.access.bytes));
        let value = self.read(slot::of(decoded.data_register(store)), ty);
        let value = match ty.bits().cmp(&stored.bits()) {
            std::cmp::Ordering::Equal => self.value(value, ty),
            order => {
                let value = self.convert(if order.is_lt() { Op::SExt } else { Op::Trunc }, stored, ty, value);
                self.value(value, stored)
            }
        };
        self.check_floats();
        let (pointer, offset) = self.prepare(node, store);
        self.cursor.ins().store(MemFlagsData::new(), value, pointer, offset);
        self.mark_traps(None);
        self.path.is_irreversible |= self.path.has_loaded;
    }

    /// Makes the updates and any checks, and gives the host address as a value and an offset.
    fn prepare(&mut self, node: FlowNodeId, memory: &MemoryAccess) -> (Value, i32) {
        let (decoded, access, write) = (self.decoded(node), memory.access, memory.is_store);
        if let Some((_, stride)) = decoded.base_and_stride(memory)
            && let Some(usual) = self.graph.nodes[node].step.steady_stride()
        {
            self.assume(stride, usual, self.machine.model.offset());
        }
        let meaning = &decoded.form(self.machine).meaning;
        let values = self.evaluate(decoded, meaning, memory.address_nodes);
        self.write_results(decoded, memory.updates(meaning), &values);
        let address = values[memory.address.index()];
        self.mark_traps(Some(node).filter(|&node| !self.needs_whole_address(node)));
        let address = if self.needs_whole_address(node) { self.whole(address) } else { address };
        self.check_access(node, address, access, write);
        self.note_wait_states(node, access, address);

        let (pointer, offset) = self.host_address(self.plan.space(access), address);
        let Some(guard) = self.guard else { return (pointer, offset) };
        let base = self.base();
        let scratch = self.cursor.ins().iadd_imm_s(base, i64::from(displacement(SCRATCH) - offset));
        (self.choose(guard, pointer, scratch), offset)
    }

    /// An address with its offset added at the pointer's width, and not left to the host.
    fn whole(&mut self, address: Val) -> Val {
        match address {
            Val::Sum(..) => Val::of(self.value(address, self.machine.model.offset())),
            Val::Constant(_) => address,
        }
    }

    pub(super) fn if_guard_holds(&mut self, value: Val, ty: Type) -> Val {
        let Some(guard) = self.guard.filter(|_| value != Val::Constant(0)) else { return value };
        let [value, zero] = [value, Val::Constant(0)].map(|value| self.value(value, ty));
        Val::of(self.choose(guard, value, zero))
    }

    fn host_address(&mut self, space: &Space, address: Val) -> (Value, i32) {
        let (index, offset) = match address {
            Val::Constant(address) => (None, address as i64),
            Val::Sum(value, offset) => (
                Some(self.derived(Derived::Wide(value), |this| this.cursor.ins().uextend(types::I64, value))),
                offset.into(),
            ),
        };
        let distance = (space.offset - 8 * BASE) as i64 + offset;
        let (base, offset) = match i32::try_from(distance) {
            Ok(offset) if offset < i32::MAX / 2 => (self.base(), offset),
            _ => (self.constant(self.plan.settings.base.wrapping_add_signed(distance)), 0),
        };
        (index.map_or(base, |index| self.cursor.ins().iadd(base, index)), offset)
    }

    /// Has the next commit pay the wait states that are not part of the step's cost.
    fn note_wait_states(&mut self, node: FlowNodeId, access: Access, address: Val) {
        let FlowNode { id, step, .. } = &self.graph.nodes[node];
        let regions =
            self.plan.assumed_region(step, access).map_or(&self.plan.space(access).regions[..], slice::from_ref);
        let of = |region: &Region| Val::Constant((region.wait_states - step.timing.cost.get(Stall::Memory)).into());
        let mut cycles = of(&regions[0]);
        for pair in regions.windows(2).filter(|pair| pair[0].wait_states != pair[1].wait_states) {
            let has_reached =
                self.compare(Op::UGe, self.machine.model.offset(), address, Val::Constant(pair[1].origin.into()));
            cycles = self.select(Type::I64, has_reached, of(&pair[1]), cycles);
        }
        let cycles = self.if_guard_holds(cycles, Type::I64);
        if cycles != Val::Constant(0) {
            let (counter, cycles) = (self.counters.take(), self.value(cycles, Type::I64));
            self.emitted.wait_counters.push((*id, counter));
            self.path.waits.push((counter, cycles));
        }
    }
}
