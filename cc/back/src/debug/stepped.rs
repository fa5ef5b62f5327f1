//! Follows the pointers that a pipelined loop only ever steps by constants.
//!
//! Other trips move such a pointer, but by a known amount. So what the checker found it to hold at the start of a block
//! of the old loop still gives its value, once its *distance* from there is added. That distance differs among the
//! copies of an instruction in the prologue, the kernel and the epilogue. Until `placement`, each copy therefore has an
//! origin of its own, above those of the checked instructions.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_isa::{File, Register};
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand, Reg};

use super::checked::{Checked, CheckedId};
use crate::context::Context;
use crate::pipeliner::PipelinedLoop;

/// An amount for each of some registers.
type Amounts = SmallVec<[(Register, i32); 2]>;

/// What is known of the stepped pointers at one instruction.
#[derive(Clone, Default)]
pub struct Stepping {
    /// The pointer that it steps, and by how much.
    pub advance: Option<(Register, i32)>,
    /// Just before it: how far each pointer is from where it was when its own trip began its checked block.
    pub distances: Amounts,
}

/// The instructions that have been given origins of their own.
#[derive(Default)]
pub struct Marks {
    first_origin: u32,
    /// Each with the origin that it had.
    marked: Vec<(u32, Stepping)>,
}

impl Marks {
    /// Just after pipelining.
    pub fn new(context: &Context, checked: &Checked, function: &mut Function, loops: &[PipelinedLoop]) -> Marks {
        let mut marks = Marks { first_origin: checked.insts.len() as u32 + 1, marked: Vec::new() };
        for pipelined in loops {
            let found = Trip::new(context, checked, pipelined).and_then(|trip| trip.follow(function));
            for (block, index, stepping) in found.unwrap_or_default() {
                let inst = &mut function.blocks[block].insts[index];
                let origin = marks.first_origin + marks.marked.len() as u32;
                marks.marked.push((std::mem::replace(&mut inst.origin, origin), stepping));
            }
        }
        marks
    }

    /// Gives the instructions their origins back. The result is by block and step, and is empty if none was marked.
    pub fn remove(self, function: &mut Function) -> SecondaryMap<Block, Vec<Stepping>> {
        let mut found: SecondaryMap<Block, Vec<Stepping>> = SecondaryMap::new();
        if self.marked.is_empty() {
            return found;
        }
        for (block, data) in &mut function.blocks {
            // A step may have been fused into the branch since.
            let branch = data.insts.last().filter(|inst| matches!(inst.opcode, Opcode::Branch(_)));
            let fused: Vec<Reg> = branch.iter().flat_map(|inst| inst.reads().chain(inst.writes())).collect();
            for inst in &mut data.insts {
                let mut stepping = Stepping::default();
                if let Some(index) = inst.origin.checked_sub(self.first_origin) {
                    (inst.origin, stepping) = self.marked[index as usize].clone();
                    stepping.distances.retain(|&mut (register, _)| !fused.contains(&register.into()));
                }
                found[block].push(stepping);
            }
        }
        found
    }
}

struct Pointer {
    register: Register,
    /// What a step by a modify register adds. The loop uses only one for it, and leaves that alone.
    modify: Option<i32>,
    /// What a whole trip adds, and what it adds before the anchor's checked block.
    stride: i32,
    lead: i32,
}

/// One trip of a loop as it was.
struct Trip<'a> {
    context: &'a Context<'a>,
    checked: &'a Checked,
    pipelined: &'a PipelinedLoop,
    /// The anchor's checked block.
    block: Block,
    pointers: Vec<Pointer>,
}

