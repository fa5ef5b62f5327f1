//! Unrolls innermost loops: wholly if they are short, else a few times to spread the cost of the jump back.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Loop;
use zsim_ir::{Block, BlockData, Callee, Function, Hint, Kind, Op, Terminator, Type, Value};

use super::counted::will_be_hardware;
use super::evolution::Evolutions;
use super::forest::{Forest, LoopShape};
use super::linear::Linear;
use super::trip_count::Test;
use crate::Level;
use crate::context::Context;
use crate::support::duplicate::{Duplicator, can_copy};

/// The instructions of a loop that only count and jump.
const OVERHEAD: u32 = 3;
const MOST_WHOLE_TRIPS: i128 = 32;
const MOST_WHOLE_SIZE: u32 = 160;
const MOST_FACTOR: u32 = 8;
/// The size that a counted loop grows to, and one that keeps its test in every copy.
const COUNTED_SIZE: u32 = 80;
const TESTED_SIZE: u32 = 32;
/// A loop is left alone if its jump back is less than this share of its cycles. An unknown count may be small.
const LEAST_SAVING: f32 = 0.05;
const LEAST_SAVING_IF_UNKNOWN: f32 = 0.1;
/// A loop that is expected to end sooner, by another exit, would not repay the counting.
const LEAST_COUNTED_TRIPS: f32 = 12.0;
/// Loops with less heat than this are left alone.
const LEAST_HEAT: f32 = 24.0;
/// Heat is a guess that errs low, so a trip that is certain counts for much less than one that is guessed.
const TRIPS_PER_HEAT: f32 = 40.0;
/// How often each level of a nest is taken to repeat, unless the loop's frequency is below `RARE`.
const LEAST_TRIPS: f32 = 4.0;
const RARE: f32 = 0.05;
/// So many trips repay fetching the copies again at each entry.
const MANY_TRIPS: i128 = 32;

/// Replaces loops that run a few times by that many copies.
pub fn wholly(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let busy = busy_sizes(function, context, &forest);
    let mut duplicator = Duplicator::default();
    for shape in copyable_loops(function, context, &forest) {
        let blocks = forest.blocks(shape);
        let mut evolutions = Evolutions::new(function, context, &forest, shape);
        let counted = forest.exits(shape).into_iter().filter_map(|(block, _)| {
            let test = evolutions.test(block)?;
            let passes = evolutions.passes(&test)?.as_constant()?;
            (0..MOST_WHOLE_TRIPS).contains(&passes).then_some((passes as u32, test))
        });
        let Some((passes, test)) = counted.min_by_key(|(passes, _)| *passes) else { continue };
        let size = context.costs.blocks_size(function, blocks);
        let remaining = size.saturating_sub(OVERHEAD + foldable_size(function, context, &forest, shape));
        let most = if context.wants_small_code() {
            size
        } else {
            scaled(context, MOST_WHOLE_SIZE, busy[shape.id]).max(size.min(MOST_WHOLE_SIZE / 2))
        };
        if remaining * passes > most {
            continue;
        }
        let copies = copy_in_cycle(function, &mut duplicator, blocks, passes + 1);
        let position = position_of(blocks, test.block);
        let first_stays = function.blocks[test.block].terminator.successors()[0] == test.inside;
        for (number, copy) in copies.iter().enumerate() {
            let way = usize::from(first_stays != (number < passes as usize));
            let target = function.blocks[copy[position]].terminator.successors()[way];
            function.blocks[copy[position]].terminator = Terminator::Jump(target);
        }
        function.redirect(shape.preheader, shape.header, copies[0][0]);
    }
    duplicator.finish(function)
}

