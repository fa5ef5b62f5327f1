//! Instructions as 16-bit parcels.
//!
//! The first parcel gives the length. Zero is no instruction. Values below `GENERAL` belong to *patterns*,
//! each of which numbers some operand combinations of one form in mixed radix. From `GENERAL` up is the
//! general encoding, which every instruction has:
//!
//! ```text
//! first parcel   111 | opcode (10 bits) | length (2) | guarded (1)
//! the others     from the low bit: the rest of a hashed opcode, the guard, each register and number,
//!                then any immediate's `symbolic` bit, and the immediate or target, sign-extended
//! ```
//!
//! An immediate that a target follows has a second bit, which says whether it takes its whole width or
//! `SHORT_IMMEDIATE_BITS`. A target is held as its distance from the instruction. A form's encodings depend on the form, the sizes
//! of the register files and the list of patterns, and never on the other forms.

use smallvec::SmallVec;

use crate::{File, Form, FormId, Guard, Instruction, Machine, Modifiers, Operand, OperandKind, Register, mask, signed};

/// The most code that one program can have.
pub const MAX_CODE_PARCELS: u32 = 1 << 23;

/// The parcels of one instruction.
pub type Parcels = SmallVec<[u16; 10]>;

pub(crate) const GENERAL: u32 = 0xe000;
/// Opcodes from this one up are hashed, and continue in the second parcel.
pub(crate) const FIRST_HASHED: u32 = 960;
/// On a machine with bundles, this opcode is their prefix.
pub(crate) const BUNDLE_OPCODE: u32 = FIRST_HASHED - 1;
const SHORT_IMMEDIATE_BITS: u32 = 8;
/// How many parcels follow the first, for each value of the length field.
const TAILS: [u32; 4] = [1, 2, 3, 8];

/// The values that a pattern admits for one operand: `low + step * (0..count)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub low: i64,
    pub count: u64,
    pub step: u32,
    pub symbolic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub form: FormId,
    /// Its lowest first parcel.
    pub first: u32,
    pub parcels: u32,
    /// How many predicates it admits as a guard, or 0 for unguarded instructions.
    pub predicates: u32,
    pub fields: Vec<Field>,
}

/// The opcodes and patterns of a machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Encodings {
    /// By form: the opcode field, above which a hashed opcode has its second parcel.
    pub(crate) opcodes: Vec<u32>,
    /// In order of `first`.
    pub(crate) patterns: Vec<Pattern>,
    /// Sorted.
    forms_by_opcode: Vec<(u32, FormId)>,
    /// Shortest first.
    patterns_by_form: Vec<SmallVec<[u32; 4]>>,
}

/// The opcode of a form whose entry gives none. It is FNV-1a, which must never change.
pub(crate) fn hashed_opcode(signature: &str) -> u32 {
    let hash = signature.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (FIRST_HASHED + (hash >> 26)) | (hash & 0xffff) << 10
}

/// How many values of the first parcel a pattern takes.
pub(crate) fn first_parcels(parcels: u32, predicates: u32, fields: &[Field]) -> u64 {
    let guards = u64::from(predicates * 2).max(1);
    let combinations = fields.iter().fold(guards, |product, field| product.saturating_mul(field.count));
    combinations.div_ceil(1 << (16 * (parcels - 1)))
}

impl Encodings {
    /// Fails with two forms that share an opcode.
    pub(crate) fn new(opcodes: Vec<u32>, patterns: Vec<Pattern>) -> Result<Encodings, [FormId; 2]> {
        let mut forms_by_opcode: Vec<_> = opcodes.iter().zip(0..).map(|(&opcode, id)| (opcode, FormId(id))).collect();
        forms_by_opcode.sort_unstable();
        if let Some(clash) = forms_by_opcode.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err([clash[0].1, clash[1].1]);
        }
        let mut patterns_by_form = vec![SmallVec::<[u32; 4]>::new(); opcodes.len()];
        for (pattern, index) in patterns.iter().zip(0..) {
            patterns_by_form[usize::from(pattern.form.0)].push(index);
        }
        for indices in &mut patterns_by_form {
            indices.sort_by_key(|&index| patterns[index as usize].parcels);
        }
        Ok(Encodings { opcodes, patterns, forms_by_opcode, patterns_by_form })
    }
}

