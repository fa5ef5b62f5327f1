//! Executable memory, the call into it, and the way back when the host refuses one of its accesses.

#![allow(unsafe_code)]

use std::io;

use memmap2::{Mmap, MmapMut};

use super::layout::{HOST_STACK_FLOOR, NEXT_EVENT};
use crate::memory::Memory;
use crate::observe::Event;

/// The host stack that nested guest calls may take. Deeper ones unwind to the engine, and start again from there.
pub(crate) const NESTED_CALL_BYTES: usize = 256 << 10;
const CACHE_LINE_BYTES: usize = 64;

/// One function's machine code, which is never writable once it can run.
pub(super) struct HostCode {
    map: Mmap,
    start: usize,
}

impl HostCode {
    /// Functions with different `colour`s start on different cache lines of their pages.
    pub(super) fn place(bytes: &[u8], colour: u32) -> io::Result<HostCode> {
        let start = CACHE_LINE_BYTES * (colour as usize * 7 % 64);
        let mut map = MmapMut::map_anon(start + bytes.len())?;
        map[start..].copy_from_slice(bytes);
        Ok(HostCode { map: map.make_exec()?, start })
    }

    pub(super) fn address(&self) -> u64 {
        self.map[self.start..].as_ptr() as u64
    }

    /// How far into the function a host address is, if it is in it.
    pub(super) fn offset_of(&self, address: u64) -> Option<u32> {
        let offset = address.checked_sub(self.address())?;
        (offset < (self.map.len() - self.start) as u64).then_some(offset as u32)
    }
}

/// Runs the link at word `link` of the tables, through `gate`, and gives the result and the number of
/// `events` that it wrote.
///
/// # Safety
///
/// `gate` must be the gate. Every link that can be reached must point at live code that was translated for this
/// memory. Observed code must get no more budget than `events` has room for.
pub(super) unsafe fn enter(
    gate: &HostCode,
    memory: &mut Memory,
    events: &mut [Event],
    link: usize,
    budget: &mut u64,
) -> (u64, usize) {
    let marker = 0u8;
    let words = memory.words_mut();
    words[HOST_STACK_FLOOR] = (&raw const marker as usize).saturating_sub(NESTED_CALL_BYTES) as u64;
    let first_event = events.as_mut_ptr().expose_provenance() as u64;
    words[NEXT_EVENT] = first_event;
    let (code, entry) = (words[link], words[link + 1]);
    let reserved = memory.addresses();

    let result = trap::catching(reserved, || {
        // SAFETY: the gate has this signature. Compiled units touch only the tables, their own switch tables, `events`, a
        // bounded part of the stack, and guest addresses that were checked or lie in the reservation, which
        // `memory` lends.
        unsafe {
            let gate: extern "C" fn(u64, u64, &mut u64) -> u64 = std::mem::transmute(gate.address() as usize);
            gate(code, entry, budget)
        }
    });
    (result, (memory.words_mut()[NEXT_EVENT] - first_event) as usize / size_of::<Event>())
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod trap {
    /// No space is fenced on this host, so translated code never faults.
    pub(super) fn catching(_: std::ops::Range<usize>, run: impl FnOnce() -> u64) -> u64 {
        run()
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trap {
    use std::cell::Cell;
    use std::ops::Range;
    use std::sync::OnceLock;

    use libc::{REG_RAX, REG_RBP, REG_RIP, REG_RSP, c_int, c_void, siginfo_t, ucontext_t};

    use crate::fast::jit::layout::TRAPPED;

    /// A refused access, and a failed check.
    const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGILL];
    static PREVIOUS: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

    thread_local! {
        /// The reservation that translated code on this thread is using.
        static RESERVED: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
        static HAS_UNBLOCKED: Cell<bool> = const { Cell::new(false) };
    }

    /// Runs translated code. A failed check, or a fault in `reserved`, makes the running unit return `TRAPPED`.
    pub(super) fn catching(reserved: Range<usize>, run: impl FnOnce() -> u64) -> u64 {
        PREVIOUS.get_or_init(|| {
            SIGNALS.map(|signal| {
                // SAFETY: all zeros is a valid `sigaction`, and `handle` has the signature that `SA_SIGINFO` calls for.
                unsafe {
                    let (mut action, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                    action.sa_sigaction = handle as *const () as usize;
                    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                    libc::sigaction(signal, &action, &mut previous);
                    previous
                }
            })
        });
        if !HAS_UNBLOCKED.replace(true) {
            unblock_signals();
        }
        RESERVED.set((reserved.start, reserved.end));
        let result = run();
        RESERVED.set((0, 0));
        result
    }

    /// A thread inherits its signal mask, and the kernel kills a process that faults with the signal blocked.
    fn unblock_signals() {
        // SAFETY: `sigemptyset` makes the set valid before it is read, and only this thread's mask changes.
        unsafe {
            let mut set: libc::sigset_t = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            for signal in SIGNALS {
                libc::sigaddset(&mut set, signal);
            }
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
        }
    }

    extern "C" fn handle(signal: c_int, information: *mut siginfo_t, context: *mut c_void) {
        let (start, end) = RESERVED.get();
        // SAFETY: the kernel passes valid pointers. Only compiled code runs while the reservation is set. It
        // keeps a frame pointer and saves no other register, so leaving its frame is all that returning from it takes.
        unsafe {
            let is_check = signal == libc::SIGILL && start != end && (*information).si_code > 0;
            if is_check || (start..end).contains(&((*information).si_addr() as usize)) {
                let registers = &mut (*context.cast::<ucontext_t>()).uc_mcontext.gregs;
                let frame = registers[REG_RBP as usize] as *const i64;
                registers[REG_RAX as usize] = registers[REG_RIP as usize] | TRAPPED as i64;
                (registers[REG_RBP as usize], registers[REG_RIP as usize]) = (*frame, *frame.add(1));
                registers[REG_RSP as usize] = frame.add(2) as i64;
                return;
            }
        }
        // SAFETY: the previous handler is called as it asked to be. With none, the default action is put back, and
        // the fault happens again.
        unsafe {
            match PREVIOUS.get().map(|previous| &previous[usize::from(signal == SIGNALS[1])]) {
                Some(previous) if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                    let previous: extern "C" fn(c_int, *mut siginfo_t, *mut c_void) =
                        std::mem::transmute(previous.sa_sigaction);
                    previous(signal, information, context);
                }
                previous => {
                    libc::sigaction(signal, &previous.copied().unwrap_or(std::mem::zeroed()), std::ptr::null_mut());
                }
            }
        }
    }
}
