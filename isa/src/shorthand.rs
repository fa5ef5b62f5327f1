//! The meanings that a machine file's `action` and `access` stand for.
//!
//! Machine files, and the machine descriptions of the first format, are the only things that speak of actions.

use std::sync::Arc;

use crate::{Access, AddressSyntax, File, Machine, Meaning, NodeId, Op, OperandKind, OperandSpec, Place, Term, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ControlAction {
    Jump,
    Call,
    Return,
    Bank,
    Host,
    Halt,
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
            Return | Halt => (operands.is_empty(), "no operands"),
        };
        if !fits {
            return Err(format!("this action takes {needs}"));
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
        };
        Ok(meaning)
    }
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
