//! The machines of a sweep: every combination of its axes' values. Each is a *point*, and has a number.

use std::collections::BTreeSet;

use zsim_diag::Report;
use zsim_isa::{Machine, PRESETS};

use crate::axis::{HAS, MACHINE, MOST_POINTS, is_present};
use crate::{Axis, Settings};

#[derive(Clone, Debug)]
pub struct Space {
    machine: String,
    /// `--set`, which comes before what is varied.
    fixed: Vec<String>,
    axes: Vec<Axis>,
    points: usize,
}

impl Space {
    pub fn new(machine: Option<String>, fixed: Vec<String>, axes: Vec<Axis>) -> Result<Space, Report> {
        let mut keys = BTreeSet::new();
        if let Some(key) = axes.iter().flat_map(|axis| &axis.keys).find(|key| !keys.insert(key.as_str())) {
            return Err(Report::error(format!("'{key}' is varied twice; give all its values at once, with commas")));
        }
        if machine.is_some() && keys.contains(MACHINE) {
            return Err(Report::error("--machine would be ignored; add it to the values of --vary machine="));
        }
        let points = axes.iter().fold(1, |points, axis| axis.steps.len().saturating_mul(points));
        if points > MOST_POINTS {
            return Err(Report::error(format!("the sweep has more than {MOST_POINTS} machines")));
        }
        Ok(Space { machine: machine.unwrap_or_else(|| PRESETS[0].to_owned()), fixed, axes, points })
    }

    pub fn points(&self) -> usize {
        self.points
    }

    pub(crate) fn fixed(&self) -> &[String] {
        &self.fixed
    }

    /// The value of each varied key at a point. The last axis moves fastest.
    pub(crate) fn settings(&self, point: usize) -> Settings {
        let mut stride = self.points;
        let pairs = self.axes.iter().flat_map(|axis| {
            stride /= axis.steps.len();
            axis.keys.iter().cloned().zip(axis.steps[point / stride % axis.steps.len()].iter().cloned())
        });
        Settings(pairs.collect())
    }

    /// The presets and files that points start from.
    pub(crate) fn bases(&self) -> Vec<&str> {
        let varied = self.axes.iter().find_map(|axis| {
            let column = axis.keys.iter().position(|key| key == MACHINE)?;
            Some(axis.steps.iter().map(|step| &*step[column]).collect())
        });
        varied.unwrap_or_else(|| vec![&*self.machine])
    }

    pub(crate) fn machine(&self, point: usize) -> Result<Machine, Report> {
        let (mut base, mut layers, mut wanted) = (self.machine.clone(), self.fixed.clone(), Vec::new());
        for (key, value) in self.settings(point).0 {
            match key.strip_prefix(HAS) {
                Some(names) if is_present(&value) == Some(true) => wanted.extend(names.split('+').map(str::to_owned)),
                Some(names) => layers.push(format!("remove={}", names.replace('+', ","))),
                None if key == MACHINE => base = value,
                None => layers.push(format!("{key}={value}")),
            }
        }
        let machine = Machine::load(&base, &layers)?;
        // A feature is there if taking it away makes a difference.
        for name in wanted {
            let without = Machine::load(&base, &[&layers[..], &[format!("remove={name}")]].concat())?;
            if without == machine {
                return Err(Report::error(format!("the machine lacks '{name}'")));
            }
        }
        Ok(machine)
    }

    /// The first legal machine. If there is none, the cause is most likely a slip, and is the error.
    pub(crate) fn first_machine(&self) -> Result<Machine, Report> {
        self.machine(0).or_else(|error| (1..self.points).find_map(|point| self.machine(point).ok()).ok_or(error))
    }
}
