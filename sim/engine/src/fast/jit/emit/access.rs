//! Loads and stores.
//!
//! In a fenced space an access has no check: the host refuses any address outside the regions, and an address that
//! is rotated right by its alignment and scaled back lands far outside them if it was misaligned. Accesses at
//! constant distances from one value share that rotation. Everywhere else a check rolls back first.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use zsim_isa::{Access, Op, Region, Type};

use super::Emitter;
use super::path::Derived;
use super::value::{Val, container};
use crate::Stall;
use crate::decode::MemoryOperands;
use crate::fast::jit::flow::NodeId;
use crate::fast::jit::layout::{BASE, SCRATCH, displacement};
use crate::memory::Space;
use crate::slot;

impl Emitter<'_> {
    pub(super) fn load(&mut self, node: NodeId, access: Access) {
        let operands = self.decoded(node).memory_operands();
        let ty = operands.data_type(self.machine, access);
        let stored = Type::int(8 * access.bytes);
        let (pointer, offset) = self.prepare(node, &operands, access, false);
        let host = container(if ty.bits() == stored.bits() { ty } else { stored });
        let mut value = Val::of(self.cursor.ins().load(host, MemFlagsData::new(), pointer, offset));
        if ty.bits() > stored.bits() && access.signed {
            value = self.convert(Op::SExt, ty, stored, value);
        } else if ty.bits() != stored.bits() {
            value = self.recast(value, stored, ty);
        }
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
        self.path.is_spent = self.path.has_loaded;
    }

    /// Increments the index register, makes any checks, and gives the host address as a value and an offset.
    fn prepare(&mut self, node: NodeId, operands: &MemoryOperands, access: Access, write: bool) -> (Value, i32) {
        let ty = self.machine.model.offset();
        let mut address = self.read(operands.index, ty);
        if let Some(modify) = operands.modify {
            let step = self.read(modify, ty);
            address = self.binary(Op::Add, ty, address, step);
            self.write(operands.index, address, ty);
        }
        let space = self.plan.spaces.iter().find(|space| space.number == access.space).expect("the step is not plain");
        let alignment = self.machine.model.align_for(access.bytes);
        let writes_near_rom = write && space.regions.iter().any(|region| region.read_only);
        let is_fenced = space.fenced && alignment == access.bytes && !writes_near_rom;
        let address = match address {
            Val::Sum(..) if ty.bits() == 32 && is_fenced && !self.plan.careful => address,
            Val::Sum(..) => {
                let value = self.value(address, ty);
                Val::of(self.resize(value, types::I32))
            }
            Val::Constant(_) => address,
        };
        let mut refused = self.is_watched(address, access, write);
        if !is_fenced {
            let is_bad = self.is_bad(space, address, access, write);
            refused = self.binary(Op::Or, Type::BOOL, refused, is_bad);
        }
        let refused = self.if_guard_holds(refused, Type::BOOL);
        self.roll_back_if(refused);
        self.note_wait_states(node, space, address);

        let (pointer, offset) = self.host_address(space, address, if is_fenced { alignment } else { 1 });
        let Some(guard) = self.guard else { return (pointer, offset) };
        let scratch = self.cursor.ins().iadd_imm_s(self.base, i64::from(displacement(SCRATCH) - offset));
        (self.choose(guard, pointer, scratch), offset)
    }

    fn if_guard_holds(&mut self, value: Val, ty: Type) -> Val {
        let Some(guard) = self.guard.filter(|_| value != Val::Constant(0)) else { return value };
        let [value, zero] = [value, Val::Constant(0)].map(|value| self.value(value, ty));
        Val::of(self.choose(guard, value, zero))
    }

    fn host_address(&mut self, space: &Space, address: Val, alignment: u32) -> (Value, i32) {
        let shift = i64::from(alignment.trailing_zeros());
        let mut distance = (space.offset - 8 * BASE) as i64;
        let index = match address {
            Val::Constant(address) => {
                distance += i64::from((address as u32).rotate_right(shift as u32)) << shift;
                None
            }
            Val::Sum(value, offset) => {
                let odd = offset & (alignment as i32 - 1);
                let value = self.value(Val::Sum(value, odd), Type::I32);
                distance += i64::from(offset - odd);
                let scaled = self.derived(Derived::Scaled(value, alignment), |this| {
                    let rotated = if shift == 0 { value } else { this.cursor.ins().rotr_imm_u(value, shift) };
                    let wide = this.cursor.ins().uextend(types::I64, rotated);
                    // The host's addressing scales by at most 8.
                    if shift > 3 { this.cursor.ins().ishl_imm_u(wide, shift - 3) } else { wide }
                });
                Some(if shift == 0 { scaled } else { self.cursor.ins().ishl_imm_u(scaled, shift.min(3)) })
            }
        };
        let (base, offset) = match i32::try_from(distance) {
            Ok(offset) if offset < i32::MAX / 2 => (self.base, offset),
            _ => (self.cursor.ins().iadd_imm_s(self.base, distance), 0),
        };
        (index.map_or(base, |index| self.cursor.ins().iadd(base, index)), offset)
    }

    /// Whether `address` is from `first` to `last`.
    fn is_within(&mut self, address: Val, first: u64, last: u64) -> Val {
        let height = self.binary(Op::Sub, Type::I32, address, Val::Constant(first.into()));
        self.compare(Op::ULe, Type::I32, height, Val::Constant((last.min(u32::MAX.into()) - first).into()))
    }

    fn is_bad(&mut self, space: &Space, address: Val, access: Access, write: bool) -> Val {
        let mut is_inside = Val::Constant(0);
        for region in space.regions.iter().filter(|region| region.bytes >= access.bytes && !(write && region.read_only))
        {
            let is_here = self.is_within(address, region.origin.into(), region.end() - u64::from(access.bytes));
            is_inside = self.binary(Op::Or, Type::BOOL, is_inside, is_here);
        }
        let is_outside = self.binary(Op::Xor, Type::BOOL, is_inside, Val::Constant(1));
        let low_bits = self.machine.model.align_for(access.bytes) - 1;
        if low_bits == 0 {
            return is_outside;
        }
        let excess = self.binary(Op::And, Type::I32, address, Val::Constant(low_bits.into()));
        let is_misaligned = self.compare(Op::Ne, Type::I32, excess, Val::Constant(0));
        self.binary(Op::Or, Type::BOOL, is_outside, is_misaligned)
    }

    fn is_watched(&mut self, address: Val, access: Access, write: bool) -> Val {
        let watches =
            self.plan.settings.watches.iter().filter(|watch| watch.covers(access.space, write) && watch.bytes > 0);
        watches.fold(Val::Constant(0), |others, watch| {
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
        let mut cycles = of(&space.regions[0]);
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
