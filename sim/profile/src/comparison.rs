//! What changed between two runs, in all and by function. Functions are matched by name.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use zsim_report::Align::{Left, Right};
use zsim_report::{Table, count, percent, printable};

use crate::{Cost, Profile};

/// A number in the earlier run and in the later one.
type Pair = [u64; 2];

#[derive(Default)]
struct Changes {
    own: Pair,
    parts: BTreeMap<usize, Pair>,
    inclusive: Pair,
    calls: Pair,
}

impl Profile {
    /// Tables of the totals, and of the `top` functions whose own cycles have changed most since `before`.
    pub fn compared_with(&self, before: &Profile, top: usize) -> String {
        let runs = [before, self];
        let [before, after] = runs.map(|run| {
            printable(&format!("{} on {}{}", run.program, run.machine, if run.finished { "" } else { ", unfinished" }))
        });
        format!("before: {before}\nafter:  {after}\n\n{}\n{}", totals(runs), functions(runs, top))
    }
}

fn totals(runs: [&Profile; 2]) -> Table {
    let mut table = Table::new([("", Left), ("before", Right), ("after", Right), ("change", Right), ("%", Right)]);
    let mut add = |name: &str, pair: Pair| table.row([name.to_owned()].into_iter().chain(cells(pair)));
    add("cycles", runs.map(|run| run.total.cycles()));
    for (part, name) in Cost::part_names().into_iter().enumerate() {
        let pair = runs.map(|run| run.total.parts()[part]);
        if pair != [0, 0] {
            add(&format!("  {name}"), pair);
        }
    }
    if runs.iter().any(|run| run.total.0.operations != run.total.0.instructions) {
        add("operations", runs.map(|run| run.total.0.operations));
    }
    for (name, peaks) in [("peak stack", runs.map(|it| it.peak_stack)), ("peak heap", runs.map(|it| it.peak_heap))] {
        if let [Some(before), Some(after)] = peaks {
            add(name, [before.into(), after.into()]);
        }
    }
    table
}

fn functions(runs: [&Profile; 2], top: usize) -> String {
    let mut by_name: BTreeMap<&str, Changes> = BTreeMap::new();
    for (side, run) in runs.into_iter().enumerate() {
        let add = |pair: &mut Pair, number: u64| pair[side] = pair[side].saturating_add(number);
        for function in &run.functions {
            let changes = by_name.entry(&function.name).or_default();
            add(&mut changes.own, function.own.cycles());
            add(&mut changes.inclusive, function.inclusive.cycles());
            add(&mut changes.calls, function.calls);
            let parts = function.own.parts().into_iter().enumerate();
            parts.for_each(|(part, number)| add(changes.parts.entry(part).or_default(), number));
        }
    }
    let differs = |pair: &Pair| pair[0] != pair[1];
    let mut changed: Vec<_> = by_name
        .into_iter()
        .filter(|(_, it)| it.parts.values().chain([&it.inclusive, &it.calls]).any(differs))
        .collect();
    if changed.is_empty() {
        return "No function has changed.\n".to_owned();
    }
    changed.sort_by_key(|(_, changes)| Reverse(changes.own[0].abs_diff(changes.own[1])));

    let names = Cost::part_names();
    let parts: Vec<usize> =
        (0..names.len()).filter(|part| changed.iter().any(|it| differs(&it.1.parts[part]))).collect();
    let headings = ["self before", "self after", "change", "%"].into_iter().chain(parts.iter().map(|&it| names[it]));
    let headings = headings.chain(["inclusive", "calls"]).map(|heading| (heading, Right));
    let mut table = Table::new(headings.chain([("function", Left)]));
    for (name, changes) in changed.iter().take(top) {
        let others = parts.iter().map(|part| changes.parts[part]).chain([changes.inclusive, changes.calls]);
        table.row(cells(changes.own).into_iter().chain(others.map(change)).chain([name.to_string()]));
    }
    match changed.len().saturating_sub(top) {
        0 => table.to_string(),
        rest => format!("{table}and {rest} more; --top 0 shows all\n"),
    }
}

fn cells(pair @ [before, after]: Pair) -> [String; 4] {
    let relative = match pair {
        [0, _] if after > 0 => "new".to_owned(),
        _ => format!("{}{}", sign(pair), percent(before.abs_diff(after), before)),
    };
    [count(before), count(after), change(pair), relative]
}

fn change(pair @ [before, after]: Pair) -> String {
    format!("{}{}", sign(pair), count(before.abs_diff(after)))
}

fn sign([before, after]: Pair) -> &'static str {
    match after.cmp(&before) {
        std::cmp::Ordering::Less => "-",
        std::cmp::Ordering::Equal => "",
        std::cmp::Ordering::Greater => "+",
    }
}
