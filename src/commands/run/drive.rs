//! Keeps a run going: in stretches, between which output is passed on and progress shown, or traced.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{HumanCount, ProgressBar};
use zsim_sim::{KanataTrace, Simulator, Stop, TextTrace, Until};

use super::Args;

/// A stretch grows until it takes this long.
const STRETCH: Duration = Duration::from_millis(40);
const FIRST_STRETCH_CYCLES: u64 = 1 << 22;
/// Progress shows once a program has printed nothing for this long.
const SILENCE: Duration = Duration::from_secs(2);

pub(super) fn to_end(simulator: &mut Simulator, args: &Args) -> anyhow::Result<Stop> {
    simulator.set_interrupt(crate::ending::interrupt_on_ctrl_c()?);
    let mut traces = Traces::create(args)?;
    let mut progress = Progress { shown: None, wanted: !args.quiet, silent_since: Instant::now(), traffic: 0 };
    let (limit, mut stretch) = (args.max_cycles.unwrap_or(u64::MAX), FIRST_STRETCH_CYCLES);
    let stop = loop {
        let (began, end) = (Instant::now(), limit.min(simulator.cycles().saturating_add(stretch)));
        let stop = traces.run(simulator, end).context("cannot write the trace")?;
        match simulator.host().flush() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break Stop::OutputClosed,
            flushed => flushed.context("cannot write the program's output")?,
        }
        if stop != Stop::Limit || end == limit {
            break stop;
        }
        if began.elapsed() < STRETCH {
            stretch *= 2;
        }
        progress.update(simulator);
    };
    traces.finish().context("cannot write the trace")?;
    Ok(stop)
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

struct Traces {
    text: Option<TextTrace<BufWriter<File>>>,
    kanata: Option<KanataTrace<BufWriter<File>>>,
}

impl Traces {
    fn create(args: &Args) -> anyhow::Result<Traces> {
        let create = |path: &Path| {
            File::create(path).map(BufWriter::new).with_context(|| format!("cannot create {}", path.display()))
        };
        let text = args.trace.as_deref().map(create).transpose()?.map(TextTrace::new);
        let kanata = args.kanata.as_deref().map(create).transpose()?.map(KanataTrace::new).transpose()?;
        Ok(Traces { text, kanata })
    }

    fn run(&mut self, simulator: &mut Simulator, end: u64) -> io::Result<Stop> {
        if self.text.is_none() && self.kanata.is_none() {
            return Ok(simulator.run(Until::Cycle(end)));
        }
        loop {
            let (issued, stop) = simulator.step_before(end);
            if let Some(issued) = issued {
                self.text.iter_mut().try_for_each(|trace| trace.record(&issued, simulator))?;
                self.kanata.iter_mut().try_for_each(|trace| trace.record(&issued, simulator))?;
            }
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    fn finish(self) -> io::Result<()> {
        self.text.into_iter().try_for_each(|trace| trace.finish().flush())?;
        self.kanata.into_iter().try_for_each(|trace| trace.finish()?.flush())
    }
}
