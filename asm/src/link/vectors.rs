//! The table of interrupt vectors, which the code of a machine with interrupts starts with.

use zsim_diag::Report;
use zsim_isa::{line_of_vector_symbol, vector_symbol};

use super::resolve::Program;
use super::{Input, LinkOptions};
use crate::object::{ObjectSymbol, Patch, Relocation, RelocationTarget, Section, SymbolPlace};
use crate::{Binding, Object, SectionKind};

pub(crate) const VECTOR_SECTION: &str = ".vectors";
const VECTOR_BYTES: u8 = 4;

/// Adds the table as an object, which must come before all other code. Its references are weak, so the vector of a line
/// without a handler is 0.
pub(super) fn add_table(program: &mut Program, options: &LinkOptions) -> Result<(), Report> {
    let Some(interrupts) = program.machine.interrupts else { return Ok(()) };
    let names = std::iter::once(options.entry().to_owned()).chain((0..interrupts.lines).map(vector_symbol));

    let mut section = Section { retained: true, ..Section::new(VECTOR_SECTION, SectionKind::Code) };
    let mut symbols = Vec::new();
    for (number, name) in (0..).zip(names) {
        program.seek(&name);
        let undefined = ObjectSymbol::absolute(&name, 0);
        symbols.push(ObjectSymbol { binding: Binding::Weak, place: SymbolPlace::Undefined, ..undefined });
        let (patch, target) = (Patch::Data(VECTOR_BYTES), RelocationTarget::Symbol(number));
        section.relocations.push(Relocation { offset: section.size, patch, target, addend: 0 });
        section.size += u32::from(VECTOR_BYTES);
    }
    section.bytes = vec![0; section.size as usize];
    let object = Object { sections: vec![section], symbols, ..Object::default() };
    program.add_input(Input::Object("the linker's vector table".to_owned(), object), false)
}

/// The compiler refuses these mistakes in C, but assembly can make them.
pub(super) fn check_handlers(program: &Program) -> Result<(), Report> {
    let Some(interrupts) = program.machine.interrupts else { return Ok(()) };
    for global in &program.globals {
        let (Some(line), Some(definition)) = (line_of_vector_symbol(&global.name), global.definition) else { continue };
        let (unit, machine) = (&program.units[definition.0], &program.machine.name);
        if line >= interrupts.lines {
            let (name, last) = (&unit.name, interrupts.lines - 1);
            let message =
                format!("{name} has a handler for interrupt line {line}, and {machine} has lines 0 to {last}");
            return Err(Report::error(message));
        }
        if let SymbolPlace::In { section, .. } = program.symbol(definition).place
            && unit.object.sections[section as usize].kind != SectionKind::Code
        {
            return Err(Report::error(format!("the handler '{}' in {} is not code", global.name, unit.name)));
        }
    }
    Ok(())
}
