//! Turns the uses of homes on the stack into loads and stores.
//!
//! A move between such a home and a memory register simply becomes the access. Any other use goes through a *carrier*,
//! which is *scavenged*: a register that is dead there, or else one whose value waits in an emergency slot meanwhile.
//! A register of a further file may in turn need general registers as carriers.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::debug::Loc;
use zsim_isa::{File, Register};
use zsim_mir::{Function, Inst, Opcode, Reg, Slot};

use super::homes::add_spill_slot;
use super::near::{Near, NearRegisters};
use super::{lacks_form, paid_registers};
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::further::{self, Carriers, Transfer};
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
    /// The emergency slots that further files need: one for a register of their own, and one for each general carrier.
    further_slots: FxHashMap<(File, usize), Slot>,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Save,
    Restore,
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
    let mut writer = SpillWriter {
        context,
        function,
        slots,
        registers,
        paid,
        emergency_slot: None,
        further_slots: FxHashMap::default(),
    };
    for &block in flow.order() {
        let mut needed = live.at_end(writer.function, block);
        let mut backwards = Vec::new();
        for inst in std::mem::take(&mut writer.function.blocks[block].insts).into_iter().rev() {
            live.step_back(&inst, &mut needed);
            let home = inst.virtual_reads().chain(inst.virtual_writes()).next();
            match home {
                Some(home) => backwards.extend(writer.expand(inst, home, &needed).into_iter().rev()),
                None if lacks_form(context, writer.function, &inst) => {
                    backwards.extend(writer.copy_through_stack(&inst, &needed).into_iter().rev())
                }
                None => backwards.push(inst),
            }
        }
        backwards.reverse();
        writer.function.blocks[block].insts = backwards;
    }
}

impl SpillWriter<'_> {
    /// Rewrites an instruction that names one home, or copies one to another. `needed` is what is live before it.
    fn expand(&mut self, mut inst: Inst, home: Reg, needed: &RegSet) -> Vec<Inst> {
        let read_slot = inst.virtual_reads().next().and_then(|home| self.slots[home]);
        let written_slot = inst.virtual_writes().next().and_then(|home| self.slots[home]);
        if inst.is_plain_copy() && read_slot == written_slot {
            return Vec::new();
        }
        let carrier = self.choose_carrier(&inst, self.function.file(home), needed);
        let emergency_slot = carrier.is_borrowed.then(|| self.emergency_slot(carrier.register.file));
        for reg in inst.operand_regs_mut().filter(|reg| reg.is_virtual()) {
            *reg = carrier.register.into();
        }

        // If a copy's own register is the carrier, the copy now does nothing, and is dropped later if it has a form.
        let (register, loc) = (carrier.register, inst.loc);
        let mut sequence = Vec::new();
        self.transfer(Direction::Save, register, emergency_slot, (needed, loc), &mut sequence);
        self.transfer(Direction::Restore, register, read_slot, (needed, loc), &mut sequence);
        if !lacks_form(self.context, self.function, &inst) {
            sequence.push(inst);
        }
        self.transfer(Direction::Save, register, written_slot, (needed, loc), &mut sequence);
        self.transfer(Direction::Restore, register, emergency_slot, (needed, loc), &mut sequence);
        sequence
    }

    fn copy_through_stack(&mut self, copy: &Inst, needed: &RegSet) -> Vec<Inst> {
        let [to, from] = [0, 1].map(|position| copy.operands[position].reg().expect("a copy has registers").physical());
        let mut sequence = Vec::new();
        if to != from {
            let slot = Some(self.emergency_slot(from.file));
            self.transfer(Direction::Save, from, slot, (needed, copy.loc), &mut sequence);
            self.transfer(Direction::Restore, to, slot, (needed, copy.loc), &mut sequence);
        }
        sequence
    }

    /// Appends what moves a register to or from a slot, if one is given.
    fn transfer(
        &mut self,
        direction: Direction,
        register: Register,
        slot: Option<Slot>,
        (needed, loc): (&RegSet, Loc),
        sequence: &mut Vec<Inst>,
    ) {
        let Some(slot) = slot else { return };
        let context = self.context;
        let carriers = self.choose_word_carriers(further::carriers_needed(context, register.file), needed);
        let mut borrowed = Vec::new();
        for (index, &carrier) in carriers.iter().enumerate() {
            if !self.is_spare(carrier, needed) {
                let slot = self.further_slot(File::General, index);
                borrowed.push(Transfer { context, register: carrier, slot, carriers: &[], loc });
            }
        }
        let transfer = Transfer { context, register, slot, carriers: &carriers, loc };
        sequence.extend(borrowed.iter().flat_map(Transfer::save));
        sequence.extend(if direction == Direction::Save { transfer.save() } else { transfer.restore() });
        sequence.extend(borrowed.iter().flat_map(Transfer::restore));
    }

    /// No memory register, one, or a pair, of which as few as possible must be borrowed.
    fn choose_word_carriers(&self, count: usize, needed: &RegSet) -> Carriers {
        let starts = match count {
            0 => return Carriers::new(),
            1 => self.registers.memory,
            _ => self.registers.memory.pairs(),
        };
        let from = |low: Near| [low, low.pair_high()].into_iter().take(count).map(|near| self.registers.register(near));
        let best =
            starts.iter().min_by_key(|&low| from(low).filter(|&carrier| !self.is_spare(carrier, needed)).count());
        from(best.expect("the first two general registers are memory registers")).collect()
    }

    fn is_spare(&self, register: Register, needed: &RegSet) -> bool {
        !needed.contains(register) && self.paid.contains(register)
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
        let is_word_move =
            matches!(inst.opcode, Opcode::Copy | Opcode::Constant) && !matches!(file, File::Vector | File::Further(_));
        let files: &[File] = if is_word_move { &[file, File::General, File::Index, File::Modify] } else { &[file] };
        let mut first_able = None;
        for near in files.iter().flat_map(|&file| self.registers.of_file(file).iter()) {
            let register = self.registers.register(near);
            if !self.can_carry(register, file) || named().any(|operand| operand == register) {
                continue;
            }
            if self.is_spare(register, needed) {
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

    fn emergency_slot(&mut self, file: File) -> Slot {
        if matches!(file, File::Further(_)) {
            return self.further_slot(file, 0);
        }
        let widest_file = if self.context.machine.registers.vector > 0 { File::Vector } else { File::General };
        *self.emergency_slot.get_or_insert_with(|| add_spill_slot(self.context, self.function, widest_file))
    }

    fn further_slot(&mut self, file: File, index: usize) -> Slot {
        *self.further_slots.entry((file, index)).or_insert_with(|| add_spill_slot(self.context, self.function, file))
    }
}
