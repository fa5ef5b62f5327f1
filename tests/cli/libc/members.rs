//! The library's sources: they compile without warnings, and `symbols.txt` says what they define.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use zsim_asm::Object;

use crate::support::{Sandbox, repository};

/// What a folder holds, in order.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.extension().is_some_and(|actual| actual == *ending))
}

/// With `UPDATE=1`, this rewrites the index.
#[test]
fn members_compile_cleanly_and_the_index_is_fresh() {
    let root = repository("cc/runtime/library");
    let mut defined: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (folder, machine) in entries(&root).iter().flat_map(|folder| ["z32", "z24", "z16"].map(|name| (folder, name))) {
        let members: Vec<_> = entries(folder).into_iter().filter(|path| has_ending(path, &["c", "S"])).collect();
        let mut arguments =
            vec!["cc", "-c", "-fno-builtin", "-Wall", "-Wextra", "-Werror", "-I", &root, "--machine", machine];
        arguments.extend(members.iter().map(|path| path.to_str().unwrap()));
        let sandbox = Sandbox::new();
        sandbox.zsim_args(&arguments).succeeds();
        for member in &members {
            let bytes = sandbox.read_bytes(&format!("{}.o", member.file_stem().unwrap().display()));
            let symbols = defined.entry(member.strip_prefix(&root).unwrap().display().to_string()).or_default();
            symbols.extend(Object::from_elf(&bytes).unwrap().defined().map(String::from));
        }
    }

    let line =
        |(member, symbols): (String, BTreeSet<String>)| format!("{member}: {}\n", Vec::from_iter(symbols).join(" "));
    let (index, path) = (defined.into_iter().map(line).collect::<String>(), repository("cc/runtime/symbols.txt"));
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, &index).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == index, "symbols.txt is stale: run this test with UPDATE=1");
}

#[test]
fn each_header_stands_alone_and_all_agree() {
    let root = repository("cc/runtime/include");
    let headers =
        entries(&root).into_iter().chain(entries(format!("{root}/sys"))).filter(|path| has_ending(path, &["h"]));
    let lines: Vec<_> =
        headers.map(|path| format!("#include <{}>\n", path.strip_prefix(&root).unwrap().display())).collect();
    let sandbox = Sandbox::with("all.c", lines.concat());
    let mut files = String::from("all.c");
    for (number, line) in lines.iter().enumerate() {
        sandbox.write(&format!("{number}.c"), line);
        files += &format!(" {number}.c");
    }
    for standard in ["c89", "c11", "gnu17", "c2x"] {
        sandbox.zsim(&format!("cc -fsyntax-only -Wall -Wextra -Werror -std={standard} {files}")).succeeds();
    }
}
