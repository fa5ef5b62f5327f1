//! What is known along one path through a tree: the guest registers, and the segment that it would roll back to.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, TrapCode, Value, types};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::{Op, Type, mask};

use super::caches::LookUp;
use super::checks::Proof;
use super::value::{Val, container};
use super::{Condition, Emitter};
use crate::Stall;
use crate::fast::jit::edge_profile::Repair;
use crate::fast::jit::flow::FlowNodeId;
use crate::fast::jit::layout::{TALLY, displacement};
use crate::fast::jit::translator::TrapSite;
use crate::memory::HOST_TRAPS;
use crate::slot::{self, Slot};
use crate::tally::PackedTally;

/// How many derived values a path remembers.
const MEMO_LENGTH: usize = 24;
/// One check of `sp` covers this far either side of it, on a machine with 32-bit pointers.
const STACK_REACH: i32 = 256;

/// A guest register whose value the path knows.
#[derive(Clone, Copy)]
struct Held {
    slot: Slot,
    value: Val,
    ty: Type,
    /// Whether the register's bits beyond `ty` are known to be zero.
    is_whole: bool,
    /// What its slot holds, if that is known.
    stored: Option<Val>,
}

impl Held {
    fn is_dirty(&self) -> bool {
        self.stored != Some(self.value)
    }

    /// How to bring its slot up to date with no help from the host's registers, if there is a way.
    fn repair(&self) -> Option<Repair> {
        let (slot, all) = (self.slot, mask(self.ty.bits()) as u32);
        match (self.value, self.stored) {
            _ if slot::is_vector(slot) || self.ty.bits() > u32::BITS => None,
            (Val::Constant(value), _) => Some(Repair { slot, keep: 0, add: value as u32, mask: all }),
            (Val::Sum(value, offset), Some(Val::Sum(stored, stored_offset))) if value == stored => {
                Some(Repair { slot, keep: all, add: (offset - stored_offset) as u32, mask: all })
            }
            _ => None,
        }
    }
}

/// A value that is worth computing only once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Derived {
    /// A sum wraps at its type, and several types share a host type.
    Sum(Value, i32, Type),
    /// An address, extended to the host's width.
    Wide(Value),
    Add(Value, Value, Type),
    /// A short vector, in a host vector.
    Unpacked(Value, Type),
}

/// For each value that a guard chose: the predicate, and the values for when it is clear and set.
pub(super) type Choices = FxHashMap<Value, (Value, [Val; 2])>;

/// What a value is, given a predicate's value.
fn given(choices: &Choices, value: Val, known: Option<(Value, bool)>) -> Val {
    match (value, known) {
        (Val::Sum(own, 0), Some((predicate, is_set))) if own == predicate => Val::Constant(is_set.into()),
        (Val::Sum(chosen, 0), Some((predicate, is_set))) => match choices.get(&chosen) {
            Some(&(chooser, values)) if chooser == predicate => values[usize::from(is_set)],
            _ => value,
        },
        _ => value,
    }
}

/// What is known at one point of an extended basic block. Each side of a branch goes on with a copy.
#[derive(Clone, Default)]
pub(super) struct Path {
    registers: Vec<Held>,
    memo: Vec<(Derived, Value)>,
    /// The base address. Each tree makes its own, so that it is never spilled.
    pub(super) base: Option<Value>,
    /// The accesses that have succeeded.
    pub(super) proven: Vec<Proof>,
    segment: usize,
    pub(super) has_loaded: bool,
    /// Whether the segment can no longer be run again.
    pub(super) is_irreversible: bool,
    /// Float results whose bits are wrong if they are NaNs.
    pub(super) unchecked: Vec<Value>,
    /// Wait states that the next commit pays, with their counters.
    pub(super) waits: Vec<(usize, Value)>,
    /// The look-ups in the caches that the next commit makes.
    pub(super) look_ups: Vec<LookUp>,
    /// The addresses of lines of code that are the newest of their sets, once those look-ups are made.
    pub(super) fetched_lines: Vec<u32>,
    /// Where the indirect transfer at hand goes, in 32 bits.
    pub(super) target: Option<Val>,
    /// A value, and the offsets from it that `sp` may take unchecked.
    stack_reach: Option<(Value, i32, i32)>,
    pub(super) is_cold: bool,
    /// The registers whose choices are to be made again where the path resumes.
    pub(super) deferred: SmallVec<[Slot; 4]>,
}

