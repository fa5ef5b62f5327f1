//! `zsim ar`: the operations of POSIX `ar` that builds use.

use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use zsim_asm::{read_archive, write_archive};
use zsim_driver::write_atomically;

use crate::outputs::print;

const OPERATIONS: &str = "rqdtxp";
/// Archives always have an index and never have dates, so most of these change nothing.
const MODIFIERS: &str = "csuvDUoST";

/// Create, change and unpack archives of objects
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  zsim ar rcs libdsp.a fir.o iir.o\n  zsim ar t libdsp.a\n  zsim ar s libdsp.a    (as ranlib)"
)]
pub struct Args {
    /// One of r (replace or add), q (append), d (delete), t (list), x (extract), p (print) and s (index),
    /// with v to name each member
    #[arg(allow_hyphen_values = true)]
    operation: String,
    /// The archive, then files or the names of members
    #[arg(required = true, allow_hyphen_values = true)]
    paths: Vec<std::ffi::OsString>,
}

type Members = Vec<(String, Vec<u8>)>;

pub fn run(Args { operation: mut letters, paths }: Args) -> anyhow::Result<ExitCode> {
    let paths = crate::response_files::expand(paths)?;
    let mut words = paths.iter().map(|path| path.to_string_lossy().into_owned()).peekable();
    letters.extend(std::iter::from_fn(|| words.next_if(|word| word.starts_with('-'))));
    let operation = operation(&letters)?;
    let archive = PathBuf::from(words.next().context("name the archive after the operation")?);
    let files: Vec<String> = words.collect();
    let mut members: Members = match std::fs::read(&archive) {
        Err(error) if error.kind() == ErrorKind::NotFound && matches!(operation, 'r' | 'q') => Vec::new(),
        read => {
            let context = || format!("cannot read '{}'", archive.display());
            let bytes = read.with_context(context)?;
            read_archive(&bytes)
                .with_context(context)?
                .into_iter()
                .map(|(name, bytes)| (name, bytes.to_vec()))
                .collect()
        }
    };
    let mut log = Vec::new();
    match operation {
        'r' | 'q' => add(&mut members, &files, operation == 'r', &mut log)?,
        'd' => delete(&mut members, &files, &mut log),
        's' => {}
        _ => return show(&members, &files, operation, letters.contains('v')).map(|()| ExitCode::SUCCESS),
    }
    write_atomically(&archive, &write_archive(&members), false)?;
    if letters.contains('v') {
        print(&log)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn operation(letters: &str) -> anyhow::Result<char> {
    if let Some(letter) = letters.chars().find(|&it| it != '-' && !OPERATIONS.contains(it) && !MODIFIERS.contains(it)) {
        bail!("unknown letter '{letter}': the operations are r, q, d, t, x, p and s");
    }
    match OPERATIONS.chars().filter(|&operation| letters.contains(operation)).collect::<Vec<_>>()[..] {
        [operation] => Ok(operation),
        [] if letters.contains('s') => Ok('s'),
        _ => bail!("'{letters}' must hold one operation: r, q, d, t, x, p or s"),
    }
}

/// A member has its file's name, without the folder.
fn member_name(path: &str) -> String {
    Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Files of one name from different folders all go in, since each older member is replaced at most once.
fn add(members: &mut Members, files: &[String], replaces: bool, log: &mut Vec<u8>) -> anyhow::Result<()> {
    let mut older = HashMap::<String, Vec<usize>>::new();
    for (index, (name, _)) in members.iter().enumerate().rev().filter(|_| replaces) {
        older.entry(name.clone()).or_default().push(index);
    }
    for file in files {
        let member = (member_name(file), std::fs::read(file).with_context(|| format!("cannot read '{file}'"))?);
        let replaced = older.get_mut(&member.0).and_then(Vec::pop);
        writeln!(log, "{} - {file}", if replaced.is_some() { 'r' } else { 'a' })?;
        match replaced {
            Some(index) => members[index] = member,
            None => members.push(member),
        }
    }
    Ok(())
}

/// Each name takes out the first member that is left of that name.
fn delete(members: &mut Members, files: &[String], log: &mut Vec<u8>) {
    let mut due = HashMap::<String, usize>::new();
    files.iter().for_each(|file| *due.entry(member_name(file)).or_default() += 1);
    members.retain(|(name, _)| {
        let Some(count @ 1..) = due.get_mut(name) else { return true };
        *count -= 1;
        log.extend(format!("d - {name}\n").bytes());
        false
    });
}

/// Lists, prints or extracts the members that are named, or else all of them.
fn show(members: &Members, files: &[String], operation: char, verbose: bool) -> anyhow::Result<()> {
    let wanted: HashSet<String> = files.iter().map(|file| member_name(file)).collect();
    let present: HashSet<&String> = members.iter().map(|(name, _)| name).collect();
    if let Some(missing) = wanted.iter().filter(|name| !present.contains(name)).min() {
        bail!("the archive has no member '{missing}'");
    }
    let mut out = Vec::new();
    for (name, bytes) in members.iter().filter(|member| wanted.is_empty() || wanted.contains(&member.0)) {
        match operation {
            't' if verbose => writeln!(out, "{:>10} {name}", bytes.len())?,
            't' => writeln!(out, "{name}")?,
            'p' => out.write_all(bytes)?,
            _ => {
                ensure!(
                    member_name(name) == *name,
                    "the member '{name}' has a folder in its name, so it is not extracted"
                );
                write_atomically(&Path::new(".").join(name), bytes, false)?;
                if verbose {
                    writeln!(out, "x - {name}")?;
                }
            }
        }
    }
    Ok(print(&out)?)
}
