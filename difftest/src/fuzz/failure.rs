//! Tries a case and, if it fails, shrinks it and finds the culprit.

use std::borrow::Cow;
use std::mem::discriminant;
use std::time::Instant;

use zsim_diag::Report;

use super::simplify::shrink;
use super::{Campaign, Case, Kind};
use crate::exhaustion::is_system_error;
use crate::{Culprit, Mismatch, Subject, Symptom, Verdict, compare, locate};

/// The cycles for each reference operation after which the shrinker takes a run to be endless.
const SHRINKING_PATIENCE: u64 = 500;

pub struct Failure {
    pub number: u64,
    pub case: Case<'static>,
    pub symptom: String,
    pub culprit: Option<Culprit>,
}

pub(super) enum Trial {
    Passed,
    /// The program does not fit the machine, or runs too long.
    Skipped,
    /// The generator, the front end or the interpreter is wrong: the program is valid.
    Rejected(String),
    Failed(Box<Mismatch>),
    /// The computer ran out of something, so nothing is known of the case.
    Untried(Report),
}

pub(super) fn attempt(case: &Case<'_>, subject: &Subject<'_>) -> Trial {
    let comparison = compare(subject);
    if case.kind != Kind::Stream && comparison.as_ref().is_ok_and(|comparison| comparison.against_assembly) {
        return Trial::Rejected("its `asm` cannot be interpreted".to_owned());
    }
    match comparison.map(|comparison| comparison.verdict) {
        Ok(Verdict::Agreement) => Trial::Passed,
        // A stream of instructions is free to fault.
        Ok(Verdict::ProgramFault(_)) if case.kind == Kind::Stream => Trial::Passed,
        Ok(Verdict::Mismatch(mismatch)) => Trial::Failed(mismatch),
        Ok(Verdict::ProgramFault(fault)) => Trial::of_refusal(fault),
        Err(report) if is_system_error(&report.to_string()) => Trial::Untried(report),
        Err(report) => Trial::of_refusal(report.to_string()),
    }
}

impl Trial {
    fn of_refusal(why: String) -> Trial {
        let is_too_large =
            [" overflows by ", "fit in data space", "stack overflow", "stack_bytes", "the limit on operations"]
                .iter()
                .any(|it| why.contains(it));
        if is_too_large { Trial::Skipped } else { Trial::Rejected(why) }
    }

    /// Whether a smaller case has failed as this one did.
    fn is_like(&self, other: &Trial) -> bool {
        let gist = |text: &str| -> String {
            let error = text.split_once("error: ").map_or(text, |(_, error)| error);
            error.chars().take_while(|&letter| letter != '\n').filter(char::is_ascii_alphabetic).take(24).collect()
        };
        match (self, other) {
            (Trial::Failed(ours), Trial::Failed(theirs)) => match (&ours.symptom, &theirs.symptom) {
                (Symptom::Crash(ours), Symptom::Crash(theirs)) => ours.place == theirs.place,
                (Symptom::Refusal(ours), Symptom::Refusal(theirs)) => gist(ours) == gist(theirs),
                (ours, theirs) => discriminant(ours) == discriminant(theirs),
            },
            _ => false,
        }
    }
}

/// Shrinks it for a limited time. A rejected program stays whole, since nothing can then tell if it is valid.
pub(super) fn examine(campaign: &Campaign, number: u64, original: &Case<'_>, trial: Trial) -> Failure {
    let deadline = Instant::now() + campaign.shrink_time;
    let is_hang = matches!(&trial, Trial::Failed(it) if it.symptom.to_string().contains("does not end"));
    let needs_both_engines = matches!(&trial, Trial::Failed(it) if !matches!(it.symptom, Symptom::Behaviour(_)));
    let still_fails = |case: &Case<'_>| {
        let mut subject = Subject { only_fast: !needs_both_engines, ..case.subject() };
        subject.patience = SHRINKING_PATIENCE;
        let is_real = |found: &Trial| {
            is_hang || !matches!(found, Trial::Failed(it) if it.symptom.to_string().contains("does not end"))
        };
        Instant::now() < deadline
            && Some(attempt(case, &subject)).filter(is_real).is_some_and(|found| trial.is_like(&found))
    };
    let mut case = Case { target: Cow::Owned(original.target.clone().into_owned()), ..original.clone() };
    let whole = case.clone();
    if matches!(trial, Trial::Failed(_)) {
        shrink(&mut case, campaign.target.is_none(), &still_fails);
    }
    let (case, trial) = match attempt(&case, &case.subject()) {
        shrunk if trial.is_like(&shrunk) => (case, shrunk),
        _ => (whole, trial),
    };
    let (symptom, culprit) = match trial {
        Trial::Failed(mismatch) => (mismatch.symptom.to_string(), locate(&case.subject(), &mismatch).ok()),
        Trial::Rejected(why) => (format!("a valid program is rejected: {}", why.trim_end()), None),
        Trial::Passed | Trial::Skipped | Trial::Untried(_) => (String::new(), None),
    };
    Failure { number, case, symptom, culprit }
}
