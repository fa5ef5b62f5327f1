//! Writes locations as DWARF expressions. `docs/elf.md` gives the two conventions that go beyond the standard.

use gimli::constants::*;
use gimli::write::Expression;
use zsim_debuginfo::{Formula, Operator, Term};

use super::sections::address;
use super::{Holder, Location, Sighting, Source, dwarf_register};

/// In the order of `Operator`.
pub(super) const OPERATORS: [(Operator, DwOp); 14] = [
    (Operator::Add, DW_OP_plus),
    (Operator::Subtract, DW_OP_minus),
    (Operator::Multiply, DW_OP_mul),
    (Operator::Divide, DW_OP_div),
    (Operator::And, DW_OP_and),
    (Operator::Or, DW_OP_or),
    (Operator::Xor, DW_OP_xor),
    (Operator::ShiftLeft, DW_OP_shl),
    (Operator::ShiftRight, DW_OP_shr),
    (Operator::ShiftRightSigned, DW_OP_shra),
    (Operator::Equal, DW_OP_eq),
    (Operator::NotEqual, DW_OP_ne),
    (Operator::Less, DW_OP_lt),
    (Operator::LessOrEqual, DW_OP_le),
];

pub(super) struct ExpressionWriter<'a> {
    /// Those of the function that the expression belongs to.
    sightings: &'a [Sighting],
    pub expression: Expression,
}

impl<'a> ExpressionWriter<'a> {
    pub fn new(sightings: &'a [Sighting]) -> Self {
        ExpressionWriter { sightings, expression: Expression::new() }
    }

    /// Says that at its first address, an entry of a location list holds only from one view up to another. An `end` of
    /// 0 stands for no end. Other readers see numbers that are pushed and dropped.
    pub fn views(&mut self, first: u32, end: u32) {
        if (first, end) != (0, 0) {
            self.expression.op_constu(first.into());
            self.expression.op_constu(end.into());
            self.expression.op(DW_OP_drop);
            self.expression.op(DW_OP_drop);
        }
    }

    pub fn location(&mut self, location: &Location) {
        match location {
            Location::Register(register) => self.expression.op_reg(dwarf_register(*register)),
            Location::Frame(offset) => self.expression.op_fbreg((*offset).into()),
            Location::Static { symbol, .. } => self.expression.op_addr(address(*symbol)),
            Location::Memory(address) => self.formula(address),
            Location::Computed(value) => {
                self.formula(value);
                self.expression.op(DW_OP_stack_value);
            }
            Location::Pieces(pieces) => {
                for (piece, bytes) in pieces {
                    if let Some(piece) = piece {
                        self.location(piece);
                    }
                    self.expression.op_piece((*bytes).into());
                }
            }
        }
    }

    pub fn formula(&mut self, formula: &Formula<Source>) {
        for &term in formula.terms() {
            match term {
                Term::Leaf(source) => self.source(source),
                Term::Constant(value @ 0..) => self.expression.op_constu(value as u64),
                Term::Constant(value) => self.expression.op_consts(value.into()),
                Term::Apply(operator) => self.expression.op(OPERATORS[operator as usize].1),
            }
        }
    }

    fn source(&mut self, source: Source) {
        match source {
            Source::Held(holder) => push_contents(&mut self.expression, holder),
            Source::FrameAddress(offset) => self.expression.op_fbreg(offset.into()),
            Source::StaticAddress(symbol) => self.expression.op_addr(address(symbol)),
            Source::Seen(id) => {
                let sighting = &self.sightings[id.0 as usize];
                let mut earlier = Expression::new();
                for &label in &sighting.labels {
                    earlier.op_addr(address(label));
                    earlier.op(DW_OP_drop);
                }
                push_contents(&mut earlier, sighting.holder);
                self.expression.op_entry_value(earlier);
            }
        }
    }
}

fn push_contents(expression: &mut Expression, holder: Holder) {
    match holder {
        Holder::Register(register) => expression.op_breg(dwarf_register(register), 0),
        Holder::Frame(offset) => {
            expression.op_fbreg(offset.into());
            expression.op_deref();
        }
    }
}
