//! What came of one program on one machine. This is its JSON form too.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use zsim_profile::Cost;

pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub program: String,
    pub settings: Settings,
    pub status: Status,
    /// Why the status is not `ok`.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub measurement: Option<Measurement>,
    /// Unknown for an illegal machine.
    pub register_bits: Option<u32>,
    /// What the whole sweep shares, in words: the machine, the level, and any function that is measured.
    pub conditions: String,
    pub format: u32,
    /// Tells the sweep from any other.
    pub sweep: String,
    /// Digests of the files that this row read and that `sweep` does not cover.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other_files: BTreeMap<String, String>,
    /// Counting from 0: all the programs on the first point, then on the second, and so on.
    pub row: usize,
    pub points: usize,
    pub programs: usize,
    /// How many shards the sweep was split into, until they are merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measurement {
    #[serde(flatten)]
    pub cost: Cost,
    pub code_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// The settings describe no machine.
    Illegal,
    /// The program does not build or does not succeed.
    Failed,
    /// It passed the cycle limit.
    Limit,
    /// The compiled program and the reference differ.
    Mismatch,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["ok", "illegal", "failed", "limit", "mismatch"][self as usize]
    }
}

impl Row {
    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("all keys are text") + "\n"
    }
}

/// Each varied key with its value, in the order of the command line. In JSON it is an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(pub Vec<(String, String)>);

/// A value as a number, if that is exactly what it is.
pub(crate) fn as_number(value: &str) -> Option<i64> {
    value.parse().ok().filter(|number: &i64| number.to_string() == value)
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let typed = |value: &str| as_number(value).map_or_else(|| Value::from(value), Value::from);
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, typed(value))))
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Settings, D::Error> {
        deserializer.deserialize_map(Settings::default())
    }
}

impl<'de> Visitor<'de> for Settings {
    type Value = Settings;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys with their values")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Settings, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, Value>()? {
            self.0.push((key, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        }
        Ok(self)
    }
}
