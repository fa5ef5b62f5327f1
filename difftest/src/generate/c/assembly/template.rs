//! Chooses the instructions of an `asm` statement from the machine's forms, and the operands that they need.

use zsim_isa::{Convention, File, Form, Machine, OperandKind, Place, Reach, Register, RegisterSpec, Term, Type};

use crate::assembly::reach_of;
use crate::generate::Dice;

/// More operands in one file than this add nothing.
const MOST_REGISTERS: u32 = 6;

/// A register that the template uses.
#[derive(Clone)]
pub(super) struct Slot {
    pub file: File,
    pub reach: Reach,
    /// Set if the template calls it by name, so that it is a register variable's or is clobbered.
    pub named: Option<Register>,
    /// The type of its first reading, if it has a value on entry.
    pub input: Option<Type>,
    /// The type of what was last written to it.
    pub output: Option<Type>,
    /// How many of its low bits are specified now.
    bits: u32,
}

#[derive(Clone, Default)]
pub(super) struct Template {
    pub lines: Vec<String>,
    /// The template calls them `%[s0]`, `%[s1]` and so on, unless they are named.
    pub slots: Vec<Slot>,
    /// The template calls them `%[c0]`, `%[c1]` and so on.
    pub constants: Vec<i128>,
    pub sets_carry: bool,
    /// Registers that are kept for an address.
    pub reserved: Vec<File>,
}

/// The forms that compute, and that no operands make fault.
pub(super) fn is_computation(form: &Form) -> bool {
    form.effects.is_computation() && !form.effects.divides && !form.meaning.results.is_empty() && has_usual_files(form)
}

/// Whether C has a variable to fill each of its registers. A further file may be of any width.
pub(super) fn has_usual_files(form: &Form) -> bool {
    form.operands.iter().all(|operand| !matches!(operand.kind.file(), Some(File::Further(_))))
}

pub(super) fn reads_carry(form: &Form) -> bool {
    form.meaning.reads(Place::CARRY)
}

/// How many registers of a file one statement can be sure to get. The stack pointer, the frame's cursor and the
/// frame register are not to be had.
fn capacity(machine: &Machine, file: File) -> u32 {
    let count = match file {
        File::General => machine.banks.registers - 1,
        File::Index => machine.free_index_registers(),
        _ => machine.count(file),
    };
    count.min(MOST_REGISTERS)
}

/// The types at which an instruction reads and writes one of its operands.
fn operand_types(form: &Form, index: usize) -> (Option<Type>, Option<Type>) {
    let (meaning, place) = (&form.meaning, Place::Operand(index as u8));
    let read = meaning.nodes.iter().find(|node| node.term == Term::Read(place));
    let written = meaning.results.iter().find(|(written, _)| *written == place);
    (read.map(|node| node.ty), written.map(|&(_, node)| meaning.node(node).ty))
}

impl Template {
    /// Appends an instruction, unless the registers do not suffice. A load or a store takes `address` as it is.
    pub fn add(&mut self, machine: &Machine, dice: &mut Dice, form: &Form, address: Option<&str>) -> Option<()> {
        let mut writer = Writer::new(machine, dice, self);
        writer.instruction(form, address)?;
        if !writer.template.fits(machine) {
            return None;
        }
        *self = writer.template;
        Some(())
    }

    /// Adds a register to the clobbers that the template leaves alone, if there is one to spare.
    pub fn clobber_idle(&mut self, machine: &Machine, dice: &mut Dice, file: File) {
        let mut writer = Writer::new(machine, dice, self);
        let Some(register) = writer.free_register(file, Reach::Any) else { return };
        writer.new_slot(file, Some(register));
        if writer.template.fits(machine) {
            *self = writer.template;
        }
    }

