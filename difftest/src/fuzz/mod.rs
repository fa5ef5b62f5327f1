//! Runs many generated cases on several threads. A case depends on the seed and its number alone.

mod case;
mod failure;
mod simplify;

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

pub use case::{CASES_PER_MACHINE, Case, CaseMachine, Kind};
pub use failure::Failure;
use failure::{Trial, attempt, examine};
use zsim_diag::{Context, Report, Result, bail};

/// A case that takes longer than this has made one of our tools hang.
const MAX_CASE_TIME: Duration = Duration::from_secs(120);
const TICK: Duration = Duration::from_millis(200);
/// As much as a main thread has, and more.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Campaign {
    pub seed: u64,
    pub cases: Range<u64>,
    /// A shard takes every so many machines, with their cases.
    pub shard: zsim_shard::Shard,
    pub kinds: Vec<Kind>,
    /// The one machine to test, or else the presets and random ones.
    pub target: Option<CaseMachine>,
    pub threads: usize,
    pub shrink_time: Duration,
}

pub enum Event {
    Passed,
    /// The program did not fit its machine.
    Skipped,
    Failed(Box<Failure>),
    /// Nothing has finished for a moment.
    Waiting,
}

enum Message {
    /// This worker is trying this case, or with `None` is doing something that has its own limit.
    Started(usize, Option<u64>),
    Finished(Event),
    /// The computer has run out of something, and no case can be judged.
    Stuck(Report),
}

impl Campaign {
    /// The cases of this shard that share each machine.
    fn groups(&self) -> impl Iterator<Item = (u64, Range<u64>)> {
        let Range { start, end } = self.cases;
        let cases = move |group: u64| {
            (group * CASES_PER_MACHINE).max(start)..(group + 1).saturating_mul(CASES_PER_MACHINE).min(end)
        };
        self.shard
            .share(start / CASES_PER_MACHINE..end.div_ceil(CASES_PER_MACHINE))
            .map(move |group| (group, cases(group)))
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.groups().flat_map(|(_, cases)| cases)
    }

    /// How many cases this shard has.
    pub fn size(&self) -> u64 {
        self.groups().map(|(_, cases)| cases.end.saturating_sub(cases.start)).sum()
    }

    pub fn target_of(&self, number: u64) -> Cow<'_, CaseMachine> {
        self.target
            .as_ref()
            .map_or_else(|| Cow::Owned(CaseMachine::of_group(self.seed, number / CASES_PER_MACHINE)), Cow::Borrowed)
    }

    pub fn case<'t>(&self, number: u64, target: &'t CaseMachine) -> Case<'t> {
        Case::new(self.seed, number, &self.kinds, target)
    }

    /// Runs until the cases are done or `report` breaks. A hang is a failure that ends the campaign, since the
    /// thread that hangs cannot be stopped. A lack of memory or the like is an error, and counts against no case.
    pub fn run(&self, report: impl FnMut(Event) -> ControlFlow<()>) -> Result<()> {
        let shared =
            Arc::new(Shared { campaign: self.clone(), next_group: AtomicU64::new(0), stop: AtomicBool::new(false) });
        let result = self.supervise(&shared, report);
        shared.stop.store(true, Ordering::Relaxed);
        result
    }

    fn supervise(&self, shared: &Arc<Shared>, mut report: impl FnMut(Event) -> ControlFlow<()>) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        let mut workers = Vec::new();
        for worker in 0..self.threads {
            let (shared, sender) = (Arc::clone(shared), sender.clone());
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            workers.push(thread.spawn(move || shared.work(worker, &sender)).context("cannot start a thread")?);
        }
        drop(sender);

        // Each worker's case, and the time that it has taken.
        let mut running: Vec<Option<(u64, Duration)>> = vec![None; self.threads];
        let mut last_look = Instant::now();
        loop {
            let message = receiver.recv_timeout(TICK);
            // A longer gap means that the whole process stood still, which is no case's doing.
            let gap = std::mem::replace(&mut last_look, Instant::now()).elapsed().min(TICK);
            running.iter_mut().flatten().for_each(|(_, taken)| *taken += gap);
            let event = match message {
                Ok(Message::Started(worker, number)) => {
                    running[worker] = number.map(|number| (number, Duration::ZERO));
                    continue;
                }
                Ok(Message::Finished(event)) => event,
                Ok(Message::Stuck(error)) => return Err(error),
                Err(RecvTimeoutError::Timeout) => Event::Waiting,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            if report(event).is_break() {
                return Ok(());
            }
            if let Some(&(number, _)) = running.iter().flatten().find(|(_, taken)| *taken > MAX_CASE_TIME) {
                _ = report(Event::Failed(self.hang(number).into()));
                return Ok(());
            }
        }
        if workers.into_iter().any(|worker| worker.join().is_err()) {
            bail!("the fuzzer itself panicked, so some cases were not run");
        }
        Ok(())
    }

    fn hang(&self, number: u64) -> Failure {
        let target = self.target_of(number).into_owned();
        let case = self.case(number, &target);
        let case = Case { target: Cow::Owned(target.clone()), text: case.text.clone(), ..case };
        Failure { number, case, symptom: format!("zsim did not finish within {MAX_CASE_TIME:?}"), culprit: None }
    }
}

struct Shared {
    campaign: Campaign,
    next_group: AtomicU64,
    stop: AtomicBool,
}

impl Shared {
    fn work(&self, worker: usize, sender: &Sender<Message>) -> Option<()> {
        let campaign = &self.campaign;
        let (mut groups, mut passed) = (campaign.groups(), 0);
        loop {
            let claimed = self.next_group.fetch_add(1, Ordering::Relaxed);
            let (_, cases) = groups.nth((claimed - passed) as usize)?;
            passed = claimed + 1;
            let target = campaign.target_of(cases.start);
            for number in cases.take_while(|_| !self.stop.load(Ordering::Relaxed)) {
                sender.send(Message::Started(worker, Some(number))).ok()?;
                let case = campaign.case(number, &target);
                let trial = attempt(&case, &case.subject());
                sender.send(Message::Started(worker, None)).ok()?;
                let event = match trial {
                    Trial::Passed => Event::Passed,
                    Trial::Skipped => Event::Skipped,
                    Trial::Untried(error) => return sender.send(Message::Stuck(error)).ok(),
                    trial => Event::Failed(examine(campaign, number, &case, trial).into()),
                };
                sender.send(Message::Finished(event)).ok()?;
            }
            if self.stop.load(Ordering::Relaxed) {
                return None;
            }
        }
    }
}
