//! Loads and stores.
//!
//! In a fenced space the host refuses any address outside the regions, so an access needs only a test of its
//! alignment, which those at constant distances from one value share. Everywhere else a range check comes first.

use cranelift_codegen::ir::{InstBuilder, InstructionData, MemFlagsData, Opcode, Value, types};
use zsim_isa::{Access, Op, Region, Type, mask};

use super::Emitter;
use super::path::Derived;
use super::value::{Val, container};
use crate::Stall;
use crate::decode::MemoryOperands;
use crate::fast::jit::flow::NodeId;
use crate::fast::jit::layout::{BASE, SCRATCH, displacement};
use crate::memory::Space;
use crate::slot;

const MAX_PROOFS: usize = 16;

/// Accesses at constant distances from one value have succeeded, so any other between them will.
#[derive(Clone, Copy)]
pub(super) struct Proof {
    value: Value,
    space: u8,
    /// The offsets of the bytes that are known to be memory.
    start: i32,
    end: i32,
    /// An offset at which the address is known to be a multiple of `alignment`.
    anchor: i32,
    alignment: u32,
}

/// How an access is kept within memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    /// The host refuses everything outside the space's one region.
    OnlyRegion,
    /// It has only ever used the main region, and rolls back for any other.
    MainRegion,
    /// The host refuses everything outside the regions, and the wait states depend on the address.
    AnyRegion,
    Checked,
}

impl Strategy {
    /// Whether all the accesses that use it are in one region, so that they can share proofs.
    fn has_proofs(self) -> bool {
        matches!(self, Strategy::OnlyRegion | Strategy::MainRegion)
    }
}

impl Proof {
    fn aligns(&self, offset: i32, alignment: u32) -> bool {
        alignment <= self.alignment && (offset - self.anchor) & (alignment as i32 - 1) == 0
    }
}

