//! Which values are needed, and which of them need no instruction or register of their own.

use zsim_ir::{Callee, Kind, Leaf, Op, Type, Value};
use zsim_isa::{mask, signed};
use zsim_mir::Imm;

use super::Plan;
use super::hardware_loops::LoopRole;

impl Plan<'_> {
    /// Counts the uses by needed instructions, and gives those instructions, definitions before uses.
    pub(super) fn count_uses(&mut self) -> Vec<Value> {
        let function = self.function;
        let mut order = Vec::with_capacity(function.values.len());
        let mut pending = Vec::new();
        for &block in self.cfg.reverse_postorder() {
            match self.loop_roles[block] {
                Some(LoopRole::Preheader(count)) => pending.push(count),
                Some(LoopRole::Latch(_)) => {}
                None => function.blocks[block].terminator.for_each_operand(|&operand| pending.push(operand)),
            }
            for &value in &function.blocks[block].body {
                self.facts[value].block = block;
                order.push(value);
                if self.has_effect(value) {
                    self.facts[value].is_live = true;
                    function.kind(value).for_each_operand(|&operand| pending.push(operand));
                }
            }
        }
        while let Some(value) = pending.pop() {
            let facts = &mut self.facts[value];
            facts.uses += 1;
            if !std::mem::replace(&mut facts.is_live, true) {
                function.kind(value).for_each_operand(|&operand| pending.push(operand));
            }
        }
        order.retain(|&value| self.facts[value].is_live);
        order
    }

    pub(super) fn has_effect(&self, value: Value) -> bool {
        match *self.function.kind(value) {
            Kind::Load { access, .. } => access.volatile,
            Kind::Op(..) => self.extended_load(value).is_some_and(|load| self.has_effect(load)),
            Kind::Store { .. } | Kind::StackRestore(_) => true,
            Kind::Call(ref call) => match call.callee {
                // An instruction without results is wanted for its own sake.
                Callee::Instruction(_) | Callee::Addressing(_) => call.results.is_empty(),
                _ => true,
            },
            _ => false,
        }
    }

    /// The narrow load that `value` extends. The two are one instruction.
    pub(super) fn extended_load(&self, value: Value) -> Option<Value> {
        match *self.function.kind(value) {
            Kind::Op(Op::ZExt | Op::SExt, [load, ..], _) if self.function.ty(value).is_int() => {
                matches!(self.function.kind(load), Kind::Load { .. }).then_some(load)
            }
            _ => None,
        }
    }

    /// The value whose register holds this one too, if it only gives that another type.
    pub(super) fn aliased(&self, value: Value) -> Option<Value> {
        let Kind::Op(op, [operand, lane, _], _) = *self.function.kind(value) else { return None };
        let ty = self.function.ty(value);
        let is_alias = match op {
            // A word that becomes a narrower pointer must lose its upper bits.
            Op::Bitcast => !(ty.is_pointer() && self.function.ty(operand).is_int() && self.has_narrow_pointers()),
            Op::Trunc => ty.is_int(),
            Op::ZExt => ty.is_int() && self.extended_load(value).is_none(),
            Op::Extract => ty.is_float() && self.function.as_constant(lane) == Some(0),
            _ => false,
        };
        is_alias.then_some(operand)
    }

    pub(super) fn has_narrow_pointers(&self) -> bool {
        self.target.machine.model.pointer_bits < self.target.machine.model.word_bits
    }

    pub(super) fn source(&self, mut value: Value) -> Value {
        while let Some(operand) = self.aliased(value) {
            value = operand;
        }
        value
    }

    /// A pointer and the constant that `value` adds to it.
    fn displacement(&self, value: Value) -> Option<(Value, i32)> {
        let Kind::PtrAdd(base, offset) = *self.function.kind(value) else { return None };
        Some((base, signed(self.function.as_constant(offset)?, self.target.machine.model.pointer_bits) as i32))
    }

    /// Finds the constant offsets that only accesses use, the addresses within slots, and the constant vectors.
    pub(super) fn fold_constants(&mut self, order: &[Value]) {
        let function = self.function;
        for &value in order.iter().rev() {
            let base = match *function.kind(value) {
                Kind::Load { address, .. } | Kind::Store { address, .. } => address,
                Kind::PtrAdd(base, _) if self.is_folded(value) => base,
                Kind::Op(Op::And | Op::Or, [guard, comparison, _], _) if function.ty(value) == Type::BOOL => {
                    self.facts[guard].is_chained = true;
                    (self.facts[comparison].is_chained, self.facts[comparison].is_absorbed) = (true, true);
                    continue;
                }
                _ => continue,
            };
            self.facts[base].address_uses += 1;
        }
        for &value in order {
            if let Some((pointer, bytes)) = self.displacement(value) {
                let (base, offset) = self.address(pointer);
                if self.is_folded(value) || matches!(function.as_leaf(base), Some(Leaf::Slot(_))) {
                    self.addresses.insert(value, (base, offset.wrapping_add(bytes)));
                    self.facts[value].is_absorbed = true;
                }
            } else if let Kind::Op(Op::Insert, [vector, lane, index], _) = *function.kind(value)
                && let (Some(rest), Some(lane), Some(index)) =
                    (self.constant_bits(self.source(vector)), function.as_constant(lane), function.as_constant(index))
            {
                let bits = function.ty(value).lane_bits();
                let shift = index as u32 * bits;
                self.vectors.insert(value, rest & !(mask(bits) << shift) | lane << shift);
                self.facts[value].is_absorbed = true;
            }
        }
    }

    fn is_folded(&self, value: Value) -> bool {
        self.facts[value].uses == self.facts[value].address_uses && self.displacement(value).is_some()
    }

    /// The base and offset with which to access an address.
    pub(super) fn address(&self, pointer: Value) -> (Value, i32) {
        let folded = self.facts[pointer].is_absorbed.then(|| self.addresses.get(&pointer)).flatten();
        folded.copied().unwrap_or((pointer, 0))
    }

    /// Every lane of a constant that is not an address. `value` is its own source.
    pub(super) fn constant_bits(&self, value: Value) -> Option<u128> {
        let ty = self.target.machine.model.erase_pointers(self.function.ty(value));
        match *self.function.kind(value) {
            Kind::Leaf(Leaf::Constant(bits)) => Some(ty.splat(bits.get())),
            Kind::Op(Op::Insert, ..) => self.vectors.get(&value).copied(),
            _ => None,
        }
    }

    /// A value as an immediate of `bits`, if it is a constant or an address that the linker or the frame fixes.
    pub(super) fn immediate(&self, value: Value, bits: u32) -> Option<Imm> {
        let source = self.source(value);
        let (base, offset) = self.address(source);
        match self.function.as_leaf(base) {
            Some(Leaf::Symbol(symbol, own)) => Imm::Symbol(symbol, own).plus(offset),
            Some(Leaf::Slot(slot)) => Some(Imm::Slot(slot, offset)),
            Some(Leaf::Label(label)) => Imm::Label(label).plus(offset),
            _ => {
                // The bits above a narrow integer are free, and copies of its sign keep it short.
                let ty = self.function.ty(source);
                let bits = if ty.is_int() { bits.min(ty.lane_bits()) } else { bits };
                Some(Imm::Int(signed(self.constant_bits(source)?, bits) as i32))
            }
        }
    }

    /// Whether each use makes the value afresh, in whatever file it wants. `value` is its own source.
    pub(super) fn is_remade(&self, value: Value) -> bool {
        match *self.function.kind(value) {
            Kind::Leaf(leaf) => !matches!(leaf, Leaf::Param(_)),
            Kind::PtrAdd(..) | Kind::Op(Op::Insert, ..) => {
                self.facts[value].is_absorbed && self.immediate(value, 32).is_some()
            }
            _ => false,
        }
    }
}
