//! What each operation becomes, at each type.

use std::cmp::Ordering;
use std::fmt;

use zsim_diag::Report;
use zsim_ir::{Builder, MemoryAccess, Op, Type, Value};
use zsim_isa::Shape;

use super::probe::{ProbedInst, Prober};
use crate::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lowering {
    /// The machine's own instruction, with any moves between files.
    Native,
    /// The word's instruction, with any extensions.
    Promoted,
    /// The instruction for a narrower type, on each part.
    Split,
    /// Other instructions.
    Expanded,
    LibraryCall,
}

pub struct Operation {
    pub name: &'static str,
    /// The type of the operands, and that of the result if it is a conversion.
    pub types: String,
    pub lowering: Lowering,
    /// The instructions that it becomes, before register allocation.
    pub instructions: String,
}

impl fmt::Display for Lowering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Lowering::Native => "native",
            Lowering::Promoted => "promoted",
            Lowering::Split => "split",
            Lowering::Expanded => "expanded",
            Lowering::LibraryCall => "library call",
        })
    }
}

/// Every operation, on C's scalar types and the usual vectors.
pub fn operations(target: &Target) -> Result<Vec<Operation>, Report> {
    let prober = Prober::new(target);
    let mut widths = vec![8, 16, target.machine.model.word_bits, 32, 64, 128];
    widths.dedup();
    let scalars = widths.into_iter().map(Type::int).chain([Type::F32, Type::F64]);
    let vectors =
        [(Type::I32, 4), (Type::F32, 4), (Type::F64, 2), (Type::F32, 8)].map(|(lane, lanes)| lane.with_lanes(lanes));
    let types: Vec<Type> = scalars.chain(vectors.into_iter().filter(|ty| target.has_lanes(ty.lane))).collect();
    let mut rows = Vec::new();
    for &op in Op::ALL.iter().filter(|op| op.shape() != Shape::Carry) {
        for &from in &types {
            for (params, ty) in signatures(op, from, &types, target.word()) {
                rows.push(operation(&prober, op, &params, ty)?);
            }
        }
    }
    for is_load in [true, false] {
        for &ty in [Type::PTR].iter().chain(&types) {
            rows.push(access(&prober, is_load, ty)?);
        }
    }
    Ok(rows)
}

/// The types of operands and result with which an operation is shown for the type `ty`.
fn signatures(op: Op, ty: Type, types: &[Type], word: Type) -> Vec<(Vec<Type>, Type)> {
    let is_float = |ty: Type| ty.lane_type().is_float();
    let converts = |to: &&Type| {
        let (narrows, floats) = (to.bits() < ty.bits(), (is_float(ty), is_float(**to)));
        to.lanes == ty.lanes
            && **to != ty
            && match op {
                Op::Trunc => floats == (false, false) && narrows && ty.bits() <= 2 * to.bits(),
                Op::ZExt | Op::SExt => floats == (false, false) && !narrows && (**to == word || ty == word),
                Op::FConvert => floats == (true, true),
                Op::FToS | Op::FToU => floats == (true, false) && to.lane_bits() >= word.bits(),
                Op::SToF | Op::UToF => floats == (false, true) && ty.lane_bits() >= word.bits(),
                _ => floats.0 != floats.1 && to.bits() == ty.bits(),
            }
    };
    let lane = ty.lane_type();
    let signature = match op.shape() {
        Shape::Convert => return types.iter().filter(converts).map(|&to| (vec![ty], to)).collect(),
        _ if op == Op::Bswap && !ty.lane_bits().is_multiple_of(16) => None,
        Shape::IntUnary | Shape::IntBinary if !is_float(ty) => Some((vec![ty; op.arity()], ty)),
        Shape::FloatUnary | Shape::FloatBinary if is_float(ty) => Some((vec![ty; op.arity()], ty)),
        Shape::IntCompare if !is_float(ty) => Some((vec![ty; 2], Type::BOOL.with_lanes(ty.lanes))),
        Shape::FloatCompare if is_float(ty) => Some((vec![ty; 2], Type::BOOL.with_lanes(ty.lanes))),
        Shape::Select => Some((vec![Type::BOOL, ty, ty], ty)),
        Shape::Splat if ty.is_vector() => Some((vec![lane], ty)),
        Shape::Extract if ty.is_vector() => Some((vec![ty], lane)),
        Shape::Insert if ty.is_vector() => Some((vec![ty, lane], ty)),
        _ => None,
    };
    signature.into_iter().collect()
}

fn params(builder: &mut Builder) -> Vec<Value> {
    (0..builder.function.params.len()).map(|index| builder.function.param(index)).collect()
}

fn operation(prober: &Prober, op: Op, types: &[Type], ty: Type) -> Result<Operation, Report> {
    let (target, from) = (prober.target, types[0]);
    let steps = prober.compile(types, |builder| {
        let mut args = params(builder);
        args.resize(op.arity(), builder.int(target.word(), 1));
        let result = builder.op(op, ty, &args);
        let is_masks = op.is_compare() && ty.is_vector();
        vec![if is_masks {
            builder.resize(result, Type::int(from.lane_bits()).with_lanes(ty.lanes), true)
        } else {
            result
        }]
    })?;
    let subject = if matches!(op, Op::Select | Op::Splat) { ty } else { from };
    // The machine's own instruction for the operation works on a word, or on a whole vector register.
    let unit = |ty: Type| match ty {
        _ if ty.is_vector() => ty.with_lanes(ty.lanes.min((128 / subject.lane_bits()) as u16)),
        _ if ty.is_int() && ty != Type::BOOL => target.word(),
        _ => ty,
    };
    let has_unit = match op {
        Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast => true,
        Op::Select => target.machine.predication,
        _ if op.is_compare() && ty.is_vector() => target.gives_mask(op, unit(from)),
        _ => target.native(op, unit(ty), unit(from)).is_some(),
    };
    let widest = if ty.bits() > from.bits() { ty } else { from };
    let lowering = match widest.bits().cmp(&unit(widest).bits()) {
        _ if steps.iter().any(|step| matches!(step, ProbedInst::Call(_))) => Lowering::LibraryCall,
        _ if !has_unit => Lowering::Expanded,
        Ordering::Greater => Lowering::Split,
        Ordering::Less => Lowering::Promoted,
        Ordering::Equal => Lowering::Native,
    };
    let types = if op.shape() == Shape::Convert { format!("{from} to {ty}") } else { subject.to_string() };
    Ok(Operation { name: op.name(), types, lowering, instructions: prober.describe(&steps) })
}

fn access(prober: &Prober, is_load: bool, ty: Type) -> Result<Operation, Report> {
    let model = prober.target.machine.model;
    let access = MemoryAccess::aligned(model.align(ty));
    let steps = prober.compile(&[Type::PTR, ty], |builder| {
        let args = params(builder);
        if is_load {
            return vec![builder.load(ty, args[0], access)];
        }
        builder.store(args[0], args[1], access);
        Vec::new()
    })?;
    let lowering = match steps.len() {
        1 => Lowering::Native,
        _ if model.size(ty) > 1 => Lowering::Split,
        _ => Lowering::Expanded,
    };
    let name = if is_load { "load" } else { "store" };
    Ok(Operation { name, types: ty.to_string(), lowering, instructions: prober.describe(&steps) })
}
