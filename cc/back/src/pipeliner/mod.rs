//! Software pipelining: overlaps the trips of a loop, so that one trip's work fills the waits and the empty slots of
//! another.
//!
//! It works on finished loops of one block, where every instruction is known. A loop is replaced only if the scoreboard
//! shows that this is faster for the trips that it is expected to make. No instruction runs that did not before.
//!
//! | Module | Does |
//! |---|---|
//! | `strides` | Notes how the loop's pointers move, in an earlier pass |
//! | `body`, `dependences` | Frees the registers of temporaries, and finds what must stay in order |
//! | `modulo` | Gives each operation its time |
//! | `expansion`, `spare` | Gives the temporaries registers again |
//! | `passes` | Writes the prologue, the kernel and the epilogue |
//! | `counted`, `tested` | Puts those in blocks, for a hardware loop and for any other |
//! | `overlaps` | Tests the pointers of a hardware loop at run time, where arrays might overlap |

mod arithmetic;
mod body;
mod counted;
mod dependences;
mod expansion;
mod modulo;
mod overlaps;
mod passes;
mod replacement;
mod spare;
pub mod stopwatch;
pub mod strides;
mod tested;

use rustc_hash::FxHashMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::Loc;
use zsim_isa::File;
use zsim_mir::{Block, BlockData, Function, Inst, Object, Opcode, Reg};

use self::body::Body;
use self::counted::Count;
use self::dependences::Edge;
use self::expansion::{Expansion, Lifetimes};
use self::modulo::{Priority, Problem, Schedule};
use self::passes::Passes;
use self::replacement::Replacement;
use self::spare::SpareRegisters;
use self::stopwatch::Stopwatch;
use crate::branches::fuse::Prices;
use crate::context::Context;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

/// The largest loop that is tried, and the largest code that may replace one.
const MOST_OPERATIONS: usize = 100;
const MOST_INSTRUCTIONS: usize = 400;

/// The most trips that are in flight at once, and the most copies of a kernel.
const MOST_STAGES: i32 = 8;
const MOST_COPIES: usize = 8;

/// How many intervals are tried for one loop.
const MOST_INTERVALS: usize = 4;

const PRIORITIES: [Priority; 2] = [Priority::Source, Priority::Height];

/// The largest loops in which each operation, and each pair, is held back, and how many such schedules are laid out.
const MOST_TO_HOLD_ONE: usize = 24;
const MOST_TO_HOLD_TWO: usize = 8;
const MOST_HELD_SCHEDULES: usize = 3;

/// The share of its cycles that a loop must save, for the room that its replacement takes.
const LEAST_SAVING: f32 = 0.04;

/// A loop that is entered less often than this for each call is not worth that room at all.
const LEAST_ENTRIES: f32 = 0.02;

/// What later steps must know of a loop that has been pipelined.
pub struct PipelinedLoop {
    /// The blocks whose order and bundles are final.
    pub kernels: Vec<Block>,
    /// The registers whose values wait elsewhere during the loop.
    pub borrowed: RegSet,
    /// The origin of the instruction that stands for each trip in a debugger.
    pub anchor: u32,
    /// The registers that no longer hold what they did at that instruction, and those that do not after the loop.
    pub changed_at_anchor: RegSet,
    pub changed_at_exit: RegSet,
    /// Whether the same goes for some stack slot, at that instruction.
    pub changes_stack: bool,
    /// The loop as it was, the block and the index at which its replacement begins, and the block after that.
    pub old_body: Vec<Inst>,
    pub entry: (Block, usize),
    pub exit: Block,
}

/// A loop of one block.
#[derive(Clone, Copy)]
struct Shape {
    header: Block,
    exit: Block,
    /// For a hardware loop.
    preheader: Option<Block>,
}

/// A loop that pipelining may make faster.
struct Candidate<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    header: Block,
    /// Which of the header's successors is itself.
    way_back: usize,
    /// For a hardware loop.
    count: Option<Count>,
    body: Body,
    spare: SpareRegisters<'a>,
    first_bases: &'a FxHashMap<Reg, Reg>,
    /// The place of the instructions that are added.
    loc: Loc,
    /// How many trips it is expected to make.
    trips: f32,
    /// The cycles of a trip as it is, and those among them that are lost on the way back.
    cycles_per_trip: f32,
    penalty: u32,
}

/// A replacement, with the operation that is its anchor.
type Choice = (Replacement, usize);

