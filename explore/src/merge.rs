//! Joins the JSON Lines files of a sweep's shards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use zsim_diag::Report;
use zsim_shard::Shard;

use crate::axis::MOST_POINTS;
use crate::row::FORMAT;
use crate::{Results, Row};

/// Every row of one sweep must be there, once.
pub fn merge(paths: &[PathBuf]) -> Result<Results, Report> {
    let mut rows: BTreeMap<usize, (Row, &Path)> = BTreeMap::new();
    let identity = |row: &Row| (row.sweep.clone(), row.points, row.programs, row.shards, row.settings.0.len());
    for path in paths {
        let refuse = |what: &str, other: &Path| Report::error(format!("{} {what} {}", path.display(), other.display()));
        for row in read(path)? {
            if let Some((_, other)) = rows.values().next().filter(|(first, _)| identity(first) != identity(&row)) {
                return Err(refuse("is from another command, other sources or another number of shards than", other));
            }
            if let Some((_, other)) = rows.insert(row.row, (row, path)) {
                return Err(refuse("repeats rows of", other));
            }
        }
    }
    let (first, _) = rows.values().next().ok_or_else(|| Report::error("there are no rows to merge"))?;
    let is_whole =
        |point: usize| rows.range(point * first.programs..(point + 1) * first.programs).count() == first.programs;
    let lacking = (0..first.points).filter(|&point| !is_whole(point));
    let shards = lacking.map(|point| Shard::holding(point as u64, first.shards.unwrap_or(1)));
    let shards: BTreeMap<u64, Shard> = shards.map(|shard| (shard.number, shard)).collect();
    Shard::require_none(shards.into_values()).map_err(Report::error)?;
    Ok(Results::new(rows.into_values().map(|(row, _)| Row { shards: None, ..row }).collect()))
}

fn read(path: &Path) -> Result<Vec<Row>, Report> {
    let name = path.display();
    let text = std::fs::read_to_string(path).map_err(|error| Report::error(format!("cannot read {name}: {error}")))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let rows = lines.map(|(line, number)| {
        let row = serde_json::from_str(line).ok().filter(is_sound);
        row.ok_or_else(|| {
            Report::error(format!("{name}:{number} is not a row from zsim explore --jsonl, format {FORMAT}"))
        })
    });
    rows.collect()
}

fn is_sound(row: &Row) -> bool {
    row.format == FORMAT
        && row.points <= MOST_POINTS
        && row.points.checked_mul(row.programs).is_some_and(|rows| row.row < rows)
        && row.shards != Some(0)
        && row.measurement.is_some() == (row.status == crate::Status::Ok)
}
