//! Puts short blocks under a guard, where running them always costs less than jumping round them.
//!
//! One rewrite serves every shape: a branch takes in the body of a successor that nothing else reaches, under
//! that edge's guard, and goes on to wherever the successor went. If both edges then meet, the branch goes.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, Function, Guard, HardwareLoops, Inst, Opcode};

use super::fuse::Prices;
use super::{body, cycles, jump_cycles};
use crate::context::Context;
use crate::flow::retarget;

/// The longest block that is looked at.
const MAX_LENGTH: usize = 12;

struct Converter<'a> {
    context: &'a Context<'a>,
    function: &'a mut Function,
    /// How many edges lead to each block.
    entrances: SecondaryMap<Block, u32>,
    hardware_loops: HardwareLoops,
}

/// One way out of a branch.
#[derive(Clone, Copy)]
struct Arm {
    block: Block,
    guard: Guard,
    chance: f32,
    /// Where its block goes on to and what its body costs, if that body can be guarded.
    absorbed: Option<(Block, f32)>,
    /// What a compare-and-branch would save on a jump this way. A guard needs the comparison, and so forgoes that.
    fused_saving: f32,
}

pub fn run(context: &Context, function: &mut Function) {
    if !context.machine.predication {
        return;
    }
    let cfg = Cfg::new(&*function);
    let mut entrances = SecondaryMap::with_capacity(function.blocks.len());
    cfg.reverse_postorder().iter().for_each(|&block| entrances[block] = cfg.predecessors(block).len() as u32);
    let hardware_loops = crate::hardware_loops::find(function);
    let mut converter = Converter { context, function, entrances, hardware_loops };
    for &block in cfg.reverse_postorder().iter().rev() {
        while converter.convert(block) {}
    }
}

