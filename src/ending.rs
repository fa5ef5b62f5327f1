//! How a run that nobody is debugging ends: Ctrl-C, the message that says why and where, and the exit status.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use zsim_asm::{Executable, code_address};
use zsim_devices::describe_missing_input;
use zsim_diag::Report;
use zsim_sim::{Cause, Fault, Simulator, Stop};

use crate::outputs::{print_note, print_report};

const CYCLE_LIMIT: u8 = 124;
pub const INTERRUPTED: u8 = 128 + 2;
const BROKEN_PIPE: u8 = 128 + 13;

/// A flag that Ctrl-C raises.
pub fn interrupt_on_ctrl_c() -> anyhow::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let raised = Arc::clone(&flag);
    ctrlc::set_handler(move || {
        // A second one finds the first unanswered if the run is blocked on its output.
        if raised.swap(true, Ordering::Relaxed) {
            zsim_host::restore_terminal();
            std::process::exit(INTERRUPTED.into());
        }
    })?;
    Ok(flag)
}

/// Explains any stop but the program's own exit, and any complaint of a device, and gives the exit status.
pub fn report(simulator: &mut Simulator, stop: &Stop) -> u8 {
    let (what, cycle, status) = match stop {
        Stop::Exited(status) => (None, 0, *status),
        Stop::OutputClosed => return BROKEN_PIPE,
        Stop::Fault(fault) => (Some(fault.cause.to_string()), fault.cycle, fault.cause.exit_status()),
        Stop::Limit => (Some("the cycle limit was reached".to_owned()), simulator.cycles(), CYCLE_LIMIT),
        Stop::Interrupted | Stop::Breakpoint | Stop::Watchpoint(_) => {
            (Some("interrupted".to_owned()), simulator.cycles(), INTERRUPTED)
        }
    };
    if simulator.host().line_is_open() {
        std::io::stderr().write_all(b"\n").ok();
    }
    if let Some(what) = what {
        let instruction = instruction_at(simulator.executable(), simulator.pc());
        let place: String = zsim_debug::backtrace(simulator).iter().map(|line| format!("\n  {line}")).collect();
        print_report(&Report::error(format!("{what}\n  at cycle {cycle}, {instruction}{place}")));
    }
    if matches!(stop, Stop::Fault(Fault { cause: Cause::EndlessWait, .. })) {
        for device in simulator.devices().unconnected() {
            print_note(&format!("note: {}", describe_missing_input(&device.name)));
        }
    }
    crate::devices::report_complaints(simulator.devices(), simulator.cycles(), status)
}

fn instruction_at(executable: &Executable, pc: u32) -> String {
    let (machine, address) = (&executable.machine, code_address(pc));
    match machine.decode_bundle(&executable.code, pc) {
        Some((bundle, _)) => format!("{address:#x}: {}", machine.display_bundle(&bundle)),
        None => format!("{address:#x}"),
    }
}
