//! What a form does besides computing its operands, summed up from its meaning when the machine is loaded.
//!
//! This is the one place that looks for accesses and jumps in a meaning. The timing rules, the compiler, the fast
//! engine and the debugger all ask here.

use smallvec::SmallVec;

use crate::{File, Form, Machine, Meaning, NodeId, Op, OperandKind, Place, Register, Term};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    pub access: Option<MemoryAccess>,
    pub transfer: Option<Transfer>,
    /// The position of the operand whose bank it makes current.
    pub new_bank: Option<u8>,
    /// If it opens a hardware loop, the position of the count. The loop's end is the target of its `transfer`.
    pub loop_count: Option<u8>,
    pub calls_host: bool,
    pub halts: bool,
    /// Whether it waits for an interrupt.
    pub waits: bool,
    /// Whether it names a system register, waits for an interrupt or returns from one.
    pub is_system: bool,
    /// Whether it divides integers, and so faults on a zero divisor.
    pub divides: bool,
    /// The registers that it reads, and those that it writes, without an operand for them.
    pub implicit_reads: SmallVec<[Register; 4]>,
    pub implicit_writes: SmallVec<[Register; 4]>,
}

/// The size of an access, and where it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub bytes: u32,
    /// Whether a load narrower than its register extends the sign.
    pub signed: bool,
    pub space: u8,
}

/// A move between memory and a register operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub access: Access,
    pub is_store: bool,
    /// The position of the operand that is loaded or stored. Every other result is an *update*.
    pub data: u8,
    pub address: NodeId,
    /// The address and the updates come from so many of the first nodes, none of which reads memory.
    pub address_nodes: usize,
    pub linear: Option<LinearAddress>,
}

/// Addressing that takes no more than additions to one register. Each field is an operand's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinearAddress {
    pub base: u8,
    /// What is added to the base to give the address.
    pub displacement: Option<u8>,
    /// What is added to the base for good.
    pub step: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TransferKind {
    /// It leaves the address of the next instruction in a register.
    Call,
    /// It goes to the address in the link register.
    Return,
    Jump,
    /// It returns from an interrupt.
    Resume,
}

/// A write to `pc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub kind: TransferKind,
    /// What holds the address to go to.
    pub target: Place,
    /// Where a call leaves its return address.
    pub link: Option<Place>,
    /// The node that says whether it is taken, if it is not always.
    pub condition: Option<NodeId>,
}

impl Effects {
    /// Whether it waits for every result in flight, because the world outside may look at any register.
    pub fn drains(&self) -> bool {
        self.calls_host || self.halts || self.waits || self.transfer_kind() == Some(TransferKind::Resume)
    }

    /// Whether it can be no part of a bundle, whatever the slots take.
    pub fn issues_alone(&self) -> bool {
        self.drains() || self.is_system
    }

    /// Whether it only computes registers from registers and constants.
    pub fn is_computation(&self) -> bool {
        self.access.is_none() && self.transfer.is_none() && self.new_bank.is_none() && !self.issues_alone()
    }

    pub fn transfer_kind(&self) -> Option<TransferKind> {
        self.transfer.map(|transfer| transfer.kind)
    }

    pub fn is_store(&self) -> bool {
        self.access.is_some_and(|access| access.is_store)
    }

