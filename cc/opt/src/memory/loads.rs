//! Removes the loads whose value is already at hand, on every path or on the frequent ones.
//!
//! Each load searches backwards, a bounded distance, for stores and loads of its location, and follows
//! its address through phis. Where the paths that lack the value are much rarer than the load, they get a
//! load of their own.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Frequencies;
use zsim_ir::{Block, Function, Kind, Replacements, Type, Value};

use super::events::{Effect, Event, Memory, address_of, plain_access};
use super::location::Location;
use super::parts::is_dense;
use crate::context::Context;
use crate::fold::Folder;
use crate::loops::forest::Forest;
use crate::support::ssa::Renamer;
use crate::support::values::{Base, incoming};

/// How many events and edges one load may look at.
const BUDGET: usize = 240;
const MOST_NEW_LOADS: usize = 3;
/// New loads may run at most this often, against the one that they replace.
const MOST_NEW_FREQUENCY: f32 = 0.65;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let memory = Memory::new(function, context, &forest.cfg);
    let mut events: SecondaryMap<Block, Vec<Event>> = SecondaryMap::new();
    for &block in forest.cfg.reverse_postorder() {
        events[block] = memory.events_in(function, &[block]);
    }
    let mut pass = Pass {
        frequencies: context.frequencies(function, &forest.cfg, &forest.loops),
        folder: Folder::new(function, context, zsim_ir::debug::Loc::UNKNOWN),
        renamer: Renamer::new(&forest.cfg, &forest.dominators),
        forest: &forest,
        memory,
        events,
        replacements: Replacements::default(),
        reached: Vec::new(),
        positions: SecondaryMap::new(),
        additions: Vec::new(),
    };
    for &block in forest.cfg.reverse_postorder() {
        pass.visit(block);
    }
    let Pass { renamer, replacements, additions, .. } = pass;
    for (block, value) in additions {
        function.blocks[block].body.push(value);
    }
    renamer.finish(function);
    let changed = !replacements.is_empty();
    replacements.apply(function);
    changed
}

#[derive(Clone, Copy, PartialEq)]
enum Finding {
    /// This instruction reads or writes the whole location, which starts at this offset in its own.
    Source(Value, u32),
    Untouched,
    Lost,
}

/// The end of a block that the search has come to.
#[derive(Clone, Copy)]
struct Reached {
    block: Block,
    place: Location,
    finding: Finding,
    /// Whether the value is there on some path.
    is_supplied: bool,
}

#[derive(Clone, Copy)]
struct Query {
    load: Value,
    block: Block,
    place: Location,
    ty: Type,
    /// Whether the load runs whenever its block is entered.
    is_certain: bool,
}

struct Pass<'a, 'r> {
    folder: Folder<'a>,
    forest: &'a Forest,
    frequencies: Frequencies,
    memory: Memory<'a>,
    events: SecondaryMap<Block, Vec<Event>>,
    renamer: Renamer<'r>,
    replacements: Replacements,
    reached: Vec<Reached>,
    /// A block's index in `reached`, if that entry is for it.
    positions: SecondaryMap<Block, u32>,
    /// Instructions for the ends of blocks.
    additions: Vec<(Block, Value)>,
}

impl Pass<'_, '_> {
    fn visit(&mut self, block: Block) {
        let mut earlier: Vec<Event> = Vec::with_capacity(self.events[block].len());
        let mut is_certain = true;
        for value in self.folder.function.blocks[block].body.clone() {
            self.replacements.rewrite(&mut self.folder.function.values[value].kind);
            let before = earlier.len();
            self.memory.events_of(self.folder.function, value, |event| earlier.push(event));
            is_certain &= !earlier[before..].iter().any(Event::may_stop);
            if let (Kind::Load { .. }, &[Event { effect: Effect::Read(place), .. }]) =
                (self.folder.function.kind(value), &earlier[before..])
            {
                self.folder.loc = self.folder.function.values[value].loc;
                let query = Query { load: value, block, place, ty: self.folder.ty(value), is_certain };
                if let Some(known) = self.answer(query, &earlier[..before]) {
                    self.replacements.insert(value, known);
                }
            }
            self.folder.emitted.push(value);
        }
        earlier.extend(self.events[block].iter().filter(|event| self.forest.places[event.value].is_none()));
        self.events[block] = earlier;
        self.folder.function.blocks[block].body = std::mem::take(&mut self.folder.emitted);
    }

