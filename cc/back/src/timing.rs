//! Puts machine IR to the timing rules, which are in `zsim_isa`.

use smallvec::SmallVec;
use zsim_isa::{Form, FormId, OperandKind, RegisterUse, Stalls, TimedOperand, Timing};
use zsim_mir::{Function, Inst, Opcode, Operand, Reg, Role};

use crate::context::Context;

/// What stands at each position of a form.
type FormOperands = SmallVec<[(u8, TimedOperand<Reg>); 4]>;

impl Context<'_> {
    /// The timing of the machine instruction that this becomes, in a current bank, if it does become one.
    pub fn timing(&self, function: &Function, inst: &Inst, bank: u32) -> Option<Timing<Reg>> {
        let id = self.form_of(function, inst)?;
        let (mut timing, named) = self.timing_and_operands(id, inst, bank);
        // The machine does not wait for a call's arguments or a return's results, but the code beyond soon will.
        if !inst.opcode.is_ordinary() {
            add_uses(&mut timing, &inst.operands[named..], self.machine.form(id).latency);
        }
        Some(timing)
    }

    /// The timing of an instruction as some form, with only the registers that the machine itself waits for.
    pub fn timing_as(&self, form: FormId, inst: &Inst, bank: u32) -> Timing<Reg> {
        self.timing_and_operands(form, inst, bank).0
    }

    /// Also gives how many of the operands the form names.
    fn timing_and_operands(&self, id: FormId, inst: &Inst, bank: u32) -> (Timing<Reg>, usize) {
        let (form, own) = (self.machine.form(id), self.skeleton.modes.form_operands(id, inst));
        let (operands, others) = self.timed_operands(form, inst, &own);
        let timing = Timing::new(self.machine, form, bank, inst.guard.map(|guard| guard.predicate), operands);
        (timing, own.len() - others.len())
    }

    /// The timing of each bundle, or lone instruction, of some code in bank 0.
    pub fn bundle_timings(&self, function: &Function, insts: &[Inst]) -> Vec<Timing<Reg>> {
        let mut timings: Vec<Timing<Reg>> = Vec::new();
        for inst in insts {
            match (self.timing(function, inst, 0), timings.last_mut()) {
                (Some(part), Some(bundle)) if inst.joins_bundle => bundle.join(&part),
                (own, _) => timings.extend(own),
            }
        }
        timings
    }

    /// What stands at each position of an instruction's form, and the operands that the form does not name.
    fn timed_operands<'i>(&self, form: &Form, inst: &Inst, own: &'i [Operand]) -> (FormOperands, &'i [Operand]) {
        let (mut timed, mut rest) = (SmallVec::new(), own);
        // These hold their one operand in the opcode, or in the block's successors.
        if matches!(inst.opcode, Opcode::Host(_) | Opcode::Bank(_) | Opcode::Jump) {
            return (timed, rest);
        }
        for (spec, position) in form.operands.iter().zip(0..) {
            // A branch or a loop holds its label in the block's successors.
            if spec.kind == OperandKind::Target {
                continue;
            }
            match (spec.kind, rest.split_off_first()) {
                (OperandKind::Register(kind), Some(Operand::Reg(it))) => {
                    timed.push((position, TimedOperand::Register { read: it.read, written: it.write }));
                    if kind.pair
                        && let Some(Operand::Reg(it)) = rest.split_off_first()
                    {
                        timed.push((position, TimedOperand::UpperHalf { read: it.read, written: it.write }));
                    }
                }
                (OperandKind::Immediate { .. }, Some(&Operand::Imm(value))) => {
                    timed.push((position, TimedOperand::Value { is_long: self.is_long(value) }));
                }
                _ => {}
            }
        }
        (timed, rest)
    }

    /// The cycles that are lost when a jump within a function is taken.
    pub fn jump_penalty(&self) -> u32 {
        self.machine.form(self.skeleton.form(Role::Jump { indirect: false })).taken
    }

    /// The same for the terminator of a block.
    pub fn taken_penalty(&self, terminator: &Inst) -> u32 {
        match terminator.opcode {
            Opcode::Branch(form) => self.machine.form(form).taken,
            Opcode::EndLoop => 0,
            _ => self.jump_penalty(),
        }
    }
}

/// The registers of something that is no single machine instruction, such as inline assembly, with no cost.
pub fn uses_alone(inst: &Inst) -> Timing<Reg> {
    let mut timing = Timing { uses: SmallVec::new(), drains: false, stalls: Stalls::default(), taken: 0 };
    timing.uses.extend(inst.guard.map(|guard| RegisterUse { register: guard.predicate, latency: None, late: 0 }));
    add_uses(&mut timing, &inst.operands, 0);
    timing
}

fn add_uses(timing: &mut Timing<Reg>, operands: &[Operand], latency: u32) {
    for operand in operands.iter().filter_map(Operand::as_reg) {
        timing.uses.extend(operand.read.map(|register| RegisterUse { register, latency: None, late: 0 }));
        timing.uses.extend(operand.write.map(|register| RegisterUse { register, latency: Some(latency), late: 0 }));
    }
}

/// The bank that is current after an instruction. Every block starts and ends in bank 0.
pub fn bank_after(inst: &Inst, bank: u32) -> u32 {
    if let Opcode::Bank(number) = inst.opcode { number.into() } else { bank }
}
