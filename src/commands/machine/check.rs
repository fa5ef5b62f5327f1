//! `zsim machine check`: what is doubtful in a legal machine, as warnings at their places in its file.

use std::collections::HashMap;
use std::ops::Range;

use zsim_diag::{Diagnostic, Report, Severity, SourceMap, Span};
use zsim_isa::Machine;
use zsim_select::Target;
use zsim_select::report::{self, Cause, Unused};

use crate::options::MachineArgs;
use crate::outputs::print_report;

/// Gives the verdict.
pub fn check(args: &MachineArgs) -> Result<String, Report> {
    let machine = args.load()?;
    let target = Target::new(&machine);
    target.verify()?;
    report::operations(&target)?;
    let unused = report::unused(&target)?;
    let mut sources = SourceMap::default();
    let file = args.file().and_then(|path| Some((path.to_str()?, zsim_files::read(path).ok()?)));
    let text = file.as_ref().map_or(&[][..], |(_, bytes)| bytes);
    let file = file.as_ref().map(|(path, bytes)| sources.add(path, bytes.clone()));
    let warn_at = |offsets: Option<Range<usize>>, diagnostic: Diagnostic| {
        let span = file.zip(offsets).map_or(Span::NONE, |(file, offsets)| sources.span(file, offsets));
        print_report(&Report::new(&sources, Diagnostic { severity: Severity::Warning, span, ..diagnostic }));
    };
    for section in machine.regions.iter().flat_map(|region| &region.sections) {
        if let Some(problem) = places_nothing(section) {
            let quoted = format!("{section}\"");
            let start = text.windows(quoted.len()).position(|window| window == quoted.as_bytes());
            warn_at(start.map(|start| start..start + section.len()), Diagnostic::error(Span::NONE, problem));
        }
    }
    let headings = table_headings(text);
    for (table, problem) in idle_features(&machine) {
        warn_at(headings.get(table.as_bytes()).cloned(), Diagnostic::error(Span::NONE, problem));
    }
    for unused in &unused {
        let heading = headings.get(format!("instructions.{}", unused.family).as_bytes());
        warn_at(heading.cloned(), never_selected(unused));
    }
    let remark = match unused.len() {
        0 => "every instruction can be selected".to_owned(),
        1 => "1 instruction is never selected".to_owned(),
        count => format!("{count} instructions are never selected"),
    };
    Ok(format!("{} compiles all of C, and {remark}\n", machine.name))
}

/// The tables that can have no effect as they stand, each with the reason.
fn idle_features(machine: &Machine) -> Vec<(&'static str, &'static str)> {
    let mut idle = Vec::new();
    if machine.caches.data.is_some() && machine.regions.iter().all(|region| !region.cached) {
        idle.push(("cache.data", "the data cache serves no region; give one 'cached = true'"));
    }
    if machine.loop_depth > 0 && machine.forms.iter().all(|form| form.effects.loop_count.is_none()) {
        idle.push(("loops", "no instruction can start a hardware loop; add one whose action is 'loop'"));
    }
    if machine.slots.len() == 1 {
        idle.push(("issue", "a bundle needs at least two slots"));
    }
    idle
}

/// Where each name in square brackets first stands in a machine file.
fn table_headings(text: &[u8]) -> HashMap<&[u8], Range<usize>> {
    let mut headings = HashMap::new();
    let mut start = 0;
    for (offset, &byte) in text.iter().enumerate() {
        if byte == b'[' {
            start = offset + 1;
        } else if byte == b']' {
            headings.entry(&text[start..offset]).or_insert(start..offset);
            start = offset;
        }
    }
    headings
}

/// Why an entry of a region's `sections` does not do what its writer probably wants.
fn places_nothing(section: &str) -> Option<String> {
    match section.trim_end_matches('*') {
        ".text" | "text" => Some(format!("'{section}' places no code, which has its own space and no wait states")),
        "rodata" | "data" | "bss" | "stack" | "heap" => {
            Some(format!("the compiler makes no section '{section}'; did you mean '.{section}'?"))
        }
        _ => None,
    }
}

fn never_selected(unused: &Unused) -> Diagnostic {
    let cause = match &unused.cause {
        Cause::ShadowedBy(others) => &format!("its meaning becomes `{others}`, which costs no more"),
        Cause::Carry => "the compiler uses the carry only to add and subtract long numbers",
        Cause::Registers => "its operands need more registers than the compiler can spare",
        Cause::ClosedFile(reason) => reason,
    };
    let help = match unused.cause {
        Cause::Carry => "C can still use it in an `asm` statement".to_owned(),
        Cause::ClosedFile(_) => "add moves to and from general registers, or a load and a store".to_owned(),
        _ => format!("C can still call it, as `__builtin_z_{}`", unused.mnemonic.replace('.', "_")),
    };
    Diagnostic::error(Span::NONE, format!("`{}` can never be selected: {cause}", unused.mnemonic)).help(help)
}
