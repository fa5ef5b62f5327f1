//! Enumerations (C17 6.7.2.2, with C23's fixed types and values beyond `int`).

use zsim_diag::Span;
use zsim_ir::Bits;
use zsim_isa::mask;
use zsim_preprocess::Name;

use super::{Binding, Checker};
use crate::tree::{Attribute, Attributes, ExprId};
use crate::types::{Ty, TypeKind};

/// In order of preference, from the narrowest.
const CANDIDATES: [Ty; 10] = [
    Ty::UNSIGNED_CHAR,
    Ty::SIGNED_CHAR,
    Ty::UNSIGNED_SHORT,
    Ty::SHORT,
    Ty::UNSIGNED,
    Ty::INT,
    Ty::UNSIGNED_LONG,
    Ty::LONG,
    Ty::UNSIGNED_LONG_LONG,
    Ty::LONG_LONG,
];

impl Checker<'_> {
    fn holds(&self, ty: Ty, value: i128) -> bool {
        self.types.integer(ty).is_some_and(|integer| integer.holds(value))
    }

    /// `enum E : underlying`
    pub fn fix_enumeration(&mut self, ty: Ty, underlying: Ty, span: Span) {
        self.requires(crate::Standard::C23, span, "an enumeration with a fixed type");
        match (self.types.kind(ty), self.types.kind(underlying)) {
            (TypeKind::Enum(id), TypeKind::Int(_)) => self.types.enums[id].underlying = Some(underlying.unqualified()),
            _ => self.error(span, format!("an enumeration cannot be based on {}", self.quote(underlying))),
        }
    }

    fn enumerator_binding(&self, value: i128, ty: Ty) -> Binding {
        Binding::Enumerator(Bits::new(value as u128 & mask(self.types.bits(ty))), ty)
    }

    pub fn declare_enumerator(&mut self, ty: Ty, name: Name, written: Option<ExprId>, span: Span) {
        let TypeKind::Enum(id) = self.types.kind(ty) else { return };
        let next = self.types.enums[id].values.last().map_or(0, |&(_, last)| last.saturating_add(1));
        let value = written.and_then(|expr| self.integer_constant(expr, "the value of an enumerator")).unwrap_or(next);
        let own_type = written.map(|expr| self.ty(expr).unqualified());
        let choices = match self.types.enums[id].underlying {
            Some(_) => vec![ty],
            None => [Ty::INT].into_iter().chain(own_type).chain(CANDIDATES[4..].iter().copied()).collect(),
        };
        let chosen = choices.into_iter().find(|&choice| self.holds(choice, value)).unwrap_or_else(|| {
            self.error(span, format!("enumerator value {value} does not fit the enumeration's type"));
            Ty::INT
        });
        if !self.holds(Ty::INT, value) && self.types.enums[id].underlying.is_none() {
            self.requires(crate::Standard::C23, span, "an enumerator outside the range of 'int'");
        }
        if !self.scopes.is_file_scope() {
            self.report_shadowing(name, chosen, span);
        }
        // The enumerators of an enumeration without a tag or a variable are often just named numbers.
        if self.types.enums[id].tag.is_some() {
            self.watch.enumerations.insert(span, id);
        }
        self.watch.enumerator_values.insert((id, value));
        self.types.enums[id].values.push((name, value));
        self.bind_new(name, self.enumerator_binding(value, chosen), span);
    }

    pub fn complete_enumeration(&mut self, ty: Ty, attributes: &Attributes, span: Span) {
        let TypeKind::Enum(id) = self.types.kind(ty) else { return };
        if self.types.enums[id].underlying.is_some() {
            return;
        }
        let values = self.types.enums[id].values.clone();
        let is_short = self.options.short_enums || attributes.has(&Attribute::Packed);
        let mode = attributes
            .iter()
            .find_map(|attribute| if let Attribute::Mode { bits, .. } = attribute { Some(*bits) } else { None });
        let candidates = CANDIDATES[if is_short || mode.is_some() { 0 } else { 4 }..].iter().copied();
        let mut fitting = candidates.filter(|&candidate| values.iter().all(|&(_, value)| self.holds(candidate, value)));
        let underlying = fitting.find(|&candidate| mode.is_none_or(|bits| bits == self.types.bits(candidate)));
        if underlying.is_none() {
            self.error(span, "no integer type holds all the values of this enumeration");
        }
        self.types.enums[id].underlying = underlying.or(Some(Ty::LONG_LONG));
        // A value beyond `int` takes the enumeration's own type.
        for (name, value) in values {
            if !self.holds(Ty::INT, value) {
                self.scopes.bind(name, self.enumerator_binding(value, ty), span);
            }
        }
    }
}
