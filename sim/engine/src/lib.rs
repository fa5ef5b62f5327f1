//! The cycle-accurate simulator, as a library.
//!
//! A [`Simulator`] holds one program and its [`zsim_host::Host`]. It runs or steps the program on either
//! [`Engine`], and both give the same cycles, stalls, registers and memory at every stop.
//!
//! ```
//! use zsim_asm::{Executable, Input, LinkOptions};
//! use zsim_host::Host;
//! use zsim_isa::{File, Machine, Register};
//! use zsim_sim::{Engine, Simulator, Stop, Until};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let machine = Machine::load("z32", &[])?;
//! let source = b".globl _start\n_start: mov r0, 21\n host 100\n halt\n";
//! let object = zsim_asm::assemble_text("double.s", source, &[], &machine)?;
//! let linked = zsim_asm::link(&machine, vec![Input::Object("double.o".into(), object)], &LinkOptions::default())?;
//!
//! let host = Host::capturing(["double"], Vec::new());
//! let mut simulator = Simulator::new(Executable::load(linked.elf)?, host, Engine::FAST)?;
//! simulator.add_host_call(100, |[word, _, _], _guest| Ok(2 * word));
//!
//! assert_eq!(simulator.step(), Stop::Limit);
//! assert_eq!(simulator.register(Register::new(File::General, 0)), 21);
//! assert_eq!(simulator.run(Until::End), Stop::Exited(42));
//! assert_eq!(simulator.cycles(), 3);
//! # Ok(())
//! # }
//! ```

#![deny(unsafe_code, missing_docs)]

mod cpu;
mod decode;
mod fast;
mod memory;
mod observe;
mod pipeline;
mod relay;
mod simulator;
mod slot;
mod stats;
mod stop;
mod tally;
mod trace;
mod transfer;

pub use cpu::{LoopBody, LoopError, OpenLoop};
pub use fast::Translation;
pub use observe::Transfer;
pub use simulator::{Checkpoint, DisabledStretch, Engine, InterruptEntry, InterruptStats, LineStats, Simulator, Until};
pub use stats::{Issued, Stats};
pub use stop::{AccessError, Cause, Fault, Stop, Watch, WatchHit};
pub use trace::{KanataTrace, TextTrace};
pub use zsim_isa::{Stall, TransferKind};
