//! Settles what the registers hold at the start of each block, and makes every edge deliver that.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_mir::{Block, Reg};

use super::{Resident, Walk};
use crate::allocate::moves::{Move, Moves};
use crate::allocate::near::{self, Mask, bit};
use crate::allocate::plan::Region;
use crate::regset::ones;

/// The share of a join's frequency that counts for the planned register, which later code expects.
const PLAN_BIAS: f32 = 0.3;

/// Where the edges into a join have a value. Weights are shares of the join's frequency.
#[derive(Default)]
struct Votes {
    registers: SmallVec<[(usize, f32); 2]>,
    /// The edges on which a register is at least as good as the home.
    resident: f32,
    is_dirty: bool,
}

impl Votes {
    fn add(&mut self, near: usize, weight: f32) {
        match self.registers.iter_mut().find(|(other, _)| *other == near) {
            Some((_, sum)) => *sum += weight,
            None => self.registers.push((near, weight)),
        }
    }
}

fn find(residents: &[Resident], value: Reg) -> impl Iterator<Item = &Resident> {
    residents.iter().filter(move |resident| resident.value == value)
}

impl Walk<'_> {
    pub(super) fn enter(&mut self) {
        let (flow, block) = (self.facts.flow, self.block);
        self.position = self.facts.liveness.start(block);
        let residents = match flow.predecessors(block) {
            [] => Vec::new(),
            &[only] => self.at_end[only].iter().copied().filter(|it| !self.uses.of(it.value).is_dead()).collect(),
            _ if flow.starts_cycle(block) => self.planned_residents(),
            _ => self.voted_residents(),
        };
        for &value in &self.facts.liveness.live_in[block] {
            self.is_saved[value.index()] = true;
        }
        for phi in &self.function.blocks[block].phis {
            self.is_saved[phi.result.index()] = true;
            find(&residents, phi.result).for_each(|it| self.saves.note_definition(it.value, block, 0, it.near));
        }
        for resident in &residents {
            self.hold(resident.near, resident.value);
            self.is_saved[resident.value.index()] = resident.is_saved;
        }
        self.at_start[block] = residents;
    }

    /// Nothing is known of the edge that closes a cycle, so the plan decides.
    fn planned_residents(&self) -> Vec<Resident> {
        let edges = self.facts.flow.forward_predecessors(self.block);
        let is_saved = |value| edges.clone().all(|from| find(&self.at_end[from], value).all(|it| it.is_saved));
        let phis = self.function.blocks[self.block].phis.iter().map(|phi| (phi.result, true));
        let values = phis.chain(self.facts.liveness.live_in[self.block].iter().map(|&value| (value, false)));
        let resident = |(value, is_phi): (Reg, bool)| {
            self.planned(value).map(|near| Resident { value, near, is_saved: !is_phi && is_saved(value) })
        };
        values.filter(|&(value, _)| !self.uses.of(value).is_dead()).filter_map(resident).collect()
    }

    fn count_votes(&self) -> Vec<(Reg, Votes)> {
        let (function, block) = (&*self.function, self.block);
        let edges = self.facts.flow.predecessors(block);
        let weight = |from: Block| function.blocks[from].frequency + f32::MIN_POSITIVE;
        let total: f32 = edges.iter().map(|&from| weight(from)).sum();
        let mut tally: FxHashMap<Reg, Votes> = FxHashMap::default();
        let mut vote = |value: Reg, from: Block, source: Reg| {
            let votes = tally.entry(value).or_default();
            let mut is_resident = value != source && self.constant(source).is_some();
            for resident in find(&self.at_end[from], source) {
                votes.add(resident.near, weight(from) / total);
                votes.is_dirty |= !resident.is_saved;
                is_resident = true;
            }
            votes.resident += if is_resident { weight(from) / total } else { 0.0 };
            votes.is_dirty |= value != source;
        };
        for &from in edges {
            let residents = &self.at_end[from];
            for (index, resident) in residents.iter().enumerate() {
                let is_first = find(&residents[..index], resident.value).next().is_none();
                if is_first && self.facts.liveness.is_live_in(block, resident.value) {
                    vote(resident.value, from, resident.value);
                }
            }
        }
        for phi in function.blocks[block].phis.iter().filter(|phi| !self.uses.of(phi.result).is_dead()) {
            phi.args.iter().for_each(|&(from, arg)| vote(phi.result, from, arg));
        }
        let mut tally: Vec<_> = tally.into_iter().collect();
        tally.sort_unstable_by_key(|&(value, _)| value);
        tally
    }

    /// A value stays near if it mostly arrives so, in the register where it mostly arrives.
    fn voted_residents(&self) -> Vec<Resident> {
        let mut tally = self.count_votes();
        tally.retain(|(value, votes)| {
            let is_casual = self.region == Region::OUTSIDE_LOOPS || self.planned(*value).is_none();
            let is_optional = self.constant(*value).is_some() || !votes.is_dirty;
            votes.resident > if is_optional && is_casual { 0.9 } else { 0.45 }
        });
        let mut choices = Vec::new();
        for (index, (value, votes)) in tally.iter_mut().enumerate() {
            self.planned(*value).into_iter().for_each(|near| votes.add(near, PLAN_BIAS));
            choices.extend(votes.registers.iter().map(|&(near, weight)| (weight, index, near)));
        }
        choices.sort_by(|first, second| second.0.total_cmp(&first.0));
        let mut taken: Mask = 0;
        let mut chosen = vec![None; tally.len()];
        for (_, index, near) in choices {
            if chosen[index].is_none() && taken & bit(near) == 0 {
                chosen[index] = Some(near);
                taken |= bit(near);
            }
        }
        let mut residents = Vec::new();
        for ((value, votes), near) in tally.into_iter().zip(chosen) {
            let free = self.file_mask(value) & self.paid_or_scratch() & !taken;
            if let Some(near) = near.or_else(|| self.best_free(value, free).filter(|_| votes.is_dirty)) {
                taken |= bit(near);
                residents.push(Resident { value, near, is_saved: !votes.is_dirty });
            }
        }
        residents
    }

    pub(super) fn connect_edges(&mut self) {
        let flow = self.facts.flow;
        for &to in flow.order().iter().filter(|&&block| flow.predecessors(block).len() > 1) {
            let mut arguments: FxHashMap<Block, Vec<(Reg, Reg)>> = FxHashMap::default();
            for phi in &self.function.blocks[to].phis {
                phi.args.iter().for_each(|&(from, arg)| arguments.entry(from).or_default().push((phi.result, arg)));
            }
            for &from in flow.predecessors(to) {
                let moves = self.edge_moves(from, to, arguments.get(&from).map_or(&[], Vec::as_slice));
                self.output = std::mem::take(&mut self.function.blocks[from].insts);
                let jump = self.output.pop().expect("a block ends in a terminator");
                (self.block, self.loc) = (from, jump.loc);
                self.emit_at_once(moves);
                self.output.push(jump);
                self.function.blocks[from].insts = std::mem::take(&mut self.output);
            }
        }
    }

    /// `phis` has each phi's result and its argument on this edge.
    fn edge_moves(&self, from: Block, to: Block, phis: &[(Reg, Reg)]) -> Moves {
        let (before, after) = (&self.at_end[from], &self.at_start[to]);
        let held = |value: Reg| find(before, value).fold(0, |mask, it| mask | bit(it.near));
        let source = |value: Reg| self.source(value, ones(held(value)).next());
        let is_at_home = |value: Reg| self.constant(value).is_none() && find(before, value).all(|it| it.is_saved);
        let mut moves = Moves::new();
        for &Resident { value, near, .. } in before {
            let is_first = held(value).trailing_zeros() as usize == near;
            let is_expected = self.facts.liveness.is_live_in(to, value) && find(after, value).all(|it| it.is_saved);
            if is_first && is_expected && self.constant(value).is_none() && !is_at_home(value) {
                moves.push(Move { to: self.home(value), from: source(value), saves: Some(value) });
            }
        }
        for &(result, arg) in phis.iter().filter(|&&(result, _)| find(after, result).next().is_none()) {
            if self.home(result) != self.home(arg) || !is_at_home(arg) {
                moves.push(Move { to: self.home(result), from: source(arg), saves: None });
            }
        }
        for resident in after {
            let value =
                phis.iter().find(|&&(result, _)| result == resident.value).map_or(resident.value, |&(_, arg)| arg);
            if held(value) & bit(resident.near) == 0 {
                moves.push(Move { to: near::register(resident.near).into(), from: source(value), saves: None });
            }
        }
        moves
    }
}