/// `unsaved` are the registers that belong to the caller throughout, and `reserved` those that must not be touched.
pub fn run(context: &Context, function: &mut Function, unsaved: RegSet, reserved: RegSet) -> Vec<PipelinedLoop> {
    let mut slow_loops = Vec::new();
    for shape in shapes(context, function) {
        slow_loops.extend(cycles_if_slow(context, function, shape).map(|cycles| (shape, cycles)));
    }
    if slow_loops.is_empty() {
        return Vec::new();
    }

    let live = Live::new(context, function, &Cfg::new(&*function), Stage::AfterFrame);
    let convention = &context.convention;
    let is_usable = |register: &zsim_isa::Register| match register.file {
        File::Link | File::Carry | File::System => false,
        _ => !context.is_far(*register) || context.far_registers.contains(*register),
    };
    let usable: RegSet = ((convention.scratch | convention.preserved) - reserved).iter().filter(is_usable).collect();

    let mut pipelined = Vec::new();
    for (shape, cycles_per_trip) in slow_loops {
        let at_exit = live.at_start(shape.exit) | unsaved;
        let across = live.at_start(shape.header) | at_exit;
        let first_bases = name_first_bases(function, shape.header);
        let candidate = Candidate::new(context, function, shape, cycles_per_trip, (usable, across), &first_bases);
        let Some(candidate) = candidate else { continue };
        let Some((replacement, anchor)) = candidate.best_replacement() else { continue };
        let description = candidate.describe(&replacement, anchor, shape.exit, at_exit);
        let entries = match shape.preheader {
            Some(preheader) => function.blocks[preheader].frequency,
            None => function.blocks[shape.header].edge_frequency(shape.exit),
        };

        function.blocks[shape.header].insts.clear();
        function.blocks[shape.header].successors.clear();
        let entry = shape.preheader.unwrap_or(shape.header);
        let kept = &mut function.blocks[entry].insts;
        kept.truncate(kept.len().saturating_sub(2));
        let start = (entry, kept.len());
        let kernels = replacement.install(function, entry, shape.exit, entries);
        pipelined.push(PipelinedLoop { kernels, entry: start, ..description });
    }
    pipelined
}

/// Whether a body loads one address twice with no store between. The checker tells such loads apart only by their
/// order, which a schedule need not keep. Optimised code has none.
fn repeats_a_load(body: &[Inst]) -> bool {
    let loads = body.iter().enumerate().filter(|(_, inst)| matches!(inst.opcode, Opcode::Load(_)));
    loads.filter(|(_, load)| load.writes().count() == 1).any(|(index, load)| {
        let keeps_memory = |inst: &&Inst| !matches!(inst.opcode, Opcode::Store(_));
        let mut later = body[index + 1..].iter().take_while(keeps_memory);
        later.any(|other| other.opcode == load.opcode && other.operands[1..] == load.operands[1..])
    })
}

/// The loops that are of one block of ordinary instructions.
fn shapes(context: &Context, function: &Function) -> Vec<Shape> {
    let stack_pointer = Reg::from(context.convention.stack_pointer);
    let can_move = |inst: &Inst| {
        let is_volatile = inst.memory().is_some_and(|memory| memory.volatile);
        let is_system = matches!(inst.opcode, Opcode::Form(form) if context.machine.form(form).effects.issues_alone());
        inst.opcode.is_ordinary() && !is_volatile && !is_system && inst.writes().all(|reg| reg != stack_pointer)
    };
    let mut shapes = Vec::new();
    for (block, data) in &function.blocks {
        let preheader = data.loop_beginning().map(|_| block);
        let header = if preheader.is_some() { data.successors[0] } else { block };
        let data = &function.blocks[header];
        if !data.successors.contains(&header) || !data.is_conditional() {
            continue;
        }
        let body = &data.insts[..data.insts.len() - 1];
        if body.len() <= MOST_OPERATIONS && repeats_a_load(body) {
            continue;
        }
        if (data.terminator().opcode == Opcode::EndLoop) == preheader.is_some()
            && (2..=MOST_OPERATIONS).contains(&body.len())
            && body.iter().all(can_move)
            && !has_chained_test(data)
        {
            let exit = data.successors[usize::from(data.successors[0] == header)];
            shapes.push(Shape { header, exit, preheader });
        }
    }
    shapes
}

/// Whether the pass `guards` may have made this one loop out of two, so that a stride holds for only some of its trips.
fn has_chained_test(data: &BlockData) -> bool {
    let Some(guard) = data.terminator().guard else { return false };
    data.insts.iter().any(|inst| inst.guard.is_some() && inst.writes().any(|reg| reg == guard.predicate))
}

