//! Carries events to an observer on a thread of its own, since hearing of a call takes longer than making it.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{mem, thread};

use crate::observe::{Event, Origin};
use crate::{Stats, Transfer};

/// The transfers that a batch's fuel may pay for. Every return checks the fuel, so few more can follow.
pub(crate) const BATCH_TRANSFERS: usize = 1 << 14;
const BATCH_EVENTS: usize = BATCH_TRANSFERS + 64;
/// Enough events to repay waking the other thread.
const LOAD_EVENTS: usize = 1 << 14;
/// How far the run may get ahead of the observer.
const QUEUED_LOADS: usize = 3;

/// Batches on their way to the observer.
struct Load {
    /// Each batch's origin and number of events.
    heads: Vec<(Origin, usize)>,
    events: Vec<Event>,
    used: usize,
}

impl Load {
    fn new() -> Load {
        Load { heads: Vec::new(), events: vec![Event::default(); LOAD_EVENTS + BATCH_EVENTS], used: 0 }
    }

    fn deliver(&mut self, observer: &mut impl FnMut(Transfer<'_>)) {
        let mut rest = &self.events[..mem::take(&mut self.used)];
        for (origin, count) in self.heads.drain(..) {
            let events;
            (events, rest) = rest.split_at(count);
            events.iter().for_each(|event| observer(Transfer { origin: &origin, event }));
        }
    }
}

/// Loads that an earlier run has finished with.
#[derive(Default)]
pub(crate) struct Spares(Vec<Load>);

/// The run's end of the line.
pub(crate) struct Relay {
    load: Load,
    spares: Spares,
    full: SyncSender<Load>,
    emptied: Receiver<Load>,
}

impl Relay {
    /// Calls `run`, and returns once `observer` has heard of every transfer that it reported.
    pub(crate) fn with<T>(
        mut observer: impl FnMut(Transfer<'_>) + Send,
        mut spares: Spares,
        run: impl FnOnce(&mut Relay) -> T,
    ) -> (T, Spares) {
        let ((full, inbox), (outbox, emptied)) = (mpsc::sync_channel::<Load>(QUEUED_LOADS), mpsc::channel());
        thread::scope(|scope| {
            scope.spawn(move || {
                for mut load in inbox {
                    load.deliver(&mut observer);
                    outbox.send(load).ok();
                }
            });
            let mut relay = Relay { load: spares.0.pop().unwrap_or_else(Load::new), spares, full, emptied };
            let result = run(&mut relay);
            let Relay { load, mut spares, full, emptied } = relay;
            // A send fails only if the observer has panicked, which the scope passes on.
            full.send(load).ok();
            drop(full);
            spares.0.extend(emptied);
            (result, spares)
        })
    }

    /// Where the next batch's events go.
    #[inline]
    pub(crate) fn room(&mut self) -> &mut [Event] {
        &mut self.load.events[self.load.used..][..BATCH_EVENTS]
    }

    /// Passes on the first `count` events in the room, whose tallies count from `before`.
    #[inline]
    pub(crate) fn report(&mut self, before: Stats, fuel: u64, count: usize) {
        if count > 0 {
            self.load.heads.push((Origin::new(before, fuel), count));
            self.load.used += count;
        }
        if self.load.used >= LOAD_EVENTS {
            let next = self.emptied.try_recv().ok().or_else(|| self.spares.0.pop()).unwrap_or_else(Load::new);
            self.full.send(mem::replace(&mut self.load, next)).ok();
        }
    }
}
