//! Evaluates expressions, for their values or only for their effects.

use smallvec::SmallVec;
use zsim_ir::{Kind, Leaf, Op, Type, Value, Wrap};

use super::function::Emitter;
use super::place::{Operand, Place};
use crate::tree::{ExprId, ExprKind};

impl Emitter<'_, '_> {
    /// The nodes of a left-associative chain, from the first that is applied to the last.
    pub fn chain(&self, last: ExprId) -> impl Iterator<Item = ExprId> + use<> {
        let exprs = &self.unit.exprs;
        let nodes = std::iter::successors(Some(last), |&id| exprs[id].kind.chained(|left| &exprs[left].kind));
        nodes.collect::<SmallVec<[ExprId; 8]>>().into_iter().rev()
    }

    pub fn scalar(&mut self, id: ExprId) -> Value {
        match self.evaluate(id) {
            Operand::Scalar(value) => value,
            other => unreachable!("the checker gave a scalar's role to {other:?}"),
        }
    }

    pub fn effect(&mut self, id: ExprId) {
        let expr = &self.unit.exprs[id];
        match expr.kind {
            _ if !expr.has_effects => {}
            ExprKind::Retype(inner) | ExprKind::Unary(_, inner, _) => self.effect(inner),
            ExprKind::Logical { .. } => {
                let join = self.build.function.add_block();
                self.branch(id, join, join);
                self.build.block = join;
            }
            ExprKind::Conditional(truth, then, otherwise) => _ = self.conditional(truth, [then, otherwise], None),
            ExprKind::Comma(..) => {
                let last = self.comma(id);
                self.effect(last);
            }
            ExprKind::Load(_) if self.types.record(expr.ty).is_some() => {
                // Evaluating a record only finds its place. A volatile one must be read, even to be thrown away.
                let record = self.evaluate(id);
                if matches!(record, Operand::Memory(place) if self.types.holds_volatile(place.ty)) {
                    self.detached(record);
                }
            }
            ExprKind::Let(value, body) => {
                self.share(value);
                self.effect(body);
            }
            _ => _ = self.evaluate(id),
        }
    }

    /// Evaluates all but the last operand of a chain of commas, and gives that one.
    pub fn comma(&mut self, id: ExprId) -> ExprId {
        let mut pending = None;
        for node in self.chain(id) {
            if let ExprKind::Comma(left, right) = self.unit.exprs[node].kind {
                self.effect(pending.replace(right).unwrap_or(left));
            }
        }
        pending.unwrap_or(id)
    }

    pub fn share(&mut self, id: ExprId) {
        let operand = self.evaluate(id);
        self.shared.insert(id, operand);
    }

    pub fn evaluate(&mut self, id: ExprId) -> Operand {
        let expr = &self.unit.exprs[id];
        let ty = self.types.value_type(expr.ty);
        Operand::Scalar(match expr.kind {
            ExprKind::Error => unreachable!("a unit with errors is not lowered"),
            ExprKind::Constant(bits) => self.build.function.leaf(Leaf::Constant(bits), ty),
            ExprKind::Lane(vector, lane) if !expr.is_lvalue => {
                let vector = self.scalar(vector);
                self.extract(vector, lane)
            }
            ExprKind::Object(_)
            | ExprKind::Deref(_)
            | ExprKind::Member { .. }
            | ExprKind::Lane(..)
            | ExprKind::CompoundLiteral(..) => {
                return Operand::Memory(self.place(id));
            }
            ExprKind::Load(source) => {
                let place = self.place(source);
                self.locate(expr.span);
                if self.needs_shielding(place) {
                    let is_one_access = self.types.fits_one_access(place.ty);
                    return self.atomically(is_one_access, |this| this.read(place, source));
                }
                return self.read(place, source);
            }
            ExprKind::AddressOf(operand) if self.is_marking() => self.marked_address(operand, expr.ty),
            ExprKind::AddressOf(operand) => {
                let place = self.place(operand);
                self.address(place)
            }
            ExprKind::LabelAddress(_, label) => self.build.function.leaf(Leaf::Label(self.unit.label_index(label)), ty),
            ExprKind::Retype(inner) if self.types.is_void(expr.ty) => {
                self.effect(inner);
                return Operand::None;
            }
            ExprKind::Retype(inner) if self.is_marking() && self.types.is_pointer(expr.ty) => {
                self.marked_cast(inner, expr.ty)
            }
            ExprKind::Retype(inner) => return self.evaluate(inner),
            ExprKind::Unary(Op::ZExt, truth, _) if matches!(self.unit.exprs[truth].kind, ExprKind::Logical { .. }) => {
                self.truth_value(truth, ty)
            }
            ExprKind::Logical { .. } => self.truth_value(id, ty),
            ExprKind::Unary(op, operand, wrap) => {
                let operand = self.scalar(operand);
                self.locate(expr.span);
                self.operation(op, &[operand], wrap, ty)
            }
            ExprKind::Binary(..) => self.arithmetic(id),
            ExprKind::PointerAdd(pointer, bytes) => {
                let (pointer, bytes) = (self.scalar(pointer), self.scalar(bytes));
                self.locate(expr.span);
                self.add_to_pointer(pointer, bytes)
            }
            ExprKind::Conditional(truth, then, otherwise) => {
                return self.conditional(truth, [then, otherwise], Some(expr.ty));
            }
            ExprKind::Comma(..) => {
                let last = self.comma(id);
                return self.evaluate(last);
            }
            ExprKind::Assign { target, value } => {
                let (value, place) = (self.evaluate(value), self.place(target));
                self.locate(expr.span);
                if self.needs_shielding(place) {
                    let is_one_access = self.types.fits_one_access(place.ty);
                    return self.atomically(is_one_access, |this| this.store(place, value));
                }
                return self.store(place, value);
            }
            ExprKind::Update { target, value, yields_old } => return self.update(target, value, yields_old),
            ExprKind::Let(value, body) => {
                self.share(value);
                return self.evaluate(body);
            }
            ExprKind::Shared(value) => return self.shared[&value],
            ExprKind::Parts(ref parts) => return self.assemble(id, parts),
            ExprKind::Call(callee, ref arguments) => return self.call(id, callee, arguments, None),
            ExprKind::Intrinsic(intrinsic, ref operands) => return self.intrinsic(id, intrinsic, operands),
            ExprKind::Statements(ref block) => {
                self.statement(block);
                return std::mem::replace(&mut self.yielded, Operand::None);
            }
        })
    }

