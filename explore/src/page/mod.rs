//! A sweep as one HTML page. `plot.js` and `page.js` draw it from the data made here.

use serde_json::{Value, json};
use zsim_profile::Cost;
use zsim_report::Page;
use zsim_sim::Stall;

use crate::effects::effects;
use crate::results::pareto_front;
use crate::{Measurement, Results, Row};

impl Results {
    pub fn to_html(&self) -> String {
        let programs = self.rows.first().map_or(1, |row| row.programs);
        let points: Vec<&[Row]> = self.rows.chunks(programs).collect();
        let mut views = Vec::from_iter((programs > 1).then(|| view("All programs, added up", points.clone())));
        for (index, row) in self.rows.iter().take(programs).enumerate() {
            views.push(view(&row.program, points.iter().map(|rows| &rows[index..=index]).collect()));
        }
        let data = json!({
            "conditions": self.rows.first().map(|row| &row.conditions),
            "stalls": Stall::ALL.map(Stall::name),
            "keys": Value::from_iter(self.keys()),
            "views": views,
        });
        let script = concat!(include_str!("plot.js"), include_str!("page.js"));
        Page { style: include_str!("page.css"), script }.render(&data)
    }
}

/// Each machine, with the sum of some of its rows.
fn view(name: &str, points: Vec<&[Row]>) -> Value {
    let sums: Vec<Option<Measurement>> = points.iter().map(|rows| sum(rows)).collect();
    let places = points.iter().zip(&sums).map(|(rows, sum)| Some((rows[0].register_bits?, (*sum)?.cost.cycles())));
    let front = pareto_front(&places.collect::<Vec<_>>());
    let cycles = points.iter().zip(&sums).map(|(rows, sum)| (&rows[0].settings, sum.map(|sum| sum.cost.cycles())));
    let axes = effects(&cycles.collect::<Vec<_>>()).into_iter().map(
        |effect| json!({ "name": effect.name, "keys": [effect.keys.start, effect.keys.end], "ratios": effect.ratios }),
    );
    let machines = points.iter().zip(sums).zip(front).map(|((rows, sum), is_optimal)| {
        let reason = rows.iter().find_map(|row| {
            let whose = if rows.len() > 1 && row.register_bits.is_some() {
                format!("{}: ", row.program)
            } else {
                String::new()
            };
            Some(format!("{}: {whose}{}", row.status.name(), row.reason.as_ref()?))
        });
        json!({
            "values": Value::from_iter(rows[0].settings.0.iter().map(|(_, value)| &**value)),
            "cost": sum.map(|sum| sum.cost.parts()), "codeBytes": sum.map(|sum| sum.code_bytes),
            "registerBits": rows[0].register_bits, "isOptimal": is_optimal, "reason": reason,
        })
    });
    json!({ "name": name, "axes": Value::from_iter(axes), "machines": Value::from_iter(machines) })
}

fn sum(rows: &[Row]) -> Option<Measurement> {
    let all: Vec<Measurement> = rows.iter().map(|row| row.measurement).collect::<Option<_>>()?;
    let cost: Cost = all.iter().map(|it| it.cost).sum();
    Some(Measurement { cost, code_bytes: all.iter().map(|it| it.code_bytes).sum() })
}
