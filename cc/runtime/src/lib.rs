//! The C library, as embedded source text.
//!
//! The driver compiles a *member*, one `.c` or `.S` file, only when a link needs a symbol that it
//! defines. A member may define several symbols, and a program's own definition of any of them wins.
//! `symbols.txt` says which member defines what; a test in `tests/cli/libc` keeps it fresh.

#![forbid(unsafe_code)]

use std::collections::HashMap;
use std::sync::LazyLock;

use include_dir::{Dir, DirEntry, include_dir};

static INCLUDE: Dir = include_dir!("$CARGO_MANIFEST_DIR/include");
static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/library");

/// The folders that messages and line tables give for the embedded files.
pub const HEADER_LABEL: &str = "<zsim>/include";
pub const SOURCE_LABEL: &str = "<zsim>/library";

/// One line for each member: its path, a colon, and the symbols that it defines on any machine.
const SYMBOL_INDEX: &str = include_str!("../symbols.txt");

/// What every member is compiled with, besides an optimisation level. The library implements the
/// functions that the compiler knows, and moves data of any type in words. Most of its loops are
/// short, and it unrolls the others itself.
pub const MEMBER_FLAGS: &[&str] = &["-fno-builtin", "-fno-strict-aliasing", "-fno-unroll-loops"];

/// An embedded file. Its path is relative to the header folder or to the library's, with `/` between names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct File {
    pub path: &'static str,
    pub bytes: &'static [u8],
}

impl File {
    fn new(file: &'static include_dir::File) -> Option<File> {
        Some(File { path: file.path().to_str()?, bytes: file.contents() })
    }
}

/// The header that `#include <path>` names.
pub fn header(path: &str) -> Option<File> {
    File::new(INCLUDE.get_file(path)?)
}

/// Every public header.
pub fn headers() -> Vec<File> {
    files(&INCLUDE)
}

/// A member or a private header. Members name private headers from the library's root, as in
/// `#include "stdio/stream.h"`, so that root belongs on their search path.
pub fn source(path: &str) -> Option<File> {
    File::new(LIBRARY.get_file(path)?)
}

/// Every member and private header.
pub fn sources() -> Vec<File> {
    files(&LIBRARY)
}

/// The text of the embedded file that a line table names.
pub fn labelled(path: &str) -> Option<&'static [u8]> {
    let within = |label| path.strip_prefix(label)?.strip_prefix('/');
    Some(within(SOURCE_LABEL).and_then(source).or_else(|| header(within(HEADER_LABEL)?))?.bytes)
}

/// Every file that compiles to an object.
pub fn members() -> Vec<File> {
    sources().into_iter().filter(|file| !file.path.ends_with(".h")).collect()
}

/// The member to compile for an undefined symbol. On a machine that has no use for the symbol, the
/// member may turn out not to define it.
pub fn member_defining(symbol: &str) -> Option<File> {
    static MEMBER_OF: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| index().collect());
    source(MEMBER_OF.get(symbol)?)
}

/// The name of everything that the library defines.
pub fn symbols() -> impl Iterator<Item = &'static str> {
    index().map(|(symbol, _)| symbol)
}

fn index() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = SYMBOL_INDEX.lines().filter_map(|line| line.split_once(':'));
    lines.flat_map(|(member, symbols)| symbols.split_ascii_whitespace().map(move |symbol| (symbol, member)))
}

fn files(folder: &'static Dir) -> Vec<File> {
    let within = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(inner) => files(inner),
        DirEntry::File(file) => File::new(file).into_iter().collect(),
    };
    folder.entries().iter().flat_map(within).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn each_symbol_has_one_member_and_it_exists() {
        let mut seen = HashSet::new();
        for symbol in super::symbols() {
            assert!(seen.insert(symbol), "two members define {symbol}");
            assert!(super::member_defining(symbol).is_some(), "the member that defines {symbol} is gone");
        }
        assert!(seen.contains("_start"));
    }
}
