//! Turns small branches into selects, for a meaning with selects to match.
//!
//! The optimiser keeps branches wherever they beat the machine's ordinary instructions.

use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Kind, Op, Terminator, Value};

/// The most instructions in one arm, with those of the branches inside it.
const ARM_SIZE: usize = 12;
/// The most predecessors of a block where arms meet.
const JOIN_ENTRIES: usize = 16;

/// Flattens the branches that end the `wanted` blocks, where it can. It gives each new select with its block.
pub fn flatten(function: &mut Function, wanted: impl Fn(Block) -> bool) -> Vec<(Value, Block)> {
    let cfg = Cfg::new(function);
    let mut selects = Vec::new();
    for &head in cfg.reverse_postorder().iter().rev().filter(|&&head| wanted(head)) {
        let made = flatten_branch(function, &cfg, head).unwrap_or_default();
        selects.extend(made.into_iter().map(|select| (select, head)));
    }
    selects
}

fn is_arm(function: &Function, cfg: &Cfg, block: Block) -> bool {
    let mut code = function.blocks[block]
        .body
        .iter()
        .map(|&value| function.kind(value))
        .filter(|kind| !matches!(kind, Kind::Bind { .. }));
    cfg.predecessors(block).len() == 1
        && code.by_ref().take(ARM_SIZE).all(|kind| matches!(kind, Kind::Op(op, ..) if !op.divides()))
        && code.next().is_none()
}

fn flatten_branch(function: &mut Function, cfg: &Cfg, head: Block) -> Option<Vec<Value>> {
    let Terminator::Branch { condition, targets, .. } = function.blocks[head].terminator else { return None };
    let sources = targets.map(|target| if is_arm(function, cfg, target) { target } else { head });
    let exit = |way: usize| {
        if sources[way] == head {
            Terminator::Jump(targets[way])
        } else {
            function.blocks[sources[way]].terminator.clone()
        }
    };
    let exits = [exit(0), exit(1)];
    match &exits {
        _ if sources[0] == sources[1] => return None,
        [Terminator::Jump(join), Terminator::Jump(other)]
            if join == other && cfg.predecessors(*join).len() <= JOIN_ENTRIES => {}
        [Terminator::Return(_), Terminator::Return(_)] => {}
        _ => return None,
    }
    function.speculate_arms(head, condition, sources);
    let loc = function.blocks[head].loc;
    let choice = |then, otherwise| Kind::op(Op::Select, &[condition, then, otherwise]);
    let mut selects = Vec::new();
    let mut add_select = |function: &mut Function, then: Value, otherwise: Value| {
        let select = function.add_inst(choice(then, otherwise), function.ty(then), loc);
        function.blocks[head].body.push(select);
        selects.push(select);
        select
    };
    function.blocks[head].terminator = match exits {
        [Terminator::Return(then), Terminator::Return(otherwise)] => Terminator::Return(
            then.into_iter().zip(otherwise).map(|(then, otherwise)| add_select(function, then, otherwise)).collect(),
        ),
        [jump, _] => {
            let mut in_place = Vec::new();
            for phi in function.phis(jump.successors()[0]).to_vec() {
                let Kind::Phi(mut entries) = function.kind(phi).clone() else { continue };
                let [then, otherwise] =
                    sources.map(|source| entries.iter().find(|entry| entry.0 == source).map_or(phi, |entry| entry.1));
                entries.retain(|entry| !sources.contains(&entry.0) && cfg.is_reachable(entry.0));
                function.values[phi].kind = if entries.is_empty() {
                    in_place.push(phi);
                    choice(then, otherwise)
                } else {
                    entries.push((head, add_select(function, then, otherwise)));
                    Kind::Phi(entries)
                };
            }
            selects.extend(in_place);
            jump
        }
    };
    Some(selects)
}
