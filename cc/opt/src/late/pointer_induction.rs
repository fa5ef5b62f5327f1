//! Gives a pointer of its own to an index that a loop advances by different constants on different paths,
//! as a parser's `text[position]` is. Stepping a pointer is free, and adding an index to one is not.

use rustc_hash::FxHashMap;
use zsim_ir::{Block, Function, Kind, Op, Replacements, Value};

use crate::context::Context;
use crate::loops::forest::{Forest, LoopShape};
use crate::support::blocks::add_phi;
use crate::support::values::signed_constant;

/// The most phis and sums that an index may pass through in an iteration.
const MOST_MEMBERS: usize = 48;
/// The share of the iterations that must use the pointer.
const LEAST_SHARE: f32 = 0.7;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let (mut replacements, known) = (Replacements::default(), function.values.len() as u32);
    for shape in forest.shapes().into_iter().rev() {
        let addresses: Vec<(Value, Value, Value)> = forest
            .instructions(function, shape)
            .filter_map(|value| match *function.kind(value) {
                // An instruction that this pass made has no place on record, and would pass for invariant.
                Kind::PtrAdd(base, index)
                    if replacements.resolve(value) == value
                        && base.as_u32() < known
                        && forest.is_invariant(shape, base) =>
                {
                    Some((value, base, index)).filter(|_| !forest.is_invariant(shape, index))
                }
                _ => None,
            })
            .collect();
        let is_frequent = |address: Value| {
            forest.places[address]
                .is_some_and(|block| frequencies.block(block) >= LEAST_SHARE * frequencies.block(shape.header))
        };
        let mut frequent = addresses.iter().filter(|found| is_frequent(found.0)).take(MOST_MEMBERS);
        let Some((base, members)) =
            frequent.find_map(|&(_, base, index)| Some((base, web(function, &forest, shape, index)?)))
        else {
            continue;
        };
        let pointers = mirror(function, shape, base, &members);
        for &(address, _, index) in addresses.iter().filter(|found| found.1 == base) {
            if let Some(&pointer) = pointers.get(&index) {
                replacements.insert(address, pointer);
            }
        }
    }
    let changed = !replacements.is_empty();
    replacements.apply(function);
    changed
}

/// The values that an index is made from, with their blocks, if the loop only adds constants to it.
fn web(function: &Function, forest: &Forest, shape: LoopShape, index: Value) -> Option<Vec<(Value, Block)>> {
    let (mut members, mut pending) = (Vec::new(), vec![index]);
    while let Some(value) = pending.pop() {
        let block = forest.places[value].filter(|&block| forest.loops.contains(shape.id, block))?;
        if members.contains(&(value, block)) {
            continue;
        }
        members.push((value, block));
        match *function.kind(value) {
            _ if members.len() > MOST_MEMBERS => return None,
            Kind::Op(Op::Add, [inner, step, _], _) if signed_constant(function, step).is_some() => pending.push(inner),
            Kind::Phi(ref entries) => {
                pending.extend(entries.iter().filter(|entry| entry.0 != shape.preheader).map(|entry| entry.1))
            }
            _ => return None,
        }
    }
    Some(members)
}

/// For each member, a pointer that is that far past `base`.
fn mirror(
    function: &mut Function,
    shape: LoopShape,
    base: Value,
    members: &[(Value, Block)],
) -> FxHashMap<Value, Value> {
    let ty = function.ty(base);
    let mut pointers = FxHashMap::default();
    for &(member, block) in members {
        let position = function.blocks[block].body.iter().position(|&value| value == member).unwrap_or_default();
        let pointer = if matches!(function.kind(member), Kind::Phi(_)) {
            add_phi(function, block, ty, Vec::new())
        } else {
            let pointer = function.add_inst(Kind::PtrAdd(base, member), ty, function.values[member].loc);
            function.blocks[block].body.insert(position + 1, pointer);
            pointer
        };
        pointers.insert(member, pointer);
    }
    for &(member, _) in members {
        function.values[pointers[&member]].kind = match function.kind(member).clone() {
            Kind::Op(_, [inner, step, _], _) => Kind::PtrAdd(pointers[&inner], step),
            Kind::Phi(mut entries) => {
                for (from, entry) in &mut entries {
                    *entry =
                        if *from == shape.preheader { start(function, *from, base, *entry) } else { pointers[entry] };
                }
                Kind::Phi(entries)
            }
            other => other,
        };
    }
    pointers
}

fn start(function: &mut Function, preheader: Block, base: Value, index: Value) -> Value {
    let pointer = function.add_inst(Kind::PtrAdd(base, index), function.ty(base), function.blocks[preheader].loc);
    function.blocks[preheader].body.push(pointer);
    pointer
}
