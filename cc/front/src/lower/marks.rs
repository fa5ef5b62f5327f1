//! Marks the bounds of members and rows, and the lifetimes of variables, for the IR interpreter.
//!
//! Without `Options::marks`, nothing here adds an instruction.

use zsim_ir::marks::{Lifetime, Mark, Marks, Part, PartKind, Widening};
use zsim_ir::{Kind, Leaf, Op, Type, Value};

use super::function::Emitter;
use crate::Standard;
use crate::tree::{ExprId, ExprKind, ObjectId};
use crate::types::{Length, Ty, TypeKind};

impl Emitter<'_, '_> {
    pub fn is_marking(&self) -> bool {
        self.build.function.marks.is_some()
    }

    fn marks(&mut self) -> Option<&mut Marks> {
        self.build.function.marks.as_deref_mut()
    }

    fn marked_sum(&mut self, pointer: Value, bytes: Value, mark: Mark) -> Value {
        let sum = self.build.push(Kind::PtrAdd(pointer, bytes), self.build.function.ty(pointer));
        if let Some(marks) = self.marks() {
            marks.instructions.insert(sum, mark);
        }
        sum
    }

    fn marked_pointer(&mut self, pointer: Value, mark: Mark) -> Value {
        let zero = self.build.int(self.types.model.offset(), 0);
        self.marked_sum(pointer, zero, mark)
    }

    fn mark(&mut self, mark: Mark) {
        if self.is_marking() {
            let null = self.build.function.constant(Type::PTR, 0);
            self.marked_pointer(null, mark);
        }
    }

    /// Lowers a compound statement, whose variables and compound literals end with it.
    pub fn within_lifetime(&mut self, lower: impl FnOnce(&mut Self)) {
        let outer = self.lifetime;
        let Some(marks) = self.marks() else { return lower(self) };
        let inner: Lifetime = marks.lifetimes.push(outer);
        self.lifetime = Some(inner);
        self.mark(Mark::Enter(inner));
        lower(self);
        self.mark(Mark::Leave(inner));
        self.lifetime = outer;
    }

    /// Since C99, a selection or a loop is a block, and so is each statement that it controls (C17 6.8.4p3, 6.8.5p5).
    pub fn within_implicit_block(&mut self, lower: impl FnOnce(&mut Self)) {
        if self.lowering.options.standard == Standard::C89 { lower(self) } else { self.within_lifetime(lower) }
    }

    /// Marks a place that a jump or a `longjmp` can reach from another block.
    pub fn mark_arrival(&mut self) {
        self.mark(Mark::Arrive(self.lifetime));
    }

    /// Ties an automatic object to the block that is being lowered.
    pub fn mark_object(&mut self, id: ObjectId, is_initialised: bool) {
        if !self.is_marking() {
            return;
        }
        let address = self.variable(id);
        let Some(Leaf::Slot(slot)) = self.build.function.as_leaf(address) else { return };
        if self.types.is_variable_length(self.unit.objects[id].ty) {
            // The slot holds only the array's address. The array itself is the latest `alloca`.
            let function = &*self.build.function;
            let mut latest = function.values.iter().rev();
            let array = latest.find(|(_, inst)| matches!(inst.kind, Kind::Alloca { .. })).map(|(value, _)| value);
            if let (Some(array), Some(variable), Some(marks)) = (array, function.slots[slot].variable, self.marks()) {
                marks.arrays.insert(array, variable);
            }
            return;
        }
        if let (Some(lifetime), Some(marks)) = (self.lifetime, self.marks()) {
            marks.slots.insert(slot, lifetime);
        }
        // Only a loop or a label can bring control to a declaration twice (C17 6.2.4p6).
        if !is_initialised && (self.lifetime.is_some() || !self.labels.is_empty()) {
            self.mark(Mark::Forget(slot));
        }
    }

    /// The address of the lvalue `operand`, as a pointer of type `ty` that knows which part it was made for.
    pub fn marked_address(&mut self, operand: ExprId, ty: Ty) -> Value {
        let expr = &self.unit.exprs[operand];
        let address = match expr.kind {
            // `&a[i]` is `a + i`, which has the bounds of `a`.
            ExprKind::Deref(pointer) if !self.starts_matrix(operand) => self.scalar(pointer),
            _ => {
                let place = self.place(operand);
                self.address(place)
            }
        };
        // `&a`, unlike `a`, is mostly on its way to being a pointer to the structure that starts with it.
        let is_whole_array = self.types.is_array(expr.ty) && !self.decays(expr.ty, ty);
        match if is_whole_array { None } else { self.part(operand) } {
            Some(part) => self.marked_pointer(address, Mark::Narrow(part)),
            None => address,
        }
    }

    fn decays(&self, array: Ty, pointer: Ty) -> bool {
        let dimensions = |ty: Ty| std::iter::successors(Some(ty), |&ty| Some(self.types.as_array(ty)?.0)).count();
        self.types.pointee(pointer).is_some_and(|target| dimensions(target) < dimensions(array))
    }

    /// Whether this is `m[0][0]`, whose address is the usual way to walk all of `m` as one row.
    fn starts_matrix(&self, element: ExprId) -> bool {
        let is_row = |row: ExprId| self.types.is_array(self.unit.exprs[row].ty) && self.first_element_of(row).is_some();
        !self.types.is_array(self.unit.exprs[element].ty) && self.first_element_of(element).is_some_and(is_row)
    }

