//! Finds the stage, and if it can the pass and function, that a mismatch comes from.
//!
//! The IR is interpreted as it leaves the optimiser and as it leaves the legaliser. The first of them to be wrong
//! names the stage; if both are right, it is the back end. Bisecting the number of that stage's optional passes that
//! may run then finds the first run of a pass that changes the program's behaviour. Holding the later stages out in
//! this way keeps a pass that only exposes their bug from being blamed for it. The library's members are compiled
//! afresh for this, so that their passes count too.

mod bridge;
mod ir;
mod stage;

use std::fmt;
use std::sync::Arc;

use ir::Optimised;
pub use stage::Stage;
use stage::rejected_pass;
use zsim_diag::Report;

use crate::build::{Allowed, PassRun, Source, Steering};
use crate::engines::{Limit, Run, bisect, parting};
use crate::reference::Reference;
use crate::{Mismatch, Subject, Symptom};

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

impl Stage {
    fn because(self, detail: &str) -> Culprit {
        Culprit { stage: self, detail: detail.to_owned() }
    }
}

pub fn locate(subject: &Subject<'_>, mismatch: &Mismatch) -> Result<Culprit, Report> {
    if let Symptom::Crash(crash) = &mismatch.symptom
        && let Some(stage) = Stage::of_crash(crash)
    {
        let detail = rejected_pass(&crash.message).map(|pass| format!("the pass `{pass}` leaves code that is wrong"));
        return Ok(stage.because(&detail.unwrap_or_default()));
    }
    let Some((reference, source)) = &mismatch.evidence else { return Ok(Stage::FrontEnd.because("")) };
    let target = &zsim_select::Target::new(subject.machine);
    let search = Search { subject, reference, source, target, own_modules: None };
    match mismatch.symptom {
        Symptom::Engines(_, cycles) => search.in_engines(cycles),
        Symptom::Crash(_) | Symptom::Refusal(_) => {
            search.with_library(|whole| Ok(whole.unfinished_stage().because("")))
        }
        Symptom::Behaviour(_) => search.with_library(|whole| match search.in_ir(whole)? {
            Some(culprit) => Ok(culprit),
            None => whole.in_back_end(),
        }),
    }
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    reference: &'a Reference,
    source: &'a Source,
    target: &'a zsim_select::Target<'a>,
    /// If the library's members are steered too, how many modules are optimised before them.
    own_modules: Option<usize>,
}

fn recording() -> Steering {
    Steering::new(Allowed::Optimiser(usize::MAX))
}

impl Search<'_> {
    fn with_library<T>(&self, work: impl FnOnce(&Search<'_>) -> T) -> T {
        let mut source = self.source.clone();
        source.options.observe_library = true;
        work(&Search { source: &source, own_modules: Some(self.optimised(&recording()).own.len()), ..*self })
    }

    fn in_engines(&self, cycles: u64) -> Result<Culprit, Report> {
        let executable = Arc::new(self.source.compile(self.subject, &Steering::new(Allowed::All))?);
        let untranslated = Subject { translation: zsim_sim::Translation::Off, ..self.subject.clone() };
        let mut fast = Run::fast(&untranslated, &executable, Limit(cycles + 1))?;
        let agrees = Run::pipeline(self.subject, &executable, Limit(cycles + 1))?.difference(&mut fast).is_none();
        let detail = parting(self.subject, &executable, cycles, self.reference.limit(self.subject))?;
        Ok(Culprit { stage: if agrees { Stage::Jit } else { Stage::Simulator }, detail })
    }

    /// The stage that was at work when a build stopped, or the simulator if it does not stop.
    fn unfinished_stage(&self) -> Stage {
        let steering = Steering::new(Allowed::All);
        let is_built = self.source.compile(self.subject, &steering).is_ok();
        let record = steering.record();
        match record.last_finished.as_str() {
            _ if is_built => Stage::Simulator,
            _ if record.is_optimising => Stage::Optimiser,
            // The selector can cover all that is legal.
            "legalise" => Stage::Legaliser,
            _ if self.linked(self.optimised(&recording())).is_ok_and(|it| self.legalised(it).is_err()) => {
                Stage::Legaliser
            }
            "early-schedule" => Stage::Allocator,
            "frame" | "offsets" => Stage::Addressing,
            _ => Stage::BackEnd,
        }
    }

    /// `whole` is the same search, with the library.
    fn in_ir(&self, whole: &Search<'_>) -> Result<Option<Culprit>, Report> {
        if self.reference.module.is_none() {
            return whole.first_bad_pass(Allowed::Optimiser, &|steering| whole.code_is_wrong(steering));
        }
        let in_optimiser = |is_wrong: &dyn Fn(&Steering) -> Result<bool, Report>| {
            Ok(Some(whole.first_bad_pass(Allowed::Optimiser, is_wrong)?.unwrap_or(Stage::Optimiser.because(""))))
        };
        let in_legaliser =
            |what: &str| Ok(Some(Stage::Legaliser.because(&format!("{what} right before it and wrong after it"))));
        let mut optimised = whole.optimised(&recording());
        if self.ir_is_wrong(&self.linked(optimised.clone())?)? {
            return in_optimiser(&|steering| self.ir_is_wrong(&self.linked(whole.optimised(steering))?));
        }
        let legal = self.legalised(self.linked(Optimised { own: optimised.own.clone(), members: Vec::new() })?)?;
        if self.is_wrong_with_support(&legal, Vec::new())? {
            return in_legaliser("the program's IR is");
        }
        if self.is_wrong_with_support(&legal, optimised.members.clone())? {
            return in_optimiser(&|steering| self.is_wrong_with_support(&legal, whole.optimised(steering).members));
        }
        optimised.own.push(self.support_declarations());
        match self.ir_is_wrong(&whole.legalised(self.linked(optimised)?)?)? {
            true => in_legaliser("the library routines that the program needs are"),
            false => Ok(None),
        }
    }

    fn in_back_end(&self) -> Result<Culprit, Report> {
        let culprit = self.first_bad_pass(Allowed::BackEnd, &|steering| self.code_is_wrong(steering))?;
        Ok(culprit
            .unwrap_or(Stage::BackEnd.because("a pass that always runs, such as selection, or the library's assembly")))
    }

    fn code_is_wrong(&self, steering: &Steering) -> Result<bool, Report> {
        let executable = match self.source.compile(self.subject, steering) {
            Ok(executable) => executable,
            Err(error) if error.is_system_error() => return Err(error.into()),
            Err(_) => return Ok(false),
        };
        let mut run = Run::fast(self.subject, &Arc::new(executable), self.reference.limit(self.subject))?;
        Ok(self.reference.behaviour.difference(&run.behaviour(&self.reference.behaviour.variables)?).is_some())
    }

    /// There is none if the program is wrong with no optional pass at all.
    fn first_bad_pass(
        &self,
        allow: fn(usize) -> Allowed,
        is_wrong: &dyn Fn(&Steering) -> Result<bool, Report>,
    ) -> Result<Option<Culprit>, Report> {
        let all = Steering::new(allow(usize::MAX));
        if is_wrong(&Steering::new(allow(0)))? || !is_wrong(&all)? {
            return Ok(None);
        }
        let runs = std::mem::take(&mut all.record().asked);
        let first = bisect(0, runs.len() as u64, |limit| is_wrong(&Steering::new(allow(limit as usize))))?;
        Ok(runs.get((first as usize).wrapping_sub(1)).map(|PassRun { pass, function }| {
            let place = if function.is_empty() { "the whole program".to_owned() } else { format!("`{function}`") };
            let run = format!("run {first} of {}", runs.len());
            Stage::of_pass(pass)
                .because(&format!("the pass `{pass}` on {place} is the first to change its behaviour ({run})"))
        }))
    }
}

