//! What holds an instruction up, worked out from its meaning by the rules in `docs/machine.md`.
//!
//! `zsim_isa` has the same rules, in `effects.rs` and `timing.rs`, for everything else. They are written again here on
//! purpose, and this engine must never call those: a mistake in either then shows as a difference between the engines.

use smallvec::SmallVec;
use zsim_isa::{File, Form, Instruction, Machine, Operand, OperandKind, Place, Register, Term};

#[derive(Default)]
pub(super) struct Hazards {
    /// Every register that it reads or writes, its guard included.
    pub(super) registers: SmallVec<[Register; 8]>,
    /// The registers that are ready only after its class's latency.
    pub(super) results: SmallVec<[Register; 4]>,
    /// The bank of each general operand.
    operand_banks: SmallVec<[u32; 6]>,
    pub(super) has_long_immediate: bool,
    /// "`host` and `halt` wait for every result in flight, ignore banks, and take one cycle."
    pub(super) faces_host: bool,
    pub(super) sets_bank: bool,
    pub(super) latency: u32,
    pub(super) occupancy: u32,
}

impl Hazards {
    pub(super) fn of(machine: &Machine, instruction: &Instruction) -> Hazards {
        let form = machine.form(instruction.form);
        let class = machine.classes.iter().find(|class| class.name == form.latency_class);
        let class = class.expect("a form's latency class exists");
        let mut hazards = Hazards {
            latency: class.latency,
            occupancy: class.occupancy.unwrap_or(class.latency),
            ..Hazards::default()
        };
        hazards.note_operands(machine, form, instruction);
        hazards.note_reads(form, instruction);
        hazards.note_results(form, instruction);
        hazards
    }

    pub(super) fn far_operands(&self, bank: u32) -> u32 {
        self.operand_banks.iter().filter(|&&home| home != bank).count() as u32
    }

    fn note_operands(&mut self, machine: &Machine, form: &Form, instruction: &Instruction) {
        for (spec, operand) in form.operands.iter().zip(&instruction.operands) {
            match (spec.kind, *operand) {
                (_, Operand::Register(Register { file: File::General, number }, _)) => {
                    self.operand_banks.push(u32::from(number) / machine.banks.registers);
                }
                (OperandKind::Immediate { bits }, Operand::Value { value, symbolic }) => {
                    let (number, limit) =
                        ((value << (64 - bits)) as i64 >> (64 - bits), 1 << (machine.immediate_bits - 1));
                    self.has_long_immediate = symbolic || !(-limit..limit).contains(&number);
                }
                _ => {}
            }
        }
    }

    fn note_reads(&mut self, form: &Form, instruction: &Instruction) {
        if let Some(guard) = instruction.guard {
            self.registers.push(Register::new(File::Predicate, guard.predicate));
        }
        for node in &form.meaning.nodes {
            match node.term {
                Term::Read(place) => self.registers.extend(registers_in(form, instruction, place)),
                Term::HostCall { .. } => self.faces_host = true,
                Term::Constant(_) | Term::Apply(..) => {}
            }
        }
    }

    fn note_results(&mut self, form: &Form, instruction: &Instruction) {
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
            self.faces_host |= place == Place::ExitStatus;
            self.sets_bank |= place == Place::Bank;
            let registers = registers_in(form, instruction, place);
            self.registers.extend_from_slice(&registers);
            // "A register that a load or store updates is ready at `go + 1`", which no later instruction can precede.
            let is_update = accesses_memory && !is_loaded[value.index()];
            if !is_update && !self.faces_host {
                self.results.extend(registers);
            }
        }
    }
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
