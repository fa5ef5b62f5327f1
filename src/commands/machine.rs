//! `zsim machine`: lists the presets, and describes or checks a machine.

use std::process::ExitCode;

use clap::ValueHint;
use zsim_diag::{Diagnostic, Report, Severity, SourceMap, Span};
use zsim_isa::{Machine, PRESETS};
use zsim_report::{Align, Table};
use zsim_select::Target;
use zsim_select::report::{self, Cause, Unused};

use crate::options::MachineArgs;
use crate::outputs::{print, print_report};

/// List, describe and check machines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zsim machine list
  zsim machine show z24                       keys, instructions, and what each operation becomes
  zsim machine show core.toml --only operations
  zsim machine check core.toml --set banks.count=2")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the presets
    List,
    /// Print a resolved machine, its instruction reference, and what each operation becomes
    Show {
        #[command(flatten)]
        subject: Subject,
        /// Print one part alone
        #[arg(long, value_name = "PART")]
        only: Option<Part>,
    },
    /// Find mistakes, operations that cannot be compiled, and instructions that are never selected
    Check(Subject),
}

#[derive(clap::Args)]
struct Subject {
    /// The same as --machine
    #[arg(value_name = "PRESET|FILE", value_hint = ValueHint::FilePath, conflicts_with = "machine")]
    name: Option<String>,
    #[command(flatten)]
    machine: MachineArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Keys,
    Instructions,
    Operations,
}

impl Subject {
    fn resolved(self) -> MachineArgs {
        MachineArgs { machine: self.name.or(self.machine.machine), set: self.machine.set }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = match args.action {
        Action::List => list(),
        Action::Show { subject, only } => show(&subject.resolved().load()?, only)?,
        Action::Check(subject) => check(&subject.resolved())?,
    };
    print(text)?;
    Ok(ExitCode::SUCCESS)
}

fn list() -> String {
    let row = |machine: Machine| {
        let about = Machine::preset_text(&machine.name).and_then(|text| text.strip_prefix("# ")?.split('.').next());
        vec![
            machine.name.clone(),
            machine.model.word_bits.to_string(),
            machine.model.pointer_bits.to_string(),
            format!("{} x {}", machine.banks.count, machine.banks.registers),
            machine.registers.vector.to_string(),
            (if machine.predication { "all" } else { "jumps" }).to_owned(),
            about.unwrap_or_default().to_owned(),
        ]
    };
    let rows = PRESETS.into_iter().filter_map(Machine::preset).map(row);
    table(&["preset", "word", "pointer", "banks", "vectors", "guards", ""], rows)
}

fn show(machine: &Machine, only: Option<Part>) -> Result<String, Report> {
    let is_wanted = |part| only.is_none_or(|only| only == part);
    let mut parts = Vec::new();
    if is_wanted(Part::Keys) {
        let keys = machine.settings().into_iter().map(|(key, value)| format!("{key} = {value}\n"));
        parts.push(format!("# {}\n", machine.name) + &keys.collect::<String>());
    }
    if is_wanted(Part::Instructions) {
        let row = |entry: report::Entry| {
            vec![entry.syntax, entry.latency.to_string(), entry.occupancy.to_string(), entry.meaning]
        };
        parts.push(table(
            &["instruction", "latency", "occupancy", "meaning"],
            report::reference(machine).into_iter().map(row),
        ));
    }
    if is_wanted(Part::Operations) {
        let target = Target::new(machine);
        target.verify()?;
        let row = |it: report::Operation| vec![it.name.to_owned(), it.types, it.lowering.to_string(), it.instructions];
        parts.push(table(
            &["operation", "type", "is", "instructions"],
            report::operations(&target)?.into_iter().map(row),
        ));
    }
    Ok(parts.join("\n"))
}

fn check(args: &MachineArgs) -> Result<String, Report> {
    let machine = args.load()?;
    let target = Target::new(&machine);
    target.verify()?;
    report::operations(&target)?;
    let unused = report::unused(&target)?;
    let mut sources = SourceMap::default();
    let file = args.file().and_then(|path| Some((path.to_str()?, std::fs::read(path).ok()?)));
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

fn table(titles: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new(titles.iter().map(|title| (title, Align::Left)));
    rows.for_each(|row| table.row(row));
    table.to_string()
}