/// The size of the arithmetic on a counter that starts at a constant, which copies do not need.
fn foldable_size(function: &Function, context: &Context, forest: &Forest, shape: LoopShape) -> u32 {
    let mut known: Vec<Value> = Vec::new();
    for value in forest
        .instructions(function, shape)
        .filter(|&value| !function.ty(value).is_void())
        .take(MOST_WHOLE_SIZE as usize)
    {
        let is_known = |operand: Value| function.as_constant(operand).is_some() || known.contains(&operand);
        let folds = match *function.kind(value) {
            Kind::Phi(ref entries) => entries.iter().all(|&(from, entry)| match *function.kind(entry) {
                Kind::Op(Op::Add, [inner, step, _], _) => from == shape.latch && inner == value && is_known(step),
                _ => from == shape.preheader && is_known(entry),
            }),
            Kind::Op(op, args, _) => args[..op.arity()].iter().all(|&operand| is_known(operand)),
            Kind::PtrAdd(_, offset) => known.contains(&offset),
            _ => false,
        };
        if folds {
            known.push(value);
        }
    }
    known.iter().map(|&value| context.costs.size(function, value)).sum::<u32>().saturating_sub(OVERHEAD - 1)
}

/// Repeats the bodies of small loops.
pub fn partly(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let busy = busy_sizes(function, context, &forest);
    let mut duplicator = Duplicator::default();
    for shape in copyable_loops(function, context, &forest) {
        let blocks = forest.blocks(shape);
        let header_frequency = frequencies.block(shape.header);
        let iteration = context.costs.expected_cost(function, blocks, &frequencies) / header_frequency;
        let saving = context.costs.taken_branch() as f32 / iteration;
        let calls =
            |value| matches!(function.kind(value), Kind::Call(call) if matches!(call.callee, Callee::Function(_)));
        // Every early return makes what follows look rarer, though few of them are ever taken.
        let least =
            if header_frequency > RARE { LEAST_TRIPS.powi(forest.loops.depth(shape.header) as i32) } else { 0.0 };
        if saving < LEAST_SAVING || forest.instructions(function, shape).any(calls) {
            continue;
        }
        let size = context.costs.blocks_size(function, blocks).max(OVERHEAD + 1);
        let mut evolutions = Evolutions::new(function, context, &forest, shape);
        let runs_long = header_frequency >= LEAST_COUNTED_TRIPS * frequencies.block(shape.preheader);
        let counted = evolutions
            .test(shape.latch)
            .filter(|_| runs_long)
            .and_then(|test| Some((evolutions.passes(&test)?.offset(1), test)));
        let known_trips = counted.as_ref().and_then(|(trips, _)| trips.as_constant());
        let refetched = if known_trips.is_some_and(|trips| trips >= MANY_TRIPS) { 0 } else { busy[shape.id] };
        let room = scaled(context, if counted.is_some() { COUNTED_SIZE } else { TESTED_SIZE }, refetched);
        let most = (room / size).min(MOST_FACTOR);
        let certain = frequencies.block(shape.preheader) * known_trips.unwrap_or(0) as f32 / TRIPS_PER_HEAT;
        let is_hardware =
            counted.is_some() && will_be_hardware(evolutions.folder.function, context, &forest, shape, known_trips);
        match counted {
            _ if is_hardware => {}
            _ if header_frequency.max(least).max(certain) * context.heat() < LEAST_HEAT => {}
            _ if most < 2 || (known_trips.is_none() && saving < LEAST_SAVING_IF_UNKNOWN) => {}
            Some((trips, test)) if trips.width >= 8 => unroll_counted(evolutions, &mut duplicator, &test, &trips, most),
            _ => {
                let copies = copy_in_cycle(function, &mut duplicator, blocks, most.min(MOST_FACTOR / 2));
                function.redirect(shape.preheader, shape.header, copies[0][0]);
            }
        }
    }
    duplicator.finish(function)
}

/// The size to which a loop may grow, if it is `size` at -O2. `busy` is as `busy_sizes` gives it.
fn scaled(context: &Context, size: u32, busy: u32) -> u32 {
    let is_generous = context.options.level == Level::O3 && context.model.pointer_bits >= 32;
    context.room_to_grow(if is_generous { 2 * size } else { size }, busy)
}

