//! The `[encoding]` table: which operands get an encoding of one, two or three parcels.
//!
//! ```text
//! pattern = ["(p" count ")"] mnemonics {field}       mnemonics may hold choices, as in cmp.{eq,ne}
//! field   = ("r" | "i" | "m" | "p" | "v" | prefix) count | "lr" | low ".." high ["/" step] | "symbol"
//! ```
//!
//! A pattern takes its share of first parcels whether or not the machine has its instruction, so that adding
//! or removing an instruction moves no other.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::tree::{Item, Table};
use super::{Result, fail};
use crate::encoding::{Field, GENERAL, Pattern, first_parcels};
use crate::{File, FormId, Machine};

const MAX_CHOICES: usize = 256;

/// Forms by their mnemonic and the file of each operand that is a register.
pub(super) type FormsBySyntax<'a> = FxHashMap<(&'a str, SmallVec<[Option<File>; 4]>), FormId>;

pub(super) fn lay_out(machine: &Machine, root: &Table, forms: &FormsBySyntax) -> Result<Vec<Pattern>> {
    let Some(table) = root.table_with("encoding", &["one", "two", "three"])? else { return Ok(Vec::new()) };
    let (mut patterns, mut next) = (Vec::new(), 1);
    for (key, parcels) in [("three", 3), ("two", 2), ("one", 1)] {
        for item in table.get(key).into_iter().flat_map(Item::list) {
            let Some(Parsed { predicates, mnemonics, files, fields }) = parse(machine, item.text()?) else {
                return fail(item.span, "expected a pattern, such as \"(p2) {add,sub} r8 -16..15\"");
            };
            let size = first_parcels(parcels, predicates, &fields);
            for mnemonic in &mnemonics {
                if size == 0 || size > u64::from(GENERAL - next) {
                    break;
                }
                if let Some(&form) = forms.get(&(mnemonic.as_str(), files.clone())) {
                    patterns.push(Pattern { form, first: next, parcels, predicates, fields: fields.clone() });
                }
                next += size as u32;
            }
        }
    }
    Ok(patterns)
}

#[derive(Default)]
struct Parsed {
    predicates: u32,
    mnemonics: Vec<String>,
    files: SmallVec<[Option<File>; 4]>,
    fields: Vec<Field>,
}

fn parse(machine: &Machine, text: &str) -> Option<Parsed> {
    let mut parsed = Parsed::default();
    let mut words = text.split_whitespace().peekable();
    if let Some(guard) = words.next_if(|word| word.starts_with('(')) {
        let count: u32 = guard.strip_prefix("(p")?.strip_suffix(')')?.parse().ok()?;
        parsed.predicates = count.min(machine.registers.predicate);
    }
    parsed.mnemonics = spell_out(words.next()?)?;
    let values = |low, count, step| Field { low, count, step, symbolic: false };
    for word in words {
        let (file, field) = if word == "symbol" {
            // It is as wide as the register before it.
            let bits = machine.bits((*parsed.files.last()?)?).min(32);
            (None, Field { symbolic: true, ..values(-(1 << (bits - 1)), 1 << bits, 1) })
        } else if let Some((low, rest)) = word.split_once("..") {
            let (high, step) = rest.split_once('/').unwrap_or((rest, "1"));
            let (low, high, step): (i32, i32, u32) = (low.parse().ok()?, high.parse().ok()?, step.parse().ok()?);
            let steps = u64::try_from(i64::from(high) - i64::from(low)).ok()?.checked_div(step.into())?;
            (None, values(low.into(), steps + 1, step))
        } else {
            let (prefix, count) = if word == "lr" {
                (word, "1")
            } else {
                word.split_at(word.find(|letter: char| letter.is_ascii_digit())?)
            };
            let file = File::with_prefix(prefix).or_else(|| machine.further_file_with_prefix(prefix))?;
            (Some(file), values(0, machine.count(file).min(count.parse().ok()?).into(), 1))
        };
        parsed.files.push(file);
        parsed.fields.push(field);
    }
    Some(parsed)
}

/// Every word that one with choices in braces stands for.
fn spell_out(mut word: &str) -> Option<Vec<String>> {
    let mut starts = vec![String::new()];
    while let Some((before, rest)) = word.split_once('{') {
        let (choices, after) = rest.split_once('}')?;
        if starts.len() * choices.split(',').count() > MAX_CHOICES {
            return None;
        }
        let longer =
            starts.iter().flat_map(|start| choices.split(',').map(move |choice| [start, before, choice].concat()));
        (starts, word) = (longer.collect(), after);
    }
    Some(starts.into_iter().map(|start| start + word).collect())
}
