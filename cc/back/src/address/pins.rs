//! Chooses, for each loop, the steps that stay in modify registers throughout it.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::Loop;
use zsim_isa::File;
use zsim_mir::Function;

use super::constant_step;
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::live::Live;
use crate::regset::ones;
use zsim_isa::ADDRESS_REGISTERS;

pub const MODIFIES: usize = ADDRESS_REGISTERS as usize;

/// The step in each modify register, where one is known.
pub type Steps = [Option<i32>; MODIFIES];

#[derive(Clone, Default)]
struct Demand {
    /// How often each step is taken.
    steps: SmallVec<[(i32, f32); 8]>,
    /// The registers that the allocator uses somewhere in the loop.
    allocated: u64,
    /// How often each register is spoilt by a call.
    losses: [f32; MODIFIES],
    /// What inner loops keep in each register, and how often they are entered.
    inner: Vec<(usize, i32, f32)>,
}

/// A loop with more distinct steps than this has no use for the rest.
const MAX_STEPS: usize = 64;

impl Demand {
    fn add(&mut self, step: i32, frequency: f32) {
        match self.steps.iter().position(|&(other, _)| other == step) {
            Some(index) => self.steps[index].1 += frequency,
            None if self.steps.len() < MAX_STEPS => self.steps.push((step, frequency)),
            None => {}
        }
    }

    /// How often a register would have to be set to a step again.
    fn upkeep(&self, register: usize, step: i32) -> f32 {
        let rivals = self.inner.iter().filter(|&&(other, kept, _)| other == register && kept != step);
        self.losses[register] + rivals.map(|&(.., frequency)| frequency).sum::<f32>()
    }
}

/// `general` has the modify registers that may hold any step.
pub fn choose(
    context: &Context,
    function: &Function,
    flow: &FlowAnalysis,
    live: &Live,
    general: u64,
) -> SecondaryMap<Loop, Steps> {
    let mut demands = measure(context, function, flow, live);
    let mut pins: SecondaryMap<Loop, Steps> = SecondaryMap::new();
    for id in flow.loops.inner_first() {
        let mut demand = std::mem::take(&mut demands[id]);
        let entries = flow.entry_frequency(function, id);
        demand.steps.sort_by(|first, second| second.1.total_cmp(&first.1));
        let mut free = general & !demand.allocated;
        for &(step, frequency) in &demand.steps {
            if let Some(register) = standing_register(context, step) {
                pins[id][register] = Some(step).filter(|_| frequency > entries);
                continue;
            }
            let is_shared = |register: usize| demand.inner.iter().any(|it| (it.0, it.1) == (register, step));
            let costs =
                ones(free.into()).map(|register| (demand.upkeep(register, step), !is_shared(register), register));
            let best = costs.min_by(|first, second| first.0.total_cmp(&second.0).then(first.1.cmp(&second.1)));
            if let Some((_, _, register)) = best.filter(|&(upkeep, ..)| frequency > 1.01 * (entries + upkeep)) {
                pins[id][register] = Some(step);
                free &= !(1 << register);
            }
        }
        if let Some(parent) = flow.loops.parent(id) {
            let outer = &mut demands[parent];
            outer.allocated |= demand.allocated;
            outer.losses.iter_mut().zip(demand.losses).for_each(|(total, losses)| *total += losses);
            for (register, step) in
                pins[id].into_iter().enumerate().filter_map(|(register, step)| Some((register, step?)))
            {
                outer.add(step, entries);
                outer.inner.extend((outer.inner.len() < MAX_STEPS).then_some((register, step, entries)));
            }
        }
        demands[id] = demand;
    }
    // An inner loop leaves its parent's steps alone where it has no better use for their registers.
    for id in flow.loops.inner_first().rev() {
        let Some(parent) = flow.loops.parent(id) else { continue };
        for register in (0..MODIFIES).filter(|&register| demands[id].losses[register] == 0.0) {
            pins[id][register] = pins[id][register].or(pins[parent][register]);
        }
    }
    pins
}

pub fn standing_register(context: &Context, step: i32) -> Option<usize> {
    let standing = context.convention.standing_steps.iter().find(|&&(_, other)| other == step);
    standing.map(|(register, _)| usize::from(register.number))
}

fn measure(context: &Context, function: &Function, flow: &FlowAnalysis, live: &Live) -> SecondaryMap<Loop, Demand> {
    let mut demands: SecondaryMap<Loop, Demand> = SecondaryMap::new();
    for &block in flow.order() {
        let Some(id) = flow.loops.innermost(block) else { continue };
        let (data, demand) = (&function.blocks[block], &mut demands[id]);
        demand.allocated |= live.at_start(block).low_bits(File::Modify);
        for inst in &data.insts {
            if let Some(step) = constant_step(context, inst) {
                demand.add(step, data.frequency);
            }
            for register in inst.writes().map(|reg| reg.physical()).filter(|register| register.file == File::Modify) {
                demand.allocated |= 1 << register.number;
            }
            if let Some(clobbers) = context.clobbers(inst) {
                let spoilt = ones(clobbers.low_bits(File::Modify).into()).filter(|&register| register < MODIFIES);
                spoilt.for_each(|register| demand.losses[register] += data.frequency);
                let expected = context.expected_steps(inst);
                for &(_, step) in
                    context.convention.standing_steps.iter().filter(|(register, _)| expected.contains(*register))
                {
                    demand.add(step, data.frequency);
                }
            }
        }
    }
    demands
}
