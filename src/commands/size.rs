//! `zsim size`: lists what files take in memory, in the forms that scripts expect of GNU size.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueHint;
use zsim_asm::{Executable, ListedSection, SectionKind, is_archive, list_sections, read_archive};
use zsim_report::{Align, Table, printable};

use crate::outputs::print;

/// List the sizes of code and data in executables, objects and archives
#[derive(clap::Args)]
#[command(
    version,
    args_override_self = true,
    after_help = "\
'text' is code and constants, 'data' has initial values, and 'bss' starts as zero. All are in bytes.

Examples:
  zsim size a.elf filter.o
  zsim size --regions a.elf      how full each memory is"
)]
pub struct Args {
    /// List each section, in System V's format
    #[arg(short = 'A', overrides_with_all = ["berkeley", "regions"])]
    sections: bool,
    /// Give a line for each file, in Berkeley's format. This is the default
    #[arg(short = 'B', overrides_with = "regions")]
    berkeley: bool,
    /// Show how full an executable leaves the code memory and each region
    #[arg(long)]
    regions: bool,
    /// End Berkeley's format with the sums of all files
    #[arg(short, long, conflicts_with_all = ["sections", "regions"])]
    totals: bool,
    #[arg(value_name = "FILE", default_value = "a.out", value_hint = ValueHint::FilePath)]
    files: Vec<OsString>,
}

/// The columns of Berkeley's format.
#[derive(Default)]
struct Sizes {
    text: u64,
    data: u64,
    bss: u64,
}

impl Sizes {
    fn add(&mut self, sections: &[ListedSection]) {
        for section in sections {
            let bytes = u64::from(section.bytes);
            match section.kind {
                SectionKind::Code | SectionKind::ReadOnly => self.text += bytes,
                SectionKind::Data => self.data += bytes,
                SectionKind::Zeroed => self.bss += bytes,
                SectionKind::Unloaded => {}
            }
        }
    }

    fn line(&self, name: &str) -> String {
        let Sizes { text, data, bss } = self;
        let sum = text + data + bss;
        format!("{text:7}\t{data:7}\t{bss:7}\t{sum:7}\t{sum:7x}\t{}\n", printable(name))
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let files = crate::response_files::expand(args.files.clone())?;
    if !args.sections && !args.regions {
        print("   text\t   data\t    bss\t    dec\t    hex\tfilename\n")?;
    }
    let (mut status, mut totals) = (ExitCode::SUCCESS, Sizes::default());
    for path in files.iter().map(Path::new) {
        let text = zsim_files::read(path).map_err(anyhow::Error::from).and_then(|bytes| {
            let name = path.display().to_string();
            args.describe_file(&name, bytes, &mut totals).with_context(|| format!("cannot read '{name}'"))
        });
        match text {
            Ok(text) => print(text)?,
            Err(error) => {
                crate::print_error(error);
                status = ExitCode::FAILURE;
            }
        }
    }
    if args.totals {
        print(totals.line("(TOTALS)"))?;
    }
    Ok(status)
}

impl Args {
    fn describe_file(&self, name: &str, bytes: Vec<u8>, totals: &mut Sizes) -> anyhow::Result<String> {
        if self.regions {
            let heading = if self.files.len() > 1 { format!("{}:\n", printable(name)) } else { String::new() };
            return Ok(heading + &Executable::load(bytes)?.memory_usage());
        }
        if !is_archive(&bytes) {
            return self.describe(name, &bytes, totals);
        }
        let mut text = String::new();
        for (member, bytes) in read_archive(&bytes)? {
            text += &self.describe(&format!("{member} (ex {name})"), bytes, totals)?;
        }
        Ok(text)
    }

    fn describe(&self, name: &str, elf: &[u8], totals: &mut Sizes) -> anyhow::Result<String> {
        let sections = list_sections(elf)?;
        if self.sections {
            return Ok(each_section(name, &sections));
        }
        let mut sizes = Sizes::default();
        sizes.add(&sections);
        totals.add(&sections);
        Ok(sizes.line(name))
    }
}

fn each_section(name: &str, sections: &[ListedSection]) -> String {
    let mut table = Table::new([("section", Align::Left), ("size", Align::Right), ("addr", Align::Right)]);
    for section in sections {
        table.row([section.name.clone(), section.bytes.to_string(), section.address.to_string()]);
    }
    let total: u64 = sections.iter().map(|section| u64::from(section.bytes)).sum();
    table.row(["Total".to_owned(), total.to_string()]);
    format!("{}  :\n{table}\n\n", printable(name))
}
