//! `cargo xtask builds`: `programs/project`, built and tested by make, CMake, Meson and the autotools.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::packages::install;
use crate::process::output;
use crate::workspace::{ZsimArgs, repository, shell_with};

/// The CRC-32 of the nine digits, as catalogues of CRCs give it.
const CHECK_VALUE: &str = "cbf43926";

#[derive(clap::Args)]
pub struct Args {
    /// The build systems to try [default: all]
    #[arg(value_enum)]
    systems: Vec<System>,
    #[command(flatten)]
    zsim: ZsimArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum System {
    Make,
    Cmake,
    Meson,
    Autotools,
}

/// A copy of the project, with a machine file `core.toml` that extends `base.toml`.
struct Project {
    zsim: PathBuf,
    folder: PathBuf,
    _scratch: TempDir,
}

pub fn run(args: &Args) -> Result<()> {
    let zsim = args.zsim.locate()?;
    let systems = if args.systems.is_empty() { clap::ValueEnum::value_variants() } else { &args.systems[..] };
    for system in systems {
        match system {
            System::Make => make(&Project::copy(zsim.clone(), "a project")?)?,
            System::Cmake => cmake(&Project::copy(zsim.clone(), "a project")?)?,
            System::Meson => meson(&Project::copy(zsim.clone(), "a project")?)?,
            // libtool itself cannot cope with a space in a path.
            System::Autotools => autotools(&Project::copy(zsim.clone(), "project")?)?,
        }
    }
    Ok(())
}

impl Project {
    fn copy(zsim: PathBuf, name: &str) -> Result<Project> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join(name);
        output(Command::new("cp").arg("-r").arg(repository("programs/project")).arg(&folder))?;
        std::fs::write(folder.join("core.toml"), "extends = \"base.toml\"\n")?;
        std::fs::write(folder.join("base.toml"), "extends = \"z24\"\n")?;
        Ok(Project { zsim, folder, _scratch: scratch })
    }

    fn shell(&self, line: &str) -> Result<String> {
        output(shell_with(&self.zsim, line)?.current_dir(&self.folder))
    }

    /// The program must give the right answer, on the machine that was asked for.
    fn check_program(&self, path: &str, machine: &str) -> Result<()> {
        let said = self.shell(&format!("zsim run {path} -- 123456789 2>&1"))?;
        ensure!(said.starts_with(CHECK_VALUE) && said.trim_end().ends_with(machine), "{path} says: {said}");
        Ok(())
    }

    fn check_stripped(&self, path: &str) -> Result<()> {
        ensure!(!self.shell(&format!("zsim nm {path}"))?.contains(" main\n"), "{path} was not stripped");
        Ok(())
    }
}

fn make(project: &Project) -> Result<()> {
    install(&["make"])?;
    let make = r#"make CC="zsim cc --machine core.toml" AR="zsim ar" RUN="zsim run""#;
    project.shell(&format!("{make} -j4 checksum check"))?;
    project.check_program("checksum", "core")?;
    for changed in ["include/crc.h", "base.toml"] {
        ensure!(project.shell(&format!("{make} -W {changed}"))?.contains("src/crc.c"), "make overlooks {changed}");
    }
    println!("make: built, tested, and rebuilt after a header and a machine file changed");
    Ok(())
}

fn cmake(project: &Project) -> Result<()> {
    install(&["make", "cmake"])?;
    let toolchain = r#"--toolchain "$(zsim cc -print-file-name=zsim.cmake)""#;
    for (machine, kind) in [("z32", "Debug"), ("z24", "Release"), ("z16", "MinSizeRel")] {
        project.shell(&format!("cmake -B {machine} {toolchain} -DZSIM_MACHINE={machine} -DCMAKE_BUILD_TYPE={kind}"))?;
        project.shell(&format!("cmake --build {machine} -j4"))?;
        project.shell(&format!("ctest --test-dir {machine} --no-tests=error --output-on-failure >&2"))?;
        project.shell(&format!("cmake --install {machine} --strip --prefix installed"))?;
        project.check_program("installed/bin/checksum", machine)?;
        project.check_stripped("installed/bin/checksum")?;
        project.shell("rm -r installed")?;
        println!("cmake, {kind} for {machine}: built, tested and installed");
    }
    Ok(())
}

fn meson(project: &Project) -> Result<()> {
    install(&["meson", "ninja-build"])?;
    for (name, machine, options) in
        [("z16", "z16", "--buildtype=debug"), ("core", "core.toml", "--buildtype=release -Db_lto=true -Dwerror=true")]
    {
        let cross_file = format!(r#"--cross-file "$(zsim cc --machine {machine} -print-file-name=zsim.meson)""#);
        project.shell(&format!("meson setup {name} {cross_file} --prefix / --strip {options} >&2"))?;
        let tested = project.shell(&format!("meson test -C {name}"))?;
        let passed = tested.lines().find_map(|line| line.strip_prefix("Ok:"));
        ensure!(passed.map(str::trim) == Some("2"), "Meson did not run both tests:\n{tested}");
        project.shell(&format!("meson install -C {name} --destdir installed"))?;
        project.check_program(&format!("{name}/installed/bin/checksum"), name)?;
        project.check_stripped(&format!("{name}/installed/bin/checksum"))?;
        println!("meson, {options} for {machine}: built, tested and installed");
    }
    ensure!(project.shell("ninja -C core")?.contains("no work to do"), "ninja rebuilds without cause");
    ensure!(project.shell("touch base.toml; ninja -C core")?.contains("crc.c"), "ninja overlooks a machine file");
    Ok(())
}

fn autotools(project: &Project) -> Result<()> {
    install(&["make", "autoconf", "automake", "libtool"])?;
    project.shell("autoreconf --install; mkdir build")?;
    let in_build = |line: &str| {
        project.shell(&format!(r#"PATH="$(zsim cc --machine core.toml -print-file-name=bin):$PATH"; cd build; {line}"#))
    };
    let configured = in_build(r#"../configure --host=none-zsim-elf --prefix="$PWD/../installed" 2>&1"#)?;
    for tool in ["gcc", "ld", "ar", "ranlib", "nm", "strip", "objdump"] {
        let is_chosen = |line: &str| line.split_once("... ").is_some_and(|(_, it)| it.contains(&format!("elf-{tool}")));
        ensure!(configured.lines().any(is_chosen), "configure did not take zsim's {tool}:\n{configured}");
    }
    let parses_symbols = |line: &str| line.contains("command to parse") && line.ends_with("ok");
    ensure!(configured.lines().any(parses_symbols), "libtool cannot read zsim nm:\n{configured}");

    let tested = in_build("make -j4 check LOG_COMPILER=none-zsim-elf-run")?;
    ensure!(tested.contains("PASS: tests/check"), "automake did not run the test:\n{tested}");
    in_build("make install-strip")?;
    project.check_program("installed/bin/checksum", "core")?;
    project.check_stripped("installed/bin/checksum")?;
    project.shell("zsim run -q --machine core.toml tests/check.c -Iinstalled/include -Linstalled/lib -lcrc")?;
    ensure!(in_build("touch ../base.toml; make")?.contains("crc.c"), "automake overlooks a machine file");
    println!("autoconf, automake and libtool: built, tested, installed, and rebuilt after a machine file changed");
    Ok(())
}
