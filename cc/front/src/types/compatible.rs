//! Compatible and composite types (C17 6.2.7).

use super::{Length, Precision, Rank, Signature, Ty, TypeKind, Types};

impl Types {
    pub fn compatible(&self, left: Ty, right: Ty) -> bool {
        left.qualifiers == right.qualifiers && self.compatible_unqualified(left, right)
    }

    pub fn compatible_unqualified(&self, left: Ty, right: Ty) -> bool {
        match (self.kind(left), self.kind(right)) {
            (a, b) if a == b => true,
            (TypeKind::Error, _) | (_, TypeKind::Error) => true,
            (TypeKind::Enum(_), TypeKind::Int(_)) | (TypeKind::Int(_), TypeKind::Enum(_)) => {
                self.integer(left) == self.integer(right)
            }
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) | (TypeKind::Complex(a), TypeKind::Complex(b)) => {
                self.compatible(a, b)
            }
            (TypeKind::Vector(a, m), TypeKind::Vector(b, n)) => m == n && self.compatible(a, b),
            (TypeKind::Array(a, m), TypeKind::Array(b, n)) => {
                !matches!((m, n), (Length::Fixed(m), Length::Fixed(n)) if m != n) && self.compatible(a, b)
            }
            (TypeKind::Function(a), TypeKind::Function(b)) => {
                self.compatible_signatures(&self.signatures[a], &self.signatures[b])
            }
            _ => false,
        }
    }

    fn compatible_signatures(&self, left: &Signature, right: &Signature) -> bool {
        if !self.compatible_unqualified(left.result, right.result) {
            return false;
        }
        let (full, other) = if left.prototyped { (left, right) } else { (right, left) };
        if !full.prototyped {
            return true;
        }
        if !other.prototyped && other.params.is_empty() {
            return !full.variadic && full.params.iter().all(|&param| self.survives_promotion(param));
        }
        full.variadic == other.variadic
            && full.params.len() == other.params.len()
            && full.params.iter().zip(&other.params).all(|(&a, &b)| self.compatible_parameters(a, b))
    }

    fn compatible_parameters(&self, left: Ty, right: Ty) -> bool {
        let has_member = |union: Ty, member: Ty| {
            let fields =
                self.transparent_member(union).and(self.layout(union)).map_or(&[][..], |layout| &layout.fields);
            fields.iter().any(|field| self.compatible_unqualified(field.ty, member))
        };
        self.compatible_unqualified(left, right) || has_member(left, right) || has_member(right, left)
    }

    fn survives_promotion(&self, ty: Ty) -> bool {
        let is_narrow =
            self.integer(ty).is_some_and(|integer| integer.rank < Rank::Int && integer.rank != Rank::Precise);
        !is_narrow && self.kind(ty) != TypeKind::Float(Precision::Float)
    }

    /// All that two compatible types say between them, with the qualifiers of the first.
    pub fn composite(&mut self, left: Ty, right: Ty) -> Ty {
        let merged = match (self.kind(left), self.kind(right)) {
            (a, b) if a == b => return left,
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) => TypeKind::Pointer(self.composite(a, b)),
            (TypeKind::Array(a, m), TypeKind::Array(b, n)) => {
                let length = if m == Length::Unknown || matches!(n, Length::Fixed(_)) { n } else { m };
                TypeKind::Array(self.composite(a, b), length)
            }
            (TypeKind::Function(a), TypeKind::Function(b)) => {
                let (a, b) = (self.signatures[a].clone(), self.signatures[b].clone());
                let says_more = |a: &Signature, b: &Signature| a.prototyped || (!b.prototyped && b.params.is_empty());
                let (mut merged, other) = if says_more(&a, &b) { (a.clone(), b) } else { (b, a.clone()) };
                merged.result = self.composite(merged.result, other.result);
                for (param, &known) in merged.params.iter_mut().zip(&other.params) {
                    *param = self.composite(*param, known);
                }
                return if merged == a { left } else { self.function(merged) };
            }
            _ => return left,
        };
        if merged == self.kind(left) { left } else { self.intern(merged).with(left.qualifiers) }
    }
}
