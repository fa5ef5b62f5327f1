//! Rewrites each block onto near registers and homes, keeping track of what every near register holds.
//!
//! It moves nothing until it must: a value stays where it is until an operand, a call or a join needs it elsewhere.
//! A value may be in several registers at once. A live value that is in none is in its home, or else is a constant.
//!
//! Blocks are taken in order, each by itself. `operands` places one instruction's operands, with `fixed` for those that
//! the calling convention dictates, and `choose` finds them registers. `edges` then adds the moves that make each edge
//! into a join deliver what the join expects. Last, `spills` moves spills to where they run less often.

mod choose;
mod edges;
mod fixed;
mod next_use;
mod operands;
mod spills;

use cranelift_entity::SecondaryMap;
use zsim_ir::debug::Loc;
use zsim_mir::{Block, Function, Imm, Inst, Reg};

use self::next_use::NextUses;
use self::spills::SpillLog;
use super::Analyses;
use super::moves::{self, Move, Moves, Source};
use super::near::{Near, NearSet};
use super::plan::{LoopRegion, Plan};
use super::position::Position;
use crate::Failure;

/// A value in a near register, at the edge of a block.
#[derive(Clone, Copy)]
struct Resident {
    value: Reg,
    near: Near,
    /// Whether its home holds it too.
    is_spilled: bool,
}

struct Assigner<'a> {
    analyses: Analyses<'a>,
    function: &'a mut Function,
    plan: &'a Plan,
    at_start: SecondaryMap<Block, Vec<Resident>>,
    at_end: SecondaryMap<Block, Vec<Resident>>,
    spill_log: SpillLog,
    /// The registers that have been used or planned. Those that are preserved cost nothing more in the prologue.
    paid: NearSet,

    // What the registers hold now.
    holders: [Option<Reg>; Near::COUNT],
    occupied: NearSet,
    registers_of: SecondaryMap<Reg, NearSet>,
    /// Whether a value's home holds it.
    is_spilled: SecondaryMap<Reg, bool>,

    // The current block.
    block: Block,
    region: LoopRegion,
    uses: NextUses,
    output: Vec<Inst>,

    // The current instruction.
    position: Position,
    loc: Loc,
    /// The registers that its operands have taken.
    locked: NearSet,
    /// While its results are being placed, the registers that it reads. A result may go there, but no move before it.
    sources: NearSet,
}

pub(super) fn run(analyses: Analyses, plan: &Plan, function: &mut Function) -> Result<(), Failure> {
    let mut assigner = Assigner {
        analyses,
        plan,
        at_start: SecondaryMap::with_capacity(function.blocks.len()),
        at_end: SecondaryMap::with_capacity(function.blocks.len()),
        spill_log: SpillLog::new(function),
        paid: plan.paid,
        holders: [None; Near::COUNT],
        occupied: NearSet::EMPTY,
        registers_of: function.reg_table(NearSet::EMPTY),
        is_spilled: function.reg_table(false),
        block: Function::ENTRY,
        region: LoopRegion::OUTSIDE_LOOPS,
        uses: NextUses::new(function),
        output: Vec::new(),
        position: Position::FIRST,
        loc: Loc::UNKNOWN,
        locked: NearSet::EMPTY,
        sources: NearSet::EMPTY,
        function,
    };
    for &block in analyses.flow.order() {
        assigner.assign_block(block)?;
    }
    assigner.resolve_edges();
    assigner.spill_log.hoist_to_definitions(analyses, assigner.function);
    for block in function.blocks.values_mut() {
        block.phis.clear();
    }
    Ok(())
}

