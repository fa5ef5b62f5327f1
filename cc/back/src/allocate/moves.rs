//! Sequences a *parallel move*: a set of moves that are meant to happen at once.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_mir::{Function, Imm, Reg};

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// A physical register or a home.
    Reg(Reg),
    Constant(Imm),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Reg,
    pub from: Source,
    /// The value, if this spills it: puts it into its own home.
    pub saves: Option<Reg>,
}

impl Move {
    pub fn new(to: impl Into<Reg>, from: Source) -> Move {
        Move { to: to.into(), from, saves: None }
    }
}

pub type Moves = SmallVec<[Move; 8]>;

/// Orders moves so that none overwrites what a later one reads. No two may have the same destination.
///
/// A move is *ready* once nothing is left to read its destination. When none is, the rest form cycles. A cycle is
/// broken by parking one of its values in a new home.
pub fn in_sequence(function: &mut Function, mut moves: Moves) -> Moves {
    moves.retain(|one| one.from != Source::Reg(one.to));
    if moves.len() < 2 {
        return moves;
    }
    let mut readers_left: FxHashMap<Reg, u32> = FxHashMap::default();
    for one in &moves {
        if let Source::Reg(from) = one.from {
            *readers_left.entry(from).or_default() += 1;
        }
    }
    let (mut ready, blocked): (Moves, Moves) = moves.into_iter().partition(|one| !readers_left.contains_key(&one.to));
    ready.reverse();
    let mut waiting: FxHashMap<Reg, Move> = blocked.iter().map(|&one| (one.to, one)).collect();
    let mut maybe_in_cycles = blocked.iter();

    let mut sequence = Moves::new();
    // A register whose value has been parked, and where.
    let mut parked: Option<(Reg, Reg)> = None;
    loop {
        while let Some(mut next) = ready.pop() {
            if let Source::Reg(from) = next.from {
                if let Some((original, parking)) = parked
                    && original == from
                {
                    next.from = Source::Reg(parking);
                }
                let readers = readers_left.get_mut(&from).expect("every source was counted");
                *readers -= 1;
                if *readers == 0 {
                    ready.extend(waiting.remove(&from));
                }
            }
            sequence.push(next);
        }

        let Some(in_cycle) = maybe_in_cycles.find_map(|one| waiting.remove(&one.to)) else { return sequence };
        let parking = function.add_reg(function.file(in_cycle.to));
        sequence.push(Move::new(parking, Source::Reg(in_cycle.to)));
        parked = Some((in_cycle.to, parking));
        ready.push(in_cycle);
    }
}
