//! `zsim strip`: takes debugging information and symbols out of files.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ValueHint;
use zsim_asm::{Stripping, is_archive, read_archive, strip, write_archive};
use zsim_files::Output;

use crate::outputs::claim;

/// Take debugging information and symbols out of executables, objects and archives
#[derive(clap::Args)]
#[command(
    // libtool strips the archives that it installs only if this names GNU strip.
    version = concat!(env!("CARGO_PKG_VERSION"), ", in place of GNU strip"),
    args_override_self = true,
    after_help = "\
A stripped executable runs in the same cycles, and a stripped object still links.

Examples:
  zsim strip a.elf -o small.elf
  zsim strip -g filter.o"
)]
pub struct Args {
    /// Take out debugging information, and every symbol that is not needed. This is the default
    #[arg(short = 's', long, visible_alias = "strip-unneeded")]
    strip_all: bool,
    /// Take out debugging information alone
    #[arg(short = 'g', short_aliases = ['S', 'd'], long, overrides_with = "strip_all")]
    strip_debug: bool,
    /// Write the result here, and leave the file as it is
    #[arg(short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(args.output.is_none() || args.files.len() == 1, "-o cannot name the outputs of several files");
    let stripping = if args.strip_debug { Stripping::Debugging } else { Stripping::Symbols };
    for path in &args.files {
        let stripped = stripped(&zsim_files::read(path)?, stripping);
        let stripped = stripped.with_context(|| format!("cannot strip '{}'", path.display()))?;
        let output = match &args.output {
            Some(output) if is_executable(path) => claim(output)?.executable(),
            Some(output) => claim(output)?,
            None => Output::updating(Path::new(".").join(path))?,
        };
        output.save(&stripped)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn stripped(bytes: &[u8], stripping: Stripping) -> anyhow::Result<Vec<u8>> {
    if !is_archive(bytes) {
        return Ok(strip(bytes, stripping)?);
    }
    let mut members = Vec::new();
    for (name, bytes) in read_archive(bytes)? {
        let stripped = strip(bytes, stripping).with_context(|| format!("in its member '{name}'"))?;
        members.push((name, stripped));
    }
    Ok(write_archive(&members))
}

fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0)
}
