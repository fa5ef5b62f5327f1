//! Runs finished code on symbols.
//!
//! A symbol is a 64-bit hash of the expression that gives it, as in value numbering. Two registers hold the same if their
//! hashes are equal. No algebra is done, since the late passes do none, except to invert a comparison.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_isa::{File, FormId, Register};
use zsim_mir::{Guard, Imm, Inst, Opcode, Operand, Role};

use crate::check::order::{Effect, has_effect};
use crate::context::Context;
use crate::regset::RegSet;

/// For a truth value, the low bit says that it is the opposite of the expression in the other bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbolic(u64);

impl Symbolic {
    fn of(what: impl Hash) -> Symbolic {
        Symbolic(0).with(what)
    }

    /// The symbol for this one combined with something more. The mixing is that of SplitMix64.
    pub fn with(self, more: impl Hash) -> Symbolic {
        let mut bits = FxBuildHasher.hash_one((self.0, more)).wrapping_add(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Symbolic((bits ^ bits >> 31) & !1)
    }

    pub fn constant(value: Imm) -> Symbolic {
        Symbolic::of(("constant", value))
    }

    fn negated_if(self, negates: bool) -> Symbolic {
        Symbolic(self.0 ^ u64::from(negates))
    }
}

/// What has been assumed along one path. The two versions of the code share it.
#[derive(Clone, Default)]
pub struct Assumptions {
    /// The conditions that are true.
    truths: FxHashSet<Symbolic>,
    /// The guarded instructions that one version ran before their conditions were settled. The other must treat them
    /// alike, or their results would be different symbols.
    left_open: FxHashSet<Symbolic>,
}

impl Assumptions {
    pub fn assume(&mut self, condition: Symbolic, holds: bool) {
        self.truths.insert(condition.negated_if(!holds));
    }

    pub fn truth_of(&self, condition: Symbolic) -> Option<bool> {
        [true, false].into_iter().find(|&holds| self.truths.contains(&condition.negated_if(!holds)))
    }
}

/// The code as it was before a pass, or as it is after it.
#[derive(Clone, Copy, Hash)]
pub enum Version {
    Before,
    After,
}

/// The registers and the effects of one version, part of the way along a path.
#[derive(Clone)]
pub struct Execution<'a> {
    context: &'a Context<'a>,
    version: Version,
    /// The registers in which the versions agreed where the path began.
    agreed: RegSet,
    written: FxHashMap<Register, Symbolic>,
    /// The registers that may have been given a value other than their standing step.
    disturbed: RegSet,
    /// The effects that have not yet been compared with the other version's.
    pub effects: Vec<Effect<'a>>,
    /// How often each effect has happened. Two loads from one address need not give the same.
    repeats: FxHashMap<Symbolic, u32>,
    /// Whether the pass may have given a load another register.
    has_renamed_loads: bool,
    /// How often the count of a hardware loop has been tested.
    loop_tests: u32,
    /// The condition of the last `Branch`, which may since have changed its operands.
    last_branch: Option<Symbolic>,
}

type Results = SmallVec<[(Register, Symbolic); 4]>;

