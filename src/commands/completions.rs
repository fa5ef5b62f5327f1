//! `zsim completions`

use std::process::ExitCode;

use clap::CommandFactory;

use crate::build_args::BuildArgs;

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
    // `zsim cc` reads its own arguments, so clap knows nothing of those that it shares with the other commands.
    let mut command = crate::Cli::command().mut_subcommand("cc", <BuildArgs as clap::Args>::augment_args);
    clap_complete::generate(args.shell, &mut command, "zsim", &mut script);
    crate::outputs::print(script)?;
    Ok(ExitCode::SUCCESS)
}
