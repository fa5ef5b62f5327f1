//! Takes debugging information and symbols out of a file. What is left runs or links as it did.

use zsim_diag::Report;

use crate::elf::MACHINE_SECTION;
use crate::elf::read::read;
use crate::elf::write::write;
use crate::object::{ObjectSymbol, RelocationTarget, Section, SymbolPlace};
use crate::{Binding, Object, SectionKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stripping {
    /// The sections that are not loaded. The IR of `-flto` is one of them, and has debugging information of its own.
    Debugging,
    /// Also every symbol that neither the linker nor the simulator needs.
    Symbols,
}

/// Strips an object or an executable.
pub fn strip(elf: &[u8], stripping: Stripping) -> Result<Vec<u8>, Report> {
    let (mut object, mut placement) = read(elf)?;

    let section_numbers = renumber(&mut object.sections, |_, section| section.kind != SectionKind::Unloaded);
    if let Some(placement) = &mut placement {
        renumber(&mut placement.addresses, |index, _| section_numbers[index].is_some());
    }

    let is_relocation_target = relocation_targets(&object);
    let is_needed = |index: usize, symbol: &ObjectSymbol| match placement {
        Some(_) => symbol.is_read_by_simulator(),
        None => symbol.binding != Binding::Local || is_relocation_target[index],
    };
    let symbol_numbers = renumber(&mut object.symbols, |index, symbol| match symbol.place {
        SymbolPlace::In { section, .. } if section_numbers[section as usize].is_none() => false,
        _ => stripping == Stripping::Debugging || is_needed(index, symbol),
    });

    let new_number = |numbers: &[Option<u32>], old: u32| {
        numbers[old as usize].ok_or_else(|| Report::error("its code or data refers to a section that is not loaded"))
    };
    for symbol in &mut object.symbols {
        if let SymbolPlace::In { section, .. } = &mut symbol.place {
            *section = new_number(&section_numbers, *section)?;
        }
    }
    for relocation in object.sections.iter_mut().flat_map(|section| &mut section.relocations) {
        match &mut relocation.target {
            RelocationTarget::Zero => {}
            RelocationTarget::Section(section) => *section = new_number(&section_numbers, *section)?,
            RelocationTarget::Symbol(symbol) => *symbol = new_number(&symbol_numbers, *symbol)?,
        }
    }

    let machine = object.machine.take().map(|bytes| Section::unloaded(MACHINE_SECTION, bytes));
    Ok(write(&object, machine.as_ref(), placement.as_ref()))
}

/// Keeps some of the items, and gives the new number of each that there was.
fn renumber<T>(items: &mut Vec<T>, is_kept: impl Fn(usize, &T) -> bool) -> Vec<Option<u32>> {
    let mut numbers = Vec::new();
    for (index, item) in std::mem::take(items).into_iter().enumerate() {
        if is_kept(index, &item) {
            numbers.push(Some(items.len() as u32));
            items.push(item);
        } else {
            numbers.push(None);
        }
    }
    numbers
}

/// For each symbol, whether a relocation names it.
fn relocation_targets(object: &Object) -> Vec<bool> {
    let mut is_target = vec![false; object.symbols.len()];
    for relocation in object.sections.iter().flat_map(|section| &section.relocations) {
        if let RelocationTarget::Symbol(symbol) = relocation.target {
            is_target[symbol as usize] = true;
        }
    }
    is_target
}
