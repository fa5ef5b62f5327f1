//! The passes that take one function from the selector's output to finished code.

use zsim_ir::debug::Loc;
use zsim_ir::pass::Observer;
use zsim_mir::{Block, Function, Opcode};

use crate::check::Phase;
use crate::context::Context;
use crate::debug::bindings::{Bindings, is_bind};
use crate::debug::claims::Claims;
use crate::flow::{self, Flow};
use crate::frame::{self, Frame, Needs};
use crate::live::Stage;
use crate::{Failure, address, allocate, banks, branches, check, forward, schedule, ssa, tidy};

/// In the order of their first runs.
pub const PASSES: &[&str] = &[
    "tail-calls",
    "calls",
    "share",
    "early-schedule",
    "allocate",
    "tidy",
    "banks",
    "forward",
    "frame",
    "offsets",
    "steps",
    "fuse-steps",
    "merge-tails",
    "guards",
    "copy-tails",
    "schedule",
];

pub struct Finished {
    pub function: Function,
    pub frame: Frame,
    /// Whether it takes more stack than its frame, for `alloca` or a variable-length array.
    pub allocates_at_run_time: bool,
    /// The blocks in the order of their addresses.
    pub layout: Vec<Block>,
    pub claims: Claims,
}

struct Runner<'a> {
    context: &'a Context<'a>,
    observer: &'a dyn Observer,
    name: &'a str,
    function: Function,
    flow: Flow,
    frame: Option<Frame>,
    /// The code before allocation, if the checker will need it.
    original: Option<check::Virtual>,
    /// While the checker can follow the code.
    phase: Option<Phase>,
}

impl Runner<'_> {
    fn always(&mut self, pass: &str, run: impl FnOnce(&mut Function, &Flow)) {
        run(&mut self.function, &self.flow);
        self.finish(pass);
    }

    fn optional(&mut self, pass: &str, run: impl FnOnce(&mut Function, &Flow)) {
        if self.context.may_run(pass, self.function.symbol) && self.observer.enabled(pass, self.name) {
            self.always(pass, run);
        }
    }

    fn finish(&self, pass: &str) {
        self.observer.after(pass, self.name, &|| self.text());
        if self.observer.verify()
            && let Some(Err(fault)) = self.prove()
        {
            panic!("after `{pass}` on `{}`: {fault}\n{}", self.name, self.text());
        }
    }

    fn text(&self) -> String {
        self.function.to_text(self.context.machine, self.context.module)
    }

    /// `None` while the checker cannot follow the code.
    fn prove(&self) -> Option<Result<check::Proof<'_>, String>> {
        let progress = (self.phase?, self.frame.as_ref());
        Some(check::run(self.context, &self.function, &self.flow, progress, self.original.as_ref()?))
    }

    /// First lends the cursor to the allocator, if it looks idle, and starts again if the result needs it.
    fn allocate(&mut self) -> Result<Needs, Failure> {
        let mut needs = Needs::of(self.context, &self.function);
        if needs.frame_register {
            ssa::assembly::keep_off_frame_register(self.context, &self.function)?;
        }
        let backup = (!needs.cursor).then(|| self.function.clone());
        let is_done = allocate::run(self.context, &mut self.function, &self.flow, needs)?;
        if let Some(backup) = backup.filter(|_| !is_done) {
            (self.function, needs.cursor) = (backup, true);
            allocate::run(self.context, &mut self.function, &self.flow, needs)?;
        }
        self.phase = Some(Phase::Allocated);
        self.finish("allocate");
        Ok(needs)
    }

    fn build_frame(&mut self, needs: Needs) -> Result<(), Failure> {
        self.frame = Some(frame::run(self.context, &mut self.function, &mut self.flow, needs)?);
        self.phase = Some(Phase::Framed);
        self.finish("frame");
        Ok(())
    }

    /// Tells from the checker's proof where the variables are.
    fn locate_variables(&mut self, bindings: &Bindings) -> Result<Option<Claims>, Failure> {
        let (Some(proof), Some(original)) = (self.prove(), &self.original) else { return Ok(None) };
        let proof = proof.map_err(|fault| Failure {
            message: format!(
                "zsim has a bug, for the code that it made is wrong ({fault}); --verify names the pass at fault"
            ),
            loc: Loc::UNKNOWN,
        })?;
        let (claims, origins) = Claims::make(self.context, &self.function, &proof, original, bindings);
        flow::all_insts_mut(&mut self.function).zip(origins).for_each(|(inst, origin)| inst.origin = origin);
        Ok(Some(claims))
    }
}

