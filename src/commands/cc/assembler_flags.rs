//! The flags that `-Wa,` and `-Xassembler` pass on, as GNU as spells them.

use anyhow::{Context, Result, bail};
use zsim_driver::has_no_effect;

use super::flags::Parser;

impl Parser {
    /// Applies all of a command line's, in order.
    pub fn apply_assembler_flags(&mut self, words: Vec<String>) -> Result<()> {
        let options = &mut self.invocation.options;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (flag, joined) = match word.strip_prefix("-I") {
                Some(folder) => ("-I", Some(folder).filter(|folder| !folder.is_empty())),
                None => word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value))),
            };
            let mut value = || {
                let value = joined.map(str::to_owned).or_else(|| words.next());
                value.with_context(|| format!("the assembler's '{flag}' needs a value"))
            };
            match flag {
                "-I" => options.assembler.include_paths.push(value()?.into()),
                "--defsym" | "-defsym" => {
                    let definition = parse_definition(&value()?).context("the assembler's --defsym takes NAME=NUMBER")?;
                    options.assembler.definitions.push(definition);
                }
                "--fatal-warnings" => options.assembler.warnings_are_errors = true,
                "-W" | "--no-warn" => options.warnings.apply("no-assembler"),
                "--warn" => {
                    options.assembler.warnings_are_errors = false;
                    options.warnings.apply("assembler");
                }
                "-EB" => bail!("'-EB' asks for big-endian data, and every Z machine is little-endian"),
                _ if has_no_effect(&format!("-Wa,{word}")) => {}
                _ => bail!("unrecognized assembler option '{word}'"),
            }
        }
        Ok(())
    }
}

/// The number is written as in C.
fn parse_definition(text: &str) -> Option<(String, i64)> {
    let (name, number) = text.split_once('=').filter(|(name, _)| !name.is_empty())?;
    let (sign, digits) = number.strip_prefix('-').map_or((1, number), |digits| (-1, digits));
    Some((name.to_owned(), (parse_c_number(digits)? as i64).wrapping_mul(sign)))
}

/// Decimal, hexadecimal after `0x`, or octal after `0`.
pub fn parse_c_number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}
