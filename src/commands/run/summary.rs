//! The counts at the end of a run: one line, a table, or JSON.

use std::fmt::Write as _;
use std::io::Write as _;

use indicatif::HumanCount;
use serde_json::json;
use zsim_driver::Level;
use zsim_files::Output;
use zsim_sim::{Simulator, Stall, Stats};

use super::Args;

const JSON_FORMAT: u32 = 1;

pub(super) fn report(
    simulator: &mut Simulator,
    level: Option<Level>,
    args: &Args,
    json_output: Option<Output>,
) -> anyhow::Result<()> {
    let stats = simulator.stats();
    let machine = &simulator.executable().machine.name;
    let mut text = String::new();
    if !args.quiet {
        let (cycles, instructions) = (stats.cycles(), stats.instructions);
        let settings: String = args.program.build.machine.set.iter().map(|setting| format!(" {setting}")).collect();
        let level = level.map_or(String::new(), |level| format!(", -{level:?}"));
        writeln!(text, "zsim: {cycles} cycles, {instructions} instructions, {machine}{settings}{level}")?;
    }
    if args.stats {
        text += &table(&stats);
        if !simulator.executable().machine.slots.is_empty() {
            writeln!(text, "  {:<20}{:>17}", "operations", HumanCount(stats.operations).to_string())?;
        }
    }
    // With standard error closed there is nobody to tell.
    std::io::stderr().write_all(text.as_bytes()).ok();
    if let Some(output) = json_output {
        let stalls: serde_json::Map<_, _> =
            Stall::ALL.iter().map(|&stall| (stall.name().into(), stats[stall].into())).collect();
        let json = json!({
            "format": JSON_FORMAT,
            "machine": machine,
            "cycles": stats.cycles(),
            "instructions": stats.instructions,
            "operations": stats.operations,
            "stalls": stalls,
        });
        output.save(format!("{json:#}\n").as_bytes())?;
    }
    Ok(())
}

fn table(stats: &Stats) -> String {
    let row = |(name, count): (String, u64)| {
        let percent = 100.0 * count as f64 / stats.cycles().max(1) as f64;
        format!("  {name:<20}{:>17}{percent:>7.1}%\n", HumanCount(count).to_string())
    };
    let stalls = Stall::ALL.map(|stall| (format!("{} stalls", stall.name()), stats[stall]));
    let rows = [("instructions".to_owned(), stats.instructions)].into_iter().chain(stalls);
    rows.chain([("cycles".to_owned(), stats.cycles())]).map(row).collect()
}
