//! Whatever happens to the library cache, a link gives the same bytes.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::{Outcome, Sandbox, ZSIM};

const PROGRAM: &str = "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n";

fn link(sandbox: &Sandbox, output: &str) -> Command {
    let mut command = sandbox.command(ZSIM);
    command.args(["cc", "main.c", "-o", output]).env("ZSIM_CACHE", sandbox.path("cache"));
    command
}

/// A sandbox whose own cache is cold, and the executable that a sound cache gives.
fn prepared() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::with("main.c", PROGRAM);
    sandbox.zsim("cc main.c -o expected").succeeds();
    sandbox.zsim("run --quiet expected").prints("hello\n");
    let expected = sandbox.read_bytes("expected");
    (sandbox, expected)
}

#[track_caller]
fn assert_links(sandbox: &Sandbox, expected: &[u8]) {
    assert_eq!(Outcome::of(&mut link(sandbox, "again"), b"").succeeds().stderr, "");
    assert!(sandbox.read_bytes("again") == expected);
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let list = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    list(sandbox.path("cache")).flat_map(list).collect()
}

#[test]
fn sixteen_compilers_share_a_cold_cache() {
    let (sandbox, expected) = prepared();
    let children: Vec<_> = (0..16).map(|number| link(&sandbox, &number.to_string()).spawn().unwrap()).collect();
    for (number, mut child) in children.into_iter().enumerate() {
        assert!(child.wait().unwrap().success());
        assert!(sandbox.read_bytes(&number.to_string()) == expected);
    }
    assert_links(&sandbox, &expected);
}

#[test]
fn a_killed_compiler_leaves_nothing_half_written() {
    let (sandbox, expected) = prepared();
    let start = Instant::now();
    assert_links(&sandbox, &expected);
    let step = start.elapsed().max(Duration::from_millis(8)) / 8;
    for eighths in 1..=8 {
        std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
        let mut child = link(&sandbox, "killed").spawn().unwrap();
        std::thread::sleep(step * eighths);
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!sandbox.path("killed").exists() || sandbox.read_bytes("killed") == expected);
        assert_links(&sandbox, &expected);
    }
}

#[test]
fn damaged_entries_are_rebuilt() {
    let (sandbox, expected) = prepared();
    assert_links(&sandbox, &expected);
    let paths = entries(&sandbox);
    let sound: Vec<Vec<u8>> = paths.iter().map(|path| std::fs::read(path).unwrap()).collect();
    assert!(paths.len() >= 4);
    for (index, (path, bytes)) in paths.iter().zip(&sound).enumerate() {
        let mut flipped = bytes.clone();
        flipped[bytes.len() / 2] ^= 1;
        let damage: [&[u8]; 4] = [&flipped, &bytes[..bytes.len() / 2], &[], &sound[index.saturating_sub(1)]];
        std::fs::write(path, damage[index % 4]).unwrap();
    }
    assert_links(&sandbox, &expected);
    assert!(paths.iter().map(|path| std::fs::read(path).unwrap()).eq(sound));
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let (sandbox, expected) = prepared();
    sandbox.write("cache", "a file where the folder should be");
    assert_links(&sandbox, &expected);
}

/// A limit on the size of files makes writes fail partway, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_spoils_neither_the_output_nor_the_cache() {
    let (sandbox, expected) = prepared();
    sandbox.write("out", "old");
    let mut command = sandbox.command("sh");
    command
        .args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$0\" cc main.c -o out", ZSIM])
        .env("ZSIM_CACHE", sandbox.path("cache"));
    Outcome::of(&mut command, b"").exits(1).stderr_has("cannot write 'out'");
    assert_eq!(sandbox.read("out"), "old");
    assert!(entries(&sandbox).iter().all(|path| path.extension().is_some_and(|extension| extension == "o")));
    assert_links(&sandbox, &expected);
}
