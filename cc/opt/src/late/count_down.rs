//! Gives a counted loop a counter of its own that steps by one, for a machine that counts such loops by itself: as
//! hardware loops, or with a decrement-and-branch. The old test dies, and so does a variable that only served it.
//!
//! A hardware loop takes its count in a word, and makes no trip for 0. So the count must be proved to lie between 1 and
//! the greatest word. Where it cannot be, as in `do ... while (--n)`, a copy of the loop serves for the other counts.

use cranelift_entity::SecondaryMap;
use zsim_cost::{CYCLE, Cost, CountingJump};
use zsim_ir::analysis::{Frequencies, Loop, known_bits};
use zsim_ir::{BlockData, Function, Hint, Kind, Op, Terminator, Type, Value, Wrap};
use zsim_isa::mask;

use crate::context::Context;
use crate::fold::Folder;
use crate::loops::counted::suits_hardware;
use crate::loops::evolution::Evolutions;
use crate::loops::forest::{Forest, LoopShape};
use crate::loops::trip_count::Test;
use crate::scalar::interval::Interval;
use crate::scalar::known_ranges::ranges_after;
use crate::support::duplicate::{Duplicator, can_copy};
use crate::support::values::as_comparison;

/// Counting must pay within so many trips, since a count that is unknown may well be small.
const REPAYING_TRIPS: f32 = 3.0;
/// The instructions that count and jump in a loop that the machine does not count.
const OVERHEAD: u32 = 3;
/// The largest loop that is copied for the counts that do not fit.
const MOST_COPIED_SIZE: u32 = 48;
/// A decrement-and-branch saves one cycle. In a larger loop than this, that is not worth another general register.
const MOST_DECREMENTED_SIZE: u32 = 32;

/// How the machine is to count a loop.
#[derive(Clone, Copy, PartialEq)]
enum Counting {
    Hardware,
    Jump(CountingJump),
}

/// A loop whose latch's test is counted.
struct Candidate {
    shape: LoopShape,
    test: Test,
    /// Its trips, modulo the width of the test's counter, or as a word if that is wider.
    trips: Value,
    /// What is known of `trips`, and whether the test alone shows that it is not 0.
    range: Option<Interval>,
    is_exact: bool,
    /// The instructions that work out `trips`.
    setup: Vec<Value>,
    setup_size: u32,
    setup_cost: Cost,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    if context.costs.loop_forms().is_empty() && context.costs.counting_jump().is_none() {
        return false;
    }
    let mut forest = Forest::new(function);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let mut candidates: Vec<Candidate> =
        forest.shapes().into_iter().filter_map(|shape| count_trips(function, context, &mut forest, shape)).collect();
    let counts: Vec<_> = candidates.iter().map(|it| (it.shape.preheader, it.trips)).collect();
    let ranges = ranges_after(function, context, &forest.cfg, &forest.dominators, &counts);
    for (candidate, range) in candidates.iter_mut().zip(ranges) {
        candidate.range = range;
    }

    // Inner loops come first, so they have the first claim on the machine's levels.
    let mut levels_within: SecondaryMap<Loop, u32> = SecondaryMap::new();
    let mut chosen = Vec::new();
    for candidate in &candidates {
        let id = candidate.shape.id;
        let has_level = levels_within[id] < context.machine.loop_depth;
        let choice = Choice { function, context, forest: &forest, frequencies: &frequencies, candidate };
        let Some(counting) = choice.best(has_level) else { continue };
        if counting == Counting::Hardware {
            let levels = levels_within[id] + 1;
            for outer in std::iter::successors(forest.loops.parent(id), |&inner| forest.loops.parent(inner)) {
                levels_within[outer] = levels_within[outer].max(levels);
            }
        }
        chosen.push((candidate, counting));
    }

    let mut duplicator = Duplicator::default();
    for (candidate, counting) in chosen {
        let mut trips = candidate.trips;
        if counting == Counting::Hardware && !candidate.fits(function, mask(context.model.word_bits)) {
            add_copy_for_other_counts(function, context, &forest, &mut duplicator, candidate);
        } else if counting == Counting::Hardware && !context.wants_small_code() {
            test_for_zero_alone(function, context, &forest, candidate);
            trips = fold_guard_into_count(function, context, &forest, candidate).unwrap_or(trips);
        }
        add_counter(function, context, candidate, trips, counting);
    }
    duplicator.finish(function);
    !candidates.is_empty()
}

