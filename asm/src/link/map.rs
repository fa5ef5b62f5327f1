//! The map file: how full each region is, where each section and symbol went, and what was left out.

use std::fmt::{self, Write};

use super::emit::symbols;
use super::layout::{Layout, code_capacity};
use super::resolve::Program;
use crate::object::SymbolPlace;
use crate::{CODE_BASE, SectionKind};

pub(super) fn describe(program: &Program, layout: &Layout) -> String {
    let mut text = String::new();
    let written = regions(&mut text, program, layout).and_then(|()| sections(&mut text, program, layout));
    written.expect("a string takes any text");
    text
}

fn regions(out: &mut String, program: &Program, layout: &Layout) -> fmt::Result {
    let machine = program.machine;
    writeln!(
        out,
        "Memory of {}\n\n{:<16} {:>5} {:>10} {:>10} {:>10}",
        machine.name, "region", "space", "origin", "bytes", "used"
    )?;
    let code = layout.code_bytes();
    let origin = CODE_BASE + machine.code.origin;
    writeln!(out, "{:<16} {:>5} {origin:#010x} {:>10} {code:>10}", "(code)", "", code_capacity(machine))?;
    for (region, used) in machine.regions.iter().zip(&layout.used) {
        writeln!(
            out,
            "{:<16} {:>5} {:#010x} {:>10} {used:>10}",
            region.name, region.space, region.origin, region.bytes
        )?;
    }
    writeln!(out, "\nSymbols from the linker\n")?;
    layout.provided.iter().try_for_each(|(name, value)| writeln!(out, "{value:#010x} {name}"))
}

fn sections(out: &mut String, program: &Program, layout: &Layout) -> fmt::Result {
    let symbols = symbols(program, layout);
    let placed = symbols.iter().filter_map(|symbol| match symbol.place {
        SymbolPlace::In { section, offset } => Some((section as usize, offset, &symbol.name)),
        _ => None,
    });
    let mut placed: Vec<_> = placed.collect();
    placed.sort();
    let mut placed = placed.into_iter().peekable();
    for (index, output) in layout.outputs.iter().enumerate().filter(|(_, it)| it.section.kind != SectionKind::Unloaded)
    {
        let region = output.region.map_or("code", |region| &program.machine.regions[region].name);
        let load = output.address.load.map_or(String::new(), |load| format!(", loaded from {load:#010x}"));
        writeln!(
            out,
            "\n{:#010x} {:>10} {} in {region}{load}",
            output.address.start, output.section.size, output.section.name
        )?;
        for &(unit, number) in &output.parts {
            let start = layout.placed[unit][number].map_or(0, |placed| placed.address);
            let (unit, section) = (&program.units[unit], &program.units[unit].object.sections[number]);
            writeln!(out, "{start:#010x} {:>10}     {} from {}", section.size, section.name, unit.name)?;
            let end = (index, start.saturating_add(section.size));
            while let Some((_, address, name)) = placed.next_if(|&(output, address, _)| (output, address) < end) {
                writeln!(out, "{address:#010x} {:>10}         {name}", "")?;
            }
        }
    }
    writeln!(out, "\nLeft out as unused\n")?;
    for (unit, section) in layout.removed(program) {
        writeln!(out, "{:>21}     {} from {}", section.size, section.name, unit.name)?;
    }
    Ok(())
}
