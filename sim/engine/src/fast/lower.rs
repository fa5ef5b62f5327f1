//! Turns an instruction into the interpreter's micro-operations, from its form's action and meaning.
//!
//! Whatever can decline comes before the first write to a register, so a declined step has changed nothing.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::{Access, Action, File, Form, Machine, Meaning, Op, Place, Term, Type, mask};

use super::graph::{Flow, NO_STEP, Step, StepId};
use super::uop::{Code, General, Uop};
use crate::TransferKind;
use crate::decode::{Binding, Decoded};
use crate::slot::{self, Slot};

/// Takes results that nobody wants.
const DISCARD: Slot = slot::FIRST_TEMPORARY;
/// A larger meaning could run out of temporary slots, and takes the plain path.
const MAX_NODES: usize = 4096;

pub(crate) struct Lowering {
    pub(crate) generals: Vec<General>,
    general_numbers: FxHashMap<General, u32>,
    pub(crate) pointer_mask: u32,
    stack_pointer: Slot,
}

impl Lowering {
    pub(crate) fn new(machine: &Machine) -> Lowering {
        Lowering {
            generals: Vec::new(),
            general_numbers: FxHashMap::default(),
            pointer_mask: mask(machine.model.pointer_bits) as u32,
            stack_pointer: slot::of(machine.stack_pointer()),
        }
    }

    /// Appends at least one micro-operation.
    pub(crate) fn lower(&mut self, machine: &Machine, decoded: &Decoded, step: &Step, id: StepId, uops: &mut Vec<Uop>) {
        let (start, form) = (uops.len(), decoded.form(machine));
        let mut out = Emitter { lowering: self, machine, decoded, form, uops, id, temporaries: DISCARD };
        // A micro-operation's guard fails when slot `a` equals `bits`.
        let (a, bits) = decoded
            .instruction
            .guard
            .map_or((slot::ZERO, 1), |guard| (slot::predicate(guard.predicate), guard.negated.into()));
        if let Flow::Transfer(TransferKind::Jump, Some(_)) = step.flow {
            return out.push(Uop { code: Code::Jump, a, bits, value: NO_STEP, ..Uop::default() });
        }
        if step.guarded {
            out.push(Uop { code: Code::Skip, a, bits, ..Uop::default() });
        }
        let body = out.uops.len();
        let lowered = match (step.flow, &form.action) {
            (Flow::Plain, _) => None,
            (Flow::Transfer(kind, target), _) => {
                out.transfer(kind, target);
                Some(())
            }
            (_, Action::Compute(meaning)) => out.compute(meaning),
            (_, Action::Load(access) | Action::Store(access)) => out.access(*access),
            _ => Some(()),
        };
        if lowered.is_none() {
            out.uops.truncate(body);
            out.push(Uop::default());
        } else if out.uops.len() == body {
            out.copy(DISCARD, Source::Constant(0));
        }
        if step.guarded {
            uops[start].value = (uops.len() - body) as u32;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Slot(Slot),
    Constant(u64),
}

struct Emitter<'a> {
    lowering: &'a mut Lowering,
    machine: &'a Machine,
    decoded: &'a Decoded,
    form: &'a Form,
    uops: &'a mut Vec<Uop>,
    id: StepId,
    /// The last temporary slot in use.
    temporaries: Slot,
}

impl Emitter<'_> {
    fn push(&mut self, uop: Uop) {
        self.uops.push(Uop { step: self.id, ..uop });
    }

    fn temporary(&mut self) -> Slot {
        self.temporaries += 1;
        self.temporaries
    }

    fn transfer(&mut self, kind: TransferKind, target: Option<u32>) {
        let d = if kind == TransferKind::Call { slot::LINK } else { DISCARD };
        let value = self.decoded.next & self.lowering.pointer_mask;
        if target.is_none() {
            return self.push(Uop {
                code: Code::JumpIndirect,
                bits: (kind == TransferKind::Jump).into(),
                a: self.decoded.target_slot(),
                d,
                value,
                ..Uop::default()
            });
        }
        self.copy(d, Source::Constant(value.into()));
        self.push(Uop { code: Code::Jump, a: slot::ZERO, bits: 1, value: NO_STEP, ..Uop::default() });
    }