/// Works out a loop's trips in its preheader. That is dead code unless the loop is then chosen.
fn count_trips(function: &mut Function, context: &Context, forest: &mut Forest, shape: LoopShape) -> Option<Candidate> {
    let word = context.model.word();
    let mut evolutions = Evolutions::new(function, context, forest, shape);
    let test = evolutions.test(shape.latch)?;
    let passes = evolutions.passes(&test)?;
    let own = Type::int(passes.width);
    let mut is_exact = evolutions.has_fewer_trips_than_values(&test);
    let folder = &mut evolutions.folder;
    let trips = if passes.width >= word.bits() || is_exact {
        let trips = passes.offset(1).build(folder, own);
        if own.bits() < word.bits() { folder.resize(trips, word, Op::ZExt) } else { trips }
    } else {
        is_exact = true;
        let passes = passes.build(folder, own);
        let passes = folder.resize(passes, word, Op::ZExt);
        folder.immediate(Op::Add, passes, 1)
    };

    let emitted = evolutions.finish();
    let (mut needed, mut setup, mut setup_size, mut setup_cost) = (vec![trips], Vec::new(), 0, 0);
    for &value in emitted.iter().rev() {
        if needed.contains(&value) {
            function.kind(value).for_each_operand(|&operand| needed.push(operand));
            // A division by the stride will become a multiplication.
            let estimate = match *function.kind(value) {
                Kind::Op(Op::UDiv, ..) => context.costs.operation(Op::UMulHigh, own, own),
                _ => context.costs.instruction(function, value),
            };
            setup.insert(0, value);
            setup_size += estimate.instructions;
            setup_cost += estimate.cost();
        }
    }
    forest.append(function, shape.preheader, emitted);
    Some(Candidate { shape, test, trips, range: None, is_exact, setup, setup_size, setup_cost })
}

impl Candidate {
    /// Whether the loop is sure to make from 1 to `most` trips.
    fn fits(&self, function: &Function, most: u128) -> bool {
        let (low, high) = self.range.map_or((0, i128::MAX), |range| range.bounds(false));
        (low > 0 || self.is_exact) && (high as u128).min(mask(function.ty(self.trips).bits())) <= most
    }
}

/// All that decides how one loop is counted.
struct Choice<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    forest: &'a Forest,
    frequencies: &'a Frequencies,
    candidate: &'a Candidate,
}

