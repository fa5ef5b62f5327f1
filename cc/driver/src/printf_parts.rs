//! Asks for the parts of `printf` that are linked only on request: floats, and the texts of errors for `%m`.
//!
//! A front end asks for floats where it passes one as a variable argument. Nothing says what assembly passes, and `%m`
//! takes no argument, so for those the formats in a unit's data are the evidence.

use zsim_asm::Object;
use zsim_ir::names::{ERROR_PRINTER, FLOAT_PRINTER};
use zsim_ir::{Callee, Kind, Module, SymbolKind};

/// The letter of each conversion in the bytes, as `printf` would read them.
fn conversions(bytes: &[u8]) -> impl Iterator<Item = u8> {
    let is_modifier = |byte: &u8| b"0123456789-+ #'.*$hlLqjzt".contains(byte);
    bytes.split(|&byte| byte == b'%').skip(1).filter_map(move |rest| rest.iter().copied().find(|it| !is_modifier(it)))
}

fn formats_a_float(bytes: &[u8]) -> bool {
    conversions(bytes).any(|letter| b"aAeEfFgG".contains(&letter))
}

fn formats_an_error(bytes: &[u8]) -> bool {
    // Beside a year, `%m` is the month of `strftime`.
    let is_date = |text: &[u8]| conversions(text).any(|letter| letter.eq_ignore_ascii_case(&b'y'));
    bytes.contains(&b'%')
        && bytes.split(|&byte| byte == 0).any(|text| conversions(text).any(|it| it == b'm') && !is_date(text))
}

pub(crate) fn request_for_module(module: &mut Module) {
    let data = || module.data.values().flatten().map(|data| &data.bytes[..]);
    let needs_errors = data().any(formats_an_error);
    let needs_floats = module.assembly.iter().any(|text| text.contains("printf"))
        || (module.find(FLOAT_PRINTER).is_none() && data().any(formats_a_float) && has_inline_assembly(module));
    for (name, is_needed) in [(ERROR_PRINTER, needs_errors), (FLOAT_PRINTER, needs_floats)] {
        if is_needed {
            let symbol = module.declare(name, SymbolKind::Function);
            module.symbols[symbol].used = true;
        }
    }
}

fn has_inline_assembly(module: &Module) -> bool {
    let is_assembly = |kind: &Kind| matches!(kind, Kind::Call(call) if matches!(call.callee, Callee::Assembly(_)));
    module.defined_functions().any(|(_, function)| function.values.values().any(|inst| is_assembly(&inst.kind)))
}

/// For an object that was assembled from text.
pub(crate) fn request_for_object(object: &mut Object) {
    if object.undefined().next().is_none() {
        return;
    }
    // If it has no format of its own, it prints with one from elsewhere, which may hold anything.
    let borrows_formats = object.undefined().any(|name| name.ends_with("printf"))
        && !object.loaded_bytes().any(|bytes| conversions(bytes).next().is_some());
    if borrows_formats || object.loaded_bytes().any(formats_a_float) {
        object.refer_to(FLOAT_PRINTER);
    }
    if object.loaded_bytes().any(formats_an_error) {
        object.refer_to(ERROR_PRINTER);
    }
}
