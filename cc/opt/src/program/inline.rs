//! Replaces a call by a copy of its callee. `inline_policy` says which.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use zsim_ir::debug::{InlineSite, Loc, NOT_INLINED, SourceNote};
use zsim_ir::{
    Block, BlockData, Function, Kind, Leaf, Replacements, Series, Slot, SlotData, SlotLifetime, Terminator, Type, Value,
};

use crate::support::binds;
use crate::support::blocks::{add_phi, prepend};

/// A slot of up to this size is copied for each call, where it has the best chance to be replaced by values.
const LARGEST_UNSHARED: u32 = 16;

/// Inlines these calls, which must be in the order in which their blocks hold them.
pub fn inline_calls(
    caller: &mut Function,
    calls: &[(Block, Value, &Function)],
    sites: &mut PrimaryMap<InlineSite, Loc>,
) {
    let mut replacements = Replacements::default();
    let mut shared: FxHashMap<*const Function, Vec<Slot>> = FxHashMap::default();
    let mut lifetimes = lifetimes_of(calls);
    // Last first, so that splitting a block moves each instruction once.
    for &(block, call, callee) in calls.iter().rev() {
        caller.restrictions.include_inlined(&callee.restrictions);
        let site = sites.push(caller.values[call].loc);
        let sites = SiteMap { table: sites, copies: FxHashMap::from_iter([(NOT_INLINED, site)]) };
        let slots = shared.entry(callee).or_default();
        *slots = copy_slots(caller, callee, slots, lifetimes.pop().expect("each call has its lifetimes"));
        inline(caller, block, call, callee, slots, sites, &mut replacements);
    }
    replacements.apply(caller);
}

/// The lifetime of one call, and that of all the calls to its callee together.
#[derive(Clone, Copy)]
struct Lifetimes {
    call: SlotLifetime,
    callee: SlotLifetime,
}

/// Numbers the calls such that those to one callee are neighbours.
fn lifetimes_of(calls: &[(Block, Value, &Function)]) -> Vec<Lifetimes> {
    let mut counts: FxHashMap<*const Function, u32> = FxHashMap::default();
    for &(.., callee) in calls {
        *counts.entry(callee).or_default() += 1;
    }

    let range = |first, last| SlotLifetime { series: Series::InlinedCalls, first, last };
    let mut next: FxHashMap<*const Function, Lifetimes> = FxHashMap::default();
    let (mut lifetimes, mut numbered) = (Vec::new(), 0);
    for &(.., callee) in calls {
        let own = next.entry(callee).or_insert_with(|| {
            let first = numbered;
            numbered += counts[&std::ptr::from_ref(callee)];
            Lifetimes { call: range(first, first), callee: range(first, numbered - 1) }
        });
        lifetimes.push(*own);
        own.call = range(own.call.first + 1, own.call.first + 1);
    }
    lifetimes
}

/// The caller's slot for each of the callee's. Copies of one callee use a slot in the same way, so they share the large
/// ones that the `earlier` copy has. The pass `share-slots` decides on the rest.
fn copy_slots(caller: &mut Function, callee: &Function, earlier: &[Slot], lifetimes: Lifetimes) -> Vec<Slot> {
    let copy = |(index, slot): (usize, &SlotData)| {
        let is_large = slot.size > LARGEST_UNSHARED;
        if let Some(&shared) = earlier.get(index).filter(|_| is_large) {
            return shared;
        }
        let lifetime = Some(if is_large { lifetimes.callee } else { lifetimes.call });
        // A slot cannot say which inlined call its variable belongs to, so a `Bind` does.
        caller.slots.push(SlotData { variable: None, lifetime, ..*slot })
    };
    callee.slots.values().enumerate().map(copy).collect()
}

/// Gives the calls that were inlined into the callee new records, below that of this call.
struct SiteMap<'a> {
    table: &'a mut PrimaryMap<InlineSite, Loc>,
    copies: FxHashMap<InlineSite, InlineSite>,
}

impl SiteMap<'_> {
    fn carry(&mut self, loc: Loc) -> Loc {
        let (mut site, mut missing) = (loc.site, Vec::new());
        while !self.copies.contains_key(&site) {
            missing.push(site);
            site = self.table[site].site;
        }
        let mut copy = self.copies[&site];
        for original in missing.into_iter().rev() {
            copy = self.table.push(Loc { site: copy, ..self.table[original] });
            self.copies.insert(original, copy);
        }
        if loc == Loc::UNKNOWN { loc } else { Loc { site: copy, ..loc } }
    }
}

