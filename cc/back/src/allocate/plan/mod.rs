//! Decides which near register each chunk should have in each loop.
//!
//! Pieces choose in order of cycles saved for each position that they occupy. A piece takes the free
//! register that costs least, counting copies into memory registers, moves to fixed ones, saves around
//! calls, the prologue, and moves at the edges of its loop. If its home is cheaper, it takes none.

mod memory;
mod pieces;

use memory::MemoryDemand;
pub use pieces::Region;
use pieces::{Piece, Pieces, Weigher};
use zsim_mir::{Function, Reg};

use super::Facts;
use super::liveness::Spans;
use super::near::{self, Mask, bit};
use crate::regset::ones;

/// The cycles of one access to a stack slot, with its address.
pub const STACK_ACCESS: f32 = 3.0;

pub struct Plan {
    pieces: Pieces,
    /// The planned registers at each position.
    occupied: Vec<Mask>,
    /// The preserved registers that the plan uses, and so the prologue saves anyway.
    pub paid: Mask,
}

impl Plan {
    pub(super) fn new(facts: Facts, function: &Function) -> Plan {
        if facts.chunks.spans.is_empty() {
            return Plan { pieces: Pieces::none(), occupied: Vec::new(), paid: 0 };
        }
        let weigher = Weigher { facts, function };
        let mut pieces = weigher.pieces();
        let mut order: Vec<_> = pieces.all.iter().enumerate().map(|(index, piece)| (density(piece), index)).collect();
        order.sort_by(|first, second| second.0.total_cmp(&first.0));
        let mut reserved = vec![0; facts.liveness.positions];
        let mut colouring = Colouring::new(&weigher, &pieces, &reserved);
        let crowded_out: Vec<_> = order.iter().filter(|&&(_, index)| !colouring.place(&mut pieces, index)).collect();
        // What lives at home still needs a near register at each visit. In loops, choose again and leave room for those.
        let visitors =
            crowded_out.iter().map(|&&(_, index)| &pieces.all[index]).filter(|it| it.region != Region::OUTSIDE_LOOPS);
        if visitors.fold(false, |any, piece| reserve_visits(&weigher, piece, &mut reserved) | any) {
            colouring = Colouring::new(&weigher, &pieces, &reserved);
            for &(_, index) in &order {
                colouring.place(&mut pieces, index);
            }
            colouring.occupied.iter_mut().zip(reserved).for_each(|(occupied, reserved)| *occupied &= !reserved);
        }
        Plan { pieces, occupied: colouring.occupied, paid: colouring.paid }
    }

    fn piece(&self, chunk: Reg, region: Region) -> Option<&Piece> {
        self.pieces.find(chunk, region).map(|index| &self.pieces.all[index])
    }

    pub fn register(&self, chunk: Reg, region: Region) -> Option<usize> {
        self.piece(chunk, region)?.register.map(usize::from)
    }

    /// How much a chunk is used in a region, for its length.
    pub fn density(&self, chunk: Reg, region: Region) -> f32 {
        self.piece(chunk, region).map_or(0.0, density)
    }

    /// Whether a chunk's home is likely to be a far register.
    pub fn can_stay_far(&self, chunk: Reg) -> bool {
        self.pieces.outlives_far.get(chunk.index()) == Some(&false)
    }

    /// The registers that are planned for something in a range of positions.
    pub fn occupied(&self, start: u32, end: u32) -> Mask {
        self.occupied.iter().take(end as usize).skip(start as usize).fold(0, |all, mask| all | mask)
    }
}

fn density(piece: &Piece) -> f32 {
    // The constant keeps the shortest pieces from outranking hotter ones that are a little longer.
    piece.far_cost / (piece.length() + 16) as f32
}

fn reserve_visits(weigher: &Weigher, piece: &Piece, reserved: &mut [Mask]) -> bool {
    let file = weigher.facts.registers.of_file(weigher.function.file(piece.chunk));
    for &visit in &piece.visits {
        let free = file & !reserved[visit as usize];
        reserved[visit as usize] |= free & free.wrapping_neg();
    }
    !piece.visits.is_empty()
}

struct Colouring<'a> {
    weigher: &'a Weigher<'a>,
    occupied: Vec<Mask>,
    /// The registers that some chunk would like at each position, though it has not got them yet.
    wished: Vec<Mask>,
    /// By chunk.
    wishes: Vec<Option<Wish>>,
    memory: MemoryDemand,
    paid: Mask,
}

#[derive(Clone, Copy)]
struct Wish {
    register: usize,
    /// Whether a piece of the chunk has the register.
    is_granted: bool,
}

/// Whether spans are so long, for their use, that they are best left to the walk. This keeps the time linear.
fn is_sprawling(spans: &Spans, fetches: f32) -> bool {
    spans.iter().map(|span| span.end - span.start).sum::<u32>() as f32 > 4096.0 * fetches.max(1.0)
}

fn union(masks: &[Mask], spans: &Spans, enough: Mask) -> Mask {
    let mut all = 0;
    for part in spans.iter().flat_map(|span| masks[span.positions()].chunks(64)) {
        all = part.iter().fold(all, |all, mask| all | mask);
        if all & enough == enough {
            break;
        }
    }
    all
}

fn mark(masks: &mut [Mask], spans: &Spans, register: usize) {
    spans.iter().for_each(|span| masks[span.positions()].iter_mut().for_each(|mask| *mask |= bit(register)));
}

