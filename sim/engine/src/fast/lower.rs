//! Turns an instruction into the interpreter's micro-operations, from its form's meaning.
//!
//! Whatever can decline comes before the first write to a register, so a declined step has changed nothing.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::{Access, File, Form, Machine, Meaning, MemoryAccess, NodeId, Op, Place, Term, Type, mask};

use super::step::{StepId, StepKind, TimedStep};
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
    pub(crate) fn lower(
        &mut self,
        machine: &Machine,
        decoded: &Decoded,
        step: &TimedStep,
        id: StepId,
        uops: &mut Vec<Uop>,
    ) {
        let (start, form) = (uops.len(), decoded.form(machine));
        let mut out = Emitter { lowering: self, machine, decoded, form, uops, id, temporaries: DISCARD };
        // A micro-operation's guard fails when slot `a` equals `bits`.
        let (a, bits) = decoded
            .instruction
            .guard
            .map_or((slot::ZERO, 1), |guard| (slot::predicate(guard.predicate), guard.negated.into()));
        if let StepKind::Transfer(TransferKind::Jump, Some(_)) = step.kind {
            return out.push(Uop { code: Code::Jump, a, bits, value: StepId::NONE.as_u32(), ..Uop::default() });
        }
        if step.guarded {
            out.push(Uop { code: Code::Skip, a, bits, ..Uop::default() });
        }
        let body = out.uops.len();
        let lowered = match (step.kind, &form.effects.access) {
            (StepKind::Plain, _) => None,
            (StepKind::Transfer(kind, _), _) => {
                out.transfer(kind);
                Some(())
            }
            (StepKind::Straight, Some(access)) => out.access(access),
            // The bank is part of the timing state, so there is nothing left to do.
            (StepKind::Straight, None) if form.effects.new_bank.is_some() => Some(()),
            (StepKind::Straight, None) => out.compute(&form.meaning),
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
        self.temporaries = self.temporaries.next();
        self.temporaries
    }

    fn transfer(&mut self, kind: TransferKind) {
        let link = self.decoded.link_slot(self.form).unwrap_or(DISCARD);
        let next = self.decoded.next & self.lowering.pointer_mask;
        if let Some(a) = self.decoded.target_slot(self.form) {
            let bits = (kind == TransferKind::Jump).into();
            self.push(Uop { code: Code::JumpIndirect, bits, a, d: link, value: next, ..Uop::default() });
        } else {
            self.copy(link, Source::Constant(next.into()));
            self.push(Uop { code: Code::Jump, a: slot::ZERO, bits: 1, value: StepId::NONE.as_u32(), ..Uop::default() });
        }
    }

    fn access(&mut self, access: &MemoryAccess) -> Option<()> {
        let data = slot::of(self.decoded.data_register(access));
        if access.access.space != 0 || !access.is_store && data == self.lowering.stack_pointer {
            return None;
        }

        // The micro-operation itself adds a stride to its base.
        if let Some((base, stride)) = self.decoded.base_and_stride(access) {
            if base == self.lowering.stack_pointer {
                self.push(Uop { code: Code::CheckStack, a: base, b: stride, ..Uop::default() });
            }
            self.move_data(access, base, stride);
            return Some(());
        }

        // Any other addressing is computed before the access, which may decline, and written after it.
        let meaning = &self.form.meaning;
        let sources = self.evaluate(meaning, access.address_nodes)?;
        let mut updates = self.writes(access.updates(meaning), &sources);
        self.secure(&mut updates, 0);
        let address = self.in_slot(sources[access.address.index()]);
        self.move_data(access, address, slot::ZERO);
        for (slot, source) in updates {
            // A load into a register that it also updates leaves the loaded value there.
            if access.is_store || slot != data {
                self.copy(slot, source);
            }
        }
        Some(())
    }

    /// Loads or stores at the sum of two slots, which is left in the first.
    fn move_data(&mut self, access: &MemoryAccess, base: Slot, stride: Slot) {
        let (register, Access { bytes, signed, .. }) = (self.decoded.data_register(access), access.access);
        let (mut data, register_bits) = (slot::of(register), self.machine.bits(register.file));
        if access.is_store && 8 * bytes > register_bits {
            let filled = self.apply(Op::SExt, Type::I32, Type::int(register_bits), &[Source::Slot(data)]);
            data = self.in_slot(filled);
        }
        let code = match (access.is_store, bytes, signed) {
            (false, 1, false) => Code::LoadUnsigned8,
            (false, 1, true) => Code::LoadSigned8,
            (false, 2, false) => Code::LoadUnsigned16,
            (false, 2, true) => Code::LoadSigned16,
            (false, 4, _) if register.file == File::General => Code::LoadWord,
            (false, 4, _) => Code::Load32,
            (false, 8, _) => Code::Load64,
            (false, ..) => Code::Load128,
            (true, 1, _) => Code::Store8,
            (true, 2, _) => Code::Store16,
            (true, 4, _) => Code::Store32,
            (true, 8, _) => Code::Store64,
            (true, ..) => Code::Store128,
        };
        let bits = self.machine.model.align_for(bytes) as u8 - 1;
        self.push(Uop { code, bits, d: data, a: base, b: stride, ..Uop::default() });
        if !access.is_store && register.file == File::Vector && bytes < 16 {
            self.copy(data.next(), Source::Constant(0));
        }
    }

    fn compute(&mut self, meaning: &Meaning) -> Option<()> {
        let start = self.uops.len();
        let Some(sources) = self.evaluate(meaning, meaning.nodes.len()) else { return self.move_vector(meaning) };
        let mut writes = self.writes(meaning.results.iter().copied(), &sources);
        // The first is written before any register has changed.
        self.secure(&mut writes, 1);
        for (index, &(slot, source)) in writes.iter().enumerate() {
            let is_only_use = writes.iter().filter(|(_, other)| *other == source).count() == 1;
            match self.uops[start..].last_mut() {
                // The micro-operation that has just computed it can put it in its place.
                Some(last) if index == 0 && is_only_use && last.d > DISCARD && source == Source::Slot(last.d) => {
                    last.d = slot
                }
                _ => self.copy(slot, source),
            }
        }
        Some(())
    }

    /// Computes a meaning's first `count` nodes, unless one of them is wider than a slot.
    fn evaluate(&mut self, meaning: &Meaning, count: usize) -> Option<SmallVec<[Source; 8]>> {
        let nodes = &meaning.nodes[..count];
        if count > MAX_NODES || nodes.iter().any(|node| node.ty.is_vector() || node.ty.bits() > 64) {
            return None;
        }
        let mut sources: SmallVec<[Source; 8]> = SmallVec::new();
        for node in nodes {
            let source = match node.term {
                Term::Read(place) => self.read(place, node.ty),
                Term::Constant(value) => Source::Constant(value as u64),
                Term::Apply(op, arguments) => {
                    let values = arguments.map(|argument| sources[argument.index()]);
                    self.apply(op, node.ty, meaning.node(arguments[0]).ty, &values[..op.arity()])
                }
                Term::HostCall { .. } => unreachable!("a host call takes the plain path"),
            };
            sources.push(source);
        }
        Some(sources)
    }

    /// What each slot of some results is to hold.
    fn writes(
        &mut self,
        results: impl Iterator<Item = (Place, NodeId)>,
        sources: &[Source],
    ) -> SmallVec<[(Slot, Source); 4]> {
        let mut writes = SmallVec::new();
        for (place, node) in results {
            let source = sources[node.index()];
            match self.decoded.binding(self.form, place) {
                Binding::Register(slot) | Binding::Modified(slot, ..) if slot::is_vector(slot) => {
                    writes.extend([(slot, source), (slot.next(), Source::Constant(0))]);
                }
                Binding::Register(slot) | Binding::Modified(slot, ..) => writes.push((slot, source)),
                Binding::Pair(low) => {
                    let bits = self.machine.model.word_bits;
                    writes.push((low, self.wide(Op::And, source, Source::Constant(mask(bits) as u64))));
                    writes.push((slot::partner(low), self.wide(Op::LShr, source, Source::Constant(bits.into()))));
                }
                Binding::Value(_) => {}
            }
        }
        writes
    }

    /// Readies assignments that must happen at once or not at all. It checks any new value of `sp`, and from the
    /// write at `first_exposed` on, it copies out each source register, which might change before it is read.
    fn secure(&mut self, writes: &mut [(Slot, Source)], first_exposed: usize) {
        for (index, (slot, source)) in writes.iter_mut().enumerate() {
            if *slot == self.lowering.stack_pointer {
                let a = self.in_slot(*source);
                self.push(Uop { code: Code::CheckStack, a, b: slot::ZERO, ..Uop::default() });
            }
            if index >= first_exposed && matches!(*source, Source::Slot(from) if from < slot::REGISTERS_END) {
                let saved = self.temporary();
                self.copy(saved, *source);
                *source = Source::Slot(saved);
            }
        }
    }

    /// The one meaning wider than a slot that is common in cold code: a plain copy of a vector register.
    fn move_vector(&mut self, meaning: &Meaning) -> Option<()> {
        let ([node], [(place, _)]) = (&meaning.nodes[..], &meaning.results[..]) else { return None };
        let Term::Read(from) = node.term else { return None };
        match (self.decoded.binding(self.form, *place), self.decoded.binding(self.form, from)) {
            (Binding::Register(to), Binding::Register(from)) if node.ty.bits() == 128 => {
                self.copy(to, Source::Slot(from));
                self.copy(to.next(), Source::Slot(from.next()));
                Some(())
            }
            _ => None,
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
            Binding::Modified(slot, modifiers, float) => {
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
