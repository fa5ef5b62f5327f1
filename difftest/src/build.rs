//! Compiles a subject, with the verifier and the back end's checker on, and with some passes held back.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;
use zsim_asm::Executable;
use zsim_diag::Report;
use zsim_driver::{Compiler, Input, Level, Options, Runtime};
use zsim_ir::pass::Observer;
use zsim_ir::{Linkage, Module};
use zsim_isa::Machine;

use crate::assembly::{expand_assembly, has_assembly};
use crate::crash::{Crash, catch};
use crate::exhaustion::is_system_error;
use crate::{Subject, Symptom};

const BARE_START: &str = ".globl _start\n_start: mov sp, __stack_top\n call main\n halt\n";

/// Marks a static variable's name as the user's, whatever the library and other files call theirs.
const STATIC_SUFFIX: &str = ".static";

pub(crate) enum BuildError {
    Refused(Report),
    Crashed(Crash),
}

impl BuildError {
    /// Whether the computer failed, and not the compiler.
    pub fn is_system_error(&self) -> bool {
        match self {
            BuildError::Refused(report) => report.messages.iter().any(|message| is_system_error(&message.text)),
            BuildError::Crashed(crash) => is_system_error(&crash.message),
        }
    }
}

impl From<BuildError> for Report {
    fn from(error: BuildError) -> Report {
        match error {
            BuildError::Refused(report) => report,
            BuildError::Crashed(crash) => Report::error(Symptom::Crash(crash).to_string()),
        }
    }
}

/// The user's code, as the front end gives it at one level.
#[derive(Clone)]
pub(crate) struct Source {
    pub options: Options,
    pub modules: Vec<Module>,
    /// Assembly files, objects and archives.
    others: Vec<Input>,
}

pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Report>) -> Result<T, BuildError> {
    catch(work).map_err(BuildError::Crashed)?.map_err(BuildError::Refused)
}

impl Source {
    /// Also gives the front end's warnings.
    pub fn read(subject: &Subject<'_>, level: Level) -> Result<(Source, Report), BuildError> {
        let mut options = Options { level, ..subject.options.clone() };
        let (with_ir, mut others): (Vec<Input>, _) = subject.inputs.iter().cloned().partition(Input::has_ir);
        let compiler = Compiler::new(subject.machine, &options);
        let mut modules = guarded(|| {
            let modules = compiler.modules(&with_ir)?;
            modules
                .iter()
                .for_each(|module| assert_eq!(zsim_ir::verify::module(module), Ok(()), "after the front end"));
            Ok(modules)
        })?;
        let warnings = compiler.take_warnings();
        if options.keep_globals {
            options.link.keep.extend(expose_variables(subject.machine, &mut modules));
        }
        if subject.bare {
            options.runtime = Runtime { no_start: true, no_c_library: false };
            others.push(Input::memory("start.s", BARE_START.as_bytes().to_vec()));
        }
        Ok((Source { options, modules, others }, warnings))
    }

    /// Whether the interpreter can run all of it.
    pub fn is_interpretable(&self, subject: &Subject<'_>) -> bool {
        self.others.len() == usize::from(subject.bare)
            && self.modules.iter().all(|module| is_interpretable(subject.machine, module))
    }

    pub fn has_inline_assembly(&self) -> bool {
        self.modules.iter().any(has_assembly)
    }

    pub fn compile(&self, subject: &Subject<'_>, steering: &Steering) -> Result<Executable, BuildError> {
        guarded(|| {
            let compiler = Compiler::new(subject.machine, &self.options).observe(steering);
            let linked = compiler.link_modules(self.modules.clone(), &self.others)?;
            Executable::load(linked.elf).map_err(|error| Report::error(format!("the executable is malformed: {error}")))
        })
    }
}

fn is_interpretable(machine: &Machine, module: &Module) -> bool {
    !has_assembly(&expand_assembly(machine, module))
}

/// Gives each static variable a public name of its own, so that every build has it. Lists all the variables.
fn expose_variables(machine: &Machine, modules: &mut [Module]) -> Vec<String> {
    let (mut taken, mut names) = (FxHashSet::default(), Vec::new());
    for (index, module) in modules.iter_mut().enumerate() {
        // Assembly may refer to a variable by its name.
        let may_rename = is_interpretable(machine, module);
        for symbol in module.symbols.keys() {
            let info = &module.symbols[symbol];
            let is_static = info.linkage == Linkage::Internal;
            if module.data[symbol].as_ref().is_none_or(|data| data.read_only) || is_static && !may_rename {
                continue;
            }
            if is_static {
                let number = if taken.insert(info.name.clone()) { String::new() } else { index.to_string() };
                module.rename(symbol, &format!("{}{STATIC_SUFFIX}{number}", info.name));
                module.symbols[symbol].linkage = Linkage::External;
            }
            names.push(module.symbols[symbol].name.to_string());
        }
    }
    names
}

/// The name that the user knows a variable by.
pub(crate) fn source_name(name: &str) -> &str {
    name.split_once(STATIC_SUFFIX).map_or(name, |(name, _)| name)
}

/// One run of an optional pass.
#[derive(Clone)]
pub(crate) struct PassRun {
    pub pass: String,
    pub function: String,
}

/// What a build has done so far.
#[derive(Default)]
pub(crate) struct Record {
    /// The optional passes that asked to run and could be refused, in order.
    pub asked: Vec<PassRun>,
    pub prepared: Vec<Module>,
    /// Whether a module is between its first IR pass and its last.
    pub is_optimising: bool,
    pub last_finished: String,
}

/// Which optional passes a build may run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Allowed {
    All,
    /// The first runs of the IR passes.
    Optimiser(usize),
    /// All the IR passes, and the first runs of the back end's.
    BackEnd(usize),
}

pub(crate) struct Steering {
    allowed: Allowed,
    record: Mutex<Record>,
}

impl Steering {
    pub fn new(allowed: Allowed) -> Steering {
        Steering { allowed, record: Mutex::default() }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Steering {
    fn enabled(&self, pass: &str, function: &str) -> bool {
        let mut record = self.record();
        record.is_optimising = zsim_opt::PASSES.contains(&pass);
        let limit = match (self.allowed, record.is_optimising) {
            (Allowed::Optimiser(limit), true) | (Allowed::BackEnd(limit), false) => limit,
            _ => return true,
        };
        record.asked.push(PassRun { pass: pass.to_owned(), function: function.to_owned() });
        record.asked.len() <= limit
    }

    fn after(&self, pass: &str, _: &str, _: &dyn Fn() -> String) {
        pass.clone_into(&mut self.record().last_finished);
    }

    fn prepared(&self, module: &Module) {
        self.record().is_optimising = false;
        if matches!(self.allowed, Allowed::Optimiser(_)) {
            self.record().prepared.push(module.clone());
        }
    }

    fn verify(&self) -> bool {
        true
    }

    fn sequential(&self) -> bool {
        true
    }
}
