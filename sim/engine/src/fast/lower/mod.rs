//! Turns an instruction into the interpreter's micro-operations, from its form's meaning.
//!
//! Whatever can decline comes before the first write to a register, so a declined step has changed nothing.

mod access;
mod bundle;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_asm::Executable;
use zsim_isa::{Form, Machine, Meaning, NodeId, Op, Place, Term, Type, mask};

use super::step::{StepId, StepKind};
use super::uop::{Code, General, Uop};
use crate::decode::{Binding, Decoded, Part, jump_targets};
use crate::slot::{self, Slot};
use crate::{LoopBody, TransferKind};

/// Takes results that nobody wants.
const DISCARD: Slot = slot::FIRST_TEMPORARY;
/// A bundle of larger meanings could run out of temporary slots, and takes the plain path.
const MAX_NODES: usize = 1024;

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

    /// Appends at least one micro-operation. `loops` are the open ones.
    pub(crate) fn lower(
        &mut self,
        executable: &Executable,
        decoded: &Decoded,
        kind: StepKind,
        loops: &[LoopBody],
        id: StepId,
        uops: &mut Vec<Uop>,
    ) {
        let (machine, start, part) = (&executable.machine, uops.len(), &decoded.parts[0]);
        let form = part.form(machine);
        let mut out = Emitter { lowering: self, machine, part, form, index: 0, uops, id, temporaries: DISCARD };
        let does_several_things = decoded.parts.len() > 1
            || form.effects.transfer.is_some_and(|transfer| {
                let has_meaning = transfer.link.is_none() && form.meaning.results.len() > 1;
                let must_stay_in_loop = !loops.is_empty() && part.target_slot(form).is_some();
                transfer.condition.is_some() || has_meaning || must_stay_in_loop
            });
        if !does_several_things {
            out.lone_instruction(kind);
        } else if kind == StepKind::Plain
            || out.bundle(decoded, jump_targets(executable, loops), loops.len() as u32).is_none()
        {
            out.uops.truncate(start);
            out.push(Uop::default());
        }
        if out.uops.len() == start {
            out.copy(DISCARD, Source::Constant(0));
        }
    }

    /// Appends the micro-operations for the end of the loop at a level.
    pub(crate) fn lower_loop_end(&self, machine: &Machine, level: u32, step: StepId, uops: &mut Vec<Uop>) {
        let (counter, bits) = (slot::loop_count(level), machine.model.word_bits);
        let uop = Uop { a: counter, step, ..Uop::default() };
        uops.push(Uop {
            code: Code::Add,
            bits: bits as u8,
            d: counter,
            b: slot::ZERO,
            value: mask(bits) as u32,
            ..uop
        });
        uops.push(Uop { code: Code::Jump, bits: 0, value: StepId::NONE.as_u32(), ..uop });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Slot(Slot),
    Constant(u64),
}

/// What each of some slots is to hold.
type Writes = SmallVec<[(Slot, Source); 4]>;

/// A guard, or the condition of a jump: it holds unless a slot has some value.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Test {
    slot: Slot,
    fails_at: u8,
}

const ALWAYS: Test = Test { slot: slot::ZERO, fails_at: 1 };

struct Emitter<'a> {
    lowering: &'a mut Lowering,
    machine: &'a Machine,
    /// The part at hand, its form, and its position in its bundle.
    part: &'a Part,
    form: &'a Form,
    index: u8,
    uops: &'a mut Vec<Uop>,
    id: StepId,
    /// The last temporary slot in use.
    temporaries: Slot,
}

impl<'a> Emitter<'a> {
    fn turn_to(&mut self, decoded: &'a Decoded, index: usize) {
        self.part = &decoded.parts[index];
        (self.form, self.index) = (self.part.form(self.machine), index as u8);
    }

    fn push(&mut self, uop: Uop) {
        self.uops.push(Uop { step: self.id, part: self.index, ..uop });
    }

    fn temporary(&mut self) -> Slot {
        self.temporaries = self.temporaries.next();
        self.temporaries
    }

    fn guard(&self) -> Test {
        let guard = self.part.instruction.guard;
        guard.map_or(ALWAYS, |guard| Test { slot: slot::predicate(guard.predicate), fails_at: guard.negated.into() })
    }

    /// Has the interpreter skip what `emit` adds unless a test holds.
    fn only_if<T>(&mut self, test: Test, emit: impl FnOnce(&mut Self) -> T) -> T {
        if test == ALWAYS {
            return emit(self);
        }
        let skip = self.uops.len();
        self.push(Uop { code: Code::Skip, a: test.slot, bits: test.fails_at, ..Uop::default() });
        let result = emit(self);
        self.uops[skip].value = (self.uops.len() - skip - 1) as u32;
        result
    }

