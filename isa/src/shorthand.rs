//! The meanings that a machine file's `action` and `access` stand for.
//!
//! Machine files, and the machine descriptions of the first format, are the only things that speak of actions.

use std::sync::Arc;

use crate::{Access, AddressSyntax, File, Machine, Meaning, NodeId, Op, OperandKind, OperandSpec, Place, Term, Type};
use crate::{Register, SavedState};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ControlAction {
    Jump,
    Call,
    Return,
    Bank,
    Host,
    Halt,
    Loop,
    Wait,
    Resume,
}

/// One way to address memory, with one choice of kinds for its operands.
#[derive(Clone)]
pub(crate) struct AddressMode {
    pub syntax: Arc<AddressSyntax>,
    /// They follow the data operand, so the meaning numbers them from 1.
    pub operands: Vec<OperandSpec>,
    /// Its results are the updates.
    pub meaning: Meaning,
    pub address: NodeId,
    /// Whether its forms take numbers from their entry's `opcode`.
    pub is_numbered: bool,
}

impl ControlAction {
    /// The meaning of a form with these operands, or else what operands the action takes.
    pub fn meaning(self, machine: &Machine, operands: &[OperandKind]) -> Result<Meaning, String> {
        use ControlAction::*;
        let is_target = |kind: OperandKind| kind == OperandKind::Target || kind.file() == Some(File::Index);
        let (fits, needs) = match self {
            Jump | Call => {
                (matches!(*operands, [kind] if is_target(kind)), "one operand: a label or an index register")
            }
            Bank => (operands == [OperandKind::Number { limit: machine.banks.count }], "one operand: bank"),
            Host => (matches!(operands, [OperandKind::Number { .. }]), "one operand: a range"),
            Loop => (
                matches!(*operands, [count, OperandKind::Target] if is_word(machine, count)),
                "two operands: a count, which is a register or an immediate as wide as a word, and a label",
            ),
            Return | Halt | Wait | Resume => (operands.is_empty(), "no operands"),
        };
        if !fits {
            return Err(format!("this action takes {needs}"));
        }
        if self == Loop && machine.loop_depth == 0 {
            return Err("this machine has no hardware loops; set loops.depth".to_owned());
        }
        if matches!(self, Wait | Resume) && machine.interrupts.is_none() {
            return Err("this machine has no interrupts; add the table [interrupts]".to_owned());
        }

        let (word, pointer) = (machine.model.word(), machine.model.offset());
        let (operand, link) = (Term::Read(Place::Operand(0)), Place::Register(machine.link_register()));
        let host_words = machine.host_registers().map(Place::Register);
        let mut meaning = Meaning::default();
        meaning.results = match self {
            Jump => vec![(Place::Pc, meaning.add(operand, pointer))],
            Call => {
                vec![(Place::Pc, meaning.add(operand, pointer)), (link, meaning.add(Term::Read(Place::Pc), pointer))]
            }
            Return => vec![(Place::Pc, meaning.add(Term::Read(link), pointer))],
            Bank => vec![(Place::Bank, meaning.add(operand, Type::I32))],
            Host => {
                let number = meaning.add(operand, Type::I32);
                let arguments = host_words.map(|place| meaning.add(Term::Read(place), word));
                vec![(host_words[0], meaning.add(Term::HostCall { number, arguments }, word))]
            }
            Halt => {
                let status = meaning.add(Term::Read(host_words[0]), word);
                vec![(Place::ExitStatus, converted(&mut meaning, status, Type::I8, Op::ZExt))]
            }
            Loop => {
                let (count, zero) = (meaning.add(operand, word), meaning.add(Term::Constant(0), word));
                let is_skipped = meaning.add(Term::Apply(Op::Eq, [count, zero, NodeId::default()]), Type::BOOL);
                vec![(Place::Loop, count), jump_result(machine, &mut meaning, 1, Some(is_skipped))]
            }
            Wait => vec![(Place::Sleep, meaning.add(Term::Constant(1), Type::BOOL))],
            Resume => resume_results(machine, &mut meaning),
        };
        Ok(meaning)
    }
}

