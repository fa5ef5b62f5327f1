//! Reads an address, or an update, as a sum of operands times constants.

use std::ops::RangeInclusive;

use smallvec::SmallVec;
use zsim_isa::{Form, Machine, NodeId, Op, OperandKind, Place, Term, signed};

/// The terms plus a constant, modulo the pointer's width.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sum {
    pub terms: SmallVec<[ScaledOperand; 2]>,
    pub constant: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScaledOperand {
    /// Its position in the form.
    pub position: u8,
    pub kind: OperandKind,
    pub scale: i32,
    /// The position of a small number by which it is also shifted left.
    pub shift: Option<u8>,
    /// The values that an immediate can stand for.
    pub range: RangeInclusive<i64>,
}

impl Sum {
    /// A node of a form's meaning, if it is such a sum.
    pub fn of(machine: &Machine, form: &Form, id: NodeId) -> Option<Sum> {
        // A meaning shares its nodes, so each is read once, after its arguments.
        let mut sums: Vec<Option<Sum>> = Vec::new();
        for index in 0..=id.index() {
            sums.push(Sum::of_node(machine, form, NodeId(index as u16), &sums));
        }
        sums.pop()?
    }

    fn of_node(machine: &Machine, form: &Form, id: NodeId, earlier: &[Option<Sum>]) -> Option<Sum> {
        let (meaning, pointer_bits) = (&form.meaning, machine.model.pointer_bits);
        let node = meaning.node(id);
        // Narrower arithmetic would wrap sooner than an address does.
        if !node.ty.is_int() || node.ty.bits() < pointer_bits {
            return None;
        }
        let operand_at = |id: NodeId| match meaning.place_read_by(id)? {
            Place::Operand(position) => Some((position, form.operand(position).kind)),
            _ => None,
        };
        let (op, left, right) = match node.term {
            Term::Constant(value) => {
                return Some(Sum { constant: signed(value, pointer_bits) as i32, ..Sum::default() });
            }
            Term::Read(_) => return Sum::of_operand(operand_at(id)?, i64::MIN..=i64::MAX),
            Term::Apply(op, [left, right, _]) => (op, left, right),
            _ => return None,
        };
        let sum = |id: NodeId| earlier[id.index()].clone();
        let factor = |id: NodeId| sum(id).filter(|sum| sum.terms.is_empty()).map(|sum| sum.constant);
        match op {
            Op::Add => sum(left)?.plus(sum(right)?),
            Op::Sub => sum(left)?.plus(sum(right)?.times(-1)),
            Op::Neg => Some(sum(left)?.times(-1)),
            Op::Mul if let Some(factor) = factor(left) => Some(sum(right)?.times(factor)),
            Op::Mul => Some(sum(left)?.times(factor(right)?)),
            Op::Shl if let Some((position, OperandKind::Number { .. })) = operand_at(right) => {
                sum(left)?.shifted_by(position)
            }
            Op::Shl => Some(sum(left)?.times(1 << factor(right).filter(|count| (0..16).contains(count))?)),
            Op::Trunc | Op::ZExt | Op::SExt if meaning.node(left).ty.bits() >= pointer_bits => sum(left),
            Op::ZExt | Op::SExt => {
                let operand = operand_at(left).filter(|(_, kind)| kind.file().is_none())?;
                let count = 1 << meaning.node(left).ty.bits();
                Sum::of_operand(operand, if op == Op::ZExt { 0..=count - 1 } else { -count / 2..=count / 2 - 1 })
            }
            _ => None,
        }
    }

    fn of_operand((position, kind): (u8, OperandKind), mut range: RangeInclusive<i64>) -> Option<Sum> {
        match kind {
            OperandKind::Register(spec) if spec.pair => return None,
            OperandKind::Number { limit } => range = 0..=(i64::from(limit) - 1).min(*range.end()),
            _ => {}
        }
        let term = ScaledOperand { position, kind, scale: 1, shift: None, range };
        Some(Sum { terms: [term].into_iter().collect(), constant: 0 })
    }

    /// The terms stay in the order of their operands, none of which may count twice.
    fn plus(mut self, other: Sum) -> Option<Sum> {
        self.constant = self.constant.wrapping_add(other.constant);
        self.terms.extend(other.terms);
        self.terms.sort_by_key(|term| term.position);
        self.terms.windows(2).all(|pair| pair[0].position != pair[1].position).then_some(self)
    }

    fn times(mut self, factor: i32) -> Sum {
        self.constant = self.constant.wrapping_mul(factor);
        for term in &mut self.terms {
            term.scale = term.scale.wrapping_mul(factor);
        }
        self
    }

    fn shifted_by(mut self, position: u8) -> Option<Sum> {
        let ([term @ ScaledOperand { shift: None, .. }], 0) = (&mut self.terms[..], self.constant) else { return None };
        term.shift = Some(position);
        Some(self)
    }

    /// The one term that is no register, if there is any.
    pub fn immediate(&self) -> Option<&ScaledOperand> {
        self.terms.iter().find(|term| term.kind.file().is_none())
    }

    /// What the immediate must be for it and the constant to add up to `bytes`. With no immediate, that is 0.
    pub fn immediate_for(&self, bytes: i32) -> Option<i32> {
        let rest = bytes.wrapping_sub(self.constant);
        let Some(term) = self.immediate() else { return (rest == 0).then_some(0) };
        let value = rest.checked_div(term.scale)?;
        (value * term.scale == rest && term.range.contains(&value.into())).then_some(value)
    }
}
