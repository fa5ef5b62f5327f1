//! Orders a set of moves that are meant to happen at once.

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
    /// The value, if this puts it into its own home.
    pub saves: Option<Reg>,
}

pub type Moves = SmallVec<[Move; 8]>;

/// No two moves may have the same destination. A cycle is broken through a new home.
pub fn in_sequence(function: &mut Function, mut moves: Moves) -> Moves {
    moves.retain(|it| it.from != Source::Reg(it.to));
    if moves.len() < 2 {
        return moves;
    }
    let mut readers: FxHashMap<Reg, u32> = FxHashMap::default();
    for it in &moves {
        if let Source::Reg(from) = it.from {
            *readers.entry(from).or_default() += 1;
        }
    }
    let (mut ready, blocked): (Moves, Moves) = moves.into_iter().partition(|it| !readers.contains_key(&it.to));
    ready.reverse();
    let mut waiting: FxHashMap<Reg, Move> = blocked.iter().map(|&it| (it.to, it)).collect();
    let mut cycles = blocked.iter();
    let (mut sequence, mut parked) = (Moves::new(), None);
    loop {
        while let Some(mut next) = ready.pop() {
            if let Source::Reg(from) = next.from {
                match parked {
                    Some((original, spare)) if original == from => next.from = Source::Reg(spare),
                    _ => {}
                }
                let count = readers.entry(from).or_insert(1);
                *count -= 1;
                if *count == 0 {
                    ready.extend(waiting.remove(&from));
                }
            }
            sequence.push(next);
        }
        let Some(first) = cycles.find_map(|it| waiting.remove(&it.to)) else { return sequence };
        let spare = function.add_reg(function.file(first.to));
        sequence.push(Move { to: spare, from: Source::Reg(first.to), saves: None });
        parked = Some((first.to, spare));
        ready.push(first);
    }
}
