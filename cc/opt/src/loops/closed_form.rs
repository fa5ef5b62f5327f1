//! Final value replacement, loop idiom recognition and loop deletion.
//!
//! Computes what a counted loop leaves behind without running it: the last values of its induction
//! variables, and the memory that it only fills or copies. A loop with nothing left to do is removed.

use cranelift_entity::SecondaryMap;
use zsim_ir::{AccessTypes, Block, Dependence, Function, Kind, MemoryAccess, Op, Terminator, Type, Value};

use super::evolution::Evolutions;
use super::forest::{Forest, LoopShape};
use super::linear::Linear;
use crate::context::Context;
use crate::fold::Folder;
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
                [store] if forest.blocks(shape).len() == 1 => match find_idiom(&evolutions, &memory, store, &passes) {
                    Some(idiom) => {
                        emit_idiom(&mut evolutions.folder, &idiom, &passes);
                        true
                    }
                    None => false,
                },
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
        if is_finished {
            finished.push((shape, block, exit));
        }
    }
    use_last_values(function, &forest, &last_values);
    for &(shape, block, exit) in &finished {
        remove(function, &forest, shape, block, exit);
    }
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
        for &value in &data.body {
            function.kind(value).for_each_operand(&mut note);
        }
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
        for &value in &data.body {
            function.values[value].kind.for_each_mention_mut(replace);
        }
        data.terminator.for_each_operand_mut(replace);
    }
}

fn remove(function: &mut Function, forest: &Forest, shape: LoopShape, block: Block, exit: Block) {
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

/// A loop's only store, which writes one element after another from `to` on.
struct Idiom {
    store: Value,
    to: Linear,
    source: Source,
    element_bytes: i128,
    align: u16,
}

enum Source {
    /// Every byte is the low byte of this value.
    Repeated(Value),
    /// The elements from this address on.
    Copied(Linear),
}

/// The fill or the copy that does what a loop's only store does, if that would be quicker.
fn find_idiom(evolutions: &Evolutions, memory: &Memory, store: Value, passes: &Linear) -> Option<Idiom> {
    let (function, model) = (&*evolutions.folder.function, evolutions.folder.context.model);
    let Kind::Store { address, value, .. } = *function.kind(store) else { return None };
    let align = plain_access(function, store)?.align;
    let element_bytes = i128::from(model.size(function.ty(value)));
    let is_narrow = element_bytes < model.word_bytes().into();
    let is_short = passes.as_constant().is_some_and(|passes| passes * element_bytes < LEAST_BYTES);
    if !is_narrow || is_short || passes.width != model.offset().lane_bits() {
        return None;
    }

    let start_of = |pointer| {
        let evolution = evolutions.of(pointer).filter(|_| function.ty(pointer) == Type::PTR)?;
        (evolution.step.as_constant() == Some(element_bytes)).then(|| evolution.start.clone())
    };
    let are_apart = |first, second| {
        let [first, second] =
            [first, second].map(|pointer| memory.locate(function, pointer, UNBOUNDED, AccessTypes::ANY));
        first.base != second.base && !first.may_depend(&second, Dependence::ReadAfterWrite)
    };
    let has_equal_bytes = element_bytes == 1 || function.as_constant(value) == Some(0);
    let (source, routine) = match *function.kind(value) {
        _ if evolutions.is_invariant(value) && has_equal_bytes => (Source::Repeated(value), "memset"),
        Kind::Load { address: from, access } if access.align >= align && are_apart(address, from) => {
            (Source::Copied(start_of(from)?), "memcpy")
        }
        _ => return None,
    };
    let to = start_of(address)?;
    may_introduce(function, routine).then_some(Idiom { store, to, source, element_bytes, align })
}

fn emit_idiom(folder: &mut Folder, idiom: &Idiom, passes: &Linear) {
    folder.loc = folder.function.values[idiom.store].loc;
    let access = MemoryAccess { replaces_loop: true, ..MemoryAccess::aligned(idiom.align.into()) };
    let to = idiom.to.build(folder, Type::PTR);
    let size = passes.clone().offset(1).times(idiom.element_bytes).build(folder, folder.context.model.offset());
    let kind = match &idiom.source {
        Source::Copied(from) => {
            Kind::Copy { to, from: from.build(folder, Type::PTR), size, may_overlap: false, access }
        }
        &Source::Repeated(value) => Kind::Fill { to, byte: folder.resize(value, Type::I8, Op::ZExt), size, access },
    };
    folder.emit(kind, Type::VOID);
}
