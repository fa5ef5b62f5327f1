//! `cargo xtask csmith`: holds zsim against native gcc on Csmith's programs.
//!
//! Each program and gcc's output for it are kept, so that only the first campaign pays for them.

use std::fs;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};

use super::Share;
use crate::packages::{debian_file, install};
use crate::process::{output, run_within};
use crate::workspace::{repository, store};

const PORTABLE: [&str; 3] = ["--no-argc", "--no-packed-struct", "--no-unions"];
/// Csmith's default limit on functions, and one whose programs cost a fifth as much.
const FULL_SIZE: u32 = 10;
const SMALL_SIZE: u32 = 2;
const TIME: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// How many programs that end, over all shards
    #[arg(long, default_value_t = 3000)]
    programs: u64,
    /// Every Nth program has Csmith's default size. The others have at most two functions
    #[arg(long, value_name = "N", default_value = "1")]
    full_every: NonZeroU64,
    #[command(flatten)]
    share: Share,
}

struct Corpus {
    folder: PathBuf,
    headers: PathBuf,
    max_funcs: u32,
}

impl Corpus {
    fn open(max_funcs: u32) -> Result<Corpus> {
        install(&["csmith", "gcc-multilib"])?;
        let header = debian_file("libcsmith-dev", "/csmith.h")?;
        let corpus =
            Corpus { folder: store(&format!("csmith-{max_funcs}"))?, headers: header.with_file_name(""), max_funcs };
        if !corpus.folder.join("csmith.h.gch").exists() {
            fs::write(corpus.folder.join("platform.info"), "integer size = 4\npointer size = 4\n")?;
            output(corpus.gcc().arg(header).args(["-o", "csmith.h.gch"]))?;
        }
        // A program that ends at all does so in a few milliseconds.
        output(corpus.gcc().arg("-c").arg(repository("xtask/c/cpu_limit.c")))?;
        Ok(corpus)
    }

    /// The reordering lets gcc drop the many unused functions of the header.
    fn gcc(&self) -> Command {
        let mut command = Command::new("gcc");
        command
            .current_dir(&self.folder)
            .args(["-m32", "-O0", "-ftoplevel-reorder", "-w", "-pipe", "-I"])
            .arg(&self.headers);
        command
    }

    /// The path of a program and what it prints. Program N comes from the first seed of its own hundred that ends.
    fn program(&self, number: u64) -> Result<(PathBuf, String)> {
        let [source, native, expected] =
            ["c", "native", "out"].map(|kind| self.folder.join(format!("{number}.{kind}")));
        if let Some(printed) = fs::read_to_string(&expected).ok().filter(|printed| printed.ends_with('\n')) {
            return Ok((source, printed));
        }
        for seed in number * 100..(number + 1) * 100 {
            let choices = ["--max-funcs", &self.max_funcs.to_string(), "--seed", &seed.to_string(), "--concise"];
            output(
                Command::new("csmith").current_dir(&self.folder).args(PORTABLE).args(choices).arg("-o").arg(&source),
            )?;
            output(self.gcc().arg(&source).args(["cpu_limit.o", "-o"]).arg(&native))?;
            let run = run_within(&mut Command::new(&native), TIME)?;
            fs::remove_file(&native)?;
            if run.status == Some(0) {
                fs::write(expected, &run.stdout)?;
                return Ok((source, run.stdout));
            }
        }
        bail!("none of the seeds for program {number} ends natively")
    }

    fn check(&self, zsim: &Path, number: u64) -> Result<Option<String>> {
        let (source, expected) = self.program(number)?;
        for level in ["-O0", "-O2"] {
            let mut command = Command::new(zsim);
            let run = run_within(command.args(["run", "-q", "-w", level, "-I"]).args([&self.headers, &source]), TIME)?;
            if run.status != Some(0) || run.stdout != expected {
                return Ok(Some(format!("{} at {level} differs from gcc: {}", source.display(), run.complaint())));
            }
        }
        Ok(None)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (full, small) = (Corpus::open(FULL_SIZE)?, Corpus::open(SMALL_SIZE)?);
    args.share.run(&format!("csmith-{}", args.full_every), args.programs, |zsim, number| {
        let corpus = if number % args.full_every == 0 { &full } else { &small };
        corpus.check(zsim, number)
    })
}
