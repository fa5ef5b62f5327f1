//! The files through which CMake, Meson and autoconf find zsim's tools.
//!
//! An installed zsim is one binary, so it writes them to its cache when it is asked where they are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::options::MachineArgs;
use crate::shell::shell_word;

/// What autoconf's `--host` is given. Its `config.sub` refuses a processor that it has not heard of, but takes `none`.
const HOST: &str = "none-zsim-elf";

/// The tools of a cross toolchain, each with the zsim command that stands in for it.
const TOOLS: [(&str, &str); 9] = [
    ("gcc", "cc"),
    ("cc", "cc"),
    ("ld", "ld"),
    ("ar", "ar"),
    ("ranlib", "ranlib"),
    ("nm", "nm"),
    ("size", "size"),
    ("strip", "strip"),
    ("objdump", "objdump"),
];

pub fn cmake_toolchain_file() -> Result<PathBuf> {
    Ok(zsim_driver::export("cmake", &[("zsim.cmake", include_bytes!("zsim.cmake"))])?.join("zsim.cmake"))
}

pub fn meson_cross_file(machine: &MachineArgs) -> Result<PathBuf> {
    let prefix = tool_folder(machine)?.join(format!("{HOST}-"));
    let text = include_str!("zsim.meson").replace("@PREFIX@", text_of(&prefix)?);
    Ok(zsim_driver::export("meson", &[("zsim.meson", text.as_bytes())])?.join("zsim.meson"))
}

/// The path of a tool's script, if zsim has that tool.
pub fn tool(name: &str, machine: &MachineArgs) -> Result<Option<PathBuf>> {
    if name != "run" && TOOLS.iter().all(|&(tool, _)| tool != name) {
        return Ok(None);
    }
    Ok(Some(tool_folder(machine)?.join(format!("{HOST}-{name}"))))
}

/// A folder of scripts, named as a cross toolchain's programs are, that run this zsim for this machine.
pub fn tool_folder(machine: &MachineArgs) -> Result<PathBuf> {
    let zsim = shell_word(text_of(&std::env::current_exe().context("cannot find zsim's own executable")?)?);
    let machine_flags = machine_flags(machine)?;
    let mut scripts = Vec::new();
    for (tool, command) in TOOLS {
        let flags = if matches!(command, "cc" | "ld") { &machine_flags } else { "" };
        scripts.push((format!("{HOST}-{tool}"), format!("#!/bin/sh\nexec {zsim} {command}{flags} \"$@\"\n")));
    }
    // A test harness gives a program and then its arguments, and zsim wants `--` between them.
    let run = format!("program=$1\nshift\nexec {zsim} run ${{ZSIM_RUN---quiet --dir .}} \"$program\" -- \"$@\"");
    scripts.push((format!("{HOST}-run"), format!("#!/bin/sh\n{run}\n")));

    let files: Vec<(&str, &[u8])> = scripts.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
    Ok(zsim_driver::export("bin", &files)?)
}

/// The flags that choose the same machine from any folder, each after a space.
fn machine_flags(machine: &MachineArgs) -> Result<String> {
    machine.load()?;
    let mut flags = String::new();
    if let Some(file) = machine.file() {
        flags += &format!(" --machine {}", shell_word(text_of(&std::path::absolute(file)?)?));
    } else if let Some(preset) = &machine.machine {
        flags += &format!(" --machine {preset}");
    }
    for setting in &machine.set {
        flags += &format!(" --set {}", shell_word(setting));
    }
    Ok(flags)
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("the path '{}' is not UTF-8", path.display()))
}
