//! `zsim image`: writes what one memory must hold at reset.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::{ValueEnum, ValueHint};
use zsim_asm::{Executable, Image, Memory};

use crate::outputs::claim;

/// Write the contents of a program's code memory or of a region, for a programmer or a Verilog bench
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "\
Code and data are in different spaces, so each memory has an image of its own.

Examples:
  zsim image a.elf --region code --format ihex -o code.hex
  zsim image a.elf --region data --format readmemh --width 32 -o data.mem"
)]
pub struct Args {
    #[arg(value_name = "EXECUTABLE", value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[arg(long, value_enum)]
    format: Format,
    /// A region's name, or 'code'. It may be left out if only one memory has contents
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// The bits in a word, for verilog and readmemh. The default is 8 for verilog, and the memory's own for readmemh
    #[arg(long, value_name = "BITS", value_parser = parse_width)]
    width: Option<usize>,
    #[arg(short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Intel HEX
    Ihex,
    /// Raw bytes, from the memory's origin
    Bin,
    /// Hexadecimal with @address lines, as 'objcopy -O verilog' writes
    Verilog,
    /// One hexadecimal word a line, from the memory's origin
    Readmemh,
}

/// Gives the width in bytes.
fn parse_width(text: &str) -> Result<usize, String> {
    match text.parse::<usize>() {
        Ok(bits @ 8..=1024) if bits.is_multiple_of(8) => Ok(bits / 8),
        _ => Err("a width is a multiple of 8, from 8 to 1024".to_owned()),
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let has_words = matches!(args.format, Format::Verilog | Format::Readmemh);
    ensure!(has_words || args.width.is_none(), "--width is for the formats verilog and readmemh");
    let elf = zsim_files::read(&args.file)?;
    let output = claim(&args.output)?;
    let executable = Executable::load(elf).with_context(|| format!("cannot read '{}'", args.file.display()))?;

    let image = Image::new(&executable, choose_memory(&executable, args.region.as_deref())?);
    output.save(&match args.format {
        Format::Ihex => image.to_intel_hex().into_bytes(),
        Format::Bin => image.to_binary(),
        Format::Verilog => image.to_verilog(args.width.unwrap_or(1)).into_bytes(),
        Format::Readmemh => image.to_words(args.width).into_bytes(),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn choose_memory(executable: &Executable, name: Option<&str>) -> anyhow::Result<Memory> {
    let machine = &executable.machine;
    let filled: Vec<Memory> = Memory::all(machine).filter(|&it| !Image::new(executable, it).is_empty()).collect();
    let choices = filled.iter().map(|memory| format!("'{}'", memory.name(machine))).collect::<Vec<_>>().join(", ");
    let Some(name) = name else {
        let [only] = filled[..] else { bail!("choose a memory with --region: the program has contents for {choices}") };
        return Ok(only);
    };
    match Memory::all(machine).find(|memory| memory.name(machine) == name) {
        Some(memory) if filled.contains(&memory) => Ok(memory),
        Some(_) => bail!("the program stores nothing in '{name}': it has contents for {choices}"),
        None => bail!("{} has no region '{name}': the program has contents for {choices}", machine.name),
    }
}
