//! What it takes to get values into and out of a further register file.

use zsim_cost::{CYCLE, Cost, form_cost};
use zsim_ir::{Function, Kind, Op, Scalar, Type, Value};
use zsim_isa::{Access, File, FormId};
use zsim_mir::{Obstacle, Portion, Shortcut, Step};

use super::Target;
use crate::further;

/// A guess at one access to the stack, with its share of addressing and of waiting.
const STACK_ACCESS: Cost = 2 * CYCLE;

impl Target<'_> {
    /// Whether this is a further file that values can enter and leave.
    pub(crate) fn can_hold_in(&self, file: File) -> bool {
        matches!(file, File::Further(_)) && self.skeleton.obstacle(file).is_none()
    }

    /// Why values cannot enter and leave a further file, if they cannot.
    pub(crate) fn obstacle(&self, file: File) -> Option<String> {
        let File::Further(number) = file else { return None };
        let name = &self.machine.files[usize::from(number)].name;
        let lack = match self.skeleton.obstacle(file)? {
            Obstacle::NoExit => format!("copy every bit of `{name}` registers to general ones"),
            Obstacle::NoEntry => format!("set every bit of `{name}` registers from general ones"),
        };
        Some(format!("no instructions {lack}, and they cannot be both loaded and stored"))
    }

    /// The type that legal IR gives to the contents of such a register. One of a single bit is still no truth.
    pub(crate) fn held_type(&self, file: File) -> Type {
        Type::int(self.machine.bits(file).max(2))
    }

    /// Whether one instruction does this load or store of an integer, with a whole register of the file.
    pub(crate) fn moves_directly(&self, function: &Function, instruction: Value, file: File) -> bool {
        let (is_load, address, ty, access) = match *function.kind(instruction) {
            Kind::Load { address, access } => (true, address, function.ty(instruction), access),
            Kind::Store { address, value, access } => (false, address, function.ty(value), access),
            _ => return false,
        };
        let bytes = self.machine.register_bytes(file);
        let space = if let Scalar::Ptr(space) = function.ty(address).lane { space } else { 0 };
        ty.is_int()
            && ty.lane_bits() == 8 * bytes
            && !access.volatile
            && self.machine.model.align_for(bytes) <= access.align.into()
            && self.accesses(is_load, file, Access { bytes, signed: false, space })
    }

    /// The value whose register a store could write, if the file held it. The store fills spare bits with the sign.
    pub(crate) fn stored_source(&self, function: &Function, store: Value, file: File) -> Option<Value> {
        let Kind::Store { value, .. } = *function.kind(store) else { return None };
        let (bits, source) = (self.machine.bits(file), further::source(function, value, self.machine.bits(file)));
        let mut step = value;
        while step != source && function.ty(value).lane_bits() > bits {
            let Kind::Op(Op::SExt | Op::Bitcast, [operand, ..], _) = *function.kind(step) else { return None };
            step = operand;
        }
        self.moves_directly(function, store, file).then_some(source)
    }

    /// Whether values enter or leave a further file by this form.
    pub(crate) fn is_in_passage(&self, form: FormId) -> bool {
        let mut passages = self.further_files(form).filter_map(|file| self.skeleton.passage(file));
        passages.any(|passage| passage.steps().any(|step| step.form == form))
    }

    fn steps_cost(&self, steps: &[Step]) -> Cost {
        steps.iter().map(|step| form_cost(self.machine.form(step.form))).sum()
    }

    /// A crossing by way of the stack, for a file without a passage.
    fn cost_through_stack(&self, file: File) -> Cost {
        STACK_ACCESS * (1 + self.machine.bits(file).div_ceil(self.machine.model.word_bits))
    }

    pub(crate) fn entry_cost(&self, file: File, shortcut: Option<Shortcut>) -> Cost {
        let Some(passage) = self.skeleton.passage(file) else { return self.cost_through_stack(file) };
        self.steps_cost(shortcut.and_then(|kind| passage.shortcut(kind)).unwrap_or(&passage.entry))
    }

    /// The cost of putting a register's low `bits` in words.
    pub(crate) fn exit_cost(&self, file: File, bits: u32) -> Cost {
        let Some(passage) = self.skeleton.passage(file) else { return self.cost_through_stack(file) };
        let is_needed =
            |portion| matches!(portion, Portion::Field(index) if passage.fields[usize::from(index)].offset < bits);
        let last = passage.exit.iter().rposition(|step| step.written().any(is_needed)).unwrap_or(0);
        let extension = if bits > self.machine.bits(file) { CYCLE } else { 0 };
        self.steps_cost(&passage.exit[..=last]) + extension
    }

    /// The cost of saving a register and restoring it.
    pub(crate) fn spill_cost(&self, file: File) -> Cost {
        match self.skeleton.passage(file).filter(|_| !self.skeleton.accesses_whole(file)) {
            Some(passage) => {
                let accesses = 2 * STACK_ACCESS * passage.fields.len() as Cost;
                accesses + self.steps_cost(&passage.exit) + self.steps_cost(&passage.entry)
            }
            None => 2 * STACK_ACCESS,
        }
    }
}
