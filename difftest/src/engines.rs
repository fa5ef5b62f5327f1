//! Runs an executable on each engine, and finds where the two part.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_asm::{Binding, Executable, LinkedSymbol, code_address};
use zsim_devices::Devices;
use zsim_diag::Report;
use zsim_sim::{Cause, Engine, Fault, Simulator, Stop, Until};

use crate::Subject;
use crate::behaviour::{Behaviour, End, Variable};
use crate::exhaustion::check_host;
use crate::folders::Copies;

/// A number of cycles.
#[derive(Clone, Copy)]
pub(crate) struct Limit(pub u64);

/// A simulator that has stopped.
pub(crate) struct Run {
    simulator: Simulator,
    stop: Stop,
    copies: Copies,
    sent: Vec<(String, Vec<u32>)>,
}

impl Run {
    fn new(subject: &Subject<'_>, executable: &Arc<Executable>, engine: Engine, limit: Limit) -> Result<Run, Report> {
        let world = subject.world()?;
        let mut simulator = Simulator::new(Arc::clone(executable), world.host, engine)
            .map_err(|error| Report::error(format!("cannot reserve the program's memory: {error}")))?;
        *simulator.devices_mut() = world.devices;
        let stop = simulator.run(Until::Cycle(limit.0));
        let sent = subject.sent_by(simulator.devices_mut());
        check_host(simulator.host())?;
        Ok(Run { simulator, stop, copies: world.copies, sent })
    }

    pub fn fast(subject: &Subject<'_>, executable: &Arc<Executable>, limit: Limit) -> Result<Run, Report> {
        Run::new(subject, executable, Engine::Fast(subject.translation), limit)
    }

    pub fn pipeline(subject: &Subject<'_>, executable: &Arc<Executable>, limit: Limit) -> Result<Run, Report> {
        Run::new(subject, executable, Engine::Pipeline, limit)
    }

    pub fn cycles(&self) -> u64 {
        self.simulator.cycles()
    }

    pub fn devices(&self) -> &Devices {
        self.simulator.devices()
    }

    pub fn instructions(&mut self) -> u64 {
        self.simulator.stats().instructions
    }

    /// What the run did, with the final values of these variables.
    pub fn behaviour(&mut self, variables: &[Variable]) -> Result<Behaviour, Report> {
        let executable = Arc::clone(self.simulator.executable());
        let end = match &self.stop {
            Stop::Exited(status) => End::Exit(*status),
            Stop::Fault(Fault { cause: Cause::Signal(signal), .. }) => End::Signal(*signal),
            Stop::Fault(Fault { cause: Cause::StackOverflow { .. }, .. }) => End::StackOverflow,
            Stop::Fault(Fault { cause: Cause::EndlessWait, .. }) => End::Asleep,
            Stop::Fault(fault) => End::Fault(format!("{}, at {}", fault.cause, describe(&executable, fault.pc))),
            _ => End::Endless,
        };
        let mut symbols: Vec<&LinkedSymbol> = executable.symbols.iter().filter(|symbol| !symbol.is_code).collect();
        symbols.sort_by_key(|symbol| symbol.binding != Binding::Local);
        let symbols: FxHashMap<&str, &LinkedSymbol> =
            symbols.into_iter().map(|symbol| (&*symbol.name, symbol)).collect();
        let read = |variable: &Variable| {
            let size = variable.comparable.len() as u32;
            let bytes =
                symbols.get(&*variable.name).and_then(|it| self.simulator.memory(it.space, it.address, size).ok());
            Variable { bytes: bytes.unwrap_or_default().to_vec(), ..variable.clone() }
        };
        let variables = variables.iter().map(read).collect();
        let host = self.simulator.host();
        Ok(Behaviour {
            end,
            streams: [host.output().into(), host.errors().into()],
            sent: self.sent.clone(),
            variables,
            files: Some(self.copies.files()?),
        })
    }

    /// The first part of the whole state in which another engine's run differs.
    pub fn difference(&mut self, other: &mut Run) -> Option<&'static str> {
        let streams = |run: &mut Run| (run.simulator.host().output().to_vec(), run.simulator.host().errors().to_vec());
        let state = self.simulator.checkpoint().difference(&other.simulator.checkpoint());
        state
            .or((self.stop != other.stop).then_some("the reason for stopping"))
            .or((streams(self) != streams(other)).then_some("the output"))
    }
}

/// An instruction, with its address and place.
fn describe(executable: &Executable, pc: u32) -> String {
    let machine = &executable.machine;
    let mut text = format!("{:#x}", code_address(pc));
    text.extend(
        machine
            .decode_bundle(&executable.code, pc)
            .map(|(bundle, _)| format!(" `{}`", machine.display_bundle(&bundle))),
    );
    text.extend(executable.function_at(pc).map(|function| format!(" in {}", function.name)));
    text.extend(executable.lines().at(pc).map(|place| format!(" ({}:{})", place.file, place.line)));
    text
}

/// The least number in `good + 1..=bad` for which `fails` holds, if it holds from some point on.
pub(crate) fn bisect<E>(mut good: u64, mut bad: u64, mut fails: impl FnMut(u64) -> Result<bool, E>) -> Result<u64, E> {
    while bad - good > 1 {
        let middle = good + (bad - good) / 2;
        *(if fails(middle)? { &mut bad } else { &mut good }) = middle;
    }
    Ok(bad)
}

/// Names the first instruction after which the engines' states differ, given a cycle by which they do.
///
/// The fast engine never translates its last stretch before a cycle limit, so it is stopped by a breakpoint instead.
pub(crate) fn parting(
    subject: &Subject<'_>,
    executable: &Arc<Executable>,
    cycles: u64,
    limit: Limit,
) -> Result<String, Report> {
    let difference = |cycle| -> Result<_, Report> {
        let mut slow = Run::pipeline(subject, executable, Limit(cycle))?;
        let mut fast = Run::fast(subject, executable, Limit(0))?;
        if slow.stop == Stop::Limit {
            fast.simulator.set_breakpoint(slow.simulator.pc(), true);
        }
        fast.stop = loop {
            match fast.simulator.run(Until::Cycle(limit.0)) {
                Stop::Breakpoint if fast.cycles() < slow.cycles() => {}
                Stop::Breakpoint => break Stop::Limit,
                stop => break stop,
            }
        };
        Ok(slow.difference(&mut fast))
    };
    // A wrong register may be overwritten and go wrong again, so the search starts from the beginning.
    let (mut good, mut bad) = (0, 1);
    while bad <= cycles && difference(bad)?.is_none() {
        (good, bad) = (bad, (bad + 1 + bad / 8).min(cycles + 1));
    }
    let cycle = bisect(good, bad, |cycle| difference(cycle).map(|part| part.is_some()))?;
    let Some(part) = difference(cycle)? else {
        return Ok("they part only when translation finishes at a certain moment".to_owned());
    };
    let before = Run::pipeline(subject, executable, Limit(cycle - 1))?;
    let instruction = describe(executable, before.simulator.pc());
    Ok(format!("they first differ in {part} at cycle {}, after {instruction}", cycle - 1))
}
