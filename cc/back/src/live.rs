//! Which physical registers hold something that is still needed.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_isa::Register;
use zsim_mir::{Block, Function, Inst, Opcode};

use crate::context::Context;
use crate::regset::RegSet;

/// Whether the code saves and restores the preserved registers yet. Until it does, a return does not need them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    BeforeFrame,
    AfterFrame,
}

pub struct Live<'a> {
    context: &'a Context<'a>,
    at_return: RegSet,
    at_start: SecondaryMap<Block, RegSet>,
}

impl<'a> Live<'a> {
    pub fn new(context: &'a Context<'a>, function: &Function, cfg: &Cfg, stage: Stage) -> Live<'a> {
        let mut at_return = RegSet::default();
        if stage == Stage::AfterFrame {
            at_return = context.convention.preserved;
            at_return.insert(context.convention.link);
        }
        let mut live = Live { context, at_return, at_start: SecondaryMap::with_capacity(function.blocks.len()) };
        let mut killed: SecondaryMap<Block, RegSet> = SecondaryMap::with_capacity(function.blocks.len());
        for &block in cfg.reverse_postorder() {
            let mut needed = RegSet::default();
            for inst in function.blocks[block].insts.iter().rev() {
                live.step_back(inst, &mut needed);
                if inst.guard.is_none() {
                    context.changed_by(inst, &mut killed[block]);
                }
            }
            live.at_start[block] = needed;
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in cfg.reverse_postorder().iter().rev() {
                let needed = live.at_start[block] | (live.at_end(function, block) - killed[block]);
                changed |= std::mem::replace(&mut live.at_start[block], needed) != needed;
            }
        }
        live
    }

    pub fn at_start(&self, block: Block) -> RegSet {
        self.at_start[block]
    }

    pub fn add_at_start(&mut self, block: Block, register: Register) {
        self.at_start[block].insert(register);
    }

    pub fn at_end(&self, function: &Function, block: Block) -> RegSet {
        function.blocks[block].successors.iter().fold(RegSet::default(), |live, &next| live | self.at_start[next])
    }

    /// Turns what is live after an instruction into what is live before it.
    pub fn step_back(&self, inst: &Inst, live: &mut RegSet) {
        if inst.guard.is_none() {
            inst.writes().filter(|reg| !reg.is_virtual()).for_each(|reg| live.remove(reg.physical()));
            if self.context.writes_carry(inst) {
                live.remove(Register::CARRY);
            }
            if let Some(clobbers) = self.context.clobbers(inst) {
                *live = *live - clobbers;
            }
        }
        inst.reads().filter(|reg| !reg.is_virtual()).for_each(|reg| live.insert(reg.physical()));
        if self.context.reads_carry(inst) {
            live.insert(Register::CARRY);
        }
        if matches!(inst.opcode, Opcode::Return | Opcode::TailCall) {
            *live |= self.at_return;
        }
    }
}
