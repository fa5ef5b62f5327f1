//! Spells out the stack addresses that are not a fixed distance from an aligned `sp`.

use rustc_hash::FxHashMap;
use zsim_isa::File;
use zsim_mir::{Function, Imm, Inst, Opcode, Operand, Reg, Role, Slot, SlotData, SlotRole};

use crate::context::Context;
use crate::flow::all_insts;
use crate::frame::slot_of;

pub fn moves_stack_pointer(function: &Function) -> bool {
    all_insts(function).any(|inst| matches!(inst.opcode, Opcode::Alloca { .. } | Opcode::StackRestore))
}

struct Expansion<'a> {
    context: &'a Context<'a>,
    function: &'a mut Function,
    insts: Vec<Inst>,
    /// The real address of each slot that needs more alignment than the stack has.
    realigned: FxHashMap<Slot, Reg>,
    is_dynamic: bool,
}

pub fn run(context: &Context, function: &mut Function) {
    let is_dynamic = moves_stack_pointer(function);
    if !is_dynamic && function.slots.values().all(|slot| slot.align <= context.convention.stack_align) {
        return;
    }
    let mut expansion = Expansion { context, function, insts: Vec::new(), realigned: FxHashMap::default(), is_dynamic };
    for block in expansion.function.blocks.keys() {
        for inst in std::mem::take(&mut expansion.function.blocks[block].insts) {
            expansion.expand(inst);
        }
        expansion.function.blocks[block].insts = std::mem::take(&mut expansion.insts);
    }
}

impl Expansion<'_> {
    fn expand(&mut self, mut inst: Inst) {
        match inst.opcode {
            Opcode::Entry => {
                self.insts.push(inst.clone());
                self.realign_slots(&inst);
            }
            Opcode::Alloca { align } => self.allocate(&inst, align),
            _ => {
                self.rebase_slot(&mut inst);
                self.insts.push(inst);
            }
        }
    }

    /// If an instruction names a slot whose address is found at run time, makes it start from that address.
    fn rebase_slot(&mut self, inst: &mut Inst) {
        let Some((slot, offset)) = slot_of(inst) else { return };
        // The outgoing arguments stay at the bottom of the stack, wherever that has moved to.
        let base = if self.is_dynamic && self.function.slots[slot].role == SlotRole::Outgoing {
            self.stack_pointer(inst)
        } else if let Some(&address) = self.realigned.get(&slot) {
            address
        } else {
            return;
        };
        if let Some(memory) = inst.memory_mut() {
            memory.offset += offset;
            inst.operands[1] = Operand::read(base);
        } else {
            inst.opcode = Opcode::Copy;
            inst.operands[1] = Operand::read(self.offset(base, offset, inst));
        }
    }

    /// Gives each over-aligned slot room to spare, and works out an aligned address within that on entry.
    fn realign_slots(&mut self, entry: &Inst) {
        let stack_align = self.context.convention.stack_align;
        for slot in self.function.slots.keys() {
            let data = &mut self.function.slots[slot];
            let align = data.align;
            if align > stack_align {
                *data =
                    SlotData { size: data.size.saturating_add(align), align: stack_align, role: SlotRole::Local(None) };
                let last = self.function.add_reg(File::Index);
                self.insts.push(Inst::constant(last, Imm::Slot(slot, align as i32 - 1), entry.loc));
                let number = self.copy(last, File::General, entry);
                let address = self.round_down(number, align, entry);
                self.realigned.insert(slot, address);
            }
        }
    }

    /// The new memory lies above room for the arguments of later calls.
    fn allocate(&mut self, inst: &Inst, align: u32) {
        let align = align.max(self.context.convention.stack_align);
        let outgoing = self.function.slots.values().find(|slot| slot.role == SlotRole::Outgoing);
        let room = outgoing.map_or(0, |slot| slot.size.next_multiple_of(align)) as i32;
        let top = self.stack_pointer(inst);
        let top = self.copy(top, File::General, inst);
        let start = self.compute(Role::Subtract, top, inst.operands[1], inst);
        let start = self.round_down(start, align, inst);
        let bottom = self.offset(start, -room, inst);
        self.insts.push(Inst::new(Opcode::StackRestore, [Operand::read(bottom)], inst.loc));
        self.insts.push(Inst::new(Opcode::Copy, [inst.operands[0], Operand::read(start)], inst.loc));
    }

    fn round_down(&mut self, number: Reg, align: u32, like: &Inst) -> Reg {
        let rounded = self.compute(Role::MaskConstant, number, Operand::int((align as i32).wrapping_neg()), like);
        self.copy(rounded, File::Index, like)
    }

    fn stack_pointer(&mut self, like: &Inst) -> Reg {
        let pointer = self.function.add_reg(File::Index);
        self.insts.push(Inst::new(Opcode::StackSave, [Operand::write(pointer)], like.loc));
        pointer
    }

    fn offset(&mut self, base: Reg, offset: i32, like: &Inst) -> Reg {
        let result = self.function.add_reg(File::Index);
        self.insts.push(self.context.add_offset(result, base, offset, like));
        result
    }

    fn copy(&mut self, source: Reg, file: File, like: &Inst) -> Reg {
        let result = self.function.add_reg(file);
        self.insts.push(Inst::copy(result, source, like.loc));
        result
    }

    fn compute(&mut self, role: Role, left: Reg, right: Operand, like: &Inst) -> Reg {
        let result = self.function.add_reg(File::General);
        let opcode = Opcode::Form(self.context.skeleton.form(role));
        self.insts.push(Inst::new(opcode, [Operand::tied(result, left), right], like.loc));
        result
    }
}
