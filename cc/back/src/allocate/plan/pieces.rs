//! Cuts chunks at the edges of loops, and weighs what each piece gains from a near register.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use zsim_isa::{File, Reach};
use zsim_mir::{Block, Constraint, Function, Inst, Opcode, Reg, RegOperand};

use crate::allocate::Facts;
use crate::allocate::liveness::{Span, Spans};
use crate::allocate::near::Mask;
use crate::flow::Flow;

/// A loop without the loops inside it, or the rest of the function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region(u32);

impl Region {
    pub const OUTSIDE_LOOPS: Region = Region(0);

    pub fn of(flow: &Flow, block: Block) -> Region {
        flow.loops.innermost(block).map_or(Region::OUTSIDE_LOOPS, |id| Region(id.index() as u32 + 1))
    }
}

/// The part of a chunk in one region. Weights are sums of block frequencies.
pub struct Piece {
    pub chunk: Reg,
    pub region: Region,
    pub spans: Spans,
    /// How often its region is entered.
    pub entries: f32,
    /// The cycles that it costs to keep it in its home instead, if that is a far register.
    pub far_cost: f32,
    /// How often it is touched first in a block or after a call.
    pub fetches: f32,
    /// How often it is loaded or stored.
    pub memory_uses: f32,
    /// The registers that operands insist on.
    pub demands: SmallVec<[(u8, f32); 2]>,
    /// What the calls that it outlives clobber.
    pub calls: SmallVec<[(Mask, f32); 1]>,
    /// The positions at which it must be near, home or not.
    pub visits: SmallVec<[u32; 4]>,
    pub register: Option<u8>,
    last_fetch: u32,
}

impl Piece {
    pub fn length(&self) -> u32 {
        self.spans.iter().map(|span| span.end - span.start).sum()
    }
}

pub struct Pieces {
    /// Sorted by chunk, then region.
    pub all: Vec<Piece>,
    /// Where each chunk's pieces start, and one entry more.
    starts: Vec<u32>,
    /// Whether a chunk outlives a call that leaves no far register alone.
    pub outlives_far: Vec<bool>,
}

/// A span that outlives this many calls has been priced out of their registers already.
const MAX_CALLS: usize = 256;

struct Call {
    position: u32,
    frequency: f32,
    clobbers: Mask,
    clobbers_far: bool,
}

pub(super) struct Weigher<'a> {
    pub facts: Facts<'a>,
    pub function: &'a Function,
}

impl Pieces {
    pub fn none() -> Pieces {
        Pieces { all: Vec::new(), starts: Vec::new(), outlives_far: Vec::new() }
    }

