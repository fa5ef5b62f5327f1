//! Rewrites each block onto near registers and homes, keeping track of what every near register holds.
//!
//! It moves nothing until it must: a value stays where it is until an operand, a call or a join needs it
//! elsewhere. A live value that is in no near register is in its home, or else is a constant.

mod choose;
mod edges;
mod operands;
mod saves;
mod uses;

use cranelift_entity::SecondaryMap;
use zsim_ir::debug::Loc;
use zsim_mir::{Block, Function, Imm, Inst, Reg};

use super::Facts;
use super::moves::{self, Move, Moves, Source};
use super::near::{self, Mask, bit};
use super::plan::{Plan, Region};
use crate::Failure;
use crate::regset::ones;

/// A value in a near register, at the edge of a block.
#[derive(Clone, Copy)]
struct Resident {
    value: Reg,
    near: usize,
    /// Whether its home holds it too.
    is_saved: bool,
}

struct Walk<'a> {
    facts: Facts<'a>,
    function: &'a mut Function,
    plan: &'a Plan,
    at_start: SecondaryMap<Block, Vec<Resident>>,
    at_end: SecondaryMap<Block, Vec<Resident>>,
    uses: uses::Uses,
    saves: saves::Saves,
    /// The preserved registers that are in use.
    paid: Mask,

    holders: [Option<Reg>; 128],
    occupied: Mask,
    /// By value: the near registers that hold it, and whether its home does.
    places: Vec<Mask>,
    is_saved: Vec<bool>,

    block: Block,
    region: Region,
    position: u32,
    loc: Loc,
    /// The registers that the current instruction's operands have taken.
    locked: Mask,
    /// The registers that it reads. A result may go there, but no move before it.
    sources: Mask,
    output: Vec<Inst>,
}

pub(super) fn run(facts: Facts, plan: &Plan, function: &mut Function) -> Result<(), Failure> {
    let (values, blocks) = (function.files.len(), function.blocks.len());
    let mut walk = Walk {
        facts,
        plan,
        at_start: SecondaryMap::with_capacity(blocks),
        at_end: SecondaryMap::with_capacity(blocks),
        uses: uses::Uses::new(values),
        saves: saves::Saves::new(values),
        paid: plan.paid,
        holders: [None; 128],
        occupied: 0,
        places: vec![0; values],
        is_saved: vec![false; values],
        block: Function::ENTRY,
        region: Region::OUTSIDE_LOOPS,
        position: 0,
        loc: Loc::UNKNOWN,
        locked: 0,
        sources: 0,
        output: Vec::new(),
        function,
    };
    for &block in facts.flow.order() {
        walk.block(block)?;
    }
    walk.connect_edges();
    walk.saves.move_to_definitions(facts, walk.function);
    function.blocks.values_mut().for_each(|block| block.phis.clear());
    Ok(())
}

impl Walk<'_> {
    fn block(&mut self, block: Block) -> Result<(), Failure> {
        let Facts { flow, liveness, .. } = self.facts;
        let insts = std::mem::take(&mut self.function.blocks[block].insts);
        (self.block, self.region) = (block, Region::of(flow, block));
        self.output.reserve(insts.len() + insts.len() / 4);
        self.uses.scan(self.facts, block, &insts);
        self.enter();
        for (index, inst) in insts.into_iter().enumerate() {
            (self.position, self.loc) = (liveness.position(block, index), inst.loc);
            self.inst(inst)?;
        }
        self.at_end[block] = ones(self.occupied).filter_map(|near| self.resident(near)).collect();
        ones(self.occupied).for_each(|near| self.release(near));
        self.uses.forget(&liveness.live_out[block]);
        self.function.blocks[block].insts = std::mem::take(&mut self.output);
        Ok(())
    }

    fn resident(&self, near: usize) -> Option<Resident> {
        self.holders[near].map(|value| Resident { value, near, is_saved: self.is_saved[value.index()] })
    }

    fn constant(&self, value: Reg) -> Option<Imm> {
        self.facts.constants[value.index()]
    }

    fn home(&self, value: Reg) -> Reg {
        self.facts.chunks.leader(value)
    }

    fn planned(&self, value: Reg) -> Option<usize> {
        self.plan.register(self.home(value), self.region)
    }

    fn hold(&mut self, near: usize, value: Reg) {
        self.release(near);
        self.holders[near] = Some(value);
        self.occupied |= bit(near);
        self.places[value.index()] |= bit(near);
        self.paid |= bit(near);
    }

    fn release(&mut self, near: usize) {
        if let Some(value) = self.holders[near].take() {
            self.occupied &= !bit(near);
            self.places[value.index()] &= !bit(near);
        }
    }

    /// Where a value can be copied from, given a near register that holds it.
    fn source(&self, value: Reg, near: Option<usize>) -> Source {
        match (self.constant(value), near) {
            (Some(constant), Some(_)) if !self.facts.context.is_long(constant) => Source::Constant(constant),
            (_, Some(near)) => Source::Reg(near::register(near).into()),
            (Some(constant), None) => Source::Constant(constant),
            (None, None) => Source::Reg(self.home(value)),
        }
    }

    fn current_source(&self, value: Reg) -> Source {
        self.source(value, ones(self.places[value.index()]).next())
    }

    /// The move that puts a value into its home, unless it is there or need not be.
    fn save(&mut self, value: Reg) -> Option<Move> {
        let is_needed = self.constant(value).is_none() && !std::mem::replace(&mut self.is_saved[value.index()], true);
        is_needed.then(|| Move { to: self.home(value), from: self.current_source(value), saves: Some(value) })
    }

    /// Copies a value into a register that holds nothing of worth.
    fn fetch(&mut self, value: Reg, near: usize) {
        self.emit(Move { to: near::register(near).into(), from: self.current_source(value), saves: None });
        self.hold(near, value);
    }

    fn emit(&mut self, step: Move) {
        if let Some(value) = step.saves {
            self.saves.note_save(value, self.block, self.output.len());
        }
        self.output.push(match step.from {
            Source::Reg(from) => Inst::copy(step.to, from, self.loc),
            Source::Constant(constant) => Inst::constant(step.to, constant, self.loc),
        });
    }

    fn emit_at_once(&mut self, moves: Moves) {
        moves::in_sequence(self.function, moves).into_iter().for_each(|step| self.emit(step));
    }
}
