//! `cargo xtask rtos`: the FreeRTOS kernel, as it is published, with the port and the tasks in `programs/firmware/rtos`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::packages::crate_folder;
use crate::process::{output, run_within};
use crate::workspace::{ZsimArgs, repository, store};

const KERNEL_CRATE: (&str, &str) = ("freertos-next", "0.12.0");
/// `heap_3.c` uses `malloc`. The kernel's own allocators assume that `size_t` is as wide as `int`, which on z24 it is not.
const KERNEL_SOURCES: [&str; 5] = ["list.c", "queue.c", "tasks.c", "timers.c", "portable/MemMang/heap_3.c"];
const OWN_SOURCES: [&str; 4] = ["port.c", "switch.S", "demo.c", "registers.S"];
const MACHINES: [&str; 5] = ["rtos/z32.toml", "rtos/z24.toml", "rtos/z16.toml", "rtos/zdsp.toml", "mcu.toml"];
const TIME_LIMIT: Duration = Duration::from_secs(1800);

#[derive(clap::Args)]
pub struct Args {
    /// Machine files with interrupts and a timer named 'tick' [default: those in programs/firmware]
    machines: Vec<PathBuf>,
    /// How long each run lasts
    #[arg(long, default_value_t = 1_000_000_000)]
    cycles: u64,
    /// The levels to compile at, with commas between them
    #[arg(short = 'O', value_name = "LEVELS", value_delimiter = ',', default_value = "2")]
    levels: Vec<String>,
    #[command(flatten)]
    zsim: ZsimArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let zsim = args.zsim.locate()?;
    let kernel = crate_folder(KERNEL_CRATE.0, KERNEL_CRATE.1)?.join("FreeRTOS-Kernel");
    let mut machines = args.machines.clone();
    if machines.is_empty() {
        machines.extend(MACHINES.map(|name| repository("programs/firmware").join(name)));
    }

    for machine in &machines {
        for level in &args.levels {
            let name = machine.file_stem().context("a machine file has a name")?.display();
            let executable = store("rtos")?.join(format!("{name}-O{level}.elf"));
            build(&zsim, &kernel, machine, level, args.cycles, &executable)?;

            let finished = run_within(Command::new(&zsim).arg("run").arg(&executable), TIME_LIMIT)?;
            print!("{}:\n{}{}", executable.display(), finished.stdout, finished.stderr);
            ensure!(finished.status == Some(0), "FreeRTOS fails on {name} at -O{level}: {}", finished.complaint());
        }
    }
    Ok(())
}

fn build(zsim: &Path, kernel: &Path, machine: &Path, level: &str, cycles: u64, executable: &Path) -> Result<()> {
    let own = repository("programs/firmware/rtos");
    let mut command = Command::new(zsim);
    command.args(["cc", "-g", "-Wall", "-Wextra", "-Werror", &format!("-O{level}"), &format!("-DCYCLES={cycles}")]);
    // The kernel's own code draws this where pointers are narrower than `int`.
    command.arg("-Wno-int-to-pointer-cast");
    command.arg("--machine").arg(machine).arg("-I").arg(&own).arg("-I").arg(kernel.join("include"));
    command.args(OWN_SOURCES.map(|name| own.join(name))).args(KERNEL_SOURCES.map(|name| kernel.join(name)));
    output(command.arg("-o").arg(executable))?;
    Ok(())
}
