//! Uses a circular addressing mode for each *ring* of an innermost loop: an array that it indexes modulo a length.
//!
//! | Module | Does |
//! |---|---|
//! | `index`, `expression` | Recognise an index that goes round a ring |
//! | `mode` | Finds a mode that does, and its operands |
//! | `proof`, `affine` | Prove both, from what they compute |
//! | `setup`, `recovery` | Write the arithmetic before the loop, and after it |
//!
//! C lets an index start outside its ring, and a mask be any number. So unless the conditions of the proofs are known to
//! hold, the loop is *versioned*: a test before it chooses between the new loop and a copy of the old.

mod affine;
mod expression;
mod index;
mod mode;
mod proof;
mod recovery;
mod setup;

use zsim_ir::addressing::AddressingMode;
use zsim_ir::{Block, Builder, Callee, Function, Hint, Kind, Op, Terminator, Type, Value};
use zsim_isa::{Convention, File};

use self::affine::{Affine, Variable};
use self::index::Recurrence;
use self::mode::RingMode;
use self::proof::{Premise, Ring, Stride};
use self::recovery::Recovery;
use self::setup::{RingValues, Setup};
use super::evolution::Evolutions;
use super::forest::{Forest, LoopShape};
use super::linear::Linear;
use crate::context::Context;
use crate::support::blocks::{add_entry, add_phi};
use crate::support::duplicate::{Duplicator, can_copy};
use crate::support::values::{incoming, signed_constant};

/// A loop that is known to go round fewer times would not repay the setting up.
const LEAST_PASSES: u128 = 8;
/// How many addresses of one loop are looked at, and the largest element.
const MOST_GROUPS: usize = 16;
const MOST_ELEMENT_BYTES: i128 = 1 << 10;

/// The accesses of one block whose addresses are an invariant plus a multiple of one index, and differ by constants.
struct Group {
    block: Block,
    index: Value,
    scale: i128,
    /// What the first access adds to the scaled index.
    origin: Linear,
    /// Each with its distance from the first.
    accesses: Vec<(Value, i128)>,
}

/// A group, with all that it takes to make it circular.
struct Stream<'m> {
    group: Group,
    mode: RingMode<'m>,
    /// The mode's operands in the first iteration.
    arguments: Vec<Value>,
    /// The ring as the mode has it, and as the index does, whose step may be another.
    values: RingValues,
    own: (Ring, RingValues),
    recurrence: Option<Recurrence>,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let modes = mode::candidates(context.machine);
    if modes.is_empty() {
        return false;
    }
    let forest = Forest::new(function);
    let (mut duplicator, mut recoveries, mut has_changed) = (Duplicator::default(), Vec::new(), false);
    for shape in forest.innermost_shapes() {
        let is_call =
            |value| matches!(function.kind(value), Kind::Call(call) if matches!(call.callee, Callee::Function(_)));
        if forest.instructions(function, shape).any(is_call) {
            continue;
        }
        let may_copy =
            !context.wants_small_code() && forest.blocks(shape).iter().all(|&it| can_copy(function, context, it));
        let mut evolutions = Evolutions::new(function, context, &forest, shape);
        let (streams, holds) = find_streams(&mut evolutions, &modes, may_copy);
        if streams.is_empty() {
            continue;
        }
        evolutions.folder.append_to(shape.preheader);
        if function.as_constant(holds).is_none() {
            let targets = [shape.header, duplicator.copy_region(function, forest.blocks(shape))[0]];
            function.blocks[shape.preheader].terminator =
                Terminator::Branch { condition: holds, targets, hint: Hint::Likely };
        }
        for stream in streams {
            let cursor = convert(function, context, shape, &stream);
            recoveries.extend(Recovery::new(function, context, &forest, shape, &stream, cursor));
        }
        has_changed = true;
    }
    duplicator.finish(function);
    for recovery in recoveries {
        recovery.apply(function, &forest);
    }
    has_changed
}

/// The streams that the machine has registers for, and the condition under which they are right.
fn find_streams<'m>(
    evolutions: &mut Evolutions,
    modes: &[AddressingMode<'m>],
    may_copy: bool,
) -> (Vec<Stream<'m>>, Value) {
    let (context, mut streams) = (evolutions.folder.context, Vec::new());
    let mut holds = evolutions.folder.int(Type::BOOL, 1);
    let groups = find_groups(evolutions);
    let passes = if groups.is_empty() { None } else { most_passes(evolutions) };
    if passes.and_then(|passes| evolutions.folder.constant(passes)).is_some_and(|passes| passes < LEAST_PASSES) {
        return (streams, holds);
    }
    for group in groups {
        let Some((stream, condition)) = Stream::new(evolutions, group, modes, passes) else { continue };
        let is_possible = evolutions.folder.constant(condition).map_or(may_copy, |truth| truth != 0);
        streams.push(stream);
        if is_possible && have_registers(context, &streams) {
            holds = evolutions.folder.binary(Op::And, holds, condition);
        } else {
            streams.pop();
        }
    }
    (streams, holds)
}

