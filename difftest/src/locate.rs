//! Finds the stage, and if it can the pass and function, that a mismatch comes from.
//!
//! The IR is interpreted as it leaves the optimiser and as it leaves the legaliser. The first of them to be wrong
//! names the stage; if both are right, it is the back end. Bisecting the number of that stage's optional passes that
//! may run then finds the first run of a pass that changes the program's behaviour. Holding the later stages out in
//! this way keeps a pass that only exposes their bug from being blamed for it.

use std::fmt;
use std::sync::Arc;

use zsim_diag::Report;
use zsim_driver::Level;
use zsim_ir::Module;
use zsim_ir::interp::Checks;
use zsim_ir::pass::Unobserved;
use zsim_select::{Goal, Job, Target};

use crate::build::{Allowed, BuildError, PassRun, Source, Steering, guarded};
use crate::crash::Crash;
use crate::engines::{Run, bisect, parting};
use crate::reference::{Reference, link};
use crate::{Mismatch, Subject, Symptom};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    FrontEnd,
    Interpreter,
    Optimiser,
    Legaliser,

    Allocator,
    Addressing,
    /// Any other part of it, or one that cannot be told.
    BackEnd,
    Assembler,
    Simulator,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stage::FrontEnd => "the front end",
            Stage::Interpreter => "the IR interpreter",
            Stage::Optimiser => "the optimiser",
            Stage::Legaliser => "the legaliser",

            Stage::Allocator => "register allocation",
            Stage::Addressing => "addressing",
            Stage::BackEnd => "the back end",
            Stage::Assembler => "the assembler or linker",
            Stage::Simulator => "the simulator",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Culprit {
    pub stage: Stage,
    /// Empty if the symptom says it all.
    pub detail: String,
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.stage, if self.detail.is_empty() { "" } else { ": " }, self.detail)
    }
}

/// The stage that each folder of our own source belongs to. The first match counts.
const FOLDERS: [(&str, Stage); 11] = [
    ("allocate", Stage::Allocator),
    ("address", Stage::Addressing),
    ("legalise", Stage::Legaliser),
    ("interp", Stage::Interpreter),
    ("opt", Stage::Optimiser),
    ("front", Stage::FrontEnd),
    ("preprocess", Stage::FrontEnd),
    ("difftest", Stage::FrontEnd),
    ("asm", Stage::Assembler),
    ("sim", Stage::Simulator),
    ("cranelift", Stage::Simulator),
];

/// What the verifiers' messages say of the stage that broke the code. The first match counts.
const VERDICTS: [(&str, Stage); 3] = [
    ("after pass `legalise`", Stage::Legaliser),
    ("is at the wrong offset", Stage::Addressing),
    ("the checker rejects", Stage::Allocator),
];

fn crashed_stage(crash: &Crash) -> Stage {
    let verdict = VERDICTS.into_iter().find(|(words, _)| crash.message.contains(words));
    let is_in = |folder: &str| crash.place.split(['/', '-', '.']).any(|part| part == folder);
    verdict.or(FOLDERS.into_iter().find(|(folder, _)| is_in(folder))).map_or(Stage::BackEnd, |(_, stage)| stage)
}

pub fn locate(subject: &Subject<'_>, mismatch: &Mismatch) -> Result<Culprit, Report> {
    let plain = |stage| Ok(Culprit { stage, detail: String::new() });
    match (&mismatch.symptom, &mismatch.evidence) {
        (Symptom::Crash(crash), _) => plain(crashed_stage(crash)),
        (Symptom::Refusal(_), _) | (_, None) => plain(Stage::BackEnd),
        (&Symptom::Engines(_, cycles), Some((reference, source))) => {
            let executable = Arc::new(source.compile(subject, &Steering::new(Allowed::All)).map_err(report)?);
            Ok(Culprit {
                stage: Stage::Simulator,
                detail: parting(subject, &executable, cycles, reference.limit(subject))?,
            })
        }
        (Symptom::Behaviour(_), Some((reference, source))) => Search { subject, reference, source }.run(mismatch.level),
    }
}

fn report(error: BuildError) -> Report {
    match error {
        BuildError::Refused(report) => report,
        BuildError::Crashed(crash) => Report::error(Symptom::Crash(crash).to_string()),
    }
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    reference: &'a Reference,
    source: &'a Source,
}

