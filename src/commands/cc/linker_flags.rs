//! The flags that `-Wl,` and `-Xlinker` pass on, as GNU ld spells them.
//!
//! A flag whose name is a word takes one dash or two, and its value after `=` or as the next word. A flag whose name
//! is a letter has its value joined to it, or as the next word.

use anyhow::{Context, Result, bail, ensure};
use zsim_asm::SymbolDefinition;
use zsim_driver::has_no_effect;

use super::assembler_flags::parse_c_number;
use super::flags::Parser;

const VERSION_QUERY: &str = "--linker-version";

/// The flags that take a value, without their dashes.
const WITH_VALUE: &[&str] = &[
    "Map", "entry", "undefined", "defsym", "wrap", "script", "library", "library-path", "dependency-file", "rpath",
    "rpath-link", "soname", "hash-style", "e", "u", "l", "L", "O", "T", "z",
];

/// What the linker's flags have set up for the words that follow.
#[derive(Default)]
pub(super) struct LinkerState {
    pub whole_archive: bool,
    /// What each `--push-state` has saved of `whole_archive`.
    pushed: Vec<bool>,
    /// A flag that waits for its value.
    open_flag: Option<&'static str>,
    /// `-v`
    shows_version: bool,
}

impl Parser {
    pub fn finish_linker_flags(&mut self) -> Result<()> {
        if let Some(name) = self.linker.open_flag {
            bail!("the linker's '{name}' needs a value");
        }
        if self.linker.shows_version && self.invocation.inputs.is_empty() {
            self.invocation.query = Some(VERSION_QUERY.into());
        } else if self.linker.shows_version && self.invocation.stage.is_none() {
            super::queries::answer(VERSION_QUERY, &self.invocation.machine)?;
        }
        Ok(())
    }

    /// Applies one word of the linker's command line.
    pub fn linker_flag(&mut self, word: &str) -> Result<()> {
        if let Some(name) = self.linker.open_flag.take() {
            return self.linker_flag_with_value(name, word);
        }
        let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
            return self.input(word.into());
        };
        for &name in WITH_VALUE {
            match flag.strip_prefix(name) {
                Some("") => {
                    self.linker.open_flag = Some(name);
                    return Ok(());
                }
                Some(rest) if let Some(value) = rest.strip_prefix('=') => return self.linker_flag_with_value(name, value),
                // After `-e` or `-u`, a joined value could as well be the rest of a word.
                Some(value) if matches!(name, "l" | "L" | "O" | "T" | "z") && !word.starts_with("--") => {
                    return self.linker_flag_with_value(name, value);
                }
                _ => {}
            }
        }
        self.linker_switch(flag, word)
    }

    fn linker_switch(&mut self, flag: &str, as_written: &str) -> Result<()> {
        let link = &mut self.invocation.options.link;
        match flag {
            "M" | "print-map" => {
                link.map = true;
                self.invocation.map.get_or_insert_with(|| "-".into());
            }
            "cref" => link.cross_references = true,
            "print-memory-usage" => link.memory_usage = true,
            "print-gc-sections" => link.list_removed = true,
            "no-print-gc-sections" => link.list_removed = false,
            "gc-sections" => link.keep_unused_sections = false,
            "no-gc-sections" => link.keep_unused_sections = true,
            "allow-multiple-definition" => link.allow_duplicates = true,
            "S" | "strip-debug" => link.strip = true,
            "s" | "strip-all" => (link.strip, link.strip_symbols) = (true, true),
            "whole-archive" => self.linker.whole_archive = true,
            "no-whole-archive" => self.linker.whole_archive = false,
            "push-state" => self.linker.pushed.push(self.linker.whole_archive),
            "pop-state" => {
                self.linker.whole_archive = self.linker.pushed.pop().context("--pop-state has no --push-state")?;
            }
            "version" if self.is_for_running => bail!("only 'zsim cc' takes '-Wl,--version'"),
            "version" => self.invocation.query = Some(VERSION_QUERY.into()),
            "v" | "V" => self.linker.shows_version = true,
            "EB" => bail!("'-EB' asks for big-endian data, and every Z machine is little-endian"),
            _ if is_harmless(flag) => {}
            _ => bail!("unrecognized linker option '{as_written}'"),
        }
        Ok(())
    }

    fn linker_flag_with_value(&mut self, name: &str, value: &str) -> Result<()> {
        let link = &mut self.invocation.options.link;
        match name {
            "Map" => (link.map, self.invocation.map) = (true, Some(value.into())),
            "dependency-file" if self.is_for_running => bail!("only 'zsim cc' takes '--dependency-file'"),
            "dependency-file" => self.invocation.link_rule = Some(value.into()),
            "e" | "entry" => link.entry = Some(value.into()),
            "u" | "undefined" => link.keep.push(value.into()),
            "defsym" => link.definitions.push(parse_definition(value)?),
            "wrap" => {
                link.wrapped.push(value.into());
                // Or else the compiler would replace some of the calls that are to be wrapped.
                self.invocation.options.set_feature(&format!("no-builtin-{value}"))?;
            }
            "z" if value == "muldefs" => link.allow_duplicates = true,
            "l" | "library" => self.valued("-l", value.into())?,
            "L" | "library-path" => self.valued("-L", value.into())?,
            "T" | "script" => bail!("zsim takes no linker script: the machine file's [memory] regions place the sections"),
            _ if is_harmless(&format!("{name}{}{value}", if name.len() == 1 { "," } else { "=" })) => {}
            _ => bail!("unrecognized linker option '-{name} {value}'"),
        }
        Ok(())
    }
}