fn inline(
    caller: &mut Function,
    block: Block,
    call: Value,
    callee: &Function,
    slots: &[Slot],
    mut sites: SiteMap,
    replacements: &mut Replacements,
) {
    let (Kind::Call(details), loc) = (caller.kind(call).clone(), caller.values[call].loc) else { return };
    let Some(position) = caller.blocks[block].body.iter().rposition(|&value| value == call) else { return };
    let after = caller.split_block(block, position + 1);
    caller.blocks[block].body.pop();

    let first_block = caller.blocks.len() as u32;
    let new_block = |old: Block| Block::from_u32(first_block + old.as_u32());
    let values = copy_values(caller, callee, &details.args, slots, &mut sites);
    let mut returns = Vec::new();
    for (old, data) in &callee.blocks {
        let body: Vec<Value> = data.body.iter().filter_map(|&value| values[value]).collect();
        for &value in &body {
            let kind = &mut caller.values[value].kind;
            kind.for_each_mention_mut(|operand| *operand = values[*operand].unwrap_or(*operand));
            if let Kind::Phi(entries) = kind {
                for entry in entries.iter_mut() {
                    entry.0 = new_block(entry.0);
                }
            }
        }
        let mut terminator = data.terminator.clone();
        terminator.for_each_operand_mut(|operand| *operand = values[*operand].unwrap_or(*operand));
        for target in terminator.successors_mut() {
            *target = new_block(*target);
        }
        if let Terminator::Return(results) = terminator {
            returns.push((new_block(old), results));
            terminator = Terminator::Jump(after);
        }
        let runs = share_of_runs(data.runs, caller.blocks[block].runs, callee.blocks[Function::ENTRY].runs);
        caller.blocks.push(BlockData { body, terminator, loc: sites.carry(data.loc), runs });
    }
    for (data, &slot) in callee.slots.values().zip(slots) {
        if let Some(variable) = data.variable {
            let address = Some(binds::address(caller, Leaf::Slot(slot), Type::PTR));
            let bind = caller.add_bind(SourceNote::Resides { variable, address }, sites.carry(callee.loc));
            caller.blocks[block].body.push(bind);
        }
    }
    caller.blocks[block].terminator = Terminator::Jump(new_block(Function::ENTRY));
    caller.blocks[block].loc = loc;

    let readers = caller.blocks[after].body.iter().map_while(|&value| match *caller.kind(value) {
        Kind::Result(source, index) if source == call => Some((value, usize::from(index))),
        _ => None,
    });
    let results: Vec<(Value, usize)> = if details.results.len() == 1 { vec![(call, 0)] } else { readers.collect() };
    for (old, index) in results {
        let entries = returns.iter().map(|(from, results)| (*from, results[index])).collect();
        replacements.insert(old, add_phi(caller, after, caller.ty(old), entries));
    }
    if callee.values.values().any(|inst| matches!(inst.kind, Kind::Alloca { .. })) {
        let saved = caller.add_inst(Kind::StackSave, Type::PTR, loc);
        let restore = caller.add_inst(Kind::StackRestore(saved), Type::VOID, loc);
        caller.blocks[block].body.push(saved);
        prepend(caller, after, [restore]);
    }
}

/// How many of a callee block's measured runs fall to one call site, in proportion to the calls that it made.
fn share_of_runs(runs: Option<u64>, calls_here: Option<u64>, all_calls: Option<u64>) -> Option<u64> {
    let share = (u128::from(runs?) * u128::from(calls_here?)).checked_div(all_calls?.into())?;
    share.try_into().ok()
}

/// Adds the callee's values to the caller, with their operands as yet unchanged.
fn copy_values(
    caller: &mut Function,
    callee: &Function,
    args: &[Value],
    slots: &[Slot],
    sites: &mut SiteMap,
) -> SecondaryMap<Value, Option<Value>> {
    let mut values = SecondaryMap::with_capacity(callee.values.len());
    for (value, inst) in &callee.values {
        values[value] = Some(match inst.kind {
            Kind::Leaf(Leaf::Param(index)) => args[index as usize],
            Kind::Leaf(Leaf::Slot(slot)) => caller.leaf(Leaf::Slot(slots[slot.as_u32() as usize]), inst.ty),
            Kind::Leaf(leaf) => caller.leaf(leaf, inst.ty),
            _ => caller.add_inst(inst.kind.clone(), inst.ty, sites.carry(inst.loc)),
        });
    }
    values
}
