//! Opus in fixed point, with each of its two ways to multiply.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Row, Side, native, program};
use crate::packages::crate_folder;
use crate::workspace::repository;

/// Of 20 ms, in each of the driver's modes.
const FRAMES: &str = "16";

const FLAGS: [&str; 4] = ["-DOPUS_BUILD", "-DFIXED_POINT", "-DDISABLE_FLOAT_API", "-DVAR_ARRAYS"];

/// The `.c` files of a folder itself.
fn c_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "c") && !path.ends_with("opus_custom_demo.c") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

pub(super) fn measure(sides: &[Side; 2]) -> Result<Vec<Row>> {
    let folder = crate_folder("opusic-sys", "0.7.7")?.join("opus");
    let own = ["opus", "opus_decoder", "opus_encoder", "extensions", "repacketizer"];
    let mut sources = Vec::from(own.map(|file| folder.join(format!("src/{file}.c"))));
    let parts = ["celt", "silk", "silk/fixed"].map(|part| folder.join(part));
    for part in &parts {
        sources.extend(c_files(part)?);
    }
    let headers: Vec<PathBuf> = parts.into_iter().chain([folder.join("include")]).collect();

    // Opus takes its products in 64 bits only if it is told that `long` has as many.
    let narrow = ["-include".into(), repository("xtask/c/dsp/opus_narrow.h").into()];
    let variants = [("opus-32-bit-products", &narrow[..], &[][..]), ("opus-64-bit-products", &[], &["-D__LP64__"])];
    let mut rows = Vec::new();
    for (name, native_flags, flags) in variants {
        let program = program(name, "opus.c", sources.clone(), headers.clone(), &FLAGS);
        let native = native(&program, native_flags)?;
        let cycles = |side: &Side| side.build(&program, flags)?.cycles(&native, &[FRAMES]);
        rows.push(Row { name: name.to_owned(), cycles: [cycles(&sides[0])?, cycles(&sides[1])?] });
    }
    Ok(rows)
}