impl Search<'_> {
    fn run(&self, level: Level) -> Result<Culprit, Report> {
        if self.reference.module.is_none() {
            let culprit =
                self.first_bad_pass(Stage::Optimiser, Allowed::Optimiser, &|steering| self.code_is_wrong(steering))?;
            return if culprit.detail.is_empty() { self.in_back_end(level) } else { Ok(culprit) };
        }
        let steering = Steering::new(Allowed::Optimiser(usize::MAX));
        if self.optimised_is_wrong(&steering)? {
            return self
                .first_bad_pass(Stage::Optimiser, Allowed::Optimiser, &|steering| self.optimised_is_wrong(steering));
        }
        let optimised = std::mem::take(&mut steering.record().prepared);
        match self.wrong_when_legalised(optimised)? {
            Some(culprit) => Ok(culprit),
            None => self.in_back_end(level),
        }
    }

    fn in_back_end(&self, level: Level) -> Result<Culprit, Report> {
        let mut culprit =
            self.first_bad_pass(Stage::BackEnd, Allowed::BackEnd, &|steering| self.code_is_wrong(steering))?;
        if culprit.detail.is_empty() {
            culprit.detail = format!(
                "a pass that -{level:?} always runs, such as selection or allocation, or the library's own code"
            );
        }
        Ok(culprit)
    }

    fn ir_is_wrong(&self, module: &Module) -> Result<bool, Report> {
        Ok(self
            .reference
            .behaviour
            .difference(&self.reference.repeat(self.subject, module, Checks::Off, false)?)
            .is_some())
    }

    fn optimised_is_wrong(&self, steering: &Steering) -> Result<bool, Report> {
        // What the back end makes of it does not matter here.
        _ = self.source.compile(self.subject, steering);
        let modules = steering.record().prepared.clone();
        self.ir_is_wrong(&link(self.subject, self.source, modules)?)
    }

    fn code_is_wrong(&self, steering: &Steering) -> Result<bool, Report> {
        let Ok(executable) = self.source.compile(self.subject, steering) else { return Ok(false) };
        let mut run = Run::fast(self.subject, &Arc::new(executable), self.reference.limit(self.subject))?;
        Ok(self.reference.behaviour.difference(&run.behaviour(&self.reference.behaviour.variables)).is_some())
    }

    fn wrong_when_legalised(&self, optimised: Vec<Module>) -> Result<Option<Culprit>, Report> {
        let mut module = link(self.subject, self.source, optimised)?;
        zsim_select::declare_support(&mut module);
        // Calls and callees must agree on how wide values are split, so the support routines are legalised too.
        let mut module = link(self.subject, self.source, vec![module])?;
        if self.ir_is_wrong(&self.legalised(module.clone())?)? {
            let detail =
                "the IR is right before it, and wrong after it or in a support routine that it calls".to_owned();
            return Ok(Some(Culprit { stage: Stage::Legaliser, detail }));
        }
        let options = zsim_opt::Options { builtins: false, ..zsim_opt::Options::new(Level::O2) };
        guarded(|| {
            zsim_opt::optimise(&mut module, self.subject.machine, &options, &Unobserved);
            zsim_opt::prepare(&mut module, self.subject.machine, &options, &Unobserved);
            Ok(())
        })
        .map_err(report)?;
        let detail = "the program is right until the library that it calls is optimised".to_owned();
        Ok(self.ir_is_wrong(&self.legalised(module)?)?.then_some(Culprit { stage: Stage::Optimiser, detail }))
    }

    fn legalised(&self, mut module: Module) -> Result<Module, Report> {
        zsim_select::declare_support(&mut module);
        let target = Target::new(self.subject.machine);
        let goal = match self.source.options.level {
            Level::O0 => Goal::Debug,
            Level::Os => Goal::Size,
            _ => Goal::Speed,
        };
        let legalise = |(symbol, function)| {
            Ok((symbol, Job { target: &target, module: &module, symbol, goal }.legalised(function)?))
        };
        let legal: Vec<_> = guarded(|| module.defined_functions().map(legalise).collect()).map_err(report)?;
        legal.into_iter().for_each(|(symbol, function)| module.functions[symbol] = Some(function.into()));
        Ok(module)
    }

    /// The detail is empty if the program is wrong with no optional pass at all.
    fn first_bad_pass(
        &self,
        stage: Stage,
        allow: fn(usize) -> Allowed,
        is_wrong: &dyn Fn(&Steering) -> Result<bool, Report>,
    ) -> Result<Culprit, Report> {
        if is_wrong(&Steering::new(allow(0)))? {
            return Ok(Culprit { stage, detail: String::new() });
        }
        let all = Steering::new(allow(usize::MAX));
        is_wrong(&all)?;
        let runs = std::mem::take(&mut all.record().asked);
        let first = bisect(0, runs.len() as u64, |limit| is_wrong(&Steering::new(allow(limit as usize))))?;
        let detail = runs.get((first as usize).wrapping_sub(1)).map(|PassRun { pass, function }| {
            let place = if function.is_empty() { "the whole program".to_owned() } else { format!("`{function}`") };
            format!("the pass `{pass}` on {place} is the first to change its behaviour (run {first} of {})", runs.len())
        });
        Ok(Culprit { stage, detail: detail.unwrap_or_default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::{Case, Kind, Target};

    /// If the interpreter misread legal IR, the legaliser would be blamed for the back end's bugs.
    #[test]
    fn correct_stages_are_not_blamed() {
        for group in 0..12 {
            let target = Target::of_group(0, group);
            for number in group * 2..group * 2 + 2 {
                let case = Case::new(0, number, &[Kind::C, Kind::Ir], &target);
                let subject = case.subject();
                let (source, _) = Source::read(&subject, case.level).map_err(report).unwrap();
                let reference = Reference::of(&subject, &source).map_err(report).unwrap();
                let search = Search { subject: &subject, reference: &reference, source: &source };
                let steering = Steering::new(Allowed::Optimiser(usize::MAX));
                assert!(!search.optimised_is_wrong(&steering).unwrap(), "case {number}");
                let optimised = std::mem::take(&mut steering.record().prepared);
                assert_eq!(search.wrong_when_legalised(optimised).unwrap(), None, "case {number}");
            }
        }
    }
}
