//! Tells the failures of the computer that runs zsim from those of zsim and of the program.
//!
//! A lack of memory, threads, disk space or file descriptors says nothing of the compiler. It ends a comparison with
//! an error, and is never a mismatch or a failing case.

use zsim_diag::{Result, bail};
use zsim_host::Host;

/// Whether a message, or a panic's, passes on an error of the operating system. Errors cross the libraries as text,
/// and these are the two ways in which `std::io::Error` prints one.
pub(crate) fn is_system_error(message: &str) -> bool {
    message.contains("(os error ") || message.contains("Os { code: ")
}

/// Fails if the computer refused one of the program's own calls, since another run may have been luckier.
pub(crate) fn check_host(host: &Host) -> Result<()> {
    if let Some(error) = host.exhaustion() {
        bail!("the runs cannot be compared, because the system refused a call of the program: {error}");
    }
    Ok(())
}
