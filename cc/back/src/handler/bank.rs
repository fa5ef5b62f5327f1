//! Moves a handler from bank 0, for which all code is compiled, to the handlers' own bank.

use zsim_asm::debug::Holder;
use zsim_isa::{File, Register};
use zsim_mir::{Opcode, Reg};

use super::rewrite_holders;
use super::usage::Usage;
use crate::context::Context;
use crate::flow::all_insts;
use crate::pipeline::Finished;

/// The bank holds nothing while interrupts are enabled, so a handler that nests must stay out of it.
pub fn can_move(context: &Context, handler: &Finished, usage: &Usage) -> bool {
    let uses_host_registers =
        all_insts(&handler.function).any(|inst| matches!(inst.opcode, Opcode::Host(_) | Opcode::Halt));
    let is_frame_in_bank_zero =
        handler.frame.needs.frame_register && !context.is_far(context.convention.frame_register);
    !usage.nests && !usage.needs_bank_zero && !uses_host_registers && !is_frame_in_bank_zero
}

pub fn move_into(context: &Context, handler: &mut Finished, usage: &mut Usage, bank: u32) {
    let machine = context.machine;
    let moved = |register: Register| match register.file {
        File::General if machine.bank_of(register) == 0 => {
            Register::new(File::General, register.number + (bank * machine.banks.registers) as u8)
        }
        _ => register,
    };

    // The preserved registers of bank 0 count too, since the handler's own prologue stores and loads them.
    let mut named = usage.changed;
    for inst in handler.function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        for reg in inst.operand_regs_mut() {
            if machine.is_kept_for_handlers(moved(reg.physical())) {
                named.insert(reg.physical());
            }
            *reg = Reg::from(moved(reg.physical()));
        }
        if inst.opcode == Opcode::Bank(0) {
            inst.opcode = Opcode::Bank(bank as u8);
        }
    }
    usage.changed = named.iter().map(moved).collect();
    rewrite_holders(&mut handler.timeline, |holder| match holder {
        Holder::Register(register) => Holder::Register(moved(register)),
        Holder::Frame(_) => holder,
    });
}
