//! Carries events to an observer on a thread of its own, since hearing of a call takes longer than making it.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{mem, thread};

use crate::observe::{Event, Origin};
use crate::{InterruptEntry, Stats, Transfer};

/// The transfers that a batch's budget may pay for. Every way back to a caller checks the budget, so few more
/// can follow.
pub(crate) const BATCH_TRANSFERS: usize = 1 << 14;
const BATCH_EVENTS: usize = BATCH_TRANSFERS + 64;
/// Enough events to repay waking the other thread.
const LOAD_EVENTS: usize = 1 << 14;
/// How far the run may get ahead of the observer.
const QUEUED_LOADS: usize = 4;

/// Batches on their way to the observer.
#[derive(Default)]
struct Load {
    /// Each batch's origin and number of events.
    heads: Vec<(Origin, usize)>,
    events: Vec<Event>,
}

impl Load {
    fn deliver(&mut self, observer: &mut impl FnMut(Transfer<'_>)) {
        let mut rest = &self.events[..];
        for (origin, count) in self.heads.drain(..) {
            let events;
            (events, rest) = rest.split_at(count);
            events.iter().for_each(|event| observer(Transfer { origin: &origin, event }));
        }
        self.events.clear();
    }
}

/// The run's end of the line.
pub(crate) struct Relay {
    /// Where a batch's events are written. Small stores to memory that another core has read would be far slower
    /// than a copy.
    pub(crate) room: Vec<Event>,
    /// The stalls that have passed between instructions, which the totals of the engines leave out.
    pub(crate) stalls_between: Stats,
    load: Load,
    full: SyncSender<Load>,
    emptied: Receiver<Load>,
}

impl Relay {
    /// Calls `run`, and returns once `observer` has heard of every transfer that it reported.
    pub(crate) fn with<T>(mut observer: impl FnMut(Transfer<'_>) + Send, run: impl FnOnce(&mut Relay) -> T) -> T {
        let ((full, inbox), (outbox, emptied)) = (mpsc::sync_channel::<Load>(QUEUED_LOADS), mpsc::channel());
        thread::scope(|scope| {
            scope.spawn(move || {
                for mut load in inbox {
                    load.deliver(&mut observer);
                    outbox.send(load).ok();
                }
            });
            let mut relay = Relay {
                room: vec![Event::default(); BATCH_EVENTS],
                stalls_between: Stats::default(),
                load: Load::default(),
                full,
                emptied,
            };
            let result = run(&mut relay);
            relay.send();
            result
        })
    }

    /// Passes on the first `count` events in the room, whose tallies count from `before`.
    #[inline]
    pub(crate) fn report(&mut self, before: Stats, budget: u64, count: usize) {
        if count > 0 {
            self.pass_on(Origin::new(before + self.stalls_between, budget, None), count);
        }
    }

    /// Passes on the first event in the room, as the entry of an interrupt.
    pub(crate) fn report_entry(&mut self, totals: Stats, entry: InterruptEntry) {
        self.pass_on(Origin::new(totals + self.stalls_between, 0, Some(entry)), 1);
    }

    #[inline]
    fn pass_on(&mut self, origin: Origin, count: usize) {
        self.load.heads.push((origin, count));
        self.load.events.extend_from_slice(&self.room[..count]);
        // A head takes about twice the room of an event.
        if self.load.events.len() + 2 * self.load.heads.len() >= LOAD_EVENTS {
            self.send();
        }
    }

    fn send(&mut self) {
        let next = self.emptied.try_recv().unwrap_or_default();
        // This fails only if the observer has panicked, which the scope passes on.
        self.full.send(mem::replace(&mut self.load, next)).ok();
    }
}
