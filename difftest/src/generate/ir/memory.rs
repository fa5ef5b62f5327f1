//! Makes accesses that stay within their arrays, and stores results where they will be compared.

use zsim_ir::{Kind, Leaf, MemoryAccess, Op, Type, Value};

use super::{ARRAY_BYTES, Generator, OUT_BYTES};

/// A pointer in the pool is at most this far into its array, and at a multiple of `POINTER_GRAIN`.
const POINTER_REACH: u32 = ARRAY_BYTES / 2;
const POINTER_GRAIN: u32 = 16;

/// The type at which a value goes through memory: whole bytes.
fn stored(ty: Type) -> Type {
    if ty.lane_type().is_int() { Type::int(ty.lane_bits().next_multiple_of(8)).with_lanes(ty.lanes) } else { ty }
}

impl Generator<'_, '_> {
    /// Sometimes gives the function an array on the stack, and space that pushes its spills far away.
    pub fn frame(&mut self) {
        if self.dice().percent(65) {
            return;
        }
        let padding = self.dice().pick(&[0, 0, 0, 400, 2000]).min(self.program.machine.stack_bytes / 16);
        let (slot, from) = (self.build.slot(ARRAY_BYTES + padding, POINTER_GRAIN), self.array(0));
        let size = self.build.int(self.build.model.offset(), ARRAY_BYTES.into());
        let access = MemoryAccess::aligned(POINTER_GRAIN);
        self.build.push(Kind::Copy { to: slot, from, size, may_overlap: false, access }, Type::VOID);
        self.pool.push(slot);
    }

    fn array(&mut self, index: usize) -> Value {
        let (symbol, ty) = self.program.arrays[index];
        self.build.function.leaf(Leaf::Symbol(symbol, 0), ty)
    }

    /// `base` plus a multiple of `grain` that is at most `most`.
    fn displaced(&mut self, base: Value, most: u32, grain: u32) -> Value {
        let word = self.build.model.word();
        let has_words = self.pool.iter().any(|&value| self.build.function.ty(value) == word);
        if !has_words || most < grain || self.dice().percent(75) {
            let offset = self.dice().between(0..=most / grain) * grain;
            return self.build.offset(base, offset.into());
        }
        let index = self.any_in_pool(word);
        let index = self.build.resize(index, self.build.model.offset(), false);
        let mask = self.build.int(self.build.model.offset(), (((1 << (most + 1).ilog2()) - 1) & !(grain - 1)).into());
        let offset = self.build.binary(Op::And, index, mask);
        self.build.push(Kind::PtrAdd(base, offset), self.build.function.ty(base))
    }

    fn any_in_pool(&mut self, ty: Type) -> Value {
        let candidates = self.pool.iter().copied().filter(|&value| self.build.function.ty(value) == ty);
        self.program.dice.pick_any(candidates).expect("the caller has seen one")
    }

    pub fn pointer(&mut self) -> Value {
        let array = self.array(0);
        self.displaced(array, POINTER_REACH, POINTER_GRAIN)
    }

    /// Where `size` bytes can be accessed.
    fn address(&mut self, size: u32) -> (Value, MemoryAccess) {
        let has_pointers = self.pool.iter().any(|&value| self.build.function.ty(value) == Type::PTR);
        let (base, room) = match self.dice().between(0..=3) as usize {
            2.. if has_pointers && size <= ARRAY_BYTES - POINTER_REACH => {
                (self.any_in_pool(Type::PTR), ARRAY_BYTES - POINTER_REACH)
            }
            index => (self.array(index % 2), ARRAY_BYTES),
        };
        let align = if self.dice().percent(8) {
            self.dice().pick(&[1, 2])
        } else {
            size.next_power_of_two().min(POINTER_GRAIN)
        };
        let access = MemoryAccess { volatile: self.dice().percent(4), ..MemoryAccess::aligned(align) };
        (self.displaced(base, room - size, align), access)
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let (address, access) = self.address(self.build.model.size(stored(ty)));
        let value = self.build.load(stored(ty), address, access);
        if stored(ty) == ty { value } else { self.build.resize(value, ty, false) }
    }

    fn widened(&mut self, value: Value) -> (Value, u32) {
        let (ty, signed) = (self.build.function.ty(value), self.dice().percent(50));
        let value = if stored(ty) == ty { value } else { self.build.resize(value, stored(ty), signed) };
        (value, self.build.model.size(stored(ty)))
    }

    pub fn store(&mut self, ty: Type) {
        let value = self.operand(ty);
        let (value, size) = self.widened(value);
        let (address, access) = self.address(size);
        self.build.store(address, value, access);
    }

    pub fn copy_or_fill(&mut self) {
        let unit = self.dice().pick(&[1, 1, 2, 4, 4]);
        let bytes = unit * self.dice().between(1..=if unit == 1 { 40 } else { 5 });
        let size = self.build.int(self.build.model.offset(), bytes.into());
        let (to, from, align) = if self.dice().percent(40) {
            let distance = unit * self.dice().between(1..=3);
            let (low, access) = self.address(bytes + distance);
            let (high, align) = (self.build.offset(low, distance.into()), unit.min(access.align.into()));
            if self.dice().percent(50) { (low, high, align) } else { (high, low, align) }
        } else {
            let ((to, first), (from, second)) = (self.address(bytes), self.address(bytes));
            (to, from, first.align.min(second.align).into())
        };
        let access = MemoryAccess::aligned(align);
        let kind = match self.dice().percent(60) {
            true => Kind::Copy { to, from, size, may_overlap: true, access },
            false => Kind::Fill { to, byte: self.operand(Type::I8), size, access },
        };
        self.build.push(kind, Type::VOID);
    }

    /// Stores each value of the pool from `first` on that nothing uses, and takes them all out.
    pub fn observe_unused(&mut self, first: usize) {
        for value in self.pool.split_off(first) {
            if self.used.contains(&value) || self.build.function.ty(value).is_pointer() {
                continue;
            }
            let (value, size) = self.widened(value);
            let align = size.next_power_of_two().min(POINTER_GRAIN);
            let offset =
                Some(self.program.out_used.next_multiple_of(align)).filter(|at| at + size <= OUT_BYTES).unwrap_or(0);
            self.program.out_used = offset + size;
            let address = self.build.function.leaf(Leaf::Symbol(self.program.out, offset as i32), Type::PTR);
            self.build.store(address, value, MemoryAccess::aligned(align));
        }
    }
}