fn most_passes(evolutions: &mut Evolutions) -> Option<Value> {
    let word = evolutions.folder.context.model.word();
    let test = evolutions.test(evolutions.shape.latch)?;
    let passes = evolutions.passes(&test).filter(|passes| passes.width <= word.bits())?;
    let count = passes.build(&mut evolutions.folder, Type::int(passes.width));
    Some(evolutions.folder.resize(count, word, Op::ZExt))
}

/// The groups that every iteration accesses, and whose indices are no plain counters.
fn find_groups(evolutions: &mut Evolutions) -> Vec<Group> {
    let (forest, shape) = (evolutions.forest, evolutions.shape);
    let mut groups: Vec<Group> = Vec::new();
    for &block in forest.blocks(shape).iter().filter(|&&block| forest.dominators.dominates(block, shape.latch)) {
        for access in evolutions.folder.function.blocks[block].body.clone() {
            let (Kind::Load { address, .. } | Kind::Store { address, .. }) = *evolutions.folder.function.kind(access)
            else {
                continue;
            };
            let [index] = evolutions.variant_terms(address)[..] else { continue };
            let mut origin = evolutions.form(address);
            let Some(at) = origin.terms.iter().position(|term| term.0 == index) else { continue };
            let (_, scale) = origin.terms.remove(at);
            let (index, ahead) = stepped_from(evolutions, index).unwrap_or((index, 0));
            let origin = origin.offset(-ahead * scale);
            let is_same = |group: &&mut Group| {
                (group.block, group.index, group.scale) == (block, index, scale) && group.origin.has_terms_of(&origin)
            };
            if let Some(group) = groups.iter_mut().find(is_same) {
                group.accesses.push((access, origin.constant - group.origin.constant));
            } else if evolutions.of(address).is_none()
                && (1..=MOST_ELEMENT_BYTES).contains(&scale)
                && groups.len() < MOST_GROUPS
            {
                groups.push(Group { block, index, scale, origin, accesses: vec![(access, 0)] });
            }
        }
    }
    groups
}

/// A phi's next value that is a constant past `value`, with that constant. An address may have taken the constant in.
fn stepped_from(evolutions: &Evolutions, value: Value) -> Option<(Value, i128)> {
    let (function, shape) = (&*evolutions.folder.function, evolutions.shape);
    let mut nexts = function.phis(shape.header).iter().filter_map(|&phi| incoming(function, phi, shape.latch));
    nexts.find_map(|next| match *function.kind(next) {
        Kind::Op(Op::Add, [source, addend, _], _) | Kind::PtrAdd(source, addend) if source == value => {
            Some((next, signed_constant(function, addend)?))
        }
        _ => None,
    })
}

/// Whether the operands of these streams leave a register of each file over, and half of the general ones.
fn have_registers(context: &Context, streams: &[Stream]) -> bool {
    let allocatable = Convention::new(context.machine).allocatable;
    [File::General, File::Index, File::Modify].into_iter().all(|file| {
        let (mut cursors, mut shared) = (0, Vec::new());
        for stream in streams {
            for ((_, operand), argument) in stream.mode.mode.operands().zip(&stream.arguments) {
                if operand.kind.file() == Some(file) && operand.written {
                    cursors += 1;
                } else if operand.kind.file() == Some(file) && !shared.contains(argument) {
                    shared.push(*argument);
                }
            }
        }
        let count = allocatable.iter().filter(|register| register.file == file).count();
        cursors + shared.len()
            <= if file == File::General { count / 2 } else { count - usize::from(file == File::Index) }
    })
}

