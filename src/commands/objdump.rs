//! `zsim objdump`: what is in objects, archives and executables.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use zsim_asm::{Dump, Listed, Location, SymbolKind, is_archive, read_archive};
use zsim_isa::StraightLine;
use zsim_report::source::{self, Source, SourceFinder};

use crate::outputs::print_warning;

/// Disassemble and describe objects, archives and executables
#[derive(clap::Args)]
#[command(
    version,
    disable_help_flag = true,
    after_help = "Examples:
  zsim objdump -d -S a.elf                  instructions with their cycles, under their source lines
  zsim objdump --disassemble=main a.elf     one function
  zsim objdump -h -t -r filter.o            sections, symbols and relocations"
)]
pub struct Args {
    /// Disassemble the code, with each instruction's cycles and stalls. This is the default
    #[arg(short = 'd', long, num_args = 0..=1, require_equals = true, value_name = "SYMBOL")]
    disassemble: Option<Option<String>>,
    /// Disassemble, and show the source lines
    #[arg(short = 'S', long)]
    source: bool,
    /// Disassemble, and show files and line numbers
    #[arg(short = 'l', long)]
    line_numbers: bool,
    /// List the sections
    #[arg(short = 'h', long)]
    section_headers: bool,
    /// List the symbols
    #[arg(short = 't', long)]
    syms: bool,
    /// List the relocations
    #[arg(short = 'r', long)]
    reloc: bool,
    /// Show the sections' bytes
    #[arg(short = 's', long)]
    full_contents: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

/// Prints one executable, object or member of an archive.
struct Printer<'a> {
    args: &'a Args,
    out: String,
    finder: SourceFinder,
    sources: HashMap<String, Source>,
    found_symbol: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut found_symbol = false;
    for path in &args.files {
        let cannot_read = |name: &dyn fmt::Display| format!("cannot read '{name}'");
        let bytes = zsim_files::read(path)?;
        let mut files = vec![(path.display().to_string(), &bytes[..])];
        if is_archive(&bytes) {
            let members = read_archive(&bytes).with_context(|| cannot_read(&path.display()))?;
            files = members.into_iter().map(|(name, bytes)| (format!("{}({name})", path.display()), bytes)).collect();
        }
        for (name, bytes) in files {
            let dump = Dump::read(bytes).with_context(|| cannot_read(&name))?;
            let finder = SourceFinder::new(dump.section(SourceFinder::SECTION), Some(path));
            let mut printer =
                Printer { args: &args, out: String::new(), finder, sources: HashMap::new(), found_symbol };
            printer.file(&name, &dump)?;
            crate::outputs::print(printer.out)?;
            found_symbol = printer.found_symbol;
        }
    }
    if let Some(Some(symbol)) = &args.disassemble {
        ensure!(found_symbol, "no code has the symbol '{symbol}'; it may have been inlined or left out");
    }
    Ok(ExitCode::SUCCESS)
}

impl Printer<'_> {
    fn file(&mut self, name: &str, dump: &Dump) -> fmt::Result {
        let args = self.args;
        writeln!(self.out, "{name}: for {}", dump.machine.name)?;
        let tables = [
            (args.section_headers, Dump::write_sections as fn(&Dump, &mut String) -> fmt::Result),
            (args.syms, Dump::write_symbols),
            (args.reloc, Dump::write_relocations),
            (args.full_contents, Dump::write_contents),
        ];
        for (_, write) in tables.iter().filter(|(wanted, _)| *wanted) {
            writeln!(self.out)?;
            write(dump, &mut self.out)?;
        }
        if args.disassemble.is_some() || args.source || args.line_numbers || tables.iter().all(|(wanted, _)| !wanted) {
            dump.disassemble().try_for_each(|listing| self.listing(dump, listing))?;
        }
        Ok(())
    }

    fn listing<'d>(&mut self, dump: &Dump, listing: impl Iterator<Item = Listed<'d>>) -> fmt::Result {
        let only = self.args.disassemble.as_ref().and_then(Option::as_deref);
        let (mut costs, mut shown, mut last_place) = (StraightLine::new(&dump.machine), only.is_none(), None);
        for listed in listing {
            if listed.labels.iter().any(|&(_, kind)| kind == SymbolKind::Function) {
                (costs, shown, last_place) = (StraightLine::new(&dump.machine), only.is_none(), None);
            }
            if listed.labels.iter().any(|(name, _)| zsim_isa::line_of_vector_symbol(name).is_some()) {
                costs = costs.in_bank(dump.machine.handlers_bank().unwrap_or(0));
            }
            shown |= listed.labels.iter().any(|&(name, _)| Some(name) == only);
            let cost = listed.bundle.as_ref().map(|bundle| costs.cost(bundle));
            if !shown {
                continue;
            }
            self.found_symbol = true;
            self.out.extend((!listed.labels.is_empty()).then_some('\n'));
            listed.labels.iter().try_for_each(|(name, _)| writeln!(self.out, "{name}:"))?;
            if let Some(place) =
                listed.location.filter(|it| last_place.replace((it.file, it.line)) != Some((it.file, it.line)))
            {
                self.place(dump, place)?;
            }
            let parcels: String = listed.parcels.iter().map(|parcel| format!("{parcel:04x} ")).collect();
            let (cycles, causes) = cost.map(|cost| (cost.to_string(), cost.causes())).unwrap_or_default();
            let row = format!("  {:08x}  {parcels:<20}{cycles:>5}  {:<40} {causes}", listed.address, listed.text);
            writeln!(self.out, "{}", row.trim_end())?;
        }
        Ok(())
    }

    fn place(&mut self, dump: &Dump, Location { file, line, .. }: Location) -> fmt::Result {
        if !self.args.source {
            return if self.args.line_numbers { writeln!(self.out, "; {file}:{line}") } else { Ok(()) };
        }
        let source = self.sources.entry(file.to_owned()).or_insert_with(|| {
            let source = match zsim_runtime::labelled(file) {
                Some(bytes) => Source::Unchanged(source::lines(bytes)),
                None => self.finder.find(dump.lines.folder_of(file), file),
            };
            if let Some(warning) = source.warning(file) {
                print_warning(warning);
            }
            source
        });
        match source.lines().get(line as usize - 1) {
            Some(text) => writeln!(self.out, "; {file}:{line}: {}", text.trim()),
            None => writeln!(self.out, "; {file}:{line}"),
        }
    }
}