impl Path {
    fn find(&self, slot: Slot) -> Option<Held> {
        self.registers.iter().find(|held| held.slot == slot).copied()
    }

    fn hold(&mut self, held: Held) {
        match self.registers.iter_mut().find(|other| other.slot == held.slot) {
            Some(other) => *other = held,
            None => self.registers.push(held),
        }
    }

    /// Undoes the choices that a predicate made, now that its value is known.
    pub(super) fn settle_choices(&mut self, choices: &Choices, predicate: Value, is_set: bool) {
        let settled = |value: Val| given(choices, value, Some((predicate, is_set)));
        for held in &mut self.registers {
            held.value = settled(held.value);
            held.stored = held.stored.map(settled);
        }
        // A guarded comparison chains two conditions, and one of the results tells both.
        if let Some(&(chooser, values)) = choices.get(&predicate)
            && let Some(ruled_out) = values.iter().position(|&value| value == Val::Constant((!is_set).into()))
        {
            self.settle_choices(choices, chooser, ruled_out == 0);
        }
    }

    /// Notes the choices that `other` has no need of, so that only this path pays for them.
    pub(super) fn defer_choices(&mut self, other: &Path, choices: &Choices) {
        let is_own_choice = |held: &&Held| {
            matches!(held.value, Val::Sum(value, 0) if choices.contains_key(&value))
                && held.is_dirty()
                && other.find(held.slot).is_some_and(|other| other.value != held.value)
        };
        self.deferred = self.registers.iter().filter(is_own_choice).map(|held| held.slot).collect();
    }

    /// Records what a register is known to hold already.
    pub(super) fn learn(&mut self, slot: Slot, value: Val, ty: Type) {
        let stored = self.find(slot).filter(Held::is_dirty).map_or(Some(value), |held| held.stored);
        self.hold(Held { slot, value, ty, is_whole: !slot::is_vector(slot) || ty.bits() == 128, stored });
    }
}

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub(super) node: FlowNodeId,
    /// The block that rolls back to it, once something needs one.
    pub(super) exit: Option<Block>,
}

