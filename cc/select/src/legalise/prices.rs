//! What each instruction of a function costs once it is legal.
//!
//! An estimate from its type alone is far out for a wide integer: the high half of a widened product is one
//! instruction, and not a dozen. So the function is legalised, and what remains of each expansion is added up.

use cranelift_entity::SecondaryMap;
use zsim_cost::{Cost, form_cost};
use zsim_ir::{Callee, Function, Kind, Value};

use crate::Job;

/// `starts` has each old value, in order, with the number of the first new one that was made for it.
pub(super) fn add_up(
    job: &Job,
    old: &Function,
    mut legal: Function,
    starts: &[(Option<Value>, u32)],
) -> SecondaryMap<Value, Cost> {
    let (target, costs) = (job.target, &job.target.costs);
    legal.remove_dead_code_with(|function, value| match function.kind(value) {
        Kind::Call(call) if matches!(call.callee, Callee::Instruction(_)) => false,
        kind => kind.has_effect(),
    });
    let mut prices = SecondaryMap::new();
    for (block, data) in &legal.blocks {
        let is_new_block = block.as_u32() as usize >= old.blocks.len();
        for &value in &data.body {
            let earlier = &starts[..starts.partition_point(|&(_, first)| first <= value.as_u32())];
            let Some(&(Some(origin), _)) = earlier.last() else { continue };
            prices[origin] += match legal.kind(value) {
                Kind::Call(call) => match &call.callee {
                    Callee::Instruction(name) => {
                        target.called(name).first().map_or(0, |&form| form_cost(target.machine.form(form)))
                    }
                    Callee::Addressing(_) => 0,
                    _ => costs.support_routine().cost(),
                },
                Kind::Phi(_) if is_new_block => costs.branch(),
                _ => costs.instruction(&legal, value).cost(),
            };
        }
    }
    prices
}
