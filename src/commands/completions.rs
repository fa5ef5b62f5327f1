//! `zsim completions`

use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;

/// Print the script that completes zsim's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zsim completions bash > ~/.local/share/bash-completion/completions/zsim
  zsim completions zsh > ~/.zfunc/_zsim
  zsim completions fish > ~/.config/fish/completions/zsim.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "zsim", &mut script);
    zsim_driver::write_atomically(Path::new("-"), &script, false)?;
    Ok(ExitCode::SUCCESS)
}
