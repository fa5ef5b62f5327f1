//! `zsim machine check`: what is doubtful in a legal machine, as warnings at their places in its file.

use zsim_diag::{Diagnostic, Report, Severity, SourceMap, Span};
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
    let file = file.map(|(path, bytes)| (sources.add(path, bytes.clone()), bytes));
    let warn_at = |text: String, diagnostic: Diagnostic| {
        let span = file.as_ref().and_then(|(id, bytes)| {
            let start = bytes.windows(text.len()).position(|window| window == text.as_bytes())?;
            Some(sources.span(*id, start..start + text.len() - 1))
        });
        let warning = Diagnostic { severity: Severity::Warning, span: span.unwrap_or(Span::NONE), ..diagnostic };
        print_report(&Report::new(&sources, warning));
    };
    for section in machine.regions.iter().flat_map(|region| &region.sections) {
        if let Some(problem) = places_nothing(section) {
            warn_at(format!("{section}\""), Diagnostic::error(Span::NONE, problem));
        }
    }
    for unused in &unused {
        warn_at(format!("instructions.{}]", unused.family), never_selected(unused));
    }
    let remark = match unused.len() {
        0 => "every instruction can be selected".to_owned(),
        1 => "1 instruction is never selected".to_owned(),
        count => format!("{count} instructions are never selected"),
    };
    Ok(format!("{} compiles all of C, and {remark}\n", machine.name))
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
    };
    let help = match unused.cause {
        Cause::Carry => "C can still use it in an `asm` statement".to_owned(),
        _ => format!("C can still call it, as `__builtin_z_{}`", unused.mnemonic.replace('.', "_")),
    };
    Diagnostic::error(Span::NONE, format!("`{}` can never be selected: {cause}", unused.mnemonic)).help(help)
}
