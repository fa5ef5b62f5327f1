//! The bank rules: each instruction has a form, and each of its operands can name its register in the current bank.
//! Also, hardware loops nest no deeper than the machine's.

use zsim_isa::{OperandKind, Reach, Register, RegisterSpec};
use zsim_mir::{Function, HardwareLoops, Inst, Opcode, Operand};

use super::{Verdict, assembly, at_inst};
use crate::context::Context;

/// Until the pass `steps`, an access may still name a slot or a constant step, which have no registers.
#[derive(Clone, Copy, PartialEq)]
pub enum Addresses {
    Unfinished,
    Finished,
}

pub fn check(context: &Context, function: &Function, addresses: Addresses) -> Verdict {
    check_loop_depth(context, function)?;
    for (block, data) in &function.blocks {
        // Every block starts in bank 0, since control may leave one only there.
        let mut bank = 0;
        for (index, inst) in data.insts.iter().enumerate() {
            let verdict = match &inst.opcode {
                Opcode::Bank(number) => {
                    bank = u32::from(*number);
                    Ok(())
                }
                Opcode::Undefined => Ok(()),
                opcode if opcode.is_ordinary() => check_operands(context, function, inst, bank, addresses),
                _ if bank != 0 => Err(format!("control leaves in bank {bank}")),
                Opcode::BeginLoop | Opcode::Branch(_) => check_operands(context, function, inst, bank, addresses),
                Opcode::Assembly(text) => assembly::check_operands(context, text, inst),
                _ => Ok(()),
            };
            verdict.map_err(at_inst(block, index))?;
        }
    }
    Ok(())
}

fn check_loop_depth(context: &Context, function: &Function) -> Verdict {
    let found = HardwareLoops::find(function).map_err(|(block, rule)| format!("{block}: {rule}"))?;
    match found.loops.values().find(|own| own.depth > context.machine.loop_depth) {
        Some(deep) => Err(format!("{}: more hardware loops are open than the machine has", deep.preheader)),
        None => Ok(()),
    }
}

fn check_operands(context: &Context, function: &Function, inst: &Inst, bank: u32, addresses: Addresses) -> Verdict {
    let form = context.form_of(function, inst).ok_or("the machine has no such form")?;
    let register_of = |operand: &Operand| operand.reg().filter(|reg| !reg.is_virtual()).map(|reg| reg.physical());
    let own = context.skeleton.modes.form_operands(form, inst);
    let mut operands = own.iter();
    for spec in context.machine.form(form).operands.iter().filter(|spec| spec.kind != OperandKind::Target) {
        let (Some(operand), OperandKind::Register(spec)) = (operands.next(), spec.kind) else { continue };
        if addresses == Addresses::Unfinished && inst.memory().is_some() && operand.as_imm().is_some() {
            continue;
        }
        let register = register_of(operand).ok_or("an operand must be a register")?;
        if !is_in_reach(context, spec, register, bank) {
            return Err(format!("the operand cannot be {register} in bank {bank}"));
        }
        if spec.pair {
            let high = operands.next().and_then(register_of);
            if !register.number.is_multiple_of(2) || high != Some(Register::new(register.file, register.number + 1)) {
                return Err(format!("{register} does not start a pair"));
            }
        }
    }
    Ok(())
}

fn is_in_reach(context: &Context, spec: RegisterSpec, register: Register, bank: u32) -> bool {
    let banks = context.machine.banks;
    let in_bank = u32::from(register.number).wrapping_sub(bank * banks.registers);
    register.file == spec.file
        && match spec.reach {
            Reach::Any => true,
            Reach::Bank => in_bank < banks.registers,
            Reach::Memory => in_bank < banks.memory_registers,
        }
}