/// `flag` is without its dashes.
fn is_harmless(flag: &str) -> bool {
    has_no_effect(&format!("-Wl,-{flag}")) || has_no_effect(&format!("-Wl,--{flag}"))
}

/// `NAME=SUM`, where the sum is of numbers and at most one symbol.
fn parse_definition(text: &str) -> Result<SymbolDefinition> {
    let malformed = || format!("--defsym takes NAME=NUMBER, or NAME=SYMBOL with numbers added or taken away, not '{text}'");
    let (name, sum) = text.split_once('=').filter(|(name, _)| is_symbol(name.trim())).with_context(malformed)?;
    let (mut base, mut addend) = (None, 0_i128);
    let (mut sign, mut rest) = sum.trim().strip_prefix('-').map_or((1, sum), |rest| (-1, rest));
    loop {
        let (term, after) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
        if let Some(number) = parse_number(term.trim()) {
            addend += sign * i128::from(number);
        } else {
            ensure!(is_symbol(term.trim()) && sign > 0 && base.is_none(), malformed());
            base = Some(term.trim().to_owned());
        }
        let Some(operator) = after.chars().next() else { break };
        (sign, rest) = (if operator == '-' { -1 } else { 1 }, &after[1..]);
    }
    ensure!((i32::MIN.into()..=u32::MAX.into()).contains(&addend), "the number in --defsym {text} does not fit in 32 bits");
    Ok(SymbolDefinition { name: name.trim().to_owned(), base, addend: addend as u32 })
}

fn is_symbol(text: &str) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || matches!(character, '_' | '.' | '$');
    text.starts_with(|first: char| !first.is_ascii_digit()) && text != "." && text.chars().all(is_part)
}

/// A number of ld's: as in C, perhaps times `K` or `M`; or with a letter after it for its base.
fn parse_number(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    if let Some(digits) = text.strip_prefix('$') {
        return u64::from_str_radix(digits, 16).ok();
    }
    if let Some(number) = parse_c_number(&text) {
        return Some(number);
    }
    let (digits, suffix) = text.split_at_checked(text.len().checked_sub(1)?)?;
    match suffix {
        "k" => parse_c_number(digits)?.checked_mul(1 << 10),
        "m" => parse_c_number(digits)?.checked_mul(1 << 20),
        // A word such as `each` is a symbol.
        "h" | "x" if digits.starts_with(|first: char| first.is_ascii_digit()) => u64::from_str_radix(digits, 16).ok(),
        "d" => digits.parse().ok(),
        "o" => u64::from_str_radix(digits, 8).ok(),
        "b" => u64::from_str_radix(digits, 2).ok(),
        _ => None,
    }
}
