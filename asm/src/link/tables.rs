//! What `--print-memory-usage`, `--print-gc-sections` and `--cref` print, in GNU ld's formats, which scripts read.

use zsim_isa::Machine;

use super::layout::{Layout, code_capacity};
use super::resolve::Program;

/// `used` has the bytes that are taken in each region.
pub(crate) fn memory_usage(machine: &Machine, code_bytes: u32, used: &[u64]) -> String {
    let code = ("code", u64::from(code_bytes), u64::from(code_capacity(machine)));
    let regions = machine.regions.iter().zip(used).map(|(region, &used)| (&*region.name, used, region.bytes.into()));

    let mut text = String::from("Memory region         Used Size  Region Size  %age Used\n");
    for (name, used, bytes) in std::iter::once(code).chain(regions) {
        let percent = 100.0 * used as f64 / bytes as f64;
        text += &format!("{name:>16}: {:>13}{:>13}    {percent:6.2}%\n", in_whole_units(used), in_whole_units(bytes));
    }
    text
}

/// A size in the largest unit that divides it.
fn in_whole_units(bytes: u64) -> String {
    for (unit, name) in [(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")] {
        if bytes.is_multiple_of(unit) {
            return format!("{} {name}", bytes / unit);
        }
    }
    format!("{bytes} B")
}

pub(super) fn removed_sections(program: &Program, layout: &Layout) -> String {
    let mut text = String::new();
    for (unit, section) in layout.removed(program) {
        if section.size > 0 {
            text += &format!("removing unused section '{}' in file '{}'\n", section.name, unit.name);
        }
    }
    text
}

/// Each global symbol, with the file that defines it and then the others that mention it.
pub(super) fn cross_references(program: &Program) -> String {
    let mut files: Vec<Vec<&str>> = vec![Vec::new(); program.globals.len()];
    for (index, unit) in program.units.iter().enumerate() {
        for &global in unit.globals.iter().flatten() {
            let is_definer = program.globals[global].definition.is_some_and(|(definer, _)| definer == index);
            let position = if is_definer { 0 } else { files[global].len() };
            files[global].insert(position, &unit.name);
        }
    }
    let mut rows: Vec<_> = program.globals.iter().map(|global| &*global.name).zip(files).collect();
    rows.sort();

    let mut text = format!("\nCross Reference Table\n\n{:<49} File\n", "Symbol");
    for (name, files) in rows {
        for (position, file) in files.into_iter().enumerate() {
            text += &format!("{:<49} {file}\n", if position == 0 { name } else { "" });
        }
    }
    text
}
