//! The IR interpreter: the reference for what a program means, and the judge of whether it means anything.
//!
//! A function is decoded on its first call into a register form (`code.rs`, `decode.rs`) that `execute.rs` runs.
//! Calls push frames on a heap-allocated stack (`calls.rs`), so the guest's recursion never uses the host's stack.
//! Every value knows which of its bits were never initialised, and every pointer knows which object it was made
//! for (`cell.rs`, `objects.rs`). Addresses are real numbers of the machine's width, so casts work as they do there.
//! The front end's marks narrow pointers to members and rows (`bounds.rs`), and end variables with their blocks
//! (`stack.rs`). What the optimiser takes on trust is watched only on request (`promises.rs`).

mod arena;
mod bounds;
mod calls;
mod cell;
mod code;
mod decode;
mod decode_marks;
mod decode_op;
mod devices;
mod execute;
mod fault;
mod heap;
mod image;
mod instruction;
mod memory;
mod natives;
mod objects;
mod origins;
mod promises;
mod promote;
mod stack;

pub use devices::{InterruptControl, OPERATIONS_PER_CYCLE};
pub use fault::{Cause, Fault, Place};
pub use image::Global;
pub use natives::provides;
use zsim_devices::{Devices, Stimulus};
use zsim_host::Host;
use zsim_isa::Machine;

use crate::Module;

/// Where a program with the C library starts.
pub const LIBRARY_ENTRY: &str = "__z_start";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checks {
    /// For IR straight from C: any undefined behaviour is a fault where it happens.
    #[default]
    Strict,
    /// For IR that may compute what it never uses: an overflow or an over-wide shift gives an uninitialised value.
    Deferred,
    /// For IR that our passes have changed: only what the machine itself would refuse is a fault.
    Off,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The function to call. Its result, if it returns one, is the exit status.
    pub entry: &'a str,
    pub checks: Checks,
    /// Also watches strict aliasing, `restrict`, `const` and `pure`: see `Outcome::broken_promise`.
    pub promises: bool,
    pub max_operations: u64,
    /// Puts code and data at other addresses. What changes with this depends on addresses.
    pub displaced: bool,
    /// How many operations the devices take for one cycle. What changes with this depends on timing.
    pub operations_per_cycle: u64,
    /// Gives the host its standard input when the program first reads it.
    pub input: Option<&'a dyn Fn() -> Vec<u8>>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options {
            entry: LIBRARY_ENTRY,
            checks: Checks::Strict,
            promises: false,
            max_operations: u64::MAX,
            displaced: false,
            operations_per_cycle: OPERATIONS_PER_CYCLE,
            input: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// The exit status, or why there is none.
    pub end: Result<u8, Fault>,
    /// How many IR instructions and terminators ran.
    pub operations: u64,
    /// The time that has passed for the devices.
    pub device_cycles: u64,
    /// How many bytes went through copies, fills and string routines, each of which counts as one operation.
    pub bulk_bytes: u64,
    /// More stack than any sensible compilation of this run needs.
    pub stack_bound: u64,
    /// The writable variables as the program left them.
    pub globals: Vec<Global>,
    /// Where the program first gave uninitialised bytes to the host. That is legal, for padding, but not repeatable.
    pub uninitialised_output: Option<Fault>,
    /// The first breach that `Options::promises` found. It does not stop the run, since most do no harm.
    pub broken_promise: Option<Fault>,
}

/// Runs a linked, verified module. The machine gives the memory's size and the meanings of its instructions.
pub fn run(module: &Module, machine: &Machine, host: &mut Host, options: &Options<'_>) -> Outcome {
    let mut devices = Devices::new(machine, &Stimulus::default()).expect("only an input can be wrong");
    run_with_devices(module, machine, host, &mut devices, options)
}

/// The same, with devices that have inputs or whose outputs are wanted.
pub fn run_with_devices(
    module: &Module,
    machine: &Machine,
    host: &mut Host,
    devices: &mut Devices,
    options: &Options<'_>,
) -> Outcome {
    match calls::Interpreter::new(module, machine, host, devices, options) {
        Ok(interpreter) => interpreter.run(options),
        Err(cause) => {
            let end = Err(Fault { cause, trace: Vec::new(), origin: None });
            Outcome {
                end,
                operations: 0,
                device_cycles: 0,
                bulk_bytes: 0,
                stack_bound: 0,
                globals: Vec::new(),
                uninitialised_output: None,
                broken_promise: None,
            }
        }
    }
}
