//! Where things are in the checkout, and the `zsim` binary that a task tests.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The path of a file in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

fn target() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| repository("target"), PathBuf::from)
}

/// A folder under `target/xtask` that lasts from one run to the next.
pub fn store(name: &str) -> Result<PathBuf> {
    let folder = std::path::absolute(target().join("xtask").join(name))?;
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// A shell that runs one line, with this `zsim` first on its path.
pub fn shell_with(zsim: &Path, line: &str) -> Result<Command> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let folders = zsim.parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&folders));
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", line])
        .env("PATH", std::env::join_paths(folders).context("zsim's folder cannot be on the PATH")?);
    Ok(shell)
}

#[derive(clap::Args)]
pub struct ZsimArgs {
    /// Test this binary, in place of a fresh release build
    #[arg(long, value_name = "PATH")]
    zsim: Option<PathBuf>,
}

impl ZsimArgs {
    /// The binary's absolute path.
    pub fn locate(&self) -> Result<PathBuf> {
        if self.zsim.is_none() {
            let status =
                cargo().args(["build", "--release", "--package", "zsim"]).current_dir(repository(".")).status()?;
            ensure!(status.success(), "zsim does not build");
        }
        let path = self.zsim.clone().unwrap_or_else(|| target().join("release/zsim"));
        path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
    }
}
