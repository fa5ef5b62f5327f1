//! Finds, by their meanings, the forms that the back end writes by itself.

use rustc_hash::FxHashMap;
use zsim_isa::{Access, File, Form, FormId, Machine, Meaning, NodeId, Op, OperandKind, Place, Term, TransferKind};

use crate::{AccessKind, Addressing, Modes, Obstacle, Passage};

/// What a form does, if the back end has a use for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Copy {
        to: File,
        from: File,
    },
    Constant(File),
    /// `add D, imm`, in the general or the index file.
    AddConstant(File),
    /// `add iD, mS`
    AddModify,
    /// A load or store at the address in an index register. `Modes` has its other forms.
    Access(AccessKind),
    Jump {
        indirect: bool,
    },
    Call {
        indirect: bool,
    },
    Return,
    Bank,
    Host,
    Halt,
    /// `sub rD, rS`
    Subtract,
    /// `and rD, imm`
    MaskConstant,
}

pub struct Skeleton {
    forms: FxHashMap<Role, FormId>,
    roles: Vec<Option<Role>>,
    pub modes: Modes,
    /// For each further file.
    passages: Vec<Result<Passage, Obstacle>>,
    /// For each further file, whether a register can be loaded and stored whole.
    whole_accesses: Vec<bool>,
    has_pre_increment: bool,
    /// How many index registers can hold values.
    pub free_index_registers: u32,
}

impl Skeleton {
    pub fn new(machine: &Machine) -> Skeleton {
        let roles: Vec<_> = machine.forms.iter().map(|form| role_of(machine, form)).collect();
        let mut forms = FxHashMap::default();
        for ((id, form), role) in machine.forms().zip(&roles) {
            let Some(role) = *role else { continue };
            let best = forms.entry(role).or_insert(id);
            if cost(form) < cost(machine.form(*best)) {
                *best = id;
            }
        }
        let modes = Modes::new(machine);
        forms.extend(modes.accesses().map(|(kind, form)| (Role::Access(kind), form)));
        let has_pre_increment =
            modes.accesses().any(|(kind, _)| kind.is_load && modes.by_modify(kind, Addressing::PreIncrement).is_some());
        let further = || machine.files().filter(|file| matches!(file, File::Further(_)));
        let passages = further().map(|file| Passage::find(machine, file)).collect();
        let accesses_whole = |file: File| {
            let role = |is_load| Role::access(machine, is_load, file, whole_register(machine, file));
            forms.contains_key(&role(true)) && forms.contains_key(&role(false))
        };
        let whole_accesses = further().map(accesses_whole).collect();
        Skeleton {
            forms,
            roles,
            modes,
            passages,
            whole_accesses,
            has_pre_increment,
            free_index_registers: machine.free_index_registers(),
        }
    }

    pub fn find(&self, role: Role) -> Option<FormId> {
        self.forms.get(&role).copied()
    }

    /// The form for a role that `missing` has vouched for.
    pub fn form(&self, role: Role) -> FormId {
        self.find(role).unwrap_or_else(|| panic!("the machine has no form for {role:?}"))
    }

    pub fn role(&self, form: FormId) -> Option<Role> {
        self.roles[usize::from(form.0)]
    }

    /// The way between a further file and the general registers, if it has one.
    pub fn passage(&self, file: File) -> Option<&Passage> {
        let File::Further(number) = file else { return None };
        self.passages[usize::from(number)].as_ref().ok()
    }

    /// Whether a register of a further file can be loaded and stored whole.
    pub fn accesses_whole(&self, file: File) -> bool {
        matches!(file, File::Further(number) if self.whole_accesses[usize::from(number)])
    }

    /// Why values can get into and out of a further file neither through general registers nor through memory.
    pub fn obstacle(&self, file: File) -> Option<Obstacle> {
        let File::Further(number) = file else { return None };
        self.passages[usize::from(number)].as_ref().err().copied().filter(|_| !self.accesses_whole(file))
    }

    /// Whether an access can do the work of this form on its way, so that it costs nothing.
    pub fn folds_into_address(&self, form: FormId) -> bool {
        self.role(form) == Some(Role::AddModify) && self.has_pre_increment
    }

    /// Whether every function has registers for all the operands of a load or store at once.
    pub fn has_room_for_access(&self, machine: &Machine, form: FormId) -> bool {
        let form = machine.form(form);
        let count = |file| form.operands.iter().filter(|operand| operand.kind.file() == Some(file)).count() as u32;
        // The other general registers must not fill those that the data can be in. One may hold the frame's address.
        let general = machine.banks.memory_registers.min(machine.banks.registers - 1);
        count(File::General) <= general
            && count(File::Index) <= self.free_index_registers
            && count(File::Modify) <= machine.registers.modify.min(4)
    }

