//! Takes a run to its end, traced if that is asked for.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Context;
use zsim_sim::{KanataTrace, Simulator, Stop, TextTrace, Until};

use super::Args;

pub(super) fn to_end(simulator: &mut Simulator, args: &Args) -> anyhow::Result<Stop> {
    let mut traces = Traces::create(args)?;
    let stop = crate::stretches::to_end(simulator, args.max_cycles, args.quiet, |simulator, end| {
        traces.run(simulator, end).context("cannot write the trace")
    })?;
    traces.finish().context("cannot write the trace")?;
    Ok(stop)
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
