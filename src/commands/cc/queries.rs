//! The flags that ask about the compiler, as build systems do.

use anyhow::{Result, bail};
use clap::CommandFactory;
use zsim_driver::{Folder, Options};

use super::build_systems;
use crate::options::MachineArgs;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The release of gcc whose language and flags we follow.
const GCC_VERSION: &str = "12.2.0";

/// Meson tells which flags a compiler takes from the name of gcc's maker in this line.
pub fn version() -> String {
    format!("zsim cc {VERSION}, with the language and flags of the Free Software Foundation's gcc {GCC_VERSION}")
}

pub fn answer(query: &str, machine: &MachineArgs) -> Result<()> {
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
        ("-print-file-name", "zsim.cmake") => build_systems::cmake_toolchain_file()?.display().to_string(),
        ("-print-file-name", "zsim.meson") => build_systems::meson_cross_file(machine)?.display().to_string(),
        ("-print-file-name", "bin") => build_systems::tool_folder(machine)?.display().to_string(),
        ("-print-prog-name", name) if let Some(script) = build_systems::tool(name, machine)? => script.display().to_string(),
        // There is no folder of libraries, since the one library is inside the compiler.
        ("-print-search-dirs", _) => format!("programs: ={}\nlibraries: =", build_systems::tool_folder(machine)?.display()),
        ("-print-multi-directory" | "-print-multi-os-directory", _) => ".".to_owned(),
        // As gcc answers when it has no such file.
        ("-print-file-name" | "-print-prog-name", name) => name.to_owned(),
        ("-print-sysroot" | "-print-multiarch", _) => String::new(),
        _ => bail!("unrecognized command-line option '{query}'"),
    };
    Ok(crate::outputs::print(text + "\n")?)
}

/// What gcc says under `-E -v`, from which Meson and editors learn where the headers are.
pub fn tell_search_path(options: &Options) -> Result<()> {
    let (mut quoted, mut angled) = (String::new(), String::new());
    for folder in options.search_path() {
        match folder {
            Folder::Quoted(path) => quoted += &format!(" {}\n", path.display()),
            Folder::User(path) | Folder::System(path) => angled += &format!(" {}\n", path.display()),
            Folder::Embedded { .. } => angled += &format!(" {}\n", zsim_driver::header_folder()?.display()),
        }
    }
    let quoted = format!("#include \"...\" search starts here:\n{quoted}");
    crate::outputs::tell(&format!("{quoted}#include <...> search starts here:\n{angled}End of search list.\n"));
    Ok(())
}