    pub fn of_chunk(&self, chunk: Reg) -> std::ops::Range<usize> {
        match self.starts.get(chunk.index()..chunk.index() + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    pub fn find(&self, chunk: Reg, region: Region) -> Option<usize> {
        let range = self.of_chunk(chunk);
        self.all[range.clone()]
            .binary_search_by_key(&region, |piece| piece.region)
            .ok()
            .map(|index| range.start + index)
    }
}

impl Weigher<'_> {
    pub fn pieces(&self) -> Pieces {
        let mut pieces = self.cut();
        let calls = self.weigh_operands(&mut pieces);
        for piece in &mut pieces.all {
            for span in &piece.spans {
                let first = calls.partition_point(|call| call.position < span.start);
                for call in calls[first..].iter().take(MAX_CALLS).take_while(|call| call.position + 1 < span.end) {
                    pieces.outlives_far[piece.chunk.index()] |= call.clobbers_far;
                    match piece.calls.iter_mut().find(|(clobbers, _)| *clobbers == call.clobbers) {
                        Some((_, frequency)) => *frequency += call.frequency,
                        None => piece.calls.push((call.clobbers, call.frequency)),
                    }
                }
            }
        }
        pieces
    }

    fn cut(&self) -> Pieces {
        let flow = self.facts.flow;
        let mut entries = vec![1.0; flow.loops.inner_first().len() + 1];
        flow.loops.inner_first().for_each(|id| entries[id.index() + 1] = flow.entry_frequency(self.function, id));
        let mut stretches: Vec<_> =
            flow.order().iter().map(|&block| (self.facts.liveness.start(block), Region::of(flow, block))).collect();
        stretches.dedup_by_key(|&mut (_, region)| region);
        let outlives_far = vec![false; self.function.files.len()];
        let mut pieces = Pieces { all: Vec::new(), starts: vec![0], outlives_far };
        let mut parts = Vec::new();
        for (index, spans) in self.facts.chunks.spans.iter().enumerate() {
            parts.clear();
            for span in spans {
                let first = stretches.partition_point(|&(start, _)| start <= span.start) - 1;
                for (at, &(start, region)) in (first..).zip(&stretches[first..]).take_while(|(_, it)| it.0 < span.end) {
                    let end = stretches.get(at + 1).map_or(span.end, |next| next.0.min(span.end));
                    parts.push((region, Span { start: start.max(span.start), end }));
                }
            }
            parts.sort_unstable();
            pieces.all.extend(parts.chunk_by(|first, second| first.0 == second.0).map(|group| Piece {
                chunk: Reg::from_index(index),
                region: group[0].0,
                spans: group.iter().map(|&(_, span)| span).collect(),
                entries: entries[group[0].0.0 as usize],
                far_cost: 0.0,
                fetches: 0.0,
                memory_uses: 0.0,
                demands: SmallVec::new(),
                calls: SmallVec::new(),
                visits: SmallVec::new(),
                register: None,
                last_fetch: 0,
            }));
            pieces.starts.push(pieces.all.len() as u32);
        }
        pieces
    }

    fn weigh_operands(&self, pieces: &mut Pieces) -> Vec<Call> {
        let mut calls = Vec::new();
        let far_scratch = self.facts.registers.far & self.facts.context.convention.scratch;
        let (mut stretch, mut pairs) = (0, PairChoice::default());
        for &block in self.facts.flow.order() {
            let (data, region) = (&self.function.blocks[block], Region::of(self.facts.flow, block));
            let frequency = data.frequency;
            stretch += 1;
            for (index, inst) in data.insts.iter().enumerate() {
                let position = self.facts.liveness.position(block, index);
                let mut clobbers = self.facts.context.clobbers(inst);
                for operand in inst.operands.iter().filter_map(|operand| operand.as_reg()) {
                    if operand.write.is_some()
                        && let Some(clobbers) = clobbers.take()
                    {
                        stretch += 1;
                        calls.push((position, frequency, clobbers));
                    }
                    let demand = pairs.demand(self, operand);
                    for (reg, at) in [(operand.read, position), (operand.write, position + 1)] {
                        let Some(reg) = reg.filter(|reg| reg.is_virtual()) else { continue };
                        if let Some(piece) = pieces.find(self.facts.chunks.leader(reg), region) {
                            let touch = Touch { reg, at, frequency, stretch, demand };
                            self.weigh(&mut pieces.all[piece], inst, operand, touch);
                        }
                    }
                }
                if let Some(clobbers) = clobbers {
                    stretch += 1;
                    calls.push((position, frequency, clobbers));
                }
            }
            for phi in &data.phis {
                for &(from, arg) in phi
                    .args
                    .iter()
                    .filter(|&&(_, arg)| self.facts.chunks.leader(arg) != self.facts.chunks.leader(phi.result))
                {
                    let frequency = self.function.blocks[from].frequency;
                    for reg in [arg, phi.result].into_iter().filter(|reg| self.facts.constants[reg.index()].is_none()) {
                        if let Some(piece) =
                            pieces.find(self.facts.chunks.leader(reg), Region::of(self.facts.flow, from))
                        {
                            pieces.all[piece].far_cost += frequency;
                            pieces.all[piece].fetches += frequency;
                        }
                    }
                }
            }
        }
        let call = |(position, frequency, clobbers)| Call {
            position,
            frequency,
            clobbers: self.facts.registers.within(&clobbers),
            clobbers_far: (far_scratch - clobbers).is_empty(),
        };
        calls.into_iter().map(call).collect()
    }

    fn weigh(&self, piece: &mut Piece, inst: &Inst, operand: &RegOperand, touch: Touch) {
        let is_moved = inst.opcode == Opcode::Copy || matches!(operand.constraint, Constraint::Fixed(_));
        let is_constant = self.facts.constants[touch.reg.index()].is_some();
        if is_constant && (is_moved || operand.write.is_some()) {
            return;
        }
        let file = self.function.file(touch.reg);
        let reaches_far =
            file == File::General && operand.write.is_none() && operand.constraint == Constraint::Reach(Reach::Any);
        let far_penalty = self.facts.context.machine.banks.far_penalty as f32;
        let is_tie = operand.read.is_some() && operand.write.is_some();
        piece.far_cost +=
            touch.frequency * if is_moved || reaches_far { far_penalty.max(0.2) } else { 1.0 + far_penalty };
        if std::mem::replace(&mut piece.last_fetch, touch.stretch) != touch.stretch
            || is_tie && operand.write == Some(touch.reg)
        {
            piece.fetches += touch.frequency;
        }
        if operand.constraint == Constraint::Reach(Reach::Memory) {
            piece.memory_uses += touch.frequency;
        }
        if !is_moved && !reaches_far {
            piece.visits.push(touch.at);
        }
        if let Some(demand) = touch.demand {
            match piece.demands.iter_mut().find(|(register, _)| *register == demand) {
                Some((_, weight)) => *weight += touch.frequency,
                None => piece.demands.push((demand, touch.frequency)),
            }
        }
    }
}

/// One read or write of a register.
#[derive(Clone, Copy)]
struct Touch {
    reg: Reg,
    at: u32,
    frequency: f32,
    /// Counts blocks and calls.
    stretch: u32,
    demand: Option<u8>,
}

/// Suggests a pair of registers for each chunk that is a pair's low half, from the top of the file down.
#[derive(Default)]
struct PairChoice {
    chosen: rustc_hash::FxHashMap<Reg, u8>,
    low: Option<u8>,
}

impl PairChoice {
    fn demand(&mut self, weigher: &Weigher, operand: &RegOperand) -> Option<u8> {
        match operand.constraint {
            Constraint::Fixed(register) => weigher.facts.registers.number(register).map(|near| near as u8),
            Constraint::PairLow => {
                let reg = operand.write.or(operand.read)?;
                let pairs = crate::allocate::near::pairs(weigher.facts.registers.of_file(weigher.function.file(reg)));
                let from_top = self.chosen.len() % pairs.clone().count().max(1);
                let next = pairs.clone().nth(pairs.count().checked_sub(1 + from_top)?)? as u8;
                self.low = Some(*self.chosen.entry(weigher.facts.chunks.leader(reg)).or_insert(next));
                self.low
            }
            Constraint::PairHigh => self.low.take().map(|low| low + 1),
            _ => None,
        }
    }
}
