//! Decides whether a run that differs from the reference is the compiler's fault or the program's.

use std::sync::Arc;

use zsim_diag::Result;
use zsim_driver::Level;
use zsim_ir::interp::Checks;

use crate::Subject;
use crate::behaviour::Behaviour;
use crate::build::{Allowed, Source, Steering};
use crate::engines::Run;
use crate::reference::{Reference, Scrutiny};

pub(crate) enum Judgement {
    Same,
    /// The runs differ, but C allows that or the program is undefined.
    ProgramFault(String),
    /// The runs differ in this way, and timing may be the reason.
    Timing(String),
    Different(String),
}

pub(crate) fn judge(
    subject: &Subject<'_>,
    reference: &mut Reference,
    level: Level,
    actual: &Behaviour,
) -> Result<Judgement> {
    if reference.behaviour.difference(actual).is_none() {
        return Ok(Judgement::Same);
    }

    if subject.blames_timing && depends_on_timing(subject, reference)? {
        // An interrupt finds variables in another state in each build.
        return Ok(reference.behaviour.outward_difference(actual).map_or(Judgement::Same, Judgement::Timing));
    }

    // The reference runs again at other addresses, to learn what depends on them.
    if let Some(module) = &reference.module {
        let displaced = reference.repeat(subject, module, Checks::Off, true)?;
        reference.behaviour.ignore_differences(&displaced, subject.machine.model.pointer_bytes() as usize);
        if let Some(how) = reference.behaviour.difference(&displaced) {
            let why = format!("it depends on addresses, which differ between builds: with others, {how}");
            return Ok(Judgement::ProgramFault(why));
        }
    }
    let Some(how) = reference.behaviour.difference(actual) else { return Ok(Judgement::Same) };
    if let Some(fault) = &reference.uninitialised_output
        && reference.behaviour.streams != actual.streams
    {
        return Ok(Judgement::ProgramFault(fault.to_string()));
    }

    // Unoptimised code relies on no promise.
    let blames_promises = subject.blames_promises && level != Level::O0;
    let fault = if reference.module.is_some() {
        closer_look(subject, level, blames_promises)?
    } else if blames_promises {
        promise_relied_on(subject, reference, level)?
    } else {
        None
    };
    Ok(match fault {
        Some(fault) => Judgement::ProgramFault(format!("{fault}\nAt -{level:?}, {how}")),
        None => Judgement::Different(how),
    })
}

/// Whether the program takes interrupts or reads a device that keeps time, or else does something different when its
/// serial ports are quicker. It notes the answer in the reference.
fn depends_on_timing(subject: &Subject<'_>, reference: &mut Reference) -> Result<bool> {
    if !reference.is_timed
        && reference.device_cycles.is_some()
        && let Some(module) = &reference.module
    {
        let slow = reference.repeat_slowly(subject, module)?;
        reference.is_timed = reference.behaviour.difference(&slow).is_some();
    }
    Ok(reference.is_timed)
}

/// Interprets the program with the checks that cost too much to make every time.
fn closer_look(subject: &Subject<'_>, level: Level, blames_promises: bool) -> Result<Option<String>> {
    let scrutiny = if blames_promises { Scrutiny::Promises } else { Scrutiny::Marks };
    let run = Reference::scrutinised(subject, level, scrutiny)?;
    Ok(run.fault.or(run.broken_promise.map(|breach| breach.to_string())))
}

/// A program with assembly cannot be watched. What can be seen is whether it agrees once a promise is ignored.
fn promise_relied_on(subject: &Subject<'_>, reference: &Reference, level: Level) -> Result<Option<String>> {
    let agrees = |source: &Source| -> Result<bool> {
        let executable = Arc::new(source.compile(subject, &Steering::new(Allowed::All))?);
        let mut run = Run::fast(subject, &executable, reference.limit(subject))?;
        Ok(reference.behaviour.difference(&run.behaviour(&reference.behaviour.variables)?).is_none())
    };
    let mut lenient = subject.clone();
    lenient.options.language.strict_aliasing = false;
    let (mut source, _) = Source::read(&lenient, level)?;
    if agrees(&source)? {
        return Ok(Some("it seems to break strict aliasing, since it agrees with -fno-strict-aliasing".to_owned()));
    }
    for module in &mut source.modules {
        for function in module.functions.values_mut().flatten() {
            function.params.iter_mut().for_each(|param| param.unaliased = false);
        }
    }
    let why = "it seems to break the promise of a `restrict`, since it agrees when those are ignored";
    Ok(agrees(&source)?.then(|| why.to_owned()))
}
