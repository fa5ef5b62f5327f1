//! Prepares innermost loops for pipelining, while the code is still in SSA form.
//!
//! It notes how far each access moves from one trip to the next, which allocated code no longer shows. And where a loop
//! loads and stores through one pointer, it gives the stores a copy of their own. The loads can then run trips ahead.

use smallvec::SmallVec;
use zsim_ir::analysis::Loop;
use zsim_isa::File;
use zsim_mir::{Addressing, Block, Function, Inst, Opcode, Operand, Phi, Reg};

use crate::context::Context;
use crate::flow::FlowAnalysis;

/// A loop with more blocks than this will not become one block, even under guards.
const MOST_BLOCKS: usize = 12;

/// A phi of a loop's header to which every trip adds a constant.
#[derive(Clone, Copy)]
struct SteppedPointer {
    /// Its index among the header's phis.
    phi: usize,
    value: Reg,
    stride: i16,
    /// The block and the index of the addition.
    addition: (Block, usize),
}

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis) {
    let steps_for_free =
        [Addressing::PreIncrement, Addressing::PostIncrement].into_iter().any(|it| context.skeleton.modes.any_has(it));
    for id in flow.loops.inner_first() {
        let blocks = flow.loops.blocks(id);
        if blocks.len() > MOST_BLOCKS || blocks.iter().any(|&block| flow.loops.innermost(block) != Some(id)) {
            continue;
        }
        let pointers = stepped_pointers(context, function, flow, id);
        note_strides(function, blocks, &pointers);
        if context.has_bundles() && steps_for_free {
            split_pointers(context, function, flow, id, pointers);
        }
    }
}

fn stepped_pointers(context: &Context, function: &Function, flow: &FlowAnalysis, id: Loop) -> Vec<SteppedPointer> {
    let header = flow.loops.header(id);
    let mut pointers = Vec::new();
    for &block in flow.loops.blocks(id) {
        for (index, inst) in function.blocks[block].insts.iter().enumerate() {
            let Some(stride) = context.added_offset(inst).and_then(|stride| i16::try_from(stride).ok()) else {
                continue;
            };
            let (Some(value), Some(next)) = (inst.operands[0].read_reg(), inst.operands[0].written_reg()) else {
                continue;
            };
            let is_stepped_here = |phi: &Phi| {
                phi.result == value && phi.args.iter().all(|&(from, arg)| arg == next || !flow.loops.contains(id, from))
            };
            if let Some(phi) = function.blocks[header].phis.iter().position(is_stepped_here) {
                pointers.push(SteppedPointer { phi, value, stride, addition: (block, index) });
            }
        }
    }
    pointers
}

fn note_strides(function: &mut Function, blocks: &[Block], pointers: &[SteppedPointer]) {
    let mut defined_inside = SmallVec::<[Reg; 16]>::new();
    for &block in blocks {
        let data = &function.blocks[block];
        let results = data.phis.iter().map(|phi| phi.result).chain(data.insts.iter().flat_map(Inst::writes));
        defined_inside.extend(results.filter(|&reg| function.file(reg) == File::Index));
    }
    defined_inside.sort_unstable();
    for &block in blocks {
        let linear = function.blocks[block].insts.iter_mut().filter(|inst| inst.has_linear_address());
        for memory in linear.filter_map(Inst::memory_mut) {
            let Some(base) = memory.base else { continue };
            if let Some(pointer) = pointers.iter().find(|pointer| pointer.value == base) {
                memory.stride = Some(pointer.stride);
            } else if defined_inside.binary_search(&base).is_err() {
                memory.stride = Some(0);
            }
        }
    }
}

fn split_pointers(
    context: &Context,
    function: &mut Function,
    flow: &FlowAnalysis,
    id: Loop,
    mut pointers: Vec<SteppedPointer>,
) {
    let blocks = flow.loops.blocks(id);
    let insts = || blocks.iter().flat_map(|&block| &function.blocks[block].insts);
    if insts().any(|inst| !inst.opcode.is_ordinary() && !inst.opcode.is_terminator()) {
        return;
    }
    pointers.retain(|pointer| {
        let accesses = || insts().filter(|inst| is_through(inst, pointer.value));
        accesses().any(is_store) && !accesses().all(is_store)
    });

    // One index register is left for the rest of the loop's work.
    let mut bases: Vec<Reg> = insts().filter_map(|inst| inst.memory()?.base).collect();
    bases.sort_unstable();
    bases.dedup();
    pointers.truncate((context.skeleton.free_index_registers as usize).saturating_sub(bases.len() + 1));

    // From the last, so that each new addition leaves the places of the others as they are.
    for &pointer in pointers.iter().rev() {
        split_pointer(function, flow, id, pointer);
    }
}

/// The stores keep their `Memory::base`, since the copy has the same value.
fn split_pointer(function: &mut Function, flow: &FlowAnalysis, id: Loop, pointer: SteppedPointer) {
    let (copy, next) = (function.add_reg(File::Index), function.add_reg(File::Index));
    let phis = &mut function.blocks[flow.loops.header(id)].phis;
    let mut args = phis[pointer.phi].args.clone();
    for (from, arg) in &mut args {
        if flow.loops.contains(id, *from) {
            *arg = next;
        }
    }
    phis.push(Phi { result: copy, args });

    let (block, index) = pointer.addition;
    let mut addition = function.blocks[block].insts[index].clone();
    addition.operands[0] = Operand::tied(next, copy);
    function.blocks[block].insts.insert(index + 1, addition);

    for &block in flow.loops.blocks(id) {
        for inst in &mut function.blocks[block].insts {
            if is_store(inst) && is_through(inst, pointer.value) {
                inst.operands[1] = Operand::read(copy);
            }
        }
    }
}

fn is_store(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Store(_))
}

fn is_through(inst: &Inst, pointer: Reg) -> bool {
    inst.has_linear_address() && inst.operands[1].read_reg() == Some(pointer)
}
