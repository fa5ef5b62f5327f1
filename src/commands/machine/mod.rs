//! `zsim machine`: lists the presets, and describes or checks a machine.

mod check;

use std::process::ExitCode;

use clap::ValueHint;
use zsim_diag::Report;
use zsim_isa::{Machine, PRESETS};
use zsim_report::{Align, Table};
use zsim_select::Target;
use zsim_select::report;

use crate::options::MachineArgs;
use crate::outputs::print;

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
        Action::Check(subject) => check::check(&subject.resolved())?,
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
        let row = |entry: report::FormDescription| {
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

fn table(titles: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new(titles.iter().map(|title| (title, Align::Left)));
    rows.for_each(|row| table.row(row));
    table.to_string()
}
