//! Makes a narrow phi whose value is extended into a word, so that the extension happens where the value
//! is made, which for a load or a constant is free.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Function, Kind, Op, Replacements, Value};

use crate::context::Context;
use crate::support::blocks::{add_phi, prepend};
use crate::support::values::{instructions, places};

pub fn run(function: &mut Function, context: &Context) -> bool {
    let word = context.model.word();
    let is_narrow_phi = |function: &Function, value: Value| {
        let ty = function.ty(value);
        matches!(function.kind(value), Kind::Phi(_)) && ty.is_int() && (2..word.lane_bits()).contains(&ty.lane_bits())
    };
    let mut pending: Vec<(Value, Op)> = instructions(function)
        .filter_map(|value| match *function.kind(value) {
            Kind::Op(op @ (Op::ZExt | Op::SExt), [source, ..], _) if is_narrow_phi(function, source) => {
                Some((source, op))
            }
            _ => None,
        })
        .collect();
    if pending.is_empty() {
        return false;
    }
    let places = places(function);
    let mut widened: SecondaryMap<Value, Option<(Value, Op)>> = SecondaryMap::new();
    let mut order = Vec::new();
    while let Some((phi, op)) = pending.pop() {
        let (Some(block), None) = (places[phi], widened[phi]) else { continue };
        widened[phi] = Some((add_phi(function, block, word, Vec::new()), op));
        order.push((phi, block));
        function
            .kind(phi)
            .for_each_operand(|&entry| pending.extend(is_narrow_phi(function, entry).then_some((entry, op))));
    }
    let mut replacements = Replacements::default();
    let mut narrowings = Vec::new();
    for (phi, block) in order {
        let (Kind::Phi(mut entries), Some((wide, op))) = (function.kind(phi).clone(), widened[phi]) else { continue };
        for (from, entry) in &mut entries {
            *entry = match widened[*entry] {
                Some((wide, same)) if same == op => wide,
                _ => {
                    let extended = function.add_inst(Kind::op(op, &[*entry]), word, function.blocks[*from].loc);
                    let home = places[*entry].filter(|_| matches!(function.kind(*entry), Kind::Load { .. }));
                    function.blocks[home.unwrap_or(*from)].body.push(extended);
                    extended
                }
            };
        }
        function.values[wide].kind = Kind::Phi(entries);
        let narrow = function.add_inst(Kind::op(Op::Trunc, &[wide]), function.ty(phi), function.blocks[block].loc);
        narrowings.push((block, narrow));
        replacements.insert(phi, narrow);
    }
    for value in instructions(function) {
        if let Kind::Op(op, [source, ..], _) = *function.kind(value)
            && let Some((wide, _)) = widened[source].filter(|found| found.1 == op && function.ty(value) == word)
        {
            replacements.insert(value, wide);
        }
    }
    for (block, narrow) in narrowings {
        prepend(function, block, [narrow]);
    }
    replacements.apply(function);
    true
}
