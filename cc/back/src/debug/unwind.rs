//! Follows `sp` and the saved registers through finished code, for the call frame rules.

use cranelift_entity::SecondaryMap;
use zsim_asm::debug::FrameRule;
use zsim_ir::analysis::Cfg;
use zsim_isa::{File, Register};
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand};

use crate::context::Context;
use crate::frame::{Frame, Keeping};

#[derive(Clone)]
pub struct Unwinder<'a> {
    context: &'a Context<'a>,
    frame: &'a Frame,
    /// The entry's `sp` is this register plus this offset.
    base: (Register, i32),
    steps: Vec<(Register, i32)>,
    /// For each of the frame's saved registers, the registers that hold the caller's value, and whether the stack does.
    saved: Vec<(Vec<Register>, bool)>,
}

impl<'a> Unwinder<'a> {
    pub fn at_entry(context: &'a Context, frame: &'a Frame) -> Unwinder<'a> {
        let saved = frame.saved.iter().map(|&(register, _)| (vec![register], false)).collect();
        let steps = context.convention.standing_steps.clone();
        Unwinder { context, frame, base: (context.convention.stack_pointer, 0), steps, saved }
    }

    /// All edges into a block agree on the frame, so any one of them tells.
    pub fn for_blocks(
        context: &'a Context,
        function: &Function,
        frame: &'a Frame,
    ) -> SecondaryMap<Block, Option<Unwinder<'a>>> {
        let mut at_start = SecondaryMap::new();
        at_start[Function::ENTRY] = Some(Unwinder::at_entry(context, frame));
        for &block in Cfg::new(function).reverse_postorder() {
            let Some(mut state) = at_start[block].clone() else { continue };
            function.blocks[block].insts.iter().for_each(|inst| state.pass(inst));
            for &next in &function.blocks[block].successors {
                at_start[next].get_or_insert_with(|| state.clone());
            }
        }
        at_start
    }

    pub fn pass(&mut self, inst: &Inst) {
        let convention = &self.context.convention;
        let read = |position: usize| Some(inst.operands.get(position)?.read_reg()?.physical());
        let written = inst.operands.first().and_then(|operand| operand.written_reg()).map(|reg| reg.physical());
        let is_on_stack = inst.has_linear_address() && read(1) == Some(convention.stack_pointer);
        let bytes_in = |operand: Option<&Operand>| match *operand.filter(|_| is_on_stack)? {
            Operand::Imm(Imm::Int(bytes)) => Some(bytes),
            other => self.steps.iter().find(|it| other.read_reg() == Some(it.0.into())).map(|it| it.1),
        };
        let step = bytes_in(inst.address_step());
        let height = self.frame.size as i32 - self.base.1 + bytes_in(inst.address_displacement()).unwrap_or(0);
        let added = self.context.added_offset(inst).filter(|_| written == Some(convention.stack_pointer));
        if self.base.0 == convention.stack_pointer {
            self.base.1 -= step.or(added).unwrap_or(0);
        }
        let copied = read(1).filter(|_| inst.opcode == Opcode::Copy && inst.guard.is_none());
        if let (Some(to), Some(from), true) = (written, copied, self.frame.needs.frame_register) {
            let ends = [convention.stack_pointer, convention.frame_register];
            self.base.0 = if from == self.base.0 && ends.contains(&to) { to } else { self.base.0 };
        }
        if let (Some(register), Opcode::Constant, Some(Imm::Int(step))) =
            (written, &inst.opcode, inst.operands.get(1).and_then(|it| it.as_imm()))
            && register.file == File::Modify
        {
            self.steps.retain(|it| it.0 != register);
            self.steps.push((register, step));
        }
        for ((holders, is_stored), &(_, keeping)) in self.saved.iter_mut().zip(&self.frame.saved) {
            *is_stored |=
                is_on_stack && matches!(inst.opcode, Opcode::Store(_)) && keeping == Keeping::Stack(height as u32);
            let is_copied = copied.is_some_and(|from| holders.contains(&from));
            holders.retain(|&holder| inst.writes().all(|reg| reg != holder.into()));
            holders.extend(written.filter(|_| is_copied));
        }
    }

    /// The frame's address, then one rule for each saved register.
    pub fn rules(&self) -> impl Iterator<Item = FrameRule> {
        let rule = |((holders, is_stored), &(register, keeping)): (&(Vec<Register>, bool), &(Register, Keeping))| {
            match keeping {
                Keeping::Stack(offset) if *is_stored => {
                    FrameRule::Saved(register, offset as i32 - self.frame.size as i32)
                }
                Keeping::Register(keeper) if keeper != register && holders.contains(&keeper) => {
                    FrameRule::Moved(register, keeper)
                }
                _ if holders.contains(&register) => FrameRule::Restored(register),
                _ => holders.first().map_or(FrameRule::Lost(register), |&holder| FrameRule::Moved(register, holder)),
            }
        };
        std::iter::once(FrameRule::Address(self.base.0, self.base.1))
            .chain(self.saved.iter().zip(&self.frame.saved).map(rule))
    }
}