impl<'a> Execution<'a> {
    pub fn new(context: &'a Context<'a>, version: Version, agreed: RegSet) -> Execution<'a> {
        let (written, disturbed, repeats) = Default::default();
        Execution {
            context,
            version,
            agreed,
            written,
            disturbed,
            effects: Vec::new(),
            repeats,
            has_renamed_loads: false,
            loop_tests: 0,
            last_branch: None,
        }
    }

    pub fn with_renamed_loads(self) -> Execution<'a> {
        Execution { has_renamed_loads: true, ..self }
    }

    pub fn get(&self, register: Register) -> Symbolic {
        match self.written.get(&register) {
            Some(&value) => value,
            None if self.agreed.contains(register) => Symbolic::of(("agreed", register)),
            None => Symbolic::of(("unknown", register, self.version)),
        }
    }

    /// What a register keeps if a guarded write to it is skipped. One that was dead where the path began keeps nothing
    /// that is read, so it must not set the versions apart.
    fn kept(&self, register: Register) -> Symbolic {
        self.written.get(&register).copied().unwrap_or_else(|| Symbolic::of(("agreed", register)))
    }

    pub fn is_standing_step(&self, register: Register, value: Symbolic) -> bool {
        let mut standing = self.context.convention.standing_steps.iter();
        standing.any(|&(own, step)| own == register && value == Symbolic::constant(Imm::Int(step)))
    }

    pub fn has_written(&self, register: Register) -> bool {
        self.written.contains_key(&register)
    }

    /// Whether a register holds its standing step or what it held where the path began, as after a guarded setting.
    pub fn is_undisturbed(&self, register: Register) -> bool {
        self.agreed.contains(register) && !self.disturbed.contains(register)
    }

    fn condition(&self, guard: Guard) -> Symbolic {
        self.get(guard.predicate.physical()).negated_if(guard.negated)
    }

    /// When the terminator that has just run goes to the first of its two successors.
    pub fn branch_condition(&self, terminator: &Inst) -> Option<Symbolic> {
        if terminator.opcode.tests_loop_count() {
            return Some(Symbolic::of(("has a trip left", self.loop_tests)));
        }
        if let Opcode::Branch(_) = terminator.opcode {
            return self.last_branch;
        }
        terminator.guard.map(|guard| self.condition(guard))
    }

    /// An immediate, or what a register operand reads. `None` for one that is only written.
    pub fn source(&self, operand: &Operand) -> Option<Symbolic> {
        match *operand {
            Operand::Imm(value) => Some(Symbolic::constant(value)),
            Operand::Reg(operand) => {
                let value = self.get(operand.read?.physical());
                Some(if operand.modifiers == Default::default() { value } else { value.with(operand.modifiers) })
            }
        }
    }

    /// Runs an instruction. Where a jump goes is the caller's care.
    pub fn run(&mut self, inst: &'a Inst, assumptions: &mut Assumptions) {
        if matches!(inst.opcode, Opcode::Jump | Opcode::Bank(_) | Opcode::Undefined) {
            return;
        }
        self.loop_tests += u32::from(inst.opcode.tests_loop_count());
        let mut action = self.action(inst);
        if let Opcode::Branch(_) = inst.opcode {
            self.last_branch = Some(action.with(inst.guard.map(|guard| self.condition(guard))));
        }
        let mut open_condition = None;
        if let Some(guard) = inst.guard {
            let condition = self.condition(guard);
            let mut guarded = action.with(condition);
            for register in inst.writes().map(|reg| reg.physical()) {
                guarded = guarded.with((register, self.kept(register)));
            }
            match assumptions.truth_of(condition).filter(|_| !assumptions.left_open.contains(&guarded)) {
                Some(true) => {}
                Some(false) => return,
                None => {
                    assumptions.left_open.insert(guarded);
                    open_condition = Some(condition);
                }
            }
        }

        if has_effect(self.context, inst) {
            let identity = open_condition.map_or(action, |condition| action.with(condition));
            let repeats = self.repeats.entry(identity).or_default();
            *repeats += 1;
            action = identity.with(*repeats);
            self.effects.push(Effect { identity: action.0, inst });
        }
        for (register, new) in self.results(inst, action) {
            let value = open_condition.map_or(new, |condition| new.with((condition, self.kept(register))));
            self.written.insert(register, value);
            if !self.is_standing_step(register, new) {
                self.disturbed.insert(register);
            }
        }
    }

    /// What an instruction does, and with which values.
    fn action(&self, inst: &Inst) -> Symbolic {
        let (context, convention) = (self.context, &self.context.convention);
        let with_sources =
            |start: Symbolic| inst.operands.iter().filter_map(|it| self.source(it)).fold(start, Symbolic::with);
        let with_registers =
            |start: Symbolic, registers: RegSet| registers.iter().fold(start, |all, it| all.with(self.get(it)));
        match &inst.opcode {
            // The register tells apart two loads from one address, which the scheduler may swap.
            Opcode::Load(memory) => {
                let register = inst.operands[0].reg().filter(|_| !self.has_renamed_loads);
                Symbolic::of(("load", memory.access, self.address(inst), register))
            }
            Opcode::Store(memory) => {
                Symbolic::of(("store", memory.access, self.address(inst), self.source(&inst.operands[0])))
            }
            Opcode::Form(_) if context.role(inst) == Some(Role::AddModify) => {
                self.sum(&inst.operands[0], &inst.operands[1])
            }
            Opcode::Branch(form) => with_sources(Symbolic::of(("branch", form))),
            Opcode::Form(form) => {
                let (operation, is_inverse) = self.operation(*form);
                let carry = if context.reads_carry(inst) { Some(self.get(Register::CARRY)) } else { None };
                with_sources(operation).with(carry).negated_if(is_inverse)
            }
            Opcode::Constant => self.source(&inst.operands[1]).expect("a constant has a value"),
            Opcode::Copy => {
                let value = self.source(&inst.operands[1]).expect("a copy has a source");
                let [to, from] = [0, 1].map(|position| inst.operands[position].reg().map(|reg| reg.physical().file));
                let keeps_bits = to.zip(from).is_some_and(|(to, from)| context.same_width(to, from));
                if keeps_bits { value } else { value.with("resized") }
            }
            Opcode::Host(number) => with_sources(Symbolic::of(("host", number))),
            other => {
                let mut implicit = context.expected_steps(inst);
                implicit.insert(convention.stack_pointer);
                if matches!(other, Opcode::Return | Opcode::TailCall) {
                    implicit |= convention.preserved;
                    implicit.insert(convention.link);
                }
                let template = if let Opcode::Assembly(assembly) = other { &assembly.template[..] } else { "" };
                with_registers(with_sources(Symbolic::of((std::mem::discriminant(other), template))), implicit)
            }
        }
    }

    /// A comparison into a predicate and its inverse are one operation, and the second value tells them apart.
    fn operation(&self, id: FormId) -> (Symbolic, bool) {
        let form = self.context.machine.form(id);
        if let Some(op) = self.context.forms.facts(id).binary
            && let Some(inverse) = op.inverted()
            && form.operands[0].kind.file() == Some(File::Predicate)
        {
            let (op, inverse) = (op as u8, inverse as u8);
            return (Symbolic::of(("compare", op.min(inverse), form.meaning.nodes[0].ty)), inverse < op);
        }
        (Symbolic::of(("form", id)), false)
    }

    fn sum(&self, base: &Operand, step: &Operand) -> Symbolic {
        Symbolic::of(("sum", self.source(base), self.source(step)))
    }

    fn address(&self, access: &Inst) -> Symbolic {
        if access.has_linear_address() {
            return self.base_plus(access, access.address_displacement());
        }
        let mode = Symbolic::of(access.memory().map(|memory| memory.addressing));
        access.operands[1..].iter().filter_map(|operand| self.source(operand)).fold(mode, Symbolic::with)
    }

    fn base_plus(&self, access: &Inst, addend: Option<&Operand>) -> Symbolic {
        match addend {
            Some(addend) => self.sum(&access.operands[1], addend),
            None => self.source(&access.operands[1]).expect("an access has a base"),
        }
    }

    /// The registers that an instruction changes, with their new values. Of two for one register, the later counts.
    fn results(&self, inst: &Inst, action: Symbolic) -> Results {
        let mut results = Results::new();
        if let Some(clobbers) = self.context.clobbers(inst) {
            results.extend(clobbers.iter().map(|register| (register, action.with(("clobber", register)))));
        }
        if self.context.writes_carry(inst) {
            results.push((Register::CARRY, action.with("carry")));
        }
        for (position, operand) in inst.operands.iter().enumerate().rev() {
            let Some(register) = operand.written_reg() else { continue };
            let value = match position {
                0 => action,
                1 if inst.has_linear_address() => self.base_plus(inst, inst.address_step()),
                _ => action.with(position),
            };
            results.push((register.physical(), value));
        }
        results
    }
}