impl<'m> Stream<'m> {
    /// Also gives the condition under which it is right.
    fn new(
        evolutions: &mut Evolutions,
        group: Group,
        modes: &[AddressingMode<'m>],
        passes: Option<Value>,
    ) -> Option<(Stream<'m>, Value)> {
        let index = index::recognise(evolutions, group.index, passes)?;
        let (machine, function) = (evolutions.folder.context.machine, &*evolutions.folder.function);
        let (access, index_ty) = (group.accesses[0].0, function.ty(group.index));
        let (Kind::Load { address, .. } | Kind::Store { address, .. }) = *function.kind(access) else { return None };
        let pointer_ty = function.ty(address);
        let is_pointer = index.recurrence.is_some_and(|recurrence| function.ty(recurrence.phi).is_pointer());
        if is_pointer != index_ty.is_pointer()
            || is_pointer && (group.scale != 1 || !group.origin.terms.is_empty() || index_ty != pointer_ty)
        {
            return None;
        }

        let element = index.ring.element * group.scale;
        let most_length = index.ring.most_length.min((1 << (index.ring.address_bits - 2)) / element);
        let ring = Ring { element, most_length, premise: Premise::Nothing, ..index.ring };
        let serving = modes.iter().filter(|mode| mode.forms_for(machine, function, access).next().is_some());
        let mode = serving.copied().find_map(|mode| mode::fit(mode, ring))?;

        // The ring that the mode sees starts at the first access's element 0.
        let origin = if is_pointer { None } else { Some(group.origin.build(&mut evolutions.folder, pointer_ty)) };
        let mut setup = Setup { folder: &mut evolutions.folder, holds: index.holds };
        let base_pointer = match origin {
            Some(origin) => origin,
            None => {
                let first = index.recurrence?.first;
                let (start, own) = (
                    setup.word(first),
                    setup.folder.immediate(Op::Add, index.values.base, group.origin.constant as u128),
                );
                let distance = setup.folder.binary(Op::Sub, own, start);
                setup.past(first, distance)
            }
        };
        let mut values = RingValues { base: setup.word(base_pointer), ..index.values };
        setup.require_bounds(&ring, values);
        setup.require_premise(&mode.ring, values);
        values.position = setup.moved(&ring, values, -i32::from(mode.steps_first));
        if mode.ring.stride == Stride::Forward {
            values.step = setup.forward_step(&ring, values);
        }

        let mut arguments = Vec::new();
        for ((place, operand), &value) in mode.mode.operands().zip(&mode.operands) {
            let is_address = value.coefficient(Variable::Base) == 1;
            let ty = if operand.kind.file() == Some(File::Index) { pointer_ty } else { mode.mode.operand_type(place) };
            let mut argument = setup.sum(value.replace(Variable::Base, Affine::ZERO), values);
            if is_address {
                argument = setup.past(base_pointer, argument);
            }
            if setup.folder.ty(argument) != ty {
                let (word, integer) = (setup.word(argument), setup.folder.context.model.erase_pointers(ty));
                let resized = setup.folder.resize(word, integer, if is_address { Op::ZExt } else { Op::SExt });
                argument = setup.folder.bitcast(resized, ty);
            }
            arguments.push(argument);
        }
        let own = (index.ring, index.values);
        Some((Stream { group, mode, arguments, values, own, recurrence: index.recurrence }, setup.holds))
    }
}

/// Makes a stream's accesses use its mode. Gives the register that moves, as each iteration leaves it.
fn convert(function: &mut Function, context: &Context, shape: LoopShape, stream: &Stream) -> Value {
    let Stream { group, mode, .. } = stream;
    let (start, first_access) = (stream.arguments[mode.cursor], group.accesses[0].0);
    let phi = add_phi(function, shape.header, function.ty(start), vec![(shape.preheader, start)]);
    let mut arguments = stream.arguments.clone();
    arguments[mode.cursor] = phi;

    let body = &mut function.blocks[group.block].body;
    let rest = body.split_off(body.iter().position(|&value| value == first_access).unwrap_or_default());
    let loc = function.values[first_access].loc;
    let mut build = Builder { function, model: context.model, block: group.block, loc };
    let mut results = None;
    for &(access, distance) in &group.accesses {
        let mut kind = build.function.kind(access).clone();
        if let Kind::Load { address, .. } | Kind::Store { address, .. } = &mut kind {
            let types = [build.function.ty(*address), build.function.ty(phi)];
            let results = results
                .get_or_insert_with(|| build.call(Callee::Addressing(mode.mode.name.into()), &arguments, &types));
            *address = build.offset(results[0], distance as i64);
        }
        build.function.values[access].kind = kind;
    }
    function.blocks[group.block].body.extend(rest);
    let cursor = results.map_or(phi, |results| results[1]);
    add_entry(function, phi, shape.latch, cursor);
    cursor
}
