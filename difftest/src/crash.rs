//! Turns a panic in the tools under test into a finding.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, Once, PoisonError};

use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crash {
    pub message: String,
    /// The file and line of our own source.
    pub place: String,
}

/// How many calls of `catch` are under way. A panic may be on any thread of the compiler's pool.
static CATCHING: AtomicUsize = AtomicUsize::new(0);
/// Only the hook learns where a panic is, and only its message travels to the catcher.
static PLACES: Mutex<Option<FxHashMap<String, String>>> = Mutex::new(None);

pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Crash> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match (info.payload_as_str(), info.location()) {
            (Some(message), Some(at)) if CATCHING.load(Ordering::SeqCst) > 0 => {
                let mut places = PLACES.lock().unwrap_or_else(PoisonError::into_inner);
                places.get_or_insert_default().insert(message.to_owned(), format!("{}:{}", at.file(), at.line()));
            }
            _ => usual(info),
        }));
    });
    CATCHING.fetch_add(1, Ordering::SeqCst);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.fetch_sub(1, Ordering::SeqCst);
    result.map_err(|payload| {
        let text = payload.downcast_ref::<&str>().copied();
        let message = text.or(payload.downcast_ref::<String>().map(String::as_str)).unwrap_or_default().to_owned();
        let place = PLACES.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default().remove(&message);
        Crash { message, place: place.unwrap_or_default() }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_on_another_thread_keeps_its_place() {
        let crash = super::catch(|| rayon::join(|| (), || assert_eq!(line!(), 0, "planted"))).unwrap_err();
        assert!(crash.message.contains("planted") && crash.place.starts_with("difftest/src/crash.rs:"), "{crash:?}");
    }
}