/// The cycles that a trip takes after plain scheduling, if the loop matters and may have any to spare.
fn cycles_if_slow(context: &Context, function: &Function, shape: Shape) -> Option<f32> {
    let data = &function.blocks[shape.header];
    if data.edge_frequency(shape.exit) < LEAST_ENTRIES {
        return None;
    }
    let penalty = context.taken_penalty(data.terminator());
    let mut cycles = Stopwatch::new(context, function).turn_scheduled(&data.insts, penalty);
    // A kernel keeps its comparison, which the loop as it is may fuse with its jump.
    cycles -= Prices::of(context, function, shape.header).map_or(0.0, |prices| prices.saving(shape.header, 1.0));
    let timings = data.insts.iter().filter_map(|inst| context.timing(function, inst, 0));
    let without_waits = penalty + timings.map(|timing| timing.cycles()).sum::<u32>();
    (context.has_bundles() || cycles * (1.0 - LEAST_SAVING) > without_waits as f32).then_some(cycles)
}

fn name_first_bases(function: &mut Function, header: Block) -> FxHashMap<Reg, Reg> {
    let bases: Vec<Reg> = function.blocks[header].insts.iter().filter_map(|inst| inst.memory()?.base).collect();
    let mut names = FxHashMap::default();
    for base in bases {
        names.entry(base).or_insert_with(|| function.add_reg(File::Index));
    }
    names
}

