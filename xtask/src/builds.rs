//! `cargo xtask builds`: `programs/project`, built and tested by make and by CMake.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::packages::install;
use crate::process::output;
use crate::workspace::{ZsimArgs, repository, shell_with};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    zsim: ZsimArgs,
}

pub fn run(args: &Args) -> Result<()> {
    install(&["make", "cmake"])?;
    let zsim = args.zsim.locate()?;
    let scratch = tempfile::tempdir()?;
    let project = scratch.path().join("a project");
    output(Command::new("cp").arg("-r").arg(repository("programs/project")).arg(&project))?;
    let shell = |line: &str| output(shell_with(&zsim, line)?.current_dir(&project));

    let make = r#"make CC="zsim cc" AR="zsim ar" RUN="zsim run""#;
    shell(&format!("{make} -j4 checksum check"))?;
    ensure!(shell("zsim run checksum -- 123456789")?.starts_with("cbf43926"), "make's program is wrong");
    ensure!(shell(&format!("{make} -W include/crc.h"))?.contains("src/crc.c"), "make does not know of the header");
    println!("make: built, tested, and rebuilt after a header changed");

    for (machine, kind) in [("z32", "Debug"), ("z24", "Release"), ("z16", "MinSizeRel")] {
        let toolchain = r#"--toolchain "$(zsim cc -print-file-name=zsim.cmake)""#;
        shell(&format!("cmake -B {machine} {toolchain} -DZSIM_MACHINE={machine} -DCMAKE_BUILD_TYPE={kind}"))?;
        shell(&format!(
            "cmake --build {machine} -j4; ctest --test-dir {machine} --no-tests=error --output-on-failure >&2"
        ))?;
        println!("cmake, {kind} for {machine}: built, and ctest passes");
    }
    Ok(())
}