    fn scan(&self, events: &[Event], place: &Location, budget: &mut usize) -> Finding {
        for event in events.iter().rev() {
            let Some(left) = budget.checked_sub(1) else { return Finding::Lost };
            *budget = left;
            if let Effect::Read(other) | Effect::Write(other) = &event.effect
                && let Some(offset) = other.covers(place)
                && plain_access(self.folder.function, event.value).is_some()
                && !matches!(self.folder.function.kind(event.value), Kind::Copy { .. })
            {
                return Finding::Source(event.value, offset);
            }
            if event.may_supply(place) {
                return Finding::Lost;
            }
        }
        Finding::Untouched
    }

    /// The value that a load or a store leaves in its location.
    fn contents(&self, source: Value) -> Value {
        self.replacements.resolve(match *self.folder.function.kind(source) {
            Kind::Store { value, .. } => value,
            _ => source,
        })
    }

    fn extract(&mut self, source: Value, offset: u32, ty: Type) -> Option<Value> {
        self.folder.numbering = Default::default();
        match *self.folder.function.kind(source) {
            Kind::Fill { byte, .. } => self.folder.repeated(byte, ty),
            // A 24-bit load does not show what the fourth byte holds.
            Kind::Load { .. }
                if self.folder.ty(source) != ty && !is_dense(self.folder.context.model, self.folder.ty(source)) =>
            {
                None
            }
            _ => self.folder.reload(self.contents(source), offset, ty),
        }
    }

    fn answer(&mut self, query: Query, earlier: &[Event]) -> Option<Value> {
        let mut budget = BUDGET;
        match self.scan(earlier, &query.place, &mut budget) {
            Finding::Source(source, offset) => return self.extract(source, offset, query.ty),
            Finding::Lost => return None,
            Finding::Untouched => {}
        }
        self.reached.clear();
        self.reach_predecessors(query.block, query.place, &mut budget)?;
        self.search(query, &mut budget);
        let mut ends = self.reached.iter().filter(|end| end.finding != Finding::Untouched);
        if let (Some(&Reached { finding: Finding::Source(source, offset), .. }), None) = (ends.next(), ends.next()) {
            return self.extract(source, offset, query.ty);
        }
        self.merge(query)
    }

    fn position(&self, block: Block) -> Option<usize> {
        let position = self.positions[block] as usize;
        self.reached.get(position).is_some_and(|end| end.block == block).then_some(position)
    }

    /// Queues the predecessors of a block, unless the location has no address in one or two addresses.
    fn reach_predecessors(&mut self, block: Block, place: Location, budget: &mut usize) -> Option<()> {
        let predecessors = self.forest.cfg.predecessors(block);
        *budget = budget.checked_sub(predecessors.len()).filter(|_| !predecessors.is_empty())?;
        let before = self.reached.len();
        for &from in predecessors {
            match (self.translate(place, from, block), self.position(from)) {
                (Some(place), Some(position)) if self.reached[position].place.is_same(&place) => {}
                (Some(place), None) => {
                    self.positions[from] = self.reached.len() as u32;
                    self.reached.push(Reached { block: from, place, finding: Finding::Lost, is_supplied: false });
                }
                _ => {
                    self.reached.truncate(before);
                    return None;
                }
            }
        }
        Some(())
    }

    /// A location at the start of `block`, as it is named at the end of `from`.
    fn translate(&self, place: Location, from: Block, block: Block) -> Option<Location> {
        let function = &*self.folder.function;
        match place.base {
            Base::Value(base) if self.forest.places[base] == Some(block) => {
                let address = self.replacements.resolve(incoming(function, base, from)?);
                let moved = self.memory.locate(function, address, place.size, place.types);
                Some(Location { offset: moved.offset + place.offset, ..moved })
            }
            // An instruction that this pass made, whose block is not on record.
            Base::Value(base) if self.forest.places[base].is_none() && function.as_leaf(base).is_none() => None,
            _ => Some(place),
        }
    }

    fn search(&mut self, query: Query, budget: &mut usize) {
        let mut next = 0;
        while let Some(&Reached { block, place, .. }) = self.reached.get(next) {
            self.reached[next].finding = match self.scan(&self.events[block], &place, budget) {
                Finding::Untouched if block == query.block => Finding::Lost,
                Finding::Untouched if self.reach_predecessors(block, place, budget).is_none() => Finding::Lost,
                finding => finding,
            };
            next += 1;
        }
    }