impl Choice<'_> {
    fn best(&self, has_level: bool) -> Option<Counting> {
        if has_level && self.can_use_hardware() && self.repays(self.context.costs.taken_branch(), 1) {
            return Some(Counting::Hardware);
        }
        let jump = self.context.costs.counting_jump()?;
        (self.can_use_jump(jump) && self.repays(CYCLE, 0)).then_some(Counting::Jump(jump))
    }

    fn size(&self) -> u32 {
        self.context.costs.blocks_size(self.function, self.forest.blocks(self.candidate.shape))
    }

    fn can_use_hardware(&self) -> bool {
        let Choice { function, context, forest, candidate, .. } = *self;
        let known = function.as_constant(candidate.trips).map(|trips| trips as u64);
        let can_be_copied = || {
            known.is_none()
                && !context.wants_small_code()
                && !forest.loops.has_children(candidate.shape.id)
                && self.size() <= MOST_COPIED_SIZE
                && forest.blocks(candidate.shape).iter().all(|&block| can_copy(function, context, block))
        };
        context.costs.loop_forms().can_take(known)
            && suits_hardware(function, context, forest, candidate.shape)
            && (candidate.fits(function, mask(context.model.word_bits)) || can_be_copied())
    }

    fn can_use_jump(&self, jump: CountingJump) -> bool {
        let Choice { function, context, candidate, .. } = *self;
        let (word_bits, test) = (context.model.word_bits, &candidate.test);
        // A counter that is tested for equality may start anywhere, and go all the way round.
        let fits = match jump.op {
            Op::Ne => function.ty(candidate.trips).bits() == word_bits || candidate.fits(function, mask(word_bits)),
            _ => candidate.fits(function, mask(word_bits - 1)),
        };
        let counts_so_already = test.step == jump.step && test.op == jump.op && test.bound() == Some(jump.last);
        let is_one_jump = context.costs.branches_on(function.ty(test.counter));
        let frees_counter = function.ty(test.counter).is_int() && self.only_counts();
        fits && !counts_so_already && (frees_counter || (!is_one_jump && self.size() <= MOST_DECREMENTED_SIZE))
    }

    /// Whether the loop uses its tested variable for nothing but the test, and for that variable's next value.
    fn only_counts(&self) -> bool {
        let Choice { function, forest, candidate, .. } = *self;
        let counter = candidate.test.counter;
        let Kind::Op(Op::Add, [phi, ..], _) = *function.kind(counter) else { return false };
        let mut uses = 0;
        for value in forest.instructions(function, candidate.shape) {
            function.kind(value).for_each_operand(|&operand| uses += u32::from(operand == phi || operand == counter));
        }
        uses == 3
    }

    /// Whether a `saving` on each trip is worth working out the count, and so many instructions more.
    fn repays(&self, saving: Cost, instructions: u32) -> bool {
        let Choice { function, context, frequencies, candidate, .. } = *self;
        if context.wants_small_code() {
            return candidate.setup_size + instructions <= OVERHEAD.min(saving / CYCLE);
        }
        let shape = candidate.shape;
        let expected = frequencies.block(shape.header) / frequencies.block(shape.preheader);
        let trips = function.as_constant(candidate.trips).map_or(expected.min(REPAYING_TRIPS), |trips| trips as f32);
        // The pointer at which the loop ends need no longer be worked out, unless the count comes from it.
        let is_pointer = |value: Value| function.ty(value).is_pointer();
        let reads_pointer =
            |&value: &Value| matches!(*function.kind(value), Kind::Op(_, [first, ..], _) if is_pointer(first));
        let spares_end = is_pointer(candidate.test.counter) && !candidate.setup.iter().any(reads_pointer);
        let spared = if spares_end { 2 * CYCLE } else { 0 };
        saving as f32 * trips + spared as f32 > (candidate.setup_cost + CYCLE * instructions) as f32
    }
}

/// Sends the counts that a hardware loop cannot take to a copy of the loop as it is.
fn add_copy_for_other_counts(
    function: &mut Function,
    context: &Context,
    forest: &Forest,
    duplicator: &mut Duplicator,
    candidate: &Candidate,
) {
    let LoopShape { preheader, header, .. } = candidate.shape;
    let mut folder = Folder::at_end_of(function, context, preheader);
    let condition = if folder.ty(candidate.trips) == context.model.word() {
        folder.immediate(Op::Ne, candidate.trips, 0)
    } else {
        let passes = folder.immediate(Op::Sub, candidate.trips, 1);
        folder.immediate(Op::ULt, passes, mask(context.model.word_bits))
    };
    folder.append_to(preheader);

    let copy = duplicator.copy_region(function, forest.blocks(candidate.shape))[0];
    let entrance = BlockData { body: Vec::new(), ..function.blocks[preheader].clone() };
    let entrance = duplicator.add_like(function, preheader, entrance);
    debug_assert_eq!(function.blocks[entrance].terminator, Terminator::Jump(header));
    function.blocks[preheader].terminator =
        Terminator::Branch { condition, targets: [entrance, copy], hint: Hint::Likely };
}

/// Makes a guard `count > 0` into `count != 0`, which a hardware loop tests for nothing, if the count has no sign.
fn test_for_zero_alone(function: &mut Function, context: &Context, forest: &Forest, candidate: &Candidate) {
    let &[guard] = forest.cfg.predecessors(candidate.shape.preheader) else { return };
    let Terminator::Branch { condition, .. } = function.blocks[guard].terminator else { return };
    if let Some((Op::SGt, count, zero)) = as_comparison(function, condition)
        && (count, function.as_constant(zero)) == (candidate.trips, Some(0))
        && known_bits(function, context.model, count).leading_zeros() > 0
    {
        function.values[condition].kind = Kind::op(Op::Ne, &[count, zero]);
    }
}

