//! Runs a simulator an instruction at a time, if a trace of it is asked for.

use std::io::{self, ErrorKind};

use zsim_diag::{Context, Result};
use zsim_files::Output;
use zsim_sim::{KanataTrace, Simulator, Stop, TextTrace, Until};

const FAILURE: &str = "cannot write the trace";

pub(super) struct Traces {
    text: Option<TextTrace<Output>>,
    kanata: Option<KanataTrace<Output>>,
}

impl Traces {
    pub fn start(text: Option<Output>, kanata: Option<Output>) -> Result<Traces> {
        let kanata = kanata.map(KanataTrace::new).transpose().context(FAILURE)?;
        Ok(Traces { text: text.map(TextTrace::new), kanata })
    }

    /// Runs until the program stops or reaches the cycle `end`.
    pub fn run(&mut self, simulator: &mut Simulator, end: u64) -> Result<Stop> {
        if self.text.is_none() && self.kanata.is_none() {
            return Ok(simulator.run(Until::Cycle(end)));
        }
        match self.trace_until(simulator, end) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Stop::OutputClosed),
            stop => stop.context(FAILURE),
        }
    }

    fn trace_until(&mut self, simulator: &mut Simulator, end: u64) -> io::Result<Stop> {
        loop {
            let (issued, stop) = simulator.step_before(end);
            if let Some(issued) = issued {
                if let Some(trace) = &mut self.text {
                    trace.record(&issued, simulator)?;
                }
                if let Some(trace) = &mut self.kanata {
                    trace.record(&issued, simulator)?;
                }
            }
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    /// Puts the traces in place. One that fails does not lose the other.
    pub fn finish(self) -> Result<()> {
        let text = self.text.map_or(Ok(()), |trace| trace.finish().finish());
        let kanata = match self.kanata.map(KanataTrace::finish) {
            None => Ok(()),
            Some(Err(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            Some(output) => output.context(FAILURE)?.finish(),
        };
        text.and(kanata)
    }
}