    /// The value at the end of a block, if it needs no instruction.
    fn ready_value(&mut self, finding: Finding, ty: Type) -> Option<Value> {
        let Finding::Source(source, _) = finding else { return None };
        match *self.folder.function.kind(source) {
            Kind::Fill { byte, .. } => (self.folder.constant(byte) == Some(0)).then(|| self.folder.int(ty, 0)),
            _ => Some(self.contents(source)).filter(|&value| self.folder.ty(value) == ty),
        }
    }

    /// Marks the blocks that the value reaches on some path, and lists those where it starts.
    fn spread(&mut self, ty: Type) -> Vec<(Block, Value)> {
        let (mut sources, mut pending) = (Vec::new(), Vec::new());
        for position in 0..self.reached.len() {
            if let Some(value) = self.ready_value(self.reached[position].finding, ty) {
                sources.push((self.reached[position].block, value));
                pending.push(position);
            }
        }
        while let Some(position) = pending.pop() {
            if !std::mem::replace(&mut self.reached[position].is_supplied, true) {
                let successors = self.forest.cfg.successors(self.reached[position].block);
                let open = successors.iter().take(BUDGET).filter_map(|&next| self.position(next));
                pending.extend(open.filter(|&next| self.reached[next].finding == Finding::Untouched));
            }
        }
        sources
    }

    fn merge(&mut self, query: Query) -> Option<Value> {
        let mut sources = self.spread(query.ty);
        if sources.is_empty() {
            return None;
        }
        let passing = self.reached.iter().filter(|end| end.is_supplied && end.finding == Finding::Untouched);
        let entered = passing.map(|end| end.block).chain([query.block]);
        let ends =
            entered.flat_map(|block| self.forest.cfg.predecessors(block)).filter_map(|&from| self.position(from));
        let mut gaps: Vec<Reached> =
            ends.map(|position| self.reached[position]).filter(|end| !end.is_supplied).collect();
        gaps.sort_unstable_by_key(|gap| gap.block);
        gaps.dedup_by_key(|gap| gap.block);
        let most = if self.folder.context.wants_small_code() { 1 } else { MOST_NEW_LOADS };
        let frequency: f32 = gaps.iter().map(|gap| self.frequencies.block(gap.block)).sum();
        if gaps.len() > most
            || frequency > self.frequencies.block(query.block) * MOST_NEW_FREQUENCY
            || !gaps.iter().all(|gap| self.can_load_at(query, gap))
        {
            return None;
        }
        for gap in gaps {
            sources.push((gap.block, self.add_load(query, &gap)?));
        }
        let variable = self.renamer.declare(query.ty);
        for (block, value) in sources {
            self.renamer.assign(variable, block, value);
        }
        Some(self.renamer.at_start(self.folder.function, variable, query.block))
    }

    /// Whether a load at the end of a block would run only when the program's own does.
    fn always_reaches_load(&self, query: Query, gap: &Reached) -> bool {
        query.is_certain && self.forest.cfg.successors(gap.block) == [query.block]
    }

    /// Whether a load at the end of a block cannot bring a new fault.
    fn can_load_at(&self, query: Query, gap: &Reached) -> bool {
        let function = &*self.folder.function;
        let Some(access) = plain_access(function, query.load) else { return false };
        let was_accessed = |end: &Reached| {
            matches!(end.finding, Finding::Source(source, 0) if plain_access(function, source).is_some_and(|done| done.align >= access.align))
                && end.place.is_same(&gap.place)
                && self.forest.dominators.dominates(end.block, gap.block)
        };
        let follows_load = query.place.is_same(&gap.place) && self.forest.dominators.dominates(query.block, gap.block);
        self.always_reaches_load(query, gap)
            || gap.place.is_in_bounds(function, self.folder.context, access.align)
            || follows_load
            || self.reached.iter().any(was_accessed)
    }

    fn add_load(&mut self, query: Query, gap: &Reached) -> Option<Value> {
        let Kind::Load { address, access } = *self.folder.function.kind(query.load) else { return None };
        let access = if self.always_reaches_load(query, gap) { access } else { access.untyped() };
        let (before, ty) = (self.folder.emitted.len(), self.folder.ty(address));
        self.folder.numbering = Default::default();
        let address = address_of(&mut self.folder, &gap.place, ty);
        let load = self.folder.load(query.ty, address, access);
        self.additions.extend(self.folder.emitted.drain(before..).map(|value| (gap.block, value)));
        self.events[gap.block].push(Event { value: load, effect: Effect::Read(gap.place) });
        Some(load)
    }
}