/// The bits that hold any number below `count`.
fn bits_for(count: u32) -> u32 {
    u32::BITS - (count - 1).leading_zeros()
}

fn has_target(form: &Form) -> bool {
    form.operands.iter().any(|operand| operand.kind == OperandKind::Target)
}

fn guard_number(guard: Guard) -> u64 {
    u64::from(guard.predicate) * 2 + u64::from(guard.negated)
}

fn numbered_guard(number: u64) -> Guard {
    Guard { predicate: (number / 2) as u8, negated: number % 2 == 1 }
}

/// Bit fields, from the low bit up.
#[derive(Default)]
struct Bits {
    value: u128,
    used: u32,
}

impl Bits {
    fn put(&mut self, value: u64, bits: u32) {
        self.value |= u128::from(value) << self.used;
        self.used += bits;
    }

    fn take(&mut self, bits: u32) -> u64 {
        self.used += bits;
        (self.value >> (self.used - bits) & mask(bits)) as u64
    }
}

impl Machine {
    /// The width of an operand that holds a value.
    pub fn value_bits(&self, kind: OperandKind) -> u32 {
        match kind {
            OperandKind::Immediate { bits } => bits,
            OperandKind::Target => self.model.pointer_bits,
            _ => 32,
        }
    }

    /// Whether the longest general encoding holds the form, with any operands.
    pub(crate) fn is_encodable(&self, form: &Form) -> bool {
        let bits = |kind: OperandKind| match kind {
            OperandKind::Register(spec) => bits_for(self.count(spec.file)) + spec.modifiers.map_or(0, |_| 2),
            OperandKind::Number { limit } => bits_for(limit),
            OperandKind::Immediate { bits } => bits + 1,
            OperandKind::Target => self.value_bits(kind) + 1,
        };
        let fixed = 16 + bits_for(self.registers.predicate * 2);
        fixed + form.operands.iter().map(|operand| bits(operand.kind)).sum::<u32>() <= 16 * TAILS[3]
    }

    /// The number that stands for a value operand.
    fn held_value(&self, kind: OperandKind, value: u64, at: u32) -> i64 {
        let base = if kind == OperandKind::Target { at } else { 0 };
        signed(value.wrapping_sub(base.into()).into(), self.value_bits(kind)) as i64
    }

    /// The operand that a number stands for, if it is a legal one.
    fn operand(&self, kind: OperandKind, held: i64, modifiers: Modifiers, symbolic: bool, at: u32) -> Option<Operand> {
        match kind {
            OperandKind::Register(spec) => {
                let register = Register::new(spec.file, held.try_into().ok()?);
                self.admits(spec, register).then_some(Operand::Register(register, modifiers))
            }
            OperandKind::Number { limit } if !(0..limit.into()).contains(&held) => None,
            _ => {
                let base = if kind == OperandKind::Target { at } else { 0 };
                let value = (held as u64).wrapping_add(base.into()) & mask(self.value_bits(kind)) as u64;
                Some(Operand::Value { value, symbolic })
            }
        }
    }

    /// The shortest encoding of a well-formed instruction at parcel `at`.
    pub fn encode(&self, instruction: &Instruction, at: u32) -> Parcels {
        self.encode_at_least(instruction, at, 1)
    }

    /// The shortest encoding that takes at least `least` parcels. A symbolic immediate takes the same room
    /// whatever its value.
    pub fn encode_at_least(&self, instruction: &Instruction, at: u32, least: u32) -> Parcels {
        let indices = &self.encodings.patterns_by_form[usize::from(instruction.form.0)];
        let mut patterns = indices.iter().map(|&index| &self.encodings.patterns[index as usize]);
        let compact = patterns.find_map(|pattern| {
            if pattern.parcels < least { None } else { self.encode_pattern(pattern, instruction, at) }
        });
        match compact {
            Some(parcels) if parcels.len() <= 2 => parcels,
            _ => {
                let general = self.encode_general(instruction, at, least);
                compact.filter(|parcels| parcels.len() <= general.len()).unwrap_or(general)
            }
        }
    }

