//! Shares repeated instructions and hoists invariant ones out of loops: value numbering over the dominator tree, with
//! loop-invariant code motion.
//!
//! The optimiser has done both for the IR. What is left are the instructions that selection made: constants, moves
//! between files, loads from the pool. The allocator sets a constant only where it is needed in a register, so hoisting
//! one commits to nothing.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::analysis::Loop;
use zsim_isa::{Access, File, FormId};
use zsim_mir::{Block, Constraint, Function, Imm, Inst, Object, Opcode, Operand, Reg};

use super::Replacements;
use crate::branches::conditions::fuses_only_in_register;
use crate::context::Context;
use crate::effects::is_call;
use crate::flow::{FlowAnalysis, all_insts};

/// An instruction, but for the register that it writes.
#[derive(PartialEq, Eq, Hash)]
struct Expression {
    form: Option<FormId>,
    load: Option<(Access, i32)>,
    file: File,
    operands: SmallVec<[Operand; 3]>,
}

/// Where an expression is computed.
#[derive(Clone, Copy)]
struct Occurrence {
    reg: Reg,
    block: Block,
    /// The calls before it on the path from the entry through its dominators.
    calls_before: u32,
    is_hoisted: bool,
}

struct Sharer<'a> {
    context: &'a Context<'a>,
    function: &'a mut Function,
    flow: &'a FlowAnalysis,
    constants: SecondaryMap<Reg, Option<Imm>>,
    is_read_in_place: SecondaryMap<Reg, bool>,
    call_frequencies: SecondaryMap<Loop, f32>,
    defined_in: SecondaryMap<Reg, Block>,
    /// The latest occurrence of each expression.
    available: FxHashMap<Expression, Occurrence>,
    replacements: Replacements,
}

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis) {
    if !context.prefers_size() {
        name_long_immediates(context, function, flow);
    }
    let mut sharer = Sharer {
        context,
        flow,
        constants: super::constants(function),
        is_read_in_place: read_in_place(function),
        call_frequencies: call_frequencies(function, flow),
        defined_in: function.reg_table(Function::ENTRY),
        available: FxHashMap::default(),
        replacements: Replacements::new(function),
        function,
    };
    let mut calls_at_end: SecondaryMap<Block, u32> = SecondaryMap::new();
    for &block in flow.dominators.preorder() {
        let calls_at_start = flow.dominators.parent(block).map_or(0, |parent| calls_at_end[parent]);
        calls_at_end[block] = sharer.share_block(block, calls_at_start);
    }
    sharer.replacements.apply(sharer.function);
}

impl Sharer<'_> {
    /// Takes the count of calls before the block, and gives that at its end.
    fn share_block(&mut self, block: Block, mut calls: u32) -> u32 {
        for phi in &self.function.blocks[block].phis {
            self.defined_in[phi.result] = block;
        }
        let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
        insts.retain_mut(|inst| {
            for reg in inst.reads_mut() {
                *reg = self.replacements.resolve(*reg);
            }
            for reg in inst.writes() {
                self.defined_in[reg] = block;
            }
            calls += u32::from(is_call(inst));
            !self.share_or_hoist(inst, block, calls)
        });
        self.function.blocks[block].insts = insts;
        calls
    }

    /// Returns whether the instruction is no longer needed where it is.
    fn share_or_hoist(&mut self, inst: &Inst, block: Block, calls_before: u32) -> bool {
        let Some((reg, expression)) = self.expression_of(inst) else { return false };
        let destination = self.least_frequent_block_for(inst, block);
        let new = Occurrence { reg, block: destination, calls_before, is_hoisted: destination != block };
        if let Some(old) = self.available.get(&expression)
            && self.can_stand_in(old, &new)
        {
            self.replacements.insert(reg, old.reg);
            return true;
        }

        self.available.insert(expression, new);
        if new.is_hoisted {
            self.defined_in[reg] = destination;
            self.function.blocks[destination].append([inst.clone()]);
        }
        new.is_hoisted
    }

    /// Keeping a value across a call, or through a loop that has no use for it, costs more than making it again.
    fn can_stand_in(&self, old: &Occurrence, new: &Occurrence) -> bool {
        let loops = &self.flow.loops;
        let is_close = match (old.is_hoisted, new.is_hoisted) {
            (_, true) => old.block == new.block,
            (true, false) => false,
            (false, false) => {
                old.calls_before == new.calls_before && loops.innermost(old.block) == loops.innermost(new.block)
            }
        };
        is_close && self.flow.dominators.dominates(old.block, new.block)
    }

    /// An instruction's result and expression, if it is safe and of use to compute that elsewhere.
    fn expression_of(&self, inst: &Inst) -> Option<(Reg, Expression)> {
        let context = self.context;
        let result = inst.operands.first()?.written_reg()?;
        let file = self.function.file(result);
        let is_pool_address = |reg: Reg| matches!(self.constants[reg], Some(Imm::Pool(_)));
        let (form, load) = match &inst.opcode {
            Opcode::Copy => (None, None),
            Opcode::Constant if self.is_read_in_place[result] => (None, None),
            // Only a load from the pool is sure not to fault in a block that would not have made it.
            Opcode::Load(memory)
                if memory.object == Object::ReadOnly
                    && inst.has_linear_address()
                    && inst.reads().all(is_pool_address) =>
            {
                (None, Some((memory.access, memory.offset)))
            }
            // The optimiser has placed the arithmetic already. What is left builds vector constants.
            Opcode::Form(form) if file == File::Vector => (Some(*form), None),
            _ => return None,
        };
        let uses_carry = context.reads_carry(inst) || context.writes_carry(inst);
        if inst.guard.is_some() || inst.writes().count() > 1 || uses_carry || !context.is_removable(inst) {
            return None;
        }
        let mut operands = inst.operands.clone();
        operands[0].as_reg_mut()?.write = None;
        Some((result, Expression { form, load, file, operands }))
    }

    /// Of its own block and those just before the loops that it can leave, the one that runs least often.
    fn least_frequent_block_for(&self, inst: &Inst, block: Block) -> Block {
        let (loops, blocks) = (&self.flow.loops, &self.function.blocks);
        let mut best = block;
        let mut around = loops.innermost(block);
        while let Some(id) = around {
            let is_invariant = inst.reads().all(|reg| !loops.contains(id, self.defined_in[reg]));
            // Only a constant is made again after a call. Anything else would have to be saved and restored.
            let is_worth_it =
                inst.opcode == Opcode::Constant || blocks[block].frequency > 2.0 * self.call_frequencies[id];
            if !is_invariant || !is_worth_it {
                break;
            }
            let Some(before) = self.flow.dominators.parent(loops.header(id)) else { break };
            if blocks[before].frequency < blocks[best].frequency {
                best = before;
            }
            around = loops.parent(id);
        }
        best
    }
}

