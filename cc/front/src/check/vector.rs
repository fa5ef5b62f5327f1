//! GNU C's vectors.

use zsim_diag::Span;
use zsim_ir::{Op, Wrap};
use zsim_preprocess::TokenKind;

use super::Checker;
use super::node::Lets;
use crate::limits;
use crate::tree::{ExprId, ExprKind, Intrinsic};
use crate::types::{Rank, Ty, TypeKind};

impl Checker<'_> {
    pub(super) fn vector_type(&mut self, lane: Ty, bytes: u32, span: Span) -> Ty {
        if self.types.is_error(lane) {
            return lane;
        }
        let size = self.types.bytes(lane).max(1);
        if !self.types.is_float(lane) && self.types.integer(lane).is_none_or(|integer| integer.rank <= Rank::Precise) {
            self.error(span, format!("invalid vector element type {}", self.quote(lane)));
        } else if bytes < size || !bytes.is_power_of_two() || bytes > limits::VECTOR_BYTES {
            let limit = limits::VECTOR_BYTES;
            self.error(span, format!("a vector's size must be a power of two from {size} to {limit} bytes"));
        } else {
            return self
                .types
                .intern(TypeKind::Vector(lane.unqualified(), (bytes / size) as u16))
                .with(lane.qualifiers);
        }
        Ty::ERROR
    }

    /// Whether two vector types differ at most in the sign or spelling of their lanes.
    pub(super) fn are_like_vectors(&self, left: Ty, right: Ty) -> bool {
        self.types.as_vector(left).and(self.types.as_vector(right)).is_some()
            && self.types.value_type(left) == self.types.value_type(right)
    }

    /// The same bytes under another type.
    pub(super) fn reinterpret(&mut self, value: ExprId, to: Ty) -> ExprId {
        if self.types.bits(self.ty(value)) == self.types.bits(to) {
            return self.apply(Op::Bitcast, value, to);
        }
        self.intrinsic(Intrinsic::Reinterpret, &[value], to, self.span(value))
    }

    /// An operand of an operation on `vector`. A scalar goes into every lane.
    fn vector_operand(&mut self, operand: ExprId, vector: Ty) -> Option<ExprId> {
        let ((lane, lanes), ty) = (self.types.as_vector(vector)?, self.ty(operand));
        if self.are_like_vectors(ty, vector) {
            return Some(self.convert(operand, vector));
        }
        if !self.types.is_real(ty) || (self.types.is_float(ty) && !self.types.is_float(lane)) {
            return None;
        }
        let scalar = self.convert(operand, lane);
        Some(if lanes == 1 { self.retype(scalar, vector) } else { self.apply(Op::Splat, scalar, vector) })
    }

    pub(super) fn vector_operation(&mut self, operator: TokenKind, left: ExprId, right: ExprId) -> Option<ExprId> {
        let vector =
            [left, right].map(|operand| self.ty(operand)).into_iter().find(|&ty| self.types.as_vector(ty).is_some())?;
        let (lane, lanes) = self.types.as_vector(vector)?;
        let op = self.primitive(operator, lane)?;
        let (left, right) = (self.vector_operand(left, vector)?, self.vector_operand(right, vector)?);
        let mut ty = vector;
        if op.is_compare() {
            let mask = self.types.exact(self.types.bits(lane), true);
            ty = self.types.intern(TypeKind::Vector(mask, lanes));
        }
        Some(self.derived(ExprKind::Binary(op, left, right, Wrap::Wraps), ty, left))
    }

    /// `vector[index]`. A lane that is not known is reached through memory.
    pub(super) fn lane(&mut self, vector: ExprId, index: ExprId, span: Span) -> Option<ExprId> {
        let (lane, lanes) = self.types.as_vector(self.ty(vector))?;
        let lane = lane.with(self.ty(vector).qualifiers);
        if let Some(index) = self.folded_integer(index).filter(|index| (0..lanes.into()).contains(index)) {
            return Some(self.add(ExprKind::Lane(vector, index as u16), lane, span));
        }
        let first = self.address(vector, lane);
        let pointer = self.advance(first, index, false, span)?;
        Some(self.add(ExprKind::Deref(pointer), lane, span))
    }

    /// A vector whose lane number `n` is `lane(n)`.
    fn build_vector(
        &mut self,
        ty: Ty,
        span: Span,
        mut lane: impl FnMut(&mut Self, u16) -> Option<ExprId>,
    ) -> Option<ExprId> {
        let (element, lanes) = self.types.as_vector(ty)?;
        let lanes = (0..lanes).map(|index| lane(self, index).map(|value| self.convert(value, element)));
        let parts = lanes.collect::<Option<_>>()?;
        Some(self.add(ExprKind::Parts(parts), ty, span))
    }

    fn read_lane(&mut self, vector: ExprId, index: u16) -> Option<ExprId> {
        let (lane, _) = self.types.as_vector(self.ty(vector))?;
        Some(self.derived(ExprKind::Lane(vector, index), lane, vector))
    }

    /// `__builtin_convertvector`
    pub fn convert_vector(&mut self, operand: ExprId, to: Ty, span: Span) -> ExprId {
        let (value, mut lets) = (self.rvalue(operand), Lets::default());
        let lanes = |ty| self.types.as_vector(ty).map(|(_, lanes)| lanes);
        let matches = lanes(self.ty(value)) == lanes(to);
        let source = self.share(&mut lets, value);
        match matches
            .then(|| self.build_vector(to.unqualified(), span, |this, index| this.read_lane(source, index)))
            .flatten()
        {
            Some(result) => self.bind(lets, result),
            None => self.fail(span, "'__builtin_convertvector' needs two vector types with equally many lanes"),
        }
    }

    /// The lane of one or two vectors, end to end, that `index` picks, modulo their length.
    fn pick(&mut self, sources: &[ExprId], index: ExprId, span: Span) -> Option<ExprId> {
        let lanes = i128::from(self.types.as_vector(self.ty(sources[0]))?.1);
        let index = self.promote(index);
        let within = self.combine_number(Op::And, index, lanes - 1);
        let mut read = |source| self.lane(source, within, span).map(|lane| self.rvalue(lane));
        let (first, last) = (read(sources[0])?, read(*sources.last()?)?);
        let upper = self.combine_number(Op::And, index, lanes * (sources.len() as i128 - 1));
        let is_upper = self.truth(upper);
        Some(if sources.len() == 1 { first } else { self.choose(is_upper, last, first) })
    }

    /// `__builtin_shuffle(a, [b,] mask)`
    pub(super) fn shuffle(&mut self, values: &[ExprId], span: Span) -> Option<ExprId> {
        let mut lets = Lets::default();
        let values: Vec<ExprId> = values.iter().map(|&value| self.share(&mut lets, value)).collect();
        let (&mask, sources) = values.split_last().filter(|(_, sources)| matches!(sources.len(), 1 | 2))?;
        let (ty, (selector, lanes)) = (self.ty(sources[0]), self.types.as_vector(self.ty(mask))?);
        let agree = sources.iter().all(|&source| self.are_like_vectors(self.ty(source), ty));
        if !agree || !self.types.is_integer(selector) || self.types.as_vector(ty)?.1 != lanes {
            return None;
        }
        let result = self.build_vector(ty, span, |this, index| {
            let chosen = this.read_lane(mask, index)?;
            this.pick(sources, chosen, span)
        })?;
        Some(self.bind(lets, result))
    }

    /// `__builtin_shufflevector(a, b, index...)`
    pub(super) fn shuffle_by_constants(&mut self, values: &[ExprId], span: Span) -> Option<ExprId> {
        let (&[a, b], indices) = values.split_first_chunk()?;
        let (lane, _) = self.types.as_vector(self.ty(a)).filter(|_| self.are_like_vectors(self.ty(a), self.ty(b)))?;
        indices.iter().try_for_each(|&index| self.folded_integer(index).map(drop))?;
        let ty = self.vector_type(lane, self.types.bytes(lane).saturating_mul(indices.len() as u32), span);
        let mut lets = Lets::default();
        let sources = [a, b].map(|source| self.share(&mut lets, source));
        let result =
            self.build_vector(ty, span, |this, index| this.pick(&sources, indices[usize::from(index)], span))?;
        Some(self.bind(lets, result))
    }
}