impl Emitter<'_> {
    pub(super) fn load_word(&mut self, ty: types::Type, word: usize) -> Value {
        let base = self.base();
        self.cursor.ins().load(ty, MemFlagsData::new().with_notrap(), base, displacement(word))
    }

    pub(super) fn store_word(&mut self, word: usize, value: Value) {
        let base = self.base();
        self.cursor.ins().store(MemFlagsData::new().with_notrap(), value, base, displacement(word));
    }

    pub(super) fn add_to_word(&mut self, word: usize, amount: Value) {
        let old = self.load_word(self.type_of(amount), word);
        let new = self.cursor.ins().iadd(old, amount);
        self.store_word(word, new);
    }

    pub(super) fn base(&mut self) -> Value {
        let base = self.path.base.unwrap_or_else(|| {
            // Cranelift would make a plain constant afresh for each use.
            let address = self.constant(self.plan.settings.base);
            self.cursor.ins().bitcast(types::I64, MemFlagsData::new(), address)
        });
        *self.path.base.insert(base)
    }

    pub(super) fn budget(&mut self) -> Value {
        self.cursor.ins().get_pinned_reg(types::I64)
    }

    pub(super) fn spend(&mut self, cycles: Value) {
        let budget = self.budget();
        let left = self.cursor.ins().isub(budget, cycles);
        self.cursor.ins().set_pinned_reg(left);
    }

    /// Computes a value unless the path has done so lately: local value numbering.
    pub(super) fn derived(&mut self, key: Derived, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&(_, value)) = self.path.memo.iter().rfind(|(other, _)| *other == key) {
            return value;
        }
        let value = make(self);
        if self.path.memo.len() == MEMO_LENGTH {
            self.path.memo.remove(0);
        }
        self.path.memo.push((key, value));
        value
    }

    /// Makes again, on a rare path, the choices that the usual path has no use for. Their first copies are then dead.
    pub(super) fn make_deferred_choices(&mut self) {
        for slot in std::mem::take(&mut self.path.deferred) {
            let Some(held @ Held { value: Val::Sum(chosen, 0), ty, .. }) = self.path.find(slot) else { continue };
            let choice @ (predicate, [if_clear, if_set]) = self.choices[&chosen];
            let value = self.select(ty, Val::of(predicate), if_set, if_clear);
            let chosen = self.value(value, ty);
            self.choices.insert(chosen, choice);
            self.path.hold(Held { value, ..held });
        }
    }

    /// A register's low bits, as `ty`, if the guard holds.
    pub(super) fn read(&mut self, slot: Slot, ty: Type) -> Val {
        self.read_given(slot, ty, self.guard.map(|guard| (guard.predicate, !guard.negated)))
    }

    /// A register's low bits, as `ty`, where a predicate may be known to have some value.
    fn read_given(&mut self, slot: Slot, ty: Type, known: Option<(Value, bool)>) -> Val {
        match self.path.find(slot) {
            Some(held) if held.is_whole || ty.bits() <= held.ty.bits() => {
                self.recast(given(&self.choices, held.value, known), held.ty, ty)
            }
            _ => {
                let loaded = self.load_word(container(ty), slot.into());
                let value = Val::of(if slot::is_vector(slot) { self.wrap(loaded, ty) } else { loaded });
                self.path.learn(slot, value, ty);
                value
            }
        }
    }

    /// Rolls back unless a register holds what it always has, so that the path can go on with a constant.
    pub(super) fn assume(&mut self, slot: Slot, usual: u32, ty: Type) {
        let (held, constant) = (self.read(slot, ty), Val::Constant(usual.into()));
        let (Val::Sum(value, _), false) = (held, self.path.is_irreversible) else { return };
        let differs = match (ty, usual) {
            (Type::BOOL, 0) => held,
            (Type::BOOL, _) => Val::of(self.inverted(value)),
            _ => self.compare(Op::Ne, ty, held, constant),
        };
        self.roll_back_if(differs);
        self.path.learn(slot, constant, ty);
        if ty == Type::BOOL {
            self.path.settle_choices(&self.choices, value, usual != 0);
        }
    }

    /// Sets a register, unless the guard is false.
    pub(super) fn write(&mut self, slot: Slot, mut value: Val, mut ty: Type) {
        if let Some(guard) = self.guard {
            if slot::is_vector(slot) && !self.path.find(slot).is_some_and(|held| held.is_whole && held.ty == ty) {
                let whole = Type::I64.with_lanes(2);
                (value, ty) = (self.recast(value, ty, whole), whole);
            }
            let old = self.read_given(slot, ty, Some((guard.predicate, guard.negated)));
            let [if_true, if_false] = [value, old].map(|value| self.value(value, ty));
            let chosen = self.choose(guard, if_true, if_false);
            if !slot::is_vector(slot) {
                self.choices.insert(chosen, (guard.predicate, if guard.negated { [value, old] } else { [old, value] }));
            }
            value = Val::of(chosen);
        }
        if slot == slot::of(self.machine.stack_pointer()) {
            self.check_stack(value);
        }
        let stored = self.path.find(slot).filter(|held| held.is_whole && held.ty == ty).and_then(|held| held.stored);
        self.path.hold(Held { slot, value, ty, is_whole: true, stored });
    }

    pub(super) fn choose(&mut self, guard: Condition, if_true: Value, if_false: Value) -> Value {
        let (set, clear) = if guard.negated { (if_false, if_true) } else { (if_true, if_false) };
        self.cursor.ins().select(guard.predicate, set, clear)
    }

    pub(super) fn is_stack_checked(&self, pointer: Val) -> bool {
        let (Val::Sum(base, offset), Some((checked, least, most))) = (pointer, self.path.stack_reach) else {
            return false;
        };
        base == checked && (least..=most).contains(&offset)
    }

    /// Rolls back if a value for `sp` is below the floor, or near enough to it that its neighbours might be.
    pub(super) fn check_stack(&mut self, pointer: Val) {
        let (settings, ty) = (&self.plan.settings, self.machine.model.offset());
        if self.is_stack_checked(pointer) || (!settings.observed && settings.stack_limit == 0) {
            return;
        }
        let (below, above) = self.stack_allowance();
        if settings.switches_stacks {
            // The plain path must see `sp` go from one stack to another.
            let bounds = Val::of(self.load_word(types::I64, slot::STACK_BOUNDS.into()));
            let span = self.binary(Op::LShr, Type::I64, bounds, Val::Constant(u32::BITS.into()));
            let [floor, span] = [bounds, span].map(|half| self.convert(Op::Trunc, Type::I32, Type::I64, half));
            let wide = self.convert(Op::ZExt, Type::I32, ty, pointer);
            let height = self.binary(Op::Sub, Type::I32, wide, floor);
            let is_outside = self.compare(Op::UGt, Type::I32, height, span);
            self.roll_back_if(is_outside);
        } else if settings.observed {
            // The floor is then the lowest value so far, which the plain path must see passed.
            let floor = self.load_word(types::I32, slot::STACK_BOUNDS.into());
            let wide = self.convert(Op::ZExt, Type::I32, ty, pointer);
            let is_lower = self.compare(Op::ULt, Type::I32, wide, Val::of(floor));
            self.roll_back_if(is_lower);
        } else {
            let least = i64::from(settings.stack_limit) + i64::from(below);
            let most = mask(ty.bits()) as i64 - i64::from(above);
            let is_outside = self.is_outside(pointer, ty, least, most);
            self.fault_if(is_outside);
        }
        if let Val::Sum(base, offset) = pointer {
            self.path.stack_reach = Some((base, offset - below, offset + above));
        }
    }

    /// How far below and above a value of `sp` one check of it covers.
    fn stack_allowance(&self) -> (i32, i32) {
        let bits = self.machine.model.pointer_bits;
        // The stack of a 16-bit machine is small, and may well start at the very top of memory.
        let (below, above) = if bits == 32 { (STACK_REACH, STACK_REACH) } else { (STACK_REACH / 8, 0) };
        let fits = u128::from(self.plan.settings.stack_limit) + (below + above) as u128 <= mask(bits);
        let has_fixed_bounds = !self.plan.settings.observed && !self.plan.settings.switches_stacks;
        if fits && !self.plan.careful && has_fixed_bounds { (below, above) } else { (0, 0) }
    }

    /// Rolls back if any float result so far is a NaN, which the interpreter then gets right.
    pub(super) fn check_floats(&mut self) {
        let mut unchecked = std::mem::take(&mut self.path.unchecked);
        while let Some(first) = unchecked.pop() {
            let ty = self.type_of(first);
            let partner = unchecked.iter().position(|&other| self.type_of(other) == ty);
            let second = partner.map_or(first, |index| unchecked.swap_remove(index));
            let unordered = self.cursor.ins().fcmp(FloatCC::Unordered, first, second);
            let any = if ty.is_vector() { self.cursor.ins().vany_true(unordered) } else { unordered };
            self.fault_if(Val::of(any));
        }
    }

    /// Brings the slots up to date. The segment is then over.
    pub(super) fn commit(&mut self) {
        self.store_registers(|_| true);
    }

    /// Starts a new segment within a tree. Whatever a rollback can repair stays uncommitted.
    pub(super) fn renew_segment(&mut self, node: FlowNodeId) {
        self.store_registers(|held| held.repair().is_none());
        let repairs = self.path.registers.iter().filter(|held| held.is_dirty()).filter_map(Held::repair);
        self.emitted.repairs.extend(repairs.map(|repair| (self.records[node], repair)));
        self.begin_segment(node);
    }

    /// Writes the wanted registers to their slots, and pays the wait states and misses so far.
    fn store_registers(&mut self, wanted: impl Fn(&Held) -> bool) {
        self.check_floats();
        for index in 0..self.path.registers.len() {
            let held @ Held { slot, value, ty, .. } = self.path.registers[index];
            if held.is_dirty() && wanted(&held) {
                self.path.registers[index].stored = Some(value);
                let mut value = self.value(value, ty);
                if slot::is_vector(slot) && ty.bits() < 128 {
                    value = self.resize(value, types::I64X2);
                }
                self.store_word(slot.into(), value);
            }
        }
        for (counter, cycles) in std::mem::take(&mut self.path.waits) {
            self.pay(Stall::Memory, counter, cycles);
        }
        for look_up in std::mem::take(&mut self.path.look_ups) {
            self.look_up(look_up);
        }
        self.path.is_irreversible = true;
    }

    /// Charges for a stall that is in no step's cost.
    pub(super) fn pay(&mut self, stall: Stall, counter: usize, cycles: Value) {
        self.add_to_word(counter, cycles);
        self.spend(cycles);
        if self.plan.settings.observed {
            let (word, shift) = PackedTally::position_of(stall);
            let amount = self.cursor.ins().ishl_imm_u(cycles, i64::from(shift));
            self.add_to_word(TALLY + word, amount);
        }
    }

    /// Starts a segment just before a node. Nothing may be uncommitted.
    pub(super) fn begin_segment(&mut self, node: FlowNodeId) {
        self.segments.push(Segment { node, exit: None });
        self.path.segment = self.segments.len() - 1;
        self.path.has_loaded = false;
        self.path.is_irreversible = false;
        self.mark_traps(None);
    }

    pub(super) fn resume(&mut self, path: Path) {
        self.path = path;
        self.mark_traps(None);
    }

    /// Labels the code from here on with where a trap rolls back to, and any access that may be to blame.
    pub(super) fn mark_traps(&mut self, access: Option<FlowNodeId>) {
        if let Some(segment) = self.segments.get(self.path.segment) {
            let site = TrapSite { restart: self.records[segment.node], access: access.map(|node| self.records[node]) };
            self.cursor.set_srcloc(site.to_source_location());
        }
    }

    /// The block that abandons the current segment.
    pub(super) fn rollback(&mut self) -> Block {
        assert!(!self.path.is_irreversible, "only an idempotent segment can roll back");
        let dfg = &mut self.cursor.func.dfg;
        *self.segments[self.path.segment].exit.get_or_insert_with(|| dfg.make_block())
    }

    pub(super) fn roll_back_if(&mut self, condition: Val) {
        if condition != Val::Constant(0) {
            let (condition, exit) = (self.value(condition, Type::BOOL), self.rollback());
            self.leave_if(condition, exit, &[]);
        }
    }

    /// Rolls back if something holds that is a fault or very rare. A trap is slow to take, but needs no new block.
    pub(super) fn fault_if(&mut self, condition: Val) {
        match condition {
            Val::Sum(value, 0) if HOST_TRAPS && !self.plan.careful => {
                assert!(!self.path.is_irreversible, "only an idempotent segment can roll back");
                self.cursor.ins().trapnz(value, TrapCode::HEAP_OUT_OF_BOUNDS);
            }
            _ => self.roll_back_if(condition),
        }
    }

    /// Goes on in a new block unless `condition` holds.
    pub(super) fn leave_if(&mut self, condition: Value, block: Block, arguments: &[Value]) {
        let next = self.new_block();
        let arguments: Vec<_> = arguments.iter().map(|&value| value.into()).collect();
        self.cursor.ins().brif(condition, block, &arguments, next, &[]);
        self.begin_block(next);
    }
}
