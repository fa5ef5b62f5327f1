//! The stages that take one translation unit from source to an object.

use zsim_asm::Object;
use zsim_back::{Compiled, Goal};
use zsim_diag::{Report, Sink};
use zsim_ir::{Module, text};

use crate::compiler::Unit;
use crate::dependencies::{digests_so_far, with_digests};
use crate::inline_warning::uninlined_calls;
use crate::{Compiler, Input, Level, whole_program};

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

/// The name of every pass, in the order of first use.
pub fn pass_names() -> Vec<&'static str> {
    let mut seen = rustc_hash::FxHashSet::default();
    [zsim_opt::PASSES, zsim_select::PASSES, zsim_back::PASSES]
        .concat()
        .into_iter()
        .filter(|&name| seen.insert(name))
        .collect()
}

impl Compiler<'_> {
    /// The whole pipeline, with each place at which it can stop.
    pub(crate) fn translate_one(&self, input: &Input, stage: Stage) -> Result<Unit<Vec<u8>>, Report> {
        let machine = self.machine;
        match stage {
            Stage::Preprocessed { markers } => return self.preprocessed_text(input, markers),
            Stage::Assembly if input.is_assembly() => return self.preprocessed_text(input, true),
            Stage::Checked | Stage::Object if input.is_assembly() => {
                return self
                    .read_assembly(input)?
                    .then(|object| Ok(self.take_assembler_warnings(object).to_elf(machine)));
            }
            _ => {}
        }
        let (mut frames, mut uninlined) = (Vec::new(), Report::default());
        let unit = self.read_module(input)?.then(|mut module| {
            if stage == Stage::Checked {
                return Ok(Vec::new());
            }
            if stage >= Stage::Assembly {
                crate::crossings::check_unit(&module)?;
            }
            let call_record = zsim_llvm::CallRecord::of(&module);
            let carried_ir = whole_program::carried_ir(&module, self.options);
            self.optimise(&mut module, false);
            uninlined = uninlined_calls(&module, self.options);
            match stage {
                Stage::Ir if self.options.debug => return Ok(text::print(&module).into()),
                Stage::Ir => return Ok(text::print_code(&module).into()),
                Stage::FlowGraph => return Ok(flow_graphs(&module).into()),
                _ => self.prepare(&mut module),
            }
            let compiled = match stage {
                Stage::SelectionGraph => return self.selection_graphs(module).map(String::into),
                Stage::Mir => {
                    return zsim_back::to_mir(module, machine, &self.back_options(), self.observer).map(String::into);
                }
                _ => self.generate(module)?,
            };
            let mut assembly = compiled.assembly;
            frames = compiled.frames;
            assembly.statements.extend(carried_ir);
            if stage == Stage::Assembly {
                return Ok(assembly.to_text(machine).into());
            }
            let mut object = with_digests(zsim_asm::assemble(&assembly, machine)?, &digests_so_far());
            crate::crossings::add_record(&mut object, &call_record);
            Ok(self.take_assembler_warnings(object).to_elf(machine))
        })?;
        unit.report(uninlined)?.report_frames(&frames, self.options)
    }

    /// The same stages from unoptimised IR on, for a link.
    pub(crate) fn compile(&self, mut module: Module, is_whole_program: bool) -> Result<Unit<Object>, Report> {
        self.optimise(&mut module, is_whole_program);
        let uninlined = uninlined_calls(&module, self.options);
        self.prepare(&mut module);
        let Compiled { assembly, frames } = self.generate(module)?;
        Unit::new(zsim_asm::assemble(&assembly, self.machine)?).report(uninlined)?.report_frames(&frames, self.options)
    }

    /// As with gcc, `-Werror` does not reach them.
    pub(crate) fn take_assembler_warnings(&self, mut object: Object) -> Object {
        if !object.warnings.is_empty() && Sink::new(self.options.warnings.clone()).wants(zsim_asm::WARNING) {
            self.warn(std::mem::take(&mut object.warnings));
        }
        object
    }

    pub(crate) fn optimise(&self, module: &mut Module, whole_program: bool) {
        let level = if self.options.skip_ir_passes { Level::O0 } else { self.options.level };
        let options = zsim_opt::Options { whole_program, ..zsim_opt::Options::new(level) };
        zsim_opt::optimise(module, self.machine, &options, self.observer);
    }

    pub(crate) fn prepare(&self, module: &mut Module) {
        zsim_opt::prepare(module, self.machine, &zsim_opt::Options::new(self.options.level), self.observer);
        self.observer.prepared(module);
    }

    fn back_options(&self) -> zsim_back::Options {
        let goal = match self.options.level {
            Level::O0 => Goal::Debugging,
            Level::Os => Goal::Size,
            Level::O1 | Level::O2 | Level::O3 => Goal::Speed,
        };
        zsim_back::Options { goal, debug_info: self.options.debug }
    }

    pub(crate) fn generate(&self, module: Module) -> Result<Compiled, Report> {
        self.generate_described(module, self.options.debug)
    }

    pub(crate) fn generate_described(&self, module: Module, debug_info: bool) -> Result<Compiled, Report> {
        let options = zsim_back::Options { debug_info, ..self.back_options() };
        let mut compiled = zsim_back::compile(module, self.machine, &options, self.observer)?;
        compiled.assembly.options = self.options.assembler_options();
        if self.options.debug {
            compiled.assembly.directory =
                std::env::current_dir().ok().map(|path| self.options.debug_prefixes.apply(&path.to_string_lossy()));
        }
        Ok(compiled)
    }

    fn selection_graphs(&self, mut module: Module) -> Result<String, Report> {
        let target = zsim_select::Target::new(self.machine);
        target.verify()?;
        zsim_select::declare_support(&mut module);
        let goal = match self.back_options().goal {
            Goal::Debugging => zsim_select::Goal::Debug,
            Goal::Speed => zsim_select::Goal::Speed,
            Goal::Size => zsim_select::Goal::Size,
        };
        let graph = |(symbol, function)| {
            zsim_select::Job { target: &target, module: &module, symbol, goal }.selection_graph(function)
        };
        module.defined_functions().map(graph).collect()
    }
}

fn flow_graphs(module: &Module) -> String {
    module.defined_functions().map(|(symbol, function)| text::Printer::of(module).graphviz(symbol, function)).collect()
}