    fn access(&mut self, access: Access) -> Option<()> {
        let (operands, write) = (self.decoded.memory_operands(), matches!(self.form.action, Action::Store(_)));
        let (mut d, register_bits) = (slot::of(operands.data), self.machine.bits(operands.data.file));
        if access.space != 0 || !write && d == self.lowering.stack_pointer {
            return None;
        }
        let (a, b) = (operands.index, operands.modify.unwrap_or(slot::ZERO));
        if operands.modify.is_some() && a == self.lowering.stack_pointer {
            self.push(Uop { code: Code::CheckStack, a, b, ..Uop::default() });
        }
        if write && 8 * access.bytes > register_bits {
            let filled = self.apply(Op::SExt, Type::I32, Type::int(register_bits), &[Source::Slot(d)]);
            d = self.in_slot(filled);
        }
        let code = match (write, access.bytes, access.signed) {
            (false, 1, false) => Code::LoadUnsigned8,
            (false, 1, true) => Code::LoadSigned8,
            (false, 2, false) => Code::LoadUnsigned16,
            (false, 2, true) => Code::LoadSigned16,
            (false, 4, _) if operands.data.file == File::General => Code::LoadWord,
            (false, 4, _) => Code::Load32,
            (false, 8, _) => Code::Load64,
            (false, ..) => Code::Load128,
            (true, 1, _) => Code::Store8,
            (true, 2, _) => Code::Store16,
            (true, 4, _) => Code::Store32,
            (true, 8, _) => Code::Store64,
            (true, ..) => Code::Store128,
        };
        let bits = self.machine.model.align_for(access.bytes) as u8 - 1;
        self.push(Uop { code, bits, d, a, b, ..Uop::default() });
        if !write && operands.data.file == File::Vector && access.bytes < 16 {
            self.copy(d + 1, Source::Constant(0));
        }
        Some(())
    }

    fn compute(&mut self, meaning: &Meaning) -> Option<()> {
        if meaning.nodes.len() > MAX_NODES
            || meaning.nodes.iter().any(|node| node.ty.is_vector() || node.ty.bits() > 64)
        {
            return self.move_vector(meaning);
        }
        let start = self.uops.len();
        let mut sources: SmallVec<[Source; 8]> = SmallVec::new();
        for node in &meaning.nodes {
            let source = match node.term {
                Term::Read(place) => self.read(place, node.ty),
                Term::Constant(value) => Source::Constant(value as u64),
                Term::Apply(op, arguments) => {
                    let values = arguments.map(|argument| sources[usize::from(argument.0)]);
                    self.apply(op, node.ty, meaning.node(arguments[0]).ty, &values[..op.arity()])
                }
            };
            sources.push(source);
        }
        let mut writes: SmallVec<[(Slot, Source); 4]> = SmallVec::new();
        for &(place, node) in &meaning.results {
            let source = sources[usize::from(node.0)];
            match self.decoded.binding(self.form, place) {
                Binding::Register(slot) | Binding::Modified(slot, _) if slot::is_vector(slot) => {
                    writes.extend([(slot, source), (slot + 1, Source::Constant(0))]);
                }
                Binding::Register(slot) | Binding::Modified(slot, _) => writes.push((slot, source)),
                Binding::Pair(low) => {
                    let bits = self.machine.model.word_bits;
                    writes.push((low, self.wide(Op::And, source, Source::Constant(mask(bits) as u64))));
                    writes.push((slot::partner(low), self.wide(Op::LShr, source, Source::Constant(bits.into()))));
                }
                Binding::Value(_) => {}
            }
        }
        self.write_all(start, &mut writes);
        Some(())
    }

    /// The one meaning wider than a slot that is common in cold code: a plain copy of a vector register.
    fn move_vector(&mut self, meaning: &Meaning) -> Option<()> {
        let ([node], [(place, _)]) = (&meaning.nodes[..], &meaning.results[..]) else { return None };
        let Term::Read(from) = node.term else { return None };
        match (self.decoded.binding(self.form, *place), self.decoded.binding(self.form, from)) {
            (Binding::Register(to), Binding::Register(from)) if node.ty.bits() == 128 => {
                self.copy(to, Source::Slot(from));
                self.copy(to + 1, Source::Slot(from + 1));
                Some(())
            }
            _ => None,
        }
    }

