//! One module for each subcommand, with its `Args` and its `run`.

use std::process::ExitCode;

macro_rules! commands {
    ($($variant:ident $module:ident,)*) => {
        $(pub mod $module;)*

        #[derive(clap::Subcommand)]
        pub enum Command { $($variant(Box<$module::Args>),)* }

        impl Command {
            pub fn run(self) -> anyhow::Result<ExitCode> {
                match self { $(Command::$variant(args) => $module::run(*args),)* }
            }
        }
    };
}

commands! {
    Cc cc,
    Run run,
    Debug debug,
    Profile profile,
    Stack stack,
    Interp interp,
    Diff diff,
    Fuzz fuzz,
    Explore explore,
    Objdump objdump,
    Nm nm,
    Size size,
    Strip strip,
    Image image,
    Ar ar,
    Ranlib ranlib,
    Ld ld,
    Machine machine,
    Completions completions,
}
