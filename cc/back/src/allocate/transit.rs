//! Turns the uses of homes on the stack into loads and stores, through a spare register where one is needed.

use smallvec::SmallVec;
use zsim_isa::{File, Register};
use zsim_mir::{Function, Imm, Inst, Memory, Object, Opcode, Operand, Reg, Slot, SlotData, SlotRole, whole_register};

use super::near::{self, Registers};
use crate::context::Context;
use crate::flow::{Flow, all_insts};
use crate::live::{Live, Stage};
use crate::regset::{RegSet, ones};

struct Transit<'a> {
    context: &'a Context<'a>,
    function: &'a mut Function,
    slots: &'a [Option<Slot>],
    registers: &'a Registers,
    /// The registers that can be used without a save in the prologue.
    paid: RegSet,
    /// Keeps a register that had to be borrowed.
    emergency: Option<Slot>,
}

pub fn run(context: &Context, function: &mut Function, flow: &Flow, slots: &[Option<Slot>], registers: &Registers) {
    if slots.iter().all(Option::is_none) {
        return;
    }
    let live = Live::new(context, function, &flow.cfg, Stage::BeforeFrame);
    let mut paid = context.convention.scratch;
    all_insts(function).for_each(|inst| context.changed_by(inst, &mut paid));
    let mut transit = Transit { context, function, slots, registers, paid, emergency: None };
    for &block in flow.order() {
        let mut needed = live.at_end(transit.function, block);
        let mut reversed = Vec::new();
        for inst in std::mem::take(&mut transit.function.blocks[block].insts).into_iter().rev() {
            live.step_back(&inst, &mut needed);
            if inst.reads().chain(inst.writes()).any(Reg::is_virtual) {
                reversed.extend(transit.expand(inst, &needed).into_iter().rev());
            } else {
                reversed.push(inst);
            }
        }
        reversed.reverse();
        transit.function.blocks[block].insts = reversed;
    }
}

impl Transit<'_> {
    fn slot(&self, reg: Option<Reg>) -> Option<Slot> {
        self.slots[reg.filter(|reg| reg.is_virtual())?.index()]
    }

    fn access(&self, is_load: bool, register: Register, slot: Slot, like: &Inst) -> Inst {
        let memory = Memory::plain(whole_register(self.context.machine, register.file), Object::Slot(slot));
        let (opcode, data) = if is_load {
            (Opcode::Load(memory), Operand::write(register))
        } else {
            (Opcode::Store(memory), Operand::read(register))
        };
        Inst::new(opcode, [data, Operand::Imm(Imm::Slot(slot, 0))], like.loc)
    }

    /// Whether a register can be loaded from, or stored to, the home of a value of `file`.
    fn is_direct(&self, register: Register, file: File) -> bool {
        self.context.reaches_memory(register) && self.context.same_width(register.file, file)
    }

    /// `needed` is what is live before the instruction, which names one home or copies one to another.
    fn expand(&mut self, mut inst: Inst, needed: &RegSet) -> SmallVec<[Inst; 3]> {
        let home = inst.reads().chain(inst.writes()).find(|reg| reg.is_virtual()).expect("it names a home");
        let file = self.function.file(home);
        let (loaded, stored) =
            (self.slot(inst.reads().find(|reg| reg.is_virtual())), self.slot(inst.operands[0].written_reg()));
        let is_move = inst.opcode == Opcode::Copy && inst.guard.is_none();
        if is_move && loaded == stored {
            return SmallVec::new();
        }
        let other = inst.reads().chain(inst.writes()).find(|reg| !reg.is_virtual()).map(Reg::physical);
        let direct = other.filter(|&register| is_move && self.is_direct(register, file));
        let (carrier, is_borrowed) =
            direct.map_or_else(|| self.spare(&inst, file, needed), |register| (register, false));
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            [&mut operand.read, &mut operand.write]
                .into_iter()
                .flatten()
                .filter(|reg| reg.is_virtual())
                .for_each(|reg| *reg = carrier.into());
        }
        let emergency = is_borrowed.then(|| self.emergency_slot());
        let mut sequence = SmallVec::new();
        sequence.extend(emergency.map(|slot| self.access(false, carrier, slot, &inst)));
        sequence.extend(loaded.map(|slot| self.access(true, carrier, slot, &inst)));
        let after = [
            stored.map(|slot| self.access(false, carrier, slot, &inst)),
            emergency.map(|slot| self.access(true, carrier, slot, &inst)),
        ];
        sequence.push(inst);
        sequence.extend(after.into_iter().flatten());
        sequence
    }

    /// A register to carry a value of `file`, and whether it has to be borrowed from another value.
    fn spare(&self, inst: &Inst, file: File, needed: &RegSet) -> (Register, bool) {
        let is_move = matches!(inst.opcode, Opcode::Copy | Opcode::Constant);
        let stand_ins: &[File] =
            if is_move && file != File::Vector { &[File::General, File::Index, File::Modify] } else { &[] };
        let is_operand = |register: Register| inst.reads().chain(inst.writes()).any(|reg| reg == register.into());
        let mut candidates = (std::iter::once(&file).chain(stand_ins))
            .flat_map(|&file| ones(self.registers.of_file(file)).map(near::register))
            .filter(|&register| self.is_direct(register, file) && !is_operand(register));
        match candidates.clone().find(|&register| !needed.contains(register) && self.paid.contains(register)) {
            Some(register) => (register, false),
            None => {
                (candidates.next().expect("the walk leaves a memory register out of an instruction's operands"), true)
            }
        }
    }

    fn emergency_slot(&mut self) -> Slot {
        let file = if self.context.machine.registers.vector > 0 { File::Vector } else { File::General };
        let size = whole_register(self.context.machine, file).bytes;
        *self
            .emergency
            .get_or_insert_with(|| self.function.slots.push(SlotData { size, align: size, role: SlotRole::Spill }))
    }
}
