//! Where translation happens: on a second thread, or at once.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use super::plan::Plan;
use super::translator::{Failure, Region, Translator};

/// Tells a result from those of plans that events have overtaken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ticket {
    /// Changes whenever all translated code is dropped.
    pub(super) epoch: u64,
    pub(super) unit: u32,
    /// Changes whenever the unit's breakpoints do.
    pub(super) version: u32,
}

type Outcome = (Ticket, Result<Region, Failure>);

pub(super) struct Desk {
    translator: Option<Translator>,
    epoch: u64,
}

impl Desk {
    fn new(verify: bool) -> Desk {
        Desk { translator: Translator::new(verify).ok(), epoch: 0 }
    }

    fn serve(&mut self, ticket: Ticket, plan: &Plan) -> Outcome {
        let Some(translator) = &mut self.translator else { return (ticket, Err(Failure::Unsupported)) };
        if std::mem::replace(&mut self.epoch, ticket.epoch) != ticket.epoch {
            translator.free_counters();
        }
        (ticket, translator.translate(plan))
    }
}

pub(super) enum Worker {
    Immediate(Box<Desk>, VecDeque<Outcome>),
    /// The thread ends when the channels close.
    Thread(Sender<(Ticket, Plan)>, Receiver<Outcome>),
}

impl Worker {
    pub(super) fn immediate() -> Worker {
        Worker::Immediate(Box::new(Desk::new(true)), VecDeque::new())
    }

    /// If the thread cannot start, or dies, its results never come and the interpreter carries on.
    pub(super) fn thread() -> Worker {
        let ((plans, inbox), (outbox, outcomes)) = (mpsc::channel::<(Ticket, Plan)>(), mpsc::channel());
        let work = move || {
            let mut desk = Desk::new(false);
            inbox.iter().try_for_each(|(ticket, plan)| outbox.send(desk.serve(ticket, &plan)).ok())
        };
        std::thread::Builder::new().name("translator".to_owned()).spawn(work).ok();
        Worker::Thread(plans, outcomes)
    }

    pub(super) fn submit(&mut self, ticket: Ticket, plan: Plan) {
        match self {
            Worker::Immediate(desk, outcomes) => outcomes.push_back(desk.serve(ticket, &plan)),
            Worker::Thread(plans, _) => drop(plans.send((ticket, plan))),
        }
    }

    pub(super) fn collect(&mut self) -> Result<Outcome, TryRecvError> {
        match self {
            Worker::Immediate(_, outcomes) => outcomes.pop_front().ok_or(TryRecvError::Empty),
            Worker::Thread(_, outcomes) => outcomes.try_recv(),
        }
    }
}
