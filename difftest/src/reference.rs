//! The run that the others are held against: the interpreter's or, for a program with assembly, the `-O0` build's.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_devices::Devices;
use zsim_diag::Report;
use zsim_driver::{Compiler, Level};
use zsim_ir::Module;
use zsim_ir::debug::Storage;
use zsim_ir::interp::{self, Cause, Checks, Fault, LIBRARY_ENTRY};

use crate::behaviour::{Behaviour, End, Variable};
use crate::build::{Allowed, BuildError, Source, Steering};
use crate::engines::{Limit, Run};
use crate::exhaustion::check_host;
use crate::layout::Layout;
use crate::{Subject, checks_for, expand_assembly};

/// What start-up and the like may add to the shortest run.
const GRACE_OPERATIONS: u64 = 200;

/// What the interpreter looks for beyond the faults that plain IR shows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scrutiny {
    /// Overruns of members and rows, variables whose blocks have ended, and conversions out of range.
    Marks,
    /// Those, and broken promises.
    Promises,
}

pub(crate) struct Reference {
    pub behaviour: Behaviour,
    /// IR operations or instructions, with an allowance for copies.
    work: u64,
    /// The time that passed for the devices, if they were used. A compiled run may have to wait as long.
    pub device_cycles: Option<u64>,
    /// Whether it met interrupts, or devices that keep time.
    pub is_timed: bool,
    /// Whether a compiled run may overflow the stack through no fault of ours.
    pub may_overflow: bool,
    /// Why the program itself may be to blame.
    pub fault: Option<String>,
    pub uninitialised_output: Option<Fault>,
    pub broken_promise: Option<Fault>,
    /// The linked IR, unless the reference is the `-O0` build.
    pub module: Option<Module>,
}

impl Reference {
    pub fn of(subject: &Subject<'_>, source: &Source) -> Result<Reference, BuildError> {
        if !source.is_interpretable(subject) {
            return Reference::compiled(subject);
        }
        let reference = if subject.marks_at_once {
            Reference::scrutinised(subject, source.options.level, Scrutiny::Marks)
        } else {
            Reference::interpreted(subject, source, false)
        };
        reference.map_err(BuildError::Refused)
    }

    /// Marked IR is for the interpreter alone, so the source is read afresh.
    pub fn scrutinised(subject: &Subject<'_>, level: Level, scrutiny: Scrutiny) -> Result<Reference, Report> {
        let mut marking = subject.clone();
        marking.options.language.marks = true;
        let (source, _) = Source::read(&marking, level)?;
        Reference::interpreted(subject, &source, scrutiny == Scrutiny::Promises)
    }

    fn interpreted(subject: &Subject<'_>, source: &Source, promises: bool) -> Result<Reference, Report> {
        let module = link(subject, source, source.modules.clone())?;
        let names = source.modules.iter().flat_map(|module| {
            module.data.iter().filter(|(_, data)| data.is_some()).map(|(symbol, _)| &*module.symbols[symbol].name)
        });
        let names: FxHashSet<&str> = names.filter(|_| subject.options.keep_globals).collect();
        let options = interp::Options { checks: checks_for(&subject.inputs), promises, ..interp::Options::default() };
        let reference = interpret(subject, &module, options, &|name| names.contains(name))?;
        Ok(Reference { module: Some(module), ..reference })
    }

    fn compiled(subject: &Subject<'_>) -> Result<Reference, BuildError> {
        let (source, _) = Source::read(subject, Level::O0)?;
        let executable = Arc::new(source.compile(subject, &Steering::new(Allowed::All))?);
        subject.input.bytes();
        let mut variables = Vec::new();
        for module in source.modules.iter().filter(|_| subject.options.keep_globals) {
            for variable in module.debug.variables.values() {
                let Storage::Static(symbol) = variable.storage else { continue };
                let Some(data) = module.data[symbol].as_ref().filter(|data| !data.read_only) else { continue };
                let mut layout =
                    Layout { debug: &module.debug, model: module.model, numbers: vec![0; data.size as usize] };
                layout.mark(variable.ty, 0, 0);
                variables.push(Variable {
                    name: module.symbols[symbol].name.clone(),
                    bytes: Vec::new(),
                    comparable: layout.numbers,
                });
            }
        }
        let mut run = Run::fast(subject, &executable, Limit(subject.limit)).map_err(BuildError::Refused)?;
        // Nothing tells whether it has written padding or addresses to a file.
        let mut behaviour = Behaviour { files: None, ..run.behaviour(&variables).map_err(BuildError::Refused)? };
        behaviour.variables.retain(|variable| variable.bytes.len() == variable.comparable.len());
        let is_defined = matches!(behaviour.end, End::Exit(_) | End::Signal(_) | End::Asleep);
        let fault = (!is_defined).then(|| format!("its -O0 build {}", behaviour.end));
        Ok(Reference {
            behaviour,
            work: run.instructions(),
            device_cycles: time_if_used(run.devices(), run.cycles()),
            is_timed: run.devices().is_timed(),
            may_overflow: true,
            fault,
            uninitialised_output: None,
            broken_promise: None,
            module: None,
        })
    }

