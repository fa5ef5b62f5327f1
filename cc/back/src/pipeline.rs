//! The passes that take one function from the selector's output to finished code.

use zsim_ir::debug::Loc;
use zsim_ir::pass::Observer;
use zsim_mir::{Block, Function, Opcode, RegisterStage};

use crate::allocate::Allocation;
use crate::check::{Phase, Verdict};
use crate::context::Context;
use crate::debug::checked::Checked;
use crate::debug::notes::Notes;
use crate::debug::placement::Placement;
use crate::debug::stepped::Marks;
use crate::debug::timeline::Timeline;
use crate::flow::{self, FlowAnalysis};
use crate::frame::{self, Frame, Keeping, Needs};
use crate::live::Stage;
use crate::pipeliner::{self, PipelinedLoop};
use crate::regset::RegSet;
use crate::{Failure, address, allocate, banks, branches, check, forward, hardware_loops, schedule, ssa, tidy};

/// In the order of their first runs.
pub const PASSES: &[&str] = &[
    "unrotate-loops",
    "tail-calls",
    "calls",
    "share",
    "fold-addresses",
    "constraints",
    "strides",
    "predicates",
    "early-schedule",
    "allocate",
    "tidy",
    "banks",
    "forward",
    "frame",
    "offsets",
    "steps",
    "rotate-loops",
    "fuse-steps",
    "merge-tails",
    "straighten",
    "guards",
    "copy-tails",
    "software-pipeline",
    "fuse-branches",
    "schedule",
];

pub struct Finished {
    pub function: Function,
    pub frame: Frame,
    /// Whether it takes more stack than its frame, for `alloca` or a variable-length array.
    pub allocates_at_run_time: bool,
    /// The most that a handler adds to its frame in order to align `sp`.
    pub alignment_padding: u32,
    /// The blocks in the order of their addresses.
    pub layout: Vec<Block>,
    pub timeline: Timeline,
}

struct Runner<'a> {
    context: &'a Context<'a>,
    observer: &'a dyn Observer,
    name: &'a str,
    function: Function,
    flow: FlowAnalysis,
    frame: Option<Frame>,
    /// The code before allocation, if the checker will need it.
    original: Option<check::Virtual>,
    progress: Progress,
}

/// How far the passes have come, which says how the code is checked.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Virtual,
    Allocated(Phase),
    /// It has nothing more to get. The late passes only make it faster or smaller.
    Finished,
    /// The same, just after the one late pass that leaves loops out of step with what they were.
    Pipelined,
}

