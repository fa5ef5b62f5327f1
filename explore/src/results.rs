//! A sweep's rows, their Pareto front, and their forms as text.

use std::collections::BTreeMap;

use zsim_profile::Cost;
use zsim_report::Align::{Left, Right};
use zsim_report::{Table, count, csv, percent, printable};

use crate::effects::effects;
use crate::row::as_number;
use crate::{Row, Status};

pub struct Results {
    /// In order.
    pub(crate) rows: Vec<Row>,
    /// Whether each is on its program's Pareto front.
    is_optimal: Vec<bool>,
}

/// Which of some `(register bits, cycles)` no other beats on one without losing on the other.
pub(crate) fn pareto_front(points: &[Option<(u32, u64)>]) -> Vec<bool> {
    let mut sorted: Vec<(u32, u64)> = points.iter().flatten().copied().collect();
    sorted.sort_unstable();
    sorted.dedup_by(|later, kept| later.1 >= kept.1);
    points.iter().map(|point| point.is_some_and(|point| sorted.binary_search(&point).is_ok())).collect()
}

impl Results {
    pub(crate) fn new(mut rows: Vec<Row>) -> Results {
        rows.sort_by_key(|row| row.row);
        let (programs, mut is_optimal) = (rows.first().map_or(0, |row| row.programs), vec![false; rows.len()]);
        for program in 0..programs {
            let own = rows.iter().skip(program).step_by(programs);
            let points: Vec<_> = own.map(|row| Some((row.register_bits?, row.measurement?.cost.cycles()))).collect();
            let flags = is_optimal.iter_mut().skip(program).step_by(programs);
            flags.zip(pareto_front(&points)).for_each(|(flag, is_on_front)| *flag = is_on_front);
        }
        Results { rows, is_optimal }
    }

    /// Whether anything was measured, if there was anything to measure, and zsim itself was never at fault.
    pub fn succeeded(&self) -> bool {
        let any = |status: Status| self.rows.iter().any(|row| row.status == status);
        let is_shard = self.rows.iter().all(|row| row.shards.is_some());
        !any(Status::Mismatch) && (is_shard || any(Status::Ok))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().take(1).flat_map(|row| row.settings.0.iter().map(|(key, _)| &**key))
    }

    pub fn to_json_lines(&self) -> String {
        self.rows.iter().map(Row::to_json).collect()
    }

    pub fn to_csv(&self) -> String {
        let (parts, others) = (Cost::part_names(), ["code_bytes", "register_bits", "pareto", "reason"]);
        let headings = ["program"].into_iter().chain(self.keys()).chain(["status", "cycles"]);
        let mut text = csv::record(headings.chain(parts.iter().copied()).chain(others).map(csv::text));
        for (row, is_optimal) in self.rows.iter().zip(&self.is_optimal) {
            let mut fields = vec![csv::text(&row.program)];
            let settings = row.settings.0.iter();
            fields.extend(
                settings.map(|(_, value)| as_number(value).map_or_else(|| csv::text(value), |_| value.clone())),
            );
            fields.push(row.status.name().to_owned());
            match row.measurement {
                Some(it) => {
                    let numbers = [it.cost.cycles()].into_iter().chain(it.cost.parts()).chain([it.code_bytes]);
                    fields.extend(numbers.map(|number| number.to_string()));
                }
                None => fields.resize(fields.len() + parts.len() + 2, String::new()),
            }
            fields.push(row.register_bits.map(|bits| bits.to_string()).unwrap_or_default());
            fields.extend([is_optimal.to_string(), csv::text(row.reason.as_deref().unwrap_or_default())]);
            text += &csv::record(fields);
        }
        text
    }

    /// A table for each program.
    pub fn to_tables(&self) -> String {
        let Some(first) = self.rows.first() else { return "This shard has no machines.\n".to_owned() };
        let mut statuses: BTreeMap<&str, usize> = BTreeMap::new();
        self.rows.iter().for_each(|row| *statuses.entry(row.status.name()).or_default() += 1);
        let statuses: Vec<String> = statuses.iter().map(|(status, rows)| format!("{rows} {status}")).collect();
        let tables: String = (0..first.programs).map(|program| self.table(program, first.programs)).collect();
        format!("{tables}{}. A * marks the Pareto front of cycles against register bits.\n", statuses.join(", "))
    }

    fn table(&self, program: usize, programs: usize) -> String {
        let rows = || self.rows.iter().zip(&self.is_optimal).skip(program).step_by(programs);
        let costs = || rows().filter_map(|(row, _)| Some(row.measurement?.cost));
        let (names, best) = (Cost::part_names(), costs().map(|cost| cost.cycles()).min().unwrap_or(0));
        let stalls: Vec<usize> = (1..names.len()).filter(|&part| costs().any(|cost| cost.parts()[part] > 0)).collect();
        let numbers = ["cycles", "to best"].into_iter().chain(stalls.iter().map(|&part| names[part]));
        let headings = self.keys().chain(numbers).chain(["code bytes", "reg. bits"]).map(|heading| (heading, Right));
        let mut table = Table::new(headings.chain([("", Left)]));
        for (row, &is_optimal) in rows() {
            let mut cells: Vec<String> = row.settings.0.iter().map(|(_, value)| value.clone()).collect();
            match row.measurement {
                Some(it) => {
                    let (cycles, parts) = (it.cost.cycles(), it.cost.parts());
                    cells.extend([count(cycles), format!("+{}", percent(cycles - best, best))]);
                    cells.extend(stalls.iter().map(|&part| percent(parts[part], cycles)).chain([count(it.code_bytes)]));
                }
                None => cells.resize(cells.len() + stalls.len() + 3, "-".to_owned()),
            }
            cells.push(row.register_bits.map_or("-".to_owned(), |bits| count(bits.into())));
            cells.extend(row.reason.as_ref().map(|reason| format!("{}: {reason}", row.status.name())));
            cells.extend(is_optimal.then(|| "*".to_owned()));
            table.row(cells);
        }
        let Row { program, conditions, .. } = &self.rows[program];
        let effects = effect_table(rows().map(|(row, _)| row)).map(|table| format!("{table}\n")).unwrap_or_default();
        format!("{}\n{table}\n{effects}", printable(&format!("{program} ({conditions})")))
    }
}

/// With one axis, the table of machines says it all.
fn effect_table<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Table> {
    let machines: Vec<_> = rows.map(|row| (&row.settings, row.measurement.map(|it| it.cost.cycles()))).collect();
    let effects = Some(effects(&machines)).filter(|all| all.iter().filter(|it| it.ratios.len() > 1).count() > 1)?;
    let mut table = Table::new([("other things equal", Left), ("from", Right), ("to", Right), ("cycles", Right)]);
    for effect in &effects {
        for (value, ratio) in effect.ratios.iter().skip(1) {
            let change = format!("{:+.1}%", 100.0 * (ratio - 1.0));
            table.row([effect.name.clone(), effect.ratios[0].0.clone(), value.clone(), change]);
        }
    }
    Some(table)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_front_keeps_ties_and_drops_what_is_beaten() {
        let points = [Some((2, 50)), Some((1, 90)), None, Some((2, 60)), Some((3, 50)), Some((2, 50)), Some((4, 10))];
        assert_eq!(super::pareto_front(&points), [true, true, false, false, false, true, true]);
    }
}
