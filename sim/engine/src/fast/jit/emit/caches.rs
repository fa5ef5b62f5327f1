//! The code cache and the data cache.
//!
//! A look-up changes the cache, which a rollback could not undo. So a path only notes its look-ups, and the next commit
//! makes them. A hit on the newest line of a set costs one comparison, and everything else happens out of line.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use zsim_isa::{MemoryAccess, Op, Region, Type};

use super::value::Val;
use super::{Emitter, Site};
use crate::Stall;
use crate::fast::jit::flow::FlowNodeId;
use crate::fast::jit::layout::displacement;
use crate::memory::{CacheShape, TAG_BYTES, code_bytes, is_cached};

/// A set with more ways than this is searched by a loop.
const MAX_UNROLLED_WAYS: u32 = 4;
/// How many lines of code a path remembers having fetched.
const MAX_FETCHED_LINES: usize = 64;

/// The look-up of one line.
#[derive(Clone, Copy)]
pub(super) struct LookUp {
    cache: CacheShape,
    space: u8,
    /// Any address in the line, and its type.
    address: (Val, Type),
    /// Whether it happens at all.
    condition: Val,
    /// What a miss counts as, and the word that adds those cycles up.
    stall: Stall,
    counter: usize,
}

impl Emitter<'_> {
    /// Notes the look-ups of a node's code, but for lines that the path has left as the newest of their sets.
    pub(super) fn fetch(&mut self, id: FlowNodeId) {
        let (Some(cache), node) = (self.plan.caches.code, &self.graph.nodes[id]) else { return };
        for line in cache.lines(code_bytes(node.step.pc, node.step.next_pc)) {
            let fetched = &mut self.path.fetched_lines;
            if fetched.contains(&line) {
                continue;
            }
            fetched.retain(|&other| cache.set(other) != cache.set(line));
            if fetched.len() == MAX_FETCHED_LINES {
                fetched.remove(0);
            }
            fetched.push(line);

            let (stall, address) = (Stall::Fetch, (Val::Constant(line.into()), Type::I32));
            let counter = self.stall_counter(id, stall);
            self.path.look_ups.push(LookUp { cache, space: 0, address, condition: Val::Constant(1), stall, counter });
        }
    }

    /// Notes the look-ups of an access, if it may go through the data cache.
    pub(super) fn note_cached_access(&mut self, site: Site, memory: &MemoryAccess, address: Val) {
        let (Some(cache), access) = (self.plan.caches.data, memory.access) else { return };
        let condition = self
            .by_region(site, access, address, Type::BOOL, |region: &Region| is_cached(region, memory.is_store).into());
        let condition = self.if_guard_holds(condition, Type::BOOL);
        if condition == Val::Constant(0) {
            return;
        }

        // One byte in each line that it may touch. A line that comes twice is a hit the second time.
        let (line, alignment) = (1 << cache.line_shift, self.machine.model.align_for(access.bytes));
        let last_byte = (alignment < access.bytes.min(line)).then_some(access.bytes - 1);
        let (stall, ty) = (Stall::Memory, self.machine.model.offset());
        let counter = self.stall_counter(site.node, stall);
        for offset in (0..access.bytes).step_by(line as usize).chain(last_byte) {
            let address = (self.binary(Op::Add, ty, address, Val::Constant(offset.into())), ty);
            self.path.look_ups.push(LookUp { cache, space: access.space, address, condition, stall, counter });
        }
    }

    pub(super) fn look_up(&mut self, look_up: LookUp) {
        let LookUp { cache, space, address: (address, ty), condition, .. } = look_up;
        let address = self.recast(address, ty, Type::I64);
        let tag = self.binary(Op::Or, Type::I64, address, Val::Constant(cache.tag(space, 0).into()));
        let (set, offset) = self.set_of(cache, address);
        let newest = self.cursor.ins().load(types::I64, MemFlagsData::new().with_notrap(), set, offset);
        let differs = self.compare(Op::Ne, Type::I64, Val::of(newest), tag);
        let is_needed = self.binary(Op::And, Type::BOOL, differs, condition);

        let (is_needed, search, done) = (self.value(is_needed, Type::BOOL), self.new_block(), self.new_block());
        self.cursor.ins().brif(is_needed, search, &[], done, &[]);
        self.out_of_line(search, |this| {
            let tag = this.value(tag, Type::I64);
            let is_hit = this.move_to_front(cache.ways, (set, offset), tag);
            let cycles = this.select(Type::I64, is_hit, Val::Constant(0), Val::Constant(cache.miss.into()));
            let cycles = this.value(cycles, Type::I64);
            this.pay(look_up.stall, look_up.counter, cycles);
            this.cursor.ins().jump(done, &[]);
        });
        self.begin_block(done);
    }

    /// The host address of the set for a guest address, as a value and an offset.
    fn set_of(&mut self, cache: CacheShape, address: Val) -> (Value, i32) {
        let line = self.binary(Op::LShr, Type::I64, address, Val::Constant(cache.line_shift.into()));
        let number = match cache.sets {
            1 => Val::Constant(0),
            sets => self.binary(Op::And, Type::I64, line, Val::Constant((sets - 1).into())),
        };
        let distance = match TAG_BYTES as u128 * u128::from(cache.ways) {
            bytes if bytes.is_power_of_two() => {
                self.binary(Op::Shl, Type::I64, number, Val::Constant(bytes.ilog2().into()))
            }
            bytes => self.binary(Op::Mul, Type::I64, number, Val::Constant(bytes)),
        };
        let (base, first) = (self.base(), displacement(cache.offset / 8));
        if let Val::Constant(distance) = distance {
            return (base, first + distance as i32);
        }
        let distance = self.value(distance, Type::I64);
        (self.cursor.ins().iadd(base, distance), first)
    }

    /// Makes a line that is not the newest of its set the newest, and tells whether it was in the set.
    fn move_to_front(&mut self, ways: u32, (set, offset): (Value, i32), tag: Value) -> Val {
        let flags = MemFlagsData::new().with_notrap();
        if ways > MAX_UNROLLED_WAYS {
            let first = self.cursor.ins().iadd_imm_s(set, i64::from(offset));
            return self.move_to_front_by_loop(ways, first, tag);
        }

        // Each line grows older by one way, up to the way in which the wanted one was.
        let (mut displaced, mut is_hit) = (tag, Val::Constant(0));
        for way in 0..ways as i32 {
            let offset = offset + way * TAG_BYTES as i32;
            let old = self.cursor.ins().load(types::I64, flags, set, offset);
            let new = self.select(Type::I64, is_hit, Val::of(old), Val::of(displaced));
            let new = self.value(new, Type::I64);
            self.cursor.ins().store(flags, new, set, offset);
            if way > 0 {
                let is_here = self.compare(Op::Eq, Type::I64, Val::of(old), Val::of(tag));
                is_hit = self.binary(Op::Or, Type::BOOL, is_hit, is_here);
            }
            displaced = old;
        }
        is_hit
    }

    fn move_to_front_by_loop(&mut self, ways: u32, first: Value, tag: Value) -> Val {
        let flags = MemFlagsData::new().with_notrap();
        let end = self.cursor.ins().iadd_imm_s(first, i64::from(ways) * TAG_BYTES as i64);
        let (body, after) = (self.new_block(), self.new_block());
        let [way, displaced] = [(); 2].map(|()| self.cursor.func.dfg.append_block_param(body, types::I64));
        self.cursor.ins().jump(body, &[first.into(), tag.into()]);

        self.begin_block(body);
        let old = self.cursor.ins().load(types::I64, flags, way, 0);
        self.cursor.ins().store(flags, displaced, way, 0);
        let next = self.cursor.ins().iadd_imm_s(way, TAG_BYTES as i64);
        let is_hit = self.cursor.ins().icmp(IntCC::Equal, old, tag);
        let is_last = self.cursor.ins().icmp(IntCC::Equal, next, end);
        let is_over = self.cursor.ins().bor(is_hit, is_last);
        self.cursor.ins().brif(is_over, after, &[], body, &[next.into(), old.into()]);

        self.begin_block(after);
        Val::of(is_hit)
    }
}
