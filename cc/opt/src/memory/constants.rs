//! Reads the variables that never change.

use zsim_ir::{Address, Data, Function, Leaf, Type, Value};

use crate::context::Context;
use crate::fold::Folder;

/// The constant variable that an address points into, and the offset in it.
fn locate<'a>(function: &Function, context: &'a Context, address: Value) -> Option<(&'a Data, u32)> {
    let Leaf::Symbol(symbol, offset) = function.as_leaf(address)? else { return None };
    Some((context.constant_data(symbol)?, offset.try_into().ok()?))
}

/// What a load surely gives.
pub fn load(folder: &mut Folder, address: Value, ty: Type) -> Option<Value> {
    let (data, start) = locate(folder.function, folder.context, address)?;
    let end = start.checked_add(folder.context.model.size(ty)).filter(|&end| end <= data.size && ty.lanes == 1)?;
    let next = data.relocations.partition_point(|relocation| relocation.offset + u32::from(relocation.bytes) <= start);
    match data.relocations.get(next).filter(|relocation| relocation.offset < end) {
        None => {
            let byte = |offset: u32| data.bytes.get(offset as usize).copied().unwrap_or(0);
            let bits = (start..end).rev().fold(0, |bits, offset| bits << 8 | u128::from(byte(offset)));
            Some(folder.int(ty, bits))
        }
        Some(relocation) => {
            let Address::Symbol(target) = relocation.target else { return None };
            let is_whole = relocation.offset == start && u32::from(relocation.bytes) == end - start;
            let has_type = folder.context.module.symbols[target].address_type() == ty;
            let leaf = Leaf::Symbol(target, relocation.addend);
            (is_whole && has_type && relocation.base.is_none()).then(|| folder.function.leaf(leaf, ty))
        }
    }
}

/// The characters of a constant string, without its terminator.
pub fn string<'a>(function: &Function, context: &'a Context, address: Value) -> Option<&'a [u8]> {
    let (data, start) = locate(function, context, address).filter(|(data, _)| data.relocations.is_empty())?;
    let bytes = data.bytes.get(start as usize..).unwrap_or_default();
    let length = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    (start as usize + length < data.size as usize).then(|| &bytes[..length])
}
