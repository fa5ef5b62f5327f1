//! How structures and arrays cross a call, which is as our C front end passes a structure of the same size.
//!
//! LLVM writes one in three ways: as a value, as a `byval` pointer to an argument, or as an `sret` pointer to a
//! result. All three come to the same IR here. docs/calling-convention.md has the rules.

use zsim_ir::{Kind, MemoryAccess, Type, Value};
use zsim_isa::Convention;

use crate::function::{Lowering, Operand, Parts};
use crate::reader::{Reader, Result};
use crate::types::{Shape, Ty};

#[derive(Clone, Copy, PartialEq)]
pub enum LlvmPassing {
    /// A scalar or a vector, as its parts.
    Direct,
    /// An aggregate's bytes as this many integers.
    Pieces(Type, u32),
    /// A pointer to a copy or, for a result, to where it goes.
    Indirect,
}

impl LlvmPassing {
    fn of_aggregate(pieces: Option<(Type, u32)>) -> LlvmPassing {
        pieces.map_or(LlvmPassing::Indirect, |(ty, count)| LlvmPassing::Pieces(ty, count))
    }
}

/// What a pointer parameter stands for.
#[derive(Clone, Copy)]
pub enum Pointee {
    /// `byval`: the callee gets its own copy of an object of this type.
    Argument(Ty),
    /// `sret`
    Result(Ty),
}

/// A truth value crosses a call as C's `_Bool`.
fn passed_type(part: Type) -> Type {
    if part.lane_type() == Type::BOOL { Type::I8.with_lanes(part.lanes) } else { part }
}

impl Reader<'_> {
    /// For an object in memory, whatever its type.
    pub fn object_passing(&self, ty: Ty) -> LlvmPassing {
        let layout = &self.types[ty];
        LlvmPassing::of_aggregate(Convention::aggregate_pieces(self.module.model, layout.size, layout.align))
    }

    pub fn argument_passing(&self, ty: Ty) -> LlvmPassing {
        match self.types[ty].shape {
            Shape::Array(..) | Shape::Struct { .. } => self.object_passing(ty),
            _ => LlvmPassing::Direct,
        }
    }

    pub fn variable_argument_passing(&self, ty: Ty) -> LlvmPassing {
        match self.argument_passing(ty) {
            LlvmPassing::Indirect => {
                LlvmPassing::of_aggregate(Convention::variadic_aggregate_pieces(self.module.model, self.types[ty].size))
            }
            passing => passing,
        }
    }

    /// A vector that our IR lacks comes back as an array would.
    pub fn result_passing(&self, ty: Ty) -> LlvmPassing {
        match self.types[ty].shape {
            Shape::Vector(..) if self.types.single(ty).is_none() => self.object_passing(ty),
            _ => self.argument_passing(ty),
        }
    }
}

impl Lowering<'_, '_> {
    /// Converts between a part's own type and the one in which it is passed.
    pub fn as_type(&mut self, value: Value, ty: Type) -> Value {
        let is_integer = [self.build.function.ty(value), ty].iter().all(|ty| ty.lane_type().is_int());
        if is_integer { self.build.resize(value, ty, false) } else { self.build.bitcast(value, ty) }
    }

    /// The types of the values that carry something.
    pub fn carrier_types(&self, ty: Ty, passing: LlvmPassing) -> Result<Vec<Type>> {
        Ok(match passing {
            LlvmPassing::Direct => {
                self.reader.parts(self.opcode, ty)?.iter().map(|&(part, _)| passed_type(part)).collect()
            }
            LlvmPassing::Pieces(piece, count) => vec![piece; count as usize],
            LlvmPassing::Indirect => vec![Type::PTR],
        })
    }

    /// The values that carry an operand.
    pub fn pack(&mut self, operand: &Operand, passing: LlvmPassing) -> Result<Parts> {
        let types = self.carrier_types(operand.ty, passing)?;
        if self.parts_are_carriers(operand.ty, passing)? {
            return Ok(operand.parts.iter().zip(types).map(|(&part, ty)| self.as_type(part, ty)).collect());
        }
        let object = self.object_slot(operand.ty, 1);
        self.write(operand, object, self.object_access(operand.ty))?;
        Ok(self.load_carriers(object, passing))
    }

    /// The reverse of `pack`.
    pub fn unpack(&mut self, carriers: &[Value], ty: Ty, passing: LlvmPassing) -> Result<Operand> {
        if self.parts_are_carriers(ty, passing)? {
            let part_types = self.reader.parts(self.opcode, ty)?;
            let parts = carriers.iter().zip(part_types).map(|(&value, (part, _))| self.as_type(value, part));
            return Ok(Operand { ty, parts: parts.collect() });
        }
        let object = self.store_carriers(carriers, ty, passing, 1);
        self.read(ty, object, self.object_access(ty))
    }

    /// Whether each part is one carrier, so that there is no need to go through memory.
    fn parts_are_carriers(&self, ty: Ty, passing: LlvmPassing) -> Result<bool> {
        let (parts, model) = (self.reader.parts(self.opcode, ty)?, self.build.model);
        let LlvmPassing::Pieces(piece, count) = passing else { return Ok(passing == LlvmPassing::Direct) };
        let is_piece = |(&(part, offset), index): (&(Type, u32), u32)| {
            !part.is_vector() && model.bits(part) == piece.bits() && offset == index * model.size(piece)
        };
        Ok(parts.len() == count as usize && parts.iter().zip(0..).all(is_piece))
    }

    pub fn object_access(&self, ty: Ty) -> MemoryAccess {
        MemoryAccess::aligned(self.reader.types[ty].align)
    }

    /// Room for an object, in whole aligned words so that it can be read as pieces.
    pub fn object_slot(&mut self, ty: Ty, least_align: u32) -> Value {
        let (layout, word) = (&self.reader.types[ty], self.build.model.word_bytes());
        self.build.slot(layout.size.next_multiple_of(word), layout.align.max(least_align).max(word))
    }

    /// The values that carry the object in an `object_slot`.
    pub fn load_carriers(&mut self, object: Value, passing: LlvmPassing) -> Parts {
        let LlvmPassing::Pieces(piece, count) = passing else { return Parts::from_slice(&[object]) };
        let size = self.build.model.size(piece);
        let mut pieces = Parts::new();
        for index in 0..count {
            let address = self.build.offset(object, (index * size).into());
            pieces.push(self.build.load(piece, address, MemoryAccess::aligned(size)));
        }
        pieces
    }

    /// The address of the object that these values carry.
    pub fn store_carriers(&mut self, carriers: &[Value], ty: Ty, passing: LlvmPassing, least_align: u32) -> Value {
        let LlvmPassing::Pieces(piece, _) = passing else { return carriers[0] };
        let (object, size) = (self.object_slot(ty, least_align), self.build.model.size(piece));
        for (&value, index) in carriers.iter().zip(0..) {
            let address = self.build.offset(object, (index * size).into());
            self.build.store(address, value, MemoryAccess::aligned(size));
        }
        object
    }

    /// `align` is what both addresses are known to have.
    pub fn copy_object(&mut self, to: Value, from: Value, ty: Ty, align: u32) {
        let size = self.build.int(self.build.model.offset(), self.reader.types[ty].size.into());
        let access = MemoryAccess::aligned(align);
        self.build.push(Kind::Copy { to, from, size, may_overlap: false, access }, Type::VOID);
    }
}
