//! `zsim nm`: lists symbols, in the forms that scripts expect of GNU nm.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::{ArgAction, ValueHint};
use zsim_asm::{Binding, ListedSymbol, is_archive, list_symbols, read_archive};

use crate::outputs::{print, print_note};

/// List the symbols of objects, archives and executables
#[derive(clap::Args)]
#[command(
    version,
    args_override_self = true,
    after_help = "\
The letters are T code, R constant, D data, B zeroed, C common, A absolute and U undefined, in lower case
for a local symbol. W and V are a weak function and a weak variable, in lower case if undefined.

Examples:
  zsim nm a.elf
  zsim nm --size-sort -S a.elf      what takes the room
  zsim nm -u filter.o               what an object needs"
)]
pub struct Args {
    /// Leave out local symbols
    #[arg(short = 'g', long)]
    extern_only: bool,
    /// List only undefined symbols
    #[arg(short, long)]
    undefined_only: bool,
    /// Leave out undefined symbols
    #[arg(short = 'U', long)]
    defined_only: bool,
    /// Sort by address, and not by name
    #[arg(short = 'n', short_alias = 'v', long, overrides_with_all = ["size_sort", "no_sort"])]
    numeric_sort: bool,
    /// Sort by size, and leave out what has none
    #[arg(long, overrides_with = "no_sort")]
    size_sort: bool,
    /// Keep the file's order
    #[arg(short = 'p', long)]
    no_sort: bool,
    /// Reverse the sorted order
    #[arg(short, long)]
    reverse_sort: bool,
    /// Give each symbol's size after its address
    #[arg(short = 'S', long)]
    print_size: bool,
    /// Start each line with the file's name
    #[arg(short = 'A', short_alias = 'o', long)]
    print_file_name: bool,
    /// Use POSIX's format: name, letter, address and size
    #[arg(short = 'P', long)]
    portability: bool,
    /// Use BSD's format, which is the default
    #[arg(short = 'B', action = ArgAction::SetTrue, overrides_with = "portability")]
    _bsd: bool,
    #[arg(value_name = "FILE", default_value = "a.out", value_hint = ValueHint::FilePath)]
    files: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let files = crate::response_files::expand(args.files.clone())?;
    let mut status = ExitCode::SUCCESS;
    for file in &files {
        if let Err(error) = args.list_file(Path::new(file), files.len() > 1) {
            crate::print_error(error);
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

impl Args {
    fn list_file(&self, path: &Path, is_one_of_several: bool) -> anyhow::Result<()> {
        let (bytes, name) = (zsim_files::read(path)?, path.display().to_string());
        if is_one_of_several && !self.print_file_name {
            print(format!("\n{name}:\n"))?;
        }
        if !is_archive(&bytes) {
            return self.list(&name, &bytes);
        }
        for (member, bytes) in read_archive(&bytes).with_context(|| format!("cannot read '{name}'"))? {
            let full_name = if self.portability { format!("{name}[{member}]") } else { format!("{name}:{member}") };
            if !self.print_file_name {
                print(if self.portability { format!("{full_name}:\n") } else { format!("\n{member}:\n") })?;
            }
            self.list(&full_name, bytes)?;
        }
        Ok(())
    }

    fn list(&self, file: &str, elf: &[u8]) -> anyhow::Result<()> {
        let mut symbols = list_symbols(elf).with_context(|| format!("cannot read '{file}'"))?;
        if symbols.is_empty() {
            print_note(&format!("{file}: no symbols"));
        }
        symbols.retain(|symbol| self.is_wanted(symbol));
        self.sort(&mut symbols);
        let prefix = match (self.print_file_name, self.portability) {
            (false, _) => String::new(),
            (true, false) => format!("{file}:"),
            (true, true) => format!("{file}: "),
        };
        Ok(print(symbols.iter().map(|symbol| format!("{prefix}{}\n", self.line(symbol))).collect::<String>())?)
    }

    fn is_wanted(&self, symbol: &ListedSymbol) -> bool {
        let is_defined = symbol.value.is_some();
        let is_left_out = (self.extern_only && symbol.binding == Binding::Local)
            || (self.undefined_only && is_defined)
            || (self.defined_only && !is_defined)
            || (self.size_sort && symbol.bytes == 0);
        !is_left_out
    }

    fn sort(&self, symbols: &mut [ListedSymbol]) {
        if self.no_sort {
            return;
        }
        symbols.sort_by(|a, b| a.name.cmp(&b.name));
        if self.numeric_sort {
            symbols.sort_by_key(|symbol| symbol.value);
        } else if self.size_sort {
            symbols.sort_by_key(|symbol| symbol.bytes);
        }
        if self.reverse_sort {
            symbols.reverse();
        }
    }

    fn line(&self, symbol: &ListedSymbol) -> String {
        let ListedSymbol { letter, bytes, .. } = *symbol;
        let name = zsim_report::printable(&symbol.name);
        match symbol.value {
            None if self.portability => format!("{name} {letter}"),
            Some(value) if self.portability => format!("{name} {letter} {value:x} {bytes:x}"),
            None => format!("{:8} {letter} {name}", ""),
            Some(value) if self.print_size && bytes > 0 => format!("{value:08x} {bytes:08x} {letter} {name}"),
            Some(_) if self.size_sort => format!("{bytes:08x} {letter} {name}"),
            Some(value) => format!("{value:08x} {letter} {name}"),
        }
    }
}
