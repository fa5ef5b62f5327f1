//! Tells whether an instruction may stand in for its original, which may have had another form or operand order.
//!
//! The allocator finds such variants by the algebra of their operations. Here both meanings are evaluated instead.

use zsim_isa::{FormId, Machine, Place};
use zsim_mir::{Inst, Opcode};

/// Small, negative and unremarkable integers of any width, which are also floats of both signs and a NaN.
const SAMPLES: [u128; 5] =
    [0, 1, u128::MAX, 0x4049_0fdb_3fc0_1234_4005_bf0a_4123_5677, 0xc12d_f854_bf35_84f3_c002_6bb1_c0b5_9516];

#[derive(Clone, Copy, PartialEq)]
pub enum OperandOrder {
    Same,
    /// The sources of the last two operands have changed places.
    Swapped,
}

impl OperandOrder {
    /// Where the source at a position among `count` operands used to be.
    pub fn source_of(self, position: usize, count: usize) -> usize {
        match (self, count - position) {
            (OperandOrder::Swapped, 1) => position - 1,
            (OperandOrder::Swapped, 2) => position + 1,
            _ => position,
        }
    }

    /// Whether an instruction, given the original's sources in this order, has the original's results.
    pub fn preserves(self, machine: &Machine, inst: &Inst, original: &Inst) -> bool {
        // That the guard is the same predicate is checked with the flags.
        let senses = [inst, original].map(|it| it.guard.map(|guard| guard.negated));
        let has_same_guard = senses[0] == senses[1];
        match (self, &inst.opcode, &original.opcode) {
            (OperandOrder::Same, now, before) if now == before => has_same_guard,
            // A select takes the other source under the other guard.
            (OperandOrder::Swapped, Opcode::Copy, Opcode::Copy) => {
                matches!(senses, [Some(now), Some(before)] if now != before)
            }
            // A false guard would keep the wrong one of two swapped sources.
            (_, &Opcode::Form(now), &Opcode::Form(before)) => {
                has_same_guard
                    && (self == OperandOrder::Same || inst.guard.is_none())
                    && self.agree(machine, now, before)
            }
            _ => false,
        }
    }

    fn agree(self, machine: &Machine, now: FormId, before: FormId) -> bool {
        let count = machine.form(before).operands.len();
        let results = |form: FormId, order: OperandOrder, last_two: [u128; 2]| {
            let meaning = machine.form(form).computation()?;
            let read = |place| match place {
                Place::Operand(position) => {
                    let from_end = count - 1 - order.source_of(position.into(), count);
                    last_two.get(from_end).copied().unwrap_or(SAMPLES[3].rotate_left(from_end as u32))
                }
                _ => 1,
            };
            let mut values = Vec::new();
            meaning.evaluate(&mut values, read)?;
            Some(Vec::from_iter(meaning.results.iter().map(|&(place, node)| (place, values[usize::from(node.0)]))))
        };
        let mut pairs = SAMPLES.into_iter().flat_map(|first| SAMPLES.map(|second| [first, second]));
        machine.form(now).operands.len() == count
            && count >= 2
            && pairs.all(|pair| results(now, self, pair) == results(before, OperandOrder::Same, pair))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_true_mirror_images_agree() {
        let machine = Machine::preset("z32").unwrap();
        let form = |name: &str| machine.forms().find(|(_, form)| form.mnemonic == name).unwrap().0;
        let mirrors = |now, before| OperandOrder::Swapped.agree(&machine, form(now), form(before));
        assert!(mirrors("add", "add") && mirrors("cmp.gt", "cmp.lt") && mirrors("fmul.f32", "fmul.f32"));
        assert!(!mirrors("sub", "sub") && !mirrors("fsub.f32", "fsub.f32") && !mirrors("cmp.lt", "cmp.lt"));
        assert!(!mirrors("cmp.ge", "cmp.lt") && !mirrors("cmp.gtu", "cmp.lt"));
    }
}
