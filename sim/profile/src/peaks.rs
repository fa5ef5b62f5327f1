//! The most stack and heap that a run has used.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_asm::{Executable, LinkedSymbol};
use zsim_sim::{Simulator, Stats};
use zsim_stack::Flow;

use crate::calls::Task;
use crate::functions::Functions;

/// Of the linker's stack.
pub(crate) fn stack(simulator: &Simulator) -> Option<u32> {
    let top = simulator.executable().symbol("__stack_top")?.address;
    Some(top.saturating_sub(simulator.lowest_stack_pointer().unwrap_or(top)))
}

/// The object whose bytes lie just below an address, as a stack's do below its top.
pub(crate) fn object_below(executable: &Executable, address: u32) -> Option<&LinkedSymbol> {
    let before = &executable.symbols[..executable.symbols.partition_point(|symbol| symbol.address < address)];
    let object = before.iter().rev().find(|symbol| !symbol.is_code && symbol.space == 0 && symbol.bytes > 0)?;
    (address - object.address <= object.bytes).then_some(object)
}

/// Works out the peaks of tasks' stacks, of which the run has shown `sp` only at calls.
pub(crate) struct TaskPeaks<'a> {
    functions: &'a Functions,
    shares: &'a BTreeMap<u32, Stats>,
    flow: Flow,
    /// By function: its greatest depth at any instruction that ran.
    frames: FxHashMap<u32, u32>,
}

impl<'a> TaskPeaks<'a> {
    pub(crate) fn new(
        executable: &Arc<Executable>,
        functions: &'a Functions,
        shares: &'a BTreeMap<u32, Stats>,
    ) -> Self {
        TaskPeaks { functions, shares, flow: Flow::new(Arc::clone(executable)), frames: FxHashMap::default() }
    }

    pub(crate) fn of(&mut self, task: &Task) -> u32 {
        let mut lowest = task.top;
        for (&entry, function) in task.lowest_entries.iter().zip(0..).filter(|&(&entry, _)| entry != u32::MAX) {
            let frame = *self.frames.entry(function).or_insert_with(|| {
                let depths = self.flow.depths(self.functions.parcels(function).start);
                depths
                    .into_iter()
                    .filter(|(pc, _)| self.shares.contains_key(pc))
                    .map(|(_, depth)| depth)
                    .max()
                    .unwrap_or(0)
            });
            lowest = lowest.min(entry.saturating_sub(frame));
        }
        task.top - lowest
    }
}

/// How far the heap has reached. The library's allocator starts its state with two pointers: the end of the part in
/// use, and the highest end that it has drawn back from.
pub(crate) fn heap(simulator: &Simulator) -> Option<u32> {
    let executable = simulator.executable();
    let Some(state) = executable.symbol("__z_heap") else {
        return executable.symbol("malloc").is_none().then_some(0);
    };
    let bytes = executable.machine.model.pointer_bits.next_power_of_two() / 8;
    let pointers = simulator.memory(state.space, state.address, 2 * bytes).ok()?.chunks(bytes as usize);
    let highest = pointers.map(|pointer| pointer.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte))).max()?;
    Some(highest.saturating_sub(executable.symbol("__heap_start")?.address))
}
