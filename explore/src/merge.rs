//! Reads the JSON Lines files of a sweep's shards, and joins them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use zsim_diag::{Context, Result, bail, ensure};
use zsim_shard::Shard;

use crate::axis::MOST_POINTS;
use crate::fingerprint::FileDigests;
use crate::row::FORMAT;
use crate::{Results, Row};

/// Every row of one sweep must be there, once.
pub fn merge(paths: &[PathBuf]) -> Result<Results> {
    let mut rows: BTreeMap<usize, (Row, &Path)> = BTreeMap::new();
    let mut other_files = FileDigests::new();
    for path in paths {
        let name = path.display();
        for row in read_rows(path)? {
            if let Some((first, first_path)) = rows.values().next() {
                ensure!(
                    are_of_one_sweep(first, &row),
                    "{name} is from another command, other sources, another build of zsim or another number of shards \
                     than {}",
                    first_path.display()
                );
            }
            for (file, digest) in &row.other_files {
                let first_digest = other_files.entry(file.clone()).or_insert_with(|| digest.clone());
                ensure!(first_digest == digest, "{name} is from other sources than an earlier shard: '{file}' differs");
            }
            if let Some((_, other)) = rows.insert(row.row, (row, path)) {
                bail!("{name} repeats rows of {}", other.display());
            }
        }
    }

    let (first, _) = rows.values().next().context("there are no rows to merge")?;
    let mut missing = BTreeMap::new();
    for point in 0..first.points {
        if rows.range(point * first.programs..(point + 1) * first.programs).count() < first.programs {
            let shard = Shard::holding(point as u64, first.shards.unwrap_or(1));
            missing.insert(shard.number, shard);
        }
    }
    Shard::require_none(missing.into_values())?;
    Ok(Results::new(rows.into_values().map(|(row, _)| Row { shards: None, ..row }).collect()))
}

fn are_of_one_sweep(a: &Row, b: &Row) -> bool {
    a.sweep == b.sweep
        && (a.points, a.programs, a.shards) == (b.points, b.programs, b.shards)
        && a.settings.0.len() == b.settings.0.len()
}

pub(crate) fn read_rows(path: &Path) -> Result<Vec<Row>> {
    let bytes = zsim_files::read(path)?;
    let mut rows = Vec::new();
    for (line, number) in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().zip(1..) {
        if line.trim().is_empty() {
            continue;
        }
        let problem = || format!("{}:{number} is not a row from zsim explore --jsonl, format {FORMAT}", path.display());
        rows.push(serde_json::from_str(line).ok().filter(is_sound).with_context(problem)?);
    }
    Ok(rows)
}

fn is_sound(row: &Row) -> bool {
    row.format == FORMAT
        && row.points <= MOST_POINTS
        && row.points.checked_mul(row.programs).is_some_and(|rows| row.row < rows)
        && row.shards != Some(0)
        && row.measurement.is_some() == (row.status == crate::Status::Ok)
}
