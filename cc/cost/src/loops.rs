//! The ways in which a machine can count a loop's trips: as a hardware loop, or by a decrement-and-branch.

use zsim_ir::{Callee, Function, Kind, Value};
use zsim_isa::{File, Form, FormId, Machine, NodeId, Op, OperandKind, Place, Term, signed};

use crate::{CostModel, form_cost};

/// A copy or a fill of more words than this is taken to become a call.
const MOST_INLINE_WORDS: u128 = 8;

/// The forms that open a hardware loop, the cheapest first.
#[derive(Clone, Default)]
pub struct LoopForms {
    by_register: Option<FormId>,
    /// Each with the least count that it cannot hold.
    by_number: Vec<(FormId, u64)>,
}

/// A jump that adds `step` to a general register, and is taken while the sum is `op` to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CountingJump {
    /// 1 or -1.
    pub step: i128,
    /// `Ne`, or `SGt` for a step of -1.
    pub op: Op,
    pub last: i128,
}

impl LoopForms {
    pub fn new(machine: &Machine) -> LoopForms {
        let mut forms: Vec<_> = machine.forms().filter(|(_, form)| form.effects.loop_count.is_some()).collect();
        forms.sort_by_key(|(_, form)| form_cost(form));
        let mut found = LoopForms::default();
        for (id, form) in forms {
            match form.effects.loop_count.map(|position| form.operand(position).kind) {
                Some(OperandKind::Register(spec)) if spec.file == File::General => {
                    found.by_register.get_or_insert(id);
                }
                Some(OperandKind::Immediate { .. }) => found.by_number.push((id, 1 << machine.model.word_bits)),
                Some(OperandKind::Number { limit }) => found.by_number.push((id, limit.into())),
                _ => {}
            }
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.by_register.is_none() && self.by_number.is_empty()
    }

    /// The form that takes its count from a general register.
    pub fn by_register(&self) -> Option<FormId> {
        self.by_register
    }

    /// The form that holds this count itself.
    pub fn by_number(&self, count: u64) -> Option<FormId> {
        self.by_number.iter().find(|&&(_, limit)| count < limit).map(|&(form, _)| form)
    }

    /// Whether some form can take a count, which is `None` unless it is known.
    pub fn can_take(&self, count: Option<u64>) -> bool {
        self.by_register.is_some() || count.is_some_and(|count| self.by_number(count).is_some())
    }
}

impl CountingJump {
    /// The cheapest that a machine has.
    pub(crate) fn find(machine: &Machine) -> Option<CountingJump> {
        let counting = machine.forms.iter().filter_map(|form| Some((form, CountingJump::of(form)?)));
        let usable = counting.filter(|(form, _)| form.occupancy + form.taken <= 2 + machine.penalty.taken_branch);
        usable.min_by_key(|(form, jump)| (form.occupancy + form.taken, jump.op != Op::Ne)).map(|(_, jump)| jump)
    }

    fn of(form: &Form) -> Option<CountingJump> {
        let meaning = &form.meaning;
        let condition = form.effects.transfer.filter(|_| form.operands.len() == 2)?.condition?;
        let &(counter @ Place::Operand(position), sum) = meaning.results.iter().find(|it| it.0 != Place::Pc)? else {
            return None;
        };
        let number = |id: NodeId| match meaning.node(id).term {
            Term::Constant(bits) => Some(signed(bits, meaning.node(id).ty.bits())),
            _ => None,
        };
        let is_counter = |id: NodeId| meaning.place_read_by(id) == Some(counter);
        let step = match meaning.node(sum).term {
            Term::Apply(Op::Add, [old, step, _]) if is_counter(old) => number(step)?,
            Term::Apply(Op::Sub, [old, step, _]) if is_counter(old) => -number(step)?,
            _ => return None,
        };

        let Term::Apply(op, [tested, bound, _]) = meaning.node(condition).term else { return None };
        let (op, last) = match (op, number(bound)?) {
            (Op::Ne, bound) | (Op::UGt, bound @ 0) if is_counter(tested) => (Op::Ne, bound + step),
            (Op::Ne, bound) | (Op::UGt, bound @ 0) if tested == sum => (Op::Ne, bound),
            (Op::SGt, bound @ (-1 | 0)) if tested == sum && step == -1 => (Op::SGt, bound),
            (Op::SGe, bound @ (0 | 1)) if tested == sum && step == -1 => (Op::SGt, bound - 1),
            _ => return None,
        };
        let is_word =
            matches!(form.operand(position).kind, OperandKind::Register(it) if it.file == File::General && !it.pair);
        (is_word && step.abs() == 1 && meaning.results.len() == 2).then_some(CountingJump { step, op, last })
    }
}

impl CostModel {
    pub fn loop_forms(&self) -> &LoopForms {
        &self.loop_forms
    }

    pub fn counting_jump(&self) -> Option<CountingJump> {
        self.counting_jump
    }

    /// Whether legalising is expected to make a call of an instruction that is none.
    pub fn becomes_call(&self, function: &Function, value: Value) -> bool {
        match *function.kind(value) {
            Kind::Copy { size, .. } | Kind::Fill { size, .. } => {
                let most = MOST_INLINE_WORDS * u128::from(self.model.word_bytes());
                function.as_constant(size).is_none_or(|bytes| bytes > most)
            }
            // A division by a constant becomes shifts or a multiplication.
            Kind::Op(op, [_, divisor, _], _) if op.divides() && function.as_constant(divisor).is_some() => {
                let is_shift = function.as_constant(divisor).is_some_and(u128::is_power_of_two);
                !is_shift && (self.on_words(Op::Mul).is_none() || self.registers(function.ty(value)) > 1)
            }
            Kind::Op(..) => {
                let (own, routine) = (self.instruction(function, value), self.support_routine());
                own.instructions >= routine.instructions && own.occupancy >= routine.occupancy
            }
            _ => false,
        }
    }
}

/// Whether the rules of a hardware loop keep an instruction out of its body.
pub fn is_barred_from_loops(machine: &Machine, function: &Function, value: Value) -> bool {
    let Kind::Call(call) = function.kind(value) else { return false };
    match &call.callee {
        Callee::Function(_) => true,
        Callee::Assembly(assembly) => !assembly.template.lines().all(|line| only_computes(machine, line)),
        Callee::Host(_) | Callee::Halt | Callee::Instruction(_) | Callee::Addressing(_) => false,
    }
}

/// Whether a line of assembly is sure to hold nothing but instructions that leave control and the loops alone. A label,
/// a directive or a macro may do anything.
fn only_computes(machine: &Machine, line: &str) -> bool {
    let code = line.split(';').next().unwrap_or_default();
    code.split("||").all(|part| {
        let part = part.trim_start();
        let unguarded = part.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or(part, |(_, rest)| rest);
        let mut words = unguarded.split(|it: char| it.is_whitespace() || it == ',');
        let Some(mnemonic) = words.find(|word| !word.is_empty()) else { return true };
        let forms = || machine.forms.iter().filter(|form| form.mnemonic.eq_ignore_ascii_case(mnemonic));
        let mut system = machine.registers_of(File::System).map(|register| machine.register_name(register).to_string());
        forms().next().is_some()
            && forms().all(|form| form.effects.transfer.is_none())
            && !system.any(|name| words.clone().any(|word| word.eq_ignore_ascii_case(&name)))
    })
}
