//! Writes the instructions that carry out a plan: the saves on the way in, and their mirror image on the way out.

use std::ops::Range;

use zsim_ir::Symbol;
use zsim_ir::debug::Loc;
use zsim_isa::{File, FormId, Register};
use zsim_mir::{Addressing, Imm, Inst, Memory, Object, Opcode, Operand, Role, Slot, whole_register};

use super::plan::{Plan, Realignment, Save};
use crate::address::{constant_step, set_addressing, stack, step_before};
use crate::context::Context;
use crate::further::{Transfer, spill_slot};

struct Writer<'a> {
    context: &'a Context<'a>,
    handler: Symbol,
    loc: Loc,
    insts: Vec<Inst>,
    bank: u32,
    /// How far `sp` has yet to move. The next access may do that on its way.
    pending_step: i32,
}

pub fn saves(context: &Context, handler: Symbol, plan: &Plan, loc: Loc) -> Vec<Inst> {
    let mut writer = Writer { context, handler, loc, insts: Vec::new(), bank: plan.first_bank, pending_step: 0 };
    for &(register, keeper) in &plan.parked {
        writer.copy(keeper, register);
    }
    writer.walk(|writer| plan.words.iter().for_each(|save| writer.push(save)));
    for &register in &plan.in_fields {
        writer.pending_step -= spill_slot(context, register.file).size as i32;
        writer.move_fields(plan, register, Transfer::save);
    }
    if let Some(realignment) = &plan.realignment {
        writer.realign(realignment, plan);
        writer.walk(|writer| {
            realignment.wide.iter().for_each(|save| writer.push(save));
            writer.pending_step -= realignment.padding as i32;
        });
    }
    writer.switch_to(plan.body_bank);

    let saves_stepper = |inst: &Inst| inst.reads().any(|reg| Some(reg.physical()) == plan.stepper);
    let first_free = writer.insts.iter().position(saves_stepper).map_or(0, |position| position + 1);
    supply_steps(context, writer.insts, plan.stepper, first_free..usize::MAX)
}

/// What comes before the return from the interrupt, which restores the bank.
pub fn restores(context: &Context, handler: Symbol, plan: &Plan, loc: Loc) -> Vec<Inst> {
    let mut writer = Writer { context, handler, loc, insts: Vec::new(), bank: plan.body_bank, pending_step: 0 };
    if plan.nests {
        writer.system(context.system_forms.disable, []);
    }
    if let Some(realignment) = &plan.realignment {
        writer.walk(|writer| {
            writer.pending_step += realignment.padding as i32;
            writer.pop_all(&realignment.wide);
        });
        writer.access(true, context.convention.stack_pointer);
    }
    for &register in plan.in_fields.iter().rev() {
        writer.move_fields(plan, register, Transfer::restore);
        writer.pending_step += spill_slot(context, register.file).size as i32;
    }
    writer.walk(|writer| writer.pop_all(&plan.words));
    for &(register, keeper) in plan.parked.iter().rev() {
        writer.switch_to(plan.first_bank);
        writer.copy(register, keeper);
    }

    let restores_stepper = |inst: &Inst| inst.writes().any(|reg| Some(reg.physical()) == plan.stepper);
    let last_free = writer.insts.iter().position(restores_stepper).map_or(0, |position| position + 1);
    supply_steps(context, writer.insts, plan.stepper, 0..last_free)
}

/// Gives `stepper` to the accesses that need their steps in a modify register, at the positions where it `is_free`.
/// Elsewhere an addition takes the step.
fn supply_steps(context: &Context, insts: Vec<Inst>, stepper: Option<Register>, is_free: Range<usize>) -> Vec<Inst> {
    let (mut supplied, mut held) = (Vec::new(), None);
    for (position, mut inst) in insts.into_iter().enumerate() {
        let Some(step) = constant_step(context, &inst) else {
            supplied.push(inst);
            continue;
        };
        if let Some(stepper) = stepper.filter(|_| is_free.contains(&position)) {
            if held.replace(step) != Some(step) {
                supplied.push(Inst::constant(stepper, Imm::Int(step), inst.loc));
            }
            inst.operands[2] = Operand::read(stepper);
            supplied.push(inst);
        } else {
            let pointer = context.convention.stack_pointer;
            let addition = context.add_offset(pointer, pointer, step, &inst);
            let steps_first = inst.address_displacement().is_some();
            set_addressing(&mut inst, Addressing::Base, None);
            supplied.extend(if steps_first { [addition, inst] } else { [inst, addition] });
        }
    }
    supplied
}

impl<'a> Writer<'a> {
    /// Writes a run of pushes or of pops, with the cheapest addressing that the machine has for it.
    fn walk(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.insts.len();
        write(self);
        self.settle();
        let walk = self.insts.split_off(start);
        self.insts.extend(stack::cheapest(self.context, self.handler, walk));
    }

