//! `cargo xtask install`: both ways to install the last commit, each tried with its sources gone.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::process::{is_root, output};
use crate::workspace::{cargo, repository, store};

const NOBODY: u32 = 65534;
const PROGRAM: &str =
    "#include <math.h>\n#include <stdio.h>\nvolatile int n = 2;\nint main(void) { printf(\"%.3f\\n\", sqrt(n)); }\n";
const SESSION: &str = r#"
    zsim run root.c
    zsim cc -O2 --machine z16 root.c -o root.elf
    zsim run root.elf
    test -s "$(zsim cc -print-file-name=include)/stdio.h"
    test -s "$(zsim cc -print-file-name=zsim.cmake)"
"#;

pub fn run() -> Result<()> {
    try_out("a git URL", from_git)?;
    try_out("the packaged crates", from_crates)
}

fn from_git(checkout: &Path, install: &mut Command) -> Result<()> {
    let installed = output(install.args(["--locked", "zsim", "--git"]).arg(format!("file://{}", checkout.display())));
    // Cargo keeps copies of its own, named after the checkout.
    let home =
        std::env::var_os("CARGO_HOME").map(PathBuf::from).or(std::env::home_dir().map(|home| home.join(".cargo")));
    let (home, name) = (home.context("cargo has no home")?, checkout.file_name().context("no name")?);
    for copy in fs::read_dir(home.join("git/db"))?.chain(fs::read_dir(home.join("git/checkouts"))?).flatten() {
        if copy.file_name().as_encoded_bytes().starts_with(name.as_encoded_bytes()) {
            fs::remove_dir_all(copy.path())?;
        }
    }
    installed.map(drop)
}

/// Without `--locked`, so that this also tries the newest versions of the dependencies.
fn from_crates(checkout: &Path, install: &mut Command) -> Result<()> {
    let package = "package --workspace --exclude xtask --no-verify --target-dir target";
    output(cargo().args(package.split(' ')).current_dir(checkout))?;
    let unpacked = tempfile::tempdir()?;
    for file in fs::read_dir(checkout.join("target/package"))?.flatten().map(|entry| entry.path()) {
        if file.extension().is_some_and(|extension| extension == "crate") {
            output(Command::new("tar").arg("-xf").arg(file).current_dir(&unpacked))?;
        }
    }
    for folder in fs::read_dir(&unpacked)?.flatten() {
        match folder.file_name().to_string_lossy().rsplit_once('-').context("a crate has no version")?.0 {
            "zsim" => install.arg("--path").arg(folder.path()),
            name => install.arg(format!("--config=patch.crates-io.{name}.path='{}'", folder.path().display())),
        };
    }
    output(install).map(drop)
}

fn try_out(way: &str, install_from: fn(&Path, &mut Command) -> Result<()>) -> Result<()> {
    let (checkout, root) = (TempDir::with_prefix("zsim-checkout")?, folder(0o755)?);
    output(Command::new("git").args(["clone", "--quiet"]).arg(repository(".")).arg(checkout.path()))?;
    // The dependencies are kept from run to run. Cargo would take our own crates for unchanged too.
    let target = store("install")?;
    output(cargo().args(["clean", "--workspace", "--target-dir"]).arg(&target).current_dir(&checkout))?;
    let mut install = cargo();
    install.args(["install", "--debug", "--root"]).arg(root.path()).arg("--target-dir").arg(target);
    // Unoptimised, since only the packaging is in question.
    install.args(["--config=profile.dev.opt-level=0", "--config=profile.dev.package.'*'.opt-level=0"]);
    install_from(checkout.path(), install.current_dir(&checkout))?;
    checkout.close()?;

    let binaries = root.path().join("bin");
    ensure!(fs::read_dir(&binaries)?.count() == 1, "more than one binary was installed");
    for (kind, mode, cached) in [("writable", 0o777, true), ("read-only", 0o555, false)] {
        let (home, work) = (folder(mode)?, folder(0o777)?);
        fs::write(work.path().join("root.c"), PROGRAM)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", SESSION]).current_dir(&work).env_clear();
        shell.env("PATH", &binaries).env("HOME", home.path()).env("TMPDIR", work.path());
        if is_root()? {
            shell.uid(NOBODY).gid(NOBODY);
        }
        let printed = output(&mut shell)?;
        ensure!(printed == "1.414\n1.414\n", "the square root of 2 is not {printed}");
        ensure!(home.path().join(".cache/zsim").exists() == cached, "the cache does not suit a {kind} home");
        println!("from {way}: compiles and runs C for a plain user with a {kind} home");
    }
    Ok(())
}

fn folder(mode: u32) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::set_permissions(&folder, Permissions::from_mode(mode))?;
    Ok(folder)
}
