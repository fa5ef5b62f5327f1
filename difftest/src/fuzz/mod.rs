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

pub use case::{CASES_PER_MACHINE, Case, Kind, Target};
pub use failure::Failure;
use failure::{Trial, attempt, examine};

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
    pub target: Option<Target>,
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

    pub fn target_of(&self, number: u64) -> Cow<'_, Target> {
        self.target
            .as_ref()
            .map_or_else(|| Cow::Owned(Target::of_group(self.seed, number / CASES_PER_MACHINE)), Cow::Borrowed)
    }

    pub fn case<'t>(&self, number: u64, target: &'t Target) -> Case<'t> {
        Case::new(self.seed, number, &self.kinds, target)
    }

    /// Runs until the cases are done or `report` breaks. A hang is a failure that ends the campaign, since the
    /// thread that hangs cannot be stopped.
    pub fn run(&self, mut report: impl FnMut(Event) -> ControlFlow<()>) -> std::io::Result<()> {
        let (sender, receiver) = mpsc::channel();
        let shared =
            Arc::new(Shared { campaign: self.clone(), next_group: AtomicU64::new(0), stop: AtomicBool::new(false) });
        for worker in 0..self.threads {
            let (shared, sender) = (Arc::clone(&shared), sender.clone());
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || shared.work(worker, &sender))?;
        }
        drop(sender);
        let mut running: Vec<Option<(u64, Instant)>> = vec![None; self.threads];
        loop {
            let event = match receiver.recv_timeout(TICK) {
                Ok(Message::Started(worker, number)) => {
                    running[worker] = number.map(|number| (number, Instant::now()));
                    continue;
                }
                Ok(Message::Finished(event)) => event,
                Err(RecvTimeoutError::Timeout) => Event::Waiting,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            };
            let flow = report(event);
            let hung = running.iter().flatten().find(|(_, since)| since.elapsed() > MAX_CASE_TIME);
            if let Some(&(number, _)) = hung {
                _ = report(Event::Failed(self.hang(number).into()));
            }
            if flow.is_break() || hung.is_some() {
                shared.stop.store(true, Ordering::Relaxed);
                return Ok(());
            }
        }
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
