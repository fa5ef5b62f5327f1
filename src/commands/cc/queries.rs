//! The flags that ask about the compiler, as build systems do.

use anyhow::{Result, bail};
use clap::CommandFactory;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The release of gcc whose language and flags we follow.
const GCC_VERSION: &str = "12.2.0";

pub fn version() -> String {
    format!("zsim cc {VERSION}, with the language and flags of gcc {GCC_VERSION}")
}

pub fn answer(query: &str) -> Result<()> {
    let text = match query.split_once('=').unwrap_or((query, "")) {
        ("--help", _) => {
            crate::Cli::command().find_subcommand_mut("cc").map(|cc| cc.render_help().to_string()).unwrap_or_default()
        }
        ("--version", _) => version(),
        ("--linker-version", _) => format!("zsim ld {VERSION}, with the flags of GNU ld 2.40"),
        ("-dumpversion" | "-dumpfullversion", _) => GCC_VERSION.to_owned(),
        ("-dumpmachine", _) => "z-unknown-elf".to_owned(),
        ("--list-passes", _) => zsim_driver::pass_names().join("\n"),
        ("-print-file-name", "include") => zsim_driver::header_folder()?.display().to_string(),
        ("-print-file-name", "zsim.cmake") => toolchain_file()?,
        // As gcc answers when it has no such file.
        ("-print-file-name" | "-print-prog-name", name) => name.to_owned(),
        ("-print-sysroot" | "-print-multiarch", _) => String::new(),
        _ => bail!("unrecognized command-line option '{query}'"),
    };
    Ok(crate::outputs::print(text + "\n")?)
}

/// An installed zsim is one binary, so it carries the toolchain file and writes it out when asked.
fn toolchain_file() -> Result<String> {
    let folder = zsim_driver::export("cmake", &[("zsim.cmake", include_bytes!("zsim.cmake"))])?;
    Ok(folder.join("zsim.cmake").display().to_string())
}
