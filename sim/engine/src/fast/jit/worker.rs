//! Where translation happens: on a second thread, or at once.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use super::plan::Plan;
use super::translator::{CompiledUnit, Failure, Translator};
use crate::fast::graph::UnitId;

/// Tells a result from those of plans that events have overtaken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ticket {
    /// Changes whenever all translated code is dropped.
    pub(super) epoch: u64,
    pub(super) unit: UnitId,
    /// Changes whenever the unit's breakpoints do.
    pub(super) version: u32,
}

type Outcome = (Ticket, Result<CompiledUnit, Failure>);

/// The translator's end of the line.
pub(super) struct Server {
    translator: Option<Translator>,
    epoch: u64,
}

impl Server {
    fn new(verify: bool) -> Server {
        Server { translator: Translator::new(verify).ok(), epoch: 0 }
    }

    fn serve(&mut self, ticket: Ticket, plan: &Plan) -> Outcome {
        let Some(translator) = &mut self.translator else { return (ticket, Err(Failure::Unsupported)) };
        if self.epoch != ticket.epoch {
            self.epoch = ticket.epoch;
            translator.free_counters();
        }
        (ticket, translator.translate(plan))
    }
}

pub(super) enum Worker {
    Immediate(Box<Server>, VecDeque<Outcome>),
    /// The thread ends when the channels close.
    Thread(Sender<(Ticket, Plan)>, Receiver<Outcome>),
}

impl Worker {
    pub(super) fn immediate() -> Worker {
        Worker::Immediate(Box::new(Server::new(true)), VecDeque::new())
    }

    /// If the thread cannot start, or dies, its results never come and the interpreter carries on.
    pub(super) fn thread() -> Worker {
        let ((plans, inbox), (outbox, outcomes)) = (mpsc::channel::<(Ticket, Plan)>(), mpsc::channel());
        let work = move || {
            let mut server = Server::new(false);
            for (ticket, plan) in inbox {
                if outbox.send(server.serve(ticket, &plan)).is_err() {
                    break;
                }
            }
        };
        std::thread::Builder::new().name("translator".to_owned()).spawn(work).ok();
        Worker::Thread(plans, outcomes)
    }

    pub(super) fn submit(&mut self, ticket: Ticket, plan: Plan) {
        match self {
            Worker::Immediate(server, outcomes) => outcomes.push_back(server.serve(ticket, &plan)),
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
