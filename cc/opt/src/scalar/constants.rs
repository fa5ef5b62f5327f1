//! Conditional constant propagation, bit by bit (after Wegman and Zadeck).
//!
//! It assumes that an edge is never taken and a bit never varies until it sees otherwise, so it finds what
//! holds around loops: constants, dead branches, needless masks, and the alignment of addresses.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::{Cfg, KnownBits};
use zsim_ir::{Block, Function, Kind, Leaf, Op, Replacements, Value, Wrap};
use zsim_isa::{Shape, eval, mask};

use super::interval::Interval;
use crate::context::Context;
use crate::support::blocks::tidy_cfg;

/// From this sweep on, a loop's phi that is still changing keeps only its low bits.
const WIDENING_SWEEP: usize = 2;
const MOST_SWEEPS: usize = 12;

#[derive(Clone, Copy, Default, PartialEq)]
enum Leaves {
    #[default]
    Never,
    To(Block),
    AnyWay,
}

struct Solver<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    cfg: &'a Cfg,
    bits: SecondaryMap<Value, Option<KnownBits>>,
    leaves: SecondaryMap<Block, Leaves>,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let mut solver = Solver { function, context, cfg: &cfg, bits: SecondaryMap::new(), leaves: SecondaryMap::new() };
    solver.bits.resize(function.values.len());
    for (value, inst) in &function.values {
        if let Kind::Leaf(leaf) = inst.kind {
            solver.bits[value] = Some(solver.of_leaf(value, leaf));
        }
    }
    if !(0..MOST_SWEEPS).any(|sweep| solver.sweep(sweep)) {
        return false;
    }
    let bits = solver.bits;
    let mut replacements = Replacements::default();
    for &block in cfg.reverse_postorder() {
        for position in 0..function.blocks[block].body.len() {
            let value = function.blocks[block].body[position];
            if let Some(simpler) = improve(function, context, &bits, value) {
                replacements.insert(value, simpler);
            }
        }
    }
    let changed = !replacements.is_empty();
    replacements.apply(function);
    changed
}

fn improve(
    function: &mut Function,
    context: &Context,
    bits: &SecondaryMap<Value, Option<KnownBits>>,
    value: Value,
) -> Option<Value> {
    let align_of =
        |address: Value| Some(1u16 << bits[address]?.trailing_zeros().min(context.model.max_align().ilog2()));
    match &mut function.values[value].kind {
        Kind::Load { address, access }
        | Kind::Store { address, access, .. }
        | Kind::Fill { to: address, access, .. } => {
            access.align = access.align.max(align_of(*address)?);
            return None;
        }
        Kind::Copy { to, from, access, .. } => {
            access.align = access.align.max(align_of(*to)?.min(align_of(*from)?));
            return None;
        }
        _ => {}
    }
    if let Some(constant) = bits[value]?.as_constant() {
        return Some(function.constant(function.ty(value), constant));
    }
    match *function.kind(value) {
        Kind::Op(Op::And, [left, right, _], _) if bits[left]?.possible() & !bits[right]?.ones == 0 => Some(left),
        _ => None,
    }
}

