//! Makes one instruction of each call of an addressing mode and the access that `crate::modes` has paired it with.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::Call;
use zsim_ir::addressing::AddressingMode;
use zsim_isa::{File, OperandKind};
use zsim_mir::{AccessKind, Addressing, Imm, ModeId, Operand, Reg};

use super::calls::ArgumentPlacement;
use super::instructions::register_operand;
use super::{Emitter, Plan};

/// The calls that wait for their accesses, by the register that stands for the address.
pub(super) type ModeCalls = FxHashMap<Reg, (ModeId, SmallVec<[Operand; 4]>)>;

impl<'a> Plan<'a> {
    fn mode(&self, name: &str) -> AddressingMode<'a> {
        AddressingMode::named(self.target.machine, name).expect("a call that has a partner names its form")
    }

    pub(super) fn mode_argument(&self, name: &str, index: usize) -> ArgumentPlacement {
        let file = self.mode(name).operands().nth(index).and_then(|(_, operand)| operand.kind.file());
        file.map_or(ArgumentPlacement::Implicit, ArgumentPlacement::In)
    }

    pub(super) fn mode_result(&self, name: &str, index: usize) -> ArgumentPlacement {
        let updated = self.mode(name).operands().filter(|(_, operand)| operand.written);
        let file = [File::Index].into_iter().chain(updated.filter_map(|(_, operand)| operand.kind.file())).nth(index);
        file.map_or(ArgumentPlacement::Implicit, ArgumentPlacement::In)
    }
}

impl Emitter<'_> {
    /// Gets the operands ready. The access will read them.
    pub(super) fn mode_call(&mut self, name: &str, call: &Call, results: &[Reg]) {
        let mode = self.plan.mode(name);
        let (mut operands, mut updates) = (SmallVec::new(), results[1..].iter().copied());
        for ((_, operand), &arg) in mode.operands().zip(&call.args) {
            operands.push(match operand.kind {
                OperandKind::Register(spec) => {
                    let read = operand.read.then(|| self.read(arg, spec.file));
                    register_operand(read, if operand.written { updates.next() } else { None })
                }
                _ => Operand::Imm(self.plan.immediate(arg, 32).unwrap_or(Imm::Int(0))),
            });
        }
        let kinds = || mode.operands().map(|(_, operand)| operand.kind);
        let mut modes = self.target.skeleton.modes.iter();
        let (id, _) = modes
            .find(|(_, it)| it.name == mode.name && kinds().eq(it.operands.iter().copied()))
            .expect("it is a mode");
        self.mode_calls.insert(results[0], (id, operands));
    }

    /// Returns whether each call has found one access with a form for it, as it has unless legalising split or dropped that.
    pub(super) fn join_mode_calls(&mut self) -> bool {
        let (machine, skeleton) = (self.target.machine, &self.target.skeleton);
        let (addresses, files): (Vec<Reg>, _) = (self.mode_calls.keys().copied().collect(), &self.out.files);
        if addresses.is_empty() {
            return true;
        }
        let mut is_address = self.out.reg_table(false);
        addresses.iter().for_each(|&address| is_address[address] = true);
        for inst in self.out.blocks.values_mut().flat_map(|block| &mut block.insts) {
            let Some(address) = inst.virtual_reads().find(|&reg| is_address[reg]) else { continue };
            let (Some(kind), Some((mode, operands))) =
                (AccessKind::of(machine, inst, |reg| files[reg.index()]), self.mode_calls.remove(&address))
            else {
                return false;
            };
            let form = skeleton.modes.form(kind, Addressing::Mode(mode), &[]);
            let Some(memory) = inst.memory_mut().filter(|memory| memory.offset == 0) else { return false };
            if !form.is_some_and(|form| skeleton.has_room_for_access(machine, form)) {
                return false;
            }
            (memory.addressing, memory.base) = (Addressing::Mode(mode), Some(address));
            inst.operands.truncate(1);
            inst.operands.extend(operands);
        }
        self.mode_calls.is_empty()
    }
}
