//! Decides where each register that a handler changes is kept meanwhile.
//!
//! From the interrupted code's `sp` downwards come the *words*: the registers that need no more alignment than `sp`
//! always has. Then come those of further files that reach memory only field by field. If more alignment is needed,
//! `sp` is then rounded down, and its old value stored there. The *wide* registers follow.

use std::cmp::Reverse;

use zsim_isa::{File, Register};
use zsim_mir::{Role, whole_register};

use super::usage::Usage;
use crate::context::Context;
use crate::further::{carriers_needed, passage_to_memory, spill_slot};
use crate::regset::RegSet;

/// With this many memory registers to store, a visit to their bank beats moving them out of it.
const LEAST_WORTH_A_VISIT: usize = 3;
/// Loads that take turns among this many carriers do not wait for one another.
const MOST_CARRIERS: usize = 3;

pub struct Plan {
    /// The bank that the handler starts in, and the one that its body runs in.
    pub first_bank: u32,
    pub body_bank: u32,
    pub nests: bool,
    /// Registers that wait in idle ones of the handlers' bank.
    pub parked: Vec<(Register, Register)>,
    /// A modify register whose value is parked or is the first word, so that it can step `sp`.
    pub stepper: Option<Register>,
    pub words: Vec<Save>,
    /// The registers that go field by field, through `field_carriers`.
    pub in_fields: Vec<Register>,
    pub field_carriers: Vec<Register>,
    /// An index register whose value is safe, if `in_fields` or `realignment` needs one.
    pub index: Register,
    pub realignment: Option<Realignment>,
}

/// A register on the stack.
#[derive(Clone, Copy)]
pub struct Save {
    pub register: Register,
    /// What is stored and loaded: the register itself, or a general one that it passes through.
    pub carrier: Register,
    /// The bank that must be current, if any must.
    pub bank: Option<u32>,
    /// How far it lies below the save before it.
    pub step: u32,
}

pub struct Realignment {
    pub align: u32,
    /// A register whose value is safe, for the arithmetic.
    pub general: Register,
    pub wide: Vec<Save>,
    /// What lies below the last of those.
    pub padding: u32,
}

impl Plan {
    pub fn new(context: &Context, usage: &Usage, body_bank: u32) -> Result<Plan, String> {
        let machine = context.machine;
        let first_bank = machine.handlers_bank().unwrap_or(0);
        require_instructions(context, usage, first_bank != body_bank)?;

        let word = machine.least_stack_align();
        let changed = usage.changed.iter().filter(|&register| !machine.is_kept_for_handlers(register));
        let (in_fields, whole): (Vec<_>, Vec<_>) =
            changed.partition(|it| passage_to_memory(context, it.file).is_some());
        let (mut wide, mut narrow): (Vec<_>, Vec<_>) =
            whole.into_iter().partition(|it| machine.register_bytes(it.file) > word);
        wide.sort_by_key(|register| Reverse(machine.register_bytes(register.file)));
        let align = wide.iter().map(|register| machine.register_bytes(register.file)).fold(usage.stack_align, u32::max);

        // The first register of the first bank serves as a carrier and for arithmetic on `sp`.
        let general = Register::new(File::General, (first_bank * machine.banks.registers) as u8);
        let index = narrow.iter().copied().find(|it| it.file == File::Index).unwrap_or(context.convention.cursor);
        let needs_general = align > word || narrow.iter().any(|&register| needs_carrier(context, register));
        let carriers = in_fields.iter().map(|register| carriers_needed(context, register.file)).max().unwrap_or(0);
        let field_carriers: Vec<_> = machine.registers_of(File::General).take(carriers).collect();

        let mut helpers = field_carriers.clone();
        helpers.extend((needs_general && first_bank == 0).then_some(general));
        helpers.extend((align > word || !in_fields.is_empty()).then_some(index));
        for helper in helpers {
            if !narrow.contains(&helper) {
                narrow.push(helper);
            }
        }

        let stepper = narrow.iter().copied().find(|register| register.file == File::Modify);
        let parked = if usage.nests { Vec::new() } else { park(context, &mut narrow, usage.changed, general) };
        let words = stack_words(context, narrow, &parked, stepper, first_bank)?;
        let mut realignment = None;
        if align > word {
            let wide = wide.into_iter().map(|register| stack_wide(context, register)).collect::<Result<Vec<_>, _>>()?;
            let bytes: u32 = wide.iter().map(|save| save.step).sum();
            realignment = Some(Realignment { align, general, wide, padding: bytes.next_multiple_of(align) - bytes });
        }
        Ok(Plan {
            first_bank,
            body_bank,
            nests: usage.nests,
            parked,
            stepper,
            words,
            in_fields,
            field_carriers,
            index,
            realignment,
        })
    }

    /// The stack that the saves take, but for `alignment_padding`.
    pub fn stack_bytes(&self, context: &Context) -> u32 {
        let sum = |saves: &[Save]| saves.iter().map(|save| save.step).sum::<u32>();
        let realigned = |it: &Realignment| context.machine.least_stack_align() + sum(&it.wide) + it.padding;
        let in_fields: u32 = self.in_fields.iter().map(|register| spill_slot(context, register.file).size).sum();
        sum(&self.words) + in_fields + self.realignment.as_ref().map_or(0, realigned)
    }

    /// The most that rounding `sp` down can take.
    pub fn alignment_padding(&self, context: &Context) -> u32 {
        self.realignment.as_ref().map_or(0, |it| it.align - context.machine.least_stack_align())
    }
}

