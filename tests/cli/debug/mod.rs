//! The debugger, and the debugging information that it reads.

mod commands;
mod dsp;
mod files;
mod information;
mod interrupts;
mod like_gdb;
mod model;
mod optimised;
mod pipelined;
mod terminal;
mod time_travel;

use std::sync::Arc;

use zsim_asm::Executable;
use zsim_debug::{Program, Session};
use zsim_host::Host;
use zsim_prompt::Prompt;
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

fn session(built: &Built) -> Session {
    Session::new(Program::new(Arc::clone(&built.0)), simulator(built, Engine::FAST))
}

fn debug<T>(built: &Built, dialogue: impl FnOnce(&mut Prompt) -> T) -> T {
    dialogue(&mut Prompt::new(session(built)))
}

/// Runs each command, and checks that its answer or its error holds the text beside it.
#[track_caller]
fn expect(debugger: &mut Prompt, dialogue: &[(&str, &str)]) {
    for (command, wanted) in dialogue {
        let answer = debugger.execute(command).unwrap_or_else(|error| format!("error: {}", error.summary()));
        let is_right = answer.contains(wanted) && answer.starts_with("error") == wanted.starts_with("error");
        let machine = &debugger.session().simulator().executable().machine.name;
        assert!(is_right, "on {machine}, '{command}' should say {wanted:?}, but says:\n{answer}");
    }
}