/// How often a piece's register would be clobbered.
fn clobber_frequency(piece: &Piece, register: usize) -> f32 {
    piece.calls.iter().filter(|(clobbers, _)| clobbers & bit(register) != 0).map(|(_, frequency)| frequency).sum()
}

impl<'a> Colouring<'a> {
    fn new(weigher: &'a Weigher<'a>, pieces: &Pieces, reserved: &[Mask]) -> Colouring<'a> {
        let wishes = vec![None; weigher.function.files.len()];
        let mut colouring = Colouring {
            weigher,
            occupied: reserved.to_vec(),
            wished: vec![0; reserved.len()],
            wishes,
            memory: MemoryDemand::new(weigher, pieces),
            paid: 0,
        };
        for piece in pieces.all.iter().filter(|piece| piece.calls.is_empty()) {
            if let Some(&(register, _)) = piece.demands.iter().max_by(|first, second| first.1.total_cmp(&second.1)) {
                colouring.wishes[piece.chunk.index()] = Some(Wish { register: register.into(), is_granted: false });
                mark(&mut colouring.wished, &piece.spans, register.into());
            }
        }
        colouring
    }

    /// Gives a piece its register, or none. Returns false if it wanted one and all were taken.
    fn place(&mut self, pieces: &mut Pieces, index: usize) -> bool {
        let Weigher { function, facts: Facts { context, registers, chunks, constants, .. } } = *self.weigher;
        pieces.all[index].register = None;
        let (piece, chunk) = (&pieces.all[index], pieces.all[index].chunk);
        self.memory.serve(piece);
        let wish = self.wishes[chunk.index()];
        let granted = wish.filter(|wish| wish.is_granted).map(|wish| wish.register);
        let mut candidates = registers.of_file(function.file(chunk));
        if piece.far_cost == 0.0 {
            // It only passes through, so it keeps a register that it has elsewhere or rests at home.
            candidates &= granted.map_or(0, bit);
        }
        if candidates == 0 || is_sprawling(&piece.spans, piece.fetches) {
            return true;
        }
        candidates &= !union(&self.occupied, &piece.spans, candidates);
        if candidates == 0 {
            return false;
        }
        let siblings = &pieces.all[pieces.of_chunk(chunk)];
        let spans = &chunks.spans[chunk.index()];
        let is_first = granted.is_none() && siblings.len() > 1 && !is_sprawling(spans, piece.fetches);
        let own_wish = wish.map_or(0, |wish| bit(wish.register));
        let wanted_by_others = union(&self.wished, &piece.spans, candidates) & !own_wish;
        let taken_elsewhere = if is_first { union(&self.occupied, spans, candidates) } else { 0 };
        let is_constant = constants[chunk.index()].is_some();
        let fetch = if is_constant { 1.0 } else { STACK_ACCESS };
        let home_cost = |piece: &Piece| {
            let is_far = !is_constant && !pieces.outlives_far[chunk.index()] && !registers.far.is_empty();
            let transitions = if piece.region == Region::OUTSIDE_LOOPS { 0.0 } else { 2.0 * piece.entries };
            transitions + if is_far { piece.far_cost } else { fetch * piece.fetches }
        };
        let cost_in = |piece: &Piece, register: usize| {
            let copies = if registers.memory & bit(register) == 0 { piece.memory_uses } else { 0.0 };
            let moves: f32 = piece.demands.iter().filter(|it| usize::from(it.0) != register).map(|it| it.1).sum();
            copies + moves + clobber_frequency(piece, register) * if is_constant { 1.0 } else { 2.0 * STACK_ACCESS }
        };
        let others = || siblings.iter().filter(move |other| is_first && other.region != piece.region);
        let edge_moves = 2.0 * piece.entries;
        let crowding = if candidates & registers.memory != 0 { self.memory.price(piece, &self.occupied) } else { 0.0 };
        let price = |register: usize| {
            let is_unpaid = registers.preserved & !self.paid & bit(register) != 0;
            let prologue = if is_unpaid { context.preserving_cost(near::register(register)) } else { 0.0 };
            let elsewhere: f32 = others().map(|other| cost_in(other, register)).sum();
            let must_move = granted.is_some_and(|own| own != register) || taken_elsewhere & bit(register) != 0;
            let discourtesy =
                if wanted_by_others & bit(register) != 0 { piece.entries.min(piece.far_cost / 2.0) } else { 0.0 };
            let discourtesy = discourtesy + if registers.memory & bit(register) != 0 { crowding } else { 0.0 };
            let firm = cost_in(piece, register) + prologue;
            (
                firm + (elsewhere + if must_move { edge_moves } else { 0.0 }).min(edge_moves) + discourtesy,
                firm,
                register,
            )
        };
        // At home, it would make the copies and moves all the same.
        let unavoidable = piece.demands.iter().map(|it| it.1).sum::<f32>();
        let budget = unavoidable + home_cost(piece) + others().map(home_cost).sum::<f32>().min(edge_moves + 4.0);
        let best =
            ones(candidates).map(price).filter(|&(_, firm, _)| firm <= budget).min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((.., register)) = best else { return true };
        mark(&mut self.occupied, &piece.spans, register);
        if is_first {
            mark(&mut self.wished, spans, register);
        }
        self.wishes[chunk.index()] = Some(Wish { register: granted.unwrap_or(register), is_granted: true });
        self.paid |= bit(register) & registers.preserved;
        pieces.all[index].register = Some(register as u8);
        true
    }
}