impl<'a> Emitter<'a> {
    fn space(&self, access: Access) -> &'a Space {
        self.plan.spaces.iter().find(|space| space.number == access.space).expect("the step is not plain")
    }

    fn strategy(&self, node: NodeId, access: Access, write: bool) -> Strategy {
        let (space, step) = (self.space(access), &self.graph.nodes[node].step);
        let waits_as_costed = self.plan.main_region.wait_states == step.timing.cost.get(Stall::Memory);
        match &space.regions[..] {
            _ if !space.fenced || self.machine.model.align_for(access.bytes) != access.bytes => Strategy::Checked,
            [only] if !only.read_only => Strategy::OnlyRegion,
            _ if access.space == 0 && !step.strays && waits_as_costed => Strategy::MainRegion,
            regions if write && regions.iter().any(|region| region.read_only) => Strategy::Checked,
            _ => Strategy::AnyRegion,
        }
    }

    /// Rolls back unless an address is in the main region.
    fn assume_main_region(&mut self, address: Val, access: Access) {
        let region = &self.plan.main_region;
        let is_last = self.space(access).regions.last() == Some(region);
        if let Val::Sum(value, offset) = address
            && let Some(proof) = self.proof(value, access.space)
            && proof.start <= offset
            && (is_last || offset + access.bytes as i32 <= proof.end)
        {
            return;
        }
        let address = self.in_32_bits(address);
        let height = self.binary(Op::Sub, Type::I32, address, Val::Constant(region.origin.into()));
        let is_outside =
            self.compare(Op::UGt, Type::I32, height, Val::Constant(region.bytes.saturating_sub(access.bytes).into()));
        let is_outside = self.if_guard_holds(is_outside, Type::BOOL);
        self.roll_back_if(is_outside);
    }

    fn proof(&self, value: Value, space: u8) -> Option<Proof> {
        self.path.proven.iter().rfind(|proof| proof.value == value && proof.space == space).copied()
    }

    /// Whether an access needs no check and is sure to succeed.
    pub(super) fn cannot_fault(&mut self, node: NodeId, access: Access) -> bool {
        let (decoded, ty) = (self.decoded(node), self.machine.model.offset());
        let (operands, stack_pointer) = (decoded.memory_operands(), slot::of(self.machine.stack_pointer()));
        let is_plain = self.strategy(node, access, true).has_proofs() && self.plan.settings.watches.is_empty();
        if !is_plain
            || self.needs_whole_address(node)
            || decoded.instruction.guard.is_some()
            || slot::of(operands.data) == stack_pointer
        {
            return false;
        }
        let address = self.address(&operands, ty);
        let Val::Sum(value, offset) = address else { return false };
        let is_proven = self.proof(value, access.space).is_some_and(|proof| {
            proof.start <= offset && offset + access.bytes as i32 <= proof.end && proof.aligns(offset, access.bytes)
        });
        is_proven && (operands.index != stack_pointer || operands.modify.is_none() || self.is_stack_checked(address))
    }

    /// Whether an offset must be added at the pointer's width, and not left to the host.
    fn needs_whole_address(&self, node: NodeId) -> bool {
        self.plan.careful || self.graph.nodes[node].step.has_trapped
    }

    fn address(&mut self, operands: &MemoryOperands, ty: Type) -> Val {
        let index = self.read(operands.index, ty);
        let step = operands.modify.map_or(Val::Constant(0), |modify| self.read(modify, ty));
        self.binary(Op::Add, ty, index, step)
    }

    fn check_alignment(&mut self, address: Val, access: Access) {
        let alignment = self.machine.model.align_for(access.bytes);
        let low_bits = alignment as i32 - 1;
        let tested = match address {
            Val::Sum(value, offset) => {
                let is_proven = self.proof(value, access.space).is_some_and(|proof| proof.aligns(offset, alignment));
                if is_proven || offset & low_bits == 0 && self.is_multiple(value, alignment, 3) {
                    return;
                }
                Val::Sum(value, offset & low_bits)
            }
            constant => constant,
        };
        let ty = self.machine.model.offset();
        let tested = self.if_guard_holds(tested, ty);
        let excess = self.binary(Op::And, ty, tested, Val::Constant(low_bits as u128));
        let is_misaligned = self.compare(Op::Ne, ty, excess, Val::Constant(0));
        self.fault_if(is_misaligned);
    }

    /// The host adds an offset without wrapping. It refuses most sums that should have, but not those in the overhang.
    fn check_wrapping(&mut self, address: Val, access: Access) {
        let Val::Sum(value, offset @ 1..) = address else { return };
        if self.space(access).has_overhang && self.proof(value, access.space).is_none_or(|proof| proof.end <= offset) {
            let ty = self.machine.model.offset();
            let wraps = self.compare(Op::UGt, ty, Val::of(value), Val::Constant(mask(ty.bits()) - offset as u128));
            let wraps = self.if_guard_holds(wraps, Type::BOOL);
            self.fault_if(wraps);
        }
    }

    fn in_32_bits(&mut self, address: Val) -> Val {
        self.recast(address, self.machine.model.offset(), Type::I32)
    }

    /// Whether the way that a value was made shows it to be a multiple of a power of two.
    fn is_multiple(&self, value: Value, of: u32, depth: u32) -> bool {
        let is_multiple = |value: Value| depth > 0 && self.is_multiple(value, of, depth - 1);
        of == 1
            || self.proof(value, 0).is_some_and(|proof| proof.aligns(0, of))
            || match self.definition(value) {
                Some(InstructionData::UnaryImm { imm, .. }) => imm.bits() & i64::from(of - 1) == 0,
                Some(InstructionData::Binary { opcode, args: [a, b] }) => match (opcode, self.definition(b)) {
                    (Opcode::Iadd | Opcode::Isub, _) => is_multiple(a) && is_multiple(b),
                    (Opcode::Band | Opcode::Imul, _) => is_multiple(a) || is_multiple(b),
                    (Opcode::Ishl, Some(InstructionData::UnaryImm { imm, .. })) => 1u32 << (imm.bits() & 31) >= of,
                    _ => false,
                },
                _ => false,
            }
    }

    fn prove(&mut self, address: Val, access: Access) {
        let (Val::Sum(value, offset), None) = (address, self.guard) else { return };
        let (end, alignment) = (offset + access.bytes as i32, self.machine.model.align_for(access.bytes));
        let mut proof = Proof { value, space: access.space, start: offset, end, anchor: offset, alignment };
        if let Some(old) = self.proof(value, access.space) {
            let better = if old.alignment >= alignment { old } else { proof };
            proof = Proof { start: old.start.min(offset), end: old.end.max(end), ..better };
        }
        if self.path.proven.len() == MAX_PROOFS {
            self.path.proven.remove(0);
        }
        self.path.proven.retain(|old| old.value != value);
        self.path.proven.push(proof);
    }

    pub(super) fn load(&mut self, node: NodeId, access: Access) {
        let operands = self.decoded(node).memory_operands();
        let ty = operands.data_type(self.machine, access);
        let (pointer, offset) = self.prepare(node, &operands, access, false);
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
        self.write(slot::of(operands.data), value, ty);
    }

    pub(super) fn store(&mut self, node: NodeId, access: Access) {
        let operands = self.decoded(node).memory_operands();
        let (ty, stored) = (operands.data_type(self.machine, access), Type::int(8 * access.bytes));
        let value = self.read(slot::of(operands.data), ty);
        let value = match ty.bits().cmp(&stored.bits()) {
            std::cmp::Ordering::Equal => self.value(value, ty),
            order => {
                let value = self.convert(if order.is_lt() { Op::SExt } else { Op::Trunc }, stored, ty, value);
                self.value(value, stored)
            }
        };
        self.check_floats();
        let (pointer, offset) = self.prepare(node, &operands, access, true);
        self.cursor.ins().store(MemFlagsData::new(), value, pointer, offset);
        self.mark_traps(None);
        self.path.is_spent |= self.path.has_loaded;
    }

    /// Increments the index register, makes any checks, and gives the host address as a value and an offset.
    fn prepare(&mut self, node: NodeId, operands: &MemoryOperands, access: Access, write: bool) -> (Value, i32) {
        let ty = self.machine.model.offset();
        if let (Some(modify), Some(stride)) = (operands.modify, self.graph.nodes[node].step.steady_stride()) {
            self.assume(modify, stride, ty);
        }
        let address = self.address(operands, ty);
        if operands.modify.is_some() {
            self.write(operands.index, address, ty);
        }
        let (space, strategy) = (self.space(access), self.strategy(node, access, write));
        self.mark_traps(Some(node).filter(|&node| !self.needs_whole_address(node)));
        let address = match address {
            Val::Sum(..) if strategy == Strategy::Checked || self.needs_whole_address(node) => {
                Val::of(self.value(address, ty))
            }
            _ => address,
        };
        let is_watched = self.is_watched(address, access, write);
        let is_watched = self.if_guard_holds(is_watched, Type::BOOL);
        self.roll_back_if(is_watched);
        if strategy == Strategy::Checked {
            let is_outside = self.is_outside(space, address, access, write);
            let is_outside = self.if_guard_holds(is_outside, Type::BOOL);
            self.fault_if(is_outside);
        }
        match strategy {
            Strategy::MainRegion => self.assume_main_region(address, access),
            _ => self.note_wait_states(node, space, address),
        }
        self.check_alignment(address, access);
        self.check_wrapping(address, access);
        if strategy.has_proofs() {
            self.prove(address, access);
        }

        let (pointer, offset) = self.host_address(space, address);
        let Some(guard) = self.guard else { return (pointer, offset) };
        let base = self.base();
        let scratch = self.cursor.ins().iadd_imm_s(base, i64::from(displacement(SCRATCH) - offset));
        (self.choose(guard, pointer, scratch), offset)
    }

    fn if_guard_holds(&mut self, value: Val, ty: Type) -> Val {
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

    /// Whether `address` is from `first` to `last`.
    pub(super) fn is_within(&mut self, address: Val, first: u64, last: u64) -> Val {
        let height = self.binary(Op::Sub, Type::I32, address, Val::Constant(first.into()));
        self.compare(Op::ULe, Type::I32, height, Val::Constant((last.min(u32::MAX.into()) - first).into()))
    }

    fn is_outside(&mut self, space: &Space, address: Val, access: Access, write: bool) -> Val {
        let (address, mut is_inside) = (self.in_32_bits(address), Val::Constant(0));
        for region in space.regions.iter().filter(|region| region.bytes >= access.bytes && !(write && region.read_only))
        {
            let is_here = self.is_within(address, region.origin.into(), region.end() - u64::from(access.bytes));
            is_inside = self.binary(Op::Or, Type::BOOL, is_inside, is_here);
        }
        self.binary(Op::Xor, Type::BOOL, is_inside, Val::Constant(1))
    }

    fn is_watched(&mut self, address: Val, access: Access, write: bool) -> Val {
        let watches =
            self.plan.settings.watches.iter().filter(|watch| watch.covers(access.space, write) && watch.bytes > 0);
        watches.fold(Val::Constant(0), |others, watch| {
            let address = self.in_32_bits(address);
            let touches =
                self.is_within(address, watch.address.saturating_sub(access.bytes - 1).into(), watch.end() - 1);
            self.binary(Op::Or, Type::BOOL, others, touches)
        })
    }

    /// Has the next commit pay the wait states that are not part of the step's cost.
    fn note_wait_states(&mut self, node: NodeId, space: &Space, address: Val) {
        let (step, uniform) = (&self.graph.nodes[node], space.uniform_wait_states());
        if uniform == Some(step.step.timing.cost.get(Stall::Memory)) {
            return;
        }
        let of = |region: &Region| Val::Constant(region.wait_states.into());
        let (address, mut cycles) = (self.in_32_bits(address), of(&space.regions[0]));
        for pair in space.regions.windows(2).filter(|pair| pair[0].wait_states != pair[1].wait_states) {
            let has_reached = self.compare(Op::UGe, Type::I32, address, Val::Constant(pair[1].origin.into()));
            cycles = self.select(Type::I64, has_reached, of(&pair[1]), cycles);
        }
        let cycles = self.if_guard_holds(cycles, Type::I64);
        if cycles != Val::Constant(0) {
            let (counter, cycles) = (self.counters.take(), self.value(cycles, Type::I64));
            self.emitted.wait_counters.push((step.id, counter));
            self.path.waits.push((counter, cycles));
        }
    }
}
