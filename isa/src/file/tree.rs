//! A machine file's values, each with its place, and typed access to them.

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use zsim_diag::{Diagnostic, Span};

use super::{Result, fail};

/// The most keys in one table, which keeps searching them cheap.
const MAX_KEYS: usize = 2000;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Number(i64),
    Flag(bool),
    Text(String),
    List(Vec<Item>),
    Table(Table),
}

#[derive(Clone, Debug)]
pub(super) struct Item {
    /// In a list, the list's own.
    pub key: String,
    pub key_span: Span,
    pub value: Value,
    pub span: Span,
    /// The last file or setting to mention it, counting from the one that extends nothing.
    pub layer: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub items: Vec<Item>,
}

/// Where the text that is being converted is.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub text: Span,
    pub layer: usize,
}

impl Origin {
    pub fn table(self, table: &DeTable) -> Result<Table> {
        if let Some((key, _)) = table.iter().nth(MAX_KEYS) {
            return fail(self.text.slice(key.span()), format!("a table has at most {MAX_KEYS} keys"));
        }
        let items = table.iter().map(|(key, value)| self.item(key.get_ref(), self.text.slice(key.span()), value));
        Ok(Table { items: items.collect::<Result<_>>()? })
    }

    pub fn item(self, key: &str, key_span: Span, value: &Spanned<DeValue>) -> Result<Item> {
        let span = self.text.slice(value.span());
        let value = match value.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Boolean(flag) => Value::Flag(*flag),
            DeValue::Integer(number) => match i64::from_str_radix(number.as_str(), number.radix()) {
                Ok(number) => Value::Number(number),
                Err(_) => return fail(span, "this number is too large"),
            },
            DeValue::Array(items) => {
                Value::List(items.iter().map(|item| self.item(key, key_span, item)).collect::<Result<_>>()?)
            }
            DeValue::Table(table) => Value::Table(self.table(table)?),
            other => return fail(span, format!("'{key}' cannot be a {}; numbers are whole", other.type_str())),
        };
        Ok(Item { key: key.to_owned(), key_span, value, span, layer: self.layer })
    }
}

impl Item {
    fn expected<T>(&self, what: &str) -> Result<T> {
        fail(self.span, format!("'{}' must be {what}", self.key))
    }

    pub fn number<T: TryFrom<i64>>(&self) -> Result<T> {
        match self.value {
            Value::Number(number) => {
                number.try_into().or_else(|_| fail(self.span, format!("{number} is out of range for '{}'", self.key)))
            }
            _ => self.expected("a whole number"),
        }
    }

    pub fn flag(&self) -> Result<bool> {
        if let Value::Flag(flag) = self.value { Ok(flag) } else { self.expected("true or false") }
    }

    pub fn text(&self) -> Result<&str> {
        if let Value::Text(text) = &self.value { Ok(text) } else { self.expected("a string") }
    }

    pub fn table(&self) -> Result<&Table> {
        if let Value::Table(table) = &self.value { Ok(table) } else { self.expected("a table") }
    }

    /// The items of a list. Anything else stands for a list of itself alone.
    pub fn list(&self) -> &[Item] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// The strings of a list.
    pub fn texts(&self) -> Result<Vec<String>> {
        self.list().iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    /// A key that this table must have. `what` says what the table describes.
    pub fn required(&self, what: &str, key: &str) -> Result<&Item> {
        let missing = || fail(self.key_span, format!("the {what} '{}' needs '{key}'", self.key));
        self.table()?.get(key).map_or_else(missing, Ok)
    }

    /// The place of these offsets in `text`, if that is this string as its file spells it; else the whole place.
    pub fn span_in(&self, text: &str, offsets: std::ops::Range<usize>) -> Span {
        let verbatim =
            self.text().is_ok_and(|own| own == text) && (self.span.end - self.span.start) as usize == text.len() + 2;
        if verbatim { self.span.slice(offsets.start + 1..offsets.end + 1) } else { self.span }
    }
}

impl Table {
    pub fn get(&self, key: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.key == key)
    }

    /// Replaces a number with the one under a key, if there is one.
    pub fn read_number(&self, key: &str, number: &mut u32) -> Result<()> {
        if let Some(item) = self.get(key) {
            *number = item.number()?;
        }
        Ok(())
    }

    /// The table under a key, if there is one, which may have only these keys.
    pub fn table_with(&self, key: &str, keys: &[&str]) -> Result<Option<&Table>> {
        let Some(table) = self.get(key).map(Item::table).transpose()? else { return Ok(None) };
        table.allow_only(keys).map(|()| Some(table))
    }

    pub fn take(&mut self, key: &str) -> Option<Item> {
        self.items.iter().position(|item| item.key == key).map(|index| self.items.remove(index))
    }

    pub fn table_mut(&mut self, key: &str) -> Option<&mut Table> {
        match &mut self.items.iter_mut().find(|item| item.key == key)?.value {
            Value::Table(table) => Some(table),
            _ => None,
        }
    }

    /// The item at a dotted path.
    pub fn at(&self, path: &str) -> Option<&Item> {
        match path.split_once('.') {
            Some((first, rest)) => self.get(first)?.table().ok()?.at(rest),
            None => self.get(path),
        }
    }

    /// The items of the table under a key, if there is one.
    pub fn section(&self, key: &str) -> Result<&[Item]> {
        self.get(key).map_or(Ok(&[]), |item| Ok(&item.table()?.items))
    }

    pub fn allow_only(&self, keys: &[&str]) -> Result<()> {
        let Some(stray) = self.items.iter().find(|item| !keys.contains(&item.key.as_str())) else { return Ok(()) };
        let error = Diagnostic::error(stray.key_span, format!("unknown key '{}'", stray.key));
        Err(error.suggest(&stray.key, keys).help(format!("the keys here are {}", keys.join(", "))))
    }

    /// Lays another table over this one. Tables merge down to `depth` levels below; other values replace.
    pub fn merge(&mut self, over: Table, depth: u32) {
        for item in over.items {
            let Some(old) = self.items.iter_mut().find(|old| old.key == item.key) else {
                self.items.push(item);
                continue;
            };
            (old.key_span, old.span, old.layer) = (item.key_span, item.span, item.layer);
            match (&mut old.value, item.value) {
                (Value::Table(old), Value::Table(new)) if depth > 0 => old.merge(new, depth - 1),
                (old, new) => *old = new,
            }
        }
    }
}
