//! What a match would save: the cost of what it replaces, less its own and that of readying its operands.

use zsim_cost::{CYCLE, Cost, form_cost};
use zsim_ir::{Kind, Op, Value};
use zsim_isa::{File, FormId, OperandKind, OperandSpec, RegisterSpec};
use zsim_mir::Imm;

use super::{Fuser, Fusion, bound};
use crate::matcher::{Binding, Extension, kin};

impl Fuser<'_> {
    pub(super) fn saving(&self, fusion: &Fusion) -> Cost {
        let form = self.target.machine.form(fusion.form);
        let mut cost = form_cost(form);
        for (operand, binding) in form.operands.iter().zip(&fusion.bindings) {
            cost += match (operand.kind, *binding) {
                (_, Binding::Free) if operand.read && self.divides(fusion.form) => return 0,
                (OperandKind::Register(spec), Binding::Number(_)) => CYCLE << u32::from(spec.pair),
                (OperandKind::Immediate { bits }, Binding::Number(number)) => {
                    self.target.immediate_cost(Imm::Int(number as i32), bits).min(CYCLE - 1)
                }
                (OperandKind::Register(spec), Binding::Value { value, extension, .. }) => {
                    self.operand_cost(spec, value, extension)
                }
                _ => 0,
            };
        }
        // A word is likely to be wanted in a general register, so a form that leaves it there wins a tie.
        let is_held = |operand: &OperandSpec| operand.written && matches!(operand.kind.file(), Some(File::Further(_)));
        let is_word = self.target.costs.registers(self.function.ty(fusion.replaced[0].1)) == 1;
        if is_word && form.operands.iter().any(is_held) {
            if !self.carries_on_sums(fusion) {
                return 0;
            }
            cost += 1;
        }

        // Work in other blocks may have been moved out of a loop.
        let block = |value: Value| self.places[value].and_then(|(block, _)| self.leaders[block]);
        let covered = self.covered(fusion);
        let here = covered.iter().filter(|&&value| block(value) == block(covered[0]));
        let is_wide = covered.iter().any(|&value| self.is_wide(value));
        let price = |&value: &Value| match is_wide {
            true => self.facts.price(value),
            false => self.target.costs.instruction(self.function, value).cost(),
        };
        // A guarded move cannot share a bundle with its comparison, so one instruction for a select wins a tie.
        let is_select = matches!(self.function.kind(covered[0]), Kind::Op(Op::Select, ..));
        let wins_tie = is_select && self.target.machine.slots.len() > 1;
        (here.map(price).sum::<Cost>() + Cost::from(wins_tie)).saturating_sub(cost)
    }

    /// Whether each wide register that a match overwrites holds a phi, or an earlier link of a chain of like operations.
    /// Any other word would enter and leave the file for this one instruction, which would also take work from a better one.
    fn carries_on_sums(&self, fusion: &Fusion) -> bool {
        let machine = self.target.machine;
        let is_wide_file =
            |file: File| matches!(file, File::Further(_)) && machine.bits(file) > machine.model.word_bits;
        let own_kin = kin(self.function, fusion.replaced[0].1);
        let is_carried =
            |value: Value| matches!(self.function.kind(value), Kind::Phi(_)) || kin(self.function, value) == own_kin;
        let operands = machine.form(fusion.form).operands.iter().zip(&fusion.bindings);
        let overwritten =
            operands.filter(|(operand, _)| operand.written && operand.kind.file().is_some_and(is_wide_file));
        overwritten.filter_map(|(_, binding)| bound(binding)).all(is_carried)
    }

    /// Extending an integer, and moving it to another file. Further files are paid for by whole webs.
    fn operand_cost(&self, spec: RegisterSpec, value: Value, extension: Extension) -> Cost {
        let ty = self.function.ty(value);
        if !ty.is_int() || matches!(spec.file, File::Further(_)) {
            return 0;
        }
        let is_short = ty.lane_bits() < self.target.machine.bits(spec.file) << u32::from(spec.pair);
        let is_loaded = matches!(self.function.kind(value), Kind::Load { .. });
        let needs_extending = is_short && (spec.pair || extension != Extension::Any && !is_loaded);
        CYCLE * (u32::from(needs_extending) + u32::from(spec.file != File::General))
    }

    /// Whether an operation gives or takes an integer of several words.
    fn is_wide(&self, value: Value) -> bool {
        let Kind::Op(_, [first, ..], _) = *self.function.kind(value) else { return false };
        let word_bits = self.target.machine.model.word_bits;
        [value, first].map(|it| self.function.ty(it)).iter().any(|ty| ty.is_int() && ty.lane_bits() > word_bits)
    }

    /// Whether a result divides, so that an operand of any value could fault.
    fn divides(&self, form: FormId) -> bool {
        let nodes = self.target.results_of(form).iter().flat_map(|&(_, root)| self.target.nodes(root));
        nodes.into_iter().any(|node| matches!(self.target.graph.kind(node), Kind::Op(op, ..) if op.divides()))
    }
}
