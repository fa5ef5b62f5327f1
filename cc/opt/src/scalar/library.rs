//! Replaces calls to the C library by what they mean, and small copies and fills by one access.

use zsim_ir::debug::Loc;
use zsim_ir::{Call, Function, Kind, MemoryAccess, Op, Replacements, Type, Value};

use crate::context::Context;
use crate::fold::Folder;
use crate::memory::constants::string;
use crate::program::library::Routine;
use crate::support::values::instructions;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let mut folder = Folder::new(function, context, Loc::UNKNOWN);
    let mut replacements = Replacements::default();
    let mut changed = false;
    for block in folder.function.blocks.keys() {
        for value in std::mem::take(&mut folder.function.blocks[block].body) {
            folder.loc = folder.function.values[value].loc;
            let is_gone = match folder.function.kind(value) {
                Kind::Call(_) => replace_call(&mut folder, value, &mut replacements),
                Kind::Copy { .. } | Kind::Fill { .. } => shrink_transfer(&mut folder, value),
                _ => false,
            };
            if is_gone {
                changed = true;
            } else {
                folder.emitted.push(value);
            }
        }
        folder.append_to(block);
    }
    replacements.apply(function);
    changed
}

/// Once inlining is over, what `__builtin_constant_p` still asks about is not constant.
pub fn lower_constant_p(function: &mut Function, context: &Context) -> bool {
    let mut replacements = Replacements::default();
    let is_query = |&value: &Value| match function.kind(value) {
        Kind::Call(call) => context.routine(function, call) == Some(Routine::IsConstant),
        _ => false,
    };
    for query in instructions(function).filter(is_query).collect::<Vec<_>>() {
        replacements.insert(query, function.constant(function.ty(query), 0));
    }
    let changed = !replacements.is_empty();
    replacements.apply(function);
    changed
}

/// Emits what a call to the library means, if that is simpler than the call.
fn replace_call(folder: &mut Folder, value: Value, replacements: &mut Replacements) -> bool {
    let Kind::Call(call) = folder.function.kind(value) else { return false };
    let Some(routine) = folder.context.routine(folder.function, call) else { return false };
    let call = call.clone();
    folder.numbering = Default::default();
    let Some(result) = fold_call(folder, routine, &call) else { return false };
    replacements.insert(value, result);
    true
}

fn fold_call(folder: &mut Folder, routine: Routine, call: &Call) -> Option<Value> {
    let (&[ty], context) = (&call.results[..], folder.context) else { return None };
    let are = |types: &[Type]| call.args.iter().map(|&argument| folder.ty(argument)).eq(types.iter().copied());
    let is_size = |value| folder.ty(value) == context.model.offset();
    let text = |pointer| string(folder.function, context, pointer);
    let access = MemoryAccess::aligned(1);
    Some(match (routine, &call.args[..]) {
        (Routine::Copy { may_overlap }, &[to, from, size])
            if ty == Type::PTR && are(&[ty, ty, context.model.offset()]) =>
        {
            folder.emit(Kind::Copy { to, from, size, may_overlap, access }, Type::VOID);
            to
        }
        (Routine::Fill, &[to, byte, size])
            if ty == Type::PTR && folder.ty(to) == ty && folder.ty(byte).is_int() && is_size(size) =>
        {
            let byte = folder.resize(byte, Type::I8, Op::ZExt);
            folder.emit(Kind::Fill { to, byte, size, access }, Type::VOID);
            to
        }
        (Routine::CopyString, &[to, from]) if ty == Type::PTR && are(&[ty, ty]) => {
            let size = text(from)?.len() + 1;
            let size = folder.int(context.model.offset(), size as u128);
            folder.emit(Kind::Copy { to, from, size, may_overlap: false, access }, Type::VOID);
            to
        }
        (Routine::Length, &[pointer]) if ty.is_int() => {
            let length = text(pointer)?.len();
            folder.int(ty, length as u128)
        }
        (Routine::CompareStrings, &[left, right]) if ty.is_int() => {
            let order = text(left)?.cmp(text(right)?);
            folder.int(ty, order as i128 as u128)
        }
        (Routine::CompareBytes, &[left, right, size]) if ty.is_int() => {
            let size = folder.constant(size)? as usize;
            let order = if size == 0 { 0 } else { text(left)?.get(..size)?.cmp(text(right)?.get(..size)?) as i128 };
            folder.int(ty, order as u128)
        }
        (Routine::IsConstant, &[value]) => folder.constant(value).map(|_| folder.int(ty, 1))?,
        (Routine::Absolute, &[number]) if ty.is_int() && are(&[ty]) => {
            let (is_negative, negated) = (folder.immediate(Op::SLt, number, 0), folder.unary(Op::Neg, number));
            folder.select(is_negative, negated, number)
        }
        (Routine::Float(op), arguments) if ty.is_float() && are(&[ty, ty][..op.arity()]) => {
            folder.operation(op, ty, arguments)
        }
        _ => return None,
    })
}

/// Emits a copy or a fill as at most one load and one store, if it is small enough.
fn shrink_transfer(folder: &mut Folder, transfer: Value) -> bool {
    let (Kind::Copy { size, access, .. } | Kind::Fill { size, access, .. }) = *folder.function.kind(transfer) else {
        return false;
    };
    let Some(size) = folder.constant(size).filter(|_| !access.volatile) else { return false };
    let size = size as u32;
    let fits = size.is_power_of_two() && size <= access.align.into() && size * 8 <= folder.context.model.word_bits;
    size == 0 || (fits && crate::memory::slots::expand_whole(folder, transfer, size))
}
