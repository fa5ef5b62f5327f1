//! Holds each compiled build against the reference run.

use std::sync::Arc;

use rayon::prelude::*;
use zsim_asm::Executable;
use zsim_diag::Report;
use zsim_driver::{Level, in_pool};

use crate::Subject;
use crate::behaviour::{Behaviour, End};
use crate::blame::{Judgement, judge};
use crate::build::{Allowed, BuildError, Source, Steering};
use crate::crash::{Crash, catch};
use crate::engines::{Limit, Run};
use crate::reference::Reference;

/// How long the slow engine follows a run that the fast one finds endless.
const ENDLESS_CYCLES_COMPARED: u64 = 1 << 20;

pub struct Comparison {
    pub verdict: Verdict,
    pub warnings: Report,
    /// Whether the reference is the `-O0` build, because the program has assembly in it.
    pub against_assembly: bool,
    /// The cycles at each level that agreed.
    pub cycles: Vec<(Level, u64)>,
    pub variables: usize,
    /// Whether timing bears on the program. Its variables then need not agree with the reference's.
    pub is_timed: bool,
    /// The levels that differ from the reference in a way that timing may explain. Their engines agree.
    pub undecided: Vec<(Level, String)>,
    /// How the reference run ends.
    pub end: String,
}

pub enum Verdict {
    Agreement,
    /// The program has undefined behaviour, depends on what differs between builds, or outgrows the machine.
    ProgramFault(String),
    Mismatch(Box<Mismatch>),
}

pub struct Mismatch {
    pub level: Level,
    pub symptom: Symptom,
    /// What `locate` needs, unless the tools crashed too early.
    pub(crate) evidence: Option<(Reference, Source)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// A panic, which may be the verifier's or the checker's.
    Crash(Crash),
    /// A stage after the front end gave an error for a valid program.
    Refusal(String),
    Behaviour(String),
    /// The engines differ in this, by this cycle.
    Engines(&'static str, u64),
}

impl std::fmt::Display for Symptom {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Symptom::Crash(Crash { message, place }) => write!(f, "zsim stopped at {place}: {message}"),
            Symptom::Refusal(text) => write!(f, "it does not compile: {text}"),
            Symptom::Behaviour(text) => f.write_str(text),
            Symptom::Engines(part, _) => write!(f, "the engines differ in {part}"),
        }
    }
}

/// What came of one level.
enum Finding {
    Ran(Behaviour, u64),
    TooLarge(String),
    Wrong(Symptom),
}

/// It fails if the program cannot be read or interpreted at all, or if the computer runs out of something.
pub fn compare(subject: &Subject<'_>) -> Result<Comparison, Report> {
    let first_level = subject.levels[0];
    let mut comparison = Comparison {
        verdict: Verdict::Agreement,
        warnings: Report::default(),
        against_assembly: false,
        cycles: Vec::new(),
        variables: 0,
        is_timed: false,
        undecided: Vec::new(),
        end: String::new(),
    };
    let prepared = Source::read(subject, first_level).and_then(|(source, warnings)| {
        comparison.warnings = warnings;
        Ok((catch(|| Reference::of(subject, &source)).map_err(BuildError::Crashed)??, source))
    });
    let (mut reference, first_source) = match prepared {
        Ok(prepared) => prepared,
        Err(error) if error.is_system_error() => return Err(error.into()),
        Err(BuildError::Refused(report)) => return Err(report),
        Err(BuildError::Crashed(crash)) => {
            let mismatch = Mismatch { level: first_level, symptom: Symptom::Crash(crash), evidence: None };
            return Ok(Comparison { verdict: Verdict::Mismatch(mismatch.into()), ..comparison });
        }
    };
    (comparison.against_assembly, comparison.variables) =
        (reference.module.is_none(), reference.behaviour.variables.len());
    comparison.end = reference.behaviour.end.to_string();
    let try_level = |&level: &Level| {
        let source =
            if level == first_level { Ok(first_source.clone()) } else { Source::read(subject, level).map(|it| it.0) };
        let source = match source {
            Ok(source) => source,
            Err(error) => return Ok((level, build_finding(error)?, None)),
        };
        let finding = match source.compile(subject, &Steering::new(Allowed::All)) {
            Ok(executable) => run(subject, &reference, executable)?,
            Err(error) => {
                require_sound_assembly(subject, &source)?;
                build_finding(error)?
            }
        };
        Ok((level, finding, Some(source)))
    };
    if let Some(fault) = reference.fault.clone() {
        // The engines must agree even on a faulty program.
        let verdict = match comparison.against_assembly.then(|| try_level(&first_level)).transpose()? {
            Some((level, Finding::Wrong(symptom), source)) => Verdict::Mismatch(
                Mismatch { level, symptom, evidence: source.map(|source| (reference, source)) }.into(),
            ),
            _ => Verdict::ProgramFault(fault),
        };
        return Ok(Comparison { verdict, ..comparison });
    }
    let findings: Result<Vec<_>, Report> = match &subject.levels[..] {
        [only] => try_level(only).map(|finding| vec![finding]),
        levels => in_pool(|| levels.par_iter().map(try_level).collect()),
    };
    for (level, finding, source) in findings? {
        let symptom = match finding {
            Finding::Wrong(symptom) => symptom,
            Finding::TooLarge(why) => {
                comparison.verdict = Verdict::ProgramFault(format!("at -{level:?} {why}"));
                continue;
            }
            Finding::Ran(behaviour, cycles) => match judge(subject, &mut reference, level, &behaviour)? {
                Judgement::Same => {
                    comparison.cycles.push((level, cycles));
                    continue;
                }
                Judgement::ProgramFault(why) => {
                    return Ok(Comparison { verdict: Verdict::ProgramFault(why), ..comparison });
                }
                Judgement::Timing(how) => {
                    comparison.undecided.push((level, how));
                    continue;
                }
                Judgement::Different(how) => Symptom::Behaviour(how),
            },
        };
        let mismatch = Mismatch { level, symptom, evidence: source.map(|source| (reference, source)) };
        return Ok(Comparison { verdict: Verdict::Mismatch(mismatch.into()), ..comparison });
    }
    Ok(Comparison { is_timed: reference.is_timed && subject.blames_timing, ..comparison })
}