/// In loops, moves into a constant each immediate that is long, or that keeps a comparison from being fused with its
/// jump. The allocator moves it back if registers are short.
fn name_long_immediates(context: &Context, function: &mut Function, flow: &FlowAnalysis) {
    let has_penalty = context.machine.penalty.long_immediate > 0;
    if !has_penalty && context.conditional_jumps.is_empty() {
        return;
    }
    for &block in flow.order().iter().filter(|&&block| flow.loops.depth(block) > 0) {
        let mut insts = Vec::with_capacity(function.blocks[block].insts.len());
        let tested = function.blocks[block].terminator().guard.map(|guard| guard.predicate);
        for mut inst in std::mem::take(&mut function.blocks[block].insts) {
            let is_test = tested.is_some() && inst.writes().next() == tested;
            let is_costly = |form, value| {
                has_penalty && context.is_long(value) || is_test && fuses_only_in_register(context, form, value)
            };
            if let Opcode::Form(form) = inst.opcode
                && let Some(last) = inst.operands.last_mut()
                && let Some(value) = last.as_imm().filter(|&value| is_costly(form, value))
                && let Some(with_register) = context.forms.relatives(form).other_source
            {
                let constant = function.add_reg(File::General);
                insts.push(Inst::constant(constant, value, inst.loc));
                *last = Operand::read(constant);
                inst.opcode = Opcode::Form(with_register);
            }
            insts.push(inst);
        }
        function.blocks[block].insts = insts;
    }
}

/// Which registers are read where they stand. Any other use starts with a move, which may as well set a constant.
fn read_in_place(function: &Function) -> SecondaryMap<Reg, bool> {
    let mut is_read_in_place = function.reg_table(false);
    for inst in all_insts(function).filter(|inst| inst.opcode != Opcode::Copy) {
        for operand in inst.reg_operands() {
            if let (Some(reg), None, Constraint::Reach(_)) = (operand.read, operand.write, operand.constraint) {
                is_read_in_place[reg] = true;
            }
        }
    }
    is_read_in_place
}

/// How often each loop, with those inside it, runs a block that makes a call.
fn call_frequencies(function: &Function, flow: &FlowAnalysis) -> SecondaryMap<Loop, f32> {
    let mut frequencies: SecondaryMap<Loop, f32> = SecondaryMap::new();
    for &block in flow.order() {
        let data = &function.blocks[block];
        if let Some(id) = flow.loops.innermost(block)
            && data.insts.iter().any(is_call)
        {
            frequencies[id] += data.frequency;
        }
    }
    for id in flow.loops.inner_first() {
        if let Some(parent) = flow.loops.parent(id) {
            frequencies[parent] += frequencies[id];
        }
    }
    frequencies
}
