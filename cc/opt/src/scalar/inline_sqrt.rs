//! Takes square roots with the machine's instruction. The library is still called for a negative argument,
//! to set `errno`, unless there cannot be one.

use zsim_ir::{Block, Function, Hint, Kind, Op, Replacements, Terminator, Type, Value};

use crate::context::Context;
use crate::program::library::Routine;

/// How many values are looked at to show that one is not negative.
const BUDGET: usize = 48;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let mut replacements = Replacements::default();
    for block in function.blocks.keys() {
        for position in (0..function.blocks[block].body.len()).rev() {
            let call = function.blocks[block].body[position];
            let Some(argument) = argument_of_root(function, context, call) else { continue };
            if !is_never_negative(function, argument) {
                call_if_negative(function, block, position, argument);
            }
            let root =
                function.add_inst(Kind::op(Op::FSqrt, &[argument]), function.ty(call), function.values[call].loc);
            function.blocks[block].body[position] = root;
            replacements.insert(call, root);
        }
    }
    let changed = !replacements.is_empty();
    replacements.apply(function);
    changed
}

fn argument_of_root(function: &Function, context: &Context, value: Value) -> Option<Value> {
    let Kind::Call(call) = function.kind(value) else { return None };
    let [argument] = call.args[..] else { return None };
    let is_root = context.routine(function, call) == Some(Routine::SquareRoot);
    let has_instruction = context.costs.native(Op::FSqrt, function.ty(value), function.ty(argument)).is_some();
    (is_root && has_instruction).then_some(argument)
}

/// Ends the block after a call with a rare branch to a copy of that call.
fn call_if_negative(function: &mut Function, block: Block, position: usize, argument: Value) {
    let call = function.values[function.blocks[block].body[position]].clone();
    let loc = call.loc;
    let after = function.split_block(block, position + 1);
    let failing = crate::support::blocks::add_jump(function, after, loc);
    let call = function.values.push(call);
    function.blocks[failing].body.push(call);
    let zero = function.constant(function.ty(argument), 0);
    let condition = function.add_inst(Kind::op(Op::FLt, &[argument, zero]), Type::BOOL, loc);
    let data = &mut function.blocks[block];
    data.body.push(condition);
    (data.terminator, data.loc) =
        (Terminator::Branch { condition, targets: [failing, after], hint: Hint::Unlikely }, loc);
}

/// Whether a float is made only of squares and positive numbers, and so is a NaN or has no sign.
fn is_never_negative(function: &Function, value: Value) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        if seen.contains(&value) {
            continue;
        }
        seen.push(value);
        match *function.kind(value) {
            _ if seen.len() > BUDGET => return false,
            Kind::Op(Op::FMul, [left, right, _], _) if left == right => {}
            Kind::Op(Op::FAbs | Op::UToF, ..) => {}
            Kind::Op(Op::FAdd | Op::FMul | Op::FDiv | Op::FSqrt | Op::FConvert, ..) | Kind::Phi(_) => {
                function.kind(value).for_each_operand(|&operand| pending.push(operand));
            }
            _ if function.as_constant(value).is_some_and(|bits| bits >> (function.ty(value).lane_bits() - 1) == 0) => {}
            _ => return false,
        }
    }
    true
}
