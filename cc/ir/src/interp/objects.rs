//! The objects that pointers are made for.
//!
//! Each has a serial number, whose low bits index a table. An entry outlives its object until a later one needs
//! it, so a stale pointer is always caught, and can usually be explained.

use crate::debug::{Loc, Variable};
use crate::{Module, Symbol};

use super::Place;

pub(super) type ObjectId = u32;

/// For a pointer made from an integer, which may reach whatever object is at its address.
pub(super) const ANY_OBJECT: ObjectId = 0;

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
    pub arena: u16,
    pub live: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Origin {
    /// Functions and labels.
    #[default]
    Code,
    Global(Symbol),
    /// A name that nothing defines.
    Undefined(Symbol),
    /// Memory of a call of this function.
    Local(Symbol, Option<Variable>),
    /// With the call that allocated it or, once it is dead, freed it.
    Heap(Symbol, Loc),
}

impl Object {
    pub fn new(arena: usize, base: u32, size: u32, origin: Origin) -> Object {
        Object {
            id: ANY_OBJECT,
            base,
            size,
            readable: size,
            writable: size,
            moved_by: 0,
            arena: arena as u16,
            live: true,
            origin,
        }
    }

    pub fn describe(&self, module: &Module) -> String {
        let name = |symbol: Symbol| &module.symbols[symbol].name;
        let size = self.size;
        match self.origin {
            Origin::Code => "code".to_owned(),
            Origin::Global(symbol) | Origin::Undefined(symbol) => {
                format!("the {size}-byte variable `{}`", name(symbol))
            }
            Origin::Local(function, Some(variable)) => {
                format!("the {size}-byte local `{}` of `{}`", module.debug.variables[variable].name, name(function))
            }
            Origin::Local(function, None) => format!("the {size}-byte local of `{}`", name(function)),
            Origin::Heap(function, loc) => {
                let place = Place::all(module, function, loc).next().map(|place| place.to_string()).unwrap_or_default();
                format!("the {size}-byte block {} in {place}", if self.live { "allocated" } else { "freed" })
            }
        }
    }
}

pub(super) struct Objects {
    /// Its length is a power of two, and at least twice the number of live objects.
    table: Vec<Object>,
    last_id: ObjectId,
    live: usize,
}

impl Objects {
    pub fn new() -> Objects {
        Objects { table: vec![Object::default(); 256], last_id: ANY_OBJECT, live: 0 }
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
                *self.entry_mut(id) = Object { id, ..object };
                return id;
            }
        }
    }

    pub fn kill(&mut self, id: ObjectId) {
        self.live -= 1;
        let object = self.entry_mut(id);
        (object.live, object.readable, object.writable) = (false, 0, 0);
    }
}
