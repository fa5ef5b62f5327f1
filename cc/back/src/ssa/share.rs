//! Shares repeated instructions, and hoists invariant ones out of loops.
//!
//! These are the instructions that selection made: constants, moves between files, loads from the pool.
//! The allocator sets a constant only where it is needed in a register, so hoisting one commits to nothing.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::analysis::Loop;
use zsim_isa::{Access, File, FormId};
use zsim_mir::{Block, Constraint, Function, Imm, Inst, Object, Opcode, Operand, Reg};

use super::Aliases;
use crate::context::Context;
use crate::effects::is_call;
use crate::flow::Flow;

/// An instruction, but for the register that it writes.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    form: Option<FormId>,
    load: Option<(Access, i32)>,
    file: File,
    operands: SmallVec<[Operand; 3]>,
}

/// Where a shared value is defined.
#[derive(Clone, Copy)]
struct Available {
    reg: Reg,
    block: Block,
    /// The calls before it on the path from the entry through its dominators.
    calls: u32,
    is_hoisted: bool,
}

pub fn run(context: &Context, function: &mut Function, flow: &Flow) {
    if !context.prefers_size() {
        name_long_immediates(context, function, flow);
    }
    let is_needed_in_place = plain_uses(function);
    let constants = super::constants(function);
    let call_frequencies = call_frequencies(function, flow);
    let mut aliases = Aliases::new(function);
    let mut defined_in = vec![Function::ENTRY; function.files.len()];
    let mut available: FxHashMap<Key, Available> = FxHashMap::default();
    let mut calls_at_end: SecondaryMap<Block, u32> = SecondaryMap::new();
    for &block in flow.dominators.preorder() {
        let mut calls = flow.dominators.parent(block).map_or(0, |parent| calls_at_end[parent]);
        function.blocks[block].phis.iter().for_each(|phi| defined_in[phi.result.index()] = block);
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain_mut(|inst| {
            inst.reads_mut().for_each(|reg| *reg = aliases.resolve(*reg));
            inst.writes().for_each(|reg| defined_in[reg.index()] = block);
            calls += u32::from(is_call(inst));
            let Some((result, key)) = key_of(context, function, inst) else { return true };
            // Only a load from the pool is sure not to fault in a block that would not have made it.
            if inst.memory().is_some()
                && !inst.reads().all(|base| matches!(constants[base.index()], Some(Imm::Pool(_))))
            {
                return true;
            }
            if inst.opcode == Opcode::Constant && !is_needed_in_place[result.index()] {
                return true;
            }
            // Only a constant is made again after a call. Anything else would have to be saved.
            let frequency = function.blocks[block].frequency;
            let is_worth_leaving = |id: Loop| inst.opcode == Opcode::Constant || frequency > 2.0 * call_frequencies[id];
            let is_invariant = |id: Loop| inst.reads().all(|reg| !flow.loops.contains(id, defined_in[reg.index()]));
            let target = hoisting_target(function, flow, block, |id| is_invariant(id) && is_worth_leaving(id));
            let is_hoisted = target != block;
            // Keeping a value across a call, or through a loop that has no use for it, costs more than making it again.
            let is_close = |old: &Available| match (is_hoisted, old.is_hoisted) {
                (true, _) => old.block == target,
                (false, true) => false,
                (false, false) => old.calls == calls && flow.loops.innermost(old.block) == flow.loops.innermost(block),
            };
            if let Some(old) =
                available.get(&key).filter(|old| flow.dominators.dominates(old.block, target) && is_close(old))
            {
                aliases.insert(result, old.reg);
                return false;
            }
            available.insert(key, Available { reg: result, block: target, calls, is_hoisted });
            if is_hoisted {
                defined_in[result.index()] = target;
                function.blocks[target].append([inst.clone()]);
            }
            !is_hoisted
        });
        function.blocks[block].insts = insts;
        calls_at_end[block] = calls;
    }
    aliases.apply(function);
}