    fn lone_instruction(&mut self, kind: StepKind) {
        if let StepKind::Transfer(TransferKind::Jump, Some(_)) = kind {
            return self.jump_direct(self.guard());
        }
        self.only_if(self.guard(), |this| {
            let (start, form) = (this.uops.len(), this.form);
            let lowered = match (kind, &form.effects.access) {
                (StepKind::Transfer(..), _) => {
                    this.transfer();
                    Some(())
                }
                (StepKind::Straight, Some(access)) => this.lone_access(access),
                // The bank is part of the timing state, so there is nothing left to do.
                (StepKind::Straight, None) if form.effects.new_bank.is_some() => Some(()),
                (StepKind::Straight, None) => this.compute(&form.meaning),
                (StepKind::Plain | StepKind::LoopEnd(_), _) => None,
            };
            if lowered.is_none() {
                this.uops.truncate(start);
                this.push(Uop::default());
            }
        });
    }

    fn transfer(&mut self) {
        let link = self.part.link_slot(self.form).unwrap_or(DISCARD);
        if let Some(target) = self.part.target_slot(self.form) {
            self.jump_indirect(target, link);
        } else {
            self.copy(link, Source::Constant((self.part.next & self.lowering.pointer_mask).into()));
            self.jump_direct(ALWAYS);
        }
    }

    fn jump_direct(&mut self, Test { slot, fails_at }: Test) {
        self.push(Uop { code: Code::Jump, a: slot, bits: fails_at, value: StepId::NONE.as_u32(), ..Uop::default() });
    }

    fn jump_indirect(&mut self, target: Slot, link: Slot) {
        let bits = (self.form.effects.transfer_kind() == Some(TransferKind::Jump)).into();
        let value = self.part.next & self.lowering.pointer_mask;
        self.push(Uop { code: Code::JumpIndirect, bits, a: target, d: link, value, ..Uop::default() });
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
        if count > MAX_NODES || nodes.iter().any(|node| node.ty.bits() > 64) {
            return None;
        }
        let mut sources: SmallVec<[Source; 8]> = SmallVec::new();
        for node in nodes {
            let source = match node.term {
                Term::Read(place) => self.read(place, node.ty),
                Term::Constant(value) => Source::Constant(value as u64),
                // This is the choice of the next `pc`, which the jump itself makes.
                Term::Apply(Op::Select, [.., otherwise]) if meaning.place_read_by(otherwise) == Some(Place::Pc) => {
                    Source::Constant(0)
                }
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

    fn writes(&mut self, results: impl Iterator<Item = (Place, NodeId)>, sources: &[Source]) -> Writes {
        let mut writes = SmallVec::new();
        for (place, node) in results {
            let source = sources[node.index()];
            match self.part.binding(self.form, place) {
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
                *source = Source::Slot(self.saved(*source));
            }
        }
    }

    /// A slot that holds a value, and that no write to a register changes.
    fn saved(&mut self, source: Source) -> Slot {
        match source {
            Source::Slot(register) if register < slot::REGISTERS_END => {
                let saved = self.temporary();
                self.copy(saved, source);
                saved
            }
            _ => self.in_slot(source),
        }
    }

    /// The one meaning wider than a slot that is common in cold code: a plain copy of a vector register.
    fn move_vector(&mut self, meaning: &Meaning) -> Option<()> {
        let ([node], [(place, _)]) = (&meaning.nodes[..], &meaning.results[..]) else { return None };
        let Term::Read(from) = node.term else { return None };
        match (self.part.binding(self.form, *place), self.part.binding(self.form, from)) {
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
        match self.part.binding(self.form, place) {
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
        let is_scalar = !ty.is_vector() && !from.is_vector();
        match (op, arguments) {
            (Op::Bitcast, &[value]) => return value,
            (Op::ZExt, &[value]) if is_scalar => return value,
            (Op::Trunc, &[value]) if is_scalar => {
                return self.wide(Op::And, value, Source::Constant(mask(ty.bits()) as u64));
            }
            _ => {}
        }
        let a = self.in_slot(arguments[0]);
        let mut uop = Uop { a, bits: from.bits() as u8, ..Uop::default() };
        if let Some(code) = Code::for_integers(op).filter(|_| is_scalar) {
            (uop.code, (uop.b, uop.value)) = (code, self.second_operand(arguments[1]));
        } else if op == Op::SExt && is_scalar {
            (uop.code, uop.value) = (Code::SignExtend, u64::BITS - ty.bits());
        } else if op == Op::Select && !from.is_vector() {
            let [if_set, if_clear] = [arguments[1], arguments[2]].map(|source| self.in_slot(source));
            (uop.code, uop.b, uop.value) = (Code::Select, if_set, if_clear.0.into());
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
