//! The simulator: its engines against each other, its library, and `zsim run`.

mod agreement;
mod command;
mod confinement;
pub mod devices;
mod features;
mod interrupts;
mod library;
mod surroundings;
mod translation;

use std::sync::Arc;

use zsim_asm::{Executable, Input, LinkOptions};
use zsim_host::Host;
use zsim_isa::Machine;
use zsim_sim::{Engine, Simulator, Translation};

const FORCED: Engine = Engine::Fast(Translation::Forced);
const INTERPRETER: Engine = Engine::Fast(Translation::Off);

fn build(machine: &Machine, source: &str) -> Arc<Executable> {
    let object =
        zsim_asm::assemble_text("test.s", source.as_bytes(), &[], machine).unwrap_or_else(|error| panic!("{error}"));
    let linked = zsim_asm::link(machine, vec![Input::Object("test.o".into(), object)], &LinkOptions::default());
    Arc::new(Executable::load(linked.unwrap_or_else(|error| panic!("{error}")).elf).unwrap())
}

fn start(executable: &Arc<Executable>, engine: Engine) -> Simulator {
    Simulator::new(Arc::clone(executable), Host::capturing(["test"], b"input\n".to_vec()), engine).unwrap()
}