    /// `add iD, imm`
    pub fn add_constant(&self) -> FormId {
        self.form(Role::AddConstant(File::Index))
    }

    /// `add iD, mS`
    pub fn add_modify(&self) -> FormId {
        self.form(Role::AddModify)
    }

    /// The roles without which the back end cannot work, and which this machine lacks.
    pub fn missing(&self, machine: &Machine) -> Vec<Role> {
        let words = [File::General, File::Index, File::Modify];
        let mut needed = vec![Role::AddConstant(File::Index), Role::AddModify, Role::Return, Role::Halt];
        needed
            .extend([false, true].into_iter().flat_map(|indirect| [Role::Jump { indirect }, Role::Call { indirect }]));
        needed.extend(words.into_iter().flat_map(|to| words.map(|from| Role::Copy { to, from })));
        needed.extend(words.map(Role::Constant));
        let vectors = (machine.registers.vector > 0).then_some(File::Vector);
        needed.extend(vectors.map(|file| Role::Copy { to: file, from: file }));
        for file in words.into_iter().chain([machine.link_register().file]).chain(vectors) {
            let access = whole_register(machine, file);
            needed.extend([true, false].map(|is_load| Role::access(machine, is_load, file, access)));
        }
        needed.retain(|&role| self.find(role).is_none());
        needed
    }
}

/// The access that moves all of a register to or from the stack.
pub fn whole_register(machine: &Machine, file: File) -> Access {
    Access { bytes: machine.register_bytes(file), signed: false, space: 0 }
}

impl Role {
    pub fn access(machine: &Machine, is_load: bool, file: File, access: Access) -> Role {
        Role::Access(AccessKind::new(machine, is_load, file, access))
    }
}

/// A form without sign modifiers tends to have the shorter encoding.
fn cost(form: &Form) -> (u32, u32, bool) {
    let has_modifiers =
        form.operands.iter().any(|it| matches!(it.kind, OperandKind::Register(spec) if spec.modifiers.is_some()));
    (form.occupancy, form.latency, has_modifiers)
}

fn file_of(form: &Form, position: usize) -> Option<File> {
    match form.operands.get(position)?.kind {
        OperandKind::Register(spec) if !spec.pair => Some(spec.file),
        _ => None,
    }
}

fn role_of(machine: &Machine, form: &Form) -> Option<Role> {
    let effects = &form.effects;
    if effects.access.is_some() {
        return None;
    }
    if let Some(transfer) = effects.transfer {
        let indirect = file_of(form, 0).is_some();
        let only_jumps = transfer.condition.is_none() && form.meaning.results.len() == 1;
        return match transfer.kind {
            TransferKind::Jump if only_jumps => Some(Role::Jump { indirect }),
            TransferKind::Call => Some(Role::Call { indirect }),
            TransferKind::Return => Some(Role::Return),
            TransferKind::Jump | TransferKind::Resume => None,
        };
    }
    if effects.new_bank.is_some() {
        Some(Role::Bank)
    } else if effects.calls_host {
        Some(Role::Host)
    } else if effects.halts {
        Some(Role::Halt)
    } else {
        computing_role(machine, form, form.computation()?)
    }
}

fn computing_role(machine: &Machine, form: &Form, meaning: &Meaning) -> Option<Role> {
    let (&[(Place::Operand(0), result)], [_, second]) = (&meaning.results[..], &form.operands[..]) else {
        return None;
    };
    let to = file_of(form, 0)?;
    let ty = meaning.node(result).ty;
    if ty.lane_bits() * u32::from(ty.lanes) != machine.bits(to) {
        return None;
    }
    let from = file_of(form, 1);
    let is_immediate = second.kind == OperandKind::Immediate { bits: machine.bits(to) };
    let is_operand = |node: NodeId, position: u8| meaning.node(node).term == Term::Read(Place::Operand(position));
    let is_moved = match meaning.node(result).term {
        Term::Apply(Op::Trunc | Op::ZExt, [source, ..]) => is_operand(source, 1),
        _ => is_operand(result, 1),
    };
    if is_moved {
        return if is_immediate { Some(Role::Constant(to)) } else { Some(Role::Copy { to, from: from? }) };
    }
    let Term::Apply(op, [left, right, _]) = meaning.node(result).term else { return None };
    if op.arity() != 2 || !is_operand(left, 0) || !is_operand(right, 1) {
        return None;
    }
    match (op, to, from) {
        (Op::Add, _, None) if is_immediate => Some(Role::AddConstant(to)),
        (Op::Add, File::Index, Some(File::Modify)) => Some(Role::AddModify),
        (Op::Sub, File::General, Some(File::General)) => Some(Role::Subtract),
        (Op::And, File::General, None) if is_immediate => Some(Role::MaskConstant),
        _ => None,
    }
}
