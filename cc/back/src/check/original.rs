//! The code that the checker compares with: a function as it was before any register was chosen.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use zsim_isa::File;
use zsim_mir::{Block, Function, Inst, Phi, Reg};

use crate::context::Context;
use crate::flow::FlowAnalysis;

pub struct Virtual {
    /// By `Inst::origin`, with each definition before its uses.
    pub(super) insts: Vec<Inst>,
    /// For each of those, the origin of the last one before it that writes the carry.
    carry_writers: Vec<u32>,
    origins: SecondaryMap<Block, Range<u32>>,
    phis: SecondaryMap<Block, Vec<Phi>>,
    pub(super) files: Vec<File>,
}

impl Virtual {
    /// Gives each instruction its `origin`.
    pub fn new(context: &Context, function: &mut Function, flow: &FlowAnalysis) -> Virtual {
        let (mut insts, mut carry_writers) = (Vec::new(), Vec::new());
        let (mut origins, mut phis) = (SecondaryMap::new(), SecondaryMap::new());
        let mut carry_writer = 0;
        for &block in flow.order() {
            let data = &mut function.blocks[block];
            let first = insts.len() as u32 + 1;
            origins[block] = first..first + data.insts.len() as u32;
            phis[block] = data.phis.clone();
            for inst in &mut data.insts {
                insts.push(inst.clone());
                carry_writers.push(carry_writer);
                inst.origin = insts.len() as u32;
                if context.writes_carry(inst) {
                    carry_writer = inst.origin;
                }
            }
        }
        Virtual { insts, carry_writers, origins, phis, files: function.files.clone() }
    }

    pub fn inst(&self, origin: u32) -> Option<&Inst> {
        self.insts.get(origin.checked_sub(1)? as usize)
    }

    /// The origins of the instructions that a block had.
    pub(super) fn origins_in(&self, block: Block) -> Range<u32> {
        self.origins[block].clone()
    }

    /// The origin of the instruction whose carry this one read.
    pub(super) fn carry_writer_of(&self, origin: u32) -> Option<u32> {
        self.carry_writers.get(origin.checked_sub(1)? as usize).copied()
    }

    /// Whether a register is one that the allocator places. The predicates are followed apart from those.
    pub(super) fn is_value(&self, reg: Reg) -> bool {
        reg.is_virtual() && self.files[reg.index()] != File::Predicate
    }

    pub(super) fn changes_width(&self, context: &Context, copy: &Inst) -> bool {
        let mut files =
            copy.writes().zip(copy.reads()).map(|(to, from)| (self.files[to.index()], self.files[from.index()]));
        files.any(|(to, from)| !context.same_width(to, from))
    }

    pub fn phis(&self, block: Block) -> &[Phi] {
        &self.phis[block]
    }
}