#[cfg(test)]
mod tests {
    use zsim_driver::{Input, Level, Options};
    use zsim_isa::{Machine, PRESETS};

    use super::*;
    use crate::fuzz::{Case, CaseMachine, Kind};

    fn with_search(subject: &Subject<'_>, work: impl FnOnce(&Search<'_>, &Search<'_>)) {
        let (source, _) = Source::read(subject, subject.levels[0]).map_err(Report::from).unwrap();
        let reference = Reference::of(subject, &source).map_err(Report::from).unwrap();
        let target = &zsim_select::Target::new(subject.machine);
        let search = Search { subject, reference: &reference, source: &source, target, own_modules: None };
        search.with_library(|whole| work(&search, whole));
    }

    #[test]
    fn a_build_that_the_legaliser_refuses_is_traced_to_it() {
        let text = "function @unused() -> i32 {\nb0:\n    %0 = call i32 instruction \"clz\"(i32 1, i32 2, i32 3)\n    ret %0\n}\n\
                    function @main() -> i32 {\nb0:\n    ret 0\n}\n";
        let machine = Machine::preset("z32").unwrap();
        let subject =
            Subject::new(&machine, vec![Input::memory("main.zir", text.as_bytes().to_vec())], Options::default());
        with_search(&subject, |_, whole| assert_eq!(whole.unfinished_stage(), Stage::Legaliser));
    }

    #[test]
    fn the_pass_that_the_checker_rejects_is_named() {
        let machine = Machine::preset("z32").unwrap();
        let subject = Subject::new(&machine, Vec::new(), Options::default());
        let message = "after `tidy` on `f`: b1, instruction 9: the operand cannot be r0".to_owned();
        let symptom = Symptom::Crash(crate::crash::Crash { message, place: String::new() });
        let culprit = locate(&subject, &Mismatch { level: Level::O2, symptom, evidence: None }).unwrap();
        assert_eq!(culprit.to_string(), "register allocation: the pass `tidy` leaves code that is wrong");
    }

    /// If the interpreter misread legal IR, the legaliser would be blamed for the back end's bugs.
    #[test]
    fn correct_stages_are_not_blamed() {
        for group in 0..12 {
            let target = CaseMachine::of_group(0, group);
            let case = Case::new(0, group, &[Kind::C, Kind::Ir], &target);
            with_search(&case.subject(), |search, whole| {
                assert_eq!(search.in_ir(whole).unwrap(), None, "case {group}")
            });
        }
    }

    #[test]
    fn the_passes_of_support_routines_are_steered_and_their_ir_is_run() {
        let text = "volatile double x = 7.5; volatile long long n = -(1LL << 40), d = 7; int main(void) { return (x / 2.5 <= x) + n % d; }";
        for preset in PRESETS {
            let machine = Machine::preset(preset).unwrap();
            let subject =
                Subject::new(&machine, vec![Input::memory("main.c", text.as_bytes().to_vec())], Options::default());
            with_search(&Subject { levels: vec![Level::O2], ..subject }, |search, whole| {
                assert_eq!(search.in_ir(whole).unwrap(), None, "{preset}");
                let legal = search.legalised(search.linked(search.optimised(&recording())).unwrap()).unwrap();
                let mut spoilt = whole.optimised(&recording()).members;
                assert!(spoilt.iter().any(|member| member.find("__moddi3").is_some()), "{preset}");
                let wrong = "function @__moddi3(i64 %a, i64 %b) -> i64 {\nb0:\n    ret %b\n}\n";
                spoilt.insert(0, zsim_ir::text::parse(wrong, machine.model).unwrap());
                assert!(search.is_wrong_with_support(&legal, spoilt).unwrap(), "{preset}");
            });
        }
    }
}
