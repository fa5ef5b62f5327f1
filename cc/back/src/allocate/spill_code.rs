//! Turns the uses of homes on the stack into loads and stores.
//!
//! A move between such a home and a memory register simply becomes the access. Any other use goes through a *carrier*,
//! which is *scavenged*: a register that is dead there, or else one whose value waits in an emergency slot meanwhile.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::debug::Loc;
use zsim_isa::{File, Register};
use zsim_mir::{Function, Imm, Inst, Memory, Object, Opcode, Operand, Reg, Slot, whole_register};

use super::homes::add_spill_slot;
use super::near::{Near, NearRegisters};
use super::paid_registers;
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

struct SpillWriter<'a> {
    context: &'a Context<'a>,
    function: &'a mut Function,
    slots: &'a SecondaryMap<Reg, Option<Slot>>,
    registers: &'a NearRegisters,
    /// The registers that can be used without a save in the prologue.
    paid: RegSet,
    emergency_slot: Option<Slot>,
}

#[derive(Clone, Copy)]
struct Carrier {
    register: Register,
    /// Whether it holds a live value, which must be given back.
    is_borrowed: bool,
}

pub fn run(
    context: &Context,
    function: &mut Function,
    flow: &FlowAnalysis,
    slots: &SecondaryMap<Reg, Option<Slot>>,
    registers: &NearRegisters,
) {
    let live = Live::new(context, function, &flow.cfg, Stage::BeforeFrame);
    let paid = paid_registers(context, function);
    let mut writer = SpillWriter { context, function, slots, registers, paid, emergency_slot: None };
    for &block in flow.order() {
        let mut needed = live.at_end(writer.function, block);
        let mut backwards = Vec::new();
        for inst in std::mem::take(&mut writer.function.blocks[block].insts).into_iter().rev() {
            live.step_back(&inst, &mut needed);
            let home = inst.virtual_reads().chain(inst.virtual_writes()).next();
            match home {
                Some(home) => backwards.extend(writer.expand(inst, home, &needed).into_iter().rev()),
                None => backwards.push(inst),
            }
        }
        backwards.reverse();
        writer.function.blocks[block].insts = backwards;
    }
}

impl SpillWriter<'_> {
    /// Rewrites an instruction that names one home, or copies one to another. `needed` is what is live before it.
    fn expand(&mut self, mut inst: Inst, home: Reg, needed: &RegSet) -> SmallVec<[Inst; 3]> {
        let read_slot = inst.virtual_reads().next().and_then(|home| self.slots[home]);
        let written_slot = inst.virtual_writes().next().and_then(|home| self.slots[home]);
        if inst.is_plain_copy() && read_slot == written_slot {
            return SmallVec::new();
        }
        let carrier = self.choose_carrier(&inst, self.function.file(home), needed);
        let emergency_slot = if carrier.is_borrowed { Some(self.emergency_slot()) } else { None };
        for reg in inst.operand_regs_mut().filter(|reg| reg.is_virtual()) {
            *reg = carrier.register.into();
        }

        // If a copy's own register is the carrier, the copy now does nothing, and is dropped later.
        let loc = inst.loc;
        let mut sequence = SmallVec::new();
        sequence.extend(emergency_slot.map(|slot| self.store(carrier.register, slot, loc)));
        sequence.extend(read_slot.map(|slot| self.load(carrier.register, slot, loc)));
        sequence.push(inst);
        sequence.extend(written_slot.map(|slot| self.store(carrier.register, slot, loc)));
        sequence.extend(emergency_slot.map(|slot| self.load(carrier.register, slot, loc)));
        sequence
    }

    /// A register to carry a value of `file` between an instruction and the stack.
    fn choose_carrier(&self, inst: &Inst, file: File, needed: &RegSet) -> Carrier {
        let named = || inst.reads().chain(inst.writes()).filter(|reg| !reg.is_virtual()).map(Reg::physical);
        if inst.is_plain_copy()
            && let Some(register) = named().next()
            && self.can_carry(register, file)
        {
            return Carrier { register, is_borrowed: false };
        }

        // A move does not mind which file its word passes through.
        let is_word_move = matches!(inst.opcode, Opcode::Copy | Opcode::Constant) && file != File::Vector;
        let files: &[File] = if is_word_move { &[file, File::General, File::Index, File::Modify] } else { &[file] };
        let mut first_able = None;
        for register in files.iter().flat_map(|&file| self.registers.of_file(file).iter().map(Near::register)) {
            if !self.can_carry(register, file) || named().any(|operand| operand == register) {
                continue;
            }
            if !needed.contains(register) && self.paid.contains(register) {
                return Carrier { register, is_borrowed: false };
            }
            first_able.get_or_insert(register);
        }
        let register = first_able.expect("`assign` leaves a memory register out of an instruction that names a home");
        Carrier { register, is_borrowed: true }
    }

    /// Whether a register can be loaded from, and stored to, the home of a value of `file`.
    fn can_carry(&self, register: Register, file: File) -> bool {
        self.context.reaches_memory(register) && self.context.same_width(register.file, file)
    }

    fn emergency_slot(&mut self) -> Slot {
        let widest_file = if self.context.machine.registers.vector > 0 { File::Vector } else { File::General };
        *self.emergency_slot.get_or_insert_with(|| add_spill_slot(self.context, self.function, widest_file))
    }

    fn load(&self, register: Register, slot: Slot, loc: Loc) -> Inst {
        let operands = [Operand::write(register), Operand::Imm(Imm::Slot(slot, 0))];
        Inst::new(Opcode::Load(self.whole(register, slot)), operands, loc)
    }

    fn store(&self, register: Register, slot: Slot, loc: Loc) -> Inst {
        let operands = [Operand::read(register), Operand::Imm(Imm::Slot(slot, 0))];
        Inst::new(Opcode::Store(self.whole(register, slot)), operands, loc)
    }

    fn whole(&self, register: Register, slot: Slot) -> Memory {
        Memory::plain(whole_register(self.context.machine, register.file), Object::Slot(slot))
    }
}
