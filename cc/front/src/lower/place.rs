//! Places in memory, and what is known of them: alignment, volatility and what they may alias.

use std::hash::{Hash, Hasher};

use zsim_ir::{AliasClass, Kind, Leaf, MemoryAccess, Scalar, Type, Value};
use zsim_isa::align_after;

use super::function::Emitter;
use crate::tree::{ExprId, ExprKind, ObjectId};
use crate::types::{BitField, Ty, TypeKind, Types};

/// What an expression comes to.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    None,
    Scalar(Value),
    /// An aggregate, or an lvalue.
    Memory(Place),
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub base: Value,
    pub offset: u32,
    pub ty: Ty,
    /// Of `base + offset`.
    pub align: u32,
    pub part: Part,
    pub aliasing: Aliasing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Whole,
    Bits(BitField),
    /// A lane of the vector of this type that lies at the address.
    Lane(Type, u16),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aliasing {
    ByType,
    /// A hash of the innermost structure and the offset in it.
    Member(u16),
    /// Reached through a union or a `may_alias` type.
    Anything,
}

impl Place {
    /// The object of this type that a pointer points to.
    pub fn at(base: Value, ty: Ty, types: &Types) -> Place {
        let aliasing = if types.may_alias(ty) { Aliasing::Anything } else { Aliasing::ByType };
        Place { base, offset: 0, ty, align: types.align(ty), part: Part::Whole, aliasing }
    }

    /// Some of its bytes, under any type.
    pub fn bytes_at(self, offset: u32, ty: Ty) -> Place {
        Place { aliasing: Aliasing::Anything, ..self.inner(offset, ty) }
    }

    pub fn inner(self, offset: u32, ty: Ty) -> Place {
        Place { offset: self.offset.wrapping_add(offset), ty, align: align_after(self.align, offset), ..self }
    }
}

impl Emitter<'_, '_> {
    /// Memory that lasts at least until the end of the full expression.
    pub fn temporary(&mut self, ty: Ty) -> Place {
        let slot = self.temporaries.take(&mut self.build, ty.unqualified(), self.types);
        Place::at(slot, ty.unqualified(), self.types)
    }

    pub fn object_place(&mut self, id: ObjectId) -> Place {
        let object = &self.unit.objects[id];
        let base = if !object.is_automatic() {
            let (symbol, pointer) = (self.lowering.symbol(id), Scalar::Ptr(object.ty.qualifiers.space));
            self.build.function.leaf(Leaf::Symbol(symbol, 0), Type::scalar(pointer))
        } else if self.types.is_variable_length(object.ty) {
            let holder = self.variable(id);
            self.load(Place::at(holder, Ty::VOID_POINTER, self.types))
        } else {
            self.variable(id)
        };
        Place { align: self.lowering.alignment(object), ..Place::at(base, object.ty, self.types) }
    }

    /// The place of an lvalue. Any other value is put in one.
    pub fn place(&mut self, id: ExprId) -> Place {
        let expr = &self.unit.exprs[id];
        match expr.kind {
            ExprKind::Object(object) => Place { ty: expr.ty, ..self.object_place(object) },
            ExprKind::Deref(pointer) => self.pointed_place(pointer, expr.ty),
            ExprKind::Member { base, offset, bits } => {
                let whole = self.place(base);
                let aliasing = self.member_aliasing(whole, offset, expr.ty);
                Place { part: bits.map_or(Part::Whole, Part::Bits), aliasing, ..whole.inner(offset, expr.ty) }
            }
            ExprKind::Lane(vector, lane) => {
                let whole = self.place(vector);
                let ty = self.types.value_type(whole.ty);
                // Going through the whole vector lets it live in a register.
                if ty.is_vector() && self.types.bytes(whole.ty) <= 32 && !expr.ty.is_volatile() {
                    return Place { part: Part::Lane(ty, lane), ..whole.bytes_at(0, expr.ty) };
                }
                whole.bytes_at(u32::from(lane) * self.types.bytes(expr.ty), expr.ty)
            }
            ExprKind::CompoundLiteral(object, ref initializer) => {
                self.mark_object(object, true);
                let place = self.object_place(object);
                self.initialize(place, initializer, false);
                place
            }
            _ => match self.evaluate(id) {
                Operand::Memory(place) => place,
                value => {
                    let place = self.temporary(expr.ty);
                    self.store(place, value);
                    place
                }
            },
        }
    }

