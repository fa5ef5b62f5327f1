//! Narrows a pointer to a member or a row, and widens it again where a cast says that it means more.

use super::cell::Cell;
use super::memory::{HEAP, Memory};
use super::objects::{ANY_OBJECT, Object, PartId};
use crate::marks::{PartKind, Widening};

/// While this many views are alive, taking the address of a part makes no more. It bounds the memory that they take.
const MAX_VIEWS: usize = 1 << 18;

impl Memory<'_> {
    /// The pointer to the start of a part, which is to be kept or passed on, with the part's bounds.
    #[inline(never)]
    pub fn narrow(&mut self, start: Cell, bytes: Cell, part: PartId) -> Cell {
        if self.objects.view_count() >= MAX_VIEWS || start.object() == ANY_OBJECT {
            return start;
        }
        self.confine(start, bytes, part, 0)
    }

    /// Gives the pointer to the start of a part the part's bounds. A part that is not wholly within the pointer's
    /// present bounds changes nothing, so that an access is judged by those.
    #[inline(never)]
    pub fn confine(&mut self, start: Cell, bytes: Cell, part: PartId, space: u8) -> Cell {
        let (base, size) = (start.address(), bytes.bits as u32);
        let outer = match start.object() {
            ANY_OBJECT => self.target(start, space),
            id => self.objects.get(id).copied(),
        };
        let Some(outer) = outer.filter(|outer| outer.live && outer.contains(base, size)) else { return start };
        let may_be_longer = self.objects.parts[part].0 == PartKind::TrailingArray && usize::from(outer.arena) == HEAP;
        if may_be_longer || start.unknown | bytes.unknown != 0 {
            return start;
        }
        start.with_object(self.objects.view(outer.whole, base, size, Some(part), outer.based_on))
    }

    #[inline]
    pub fn widen(&mut self, pointer: Cell, widening: Widening) -> Cell {
        let Some(&Object { part: Some(part), live: true, whole, based_on, .. }) = self.objects.get(pointer.object())
        else {
            return pointer;
        };
        let is_array_member = matches!(self.objects.parts[part].0, PartKind::ArrayMember | PartKind::TrailingArray);
        if is_array_member && widening == Widening::UnlessArrayMember {
            return pointer;
        }
        let Object { base, size, .. } = *self.objects.entry(whole);
        pointer.with_object(self.objects.view(whole, base, size, None, based_on))
    }

    /// Names a view of a part, or else its whole object.
    pub fn describe(&self, view: &Object) -> String {
        let whole = self.objects.entry(view.whole).describe(self.module);
        match view.part.map(|part| &self.objects.parts[part]) {
            Some((PartKind::Row, _)) => format!("a {}-byte row of {whole}", view.size),
            Some((_, name)) => format!("the {}-byte member `{name}` of {whole}", view.size),
            None => whole,
        }
    }
}
