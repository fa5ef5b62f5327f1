//! Merging a machine file, the files that it extends and `--set` into one tree.

use std::path::Path;

use toml::de::{DeTable, DeValue};
use zsim_diag::{Diagnostic, Report, SourceMap, Span};

use super::tree::{Item, Origin, Table, Value};
use super::{PRESETS, Result, entry, fail};
use crate::Machine;

const MAX_EXTENDS: usize = 32;
const MAX_FILE_BYTES: usize = 1 << 20;
/// Deep enough to reach a variable under `instructions.NAME.each`, which is replaced whole.
const MERGED_LEVELS: u32 = 3;

/// What the table `[interrupts]` brings with it.
const INTERRUPTS: &str = include_str!("../../presets/interrupts.toml");
/// The tables from which `remove` takes a key, each with what it holds.
const REMOVABLE: [(&str, &str); 6] = [
    ("memory", "region"),
    ("addressing", "addressing mode"),
    ("files", "register file"),
    ("issue", "key"),
    ("cache", "cache"),
    ("devices", "device"),
];

#[derive(Default)]
pub(super) struct Layers {
    pub sources: SourceMap,
    pub root: Table,
    /// The strings of every `remove`. Each applies to what earlier layers defined.
    pub removals: Vec<Item>,
    /// What `remove` has taken from a table, such as `addressing.pre`.
    removed_keys: Vec<(&'static str, String)>,
    pub name: String,
    /// The start of the last file, where what is missing from it is reported.
    pub start: Span,
    files_opened: usize,
    count: usize,
}

impl Layers {
    pub fn report(&self, error: Diagnostic) -> Report {
        Report::new(&self.sources, error)
    }

    /// Adds a preset, or else the file at a path from `folder`.
    pub fn add_named(&mut self, name: &str, folder: &Path, asked_at: Span) -> Result<()> {
        if let Some(text) = Machine::preset_text(name) {
            return self.add_file(name, text);
        }
        let path = folder.join(name);
        let bytes = zsim_files::read_at_most(&path, MAX_FILE_BYTES).map_err(|cause| {
            let message = format!("'{}' is not a preset, and cannot be read as a file: {cause}", path.display());
            let error = Diagnostic::error(asked_at, message).suggest(name, PRESETS);
            error.help(format!("the presets are {}", PRESETS.join(", ")))
        })?;
        self.add_file(&path.to_string_lossy(), &String::from_utf8_lossy(&bytes))
    }

    pub fn add_file(&mut self, path: &str, text: &str) -> Result<()> {
        let file = self.sources.add(path, text);
        let whole = self.sources.span(file, 0..text.len());
        self.files_opened += 1;
        if text.contains('\0') {
            return fail(whole.slice(0..0), "this is not UTF-8 text: it has zero bytes, as UTF-16 and binary files do");
        }
        let parsed = DeTable::parse(text)
            .or_else(|error| fail(whole.slice(error.span().unwrap_or(0..0)), error.message()))?
            .into_inner();
        if let Some(base) = parsed.get("extends") {
            let base = Origin { text: whole, layer: 0 }.item("extends", Span::NONE, base)?;
            if self.files_opened > MAX_EXTENDS {
                return fail(base.span, format!("more than {MAX_EXTENDS} files extend one another; is it a cycle?"));
            }
            self.add_named(base.text()?, Path::new(path).parent().unwrap_or("".as_ref()), base.span)?;
        }
        let mut table = Origin { text: whole, layer: self.count }.table(&parsed)?;
        table.take("extends");
        self.name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.start = whole.slice(0..0);
        self.add(table)
    }

