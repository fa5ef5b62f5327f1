//! What each setting does to the cycles, other things being equal.
//!
//! A machine is paired with the one that differs only in having the axis's first value. A setting's effect is the
//! geometric mean of those ratios, so a machine that was not measured biases nothing.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use indexmap::IndexMap;

use crate::Settings;

/// One `--vary`.
pub(crate) struct Effect {
    /// Its keys, by their places in the settings.
    pub keys: Range<usize>,
    pub name: String,
    /// Each value that was measured, with its cycles as a multiple of the first one's.
    pub ratios: Vec<(String, f64)>,
}

fn values(settings: &Settings, keys: Range<usize>) -> impl Iterator<Item = &str> {
    settings.0[keys].iter().map(|(_, value)| &**value)
}

/// Rows do not say which keys moved together, but between two axes every combination occurs.
fn axes(machines: &[(&Settings, Option<u64>)]) -> Vec<Range<usize>> {
    let count = |keys: Range<usize>| {
        machines.iter().map(|(it, _)| values(it, keys.clone()).collect::<Vec<_>>()).collect::<HashSet<_>>().len()
    };
    let keys = machines.first().map_or(0, |(settings, _)| settings.0.len());
    let ends = (1..=keys).filter(|&end| count(0..end) * count(end..keys) == count(0..keys));
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect()
}

/// `machines` has each one's cycles, if it was measured.
pub(crate) fn effects(machines: &[(&Settings, Option<u64>)]) -> Vec<Effect> {
    let effect = |keys: Range<usize>| {
        let mut by_value: IndexMap<String, HashMap<Vec<&str>, f64>> = IndexMap::new();
        for (settings, cycles) in machines.iter().filter_map(|&(settings, cycles)| Some((settings, cycles?))) {
            let others = values(settings, 0..keys.start).chain(values(settings, keys.end..settings.0.len()));
            let value = values(settings, keys.clone()).collect::<Vec<_>>().join(":");
            by_value.entry(value).or_default().insert(others.collect(), (cycles.max(1) as f64).ln());
        }
        let ratios = by_value.iter().filter_map(|(value, own)| {
            let mut logs: Vec<f64> =
                own.iter().filter_map(|(others, log)| Some(log - by_value[0].get(others)?)).collect();
            // The order of a sum of floats must not depend on hashing.
            logs.sort_by(f64::total_cmp);
            (!logs.is_empty()).then(|| (value.clone(), (logs.iter().sum::<f64>() / logs.len() as f64).exp()))
        });
        let name = machines[0].0.0[keys.clone()].iter().map(|(key, _)| &**key).collect::<Vec<_>>().join(":");
        Effect { name, ratios: ratios.collect(), keys }
    };
    axes(machines).into_iter().map(effect).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_move_together_are_one_axis_and_only_pairs_count() {
        let machines = [("1", "8", "x", 100), ("1", "8", "y", 400), ("2", "8", "x", 50), ("2", "8", "y", 0)]
            .into_iter()
            .chain([("1", "4", "x", 200), ("1", "4", "y", 200)]);
        let settings = |values: [&str; 3]| {
            Settings(["a", "b", "c"].map(String::from).into_iter().zip(values.map(String::from)).collect())
        };
        let machines: Vec<_> =
            machines.map(|(a, b, c, cycles)| (settings([a, b, c]), (cycles > 0).then_some(cycles))).collect();
        let effects = effects(&machines.iter().map(|(settings, cycles)| (settings, *cycles)).collect::<Vec<_>>());
        let shown = effects
            .iter()
            .flat_map(|it| it.ratios.iter().map(|(value, ratio)| format!("{}={value} {ratio:.2}", it.name)));
        assert_eq!(shown.collect::<Vec<_>>(), ["a:b=1:8 1.00", "a:b=2:8 0.50", "a:b=1:4 1.00", "c=x 1.00", "c=y 2.00"]);
    }
}
