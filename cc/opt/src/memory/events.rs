//! What each instruction does to memory.

use zsim_ir::analysis::Cfg;
use zsim_ir::{AccessTypes, Block, Dependence, Function, Kind, Leaf, MemoryAccess, Value};

use super::location::{Location, UNBOUNDED};
use super::origins::{Origin, Origins};
use crate::context::Context;
use crate::fold::Folder;
use crate::program::summary::Summary;
use crate::support::values::{Base, split_offset};

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub value: Value,
    pub effect: Effect,
}

/// A `Copy` is a read and then a write.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    Read(Location),
    Write(Location),
    /// A call, or an instruction that nothing may be moved across.
    Other(Summary),
}

impl Event {
    /// Whether a later load of `place` may read what this writes.
    pub fn may_supply(&self, place: &Location) -> bool {
        self.may_write(place, Dependence::ReadAfterWrite)
    }

    /// Whether this and a store to `place` must keep their order, because both may write the same bytes.
    pub fn may_overwrite(&self, place: &Location) -> bool {
        self.may_write(place, Dependence::WriteAfterWrite)
    }

    fn may_write(&self, place: &Location, dependence: Dependence) -> bool {
        match &self.effect {
            _ if place.is_constant => false,
            Effect::Read(_) => false,
            Effect::Write(written) => written.may_depend(place, dependence),
            Effect::Other(summary) => summary.writes.may_depend(place, dependence),
        }
    }

    /// Whether this may read what an earlier store to `place` wrote.
    pub fn may_read(&self, place: &Location) -> bool {
        match &self.effect {
            Effect::Read(read) => read.may_depend(place, Dependence::ReadAfterWrite),
            Effect::Write(_) => false,
            Effect::Other(summary) => summary.reads.may_depend(place, Dependence::ReadAfterWrite),
        }
    }

    pub fn writes_nothing(&self) -> bool {
        match &self.effect {
            Effect::Read(_) => true,
            Effect::Write(_) => false,
            Effect::Other(summary) => summary.writes.is_empty(),
        }
    }

    /// Whether what follows it may never run.
    pub fn may_stop(&self) -> bool {
        matches!(self.effect, Effect::Other(summary) if summary.may_not_return)
    }
}

/// The access of a load, store, copy or fill, unless it is volatile.
pub fn plain_access(function: &Function, value: Value) -> Option<MemoryAccess> {
    match *function.kind(value) {
        Kind::Load { access, .. }
        | Kind::Store { access, .. }
        | Kind::Copy { access, .. }
        | Kind::Fill { access, .. } => Some(access).filter(|access| !access.volatile),
        _ => None,
    }
}

/// The address of a location.
pub fn address_of(folder: &mut Folder, place: &Location, ty: zsim_ir::Type) -> Value {
    let base = match place.base {
        Base::Symbol(symbol) => folder.function.leaf(Leaf::Symbol(symbol, 0), ty),
        Base::Value(value) => value,
    };
    folder.offset(base, place.offset)
}

/// It knows the pointers that existed when it was made, and constant offsets from those.
pub struct Memory<'a> {
    context: &'a Context<'a>,
    origins: Origins,
}

impl<'a> Memory<'a> {
    pub fn new(function: &Function, context: &'a Context<'a>, cfg: &Cfg) -> Memory<'a> {
        Memory { context, origins: Origins::new(function, context.module, context.facts, cfg) }
    }

    pub fn locate(&self, function: &Function, address: Value, size: u32, types: AccessTypes) -> Location {
        let (base, offset) = split_offset(function, self.context.model, address);
        let root = if let Base::Value(root) = base { root } else { address };
        let origin = match base {
            Base::Symbol(symbol) if self.context.module.symbols[symbol].alias_of.is_none() => Origin::Symbol(symbol),
            _ => self.origins.of(function, self.context.module, root),
        };
        let (is_private, is_constant) = match origin {
            Origin::Local(local) => (!self.origins.has_escaped(local), false),
            Origin::Symbol(symbol) => {
                (self.context.facts[symbol].is_private, self.context.constant_data(symbol).is_some())
            }
            _ => (false, false),
        };
        Location { base, offset, size, origin, is_private, is_constant, types }
    }

    pub fn events_of(&self, function: &Function, value: Value, mut visit: impl FnMut(Event)) {
        let model = self.context.model;
        let mut report = |effect| visit(Event { value, effect });
        let place = |address, size, access: MemoryAccess| self.locate(function, address, size, access.types());
        let bytes = |size| function.as_constant(size).map_or(UNBOUNDED, |size| size as u32);
        match *function.kind(value) {
            Kind::Load { address, access } => {
                report(Effect::Read(place(address, model.size(function.ty(value)), access)))
            }
            Kind::Store { address, value, access } => {
                report(Effect::Write(place(address, model.size(function.ty(value)), access)))
            }
            Kind::Copy { to, from, size, access, .. } => {
                report(Effect::Read(place(from, bytes(size), access)));
                report(Effect::Write(place(to, bytes(size), access)));
            }
            Kind::Fill { to, size, access, .. } => report(Effect::Write(place(to, bytes(size), access))),
            Kind::Call(ref call) => return report(Effect::Other(self.context.summary(function, call))),
            Kind::StackRestore(_) => return report(Effect::Other(Summary::EDITS_MEMORY)),
            _ => return,
        }
        if plain_access(function, value).is_none() {
            report(Effect::Other(Summary { has_other_effects: true, ..Summary::NOTHING }));
        }
    }

    pub fn read_by(&self, function: &Function, load: Value) -> Option<Location> {
        let Kind::Load { address, access } = *function.kind(load) else { return None };
        Some(self.locate(function, address, self.context.model.size(function.ty(load)), access.types()))
    }

    /// Records a new pointer into the same object as an old instruction's.
    pub fn inherit(&mut self, new: Value, old: Value) {
        self.origins.inherit(new, old);
    }

    pub fn events_in(&self, function: &Function, blocks: &[Block]) -> Vec<Event> {
        let mut events = Vec::new();
        for &value in blocks.iter().flat_map(|&block| &function.blocks[block].body) {
            self.events_of(function, value, |event| events.push(event));
        }
        events
    }
}
