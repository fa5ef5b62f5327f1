//! What holds an instruction up, worked out from its meaning by the rules in `docs/machine.md`.
//!
//! `zsim_isa` has the same rules, in `effects.rs` and `timing.rs`, for everything else. They are written again here on
//! purpose, and this engine must never call those: a mistake in either then shows as a difference between the engines.

use smallvec::SmallVec;
use zsim_isa::{File, Form, Instruction, Machine, Operand, OperandKind, Place, Register, Term};

use crate::decode::Decoded;

/// "A bundle is timed as one instruction with all its parts' registers."
#[derive(Default)]
pub(super) struct Hazards {
    /// Every register that it reads or writes, its guards included, and how many cycles after its start it needs each.
    registers: SmallVec<[(Register, u32); 8]>,
    /// The registers that are ready only after the latency of their part's class, and that latency.
    pub(super) results: SmallVec<[(Register, u32); 4]>,
    /// The bank of each general operand.
    operand_banks: SmallVec<[u32; 6]>,
    /// How many parts have one.
    pub(super) long_immediates: u32,
    /// "`host` and `halt` wait for every result in flight, ignore banks, and take one cycle." `reti` and `wait` drain
    /// the pipeline too.
    drains: bool,
    /// The `after` of the part that holds the pipeline for longest, by its causes.
    pub(super) busy: u32,
    pub(super) bank_switch: u32,
    /// The `after` of its jump, if that is taken.
    pub(super) after_taken: u32,
}

impl Hazards {
    pub(super) fn of(machine: &Machine, decoded: &Decoded) -> Hazards {
        let mut hazards = Hazards::default();
        for part in &decoded.parts {
            let (form, instruction) = (part.form(machine), &part.instruction);
            let class = machine.classes.iter().find(|class| class.name == form.latency_class);
            let class = class.expect("a form's latency class exists");
            hazards.drains |= drains(form);
            hazards.note_operands(machine, form, instruction);
            hazards.note_reads(form, instruction);
            hazards.note_results(form, instruction, class.latency);
            hazards.note_after(machine, form, class.occupancy.unwrap_or(class.latency));
        }
        hazards
    }

    pub(super) fn far_operands(&self, bank: u32) -> u32 {
        self.operand_banks.iter().filter(|&&home| home != bank).count() as u32
    }

    /// How many cycles before a register is ready the instruction may start, if it waits for that register at all.
    pub(super) fn slack(&self, register: Register) -> Option<u32> {
        if self.drains {
            return Some(0);
        }
        self.registers.iter().filter(|&&(other, _)| other == register).map(|&(_, late)| late).min()
    }

    fn note_operands(&mut self, machine: &Machine, form: &Form, instruction: &Instruction) {
        let mut has_long_immediate = false;
        for (spec, operand) in form.operands.iter().zip(&instruction.operands) {
            match (spec.kind, *operand) {
                (_, Operand::Register(Register { file: File::General, number }, _)) => {
                    self.operand_banks.push(u32::from(number) / machine.banks.registers);
                }
                (OperandKind::Immediate { bits }, Operand::Value { value, symbolic }) => {
                    let (number, limit) =
                        ((value << (64 - bits)) as i64 >> (64 - bits), 1 << (machine.immediate_bits - 1));
                    has_long_immediate |= symbolic || !(-limit..limit).contains(&number);
                }
                _ => {}
            }
        }
        self.long_immediates += u32::from(has_long_immediate);
    }

    fn note_reads(&mut self, form: &Form, instruction: &Instruction) {
        if let Some(guard) = instruction.guard {
            self.registers.push((Register::new(File::Predicate, guard.predicate), 0));
        }
        for node in &form.meaning.nodes {
            if let Term::Read(place) = node.term {
                self.note_use(form, instruction, place);
            }
        }
    }

    fn note_use(&mut self, form: &Form, instruction: &Instruction, place: Place) {
        let late = if let Place::Operand(position) = place { form.late_by(position) } else { 0 };
        self.registers.extend(registers_in(form, instruction, place).into_iter().map(|register| (register, late)));
    }

    fn note_results(&mut self, form: &Form, instruction: &Instruction, latency: u32) {
        let meaning = &form.meaning;
        // Which nodes depend on what is loaded.
        let mut is_loaded: Vec<bool> = Vec::new();
        for node in &meaning.nodes {
            is_loaded.push(match node.term {
                Term::Read(Place::Memory { .. }) => true,
                Term::Apply(op, arguments) => arguments[..op.arity()].iter().any(|it| is_loaded[it.index()]),
                _ => false,
            });
        }
        let stores = meaning.results.iter().any(|(place, _)| matches!(place, Place::Memory { .. }));
        let accesses_memory = stores || is_loaded.contains(&true);

        for &(place, value) in &meaning.results {
            self.note_use(form, instruction, place);
            // "A register that a load or store updates is ready at `go + 1`", which no later instruction can precede.
            let is_update = accesses_memory && !is_loaded[value.index()];
            if !is_update && !self.drains {
                let registers = registers_in(form, instruction, place);
                self.results.extend(registers.into_iter().map(|register| (register, latency)));
            }
        }
    }

    /// "`after` is the largest" of the parts', and the first of those gives it its causes.
    fn note_after(&mut self, machine: &Machine, form: &Form, occupancy: u32) {
        let busy = if self.drains { 0 } else { occupancy - 1 };
        let bank_switch = if form.meaning.writes(Place::Bank) { machine.banks.switch_penalty } else { 0 };
        if busy + bank_switch > self.busy + self.bank_switch {
            (self.busy, self.bank_switch) = (busy, bank_switch);
        }
        if form.meaning.writes(Place::Pc) {
            self.after_taken = busy + form.own_taken.unwrap_or(machine.penalty.taken_branch);
        }
    }
}

fn drains(form: &Form) -> bool {
    form.meaning.nodes.iter().any(|node| matches!(node.term, Term::HostCall { .. }))
        || [Place::ExitStatus, Place::Context, Place::Sleep].into_iter().any(|place| form.meaning.writes(place))
}

/// The registers that a place stands for in an instruction.
fn registers_in(form: &Form, instruction: &Instruction, place: Place) -> SmallVec<[Register; 2]> {
    let mut registers = SmallVec::new();
    match place {
        Place::Register(register) => registers.push(register),
        Place::Operand(position) => {
            let position = usize::from(position);
            if let Operand::Register(register, _) = instruction.operands[position] {
                registers.push(register);
                if matches!(form.operands[position].kind, OperandKind::Register(spec) if spec.pair) {
                    registers.push(Register::new(register.file, register.number + 1));
                }
            }
        }
        _ => {}
    }
    registers
}
