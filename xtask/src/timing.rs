//! `cargo xtask timing`: the CPU time of every command at three sizes, beside the host's own tool where there is one.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

use crate::packages::{debian_file, install};
use crate::process::output;
use crate::workspace::{ZsimArgs, repository, shell_with};

/// Shell lines for zsim and for its peer. Each side has its own folder, where a line may use what earlier ones made.
/// `$C` is the sources, and `$N` is 1, 10 or 100.
const JOBS: &[(&str, &str, &str)] = &[
    ("cc -E", "zsim cc -E $C", "gcc -E $C"),
    ("cc -O0 -g -c", "zsim cc -O0 -g -c $C", "gcc -O0 -g -c $C"),
    ("cc *.o", "zsim cc *.o -o O0.elf", "gcc *.o -lm -o O0.elf"),
    ("ar rcs", "zsim ar rcs a.a *.o", "ar rcs a.a *.o"),
    ("cc -O1 -c", "zsim cc -O1 -c $C", "gcc -O1 -c $C"),
    ("cc -O2 -S", "zsim cc -O2 -S $C", "gcc -O2 -S $C"),
    ("cc -O3 -c", "zsim cc -O3 -c $C", "gcc -O3 -c $C"),
    ("cc -Os -c", "zsim cc -Os -c $C", "gcc -Os -c $C"),
    ("cc -O2 -g, linked", "zsim cc -O2 -g $C -o O2.elf", "gcc -O2 -g $C -lm -o O2.elf"),
    ("cc -c *.s", "zsim cc -c *.s", "gcc -c *.s"),
    ("cc -c *.S", "zsim cc -c -x assembler-with-cpp *.s", "gcc -c -x assembler-with-cpp *.s"),
    ("cc -c, a table of 100,000N bytes", "zsim cc -c table.h -o table", "gcc -c -x c table.h -o table"),
    ("cc --emit ir", "for c in *.c; do zsim cc $FLAGS --emit ir $c -o $c.zir; done", ""),
    ("cc -O2 -c *.zir", "zsim cc -O2 -c *.zir", ""),
    ("cc -O2 -c *.ll", "zsim cc -O2 -c *.ll", "clang-19 -w --target=riscv32 -O2 -c *.ll"),
    ("objdump -d -S", "zsim objdump -d -S O2.elf", "objdump -d -S O2.elf"),
    ("run", "zsim run O2.elf", ""),
    ("run --engine pipeline", "zsim run --engine pipeline O2.elf", ""),
    ("debug", "zsim debug O0.elf --batch -x forward", "gdb -nx O0.elf --batch -x forward"),
    ("debug, backwards", "zsim debug O0.elf --batch -x forward -x backward", ""),
    ("profile", "zsim profile O2.elf --by function,line,instruction", ""),
    ("profile --html", "zsim profile O2.elf --html a.html", ""),
    ("profile --json", "zsim profile O2.elf --json a.json", ""),
    ("profile --callgrind", "zsim profile O2.elf --callgrind a.out", ""),
    ("interp", "zsim interp $C", ""),
    ("diff -O2", "zsim diff -O2 $C", ""),
    ("fuzz, 5N cases", "zsim fuzz --seed 9 --cases $((5 * N))", ""),
    ("explore, N machines", "zsim explore -I. -DSMALL main.c,part0.c --vary latency.load=1..$N", ""),
    ("machine check, 5N more instructions", "zsim machine check core.toml", ""),
    ("machine show", "zsim machine show core.toml", ""),
    ("completions", "zsim completions bash", ""),
];

const CLANG: &str = r#"clang-19 --target=riscv32 -fsigned-char -nostdinc -isystem "$(zsim cc -print-file-name=include)" \
    -O2 -Xclang -disable-llvm-passes -S -emit-llvm $C"#;
const FORWARD: &str = "break show\nignore 1 $LAST\nrun\nbacktrace\nup\nprint packed[9]\nlist\nfinish\n";
const BACKWARD: &str = "watch packed[9]\nreverse-continue\nreverse-finish\nreverse-next\n";

