//! A compiler for one machine and one set of options: its threads, and the order of its messages.

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, OnceLock};

use rayon::prelude::*;
use zsim_diag::Report;
use zsim_files::FileRead;
use zsim_ir::pass::{Observer, Unobserved, Verifying};
use zsim_isa::Machine;

use crate::{Dependencies, Input, Options, Stage};

/// The threads that compile. Their stacks hold the deepest nesting that any stage accepts.
static POOL: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(zsim_front::STACK_BYTES).build());

pub struct Compiler<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) options: &'a Options,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) predefined: OnceLock<String>,
    warnings: Mutex<Report>,
    stack_usage: Mutex<String>,
    dependencies: Mutex<Dependencies>,
}

/// What one file became.
pub struct Translated {
    pub bytes: Vec<u8>,
    /// The text of its `.su` file, under `-fstack-usage`.
    pub stack_usage: String,
    pub dependencies: Dependencies,
}

/// What the first stages make of a file.
pub(crate) struct Unit<T> {
    pub code: T,
    /// The files that it included, each with whether it is a system header.
    pub headers: Vec<(PathBuf, bool)>,
    pub warnings: Report,
    pub stack_usage: String,
}

impl<T> Unit<T> {
    pub fn new(code: T) -> Unit<T> {
        Unit { code, headers: Vec::new(), warnings: Report::default(), stack_usage: String::new() }
    }

    /// Runs a later stage. Its errors come after the warnings so far.
    pub fn then<U>(self, stage: impl FnOnce(T) -> Result<U, Report>) -> Result<Unit<U>, Report> {
        let Unit { code, headers, mut warnings, stack_usage } = self;
        match stage(code) {
            Ok(code) => Ok(Unit { code, headers, warnings, stack_usage }),
            Err(errors) => {
                warnings.append(errors);
                Err(warnings)
            }
        }
    }
}

impl<'a> Compiler<'a> {
    pub fn new(machine: &'a Machine, options: &'a Options) -> Compiler<'a> {
        Compiler {
            machine,
            options,
            observer: plain_observer(always_verifies()),
            predefined: OnceLock::new(),
            warnings: Mutex::default(),
            stack_usage: Mutex::default(),
            dependencies: Mutex::default(),
        }
    }

    /// The observer sees the user's code, and the library's only under `Options::observe_library`.
    pub fn observe(self, observer: &'a dyn Observer) -> Compiler<'a> {
        Compiler { observer, ..self }
    }

    /// The warnings so far. Those of a step that failed are in its error instead.
    pub fn take_warnings(&self) -> Report {
        std::mem::take(&mut self.warnings.lock().expect("no holder panics"))
    }

    /// The text of the `.su` file for what has been linked so far, under `-fstack-usage`.
    pub fn take_stack_usage(&self) -> String {
        std::mem::take(&mut self.stack_usage.lock().expect("no holder panics"))
    }

    /// All that has been read so far, by steps that failed too.
    pub fn take_dependencies(&self) -> Dependencies {
        std::mem::take(&mut self.dependencies.lock().expect("no holder panics"))
    }

    /// Takes each source file, by itself, as far as `stage`. A file's errors do not stop the others.
    pub fn translate(&self, inputs: &[Input], stage: Stage) -> Result<Vec<Result<Translated, Report>>, Report> {
        let units = in_pool(|| Ok(self.each_recorded(inputs, |input| self.translate_one(input, stage))))?;
        let finish = |unit: Unit<Vec<u8>>, files| {
            self.warn(unit.warnings);
            let dependencies = Dependencies { files, headers: unit.headers };
            Translated { bytes: unit.code, stack_usage: unit.stack_usage, dependencies }
        };
        Ok(units.into_iter().map(|(unit, files)| Ok(finish(unit?, files))).collect())
    }

    /// Maps in parallel, unless the observer wants one thing at a time.
    pub(crate) fn each<I, T>(&self, items: I, work: impl Fn(<I as IntoIterator>::Item) -> T + Send + Sync) -> Vec<T>
    where
        I: IntoIterator + IntoParallelIterator<Item = <I as IntoIterator>::Item>,
        T: Send,
    {
        self.each_recorded(items, work).into_iter().map(|(result, _)| result).collect()
    }

    /// The same, with the files that each item's work read.
    fn each_recorded<I, T>(
        &self,
        items: I,
        work: impl Fn(<I as IntoIterator>::Item) -> T + Send + Sync,
    ) -> Vec<(T, Vec<FileRead>)>
    where
        I: IntoIterator + IntoParallelIterator<Item = <I as IntoIterator>::Item>,
        T: Send,
    {
        let recorded = |item| zsim_files::record(|| work(item));
        let results: Vec<_> = match self.observer.sequential() {
            true => items.into_iter().map(recorded).collect(),
            false => items.into_par_iter().map(recorded).collect(),
        };
        let files = results.iter().flat_map(|(_, files)| files).cloned();
        self.dependencies.lock().expect("no holder panics").files.extend(files);
        results
    }

    pub(crate) fn warn(&self, warnings: Report) {
        self.warnings.lock().expect("no holder panics").append(warnings);
    }

    /// The code of every unit, or all their messages in order.
    pub(crate) fn gather<T>(&self, units: Vec<Result<Unit<T>, Report>>) -> Result<Vec<T>, Report> {
        let (mut code, mut messages, count) = (Vec::new(), Report::default(), units.len());
        for unit in units {
            messages.append(unit.map_or_else(std::convert::identity, |unit| {
                code.push(unit.code);
                self.dependencies.lock().expect("no holder panics").headers.extend(unit.headers);
                self.stack_usage.lock().expect("no holder panics").push_str(&unit.stack_usage);
                unit.warnings
            }));
        }
        if code.len() < count {
            return Err(messages);
        }
        self.warn(messages);
        Ok(code)
    }
}

/// Runs on the compiler's threads. A compile that starts there stays on its thread unless others are idle.
pub fn in_pool<T: Send>(work: impl FnOnce() -> Result<T, Report> + Send) -> Result<T, Report> {
    POOL.as_ref().map_err(|error| Report::error(format!("cannot start the compiler's threads: {error}")))?.install(work)
}

/// Whether `ZSIM_VERIFY` asks every command to act as `--verify` does. The tests set it.
pub fn always_verifies() -> bool {
    std::env::var_os("ZSIM_VERIFY").is_some_and(|value| !value.is_empty())
}

pub(crate) fn plain_observer(verifies: bool) -> &'static dyn Observer {
    if verifies { &Verifying } else { &Unobserved }
}
