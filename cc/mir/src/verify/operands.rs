//! Invariants 3 to 5: each instruction by itself.

use zsim_isa::{File, Form, Machine, OperandKind};

use super::{Verdict, require};
use crate::{Addressing, Function, Imm, Inst, Opcode, Operand};

pub(super) fn check(function: &Function, machine: &Machine, inst: &Inst) -> Verdict {
    check_names(function, machine, inst)?;
    if let Some(guard) = inst.guard {
        require(function.file(guard.predicate) == File::Predicate, "its guard is not a predicate")?;
        require(
            matches!(inst.opcode, Opcode::Jump | Opcode::Branch(_)) || machine.predication && inst.opcode.is_ordinary(),
            "it cannot be guarded",
        )?;
    }
    let fits = match inst.opcode {
        Opcode::Form(form) | Opcode::Branch(form) => fits_form(function, inst, machine.form(form)),
        _ => fits_opcode(function, inst),
    };
    require(fits, "its operands are not those that it takes")
}

fn check_names(function: &Function, machine: &Machine, inst: &Inst) -> Verdict {
    for reg in inst.reads().chain(inst.writes()) {
        let exists = if reg.is_virtual() {
            reg.index() < function.files.len()
        } else {
            u32::from(reg.physical().number) < machine.count(reg.physical().file)
        };
        if !exists {
            return Err(format!("there is no register {reg}"));
        }
    }
    for immediate in inst.operands.iter().filter_map(Operand::as_imm) {
        match immediate {
            Imm::Slot(slot, _) => require(function.slots.is_valid(slot), "its slot does not exist")?,
            Imm::Table(table, _) => require((table as usize) < function.tables.len(), "its table does not exist")?,
            Imm::Label(label) => require((label as usize) < function.labels.len(), "its label does not exist")?,
            Imm::Int(_) | Imm::Symbol(..) | Imm::Pool(_) => {}
        }
    }
    Ok(())
}

fn fits_form(function: &Function, inst: &Inst, form: &Form) -> bool {
    let mut operands = inst.operands.iter();
    for spec in form.operands.iter().filter(|spec| spec.kind != OperandKind::Target) {
        let OperandKind::Register(register) = spec.kind else {
            match operands.next() {
                Some(Operand::Imm(immediate)) if !matches!(immediate, Imm::Slot(..)) => continue,
                _ => return false,
            }
        };
        for _ in 0..if register.pair { 2 } else { 1 } {
            let Some(Operand::Reg(operand)) = operands.next() else { return false };
            let mut regs = operand.read.into_iter().chain(operand.write);
            // Under a guard, a result may be read as well.
            if operand.write.is_some() != spec.written
                || spec.read && operand.read.is_none()
                || !regs.all(|reg| function.file(reg) == register.file)
            {
                return false;
            }
        }
    }
    operands.next().is_none()
}

/// The shapes are those that `Opcode` documents.
fn fits_opcode(function: &Function, inst: &Inst) -> bool {
    let is_source = |operand: &Operand| operand.read_reg().is_some() && operand.written_reg().is_none();
    let is_result = |operand: &Operand| operand.written_reg().is_some();
    let is_in = |operand: &Operand, file: File| operand.reg().is_some_and(|reg| function.file(reg) == file);
    let is_address = |operand: &Operand| is_source(operand) && is_in(operand, File::Index);
    let is_word = |operand: &Operand| is_in(operand, File::General);
    let is_callee = |operand: &Operand| is_address(operand) || matches!(operand, Operand::Imm(Imm::Symbol(..)));
    match (&inst.opcode, &inst.operands[..]) {
        (Opcode::Copy, [to, from]) => is_result(to) && is_source(from) && !is_in(to, File::Predicate),
        (Opcode::Constant, [to, Operand::Imm(_)]) | (Opcode::Undefined, [to]) => {
            is_result(to) && !is_in(to, File::Predicate)
        }
        (Opcode::Load(memory) | Opcode::Store(memory), [data, address @ ..]) => {
            let fits_data = if matches!(inst.opcode, Opcode::Load(_)) { is_result(data) } else { is_source(data) };
            let fits_address = match (memory.addressing, address) {
                (Addressing::Base, [base]) => is_address(base) || matches!(base, Operand::Imm(Imm::Slot(..))),
                (Addressing::Offset, [base, Operand::Imm(Imm::Int(_))]) => is_address(base),
                (Addressing::Mode(_), operands) => {
                    operands.iter().all(|operand| !matches!(operand, Operand::Imm(Imm::Slot(..))))
                }
                (Addressing::PreIncrement | Addressing::PostIncrement, [base, step]) => {
                    let is_step = is_in(step, File::Modify) || matches!(step, Operand::Imm(Imm::Int(_)));
                    is_in(base, File::Index) && base.read_reg().is_some() && is_result(base) && is_step
                }
                _ => false,
            };
            fits_data && fits_address
        }
        (Opcode::Alloca { .. }, [to, size]) => is_result(to) && is_in(to, File::Index) && is_word(size),
        (Opcode::StackSave, [to]) => is_result(to) && is_in(to, File::Index),
        (Opcode::StackRestore | Opcode::IndirectJump { .. }, [address]) => is_address(address),
        (Opcode::Entry, parameters) => parameters.iter().all(is_result),
        (Opcode::Call, [callee, rest @ ..]) => {
            is_callee(callee) && rest.iter().skip_while(|operand| is_source(operand)).all(is_result)
        }
        (Opcode::TailCall, [callee, arguments @ ..]) => is_callee(callee) && arguments.iter().all(is_source),
        (Opcode::Host(_), [arguments @ .., result]) => {
            arguments.len() <= 3
                && arguments.iter().all(is_source)
                && is_result(result)
                && inst.operands.iter().all(is_word)
        }
        (Opcode::Assembly(assembly), operands) => {
            operands.len() == assembly.outputs.len() + assembly.inputs.len()
                && operands.iter().enumerate().all(|(at, operand)| is_result(operand) == (at < assembly.outputs.len()))
        }
        (Opcode::Return, results) => results.iter().all(is_source),
        (Opcode::Halt, [status]) => is_source(status) && is_word(status),
        (Opcode::BeginLoop, [Operand::Imm(count)]) => matches!(count, Imm::Int(_)),
        (Opcode::BeginLoop, [count]) => is_source(count) && is_word(count),
        (Opcode::LoopHead { .. } | Opcode::EndLoop, []) => true,
        (Opcode::Bank(_) | Opcode::Jump | Opcode::Unreachable, []) | (Opcode::Bind { .. }, _) => true,
        _ => false,
    }
}
