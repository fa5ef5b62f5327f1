//! Removes the stores that nothing can read, and those that write what is there already.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Kind, Leaf, Terminator, Value};

use super::delayed::note_delayed_store;
use super::events::{Effect, Event, Memory, plain_access};
use super::location::Location;
use super::origins::Origin;
use crate::context::Context;
use crate::memory::parts::is_dense;
use crate::program::summary::Summary;
use crate::support::blocks::tidy_cfg;
use crate::support::values::{Base, Places, places};

/// How many events and edges one store may look at.
const BUDGET: usize = 100;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let memory = Memory::new(function, context, &cfg);
    let mut pass = Pass {
        function,
        model: context.model,
        cfg: &cfg,
        places: places(function),
        events: SecondaryMap::new(),
        is_read: SecondaryMap::new(),
    };
    for &block in cfg.reverse_postorder() {
        pass.events[block] = memory.events_in(function, &[block]);
        for event in &pass.events[block] {
            if let Effect::Read(Location { origin: Origin::Local(local), .. }) = event.effect {
                pass.is_read[local] = true;
            }
        }
    }
    // Two sweeps, because each kind of removal relies on stores that the other takes away.
    let repeated = pass.remove(Pass::is_repeated);
    let dead = pass.remove(|pass, block, position, place| {
        matches!(place.origin, Origin::Symbol(symbol) if context.facts[symbol].never_read)
            || pass.is_dead(block, position, place)
    });
    let mut removed: SecondaryMap<Value, bool> = SecondaryMap::new();
    for &(value, _) in repeated.iter().chain(&dead) {
        removed[value] = true;
    }
    let homes = pass.places;
    for (store, place) in &dead {
        note_delayed_store(function, context, homes[*store].unwrap_or(Function::ENTRY), place);
    }
    for data in function.blocks.values_mut() {
        data.body.retain(|&value| !removed[value]);
    }
    !repeated.is_empty() || !dead.is_empty()
}

struct Pass<'a> {
    function: &'a Function,
    model: zsim_ir::DataModel,
    cfg: &'a Cfg,
    places: Places,
    events: SecondaryMap<Block, Vec<Event>>,
    is_read: SecondaryMap<Value, bool>,
}

impl Pass<'_> {
    /// Takes the writes that `is_needless` picks out of the events, and lists them.
    fn remove(&mut self, is_needless: impl Fn(&Self, Block, usize, &Location) -> bool) -> Vec<(Value, Location)> {
        let mut removed = Vec::new();
        for &block in self.cfg.reverse_postorder() {
            for position in 0..self.events[block].len() {
                if let Event { value, effect: Effect::Write(place) } = self.events[block][position]
                    && plain_access(self.function, value).is_some()
                    && is_needless(self, block, position, &place)
                {
                    self.events[block][position].effect = Effect::Other(Summary::NOTHING);
                    removed.push((value, place));
                }
            }
        }
        removed
    }

    fn slot_of(&self, place: &Location) -> Option<Value> {
        let Origin::Local(local) = place.origin else { return None };
        matches!(self.function.as_leaf(local), Some(Leaf::Slot(_))).then_some(local)
    }

    /// Whether every path overwrites the location, or ends its life, before it can be read.
    fn is_dead(&self, block: Block, position: usize, place: &Location) -> bool {
        let slot = self.slot_of(place);
        if slot.is_some_and(|slot| place.is_private && !self.is_read[slot]) {
            return true;
        }
        let home = if let Base::Value(base) = place.base { self.places[base] } else { None };
        let (mut budget, mut seen) = (BUDGET, Vec::new());
        let mut pending = vec![(block, position + 1)];
        'paths: while let Some((block, start)) = pending.pop() {
            for event in &self.events[block][start..] {
                if budget == 0 || event.may_read(place) {
                    return false;
                }
                budget -= 1;
                if matches!(event.effect, Effect::Write(later) if later.covers(place).is_some()) {
                    continue 'paths;
                }
            }
            let successors = self.cfg.successors(block);
            let returns = matches!(self.function.blocks[block].terminator, Terminator::Return(_));
            let is_seen_later = successors.is_empty() && !(returns && slot.is_some());
            if is_seen_later || successors.len() > budget || home.is_some_and(|home| successors.contains(&home)) {
                return false;
            }
            budget -= successors.len();
            for &next in successors {
                if !seen.contains(&next) {
                    seen.push(next);
                    pending.push((next, 0));
                }
            }
        }
        true
    }

    /// Whether a store writes the value that was just read from its location, or written there, as the same type.
    fn is_repeated(&self, block: Block, position: usize, place: &Location) -> bool {
        let Kind::Store { value: contents, access, .. } = *self.function.kind(self.events[block][position].value)
        else {
            return false;
        };
        if !is_dense(self.model, self.function.ty(contents)) {
            return false;
        }
        for event in self.events[block][..position].iter().rev().take(BUDGET) {
            let (holds_contents, writes) = match (event.effect, self.function.kind(event.value)) {
                (Effect::Read(other), _) => (other.is_same(place) && event.value == contents, false),
                (Effect::Write(other), &Kind::Store { value, .. }) => (other.is_same(place) && value == contents, true),
                _ => (false, false),
            };
            if holds_contents && let Some(earlier) = plain_access(self.function, event.value) {
                return access.keeps_type_after(earlier, writes);
            }
            if event.may_overwrite(place) {
                return false;
            }
        }
        false
    }
}
