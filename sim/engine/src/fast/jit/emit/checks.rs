//! What keeps an access within memory, aligned and clear of the watches, and what its success proves about others.
//!
//! An address is a value and an offset, which the host adds without wrapping. So every check is of that sum, and one
//! that should have wrapped traps. The access is then translated again with a whole address.

use cranelift_codegen::ir::{InstructionData, Opcode, Value};
use zsim_isa::{Access, MemoryAccess, Op, Region, Type, mask};

use super::value::{MAX_OFFSET, Val};
use super::{Emitter, Site};
use crate::memory::{HOST_TRAPS, Space};

const MAX_PROOFS: usize = 16;
/// No two accesses from one value are further apart.
const MAX_SPREAD: u64 = 2 * MAX_OFFSET as u64 + 16;

/// Accesses at constant distances from one value have succeeded in one region, so any other between them will.
#[derive(Clone, Copy)]
pub(super) struct Proof {
    value: Value,
    space: u8,
    origin: u32,
    /// The offsets of the bytes that are known to be memory.
    start: i32,
    end: i32,
    /// An offset at which the address is known to be a multiple of `alignment`.
    anchor: i32,
    alignment: u32,
}

impl Proof {
    fn aligns(&self, offset: i32, alignment: u32) -> bool {
        alignment <= self.alignment && (offset - self.anchor) & (alignment as i32 - 1) == 0
    }
}

/// Whether the host refuses whatever is just below a region, and just above it.
fn fences(space: &Space, region: &Region) -> [bool; 2] {
    let is_clear =
        |low: &Region, high: &Region| low.origin >= high.origin || low.end() + MAX_SPREAD <= high.origin.into();
    let overhangs = space.has_overhang && space.regions.last() == Some(region);
    [
        space.fenced && space.regions.iter().all(|other| is_clear(other, region)),
        space.fenced && !overhangs && space.regions.iter().all(|other| is_clear(region, other)),
    ]
}