impl<'a> Runner<'a> {
    fn new(context: &'a Context, function: Function, observer: &'a dyn Observer, progress: Progress) -> Runner<'a> {
        let (name, flow) = (&context.module.symbols[function.symbol].name, FlowAnalysis::new(&function));
        Runner { context, observer, name, function, flow, frame: None, original: None, progress }
    }

    fn always(&mut self, pass: &str, run: impl FnOnce(&mut Function, &FlowAnalysis)) {
        let needs_old_code =
            self.observer.verify() && matches!(self.progress, Progress::Finished | Progress::Pipelined);
        let before = if needs_old_code { Some(self.function.clone()) } else { None };
        run(&mut self.function, &self.flow);
        self.finish(pass, before);
    }

    /// Returns whether the pass has run.
    fn optional(&mut self, pass: &str, run: impl FnOnce(&mut Function, &FlowAnalysis)) -> bool {
        let is_enabled = self.context.may_run(pass, self.function.symbol) && self.observer.enabled(pass, self.name);
        if is_enabled {
            self.always(pass, run);
        }
        is_enabled
    }

    /// Shows the observer the code after a pass, and checks it if asked to. A late pass gives the code `before` it.
    fn finish(&self, pass: &str, before: Option<Function>) {
        self.observer.after(pass, self.name, &|| self.text());
        if self.observer.verify()
            && let Err(fault) = self.check(before)
        {
            panic!("after `{pass}` on `{}`: {fault}\n{}", self.name, self.text());
        }
    }

    fn text(&self) -> String {
        self.function.to_text(self.context.machine, self.context.module)
    }

    fn check(&self, before: Option<Function>) -> Verdict {
        let Runner { context, function, flow, .. } = self;
        let stage = if self.progress == Progress::Virtual { RegisterStage::Virtual } else { RegisterStage::Allocated };
        zsim_mir::verify(function, context.machine, stage).map_err(|report| report.to_string())?;
        match (self.progress, &self.original, before) {
            (Progress::Virtual, Some(original), _) => check::flags_and_order(context, function, flow, original),
            (Progress::Allocated(phase), Some(original), _) => {
                check::allocated(context, function, flow, (phase, self.frame.as_ref()), original)
            }
            (Progress::Finished, _, Some(before)) => check::late_pass(context, before, function),
            (Progress::Pipelined, _, Some(before)) => check::pipelining(context, &before, function),
            _ => Ok(()),
        }
    }

    /// What the registers hold once the code has its steps.
    fn prove(&self) -> Option<Result<check::Proof<'_>, String>> {
        let progress = (Phase::Stepped, self.frame.as_ref());
        Some(check::prove(self.context, &self.function, &self.flow, progress, self.original.as_ref()?))
    }

    /// The late passes that work on jumps. Each may leave blocks for `straighten` to clear away.
    fn shorten_paths(&mut self) {
        let context = self.context;
        let straighten = |function: &mut Function, _: &FlowAnalysis| branches::straighten::run(context, function);
        self.optional("merge-tails", branches::merge_tails::into_joins);
        self.always("straighten", straighten);
        if self.optional("guards", |function, _| branches::guards::run(context, function)) {
            self.always("straighten", straighten);
        }
        if self.optional("merge-tails", |function, _| branches::merge_tails::run(context, function)) {
            self.always("straighten", straighten);
        }
        if !context.prefers_size() {
            self.optional("copy-tails", |function, _| branches::copy_tails::run(context, function));
        }
    }

    fn pipeline_loops(&mut self, checked: Option<&Checked>) -> (Vec<PipelinedLoop>, Marks) {
        let context = self.context;
        let mut pipelined = Vec::new();
        if context.prefers_size() {
            return (pipelined, Marks::default());
        }
        let saved = self.frame.iter().flat_map(|frame| &frame.saved).map(|&(register, _)| register).collect();
        let unsaved = context.convention.preserved - saved;
        let has_frame_register = self.frame.as_ref().is_some_and(|frame| frame.needs.frame_register);
        let reserved = has_frame_register.then_some(context.convention.frame_register).into_iter().collect();

        self.progress = Progress::Pipelined;
        self.optional("software-pipeline", |function, _| {
            pipelined = pipeliner::run(context, function, unsaved, reserved)
        });
        self.progress = Progress::Finished;
        let marks = checked.map(|checked| Marks::new(context, checked, &mut self.function, &pipelined));
        if !pipelined.is_empty() {
            self.always("straighten", |function, _| branches::straighten::run(context, function));
        }

        // The call frame rules must follow a borrowed register that belongs to the caller.
        if let Some(frame) = &mut self.frame {
            let borrowed: RegSet = pipelined.iter().flat_map(|it| it.borrowed.iter()).collect();
            frame.saved.extend((borrowed & unsaved).iter().map(|register| (register, Keeping::Register(register))));
        }
        (pipelined, marks.unwrap_or_default())
    }

    /// Orders the blocks, and gives each the jumps that suit that order.
    fn lay_out(&mut self, pipelined: &[PipelinedLoop]) -> Vec<Block> {
        let context = self.context;
        let layout = branches::layout::order(context, &self.function);
        if !context.conditional_jumps.is_empty() {
            self.optional("fuse-branches", |function, _| branches::fuse::run(context, function, &layout, pipelined));
        }
        layout
    }

    /// First lends the cursor to the allocator, if it looks idle, and starts again if the result needs it.
    fn allocate(&mut self) -> Result<Needs, Failure> {
        let mut needs = Needs::of(self.context, &self.function);
        if needs.frame_register {
            ssa::assembly::keep_off_frame_register(self.context, &self.function)?;
        }
        let backup = (!needs.cursor).then(|| self.function.clone());
        if allocate::run(self.context, &mut self.function, &self.flow, needs)? == Allocation::NeedsCursor {
            self.function = backup.expect("only a cursor that was lent can be missed");
            needs.cursor = true;
            allocate::run(self.context, &mut self.function, &self.flow, needs)?;
        }
        self.progress = Progress::Allocated(Phase::Allocated);
        self.finish("allocate", None);
        Ok(needs)
    }

    fn build_frame(&mut self, needs: Needs) -> Result<(), Failure> {
        self.frame = Some(frame::run(self.context, &mut self.function, &mut self.flow, needs)?);
        self.progress = Progress::Allocated(Phase::Framed);
        self.finish("frame", None);
        Ok(())
    }

    /// Tells from the checker's proof where the variables are.
    fn locate_variables(&mut self, notes: Notes) -> Result<Option<Checked>, Failure> {
        let (Some(proof), Some(original)) = (self.prove(), &self.original) else { return Ok(None) };
        let proof = proof.map_err(|fault| Failure {
            message: format!(
                "zsim has a bug, for the code that it made is wrong ({fault}); --verify names the pass at fault"
            ),
            loc: Loc::UNKNOWN,
        })?;
        let checked = Checked::new(self.context, notes, &self.function, &self.flow, (&proof, original));
        checked.mark_origins(&mut self.function);
        Ok(Some(checked))
    }
}

