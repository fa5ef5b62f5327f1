//! Settles what the registers hold at the start of each block, and makes every edge deliver that.
//!
//! A block with one predecessor starts as that one ends. A loop's header follows the plan. Any other join takes a vote
//! among its edges. *Resolution* then adds a parallel move to each edge into a join, which also carries out the phis.
//! Each such edge has a block of its own to hold that move.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::File;
use zsim_mir::{Block, Inst, Opcode, Reg};

use super::{Assigner, Resident};
use crate::allocate::add_weight;
use crate::allocate::moves::{Move, Moves, Source};
use crate::allocate::near::{Near, NearSet};
use crate::allocate::plan::LoopRegion;

/// The share of a join's frequency that counts for the planned register, which later code expects.
const PLAN_BIAS: f32 = 0.3;

/// The share of a join's frequency with which a value must arrive in a register to stay in one.
const MAJORITY: f32 = 0.45;

/// The same for a value that is clean on every edge, and that no loop's plan wants: fetching it on the other edges
/// might be for nothing.
const NEAR_UNANIMITY: f32 = 0.9;

/// Where the edges into a join have one value. Weights are shares of the join's frequency.
#[derive(Default)]
struct Votes {
    registers: SmallVec<[(Near, f32); 2]>,
    /// The edges on which a register is at least as good as the home.
    for_any_register: f32,
    /// Whether some edge has it in a register and not in its home.
    is_dirty: bool,
}

/// A phi, as seen from one edge.
#[derive(Clone, Copy)]
struct PhiCopy {
    result: Reg,
    arg: Reg,
}

fn copies_of(residents: &[Resident], value: Reg) -> impl Iterator<Item = &Resident> {
    residents.iter().filter(move |resident| resident.value == value)
}

fn registers_holding(residents: &[Resident], value: Reg) -> NearSet {
    copies_of(residents, value).map(|resident| resident.near).collect()
}

/// Whether a live value is in its home at the edge of a block, as it must be if it is in no register.
fn is_at_home(residents: &[Resident], value: Reg) -> bool {
    copies_of(residents, value).all(|resident| resident.is_spilled)
}

/// Whether a resident is the one in the lowest of the registers that hold its value.
fn is_first_copy(residents: &[Resident], resident: &Resident) -> bool {
    registers_holding(residents, resident.value).first() == Some(resident.near)
}