    /// The pointer's target or the array `a`, if this is `a[0]` or `*a`.
    fn first_element_of(&self, element: ExprId) -> Option<ExprId> {
        let exprs = &self.unit.exprs;
        let ExprKind::Deref(mut pointer) = exprs[element].kind else { return None };
        if let ExprKind::PointerAdd(start, bytes) = exprs[pointer].kind {
            if !self.is_zero_offset(bytes) {
                return None;
            }
            pointer = start;
        }
        Some(if let ExprKind::AddressOf(array) = exprs[pointer].kind { array } else { pointer })
    }

    fn is_zero_offset(&self, bytes: ExprId) -> bool {
        match self.unit.exprs[bytes].kind {
            // The stride of a variable-length row is no constant, so the product is not folded.
            ExprKind::Binary(Op::Mul, index, ..) => self.unit.constant(index) == Some(0),
            _ => self.unit.constant(bytes) == Some(0),
        }
    }

    /// `start`, which is the address of the lvalue `whole`, plus all the offsets.
    pub fn marked_subscript(&mut self, whole: ExprId, start: Value, offsets: &[ExprId]) -> Value {
        let mut sum = None;
        for &bytes in offsets.iter().rev() {
            let bytes = self.scalar(bytes);
            sum = Some(match sum {
                Some(earlier) => self.build.binary(Op::Add, earlier, bytes),
                None => bytes,
            });
        }
        let Some(sum) = sum else { return start };
        match self.part(whole) {
            Some(part) => self.marked_sum(start, sum, Mark::Subscript(part)),
            None => self.add_to_pointer(start, sum),
        }
    }

    /// The bounds that an lvalue sets to pointers into it, if they are tighter than those of its whole object.
    fn part(&mut self, lvalue: ExprId) -> Option<Part> {
        let expr = &self.unit.exprs[lvalue];
        let (kind, name) = match expr.kind {
            ExprKind::Deref(_) if self.types.is_array(expr.ty) => (PartKind::Row, "".into()),
            ExprKind::Member { base, offset, bits: None } => {
                let fields = &self.types.layout(self.unit.exprs[base].ty)?.fields;
                // Empty members share their offset with the one that follows.
                let position = fields.partition_point(|field| field.offset <= offset).checked_sub(1)?;
                let kind = self.member_kind(base, expr.ty, position + 1 == fields.len())?;
                (kind, self.lowering.names.text(fields[position].name?).into())
            }
            _ => return None,
        };
        Some(Part { kind, bytes: self.size_at_run_time(expr.ty)?, name })
    }

    /// How a member of type `ty` of the lvalue `record` is bounded.
    fn member_kind(&self, record: ExprId, ty: Ty, is_last: bool) -> Option<PartKind> {
        if self.types.is_union(self.unit.exprs[record].ty) {
            return None;
        }
        match self.types.as_array(ty) {
            // A pointer to a character may walk over the whole object.
            None => (self.types.is_scalar(ty) && self.types.bytes(ty) > 1).then_some(PartKind::ScalarMember),
            Some((_, Length::Fixed(0))) => None,
            Some((_, Length::Fixed(1))) if is_last => None,
            Some((_, Length::Fixed(_))) if is_last => self.trailing_kind(record),
            Some((_, Length::Fixed(_))) => Some(PartKind::ArrayMember),
            Some(_) => None,
        }
    }

    /// How the array that ends the lvalue `record` is bounded: there may be room for more elements after it.
    fn trailing_kind(&self, record: ExprId) -> Option<PartKind> {
        let ExprKind::Member { base, offset, .. } = self.unit.exprs[record].kind else {
            return Some(PartKind::TrailingArray);
        };
        let outer = self.unit.exprs[base].ty;
        if self.types.is_union(outer) {
            return None;
        }
        let is_last = self.types.layout(outer)?.fields.last()?.offset == offset;
        if is_last { self.trailing_kind(base) } else { Some(PartKind::ArrayMember) }
    }

    /// `None` if the type is incomplete or empty.
    fn size_at_run_time(&mut self, ty: Ty) -> Option<Value> {
        let offset = self.types.model.offset();
        if let Some(size) = self.types.size(ty) {
            return (size > 0).then(|| self.build.int(offset, size.into()));
        }
        let (element, length) = self.types.as_array(ty)?;
        let each = self.size_at_run_time(element)?;
        let count = match length {
            Length::Fixed(count) => self.build.int(offset, count.into()),
            Length::Variable(bound) => {
                let place = self.object_place(bound);
                self.load(place)
            }
            Length::Unknown => return None,
        };
        Some(self.build.binary(Op::Mul, count, each))
    }

    /// Converts the pointer `operand` to the pointer type `ty`.
    pub fn marked_cast(&mut self, operand: ExprId, ty: Ty) -> Value {
        let pointer = self.scalar(operand);
        let types = self.types;
        let (Some(from), Some(to)) = (types.pointee(self.unit.exprs[operand].ty), types.pointee(ty)) else {
            return pointer;
        };
        let is_byte = |ty: Ty| types.is_integer(ty) && types.bytes(ty) == 1;
        let widening = match types.kind(to) {
            _ if types.compatible_unqualified(from, to) => return pointer,
            TypeKind::Record(_) | TypeKind::Array(..) => Widening::Always,
            // The conversion to `void *` has widened it already.
            _ if types.is_void(from) => return pointer,
            _ if is_byte(to) && !is_byte(from) => Widening::Always,
            _ => Widening::UnlessArrayMember,
        };
        self.marked_pointer(pointer, Mark::Widen(widening))
    }
}
