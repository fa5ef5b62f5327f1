//! Rough sizes and times of IR operations, read from the machine.

use zsim_ir::{Block, Call, DataModel, Function, Kind, Op, Terminator, Type, Value};
use zsim_isa::{Machine, Term};

/// The instructions that it takes to call a support routine, and a guess at the cycles spent in one.
const ROUTINE_SIZE: u32 = 4;
const ROUTINE_CYCLES: u32 = 80;

pub struct Costs {
    model: DataModel,
    /// For each operation, the least latency of an instruction that computes it.
    latencies: Vec<Option<u32>>,
    /// The cycles of a comparison and a taken jump.
    pub taken_branch: u32,
}

impl Costs {
    pub fn new(machine: &Machine) -> Costs {
        let mut latencies: Vec<Option<u32>> = vec![None; Op::ALL.len()];
        for form in &machine.forms {
            let Some(meaning) = form.computation() else { continue };
            for &(_, result) in &meaning.results {
                let node = meaning.node(result);
                if let Term::Apply(op, _) = node.term
                    && !node.ty.is_vector()
                {
                    let best = &mut latencies[op as usize];
                    *best = Some(best.map_or(form.latency, |best| best.min(form.latency)));
                }
            }
        }
        Costs { model: machine.model, latencies, taken_branch: 2 + machine.penalty.taken_branch }
    }

    /// The latency of the instruction for an operation on words or floats, if there is one.
    pub fn latency(&self, op: Op) -> Option<u32> {
        self.latencies[op as usize]
    }

    /// How many registers a value takes.
    pub fn registers(&self, ty: Type) -> u32 {
        let has_vectors = self.latency(Op::FAdd).is_some();
        match ty {
            _ if ty.is_void() => 0,
            _ if has_vectors && (ty.is_float() || ty.is_vector()) => 1,
            _ => self.model.bits(ty).div_ceil(self.model.word_bits) * u32::from(ty.lanes),
        }
    }

    /// Whether an operation becomes a call to a support routine.
    pub fn is_routine(&self, function: &Function, value: Value) -> bool {
        let Kind::Op(op, [first, second, _], _) = *function.kind(value) else { return false };
        let (from, to) = (function.ty(first), function.ty(value));
        match op {
            Op::FNeg | Op::FAbs | Op::Bitcast | Op::Select => false,
            _ if op.divides() => self.registers(to) > 1 || self.latency(op).is_none(),
            Op::Mul => self.latency(op).is_none() && function.as_constant(second).is_none(),
            _ if from.is_float() || to.is_float() => {
                self.latency(Op::FAdd).is_none() || self.registers(from).max(self.registers(to)) > 1
            }
            _ => false,
        }
    }

    /// About how many instructions a value takes.
    pub fn size(&self, function: &Function, value: Value) -> u32 {
        let registers = |value| self.registers(function.ty(value));
        match *function.kind(value) {
            Kind::Leaf(_) | Kind::Phi(_) | Kind::Bind { .. } | Kind::Result(..) | Kind::Op(Op::Trunc, ..) => 0,
            Kind::Op(..) if self.is_routine(function, value) => ROUTINE_SIZE,
            Kind::Op(Op::ZExt | Op::SExt, [source, ..], _) => match function.kind(source) {
                Kind::Load { .. } => registers(value) - registers(source),
                _ if function.ty(source) == Type::BOOL => 2,
                _ => 1,
            },
            Kind::Op(Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::Rotl, ..) => registers(value).pow(2),
            Kind::Op(Op::Clz | Op::Ctz | Op::Popcount | Op::Bswap, ..) => 6 * registers(value),
            Kind::Op(_, [first, ..], _) => registers(value).max(registers(first)),
            Kind::PtrAdd(_, offset) => 1 + u32::from(function.as_constant(offset).is_none()),
            Kind::Load { access, .. } => self.access_size(function.ty(value), access.align),
            Kind::Store { value, access, .. } => self.access_size(function.ty(value), access.align),
            Kind::Copy { .. } | Kind::Fill { .. } => 6,
            Kind::Call(ref call) => call_size(call),
            Kind::Freeze(_) => 0,
            Kind::Alloca { .. } | Kind::StackSave | Kind::StackRestore(_) => 3,
        }
    }

    fn access_size(&self, ty: Type, align: u16) -> u32 {
        if u32::from(align) >= self.model.align(ty) {
            self.registers(ty)
        } else {
            (3 * self.model.size(ty) / u32::from(align.max(1))).max(1)
        }
    }

    /// About how many cycles pass before a value is ready.
    pub fn cycles(&self, function: &Function, value: Value) -> u32 {
        let size = self.size(function, value);
        match *function.kind(value) {
            Kind::Op(..) if self.is_routine(function, value) => ROUTINE_CYCLES,
            Kind::Op(op, ..) if size > 0 => size - 1 + self.latency(op).unwrap_or(1),
            Kind::Load { .. } => size + 1,
            _ => size,
        }
    }

    pub fn block_size(&self, function: &Function, block: Block) -> u32 {
        let data = &function.blocks[block];
        let ending = match &data.terminator {
            Terminator::Branch { .. } | Terminator::IndirectJump { .. } => 1,
            Terminator::Switch { cases, .. } => 2 + cases.len() as u32,
            _ => 0,
        };
        data.body.iter().map(|&value| self.size(function, value)).sum::<u32>() + ending
    }

    pub fn blocks_size(&self, function: &Function, blocks: &[Block]) -> u32 {
        blocks.iter().map(|&block| self.block_size(function, block)).sum()
    }

    pub fn function_size(&self, function: &Function) -> u32 {
        function.blocks.keys().map(|block| self.block_size(function, block)).sum()
    }
}

pub fn call_size(call: &Call) -> u32 {
    2 + call.args.len() as u32
}
