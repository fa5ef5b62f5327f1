//! The size and time of IR instructions, and of the blocks and functions that they make up.

use zsim_ir::analysis::Frequencies;
use zsim_ir::{Block, Call, Function, Kind, Op, Terminator, Type, Value};
use zsim_isa::File;

use crate::{CYCLE, Cost, CostModel, Estimate};

/// About how many instructions a copy or a fill takes, and a change to the stack's size.
const BLOCK_TRANSFER_SIZE: u32 = 6;
const STACK_CHANGE_SIZE: u32 = 3;

/// About how many instructions it takes to make a call.
pub fn call_size(call: &Call) -> u32 {
    2 + call.args.len() as u32
}

impl CostModel {
    pub fn instruction(&self, function: &Function, value: Value) -> Estimate {
        let ty = function.ty(value);
        let is_load = |value| matches!(function.kind(value), Kind::Load { .. });
        match *function.kind(value) {
            Kind::Leaf(_) | Kind::Phi(_) | Kind::Bind { .. } | Kind::Result(..) | Kind::Freeze(_) => Estimate::FREE,
            // A load extends its own register, which leaves any further ones to be filled.
            Kind::Op(Op::ZExt | Op::SExt, [source, ..], _) if is_load(source) => {
                Estimate::simple(self.registers(ty) - self.registers(function.ty(source)))
            }
            Kind::Op(Op::Mul, [_, factor, _], _) if function.as_constant(factor).is_some() => {
                self.constant_multiplication(ty)
            }
            Kind::Op(op, [first, ..], _) => self.operation(op, ty, function.ty(first)),
            Kind::PtrAdd(_, offset) => Estimate::simple(if function.as_constant(offset).is_some() { 1 } else { 2 }),
            Kind::Load { access, .. } => self.load_into(self.file_of(ty)).among(self.access_size(ty, access.align)),
            Kind::Store { value, access, .. } => Estimate::simple(self.access_size(function.ty(value), access.align)),
            Kind::Copy { .. } | Kind::Fill { .. } => Estimate::simple(BLOCK_TRANSFER_SIZE),
            Kind::Call(ref call) if matches!(call.callee, zsim_ir::Callee::Addressing(_)) => Estimate::FREE,
            Kind::Call(ref call) => Estimate::simple(call_size(call)),
            Kind::Alloca { .. } | Kind::StackSave | Kind::StackRestore(_) => Estimate::simple(STACK_CHANGE_SIZE),
        }
    }

    fn file_of(&self, ty: Type) -> File {
        if ty.is_pointer() {
            File::Index
        } else if self.vector_bits.is_some() && (ty.is_float() || ty.is_vector()) {
            File::Vector
        } else {
            File::General
        }
    }

    /// A misaligned access is made of narrower ones, each with a shift and a mask or a merge.
    fn access_size(&self, ty: Type, align: u16) -> u32 {
        if u32::from(align) >= self.model.align(ty) {
            self.registers(ty)
        } else {
            (3 * self.model.size(ty) / u32::from(align.max(1))).max(1)
        }
    }

    /// About how many instructions a value takes.
    pub fn size(&self, function: &Function, value: Value) -> u32 {
        self.instruction(function, value).instructions
    }

    pub fn block_size(&self, function: &Function, block: Block) -> u32 {
        let data = &function.blocks[block];
        data.body.iter().map(|&value| self.size(function, value)).sum::<u32>() + terminator_size(&data.terminator)
    }

    pub fn blocks_size(&self, function: &Function, blocks: &[Block]) -> u32 {
        blocks.iter().map(|&block| self.block_size(function, block)).sum()
    }

    /// With offsets, the address of a field takes no instruction. A loop's size still counts it, since that also stands
    /// for the registers that its copies would need.
    pub fn function_size(&self, function: &Function) -> u32 {
        let size: u32 = function.blocks.keys().map(|block| self.block_size(function, block)).sum();
        if !self.has_offsets {
            return size;
        }
        let is_field = |value: &&Value| matches!(*function.kind(**value), Kind::PtrAdd(_, bytes) if function.as_constant(bytes).is_some());
        size - function.blocks.values().flat_map(|block| &block.body).filter(is_field).count() as u32
    }

    /// The time that some blocks take in one call of their function, apart from that of taking jumps.
    pub fn expected_cost(&self, function: &Function, blocks: &[Block], frequencies: &Frequencies) -> f32 {
        blocks.iter().map(|&block| self.block_cost(function, block) as f32 * frequencies.block(block)).sum()
    }

    fn block_cost(&self, function: &Function, block: Block) -> Cost {
        let data = &function.blocks[block];
        let body: Cost = data.body.iter().map(|&value| self.instruction(function, value).cost()).sum();
        // A run passes through about half of a terminator's instructions.
        body + CYCLE / 2 * terminator_size(&data.terminator)
    }
}

/// A plain jump counts for nothing, since layout removes most of them.
fn terminator_size(terminator: &Terminator) -> u32 {
    match terminator {
        Terminator::Branch { .. } | Terminator::IndirectJump { .. } => 1,
        Terminator::Switch { cases, .. } => 2 + cases.len() as u32,
        _ => 0,
    }
}
