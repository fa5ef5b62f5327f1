//! The running program's own file.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::sync::LazyLock;

use xxhash_rust::xxh3::Xxh3Default;
use zsim_diag::{Context, Result};

/// Tells this build of zsim from any other, and is the same for a copy of it on another computer.
pub fn digest_of_this_program() -> Result<u128> {
    static DIGEST: LazyLock<Result<u128>> = LazyLock::new(|| digest().context("cannot read zsim's own executable"));
    DIGEST.clone()
}

fn digest() -> io::Result<u128> {
    // Unlike the path, this link still names the running program after an upgrade has replaced it.
    let file = File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?))?;
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 18, file), Xxh3Default::new());
    loop {
        let bytes = reader.fill_buf()?;
        if bytes.is_empty() {
            return Ok(hasher.digest128());
        }
        hasher.update(bytes);
        let count = bytes.len();
        reader.consume(count);
    }
}
