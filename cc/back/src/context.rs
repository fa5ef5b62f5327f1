//! What every pass knows: the machine, the module, and what the functions compiled so far do.

use cranelift_entity::SecondaryMap;
use zsim_cost::LoopForms;
use zsim_ir::{Module, Symbol};
use zsim_isa::{File, FormId, Machine, OperandKind, Reach, Register, SystemForms};
use zsim_mir::{AccessKind, Addressing, Function, Imm, Inst, Opcode, Operand, Reg, Role, Skeleton};

use crate::branches::conditions::ConditionalJump;
use crate::forms::Forms;
use crate::regset::RegSet;
use crate::{Goal, Options};
use zsim_isa::Convention;

/// A saved register's share of the cycles that moving `sp` takes.
const FRAME_SHARE: f32 = 0.75;

pub struct Context<'a> {
    pub machine: &'a Machine,
    pub module: &'a Module,
    pub options: Options,
    pub skeleton: Skeleton,
    pub system_forms: SystemForms,
    pub forms: Forms<'a>,
    pub conditional_jumps: Vec<ConditionalJump>,
    loop_forms: LoopForms,
    pub convention: Convention,
    /// The general registers outside bank 0, if moves can reach them.
    pub far_registers: RegSet,
    /// What a call that returns twice leaves unknown: `longjmp` restores only `sp` and the frame register.
    pub everything: RegSet,
    /// Whether every access can be made at any distance from `sp`, so that a frame needs no cursor.
    pub reaches_frame_by_offsets: bool,
    pub summaries: SecondaryMap<Symbol, Option<Box<Summary>>>,
    pub entries: SecondaryMap<Symbol, StepsOnEntry>,
}

/// What a compiled function asks of its callers, and does to them.
#[derive(Clone)]
pub struct Summary {
    pub clobbers: RegSet,
    /// The standing steps that it expects to be set.
    pub expects: RegSet,
}

/// How a function stands to the standing steps when it is entered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StepsOnEntry {
    /// It sets those that it needs.
    #[default]
    Open,
    /// It sets them all, for the sake of the `Private` functions that may be called through pointers.
    Gateway,
    /// It finds them set.
    Private,
}

