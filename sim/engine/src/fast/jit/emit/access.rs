//! Loads and stores.
//!
//! An access is assumed to stay in the one region that it has used so far, which gives it constant wait states. Those
//! at constant distances from one value share their checks, and the host's page protection makes many needless.

use std::slice;

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use zsim_isa::{Access, File, Machine, MemoryAccess, Op, Region, Type};

use super::instruction::{Results, Write};
use super::path::Derived;
use super::value::{Val, container};
use super::{Emitter, Site};
use crate::decode::Part;
use crate::fast::jit::flow::FlowNodeId;
use crate::fast::jit::layout::{BASE, SCRATCH, displacement};
use crate::fast::polling::{Mirror, VALID};
use crate::memory::{Space, wait_states};
use crate::{Stall, slot};

/// A store that has had its checks.
pub(super) struct Store {
    site: Site,
    value: Value,
    /// The host address.
    pointer: Value,
    offset: i32,
}

/// The type of what an access moves to or from its register. Floats are the likeliest thing in a vector register.
pub(in crate::fast::jit) fn data_type(part: &Part, machine: &Machine, access: &MemoryAccess) -> Type {
    match (part.data_register(access).file, access.access.bytes) {
        (File::Vector, 4) => Type::F32,
        (File::Vector, 8) => Type::F64,
        (File::Vector, _) => Type::F32.with_lanes(4),
        (file, _) => Type::int(machine.bits(file)),
    }
}