/// For each innermost loop, how many instructions a trip of the loop around it would take if all of its kind there were
/// unrolled. Only a machine with a code cache needs to know.
fn busy_sizes(function: &Function, context: &Context, forest: &Forest) -> SecondaryMap<Loop, u32> {
    let mut sizes = SecondaryMap::new();
    if context.machine.caches.code.is_none() {
        return sizes;
    }
    let mut trips: SecondaryMap<Loop, u32> = SecondaryMap::new();
    let nested = || forest.innermost_shapes().into_iter().filter_map(|it| Some((it.id, forest.loops.parent(it.id)?)));
    for (_, outer) in nested() {
        if trips[outer] == 0 {
            trips[outer] = context.costs.blocks_size(function, forest.loops.blocks(outer));
        }
        trips[outer] += COUNTED_SIZE;
    }
    for (inner, outer) in nested() {
        sizes[inner] = trips[outer];
    }
    sizes
}

fn copyable_loops(function: &Function, context: &Context, forest: &Forest) -> Vec<LoopShape> {
    let mut shapes = forest.innermost_shapes();
    shapes.retain(|&shape| forest.blocks(shape).iter().all(|&block| can_copy(function, context, block)));
    shapes
}

fn position_of(blocks: &[Block], wanted: Block) -> usize {
    blocks.iter().position(|&block| block == wanted).unwrap_or_default()
}

/// Copies of a loop, each of which goes on to the next, and the last to the first.
fn copy_in_cycle(
    function: &mut Function,
    duplicator: &mut Duplicator,
    blocks: &[Block],
    count: u32,
) -> Vec<Vec<Block>> {
    let copies: Vec<Vec<Block>> = (0..count).map(|_| duplicator.copy_region(function, blocks)).collect();
    for (copy, next) in copies.iter().zip(copies.iter().cycle().skip(1)) {
        for &block in copy.iter() {
            function.redirect(block, copy[0], next[0]);
        }
    }
    copies
}

/// Runs groups of iterations with one test for each group, then the original loop for what is left over.
fn unroll_counted(mut evolutions: Evolutions, duplicator: &mut Duplicator, test: &Test, trips: &Linear, most: u32) {
    let (shape, blocks) = (evolutions.shape, evolutions.forest.blocks(evolutions.shape));
    let divisor = trips
        .as_constant()
        .and_then(|trips| (most / 2 + 1..=most).rev().find(|&factor| trips > 0 && trips % i128::from(factor) == 0));
    let factor = divisor.unwrap_or(1 << most.ilog2());
    let all = trips.build(&mut evolutions.folder, Type::int(trips.width));
    let grouped =
        if divisor.is_some() { all } else { evolutions.folder.immediate(Op::And, all, !u128::from(factor - 1)) };
    let grouped = evolutions.form(grouped);
    let folder = &mut evolutions.folder;
    let has_groups = folder.immediate(Op::UGe, all, factor.into());
    let ty = folder.ty(test.counter);
    let end = test.first.clone().plus(&grouped.offset(-1), test.step).build(folder, ty);
    folder.append_to(shape.preheader);
    let function = &mut *folder.function;

    let copies = copy_in_cycle(function, duplicator, blocks, factor);
    let latch = position_of(blocks, shape.latch);
    for (copy, next) in copies.iter().zip(&copies[1..]) {
        function.blocks[copy[latch]].terminator = Terminator::Jump(next[0]);
    }
    let (first, last) = (copies[0][0], copies[copies.len() - 1][latch]);
    let BlockData { terminator, loc, runs, .. } = function.blocks[shape.latch].clone();
    let terminator = if divisor.is_some() { Terminator::Jump(test.outside) } else { terminator };
    let rest = duplicator.add_like(function, shape.latch, BlockData { body: Vec::new(), terminator, loc, runs });
    let goes_on = function.add_inst(Kind::op(Op::Ne, &[test.counter, end]), Type::BOOL, loc);
    function.blocks[last].body.push(goes_on);
    let branch = |condition, targets| Terminator::Branch { condition, targets, hint: Hint::None };
    function.blocks[last].terminator = branch(goes_on, [first, rest]);
    function.blocks[shape.preheader].terminator = branch(has_groups, [first, shape.header]);
}