    fn member_aliasing(&self, whole: Place, offset: u32, member: Ty) -> Aliasing {
        let Some(record) = self.types.record(whole.ty) else { return whole.aliasing };
        if whole.aliasing == Aliasing::Anything || record.is_union || self.types.may_alias(member) {
            return Aliasing::Anything;
        }
        // Made of spellings, so that it is the same in every unit.
        let first = record.layout.as_ref().and_then(|layout| layout.fields.first()?.name);
        let mut hasher = rustc_hash::FxHasher::default();
        (record.tag.or(first).map(|name| self.lowering.names.bytes(name)), offset).hash(&mut hasher);
        Aliasing::Member((hasher.finish() as u16).max(1))
    }

    /// `*pointer`. An element of an array keeps what is known of the array, which may be packed or in a union.
    fn pointed_place(&mut self, pointer: ExprId, ty: Ty) -> Place {
        let (mut start, mut offsets) = (pointer, smallvec::SmallVec::<[ExprId; 2]>::new());
        while let ExprKind::PointerAdd(inner, bytes) = self.unit.exprs[start].kind {
            offsets.push(bytes);
            start = inner;
        }
        let ExprKind::AddressOf(lvalue) = self.unit.exprs[start].kind else {
            let address = self.scalar(pointer);
            return Place::at(address, ty, self.types);
        };
        let whole = self.place(lvalue);
        let mut place = Place { base: self.address(whole), offset: 0, ty, part: Part::Whole, ..whole };
        // Stepping from a member that is no array reaches its neighbours.
        let leaves_member = !offsets.is_empty() && !self.types.is_array(whole.ty) && whole.aliasing != Aliasing::ByType;
        // An array of characters is often the storage of other objects.
        let is_bytes = self.types.size(ty) == Some(1) && self.types.is_array(whole.ty);
        if leaves_member || is_bytes || self.types.as_vector(whole.ty).is_some() || self.types.may_alias(ty) {
            place.aliasing = Aliasing::Anything;
        }
        if !offsets.is_empty() || whole.part != Part::Whole {
            place.align = align_after(place.align, self.types.size(ty).unwrap_or(self.types.align(ty)));
        }
        if self.is_marking() {
            place.base = self.marked_subscript(lvalue, place.base, &offsets);
            return place;
        }
        for &bytes in offsets.iter().rev() {
            let bytes = self.scalar(bytes);
            self.locate(self.unit.exprs[pointer].span);
            place.base = self.add_to_pointer(place.base, bytes);
        }
        place
    }

    pub fn add_to_pointer(&mut self, pointer: Value, bytes: Value) -> Value {
        match self.build.function.as_constant(bytes) {
            Some(bytes) => self.displace(pointer, bytes as u32),
            None => self.build.push(Kind::PtrAdd(pointer, bytes), self.build.function.ty(pointer)),
        }
    }

    /// `bytes` wraps at the pointer's width.
    fn displace(&mut self, pointer: Value, bytes: u32) -> Value {
        let wrapped = |bytes: u32| zsim_isa::signed(bytes.into(), self.types.model.pointer_bits) as i32;
        match self.build.function.as_leaf(pointer) {
            Some(Leaf::Symbol(symbol, offset)) if bytes != 0 => {
                let leaf = Leaf::Symbol(symbol, wrapped(bytes.wrapping_add(offset as u32)));
                self.build.function.leaf(leaf, self.build.function.ty(pointer))
            }
            _ => self.build.offset(pointer, wrapped(bytes).into()),
        }
    }

    pub fn address(&mut self, place: Place) -> Value {
        let lane = if let Part::Lane(_, lane) = place.part { u32::from(lane) * self.types.bytes(place.ty) } else { 0 };
        self.displace(place.base, place.offset.wrapping_add(lane))
    }

