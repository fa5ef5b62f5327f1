//! A survey of each value's uses. It tells each load and phi which extension to have, so that most are free.

use zsim_ir::analysis::Cfg;
use zsim_ir::{Kind, Op, Terminator, Value};
use zsim_isa::{mask, signed};

use super::Legaliser;

#[derive(Clone, Copy, Default)]
struct Demand {
    /// The uses that want the sign, less those that want zeros.
    votes: i16,
    /// Whether any use wants an extension.
    wanted: bool,
    /// How many uses want the value itself, as opposed to an address near it.
    uses: u8,
    /// For a pointer: the constant that its first use adds.
    first_offset: i32,
}

/// What the uses of each old value ask of it.
#[derive(Default)]
pub(super) struct Demands(Vec<Demand>);

impl Demands {
    /// Whether to extend with the sign, if any use wants an extension.
    pub fn signed(&self, value: Value) -> Option<bool> {
        let demand = self.0[value.as_u32() as usize];
        demand.wanted.then_some(demand.votes > 0)
    }

    fn is_used(&self, value: Value) -> bool {
        let demand = self.0[value.as_u32() as usize];
        demand.uses > 0 || demand.wanted
    }

    pub fn is_shared(&self, truth: Value) -> bool {
        self.0[truth.as_u32() as usize].uses > 1
    }

    /// What is best added to a pointer when it is made, so that its first use need not add it.
    pub fn first_offset(&self, pointer: Value) -> i32 {
        let demand = self.0[pointer.as_u32() as usize];
        if demand.uses == 0 { demand.first_offset } else { 0 }
    }

    fn reach(&mut self, pointer: Value, offset: i32) {
        self.0[pointer.as_u32() as usize].first_offset = offset;
    }

    fn vote(&mut self, value: Value, votes: i16) {
        let demand = &mut self.0[value.as_u32() as usize];
        (demand.votes, demand.wanted) = (demand.votes.saturating_add(votes), true);
    }

    fn count(&mut self, value: Value) {
        let demand = &mut self.0[value.as_u32() as usize];
        demand.uses = demand.uses.saturating_add(1);
    }
}

impl Legaliser<'_> {
    pub(super) fn survey(&mut self, cfg: &Cfg) {
        let old = self.old;
        let mut demands = Demands(vec![Demand::default(); old.values.len()]);
        for &block in cfg.reverse_postorder().iter().rev() {
            let data = &old.blocks[block];
            match data.terminator {
                Terminator::Switch { value, .. } => demands.vote(value, 0),
                ref other => other.for_each_operand(|&operand| demands.count(operand)),
            }
            for &value in data.body.iter().rev() {
                let kind = old.kind(value);
                if let Some((_, load, bits, bound)) = self.comparison_of_load(value) {
                    let is_shortened = self.is_long(bound as i128) && !self.is_long(signed(bound, bits));
                    demands.vote(load, is_shortened.into());
                    continue;
                }
                let (votes, operands): (_, &[Value]) = match kind {
                    Kind::Op(op, args, _) => match op {
                        Op::SExt | Op::AShr | Op::SToF => (Some(1), &args[..1]),
                        Op::ZExt => (demands.is_used(value).then_some(-2), &args[..1]),
                        Op::LShr | Op::UToF | Op::Clz | Op::Popcount => (Some(-1), &args[..1]),
                        Op::SLt | Op::SLe | Op::SGt | Op::SGe | Op::SDiv | Op::SRem => (Some(1), &args[..2]),
                        Op::UDiv | Op::URem => (Some(-1), &args[..2]),
                        Op::Eq | Op::Ne | Op::ULt | Op::ULe | Op::UGt | Op::UGe => (Some(0), &args[..2]),
                        Op::And | Op::Or | Op::Xor => (inherited(&demands, value), &args[..2]),
                        Op::Select => (inherited(&demands, value), &args[1..]),
                        _ => (None, &[]),
                    },
                    _ => (None, &[]),
                };
                if let Some(votes) = votes {
                    operands.iter().for_each(|&operand| demands.vote(operand, votes));
                }
                match kind {
                    Kind::Phi(entries) => {
                        if let Some(votes) = inherited(&demands, value) {
                            entries.iter().for_each(|entry| demands.vote(entry.1, votes));
                        }
                        kind.for_each_operand(|&operand| demands.count(operand));
                    }
                    &Kind::Load { address, .. } => demands.reach(address, 0),
                    &Kind::Store { address, value, .. } => {
                        demands.reach(address, 0);
                        demands.count(value);
                    }
                    &Kind::PtrAdd(pointer, offset) if let Some(bytes) = old.as_constant(offset) => {
                        demands.reach(pointer, signed(bytes, self.out.model.pointer_bits) as i32)
                    }
                    _ => kind.for_each_operand(|&operand| demands.count(operand)),
                }
            }
        }
        // What a loop carries round is defined after its phi's uses have voted.
        for &block in cfg.reverse_postorder() {
            for &phi in old.phis(block) {
                if let Some(votes) = inherited(&demands, phi) {
                    old.kind(phi).for_each_operand(|&operand| demands.vote(operand, votes));
                }
            }
        }
        self.demands = demands;
    }

    /// An old comparison of a zero-extended load with a constant, as an unsigned one at the load's width. That
    /// holds with either extension, and copies of the sign make a constant such as 0xfff1 short.
    pub(super) fn comparison_of_load(&self, value: Value) -> Option<(Op, Value, u32, u128)> {
        let Kind::Op(op, [extended, bound, _], _) = *self.old.kind(value) else { return None };
        let Kind::Op(Op::ZExt, [load, ..], _) = *self.old.kind(extended) else { return None };
        let ty = self.old.ty(load);
        if !op.is_compare()
            || !ty.is_int()
            || ty.lane_bits() >= self.word_bits
            || !matches!(self.old.kind(load), Kind::Load { .. })
        {
            return None;
        }
        let bound = self.old.as_constant(bound).filter(|&bound| bound <= mask(ty.lane_bits()))?;
        Some((op.unsigned(), load, ty.lane_bits(), bound))
    }
}

/// The vote that an operation passes on to the operands whose upper bits it keeps.
fn inherited(demands: &Demands, value: Value) -> Option<i16> {
    let demand = demands.0[value.as_u32() as usize];
    demand.wanted.then_some(demand.votes.signum())
}