/// The interpreter runs `asm` without assembling it or finding it registers. If either cannot be done even at `-O0`,
/// the program is one that cannot be built.
fn require_sound_assembly(subject: &Subject<'_>, source: &Source) -> Result<(), Report> {
    if !source.has_inline_assembly() {
        return Ok(());
    }
    let (unoptimised, _) = Source::read(subject, Level::O0)?;
    match unoptimised.compile(subject, &Steering::new(Allowed::All)) {
        Err(BuildError::Refused(report)) => Err(report),
        _ => Ok(()),
    }
}

fn build_finding(error: BuildError) -> Result<Finding, Report> {
    if error.is_system_error() {
        return Err(error.into());
    }
    Ok(match error {
        BuildError::Crashed(crash) => Finding::Wrong(Symptom::Crash(crash)),
        BuildError::Refused(report) => match report.to_string().trim().trim_start_matches("zsim: error: ") {
            text if text.contains(" overflows by ") => Finding::TooLarge(text.to_owned()),
            text => Finding::Wrong(Symptom::Refusal(text.to_owned())),
        },
    })
}

fn run(subject: &Subject<'_>, reference: &Reference, executable: Executable) -> Result<Finding, Report> {
    let (executable, limit) = (Arc::new(executable), reference.limit(subject));
    let on_both_engines = || {
        let mut fast = Run::fast(subject, &executable, limit)?;
        let (behaviour, cycles) = (fast.behaviour(&reference.behaviour.variables)?, fast.cycles());
        if !subject.only_fast {
            let limit =
                Limit(if behaviour.end == End::Endless { limit.0.min(ENDLESS_CYCLES_COMPARED) } else { limit.0 });
            if behaviour.end == End::Endless {
                fast = Run::fast(subject, &executable, limit)?;
            }
            // A little past the fast engine's end is far enough to see a difference.
            let mut slow = Run::pipeline(subject, &executable, Limit(limit.0.min(cycles + ENDLESS_CYCLES_COMPARED)))?;
            if let Some(part) = slow.difference(&mut fast) {
                return Ok(Finding::Wrong(Symptom::Engines(part, slow.cycles().max(fast.cycles()))));
            }
        }
        Ok(match behaviour.end {
            End::StackOverflow if reference.may_overflow => {
                Finding::TooLarge("it needs more stack than the machine's `stack_bytes`".to_owned())
            }
            _ => Finding::Ran(behaviour, cycles),
        })
    };
    catch(on_both_engines).unwrap_or_else(|crash| build_finding(BuildError::Crashed(crash)))
}
