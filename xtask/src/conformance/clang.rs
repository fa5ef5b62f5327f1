//! Puts clang in the place of zsim's own front end.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::target::{Configuration, Failure, Job};
use crate::process::{output, run_within};

/// The job's sources as LLVM IR files in `scratch`.
pub fn translate(
    target: &Configuration,
    level: &str,
    job: &Job,
    scratch: &Path,
) -> Result<Result<Vec<OsString>, Failure>> {
    let headers = output(Command::new(&target.zsim).args(["cc", "-print-file-name=include"]))?;
    let triple = if target.is_32_bit()? { "riscv32-unknown-elf" } else { "msp430" };
    let (sources, flags): (Vec<_>, Vec<_>) =
        job.build.iter().partition(|word| word.as_encoded_bytes().ends_with(b".c"));
    let mut files = Vec::new();
    for source in sources {
        let file = scratch.join(format!("{}.ll", files.len()));
        let mut clang = Command::new("clang-19");
        clang.args([&format!("--target={triple}"), &format!("-O{level}"), "-isystem", headers.trim_end()]);
        clang.args("-S -emit-llvm -nostdinc -fsigned-char -ffp-contract=off -w -Wno-everything".split(' '));
        let finished = run_within(clang.args(&flags).arg(source).arg("-o").arg(&file), job.time_limit)?;
        if finished.status != Some(0) {
            return Ok(Err(Failure::Refused(format!("by clang, {}", finished.complaint()))));
        }
        files.push(file.into());
    }
    Ok(Ok(files))
}