pub fn run(context: &Context, mut function: Function, observer: &dyn Observer) -> Result<Finished, Failure> {
    let name = &context.module.symbols[function.symbol].name;
    let bindings = context.options.debug_info.then(|| Bindings::note(context.machine.model, &mut function)).flatten();
    function.blocks.values_mut().for_each(|block| block.insts.retain(|inst| !is_bind(inst)));
    let allocates_at_run_time = flow::all_insts(&function).any(|inst| matches!(inst.opcode, Opcode::Alloca { .. }));
    flow::split_joining_edges(&mut function);
    if context.may_run("tail-calls", function.symbol) && observer.enabled("tail-calls", name) {
        ssa::tail_calls::run(context, &mut function);
        observer.after("tail-calls", name, &|| function.to_text(context.machine, context.module));
    }
    let flow = Flow::new(&function);
    let mut run = Runner { context, observer, name, function, flow, frame: None, original: None, phase: None };
    run.always("calls", |function, flow| {
        ssa::calls::run(context, function);
        ssa::stack::run(context, function);
        ssa::simplify::run(context, function, &flow.cfg);
    });
    run.optional("share", |function, flow| ssa::share::run(context, function, flow));
    ssa::constraints::run(context, &mut run.function)?;
    run.optional("early-schedule", |function, flow| schedule::early::run(context, function, flow));

    run.original = (observer.verify() || bindings.is_some()).then(|| check::Virtual::new(&mut run.function, &run.flow));
    let needs = run.allocate()?;
    run.optional("tidy", |function, flow| tidy::run(context, function, &flow.cfg, Stage::BeforeFrame));
    if !context.prefers_size() {
        run.optional("banks", |function, flow| banks::run(context, function, flow, needs));
    }
    run.optional("forward", |function, _| forward::run(context, function));
    run.optional("tidy", |function, flow| tidy::run(context, function, &flow.cfg, Stage::BeforeFrame));
    run.build_frame(needs)?;
    run.phase = Some(Phase::Offset);
    run.always("offsets", |function, flow| address::offsets::run(context, function, flow));
    run.phase = Some(Phase::Stepped);
    run.always("steps", |function, flow| address::steps::run(context, function, flow));
    run.optional("tidy", |function, flow| tidy::run(context, function, &flow.cfg, Stage::AfterFrame));
    let mut claims = match bindings {
        Some(bindings) => run.locate_variables(&bindings)?,
        None => None,
    };
    run.phase = None;
    run.optional("fuse-steps", |function, _| address::fuse::run(context, function));

    run.optional("merge-tails", branches::merge_tails::into_joins);
    branches::straighten::run(context, &mut run.function);
    run.optional("guards", |function, _| {
        branches::guards::run(context, function);
        branches::straighten::run(context, function);
    });
    run.optional("merge-tails", |function, _| {
        branches::merge_tails::run(context, function);
        branches::straighten::run(context, function);
    });
    if !context.prefers_size() {
        run.optional("copy-tails", |function, _| branches::copy_tails::run(context, function));
    }
    let layout = branches::layout::order(context, &run.function);
    claims.iter_mut().for_each(|claims| claims.number(&mut run.function));
    run.optional("schedule", |function, _| schedule::late::run(context, function, &layout));
    claims.iter_mut().for_each(|claims| claims.follow_schedule(&run.function));
    let frame = run.frame.expect("the frame has been built");
    Ok(Finished { function: run.function, frame, allocates_at_run_time, layout, claims: claims.unwrap_or_default() })
}
