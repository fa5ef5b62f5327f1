//! One `--vary`: a key, or several that move together, and the values to try.
//!
//! ```text
//! axis = key {":" key} "=" item {"," item}
//! item = value {":" value} | number ".." number
//! ```

use std::str::FromStr;

use zsim_diag::{Context, Report, Result, bail, ensure};

/// The most machines in a sweep, and so the most values of one key.
pub(crate) const MOST_POINTS: usize = 100_000;
/// The key whose values are presets and machine files.
pub(crate) const MACHINE: &str = "machine";
/// What starts a key that says whether instructions, or other features that `remove` can take away, are there.
pub(crate) const HAS: &str = "has.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    pub(crate) keys: Vec<String>,
    /// Each has a value for every key.
    pub(crate) steps: Vec<Vec<String>>,
}

impl FromStr for Axis {
    type Err = Report;

    fn from_str(text: &str) -> Result<Axis> {
        let (keys, items) = text.split_once('=').context("expected KEY=VALUES, as in latency.load=1,2,4 or =1..3")?;
        let keys = words(keys, ':');
        let mut steps = Vec::new();
        for item in words(items, ',') {
            match &keys[..] {
                [_] => steps.extend(expand(item)?.into_iter().map(|value| vec![value])),
                _ => steps.push(words(&item, ':')),
            }
        }
        for step in &steps {
            ensure!(
                step.len() == keys.len(),
                "'{}' should give {} values, one for each key",
                step.join(":"),
                keys.len()
            );
            keys.iter().zip(step).try_for_each(|(key, value)| check(key, value))?;
        }
        Ok(Axis { keys, steps })
    }
}

fn words(text: &str, separator: char) -> Vec<String> {
    text.split(separator).map(|word| word.trim().to_owned()).collect()
}

/// The numbers of a range, both ends included, or else the item itself.
fn expand(item: String) -> Result<Vec<String>> {
    let ends = item.split_once("..").and_then(|(first, last)| Some((first.parse().ok()?, last.parse::<u64>().ok()?)));
    match ends {
        None => Ok(vec![item]),
        Some((first, last)) if last < first => bail!("the range {item} runs backwards"),
        Some((first, last)) if last - first >= MOST_POINTS as u64 => {
            bail!("the range {item} has more than {MOST_POINTS} values")
        }
        Some((first, last)) => Ok((first..=last).map(|number| number.to_string()).collect()),
    }
}

fn check(key: &str, value: &str) -> Result<()> {
    ensure!(!key.is_empty() && !value.is_empty(), "a key or a value is empty");
    ensure!(!key.starts_with(HAS) || is_present(value).is_some(), "{key} is yes or no, not '{value}'");
    Ok(())
}

/// The meaning of a value of a `has.` key.
pub(crate) fn is_present(value: &str) -> Option<bool> {
    match &*value.to_ascii_lowercase() {
        "yes" | "true" | "on" | "1" => Some(true),
        "no" | "false" | "off" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Result<String> {
        Ok(text.parse::<Axis>()?.steps.iter().map(|step| step.join("&")).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn lists_ranges_and_keys_that_move_together() {
        assert_eq!(steps("a=1..3, 8").unwrap(), "1 2 3 8");
        assert_eq!(steps("machine=../a:b.toml,z16").unwrap(), "../a:b.toml z16");
        assert_eq!(steps("a:b=1:32,2:16").unwrap(), "1&32 2&16");
    }

    #[test]
    fn slips_are_refused() {
        for text in ["a", "a=", "=1", "a=1,,2", "a=3..1", "a=0..99999999999", "a:b=1:2,3", "has.mul=maybe"] {
            assert!(steps(text).is_err(), "{text}");
        }
    }
}
