//! The passes that take one function from the selector's output to finished code.

use zsim_ir::pass::Observer;
use zsim_mir::{Block, Function};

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
    /// The blocks in the order of their addresses.
    pub layout: Vec<Block>,
    pub claims: Claims,
}

struct Runner<'a> {
    context: &'a Context<'a>,
    observer: &'a dyn Observer,
    name: &'a str,
    function: Function,
}

impl Runner<'_> {
    fn always<T>(&mut self, pass: &str, run: impl FnOnce(&mut Function) -> T) -> T {
        let result = run(&mut self.function);
        self.observer.after(pass, self.name, &|| self.function.to_text(self.context.machine, self.context.module));
        result
    }

    /// First lends the cursor to the allocator, if it looks idle, and starts again if the result needs it.
    fn allocate(
        &mut self,
        flow: &Flow,
        needs: &mut Needs,
        mut original: Option<&mut check::Virtual>,
    ) -> Result<(), Failure> {
        let context = self.context;
        let backup = (!needs.cursor).then(|| self.function.clone());
        self.always("allocate", |function| {
            let is_done = allocate::run(context, function, flow, *needs, original.as_mut().map(|it| &mut it.insts))?;
            if let Some(backup) = backup.filter(|_| !is_done) {
                (*function, needs.cursor) = (backup, true);
                original.iter_mut().for_each(|original| original.insts.clear());
                allocate::run(context, function, flow, *needs, original.map(|it| &mut it.insts))?;
            }
            Ok(())
        })
    }

    /// Proves the allocation, and from the proof tells where the variables are.
    fn check(
        &mut self,
        flow: &Flow,
        frame: &Frame,
        original: &check::Virtual,
        bindings: Option<&Bindings>,
    ) -> Option<Claims> {
        let (context, function) = (self.context, &mut self.function);
        let proof = check::run(context, function, flow, frame, original).unwrap_or_else(|fault| {
            panic!("the checker rejects {}: {fault}\n{}", self.name, function.to_text(context.machine, context.module))
        });
        let (claims, origins) = Claims::make(context, function, &proof, original, bindings?);
        flow::all_insts_mut(function).zip(origins).for_each(|(inst, origin)| inst.origin = origin);
        Some(claims)
    }

    fn optional(&mut self, pass: &str, run: impl FnOnce(&mut Function)) {
        if self.context.optimises() && self.observer.enabled(pass, self.name) {
            self.always(pass, run);
        }
    }
}

pub fn run(context: &Context, function: Function, observer: &dyn Observer) -> Result<Finished, Failure> {
    let name = &context.module.symbols[function.symbol].name;
    let mut run = Runner { context, observer, name, function };
    let bindings = context.options.debug_info.then(|| Bindings::note(&mut run.function)).flatten();
    run.function.blocks.values_mut().for_each(|block| block.insts.retain(|inst| !is_bind(inst)));
    flow::split_joining_edges(&mut run.function);

    run.optional("tail-calls", |function| ssa::tail_calls::run(context, function));
    let mut flow = Flow::new(&run.function);
    run.always("calls", |function| {
        ssa::calls::run(context, function);
        ssa::stack::run(context, function);
        ssa::simplify::run(context, function, &flow.cfg);
    });
    run.optional("share", |function| ssa::share::run(context, function, &flow));
    ssa::constraints::run(context, &mut run.function);
    run.optional("early-schedule", |function| schedule::early::run(context, function, &flow));

    let mut needs = Needs::of(context, &run.function);
    let mut original = (observer.verify() || bindings.is_some()).then(|| check::Virtual::new(&run.function));
    run.allocate(&flow, &mut needs, original.as_mut())?;
    run.optional("tidy", |function| tidy::run(context, function, &flow.cfg, Stage::BeforeFrame));
    if !context.prefers_size() {
        run.optional("banks", |function| banks::run(context, function, &flow, needs));
    }
    run.optional("forward", |function| {
        forward::run(context, function);
        tidy::run(context, function, &flow.cfg, Stage::BeforeFrame);
    });
    let frame = run.always("frame", |function| frame::run(context, function, &mut flow, needs))?;
    run.always("offsets", |function| address::offsets::run(context, function, &flow));
    run.always("steps", |function| address::steps::run(context, function, &flow));
    run.optional("tidy", |function| tidy::run(context, function, &flow.cfg, Stage::AfterFrame));
    let mut claims = original.and_then(|original| run.check(&flow, &frame, &original, bindings.as_ref()));
    run.optional("fuse-steps", |function| address::fuse::run(context, function));

    run.optional("merge-tails", |function| branches::merge_tails::into_joins(function, &flow));
    branches::straighten::run(context, &mut run.function);
    run.optional("guards", |function| {
        branches::guards::run(context, function);
        branches::straighten::run(context, function);
    });
    run.optional("merge-tails", |function| {
        branches::merge_tails::run(context, function);
        branches::straighten::run(context, function);
    });
    if !context.prefers_size() {
        run.optional("copy-tails", |function| branches::copy_tails::run(context, function));
    }
    let layout = branches::layout::order(context, &run.function);
    claims.iter_mut().for_each(|claims| claims.number(&mut run.function));
    run.optional("schedule", |function| schedule::late::run(context, function, &layout));
    claims.iter_mut().for_each(|claims| claims.follow_schedule(&run.function));
    Ok(Finished { function: run.function, frame, layout, claims: claims.unwrap_or_default() })
}