    fn switch_to(&mut self, bank: u32) {
        if std::mem::replace(&mut self.bank, bank) != bank {
            self.insts.push(Inst::new(Opcode::Bank(bank as u8), [], self.loc));
        }
    }

    fn system(&mut self, form: Option<FormId>, operands: impl IntoIterator<Item = Operand>) {
        let form = form.expect("the plan has made sure of the forms that it needs");
        self.insts.push(Inst::new(Opcode::Form(form), operands, self.loc));
    }

    fn copy(&mut self, to: Register, from: Register) {
        let (forms, operands) = (self.context.system_forms, [Operand::write(to), Operand::read(from)]);
        match (to.file, from.file) {
            _ if to == from => {}
            (File::System, _) => self.system(forms.write, operands),
            (_, File::System) => self.system(forms.read, operands),
            _ => self.insts.push(Inst::copy(to, from, self.loc)),
        }
    }

    fn push(&mut self, save: &Save) {
        self.switch_to(save.bank.unwrap_or(self.bank));
        self.copy(save.carrier, save.register);
        self.pending_step -= save.step as i32;
        self.access(false, save.carrier);
    }

    /// Each move out of a carrier waits until the next load is under way, if it can.
    fn pop_all(&mut self, saves: &[Save]) {
        let mut loaded: Option<&Save> = None;
        for save in saves.iter().rev() {
            let bank = save.bank.unwrap_or(self.bank);
            if let Some(earlier) = loaded.take_if(|earlier| earlier.carrier == save.carrier || bank != self.bank) {
                self.copy(earlier.register, earlier.carrier);
            }
            self.switch_to(bank);
            self.access(true, save.carrier);
            self.pending_step += save.step as i32;
            if let Some(earlier) = loaded.replace(save) {
                self.copy(earlier.register, earlier.carrier);
            }
        }
        if let Some(last) = loaded {
            self.copy(last.register, last.carrier);
        }
    }

    /// Saves or restores a register of a further file, in a slot that starts at `sp`.
    fn move_fields(&mut self, plan: &'a Plan, register: Register, direction: fn(&Transfer<'a>) -> Vec<Inst>) {
        let (context, stack_pointer) = (self.context, self.context.convention.stack_pointer);
        self.settle();
        self.switch_to(0);
        let transfer =
            Transfer { context, register, slot: Slot::from_u32(0), carriers: &plan.field_carriers, loc: self.loc };
        for mut inst in direction(&transfer) {
            if let Some(memory) = inst.memory_mut() {
                let offset = std::mem::take(&mut memory.offset);
                self.copy(plan.index, stack_pointer);
                self.insts.extend((offset != 0).then(|| context.add_offset(plan.index, plan.index, offset, &inst)));
                inst.operands[1] = Operand::read(plan.index);
            }
            self.insts.push(inst);
        }
    }

    /// Rounds `sp` down, and stores its old value where it then points.
    fn realign(&mut self, realignment: &Realignment, plan: &Plan) {
        let (context, stack_pointer) = (self.context, self.context.convention.stack_pointer);
        // A bank that the saves have visited has a register free as well as the first has.
        let is_free = |save: &&Save| save.bank == Some(self.bank) && save.carrier == save.register;
        let general = plan.words.iter().find(is_free).map_or(realignment.general, |save| save.register);
        self.switch_to(context.machine.bank_of(general));

        self.copy(plan.index, stack_pointer);
        self.pending_step -= context.machine.least_stack_align() as i32;
        self.settle();
        self.copy(general, stack_pointer);
        let operands = [Operand::tied(general, general), Operand::int(-(realignment.align as i32))];
        self.insts.push(Inst::new(Opcode::Form(context.skeleton.form(Role::MaskConstant)), operands, self.loc));
        self.copy(stack_pointer, general);
        self.access(false, plan.index);
    }

    /// Moves `sp` by the pending step, and loads or stores a whole register there.
    fn access(&mut self, is_load: bool, register: Register) {
        let (context, stack_pointer) = (self.context, self.context.convention.stack_pointer);
        let memory = Memory::plain(whole_register(context.machine, register.file), Object::Unknown);
        let (opcode, data) = match is_load {
            true => (Opcode::Load(memory), Operand::write(register)),
            false => (Opcode::Store(memory), Operand::read(register)),
        };
        let mut access = Inst::new(opcode, [data, Operand::read(stack_pointer)], self.loc);
        self.insts.extend(step_before(context, &mut access, std::mem::take(&mut self.pending_step)));
        self.insts.push(access);
    }

    /// Moves `sp` by the pending step.
    fn settle(&mut self) {
        let (step, pointer) = (std::mem::take(&mut self.pending_step), self.context.convention.stack_pointer);
        if step != 0 {
            let like = Inst::new(Opcode::Jump, [], self.loc);
            self.insts.push(self.context.add_offset(pointer, pointer, step, &like));
        }
    }
}
