//! The pipeline for one translation unit.

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, OnceLock};

use rayon::prelude::*;
use zsim_asm::{Assembly, Object};
use zsim_diag::{Report, Sink};
use zsim_ir::pass::{Observer, Unobserved};
use zsim_ir::{Module, text};
use zsim_isa::Machine;
use zsim_preprocess::Preprocessed;

use crate::{Folder, Input, Language, Level, Options, whole_program};

/// The threads that compile. Their stacks hold the deepest nesting that any stage accepts.
static POOL: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(zsim_front::STACK_BYTES).build());

pub struct Compiler<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) options: &'a Options,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) predefined: OnceLock<String>,
    warnings: Mutex<Report>,
}

/// Where to stop with one file, from the earliest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// `-E`, with or without line markers.
    Preprocessed {
        markers: bool,
    },
    /// `-fsyntax-only`
    Checked,
    Ir,
    /// Graphviz text of each function's control flow.
    FlowGraph,
    /// Graphviz text of what is selected in each block.
    SelectionGraph,
    /// Machine instructions on virtual registers.
    Mir,
    Assembly,
    Object,
}

/// What one file became.
pub struct Translated {
    pub bytes: Vec<u8>,
    /// The files that it included, each with whether it is a system header.
    pub headers: Vec<(PathBuf, bool)>,
}

/// What the first stages make of a file.
pub(crate) struct Unit<T> {
    pub code: T,
    pub headers: Vec<(PathBuf, bool)>,
    pub warnings: Report,
}

/// The name of every pass, in order.
pub fn pass_names() -> Vec<&'static str> {
    [zsim_opt::PASSES, crate::pending::PASSES].concat()
}