/// An immediate has no width until a meaning gives it one.
fn is_word(machine: &Machine, kind: OperandKind) -> bool {
    match kind {
        OperandKind::Register(spec) => {
            matches!(spec.file, File::General | File::Index | File::Modify | File::Further(_))
                && !spec.pair
                && machine.bits(spec.file) == machine.model.word_bits
        }
        OperandKind::Immediate { bits } => bits == 0 || bits == machine.model.word_bits,
        OperandKind::Number { .. } => true,
        OperandKind::Target => false,
    }
}

/// The write to `pc` of a jump to the operand at a position, which is taken if a condition holds.
pub(crate) fn jump_result(
    machine: &Machine,
    meaning: &mut Meaning,
    position: u8,
    condition: Option<NodeId>,
) -> (Place, NodeId) {
    let pointer = machine.model.offset();
    let target = meaning.add(Term::Read(Place::Operand(position)), pointer);
    let Some(condition) = condition else { return (Place::Pc, target) };
    let next = meaning.add(Term::Read(Place::Pc), pointer);
    (Place::Pc, meaning.add(Term::Apply(Op::Select, [condition, target, next]), pointer))
}

/// Puts back all that an interrupt saved, and enables interrupts.
fn resume_results(machine: &Machine, meaning: &mut Meaning) -> Vec<(Place, NodeId)> {
    let word = machine.model.word();
    let saved = [Register::SAVED_PC, Register::SAVED_STATE, Register::SAVED_PREDICATES];
    let [pc, state, predicates] = saved.map(|register| meaning.add(Term::Read(Place::Register(register)), word));
    let mut results = vec![
        (Place::Pc, converted(meaning, pc, machine.model.offset(), Op::ZExt)),
        (Place::Context, state),
        (Place::Register(Register::ENABLED), meaning.add(Term::Constant(1), word)),
    ];

    let mut bit_of = |value: NodeId, bit: u32| {
        let count = meaning.add(Term::Constant(bit.into()), word);
        let shifted = meaning.add(Term::Apply(Op::LShr, [value, count, NodeId::default()]), word);
        converted(meaning, shifted, Type::BOOL, Op::ZExt)
    };
    results.push((Place::CARRY, bit_of(state, SavedState::CARRY_BIT)));
    for predicate in machine.registers_of(File::Predicate) {
        results.push((Place::Register(predicate), bit_of(predicates, predicate.number.into())));
    }
    results
}

impl AddressMode {
    /// The meaning of a load into, or a store from, a first operand in this file.
    pub fn access_meaning(&self, machine: &Machine, file: File, access: Access, is_store: bool) -> Meaning {
        let mut meaning = self.meaning.clone();
        let (memory, data) = (Place::Memory { space: access.space, address: self.address }, Place::Operand(0));
        let in_memory = Type::int(8 * access.bytes.clamp(1, 16));
        // A vector register has no width of its own: it gives its low bits, and takes a value of any size.
        let in_register =
            if file == File::Vector && !access.signed { in_memory } else { Type::int(machine.bits(file)) };

        // The data comes after the updates, so that a load into its own base leaves the loaded value there.
        let result = if is_store {
            // A word that does not fill its bytes is stored with its sign.
            let value = meaning.add(Term::Read(data), in_register);
            (memory, converted(&mut meaning, value, in_memory, Op::SExt))
        } else {
            let value = meaning.add(Term::Read(memory), in_memory);
            (data, converted(&mut meaning, value, in_register, if access.signed { Op::SExt } else { Op::ZExt }))
        };
        meaning.results.push(result);
        meaning
    }
}

/// An integer at another width, where `extension` is the operation that widens it.
fn converted(meaning: &mut Meaning, value: NodeId, to: Type, extension: Op) -> NodeId {
    let op = match meaning.node(value).ty.bits().cmp(&to.bits()) {
        std::cmp::Ordering::Equal => return value,
        std::cmp::Ordering::Less => extension,
        std::cmp::Ordering::Greater => Op::Trunc,
    };
    meaning.add(Term::Apply(op, [value, NodeId::default(), NodeId::default()]), to)
}
