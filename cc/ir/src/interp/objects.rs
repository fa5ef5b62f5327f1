//! The objects that pointers are made for, and the views of them.
//!
//! Each has a serial number, whose low bits index a table. An entry outlives its object until a later one needs
//! it, so a stale pointer is always caught, and can usually be explained.
//!
//! A view is an object as some pointers see it: one member or row of it, or all of it through a `restrict`
//! parameter. It has an entry of its own, so that checking an access costs the same through a view as without one.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::Place;
use super::origins::Origin;
use crate::marks::PartKind;
use crate::{Module, Symbol, entities};

pub(super) type ObjectId = u32;

/// For a pointer made from an integer, which may reach whatever object is at its address.
pub(super) const ANY_OBJECT: ObjectId = 0;

entities! {
    /// A mention of a member or a row in the program.
    PartId "part",
}

#[derive(Clone, Copy, Default)]
pub(super) struct Object {
    pub id: ObjectId,
    pub base: u32,
    pub size: u32,
    /// `size` if it may be read, and otherwise 0.
    pub readable: u32,
    pub writable: u32,
    /// How far `realloc` moved the block to get here.
    pub moved_by: u32,
    /// The object that this is a view of, or else its own `id`.
    pub whole: ObjectId,
    /// An object's views form a list, which starts at the object and ends with `ANY_OBJECT`.
    next_view: ObjectId,
    pub part: Option<PartId>,
    /// One bit for each `restrict` parameter that pointers with this view are based on.
    pub based_on: u16,
    pub arena: u16,
    pub live: bool,
    /// Whether it is a local that ended before its function returned.
    pub ended_with_block: bool,
    pub origin: Origin,
}

/// What tells one view from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ViewKey {
    whole: ObjectId,
    base: u32,
    size: u32,
    based_on: u16,
    kind: Option<PartKind>,
}

impl Object {
    pub fn new(arena: usize, base: u32, size: u32, origin: Origin) -> Object {
        let arena = arena as u16;
        Object { base, size, readable: size, writable: size, arena, live: true, origin, ..Object::default() }
    }

    pub fn contains(&self, address: u32, size: u32) -> bool {
        u64::from(address.wrapping_sub(self.base)) + u64::from(size) <= self.size.into()
    }

    pub fn describe(&self, module: &Module) -> String {
        let name = |symbol: Symbol| &module.symbols[symbol].name;
        let size = self.size;
        match self.origin {
            Origin::Code | Origin::MissingResult(_) | Origin::MismatchedCall => "code".to_owned(),
            Origin::Global(symbol) | Origin::Undefined(symbol) => {
                format!("the {size}-byte variable `{}`", name(symbol))
            }
            Origin::Local(function, Some(variable)) => {
                format!("the {size}-byte local `{}` of `{}`", module.debug.variables[variable].name, name(function))
            }
            Origin::Local(function, None) => format!("the {size}-byte local of `{}`", name(function)),
            Origin::Heap(function, loc) => {
                let event = if self.live { "allocated" } else { "freed" };
                format!("the {size}-byte block {event} in {}", Place::of(module, function, loc))
            }
        }
    }
}

pub(super) struct Objects {
    /// Its length is a power of two, and at least twice the number of live objects.
    table: Vec<Object>,
    last_id: ObjectId,
    live: usize,
    views: FxHashMap<ViewKey, ObjectId>,
    /// The kind and the name of each part.
    pub parts: PrimaryMap<PartId, (PartKind, Box<str>)>,
}

impl Objects {
    pub fn new() -> Objects {
        let table = vec![Object::default(); 256];
        Objects { table, last_id: ANY_OBJECT, live: 0, views: FxHashMap::default(), parts: PrimaryMap::new() }
    }

    /// The entry that this object has or had. It may be another's by now.
    #[inline(always)]
    pub fn entry(&self, id: ObjectId) -> &Object {
        &self.table[id as usize & (self.table.len() - 1)]
    }

    pub fn entry_mut(&mut self, id: ObjectId) -> &mut Object {
        let index = id as usize & (self.table.len() - 1);
        &mut self.table[index]
    }

    /// The object or view, alive or dead, if it is still on record.
    #[inline(always)]
    pub fn get(&self, id: ObjectId) -> Option<&Object> {
        Some(self.entry(id)).filter(|object| object.id == id && id != ANY_OBJECT)
    }

    pub fn newest(&self) -> ObjectId {
        self.last_id
    }

    pub fn view_count(&self) -> usize {
        self.views.len()
    }

    pub fn add(&mut self, object: Object) -> ObjectId {
        self.live += 1;
        if self.live * 2 > self.table.len() {
            let larger = vec![Object::default(); self.table.len() * 2];
            for object in std::mem::replace(&mut self.table, larger).into_iter().filter(|it| it.id != ANY_OBJECT) {
                *self.entry_mut(object.id) = object;
            }
        }
        loop {
            let id = self.last_id.wrapping_add(1);
            self.last_id = id;
            if id != ANY_OBJECT && !self.entry(id).live {
                let whole = if object.whole == ANY_OBJECT { id } else { object.whole };
                *self.entry_mut(id) = Object { id, whole, ..object };
                return id;
            }
        }
    }

    /// A view of these bytes of a live object. Equal views are one.
    pub fn view(&mut self, whole: ObjectId, base: u32, size: u32, part: Option<PartId>, based_on: u16) -> ObjectId {
        if part.is_none() && based_on == 0 {
            return whole;
        }
        let key = ViewKey { whole, base, size, based_on, kind: part.map(|part| self.parts[part].0) };
        if let Some(&id) = self.views.get(&key) {
            return id;
        }
        let object = *self.entry(whole);
        let writable = size.min(object.writable);
        let id = self.add(Object { base, size, readable: size, writable, part, based_on, ..object });
        self.entry_mut(whole).next_view = id;
        self.views.insert(key, id);
        id
    }

    /// Ends an object and its views.
    #[inline]
    pub fn kill(&mut self, id: ObjectId) {
        let mut next = self.kill_entry(id);
        while next != ANY_OBJECT {
            let Object { whole, base, size, based_on, part, .. } = *self.entry(next);
            self.views.remove(&ViewKey { whole, base, size, based_on, kind: part.map(|part| self.parts[part].0) });
            next = self.kill_entry(next);
        }
    }

    /// Gives the next view in the list.
    #[inline(always)]
    fn kill_entry(&mut self, id: ObjectId) -> ObjectId {
        self.live -= 1;
        let object = self.entry_mut(id);
        (object.live, object.readable, object.writable) = (false, 0, 0);
        object.next_view
    }
}