fn require_instructions(context: &Context, usage: &Usage, changes_bank: bool) -> Result<(), String> {
    let forms = context.system_forms;
    let moves_system = usage.changed.iter().any(|register| register.file == File::System);
    let needs = [
        (true, forms.resume, "returns from an interrupt"),
        (usage.nests, forms.disable, "disables interrupts"),
        (moves_system, forms.read, "reads a system register"),
        (moves_system, forms.write, "writes a system register"),
        (changes_bank, context.skeleton.find(Role::Bank), "switches banks"),
    ];
    match needs.into_iter().find(|&(is_needed, form, _)| is_needed && form.is_none()) {
        Some((.., job)) => Err(format!("machine '{}' has no instruction that {job}", context.machine.name)),
        None => Ok(()),
    }
}

fn has_accesses(context: &Context, file: File) -> bool {
    let role = |is_load| Role::access(context.machine, is_load, file, whole_register(context.machine, file));
    [true, false].into_iter().all(|is_load| context.skeleton.find(role(is_load)).is_some())
}

fn fits_general(context: &Context, file: File) -> bool {
    let has_copy = |to, from| context.skeleton.find(Role::Copy { to, from }).is_some();
    let has_moves = file == File::System || (has_copy(File::General, file) && has_copy(file, File::General));
    has_moves && context.machine.bits(file) <= context.machine.bits(File::General)
}

/// Whether a register cannot be stored as it is while bank 0 is current.
fn needs_carrier(context: &Context, register: Register) -> bool {
    !context.reaches_memory(register) || !has_accesses(context, register.file)
}

fn cannot_save(context: &Context, register: Register) -> String {
    let (name, machine) = (context.machine.register_name(register), &context.machine.name);
    format!("it or a callee may change {name}, and machine '{machine}' has no way to save that")
}

/// Takes as many of `registers` as the handlers' bank has idle ones for, and pairs them with those.
fn park(
    context: &Context,
    registers: &mut Vec<Register>,
    used: RegSet,
    carrier: Register,
) -> Vec<(Register, Register)> {
    let machine = context.machine;
    let is_idle = |&it: &Register| machine.is_kept_for_handlers(it) && !used.contains(it) && it != carrier;
    let idle = machine.registers_of(File::General).filter(is_idle);
    let mut candidates: Vec<_> = registers.iter().copied().filter(|it| fits_general(context, it.file)).collect();
    // A general register is far from there, so it gains least, unless storing it would take a move anyway.
    candidates.sort_by_key(|&register| (register.file == File::General, !needs_carrier(context, register)));

    let parked: Vec<_> = candidates.into_iter().zip(idle).collect();
    registers.retain(|&register| parked.iter().all(|&(other, _)| other != register));
    parked
}

/// Orders the stores such that each carrier comes before the registers that pass through it.
fn stack_words(
    context: &Context,
    mut registers: Vec<Register>,
    parked: &[(Register, Register)],
    stepper: Option<Register>,
    first_bank: u32,
) -> Result<Vec<Save>, String> {
    let machine = context.machine;
    let in_bank = |register: Register, bank| register.file == File::General && machine.bank_of(register) == bank;
    let is_direct_in = |register: Register, bank| in_bank(register, bank) && machine.is_memory_register(register);
    let is_worth_a_visit = |&bank: &u32| {
        let direct = registers.iter().filter(|&&register| is_direct_in(register, bank)).count();
        bank != first_bank && direct >= LEAST_WORTH_A_VISIT && context.skeleton.find(Role::Bank).is_some()
    };
    let mut visits: Vec<u32> = (0..machine.banks.count).filter(is_worth_a_visit).collect();
    // Bank 0 comes last, since a body that is not in the first bank runs there.
    visits.reverse();

    registers.sort_by_key(|&register| (Some(register) != stepper, register));
    let (step, mut saves) = (machine.least_stack_align(), Vec::new());
    for bank in std::iter::once(first_bank).chain(visits.iter().copied()) {
        let belongs = |register: Register| match visits.iter().find(|&&visit| in_bank(register, visit)) {
            Some(&visit) => visit == bank,
            None => bank == first_bank,
        };
        let is_direct =
            |&it: &Register| is_direct_in(it, bank) || (it.file != File::General && has_accesses(context, it.file));
        let (direct, carried): (Vec<Register>, Vec<_>) =
            registers.iter().copied().filter(|&it| belongs(it)).partition(is_direct);

        let is_free =
            |&it: &Register| machine.is_kept_for_handlers(it) && parked.iter().all(|&(_, keeper)| keeper != it);
        let is_carrier = |it: &Register| is_direct_in(*it, bank) && (direct.contains(it) || is_free(it));
        let carriers: Vec<_> = machine.registers_of(File::General).filter(is_carrier).take(MOST_CARRIERS).collect();

        for &register in &direct {
            saves.push(Save {
                register,
                carrier: register,
                bank: Some(bank).filter(|_| register.file == File::General),
                step,
            });
        }
        for (number, register) in carried.into_iter().enumerate() {
            if !fits_general(context, register.file) {
                return Err(cannot_save(context, register));
            }
            saves.push(Save { register, carrier: carriers[number % carriers.len()], bank: Some(bank), step });
        }
    }
    Ok(saves)
}

fn stack_wide(context: &Context, register: Register) -> Result<Save, String> {
    if !has_accesses(context, register.file) {
        return Err(cannot_save(context, register));
    }
    Ok(Save { register, carrier: register, bank: None, step: context.machine.register_bytes(register.file) })
}