impl Assigner<'_> {
    /// Decides what the registers hold at the start of the current block.
    pub(super) fn enter_block(&mut self, terminator: &Opcode) {
        let (flow, block) = (self.analyses.flow, self.block);
        let mut residents = match *flow.predecessors(block) {
            [] => Vec::new(),
            [only] => self.at_end[only].iter().copied().filter(|resident| !self.is_dead(resident.value)).collect(),
            _ if flow.starts_cycle(block) => self.planned_residents(),
            _ => self.elected_residents(),
        };

        // The head of a hardware loop can hold no spill, and its count needs a register on the way in.
        let is_loop_head = matches!(terminator, Opcode::LoopHead { .. });
        if is_loop_head && self.spare_words(&residents).is_empty() {
            let last_word = residents.iter().rposition(|resident| self.function.file(resident.value) == File::General);
            residents.remove(last_word.expect("some value fills each register"));
        }

        // Whatever is live and not among the residents is at home.
        for &value in &self.analyses.liveness.live_in[block] {
            self.is_spilled[value] = true;
        }
        for phi in &self.function.blocks[block].phis {
            self.is_spilled[phi.result] = true;
            for resident in copies_of(&residents, phi.result).filter(|_| !is_loop_head) {
                self.spill_log.note_definition(phi.result, resident.near, block, 0);
            }
        }
        for resident in &residents {
            self.hold(resident.near, resident.value);
            self.is_spilled[resident.value] = resident.is_spilled;
        }
        self.at_start[block] = residents;
    }

    /// The general registers that none of the residents takes.
    fn spare_words(&self, residents: &[Resident]) -> NearSet {
        self.analyses.registers.of_file(File::General) - residents.iter().map(|resident| resident.near).collect()
    }

    /// Nothing is known yet of the edge that closes a cycle, so the plan decides.
    fn planned_residents(&self) -> Vec<Resident> {
        let planned_if_live = |value: Reg| if self.is_dead(value) { None } else { self.planned(value) };
        let mut residents = Vec::new();
        for phi in &self.function.blocks[self.block].phis {
            if let Some(near) = planned_if_live(phi.result) {
                residents.push(Resident { value: phi.result, near, is_spilled: false });
            }
        }
        for &value in &self.analyses.liveness.live_in[self.block] {
            if let Some(near) = planned_if_live(value) {
                // The loop does not change the value, so a home that holds it on the way in holds it throughout.
                let mut ways_in = self.analyses.flow.forward_predecessors(self.block);
                let is_spilled = ways_in.all(|from| is_at_home(&self.at_end[from], value));
                residents.push(Resident { value, near, is_spilled });
            }
        }
        residents
    }

    /// A value stays near if it mostly arrives so, in the register where it mostly arrives.
    fn elected_residents(&self) -> Vec<Resident> {
        let mut candidates = self.count_votes();
        candidates.retain(|(value, votes)| votes.for_any_register > self.votes_needed(*value, votes));

        // The heaviest votes are served first.
        let mut ballots = Vec::new();
        for (candidate, (value, votes)) in candidates.iter_mut().enumerate() {
            if let Some(near) = self.planned(*value) {
                add_weight(&mut votes.registers, near, PLAN_BIAS);
            }
            ballots.extend(votes.registers.iter().map(|&(near, weight)| (weight, candidate, near)));
        }
        ballots.sort_by(|first, second| second.0.total_cmp(&first.0));
        let mut taken = NearSet::EMPTY;
        let mut won = vec![None; candidates.len()];
        for (_, candidate, near) in ballots {
            if won[candidate].is_none() && !taken.contains(near) {
                won[candidate] = Some(near);
                taken.insert(near);
            }
        }

        // A dirty value that has lost all its registers to others takes any that is free, rather than be spilled.
        let mut residents = Vec::new();
        for ((value, votes), mut near) in candidates.into_iter().zip(won) {
            if near.is_none() && votes.is_dirty {
                near = self.best_free(value, self.file_of(value) - self.unpaid() - taken);
            }
            if let Some(near) = near {
                taken.insert(near);
                residents.push(Resident { value, near, is_spilled: !votes.is_dirty });
            }
        }
        residents
    }

    fn votes_needed(&self, value: Reg, votes: &Votes) -> f32 {
        let is_clean = self.constant(value).is_some() || !votes.is_dirty;
        let is_planned_in_loop = self.region != LoopRegion::OUTSIDE_LOOPS && self.planned(value).is_some();
        if is_clean && !is_planned_in_loop { NEAR_UNANIMITY } else { MAJORITY }
    }

    /// The votes for each live phi of the current block, and for each value that some edge brings in a register.
    fn count_votes(&self) -> Vec<(Reg, Votes)> {
        let edges = self.analyses.flow.predecessors(self.block);
        let frequency = |from: Block| self.function.blocks[from].frequency + f32::MIN_POSITIVE;
        let total: f32 = edges.iter().map(|&from| frequency(from)).sum();

        let mut tally: FxHashMap<Reg, Votes> = FxHashMap::default();
        for &from in edges {
            let residents = &self.at_end[from];
            for resident in residents {
                let value = resident.value;
                if is_first_copy(residents, resident) && self.analyses.liveness.is_live_in(self.block, value) {
                    self.cast_vote(tally.entry(value).or_default(), value, value, from, frequency(from) / total);
                }
            }
        }
        for phi in self.function.blocks[self.block].phis.iter().filter(|phi| !self.is_dead(phi.result)) {
            for &(from, arg) in &phi.args {
                self.cast_vote(tally.entry(phi.result).or_default(), phi.result, arg, from, frequency(from) / total);
            }
        }
        let mut tally: Vec<_> = tally.into_iter().collect();
        tally.sort_unstable_by_key(|&(value, _)| value);
        tally
    }

    /// Adds one edge's vote for `value`, which it brings as `source`. The two differ for a phi.
    fn cast_vote(&self, votes: &mut Votes, value: Reg, source: Reg, from: Block, share: f32) {
        let is_phi = value != source;
        // A phi's constant can be set in any register.
        let mut favours_register = is_phi && self.constant(source).is_some();
        for resident in copies_of(&self.at_end[from], source) {
            add_weight(&mut votes.registers, resident.near, share);
            votes.is_dirty |= !resident.is_spilled;
            favours_register = true;
        }
        if favours_register {
            votes.for_any_register += share;
        }
        votes.is_dirty |= is_phi;
    }

    /// Adds the moves to every edge into a join.
    pub(super) fn resolve_edges(&mut self) {
        let flow = self.analyses.flow;
        for &join in flow.order().iter().filter(|&&block| flow.predecessors(block).len() > 1) {
            let mut phis_by_edge: FxHashMap<Block, Vec<PhiCopy>> = FxHashMap::default();
            for phi in &self.function.blocks[join].phis {
                for &(from, arg) in &phi.args {
                    phis_by_edge.entry(from).or_default().push(PhiCopy { result: phi.result, arg });
                }
            }
            for &from in flow.predecessors(join) {
                let moves = self.edge_moves(from, join, phis_by_edge.get(&from).map_or(&[], Vec::as_slice));
                self.emit_before_jump(from, join, moves);
            }
        }
    }

    fn emit_before_jump(&mut self, block: Block, join: Block, mut moves: Moves) {
        self.output = std::mem::take(&mut self.function.blocks[block].insts);
        let jump = self.output.pop().expect("a block ends in a terminator");
        let mut beginning = self.output.pop_if(|inst| inst.opcode == Opcode::BeginLoop);
        if let Some(beginning) = &mut beginning {
            self.keep_count(beginning, join, &mut moves);
        }
        self.block = block;
        self.loc = jump.loc;
        self.emit_parallel(moves);
        self.output.extend(beginning.into_iter().chain([jump]));
        self.function.blocks[block].insts = std::mem::take(&mut self.output);
    }

    /// A hardware loop begins after the moves into its head. If they overwrite its count, it takes that from elsewhere.
    fn keep_count(&self, beginning: &mut Inst, head: Block, moves: &mut Moves) {
        let Some(count) = beginning.reads_mut().next() else { return };
        let source = Source::Reg(*count);
        if moves.iter().all(|one| one.to != *count) {
            return;
        }
        let is_near_word = |reg: Reg| {
            !reg.is_virtual()
                && reg.physical().file == File::General
                && self.analyses.registers.near(reg.physical()).is_some()
        };
        if let Some(copy) = moves.iter().find(|one| one.from == source && is_near_word(one.to)) {
            *count = copy.to;
            return;
        }
        let spare = self.spare_words(&self.at_start[head]).preferring(!self.unpaid());
        *count = self.reg(spare.first().expect("a head leaves a register spare"));
        moves.push(Move::new(*count, source));
    }

    /// The parallel move that turns the end of one block into the start of the next.
    fn edge_moves(&self, from: Block, to: Block, phis: &[PhiCopy]) -> Moves {
        let (before, after) = (&self.at_end[from][..], &self.at_start[to][..]);
        let source = |value: Reg| self.source(value, registers_holding(before, value));
        let mut moves = Moves::new();

        // The values that the join expects at home, and that are not there yet.
        for resident in before {
            let value = resident.value;
            let is_dirty = self.constant(value).is_none() && !is_at_home(before, value);
            if is_dirty
                && is_first_copy(before, resident)
                && self.analyses.liveness.is_live_in(to, value)
                && is_at_home(after, value)
            {
                moves.push(Move { to: self.home(value), from: source(value), saves: Some(value) });
            }
        }

        // The phis that start at home. An argument of the same web may be there already.
        for &PhiCopy { result, arg } in phis {
            let is_there =
                self.home(result) == self.home(arg) && self.constant(arg).is_none() && is_at_home(before, arg);
            if registers_holding(after, result).is_empty() && !is_there {
                moves.push(Move::new(self.home(result), source(arg)));
            }
        }

        // The values and phis that start in registers.
        for resident in after {
            let phi = phis.iter().find(|phi| phi.result == resident.value);
            let value = phi.map_or(resident.value, |phi| phi.arg);
            if !registers_holding(before, value).contains(resident.near) {
                moves.push(Move::new(self.reg(resident.near), source(value)));
            }
        }
        moves
    }
}
