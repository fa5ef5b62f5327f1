//! Computes what a counted loop leaves behind without running it: the last values of its induction
//! variables, and the memory that it only fills or copies. A loop with nothing left to do is removed.

use cranelift_entity::SecondaryMap;
use zsim_ir::{AccessTypes, Block, Dependence, Function, Kind, MemoryAccess, Op, Terminator, Type, Value};

use super::evolution::Evolutions;
use super::forest::{Forest, Shape};
use super::linear::Linear;
use crate::context::Context;
use crate::memory::events::{Memory, plain_access};
use crate::memory::location::UNBOUNDED;
use crate::support::binds;

/// A shorter run of bytes is quicker to write in place than through the library.
const LEAST_BYTES: i128 = 24;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let mut forest = Forest::new(function);
    let memory = Memory::new(function, context, &forest.cfg);
    let mut is_used_outside = values_used_outside(function, &forest);
    let mut last_values: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    let (mut finished, mut changed) = (Vec::new(), false);
    for shape in forest.innermost_shapes() {
        let [(block, exit)] = forest.exits(shape)[..] else { continue };
        let values: Vec<Value> = forest.instructions(function, shape).collect();
        let effects: Vec<Value> = values
            .iter()
            .copied()
            .filter(|&value| function.kind(value).has_effect() && !function.is_bind(value))
            .collect();
        let mut evolutions = Evolutions::new(function, context, &forest, shape);
        let Some(passes) = evolutions.test(block).and_then(|test| evolutions.passes(&test)) else { continue };
        let results: Vec<Value> = values.iter().copied().filter(|&value| is_used_outside[value]).collect();
        let is_finished = results.iter().all(|&value| evolutions.of(value).is_some())
            && match effects[..] {
                [] => true,
                [store] if forest.blocks(shape).len() == 1 => {
                    emit_transfer(&mut evolutions, &memory, store, &passes).is_some()
                }
                _ => false,
            };
        for value in results {
            let is_cheap = |step: &Linear| step.as_constant().is_some() && passes.terms.len() <= 2;
            let pays = |step: &Linear| is_finished || (is_cheap(step) && evolutions.folder.ty(value).is_int());
            if let Some(evolution) = evolutions.of(value).filter(|evolution| pays(&evolution.step)).cloned() {
                let (last, ty) = (evolutions.after(&evolution, &passes), evolutions.folder.ty(value));
                last_values[value] = Some(last.build(&mut evolutions.folder, ty));
                changed = true;
            }
        }
        let emitted = evolutions.finish();
        // Later loops come first, so an earlier one learns of these uses in time.
        for &value in &emitted {
            function.kind(value).for_each_operand(|&operand| is_used_outside[operand] = true);
        }
        forest.append(function, shape.preheader, emitted);
        finished.extend(is_finished.then_some((shape, block, exit)));
    }
    use_last_values(function, &forest, &last_values);
    finished.iter().for_each(|&(shape, block, exit)| remove(function, &forest, shape, block, exit));
    changed || !finished.is_empty()
}

fn is_outside(forest: &Forest, value: Value, block: Block) -> bool {
    forest.places[value]
        .and_then(|home| forest.loops.innermost(home))
        .is_some_and(|id| !forest.loops.contains(id, block))
}

fn values_used_outside(function: &Function, forest: &Forest) -> SecondaryMap<Value, bool> {
    let mut is_used = SecondaryMap::new();
    for (block, data) in &function.blocks {
        let mut note = |&operand: &Value| is_used[operand] |= is_outside(forest, operand, block);
        data.body.iter().for_each(|&value| function.kind(value).for_each_operand(&mut note));
        data.terminator.for_each_operand(note);
    }
    is_used
}

fn use_last_values(function: &mut Function, forest: &Forest, last_values: &SecondaryMap<Value, Option<Value>>) {
    for (block, data) in &mut function.blocks {
        let replace = |operand: &mut Value| {
            while let Some(last) = last_values[*operand].filter(|_| is_outside(forest, *operand, block)) {
                *operand = last;
            }
        };
        data.body.iter().for_each(|&value| function.values[value].kind.for_each_mention_mut(replace));
        data.terminator.for_each_operand_mut(replace);
    }
}

fn remove(function: &mut Function, forest: &Forest, shape: Shape, block: Block, exit: Block) {
    let unknowns = binds::forgotten(function, forest.blocks(shape));
    function.blocks[shape.preheader].body.extend(unknowns);
    function.blocks[shape.preheader].terminator = Terminator::Jump(exit);
    function.rename_predecessor(exit, block, shape.preheader);
}

/// Whether a loop may be replaced by what could become a call to this routine.
fn may_introduce(function: &Function, routine: &str) -> bool {
    let restrictions = &function.restrictions;
    !restrictions.no_loop_idioms
        && restrictions.allows_builtin(routine)
        && !restrictions.never_calls.iter().any(|name| name == routine)
}

/// Emits the `Fill` or `Copy` that does what a loop's only store does.
fn emit_transfer(evolutions: &mut Evolutions, memory: &Memory, store: Value, passes: &Linear) -> Option<()> {
    let (function, context) = (&*evolutions.folder.function, evolutions.folder.context);
    let Kind::Store { address, value, .. } = *function.kind(store) else { return None };
    let align = plain_access(function, store)?.align;
    let access = MemoryAccess { replaces_loop: true, ..MemoryAccess::aligned(align.into()) };
    let (element, offset) = (i128::from(context.model.size(function.ty(value))), context.model.offset());
    let is_narrow = element < context.model.word_bytes().into();
    let is_short = passes.as_constant().is_some_and(|passes| passes * element < LEAST_BYTES);
    if !is_narrow || is_short || passes.width != offset.lane_bits() {
        return None;
    }
    let start_of = |pointer| {
        let evolution = evolutions.of(pointer).filter(|_| function.ty(pointer) == Type::PTR)?;
        (evolution.step.as_constant() == Some(element)).then(|| evolution.start.clone())
    };
    let to = start_of(address)?;
    let from = match *function.kind(value) {
        _ if evolutions.is_invariant(value) => {
            (element == 1 || function.as_constant(value) == Some(0)).then_some(None)?
        }
        Kind::Load { address: source, access: read } if read.align >= access.align => {
            let [first, second] =
                [address, source].map(|pointer| memory.locate(function, pointer, UNBOUNDED, AccessTypes::ANY));
            Some(
                start_of(source)
                    .filter(|_| first.base != second.base && !first.may_depend(&second, Dependence::ReadAfterWrite))?,
            )
        }
        _ => return None,
    };
    if !may_introduce(function, if from.is_some() { "memcpy" } else { "memset" }) {
        return None;
    }
    let folder = &mut evolutions.folder;
    folder.loc = folder.function.values[store].loc;
    let (to, size) = (to.build(folder, Type::PTR), passes.clone().offset(1).times(element).build(folder, offset));
    let kind = match from {
        Some(from) => Kind::Copy { to, from: from.build(folder, Type::PTR), size, may_overlap: false, access },
        None => Kind::Fill { to, byte: folder.resize(value, Type::I8, Op::ZExt), size, access },
    };
    folder.emit(kind, Type::VOID);
    Some(())
}