impl Solver<'_> {
    fn unknown(&self, value: Value) -> KnownBits {
        KnownBits::unknown(self.context.model.bits(self.function.ty(value)))
    }

    fn of_leaf(&self, value: Value, leaf: Leaf) -> KnownBits {
        let unknown = self.unknown(value);
        let aligned = |align: u32, offset: i32| {
            let low = u128::from(align.clamp(1, self.context.model.max_align())) - 1;
            KnownBits { zeros: !(offset as u128) & low, ones: offset as u128 & low, ..unknown }
        };
        match leaf {
            Leaf::Constant(bits) if self.function.ty(value).lanes == 1 => {
                KnownBits::constant(bits.get(), unknown.width)
            }
            Leaf::Slot(slot) => aligned(self.function.slots[slot].align, 0),
            Leaf::Symbol(symbol, offset) => {
                self.context.final_data(symbol).map_or(unknown, |data| aligned(data.align, offset))
            }
            _ => unknown,
        }
    }

    fn is_taken(&self, from: Block, to: Block) -> bool {
        self.leaves[from] == Leaves::AnyWay || self.leaves[from] == Leaves::To(to)
    }

    /// Whether nothing changed that an earlier block depends on.
    fn sweep(&mut self, sweep: usize) -> bool {
        let (mut changed, mut has_cycle) = (false, false);
        for &block in self.cfg.reverse_postorder() {
            let predecessors = self.cfg.predecessors(block);
            let is_header =
                predecessors.last().is_some_and(|&from| self.cfg.position(from) >= self.cfg.position(block));
            has_cycle |= is_header;
            if block != Function::ENTRY && !predecessors.iter().any(|&from| self.is_taken(from, block)) {
                continue;
            }
            for &value in &self.function.blocks[block].body {
                if self.function.ty(value).is_void() {
                    continue;
                }
                let old = self.bits[value];
                let mut new = self.evaluate(block, value).unwrap_or_else(|| self.unknown(value));
                if let Some(old) = old {
                    new = new.either(old);
                    if new != old
                        && is_header
                        && sweep >= WIDENING_SWEEP
                        && matches!(self.function.kind(value), Kind::Phi(_))
                    {
                        let low = mask((new.zeros | new.ones).trailing_ones());
                        new = KnownBits { zeros: new.zeros & low, ones: new.ones & low, ..new };
                    }
                }
                changed |= old != Some(new);
                self.bits[value] = Some(new);
            }
            let leaves = self.outcome(block);
            changed |= std::mem::replace(&mut self.leaves[block], leaves) != leaves;
        }
        !changed || !has_cycle
    }

    fn outcome(&self, block: Block) -> Leaves {
        let constant = |value: Value| self.bits[value].and_then(KnownBits::as_constant);
        self.function.blocks[block].terminator.decide(constant).map_or(Leaves::AnyWay, Leaves::To)
    }

    fn evaluate(&self, block: Block, value: Value) -> Option<KnownBits> {
        let (ty, width) = (self.function.ty(value), self.unknown(value).width);
        match *self.function.kind(value) {
            _ if ty.is_vector() => None,
            Kind::Phi(ref entries) => {
                let taken = entries.iter().filter(|entry| self.is_taken(entry.0, block));
                taken.filter_map(|entry| self.bits[entry.1]).reduce(KnownBits::either)
            }
            Kind::PtrAdd(pointer, offset) => {
                let operands = [self.bits[pointer]?, self.bits[offset]?];
                Some(KnownBits::of_operation(Op::Add, Wrap::Wraps, width, |position| operands[position]))
            }
            Kind::Op(op, args, wrap) if !self.function.ty(args[0]).is_vector() => {
                let mut operands = [KnownBits::constant(0, 1); 3];
                for (operand, &argument) in operands.iter_mut().zip(&args[..op.arity()]) {
                    *operand = self.bits[argument]?;
                }
                if let [Some(a), Some(b), Some(c)] = operands.map(KnownBits::as_constant) {
                    let [ty, from] = [ty, self.function.ty(args[0])].map(|ty| self.context.model.erase_pointers(ty));
                    return eval::scalar(op, ty, from, [a, b, c]).map(|bits| KnownBits::constant(bits, width));
                }
                match (op, operands[0].as_constant()) {
                    (Op::Select, Some(truth)) => Some(operands[if truth != 0 { 1 } else { 2 }]),
                    _ if op.shape() == Shape::IntCompare => {
                        compare(op, operands[0], operands[1]).map(|truth| KnownBits::constant(truth.into(), 1))
                    }
                    _ => Some(KnownBits::of_operation(op, wrap, width, |position| operands[position])),
                }
            }
            _ => None,
        }
    }
}

/// The result of a comparison, if these bits decide it.
pub fn compare(op: Op, left: KnownBits, right: KnownBits) -> Option<bool> {
    if matches!(op, Op::Eq | Op::Ne) && (left.zeros & right.ones) | (left.ones & right.zeros) != 0 {
        return Some(op == Op::Ne);
    }
    (left.width <= Interval::MOST_BITS).then(|| Interval::of_bits(left).compare(op, Interval::of_bits(right)))?
}