    /// Sums up a well-typed meaning. It fails on one that mixes effects in a way that the engines cannot run.
    pub(crate) fn of(machine: &Machine, form: &Form) -> Result<Effects, String> {
        let meaning = &form.meaning;
        let mut effects = Effects::default();
        let mut accesses = 0;
        for node in &meaning.nodes {
            match node.term {
                Term::Read(Place::Register(register)) => effects.implicit_reads.push(register),
                Term::Read(Place::Memory { .. }) => accesses += 1,
                Term::Apply(op, _) => effects.divides |= op.divides(),
                Term::HostCall { .. } => effects.calls_host = true,
                _ => {}
            }
        }
        for &(place, value) in &meaning.results {
            match place {
                Place::Operand(_) => {}
                Place::Register(register) => effects.implicit_writes.push(register),
                Place::Memory { .. } => accesses += 1,
                Place::Pc => effects.transfer = Some(transfer(machine, form, value)?),
                Place::Bank => effects.new_bank = Some(new_bank(machine, form, value)?),
                Place::ExitStatus => effects.halts = true,
                Place::Loop => effects.loop_count = Some(loop_count(form, value)?),
                Place::Context => effects.is_system = true,
                Place::Sleep => effects.waits = true,
            }
        }
        let implicit = effects.implicit_reads.iter().chain(&effects.implicit_writes).map(|register| register.file);
        let mut files = form.operands.iter().filter_map(|operand| operand.kind.file()).chain(implicit);
        effects.is_system |= effects.waits || files.any(|file| file == File::System);
        if meaning.writes(Place::Context) && effects.transfer.is_none() {
            return Err("only a return from an interrupt restores the bank and the loops".to_owned());
        }
        if accesses > 0 {
            effects.access = Some(memory_access(machine, form)?);
        }

        let others =
            [effects.transfer.is_some(), effects.new_bank.is_some(), effects.calls_host, effects.halts, effects.waits];
        if accesses + others.into_iter().filter(|&has| has).count() > 1 {
            return Err("an instruction has at most one access, jump, change of bank or host call".to_owned());
        }
        if effects.transfer.is_none() && meaning.reads(Place::Pc) {
            return Err("only a call reads its own address".to_owned());
        }
        Ok(effects)
    }
}

impl MemoryAccess {
    /// The results that the addressing writes.
    pub fn updates<'a>(&self, meaning: &'a Meaning) -> impl Iterator<Item = (Place, NodeId)> + use<'a> {
        let data = Place::Operand(self.data);
        meaning.results.iter().copied().filter(move |&(place, _)| place != data && !is_memory(place))
    }
}

fn is_memory(place: Place) -> bool {
    matches!(place, Place::Memory { .. })
}

fn operand_read_by(meaning: &Meaning, id: NodeId) -> Option<u8> {
    match meaning.place_read_by(id) {
        Some(Place::Operand(position)) => Some(position),
        _ => None,
    }
}

fn new_bank(machine: &Machine, form: &Form, value: NodeId) -> Result<u8, String> {
    let names_a_bank = |position: u8| form.operand(position).kind == OperandKind::Number { limit: machine.banks.count };
    match operand_read_by(&form.meaning, value) {
        Some(position) if names_a_bank(position) && form.meaning.results.len() == 1 => Ok(position),
        _ => Err("a change of bank takes the bank as an operand, and does nothing else".to_owned()),
    }
}

fn loop_count(form: &Form, value: NodeId) -> Result<u8, String> {
    let has_label = form.operands.iter().any(|operand| operand.kind == OperandKind::Target);
    match operand_read_by(&form.meaning, value) {
        Some(position) if has_label && form.meaning.results.len() == 2 && form.meaning.writes(Place::Pc) => {
            Ok(position)
        }
        _ => Err("a loop takes its count and its end as operands, and does nothing else".to_owned()),
    }
}

fn transfer(machine: &Machine, form: &Form, value: NodeId) -> Result<Transfer, String> {
    let meaning = &form.meaning;
    let is_single_register = |place| match place {
        Place::Operand(position) => matches!(form.operand(position).kind, OperandKind::Register(spec) if !spec.pair),
        _ => matches!(place, Place::Register(_)),
    };
    let is_label = |place| matches!(place, Place::Operand(at) if form.operand(at).kind == OperandKind::Target);
    let is_next_address = |id: NodeId| meaning.place_read_by(id) == Some(Place::Pc);

    let (condition, mut destination) = match meaning.node(value).term {
        Term::Apply(Op::Select, [condition, taken, otherwise]) if is_next_address(otherwise) => {
            (Some(condition), taken)
        }
        _ => (None, value),
    };
    // A system register is a word, which may be wider than a pointer.
    let resumes = meaning.writes(Place::Context);
    if let (true, Term::Apply(Op::Trunc, [word, ..])) = (resumes, meaning.node(destination).term) {
        destination = word;
    }
    let target = meaning.place_read_by(destination).filter(|&place| is_label(place) || is_single_register(place));
    let target = target.ok_or("a jump goes to a label or a register")?;

    let link = meaning.results.iter().find(|&&(place, value)| place != Place::Pc && is_next_address(value));
    let link = link.map(|&(place, _)| place);
    let (kind, results) = match link {
        _ if resumes => (TransferKind::Resume, meaning.results.len()),
        Some(_) => (TransferKind::Call, 2),
        None if target == Place::Register(machine.link_register()) => (TransferKind::Return, 1),
        None => (TransferKind::Jump, meaning.results.len()),
    };
    let has_stray_condition = condition.is_some() && kind != TransferKind::Jump;
    if has_stray_condition || results != meaning.results.len() || !link.is_none_or(is_single_register) {
        return Err("only a jump can have a condition or a meaning".to_owned());
    }
    Ok(Transfer { kind, target, link, condition })
}

