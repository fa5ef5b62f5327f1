//! Points stack accesses at `sp` if an offset reaches them, and otherwise at the cursor, a copy of `sp` that is free to
//! move up into the frame.

use cranelift_entity::SecondaryMap;
use zsim_isa::File;
use zsim_mir::{Addressing, Block, Function, Inst, Opcode, Operand, Reg};

use super::layout::{Frame, slot_of};
use crate::address;
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::regset::RegSet;

struct Resolver<'a> {
    context: &'a Context<'a>,
    frame: &'a Frame,
    /// Holds the frame's address.
    base: Reg,
    cursor: Reg,
}

/// What a block, or a whole loop, does with the cursor.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// How often it needs the cursor.
    accesses: f32,
    /// How often it spoils it.
    losses: f32,
}

pub fn resolve_slots(context: &Context, function: &mut Function, flow: &FlowAnalysis, frame: &Frame) {
    let convention = &context.convention;
    let base = if frame.needs.frame_register { convention.frame_register } else { convention.stack_pointer };
    let resolver = Resolver { context, frame, base: base.into(), cursor: convention.cursor.into() };
    let kept_in = resolver.loops_that_keep_the_cursor(function, flow);
    let mut is_set_at_start: SecondaryMap<Block, bool> = SecondaryMap::with_capacity(function.blocks.len());
    let mut is_set_at_end = is_set_at_start.clone();
    for &block in flow.order() {
        let mut is_set = match flow.predecessors(block) {
            [] => false,
            &[only] => is_set_at_end[only],
            edges => kept_in[block] || !flow.starts_cycle(block) && edges.iter().all(|&from| is_set_at_end[from]),
        };
        is_set_at_start[block] = is_set;
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut output = Vec::with_capacity(insts.len() + 4);
        insts.into_iter().for_each(|inst| resolver.resolve(inst, &mut is_set, &mut output));
        function.blocks[block].insts = output;
        is_set_at_end[block] = is_set;
    }
    for (from, _) in flow.joining_edges().filter(|&(from, to)| is_set_at_start[to] && !is_set_at_end[from]) {
        let loc = function.blocks[from].terminator().loc;
        function.blocks[from].append([Inst::copy(resolver.cursor, resolver.base, loc)]);
    }
}

impl Resolver<'_> {
    fn needs_cursor(&self, inst: &Inst) -> bool {
        let (Some(slot), Some(memory)) = (slot_of(inst), inst.memory()) else { return false };
        let offset = self.frame.address(slot).wrapping_add(memory.offset);
        self.frame.needs.frame_register
            || offset != 0 && address::carrier(self.context, inst, Addressing::Offset, offset).is_none()
    }

    fn spoils_cursor(&self, inst: &Inst) -> bool {
        let mut changed = RegSet::default();
        self.context.changed_by(inst, &mut changed);
        changed.contains(self.context.convention.cursor)
    }

    /// The blocks of loops that use the cursor far more often than they spoil it.
    fn loops_that_keep_the_cursor(&self, function: &Function, flow: &FlowAnalysis) -> SecondaryMap<Block, bool> {
        let mut kept_in = SecondaryMap::with_capacity(function.blocks.len());
        if function.slots.is_empty() || !self.context.optimises() {
            return kept_in;
        }
        let mut usages: SecondaryMap<_, Usage> = SecondaryMap::new();
        for (data, id) in
            flow.order().iter().filter_map(|&block| Some((&function.blocks[block], flow.loops.innermost(block)?)))
        {
            usages[id].accesses += data.frequency * f32::from(data.insts.iter().any(|inst| self.needs_cursor(inst)));
            usages[id].losses += data.frequency * f32::from(data.insts.iter().any(|inst| self.spoils_cursor(inst)));
        }
        for &block in flow.order() {
            kept_in[block] = flow
                .loops
                .innermost(block)
                .is_some_and(|id| usages[id].accesses > 2.0 * usages[id].losses + flow.entry_frequency(function, id));
        }
        kept_in
    }

    fn resolve(&self, mut inst: Inst, is_set: &mut bool, output: &mut Vec<Inst>) {
        let stack_pointer = self.context.convention.stack_pointer;
        let spoils_cursor = self.spoils_cursor(&inst);
        match (&inst.opcode, slot_of(&inst)) {
            (Opcode::StackSave, _) => {
                inst = Inst {
                    opcode: Opcode::Copy,
                    operands: [inst.operands[0], Operand::read(stack_pointer)][..].into(),
                    ..inst
                }
            }
            (Opcode::StackRestore, _) => {
                inst = Inst::new(Opcode::Copy, [Operand::write(stack_pointer), inst.operands[0]], inst.loc)
            }
            (Opcode::Constant, Some(slot)) => {
                let result = inst.writes().next().expect("a constant has a result");
                let pointer = if result.physical().file == File::Index { result } else { self.cursor };
                output.push(Inst::copy(pointer, self.base, inst.loc));
                output.push(self.context.add_offset(pointer, pointer, self.frame.address(slot), &inst));
                output.extend((pointer != result).then(|| Inst::copy(result, pointer, inst.loc)));
                *is_set &= pointer != self.cursor;
                return;
            }
            (_, Some(slot)) => {
                let needs_cursor = self.needs_cursor(&inst);
                if needs_cursor && !std::mem::replace(is_set, true) {
                    output.push(Inst::copy(self.cursor, self.base, inst.loc));
                }
                inst.operands[1] = Operand::read(if needs_cursor { self.cursor } else { self.base });
                let address = self.frame.address(slot);
                if let Some(memory) = inst.memory_mut() {
                    memory.offset = memory.offset.wrapping_add(address);
                }
            }
            _ => {}
        }
        *is_set &= !spoils_cursor;
        output.push(inst);
    }
}
