//! Watches the promises that the optimiser takes on trust: strict aliasing, `restrict`, `const` and `pure`.
//!
//! A breach is reported before the access has any effect, so that the run can repeat the step and go on unwatched.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cell::Cell;
use super::code::Code;
use super::memory::Memory;
use super::objects::{Object, ObjectId};
use super::{Cause, Place};
use crate::debug::Loc;
use crate::{AliasClass, MemoryAccess, MemoryUse, Symbol};

/// How many `restrict` parameters are watched at once: one for each bit of `Object::based_on`.
const MAX_RESTRICTIONS: usize = u16::BITS as usize;

/// Stores stop getting numbers of their own here, which leaves numbers for the types alone.
const MAX_STORE_PLACES: usize = 48_000;

/// The number of a `TypedAccess`. It is small, because every byte of memory has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct AccessType(u16);

impl AccessType {
    /// Of an access that may overlap any other.
    pub const UNTYPED: AccessType = AccessType(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TypedAccess {
    class: AliasClass,
    member: u16,
    /// Where it is, if it is a store.
    place: Option<(Symbol, Loc)>,
}

impl TypedAccess {
    /// Whether the optimiser may take the two to be apart.
    fn excludes(&self, other: &TypedAccess) -> bool {
        self.class != other.class || (self.member != other.member && self.member != 0 && other.member != 0)
    }

    fn describe(&self) -> String {
        match self.class {
            AliasClass::Int(bytes) => format!("an integer of {bytes} byte{}", if bytes == 1 { "" } else { "s" }),
            AliasClass::Float => "a `float`".to_owned(),
            AliasClass::Double => "a `double`".to_owned(),
            AliasClass::Pointer => "a pointer".to_owned(),
            AliasClass::Any => "bytes".to_owned(),
        }
    }
}

/// A `restrict` parameter of a call that has not returned. Its position in the list is its bit in `Object::based_on`.
struct Restriction {
    /// How many frames lie below the call's own.
    depth: usize,
    function: Symbol,
    object: ObjectId,
    /// What the call has done to each 64 bytes of the object, by their address divided by 64.
    uses: FxHashMap<u32, Uses>,
}

/// One bit for each byte.
#[derive(Clone, Copy, Default)]
struct Uses {
    through_parameter: u64,
    otherwise: u64,
    written: u64,
}

/// A call of a `const` or `pure` function that has not returned. It may do as it likes with the objects that it made.
#[derive(Clone, Copy)]
struct Abstention {
    depth: usize,
    function: Symbol,
    /// The newest object when the call began.
    newest: ObjectId,
}

#[derive(Default)]
pub(super) struct Promises {
    pub are_watched: bool,
    /// `AccessType` n is entry n - 1.
    types: Vec<TypedAccess>,
    numbers: FxHashMap<TypedAccess, AccessType>,
    /// For each arena, the last store to each byte, as far as the highest byte that a typed store has reached.
    last_stores: Vec<Vec<AccessType>>,
    /// Whether any of the next three lists has an entry.
    binds_calls: bool,
    restrictions: Vec<Restriction>,
    no_writes: Vec<Abstention>,
    no_reads: Vec<Abstention>,
}

impl Promises {
    pub fn new(are_watched: bool, arenas: usize) -> Promises {
        Promises { are_watched, last_stores: vec![Vec::new(); arenas], ..Promises::default() }
    }

    /// The type of a load or, if it has a place, of a store.
    pub fn access_type(&mut self, access: MemoryAccess, place: Option<(Symbol, Loc)>) -> AccessType {
        if !self.are_watched || access.class == AliasClass::Any {
            return AccessType::UNTYPED;
        }
        let place = place.filter(|_| self.types.len() < MAX_STORE_PLACES);
        let typed = TypedAccess { class: access.class, member: access.member, place };
        *self.numbers.entry(typed).or_insert_with(|| {
            let Ok(number) = u16::try_from(self.types.len() + 1) else { return AccessType::UNTYPED };
            self.types.push(typed);
            AccessType(number)
        })
    }

    fn typed(&self, ty: AccessType) -> &TypedAccess {
        &self.types[usize::from(ty.0) - 1]
    }

    /// Forgets the promises of the calls that have ended, when `depth` frames are left.
    #[inline]
    pub fn return_to(&mut self, depth: usize) {
        if self.binds_calls {
            while self.restrictions.pop_if(|promise| promise.depth >= depth).is_some() {}
            while self.no_writes.pop_if(|promise| promise.depth >= depth).is_some() {}
            while self.no_reads.pop_if(|promise| promise.depth >= depth).is_some() {}
            self.binds_calls = !self.restrictions.is_empty() || !self.no_writes.is_empty();
        }
    }
}

impl Memory<'_> {
    /// Starts to watch a call, which has its arguments but has not made its objects. `depth` frames lie below it.
    #[inline(never)]
    pub fn begin_promises(&mut self, code: &Code<'_>, registers: &mut [Cell], depth: usize) {
        let function = code.symbol;
        let abstention = Abstention { depth, function, newest: self.objects.newest() };
        match self.module.symbols[function].effects.memory {
            MemoryUse::None => {
                self.promises.no_reads.push(abstention);
                self.promises.no_writes.push(abstention);
            }
            MemoryUse::Reads => self.promises.no_writes.push(abstention),
            MemoryUse::Any => {}
        }

        for &register in &code.restricted {
            let (pointer, position) = (&mut registers[register as usize], self.promises.restrictions.len());
            // What cannot be written cannot be the subject of a breach.
            let Some(&view) = self.objects.get(pointer.object()).filter(|view| view.writable > 0) else { continue };
            if position == MAX_RESTRICTIONS {
                break;
            }
            // Higher bits are left over from calls that have returned.
            let based_on = view.based_on & ((1 << position) - 1) | 1 << position;
            *pointer = pointer.with_object(self.objects.view(view.whole, view.base, view.size, view.part, based_on));
            let uses = FxHashMap::default();
            self.promises.restrictions.push(Restriction { depth, function, object: view.whole, uses });
        }
        self.promises.binds_calls = !self.promises.restrictions.is_empty() || !self.promises.no_writes.is_empty();
    }

    /// Judges a read of these bytes of an arena.
    #[inline(always)]
    pub fn watch_read(
        &mut self,
        pointer: Cell,
        arena: usize,
        bytes: Range<usize>,
        ty: AccessType,
    ) -> Result<(), Cause> {
        if self.promises.binds_calls {
            self.watch_calls(pointer, bytes.len() as u32, false)?;
        }
        if ty == AccessType::UNTYPED {
            return Ok(());
        }
        let stores = &self.promises.last_stores[arena];
        let mut allowed = AccessType::UNTYPED;
        for (at, &store) in bytes.clone().zip(stores.get(bytes.start..).unwrap_or_default()) {
            if store != allowed && store != AccessType::UNTYPED {
                // An uninitialised byte was last stored to as part of an object that has ended.
                if self.promises.typed(ty).excludes(self.promises.typed(store)) && self.arenas[arena].unknown[at] == 0 {
                    return Err(self.broken_aliasing(ty, store));
                }
                allowed = store;
            }
        }
        Ok(())
    }

    /// Judges a write of these bytes of an arena. Any store may change their type, as it does in allocated memory.
    #[inline(always)]
    pub fn watch_write(
        &mut self,
        pointer: Cell,
        arena: usize,
        bytes: Range<usize>,
        ty: AccessType,
    ) -> Result<(), Cause> {
        if self.promises.binds_calls {
            self.watch_calls(pointer, bytes.len() as u32, true)?;
        }
        let stores = &mut self.promises.last_stores[arena];
        if ty != AccessType::UNTYPED && stores.len() < bytes.end {
            stores.resize(bytes.end.next_multiple_of(4096), AccessType::UNTYPED);
        }
        let end = bytes.end.min(stores.len());
        stores[bytes.start.min(end)..end].fill(ty);
        Ok(())
    }

    pub fn watch_host_call(&self) -> Result<(), Cause> {
        match self.promises.no_writes.last() {
            Some(promise) if self.promises.are_watched => Err(self.broken_abstention(promise, "makes a host call")),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn watch_calls(&mut self, pointer: Cell, size: u32, is_write: bool) -> Result<(), Cause> {
        // Nothing tells what a pointer that was made from an integer is based on.
        let Some(&Object { whole, based_on, writable: 1.., .. }) = self.objects.get(pointer.object()) else {
            return Ok(());
        };
        let describe = |memory: &Self| memory.objects.entry(whole).describe(memory.module);

        let abstentions = if is_write { &self.promises.no_writes } else { &self.promises.no_reads };
        if let Some(promise) = abstentions.last().filter(|promise| whole.wrapping_sub(promise.newest) as i32 <= 0) {
            let deed = format!("{} {}", if is_write { "writes" } else { "reads" }, describe(self));
            return Err(self.broken_abstention(promise, &deed));
        }

        for (position, promise) in self.promises.restrictions.iter_mut().enumerate() {
            let is_based = based_on >> position & 1 != 0;
            if promise.object == whole && !promise.allows(pointer.address(), size, is_based, is_write) {
                let function = &self.module.symbols[promise.function].name;
                return Err(Cause::BrokenPromise(format!(
                    "broken `restrict` promise: bytes of {} are changed, and are reached both through a `restrict` \
                     parameter of `{function}` and in another way",
                    describe(self)
                )));
            }
        }
        Ok(())
    }

    #[cold]
    fn broken_aliasing(&self, load: AccessType, store: AccessType) -> Cause {
        let (load, store) = (self.promises.typed(load), self.promises.typed(store));
        let (read, written) = if load.class == store.class {
            ("a member of a structure".to_owned(), "another member, or one of another structure".to_owned())
        } else {
            (load.describe(), store.describe())
        };
        let mut message = format!("broken strict aliasing: {read} is read from memory that was stored as {written}");
        if let Some((function, loc)) = store.place {
            message += &format!(" in {}", Place::of(self.module, function, loc));
        }
        Cause::BrokenPromise(message)
    }

    #[cold]
    fn broken_abstention(&self, promise: &Abstention, deed: &str) -> Cause {
        let function = &self.module.symbols[promise.function];
        let attribute = if function.effects.memory == MemoryUse::None { "const" } else { "pure" };
        Cause::BrokenPromise(format!("broken `{attribute}` promise: `{}` {deed}", function.name))
    }
}

impl Restriction {
    /// Records an access, and says whether the promise still holds (C17 6.7.3.1p4).
    fn allows(&mut self, address: u32, size: u32, is_based: bool, is_write: bool) -> bool {
        let (mut at, end) = (u64::from(address), u64::from(address) + u64::from(size));
        while at < end {
            let count = (end - at).min(64 - at % 64);
            let bytes = u64::MAX >> (64 - count) << (at % 64);
            let uses = self.uses.entry((at / 64) as u32).or_default();
            if is_based {
                uses.through_parameter |= bytes;
            } else {
                uses.otherwise |= bytes;
            }
            if is_write {
                uses.written |= bytes;
            }
            if uses.through_parameter & uses.otherwise & uses.written != 0 {
                return false;
            }
            at += count;
        }
        true
    }
}
