//! What a call can do, as its caller sees it.

use zsim_ir::analysis::Cfg;
use zsim_ir::{AccessTypes, AliasClass, DataModel, Dependence, Effects, Function, Leaf, MemoryUse, Terminator};

use crate::context::Context;
use crate::loops::forest::has_cycle;
use crate::memory::events::{Effect, Memory};
use crate::memory::location::Location;
use crate::memory::origins::Origin;

/// A set that holds at least the memory that something touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Memory that any pointer might reach, by the types that it is accessed as.
    shared: AccessTypes,
    /// The type of `errno`, if that is touched. It is apart from `shared` because no program gives it another type.
    errno: AccessTypes,
    /// Variables whose addresses never escape, by their numbers modulo 64.
    privates: u64,
}

impl Footprint {
    pub const NONE: Footprint = Footprint { shared: AccessTypes::NONE, errno: AccessTypes::NONE, privates: 0 };
    pub const SHARED: Footprint = Footprint { shared: AccessTypes::ANY, ..Footprint::NONE };
    pub const ALL: Footprint = Footprint { privates: u64::MAX, ..Footprint::SHARED };

    pub fn errno(model: DataModel) -> Footprint {
        Footprint { errno: AccessTypes::of(AliasClass::Int(model.word_bytes() as u8), 0), ..Footprint::NONE }
    }

    pub fn is_empty(self) -> bool {
        self == Footprint::NONE
    }

    fn of(place: &Location) -> Footprint {
        match place.origin {
            Origin::Symbol(symbol) if place.is_private => {
                Footprint { privates: 1 << (symbol.as_u32() % 64), ..Footprint::NONE }
            }
            _ => Footprint { shared: place.types, ..Footprint::NONE },
        }
    }

    /// Whether an access to `place` and one in this set may have this dependence.
    pub fn may_depend(self, place: &Location, dependence: Dependence) -> bool {
        if place.is_private && matches!(place.origin, Origin::Local(_)) {
            return false;
        }
        let other = Footprint::of(place);
        // Whatever reaches `errno` does so as a load would: by the type that it already has.
        let may_be_errno = Dependence::ReadAfterWrite.exists_between(self.errno, other.shared);
        may_be_errno || dependence.exists_between(self.shared, other.shared) || self.privates & other.privates != 0
    }

    fn add(&mut self, other: Footprint) {
        self.shared = self.shared.union(other.shared);
        self.errno = self.errno.union(other.errno);
        self.privates |= other.privates;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub reads: Footprint,
    pub writes: Footprint,
    /// It may exit, or leave by `longjmp`.
    pub may_not_return: bool,
    pub may_loop: bool,
    /// Input, output or a volatile access.
    pub has_other_effects: bool,
}

impl Summary {
    pub const NOTHING: Summary = Summary {
        reads: Footprint::NONE,
        writes: Footprint::NONE,
        may_not_return: false,
        may_loop: false,
        has_other_effects: false,
    };
    pub const ANYTHING: Summary = Summary {
        reads: Footprint::ALL,
        writes: Footprint::ALL,
        may_not_return: true,
        may_loop: true,
        has_other_effects: true,
    };
    pub const EDITS_MEMORY: Summary =
        Summary { reads: Footprint::SHARED, writes: Footprint::SHARED, ..Summary::NOTHING };

    /// What a function's attributes promise.
    pub fn declared(effects: Effects) -> Summary {
        match effects.memory {
            _ if effects.never_returns || effects.returns_twice => Summary::ANYTHING,
            MemoryUse::None => Summary::NOTHING,
            MemoryUse::Reads => Summary { reads: Footprint::ALL, ..Summary::NOTHING },
            MemoryUse::Any => Summary::ANYTHING,
        }
    }

    /// Nothing outside the program can tell that it ran.
    pub fn is_quiet(self) -> bool {
        !self.may_not_return && !self.has_other_effects
    }

    pub fn is_pure(self) -> bool {
        self.is_quiet() && self.writes.is_empty()
    }

    pub fn is_removable(self) -> bool {
        self.is_pure() && !self.may_loop
    }

    /// What a function's body shows.
    pub fn infer(function: &Function, context: &Context) -> Summary {
        let cfg = Cfg::new(function);
        let mut summary = Summary { may_loop: has_cycle(function), ..Summary::NOTHING };
        let is_own = |place: &Location| matches!(place.origin, Origin::Local(local) if matches!(function.as_leaf(local), Some(Leaf::Slot(_))));
        for event in Memory::new(function, context, &cfg).events_in(function, cfg.reverse_postorder()) {
            match event.effect {
                Effect::Read(place) | Effect::Write(place) if is_own(&place) => {}
                Effect::Read(place) if place.is_constant => {}
                Effect::Read(place) => summary.reads.add(Footprint::of(&place)),
                Effect::Write(place) => summary.writes.add(Footprint::of(&place)),
                Effect::Other(callee) => {
                    summary.reads.add(callee.reads);
                    summary.writes.add(callee.writes);
                    summary.may_not_return |= callee.may_not_return;
                    summary.may_loop |= callee.may_loop;
                    summary.has_other_effects |= callee.has_other_effects;
                }
            }
        }
        if never_returns(function) { Summary::ANYTHING } else { summary }
    }
}

pub fn never_returns(function: &Function) -> bool {
    !function.blocks.values().any(|data| matches!(data.terminator, Terminator::Return(_)))
}