impl Emitter<'_> {
    /// Whether an offset must be added at the pointer's width, and not left to the host.
    pub(super) fn needs_whole_address(&self, site: Site) -> bool {
        let has_trapped = self.graph.nodes[site.node].step.has_trapped;
        !HOST_TRAPS || self.plan.careful || has_trapped || self.profile(site).regions.origin().is_none()
    }

    /// Whether an access needs no check and is sure to succeed.
    pub(super) fn cannot_fault(&mut self, site: Site, memory: &MemoryAccess) -> bool {
        let (profile, part, access) = (self.profile(site), self.part(site), memory.access);
        let stack_pointer = self.machine.stack_pointer();
        let Some(region) = self.plan.assumed_region(profile, access) else { return false };
        let is_special = profile.guarded
            || memory.linear.is_none()
            || part.data_register(memory) == stack_pointer
            || memory.is_store && region.read_only;
        if is_special || self.needs_whole_address(site) || !self.plan.settings.watches.is_empty() {
            return false;
        }
        let meaning = &part.form(self.machine).meaning;
        let values = self.evaluate(part, meaning, memory.address_nodes);
        let Val::Sum(value, offset) = values[memory.address.index()] else { return false };
        let is_proven = self.proof_in(value, region).is_some_and(|proof| {
            let is_aligned = proof.aligns(offset, self.machine.model.align_for(access.bytes));
            proof.start <= offset && offset + access.bytes as i32 <= proof.end && is_aligned
        });
        let needs_stack_check = memory.updates(meaning).any(|(place, value)| {
            part.instruction.register_in(place) == Some(stack_pointer) && !self.is_stack_checked(values[value.index()])
        });
        is_proven && !needs_stack_check
    }

    /// Emits whatever checks an access still needs, and notes what its success will prove.
    pub(super) fn check_access(&mut self, site: Site, address: Val, access: Access, write: bool) {
        let is_watched = self.is_watched(address, access, write);
        let is_watched = self.if_guard_holds(is_watched, Type::BOOL);
        self.roll_back_if(is_watched);

        let region = self.plan.assumed_region(self.profile(site), access);
        let is_refused = match region {
            Some(region) if write && region.read_only => Val::Constant(1),
            Some(region) => self.may_miss(region, address, access),
            None => self.may_miss_all(address, access, write),
        };
        let is_refused = self.if_guard_holds(is_refused, Type::BOOL);
        self.fault_if(is_refused);
        self.check_alignment(address, access);
        if let (Some(region), Val::Sum(value, offset), None) = (region, address, self.guard) {
            self.prove(value, offset, access, region);
        }
    }

    /// Whether an access is outside a region, leaving out what the host is sure to refuse.
    fn may_miss(&mut self, region: &Region, address: Val, access: Access) -> Val {
        let (space, ty) = (self.plan.space(access), self.machine.model.offset());
        let (value, offset) = match address {
            Val::Sum(value, offset) => (Val::of(value), offset),
            Val::Constant(_) => (address, 0),
        };
        let proof = if let Val::Sum(value, _) = address { self.proof_in(value, region) } else { None };
        // With no proof to say where the address is, a fence helps only if no other region lies beyond it.
        let [is_first, is_last] = [space.regions.first(), space.regions.last()].map(|end| end == Some(region));
        let [fenced_below, fenced_above] = fences(space, region);
        let cannot_wrap = offset <= 0 && self.machine.model.align_for(access.bytes) == access.bytes;
        let is_high_enough = proof.map_or(fenced_below && is_first, |proof| fenced_below || proof.start <= offset);
        let is_low_enough = is_last && space.has_overhang && space.fenced && cannot_wrap
            || proof.map_or(fenced_above && is_last, |proof| fenced_above || offset + access.bytes as i32 <= proof.end);

        let first = if is_high_enough { 0 } else { i64::from(region.origin) - i64::from(offset) };
        let last =
            if is_low_enough { i64::MAX } else { region.end() as i64 - i64::from(access.bytes) - i64::from(offset) };
        self.is_outside(value, ty, first, last)
    }

    /// The same for all the regions that allow an access. The address is whole.
    fn may_miss_all(&mut self, address: Val, access: Access, write: bool) -> Val {
        let (space, ty) = (self.plan.space(access), self.machine.model.offset());
        let is_fenced = space.fenced && self.machine.model.align_for(access.bytes) == access.bytes;
        let mut misses = Val::Constant((!is_fenced).into());
        for region in &space.regions {
            let (first, last) = (region.origin.into(), region.end() as i64 - i64::from(access.bytes));
            let (op, here) = match (is_fenced, write && region.read_only) {
                (true, true) => (Op::Or, self.is_within(address, ty, first, last)),
                (false, false) => (Op::And, self.is_outside(address, ty, first, last)),
                _ => continue,
            };
            misses = self.binary(op, Type::BOOL, misses, here);
        }
        misses
    }

    fn is_watched(&mut self, address: Val, access: Access, write: bool) -> Val {
        let mut is_watched = Val::Constant(0);
        for watch in self.plan.settings.watches.iter().filter(|watch| watch.covers(access.space, write)) {
            let (first, last) = (i64::from(watch.address) + 1 - i64::from(access.bytes), watch.end() as i64 - 1);
            let touches = self.is_within(address, self.machine.model.offset(), first, last);
            is_watched = self.binary(Op::Or, Type::BOOL, is_watched, touches);
        }
        is_watched
    }

    /// Whether an unsigned value is from `first` to `last`, which may lie beyond its type.
    pub(super) fn is_within(&mut self, value: Val, ty: Type, first: i64, last: i64) -> Val {
        self.compare_with_range(Op::ULe, value, ty, first, last)
    }

    pub(super) fn is_outside(&mut self, value: Val, ty: Type, first: i64, last: i64) -> Val {
        self.compare_with_range(Op::UGt, value, ty, first, last)
    }

    /// `ULe` asks whether a value is within a range, and `UGt` whether it is outside. Either takes one comparison.
    fn compare_with_range(&mut self, op: Op, value: Val, ty: Type, first: i64, last: i64) -> Val {
        let top = mask(ty.bits()) as i64;
        let (first, last, asks_within) = (first.max(0), last.min(top), op == Op::ULe);
        if first > last || (first, last) == (0, top) {
            return Val::Constant(((first <= last) == asks_within).into());
        }
        if last == top {
            return self.compare(if asks_within { Op::UGe } else { Op::ULt }, ty, value, Val::Constant(first as u128));
        }
        let height = self.binary(Op::Sub, ty, value, Val::Constant(first as u128));
        self.compare(op, ty, height, Val::Constant((last - first) as u128))
    }

    fn check_alignment(&mut self, address: Val, access: Access) {
        let (alignment, ty) = (self.machine.model.align_for(access.bytes), self.machine.model.offset());
        let low_bits = alignment as i32 - 1;
        let tested = match address {
            Val::Sum(value, offset) => {
                let is_proven = self.proof(value).is_some_and(|proof| proof.aligns(offset, alignment));
                if alignment == 1 || is_proven || offset & low_bits == 0 && self.is_multiple(value, alignment, 3) {
                    return;
                }
                Val::Sum(value, offset & low_bits)
            }
            constant => constant,
        };
        let tested = self.if_guard_holds(tested, ty);
        let excess = self.binary(Op::And, ty, tested, Val::Constant(low_bits as u128));
        let is_misaligned = self.compare(Op::Ne, ty, excess, Val::Constant(0));
        self.fault_if(is_misaligned);
    }

    /// Whether the way that a value was made shows it to be a multiple of a power of two.
    fn is_multiple(&self, value: Value, of: u32, depth: u32) -> bool {
        let is_multiple = |value: Value| depth > 0 && self.is_multiple(value, of, depth - 1);
        self.proof(value).is_some_and(|proof| proof.aligns(0, of))
            || match self.definition(value) {
                Some(InstructionData::UnaryImm { imm, .. }) => imm.bits() & i64::from(of - 1) == 0,
                Some(InstructionData::Unary { opcode: Opcode::Ireduce | Opcode::Uextend, arg }) => is_multiple(arg),
                Some(InstructionData::Ternary { opcode: Opcode::Select, args: [_, a, b] }) => {
                    is_multiple(a) && is_multiple(b)
                }
                Some(InstructionData::Binary { opcode, args: [a, b] }) => match (opcode, self.definition(b)) {
                    (Opcode::Iadd | Opcode::Isub, _) => is_multiple(a) && is_multiple(b),
                    (Opcode::Band | Opcode::Imul, _) => is_multiple(a) || is_multiple(b),
                    (Opcode::Ishl, Some(InstructionData::UnaryImm { imm, .. })) => 1u32 << (imm.bits() & 31) >= of,
                    _ => false,
                },
                _ => false,
            }
    }

    fn proof(&self, value: Value) -> Option<Proof> {
        self.path.proven.iter().rfind(|proof| proof.value == value).copied()
    }

    fn proof_in(&self, value: Value, region: &Region) -> Option<Proof> {
        self.proof(value).filter(|proof| (proof.space, proof.origin) == (region.space, region.origin))
    }

    /// Notes that an access at an offset from a value has succeeded.
    fn prove(&mut self, value: Value, offset: i32, access: Access, region: &Region) {
        let (end, alignment) = (offset + access.bytes as i32, self.machine.model.align_for(access.bytes));
        let (space, origin) = (region.space, region.origin);
        let mut proof = Proof { value, space, origin, start: offset, end, anchor: offset, alignment };
        if let Some(old) = self.proof_in(value, region) {
            let better = if old.alignment >= alignment { old } else { proof };
            proof = Proof { start: old.start.min(offset), end: old.end.max(end), ..better };
        }
        self.path.proven.retain(|old| old.value != value);
        if self.path.proven.len() == MAX_PROOFS {
            self.path.proven.remove(0);
        }
        self.path.proven.push(proof);
    }
}
