//! What the compiler, the library and the linker do for firmware.

mod handlers;
mod images;
mod stack_sharing;
mod start_up;
mod streams;

/// A preset with interrupts, two timers, and more keys. Its memory leaves the low addresses to devices.
fn with_interrupts(preset: &str, more: &str) -> String {
    format!(
        "extends = '{preset}'
        memory.data = {{ origin = 256, bytes = 60000 }}
        devices.tick = {{ kind = 'timer', origin = 16, line = 1 }}
        devices.urgent = {{ kind = 'timer', origin = 24, line = 0 }}
        interrupts.lines = 4
        {more}"
    )
}