impl<'a> Context<'a> {
    pub fn new(machine: &'a Machine, module: &'a Module, options: Options) -> Context<'a> {
        let skeleton = Skeleton::new(machine);
        let words = [File::General, File::Index, File::Modify];
        let copies = words.into_iter().flat_map(|to| words.map(|from| Role::Copy { to, from }));
        let moves_reach_far = copies.chain([Role::Constant(File::General)]).all(|role| {
            let operands = &machine.form(skeleton.form(role)).operands;
            operands.iter().all(|it| !matches!(it.kind, OperandKind::Register(spec) if spec.reach != Reach::Any))
        });
        let convention = Convention::new(machine);
        let is_home = |register| machine.is_far(register, 0) && !machine.is_kept_for_handlers(register);
        let far_registers = machine.all_registers().filter(|&it| moves_reach_far && is_home(it)).collect();
        let reaches_far = |kind, bytes| skeleton.modes.by_constant(kind, Addressing::Offset, bytes).is_some();
        let most = (zsim_isa::mask(machine.model.pointer_bits) >> 1) as i32;
        let reaches_frame_by_offsets = skeleton.modes.accesses().all(|(kind, _)| {
            kind.access.space != 0 || [most, -most, 1].into_iter().all(|bytes| reaches_far(kind, bytes))
        });
        Context {
            reaches_frame_by_offsets,
            machine,
            module,
            options,
            skeleton,
            system_forms: machine.system_forms(),
            forms: Forms::new(machine),
            conditional_jumps: ConditionalJump::all(machine),
            loop_forms: LoopForms::new(machine),
            everything: (convention.scratch | convention.preserved) - [convention.frame_register].into_iter().collect(),
            convention,
            far_registers,
            summaries: SecondaryMap::new(),
            entries: SecondaryMap::new(),
        }
    }

    /// What a function's flags and attributes forbid.
    pub fn restrictions(&self, function: Symbol) -> Option<&zsim_ir::Restrictions> {
        self.module.functions[function].as_deref().map(|source| &source.restrictions)
    }

    /// Whether a function handles an interrupt.
    pub fn is_handler(&self, function: Symbol) -> bool {
        self.restrictions(function).is_some_and(|restrictions| restrictions.is_handler)
    }

    /// Whether the level and the function's flags let an optional pass run on it.
    pub fn may_run(&self, pass: &str, function: Symbol) -> bool {
        // A handler has registers to restore on each way out, and pays for each one that it takes.
        if matches!(pass, "tail-calls" | "copy-tails" | "software-pipeline") && self.is_handler(function) {
            return false;
        }
        self.optimises() && self.restrictions(function).is_none_or(|restrictions| restrictions.allows_pass(pass))
    }

    pub fn optimises(&self) -> bool {
        self.options.goal != Goal::Debugging
    }

    pub fn prefers_size(&self) -> bool {
        self.options.goal == Goal::Size
    }

    pub fn has_bundles(&self) -> bool {
        self.machine.slots.len() > 1
    }

    pub fn role(&self, inst: &Inst) -> Option<Role> {
        match inst.opcode {
            Opcode::Form(form) => self.skeleton.role(form),
            _ => None,
        }
    }

    /// The `imm` of an unguarded `add iD, imm`.
    pub fn added_offset(&self, inst: &Inst) -> Option<i32> {
        match (self.role(inst)?, inst.guard, inst.operands.get(1)?) {
            (Role::AddConstant(File::Index), None, &Operand::Imm(Imm::Int(offset))) => Some(offset),
            _ => None,
        }
    }

    /// `add iD, imm`
    pub fn add_offset(&self, new: impl Into<Reg>, old: impl Into<Reg>, offset: i32, like: &Inst) -> Inst {
        let operands = [Operand::tied(new, old), Operand::int(self.wrap(offset))];
        Inst::new(Opcode::Form(self.skeleton.add_constant()), operands, like.loc)
    }

    /// An offset as index arithmetic sees it.
    pub fn wrap(&self, offset: i32) -> i32 {
        let unused = 32 - self.machine.model.pointer_bits;
        offset << unused >> unused
    }

    /// Whether a value survives a move from either file to the other. No `Copy` enters or leaves a further file.
    pub fn same_width(&self, first: File, second: File) -> bool {
        let is_further = |file| matches!(file, File::Further(_));
        first == second
            || !is_further(first) && !is_further(second) && self.machine.bits(first) == self.machine.bits(second)
    }

    pub fn is_far(&self, register: Register) -> bool {
        self.machine.is_far(register, 0)
    }

    /// Whether loads and stores reach a register.
    pub fn reaches_memory(&self, register: Register) -> bool {
        register.file != File::General || u32::from(register.number) < self.machine.banks.memory_registers
    }

    pub fn is_long(&self, value: Imm) -> bool {
        !matches!(value, Imm::Int(number) if !self.machine.is_long(number as u64, 32))
    }

    /// The one machine instruction that this becomes, if it does become one.
    pub fn form_of(&self, function: &Function, inst: &Inst) -> Option<FormId> {
        let file = |position: usize| {
            let operand = inst.operands.get(position)?.as_reg()?;
            Some(function.file(operand.write.or(operand.read)?))
        };
        self.skeleton.find(match &inst.opcode {
            Opcode::Form(form) | Opcode::Branch(form) => return Some(*form),
            Opcode::BeginLoop => return self.loop_form(inst),
            Opcode::Copy => Role::Copy { to: file(0)?, from: file(1)? },
            Opcode::Constant => Role::Constant(file(0)?),
            Opcode::Load(memory) | Opcode::Store(memory) => {
                let kind = AccessKind::of(self.machine, inst, |reg| function.file(reg))?;
                return self.skeleton.modes.form(kind, memory.addressing, &inst.operands);
            }
            Opcode::Call => Role::Call { indirect: file(0).is_some() },
            Opcode::Jump | Opcode::IndirectJump { .. } | Opcode::TailCall => Role::Jump { indirect: file(0).is_some() },
            Opcode::Return if self.is_handler(function.symbol) => return self.system_forms.resume,
            Opcode::Return => Role::Return,
            Opcode::Host(_) => Role::Host,
            Opcode::Halt => Role::Halt,
            Opcode::Bank(_) => Role::Bank,
            _ => return None,
        })
    }

    fn loop_form(&self, beginning: &Inst) -> Option<FormId> {
        match beginning.operands[0] {
            Operand::Imm(Imm::Int(count)) => self.loop_forms.by_number((count as u32).into()),
            _ => self.loop_forms.by_register(),
        }
    }

    /// The cycles that a function spends on saving and restoring a preserved register.
    pub fn preserving_cost(&self, register: Register) -> f32 {
        let moves = if self.reaches_memory(register) { 0 } else { 2 };
        (2 + moves + u32::from(self.is_far(register)) * 2 * self.machine.banks.far_penalty) as f32 + FRAME_SHARE
    }
}