    /// An access to the place's first `size` bytes.
    fn access(&self, place: Place, size: u32) -> MemoryAccess {
        let mut access = MemoryAccess::aligned(place.align.min(self.types.model.align_for(size)));
        access.volatile = place.ty.is_volatile();
        if place.aliasing == Aliasing::Anything || !self.unit.strict_aliasing {
            return access;
        }
        // A character may be any object's byte, unless it is a member.
        access.class = match (self.types.kind(place.ty), place.aliasing) {
            (TypeKind::Int(_) | TypeKind::Enum(_), Aliasing::ByType) if size == 1 => AliasClass::Any,
            (TypeKind::Int(_) | TypeKind::Enum(_), _) => AliasClass::Int(size as u8),
            (TypeKind::Float(_), _) => [AliasClass::Double, AliasClass::Float][usize::from(size == 4)],
            (TypeKind::Pointer(_) | TypeKind::Nullptr, _) => AliasClass::Pointer,
            _ => AliasClass::Any,
        };
        if let (Aliasing::Member(member), true) = (place.aliasing, access.class != AliasClass::Any) {
            access.member = member;
        }
        access
    }

    /// Loads a value of an IR type from the start of a place.
    pub fn load_raw(&mut self, place: Place, ty: Type) -> Value {
        let (address, access) =
            (self.displace(place.base, place.offset), self.access(place, self.types.model.size(ty)));
        self.build.load(ty, address, access)
    }

    pub fn store_raw(&mut self, place: Place, value: Value) {
        let size = self.types.model.size(self.build.function.ty(value));
        let (address, access) = (self.displace(place.base, place.offset), self.access(place, size));
        self.build.store(address, value, access);
    }

    /// Loads a scalar or a vector.
    pub fn load(&mut self, place: Place) -> Value {
        match place.part {
            Part::Whole => {
                let stored = self.load_raw(place, self.types.memory_type(place.ty));
                if self.types.is_integer(place.ty) {
                    self.build.resize(stored, self.types.value_type(place.ty), false)
                } else {
                    stored
                }
            }
            Part::Bits(field) => self.load_bit_field(place, field),
            Part::Lane(ty, lane) => {
                let vector = self.load_raw(place, ty);
                self.extract(vector, lane)
            }
        }
    }

    /// Gives what the place then holds.
    pub fn store(&mut self, place: Place, operand: Operand) -> Operand {
        match (operand, place.part) {
            (Operand::None, _) => {}
            (Operand::Memory(source), _) => {
                self.copy(place, source, self.types.bytes(place.ty));
                return Operand::Memory(place);
            }
            (Operand::Scalar(value), Part::Whole) => {
                let stored = self.adapt(value, self.types.memory_type(place.ty), self.types.is_signed(place.ty));
                self.store_raw(place, stored);
            }
            (Operand::Scalar(value), Part::Bits(field)) => {
                return Operand::Scalar(self.store_bit_field(place, field, value));
            }
            (Operand::Scalar(value), Part::Lane(ty, lane)) => {
                let vector = self.load_raw(place, ty);
                let vector = self.build.insert(vector, value, lane.into());
                self.store_raw(place, vector);
            }
        }
        operand
    }

    pub fn copy(&mut self, to: Place, from: Place, size: u32) {
        if size > 0 {
            let access = MemoryAccess {
                volatile: self.types.holds_volatile(to.ty) || self.types.holds_volatile(from.ty),
                ..MemoryAccess::aligned(to.align.min(from.align))
            };
            let (to, from, size) =
                (self.address(to), self.address(from), self.build.int(self.types.model.offset(), size.into()));
            self.build.push(Kind::Copy { to, from, size, may_overlap: false, access }, Type::VOID);
        }
    }

    pub fn extract(&mut self, vector: Value, lane: u16) -> Value {
        if self.build.function.ty(vector).is_vector() { self.build.extract(vector, lane.into()) } else { vector }
    }
}