    /// How long a compiled run may take.
    pub fn limit(&self, subject: &Subject<'_>) -> Limit {
        match self.behaviour.end {
            End::Endless => Limit(subject.limit),
            _ => {
                let working = (self.work + GRACE_OPERATIONS).saturating_mul(subject.patience);
                Limit(working.saturating_add(self.device_cycles.unwrap_or(0)))
            }
        }
    }

    /// Runs other IR of the same program.
    pub fn repeat(
        &self,
        subject: &Subject<'_>,
        module: &Module,
        checks: Checks,
        displaced: bool,
    ) -> Result<Behaviour, Report> {
        self.repeat_with(subject, module, interp::Options { checks, displaced, ..interp::Options::default() })
    }

    /// Runs it again as if on a slower core.
    pub fn repeat_slowly(&self, subject: &Subject<'_>, module: &Module) -> Result<Behaviour, Report> {
        let options = interp::Options { checks: Checks::Off, operations_per_cycle: 1, ..interp::Options::default() };
        self.repeat_with(subject, module, options)
    }

    fn repeat_with(
        &self,
        subject: &Subject<'_>,
        module: &Module,
        options: interp::Options<'_>,
    ) -> Result<Behaviour, Report> {
        let wanted: FxHashSet<&str> = self.behaviour.variables.iter().map(|variable| &*variable.name).collect();
        let limited = Subject { limit: self.limit(subject).0, ..subject.clone() };
        let mut behaviour = interpret(&limited, module, options, &|name| wanted.contains(name))?.behaviour;
        let mut found: FxHashMap<_, _> = behaviour.variables.into_iter().map(|it| (it.name, it.bytes)).collect();
        let in_order = |variable: &Variable| Variable {
            bytes: found.remove(&variable.name).unwrap_or_default(),
            ..variable.clone()
        };
        behaviour.variables = self.behaviour.variables.iter().map(in_order).collect();
        Ok(behaviour)
    }
}

/// The modules as one, with the library members that they need.
pub(crate) fn link(subject: &Subject<'_>, source: &Source, modules: Vec<Module>) -> Result<Module, Report> {
    let module = zsim_ir::link::link(subject.machine.model, modules)?;
    let is_missing = |(symbol, info): (_, &zsim_ir::SymbolInfo)| {
        !module.is_defined(symbol) && !info.used && !interp::provides(&info.name)
    };
    if subject.bare && !module.symbols.iter().any(is_missing) {
        return Ok(module);
    }
    Compiler::new(subject.machine, &source.options).add_library(vec![module])
}

fn time_if_used(devices: &Devices, cycles: u64) -> Option<u64> {
    (devices.have_been_used() || devices.is_timed()).then_some(cycles)
}

fn interpret(
    subject: &Subject<'_>,
    module: &Module,
    options: interp::Options<'_>,
    is_compared: &dyn Fn(&str) -> bool,
) -> Result<Reference, Report> {
    let (mut world, input) = (subject.world()?, || subject.input.bytes());
    let entry = if subject.bare { "main" } else { LIBRARY_ENTRY };
    let options = interp::Options { entry, max_operations: subject.limit, input: Some(&input), ..options };
    let expanded = expand_assembly(subject.machine, module);
    let outcome = interp::run_with_devices(&expanded, subject.machine, &mut world.host, &mut world.devices, &options);
    check_host(&world.host)?;
    let (end, fault) = match outcome.end {
        Ok(status) => (End::Exit(status), None),
        Err(Fault { cause: Cause::Signal(signal), .. }) => (End::Signal(signal), None),
        Err(Fault { cause: Cause::EndlessWait, .. }) => (End::Asleep, None),
        Err(fault @ Fault { cause: Cause::CannotRun(_), .. }) => return Err(Report::error(fault.to_string())),
        Err(fault) => (End::Fault(fault.cause.to_string()), Some(fault.to_string())),
    };
    let variables = outcome.globals.into_iter().map(|global| Variable {
        name: module.symbols[global.symbol].name.clone(),
        bytes: global.bytes,
        comparable: global.comparable,
    });
    let variables = variables.filter(|variable| is_compared(&variable.name)).collect();
    let files = outcome.uninitialised_output.is_none().then(|| world.copies.files()).transpose()?;
    let streams = [world.host.output().into(), world.host.errors().into()];
    let behaviour = Behaviour { end, streams, sent: subject.sent_by(&mut world.devices), variables, files };
    let work = outcome.operations + outcome.bulk_bytes / 8;
    let may_overflow = outcome.stack_bound > subject.machine.stack_bytes.into();
    Ok(Reference {
        behaviour,
        work,
        device_cycles: time_if_used(&world.devices, outcome.device_cycles),
        is_timed: world.devices.is_timed(),
        may_overflow,
        fault,
        uninitialised_output: outcome.uninitialised_output,
        broken_promise: outcome.broken_promise,
        module: None,
    })
}
