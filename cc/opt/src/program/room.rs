//! How freely unrolling and inlining may add code, on a machine that has little memory for it or fetches it through a
//! cache.

use zsim_isa::Cache;

use crate::context::Context;

/// About how many bytes an instruction takes.
const INSTRUCTION_BYTES: f32 = 3.0;
/// The code memory from which its size is no concern. Below that, the room goes with its square root.
const AMPLE_BYTES: f32 = 524_288.0;
/// What unrolling, inlining and the library are expected to make of a module, as a multiple of its size.
const EXPECTED_GROWTH: f32 = 2.0;
/// How much of a large program is taken to be busy at one time.
const MOST_BUSY_BYTES: f32 = 16_384.0;
/// A line that unrolling adds is missed itself, and pushes out another that is then missed too, for few trips.
const UNROLLED_MISSES: f32 = 4.0;
/// Inlining adds to the busy code only where several busy calls have one callee.
const INLINED_MISSES: f32 = 1.0;
/// A cache of fewer lines than this is only a buffer. It holds no loop, so straight code costs no more than any other.
const LEAST_LINES: u32 = 8;

impl Context<'_> {
    /// The share of its usual allowance that inlining may use.
    pub fn room_to_inline(&self) -> f32 {
        let busy = self.module_bytes().min(MOST_BUSY_BYTES);
        self.room_in_memory().min(self.cache().map_or(1.0, |cache| share_of_cache(cache, busy, INLINED_MISSES)))
    }

    /// The size to which a loop may grow, if `usual` is its allowance. `busy` is how many instructions run from one
    /// entry of the loop to the next, once all have grown. The loop is fetched again each time if those overflow the cache.
    pub fn room_to_grow(&self, usual: u32, busy: u32) -> u32 {
        let in_memory = usual as f32 * self.room_in_memory();
        let Some(cache) = self.cache() else { return in_memory as u32 };
        let in_cache = usual as f32 * share_of_cache(cache, busy as f32 * INSTRUCTION_BYTES, UNROLLED_MISSES);
        in_memory.min(in_cache).min(cache.bytes as f32 / INSTRUCTION_BYTES) as u32
    }

    fn cache(&self) -> Option<Cache> {
        self.machine.caches.code.filter(|cache| cache.bytes / cache.line >= LEAST_LINES)
    }

    fn module_bytes(&self) -> f32 {
        self.facts[self.symbol].module_size as f32 * INSTRUCTION_BYTES
    }

    fn room_in_memory(&self) -> f32 {
        // Code pointers of 16 bits leave little room.
        let most = if self.model.pointer_bits < 32 { 0.5 } else { 1.0 };
        let Some(memory) = self.machine.code.bytes.map(|bytes| bytes as f32) else { return most };
        let spare = (memory - EXPECTED_GROWTH * self.module_bytes()) / self.module_bytes().max(1.0);
        (memory / AMPLE_BYTES).sqrt().min(spare).clamp(0.0, most)
    }
}

/// Each instruction that is added saves a fraction of a cycle, and costs its part of some `misses` if the `busy` bytes
/// overflow the cache.
fn share_of_cache(cache: Cache, busy: f32, misses: f32) -> f32 {
    let overflow = (busy / cache.bytes as f32 - 1.0).clamp(0.0, 1.0);
    let miss_per_instruction = cache.miss as f32 * INSTRUCTION_BYTES / cache.line as f32;
    1.0 / (1.0 + misses * overflow * miss_per_instruction)
}
