//! Appends instructions to a function.

use smallvec::SmallVec;
use zsim_isa::{DataModel, Op, Type};

use crate::debug::Loc;
use crate::{
    Block, Call, Callee, Function, Hint, Kind, Leaf, MemoryAccess, Series, SlotData, SlotLifetime, Terminator, Value,
};

pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub model: DataModel,
    /// Where new instructions go.
    pub block: Block,
    /// The place that new instructions get.
    pub loc: Loc,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, model: DataModel) -> Builder<'f> {
        Builder { function, model, block: Function::ENTRY, loc: Loc::UNKNOWN }
    }

    pub fn push(&mut self, kind: Kind, ty: Type) -> Value {
        let value = self.function.add_inst(kind, ty, self.loc);
        self.function.blocks[self.block].body.push(value);
        value
    }

    /// `value` is cut to the type's width.
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        self.function.constant(ty, value as u128 & zsim_isa::mask(self.model.bits(ty)))
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.push(Kind::op(op, args), ty)
    }

    pub fn unary(&mut self, op: Op, operand: Value) -> Value {
        self.op(op, self.function.ty(operand), &[operand])
    }

    /// Arithmetic or a comparison.
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.function.ty(left);
        self.op(op, if op.is_compare() { Type::BOOL.with_lanes(ty.lanes) } else { ty }, &[left, right])
    }

    pub fn with_constant(&mut self, op: Op, value: Value, constant: i128) -> Value {
        let constant = self.int(self.function.ty(value), constant);
        self.binary(op, value, constant)
    }

    pub fn shifted(&mut self, op: Op, value: Value, count: u32) -> Value {
        if count == 0 { value } else { self.with_constant(op, value, count.into()) }
    }

    pub fn bitcast(&mut self, value: Value, to: Type) -> Value {
        if self.function.ty(value) == to { value } else { self.op(Op::Bitcast, to, &[value]) }
    }

    pub fn extract(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.int(self.model.word(), lane.into());
        self.op(Op::Extract, self.function.ty(vector).lane_type(), &[vector, lane])
    }

    pub fn insert(&mut self, vector: Value, value: Value, lane: u32) -> Value {
        let lane = self.int(self.model.word(), lane.into());
        self.op(Op::Insert, self.function.ty(vector), &[vector, value, lane])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(Op::Select, self.function.ty(then), &[condition, then, otherwise])
    }

    /// An integer at another width.
    pub fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        match self.function.ty(value).lane_bits().cmp(&to.lane_bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.op(Op::Trunc, to, &[value]),
            std::cmp::Ordering::Less => self.op(if signed { Op::SExt } else { Op::ZExt }, to, &[value]),
        }
    }

    /// Between scalar pointers and integers of any widths.
    pub fn convert(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let from = self.function.ty(value);
        if from == to {
            return value;
        }
        let integer = self.bitcast(value, self.model.erase_pointers(from));
        let resized = self.resize(integer, self.model.erase_pointers(to), signed);
        self.bitcast(resized, to)
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let offset = self.int(self.model.offset(), bytes.into());
        self.push(Kind::PtrAdd(pointer, offset), self.function.ty(pointer))
    }

    pub fn load(&mut self, ty: Type, address: Value, access: MemoryAccess) -> Value {
        self.push(Kind::Load { address, access }, ty)
    }

    pub fn store(&mut self, address: Value, value: Value, access: MemoryAccess) {
        self.push(Kind::Store { address, value, access }, Type::VOID);
    }

    /// The address of a new stack slot.
    pub fn slot(&mut self, size: u32, align: u32) -> Value {
        let slot = self.function.slots.push(SlotData::new(size, align));
        self.function.leaf(Leaf::Slot(slot), Type::PTR)
    }

    /// A call, and its results.
    pub fn call(&mut self, callee: Callee, args: &[Value], results: &[Type]) -> SmallVec<[Value; 2]> {
        let kind = Kind::Call(Box::new(Call { callee, args: args.into(), results: results.into() }));
        if let [ty] = results {
            return [self.push(kind, *ty)].into_iter().collect();
        }
        let call = self.push(kind, Type::VOID);
        results.iter().enumerate().map(|(index, &ty)| self.push(Kind::Result(call, index as u8), ty)).collect()
    }

    /// Stores the variable arguments of a call in consecutive stack slots, and gives their address.
    ///
    /// The callee takes that address as a last parameter, and it is the value of its `va_list`. Each
    /// argument is aligned as its type is, and takes a whole number of words.
    pub fn pack_variadic(&mut self, args: &[Value]) -> Value {
        if args.is_empty() {
            return self.function.constant(Type::PTR, 0);
        }
        let word = self.model.word_bytes();
        let (mut size, mut align) = (0u32, word);
        let mut offsets = SmallVec::<[u32; 8]>::new();
        for &arg in args {
            let ty = self.function.ty(arg);
            align = align.max(self.model.align(ty));
            size = size.next_multiple_of(self.model.align(ty));
            offsets.push(size);
            size += self.model.size(ty).next_multiple_of(word);
        }
        let number = self.function.slots.len() as u32;
        let lifetime = Some(SlotLifetime { series: Series::VariadicCalls, first: number, last: number });
        let slot = self.function.slots.push(SlotData { lifetime, ..SlotData::new(size, align) });
        let area = self.function.leaf(Leaf::Slot(slot), Type::PTR);
        for (&arg, offset) in args.iter().zip(offsets) {
            let address = self.offset(area, offset.into());
            self.store(address, arg, MemoryAccess::aligned(self.model.align(self.function.ty(arg))));
        }
        area
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        block.terminator = terminator;
        block.loc = self.loc;
    }

    pub fn jump(&mut self, target: Block) {
        self.terminate(Terminator::Jump(target));
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch { condition, targets: [then, otherwise], hint: Hint::None });
    }
}