pub fn run(context: &Context, mut function: Function, observer: &dyn Observer) -> Result<Finished, Failure> {
    let name = &context.module.symbols[function.symbol].name;
    ssa::calls::refuse_absent_host(context, &function)?;
    let allocates_at_run_time = flow::all_insts(&function).any(|inst| matches!(inst.opcode, Opcode::Alloca { .. }));
    let has_hardware_loops = hardware_loops::unrotate::run(context, &mut function);
    if has_hardware_loops {
        observer.after("unrotate-loops", name, &|| function.to_text(context.machine, context.module));
    }
    flow::split_joining_edges(&mut function);
    let mut notes = Notes::take(context, &mut function);
    // It changes the flow of control, so it runs before that is analysed.
    let makes_tail_calls = context.may_run("tail-calls", function.symbol) && observer.enabled("tail-calls", name);
    if makes_tail_calls {
        ssa::tail_calls::run(context, &mut function);
        if let Some(notes) = &mut notes {
            notes.follow_copied_returns(&function);
        }
    }
    let mut run = Runner::new(context, function, observer, Progress::Virtual);
    if makes_tail_calls {
        run.finish("tail-calls", None);
    }
    run.always("calls", |function, flow| {
        ssa::calls::run(context, function);
        ssa::stack::run(context, function);
        ssa::simplify::run(context, function, &flow.cfg);
    });
    run.optional("share", |function, flow| ssa::share::run(context, function, flow));
    if address::fold::has_work(context) {
        run.optional("fold-addresses", |function, flow| address::fold::run(context, function, flow));
        // The constants that accesses now read in place are worth sharing.
        run.optional("share", |function, flow| ssa::share::run(context, function, flow));
    }
    run.always("constraints", |function, _| ssa::constraints::run(context, function));
    if !context.prefers_size() {
        run.optional("strides", |function, flow| pipeliner::strides::run(context, function, flow));
    }

    if observer.verify() || notes.is_some() {
        run.original = Some(check::Virtual::new(context, &mut run.function, &run.flow));
    }
    ssa::predicates::run(context, &mut run.function)?;
    run.finish("predicates", None);
    run.optional("early-schedule", |function, flow| schedule::early::run(context, function, flow));
    let anchors = address::anchors::Anchors::choose(context, &run.function, &run.flow);
    let needs = run.allocate()?;
    run.optional("tidy", |function, flow| tidy::run(context, function, &flow.cfg, Stage::BeforeFrame));
    if !context.prefers_size() {
        run.optional("banks", |function, flow| banks::run(context, function, flow, needs));
    }
    run.optional("forward", |function, _| forward::run(context, function));
    run.optional("tidy", |function, flow| tidy::run(context, function, &flow.cfg, Stage::BeforeFrame));
    run.build_frame(needs)?;
    run.progress = Progress::Allocated(Phase::Offset);
    run.always("offsets", |function, flow| address::offsets::run(context, function, flow, &anchors));
    run.progress = Progress::Allocated(Phase::Stepped);
    run.always("steps", |function, flow| address::steps::run(context, function, flow));
    run.optional("tidy", |function, flow| tidy::run(context, function, &flow.cfg, Stage::AfterFrame));
    let checked = match notes {
        Some(notes) => run.locate_variables(notes)?,
        None => None,
    };

    run.progress = Progress::Finished;
    if has_hardware_loops {
        hardware_loops::rotate::run(&mut run.function);
        run.flow = FlowAnalysis::new(&run.function);
        run.finish("rotate-loops", None);
    }
    run.optional("fuse-steps", |function, _| address::fuse::run(context, function));
    run.shorten_paths();
    let (pipelined, marks) = run.pipeline_loops(checked.as_ref());
    let layout = run.lay_out(&pipelined);
    let placement = checked.map(|checked| Placement::new(checked, &mut run.function, &layout, &pipelined, marks));
    run.optional("schedule", |function, _| schedule::late::run(context, function, &layout, &pipelined));
    let timeline = placement.map(|placement| Timeline::new(context, placement, &mut run.function, &layout));
    let frame = run.frame.expect("the frame has been built");
    Ok(Finished {
        function: run.function,
        frame,
        allocates_at_run_time,
        alignment_padding: 0,
        layout,
        timeline: timeline.unwrap_or_default(),
    })
}

/// Runs the late passes alone, on code that is finished already.
pub fn run_late_passes(context: &Context, function: Function, observer: &dyn Observer) {
    let mut run = Runner::new(context, function, observer, Progress::Finished);
    run.optional("fuse-steps", |function, _| address::fuse::run(context, function));
    run.shorten_paths();
    let (pipelined, _) = run.pipeline_loops(None);
    let layout = run.lay_out(&pipelined);
    run.optional("schedule", |function, _| schedule::late::run(context, function, &layout, &pipelined));
}
