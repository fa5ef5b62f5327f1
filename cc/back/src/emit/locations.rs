//! Turns a function's timeline into statements and location lists, now that its instructions have labels.

use std::collections::BTreeMap;

use zsim_asm::Symbol;
use zsim_asm::debug::{self as dwarf, Holder, Location, Span, View, Whereabouts};
use zsim_ir::debug::{Formula, InlineSite, Loc, Variable};

use super::Emitter;
use super::describe::Point;
use crate::debug::source_line;
use crate::debug::timeline::{Source, Subject};
use crate::pipeline::Finished;

#[derive(Default)]
pub struct Locations {
    pub statements: Vec<(Loc, dwarf::Statement)>,
    pub variables: BTreeMap<(InlineSite, Variable), Vec<Span>>,
    pub sightings: Vec<dwarf::Sighting>,
    pub delayed_stores: Vec<dwarf::DelayedStore>,
}

/// What has one location list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Variable(InlineSite, Variable),
    DelayedStore(usize),
}

/// One location list, as far as the code has been followed.
struct List {
    spans: Vec<Span>,
    /// Since when `parts` has been as it is.
    since: View,
    /// By offset and size in bytes.
    parts: BTreeMap<(u32, u8), Formula<dwarf::Source>>,
}

impl List {
    fn close(&mut self, owner: Owner, end: View) {
        if self.since != end
            && let Some((_, first)) = self.parts.first_key_value()
        {
            let location = match owner {
                Owner::Variable(..) => pieces(&self.parts),
                Owner::DelayedStore(_) => Location::Memory(first.clone()),
            };
            self.spans.push(Span { start: self.since, end, location });
        }
        self.since = end;
    }
}

impl Locations {
    pub fn follow(emitter: &mut Emitter, finished: &Finished, points: &[Point], end: Symbol) -> Locations {
        let timeline = &finished.timeline;
        let mut locations = Locations::default();
        let mut lists: BTreeMap<Owner, List> = BTreeMap::new();
        let mut events = timeline.events.iter().peekable();
        for point in points {
            let mut view = View { label: point.label, number: 0 };
            while let Some(event) = events.next_if(|event| event.origin <= point.origin) {
                for (subject, formula) in &event.changes {
                    let (owner, part) = match *subject {
                        Subject::Part(part) => (Owner::Variable(part.site, part.variable), (part.offset, part.bytes)),
                        Subject::DelayedStore(index) => (Owner::DelayedStore(index), (0, 0)),
                    };
                    let list =
                        lists.entry(owner).or_insert(List { spans: Vec::new(), since: view, parts: BTreeMap::new() });
                    list.close(owner, view);
                    match formula.as_ref().and_then(|formula| translate(emitter, finished, formula)) {
                        Some(formula) => list.parts.insert(part, formula),
                        None => list.parts.remove(&part),
                    };
                }

                let Some(statement) = &event.statement else { continue };
                let condition = statement.condition.as_ref().map(|formula| translate(emitter, finished, formula));
                if !matches!(condition, Some(None)) {
                    let described = dwarf::Statement {
                        view,
                        kind: statement.kind,
                        source: source_line(statement.loc),
                        condition: condition.flatten(),
                        only_in_sequence: event.last_in_block < point.origin,
                    };
                    locations.statements.push((statement.loc, described));
                    view.number += 1;
                }
            }
        }

        for store in &timeline.delayed_stores {
            let address = store.address.as_ref().and_then(|address| translate(emitter, finished, address));
            let whereabouts =
                address.map_or(Whereabouts::During(Vec::new()), |it| Whereabouts::Always(Location::Memory(it)));
            locations.delayed_stores.push(dwarf::DelayedStore { bytes: store.bytes, whereabouts });
        }
        for (owner, mut list) in lists {
            list.close(owner, View { label: end, number: 0 });
            match owner {
                Owner::Variable(site, variable) => _ = locations.variables.insert((site, variable), list.spans),
                Owner::DelayedStore(index) => {
                    locations.delayed_stores[index].whereabouts = Whereabouts::During(list.spans)
                }
            }
        }

        let label_of = |&origin: &u32| {
            points.get(points.partition_point(|point| point.origin < origin)).map_or(end, |it| it.label)
        };
        for sighting in &timeline.sightings {
            let labels = sighting.origins.iter().map(label_of).collect();
            locations.sightings.push(dwarf::Sighting { labels, holder: sighting.holder });
        }
        locations
    }
}

fn translate(emitter: &mut Emitter, finished: &Finished, formula: &Formula<Source>) -> Option<Formula<dwarf::Source>> {
    formula.substitute(|source| match source {
        Source::Held(holder) => Some(Formula::leaf(dwarf::Source::Held(holder))),
        Source::Seen(sighting) => Some(Formula::leaf(dwarf::Source::Seen(sighting))),
        Source::Address(address) => emitter.address_formula(finished, address),
    })
}

fn pieces(parts: &BTreeMap<(u32, u8), Formula<dwarf::Source>>) -> Location {
    let mut pieces = Vec::new();
    let mut end = 0;
    for (&(offset, bytes), formula) in parts {
        if offset > end {
            pieces.push((None, offset - end));
        }
        let location = match formula.as_leaf() {
            Some(dwarf::Source::Held(Holder::Register(register))) => Location::Register(register),
            Some(dwarf::Source::Held(Holder::Frame(offset))) => Location::Frame(offset),
            _ => Location::Computed(formula.clone()),
        };
        pieces.push((Some(location), bytes.into()));
        end = offset + u32::from(bytes);
    }
    Location::Pieces(pieces)
}
