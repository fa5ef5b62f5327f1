//! Compiles a module's functions, callees first, so that each caller knows which registers its calls spare.

use rayon::prelude::*;
use zsim_asm::Assembly;
use zsim_diag::{Diagnostic, Position, Report, SourceMap, Span};
use zsim_ir::debug::Loc;
use zsim_ir::pass::Observer;
use zsim_ir::{Module, Symbol};
use zsim_isa::Machine;
use zsim_select::{Job, Target};

use crate::call_graph::CallGraph;
use crate::context::{Context, Summary};
use crate::flow::all_insts;
use crate::pipeline::{self, Finished};
use crate::regset::RegSet;
use crate::{Failure, Goal, Options, emit, handler};

pub struct Compiled {
    pub assembly: Assembly,
    /// One for each function, in the order of the code.
    pub frames: Vec<FrameSize>,
}

/// The stack that a function takes for itself, apart from what its callees take.
#[derive(Clone, Debug)]
pub struct FrameSize {
    pub function: Box<str>,
    /// Where the function is defined.
    pub place: Option<Position>,
    /// Its variables, spills, saved registers, outgoing arguments and padding.
    pub bytes: u32,
    /// Whether it takes more at run time, for `alloca` or a variable-length array.
    pub is_dynamic: bool,
}

pub fn compile(
    module: Module,
    machine: &Machine,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Compiled, Report> {
    with_finished(module, machine, options, observer, |context, functions| {
        let frames = functions.iter().map(|finished| frame_size(context.module, finished)).collect();
        Compiled { assembly: emit::module(context, functions), frames }
    })
}

fn frame_size(module: &Module, finished: &Finished) -> FrameSize {
    let symbol = finished.function.symbol;
    FrameSize {
        function: module.symbols[symbol].name.clone(),
        place: module.functions[symbol].as_ref().and_then(|source| position(module, source.loc)),
        bytes: finished.frame.size + finished.alignment_padding,
        is_dynamic: finished.allocates_at_run_time,
    }
}

fn position(module: &Module, loc: Loc) -> Option<Position> {
    let path = module.debug.files.get(loc.file).filter(|_| loc.is_known())?;
    Some(Position { path: path.to_string(), line: loc.line, column: loc.column.into() })
}

/// The finished machine IR, as text.
pub fn to_mir(module: Module, machine: &Machine, options: &Options, observer: &dyn Observer) -> Result<String, Report> {
    with_finished(module, machine, options, observer, |context, functions| {
        functions.iter().map(|finished| finished.function.to_text(machine, context.module) + "\n").collect()
    })
}

fn with_finished<T>(
    mut module: Module,
    machine: &Machine,
    options: &Options,
    observer: &dyn Observer,
    consume: impl FnOnce(&Context, Vec<Finished>) -> T,
) -> Result<T, Report> {
    let target = Target::new(machine);
    target.verify()?;
    zsim_select::declare_support(&mut module);
    let mut context = Context::new(machine, &module, *options);
    let graph = CallGraph::new(&module);
    if context.optimises() {
        context.entries = graph.entries(&module, machine);
    }
    let mut functions = Vec::new();
    for level in graph.levels(context.optimises()) {
        let compile = |&symbol: &Symbol| compile_function(&context, &target, symbol, observer);
        let is_parallel = level.len() > 1 && !observer.sequential();
        let results: Vec<_> =
            if is_parallel { level.par_iter().map(compile).collect() } else { level.iter().map(compile).collect() };
        for result in results {
            let (finished, summary) = result?;
            context.summaries[finished.function.symbol] = summary;
            functions.push(finished);
        }
    }
    functions.sort_by_key(|finished| finished.function.symbol);
    handler::finish_all(&context, &mut functions).map_err(|(symbol, failure)| report(&module, symbol, failure))?;
    Ok(consume(&context, functions))
}

fn compile_function(
    context: &Context,
    target: &Target,
    symbol: Symbol,
    observer: &dyn Observer,
) -> Result<(Finished, Option<Box<Summary>>), Report> {
    let module = context.module;
    let source = module.functions[symbol].as_deref().expect("the call graph lists definitions");
    let goal = match context.options.goal {
        Goal::Debugging => zsim_select::Goal::Debug,
        Goal::Speed => zsim_select::Goal::Speed,
        Goal::Size => zsim_select::Goal::Size,
    };
    let selected = Job { target, module, symbol, goal }.lower(source, observer)?;
    let finished = pipeline::run(context, selected, observer).map_err(|failure| report(module, symbol, failure))?;
    let is_final = context.optimises() && module.symbols[symbol].has_transparent_body();
    let summary = is_final.then(|| Box::new(summarise(context, &finished)));
    Ok((finished, summary))
}

fn report(module: &Module, symbol: Symbol, Failure { message, loc }: Failure) -> Report {
    let text = format!("cannot compile '{}': {message}", module.symbols[symbol].name);
    let own_place = || position(module, module.functions[symbol].as_ref()?.loc);
    match position(module, loc).or_else(own_place) {
        Some(place) => Report::new(
            &SourceMap::default(),
            Diagnostic::error(Span::NONE, text).at(&place.path, place.line, place.column),
        ),
        None => Report::error(text),
    }
}

fn summarise(context: &Context, finished: &Finished) -> Summary {
    let (mut changed, mut read) = (RegSet::default(), RegSet::default());
    for inst in all_insts(&finished.function) {
        context.changed_by(inst, &mut changed);
        inst.reads().for_each(|reg| read.insert(reg.physical()));
        read |= context.expected_steps(inst);
        // Assembly may call anything.
        if matches!(inst.opcode, zsim_mir::Opcode::Assembly(_)) {
            changed |= context.convention.scratch;
        }
    }
    let standing = context.convention.standing_steps.iter().map(|&(register, _)| register).collect();
    Summary { clobbers: changed & context.convention.scratch, expects: read & standing }
}