impl Assigner<'_> {
    fn assign_block(&mut self, block: Block) -> Result<(), Failure> {
        let Analyses { flow, liveness, .. } = self.analyses;
        let insts = std::mem::take(&mut self.function.blocks[block].insts);
        self.block = block;
        self.region = LoopRegion::of(flow, block);
        self.position = liveness.start(block);
        self.output.reserve(insts.len() + insts.len() / 4);
        self.uses.scan_block(self.analyses, block, &insts);
        self.enter_block(&insts[insts.len() - 1].opcode);

        for (index, inst) in insts.into_iter().enumerate() {
            self.position = liveness.position(block, index);
            self.loc = inst.loc;
            self.assign_inst(inst)?;
        }

        self.at_end[block] = self.occupied.iter().filter_map(|near| self.resident(near)).collect();
        self.release_all(self.occupied);
        self.uses.forget(&liveness.live_out[block]);
        self.function.blocks[block].insts = std::mem::take(&mut self.output);
        Ok(())
    }

    fn reg(&self, near: Near) -> Reg {
        self.analyses.registers.register(near).into()
    }

    fn holder(&self, near: Near) -> Option<Reg> {
        self.holders[near.index()]
    }

    fn resident(&self, near: Near) -> Option<Resident> {
        self.holder(near).map(|value| Resident { value, near, is_spilled: self.is_spilled[value] })
    }

    fn is_near(&self, value: Reg) -> bool {
        !self.registers_of[value].is_empty()
    }

    fn constant(&self, value: Reg) -> Option<Imm> {
        self.analyses.constants[value]
    }

    /// Whether a value can lose its register without being stored.
    fn is_clean(&self, value: Reg) -> bool {
        self.constant(value).is_some() || self.is_spilled[value]
    }

    fn is_dead(&self, value: Reg) -> bool {
        self.uses.of(value).is_dead()
    }

    fn home(&self, value: Reg) -> Reg {
        self.analyses.webs.of(value).leader()
    }

    fn has_far_home(&self, value: Reg) -> bool {
        self.plan.has_far_home(self.analyses.webs.of(value))
    }

    /// The register that the plan suggests for a value in the current block.
    fn planned(&self, value: Reg) -> Option<Near> {
        self.plan.register(self.analyses.webs.of(value), self.region)
    }

    /// The registers of a value's file.
    fn file_of(&self, value: Reg) -> NearSet {
        self.analyses.registers.of_file(self.function.file(value))
    }

    /// The preserved registers whose first use would add a save to the prologue.
    fn unpaid(&self) -> NearSet {
        self.analyses.registers.preserved - self.paid
    }

    /// Notes that a register holds a value, in place of what it held.
    fn hold(&mut self, near: Near, value: Reg) {
        self.release(near);
        self.holders[near.index()] = Some(value);
        self.occupied.insert(near);
        self.registers_of[value].insert(near);
        self.paid.insert(near);
    }

    /// Forgets what a register holds. The caller has seen to it that this is not the last copy of a live value.
    fn release(&mut self, near: Near) {
        if let Some(value) = self.holders[near.index()].take() {
            self.occupied.remove(near);
            self.registers_of[value].remove(near);
        }
    }

    fn release_all(&mut self, registers: NearSet) {
        for near in (registers & self.occupied).iter() {
            self.release(near);
        }
    }

    /// Where a value is best copied from, given the near registers that hold it.
    fn source(&self, value: Reg, registers: NearSet) -> Source {
        match (self.constant(value), registers.first()) {
            // Setting a short constant costs no more than a copy, and waits for nothing.
            (Some(constant), Some(_)) if !self.analyses.context.is_long(constant) => Source::Constant(constant),
            (_, Some(near)) => Source::Reg(self.reg(near)),
            (Some(constant), None) => Source::Constant(constant),
            (None, None) => Source::Reg(self.home(value)),
        }
    }

    fn current_source(&self, value: Reg) -> Source {
        self.source(value, self.registers_of[value])
    }

    /// The move that puts a value into its home, unless it is clean. The caller must emit it.
    fn spill(&mut self, value: Reg) -> Option<Move> {
        if self.is_clean(value) {
            return None;
        }
        self.is_spilled[value] = true;
        Some(Move { to: self.home(value), from: self.current_source(value), saves: Some(value) })
    }

    /// Copies a value, from wherever it is, into a register that holds nothing of worth.
    fn fetch(&mut self, value: Reg, near: Near) {
        self.emit(Move::new(self.reg(near), self.current_source(value)));
        self.hold(near, value);
    }

    fn emit(&mut self, one: Move) {
        if let Some(value) = one.saves {
            self.spill_log.note_spill(value, self.block, self.output.len());
        }
        self.output.push(match one.from {
            Source::Reg(from) => Inst::copy(one.to, from, self.loc),
            Source::Constant(constant) => Inst::constant(one.to, constant, self.loc),
        });
    }

    fn emit_parallel(&mut self, moves: Moves) {
        for one in moves::in_sequence(self.function, moves) {
            self.emit(one);
        }
    }
}