impl Emitter<'_> {
    pub(super) fn load(&mut self, site: Site, load: &MemoryAccess, results: &mut Results) {
        let (part, access) = (self.part(site), load.access);
        let ty = data_type(part, self.machine, load);
        let (pointer, offset) = match self.graph.nodes[site.node].step.mirror() {
            Some(mirror) => self.prepare_poll(site, load, mirror, results),
            None => self.prepare(site, load, results),
        };
        let (flags, whole) = (MemFlagsData::new(), container(ty));
        // The host extends no load beyond 64 bits.
        let host = if whole == types::I128 && access.bytes < 16 { types::I64 } else { whole };
        let mut loaded = match (access.bytes, access.signed) {
            _ if host.bytes() == access.bytes => self.cursor.ins().load(host, flags, pointer, offset),
            (1, false) => self.cursor.ins().uload8(host, flags, pointer, offset),
            (1, true) => self.cursor.ins().sload8(host, flags, pointer, offset),
            (2, false) => self.cursor.ins().uload16(host, flags, pointer, offset),
            (2, true) => self.cursor.ins().sload16(host, flags, pointer, offset),
            (_, false) => self.cursor.ins().uload32(flags, pointer, offset),
            (_, true) => self.cursor.ins().sload32(flags, pointer, offset),
        };
        if host != whole {
            loaded = if access.signed { self.cursor.ins().sextend(whole, loaded) } else { self.resize(loaded, whole) };
        }
        let value =
            Val::of(if access.signed || whole.bytes() == access.bytes { self.wrap(loaded, ty) } else { loaded });
        self.mark_traps(None);
        self.path.has_loaded = true;
        results.writes.push(Write { slot: slot::of(part.data_register(load)), value, ty, guard: self.guard });
    }

    pub(super) fn prepare_store(&mut self, site: Site, store: &MemoryAccess, results: &mut Results) {
        let part = self.part(site);
        let (ty, stored) = (data_type(part, self.machine, store), Type::int(8 * store.access.bytes));
        let value = self.read(slot::of(part.data_register(store)), ty);
        let value = match ty.bits().cmp(&stored.bits()) {
            std::cmp::Ordering::Equal => self.value(value, ty),
            order => {
                let value = self.convert(if order.is_lt() { Op::SExt } else { Op::Trunc }, stored, ty, value);
                self.value(value, stored)
            }
        };
        let (pointer, offset) = self.prepare(site, store, results);
        if !results.stores.is_empty() {
            // The host must refuse it before the bundle's first store is made, and so is asked to load from there.
            let host = self.type_of(value);
            self.cursor.ins().load(host, MemFlagsData::new(), pointer, offset);
        }
        self.mark_traps(None);
        results.stores.push(Store { site, value, pointer, offset });
    }

    pub(super) fn make_stores(&mut self, stores: &[Store]) {
        for &Store { site, value, pointer, offset } in stores {
            self.check_floats();
            self.mark_traps(self.blamed_for_traps(site));
            self.cursor.ins().store(MemFlagsData::new(), value, pointer, offset);
            self.mark_traps(None);
            self.path.is_irreversible |= self.path.has_loaded;
        }
    }

    /// The node of an access, if that can trap only because its address should have wrapped round.
    fn blamed_for_traps(&self, site: Site) -> Option<FlowNodeId> {
        (!self.needs_whole_address(site)).then_some(site.node)
    }

    /// Notes the updates, makes any checks, and gives the host address as a value and an offset.
    fn prepare(&mut self, site: Site, memory: &MemoryAccess, results: &mut Results) -> (Value, i32) {
        let (part, access, write) = (self.part(site), memory.access, memory.is_store);
        for (index, stride) in part.stride_slots(part.form(self.machine), memory).into_iter().enumerate() {
            if let Some(usual) = self.profile(site).steady_stride(index) {
                self.assume(stride, usual, self.machine.model.offset());
            }
        }
        let meaning = &part.form(self.machine).meaning;
        let values = self.evaluate(part, meaning, memory.address_nodes);
        self.note_results(part, memory.updates(meaning), &values, results);
        let address = values[memory.address.index()];
        self.mark_traps(self.blamed_for_traps(site));
        let address = if self.needs_whole_address(site) { self.whole(address) } else { address };
        self.check_access(site, address, access, write);
        self.note_wait_states(site, memory, address);
        self.note_cached_access(site, memory, address);

        let (pointer, offset) = self.host_address(self.plan.space(access), address);
        let Some(guard) = self.guard else { return (pointer, offset) };
        let base = self.base();
        let scratch = self.cursor.ins().iadd_imm_s(base, i64::from(displacement(SCRATCH) - offset));
        (self.choose(guard, pointer, scratch), offset)
    }

    /// As `prepare`, for a load that is expected to poll a device. It rolls back unless the mirror can answer.
    fn prepare_poll(&mut self, site: Site, load: &MemoryAccess, mirror: Mirror, results: &mut Results) -> (Value, i32) {
        let part = self.part(site);
        let meaning = &part.form(self.machine).meaning;
        let values = self.evaluate(part, meaning, load.address_nodes);
        self.note_results(part, load.updates(meaning), &values, results);

        let (address, expected) = (values[load.address.index()], Val::Constant(mirror.address.into()));
        let is_elsewhere = self.compare(Op::Ne, self.machine.model.offset(), address, expected);
        self.roll_back_if(is_elsewhere);
        let word = self.load_word(types::I64, mirror.slot().into());
        let is_stale = self.compare(Op::ULt, Type::I64, Val::of(word), Val::Constant(VALID.into()));
        self.roll_back_if(is_stale);
        (self.base(), displacement(mirror.slot().into()))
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
    fn note_wait_states(&mut self, site: Site, memory: &MemoryAccess, address: Val) {
        let in_cost = self.profile(site).wait_states;
        let beyond = |region: &Region| wait_states(region, memory.is_store) - in_cost;
        let cycles = self.by_region(site, memory.access, address, Type::I64, beyond);
        let cycles = self.if_guard_holds(cycles, Type::I64);
        if cycles != Val::Constant(0) {
            let (counter, cycles) = (self.stall_counter(site.node, Stall::Memory), self.value(cycles, Type::I64));
            self.path.waits.push((counter, cycles));
        }
    }

    /// A number that depends on the region in which an access succeeds.
    pub(super) fn by_region(
        &mut self,
        site: Site,
        access: Access,
        address: Val,
        ty: Type,
        of: impl Fn(&Region) -> u32,
    ) -> Val {
        let assumed = self.plan.assumed_region(self.profile(site), access);
        let regions = assumed.map_or(&self.plan.space(access).regions[..], slice::from_ref);
        let mut number = Val::Constant(of(&regions[0]).into());
        for pair in regions.windows(2).filter(|pair| of(&pair[0]) != of(&pair[1])) {
            let has_reached =
                self.compare(Op::UGe, self.machine.model.offset(), address, Val::Constant(pair[1].origin.into()));
            number = self.select(ty, has_reached, Val::Constant(of(&pair[1]).into()), number);
        }
        number
    }
}