/// Finds the one access of a form, whose data must go straight to or from a register operand, in its last result.
fn memory_access(machine: &Machine, form: &Form) -> Result<MemoryAccess, String> {
    let meaning = &form.meaning;
    let unsuitable = || "this action takes one register operand, whose size suits the access".to_owned();
    let (&(destination, value), updates) = meaning.results.split_last().ok_or_else(unsuitable)?;
    let (conversion, source) = match meaning.node(value).term {
        Term::Apply(op @ (Op::SExt | Op::ZExt | Op::Trunc), [source, ..]) => (Some(op), source),
        _ => (None, value),
    };
    let (is_store, data, space, address, in_memory) = match (destination, meaning.place_read_by(source)) {
        (Place::Memory { space, address }, Some(Place::Operand(data))) => (true, data, space, address, value),
        (Place::Operand(data), Some(Place::Memory { space, address })) => (false, data, space, address, source),
        _ => return Err(unsuitable()),
    };

    let moved = meaning.node(in_memory).ty;
    let access = Access { bytes: moved.bits() / 8, signed: !is_store && conversion == Some(Op::SExt), space };
    let OperandKind::Register(register) = form.operand(data).kind else { return Err(unsuitable()) };
    let room = machine.register_bytes(register.file);
    let is_sized = match register.file {
        File::General => access.bytes <= room,
        File::Vector => (4..=room).contains(&access.bytes) && conversion.is_none(),
        File::Further(_) => access.bytes <= room,
        File::System => false,
        _ => access.bytes == room,
    };
    let is_whole_bytes = moved.is_int() && moved.bits() >= 8 && moved.bits().is_power_of_two();
    let fills_with_zeros = is_store && conversion == Some(Op::ZExt);
    if !is_sized || !is_whole_bytes || fills_with_zeros || register.pair || register.modifiers.is_some() {
        return Err(unsuitable());
    }

    let last_needed = updates.iter().map(|&(_, value)| value).fold(address, NodeId::max);
    let address_nodes = last_needed.index() + 1;
    let data_nodes = 1 + usize::from(conversion.is_some());
    let updates_data = updates.iter().any(|&(place, _)| place == Place::Operand(data));
    if source.index() < address_nodes || meaning.nodes.len() != address_nodes + data_nodes || updates_data {
        return Err("the addressing of an access cannot use its data".to_owned());
    }
    Ok(MemoryAccess {
        access,
        is_store,
        data,
        address,
        address_nodes,
        linear: linear_address(meaning, address, updates),
    })
}

fn linear_address(meaning: &Meaning, address: NodeId, updates: &[(Place, NodeId)]) -> Option<LinearAddress> {
    let sum_of_operands = |id: NodeId| match meaning.node(id).term {
        Term::Apply(Op::Add, [left, right, _]) => operand_read_by(meaning, left).zip(operand_read_by(meaning, right)),
        _ => None,
    };
    let (base, displacement) = match sum_of_operands(address) {
        Some((base, displacement)) => (base, Some(displacement)),
        None => (operand_read_by(meaning, address)?, None),
    };
    let step = match *updates {
        [] => None,
        [(place, value)] => {
            let (stepped, step) = sum_of_operands(value)?;
            if place != Place::Operand(base) || stepped != base {
                return None;
            }
            Some(step)
        }
        _ => return None,
    };
    Some(LinearAddress { base, displacement, step })
}
