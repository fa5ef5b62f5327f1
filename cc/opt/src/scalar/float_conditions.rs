//! Decides a branch on two floats from the branches on the same two that lead straight to it.
//!
//! Two floats stand in exactly one of four relations. Each branch taken rules some of them out.

use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Kind, Op, Terminator, Value};

use crate::context::Context;

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;
/// How many blocks before a branch are looked at.
const REACH: usize = 8;

/// The relations in which a comparison holds.
fn relations(op: Op) -> Option<u8> {
    Some(match op {
        Op::FEq => EQUAL,
        Op::FNe => LESS | GREATER | UNORDERED,
        Op::FLt => LESS,
        Op::FLe => LESS | EQUAL,
        Op::FGt => GREATER,
        Op::FGe => GREATER | EQUAL,
        _ => return None,
    })
}

/// The two floats that a block branches on, in a fixed order, and the relations that take its first way.
fn test(function: &Function, block: Block) -> Option<([Value; 2], u8)> {
    let Terminator::Branch { condition, targets, .. } = function.blocks[block].terminator else { return None };
    let Kind::Op(op, [left, right, _], _) = *function.kind(condition) else { return None };
    let (pair, op) = if left <= right { ([left, right], op) } else { ([right, left], op.swapped()?) };
    Some((pair, relations(op).filter(|_| targets[0] != targets[1])?))
}

/// The relations in which the pair may stand on entry to a block.
fn possible(function: &Function, cfg: &Cfg, mut block: Block, pair: [Value; 2]) -> u8 {
    let (mut possible, mut are_numbers) = (LESS | EQUAL | GREATER | UNORDERED, [false; 2]);
    for _ in 0..REACH {
        let &[from] = cfg.predecessors(block) else { break };
        if let Some((tested, holds)) = test(function, from) {
            let left = if function.blocks[from].terminator.successors()[0] == block { holds } else { !holds };
            if tested == pair {
                possible &= left;
            }
            for (is_number, value) in are_numbers.iter_mut().zip(pair) {
                *is_number |= left & UNORDERED == 0 && tested.contains(&value);
            }
        }
        block = from;
    }
    if are_numbers == [true; 2] { possible & !UNORDERED } else { possible }
}

pub fn run(function: &mut Function, _: &Context) -> bool {
    if !function.blocks.keys().any(|block| test(function, block).is_some()) {
        return false;
    }
    let cfg = Cfg::new(function);
    let decide = |&block: &Block| {
        let (pair, holds) = test(function, block)?;
        let possible = possible(function, &cfg, block, pair);
        (possible & holds == 0 || possible & !holds == 0).then_some((block, possible & holds != 0))
    };
    let decided: Vec<(Block, bool)> = cfg.reverse_postorder().iter().filter_map(decide).collect();
    for &(block, holds) in &decided {
        let truth = function.constant(zsim_ir::Type::BOOL, holds.into());
        function.blocks[block].terminator.for_each_operand_mut(|condition| *condition = truth);
    }
    !decided.is_empty()
}
