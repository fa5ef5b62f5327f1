//! Scalar promotion: keeps a location that a loop writes in a register. It is loaded before the loop, and stored on
//! each way out.
//!
//! The loop's accesses are pointed at a new slot, which the next run of scalar replacement removes.
//!
//! The store on the way out comes after everything in the loop. Since types never let two stores swap, a location is
//! promoted only if it is already stored last: after every other write that might reach the same bytes.

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};
use zsim_ir::analysis::Frequencies;
use zsim_ir::{AccessTypes, AliasClass, Block, Function, Kind, Leaf, MemoryAccess, SlotData, Type, Value};

use super::forest::{Forest, LoopShape};
use crate::context::Context;
use crate::fold::Folder;
use crate::memory::delayed::note_delayed_store;
use crate::memory::events::{Effect, Event, Memory, address_of, plain_access};
use crate::memory::location::Location;
use crate::memory::origins::Origin;
use crate::memory::parts::is_dense;
use crate::support::blocks::prepend;
use crate::support::values::Base;

const MOST_EVENTS: usize = 400;
const MOST_EXITS: usize = 12;
const MOST_LOCATIONS: usize = 10;

/// A location, and all of a loop's accesses to it.
struct Candidate {
    shape: LoopShape,
    place: Location,
    accesses: Vec<Value>,
    ty: Type,
    address_type: Type,
    /// What holds for all of the accesses.
    access: MemoryAccess,
    /// Whether the loop stores to it before it can leave.
    is_always_stored: bool,
}

struct Planner<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    forest: &'a Forest,
    frequencies: Frequencies,
    chosen: Vec<Candidate>,
    /// The accesses of `chosen`, which will no longer touch memory.
    promoted: EntitySet<Value>,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let memory = Memory::new(function, context, &forest.cfg);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let mut planner =
        Planner { function, context, forest: &forest, frequencies, chosen: Vec::new(), promoted: EntitySet::new() };
    // Outer loops first, so that a location leaves as many loops as it can.
    for shape in forest.shapes().into_iter().rev() {
        planner.choose_in(shape, &memory.events_in(function, forest.blocks(shape)));
    }
    let chosen = planner.chosen;
    let mut landings = FxHashMap::default();
    for candidate in &chosen {
        promote(function, context, &forest, candidate, &mut landings);
    }
    !chosen.is_empty()
}

