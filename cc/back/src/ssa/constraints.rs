//! Tells the allocator which registers each operand can have, and rewrites what no choice of registers would serve.

use zsim_isa::{File, FormId, OperandKind, Reach};
use zsim_mir::{Constraint, Function, Imm, Inst, Opcode, Operand, Reg};

use super::assembly;
use crate::context::Context;

pub fn run(context: &Context, function: &mut Function) {
    for block in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let needs_rewriting = |inst: &Inst| {
            pointer_to_copy(context, function, inst).is_some() || is_stray_address(context, function, inst)
        };
        if insts.iter().any(needs_rewriting) {
            insts = rewrite(context, function, insts);
        }
        for inst in &mut insts {
            constrain_operands(context, function, inst);
        }
        function.blocks[block].insts = insts;
    }
}

fn constrain_operands(context: &Context, function: &Function, inst: &mut Inst) {
    if matches!(inst.opcode, Opcode::Assembly(_)) {
        assembly::tie_operands(inst);
        assembly::merge_repeated_inputs(inst);
    } else if (inst.opcode.is_ordinary() || inst.opcode == Opcode::BeginLoop)
        && let Some(form) = context.form_of(function, inst)
    {
        constrain(context, inst, form);
    }

    // After allocation, this is what shows that two accesses are through the same pointer.
    let base = inst.operands.get(1).and_then(Operand::read_reg);
    if inst.has_linear_address()
        && let Some(memory) = inst.memory_mut()
    {
        memory.base = base;
    }
}

/// Gives an instruction's operands the constraints of its form.
pub fn constrain(context: &Context, inst: &mut Inst, form: FormId) {
    let mut operands = inst.operands.iter_mut();
    let mut constrain_next = |constraint: Constraint| {
        if let Some(operand) = operands.next() {
            *operand = operand.constrained(constraint);
        }
    };
    for spec in &context.machine.form(form).operands {
        match spec.kind {
            OperandKind::Register(spec) if spec.pair => {
                constrain_next(Constraint::PairLow);
                constrain_next(Constraint::PairHigh);
            }
            OperandKind::Register(spec) => constrain_next(Constraint::Reach(spec.reach)),
            _ => constrain_next(Constraint::Reach(Reach::Any)),
        }
    }
}

fn rewrite(context: &Context, function: &mut Function, insts: Vec<Inst>) -> Vec<Inst> {
    let mut output = Vec::with_capacity(insts.len() + 2);
    for mut inst in insts {
        if let Some(position) = pointer_to_copy(context, function, &inst) {
            let file = if context.skeleton.free_index_registers < 2 { File::General } else { File::Index };
            let copy = function.add_reg(file);
            let source = std::mem::replace(&mut inst.operands[position], Operand::read(copy));
            output.push(Inst::new(Opcode::Copy, [Operand::write(copy), source], inst.loc));
        } else if is_stray_address(context, function, &inst) {
            make_address_in_index_register(context, function, &mut inst, &mut output);
        }
        output.push(inst);
    }
    output
}

/// The position of a pointer that must be read from a copy, because the instruction has another pointer as well.
///
/// A register that is stored through itself cannot also move to the address. And a machine may have only one index
/// register to spare, for a store of a pointer or a select between two.
fn pointer_to_copy(context: &Context, function: &Function, inst: &Inst) -> Option<usize> {
    let (position, other_position) = match inst.opcode {
        Opcode::Store(_) if inst.has_linear_address() => (0, 1),
        Opcode::Copy if inst.guard.is_some() => (1, 0),
        _ => return None,
    };
    let (own, other) = (inst.operands[position].read_reg()?, inst.operands[other_position].read_reg()?);
    let are_pointers = function.file(own) == File::Index && function.file(other) == File::Index;
    if are_pointers && (own == other || context.skeleton.free_index_registers < 2) { Some(position) } else { None }
}

/// Whether the last operand is an address that must be made in an index register, and is not.
///
/// A slot's address must, since it is worked out from `sp`. So must an address outside its variable where pointers are
/// narrower than words: it may wrap at the pointer's width, but would not at the word's.
fn is_stray_address(context: &Context, function: &Function, inst: &Inst) -> bool {
    let constant_file = || match inst.opcode {
        Opcode::Constant => inst.writes().next().map(|reg| function.file(reg)),
        _ => None,
    };
    match inst.operands.last().and_then(Operand::as_imm) {
        Some(Imm::Slot(..)) => constant_file().is_some_and(|file| file != File::Index),
        Some(Imm::Symbol(symbol, offset)) if !context.same_width(File::General, File::Index) => {
            let size = context.module.data[symbol].as_ref().map_or(0, |data| data.size);
            let is_outside = offset < 0 || offset as u32 > size;
            let is_word = match inst.opcode {
                Opcode::Form(form) => context.forms.relatives(form).other_source.is_some(),
                _ => constant_file() == Some(File::General),
            };
            is_outside && is_word
        }
        _ => false,
    }
}

/// Sets an instruction's stray address in an index register, and makes the instruction take it from there.
fn make_address_in_index_register(context: &Context, function: &mut Function, inst: &mut Inst, before: &mut Vec<Inst>) {
    let last = inst.operands.len() - 1;
    let pointer = function.add_reg(File::Index);
    before.push(Inst::new(Opcode::Constant, [Operand::write(pointer), inst.operands[last]], inst.loc));
    let source: Reg = if let Opcode::Form(form) = inst.opcode {
        let word = function.add_reg(File::General);
        before.push(Inst::copy(word, pointer, inst.loc));
        inst.opcode = Opcode::Form(context.forms.relatives(form).other_source.unwrap_or(form));
        word
    } else {
        inst.opcode = Opcode::Copy;
        pointer
    };
    inst.operands[last] = Operand::read(source);
}