    fn fits(&self, machine: &Machine) -> bool {
        let in_file = |file: File| {
            let files = self.slots.iter().map(|slot| slot.file).chain(self.reserved.iter().copied());
            files.filter(|&other| other == file).count() as u32
        };
        let for_memory = self.slots.iter().filter(|slot| slot.reach == Reach::Memory).count() as u32;
        // The compiler may pass a predicate, or a register variable of another file, through a general register.
        let is_staged = |slot: &&Slot| match slot.named {
            Some(_) => slot.file != File::General && (slot.input.is_some() || slot.output.is_some()),
            None => slot.file == File::Predicate,
        };
        let staged = self.slots.iter().filter(is_staged).count() as u32;
        for_memory <= machine.banks.memory_registers
            && in_file(File::General) + staged < machine.banks.registers
            && File::ALL.into_iter().all(|file| in_file(file) <= capacity(machine, file))
    }
}

/// Adds one instruction to a copy of a template.
struct Writer<'a> {
    machine: &'a Machine,
    convention: Convention,
    dice: &'a mut Dice,
    template: Template,
    /// The slots that the instruction writes, which take effect after all its reads.
    writes: Vec<(usize, Type)>,
}

impl<'a> Writer<'a> {
    fn new(machine: &'a Machine, dice: &'a mut Dice, template: &Template) -> Writer<'a> {
        Writer { machine, convention: Convention::new(machine), dice, template: template.clone(), writes: Vec::new() }
    }

    fn instruction(&mut self, form: &Form, address: Option<&str>) -> Option<()> {
        if reads_carry(form) && !self.template.sets_carry {
            return None;
        }
        let sets_carry = form.meaning.writes(Place::CARRY);
        let has_predicate = self.template.slots.iter().any(|slot| slot.file == File::Predicate && slot.bits > 0);
        let may_guard = self.machine.takes_guard(form) && address.is_none() && !sets_carry;
        let is_guarded = may_guard && has_predicate && self.dice.percent(60);

        let mut line = String::new();
        if is_guarded {
            let predicate = self.slot(File::Predicate, Reach::Any, Some(Type::BOOL), None)?;
            line = format!("({}{}) ", self.dice.pick(&["", "!"]), self.spell(predicate));
        }
        let mut operands = Vec::new();
        let count = if address.is_some() { 1 } else { form.operands.len() };
        for (index, spec) in form.operands[..count].iter().enumerate() {
            let (read, written) = operand_types(form, index);
            // Under a guard, a register may keep what it had.
            let read = if is_guarded { read.or(written) } else { read };
            operands.push(self.operand(spec.kind, read, written)?);
        }
        operands.extend(address.map(str::to_owned));
        self.template.lines.push(format!("{line}{} {}", form.mnemonic, operands.join(", ")));

        self.template.sets_carry |= sets_carry;
        for &(number, ty) in &self.writes {
            let slot = &mut self.template.slots[number];
            slot.output = Some(ty);
            if !is_guarded {
                slot.bits = self.machine.bits(slot.file);
            } else if slot.bits < ty.bits().min(self.machine.bits(slot.file)) {
                return None;
            }
        }
        Some(())
    }

    fn operand(&mut self, kind: OperandKind, read: Option<Type>, written: Option<Type>) -> Option<String> {
        match kind {
            OperandKind::Register(spec) if spec.pair => self.pair(spec, read.is_some(), written.is_some()),
            OperandKind::Register(spec) => {
                let slot = self.slot(spec.file, spec.reach, read, written)?;
                let name = self.spell(slot);
                let takes_modifiers = spec.modifiers.is_some() && written.is_none();
                Some(match self.dice.between(0..=9) {
                    0 if takes_modifiers => format!("-{name}"),
                    1 if takes_modifiers => format!("-|{name}|"),
                    _ => name,
                })
            }
            OperandKind::Immediate { bits } => {
                let value = zsim_isa::signed(self.dice.integer(bits), bits);
                if bits > self.machine.model.word_bits || self.dice.percent(50) {
                    return Some(value.to_string());
                }
                self.template.constants.push(value);
                Some(format!("%[c{}]", self.template.constants.len() - 1))
            }
            OperandKind::Number { limit } => Some(self.dice.between(0..=limit - 1).to_string()),
            OperandKind::Target => None,
        }
    }

    fn spell(&self, slot: usize) -> String {
        self.template.slots[slot].named.map_or(format!("%[s{slot}]"), |register| register.to_string())
    }

    /// A slot, old or new, for an operand that is read and written at these types.
    fn slot(&mut self, file: File, reach: Reach, read: Option<Type>, written: Option<Type>) -> Option<usize> {
        let needed = read.map_or(0, |ty| ty.bits().min(self.machine.bits(file)));
        let suits = |&(number, slot): &(usize, &Slot)| {
            let is_taken = written.is_some() && self.writes.iter().any(|&(other, _)| other == number);
            slot.file == file && slot.bits >= needed && (slot.named.is_none() || slot.reach >= reach) && !is_taken
        };
        let old = self.dice.pick_any(self.template.slots.iter().enumerate().filter(suits)).map(|(number, _)| number);
        // No constraint stands for the link register. A predicate can only be an output, and only one can.
        let takes_input = !matches!(file, File::Link | File::Predicate);
        let number = match old {
            Some(number) if !takes_input && read.is_some() || self.dice.percent(50) => number,
            None if !takes_input && read.is_some() => return None,
            _ => {
                let has_predicate = self.template.slots.iter().any(|slot| slot.file == File::Predicate);
                let is_named = file == File::Link || file == File::Predicate && has_predicate || self.dice.percent(12);
                let named = if is_named { Some(self.free_register(file, reach)?) } else { None };
                let number = self.new_slot(file, named);
                self.start_with(number, read);
                number
            }
        };
        let slot = &mut self.template.slots[number];
        slot.reach = slot.reach.max(reach);
        self.writes.extend(written.map(|ty| (number, ty)));
        Some(number)
    }

    /// Only names can make two registers neighbours.
    fn pair(&mut self, spec: RegisterSpec, is_read: bool, is_written: bool) -> Option<String> {
        let low = self.free_register(spec.file, spec.reach)?;
        let high = low.upper_half();
        if !self.machine.admits(spec, low) || !self.is_free(high) {
            return None;
        }
        let word = self.machine.model.word();
        for half in [low, high] {
            let number = self.new_slot(spec.file, Some(half));
            self.start_with(number, is_read.then_some(word));
            self.writes.extend(is_written.then_some((number, word)));
        }
        Some(format!("{low}:{high}"))
    }

    fn new_slot(&mut self, file: File, named: Option<Register>) -> usize {
        let reach = match named {
            Some(register) => reach_of(self.machine, register),
            None if file == File::General => {
                self.dice.weighted(&[(6, Reach::Bank), (2, Reach::Any), (1, Reach::Memory)])
            }
            None => Reach::Any,
        };
        self.template.slots.push(Slot { file, reach, named, input: None, output: None, bits: 0 });
        self.template.slots.len() - 1
    }

    /// Gives a slot a value on entry. A scalar fills only part of a vector register.
    fn start_with(&mut self, number: usize, input: Option<Type>) {
        let (slot, Some(ty)) = (&mut self.template.slots[number], input) else { return };
        let is_scalar = slot.file == File::Vector && (ty.is_float() || ty.bits() == 32);
        slot.bits = if is_scalar { ty.bits() } else { self.machine.bits(slot.file) };
        slot.input = Some(ty);
    }

    fn is_free(&self, register: Register) -> bool {
        register != self.convention.stack_pointer
            && register != self.convention.frame_register
            && self.template.slots.iter().all(|slot| slot.named != Some(register))
    }

    fn free_register(&mut self, file: File, reach: Reach) -> Option<Register> {
        let registers = (0..self.machine.count(file)).map(|number| Register::new(file, number as u8));
        let free = registers.filter(|&register| self.is_free(register) && reach_of(self.machine, register) >= reach);
        let free: Vec<Register> = free.collect();
        // The first few are those that the compiler most wants for itself.
        let choices = if self.dice.percent(60) { free.len().min(4) } else { free.len() };
        self.dice.pick_any(&free[..choices]).copied()
    }
}