/// In loops, moves each long immediate into a constant. The allocator moves it back if registers are short.
fn name_long_immediates(context: &Context, function: &mut Function, flow: &Flow) {
    if context.machine.penalty.long_immediate == 0 {
        return;
    }
    for &block in flow.order().iter().filter(|&&block| flow.loops.depth(block) > 0) {
        let mut insts = Vec::with_capacity(function.blocks[block].insts.len());
        for mut inst in std::mem::take(&mut function.blocks[block].insts) {
            if let (&Opcode::Form(form), [.., last]) = (&inst.opcode, &mut inst.operands[..])
                && let Some(value) = last.as_imm().filter(|&value| context.is_long(value))
                && let Some(twin) = context.forms.relatives(form).other_source
            {
                let constant = function.add_reg(File::General);
                insts.push(Inst::constant(constant, value, inst.loc));
                (*last, inst.opcode) = (Operand::read(constant), Opcode::Form(twin));
            }
            insts.push(inst);
        }
        function.blocks[block].insts = insts;
    }
}

/// Which registers are read where they stand. Any other use starts with a move, which may as well set a constant.
fn plain_uses(function: &Function) -> Vec<bool> {
    let mut is_plain = vec![false; function.files.len()];
    for inst in crate::flow::all_insts(function).filter(|inst| inst.opcode != Opcode::Copy) {
        for operand in inst.operands.iter().filter_map(Operand::as_reg) {
            if let (Some(reg), None, Constraint::Reach(_)) = (operand.read, operand.write, operand.constraint) {
                is_plain[reg.index()] = true;
            }
        }
    }
    is_plain
}

fn key_of(context: &Context, function: &Function, inst: &Inst) -> Option<(Reg, Key)> {
    let (form, load) = match &inst.opcode {
        Opcode::Constant | Opcode::Copy => (None, None),
        Opcode::Load(memory) if memory.object == Object::ReadOnly => (None, Some((memory.access, memory.offset))),
        // The optimiser has placed the arithmetic already. What is left builds vector constants.
        Opcode::Form(form) if function.file(inst.writes().next()?) == File::Vector => (Some(*form), None),
        _ => return None,
    };
    let result = inst.operands[0].written_reg()?;
    if inst.guard.is_some() || inst.writes().count() > 1 || !context.is_removable(inst) {
        return None;
    }
    if context.reads_carry(inst) || context.writes_carry(inst) {
        return None;
    }
    let mut operands = inst.operands.clone();
    operands[0].as_reg_mut()?.write = None;
    Some((result, Key { form, load, file: function.file(result), operands }))
}

/// How often each loop, with those inside it, makes a call.
fn call_frequencies(function: &Function, flow: &Flow) -> SecondaryMap<Loop, f32> {
    let mut frequencies: SecondaryMap<Loop, f32> = SecondaryMap::new();
    for (data, id) in
        flow.order().iter().filter_map(|&block| Some((&function.blocks[block], flow.loops.innermost(block)?)))
    {
        frequencies[id] += data.frequency * f32::from(data.insts.iter().any(is_call));
    }
    for (id, parent) in flow.loops.inner_first().filter_map(|id| Some((id, flow.loops.parent(id)?))) {
        frequencies[parent] += frequencies[id];
    }
    frequencies
}

/// The block to which an instruction can move to run least often.
fn hoisting_target(function: &Function, flow: &Flow, block: Block, can_leave: impl Fn(Loop) -> bool) -> Block {
    let (mut best, mut around) = (block, flow.loops.innermost(block));
    while let Some(id) = around.filter(|&id| can_leave(id)) {
        let Some(before) = flow.dominators.parent(flow.loops.header(id)) else { break };
        if function.blocks[before].frequency < function.blocks[best].frequency {
            best = before;
        }
        around = flow.loops.parent(id);
    }
    best
}
