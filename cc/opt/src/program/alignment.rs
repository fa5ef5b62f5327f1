//! Aligns arrays and structures to a word, so that they can be copied, filled and scanned a word at a time.

use zsim_ir::Module;

pub fn align_arrays(module: &mut Module) {
    let word = module.model.word_bytes();
    let raise = |size: u32, align: &mut u32| *align = (*align).max(if size >= 2 * word { word } else { 1 });
    for (symbol, data) in module.data.iter_mut() {
        // What shares a named section may be meant to lie end to end.
        if let Some(data) = data.as_mut().filter(|_| module.symbols[symbol].section.is_none()) {
            raise(data.size, &mut data.align);
        }
    }
    let slots = module.functions.values_mut().flatten().flat_map(|function| function.slots.values_mut());
    for slot in slots {
        raise(slot.size, &mut slot.align);
    }
}
