//! How freely unrolling and inlining may add code, on a machine that has little memory for it or fetches it through a
//! cache.

use zsim_isa::{Cache, Machine};

/// About how many bytes an instruction takes.
const INSTRUCTION_BYTES: f32 = 3.0;
/// The code memory from which its size is no concern. Below that, the room goes with its square root.
const AMPLE_BYTES: f32 = 524_288.0;
/// How much of a large program is taken to be busy at one time.
const MOST_BUSY_BYTES: f32 = 16_384.0;
/// What unrolling, inlining and the library are expected to make of a module, as a multiple of its size.
const EXPECTED_GROWTH: f32 = 2.0;
/// A line that is added is missed itself, and pushes out another that is then missed too, each more than once.
const MISSES_PER_LINE: f32 = 4.0;
/// A cache of fewer lines than this is only a buffer. It holds no loop, so straight code costs no more than any other.
const LEAST_LINES: u32 = 8;

/// The share of their usual allowances that the passes may use, in a module of so many instructions.
pub fn share(machine: &Machine, instructions: u32) -> f32 {
    let bytes = instructions as f32 * INSTRUCTION_BYTES;
    let in_memory = machine.code.bytes.map_or(1.0, |memory| share_of_memory(memory as f32, bytes));
    in_memory.min(machine.caches.code.map_or(1.0, |cache| share_of_cache(cache, bytes)))
}

fn share_of_memory(memory: f32, bytes: f32) -> f32 {
    let spare = (memory - EXPECTED_GROWTH * bytes) / bytes.max(1.0);
    (memory / AMPLE_BYTES).sqrt().min(spare).clamp(0.0, 1.0)
}

/// Each instruction that is added saves a fraction of a cycle, and costs its part of a miss if the cache overflows.
fn share_of_cache(cache: Cache, bytes: f32) -> f32 {
    if cache.bytes / cache.line < LEAST_LINES {
        return 1.0;
    }
    let busy = (EXPECTED_GROWTH * bytes).min(MOST_BUSY_BYTES);
    let overflow = (busy / cache.bytes as f32 - 1.0).clamp(0.0, 1.0);
    let miss_per_instruction = cache.miss as f32 * INSTRUCTION_BYTES / cache.line as f32;
    1.0 / (1.0 + MISSES_PER_LINE * overflow * miss_per_instruction)
}
