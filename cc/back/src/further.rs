//! Saves and restores the registers of further files.
//!
//! A machine need not have loads and stores for such a file. Its registers then reach the stack field by field, through
//! general registers, by the steps of the file's [`Passage`].

use smallvec::SmallVec;
use zsim_ir::debug::Loc;
use zsim_isa::{File, Register};
use zsim_mir::{
    Imm, Inst, MOST_WORDS_IN_STEP, Memory, Object, Opcode, Operand, Passage, Portion, Slot, SlotData, SlotRole, Step,
    StepOperand, whole_register,
};

use crate::context::Context;
use crate::ssa::constraints::constrain;

/// Memory registers of bank 0 that a save or a restore may overwrite. If two are needed, they are a pair.
pub type Carriers = SmallVec<[Register; MOST_WORDS_IN_STEP]>;

/// The passage by which a file's registers must reach memory, if they cannot be loaded and stored whole.
pub fn passage_to_memory<'a>(context: &'a Context, file: File) -> Option<&'a Passage> {
    context.skeleton.passage(file).filter(|_| !context.skeleton.accesses_whole(file))
}

/// How many carriers it takes to save or restore a register of a file.
pub fn carriers_needed(context: &Context, file: File) -> usize {
    let Some(passage) = passage_to_memory(context, file) else { return 0 };
    let is_field = |portion: &Portion| matches!(portion, Portion::Field(_));
    let words = |step: &Step| step.read().chain(step.written()).filter(is_field).count();
    passage.exit.iter().chain(&passage.entry).map(words).max().unwrap_or(0)
}

/// A slot in which a register of any file can be saved.
pub fn spill_slot(context: &Context, file: File) -> SlotData {
    let machine = context.machine;
    let (size, align) = match passage_to_memory(context, file) {
        Some(passage) => {
            let word = machine.register_bytes(File::General);
            (word * passage.fields.len() as u32, word)
        }
        None => (machine.register_bytes(file), machine.register_bytes(file).min(context.convention.stack_align)),
    };
    SlotData { size, align, role: SlotRole::Spill }
}

/// Moves a register of any file to or from a slot.
pub struct Transfer<'a> {
    pub context: &'a Context<'a>,
    pub register: Register,
    pub slot: Slot,
    /// As many as `carriers_needed` says.
    pub carriers: &'a [Register],
    pub loc: Loc,
}

impl Transfer<'_> {
    /// The register keeps its value.
    pub fn save(&self) -> Vec<Inst> {
        let Some(passage) = passage_to_memory(self.context, self.register.file) else {
            return vec![self.store(self.register, 0)];
        };
        let mut insts = self.follow(&passage.exit);
        if passage.exit_destroys() {
            insts.extend(self.restore());
        }
        insts
    }

    pub fn restore(&self) -> Vec<Inst> {
        match passage_to_memory(self.context, self.register.file) {
            Some(passage) => self.follow(&passage.entry),
            None => vec![self.load(self.register, 0)],
        }
    }

    /// The steps, each after the loads of the fields that it reads and before the stores of those that it writes.
    fn follow(&self, steps: &[Step]) -> Vec<Inst> {
        let mut insts = Vec::new();
        for step in steps {
            let mut carriers = self.carriers.iter().copied();
            let (mut operands, mut stores) = (Vec::new(), Vec::new());
            for &operand in &step.operands {
                operands.push(match operand {
                    StepOperand::Number(number) => Operand::int(number),
                    StepOperand::Register { reads: Some(Portion::Field(field)), .. } => {
                        let carrier = carriers.next().expect("each field of a step has a carrier");
                        insts.push(self.load(carrier, field));
                        Operand::read(carrier)
                    }
                    StepOperand::Register { writes: Some(Portion::Field(field)), .. } => {
                        let carrier = carriers.next().expect("each field of a step has a carrier");
                        stores.push(self.store(carrier, field));
                        Operand::write(carrier)
                    }
                    StepOperand::Register { reads: None, .. } => Operand::write(self.register),
                    StepOperand::Register { writes: None, .. } => Operand::read(self.register),
                    StepOperand::Register { .. } => Operand::tied(self.register, self.register),
                });
            }
            let mut inst = Inst::new(Opcode::Form(step.form), operands, self.loc);
            constrain(self.context, &mut inst, step.form);
            insts.push(inst);
            insts.extend(stores);
        }
        insts
    }

    fn load(&self, register: Register, field: u8) -> Inst {
        let operands = [Operand::write(register), Operand::Imm(Imm::Slot(self.slot, 0))];
        Inst::new(Opcode::Load(self.memory(register, field)), operands, self.loc)
    }

    fn store(&self, register: Register, field: u8) -> Inst {
        let operands = [Operand::read(register), Operand::Imm(Imm::Slot(self.slot, 0))];
        Inst::new(Opcode::Store(self.memory(register, field)), operands, self.loc)
    }

    fn memory(&self, register: Register, field: u8) -> Memory {
        let access = whole_register(self.context.machine, register.file);
        Memory { offset: i32::from(field) * access.bytes as i32, ..Memory::plain(access, Object::Slot(self.slot)) }
    }
}