    /// Adds one `KEY=VALUE`, and gives the key with its place. A value that is not TOML is a string.
    pub fn add_setting(&mut self, setting: &str) -> Result<(String, Span)> {
        let file = self.sources.add("--set", setting);
        let whole = self.sources.span(file, 0..setting.len());
        let Some((key, value)) = setting.split_once('=') else {
            return fail(whole, "a setting is KEY=VALUE, such as latency.load=3");
        };
        let (key_span, layer) = (whole.slice(0..key.len()), self.count);
        let span = whole.slice(setting.len() - value.trim_start().len()..setting.len());
        let (key, value) = (key.trim(), value.trim());
        if key == "extends" || key.split('.').count() > 8 {
            return fail(key_span, format!("'{key}' cannot be set; choose the machine with --machine"));
        }
        let mut parts = key.rsplit('.');
        let last = parts.next().unwrap_or(key);
        let item = |key: &str, value| Item { key: key.to_owned(), key_span, value, span, layer };
        let word = |text: &str| item(last, Value::Text(text.trim().to_owned()));
        let leaf = match DeValue::parse(value) {
            Ok(value) => Origin { text: span, layer }.item(last, key_span, &value)?,
            Err(_) if key == "remove" => item(last, Value::List(value.split(',').map(word).collect())),
            Err(_) => word(value),
        };
        let outermost = parts.fold(leaf, |inner, key| item(key, Value::Table(Table { items: vec![inner] })));
        self.add(Table { items: vec![outermost] })?;
        Ok((key.to_owned(), key_span))
    }

    fn add(&mut self, table: Table) -> Result<()> {
        // It goes beneath the first layer to have the table, which can thus change or remove what it brings.
        if table.get("interrupts").is_some() && self.root.get("interrupts").is_none() {
            let file = self.sources.add("[interrupts]", INTERRUPTS);
            let origin =
                Origin { text: self.sources.span(file, 0..INTERRUPTS.len()), layer: self.count.saturating_sub(1) };
            let brought = DeTable::parse(INTERRUPTS).expect("a built-in file is valid").into_inner();
            let mut brought = origin.table(&brought)?;
            // An entry that the machine has already keeps its name.
            let entries = self.root.section("instructions")?;
            if let Some(own) = brought.table_mut("instructions") {
                own.items.retain(|item| entries.iter().all(|entry| entry.key != item.key));
            }
            self.root.merge(brought, MERGED_LEVELS);
        }
        self.add_layer(table)
    }

    /// Whether `remove` has taken a key from a table. Whatever still needs it is then left out, and is no mistake.
    pub fn has_removed(&self, table: &str, key: &str) -> bool {
        let is_back = || self.root.at(&format!("{table}.{key}")).is_some();
        self.removed_keys.iter().any(|(from, removed)| *from == table && removed == key) && !is_back()
    }

    fn add_layer(&mut self, mut table: Table) -> Result<()> {
        if let Some(name) = table.take("name") {
            self.name = name.text()?.to_owned();
        }
        for removal in table.take("remove").iter().flat_map(Item::list) {
            let (section, name) = removal.text()?.split_once('.').unwrap_or_default();
            match REMOVABLE.into_iter().find(|&(removable, _)| removable == section) {
                Some((section, kind)) => {
                    if self.take_from(section, name).is_none() {
                        return fail(removal.span, format!("there is no {kind} '{name}' to remove"));
                    }
                    self.removed_keys.push((section, name.to_owned()));
                }
                None => self.removals.push(removal.clone()),
            }
        }
        let mut heirs = Vec::new();
        for entry in table.section("instructions")? {
            let has = |key| entry.table().is_ok_and(|entry| entry.get(key).is_some());
            // Such an entry is a new instruction, and keeps nothing from an earlier one of its name.
            if has("like") || (has("operands") && has("meaning")) {
                self.take_from("instructions", &entry.key);
            }
            heirs.extend(has("like").then(|| entry.key.clone()));
        }
        self.root.merge(table, MERGED_LEVELS);
        self.count += 1;
        heirs.iter().try_for_each(|name| entry::inherit(&mut self.root, name))
    }

    fn take_from(&mut self, section: &str, key: &str) -> Option<Item> {
        self.root.table_mut(section)?.take(key)
    }
}
