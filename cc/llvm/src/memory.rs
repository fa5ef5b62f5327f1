//! Loads, stores, addresses and the stack. An atomic access is an ordinary one, with interrupts held off.

use zsim_ir::{Function, Kind, MemoryAccess, Op, Type, Value};

use crate::arithmetic::binary_op;
use crate::attributes::Flags;
use crate::constant::Walk;
use crate::function::{Lowering, Operand, Parts};
use crate::reader::Result;
use crate::types::Ty;

const ORDERINGS: [&str; 7] = ["syncscope", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

impl Lowering<'_, '_> {
    fn pointer(&mut self) -> Result<Value> {
        self.operand().and_then(|operand| self.scalar(&operand, Type::is_pointer, "a pointer"))
    }

    pub fn skip_ordering(&mut self) -> Result<()> {
        while ORDERINGS.contains(&self.reader.peek().word()) {
            self.reader.next();
            self.reader.skip_arguments()?;
        }
        Ok(())
    }

    /// Reads what follows the operands of an access.
    fn access(&mut self, ty: Ty, flags: Flags) -> Result<MemoryAccess> {
        self.skip_ordering()?;
        let align =
            if self.reader.eat_after_comma("align") { self.reader.alignment()? } else { self.reader.types[ty].align };
        Ok(MemoryAccess { volatile: flags.volatile, ..MemoryAccess::aligned(align) })
    }

    /// The integer whose bits hold a vector in memory, if its lanes are not whole bytes.
    fn packed_bits(&mut self, ty: Ty) -> Result<Option<Ty>> {
        match self.reader.types.packed_width(ty) {
            Some(bits @ ..=zsim_isa::MAX_INT_BITS) => Ok(Some(self.reader.types.scalar(Type::int(bits)))),
            Some(_) => Err(self
                .reader
                .unsupported(self.opcode, "in memory, so long a vector of lanes that are not whole bytes")),
            None => Ok(None),
        }
    }

    /// Memory holds whole bytes.
    fn stored_type(&self, ty: Type) -> Type {
        if ty.lane_type().is_int() { Type::int(ty.lane_bits().next_multiple_of(8)).with_lanes(ty.lanes) } else { ty }
    }

    /// The elements of a structure or an array, with their offsets. Any other type has none.
    fn elements(&self, ty: Ty) -> Result<Vec<(Ty, u32)>> {
        self.reader.parts(self.opcode, ty)?;
        Ok(self.reader.types.elements(ty).collect())
    }

    pub fn read(&mut self, ty: Ty, address: Value, access: MemoryAccess) -> Result<Operand> {
        if let Some(integer) = self.packed_bits(ty)? {
            let bits = self.read(integer, address, access)?;
            return self.reinterpret(&bits, ty);
        }
        let mut parts = Parts::new();
        if self.reader.types.lanes(ty).is_none() {
            for (element, offset) in self.elements(ty)? {
                let address = self.build.offset(address, offset.into());
                parts.extend(self.read(element, address, access.displaced(offset))?.parts);
            }
            return Ok(Operand { ty, parts });
        }
        for (part, offset) in self.reader.parts(self.opcode, ty)? {
            let (stored, address) = (self.stored_type(part), self.build.offset(address, offset.into()));
            let value = self.build.load(stored, address, access.displaced(offset));
            parts.push(if stored == part { value } else { self.build.resize(value, part, false) });
        }
        Ok(Operand { ty, parts })
    }

    pub fn write(&mut self, operand: &Operand, address: Value, access: MemoryAccess) -> Result<()> {
        if let Some(integer) = self.packed_bits(operand.ty)? {
            let bits = self.reinterpret(operand, integer)?;
            return self.write(&bits, address, access);
        }
        if self.reader.types.lanes(operand.ty).is_none() {
            let mut rest = &operand.parts[..];
            for (ty, offset) in self.elements(operand.ty)? {
                let parts;
                (parts, rest) = rest.split_at(self.reader.parts(self.opcode, ty)?.len());
                let address = self.build.offset(address, offset.into());
                self.write(&Operand { ty, parts: parts.into() }, address, access.displaced(offset))?;
            }
            return Ok(());
        }
        for (&value, (part, offset)) in operand.parts.iter().zip(self.reader.parts(self.opcode, operand.ty)?) {
            let (stored, address) = (self.stored_type(part), self.build.offset(address, offset.into()));
            let value = if stored == part { value } else { self.build.resize(value, stored, false) };
            self.build.store(address, value, access.displaced(offset));
        }
        Ok(())
    }

    pub fn load(&mut self, flags: Flags) -> Result<Operand> {
        let ty = self.reader.ty()?;
        self.reader.expect(",")?;
        let (address, access) = (self.pointer()?, self.access(ty, flags)?);
        self.read(ty, address, access)
    }

    pub fn store(&mut self, flags: Flags) -> Result<()> {
        let operand = self.operand()?;
        self.reader.expect(",")?;
        let (address, access) = (self.pointer()?, self.access(operand.ty, flags)?);
        self.write(&operand, address, access)
    }

    pub fn alloca(&mut self) -> Result<Operand> {
        let ty = self.reader.ty()?;
        let (size, mut align, offset) =
            (self.reader.types[ty].size, self.reader.types[ty].align, self.build.model.offset());
        let mut count = self.build.int(offset, 1);
        while self.reader.eat_operand_comma() {
            if self.reader.eat("align") {
                align = align.max(self.reader.alignment()?);
            } else if self.reader.peek().is("addrspace") {
                return Err(self.reader.unsupported(self.reader.peek(), "a stack in another address space"));
            } else {
                count = self.operand().and_then(|count| self.scalar(&count, Type::is_int, "an integer"))?;
            }
        }
        let bytes = self.build.function.as_constant(count).and_then(|count| size.checked_mul(count.try_into().ok()?));
        let address = match bytes.filter(|_| self.build.block == Function::ENTRY) {
            Some(bytes) => self.build.slot(bytes, align),
            None => {
                let count = self.build.resize(count, offset, false);
                let size = self.scaled(count, size, false);
                self.build.push(Kind::Alloca { size, align }, Type::PTR)
            }
        };
        Ok(self.single(address))
    }

    fn scaled(&mut self, index: Value, stride: u32, no_signed_wrap: bool) -> Value {
        let (op, factor) = if stride.is_power_of_two() { (Op::Shl, stride.ilog2()) } else { (Op::Mul, stride) };
        let factor = self.build.int(self.build.model.offset(), factor.into());
        if stride == 1 { index } else { self.binary(op, index, factor, no_signed_wrap) }
    }

    pub fn element_address(&mut self, flags: Flags) -> Result<Operand> {
        let mut walk = Walk::new(self.reader.ty()?);
        let base = self.next_operand()?;
        let (pointer, _) = self.lanes_of(base.ty, Type::is_pointer, "a pointer")?;
        let (mut ty, mut operands, mut strides, mut fields) = (base.ty, vec![base], Vec::new(), 0i64);
        while self.reader.eat_operand_comma() {
            let (token, index) = (self.reader.peek(), self.operand()?);
            if self.lanes_of(index.ty, Type::is_int, "an integer")?.1 > 1 {
                ty = self.reader.types.with_lane(index.ty, pointer);
            }
            let (stride, field) =
                self.reader.step(token, &mut walk, self.build.function.as_constant(index.parts[0]))?;
            fields += i64::from(field);
            strides.push(stride);
            operands.push(index);
        }
        self.lane_by_lane(ty, &operands.iter().collect::<Vec<_>>(), |this, values, _| {
            let (mut address, mut constant) = (values[0], fields);
            for (&index, &stride) in values[1..].iter().zip(&strides).filter(|(_, stride)| **stride != 0) {
                if let Some(bits) = this.build.function.as_constant(index) {
                    let index = zsim_isa::signed(bits, this.build.function.ty(index).lane_bits()) as i64;
                    constant = constant.wrapping_add(index.wrapping_mul(stride.into()));
                } else {
                    let index = this.build.resize(index, this.build.model.offset(), true);
                    let bytes = this.scaled(index, stride, flags.no_signed_wrap);
                    address = this.build.push(Kind::PtrAdd(address, bytes), pointer);
                }
            }
            this.build.offset(address, constant)
        })
    }

    pub fn read_modify_write(&mut self, flags: Flags) -> Result<Operand> {
        let (token, address, operand) = (self.reader.next(), self.pointer()?, self.next_operand()?);
        let access = self.access(operand.ty, flags)?;
        let old = self.read(operand.ty, address, access)?;
        let new = match token.word() {
            "xchg" => operand,
            name => {
                let is_right = if name.starts_with('f') { Type::is_float } else { Type::is_int };
                let (left, right) = (self.scalar(&old, is_right, "a number of its kind")?, operand.parts[0]);
                let value = match (name, binary_op(name).or(Op::named(name))) {
                    ("nand", _) => {
                        let both = self.build.binary(Op::And, left, right);
                        self.build.unary(Op::Not, both)
                    }
                    ("min", _) => self.extreme(Op::SLt, left, right),
                    ("max", _) => self.extreme(Op::SGt, left, right),
                    ("umin", _) => self.extreme(Op::ULt, left, right),
                    ("umax", _) => self.extreme(Op::UGt, left, right),
                    (_, Some(op)) if op.arity() == 2 && !op.is_compare() => self.build.binary(op, left, right),
                    _ => return Err(self.reader.unsupported(token, format!("'atomicrmw {name}'"))),
                };
                self.single(value)
            }
        };
        self.write(&new, address, access).map(|()| old)
    }

    pub fn compare_exchange(&mut self, flags: Flags) -> Result<Operand> {
        let (address, expected, desired) = (self.pointer()?, self.next_operand()?, self.next_operand()?);
        self.check_type(self.opcode, desired.ty, expected.ty)?;
        let access = self.access(expected.ty, flags)?;
        let old = self.read(expected.ty, address, access)?;
        let is_equal = self.build.binary(
            Op::Eq,
            self.scalar(&old, |ty| !ty.is_float(), "an integer or pointer")?,
            expected.parts[0],
        );
        if self.build.function.ty(address) == Type::PTR {
            // A failed exchange must not write, so its store goes to a slot that nothing reads.
            let discarded = self.object_slot(desired.ty, access.align.into());
            let destination = self.build.select(is_equal, address, discarded);
            self.write(&desired, destination, access)?;
        } else if flags.volatile {
            return Err(self.reader.unsupported(self.opcode, "a volatile 'cmpxchg' in another address space"));
        } else {
            let new = self.build.select(is_equal, desired.parts[0], old.parts[0]);
            let new = self.single(new);
            self.write(&new, address, access)?;
        }
        let truth = self.reader.types.scalar(Type::BOOL);
        Ok(Operand { ty: self.reader.types.pair(old.ty, truth), parts: Parts::from_slice(&[old.parts[0], is_equal]) })
    }

    /// A pointer with its bits masked, which still points into the same object.
    pub fn masked(&mut self, pointer: Value, mask: Value) -> Value {
        let bits = self.build.bitcast(pointer, self.build.model.offset());
        let (mask, ty) = (self.build.resize(mask, self.build.model.offset(), true), self.build.function.ty(pointer));
        let kept = self.build.binary(Op::And, bits, mask);
        let change = self.build.binary(Op::Sub, kept, bits);
        self.build.push(Kind::PtrAdd(pointer, change), ty)
    }

    /// `va_arg`: undoes `Builder::pack_variadic`.
    pub fn variable_argument(&mut self) -> Result<Operand> {
        let (list, model) = (self.pointer()?, self.build.model);
        self.reader.expect(",")?;
        let (ty, list_access) = (self.reader.ty()?, MemoryAccess::aligned(model.align(Type::PTR)));
        let passing = self.reader.variable_argument_passing(ty);
        let (mut next, mut carriers) = (self.build.load(Type::PTR, list, list_access), Parts::new());
        for passed in self.carrier_types(ty, passing)? {
            let align = model.align(passed);
            if align > model.word_bytes() {
                let (beyond, mask) =
                    (self.build.offset(next, i64::from(align) - 1), self.build.int(model.offset(), -i128::from(align)));
                next = self.masked(beyond, mask);
            }
            carriers.push(self.build.load(passed, next, MemoryAccess::aligned(align)));
            next = self.build.offset(next, model.size(passed).next_multiple_of(model.word_bytes()).into());
        }
        self.build.store(list, next, list_access);
        self.unpack(&carriers, ty, passing)
    }
}