impl Planner<'_> {
    fn choose_in(&mut self, shape: LoopShape, events: &[Event]) {
        let exits = self.forest.exits(shape);
        let leaves_by_label = exits.iter().any(|exit| self.function.labels.contains(&exit.1));
        if events.len() > MOST_EVENTS || exits.len() > MOST_EXITS || leaves_by_label {
            return;
        }
        let mut waiting: Vec<Candidate> = Vec::new();
        for event in events {
            let is_known = |candidate: &Candidate| candidate.accesses.contains(&event.value);
            if !self.promoted.contains(event.value)
                && !waiting.iter().any(is_known)
                && let Some(candidate) = self.candidate(shape, event, events)
                && self.is_worthwhile(&candidate)
            {
                waiting.push(candidate);
            }
        }
        // Once a store has left the loop, one that came before it may be the last.
        for _ in 0..MOST_LOCATIONS {
            let Some(next) = waiting.iter().position(|candidate| self.is_stored_last(candidate, events)) else { break };
            let candidate = waiting.remove(next);
            for &access in &candidate.accesses {
                self.promoted.insert(access);
            }
            self.chosen.push(candidate);
        }
    }

    /// The location of a store, if the loop's loads of it see only its own stores, and its other loads do not.
    fn candidate(&self, shape: LoopShape, store: &Event, events: &[Event]) -> Option<Candidate> {
        let (function, context, forest) = (self.function, self.context, self.forest);
        let (Effect::Write(mut place), &Kind::Store { address, value, mut access }) =
            (store.effect, function.kind(store.value))
        else {
            return None;
        };
        if matches!(place.base, Base::Value(base) if !forest.is_invariant(shape, base)) {
            return None;
        }
        let ty = function.ty(value);

        let (mut accesses, mut others) = (Vec::new(), Vec::new());
        let (mut types, mut is_always_stored) = (AccessTypes::NONE, false);
        let last_certain_block = forest.last_certain_block(shape);
        for event in events {
            let (Effect::Read(other) | Effect::Write(other)) = event.effect else {
                others.push(event);
                continue;
            };
            if !other.is_same(&place) {
                others.push(event);
                continue;
            }
            let accessed = match *function.kind(event.value) {
                Kind::Store { value, .. } => {
                    is_always_stored |= forest.dominators.dominates(forest.places[event.value]?, last_certain_block);
                    value
                }
                _ => event.value,
            };
            if function.ty(accessed) != ty {
                return None;
            }
            access = common_access(access, plain_access(function, event.value)?);
            types = types.union(other.types);
            accesses.push(event.value);
        }
        place.types = types;
        if others.iter().any(|event| event.may_read(&place) || event.may_supply(&place)) {
            return None;
        }

        // The store on the way out must not be the first to touch memory that is missing or read-only.
        is_always_stored &= !events.iter().any(Event::may_stop);
        let may_be_read_only = matches!(place.base, Base::Symbol(symbol)
            if place.is_constant || context.module.symbols[symbol].section.is_some());
        let is_writable = place.is_in_bounds(function, context, access.align) && !may_be_read_only;
        // Putting back the old value would undo what a handler has stored meanwhile.
        let is_own = place.is_private && matches!(place.origin, Origin::Local(_));
        let may_race = context.machine.interrupts.is_some() && !is_own;
        // A value with spare bits would not put back the bytes that it was loaded from.
        let can_store = is_always_stored || (is_writable && !may_race && is_dense(context.model, ty));
        let address_type = function.ty(address);
        can_store.then_some(Candidate { shape, place, accesses, ty, address_type, access, is_always_stored })
    }

    fn is_worthwhile(&self, candidate: &Candidate) -> bool {
        let blocks = candidate.accesses.iter().filter_map(|&value| self.forest.places[value]);
        let runs: f32 = blocks.map(|block| self.frequencies.block(block)).sum();
        runs > 2.0 * self.frequencies.block(candidate.shape.preheader)
    }

    /// Whether no path leaves the loop with another write that may overlap the location after the last store to it.
    fn is_stored_last(&self, candidate: &Candidate, events: &[Event]) -> bool {
        // For each block that writes the location or something that may overlap it: whether the other comes last.
        let mut ends_overwritten: FxHashMap<Block, bool> = FxHashMap::default();
        let mut pending = Vec::new();
        for event in events.iter().filter(|event| !self.promoted.contains(event.value)) {
            if !event.may_overwrite(&candidate.place) {
                continue;
            }
            let Some(block) = self.forest.places[event.value] else { return false };
            ends_overwritten.insert(block, !candidate.accesses.contains(&event.value));
            pending.push(block);
        }
        pending.retain(|block| ends_overwritten[block]);

        let mut seen: FxHashSet<Block> = pending.iter().copied().collect();
        while let Some(block) = pending.pop() {
            for &next in self.forest.cfg.successors(block) {
                if !self.forest.loops.contains(candidate.shape.id, next) {
                    return false;
                }
                if !ends_overwritten.contains_key(&next) && seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        true
    }
}

/// What is true of both accesses.
fn common_access(first: MemoryAccess, second: MemoryAccess) -> MemoryAccess {
    MemoryAccess {
        align: first.align.min(second.align),
        class: if first.class == second.class { first.class } else { AliasClass::Any },
        member: if first.member == second.member { first.member } else { 0 },
        ..first
    }
}

/// `landings` holds the block that has been put on each exit edge so far.
fn promote(
    function: &mut Function,
    context: &Context,
    forest: &Forest,
    candidate: &Candidate,
    landings: &mut FxHashMap<(Block, Block), Block>,
) {
    let &Candidate { shape, ref place, ty, address_type, access, .. } = candidate;
    let slot = function.slots.push(SlotData::new(place.size, context.model.align(ty)));
    let slot = function.leaf(Leaf::Slot(slot), Type::PTR);
    note_delayed_store(function, context, shape.preheader, place);
    for &value in &candidate.accesses {
        if let Kind::Load { address, .. } | Kind::Store { address, .. } = &mut function.values[value].kind {
            *address = slot;
        }
    }
    // A loop that may never store must leave the memory readable as whatever type it had.
    let outer_access = if candidate.is_always_stored { access } else { access.untyped() };
    let mut folder = Folder::at_end_of(function, context, shape.preheader);
    let address = address_of(&mut folder, place, address_type);
    let first = folder.load(ty, address, outer_access);
    folder.store(slot, first, access);
    folder.append_to(shape.preheader);
    for (from, to) in forest.exits(shape) {
        let landing = *landings.entry((from, to)).or_insert_with(|| folder.function.split_edge(from, to));
        folder.loc = folder.function.blocks[from].loc;
        let last = folder.load(ty, slot, access);
        folder.store(address, last, outer_access);
        // In front of the stores that were promoted earlier, which came later in the loop.
        prepend(folder.function, landing, std::mem::take(&mut folder.emitted));
    }
}
