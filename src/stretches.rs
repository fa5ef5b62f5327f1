//! Keeps a run going in stretches, between which output is passed on and progress shown.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{HumanCount, ProgressBar};
use zsim_sim::{Simulator, Stop};

use crate::devices::DeviceOutputs;

/// A stretch grows until it takes this long.
const STRETCH: Duration = Duration::from_millis(40);
const FIRST_STRETCH_CYCLES: u64 = 1 << 22;
/// Progress shows once a program has printed nothing for this long.
const SILENCE: Duration = Duration::from_secs(2);

/// Calls `run_to` with later and later cycles, until the program stops, Ctrl-C is pressed or the limit is reached.
pub fn to_end(
    simulator: &mut Simulator,
    device_outputs: &mut DeviceOutputs,
    max_cycles: Option<u64>,
    quiet: bool,
    mut run_to: impl FnMut(&mut Simulator, u64) -> anyhow::Result<Stop>,
) -> anyhow::Result<Stop> {
    simulator.set_interrupt(crate::ending::interrupt_on_ctrl_c()?);
    let mut progress = Progress { shown: None, wanted: !quiet, silent_since: Instant::now(), traffic: 0 };
    let (limit, mut stretch) = (max_cycles.unwrap_or(u64::MAX), FIRST_STRETCH_CYCLES);
    simulator.limit_sleep(limit);
    loop {
        let (began, end) = (Instant::now(), limit.min(simulator.cycles().saturating_add(stretch)));
        let stop = run_to(simulator, end)?;
        match simulator.host().flush() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(Stop::OutputClosed),
            flushed => flushed.context("cannot write the program's output")?,
        }
        if !device_outputs.pass_on(simulator.devices_mut())? {
            return Ok(Stop::OutputClosed);
        }
        if stop != Stop::Limit || end == limit {
            return Ok(stop);
        }
        if began.elapsed() < STRETCH {
            stretch = stretch.saturating_mul(2);
        } else if began.elapsed() > 4 * STRETCH {
            // A program that has slept through many stretches may have woken.
            stretch = FIRST_STRETCH_CYCLES;
        }
        progress.update(simulator);
    }
}

/// A line on the terminal with the cycles so far.
struct Progress {
    shown: Option<ProgressBar>,
    wanted: bool,
    silent_since: Instant,
    traffic: u64,
}

impl Progress {
    fn update(&mut self, simulator: &mut Simulator) {
        let host = simulator.host();
        if std::mem::replace(&mut self.traffic, host.terminal_traffic()) != self.traffic {
            self.silent_since = Instant::now();
            self.shown = None;
        }
        if self.wanted && !host.line_is_open() && self.silent_since.elapsed() >= SILENCE {
            let bar = self.shown.get_or_insert_with(|| {
                let bar = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
                let weak = bar.downgrade();
                host.before_terminal_use(move || weak.upgrade().iter().for_each(ProgressBar::finish_and_clear));
                bar
            });
            bar.set_message(format!("{} cycles; Ctrl-C stops", HumanCount(simulator.cycles())));
            bar.tick();
        }
    }
}
