//! Puts an allocated loop back into SSA form, by seeing through its moves.
//!
//! Each instruction's result becomes a new value, and a move only changes which register holds which value. So what is
//! left is the loop's real work, without the traffic to and from homes.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use zsim_isa::{File, Register};
use zsim_mir::{Constraint, Function, Inst, Opcode, Operand, Reg};

use super::SingleBlockLoop;
use crate::context::Context;
use crate::live::Live;
use crate::regset::RegSet;
use crate::schedule::is_barrier;
use crate::ssa::constraints::constrain;

/// In an instruction, a value is the virtual register of the same number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LoopValue(u32);
entity_impl!(LoopValue);

impl LoopValue {
    pub fn named_by(reg: Option<Reg>) -> Option<LoopValue> {
        reg.filter(|reg| reg.is_virtual()).map(|reg| LoopValue::new(reg.index()))
    }

    fn reg(self) -> Reg {
        Reg::from_index(self.index())
    }
}

/// The last instruction of the body that needs a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LastUse {
    None,
    Inst(usize),
    /// The next iteration or the code after the loop needs it.
    Beyond,
}

/// A register that is live into the loop.
pub struct LoopInput {
    pub register: Register,
    /// What it holds at the start of an iteration, and what it is to hold at the start of the next.
    pub at_start: LoopValue,
    pub next_time: LoopValue,
}

pub struct LoopInSsa {
    pub body: Vec<Inst>,
    /// The back edge, without its moves.
    pub back: Vec<Inst>,
    pub last_uses: PrimaryMap<LoopValue, LastUse>,
    pub inputs: Vec<LoopInput>,
    /// What the code after the loop expects in each register.
    pub outputs: Vec<(Register, LoopValue)>,
}

struct Renamer {
    /// The registers whose contents become values. The rest stay as they are.
    storage: RegSet,
    held: FxHashMap<Register, LoopValue>,
    last_uses: PrimaryMap<LoopValue, LastUse>,
}

impl LoopInSsa {
    /// `None` if the loop calls, has pairs, or computes with its values on the back edge.
    pub fn new(context: &Context, function: &Function, live: &Live, blocks: SingleBlockLoop) -> Option<LoopInSsa> {
        let storage = storage(context, function, blocks);
        let mut renamer = Renamer { storage, held: FxHashMap::default(), last_uses: PrimaryMap::new() };
        let mut at_start = Vec::new();
        for register in (live.at_start(blocks.body) & storage).iter() {
            at_start.push((register, renamer.define(register)));
        }

        let mut body = Vec::new();
        for inst in &function.blocks[blocks.body].insts {
            if is_barrier(inst) && inst.opcode != Opcode::Jump {
                return None;
            }
            if let Some((to, from)) = renamer.ends_of_move(inst) {
                renamer.follow_move(to, from)?;
                continue;
            }
            // The allocator's own loads and stores do not say what they reach.
            let mut inst = inst.clone();
            if let Some(form) = context.form_of(function, &inst) {
                constrain(context, &mut inst, form);
            }
            renamer.rename(&mut inst, body.len())?;
            body.push(inst);
        }

        let mut outputs = Vec::new();
        for register in (live.at_start(blocks.after) & storage).iter() {
            outputs.push((register, renamer.read(register, LastUse::Beyond)?));
        }
        let mut back = Vec::new();
        for inst in &function.blocks[blocks.back].insts {
            if let Some((to, from)) = renamer.ends_of_move(inst) {
                renamer.follow_move(to, from)?;
            } else if inst.reads().chain(inst.writes()).any(|reg| storage.contains(reg.physical())) {
                return None;
            } else {
                back.push(inst.clone());
            }
        }
        let mut inputs = Vec::new();
        for (register, at_start) in at_start {
            inputs.push(LoopInput { register, at_start, next_time: renamer.read(register, LastUse::Beyond)? });
        }
        Some(LoopInSsa { body, back, last_uses: renamer.last_uses, inputs, outputs })
    }
}

/// The general registers, and the index registers that the loop uses only as homes.
fn storage(context: &Context, function: &Function, blocks: SingleBlockLoop) -> RegSet {
    let (mut homes, mut pointers) = (RegSet::default(), RegSet::default());
    for inst in function.blocks[blocks.body].insts.iter().chain(&function.blocks[blocks.back].insts) {
        let registers = || inst.reads().chain(inst.writes()).map(Reg::physical);
        if !inst.is_plain_copy() {
            pointers |= registers().collect();
        } else if registers().any(|register| register.file == File::General) {
            homes |= registers().filter(|register| register.file == File::Index).collect();
        }
    }
    let all = context.convention.scratch | context.convention.preserved;
    let generals: RegSet = all.iter().filter(|register| register.file == File::General).collect();
    if context.same_width(File::Index, File::General) { generals | (homes - pointers) } else { generals }
}

impl Renamer {
    fn stored(&self, reg: Option<Reg>) -> Option<Register> {
        reg.map(Reg::physical).filter(|&register| self.storage.contains(register))
    }

    fn define(&mut self, register: Register) -> LoopValue {
        let value = self.last_uses.push(LastUse::None);
        self.held.insert(register, value);
        value
    }

    /// `None` if the register holds nothing that is live.
    fn read(&mut self, register: Register, when: LastUse) -> Option<LoopValue> {
        let value = *self.held.get(&register)?;
        self.last_uses[value] = when;
        Some(value)
    }

    /// The destination and the source of a move within the storage.
    fn ends_of_move(&self, inst: &Inst) -> Option<(Register, Register)> {
        if !inst.is_plain_copy() {
            return None;
        }
        self.stored(inst.operands[0].written_reg()).zip(self.stored(inst.operands[1].read_reg()))
    }

    fn follow_move(&mut self, to: Register, from: Register) -> Option<LoopValue> {
        let value = *self.held.get(&from)?;
        self.held.insert(to, value);
        Some(value)
    }

    /// Makes the instruction at `index` of the body name values. `None` if an operand is fixed or half of a pair.
    fn rename(&mut self, inst: &mut Inst, index: usize) -> Option<()> {
        if inst.reg_operands().any(|operand| !matches!(operand.constraint, Constraint::Reach(_))) {
            return None;
        }
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            if let Some(register) = self.stored(operand.read) {
                operand.read = Some(self.read(register, LastUse::Inst(index))?.reg());
            }
        }
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            if let Some(register) = self.stored(operand.write) {
                operand.write = Some(self.define(register).reg());
            }
        }
        Some(())
    }
}
