//! The debugger, and the debugging information that it reads.

mod commands;
mod information;
mod terminal;
mod time_travel;

use std::sync::Arc;

use zsim_asm::Executable;
use zsim_debug::{Debugger, Program};
use zsim_host::Host;
use zsim_sim::{Engine, Simulator};

use crate::support::Sandbox;

const TOUR: &str = include_str!("tour.c");

type Built = (Arc<Executable>, Sandbox);

/// The sandbox comes too, since the debugger reads the source from it.
fn build(source: &str, flags: &str) -> Built {
    let sandbox = Sandbox::with("main.c", source);
    sandbox.zsim(&format!("cc {flags} main.c -o main.elf")).succeeds();
    (Arc::new(Executable::load(sandbox.read_bytes("main.elf")).unwrap()), sandbox)
}

fn simulator((executable, _): &Built, engine: Engine) -> Simulator {
    Simulator::new(Arc::clone(executable), Host::capturing(["main"], b"AB".to_vec()), engine).unwrap()
}

fn debug<T>(built: &Built, session: impl FnOnce(&mut Debugger) -> T) -> T {
    let program = Program::new(&built.0);
    session(&mut Debugger::new(&program, simulator(built, Engine::FAST)))
}

/// Runs each command, and checks that its answer or its error holds the text beside it.
#[track_caller]
fn expect(debugger: &mut Debugger, dialogue: &[(&str, &str)]) {
    for (command, wanted) in dialogue {
        let answer = debugger.execute(command).unwrap_or_else(|error| format!("error: {error:#}"));
        let is_right = answer.contains(wanted) && answer.starts_with("error") == wanted.starts_with("error");
        let machine = &debugger.simulator().executable().machine.name;
        assert!(is_right, "on {machine}, '{command}' should say {wanted:?}, but says:\n{answer}");
    }
}
