//! Turns a function's last call to itself into a jump back, also when a sum or a product is left to do.

use zsim_ir::{Block, Function, Kind, Leaf, Linkage, Op, Terminator, Value};

use crate::context::{Context, direct_callee};
use crate::program::calls::matches_signature;
use crate::support::blocks::{add_entry, add_phi, tidy_cfg};
use crate::support::values::{incoming, instructions};

struct Site {
    block: Block,
    call: Value,
    /// The operation that is left, and its other operand.
    remainder: Option<(Op, Value)>,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    if context.module.symbols[context.symbol].linkage == Linkage::Weak {
        return false;
    }
    let mut sites: Vec<Site> = function.blocks.keys().filter_map(|block| find_site(function, context, block)).collect();
    if sites.is_empty() || uses_frame(function) {
        return false;
    }
    let operation = sites.iter().find_map(|site| site.remainder).map(|remainder| remainder.0);
    sites.retain(|site| site.remainder.is_none_or(|remainder| Some(remainder.0) == operation));

    let header = function.split_block(Function::ENTRY, 0);
    let params: Vec<Value> = (0..function.params.len()).map(|index| function.param(index)).collect();
    let phis: Vec<Value> =
        params.iter().map(|&param| add_phi(function, header, function.ty(param), Vec::new())).collect();
    let carried = |value: Value| params.iter().position(|&param| param == value).map_or(value, |index| phis[index]);
    crate::support::values::map_mentions(function, carried);
    for (&param, &phi) in params.iter().zip(&phis) {
        add_entry(function, phi, Function::ENTRY, param);
    }
    for param in &mut function.params {
        param.unaliased = false;
    }
    let total = operation.map(|op| {
        let identity = function.constant(function.results[0], (op == Op::Mul).into());
        (op, add_phi(function, header, function.results[0], vec![(Function::ENTRY, identity)]))
    });
    let accumulate = |function: &mut Function, block: Block, (op, total): (Op, Value), value: Value| {
        let sum = function.add_inst(Kind::op(op, &[total, value]), function.ty(total), function.blocks[block].loc);
        function.blocks[block].body.push(sum);
        sum
    };
    for site in sites {
        let block = if site.block == Function::ENTRY { header } else { site.block };
        let Kind::Call(call) = function.kind(site.call).clone() else { continue };
        let body = &mut function.blocks[block].body;
        body.truncate(body.iter().position(|&value| value == site.call).unwrap_or(body.len()));
        function.blocks[block].terminator = Terminator::Jump(header);
        for (&phi, argument) in phis.iter().zip(call.args) {
            add_entry(function, phi, block, argument);
        }
        if let Some(total) = total {
            let next =
                site.remainder.map_or(total.1, |(_, operand)| accumulate(function, block, total, carried(operand)));
            add_entry(function, total.1, block, next);
        }
    }
    for block in function.blocks.keys() {
        if let (Some(total), Terminator::Return(values)) = (total, &function.blocks[block].terminator) {
            let result = accumulate(function, block, total, values[0]);
            function.blocks[block].terminator = Terminator::Return([result].into_iter().collect());
        }
    }
    tidy_cfg(function);
    true
}

/// Whether a call could be handed the address of something in the caller's frame.
fn uses_frame(function: &Function) -> bool {
    instructions(function).any(|value| {
        let mut found = matches!(function.kind(value), Kind::Alloca { .. });
        function
            .kind(value)
            .for_each_operand(|&operand| found |= matches!(function.as_leaf(operand), Some(Leaf::Slot(_))));
        found
    })
}

/// What the function returns once a block has run, if nothing else happens.
fn returned_after(function: &Function, block: Block) -> Option<Vec<Value>> {
    match function.blocks[block].terminator {
        Terminator::Return(ref values) => Some(values.to_vec()),
        Terminator::Jump(exit) => {
            let (phis, data) = (function.phis(exit), &function.blocks[exit]);
            let Terminator::Return(values) = &data.terminator else { return None };
            let is_empty = data.body[phis.len()..].iter().all(|&value| function.is_bind(value));
            let arriving =
                |&value: &Value| if phis.contains(&value) { incoming(function, value, block) } else { Some(value) };
            is_empty.then(|| values.iter().map(arriving).collect())?
        }
        _ => None,
    }
}

fn find_site(function: &Function, context: &Context, block: Block) -> Option<Site> {
    let is_recursion = |value: Value| {
        matches!(function.kind(value), Kind::Call(call)
            if direct_callee(function, call) == Some(context.symbol) && matches_signature(function, call, function))
    };
    let mut last = function.blocks[block].body.iter().rev().copied().filter(|&value| !function.is_bind(value));
    let result = last.next()?;
    let (call, remainder) = match *function.kind(result) {
        Kind::Op(op @ (Op::Add | Op::Mul), [left, right, _], _) if left != right && function.ty(result).is_int() => {
            let call = last.next().filter(|&call| call == left || call == right)?;
            (call, Some((op, if call == left { right } else { left })))
        }
        _ => (result, None),
    };
    let returned = is_recursion(call).then(|| returned_after(function, block))??;
    (returned == [result] || (returned.is_empty() && remainder.is_none())).then_some(Site { block, call, remainder })
}
