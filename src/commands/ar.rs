//! `zsim ar`: the operations of POSIX `ar` that builds use.

use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use zsim_asm::{read_archive, write_archive};
use zsim_files::{MAX_FILE_BYTES, Output};

use crate::outputs::print;

const OPERATIONS: &str = "rqdtxp";
/// Archives always have an index and never have dates, so most of these change nothing.
const MODIFIERS: &str = "csuvDUoSTN";

/// Create, change and unpack archives of objects
#[derive(clap::Args)]
#[command(
    version,
    after_help = "Examples:\n  zsim ar rcs libdsp.a fir.o iir.o\n  zsim ar t libdsp.a\n  zsim ar s libdsp.a    (as ranlib)"
)]
pub struct Args {
    /// One of r (replace or add), q (append), d (delete), t (list), x (extract), p (print) and s (index),
    /// with v to name each member. With xN, a count before the archive picks among members of one name
    #[arg(allow_hyphen_values = true)]
    operation: String,
    /// The archive, then files or the names of members
    #[arg(required = true, allow_hyphen_values = true)]
    paths: Vec<std::ffi::OsString>,
}

/// A name, and the contents.
type Member = (String, Vec<u8>);
type Members = Vec<Member>;

pub fn run(Args { operation: mut letters, paths }: Args) -> anyhow::Result<ExitCode> {
    let paths = crate::response_files::expand(paths)?;
    let mut words = paths.iter().map(|path| path.to_string_lossy().into_owned()).peekable();
    letters.extend(std::iter::from_fn(|| words.next_if(|word| word.starts_with('-'))));
    let operation = operation(&letters)?;
    let instance = if letters.contains('N') { Some(instance(operation, words.next())?) } else { None };
    let archive = PathBuf::from(words.next().context("name the archive after the operation")?);
    let files: Vec<String> = words.collect();
    let mut members: Members = match zsim_files::read_at_most(&archive, MAX_FILE_BYTES) {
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
        _ => {
            let (chosen, verbose) = (choose(&members, &files, instance)?, letters.contains('v'));
            if operation == 'x' { extract(&chosen, verbose)? } else { show(&chosen, operation, verbose)? }
            return Ok(ExitCode::SUCCESS);
        }
    }
    Output::updating(&archive)?.save(&write_archive(&members))?;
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

/// The count that `N` takes.
fn instance(operation: char, count: Option<String>) -> anyhow::Result<usize> {
    ensure!(operation == 'x', "N goes only with x");
    count.and_then(|count| count.parse().ok()).filter(|&count| count > 0).context("N takes a count, from 1")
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
        let member = (member_name(file), zsim_files::read(file)?);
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

/// The members that are named, or else all of them. With an `instance`, only that one of each name.
fn choose<'a>(members: &'a Members, files: &[String], instance: Option<usize>) -> anyhow::Result<Vec<&'a Member>> {
    let wanted: HashSet<String> = files.iter().map(|file| member_name(file)).collect();
    let mut counts = HashMap::<&str, usize>::new();
    let mut chosen = Vec::new();
    for member in members {
        let count = counts.entry(&member.0).or_default();
        *count += 1;
        if (wanted.is_empty() || wanted.contains(&member.0)) && instance.is_none_or(|instance| instance == *count) {
            chosen.push(member);
        }
    }

    let found: HashSet<&String> = chosen.iter().map(|(name, _)| name).collect();
    if let Some(missing) = wanted.iter().filter(|name| !found.contains(name)).min() {
        bail!("the archive has no member '{missing}'");
    }
    Ok(chosen)
}

/// Lists or prints members.
fn show(members: &[&Member], operation: char, verbose: bool) -> anyhow::Result<()> {
    let mut out = Vec::new();
    for (name, bytes) in members {
        match operation {
            't' if verbose => writeln!(out, "{:>10} {name}", bytes.len())?,
            't' => writeln!(out, "{name}")?,
            _ => out.write_all(bytes)?,
        }
    }
    Ok(print(&out)?)
}

/// Nothing is written unless every member has a file of its own to go to.
fn extract(members: &[&Member], verbose: bool) -> anyhow::Result<()> {
    let mut names = HashSet::new();
    let mut outputs = Vec::new();
    for (name, _) in members {
        ensure!(member_name(name) == *name, "the member '{name}' has a folder in its name, so it is not extracted");
        ensure!(names.insert(name), "several members are named '{name}'; 'ar xN 2 ARCHIVE {name}' extracts the second");
        outputs.push(Output::new(Path::new(".").join(name))?);
    }
    for (output, (name, bytes)) in outputs.into_iter().zip(members) {
        output.save(bytes)?;
        if verbose {
            print(format!("x - {name}\n"))?;
        }
    }
    Ok(())
}