    /// Makes assignments that happen at once. The instruction's micro-operations so far begin at `start`.
    fn write_all(&mut self, start: usize, writes: &mut [(Slot, Source)]) {
        for (index, (slot, source)) in writes.iter_mut().enumerate() {
            if *slot == self.lowering.stack_pointer {
                let a = self.in_slot(*source);
                self.push(Uop { code: Code::CheckStack, a, b: slot::ZERO, ..Uop::default() });
            }
            if index > 0 && matches!(*source, Source::Slot(from) if from < slot::REGISTERS_END) {
                let saved = self.temporary();
                self.copy(saved, std::mem::replace(source, Source::Slot(saved)));
            }
        }
        for (index, &(slot, source)) in writes.iter().enumerate() {
            let is_only_use = writes.iter().filter(|(_, other)| *other == source).count() == 1;
            match self.uops[start..].last_mut() {
                Some(last) if index == 0 && is_only_use && last.d > DISCARD && source == Source::Slot(last.d) => {
                    last.d = slot
                }
                _ => self.copy(slot, source),
            }
        }
    }

    fn read(&mut self, place: Place, ty: Type) -> Source {
        let low_bits = Source::Constant(mask(ty.bits()) as u64);
        match self.decoded.binding(self.form, place) {
            Binding::Value(value) => Source::Constant(value & mask(ty.bits()) as u64),
            Binding::Register(slot) if slot::is_vector(slot) && ty.bits() < 64 => {
                self.wide(Op::And, Source::Slot(slot), low_bits)
            }
            Binding::Register(slot) => Source::Slot(slot),
            Binding::Pair(low) => {
                let shift = Source::Constant(self.machine.model.word_bits.into());
                let high = self.wide(Op::Shl, Source::Slot(slot::partner(low)), shift);
                self.wide(Op::Or, high, Source::Slot(low))
            }
            Binding::Modified(slot, modifiers) => {
                let float = crate::cpu::modified_type(self.form, place).unwrap_or(ty);
                let kept = modifiers.apply(float, u128::MAX) ^ modifiers.apply(float, 0);
                let value = self.wide(Op::And, Source::Slot(slot), Source::Constant((kept & mask(ty.bits())) as u64));
                self.wide(Op::Xor, value, Source::Constant((modifiers.apply(float, 0) & mask(ty.bits())) as u64))
            }
        }
    }

    fn wide(&mut self, op: Op, first: Source, second: Source) -> Source {
        self.apply(op, Type::I64, Type::I64, &[first, second])
    }

    fn apply(&mut self, op: Op, ty: Type, from: Type, arguments: &[Source]) -> Source {
        match (op, arguments) {
            (Op::ZExt | Op::Bitcast, &[value]) => return value,
            (Op::Trunc, &[value]) => return self.wide(Op::And, value, Source::Constant(mask(ty.bits()) as u64)),
            _ => {}
        }
        let a = self.in_slot(arguments[0]);
        let mut uop = Uop { a, bits: from.bits() as u8, ..Uop::default() };
        if let Some(code) = Code::for_integers(op) {
            (uop.code, (uop.b, uop.value)) = (code, self.second_operand(arguments[1]));
        } else {
            let [b, third] =
                [1, 2].map(|index| arguments.get(index).map_or(slot::ZERO, |&source| self.in_slot(source)));
            let (generals, general) = (&mut self.lowering.generals, General { op, ty, from, third });
            let number = *self.lowering.general_numbers.entry(general).or_insert_with(|| {
                generals.push(general);
                generals.len() as u32 - 1
            });
            (uop.code, uop.b, uop.value) = (Code::General, b, number);
        }
        uop.d = self.temporary();
        self.push(uop);
        Source::Slot(uop.d)
    }

    fn second_operand(&mut self, source: Source) -> (Slot, u32) {
        match source {
            Source::Constant(value) if value >> 32 == 0 => (slot::ZERO, value as u32),
            _ => (self.in_slot(source), 0),
        }
    }

    fn in_slot(&mut self, source: Source) -> Slot {
        match source {
            Source::Slot(slot) => slot,
            Source::Constant(0) => slot::ZERO,
            Source::Constant(_) => {
                let slot = self.temporary();
                self.copy(slot, source);
                slot
            }
        }
    }

    fn copy(&mut self, d: Slot, source: Source) {
        match source {
            Source::Slot(b) => self.push(Uop { code: Code::Move, d, b, ..Uop::default() }),
            Source::Constant(value) => {
                self.push(Uop { code: Code::Move, d, b: slot::ZERO, value: value as u32, ..Uop::default() });
                if value >> 32 != 0 {
                    self.push(Uop { code: Code::MoveHigh, d, b: d, value: (value >> 32) as u32, ..Uop::default() });
                }
            }
        }
    }
}