    fn operation(&mut self, op: Op, operands: &[Value], wrap: Wrap, ty: Type) -> Value {
        let mut kind = Kind::op(op, operands);
        if let Kind::Op(_, _, own) = &mut kind {
            *own = wrap;
        }
        self.build.push(kind, ty)
    }

    /// What the lvalue `source` holds, given its place.
    fn read(&mut self, place: Place, source: ExprId) -> Operand {
        // Both parts of a volatile complex number are read once, whichever of them are then used.
        if place.ty.is_volatile() && self.types.complex_part(place.ty).is_some() {
            return self.detached(Operand::Memory(place));
        }
        if self.types.is_aggregate(place.ty) {
            return Operand::Memory(place);
        }
        let first = self.build.function.values.next_key();
        let value = self.load(place);
        if let (Some(watch), ExprKind::Object(_)) = (&mut self.watch, &self.unit.exprs[source].kind) {
            watch.note_read(first, self.unit.exprs[source].span);
        }
        Operand::Scalar(value)
    }

    /// An operand that later stores cannot change.
    pub fn detached(&mut self, operand: Operand) -> Operand {
        let Operand::Memory(source) = operand else { return operand };
        let copy = self.temporary(source.ty);
        self.store(copy, operand)
    }

    fn update(&mut self, target: ExprId, value: ExprId, yields_old: bool) -> Operand {
        let (place, span) = (self.place(target), self.unit.exprs[target].span);
        self.locate(span);
        if self.needs_shielding(place) {
            return self.atomically(false, |this| this.update_place(place, target, value, yields_old));
        }
        self.update_place(place, target, value, yields_old)
    }

    fn update_place(&mut self, place: Place, target: ExprId, value: ExprId, yields_old: bool) -> Operand {
        let span = self.unit.exprs[target].span;
        let old = self.read(place, target);
        let old = if yields_old { self.detached(old) } else { old };
        self.shared.insert(target, old);
        let new = self.evaluate(value);
        self.locate(span);
        let new = self.store(place, new);
        if yields_old { old } else { new }
    }

    fn arithmetic(&mut self, last: ExprId) -> Value {
        let mut result = None;
        for node in self.chain(last) {
            let expr = &self.unit.exprs[node];
            let ExprKind::Binary(op, left, right, wrap) = expr.kind else { continue };
            let (left, right) = (result.unwrap_or_else(|| self.scalar(left)), self.scalar(right));
            self.locate(expr.span);
            let ty = self.types.value_type(expr.ty);
            result = Some(if op.is_compare() {
                let truth = self.build.binary(op, left, right);
                self.build.resize(truth, ty, true)
            } else {
                self.operation(op, &[left, right], wrap, ty)
            });
        }
        result.expect("a chain has a node")
    }

    /// A complex number or a vector, from its parts.
    fn assemble(&mut self, id: ExprId, parts: &[ExprId]) -> Operand {
        let values: Vec<Value> = parts.iter().map(|&part| self.scalar(part)).collect();
        let whole = self.unit.exprs[id].ty;
        if let Some(part) = self.types.complex_part(whole) {
            let place = self.temporary(whole);
            for (index, &value) in (0..).zip(&values) {
                self.store(place.inner(index * self.types.bytes(part), part), Operand::Scalar(value));
            }
            return Operand::Memory(place);
        }
        let (ty, first) = (self.types.value_type(whole), values[0]);
        let start = match self.build.function.as_constant(first) {
            _ if !ty.is_vector() => first,
            Some(bits) => self.build.function.constant(ty, bits),
            None => self.build.op(Op::Splat, ty, &[first]),
        };
        let others = (0..).zip(values).filter(|&(_, value)| value != first);
        Operand::Scalar(others.fold(start, |vector, (lane, value)| self.build.insert(vector, value, lane)))
    }
}