impl<'a> Candidate<'a> {
    /// `live` is what the header or the exit needs.
    fn new(
        context: &'a Context<'a>,
        function: &'a Function,
        shape: Shape,
        cycles_per_trip: f32,
        (usable, live): (RegSet, RegSet),
        first_bases: &'a FxHashMap<Reg, Reg>,
    ) -> Option<Candidate<'a>> {
        let data = &function.blocks[shape.header];
        let body = Body::new(context, function, shape.header, live, usable - context.far_registers)?;
        let familiar = data.insts.iter().flat_map(Inst::writes).map(Reg::physical).collect();
        let beginning = shape.preheader.map(|preheader| &function.blocks[preheader]);
        let count = beginning.and_then(|preheader| {
            Some(Count { operand: preheader.loop_beginning()?.operands[0], may_be_zero: preheader.is_conditional() })
        });
        let guessed_trips = data.frequency / data.edge_frequency(shape.exit);
        Some(Candidate {
            context,
            function,
            header: shape.header,
            way_back: usize::from(data.successors[1] == shape.header),
            count,
            spare: SpareRegisters::new(context, usable - body.fixed, live, familiar),
            body,
            first_bases,
            loc: data.terminator().loc,
            trips: count.and_then(Count::known).map_or(guessed_trips, |trips| trips as f32),
            cycles_per_trip,
            penalty: context.taken_penalty(data.terminator()),
        })
    }

    fn stopwatch(&self) -> Stopwatch<'a> {
        Stopwatch::new(self.context, self.function)
    }

    fn cycles_as_it_is(&self, trips: f32) -> f32 {
        trips * self.cycles_per_trip - self.penalty as f32
    }

    /// The loop is scheduled with all its dependences, and again without those that a test can rule out.
    fn best_replacement(&self) -> Option<Choice> {
        let through_registers = dependences::through_registers(&self.body);
        let through_memory = dependences::through_memory(self.context, self.function, &self.body);
        let can_be_tested = |edge: &Edge| self.count.is_some() && overlaps::can_be_tested(&self.body, edge);
        let (testable, certain): (Vec<Edge>, Vec<Edge>) = through_memory.into_iter().partition(can_be_tested);
        let certain = [through_registers, certain].concat();

        let mut choices = Vec::from_iter(self.replacement(&[&certain[..], &testable].concat(), &[]));
        if !testable.is_empty() {
            choices.extend(self.replacement(&certain, &testable));
        }
        choices.into_iter().min_by(|(first, _), (second, _)| first.cycles.total_cmp(&second.cycles))
    }

    /// The first replacement that is worth having, from the shortest interval up.
    fn replacement(&self, edges: &[Edge], ignored: &[Edge]) -> Option<Choice> {
        let problem = Problem::new(self.context.machine, &self.body, edges.iter().copied());
        let limit = self.cycles_per_trip as i32;
        let least = problem.least_interval(limit)?;
        let step = ((limit - least) as usize / (2 * MOST_INTERVALS)).max(1);
        let budget = self.cycles_as_it_is(self.trips) * (1.0 - LEAST_SAVING);
        for interval in (least..limit).step_by(step).take(MOST_INTERVALS) {
            let schedules = self.schedules(&problem, interval);
            let choices = schedules.iter().filter_map(|schedule| self.lay_out(schedule, ignored));
            let best = choices.min_by(|(first, _), (second, _)| first.cycles.total_cmp(&second.cycles));
            if best.as_ref().is_some_and(|(replacement, _)| replacement.cycles < budget) {
                return best;
            }
        }
        None
    }

    /// Placing each operation as early as it can go may leave no good row for a later one. So unless that gives a kernel
    /// of one copy, a small hardware loop is also tried with one or two operations held back.
    fn schedules(&self, problem: &Problem, interval: i32) -> Vec<Schedule> {
        let holding = |held: &[usize]| PRIORITIES.map(|it| problem.schedule(interval, it, held)).into_iter().flatten();
        let copies = |schedule: &Schedule| Lifetimes::new(&self.body, schedule).least_copies();
        let mut schedules: Vec<Schedule> = holding(&[]).collect();
        let operations = self.body.operations.len();
        if self.count.is_none() || operations > MOST_TO_HOLD_ONE || schedules.iter().any(|it| copies(it) <= 1) {
            return schedules;
        }

        let mut others = Vec::new();
        for first in 0..operations {
            others.extend(holding(&[first]));
            if operations <= MOST_TO_HOLD_TWO {
                others.extend((0..first).flat_map(|second| holding(&[first, second])));
            }
        }
        others.sort_by_cached_key(|it| (copies(it), it.stages(), it.times.iter().copied().max()));
        schedules.extend(others.into_iter().take(MOST_HELD_SCHEDULES));
        schedules
    }

    fn lay_out(&self, schedule: &Schedule, ignored: &[Edge]) -> Option<Choice> {
        if schedule.stages() > MOST_STAGES {
            return None;
        }
        let passes = Passes::new(&self.body, schedule, self.expand(schedule)?, self.first_bases);
        let replacement = match self.count {
            Some(count) => {
                counted::lay_out(self, &passes, count, &overlaps::tests_for(&self.body, schedule, ignored)?)?
            }
            None => tested::lay_out(self, &passes)?,
        };
        (replacement.insts().count() <= self.most_instructions()).then_some((replacement, passes.anchor))
    }

    /// Code that does not fit a code cache would be fetched anew each time that the loop is entered.
    fn most_instructions(&self) -> usize {
        const BYTES_PER_INSTRUCTION: usize = 4;
        let cache = self.context.machine.caches.code.as_ref();
        cache.map_or(MOST_INSTRUCTIONS, |cache| MOST_INSTRUCTIONS.min(cache.bytes as usize / BYTES_PER_INSTRUCTION / 2))
    }

    fn expand(&self, schedule: &Schedule) -> Option<Expansion> {
        let lifetimes = Lifetimes::new(&self.body, schedule);
        let mut copies = lifetimes.least_copies();
        // The count is divided by the copies at run time.
        if self.count.is_some_and(|count| count.known().is_none()) {
            copies = copies.next_power_of_two();
        }
        if copies > MOST_COPIES || copies * self.body.operations.len() > MOST_INSTRUCTIONS / 2 {
            return None;
        }
        let with_loans = || lifetimes.expand(copies, &self.spare.free_or_borrowable());
        lifetimes.expand(copies, &self.spare.free_near()).or_else(with_loans)
    }

    fn describe(&self, replacement: &Replacement, anchor: usize, exit: Block, live_at_exit: RegSet) -> PipelinedLoop {
        let insts = &self.function.blocks[self.header].insts;
        let others = || insts.iter().enumerate().filter(|&(index, _)| index != anchor).map(|(_, inst)| inst);
        let by_others: RegSet = others().flat_map(Inst::writes).map(Reg::physical).collect();
        let by_anchor = self.body.operations[anchor].inst.writes().filter(|reg| !reg.is_virtual());
        let in_step = by_anchor.map(Reg::physical).collect::<RegSet>() - by_others;
        let changed = replacement.written() | by_others | insts[anchor].writes().map(Reg::physical).collect();
        let stores_in_slot =
            |inst: &Inst| matches!(inst.opcode, Opcode::Store(memory) if matches!(memory.object, Object::Slot(_)));
        PipelinedLoop {
            kernels: Vec::new(),
            borrowed: replacement.loans.borrowed(),
            anchor: insts[anchor].origin,
            changed_at_anchor: changed - in_step,
            changed_at_exit: changed - live_at_exit,
            changes_stack: others().any(stores_in_slot),
            old_body: insts.clone(),
            entry: (self.header, 0),
            exit,
        }
    }
}
