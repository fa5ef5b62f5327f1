//! `zsim ranlib`: gives archives an index of their symbols.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use zsim_asm::{read_archive, write_archive};
use zsim_files::Output;

/// Index the symbols of archives, as 'zsim ar' does whenever it writes one
#[derive(clap::Args)]
#[command(version, after_help = "Examples:\n  zsim ar rc libdsp.a fir.o\n  zsim ranlib libdsp.a")]
pub struct Args {
    /// Leave out dates and owners, as is always done
    #[arg(short = 'D')]
    _deterministic: bool,
    #[arg(required = true, value_name = "ARCHIVE", value_hint = clap::ValueHint::FilePath)]
    archives: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    for path in &args.archives {
        let bytes = zsim_files::read(path)?;
        let members = read_archive(&bytes).with_context(|| format!("cannot read '{}'", path.display()))?;
        let members: Vec<_> = members.into_iter().map(|(name, bytes)| (name, bytes.to_vec())).collect();
        Output::updating(path)?.save(&write_archive(&members))?;
    }
    Ok(ExitCode::SUCCESS)
}
