//! A loop's body, with the registers that only serve within a trip set free.
//!
//! A *temporary* is what one register holds from a write that does not depend on its old contents to the last read of
//! it, all within one trip. The allocator's choice of register for it is forgotten, and with it every false dependence.
//! Registers that carry a value into the loop, round it or out of it stay as they are.

use rustc_hash::FxHashMap;
use zsim_isa::{OperandKind, Reach, Register, Timing};
use zsim_mir::{Block, Function, Inst, Opcode, Operand, Reg};

use crate::context::Context;
use crate::regset::RegSet;

/// One instruction of the body.
pub struct Operation {
    /// Temporary N stands in it as virtual register N.
    pub inst: Inst,
    pub timing: Timing<Reg>,
    /// The slots that take it, or 0 if it issues alone.
    pub slots: u8,
}

pub struct Temporary {
    /// The registers that all its operands can name.
    pub allowed: RegSet,
}

pub struct Body {
    /// In the loop's own order.
    pub operations: Vec<Operation>,
    /// The operation that jumps back, which is the last. A hardware loop has none.
    pub branch: Option<usize>,
    pub temporaries: Vec<Temporary>,
    /// The registers that the operations still name.
    pub fixed: RegSet,
}

impl Operation {
    /// The cycles for which it holds up the pipeline before its `go`.
    pub fn lead(&self) -> i32 {
        self.timing.cycles_to_go() as i32
    }

    /// The same after its own cycle. A jump is taken to go back.
    pub fn trail(&self) -> i32 {
        (self.timing.cycles() - self.timing.cycles_to_go() - 1 + self.timing.taken) as i32
    }

    pub fn is_store(&self) -> bool {
        matches!(self.inst.opcode, Opcode::Store(_))
    }
}

impl Body {
    /// `live` is what the header or the exit needs, and `renamable` what a temporary may be given.
    pub fn new(context: &Context, function: &Function, block: Block, live: RegSet, renamable: RegSet) -> Option<Body> {
        let mut insts = &function.blocks[block].insts[..];
        let is_hardware_loop = function.blocks[block].terminator().opcode == Opcode::EndLoop;
        if is_hardware_loop {
            insts = &insts[..insts.len() - 1];
        }
        let mut renamer = Renamer {
            context,
            function,
            renamable: renamable - unrenamable(context, function, insts)?,
            current: FxHashMap::default(),
            temporaries: Vec::new(),
            allowed_anywhere: renamable,
        };

        let mut operations = Vec::with_capacity(insts.len());
        for (index, inst) in insts.iter().enumerate() {
            let is_replaced_later =
                |register: Register| insts[index + 1..].iter().any(|later| replaces(later, register));
            let outlives_trip = |register: Register| live.contains(register) && !is_replaced_later(register);
            operations.push(renamer.rename(inst, outlives_trip)?);
        }

        let uses = operations.iter().flat_map(|operation| &operation.timing.uses);
        let fixed = uses.map(|used| used.register).filter(|reg| !reg.is_virtual()).map(Reg::physical).collect();
        let branch = if is_hardware_loop { None } else { Some(operations.len() - 1) };
        Some(Body { operations, branch, temporaries: renamer.temporaries, fixed })
    }
}

/// Whether an instruction gives a register a value that owes nothing to its place.
fn replaces(inst: &Inst, register: Register) -> bool {
    let overwrites = |operand: &Operand| operand.written_reg() == Some(register.into()) && operand.read_reg().is_none();
    inst.guard.is_none() && inst.operands.iter().any(overwrites)
}

/// The registers that are halves of pairs, or that a form reads or writes unasked.
fn unrenamable(context: &Context, function: &Function, insts: &[Inst]) -> Option<RegSet> {
    let mut registers = RegSet::default();
    for inst in insts {
        let id = context.form_of(function, inst)?;
        let (form, timing) = (context.machine.form(id), context.timing_as(id, inst, 0));
        registers |= form.effects.implicit_reads.iter().copied().collect();
        registers |= timing.written().filter(|&reg| inst.writes().all(|own| own != reg)).map(Reg::physical).collect();
        if form.operands.iter().any(|it| matches!(it.kind, OperandKind::Register(spec) if spec.pair)) {
            registers |= inst.operands.iter().filter_map(Operand::reg).map(Reg::physical).collect();
        }
    }
    Some(registers)
}

struct Renamer<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    /// The registers whose values may become temporaries.
    renamable: RegSet,
    allowed_anywhere: RegSet,
    /// The temporary that each register holds now, if any.
    current: FxHashMap<Reg, Reg>,
    temporaries: Vec<Temporary>,
}

impl Renamer<'_> {
    fn rename(&mut self, old: &Inst, outlives_trip: impl Fn(Register) -> bool) -> Option<Operation> {
        let context = self.context;
        let id = context.form_of(self.function, old)?;
        let form = context.machine.form(id);
        let mut inst = old.clone();
        for reg in inst.reads_mut() {
            *reg = self.name_of(*reg);
        }
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            let Some(reg) = operand.write else { continue };
            if old.guard.is_none() && operand.read.is_none() {
                self.current.remove(&reg);
                if self.renamable.contains(reg.physical()) && !outlives_trip(reg.physical()) {
                    self.start_temporary(reg);
                }
            }
            operand.write = Some(operand.read.unwrap_or(self.name_of(reg)));
        }

        // An instruction that names a pair has no temporary among its operands, so the positions agree.
        for (spec, operand) in form.operands.iter().zip(context.skeleton.modes.form_operands(id, &inst).iter()) {
            if let OperandKind::Register(spec) = spec.kind
                && spec.reach == Reach::Memory
                && let Some(reg) = operand.reg().filter(|reg| reg.is_virtual())
            {
                let allowed = &mut self.temporaries[reg.index()].allowed;
                *allowed = allowed.iter().filter(|&register| context.reaches_memory(register)).collect();
            }
        }
        Some(Operation { timing: context.timing_as(id, &inst, 0), slots: form.slots, inst })
    }

    fn name_of(&self, reg: Reg) -> Reg {
        self.current.get(&reg).copied().unwrap_or(reg)
    }

    fn start_temporary(&mut self, reg: Reg) {
        let file = reg.physical().file;
        self.current.insert(reg, Reg::from_index(self.temporaries.len()));
        let allowed = self.allowed_anywhere.iter().filter(|register| register.file == file).collect();
        self.temporaries.push(Temporary { allowed });
    }
}