impl<'a> Trip<'a> {
    fn new(context: &'a Context<'a>, checked: &'a Checked, pipelined: &'a PipelinedLoop) -> Option<Trip<'a>> {
        let block = checked_block(checked, pipelined.anchor)?;
        let body = &pipelined.old_body[..];
        let is_own = |inst: &Inst| checked_block(checked, inst.origin) == Some(block);
        let runs_once = body.iter().filter(|inst| is_own(inst)).is_sorted_by(|first, next| first.origin < next.origin);
        if !runs_once || body.iter().any(|inst| inst.origin == pipelined.anchor && inst.guard.is_some()) {
            return None;
        }
        let start = body.iter().position(is_own)?;
        let mut registers: Vec<Register> = body.iter().filter_map(|inst| Some(step_of(context, inst)?.0)).collect();
        registers.sort_unstable();
        registers.dedup();
        let pointers = registers.into_iter().filter_map(|it| Pointer::new(context, body, start, it)).collect();
        Some(Trip { context, checked, pipelined, block, pointers })
    }

    /// Walks the loop's replacement. `None` if two ways to a block disagree, or a pointer is written in another way.
    fn follow(&self, function: &Function) -> Option<Vec<(Block, usize, Stepping)>> {
        let (entry, first) = self.pipelined.entry;
        // How far each pointer is from the start of the trip whose anchor is next.
        let mut at_start: SecondaryMap<Block, Option<Vec<i32>>> = SecondaryMap::new();
        let mut pending = vec![(entry, first, vec![0; self.pointers.len()])];
        let mut found = Vec::new();
        while let Some((block, first, mut ahead)) = pending.pop() {
            for (index, inst) in function.blocks[block].insts.iter().enumerate().skip(first) {
                let stepping = self.pass(inst, &mut ahead)?;
                // A comparison keeps its origin, which a fused branch may take over.
                let is_comparison = inst.writes().any(|reg| reg.physical().file == File::Predicate);
                if !is_comparison && (stepping.advance.is_some() || !stepping.distances.is_empty()) {
                    found.push((block, index, stepping));
                }
            }
            for &next in function.blocks[block].successors.iter().filter(|&&next| next != self.pipelined.exit) {
                match at_start[next].replace(ahead.clone()) {
                    None => pending.push((next, 0, ahead.clone())),
                    Some(earlier) if earlier != ahead => return None,
                    Some(_) => {}
                }
            }
        }
        Some(found)
    }

    fn pass(&self, inst: &Inst, ahead: &mut [i32]) -> Option<Stepping> {
        let anchor = self.pipelined.anchor;
        let is_own = checked_block(self.checked, inst.origin) == Some(self.block);
        let mut stepping = Stepping::default();
        for (pointer, ahead) in self.pointers.iter().zip(ahead) {
            if is_own {
                // Only in the old loop, which may serve for some trips, does an origin follow the anchor's.
                let passed = if inst.origin > anchor { pointer.stride } else { 0 };
                stepping.distances.push((pointer.register, ahead.wrapping_add(passed).wrapping_sub(pointer.lead)));
            }
            if writes(inst, pointer.register) {
                let amount = pointer.added_by(self.context, inst)?;
                stepping.advance = Some((pointer.register, amount));
                *ahead = ahead.wrapping_add(amount);
            }
            if inst.origin == anchor {
                *ahead = ahead.wrapping_sub(pointer.stride);
            }
        }
        Some(stepping)
    }
}

impl Pointer {
    /// `None` unless all that writes the register is a known step. The anchor's checked block begins at `start`.
    fn new(context: &Context, body: &[Inst], start: usize, register: Register) -> Option<Pointer> {
        let mut pointer = Pointer { register, modify: modify_step(body, register), stride: 0, lead: 0 };
        for (index, inst) in body.iter().enumerate().filter(|(_, inst)| writes(inst, register)) {
            // Without an origin, it is not known which block a step is from.
            let amount = pointer.added_by(context, inst).filter(|_| inst.origin != 0)?;
            pointer.stride = pointer.stride.wrapping_add(amount);
            if index < start {
                pointer.lead = pointer.stride;
            }
        }
        Some(pointer)
    }

    fn added_by(&self, context: &Context, inst: &Inst) -> Option<i32> {
        match step_of(context, inst).filter(|&(register, _)| register == self.register)?.1 {
            Operand::Imm(Imm::Int(amount)) => Some(amount),
            Operand::Imm(_) => None,
            Operand::Reg(_) => self.modify,
        }
    }
}

/// If every step of a pointer is by the same unchanging modify register, they share its accesses' stride equally.
fn modify_step(body: &[Inst], pointer: Register) -> Option<i32> {
    let steps: Vec<&Inst> = body.iter().filter(|inst| writes(inst, pointer)).collect();
    let modify_of = |inst: &Inst| inst.address_step()?.read_reg();
    let modify = modify_of(steps.first()?)?;
    let (stride, count) = (i32::from(steps[0].memory()?.stride?), steps.len() as i32);
    let is_steady = !body.iter().any(|inst| writes(inst, modify.physical()));
    (is_steady && steps.iter().all(|inst| modify_of(inst) == Some(modify)) && stride % count == 0)
        .then_some(stride / count)
}

/// The pointer to which an instruction always adds something, and what that is.
fn step_of(context: &Context, inst: &Inst) -> Option<(Register, Operand)> {
    let (pointer, amount) = match context.added_offset(inst) {
        Some(offset) => (inst.operands[0], Operand::int(offset)),
        None => (*inst.operands.get(1)?, *inst.address_step()?),
    };
    let reg = pointer.read_reg().filter(|&reg| pointer.written_reg() == Some(reg))?;
    let is_loaded_too = inst.writes().filter(|&written| written == reg).count() > 1;
    (inst.guard.is_none() && !is_loaded_too).then_some((reg.physical(), amount))
}

fn writes(inst: &Inst, register: Register) -> bool {
    inst.writes().any(|reg| reg.physical() == register)
}

fn checked_block(checked: &Checked, origin: u32) -> Option<Block> {
    Some(checked.insts.get(CheckedId::from_u32(origin.checked_sub(1)?))?.block)
}
