//! Stack colouring: gives one slot to variables that are never in use at once, such as those of sibling blocks and of
//! different inlined calls.
//!
//! It runs before any pass has moved or removed an access, while the slots' lifetimes still hold. From then on the
//! variables are one object, so the aliasing rule keeps their accesses in order.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::SourceNote;
use zsim_ir::{Function, Leaf, Replacements, Series, Slot, SlotLifetime, Type};

use super::origins::Origins;
use crate::Level;
use crate::context::Context;
use crate::support::binds;
use crate::support::blocks::prepend;

/// A smaller slot whose address goes nowhere may yet be replaced by values, once its loops are unrolled. Sharing would
/// prevent that.
const LEAST_PRIVATE_BYTES: u32 = 128;
/// Without optimisation every variable has a slot, and the small ones are left apart for the debugger's watchpoints.
const LEAST_UNOPTIMISED_BYTES: u32 = 32;
/// How many slots are tried as the host of each other one.
const MOST_HOSTS: usize = 256;

struct Candidate {
    slot: Slot,
    lifetime: SlotLifetime,
    /// Slots whose addresses escape are kept apart from the rest, which calls cannot reach.
    escapes: bool,
}

/// A slot that others move into.
struct Host {
    slot: Slot,
    series: Series,
    escapes: bool,
    /// The last number of each lifetime so far, by its first. They do not overlap.
    occupied: BTreeMap<u32, u32>,
}

impl Host {
    fn has_room_for(&self, guest: &Candidate) -> bool {
        let SlotLifetime { series, first, last } = guest.lifetime;
        let latest = self.occupied.range(..=last).next_back();
        series == self.series && guest.escapes == self.escapes && latest.is_none_or(|(_, &end)| end < first)
    }
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let mut candidates = candidates(function, context);
    // The largest come first, so that a host is at least as large as its guests.
    candidates.sort_by_key(|candidate| std::cmp::Reverse(function.slots[candidate.slot].size));

    let mut hosts: Vec<Host> = Vec::new();
    let mut moves = Vec::new();
    for candidate in candidates {
        let SlotLifetime { series, first, last } = candidate.lifetime;
        if let Some(host) = hosts.iter_mut().find(|host| host.has_room_for(&candidate)) {
            host.occupied.insert(first, last);
            moves.push((candidate.slot, host.slot));
        } else if hosts.len() < MOST_HOSTS {
            let occupied = BTreeMap::from([(first, last)]);
            hosts.push(Host { slot: candidate.slot, series, escapes: candidate.escapes, occupied });
        }
    }
    if moves.is_empty() {
        return false;
    }
    move_in(function, context, &moves);
    true
}

/// Later passes move accesses without regard to lifetimes, so none may outlast this pass, even if it is disabled.
pub fn forget_lifetimes(function: &mut Function) {
    for slot in function.slots.values_mut() {
        slot.lifetime = None;
    }
}

/// The slots that are worth sharing, in the order of their first uses.
fn candidates(function: &Function, context: &Context) -> Vec<Candidate> {
    let is_optimised = context.options.level != Level::O0;
    let least_bytes = if is_optimised { 1 } else { LEAST_UNOPTIMISED_BYTES };
    let lifetime_of = |slot: Slot| function.slots[slot].lifetime.filter(|_| function.slots[slot].size >= least_bytes);
    if function.slots.keys().filter_map(lifetime_of).count() < 2 {
        return Vec::new();
    }

    let mut used = Vec::new();
    let mut is_seen: SecondaryMap<Slot, bool> = SecondaryMap::new();
    function.for_each_use(|address| {
        if let Some(Leaf::Slot(slot)) = function.as_leaf(address)
            && let Some(lifetime) = lifetime_of(slot)
            && !std::mem::replace(&mut is_seen[slot], true)
        {
            used.push((slot, lifetime, address));
        }
    });
    if used.len() < 2 {
        return Vec::new();
    }

    let origins = Origins::new(function, context.module, context.facts, &Cfg::new(function));
    let mut candidates = Vec::new();
    for (slot, lifetime, address) in used {
        let escapes = !is_optimised || origins.has_escaped(address);
        if escapes || context.wants_small_code() || function.slots[slot].size >= LEAST_PRIVATE_BYTES {
            candidates.push(Candidate { slot, lifetime, escapes });
        }
    }
    candidates
}

/// Puts the second slot of each pair in the place of the first.
fn move_in(function: &mut Function, context: &Context, moves: &[(Slot, Slot)]) {
    let mut host_of: SecondaryMap<Slot, Option<Slot>> = SecondaryMap::new();
    let mut notes = Vec::new();
    for &(guest, host) in moves {
        host_of[guest] = Some(host);
        function.slots[host].align = function.slots[host].align.max(function.slots[guest].align);
        // A slot names only one variable, so a `Bind` tells the debugger of the others.
        if let Some(variable) = function.slots[guest].variable.take() {
            let address = Some(binds::address(function, Leaf::Slot(host), Type::PTR));
            let loc = context.module.debug.variables[variable].loc;
            notes.push(function.add_bind(SourceNote::Resides { variable, address }, loc));
        }
    }
    prepend(function, Function::ENTRY, notes);

    let mut replacements = Replacements::default();
    for value in function.values.keys() {
        if let Some(Leaf::Slot(guest)) = function.as_leaf(value)
            && let Some(host) = host_of[guest]
        {
            replacements.insert(value, function.leaf(Leaf::Slot(host), Type::PTR));
        }
    }
    replacements.apply(function);
}