/// Makes the branch that guards an inner loop test for a count of 0, which a hardware loop does for nothing. The new
/// count, which is returned, takes a `select`. So this is done only where that can be hoisted out of the outer loop.
fn fold_guard_into_count(
    function: &mut Function,
    context: &Context,
    forest: &Forest,
    candidate: &Candidate,
) -> Option<Value> {
    let (preheader, outer) = (candidate.shape.preheader, forest.loops.parent(candidate.shape.id)?);
    let &[guard] = forest.cfg.predecessors(preheader) else { return None };
    let Terminator::Branch { condition, targets, hint } = function.blocks[guard].terminator else { return None };
    let is_outside = |value: Value| forest.places[value].is_none_or(|block| !forest.loops.contains(outer, block));
    let (op, left, right) = as_comparison(function, condition).filter(|_| hint != Hint::Counted)?;
    let mut inputs = vec![candidate.trips, left, right];
    for &value in &candidate.setup {
        function.kind(value).for_each_operand(|&operand| inputs.push(operand));
    }
    if !inputs.into_iter().all(|value| is_outside(value) || candidate.setup.contains(&value))
        || forest.loops.innermost(guard) != Some(outer)
        || function.as_constant(candidate.trips).is_some()
        || function.ty(candidate.trips) != context.model.word()
    {
        return None;
    }
    if matches!(op, Op::Eq | Op::Ne) && left == candidate.trips && function.as_constant(right) == Some(0) {
        return None;
    }

    function.blocks[preheader].body.retain(|value| !candidate.setup.contains(value));
    function.blocks[guard].body.extend(&candidate.setup);
    let (word, loc) = (context.model.word(), function.blocks[guard].loc);
    let (enters_if_true, zero) = (targets[0] == preheader, function.constant(word, 0));
    let arms = if enters_if_true { [candidate.trips, zero] } else { [zero, candidate.trips] };
    let chosen = function.add_inst(Kind::op(Op::Select, &[condition, arms[0], arms[1]]), word, loc);
    // Otherwise the test would be folded back into the condition.
    let count = function.add_inst(Kind::Freeze(chosen), word, loc);
    let test = Kind::op(if enters_if_true { Op::Ne } else { Op::Eq }, &[count, zero]);
    let condition = function.add_inst(test, Type::BOOL, loc);
    function.blocks[guard].body.extend([chosen, count, condition]);
    function.blocks[guard].terminator = Terminator::Branch { condition, targets, hint };
    Some(count)
}

/// Makes the latch test a new counter.
fn add_counter(function: &mut Function, context: &Context, candidate: &Candidate, trips: Value, counting: Counting) {
    let (LoopShape { preheader, header, latch, .. }, word) = (candidate.shape, context.model.word());
    let (CountingJump { step, op, last }, hint) = match counting {
        Counting::Hardware => (CountingJump { step: -1, op: Op::Ne, last: 0 }, Hint::Counted),
        Counting::Jump(jump) => (jump, Hint::None),
    };
    let mut folder = Folder::at_end_of(function, context, preheader);
    let trips = folder.resize(trips, word, Op::ZExt);
    let (step, last) = (folder.int(word, step as u128), folder.int(word, last as u128));
    let distance = folder.binary(Op::Mul, trips, step);
    let start = if counting == Counting::Hardware { trips } else { folder.binary(Op::Sub, last, distance) };
    folder.append_to(preheader);

    // It follows the other phis, which will outlive it, and so are those from which the debugger recovers a dead one.
    let loc = function.blocks[latch].loc;
    let counter = function.add_inst(Kind::Phi(Vec::new()), word, zsim_ir::debug::Loc::UNKNOWN);
    let next = function.add_inst(Kind::Op(Op::Add, [counter, step, step], Wrap::Wraps), word, loc);
    function.values[counter].kind = Kind::Phi(vec![(preheader, start), (latch, next)]);
    let phis = function.phis(header).len();
    function.blocks[header].body.insert(phis, counter);

    let condition = function.add_inst(Kind::op(op, &[next, last]), Type::BOOL, loc);
    let targets = [header, candidate.test.outside];
    function.blocks[latch].body.extend([next, condition]);
    function.blocks[latch].terminator = Terminator::Branch { condition, targets, hint };
}