/// The heading, `$N`, the copies of the part, and its flags.
const SIZES: [(&str, u32, u32, &str); 3] =
    [("Small", 1, 1, "-DSMALL"), ("Large", 10, 1, ""), ("Ten times", 100, 10, "")];

#[derive(clap::Args)]
pub struct Args {
    /// Leave out gcc, gdb and the other peers
    #[arg(long)]
    alone: bool,
    #[command(flatten)]
    zsim: ZsimArgs,
}

pub fn run(args: &Args) -> Result<()> {
    install(&["gcc", "libc6-dev", "gdb", "clang-19", "time"])?;
    let zsim = args.zsim.locate()?;
    let mut rows: Vec<String> = JOBS.iter().map(|(name, ..)| format!("| `{name}` |")).collect();
    for (_, scale, copies, flags) in SIZES {
        let shell = |folder: &Path, line: &str| -> Result<Command> {
            let mut shell = shell_with(&zsim, line)?;
            shell.current_dir(folder).env("N", scale.to_string()).env("FLAGS", format!("-w -I. {flags}"));
            shell.env("C", format!("-w -I. {flags} *.c"));
            Ok(shell)
        };
        let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
        for folder in &folders {
            fill(folder.path(), scale, copies)?;
            // This also puts the library in the cache.
            output(&mut shell(folder.path(), &format!("{CLANG}; zsim cc $C; zsim cc -O2 $C"))?)?;
        }
        for (row, &(_, own, peer)) in rows.iter_mut().zip(JOBS) {
            let (seconds, mebibytes) = usage(|line| shell(folders[0].path(), line), own)?;
            *row += &format!(" {:.0} ms, {mebibytes:.0} MiB", 1000.0 * seconds);
            if !peer.is_empty() && !args.alone {
                *row += &format!(" ({:.0} ms)", 1000.0 * usage(|line| shell(folders[1].path(), line), peer)?.0);
            }
            *row += " |";
        }
    }
    println!("| Command (peer) | {} |\n|---|---|---|---|\n{}", SIZES.map(|size| size.0).join(" | "), rows.join("\n"));
    Ok(())
}

fn fill(folder: &Path, scale: u32, copies: u32) -> Result<()> {
    std::os::unix::fs::symlink(debian_file("libstb-dev", "include/stb")?, folder.join("stb"))?;
    for copy in 0..copies {
        fs::copy(repository("xtask/c/timing_part.c"), folder.join(format!("part{copy}.c")))?;
    }
    let instruction =
        |n| format!("[instructions.op{n}]\noperands = 'd: r, s: r'\nmeaning = 'd = xor(add(d, {n}), s)'\n");
    let machine = "extends = 'z32'\n".to_owned() + &(1..=5 * scale).map(instruction).collect::<String>();
    let forward = FORWARD.replace("$LAST", &(copies - 1).to_string());
    let table: String = (0..100_000 * scale).map(|index| format!("{},", index % 251)).collect();
    fs::write(folder.join("table.h"), format!("const unsigned char table[] = {{{table}}};"))?;
    let files =
        [("main.c", "int main(void) {}\n"), ("core.toml", &machine), ("forward", &forward), ("backward", BACKWARD)];
    Ok(files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
}

/// Seconds of user and system time, and the peak memory in MiB.
fn usage(shell: impl Fn(&str) -> Result<Command>, line: &str) -> Result<(f64, f64)> {
    let timed = r#"export TIMEFORMAT='%3U %3S' LC_ALL=C
        env time --format=%M bash -ec '{ time eval "$LINE" > printed 2>&3; } 2>&1' 3>&2 2> peak; cat peak"#;
    let usage = output(shell(timed)?.env("LINE", line))?;
    match usage.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?[..] {
        [user, system, kibibytes] => Ok((user + system, kibibytes / 1024.0)),
        _ => bail!("time printed {usage}"),
    }
}
