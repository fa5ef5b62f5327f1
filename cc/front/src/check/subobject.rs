//! Walks the parts of an object as a braced initialiser names them (C17 6.7.9).
//!
//! A cursor is the path from the object whose braces are open down to the part that is set next. The path
//! grows where a designator goes deeper, or where inner braces are left out.

use zsim_diag::Span;
use zsim_preprocess::Name;

use super::warn::BraceList;
use super::{Checker, Initialization};
use crate::tree::ExprId;
use crate::types::{BitField, Length, Ty, TypeKind};
use crate::warning;

#[derive(Clone, Copy, Debug)]
pub struct Subobject {
    pub ty: Ty,
    pub offset: u32,
    pub bits: Option<BitField>,
}

pub struct Cursor {
    /// Each object on the path, with the position of its current part.
    path: Vec<(Subobject, u32)>,
    /// For each range designator of this element: how many elements precede its last, and their size.
    ranges: Vec<(u32, u32)>,
    /// The first step of this element.
    first_step: usize,
    pub list: BraceList,
}

impl Subobject {
    pub fn whole(ty: Ty) -> Subobject {
        Subobject { ty, offset: 0, bits: None }
    }
}

impl Cursor {
    pub fn new(object: Subobject) -> Cursor {
        Cursor { path: vec![(object, 0)], ranges: Vec::new(), first_step: 0, list: BraceList::default() }
    }

    /// A designation starts again from the braces' own object.
    pub fn restart(&mut self) {
        self.path.truncate(1);
    }

    /// How many parts of the braces' own object have had a value, or a part of one.
    pub fn parts_begun(&self) -> usize {
        self.path[0].1 as usize + usize::from(self.path.len() > 1)
    }

    pub(super) fn innermost(&mut self) -> &mut (Subobject, u32) {
        self.path.last_mut().expect("the path starts at the braces' object")
    }
}

impl Checker<'_> {
    pub fn has_parts(&self, ty: Ty) -> bool {
        matches!(self.types.kind(ty), TypeKind::Record(_) | TypeKind::Array(..) | TypeKind::Vector(..))
    }

    /// The element type of an array or vector, and how many elements an initialiser may set.
    pub(super) fn elements(&self, object: Subobject) -> Option<(Ty, u32)> {
        match self.types.kind(object.ty) {
            TypeKind::Array(element, Length::Fixed(length)) => Some((element, length)),
            TypeKind::Array(element, Length::Unknown) => {
                Some((element, (self.types.max_size() - object.offset) / self.types.bytes(element).max(1)))
            }
            TypeKind::Vector(lane, lanes) => Some((lane, lanes.into())),
            _ => None,
        }
    }

    fn current(&self, cursor: &mut Cursor) -> Option<Subobject> {
        let (object, index) = *cursor.innermost();
        if let Some((ty, count)) = self.elements(object) {
            return (index < count).then(|| Subobject {
                ty,
                offset: object.offset + index * self.types.bytes(ty),
                bits: None,
            });
        }
        let field = self.types.layout(object.ty)?.fields.get(index as usize)?;
        Some(Subobject { ty: field.ty, offset: object.offset + field.offset, bits: field.bits })
    }

    fn step(&self, cursor: &mut Cursor) {
        let (object, index) = cursor.innermost();
        *index = if self.types.is_union(object.ty) { u32::MAX } else { index.saturating_add(1) };
    }

    /// The part that the next initialiser sets, unless there are no more.
    pub fn next_subobject(&self, cursor: &mut Cursor) -> Option<Subobject> {
        loop {
            let current = self.current(cursor);
            if current.is_some() || cursor.path.len() == 1 {
                return current;
            }
            cursor.path.pop();
            self.step(cursor);
        }
    }

    /// Goes into the part that a designator has named, for the next one.
    pub fn descend(&self, cursor: &mut Cursor) {
        let current = self.current(cursor);
        cursor.path.extend(current.map(|part| (part, 0)));
    }

    pub fn designate_member(&mut self, init: &mut Initialization, cursor: &mut Cursor, name: Name, span: Span) -> bool {
        if !self.has_member(cursor.innermost().0.ty, name, span) {
            return false;
        }
        while let Some((index, field)) = self.types.field_towards(cursor.innermost().0.ty, name) {
            cursor.innermost().1 = index;
            self.choose_member(init, cursor.innermost().0, index);
            if field.name.is_some() {
                break;
            }
            self.descend(cursor);
        }
        true
    }

    pub fn designate_elements(
        &mut self,
        init: &mut Initialization,
        cursor: &mut Cursor,
        [first, last]: [ExprId; 2],
    ) -> bool {
        let (object, span) = (cursor.innermost().0, self.span(first));
        let Some((element, count)) = self.elements(object) else {
            if !self.types.is_error(object.ty) {
                self.error(span, format!("an index cannot designate a part of {}", self.quote(object.ty)));
            }
            return false;
        };
        let Some(low) = self.integer_constant(first, "an array designator") else { return false };
        let Some(high) = (if first == last { Some(low) } else { self.integer_constant(last, "an array designator") })
        else {
            return false;
        };
        if low < 0 || high < low || high >= count.into() {
            let problem = if high < low { "is an empty range" } else { "is outside the bounds" };
            self.error(span, format!("the designator {problem} of {}", self.quote(object.ty)));
            return false;
        }
        cursor.innermost().1 = high as u32;
        if high > low {
            if cursor.ranges.is_empty() {
                cursor.first_step = init.open_range();
            }
            cursor.ranges.push(((high - low) as u32, self.types.bytes(element)));
        }
        true
    }

    /// Gives a value to the first part that can take it, going into any whose braces are left out.
    pub fn place_value(&mut self, init: &mut Initialization, cursor: &mut Cursor, value: ExprId) {
        let mut part = self.next_subobject(cursor);
        cursor.list.ends_with_zero = self.folded(value) == Some(0);
        while let Some(outer) = part.filter(|part| !self.takes_whole(part.ty, value)) {
            cursor.list.elides_braces = true;
            cursor.path.push((outer, 0));
            part = self.current(cursor);
        }
        match part {
            Some(part) => self.initialize(init, part, value),
            None => self.report_excess(self.span(value)),
        }
    }

    pub fn report_excess(&mut self, span: Span) {
        self.warn(warning::EXCESS_INITIALIZERS, span, "excess elements in initializer");
    }

    /// Ends one element of the list, and moves on.
    pub fn finish_element(&mut self, init: &mut Initialization, cursor: &mut Cursor, span: Span) {
        if !cursor.ranges.is_empty() {
            self.close_range(init, cursor.first_step, &std::mem::take(&mut cursor.ranges), span);
        }
        self.flush(init);
        self.step(cursor);
    }
}
