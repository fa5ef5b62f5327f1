//! The flags that `-Wl,` and `-Xlinker` pass on, as GNU ld spells them.

use anyhow::{Context, Result, bail};

use super::flags::Parser;

/// Without their dashes.
const WITH_VALUE: &[&str] = &[
    "Map",
    "e",
    "entry",
    "u",
    "undefined",
    "defsym",
    "T",
    "script",
    "z",
    "rpath",
    "rpath-link",
    "soname",
    "dependency-file",
];

/// The starts of flags about dynamic linking, the order of archives, or ld's own chatter.
const WITHOUT_EFFECT: &[&str] = &[
    "(",
    ")",
    "B",
    "E",
    "O",
    "as-needed",
    "build-id",
    "cref",
    "dependency-file",
    "end-group",
    "export-dynamic",
    "fatal-warnings",
    "hash-style",
    "no-as-needed",
    "no-relax",
    "no-undefined",
    "no-warn",
    "print-",
    "relax",
    "rpath",
    "soname",
    "sort-",
    "start-group",
    "static",
    "v",
    "warn-",
    "z",
];

fn definition(text: &str) -> Option<(String, u32)> {
    let (name, number) = text.split_once('=')?;
    let value = number.strip_prefix("0x").map_or_else(|| number.parse(), |digits| u32::from_str_radix(digits, 16));
    Some((name.to_owned(), value.ok()?))
}

impl Parser {
    pub fn linker_flag(&mut self, flag: &str) -> Result<()> {
        let (name, value) = match (self.open_linker_flag.take(), flag.trim_start_matches('-').split_once('=')) {
            (Some(name), _) => (name, flag),
            (None, Some((name, value))) => (name.to_owned(), value),
            (None, None) if WITH_VALUE.contains(&flag.trim_start_matches('-')) => {
                self.open_linker_flag = Some(flag.trim_start_matches('-').to_owned());
                return Ok(());
            }
            (None, None) => (flag.trim_start_matches('-').to_owned(), ""),
        };
        let link = &mut self.invocation.options.link;
        match &*name {
            "Map" => (link.map, self.invocation.map) = (true, Some(value.into())),
            "M" | "print-map" => (link.map, self.invocation.map) = (true, Some("-".into())),
            "e" | "entry" => link.entry = Some(value.into()),
            "u" | "undefined" => link.keep.push(value.into()),
            "defsym" => link.definitions.push(definition(value).context("--defsym takes NAME=NUMBER")?),
            "gc-sections" | "no-gc-sections" => link.keep_unused_sections = name != "gc-sections",
            "whole-archive" | "no-whole-archive" => self.whole_archive = name == "whole-archive",
            "s" | "S" | "strip-all" | "strip-debug" => link.strip = true,
            _ if name.starts_with('T') || name == "script" => {
                bail!("zsim takes no linker script: the machine file's [memory] regions place the sections")
            }
            _ if WITHOUT_EFFECT.iter().any(|start| name.starts_with(start)) => {}
            _ => bail!("unrecognized linker option '{flag}'"),
        }
        Ok(())
    }
}