    fn encode_pattern(&self, pattern: &Pattern, instruction: &Instruction, at: u32) -> Option<Parcels> {
        let mut number = match instruction.guard {
            None if pattern.predicates == 0 => 0,
            Some(guard) if u32::from(guard.predicate) < pattern.predicates => guard_number(guard),
            _ => return None,
        };
        let specs = &self.form(instruction.form).operands;
        for ((field, operand), spec) in pattern.fields.iter().zip(&instruction.operands).zip(specs) {
            let held = match *operand {
                Operand::Register(register, modifiers) if modifiers == Modifiers::default() => register.number.into(),
                Operand::Value { value, symbolic } if symbolic == field.symbolic => {
                    self.held_value(spec.kind, value, at)
                }
                _ => return None,
            };
            let mut digit = u64::try_from(held.checked_sub(field.low)?).ok()?;
            if field.step != 1 {
                digit = digit.is_multiple_of(field.step.into()).then(|| digit / u64::from(field.step))?;
            }
            number = (digit < field.count).then(|| number * field.count + digit)?;
        }
        number += u64::from(pattern.first) << (16 * (pattern.parcels - 1));
        Some((0..pattern.parcels).rev().map(|index| (number >> (16 * index)) as u16).collect())
    }

    fn encode_general(&self, instruction: &Instruction, at: u32, least: u32) -> Parcels {
        let opcode = self.encodings.opcodes[usize::from(instruction.form.0)];
        let mut tail = Bits::default();
        if opcode % 1024 >= FIRST_HASHED {
            tail.put((opcode >> 10).into(), 16);
        }
        if let Some(guard) = instruction.guard {
            tail.put(guard_number(guard), bits_for(self.registers.predicate * 2));
        }
        let (mut last, form) = (None, self.form(instruction.form));
        for (spec, operand) in form.operands.iter().zip(&instruction.operands) {
            match (spec.kind, *operand) {
                (kind, Operand::Register(register, modifiers)) => {
                    tail.put(register.number.into(), bits_for(self.count(register.file)));
                    if matches!(kind, OperandKind::Register(spec) if spec.modifiers.is_some()) {
                        tail.put(u64::from(modifiers.absolute) * 2 + u64::from(modifiers.negate), 2);
                    }
                }
                (OperandKind::Number { limit }, Operand::Value { value, .. }) => tail.put(value, bits_for(limit)),
                (OperandKind::Immediate { bits }, Operand::Value { value, symbolic }) if has_target(form) => {
                    let short = bits.min(SHORT_IMMEDIATE_BITS);
                    let is_whole = symbolic || signed(value.into(), bits) != signed(value.into(), short);
                    tail.put(u64::from(is_whole) * 2 + u64::from(symbolic), 2);
                    let width = if is_whole { bits } else { short };
                    tail.put(value & mask(width) as u64, width);
                }
                (kind, Operand::Value { value, symbolic }) => last = Some((kind, value, symbolic)),
            }
        }
        if let Some((kind, value, symbolic)) = last {
            let held = self.held_value(kind, value, at);
            let mut bits = 65 - (held ^ held >> 63).leading_zeros();
            if kind != OperandKind::Target {
                tail.put(symbolic.into(), 1);
                bits = if symbolic { self.value_bits(kind) } else { bits };
            }
            tail.value |= (i128::from(held) << tail.used) as u128;
            tail.used += bits;
        }
        let length = TAILS.iter().position(|&parcels| 16 * parcels >= tail.used && parcels + 1 >= least).unwrap_or(3);
        let first = GENERAL | (opcode % 1024) << 3 | (length as u32) << 1 | u32::from(instruction.guard.is_some());
        let rest = (0..TAILS[length]).map(|index| (tail.value >> (16 * index)) as u16);
        std::iter::once(first as u16).chain(rest).collect()
    }

    /// The instruction at parcel `at` of `code`, and its length. A `Target` comes back as a parcel number.
    pub fn decode(&self, code: &[u16], at: u32) -> Option<(Instruction, u32)> {
        self.decode_from(code.get(at as usize..)?, at)
    }

