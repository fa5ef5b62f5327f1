//! One entry under `[instructions]`: what it takes from the entry it is `like`, and its variables.

use std::borrow::Cow;

use zsim_diag::Diagnostic;

use super::operands::is_name;
use super::tree::{Item, Table, Value};
use super::{Result, fail};

const KEYS: &[&str] = &[
    "operands",
    "meaning",
    "latency",
    "mnemonic",
    "each",
    "like",
    "action",
    "access",
    "addressing",
    "opcode",
    "when",
    "taken",
    "late",
];
const MAX_LIKES: usize = 16;
const MAX_MEMBERS: usize = 1024;
const MAX_FILLED_BYTES: usize = 1 << 16;

/// One value of a variable: its spelling in a mnemonic, and its parts everywhere else.
#[derive(Clone)]
struct Choice<'a> {
    spelling: &'a str,
    parts: Vec<&'a str>,
}

pub(super) struct Entry<'a> {
    pub item: &'a Item,
    table: &'a Table,
    variables: Vec<(&'a str, Vec<Choice<'a>>)>,
}

/// An entry with a value chosen for each variable.
pub(super) struct Member<'a> {
    pub entry: &'a Entry<'a>,
    number: usize,
}

impl<'a> Entry<'a> {
    pub fn new(item: &'a Item, root: &'a Table) -> Result<Entry<'a>> {
        if !is_name(&item.key) {
            let error = Diagnostic::error(item.key_span, format!("'{}' cannot name an entry", item.key));
            return Err(error.help("use letters, digits and '_' here; 'mnemonic' can give a name with dots"));
        }
        let mut entry = Entry { item, table: item.table()?, variables: Vec::new() };
        entry.table.allow_only(KEYS)?;
        for variable in entry.table.section("each")? {
            let values = if variable.text().is_ok() { look_up(root, "sets", variable)? } else { variable };
            entry.variables.push((&variable.key, choices(values)?));
        }
        if !(1..=MAX_MEMBERS).contains(&entry.count()) {
            return fail(item.key_span, format!("a family has from 1 to {MAX_MEMBERS} members"));
        }
        Ok(entry)
    }

    pub fn get(&self, key: &str) -> Option<&'a Item> {
        self.table.get(key)
    }

    fn count(&self) -> usize {
        self.variables.iter().fold(1, |count, (_, choices)| choices.len().saturating_mul(count))
    }

    /// With the last variable changing fastest.
    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        (0..self.count()).map(move |number| Member { entry: self, number })
    }
}

/// Gives the entry of this name everything but the opcode of the one that it is `like`. That happens in the
/// file that says so: what later files do to the model leaves the entry alone.
pub(super) fn inherit(root: &mut Table, name: &str) -> Result<()> {
    let entry = root.section("instructions")?.iter().find(|entry| entry.key == name);
    let Some(mut table) = entry.map(Item::table).transpose()? else { return Ok(()) };
    let mut chain = vec![table];
    while let Some(like) = table.get("like") {
        if chain.len() > MAX_LIKES {
            return fail(like.span, format!("more than {MAX_LIKES} entries are like one another; is it a cycle?"));
        }
        table = look_up(root, "instructions", like)?.table()?;
        chain.push(table);
    }
    let mut merged = Table::default();
    for table in chain.into_iter().rev() {
        merged.take("opcode");
        merged.merge(table.clone(), 1);
    }
    merged.take("like");
    if let Some(table) = root.table_mut("instructions").and_then(|entries| entries.table_mut(name)) {
        *table = merged;
    }
    Ok(())
}

/// The item of a section that a string names.
fn look_up<'a>(root: &'a Table, section: &str, reference: &Item) -> Result<&'a Item> {
    let (name, items) = (reference.text()?, root.section(section)?);
    items.iter().find(|item| item.key == name).ok_or_else(|| {
        Diagnostic::error(reference.span, format!("there is no '{name}' under [{section}]"))
            .suggest(name, items.iter().map(|item| &item.key))
    })
}

fn choices(values: &Item) -> Result<Vec<Choice<'_>>> {
    match &values.value {
        Value::Table(table) => {
            let parts = |item| Item::list(item).iter().map(Item::text).collect::<Result<_>>();
            table.items.iter().map(|item| Ok(Choice { spelling: &item.key, parts: parts(item)? })).collect()
        }
        _ => {
            let texts = values.list().iter().map(Item::text);
            texts.map(|text| text.map(|spelling| Choice { spelling, parts: vec![spelling] })).collect()
        }
    }
}

impl<'a> Member<'a> {
    fn choice(&self, variable: &str) -> Option<&'a Choice<'a>> {
        let mut number = self.number;
        self.entry.variables.iter().rev().find_map(|(name, choices)| {
            let choice = &choices[number % choices.len()];
            number /= choices.len();
            (*name == variable).then_some(choice)
        })
    }

    /// An item's string, with each `{variable}`, `{variable.N}` and `{name}` replaced.
    pub fn fill(&self, item: &'a Item) -> Result<Cow<'a, str>> {
        let text = item.text()?;
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('{') {
            let Some((reference, after)) = after.split_once('}') else { return fail(item.span, "a '{' has no '}'") };
            let (variable, part) = reference.split_once('.').unwrap_or((reference, "1"));
            let value = match self.choice(variable) {
                Some(choice) if item.key == "mnemonic" && variable == reference => Some(choice.spelling),
                Some(choice) => {
                    part.parse().ok().and_then(|part: usize| choice.parts.get(part.checked_sub(1)?)).copied()
                }
                None => (reference == "name").then_some(self.entry.item.key.as_str()),
            };
            let Some(value) = value else {
                let error = Diagnostic::error(item.span, format!("'each' gives no value for '{{{reference}}}'"));
                return Err(error.suggest(variable, self.entry.variables.iter().map(|(name, _)| name)));
            };
            if filled.len() > MAX_FILLED_BYTES {
                return fail(item.span, format!("this grows to more than {MAX_FILLED_BYTES} bytes"));
            }
            filled.reserve(rest.len() + value.len());
            filled.extend([before, value]);
            rest = after;
        }
        Ok(if rest.len() == text.len() { text.into() } else { (filled + rest).into() })
    }

    /// The filled string under a key, or a default.
    pub fn text_or(&self, key: &str, default: &'a str) -> Result<Cow<'a, str>> {
        self.entry.get(key).map_or(Ok(default.into()), |item| self.fill(item))
    }
}
