//! Keeps a location that a loop writes in a register: it is loaded before the loop and stored on the way out.
//!
//! The loop's accesses are pointed at a new slot, which the next run of scalar replacement removes.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::{AliasClass, Block, Function, Kind, Leaf, MemoryAccess, SlotData, Type, Value};

use super::forest::{Forest, Shape};
use crate::context::Context;
use crate::fold::Folder;
use crate::memory::events::{Effect, Event, Memory, address_of, hide_variable, plain_access};
use crate::memory::location::Location;
use crate::memory::parts::is_dense;
use crate::support::blocks::prepend;
use crate::support::values::Base;

const MOST_EVENTS: usize = 400;
const MOST_EXITS: usize = 12;
const MOST_LOCATIONS: usize = 10;

struct Candidate {
    place: Location,
    accesses: Vec<Value>,
    ty: Type,
    address_type: Type,
    access: MemoryAccess,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let memory = Memory::new(function, context, &forest.cfg);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let mut plans = Vec::new();
    let mut is_taken: SecondaryMap<Value, bool> = SecondaryMap::new();
    // Outer loops first, so that a location leaves as many loops as it can.
    for shape in forest.shapes().into_iter().rev() {
        let events = memory.events_in(function, forest.blocks(shape));
        let exits = forest.exits(shape);
        let leaves_by_label = exits.iter().any(|exit| function.labels.contains(&exit.1));
        if events.len() > MOST_EVENTS || exits.len() > MOST_EXITS || leaves_by_label {
            continue;
        }
        let before = plans.len();
        for event in &events {
            if plans.len() < before + MOST_LOCATIONS
                && !is_taken[event.value]
                && let Some(candidate) = candidate(function, context, &forest, shape, event, &events)
            {
                let runs = candidate
                    .accesses
                    .iter()
                    .filter_map(|&value| forest.places[value])
                    .map(|block| frequencies.block(block));
                if runs.sum::<f32>() > 2.0 * frequencies.block(shape.preheader) {
                    candidate.accesses.iter().for_each(|&value| is_taken[value] = true);
                    plans.push((shape, candidate));
                }
            }
        }
    }
    let mut landings = FxHashMap::default();
    plans.iter().for_each(|(shape, candidate)| promote(function, context, &forest, *shape, candidate, &mut landings));
    !plans.is_empty()
}

/// The location of a store, if the loop touches it only through loads and stores of exactly that.
fn candidate(
    function: &Function,
    context: &Context,
    forest: &Forest,
    shape: Shape,
    store: &Event,
    events: &[Event],
) -> Option<Candidate> {
    let (Effect::Write(place), &Kind::Store { address, value, access }) = (store.effect, function.kind(store.value))
    else {
        return None;
    };
    if matches!(place.base, Base::Value(base) if !forest.is_invariant(shape, base)) {
        return None;
    }
    let mut found =
        Candidate { place, accesses: Vec::new(), ty: function.ty(value), address_type: function.ty(address), access };
    let same = |event: &Event| match event.effect {
        Effect::Read(other) | Effect::Write(other) => Some(other).filter(|other| other.is_same(&place)),
        Effect::Other(_) => None,
    };
    found.place.classes = events.iter().filter_map(same).fold(0, |classes, other| classes | other.classes);
    for event in events {
        if same(event).is_none() {
            (!event.may_read(&found.place) && !event.may_write(&found.place)).then_some(())?;
            continue;
        }
        let ty = match *function.kind(event.value) {
            Kind::Store { value, .. } => function.ty(value),
            _ => function.ty(event.value),
        };
        let other = plain_access(function, event.value).filter(|_| ty == found.ty)?;
        found.access.align = found.access.align.min(other.align);
        found.access.class = if other.class == found.access.class { other.class } else { AliasClass::Any };
        found.access.member = if other.member == found.access.member { other.member } else { 0 };
        found.accesses.push(event.value);
    }
    // The store on the way out must not be the first to touch memory that is missing or read-only.
    let is_certain = forest.dominators.dominates(forest.places[store.value]?, forest.last_certain_block(shape))
        && !events.iter().any(Event::may_stop);
    let is_writable = place.is_in_bounds(function, context, found.access.align)
        && !matches!(place.base, Base::Symbol(symbol) if place.is_constant || context.module.symbols[symbol].section.is_some());
    // A value with spare bits would not put back the bytes that it was loaded from.
    (is_certain || (is_writable && is_dense(context.model, found.ty))).then_some(found)
}

fn promote(
    function: &mut Function,
    context: &Context,
    forest: &Forest,
    shape: Shape,
    candidate: &Candidate,
    landings: &mut FxHashMap<(Block, Block), Block>,
) {
    let &Candidate { ref place, ty, address_type, access, .. } = candidate;
    let slot = function.slots.push(SlotData { size: place.size, align: context.model.align(ty), variable: None });
    let slot = function.leaf(Leaf::Slot(slot), Type::PTR);
    hide_variable(function, context, place);
    for &value in &candidate.accesses {
        if let Kind::Load { address, .. } | Kind::Store { address, .. } = &mut function.values[value].kind {
            *address = slot;
        }
    }
    let mut folder = Folder::at_end_of(function, context, shape.preheader);
    let address = address_of(&mut folder, place, address_type);
    let first = folder.load(ty, address, access);
    folder.store(slot, first, access);
    folder.append_to(shape.preheader);
    for (from, to) in forest.exits(shape) {
        let landing = *landings.entry((from, to)).or_insert_with(|| folder.function.split_edge(from, to));
        folder.loc = folder.function.blocks[from].loc;
        let last = folder.load(ty, slot, access);
        folder.store(address, last, access);
        prepend(folder.function, landing, std::mem::take(&mut folder.emitted));
    }
}
