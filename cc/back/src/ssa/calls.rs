//! Applies the calling convention: each argument and result gets its register or its place on the stack.

use zsim_ir::debug::Loc;
use zsim_isa::{File, Register};
use zsim_mir::{
    Constraint, Function, Imm, Inst, Memory, Object, Opcode, Operand, Reg, RegOperand, Role, Slot, SlotData, SlotRole,
    whole_register,
};

use super::assembly;
use crate::Failure;
use crate::context::Context;
use crate::flow::all_insts;
use zsim_isa::Passing;

pub fn passed_file(operand: &RegOperand) -> File {
    match operand.constraint {
        Constraint::Passed(file) => file,
        _ => File::General,
    }
}

struct CallLowering<'a> {
    context: &'a Context<'a>,
    function: &'a mut Function,
    /// The slots for the arguments on the stack, once there are any.
    incoming: Option<Slot>,
    outgoing: Option<Slot>,
    /// The block so far, to which the code that comes before the current instruction is added.
    before: Vec<Inst>,
    /// The code that comes after it.
    after: Vec<Inst>,
    loc: Loc,
}

/// A machine need not have host calls, as long as the program makes none.
pub fn refuse_absent_host(context: &Context, function: &Function) -> Result<(), Failure> {
    if context.skeleton.find(Role::Host).is_none()
        && let Some(call) = all_insts(function).find(|inst| matches!(inst.opcode, Opcode::Host(_)))
    {
        let message = format!("it calls the host, and machine '{}' has no instruction for that", context.machine.name);
        return Err(Failure { message, loc: call.loc });
    }
    Ok(())
}

pub fn run(context: &Context, function: &mut Function) {
    let (before, after) = (Vec::new(), Vec::new());
    let mut lowering =
        CallLowering { context, function, incoming: None, outgoing: None, before, after, loc: Loc::UNKNOWN };
    for block in lowering.function.blocks.keys() {
        let insts = std::mem::take(&mut lowering.function.blocks[block].insts);
        lowering.before.reserve(insts.len());
        for mut inst in insts {
            lowering.lower(&mut inst);
            lowering.before.push(inst);
            lowering.before.append(&mut lowering.after);
        }
        lowering.function.blocks[block].insts = std::mem::take(&mut lowering.before);
    }
}

impl CallLowering<'_> {
    fn lower(&mut self, inst: &mut Inst) {
        self.loc = inst.loc;
        match inst.opcode {
            Opcode::Entry | Opcode::Return => inst.operands = self.pass(&inst.operands, SlotRole::Incoming).into(),
            Opcode::Call | Opcode::TailCall => {
                let first_result = inst.operands.iter().take_while(|it| it.written_reg().is_none()).count();
                let arguments = self.pass(&inst.operands[1..first_result], SlotRole::Outgoing);
                let results = self.pass(&inst.operands[first_result..], SlotRole::Outgoing);
                let callee = self.fix(inst.operands[0], self.callee_register(&arguments));
                inst.operands = [callee].into_iter().chain(arguments).chain(results).collect();
            }
            Opcode::Host(_) | Opcode::Halt => {
                let words = self.context.machine.host_registers();
                for (position, operand) in inst.operands.iter_mut().enumerate() {
                    let is_answer = operand.written_reg().is_some();
                    *operand = self.fix(*operand, if is_answer { words[0] } else { words[position] });
                }
            }
            Opcode::Assembly(_) => self.lower_assembly(inst),
            _ => {}
        }
    }

    fn lower_assembly(&mut self, inst: &mut Inst) {
        assembly::lend_standing_registers(self.context, inst);
        for position in 0..inst.operands.len() {
            let operand = inst.operands[position];
            let Some(Constraint::Fixed(register)) = operand.as_reg().map(|it| it.constraint) else { continue };
            if assembly::is_staged(self.context, register) {
                inst.operands[position] = self.in_file(operand, File::General);
                assembly::stage(inst, position, register);
            } else {
                inst.operands[position] = self.fix(operand, register);
            }
        }
    }

    /// An index register that the arguments leave free.
    fn callee_register(&self, arguments: &[Operand]) -> Register {
        let is_taken = |register| {
            arguments.iter().filter_map(Operand::as_reg).any(|it| it.constraint == Constraint::Fixed(register))
        };
        let convention = &self.context.convention;
        convention.argument_registers(File::Index).find(|&register| !is_taken(register)).unwrap_or(convention.cursor)
    }

    /// The operands that travel in registers. The rest become stores before, or loads after.
    fn pass(&mut self, operands: &[Operand], area: SlotRole) -> Vec<Operand> {
        let machine = self.context.machine;
        let files = || operands.iter().filter_map(Operand::as_reg).map(passed_file);
        let (places, bytes) = self.context.convention.place(machine, files());
        let mut in_registers = Vec::with_capacity(operands.len());
        for ((&operand, file), place) in operands.iter().zip(files()).zip(places) {
            match place {
                Passing::Register(register) => in_registers.push(self.fix(operand, register)),
                Passing::Stack(offset) => {
                    let slot = self.area(area, bytes);
                    let memory = Memory::plain(whole_register(machine, file), Object::Slot(slot));
                    let address = Operand::Imm(Imm::Slot(slot, offset as i32));
                    // A load must come before the copy that takes its result to another file.
                    let first_copy = self.after.len();
                    let data = self.in_file(operand, file);
                    match data.read_reg() {
                        Some(_) => self.before.push(Inst::new(Opcode::Store(memory), [data, address], self.loc)),
                        None => {
                            self.after.insert(first_copy, Inst::new(Opcode::Load(memory), [data, address], self.loc))
                        }
                    }
                }
            }
        }
        in_registers
    }

    /// The slot for incoming or outgoing arguments, made at least this large.
    fn area(&mut self, role: SlotRole, bytes: u32) -> Slot {
        let slots = &mut self.function.slots;
        let known = if role == SlotRole::Incoming { &mut self.incoming } else { &mut self.outgoing };
        let align = self.context.convention.stack_align;
        let slot = *known.get_or_insert_with(|| slots.push(SlotData { size: 0, align, role }));
        slots[slot].size = slots[slot].size.max(bytes);
        slot
    }

    /// The operand, fixed in a register.
    fn fix(&mut self, operand: Operand, register: Register) -> Operand {
        self.in_file(operand, register.file).constrained(Constraint::Fixed(register))
    }

    /// The operand, copied to or from another file if need be.
    fn in_file(&mut self, operand: Operand, file: File) -> Operand {
        let mut stand_in = |reg: Reg| (self.function.file(reg) != file).then(|| self.function.add_reg(file));
        if let Some(source) = operand.read_reg()
            && let Some(copy) = stand_in(source)
        {
            self.before.push(Inst::copy(copy, source, self.loc));
            return Operand::read(copy);
        }
        if let Some(result) = operand.written_reg()
            && let Some(copy) = stand_in(result)
        {
            self.after.push(Inst::copy(result, copy, self.loc));
            return Operand::write(copy);
        }
        operand
    }
}