impl<'a> Compiler<'a> {
    pub fn new(machine: &'a Machine, options: &'a Options) -> Compiler<'a> {
        Compiler { machine, options, observer: &Unobserved, predefined: OnceLock::new(), warnings: Mutex::default() }
    }

    /// The observer sees the user's code, and not the library's.
    pub fn observe(self, observer: &'a dyn Observer) -> Compiler<'a> {
        Compiler { observer, ..self }
    }

    /// The warnings so far. Those of a step that failed are in its error instead.
    pub fn take_warnings(&self) -> Report {
        std::mem::take(&mut self.warnings.lock().expect("no holder panics"))
    }

    /// Takes each source file, by itself, as far as `stage`. A file's errors do not stop the others.
    pub fn translate(&self, inputs: &[Input], stage: Stage) -> Result<Vec<Result<Translated, Report>>, Report> {
        let units = in_pool(|| Ok(self.each(inputs, |input| self.translate_one(input, stage))))?;
        let keep = |unit: Unit<Vec<u8>>| {
            self.warn(unit.warnings);
            Translated { bytes: unit.code, headers: unit.headers }
        };
        Ok(units.into_iter().map(|unit| unit.map(keep)).collect())
    }

    /// The whole pipeline.
    fn translate_one(&self, input: &Input, stage: Stage) -> Result<Unit<Vec<u8>>, Report> {
        let machine = self.machine;
        match stage {
            Stage::Preprocessed { markers } => return self.preprocessed_text(input, markers),
            Stage::Assembly if input.is_assembly() => return self.preprocessed_text(input, true),
            Stage::Checked | Stage::Object if input.is_assembly() => {
                return self.read_assembly(input)?.then(|object| Ok(object.to_elf(machine)));
            }
            _ => {}
        }
        self.read_module(input)?.then(|mut module| {
            if stage == Stage::Checked {
                return Ok(Vec::new());
            }
            let carried = whole_program::carried_ir(&module, self.options);
            self.optimise(&mut module, false);
            match stage {
                Stage::Ir if self.options.debug => return Ok(text::print(&module).into()),
                Stage::Ir => return Ok(text::print_code(&module).into()),
                Stage::FlowGraph => {
                    let graph = |(symbol, function)| text::Printer::of(&module).graphviz(symbol, function).into_bytes();
                    return Ok(module.defined_functions().flat_map(graph).collect());
                }
                _ => {}
            }
            self.prepare(&mut module);
            let mut assembly = self.generate(module)?;
            assembly.statements.extend(carried);
            if stage == Stage::Assembly {
                return Ok(assembly.to_text(machine).into());
            }
            Ok(zsim_asm::assemble(&assembly, machine)?.to_elf(machine))
        })
    }

    /// The pipeline from unoptimised IR on, for a link.
    pub(crate) fn compile(&self, mut module: Module, is_whole_program: bool) -> Result<Object, Report> {
        self.optimise(&mut module, is_whole_program);
        self.prepare(&mut module);
        zsim_asm::assemble(&self.generate(module)?, self.machine)
    }

    fn pass_options(&self, level: Level) -> zsim_opt::Options {
        zsim_opt::Options { builtins: self.options.language.builtins, ..zsim_opt::Options::new(level) }
    }

    pub(crate) fn optimise(&self, module: &mut Module, whole_program: bool) {
        let level = if self.options.skip_ir_passes { Level::O0 } else { self.options.level };
        let options = zsim_opt::Options { whole_program, ..self.pass_options(level) };
        zsim_opt::optimise(module, self.machine, &options, self.observer);
    }

    pub(crate) fn prepare(&self, module: &mut Module) {
        zsim_opt::prepare(module, self.machine, &self.pass_options(self.options.level), self.observer);
        self.observer.prepared(module);
    }

    pub(crate) fn generate(&self, module: Module) -> Result<Assembly, Report> {
        crate::pending::generate(module)
    }

    /// Runs a reader, and fails with all its messages if any is an error.
    fn with_sink<T>(
        &self,
        read: impl FnOnce(&mut Sink, &mut Vec<(PathBuf, bool)>) -> Result<Option<T>, Report>,
    ) -> Result<Unit<T>, Report> {
        let (mut sink, mut headers) = (Sink::new(self.options.warnings.clone()), Vec::new());
        let code = read(&mut sink, &mut headers)?.filter(|_| !sink.has_errors());
        let warnings = sink.finish();
        match code {
            Some(code) => Ok(Unit { code, headers, warnings }),
            None => Err(warnings),
        }
    }

    fn preprocessed_text(&self, input: &Input, markers: bool) -> Result<Unit<Vec<u8>>, Report> {
        self.with_sink(|sink, headers| {
            if matches!(input.language, Language::Assembly | Language::Llvm | Language::Ir) {
                return Ok(Some(input.read()?.to_vec()));
            }
            let mut unit = self.preprocess(input, true, sink)?;
            *headers = std::mem::take(&mut unit.dependencies);
            Ok(Some(if self.options.list_macros { unit.macros } else { unit.to_text(markers) }))
        })
    }

    pub(crate) fn read_assembly(&self, input: &Input) -> Result<Unit<Object>, Report> {
        let folders = self.options.folders.iter().filter_map(Folder::path).map(PathBuf::from).collect::<Vec<_>>();
        self.preprocessed_text(input, true)?
            .then(|text| zsim_asm::assemble_text(&input.name(), &text, &folders, self.machine))
    }

    /// Unoptimised IR, from C or from either kind of IR text.
    pub(crate) fn read_module(&self, input: &Input) -> Result<Unit<Module>, Report> {
        let mut unit = self.with_sink(|sink, headers| match input.language {
            Language::C | Language::PreprocessedC => {
                let mut unit: Preprocessed = self.preprocess(input, false, sink)?;
                *headers = std::mem::take(&mut unit.dependencies);
                Ok(zsim_front::translate(&unit, self.machine, &self.options.front(), sink))
            }
            Language::Llvm => zsim_llvm::read(&input.name(), input.read()?, self.machine.model).map(Some),
            Language::Ir => text::read(&input.name(), &input.read()?, self.machine.model).map(Some),
            _ => Err(Report::error(format!("'{}' has no IR: only .c, .ll and .zir files do", input.name()))),
        })?;
        if self.options.keep_globals {
            let Module { symbols, data, .. } = &mut unit.code;
            symbols
                .iter_mut()
                .for_each(|(symbol, info)| info.used |= data[symbol].as_ref().is_some_and(|data| !data.read_only));
        }
        Ok(unit)
    }

    /// Maps in parallel, unless the observer wants one thing at a time.
    pub(crate) fn each<I, T>(&self, items: I, work: impl Fn(<I as IntoIterator>::Item) -> T + Send + Sync) -> Vec<T>
    where
        I: IntoIterator + IntoParallelIterator<Item = <I as IntoIterator>::Item>,
        T: Send,
    {
        match self.observer.sequential() {
            true => items.into_iter().map(work).collect(),
            false => items.into_par_iter().map(work).collect(),
        }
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

impl<T> Unit<T> {
    pub fn new(code: T) -> Unit<T> {
        Unit { code, headers: Vec::new(), warnings: Report::default() }
    }

    /// Runs a later stage. Its errors come after the warnings so far.
    pub fn then<U>(self, stage: impl FnOnce(T) -> Result<U, Report>) -> Result<Unit<U>, Report> {
        let Unit { code, headers, mut warnings } = self;
        match stage(code) {
            Ok(code) => Ok(Unit { code, headers, warnings }),
            Err(errors) => {
                warnings.append(errors);
                Err(warnings)
            }
        }
    }
}

/// Runs on the compiler's threads. A compile that starts there stays on its thread unless others are idle.
pub fn in_pool<T: Send>(work: impl FnOnce() -> Result<T, Report> + Send) -> Result<T, Report> {
    POOL.as_ref().map_err(|error| Report::error(format!("cannot start the compiler's threads: {error}")))?.install(work)
}