impl Converter<'_> {
    fn convert(&mut self, block: Block) -> bool {
        let data = &self.function.blocks[block];
        let jump = data.insts.last().filter(|jump| jump.opcode == Opcode::Jump);
        let (&[taken, other], Some(guard)) = (&data.successors[..], jump.and_then(|jump| jump.guard)) else {
            return false;
        };
        let mut arms = [
            self.arm(block, taken, guard, data.probability),
            self.arm(block, other, Guard { negated: !guard.negated, ..guard }, 1.0 - data.probability),
        ];
        if !self.is_private(block, taken) && !self.is_private(block, other) {
            return false;
        }
        if let Some(prices) = Prices::of(self.context, self.function, block) {
            for arm in &mut arms {
                arm.fused_saving = prices.saving(arm.block, arm.chance);
            }
        }
        let jump = jump_cycles(self.context);
        let is_small = self.context.prefers_size();
        // A guarded instruction often takes a parcel more than a plain one.
        let pays = |guarded: f32, branching: f32, jumps: f32| {
            if is_small { guarded <= jumps } else { guarded <= branching + 0.01 }
        };
        if let [Some((first_end, first)), Some((second_end, second))] = arms.map(|arm| arm.absorbed)
            && first_end == second_end
        {
            let rarer = arms[0].chance.min(arms[1].chance);
            let branching = arms[0].chance * first + arms[1].chance * second + 1.0 + rarer * (2.0 * jump - 1.0);
            let forgone = arms[usize::from(arms[1].chance < arms[0].chance)].fused_saving;
            if pays(first + second + forgone, branching, 2.0) {
                self.absorb(block, arms[0]);
                self.absorb(block, arms[1]);
                return true;
            }
        }
        // A body lies in one piece, so the usual path through a hardware loop must jump over what is out of line.
        let detour = if self.hardware_loops.innermost(block).is_some() { jump - 1.0 } else { 0.0 };
        for (arm, rest) in [(arms[0], arms[1]), (arms[1], arms[0])] {
            if let Some((end, cost)) = arm.absorbed {
                let in_line = arm.chance * (1.0 + cost) + rest.chance * jump - rest.fused_saving;
                let out_of_line = arm.chance * (2.0 * jump + cost) + rest.chance * (1.0 + detour) - arm.fused_saving;
                // An arm that goes elsewhere saves only its own jump, and only if it needs one.
                let saves_a_jump = self.entrances[end] > 1
                    && pays(rest.chance * cost + arm.fused_saving, arm.chance * jump / 2.0 + rest.chance * detour, 0.5);
                if if end == rest.block {
                    pays(cost, in_line.min(out_of_line), 1.0 - rest.fused_saving)
                } else {
                    saves_a_jump
                } {
                    self.absorb(block, arm);
                    return true;
                }
            }
            if self.chain_conditions(block, arm, rest) {
                return true;
            }
        }
        false
    }

    fn arm(&self, from: Block, block: Block, guard: Guard, chance: f32) -> Arm {
        let data = &self.function.blocks[block];
        let can_absorb = self.is_private(from, block) && data.has_plain_jump() && self.can_guard(body(data), guard);
        let absorbed = can_absorb.then(|| (data.successors[0], cycles(self.context, self.function, body(data))));
        Arm { block, guard, chance, absorbed: absorbed.filter(|&(end, _)| end != block), fused_saving: 0.0 }
    }

    fn is_private(&self, from: Block, block: Block) -> bool {
        block != from && self.entrances[block] == 1 && self.function.blocks[block].insts.len() <= MAX_LENGTH
    }

    fn can_guard(&self, insts: &[Inst], guard: Guard) -> bool {
        insts.iter().all(|inst| {
            matches!(
                inst.opcode,
                Opcode::Form(_) | Opcode::Copy | Opcode::Constant | Opcode::Load(_) | Opcode::Store(_)
            ) && inst.guard.is_none()
                && inst
                    .writes()
                    .all(|reg| reg != guard.predicate && reg != self.context.convention.stack_pointer.into())
        })
    }

    /// Moves a block's body to the end of the branching block. Gives what is left of it.
    fn take_body(&mut self, block: Block, arm: Arm) -> (Inst, smallvec::SmallVec<[Block; 2]>) {
        let mut insts = std::mem::take(&mut self.function.blocks[arm.block].insts);
        let terminator = insts.pop().expect("a block ends in a terminator");
        self.function.blocks[block].append(insts.into_iter().map(|inst| Inst { guard: Some(arm.guard), ..inst }));
        (terminator, std::mem::take(&mut self.function.blocks[arm.block].successors))
    }

    fn absorb(&mut self, block: Block, arm: Arm) {
        let end = self.take_body(block, arm).1[0];
        retarget(self.function, block, |to| if to == arm.block { end } else { to });
        self.entrances[end] -= u32::from(self.function.blocks[block].successors.len() == 1);
    }

    /// Merges two tests that share a target, as those of `&&` do: the second comparison runs under the first.
    fn chain_conditions(&mut self, block: Block, arm: Arm, rest: Arm) -> bool {
        let data = &self.function.blocks[arm.block];
        let (Some(shared), [setup @ .., compare, jump]) =
            (data.successors.iter().position(|&to| to == rest.block), &data.insts[..])
        else {
            return false;
        };
        let (Some(second), Opcode::Form(form), true) = (jump.guard, &compare.opcode, self.is_private(block, arm.block))
        else {
            return false;
        };
        let cost = cycles(self.context, self.function, body(data));
        let is_test = compare.guard.is_none()
            && compare.writes().eq([second.predicate])
            && compare.operands[0].written_reg().is_some();
        if !is_test || jump.opcode != Opcode::Jump || !self.can_guard(setup, arm.guard) {
            return false;
        }
        // One jump goes, but neither comparison can then be fused with its own.
        let second_saving =
            Prices::of(self.context, self.function, arm.block).map_or(0.0, |it| it.saving(rest.block, 0.5));
        let pays = match self.context.prefers_size() {
            true => rest.fused_saving + second_saving <= 1.0,
            false => rest.chance * cost + rest.fused_saving + arm.chance * second_saving <= arm.chance,
        };
        if !pays {
            return false;
        }
        // The predicate must lead to the shared target with the same value after either comparison.
        let leaves_when_set = second.negated == (shared == 1);
        let form = match leaves_when_set == arm.guard.negated {
            true => Some(*form),
            false => self.context.forms.relatives(*form).inverted,
        };
        let Some(form) = form else { return false };
        let (onward, onward_chance) =
            (data.successors[1 - shared], if shared == 1 { data.probability } else { 1.0 - data.probability });
        self.take_body(block, arm);
        let data = &mut self.function.blocks[block];
        if let [.., compare, jump] = &mut data.insts[..] {
            (compare.opcode, compare.operands[0]) = (Opcode::Form(form), zsim_mir::Operand::write(arm.guard.predicate));
            jump.guard = Some(arm.guard);
        }
        (data.successors, data.probability) = ([onward, rest.block].into(), arm.chance * onward_chance);
        self.entrances[rest.block] -= 1;
        true
    }
}