    /// As `decode`, for parcels that start with the instruction.
    pub fn decode_from(&self, parcels: &[u16], at: u32) -> Option<(Instruction, u32)> {
        let (instruction, length) = match u32::from(*parcels.first()?) {
            GENERAL.. => self.decode_general(parcels, at)?,
            _ => self.decode_pattern(parcels, at)?,
        };
        let allowed = |guard: Guard| {
            u32::from(guard.predicate) < self.count(File::Predicate) && self.takes_guard(self.form(instruction.form))
        };
        instruction.guard.is_none_or(allowed).then_some((instruction, length))
    }

    fn decode_pattern(&self, parcels: &[u16], at: u32) -> Option<(Instruction, u32)> {
        let patterns = &self.encodings.patterns;
        let pattern =
            &patterns[patterns.partition_point(|pattern| pattern.first <= parcels[0].into()).checked_sub(1)?];
        let whole = parcels.get(..pattern.parcels as usize)?.iter().fold(0, |all, &next| all << 16 | u64::from(next));
        let mut number = whole - (u64::from(pattern.first) << (16 * (pattern.parcels - 1)));
        let mut operands = SmallVec::new();
        for (field, spec) in pattern.fields.iter().zip(&self.form(pattern.form).operands).rev() {
            let held = field.low.wrapping_add(((number % field.count) as i64).wrapping_mul(field.step.into()));
            operands.push(self.operand(spec.kind, held, Modifiers::default(), field.symbolic, at)?);
            number /= field.count;
        }
        operands.reverse();
        let guard = (pattern.predicates > 0).then(|| numbered_guard(number));
        let in_range = number < u64::from(pattern.predicates * 2).max(1);
        in_range.then_some((Instruction { form: pattern.form, guard, operands }, pattern.parcels))
    }

    fn decode_general(&self, parcels: &[u16], at: u32) -> Option<(Instruction, u32)> {
        let first = u32::from(parcels[0]);
        let length = TAILS[(first >> 1 & 3) as usize];
        let value = parcels.get(1..=length as usize)?.iter().rfold(0, |all, &next| all << 16 | u128::from(next));
        let mut tail = Bits { value, used: 0 };
        let mut opcode = first >> 3 & 1023;
        if opcode >= FIRST_HASHED {
            opcode |= (tail.take(16) as u32) << 10;
        }
        let by_opcode = &self.encodings.forms_by_opcode;
        let form = by_opcode[by_opcode.binary_search_by_key(&opcode, |&(opcode, _)| opcode).ok()?].1;
        let guard = (first & 1 == 1).then(|| numbered_guard(tail.take(bits_for(self.registers.predicate * 2))));
        let (mut operands, mut last) = (SmallVec::new(), None);
        for (index, spec) in self.form(form).operands.iter().enumerate() {
            let mut symbolic = false;
            let (held, signs) = match spec.kind {
                OperandKind::Register(spec) => {
                    (tail.take(bits_for(self.count(spec.file))), spec.modifiers.map_or(0, |_| tail.take(2)))
                }
                OperandKind::Number { limit } => (tail.take(bits_for(limit)), 0),
                OperandKind::Immediate { bits } if has_target(self.form(form)) => {
                    symbolic = tail.take(1) == 1;
                    let width = if tail.take(1) == 1 { bits } else { bits.min(SHORT_IMMEDIATE_BITS) };
                    (signed(tail.take(width).into(), width) as u64, 0)
                }
                kind => {
                    last = Some((index, kind));
                    (0, 0)
                }
            };
            let modifiers = Modifiers { absolute: signs & 2 != 0, negate: signs & 1 != 0 };
            operands.push(self.operand(spec.kind, held as i64, modifiers, symbolic, at)?);
        }
        if let Some((index, kind)) = last {
            let symbolic = kind != OperandKind::Target && tail.take(1) == 1;
            let room = (16 * length).checked_sub(tail.used).filter(|&room| room > 0)?;
            let held = signed(tail.value >> tail.used, room) as i64;
            operands[index] = self.operand(kind, held, Modifiers::default(), symbolic, at)?;
        }
        (tail.used <= 16 * length).then_some((Instruction { form, guard, operands }, length + 1))
    }
}
