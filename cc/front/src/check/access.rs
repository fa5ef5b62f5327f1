//! Expressions that name or reach an object: identifiers, `&`, `*`, `[]`, `.` and `->`.

use zsim_diag::{Diagnostic, Span};
use zsim_preprocess::Name;

use super::{Binding, Checker, Space};
use crate::tree::{ExprId, ExprKind, ObjectId, Storage, Written};
use crate::types::{BitField, Length, Ty};
use crate::warning;

impl Checker<'_> {
    pub fn identifier(&mut self, name: Name, span: Span) -> ExprId {
        match self.scopes.find(Space::Ordinary, name).map(|entry| (entry.binding, entry.span)) {
            Some((Binding::Object(id), _)) => self.mention(id, span),
            Some((Binding::Enumerator(bits, ty), declared)) => {
                self.check_availability(name, declared, span);
                let value = self.constant(ty, bits.get(), span);
                let written = self.watch.enumerations.get(&declared).map(|&id| Written::Enumerator(id));
                self.written_as(value, written.unwrap_or(Written::Otherwise))
            }
            Some(_) => self.fail(span, format!("expected an expression, but '{}' is a type", self.text(name))),
            None => self.undeclared(name, span),
        }
    }

    pub(super) fn mention(&mut self, id: ObjectId, span: Span) -> ExprId {
        self.objects[id].mentions += 1;
        let object = &self.objects[id];
        if let Some(attribute) = object.attributes.availability().cloned() {
            self.report_availability(&object.name.clone(), &attribute, object.span, span);
        }
        self.object(id, span)
    }

    fn undeclared(&mut self, name: Name, span: Span) -> ExprId {
        if !self.undeclared.contains(&name) {
            self.undeclared.push(name);
            let text = self.text(name);
            let diagnostic = Diagnostic::error(span, format!("use of undeclared identifier '{text}'"));
            let known = self.scopes.visible(|binding| matches!(binding, Binding::Object(_) | Binding::Enumerator(..)));
            let known: Vec<_> =
                known.map(|name| self.text(name)).chain(["return", "break", "continue"].map(Into::into)).collect();
            let diagnostic = match super::builtin::header_declaring(&text) {
                Some(header) => diagnostic.help(format!("'{text}' is declared in <{header}>")),
                None => diagnostic.suggest(&text, known),
            };
            self.emit(diagnostic);
        }
        self.invalid(span)
    }

    /// The variable or function that an lvalue is a part of, if no pointer comes between.
    pub(super) fn root(&self, mut place: ExprId) -> Option<ObjectId> {
        loop {
            place = match *self.kind(place) {
                ExprKind::Object(id) | ExprKind::CompoundLiteral(id, _) => return Some(id),
                ExprKind::Member { base, .. } | ExprKind::Lane(base, _) => base,
                ExprKind::Deref(pointer) => self.addressed(pointer)?,
                _ => return None,
            };
        }
    }

    /// The lvalue whose address a pointer is computed from.
    pub(super) fn addressed(&self, mut pointer: ExprId) -> Option<ExprId> {
        loop {
            pointer = match *self.kind(pointer) {
                ExprKind::AddressOf(place) => return Some(place),
                ExprKind::Retype(inner) | ExprKind::PointerAdd(inner, _) => inner,
                _ => return None,
            };
        }
    }

    pub fn address_of(&mut self, operand: ExprId, at: Span) -> ExprId {
        let (span, ty) = (at.to(self.span(operand)), self.ty(operand));
        match *self.kind(operand) {
            _ if self.types.is_error(ty) => operand,
            _ if !self.exprs[operand].is_lvalue => {
                self.fail(span, format!("cannot take the address of an rvalue of type {}", self.quote(ty)))
            }
            ExprKind::Member { bits: Some(_), .. } => self.fail(span, "cannot take the address of a bit-field"),
            ExprKind::Object(id) if self.objects[id].storage == Storage::Register => {
                self.fail(span, format!("cannot take the address of register variable '{}'", self.objects[id].name))
            }
            _ => {
                let address = self.address(operand, ty);
                self.spanning(address, span)
            }
        }
    }

    pub fn dereference(&mut self, operand: ExprId, at: Span) -> ExprId {
        let (span, pointer) = (at.to(self.span(operand)), self.rvalue(operand));
        match self.types.pointee(self.ty(pointer)) {
            Some(target) => {
                self.report_type_punning(pointer, target, span);
                self.add(ExprKind::Deref(pointer), target, span)
            }
            None if self.failed(&[pointer]).is_some() => pointer,
            None => {
                self.fail(span, format!("cannot dereference {}, which is not a pointer", self.quote_type_of(pointer)))
            }
        }
    }

    pub fn subscript(&mut self, base: ExprId, index: ExprId, span: Span) -> ExprId {
        let (base, index) = if self.types.is_integer(self.ty(base)) { (index, base) } else { (base, index) };
        let index = self.rvalue(index);
        if let Some(failed) = self.failed(&[base, index]) {
            return failed;
        }
        if !self.types.is_integer(self.ty(index)) {
            return self
                .fail(self.span(index), format!("a subscript must be an integer, not {}", self.quote_type_of(index)));
        }
        if let Some(lane) = self.lane(base, index, span) {
            return lane;
        }
        self.report_bounds(base, index);
        self.report_subscript(index);
        let pointer = self.rvalue(base);
        let Some(element) = self.advance(pointer, index, false, span) else {
            return self.fail(span, "subscripted value is not an array, pointer or vector");
        };
        let element = self.dereference(element, span);
        self.spanning(element, span)
    }

    /// The element just past the end is let by, since its address may be taken.
    fn report_bounds(&mut self, base: ExprId, index: ExprId) {
        if let (ExprKind::Object(_), Some((_, Length::Fixed(length))), Some(value)) =
            (self.kind(base), self.types.as_array(self.ty(base)), self.folded_integer(index))
            && length > 0
            && !(0..=length.into()).contains(&value)
        {
            let message = format!("array index {value} is outside the bounds of {}", self.quote_type_of(base));
            self.warn_evaluated(warning::ARRAY_BOUNDS, self.span(index), message);
        }
    }

    pub fn member(&mut self, base: ExprId, name: Name, is_arrow: bool, at: Span) -> ExprId {
        let (span, written) = (self.span(base).to(at), self.ty(base));
        let is_indirect = self.types.is_pointer(written) || self.types.is_array(written);
        if self.types.is_error(written) {
            return base;
        }
        let mut member = if is_indirect { self.dereference(base, self.span(base)) } else { base };
        if self.types.record(self.ty(member)).is_some() && is_indirect != is_arrow {
            let (is, right) = if is_indirect { ("is", "->") } else { ("is not", ".") };
            self.error(at, format!("{} {is} a pointer; did you mean to use '{right}'?", self.quote(written)));
        }
        if !self.has_member(self.ty(member), name, at) {
            return self.invalid(span);
        }
        while let Some((_, field)) = self.types.field_towards(self.ty(member), name) {
            let is_strict =
                self.options.strict_volatile_bit_fields && field.ty.with(self.ty(member).qualifiers).is_volatile();
            let (offset, bits) = match field.declared_unit {
                Some((offset, bits)) if is_strict => (offset, Some(bits)),
                _ => (field.offset, field.bits),
            };
            member = self.select_member(member, field.ty, offset, bits, span);
            if field.name.is_some() {
                self.check_availability(name, field.span, at);
                break;
            }
        }
        member
    }

    /// Whether `ty` is a structure or union with this member. If not, says why.
    pub fn has_member(&mut self, ty: Ty, name: Name, at: Span) -> bool {
        if self.types.field_towards(ty, name).is_some() {
            return true;
        }
        let (text, quoted) = (self.text(name), self.quote(ty.unqualified()));
        let diagnostic = match (self.types.record(ty), self.types.layout(ty)) {
            _ if self.types.is_error(ty) => return false,
            (None, _) => {
                Diagnostic::error(at, format!("{quoted} is not a structure or union, so it has no member '{text}'"))
            }
            (_, None) => Diagnostic::error(at, format!("{quoted} is incomplete, so it has no member '{text}'")),
            (_, Some(layout)) => {
                let mut known: Vec<Name> = layout.by_name.keys().copied().collect();
                known.sort_unstable();
                Diagnostic::error(at, format!("no member named '{text}' in {quoted}"))
                    .suggest(&text, known.into_iter().map(|name| self.text(name)))
            }
        };
        self.emit(diagnostic);
        false
    }

    /// The part of `base` at `offset`: an lvalue if `base` is one, and otherwise its value.
    pub(super) fn select_member(
        &mut self,
        base: ExprId,
        ty: Ty,
        offset: u32,
        bits: Option<BitField>,
        span: Span,
    ) -> ExprId {
        let member = self.add(ExprKind::Member { base, offset, bits }, ty.with(self.ty(base).qualifiers), span);
        if self.exprs[member].is_lvalue || self.types.is_array(ty) { member } else { self.load(member) }
    }
}
